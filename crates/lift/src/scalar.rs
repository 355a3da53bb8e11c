//! Scalar arithmetic on numbers. What may act on masks is in `mask_ops.rs`.

mod system;

use wavelift_ir::{Op, Value};
use wavelift_isa::{Class, Flags, Inst, Opcode, Ty};

pub(crate) use system::{HardwareField, register};

use crate::calc::{Calc, Pair};
use crate::error::Lifted;
use crate::instruction::UNTRANSLATED;
use crate::wave::Wave;

fn is_wide(ty: Ty) -> bool {
    matches!(ty, Ty::B64 | Ty::I64 | Ty::U64)
}

impl Wave<'_> {
    /// Lifts a SOP1, SOP2, SOPC or SOPK instruction.
    #[inline]
    pub fn scalar_instruction(&mut self, inst: &Inst) -> Lifted {
        let row = inst.op.row();
        if self.mask_instruction(inst) {
            return Ok(());
        } else if row.has(Flags::RELATIVE_SRC.union(Flags::RELATIVE_DST)) {
            self.scalar_relative(inst);
            return Ok(());
        }
        let [a, mut b] = [0, 1].map(|index| match row.src[index] {
            Ty::No => [Value::ZERO; 2],
            ty if is_wide(ty) => self.read_pair(inst, inst.src[index], ty),
            ty => [self.read(inst, inst.src[index], ty), Value::ZERO],
        });
        if row.has(Flags::READS_DST) && inst.src[1].is_none() {
            b = if is_wide(row.dst) { self.registers(inst.dst) } else { [self.register(inst.dst), Value::ZERO] };
        }
        let (scc, calc) = (self.scc(), self.calc());
        let (result, scc) = match calc.with_scc(inst.op, a, b, scc) {
            Some((result, scc)) => ([result, Value::ZERO], scc),
            None => {
                let result = if is_wide(row.dst) {
                    calc.scalar_pair(inst.op, a, b)
                } else {
                    calc.scalar_word(inst.op, a, b[0], scc).map(|word| [word, Value::ZERO])
                };
                let result = result.ok_or(UNTRANSLATED)?;
                (result, if row.has(Flags::WRITES_SCC) { calc.ne(calc.or(result[0], result[1]), 0) } else { scc })
            }
        };
        self.set_scc(scc);
        if is_wide(row.dst) {
            self.write_pair(inst.dst, result);
        } else {
            self.write(inst.dst, result[0]);
        }
        Ok(())
    }
}

