//! Programs of nested divergent control flow in the idioms of LLVM and ACO, aimed at the per-lane proof.
//!
//! Left alone, most are per-lane. Many have one mask instruction spoilt, which makes a program that looks almost like
//! compiler output and that the proof must either refuse or still get right.

use wavelift_capture::Capture;
use wavelift_isa::Opcode::{self, *};
use wavelift_isa::Operand;

use crate::assembler::{Label, Source};
use crate::program::{EXEC, Generator, MASK_REGISTERS, MASKS, S_TEMP, V_TEMP, VCC};

const MOVE: [Opcode; 2] = [s_mov_b32, s_mov_b64];
const AND: [Opcode; 2] = [s_and_b32, s_and_b64];
const OR: [Opcode; 2] = [s_or_b32, s_or_b64];
const XOR: [Opcode; 2] = [s_xor_b32, s_xor_b64];
const AND_NOT: [Opcode; 2] = [s_andn2_b32, s_andn2_b64];
const AND_SAVE: [Opcode; 2] = [s_and_saveexec_b32, s_and_saveexec_b64];
const OR_SAVE: [Opcode; 2] = [s_or_saveexec_b32, s_or_saveexec_b64];

/// The SGPRs that one level of nesting has.
const LEVEL_REGISTERS: u16 = 8;
const DEPTH: u16 = MASK_REGISTERS / LEVEL_REGISTERS;

struct Nests {
    g: Generator,
    /// How many mask instructions are left before the one that is spoilt.
    until_spoilt: u32,
    /// How many more constructs there may be.
    constructs: u32,
    end: Label,
}

/// The program of nested control flow for `seed`.
pub fn random_nest(seed: u64) -> Capture {
    let mut g = Generator::new(seed);
    let until_spoilt = if g.one_in(2) { g.rng.u32(..14) } else { u32::MAX };
    let (constructs, end) = (g.rng.u32(1..8), g.code.label());
    let mut nests = Nests { g, until_spoilt, constructs, end };
    while nests.constructs > 0 {
        nests.body(0);
    }
    let mut g = nests.g;
    g.epilogue();
    if g.one_in(2) {
        g.code.simple(s_endpgm);
    }
    g.code.place(end);
    g.code.simple(s_endpgm);
    g.finish()
}

impl Nests {
    /// A mask instruction, or something near it.
    fn mask(&mut self, mut op: [Opcode; 2], dst: Operand, sources: &[Operand]) {
        let (g, mut sources) = (&mut self.g, sources.iter().map(|&source| Source::from(source)).collect::<Vec<_>>());
        let spoilt = (self.until_spoilt == 0).then(|| g.rng.u32(..7));
        self.until_spoilt = self.until_spoilt.wrapping_sub(1);
        match spoilt {
            Some(0) => return,
            Some(1) if sources.len() == 2 => op = g.pick(&[AND, OR, XOR, AND_NOT]),
            Some(1..=3) => {
                let (index, other) = (g.rng.usize(..sources.len()), Operand(MASKS + 2 * g.rng.u16(..8)));
                sources[index] = g.pick(&[EXEC.into(), VCC.into(), other.into(), other.into(), u32::MAX.into()]);
            }
            Some(4) => g.update_scalar(),
            _ => {}
        }
        g.code.alu(g.wide(op), dst, &sources);
        if spoilt > Some(4) {
            let (dst, other) = (g.vector(), g.vector());
            if spoilt == Some(5) { g.alu(v_sub_nc_u32, dst, other, dst) } else { g.store(other, 10) }
        }
    }

    /// Usually skips to `label` if EXEC is empty.
    fn skip(&mut self, label: Label) {
        if !self.g.one_in(5) {
            self.g.code.branch(s_cbranch_execz, label);
        }
    }

    fn body(&mut self, depth: u16) {
        for _ in 0..self.g.rng.u32(1..4) {
            if depth == DEPTH || self.constructs == 0 || self.g.one_in(2) {
                self.g.statement();
                continue;
            }
            self.constructs -= 1;
            let masks = [0, 2, 4, 6].map(|offset| Operand(MASKS + depth * LEVEL_REGISTERS + offset));
            match self.g.rng.u32(..17) {
                0 | 1 => self.aco_if(depth, masks[0]),
                2 | 3 => self.llvm_if(depth, masks[0]),
                4 | 5 => self.aco_loop(depth, masks),
                6 | 7 => self.llvm_loop(depth, masks),
                8 => self.waterfall(depth, masks),
                9 => self.uniform_if(depth),
                10 => self.uniform_loop(depth, masks[0]),
                11 => self.flagged_waterfall(depth, masks),
                12 => {
                    let flag = self.g.vector();
                    self.flagged_if(depth, masks[0], flag, |g| g.compare(v_cmpx_lt_u32, EXEC));
                }
                13 | 14 => self.continuing_loop(depth, masks),
                15 => self.merged_flag(depth, masks),
                _ if depth == 0 || self.g.one_in(4) => self.early_end(),
                _ => self.g.statement(),
            }
        }
    }

