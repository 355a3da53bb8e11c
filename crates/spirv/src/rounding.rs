//! Directed rounding of 16-bit and 32-bit results, where the host has no mode for it.
//!
//! The operation is computed in a wider type, exactly or rounded to odd, narrowed in any way, and then moved by one
//! step if that went the wrong way. Doubles have no wider type, so theirs stays a reported limit.

use spirv::{GlslStd450Op as Glsl, Op as S};
use wavelift_ir::{FloatMode, Inst, Op, Ty};
use wavelift_lower::Feature;

use crate::module::{Id, Type};
use crate::values::Kind;
use crate::writer::Writer;

const UP: u8 = 1;
const DOWN: u8 = 2;
const TOWARD_ZERO: u8 = 3;

impl Writer<'_> {
    /// The result of an instruction that does not round to nearest, unless it is left to the host.
    #[cold]
    pub fn directed(&mut self, inst: &Inst) -> Option<Id> {
        let (rounding, source) = (FloatMode(inst.aux).rounding(), self.source_type(inst));
        let rounds = match inst.op {
            Op::FConvert => source.width() > inst.ty.width(),
            op => matches!(op, Op::FAdd | Op::FSub | Op::FMul | Op::Fma | Op::Ldexp | Op::SToF | Op::UToF),
        };
        let wide = if inst.ty == Ty::F16 && source != Ty::B64 { Ty::B32 } else { Ty::B64 };
        let is_native = inst.ty == Ty::B32
            && self.host.has(Feature::RoundZero32)
            && [rounding, FloatMode::of(self.state.float_mode, inst.ty).rounding()] == [TOWARD_ZERO; 2];
        if !rounds || is_native || inst.ty == Ty::B64 || wide == Ty::B64 && !self.host.has(Feature::Float64) {
            return None;
        }
        self.floats.note_emulated(inst, wide);
        let wide = self.type_of(wide, Kind::Float);
        let exact = self.unrounded(inst, wide);
        Some(self.narrow(exact, wide, inst.ty, rounding))
    }

    fn resized(&mut self, id: Id, from: Ty, wide: Type) -> Id {
        if self.type_of(from, Kind::Float) == wide { id } else { self.op(S::FConvert, wide, &[id]) }
    }

    fn unrounded(&mut self, inst: &Inst, wide: Type) -> Id {
        let source = self.source_type(inst);
        let operand = |writer: &mut Self, index: usize| {
            let id = writer.operand(inst.args[index], source, Kind::Float);
            writer.resized(id, source, wide)
        };
        if let Op::SToF | Op::UToF = inst.op {
            return self.wide_result(inst, wide);
        }
        let a = operand(self, 0);
        let terms = match inst.op {
            Op::FConvert => return a,
            Op::Ldexp => {
                // Far enough to leave the narrow type's range from anywhere, and not the wide one's.
                let reach = if wide == Type::F64 { 400u32 } else { 50 };
                let operands = [self.uint(inst.args[1]), self.const_u32(reach.wrapping_neg()), self.const_u32(reach)];
                let exponent = self.glsl(Glsl::SClamp, Type::U32, &operands);
                return self.ldexp(wide, a, exponent);
            }
            op => match operand(self, 1) {
                b if op == Op::FAdd => [a, b],
                b if op == Op::FSub => [a, self.op(S::FNegate, wide, &[b])],
                b if op == Op::FMul => return self.arithmetic(S::FMul, wide, a, b),
                b => [self.arithmetic(S::FMul, wide, a, b), operand(self, 2)],
            },
        };
        // Terms that cancel give -0 when rounding down, which is the sum of their negations, negated.
        let down = FloatMode(inst.aux).rounding() == DOWN;
        let key = ("sum to odd", 2 * u32::from(wide == Type::F64) + u32::from(down));
        self.call(key, wide, terms.map(|id| (wide, id)), |module, terms| {
            let [a, b] = terms.map(|id| if down { module.op(S::FNegate, wide, &[id]) } else { id });
            let sum = module.sum_to_odd(wide, a, b);
            if down { module.op(S::FNegate, wide, &[sum]) } else { sum }
        })
    }

    fn narrow(&mut self, exact: Id, wide: Type, ty: Ty, rounding: u8) -> Id {
        let near = self.convert(exact, wide, ty);
        let (back, bits) = (self.resized(near, ty, wide), self.reinterpret(near, ty, Kind::Uint));
        let magnitudes = [back, exact].map(|id| self.glsl(Glsl::FAbs, wide, &[id]));
        let mut stepped = |test, step| {
            let (wrong, moved) = (self.op(test, Type::BOOL, &magnitudes), self.op_imm(step, Type::U32, bits, 1));
            self.op(S::Select, Type::U32, &[wrong, moved, bits])
        };
        let mut result = stepped(S::FOrdGreaterThan, S::ISub);
        if rounding != TOWARD_ZERO {
            let outward = stepped(S::FOrdLessThan, S::IAdd);
            let side = if rounding == UP { S::FOrdGreaterThan } else { S::FOrdLessThan };
            let goes_out = self.test_float(side, wide, exact, 0.0);
            result = self.op(S::Select, Type::U32, &[goes_out, outward, result]);
        }
        self.reinterpret(result, ty, Kind::Float)
    }
}
