//! `v_interp_*`.
//!
//! The hardware interpolates in two steps, `P0 + I * P10` and then `+ J * P20`. A host has ordinary inputs only for
//! the sum, so the steps are joined here, and I and J are traced to the barycentrics that the wave was launched with.
//! Interpolation is linear in I and J: moving them along their derivatives moves the result along its own.

use smallvec::SmallVec;
use wavelift_ir::stage::{Attribute, Portion, SystemValue, Weighting};
use wavelift_ir::{Inst as IrInst, Op, Ty, Value};
use wavelift_isa::state::{InputControl, Stage};
use wavelift_isa::{Inst, Opcode, Ty as OperandTy};

use super::survey::Place;
use crate::Cause;
use crate::error::Lifted;
use crate::wave::Wave;

/// Where one number of an attribute comes from.
#[derive(Clone, Copy)]
enum Source {
    /// A value that is not interpolated.
    Fixed(Value),
    /// The vertices, as P0 and two differences.
    Interpolated(Attribute),
    /// The vertices as they are.
    Raw(Attribute),
}

impl Wave<'_> {
    /// The launch barycentric that weighs `vertex`.
    pub fn barycentric(&mut self, weighting: Weighting, vertex: u32) -> Value {
        if self.survey.knows_all() {
            return Value::UNDEF;
        }
        self.b.input(Op::Barycentric, Ty::B32, weighting.barycentric(vertex), u32::MAX)
    }

    /// Lifts one of `v_interp_*`.
    pub fn interpolate(&mut self, inst: &Inst) -> Lifted {
        let (fields, state) = (inst.interp(), self.state);
        let Stage::Pixel(pixel) = &state.stage else {
            return Err(Cause::Refused("only a pixel shader has attributes"));
        };
        let Some(control) = pixel.attributes().nth(fields.attribute.into()) else {
            return Err(Cause::State("the attribute has no SPI_PS_INPUT_CNTL"));
        };
        let portion = match inst.op {
            Opcode::v_interp_p1_f32 | Opcode::v_interp_p2_f32 | Opcode::v_interp_mov_f32 => Portion::Word,
            _ if fields.high => Portion::High,
            _ => Portion::Low,
        };
        let source = self.attribute_source(control, fields.channel, portion);
        let mut result = match inst.op {
            Opcode::v_interp_mov_f32 => self.parameter(source, (usize::from(fields.parameter) + 1) % 3),
            Opcode::v_interp_p2_f32 | Opcode::v_interp_p2_f16 => {
                let [j, partial] = [0, 1].map(|index| self.interpolation_operand(inst, index));
                self.second_step(source, j, partial)
            }
            _ => {
                let i = self.interpolation_operand(inst, 0);
                let base = (inst.op == Opcode::v_interp_p1lv_f16).then(|| self.read(inst, inst.src[1], OperandTy::F16));
                self.first_step(source, i, base, portion)
            }
        };
        if inst.op == Opcode::v_interp_p2_f16 {
            let half = self.b.typed(Op::FConvert, Ty::F16, &[result]);
            result = self.calc().with_output_modifiers(OperandTy::F16, half, inst.modifiers());
        } else {
            result = self.calc().with_output_modifiers(OperandTy::F32, result, inst.modifiers());
        }
        self.write_result(inst, self.exec(), result, inst.modifiers().op_sel >> 3 & 1 != 0);
        Ok(())
    }

    fn attribute_source(&mut self, control: InputControl, channel: u8, portion: Portion) -> Source {
        let high_is_default = portion == Portion::High && control.high_is_default();
        let param = control.param().filter(|_| !high_is_default);
        Source::Fixed(match param.map(|param| Attribute { weighting: Weighting::Flat, param, channel, portion }) {
            Some(attribute) if control.is_raw() => return Source::Raw(attribute),
            Some(attribute) if control.is_flat() => self.attribute(attribute, Weighting::Flat),
            Some(attribute) => return Source::Interpolated(attribute),
            None if control.is_point_sprite() && !high_is_default => match channel {
                0 => self.system_value(SystemValue::PointX),
                1 => self.system_value(SystemValue::PointY),
                _ => self.b.const32(f32::from(channel == 3).to_bits()),
            },
            None => self.b.const32(control.default_value(channel, high_is_default).to_bits()),
        })
    }

    fn attribute(&mut self, attribute: Attribute, weighting: Weighting) -> Value {
        self.b.input(Op::Attribute, Ty::B32, attribute.imm(weighting), u32::MAX)
    }

    /// P0, P10 or P20.
    fn parameter(&mut self, source: Source, vertex: usize) -> Value {
        match (source, vertex) {
            (Source::Fixed(value), 0) => value,
            (Source::Fixed(_), _) => Value::ZERO,
            (Source::Raw(attribute), _) => self.attribute(attribute, Weighting::VERTICES[vertex]),
            (Source::Interpolated(attribute), 0) => self.attribute(attribute, Weighting::Flat),
            (Source::Interpolated(attribute), _) => {
                let [far, near] = [vertex, 0].map(|vertex| self.attribute(attribute, Weighting::VERTICES[vertex]));
                self.b.fsub(far, near)
            }
        }
    }

    /// `base + weight * parameter`.
    fn step(&mut self, source: Source, vertex: usize, weight: Value, base: Value) -> Value {
        let parameter = self.parameter(source, vertex);
        if parameter == Value::ZERO { base } else { self.b.op3(Op::Fma, parameter, weight, base) }
    }

    /// `packed` holds the half that stands in for P0, if the instruction has one.
    fn first_step(&mut self, source: Source, i: Value, packed: Option<Value>, portion: Portion) -> Value {
        let is_p0 = |word: Value, attribute: Attribute| {
            let p0 = Attribute { portion: Portion::Word, ..attribute }.imm(Weighting::Flat);
            self.b[word].op == Op::Attribute && self.b[word].imm() == p0
        };
        let base = match (source, packed) {
            (Source::Interpolated(_), None) if self.survey.knows_all() => return Value::UNDEF,
            (Source::Interpolated(attribute), _) if packed.is_none_or(|word| is_p0(word, attribute)) => {
                return self.weigh(attribute, i, Value::ZERO);
            }
            (_, Some(word)) => {
                let half = self.b.shr(word, if portion == Portion::High { 16 } else { 0 });
                self.b.half_as_float(half)
            }
            (_, None) => self.parameter(source, 0),
        };
        self.step(source, 1, i, base)
    }

    fn weigh(&mut self, attribute: Attribute, i: Value, j: Value) -> Value {
        self.b.add_inst(IrInst::new(Op::Interpolate, Ty::B32, &[i, j]).with_imm(attribute.imm(Weighting::Flat)))
    }

    fn second_step(&mut self, source: Source, j: Value, partial: Value) -> Value {
        let Source::Interpolated(attribute) = source else { return self.step(source, 2, j, partial) };
        if let Some(Some(known)) = self.survey.places.get(&self.b.origin).filter(|_| self.survey.knows_all()) {
            let steps = known.steps.iter().map(|&(kind, factor)| (kind, self.b.const32(factor))).collect();
            return self.attribute_at(attribute, &Place { weighting: known.weighting, steps });
        }
        let first = self.b.matches(partial, Op::Interpolate);
        let i =
            first.filter(|args| args[1..] == [Value::ZERO, Value(attribute.imm(Weighting::Flat))]).map(|args| args[0]);
        let place = i.and_then(|i| self.place_of([i, j]));
        if self.survey.is_recording {
            let constant = place.as_ref().and_then(|Place { weighting, steps }| {
                let steps = steps.iter().map(|&(kind, factor)| Some((kind, self.b.as_u32(factor)?)));
                Some(Place { weighting: *weighting, steps: steps.collect::<Option<_>>()? })
            });
            self.survey.places.insert(self.b.origin, constant);
        }
        match (place, i) {
            (Some(place), _) => self.attribute_at(attribute, &place),
            (None, Some(i)) => {
                self.survey.has_doubts = true;
                self.weigh(attribute, i, j)
            }
            (None, None) => self.step(source, 2, j, partial),
        }
    }

    fn attribute_at(&mut self, attribute: Attribute, place: &Place<Value>) -> Value {
        let base = self.attribute(attribute, place.weighting);
        place.steps.iter().fold(base, |sum, &(kind, factor)| {
            let slope = self.b.add_inst(IrInst::new(Op::Derivative, Ty::B32, &[base]).with_imm(kind));
            self.b.op3(Op::Fma, slope, factor, sum)
        })
    }

    /// The place that I and J stand for in the active lanes.
    fn place_of(&mut self, mut pair: [Value; 2]) -> Option<Place<Value>> {
        let mut moves = SmallVec::<_, 2>::new();
        while moves.len() < 2
            && let [Some(i), Some(j)] = pair.map(|weight| self.as_step(weight))
        {
            (self.b[i.0].imm() == self.b[j.0].imm() && i.1 == j.1).then_some(())?;
            moves.insert(0, ([i.0, j.0], i.1));
            pair = [i.2, j.2];
        }
        let weighting = Weighting::of_pair(self.b, pair)?;
        let mut steps = SmallVec::new();
        for (slopes, factor) in moves {
            (slopes.map(|slope| self.b[slope].args[0]) == pair).then_some(())?;
            steps.push((self.b[slopes[0]].imm(), factor));
        }
        Some(Place { weighting, steps })
    }

    /// The parts of `derivative * factor + base`, fused or not.
    fn as_step(&self, sum: Value) -> Option<(Value, Value, Value)> {
        let [a, b, c] = self.b[sum].args;
        let product = |term: Value, base: Value| self.b.matches(term, Op::FMul).map(|[x, y, _]| (x, y, base));
        let (x, y, base) = match self.b[sum].op {
            Op::Fma => (a, b, c),
            Op::FAdd => product(a, b).or_else(|| product(b, a))?,
            _ => return None,
        };
        [(x, y, base), (y, x, base)].into_iter().find(|step| self.b[step.0].op == Op::Derivative)
    }

    fn interpolation_operand(&mut self, inst: &Inst, index: usize) -> Value {
        let (mut value, modifiers) = (self.read(inst, inst.src[index], OperandTy::F32), inst.modifiers());
        for (op, bits) in [(Op::FAbs, modifiers.abs), (Op::FNeg, modifiers.neg)] {
            if bits >> index & 1 != 0 {
                value = self.b.op1(op, value);
            }
        }
        value
    }
}
