//! Fused multiply-add, with exact emulations for hosts that do not fuse.
//!
//! They follow Boldo and Melquiond, "Emulation of a FMA and correctly-rounded sums: proved algorithms using rounding
//! to odd" (2008), and assume that the host rounds to nearest.

use spirv::{Capability, GlslStd450Op as Glsl, Op as S};
use wavelift_ir::Ty;
use wavelift_lower::Feature;

use crate::module::{Id, Module, Type};
use crate::values::Kind;
use crate::writer::Writer;

const BOOL: Type = Type::BOOL;
const U32: Type = Type::U32;
const F64: Type = Type::F64;

impl Writer<'_> {
    #[inline]
    pub fn fma(&mut self, width: Ty, operands: [Id; 3]) -> Id {
        let ty = self.type_of(width, Kind::Float);
        let (feature, wide) = match width {
            Ty::F16 => (Feature::Fma16, Type::F32),
            Ty::B64 => (Feature::Fma64, F64),
            _ => (Feature::Fma32, F64),
        };
        let is_native = width != Ty::F16 || ty == Type::F16;
        let can_emulate = wide != F64 || self.host.has(Feature::Float64);
        if is_native && self.host.has(feature) {
            self.require(feature);
            self.capability(Capability::FMAKHR);
            let id = self.op(S::FmaKHR, ty, &operands);
            return self.precise(id);
        }
        if is_native && (self.host.fused_fma || !can_emulate) {
            self.floats.unfused |= !self.host.fused_fma;
            let id = self.glsl(Glsl::Fma, ty, &operands);
            return self.precise(id);
        }
        let arguments = operands.map(|id| (ty, id));
        if width == Ty::B64 {
            return self.call(("fma", 64), F64, arguments, Module::fma64);
        }
        let sum = self.call(("fma", width.width()), wide, arguments, |module, operands| {
            let [a, b, c] = operands.map(|id| if ty == wide { id } else { module.op(S::FConvert, wide, &[id]) });
            let product = module.arithmetic(S::FMul, wide, a, b);
            module.sum_to_odd(wide, product, c)
        });
        self.convert(sum, wide, width)
    }
}

impl Module {
    /// `a + b`, and the error of its rounding.
    fn two_sum(&mut self, ty: Type, a: Id, b: Id) -> [Id; 2] {
        let sum = self.arithmetic(S::FAdd, ty, a, b);
        let b_part = self.arithmetic(S::FSub, ty, sum, a);
        let a_part = self.arithmetic(S::FSub, ty, sum, b_part);
        let [a_error, b_error] =
            [(a, a_part), (b, b_part)].map(|(whole, part)| self.arithmetic(S::FSub, ty, whole, part));
        [sum, self.arithmetic(S::FAdd, ty, a_error, b_error)]
    }

    /// `a + b`, rounded to the neighbour with an odd last bit, so that a later, coarser rounding is still right.
    pub fn sum_to_odd(&mut self, ty: Type, a: Id, b: Id) -> Id {
        let [sum, error] = self.two_sum(ty, a, b);
        let int = if ty == F64 { Type::U64 } else { U32 };
        let bits = self.op(S::Bitcast, int, &[sum]);
        let signs = [sum, error].map(|id| self.test_float(S::FOrdLessThan, ty, id, 0.0));
        let rounded_away = self.op(S::LogicalNotEqual, BOOL, &signs);
        let low = if ty == F64 { self.op(S::UConvert, U32, &[bits]) } else { bits };
        let parity = self.op_imm(S::BitwiseAnd, U32, low, 1);
        let is_even = self.op_imm(S::IEqual, BOOL, parity, 0);
        let [down, up] = [u64::MAX, 1].map(|step| self.constant(int, step));
        let step = self.op(S::Select, int, &[rounded_away, down, up]);
        let neighbour = self.op(S::IAdd, int, &[bits, step]);
        let odd = self.op(S::Select, int, &[is_even, neighbour, bits]);
        let odd = self.op(S::Bitcast, ty, &[odd]);
        let inexact = self.test_float(S::FOrdNotEqual, ty, error, 0.0);
        self.op(S::Select, ty, &[inexact, odd, sum])
    }

