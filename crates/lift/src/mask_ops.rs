//! Scalar instructions that may act on masks, and the vector instructions that move scalars to and from lanes.
//!
//! Logic as wide as the wave is done on masks when an operand holds one, and otherwise on numbers. Both are exact.

use wavelift_ir::{Op, Value};
use wavelift_isa::{Flags, Inst, Opcode, Operand, Ty};
use wavelift_wave::Logic;

use crate::wave::Wave;

/// A function of two bits: `op` on the operands in this order or swapped, and then perhaps inverted.
#[derive(Clone, Copy)]
struct Bitwise {
    op: Logic,
    swapped: bool,
    inverted: bool,
}

fn bitwise(opcode: Opcode) -> Option<Bitwise> {
    use Opcode::*;
    let (op, swapped, inverted) = match opcode {
        s_and_b32 | s_and_b64 | s_and_saveexec_b32 | s_and_saveexec_b64 => (Logic::And, false, false),
        s_or_b32 | s_or_b64 | s_or_saveexec_b32 | s_or_saveexec_b64 => (Logic::Or, false, false),
        s_xor_b32 | s_xor_b64 | s_xor_saveexec_b32 | s_xor_saveexec_b64 => (Logic::Xor, false, false),
        s_nand_b32 | s_nand_b64 | s_nand_saveexec_b32 | s_nand_saveexec_b64 => (Logic::And, false, true),
        s_nor_b32 | s_nor_b64 | s_nor_saveexec_b32 | s_nor_saveexec_b64 => (Logic::Or, false, true),
        s_xnor_b32 | s_xnor_b64 | s_xnor_saveexec_b32 | s_xnor_saveexec_b64 => (Logic::Xor, false, true),
        s_andn2_b32 | s_andn2_b64 | s_andn2_saveexec_b32 | s_andn2_saveexec_b64 => (Logic::AndNot, false, false),
        s_andn2_wrexec_b32 | s_andn2_wrexec_b64 => (Logic::AndNot, false, false),
        s_andn1_saveexec_b32 | s_andn1_saveexec_b64 => (Logic::AndNot, true, false),
        s_andn1_wrexec_b32 | s_andn1_wrexec_b64 => (Logic::AndNot, true, false),
        s_orn2_b32 | s_orn2_b64 | s_orn2_saveexec_b32 | s_orn2_saveexec_b64 => (Logic::AndNot, true, true),
        s_orn1_saveexec_b32 | s_orn1_saveexec_b64 => (Logic::AndNot, false, true),
        s_not_b32 | s_not_b64 => (Logic::Or, false, true),
        _ => return None,
    };
    Some(Bitwise { op, swapped, inverted })
}