    fn aco_if(&mut self, depth: u16, saved: Operand) {
        let (other, end) = (self.g.code.label(), self.g.code.label());
        if self.g.one_in(2) {
            self.g.compare(v_cmp_lt_u32, VCC);
            self.mask(AND_SAVE, saved, &[VCC]);
        } else {
            self.mask(MOVE, saved, &[EXEC]);
            self.g.compare(v_cmpx_lt_u32, EXEC);
        }
        self.skip(other);
        self.body(depth + 1);
        self.g.code.place(other);
        if self.g.one_in(2) {
            self.mask(AND_NOT, EXEC, &[saved, EXEC]);
            self.skip(end);
            self.body(depth + 1);
        }
        self.g.code.place(end);
        self.mask(MOVE, EXEC, &[saved]);
    }

    fn llvm_if(&mut self, depth: u16, saved: Operand) {
        let (other, end, has_else) = (self.g.code.label(), self.g.code.label(), self.g.one_in(2));
        self.g.compare(v_cmp_lt_u32, VCC);
        self.mask(AND_SAVE, saved, &[VCC]);
        if has_else {
            self.mask(XOR, saved, &[EXEC, saved]);
        }
        self.skip(other);
        self.body(depth + 1);
        self.g.code.place(other);
        if has_else {
            self.mask(OR_SAVE, saved, &[saved]);
            self.mask(XOR, EXEC, &[EXEC, saved]);
            self.skip(end);
            self.body(depth + 1);
        }
        self.g.code.place(end);
        self.mask(OR, EXEC, &[EXEC, saved]);
    }

    /// A condition that each arm sets in its own lanes, in a register that held any number.
    fn merged_flag(&mut self, depth: u16, [saved, flag, fresh, _]: [Operand; 4]) {
        let (other, junk) = (self.g.code.label(), self.g.scalar());
        (0..2).for_each(|half| self.g.unary(s_mov_b32, flag.offset(half), junk));
        self.g.compare(v_cmp_lt_u32, VCC);
        self.mask(AND_SAVE, saved, &[VCC]);
        self.skip(other);
        self.body(depth + 1);
        if self.g.one_in(2) {
            self.g.compare(v_cmp_lt_u32, flag);
        } else {
            self.g.test_scalar();
            let bits = self.g.pick(&[0, u32::MAX]);
            self.g.alu(self.g.wide([s_cselect_b32, s_cselect_b64]), flag, bits, !bits);
        }
        self.g.code.place(other);
        self.mask(AND_NOT, EXEC, &[saved, EXEC]);
        self.g.compare(v_cmp_lt_u32, fresh);
        self.mask(AND_NOT, flag, &[flag, EXEC]);
        self.mask(OR, flag, &[flag, fresh]);
        self.mask(MOVE, EXEC, &[saved]);
        self.choose_by(flag);
    }

    fn choose_by(&mut self, flag: Operand) {
        let (dst, other) = (self.g.vector(), self.g.vector());
        self.g.code.alu(v_cndmask_b32, dst, &[dst.into(), other.into(), flag.into()]);
    }

    /// Starts a loop whose lanes each count down from up to 3. It may take its EXEC from `looping`.
    fn begin_loop(&mut self, depth: u16, looping: Option<Operand>) -> (Label, Operand) {
        let (top, counter, value) = (self.g.code.label(), Operand::vgpr(10 + depth as u8), self.g.vector());
        self.g.alu(v_and_b32, counter, 3, value);
        self.g.code.place(top);
        looping.into_iter().for_each(|looping| self.mask(MOVE, EXEC, &[looping]));
        self.g.alu(v_add_nc_u32, counter, u32::MAX, counter);
        (top, counter)
    }

