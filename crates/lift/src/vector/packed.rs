//! VOP3P: two 16-bit operations in one, dot products of halves, and multiply-adds of mixed widths.

use wavelift_ir::{Op, Ty as IrTy, Value};
use wavelift_isa::fields::Modifiers;
use wavelift_isa::{Family, Opcode, Ty};

use super::operands::has;
use crate::calc::Calc;
use crate::error::Lifted;

/// The opcode that a packed one applies to each half.
fn of_each_half(op: Opcode) -> Option<Opcode> {
    use Opcode::*;
    Some(match op {
        v_pk_mad_i16 => v_mad_i16,
        v_pk_mad_u16 => v_mad_u16,
        v_pk_mul_lo_u16 => v_mul_lo_u16,
        v_pk_add_i16 => v_add_nc_i16,
        v_pk_add_u16 => v_add_nc_u16,
        v_pk_sub_i16 => v_sub_nc_i16,
        v_pk_sub_u16 => v_sub_nc_u16,
        v_pk_lshlrev_b16 => v_lshlrev_b16,
        v_pk_lshrrev_b16 => v_lshrrev_b16,
        v_pk_ashrrev_i16 => v_ashrrev_i16,
        v_pk_max_i16 => v_max_i16,
        v_pk_max_u16 => v_max_u16,
        v_pk_min_i16 => v_min_i16,
        v_pk_min_u16 => v_min_u16,
        v_pk_fma_f16 | v_pk_fmac_f16 => v_fma_f16,
        v_pk_add_f16 => v_add_f16,
        v_pk_mul_f16 => v_mul_f16,
        v_pk_min_f16 => v_min_f16,
        v_pk_max_f16 => v_max_f16,
        _ => return None,
    })
}

/// Whether the opcode's modifiers are those of VOP3P.
#[inline]
pub(super) fn is_packed(op: Opcode) -> bool {
    op.row().family == Family::Vop3p || matches!(op, Opcode::v_pk_fmac_f16 | Opcode::v_dot2c_f32_f16)
}

impl Calc<'_> {
    /// The result of such an opcode, whose sources' registers hold `words`.
    pub(super) fn packed_formula(&self, op: Opcode, words: [Value; 3], mut modifiers: Modifiers) -> Lifted<Value> {
        use Opcode::*;
        if op.row().family != Family::Vop3p {
            // The short forms have one sign modifier for both halves.
            modifiers.neg_hi = modifiers.neg;
        }
        let halves = || [false, true].map(|is_high| self.packed_sources(op, words, modifiers, is_high));
        Ok(match op {
            _ if let Some(half) = of_each_half(op) => {
                let [lo, hi] = halves().map(|sources| self.packed_half(half, sources, modifiers.clamp));
                self.pack_16(lo?, hi?)
            }
            v_fma_mix_f32 | v_fma_mixlo_f16 | v_fma_mixhi_f16 => self.mixed(op, words, modifiers),
            v_dot2_f32_f16 | v_dot2c_f32_f16 => {
                let halves = halves();
                halves.iter().rfold(halves[0][2], |sum, &[a, b, _]| self.fma(self.single(a), self.single(b), sum))
            }
            v_dot2_i32_i16 | v_dot2_u32_u16 => {
                let products = halves().map(|[a, b, _]| self.mul(a, b));
                self.sum_clamped(&products, words[2], op == v_dot2_i32_i16, modifiers.clamp)
            }
            _ => self.formula(op, words, modifiers.clamp)?,
        })
    }

    /// The sources of the low or the high operation.
    fn packed_sources(&self, op: Opcode, words: [Value; 3], modifiers: Modifiers, is_high: bool) -> [Value; 3] {
        let (select, neg) =
            if is_high { (modifiers.op_sel_hi, modifiers.neg_hi) } else { (modifiers.op_sel, modifiers.neg) };
        std::array::from_fn(|index| {
            let ty = op.row().src[index];
            let is_packed = matches!(ty, Ty::PkF16 | Ty::PkI16 | Ty::PkU16);
            let value = if is_packed { self.half_of(words[index], has(select, index), ty) } else { words[index] };
            if ty.is_float() { self.with_signs(value, has(modifiers.abs, index), has(neg, index)) } else { value }
        })
    }

    fn packed_half(&self, op: Opcode, sources: [Value; 3], clamp: bool) -> Lifted<Value> {
        let result = self.formula(op, sources, clamp)?;
        Ok(if op.row().dst.is_float() { self.half_bits(self.scale_and_clamp(result, 0, clamp)) } else { result })
    }

    fn mixed(&self, op: Opcode, words: [Value; 3], modifiers: Modifiers) -> Value {
        let sources @ [a, b, c] = std::array::from_fn(|index| {
            let mut value = words[index];
            if has(modifiers.op_sel_hi, index) {
                value = self.single(self.half_of(value, has(modifiers.op_sel, index), Ty::F16));
            }
            self.with_signs(value, has(modifiers.abs, index), has(modifiers.neg, index))
        });
        let sum = self.fma(a, b, c);
        if op == Opcode::v_fma_mix_f32 {
            sum
        } else {
            self.limit_half(self.convert(Op::FConvert, IrTy::F16, sum), sources)
        }
    }
}
