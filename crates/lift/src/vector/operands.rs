//! The modifiers: what happens between the registers and an opcode's formula.
//!
//! On the way in: relative addressing, DPP, the selection of SDWA or `op_sel`, `abs`, `neg`. On the way out: `omod`,
//! `clamp`, and the selection again. A 16-bit result keeps the other half of its register.

use wavelift_ir::{Op, Ty as IrTy, Value};
use wavelift_isa::fields::{Modifiers, Sdwa, Unused};
use wavelift_isa::{Encoding, Flags, Inst, Opcode, Operand, Ty};

use super::packed::is_packed;
use crate::calc::Calc;
use crate::wave::Wave;

/// Whether bit `index` of a modifier is set.
#[inline]
pub(super) fn has(set: u8, index: usize) -> bool {
    set >> index & 1 != 0
}

impl Wave<'_> {
    /// The sources' whole registers, or a mask. DPP takes the lanes that it does not write out of `lanes`.
    #[inline(always)]
    pub fn source_words(&mut self, inst: &Inst, lanes: &mut Value) -> [Value; 3] {
        let (row, mut words) = (inst.op.row(), [Value::UNDEF; 3]);
        for (index, word) in words.iter_mut().enumerate() {
            let source = inst.src[index];
            *word = match row.src[index] {
                Ty::No => break,
                Ty::F32 | Ty::B32 | Ty::U32 | Ty::I32 if source.is_vgpr() => self.as_seen(self.all_lanes(source)),
                Ty::Mask => self.read_mask(inst, source),
                ty @ (Ty::B64 | Ty::I64 | Ty::U64 | Ty::F64) => {
                    let [lo, hi] = self.read_pair(inst, source, ty);
                    self.b.pack(lo, hi)
                }
                Ty::Mix if has(inst.modifiers().op_sel_hi, index) => self.read(inst, source, Ty::F16),
                ty => self.read(inst, source, ty),
            };
        }
        if inst.src[0] == Operand::LDS_DIRECT {
            words[0] = self.lds_direct();
        } else if matches!(inst.encoding, Encoding::Dpp16 | Encoding::Dpp8) || row.has(Flags::RELATIVE_SRC) {
            words[0] = self.moved_source(inst, lanes);
        }
        words
    }

    /// A first source that comes from another lane, or from a register that M0 picks.
    fn moved_source(&mut self, inst: &Inst, lanes: &mut Value) -> Value {
        let [offset, _] = self.relative_offsets(inst);
        let Some(dpp) = inst.dpp() else { return self.read_relative(inst.src[0], offset, Self::register) };
        let source = self.read_relative(inst.src[0], offset, |wave, vgpr| wave.all_lanes(vgpr));
        self.dpp_source(source, dpp, lanes)
    }

    /// The value in LDS whose address and type M0 gives.
    #[cold]
    fn lds_direct(&mut self) -> Value {
        let m0 = self.register(Operand::M0);
        let operands = [self.exec(), self.b.and(m0, 0xfffc)];
        let loaded = self.b.list(Op::LdsLoad, IrTy::Tuple, 4, 0, &operands);
        let (word, calc) = (self.b.extract(loaded, 0), self.calc());
        let width = calc.min_u(calc.shl(8, calc.field(m0, 16, 2)), 32);
        let offset = calc.and(calc.shl(m0, 3), calc.sub(32, width));
        calc.select(calc.has_bit(m0, 18), calc.signed_field(word, offset, width), calc.field(word, offset, width))
    }

    /// The values that the formula takes.
    #[inline]
    pub(super) fn typed_sources(&mut self, inst: &Inst, mut words: [Value; 3], modifiers: Modifiers) -> [Value; 3] {
        use Opcode::*;
        let (types, sdwa) = (inst.op.row().src, inst.sdwa());
        let is_plain = modifiers.neg | modifiers.abs == 0 && sdwa.is_none() && !types[0].is_16_bit();
        if is_plain || is_packed(inst.op) {
            return words;
        }
        let moves_floats = matches!(inst.op, v_cndmask_b32 | v_mov_b32);
        let calc = self.calc();
        for (index, word) in words.iter_mut().enumerate() {
            if let Some(sdwa) = sdwa.filter(|_| index < 2 && types[index] != Ty::No) {
                let (offset, width) = sdwa.src_sel[index].span();
                *word = calc.extend(*word, offset, width, sdwa.sext[index]);
            }
            if types[index].is_16_bit() {
                *word = calc.half_of(*word, has(modifiers.op_sel, index), types[index]);
            }
            if types[index].is_float() || (moves_floats && types[index] == Ty::B32) {
                *word = calc.with_signs(*word, has(modifiers.abs, index), has(modifiers.neg, index));
            }
        }
        words
    }

    /// Writes what a formula gave to `lanes` of the destination. `is_high` says where 16 bits go.
    #[inline]
    pub fn write_result(&mut self, inst: &Inst, lanes: Value, mut result: Value, is_high: bool) {
        let row = inst.op.row();
        match row.dst {
            Ty::B64 | Ty::I64 | Ty::U64 | Ty::F64 => {
                let [lo, hi] = self.b.halves(result);
                self.write_lanes(lanes, inst.dst, lo);
                return self.write_lanes(lanes, inst.dst.offset(1), hi);
            }
            ty if ty.is_16_bit() => result = self.calc().bits_of_half(result),
            _ => {}
        }
        if row.dst.is_16_bit() || inst.encoding == Encoding::Sdwa {
            result = self.placed(inst, result, is_high);
        }
        if row.has(Flags::RELATIVE_DST) {
            let [_, offset] = self.relative_offsets(inst);
            return self.write_relative(lanes, inst.dst, offset, result);
        }
        self.write_lanes(lanes, inst.dst, result);
    }

    /// The destination's new contents, with `bits` in the part that is written.
    fn placed(&mut self, inst: &Inst, bits: Value, is_high: bool) -> Value {
        let ((offset, width), unused) = match inst.sdwa() {
            Some(Sdwa { dst_sel, dst_unused, .. }) => (dst_sel.span(), dst_unused),
            None => ((16 * u32::from(is_high), 16), Unused::Preserve),
        };
        let [_, relative] = self.relative_offsets(inst);
        let (old, calc) = (self.read_relative(inst.dst, relative, Self::register), self.calc());
        let part = calc.shl(calc.extend(bits, 0, width, unused == Unused::Sext), offset);
        let others = !(u32::MAX >> (32 - width) << offset);
        if unused == Unused::Preserve { calc.or(calc.and(old, others), part) } else { part }
    }
}