impl Calc<'_> {
    /// The result and SCC, for the opcodes whose SCC says something other than that the result is not 0.
    #[inline]
    fn with_scc(&self, op: Opcode, wide_a: Pair, wide_b: Pair, scc: Value) -> Option<(Value, Value)> {
        use Opcode::*;
        let (row, a, b) = (op.row(), wide_a[0], wide_b[0]);
        Some(match op {
            s_add_u32 => self.add_carry(a, b, Value::FALSE),
            s_addc_u32 => self.add_carry(a, b, scc),
            s_sub_u32 => self.sub_borrow(a, b, Value::FALSE),
            s_subb_u32 => self.sub_borrow(a, b, scc),
            s_add_i32 | s_addk_i32 => self.add_overflow(a, b),
            s_sub_i32 => self.sub_overflow(a, b),
            s_min_i32 => (self.min_s(a, b), self.lt_s(a, b)),
            s_min_u32 => (self.min_u(a, b), self.lt_u(a, b)),
            s_max_i32 => (self.max_s(a, b), self.lt_s(b, a)),
            s_max_u32 => (self.max_u(a, b), self.lt_u(b, a)),
            s_lshl1_add_u32 | s_lshl2_add_u32 | s_lshl3_add_u32 | s_lshl4_add_u32 => {
                let by = op as u32 - s_lshl1_add_u32 as u32 + 1;
                let (sum, carry) = self.add_carry(self.shl(a, by), b, Value::FALSE);
                (sum, self.or(carry, self.lt_u(u32::MAX >> by, a)))
            }
            s_bitcmp0_b32 | s_bitcmp1_b32 | s_bitcmp0_b64 | s_bitcmp1_b64 => {
                let word = if is_wide(row.src[0]) { self.select(self.has_bit(b, 5), wide_a[1], a) } else { a };
                let is_set = self.has_bit(word, b);
                (Value::UNDEF, if matches!(op, s_bitcmp1_b32 | s_bitcmp1_b64) { is_set } else { self.not(is_set) })
            }
            _ => {
                let Class::Compare(cond) = row.class else { return None };
                let (a, b) = if is_wide(row.src[0]) { (self.pack(wide_a), self.pack(wide_b)) } else { (a, b) };
                (Value::UNDEF, self.compare(cond, row.src[0], a, b))
            }
        })
    }

    /// A 32-bit result. Where the opcode has one source and reads its destination, that is `b`.
    #[inline]
    fn scalar_word(&self, op: Opcode, [a, upper]: Pair, b: Value, scc: Value) -> Option<Value> {
        use Opcode::*;
        let ones = |word| self.op1(Op::BitCount, word);
        let lowest = |word| self.op1(Op::FindLsb, word);
        let highest = |word| self.leading_zeros(word);
        // A search gives -1 where it finds nothing, which loses to any position.
        let either = |first, second| self.min_u(first, self.or(second, 32));
        Some(match op {
            s_movk_i32 => a,
            s_cmovk_i32 => self.select(scc, a, b),
            s_lshl_b32 => self.shl(a, b),
            s_lshr_b32 => self.shr(a, b),
            s_ashr_i32 => self.sar(a, b),
            s_mul_i32 | s_mulk_i32 => self.mul(a, b),
            s_mul_hi_u32 => self.op2(Op::MulHiU, a, b),
            s_mul_hi_i32 => self.op2(Op::MulHiS, a, b),
            s_bfm_b32 => self.bit_mask(a, b),
            s_bfe_u32 | s_bfe_i32 => self.bit_field(a, b, self.field(b, 16, 7), op == s_bfe_i32),
            s_abs_i32 => self.abs(a),
            s_absdiff_i32 => self.abs(self.sub(a, b)),
            s_pack_ll_b32_b16 => self.pack_16(a, b),
            s_pack_lh_b32_b16 => self.blend(self.value(0xffff), a, b),
            s_pack_hh_b32_b16 => self.or(self.shr(a, 16), self.and(b, 0xffff_0000)),
            s_brev_b32 => self.op1(Op::BitReverse, a),
            s_bcnt1_i32_b32 => ones(a),
            s_bcnt0_i32_b32 => ones(self.not(a)),
            s_bcnt1_i32_b64 => self.add(ones(a), ones(upper)),
            s_bcnt0_i32_b64 => self.add(ones(self.not(a)), ones(self.not(upper))),
            s_ff1_i32_b32 => lowest(a),
            s_ff0_i32_b32 => lowest(self.not(a)),
            s_ff1_i32_b64 => either(lowest(a), lowest(upper)),
            s_ff0_i32_b64 => either(lowest(self.not(a)), lowest(self.not(upper))),
            s_flbit_i32_b32 => highest(a),
            s_flbit_i32_b64 => either(highest(upper), highest(a)),
            s_flbit_i32 => highest(self.xor(a, self.sar(a, 31))),
            s_flbit_i32_i64 => {
                let sign = self.sar(upper, 31);
                either(highest(self.xor(upper, sign)), highest(self.xor(a, sign)))
            }
            s_sext_i32_i8 => self.signed_field(a, 0, 8),
            s_sext_i32_i16 => self.signed_field(a, 0, 16),
            s_bitset0_b32 => self.and(b, self.not(self.shl(1, a))),
            s_bitset1_b32 => self.or(b, self.shl(1, a)),
            s_quadmask_b32 => self.quad_mask(a),
            _ => return None,
        })
    }

    /// A 64-bit result.
    fn scalar_pair(&self, op: Opcode, a: Pair, b: Pair) -> Option<Pair> {
        use Opcode::*;
        let bit = || self.shift_wide(Op::Shl, [Value::ONE, Value::ZERO], a[0]);
        Some(match op {
            s_lshl_b64 => self.shift_wide(Op::Shl, a, b[0]),
            s_lshr_b64 => self.shift_wide(Op::Shr, a, b[0]),
            s_ashr_i64 => self.shift_wide(Op::Sar, a, b[0]),
            s_bfm_b64 => {
                let ones = self.shift_wide(Op::Shl, [Value::ONES; 2], a[0]).map(|word| self.not(word));
                self.shift_wide(Op::Shl, ones, b[0])
            }
            s_bfe_u64 | s_bfe_i64 => {
                let (right, width) = (if op == s_bfe_i64 { Op::Sar } else { Op::Shr }, self.field(b[0], 16, 7));
                let spare = self.sub(64, self.min_u(width, 64));
                let raised = self.shift_wide(Op::Shl, self.shift_wide(right, a, b[0]), spare);
                self.shift_wide(right, raised, spare).map(|word| self.select(self.eq(width, 0), 0, word))
            }
            s_brev_b64 => [a[1], a[0]].map(|word| self.op1(Op::BitReverse, word)),
            s_bitset0_b64 => [0, 1].map(|half| self.and(b[half], self.not(bit()[half]))),
            s_bitset1_b64 => [0, 1].map(|half| self.or(b[half], bit()[half])),
            s_quadmask_b64 => [self.or(self.quad_mask(a[0]), self.shl(self.quad_mask(a[1]), 8)), Value::ZERO],
            s_bitreplicate_b64_b32 => [0, 16].map(|offset| {
                let steps = [(8, 0x00ff_00ff), (4, 0x0f0f_0f0f), (2, 0x3333_3333), (1, 0x5555_5555)];
                let spread = |bits, (by, mask): (u32, u32)| self.and(self.or(bits, self.shl(bits, by)), mask);
                self.mul(steps.into_iter().fold(self.field(a[0], offset, 16), spread), 3)
            }),
            _ => return None,
        })
    }

    /// One bit for each group of four, set if any of them is.
    fn quad_mask(&self, a: Value) -> Value {
        let steps = [(2, 0x3333_3333), (1, 0x1111_1111), (3, 0x0303_0303), (6, 0x000f_000f), (12, 0xff)];
        steps.into_iter().fold(a, |bits, (by, mask): (u32, u32)| self.and(self.or(bits, self.shr(bits, by)), mask))
    }
}
