//! Decodes the instructions that control can reach from the entry, each once.
//!
//! The targets of an indirect branch come from the scalar analysis of an earlier lift. To spare most shaders that
//! second lift, the decoder guesses at direct calls by following `s_getpc_b64` through constant additions.

use std::ops::Range;

use rustc_hash::FxHashMap;
use wavelift_ir::GuestPc;
use wavelift_isa::memory::ADDRESS_MASK;
use wavelift_isa::{Flow, GuestMemory, Inst, MAX_INST_WORDS, Opcode, Operand, ShaderState, Ty, decode, decode_into};

use crate::{Cause, LiftError};

/// The most instructions that a shader may have, with everything that it calls.
pub const MAX_INSTRUCTIONS: usize = 1 << 19;

/// How many words are read at a time.
const WINDOW: usize = 128;
const PAGE: usize = 64;

/// What is known about an indirect branch or call.
#[derive(Clone, Debug, Default, Hash)]
pub struct Site {
    /// Where it may go, apart from returns.
    pub targets: Vec<GuestPc>,
    /// Whether it may return to after any call of the function that it is in.
    pub returns: bool,
    /// Whether its one target comes from the user SGPRs, so that each draw must bring the same.
    pub pinned: bool,
}

/// The decoded instructions of a shader.
#[derive(Debug, Default)]
pub struct Code {
    /// The entry address.
    pub entry: u64,
    /// The instructions, in runs of consecutive ones.
    pub insts: Vec<Inst>,
    /// The position of each.
    pub pcs: Vec<GuestPc>,
    /// The indirect branches, by position.
    pub sites: FxHashMap<GuestPc, Site>,
    /// Byte offsets from the entry that the code computes from its own address.
    pub(crate) references: Vec<i64>,
    /// The runs of positions that hold instructions, in the order of decoding.
    pub runs: Vec<Range<GuestPc>>,
    /// The instructions that follow a branch, or at which something other than the one before arrives.
    pub(crate) labels: Vec<u32>,
    /// For each page of positions, where its slots start in `slots`.
    pages: FxHashMap<GuestPc, usize>,
    /// For each position, one more than the index of its instruction, or 0.
    slots: Vec<u32>,
    pending: Vec<GuestPc>,
    /// The register pairs that are thought to hold the entry address plus so many bytes.
    addresses: Vec<(Operand, i64)>,
}

impl Code {
    /// Forgets the last shader, and queues the entry of the next.
    pub(crate) fn reset(&mut self, address: u64) {
        let Self { entry, insts, pcs, sites, references, runs, labels, pages, slots, pending, addresses: _ } = self;
        *entry = address;
        insts.clear();
        pcs.clear();
        sites.clear();
        references.clear();
        runs.clear();
        labels.clear();
        pages.clear();
        slots.clear();
        pending.clear();
        pending.push(0);
    }

    /// The guest address of a position.
    pub fn address(&self, pc: GuestPc) -> u64 {
        self.entry.wrapping_add_signed(pc.wrapping_mul(4)) & ADDRESS_MASK
    }

    /// The index of the instruction at `pc`.
    pub fn index_of(&self, pc: GuestPc) -> Option<u32> {
        let page = self.pages.get(&pc.div_euclid(PAGE as i64))?;
        self.slots[page + pc.rem_euclid(PAGE as i64) as usize].checked_sub(1)
    }

    /// The position after instruction `index`.
    pub fn after(&self, index: usize) -> GuestPc {
        self.pcs[index] + GuestPc::from(self.insts[index].len)
    }

    /// Adds a target to the indirect branch at `site`, and says whether it is new.
    pub(crate) fn add_target(&mut self, site: GuestPc, target: GuestPc) -> bool {
        let targets = &mut self.sites.entry(site).or_default().targets;
        let Err(place) = targets.binary_search(&target) else { return false };
        targets.insert(place, target);
        self.pending.push(target);
        true
    }

    /// The error `cause` at instruction `index`.
    pub(crate) fn error(&self, index: usize, cause: Cause) -> LiftError {
        let inst = self.insts[index];
        let words = inst.words[..inst.len.into()].to_vec();
        LiftError { address: self.address(self.pcs[index]), inst: Some(inst), words, cause }
    }

    /// Why there is no instruction at `pc`.
    pub(crate) fn missing(&self, memory: &dyn GuestMemory, state: &ShaderState, pc: GuestPc) -> LiftError {
        let (address, mut words) = (self.address(pc), vec![0; MAX_INST_WORDS]);
        let count = memory.read(address, &mut words);
        words.truncate(count);
        let cause = match decode(state.arch, state.wave_size, &words) {
            Err(error) if count > 0 => error.into(),
            _ => Cause::Unreadable,
        };
        words.truncate(2);
        LiftError { address, inst: None, words, cause }
    }