    fn aco_loop(&mut self, depth: u16, [entered, looping, ..]: [Operand; 4]) {
        self.mask(MOVE, entered, &[EXEC]);
        let ((top, counter), exit) = (self.begin_loop(depth, None), self.g.code.label());
        let breaks = self.g.rng.u32(1..4);
        let counted = self.g.rng.u32(..breaks);
        for index in 0..breaks {
            let stay = self.g.code.label();
            if index == counted {
                self.g.alu(v_cmp_lt_i32, VCC, counter, 0)
            } else {
                self.g.compare(v_cmp_lt_u32, VCC)
            }
            self.mask(AND_SAVE, looping, &[VCC]);
            if self.g.one_in(2) {
                self.skip(stay);
                self.body(depth + 1);
            }
            self.mask(AND_NOT, looping, &[looping, EXEC]);
            self.g.code.branch(s_cbranch_scc0, exit);
            self.g.code.place(stay);
            self.mask(MOVE, EXEC, &[looping]);
            self.body(depth + 1);
        }
        let op = self.g.pick(&[s_branch, s_cbranch_execnz]);
        self.g.code.branch(op, top);
        self.g.code.place(exit);
        self.mask(MOVE, EXEC, &[entered]);
    }

    /// ACO's loop for lanes that break and that continue.
    fn continuing_loop(&mut self, depth: u16, [entered, looping, rest, _]: [Operand; 4]) {
        self.mask(MOVE, entered, &[EXEC]);
        self.mask(MOVE, looping, &[EXEC]);
        let ((top, counter), exit) = (self.begin_loop(depth, Some(looping)), self.g.code.label());
        self.g.alu(v_cmp_lt_i32, VCC, counter, 0);
        for index in 0..self.g.rng.u32(1..4) {
            if index > 0 {
                self.g.compare(v_cmp_lt_u32, VCC);
            }
            self.mask(AND_SAVE, rest, &[VCC]);
            self.g.statement();
            self.mask(AND_NOT, rest, &[rest, EXEC]);
            if index == 0 || self.g.one_in(3) {
                self.mask(AND_NOT, looping, &[looping, EXEC]);
                self.g.code.branch(s_cbranch_scc0, exit);
            } else {
                self.g.code.branch(s_cbranch_scc0, top);
            }
            self.mask(MOVE, EXEC, &[rest]);
            self.body(depth + 1);
        }
        self.g.code.branch(s_branch, top);
        self.g.code.place(exit);
        self.mask(MOVE, EXEC, &[entered]);
    }

    /// A loop that may also carry each lane's last value of a condition out in a mask.
    fn llvm_loop(&mut self, depth: u16, [left, flag, fresh, _]: [Operand; 4]) {
        self.g.move_mask(left, 0);
        let ((top, counter), has_flag) = (self.begin_loop(depth, None), self.g.one_in(2));
        self.body(depth + 1);
        if has_flag {
            self.g.compare(v_cmp_lt_u32, fresh);
            self.mask(AND_NOT, flag, &[flag, EXEC]);
            self.mask(AND, fresh, &[fresh, EXEC]);
            self.mask(OR, flag, &[flag, fresh]);
        }
        self.g.alu(v_cmp_lt_i32, VCC, counter, 0);
        self.mask(OR, left, &[VCC, left]);
        self.mask(AND_NOT, EXEC, &[EXEC, left]);
        self.g.code.branch(s_cbranch_execnz, top);
        self.mask(OR, EXEC, &[EXEC, left]);
        if has_flag {
            self.choose_by(flag);
        }
    }

    fn waterfall(&mut self, depth: u16, [entered, waiting, first, _]: [Operand; 4]) {
        let (top, exit, key, value) =
            (self.g.code.label(), self.g.code.label(), Operand::vgpr(10 + depth as u8), self.g.vector());
        self.g.alu(v_and_b32, key, 3, value);
        self.mask(MOVE, entered, &[EXEC]);
        self.g.code.place(top);
        self.g.unary(v_readfirstlane_b32, first, key);
        self.g.alu(v_cmp_eq_u32, VCC, first, key);
        self.mask(AND_SAVE, waiting, &[VCC]);
        let (is_llvm, unserved) = (self.g.one_in(2), self.g.code.label());
        if !is_llvm {
            self.skip(unserved);
        }
        let (dst, scalar) = (self.g.vector(), self.g.scalar());
        self.g.alu(s_mul_i32, S_TEMP, first, scalar);
        self.g.alu(v_add_nc_u32, dst, S_TEMP, dst);
        self.body(depth + 1);
        if is_llvm {
            self.mask(XOR, EXEC, &[EXEC, waiting]);
            self.g.code.branch(s_cbranch_execnz, top);
        } else {
            self.mask(AND_NOT, waiting, &[waiting, EXEC]);
            self.g.code.branch(s_cbranch_scc0, exit);
            self.g.code.place(unserved);
            self.mask(MOVE, EXEC, &[waiting]);
            self.g.code.branch(s_branch, top);
        }
        self.g.code.place(exit);
        self.mask(MOVE, EXEC, &[entered]);
    }

