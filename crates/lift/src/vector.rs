//! Vector ALU instructions.
//!
//! `operands.rs` turns registers into typed values and back, with every modifier. Between the two, an opcode is a
//! formula over those values: a half is an `F16`, a 16-bit integer is extended to a `B32`, and 64 bits are a `B64`.

mod convert;
mod division;
mod exchange;
mod float;
mod integer;
mod operands;
mod packed;

use wavelift_ir::Value;
use wavelift_isa::{Class, Inst, Opcode, Ty};
use wavelift_wave::Logic;

use crate::calc::Calc;
use crate::error::Lifted;
use crate::instruction::UNTRANSLATED;
use crate::wave::Wave;
use operands::has;
use packed::is_packed;

impl Wave<'_> {
    /// Lifts a vector ALU instruction other than an interpolation.
    #[inline]
    pub fn vector_instruction(&mut self, inst: &Inst) -> Lifted {
        use Opcode::*;
        match inst.op {
            v_nop | v_pipeflush | v_clrexcp => {}
            v_readlane_b32 | v_readfirstlane_b32 | v_writelane_b32 => _ = self.mask_instruction(inst),
            v_swap_b32 | v_swaprel_b32 => self.swap(inst),
            v_permlane16_b32 | v_permlanex16_b32 => self.permute_row(inst),
            v_mqsad_u32_u8 => self.wide_quad_differences(inst),
            // The lower half of the wave runs first, and the upper sees what it left in a shared VGPR.
            _ if self.is_shared(inst.dst) && inst.sdst.is_none() && inst.src.contains(&inst.dst) => {
                for half in [u32::MAX.into(), u64::MAX << 32] {
                    let lanes = self.only_lanes(self.exec(), half);
                    self.compute(inst, lanes)?;
                }
            }
            _ => return self.compute(inst, self.exec()),
        }
        Ok(())
    }

    /// Reads the sources, applies the opcode and writes its results in `lanes`.
    fn compute(&mut self, inst: &Inst, mut lanes: Value) -> Lifted {
        let (row, words) = (inst.op.row(), self.source_words(inst, &mut lanes));
        let [result, flag] = self.in_mode(
            row,
            #[inline(always)]
            |wave| wave.evaluate(inst, &words),
        )?;
        if row.dst != Ty::No {
            let is_high =
                row.dst.is_16_bit() && (inst.op == Opcode::v_fma_mixhi_f16 || has(inst.modifiers().op_sel, 3));
            self.write_result(inst, lanes, result, is_high);
        }
        if row.sdst != Ty::No {
            let mask = self.logic(Logic::And, lanes, flag);
            self.write_mask(inst.sdst, mask);
        }
        Ok(())
    }

    /// The result for sources whose registers hold `words`, and the lane's bit of the mask that is written.
    #[inline(always)]
    fn evaluate(&mut self, inst: &Inst, &[a, b, c]: &[Value; 3]) -> Lifted<[Value; 2]> {
        use Opcode::*;
        let (row, modifiers, words) = (inst.op.row(), inst.modifiers(), [a, b, c]);
        let sources @ [a, b, c] = self.typed_sources(inst, words, modifiers);
        let (result, flag) = match inst.op {
            op if is_packed(op) => (self.calc().packed_formula(op, words, modifiers)?, Value::UNDEF),
            v_cndmask_b32 => (self.select_lanes(c, b, a), Value::UNDEF),
            v_mbcnt_lo_u32_b32 => (self.count_below(a, false, b), Value::UNDEF),
            v_mbcnt_hi_u32_b32 => (self.count_below(a, true, b), Value::UNDEF),
            v_div_fmas_f32 | v_div_fmas_f64 => {
                let rescales = self.read_mask(inst, inst.src[3]);
                (self.calc().division_step(sources, rescales), Value::UNDEF)
            }
            op if row.sdst == Ty::No => (self.calc().formula(op, sources, modifiers.clamp)?, Value::UNDEF),
            op => self.calc().formula_with_flag(op, sources, modifiers.clamp)?,
        };
        let result = self.or_derivative(result);
        Ok([self.calc().with_output_modifiers(row.dst, result, modifiers), flag])
    }

    /// Lifts `v_mqsad_u32_u8`, whose sums take four registers.
    fn wide_quad_differences(&mut self, inst: &Inst) {
        let (window, reference) = (self.read_pair(inst, inst.src[0], Ty::B64), self.read(inst, inst.src[1], Ty::B32));
        let is_register = inst.src[2].is_vgpr() || inst.src[2].is_scalar();
        let sums = if is_register { self.registers(inst.src[2]) } else { [self.read(inst, inst.src[2], Ty::B32); 4] };
        for (index, sum) in (0..).zip(sums) {
            let calc = self.calc();
            let difference = calc.window_difference(window, index.into(), reference, true);
            let sum = calc.add_clamped(sum, difference, false, inst.modifiers().clamp);
            self.write(inst.dst.offset(index), sum);
        }
    }
}

impl Calc<'_> {
    /// The result of an opcode that has no other. `clamp` is for integers: that of floats comes later.
    #[inline]
    fn formula(&self, op: Opcode, sources: [Value; 3], clamp: bool) -> Lifted<Value> {
        let row = op.row();
        let result = match (row.src[0].is_float(), row.src[0] == row.dst) {
            (true, true) => self.float_formula(op, sources),
            (false, _) if !row.dst.is_float() => self.integer_formula(op, sources, clamp),
            _ => self.conversion(op, sources),
        };
        Ok(self.limit_half(result.ok_or(UNTRANSLATED)?, sources))
    }

    /// The result of an opcode that writes a mask, and the lane's bit of that.
    fn formula_with_flag(&self, op: Opcode, [a, b, c]: [Value; 3], clamp: bool) -> Lifted<(Value, Value)> {
        use Opcode::*;
        let row = op.row();
        let carry = if row.src[2] == Ty::Mask { c } else { Value::FALSE };
        let limited = |(result, flag), limit| (if clamp { self.select(flag, limit, result) } else { result }, flag);
        Ok(match (op, row.class) {
            (_, Class::Compare(cond)) => (Value::UNDEF, self.compare(cond, row.src[0], a, b)),
            (v_add_co_u32 | v_add_co_ci_u32, _) => limited(self.add_carry(a, b, carry), Value::ONES),
            (v_sub_co_u32 | v_sub_co_ci_u32, _) => limited(self.sub_borrow(a, b, carry), Value::ZERO),
            (v_subrev_co_u32 | v_subrev_co_ci_u32, _) => limited(self.sub_borrow(b, a, carry), Value::ZERO),
            (v_mad_u64_u32 | v_mad_i64_i32, _) => self.wide_multiply_add([a, b, c], op == v_mad_i64_i32, clamp),
            (v_div_scale_f32 | v_div_scale_f64, _) => self.division_scale([a, b, c]),
            _ => return Err(UNTRANSLATED),
        })
    }
}