    /// `a * b`, and the error of its rounding, by Dekker's splitting.
    fn two_product(&mut self, a: Id, b: Id) -> [Id; 2] {
        let [a_parts, b_parts] = [a, b].map(|whole| {
            let large = self.scaled(F64, whole, 134_217_729.0);
            let excess = self.arithmetic(S::FSub, F64, large, whole);
            let high = self.arithmetic(S::FSub, F64, large, excess);
            [high, self.arithmetic(S::FSub, F64, whole, high)]
        });
        let product = self.arithmetic(S::FMul, F64, a, b);
        let mut error = self.op(S::FNegate, F64, &[product]);
        for (a_part, b_part) in a_parts.into_iter().flat_map(|a_part| b_parts.map(|b_part| (a_part, b_part))) {
            let term = self.arithmetic(S::FMul, F64, a_part, b_part);
            error = self.arithmetic(S::FAdd, F64, error, term);
        }
        [product, error]
    }

    /// The exponent that scales a double to below 2, and a normal one to at least 1.
    fn normalising_exponent(&mut self, a: Id) -> Id {
        let words = self.op(S::Bitcast, U32.vector(2), &[a]);
        let high = self.op(S::CompositeExtract, U32, &[words, 1]);
        let [offset, count, bias] = [20, 11, 1023].map(|constant| self.const_u32(constant));
        let field = self.op(S::BitFieldUExtract, U32, &[high, offset, count]);
        self.op(S::ISub, U32, &[bias, field])
    }

    /// The operands are scaled to near 1, where nothing overflows or underflows, and the result is scaled back.
    fn fma64(&mut self, [a, b, c]: [Id; 3]) -> Id {
        let [a_scale, b_scale, c_scale] = [a, b, c].map(|id| self.normalising_exponent(id));
        let scale = self.op(S::IAdd, U32, &[a_scale, b_scale]);
        // An addend far below the product matters by its sign alone, which must not underflow.
        let least = self.op_imm(S::ISub, U32, c_scale, 400);
        let addend_scale = self.glsl(Glsl::SMax, U32, &[scale, least]);
        let [x, y, z] = [(a, a_scale), (b, b_scale), (c, addend_scale)].map(|(id, by)| self.ldexp(F64, id, by));
        let [product, product_error] = self.two_product(x, y);
        let [high, sum_error] = self.two_sum(F64, z, product);
        let low = self.sum_to_odd(F64, sum_error, product_error);
        let [sum, error] = self.two_sum(F64, high, low);
        let fused = self.scale_back(sum, error, scale);

        let [a_finite, b_finite] = [a, b].map(|id| {
            let magnitude = self.glsl(Glsl::FAbs, F64, &[id]);
            self.test_float(S::FOrdLessThan, F64, magnitude, f64::INFINITY)
        });
        let finite = self.op(S::LogicalAnd, BOOL, &[a_finite, b_finite]);
        let addend = self.glsl(Glsl::FAbs, F64, &[z]);
        let dominates = self.test_float(S::FUnordGreaterThan, F64, addend, 2f64.powi(100));
        let fused = self.op(S::Select, F64, &[dominates, c, fused]);
        let nonzero = self.test_float(S::FOrdNotEqual, F64, product, 0.0);
        let ordinary = self.op(S::LogicalAnd, BOOL, &[finite, nonzero]);
        let plain = self.arithmetic(S::FMul, F64, a, b);
        let plain = self.arithmetic(S::FAdd, F64, plain, c);
        self.op(S::Select, F64, &[ordinary, fused, plain])
    }

    /// `(sum + error) * 2^-scale`. A denormal result is rounded again, and there `error` breaks the tie.
    fn scale_back(&mut self, sum: Id, error: Id, scale: Id) -> Id {
        let back = self.op(S::SNegate, U32, &[scale]);
        let (one, exponent) = (self.const_float(F64, 1.0), self.op_imm(S::ISub, U32, scale, 1075));
        let half_unit = self.ldexp(F64, one, exponent);
        let result = self.ldexp(F64, sum, back);
        let rounded = self.ldexp(F64, result, scale);
        let lost = self.arithmetic(S::FSub, F64, sum, rounded);
        let direction = self.glsl(Glsl::FSign, F64, &[error]);
        let nudge = self.arithmetic(S::FMul, F64, direction, half_unit);
        let wrong_way = self.op(S::FOrdEqual, BOOL, &[lost, nudge]);
        let nudged = self.arithmetic(S::FAdd, F64, sum, nudge);
        let corrected = self.ldexp(F64, nudged, back);
        self.op(S::Select, F64, &[wrong_way, corrected, result])
    }
}