    /// An arm that sets `flag`, which was cleared before it. Leaves in VCC the lanes that have it.
    fn flagged_if(&mut self, depth: u16, saved: Operand, flag: Operand, narrow: impl FnOnce(&mut Generator)) {
        let end = self.g.code.label();
        self.g.unary(v_mov_b32, flag, 0);
        self.mask(MOVE, saved, &[EXEC]);
        narrow(&mut self.g);
        self.skip(end);
        self.g.unary(v_mov_b32, flag, 1);
        self.body(depth + 1);
        self.g.code.place(end);
        self.mask(OR, EXEC, &[EXEC, saved]);
        self.g.alu(v_cmp_ne_u32, VCC, 0, flag);
    }

    /// A waterfall as LLVM's graphics compiler writes it: a flag in a VGPR says which lanes have been served.
    fn flagged_waterfall(&mut self, depth: u16, [left, saved, first, _]: [Operand; 4]) {
        let (top, key, value) = (self.g.code.label(), Operand::vgpr(10 + depth as u8), self.g.vector());
        let (flag, dst) = (self.g.vector(), self.g.vector());
        self.g.alu(v_and_b32, key, 3, value);
        self.g.move_mask(left, 0);
        self.g.code.place(top);
        self.g.unary(v_readfirstlane_b32, first, key);
        self.flagged_if(depth, saved, flag, |g| {
            g.alu(v_cmpx_eq_u32, EXEC, first, key);
            g.alu(v_add_nc_u32, dst, first, dst);
        });
        self.mask(OR, left, &[VCC, left]);
        self.mask(AND_NOT, EXEC, &[EXEC, left]);
        self.g.code.branch(s_cbranch_execnz, top);
        self.mask(OR, EXEC, &[EXEC, left]);
    }

    /// A uniform branch: on SCC, on VCC as LLVM spells it, or on a uniform value that is in a VGPR.
    fn uniform_if(&mut self, depth: u16) {
        let (other, end, scalar) = (self.g.code.label(), self.g.code.label(), self.g.scalar());
        self.g.test_scalar();
        let op = match self.g.rng.u32(..4) {
            0 => {
                self.g.alu(self.g.wide([s_cselect_b32, s_cselect_b64]), S_TEMP, u32::MAX, 0);
                self.mask(AND_NOT, VCC, &[EXEC, S_TEMP]);
                s_cbranch_vccnz
            }
            1 => {
                self.g.alu(v_and_b32, V_TEMP, 4, scalar);
                self.g.unary(v_readfirstlane_b32, S_TEMP, V_TEMP);
                self.g.alu(s_cmp_eq_u32, Operand(0), S_TEMP, 0);
                s_cbranch_scc1
            }
            _ => s_cbranch_scc0,
        };
        self.g.code.branch(op, other);
        self.body(depth + 1);
        let has_else = self.g.one_in(2);
        if has_else {
            self.g.code.branch(s_branch, end);
        }
        self.g.code.place(other);
        if has_else {
            self.body(depth + 1);
        }
        self.g.code.place(end);
    }

    fn uniform_loop(&mut self, depth: u16, counter: Operand) {
        let (top, scalar, dst) = (self.g.code.label(), self.g.scalar(), self.g.vector());
        self.g.alu(s_and_b32, counter, scalar, 3);
        self.g.code.place(top);
        self.body(depth + 1);
        self.g.alu(v_add_nc_u32, dst, counter, dst);
        self.g.alu(s_sub_u32, counter, counter, 1);
        self.g.code.branch(s_cbranch_scc0, top);
    }

    fn early_end(&mut self) {
        if self.g.one_in(3) {
            self.g.test_scalar();
            return self.g.code.branch(s_cbranch_scc1, self.end);
        }
        self.g.compare(v_cmp_lt_u32, VCC);
        self.mask(AND_NOT, EXEC, &[EXEC, VCC]);
        self.g.code.branch(s_cbranch_execz, self.end);
    }
}
