//! The formulas of opcodes from floats to floats of the same width.

use wavelift_ir::{Op, Value};
use wavelift_isa::Opcode;

use crate::calc::Calc;

impl Calc<'_> {
    #[inline]
    pub(super) fn float_formula(&self, op: Opcode, [a, b, c]: [Value; 3]) -> Option<Value> {
        use Opcode::*;
        let unfused = |product| self.flushed(self.fadd(self.flushed(product), self.flushed(c)));
        Some(match op {
            v_add_f16 | v_add_f32 | v_add_f64 => self.fadd(a, b),
            v_sub_f16 | v_sub_f32 => self.fsub(a, b),
            v_subrev_f16 | v_subrev_f32 => self.fsub(b, a),
            v_mul_f16 | v_mul_f32 | v_mul_f64 => self.fmul(a, b),
            v_fma_f16 | v_fmac_f16 | v_fmamk_f16 | v_fmaak_f16 | v_fma_f64 => self.fma(a, b, c),
            v_fma_f32 | v_fmac_f32 | v_fmamk_f32 | v_fmaak_f32 => self.fma(a, b, c),
            v_mad_f32 | v_mac_f32 | v_madmk_f32 | v_madak_f32 => unfused(self.fmul(self.flushed(a), self.flushed(b))),
            v_ldexp_f16 | v_ldexp_f32 | v_ldexp_f64 => self.op2(Op::Ldexp, a, b),

            v_mul_legacy_f32 => self.legacy_product(a, b),
            v_mad_legacy_f32 | v_mac_legacy_f32 => unfused(self.legacy_product(self.flushed(a), self.flushed(b))),
            v_fma_legacy_f32 | v_fmac_legacy_f32 => {
                let has_zero = self.or(self.is_zero(a), self.is_zero(b));
                self.fma(self.select(has_zero, 0, a), self.select(has_zero, 0, b), c)
            }
            v_mullit_f32 => {
                let lowest = self.value(f32::MIN.to_bits());
                self.select(self.and(self.flt(lowest, b), self.flt(0, c)), self.legacy_product(a, b), lowest)
            }

            v_min_f16 | v_min_f32 | v_min_f64 => self.min_max(Op::FMin, a, b),
            v_max_f16 | v_max_f32 | v_max_f64 => self.min_max(Op::FMax, a, b),
            v_min3_f16 | v_min3_f32 => self.min_max(Op::FMin, self.min_max(Op::FMin, a, b), c),
            v_max3_f16 | v_max3_f32 => self.min_max(Op::FMax, self.min_max(Op::FMax, a, b), c),
            v_med3_f16 | v_med3_f32 => self.median([a, b, c]),

            v_floor_f16 | v_floor_f32 | v_floor_f64 => self.op1(Op::Floor, a),
            v_ceil_f16 | v_ceil_f32 | v_ceil_f64 => self.op1(Op::Ceil, a),
            v_trunc_f16 | v_trunc_f32 | v_trunc_f64 => self.op1(Op::Trunc, a),
            v_rndne_f16 | v_rndne_f32 | v_rndne_f64 => self.op1(Op::Round, a),
            v_fract_f16 | v_fract_f32 | v_fract_f64 => self.op1(Op::Fract, a),
            v_frexp_mant_f16 | v_frexp_mant_f32 | v_frexp_mant_f64 => self.frexp(a).0,

            v_rcp_f16 | v_rcp_f32 | v_rcp_iflag_f32 | v_rcp_f64 => self.flushed(self.op1(Op::Rcp, self.flushed(a))),
            v_rsq_f16 | v_rsq_f32 | v_rsq_f64 => self.op1(Op::Rsq, self.flushed(a)),
            v_sqrt_f16 | v_sqrt_f32 | v_sqrt_f64 => self.op1(Op::Sqrt, self.flushed(a)),
            v_log_f16 | v_log_f32 => self.op1(Op::Log2, self.flushed(a)),
            v_exp_f16 | v_exp_f32 => self.flushed(self.op1(Op::Exp2, a)),
            v_sin_f16 | v_sin_f32 => self.op1(Op::Sin, a),
            v_cos_f16 | v_cos_f32 => self.op1(Op::Cos, a),

            v_cubeid_f32 => self.op3(Op::CubeId, a, b, c),
            v_cubesc_f32 => self.op3(Op::CubeSc, a, b, c),
            v_cubetc_f32 => self.op3(Op::CubeTc, a, b, c),
            v_cubema_f32 => self.op3(Op::CubeMa, a, b, c),
            v_div_fixup_f16 | v_div_fixup_f32 | v_div_fixup_f64 => self.division_fixup([a, b, c]),
            v_trig_preop_f64 => self.two_over_pi(a, b),
            _ => return None,
        })
    }

    /// Zero times anything is +0.
    fn legacy_product(&self, a: Value, b: Value) -> Value {
        self.select(self.or(self.is_zero(a), self.is_zero(b)), 0, self.fmul(a, b))
    }

    /// A fraction from 0.5 up to 1 and a power of two. Zero, infinity and NaN stay as they are, with the power 0.
    pub(super) fn frexp(&self, a: Value) -> (Value, Value) {
        let (format, flushes) = (self.format(a), self.float_mode(a).flushes_input());
        let (mut normal, mut offset) = (a, self.value(format.bias() - 1));
        if !flushes {
            let (is_small, lift) = (self.eq(self.exponent(a), 0), format.precision);
            normal = self.select(is_small, self.scaled(a, 2f64.powi(lift as i32)), a);
            offset = self.select(is_small, format.bias() - 1 + lift, offset);
        }
        let exponent = self.exponent(normal);
        let is_ordinary = self.lt_u(self.sub(exponent, 1), 2 * format.bias());
        let top = self.or(self.and(self.top(normal), !format.infinity()), (format.bias() - 1) << format.fraction);
        let special = if flushes { self.scaled(a, 1.0) } else { a };
        let power = self.select(is_ordinary, self.sub(exponent, offset), 0);
        (self.select(is_ordinary, self.with_top(normal, top), special), power)
    }

    /// Segment `segment` of the bits of 2/π that matter when the double `a` is reduced to a quadrant.
    fn two_over_pi(&self, a: Value, segment: Value) -> Value {
        let exponent = self.exponent(a);
        let start = self.add(self.mul(self.and(segment, 31), 53), self.sub(self.max_u(exponent, 1077), 1077));
        // A barrel shifter brings the three words that hold the segment to the front.
        let mut words = [Value::ZERO; 130];
        words.iter_mut().zip(TWO_OVER_PI).for_each(|(word, bits)| *word = self.value(bits));
        for bit in (0..7).rev() {
            let (step, moves) = (1 << bit, self.has_bit(start, bit + 5));
            for index in 0..step + 2 {
                words[index] = self.select(moves, words[index + step], words[index]);
            }
        }
        let aligned = |index: usize| self.shift_wide(Op::Shl, [words[index + 1], words[index]], self.and(start, 31))[1];
        let [upper, lower] =
            [aligned(0), self.shr(aligned(1), 11)].map(|bits| self.convert(Op::UToF, self.inst(a).ty, bits));
        // The largest arguments get a result 2^128 times as large, which is then not denormal.
        let scale = self.sub(self.select(self.lt_u(exponent, 1968), -53i32 as u32, 128 - 53), start);
        self.op2(Op::Ldexp, self.fadd(self.scaled(upper, 2f64.powi(21)), lower), scale)
    }
}

/// The first 1,201 bits of the fraction of 2/π.
#[rustfmt::skip]
const TWO_OVER_PI: [u32; 38] = [
    0xa2f9_836e, 0x4e44_1529, 0xfc27_57d1, 0xf534_ddc0, 0xdb62_9599, 0x3c43_9041, 0xfe51_63ab, 0xdebb_c561,
    0xb724_6e3a, 0x424d_d2e0, 0x0649_2eea, 0x09d1_921c, 0xfe1d_eb1c, 0xb129_a73e, 0xe882_35f5, 0x2ebb_4484,
    0xe99c_7026, 0xb45f_7e41, 0x3991_d639, 0x8353_39f4, 0x9c84_5f8b, 0xbdf9_283b, 0x1ff8_97ff, 0xde05_980f,
    0xef2f_118b, 0x5a0a_6d1f, 0x6d36_7ecf, 0x27cb_09b7, 0x4f46_3f66, 0x9e5f_ea2d, 0x7527_bac7, 0xebe5_f17b,
    0x3d07_39f7, 0x8a52_92ea, 0x6bfb_5fb1, 0x1f8d_5d08, 0x5603_3046, 0xfc7b_0000,
];
