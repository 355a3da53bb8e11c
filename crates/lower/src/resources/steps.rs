//! The flat program that computes a draw's values on the CPU, in a file of 32-bit registers.
//!
//! Equal values share a register. Words that are read near each other through one pointer share a window of registers,
//! which one call of the reader fills.

use rustc_hash::FxHashMap;
use wavelift_ir::eval::eval;
use wavelift_ir::{GuestPc, Inst, Ty, Value};
use wavelift_isa::descriptor::BufferDescriptor;
use wavelift_isa::memory::ADDRESS_MASK;

use super::{Draw, ResolveError};

/// A register. A 64-bit value has the next one too.
pub(super) type Register = u32;

/// The user SGPRs come first, then the halves of the entry address, then a 0.
pub(super) const CODE_BASE: Register = 32;
pub(super) const ZERO: Register = 34;
const WINDOW_WORDS: u32 = 64;

/// Words in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub(super) enum Source {
    Pointer([Register; 2]),
    Buffer([Register; 4]),
}

/// What a step computes. Equal ones are done once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
enum Action {
    Set(u64),
    Alu { op: wavelift_ir::Op, ty: Ty, aux: u8, types: [Ty; 3], operands: [Register; 3] },
    Read { source: Source, offset: Register, start: u32 },
}

#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
struct Step {
    action: Action,
    to: Register,
    /// For a read: a bit for each word that is used, and for each that the shader always reads.
    used: u64,
    required: u64,
    pc: GuestPc,
}

#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(super) struct Steps {
    steps: Vec<Step>,
    /// The number of registers after `ZERO`.
    registers: u32,
}

/// [`Steps`] under construction.
#[derive(Default)]
pub(super) struct StepBuilder {
    pub steps: Steps,
    known: FxHashMap<Action, usize>,
    last: usize,
}

impl StepBuilder {
    #[inline(always)]
    fn step(&mut self, action: Action, width: u32) -> &mut Step {
        let Steps { steps, registers } = &mut self.steps;
        // The words of one load come one after another.
        if steps.get(self.last).is_some_and(|step| step.action == action) {
            return &mut steps[self.last];
        }
        self.last = *self.known.entry(action).or_insert_with(|| {
            steps.push(Step { action, to: ZERO + 1 + *registers, used: 0, required: 0, pc: 0 });
            *registers += width;
            steps.len() - 1
        });
        &mut steps[self.last]
    }

    pub fn constant(&mut self, bits: u64) -> Register {
        self.step(Action::Set(bits), 2).to
    }

    pub fn alu(&mut self, inst: &Inst, types: [Ty; 3], operands: [Register; 3]) -> Register {
        self.step(Action::Alu { op: inst.op, ty: inst.ty, aux: inst.aux, types, operands }, 2).to
    }

    /// The word at `offset` plus `bytes`, a multiple of 4. If the shader always reads it, `place` says where.
    pub fn read(&mut self, source: Source, offset: Register, bytes: u64, place: Option<GuestPc>) -> Register {
        let word = (bytes / 4) as u32;
        let (start, index) = (word - word % WINDOW_WORDS, word % WINDOW_WORDS);
        let step = self.step(Action::Read { source, offset, start }, WINDOW_WORDS);
        step.used |= 1 << index;
        if let Some(pc) = place {
            step.pc = if step.required == 0 { pc } else { step.pc };
            step.required |= 1 << index;
        }
        step.to + index
    }
}

impl Steps {
    /// Fills `file`, whose old contents do not matter.
    #[inline]
    pub fn run(&self, draw: &Draw<'_>, file: &mut Vec<u32>) -> Result<(), ResolveError> {
        let length = (ZERO + 1 + self.registers) as usize;
        if file.len() < length {
            file.resize(length, 0);
        }
        let user = &draw.user_sgprs[..draw.user_sgprs.len().min(CODE_BASE as usize)];
        file[..user.len()].copy_from_slice(user);
        set(file, CODE_BASE, draw.entry);
        for step in &self.steps {
            match step.action {
                Action::Set(bits) => set(file, step.to, bits),
                Action::Alu { op, ty, aux, types, operands } => {
                    let bits = [0, 1, 2].map(|index| match operands[index] {
                        low if types[index] == Ty::B64 => pair(file, [low, low + 1]),
                        register => file[register as usize].into(),
                    });
                    set(file, step.to, eval(&Inst::new(op, ty, &[Value::UNDEF]).with_aux(aux), types[0], bits));
                }
                Action::Read { source, offset, start } => {
                    let offset = u64::from(file[offset as usize]) + 4 * u64::from(start);
                    step.read(draw, file, source, offset)?;
                }
            }
        }
        Ok(())
    }
}

#[inline]
fn set(file: &mut [u32], to: Register, bits: u64) {
    file[to as usize..][..2].copy_from_slice(&[bits as u32, (bits >> 32) as u32]);
}

#[inline]
fn pair(file: &[u32], [low, high]: [Register; 2]) -> u64 {
    u64::from(file[low as usize]) | u64::from(file[high as usize]) << 32
}

impl Step {
    #[inline]
    fn read(&self, draw: &Draw<'_>, file: &mut [u32], source: Source, offset: u64) -> Result<(), ResolveError> {
        let (first, end) = (self.used.trailing_zeros(), u64::BITS - self.used.leading_zeros());
        let (pointer, buffer) = match source {
            Source::Pointer(halves) => (pair(file, halves), None),
            Source::Buffer(words) => (0, Some(BufferDescriptor(words.map(|word| file[word as usize])))),
        };
        let address = |word: u32| match buffer {
            None => Some(pointer.wrapping_add(offset + u64::from(4 * word)) & ADDRESS_MASK & !3),
            Some(buffer) => buffer.scalar_address((offset as u32).wrapping_add(4 * word)),
        };
        let words = &mut file[(self.to + first) as usize..(self.to + end) as usize];
        if let (Some(from), Some(last)) = (address(first), address(end - 1))
            && from <= last
            && draw.memory.read(from, words) == words.len()
        {
            return Ok(());
        }
        // Compilers widen loads past the end of their data, so only a pointer that leads nowhere is an error.
        let (mut missing, mut has_read) = (None, false);
        for word in (first..end).filter(|word| self.used >> word & 1 != 0) {
            let target = std::slice::from_mut(&mut words[(word - first) as usize]);
            match address(word) {
                Some(address) if draw.memory.read(address, target) == 1 => has_read = true,
                address => {
                    missing = missing.or(address.filter(|_| self.required >> word & 1 != 0));
                    target[0] = 0;
                }
            }
        }
        missing.filter(|_| !has_read).map_or(Ok(()), |address| Err(ResolveError::Unreadable { pc: self.pc, address }))
    }
}
