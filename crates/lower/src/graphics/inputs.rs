//! A pixel shader's attributes. A location is an ordinary input unless no one set of qualifiers serves all its reads;
//! then its three vertices are read, and weighed here.

use wavelift_ir::stage::{Attribute, Portion, Weighting};
use wavelift_ir::{Inst, Op, Ty, Value};

use super::Linkage;
use crate::error::Lowered;
use crate::{Feature, LowerCause, Lowering};

pub(super) const NO_ROOM: LowerCause =
    LowerCause::Unsupported("the parameters need more than 32 locations once their halves are apart");

/// The qualifiers that serve two reads.
fn common(a: Weighting, b: Weighting) -> Weighting {
    match a.centred() {
        centred if centred != b.centred() || centred == Weighting::Vertex0 => Weighting::Vertex0,
        _ if a == b => a,
        centred => centred,
    }
}

/// The attribute that the wave instruction `inst` reads. Its weighting is `Vertex0` if the shader computes that.
fn read_by(inst: &Inst) -> Attribute {
    let attribute = Attribute::of(inst.imm());
    if inst.op == Op::Interpolate { Attribute { weighting: Weighting::Vertex0, ..attribute } } else { attribute }
}

impl Lowering<'_> {
    pub(super) fn linkage(&self) -> Linkage {
        self.program.graphics.options.linkage.unwrap_or_default()
    }

    /// Chooses the qualifiers of each input.
    pub(super) fn declare_inputs(&mut self) {
        let linkage = self.linkage();
        for inst in self.wave.func.insts.iter().filter(|inst| matches!(inst.op, Op::Attribute | Op::Interpolate)) {
            let Attribute { weighting, param, channel, portion } = read_by(inst);
            let is_split = linkage.halves >> param & 1 != 0;
            let low = (!is_split || portion != Portion::High).then_some(param);
            let high = if is_split && portion != Portion::Low { linkage.high_location(param) } else { None };
            for location in low.into_iter().chain(high) {
                let declared = &mut self.program.graphics.inputs[usize::from(location)][usize::from(channel)];
                *declared = Some(common(declared.unwrap_or(weighting), weighting));
                self.program.graphics.interface.locations |= 1 << location;
            }
        }
        for components in &mut self.program.graphics.inputs {
            let Some(all) = components.iter().flatten().copied().reduce(common) else { continue };
            // Without the extension, components that disagree can still be a variable each.
            let is_apart = !self.host.has(Feature::Barycentric) && !components.contains(&Some(Weighting::Vertex0));
            if all != Weighting::Vertex0 || !is_apart {
                *components = [Some(all); 4];
            }
        }
    }

    pub(super) fn attribute(&mut self, inst: &Inst, args: &[Value]) -> Lowered<Value> {
        let attribute = read_by(inst);
        let is_split = self.linkage().halves >> attribute.param & 1 != 0;
        let is_one_vertex = inst.op == Op::Attribute && attribute.weighting as u8 >= Weighting::Flat as u8;
        let mut read = |portion| -> Lowered<Value> {
            let high = (is_split && portion == Portion::High).then(|| self.linkage().high_location(attribute.param));
            let param = high.unwrap_or(Some(attribute.param)).ok_or(NO_ROOM)?;
            let input = Attribute { param, portion: Portion::Word, ..attribute };
            Ok(match args {
                &[i, j] if attribute.weighting == Weighting::Vertex0 => self.weigh(input, [i, j]),
                _ => self.input(input),
            })
        };
        match (attribute.portion, is_split) {
            (Portion::Word, false) | (Portion::Low | Portion::High, true) => read(attribute.portion),
            _ if !is_one_vertex => {
                Err(LowerCause::Unsupported("the attribute's width differs from its FP16_INTERP_MODE"))
            }
            (Portion::Word, true) => {
                let [low, high] = [read(Portion::Low)?, read(Portion::High)?];
                Ok(self.b.op2(Op::PackHalfRtz, low, high))
            }
            (portion, false) => {
                let word = read(Portion::Word)?;
                Ok(self.half_as_float(word, portion))
            }
        }
    }

    pub(super) fn half_as_float(&mut self, word: Value, portion: Portion) -> Value {
        let bits = self.b.shr(word, if portion == Portion::High { 16 } else { 0 });
        self.b.float_mode = self.state.float_mode;
        self.b.half_as_float(bits)
    }

    /// One component of a location, however it is declared.
    fn input(&mut self, input: Attribute) -> Value {
        let declared = self.program.graphics.inputs[usize::from(input.param)][usize::from(input.channel)];
        let weighting = match input.weighting {
            Weighting::Flat if declared == Some(Weighting::Vertex0) => Weighting::Vertex0,
            weighting if declared == Some(Weighting::Vertex0) && weighting.centred() != Weighting::Vertex0 => {
                let pair =
                    [1, 2].map(|vertex| self.b.input(Op::Barycentric, Ty::B32, weighting.barycentric(vertex), !0));
                return self.weigh(input, pair);
            }
            weighting => weighting,
        };
        self.b.input(Op::Attribute, Ty::B32, input.imm(weighting), u32::MAX)
    }

    /// The hardware's two steps.
    fn weigh(&mut self, input: Attribute, weights: [Value; 2]) -> Value {
        self.b.float_mode = self.state.float_mode;
        let [first, others @ ..] = Weighting::VERTICES.map(|weighting| self.input(Attribute { weighting, ..input }));
        others.into_iter().zip(weights).fold(first, |sum, (vertex, weight)| {
            let difference = self.b.fsub(vertex, first);
            self.b.op3(Op::Fma, difference, weight, sum)
        })
    }
}
