//! The formulas of integer opcodes.

use wavelift_ir::{Op, Value};
use wavelift_isa::Opcode;

use crate::calc::{Calc, Pair};

impl Calc<'_> {
    #[inline]
    pub(super) fn integer_formula(&self, op: Opcode, [a, b, c]: [Value; 3], clamp: bool) -> Option<Value> {
        use Opcode::*;
        let signed = op.row().dst.is_signed();
        let (min, max) = if signed { (Op::MinS, Op::MaxS) } else { (Op::MinU, Op::MaxU) };
        let low_24 = |a| self.extend(a, 0, 24, signed);
        let limited_16 = |a| if clamp { self.saturate(a, 16, signed) } else { a };
        let shift_wide = |op| self.pack(self.shift_wide(op, self.halves(b), a));
        Some(match op {
            v_mov_b32 | v_movreld_b32 | v_movrels_b32 | v_movrelsd_b32 | v_movrelsd_2_b32 => a,

            v_add_nc_u32 | v_add_nc_i32 => self.add_clamped(a, b, signed, clamp),
            v_sub_nc_u32 | v_sub_nc_i32 => self.sub_clamped(a, b, signed, clamp),
            v_subrev_nc_u32 => self.sub_clamped(b, a, signed, clamp),
            v_add3_u32 => self.add(self.add(a, b), c),
            v_xad_u32 => self.add(self.xor(a, b), c),
            v_lshl_add_u32 => self.add(self.shl(a, b), c),
            v_add_lshl_u32 => self.shl(self.add(a, b), c),
            v_add_nc_u16 | v_add_nc_i16 => limited_16(self.add(a, b)),
            v_sub_nc_u16 | v_sub_nc_i16 => limited_16(self.sub(a, b)),

            v_mul_lo_u32 | v_mul_lo_i32 | v_mul_lo_u16 => self.mul(a, b),
            v_mul_hi_u32 | v_mul_hi_i32 => self.mul_wide(a, b, signed)[1],
            v_mul_hi_u32_u24 | v_mul_hi_i32_i24 => self.mul_wide(low_24(a), low_24(b), signed)[1],
            v_mul_u32_u24 | v_mul_i32_i24 => self.multiply_add([low_24(a), low_24(b), Value::ZERO], signed, clamp),
            v_mad_u32_u24 | v_mad_i32_i24 => self.multiply_add([low_24(a), low_24(b), c], signed, clamp),
            v_mad_u32_u16 | v_mad_i32_i16 => self.add_clamped(self.mul(a, b), c, signed, clamp),
            v_mad_u16 if clamp => self.min_u(self.add(self.mul(a, b), c), 0xffff),
            v_mad_u16 | v_mad_i16 => limited_16(self.add(self.mul(a, b), c)),
            v_dot4_u32_u8 | v_dot4_i32_i8 | v_dot4c_i32_i8 => {
                self.add_clamped(self.dot(a, b, 8, signed), c, signed, clamp)
            }
            v_dot8_u32_u4 | v_dot8_i32_i4 => self.add_clamped(self.dot(a, b, 4, signed), c, signed, clamp),

            v_min_u32 | v_min_i32 | v_min_u16 | v_min_i16 => self.op2(min, a, b),
            v_max_u32 | v_max_i32 | v_max_u16 | v_max_i16 => self.op2(max, a, b),
            v_min3_u32 | v_min3_i32 | v_min3_u16 | v_min3_i16 => self.op2(min, self.op2(min, a, b), c),
            v_max3_u32 | v_max3_i32 | v_max3_u16 | v_max3_i16 => self.op2(max, self.op2(max, a, b), c),
            v_med3_u32 | v_med3_i32 | v_med3_u16 | v_med3_i16 => {
                // With constant bounds, which then fold, this is a clamp.
                let mut sources = [a, b, c];
                sources.sort_by_key(|&source| self.known(source).is_some());
                let [a, b, c] = sources;
                self.op2(min, self.op2(max, a, self.op2(min, b, c)), self.op2(max, b, c))
            }

            v_and_b32 => self.and(a, b),
            v_or_b32 => self.or(a, b),
            v_xor_b32 => self.xor(a, b),
            v_not_b32 => self.not(a),
            v_xnor_b32 => self.not(self.xor(a, b)),
            v_or3_b32 => self.or(self.or(a, b), c),
            v_xor3_b32 => self.xor(self.xor(a, b), c),
            v_and_or_b32 => self.or(self.and(a, b), c),
            v_lshl_or_b32 => self.or(self.shl(a, b), c),

            v_lshlrev_b32 => self.shl(b, a),
            v_lshrrev_b32 => self.shr(b, a),
            v_ashrrev_i32 => self.sar(b, a),
            v_lshlrev_b16 => self.shl(b, self.and(a, 15)),
            v_lshrrev_b16 | v_ashrrev_i16 => self.sar(b, self.and(a, 15)),
            v_lshlrev_b64 => shift_wide(Op::Shl),
            v_lshrrev_b64 => shift_wide(Op::Shr),
            v_ashrrev_i64 => shift_wide(Op::Sar),
            v_alignbit_b32 => self.funnel([b, a], c),
            v_alignbyte_b32 => self.funnel([b, a], self.shl(c, 3)),

            v_bfe_u32 | v_bfe_i32 => self.bit_field(a, b, self.and(c, 31), signed),
            v_bfi_b32 => self.blend(a, b, c),
            v_bfm_b32 => self.bit_mask(a, b),
            v_bfrev_b32 => self.op1(Op::BitReverse, a),
            v_bcnt_u32_b32 => self.add(self.op1(Op::BitCount, a), b),
            v_ffbl_b32 => self.op1(Op::FindLsb, a),
            v_ffbh_u32 => self.leading_zeros(a),
            v_ffbh_i32 => self.leading_zeros(self.xor(a, self.sar(a, 31))),
            v_perm_b32 => self.permute_bytes([b, a], c),

            v_cvt_pk_u16_u32 => self.pack_16(self.min_u(a, 0xffff), self.min_u(b, 0xffff)),
            v_cvt_pk_i16_i32 => self.pack_16(self.saturate(a, 16, true), self.saturate(b, 16, true)),
            v_sat_pk_u8_i16 => {
                let [lo, hi] = [0, 16].map(|offset| self.saturate(self.signed_field(a, offset, 16), 8, false));
                self.or(lo, self.shl(hi, 8))
            }
            _ => return self.media_formula(op, [a, b, c], clamp),
        })
    }

    /// Averages and sums of absolute differences.
    fn media_formula(&self, op: Opcode, [a, b, c]: [Value; 3], clamp: bool) -> Option<Value> {
        use Opcode::*;
        let total = match op {
            v_lerp_u8 => {
                let differing = self.xor(a, b);
                let floor = self.add(self.and(a, b), self.and(self.shr(differing, 1), 0x7f7f_7f7f));
                return Some(self.add(floor, self.and(self.and(differing, c), 0x0101_0101)));
            }
            v_qsad_pk_u16_u8 | v_mqsad_pk_u16_u8 => {
                let sums = [0, 1, 2, 3].map(|index: u32| {
                    let total = self.window_difference(self.halves(a), index, b, op == v_mqsad_pk_u16_u8);
                    let sum = self.add(total, self.field(self.halves(c)[index as usize / 2], index % 2 * 16, 16));
                    if clamp { self.min_u(sum, 0xffff) } else { sum }
                });
                return Some(self.pack([self.pack_16(sums[0], sums[1]), self.pack_16(sums[2], sums[3])]));
            }
            v_sad_u8 | v_msad_u8 => self.differences(a, b, 8, op == v_msad_u8),
            v_sad_hi_u8 => self.shl(self.differences(a, b, 8, false), 16),
            v_sad_u16 => self.differences(a, b, 16, false),
            v_sad_u32 => self.differences(a, b, 32, false),
            _ => return None,
        };
        Some(self.add_clamped(total, c, false, clamp))
    }

    /// The sum of `term` over the pairs of fields of `width` bits.
    fn sum_fields(&self, words: [Value; 2], width: u32, signed: bool, term: impl Fn([Value; 2]) -> Value) -> Value {
        let fields = (0..32 / width).map(|index| words.map(|word| self.extend(word, index * width, width, signed)));
        fields.fold(Value::ZERO, |sum, fields| self.add(sum, term(fields)))
    }

    fn dot(&self, a: Value, b: Value, width: u32, signed: bool) -> Value {
        self.sum_fields([a, b], width, signed, |[a, b]| self.mul(a, b))
    }

    /// The sum of absolute differences. If `masked`, a reference field of 0 does not count.
    fn differences(&self, a: Value, reference: Value, width: u32, masked: bool) -> Value {
        self.sum_fields([a, reference], width, false, |[a, b]| {
            let distance = self.sub(self.max_u(a, b), self.min_u(a, b));
            if masked { self.select(self.eq(b, 0), 0, distance) } else { distance }
        })
    }

    /// That sum for the four bytes of `window` from byte `index`.
    pub(super) fn window_difference(&self, window: Pair, index: u32, reference: Value, masked: bool) -> Value {
        self.differences(self.funnel(window, self.value(8 * index)), reference, 8, masked)
    }

    /// Each byte of `selectors` picks a byte of `bytes`, the sign of one of their halves, zeros or ones.
    fn permute_bytes(&self, bytes: Pair, selectors: Value) -> Value {
        let word = |index, bit: u32| self.select(self.has_bit(index, bit), bytes[1], bytes[0]);
        let byte = |offset: u32| {
            let index = self.field(selectors, offset, 8);
            let plain = self.field(word(index, 2), self.shl(self.and(index, 3), 3), 8);
            let sign = self.signed_field(word(index, 1), self.or(self.shl(self.and(index, 1), 4), 15), 1);
            let fill =
                self.select(self.lt_u(index, 12), self.and(sign, 0xff), self.select(self.eq(index, 12), 0, 0xff));
            self.select(self.lt_u(index, 8), plain, fill)
        };
        let half = |offset: u32| match self.known(selectors).map(|all| all as u32 >> offset & 0xffff) {
            Some(pair @ (0x0100 | 0x0302 | 0x0504 | 0x0706)) => {
                let moved = self.shr(bytes[pair as usize >> 2 & 1], (pair & 2) * 8);
                if offset == 0 { self.and(moved, 0xffff) } else { self.shl(moved, 16) }
            }
            // Joined with an or, NVIDIA's compiler can lose the swap of a 16-bit number's bytes.
            _ => self.add(self.shl(byte(offset), offset), self.shl(byte(offset + 8), offset + 8)),
        };
        self.or(half(0), half(16))
    }

    /// The limit on the side of the sign of `a`.
    fn signed_limit(&self, a: Value) -> Value {
        self.xor(self.sar(a, 31), i32::MAX as u32)
    }

    #[inline]
    pub(super) fn add_clamped(&self, a: Value, b: Value, signed: bool, clamp: bool) -> Value {
        match (clamp, signed) {
            (false, _) => self.add(a, b),
            (true, false) => self.add(self.min_u(a, self.not(b)), b),
            (true, true) => {
                let (sum, overflows) = self.add_overflow(a, b);
                self.select(overflows, self.signed_limit(a), sum)
            }
        }
    }

    fn sub_clamped(&self, a: Value, b: Value, signed: bool, clamp: bool) -> Value {
        match (clamp, signed) {
            (false, _) => self.sub(a, b),
            (true, false) => self.sub(self.max_u(a, b), b),
            (true, true) => {
                let (difference, overflows) = self.sub_overflow(a, b);
                self.select(overflows, self.signed_limit(a), difference)
            }
        }
    }

    /// The 32-bit integer nearest to a 64-bit one.
    fn narrowed(&self, [lo, hi]: Pair, signed: bool) -> Value {
        let limit = if signed { self.signed_limit(hi) } else { Value::ONES };
        self.select(self.eq(hi, self.widen(lo, signed)[1]), lo, limit)
    }

    /// The sum of `terms` and `addend`, clamped once.
    pub(super) fn sum_clamped(&self, terms: &[Value], addend: Value, signed: bool, clamp: bool) -> Value {
        if !clamp {
            return terms.iter().fold(addend, |sum, &term| self.add(sum, term));
        }
        let add = |sum, &term| self.add_wide(sum, self.widen(term, signed)).0;
        self.narrowed(terms.iter().fold(self.widen(addend, signed), add), signed)
    }

    fn multiply_add(&self, [a, b, c]: [Value; 3], signed: bool, clamp: bool) -> Value {
        if !clamp {
            return self.add(self.mul(a, b), c);
        }
        self.narrowed(self.add_wide(self.mul_wide(a, b, signed), self.widen(c, signed)).0, signed)
    }

    /// The 64-bit `a * b + c`, and bit 64 of the exact result.
    pub(super) fn wide_multiply_add(&self, [a, b, c]: [Value; 3], signed: bool, clamp: bool) -> (Value, Value) {
        let (product, addend) = (self.mul_wide(a, b, signed), self.halves(c));
        let (mut sum, carry) = self.add_wide(product, addend);
        let top = if signed { self.xor(carry, self.lt_s(self.xor(product[1], addend[1]), 0)) } else { carry };
        if clamp {
            let overflows = if signed { self.xor(top, self.lt_s(sum[1], 0)) } else { carry };
            let limit = if signed { self.signed_limit(addend[1]) } else { Value::ONES };
            let lower = if signed { self.not(self.sar(addend[1], 31)) } else { Value::ONES };
            sum = [self.select(overflows, lower, sum[0]), self.select(overflows, limit, sum[1])];
        }
        (self.pack(sum), top)
    }
}
