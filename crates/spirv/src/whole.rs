//! Rounds floats to whole numbers.

use spirv::{GlslStd450Op as Glsl, Op as S};

use crate::module::{Id, Type};
use crate::writer::Writer;

/// From here on, every double is whole.
const ALL_WHOLE: f64 = (1u64 << 52) as f64;

impl Writer<'_> {
    /// Where its vectors are wider than the processor's, llvmpipe leaves doubles above 2^24 unrounded.
    pub fn rounds_by_adding(&self, ty: Type) -> bool {
        self.host.llvmpipe && ty == Type::F64
    }

    /// `Floor`, `Ceil`, `Trunc` or `RoundEven`.
    pub fn whole(&mut self, op: Glsl, ty: Type, a: Id) -> Id {
        if !self.rounds_by_adding(ty) {
            return self.glsl(op, ty, &[a]);
        }
        let (size, bits) = (self.glsl(Glsl::FAbs, ty, &[a]), self.op(S::Bitcast, Type::U64, &[a]));
        let ([one, bound], sign) =
            ([1.0, ALL_WHOLE].map(|float| self.const_float(ty, float)), self.constant(Type::U64, 1 << 63));
        let raised = self.arithmetic(S::FAdd, ty, size, bound);
        let nearest = self.arithmetic(S::FSub, ty, raised, bound);
        let [inward, outward] = [(S::FOrdGreaterThan, S::FSub), (S::FOrdLessThan, S::FAdd)].map(|(past, back)| {
            let (is_past, next) =
                (self.op(past, Type::BOOL, &[nearest, size]), self.arithmetic(back, ty, nearest, one));
            self.op(S::Select, ty, &[is_past, next, nearest])
        });
        let [positive, negative] = match op {
            Glsl::Floor => [inward, outward],
            Glsl::Ceil => [outward, inward],
            Glsl::Trunc => [inward; 2],
            _ => [nearest; 2],
        };
        let (is_negative, negative) =
            (self.op(S::UGreaterThanEqual, Type::BOOL, &[bits, sign]), self.op(S::FNegate, ty, &[negative]));
        let rounded = self.op(S::Select, ty, &[is_negative, negative, positive]);
        let has_fraction = self.op(S::FOrdLessThan, Type::BOOL, &[size, bound]);
        self.op(S::Select, ty, &[has_fraction, rounded, a])
    }
}