    /// Decodes all that the queued positions lead to. What does not decode is an error only if it is lifted.
    pub(crate) fn decode(&mut self, memory: &dyn GuestMemory, state: &ShaderState) -> Result<(), LiftError> {
        let (mut window, mut start, mut filled) = ([0; WINDOW], 0, 0);
        let mut page = (GuestPc::MIN, 0);
        while let Some(mut pc) = self.pending.pop() {
            self.addresses.clear();
            let (mut is_label, mut run) = (true, pc..pc);
            loop {
                let number = pc.div_euclid(PAGE as i64);
                if page.0 != number {
                    page = (number, *self.pages.entry(number).or_insert(self.slots.len()));
                    self.slots.resize(self.slots.len().max(page.1 + PAGE), 0);
                }
                let slot = page.1 + pc.rem_euclid(PAGE as i64) as usize;
                if let Some(index) = self.slots[slot].checked_sub(1) {
                    self.labels.push(index);
                    break;
                }
                let mut at = pc.wrapping_sub(start) as usize;
                if at >= filled || (at + MAX_INST_WORDS > filled && filled == WINDOW) {
                    (start, filled, at) = (pc, memory.read(self.address(pc), &mut window).min(WINDOW), 0);
                }
                let (index, inst) = (self.insts.len(), self.insts.push_mut(Inst::ILLEGAL));
                if decode_into(state.arch, state.wave_size, &window[at..filled], inst).is_err() {
                    self.insts.pop();
                    break;
                }
                let (next, flow, op) = (pc + GuestPc::from(inst.len), inst.flow(), inst.op);
                self.slots[slot] = index as u32 + 1;
                self.pcs.push(pc);
                if index >= MAX_INSTRUCTIONS {
                    return Err(self.error(index, Cause::Limit { what: "instructions", limit: MAX_INSTRUCTIONS }));
                }
                if is_label {
                    self.labels.push(index as u32);
                }
                (run.end, is_label) = (next, flow != Flow::Next);
                if is_label && !self.follow(self.insts[index].src[0], flow, pc, next) {
                    break;
                }
                if !self.addresses.is_empty() || op == Opcode::s_getpc_b64 {
                    self.track_addresses(self.insts[index], next, state);
                }
                pc = next;
            }
            match self.runs.last_mut() {
                Some(last) if last.end == run.start => last.end = run.end,
                _ => self.runs.extend(Some(run).filter(|run| !run.is_empty())),
            }
        }
        Ok(())
    }

    /// Queues where an instruction with this first `source` goes, and says whether the next instruction can run too.
    fn follow(&mut self, source: Operand, flow: Flow, pc: GuestPc, next: GuestPc) -> bool {
        match flow {
            Flow::Next | Flow::End => {}
            Flow::Jump { offset } | Flow::Branch { offset } | Flow::Call { offset } => {
                self.pending.push(next + GuestPc::from(offset));
            }
            Flow::CallIndirect | Flow::JumpIndirect => {
                self.sites.entry(pc).or_default();
                if let Some(bytes) = self.address_in(source) {
                    self.add_target(pc, bytes >> 2);
                }
            }
        }
        !matches!(flow, Flow::End | Flow::Jump { .. } | Flow::JumpIndirect)
    }

    fn address_in(&self, register: Operand) -> Option<i64> {
        self.addresses.iter().find(|known| known.0 == register).map(|known| known.1)
    }

    fn track_addresses(&mut self, inst: Inst, next: GuestPc, state: &ShaderState) {
        let sum = |base: usize| {
            Some(self.address_in(inst.src[base])? + i64::from(inst.constant(inst.src[1 - base], Ty::I32)? as i32))
        };
        let result = match inst.op {
            Opcode::s_getpc_b64 => Some(next * 4),
            Opcode::s_add_u32 => sum(0).or_else(|| sum(1)),
            Opcode::s_mov_b64 => self.address_in(inst.src[0]),
            _ => None,
        };
        inst.writes(state.wave_size, |first, count| {
            self.addresses.retain(|known| !(first..first + count).contains(&known.0.0));
        });
        if let Some(bytes) = result {
            self.addresses.push((inst.dst, bytes));
            self.references.extend((inst.op == Opcode::s_add_u32).then_some(bytes));
        }
    }
}