impl Calc<'_> {
    /// One half of a register, as a value of the 16-bit or packed type `ty`.
    pub(super) fn half_of(&self, word: Value, is_high: bool, ty: Ty) -> Value {
        let offset = 16 * u32::from(is_high);
        if ty.is_float() { self.half(self.shr(word, offset)) } else { self.extend(word, offset, 16, ty.is_signed()) }
    }

    /// The bits of a 16-bit result, zero-extended.
    pub(super) fn bits_of_half(&self, a: Value) -> Value {
        if self.inst(a).ty == IrTy::F16 { self.half_bits(a) } else { self.and(a, 0xffff) }
    }

    /// A result of type `ty` after `omod` and, if it is a float, `clamp`.
    #[inline]
    pub fn with_output_modifiers(&self, ty: Ty, result: Value, Modifiers { omod, clamp, .. }: Modifiers) -> Value {
        let applies = (clamp || omod != 0) && matches!(ty, Ty::F16 | Ty::F32 | Ty::F64);
        if applies { self.scale_and_clamp(result, omod, clamp) } else { result }
    }

    pub(super) fn with_signs(&self, a: Value, abs: bool, neg: bool) -> Value {
        let a = if abs { self.fabs(a) } else { a };
        if neg { self.fneg(a) } else { a }
    }
}