impl Wave<'_> {
    /// Lifts `inst` if it is one of this file's, and says whether it was.
    #[inline]
    pub fn mask_instruction(&mut self, inst: &Inst) -> bool {
        use Opcode::*;
        match inst.op {
            s_mov_b32 | s_mov_b64 => self.choose(inst, Value::TRUE, [inst.src[0]; 2]),
            s_cmov_b32 | s_cmov_b64 => self.choose(inst, self.scc(), [inst.src[0], inst.dst]),
            s_cselect_b32 | s_cselect_b64 => self.choose(inst, self.scc(), [inst.src[0], inst.src[1]]),
            s_wqm_b32 | s_wqm_b64 => self.whole_quads(inst),
            s_cmp_eq_u32 | s_cmp_lg_u32 | s_cmp_eq_u64 | s_cmp_lg_u64 | s_cmp_eq_i32 | s_cmp_lg_i32 => {
                return self.compare_masks(inst);
            }
            v_readlane_b32 | v_readfirstlane_b32 if !inst.src[0].is_vgpr() => {
                let value = self.source_words(inst, &mut self.exec())[0];
                let value = self.b.op2(Op::ReadFirst, self.exec(), value);
                self.write(inst.dst, value);
            }
            v_readlane_b32 => {
                let lane = self.read(inst, inst.src[1], Ty::B32);
                let value = self.read_lane(self.all_lanes(inst.src[0]), lane);
                self.write(inst.dst, value);
            }
            v_readfirstlane_b32 => {
                let value = self.read_first(inst.src[0]);
                self.write(inst.dst, value);
            }
            v_writelane_b32 => {
                let [scalar, lane] = [0, 1].map(|index| self.read(inst, inst.src[index], Ty::B32));
                let lane = self.b.and(lane, self.state.wave_size.lanes() - 1);
                let value = self.b.op3(Op::WriteLane, self.all_lanes(inst.dst), scalar, lane);
                self.write_lanes(Value::TRUE, inst.dst, value);
            }
            s_xor_b32 | s_xor_b64
                if [inst.dst, inst.src[0], inst.src[1]].iter().all(|operand| operand.0 < Operand::M0.0) =>
            {
                self.exclusive_or(inst);
            }
            op => return bitwise(op).map(|function| self.bitwise(inst, function)).is_some(),
        }
        true
    }

    /// Whether `inst` is as wide as the wave, and writes EXEC or has a mask among `sources`.
    #[inline]
    fn is_on_masks(&self, inst: &Inst, sources: [Operand; 2]) -> bool {
        inst.op.row().src[0].dwords(self.state.wave_size) == Ty::Mask.dwords(self.state.wave_size)
            && (inst.dst == Operand::EXEC_LO || self.holds_mask(sources[0]) || self.holds_mask(sources[1]))
    }

    /// The registers of a scalar source as wide as `inst`. A narrow one has an upper half of 0.
    #[inline]
    fn source_bits(&mut self, inst: &Inst, source: Operand) -> [Value; 2] {
        match inst.op.row().src[0] {
            Ty::B64 => self.read_pair(inst, source, Ty::B64),
            ty => [self.read(inst, source, ty), Value::ZERO],
        }
    }

    #[inline]
    fn write_bits(&mut self, inst: &Inst, dst: Operand, bits: [Value; 2]) {
        if inst.op.row().dst == Ty::B64 { self.write_pair(dst, bits) } else { self.write(dst, bits[0]) }
    }

    fn set_scc_nonzero(&mut self, inst: &Inst, bits: [Value; 2]) {
        let both = if inst.op.row().dst == Ty::B64 { self.b.or(bits[0], bits[1]) } else { bits[0] };
        let nonzero = self.b.ne(both, 0);
        self.set_scc(nonzero);
    }

    #[inline]
    fn choose(&mut self, inst: &Inst, cond: Value, sources: [Operand; 2]) {
        if cond == Value::TRUE && inst.dst != Operand::EXEC_LO {
            let bits = self.source_bits(inst, sources[0]);
            self.write_bits(inst, inst.dst, bits);
        } else if self.is_on_masks(inst, sources) {
            let mut mask = self.read_mask(inst, sources[0]);
            if cond != Value::TRUE {
                let (other, cond) = (self.read_mask(inst, sources[1]), self.settle(cond));
                mask = self.masks.select(self.b, cond, mask, other);
            }
            self.write_mask(inst.dst, mask);
        } else {
            let ([a, b], cond) = (sources.map(|source| self.source_bits(inst, source)), self.settle(cond));
            let bits = [0, 1].map(|half| self.b.select(cond, a[half], b[half]));
            self.write_bits(inst, inst.dst, bits);
        }
    }

    fn bitwise(&mut self, inst: &Inst, Bitwise { op, swapped, inverted }: Bitwise) {
        use Opcode::*;
        let writes_exec = inst.op.row().has(Flags::WRITES_EXEC);
        let saves_exec = writes_exec
            && !matches!(inst.op, s_andn1_wrexec_b32 | s_andn1_wrexec_b64 | s_andn2_wrexec_b32 | s_andn2_wrexec_b64);
        let second = match inst.src[1] {
            _ if writes_exec => Operand::EXEC_LO,
            Operand::NONE => Operand::ZERO,
            source => source,
        };
        let (sources, first) = ([inst.src[0], second], usize::from(swapped));
        if self.is_on_masks(inst, sources) {
            let masks = sources.map(|source| self.read_mask(inst, source));
            let mut result = self.logic(op, masks[first], masks[1 - first]);
            if inverted {
                result = self.logic(Logic::AndNot, Value::TRUE, result);
            }
            self.write_mask(inst.dst, if saves_exec { masks[1] } else { result });
            if writes_exec {
                self.set_exec(result);
            }
            let any = self.any(result);
            return self.set_scc(any);
        }
        let bits = sources.map(|source| self.source_bits(inst, source));
        let mut result = [Value::ZERO; 2];
        for half in 0..1 + usize::from(inst.op.row().dst == Ty::B64) {
            let (a, b) = (bits[first][half], bits[1 - first][half]);
            let b = if op == Logic::AndNot { self.b.not(b) } else { b };
            let op = match op {
                Logic::And | Logic::AndNot => Op::And,
                Logic::Or => Op::Or,
                Logic::Xor => Op::Xor,
            };
            let value = self.b.op2(op, a, b);
            result[half] = if inverted { self.b.not(value) } else { value };
        }
        self.write_bits(inst, inst.dst, if saves_exec { bits[1] } else { result });
        if writes_exec {
            self.write_bits(inst, Operand::EXEC_LO, result);
        }
        self.set_scc_nonzero(inst, result);
    }

    /// Three of these swap two registers, and a mask must come out of that as a mask.
    fn exclusive_or(&mut self, inst: &Inst) {
        let sources = [0, 1].map(|index| self.source_bits(inst, inst.src[index]));
        let [a, b, result] = self.last_xor;
        let other = |known| [(a, b), (b, a)].into_iter().find(|pair| pair.0 == known).map(|pair| pair.1);
        let undone =
            [0, 1].into_iter().find(|&index| sources[index] == result).and_then(|index| other(sources[1 - index]));
        if let Some(bits) = undone.filter(|bits| !self.b.literal && bits.iter().all(|&half| self.b.is_visible(half))) {
            self.write_bits(inst, inst.dst, bits);
            return self.set_scc_nonzero(inst, bits);
        }
        self.bitwise(inst, Bitwise { op: Logic::Xor, swapped: false, inverted: false });
        self.last_xor = [sources[0], sources[1], self.source_bits(inst, inst.dst)];
    }

    fn whole_quads(&mut self, inst: &Inst) {
        if self.is_on_masks(inst, [inst.src[0]; 2]) {
            let mask = self.read_mask(inst, inst.src[0]);
            let quads = self.masks.whole_quad(self.b, mask, [self.covered, self.launched]);
            self.write_mask(inst.dst, quads);
            let any = self.any(mask);
            return self.set_scc(any);
        }
        let quads = self.source_bits(inst, inst.src[0]).map(|bits| {
            let folded = [2, 1].into_iter().fold(bits, |bits, by| {
                let upper = self.b.shr(bits, by);
                self.b.or(bits, upper)
            });
            let firsts = self.b.and(folded, 0x1111_1111);
            self.b.mul(firsts, 15)
        });
        self.write_bits(inst, inst.dst, quads);
        self.set_scc_nonzero(inst, quads);
    }

    /// Lifts a test for equality that has a mask on one side, as a question about the lanes in which the sides differ.
    fn compare_masks(&mut self, inst: &Inst) -> bool {
        let sources = [inst.src[0], inst.src[1]];
        let is_simple = |source: Operand| self.holds_mask(source) || matches!(source.inline_integer(), Some(0 | -1));
        if !self.is_on_masks(inst, sources) || !sources.into_iter().all(is_simple) {
            return false;
        }
        let [a, b] = sources.map(|source| self.read_mask(inst, source));
        let differing = self.logic(Logic::Xor, a, b);
        let differs = self.any(differing);
        let wants_equal = matches!(inst.op, Opcode::s_cmp_eq_u32 | Opcode::s_cmp_eq_i32 | Opcode::s_cmp_eq_u64);
        let result = if wants_equal { self.b.not(differs) } else { differs };
        self.set_scc(result);
        true
    }
}
