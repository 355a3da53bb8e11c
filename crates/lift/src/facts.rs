//! What is known about each scalar register at each instruction: which instructions define it, and with what numbers.
//!
//! Two fixed points give that, both off the path that compiles. The definitions that reach each block come from the
//! registers that instructions write, implicit ones included. The numbers come from the values that the lifter gave
//! those writes, so no instruction's meaning is repeated here.

mod numbers;

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use wavelift_ir::{Func, Value};
use wavelift_isa::{Flags, GuestMemory, Inst, Operand, ShaderState};

use crate::flow::{BlockId, Code, Graph};
use crate::wave::{Wave, slot};
use crate::{LiftError, Lifter, Options};
use numbers::Numbers;

/// The most definitions that a fact lists.
pub const MAX_DEFINITIONS: usize = 32;

/// The scalar registers and SCC, by slot.
const SLOTS: usize = slot::SCC + 1;

/// Where a register gets its contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Definition {
    /// It is as the wave was launched: a user or system SGPR, or undefined.
    Launch,
    /// The instruction at this guest address writes it.
    At(u64),
}

/// What is known about one register before one instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fact {
    /// The definitions that reach here, in order; of more than [`MAX_DEFINITIONS`], the first.
    pub definitions: Vec<Definition>,
    /// The numbers that it can be, in order, if they are known and few.
    pub numbers: Option<Vec<u32>>,
}

/// A [`Fact`] in a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// It is this on every path.
    Constant(u32),
    /// Different paths give it different definitions.
    Merged,
    /// It has one definition, whose number only a run knows.
    Unknown,
}

impl Fact {
    /// Whether it is constant, merged or unknown.
    pub fn kind(&self) -> Kind {
        match self.numbers.as_deref() {
            Some(&[number]) => Kind::Constant(number),
            _ if self.definitions.len() > 1 => Kind::Merged,
            _ => Kind::Unknown,
        }
    }
}

/// What the lifter gave the scalar registers that each instruction writes.
#[derive(Debug, Default)]
pub(crate) struct Writes {
    /// By the instruction's index. One that was never lifted cannot run, and has no entry.
    by_inst: FxHashMap<usize, Vec<(usize, Value)>>,
    /// The program that the values are in, before any pass.
    pub func: Func,
    /// The registers after the last instruction.
    before: Vec<Value>,
}

impl Writes {
    /// Notes the registers at the start of a block.
    pub fn begin_block(&mut self, wave: &Wave<'_>) {
        self.before = wave.regs[..SLOTS].to_vec();
    }

    /// Notes what `inst`, which has just been lifted, wrote.
    #[cold]
    pub fn record(&mut self, wave: &mut Wave<'_>, index: usize, inst: &Inst) {
        let is_relative = inst.op.row().has(Flags::RELATIVE_DST);
        let written = self.by_inst.entry(index).or_default();
        inst.writes(wave.state.wave_size, |first, count| {
            for code in (first..first + count).filter(|&code| slot::of(code) < SLOTS) {
                let value = if Operand(code) == Operand::SCC { wave.scc() } else { wave.register(Operand(code)) };
                // Of all that M0 might choose, those that it is known not to are left alone.
                if !is_relative || value != self.before[slot::of(code)] {
                    written.push((slot::of(code), value));
                }
            }
        });
        self.begin_block(wave);
    }
}

/// For each slot, an index into [`Facts::facts`].
type State = [u32; SLOTS];

/// The facts of a shader.
#[derive(Debug)]
pub struct Facts<'a> {
    code: &'a Code,
    graph: Graph,
    /// Each distinct fact once, with the index of each, and the joins that have been computed.
    facts: Vec<Fact>,
    indices: FxHashMap<(Vec<Definition>, Option<Vec<u32>>), u32>,
    joins: FxHashMap<(u32, u32), u32>,
    /// By instruction: the slots that it defines, with their new facts. `None` if it cannot run.
    effects: Vec<Option<Vec<(usize, u32)>>>,
    /// By block: the state at its start, if it is reached.
    entries: Vec<Option<State>>,
}

/// The facts before one instruction.
#[derive(Clone, Copy, Debug)]
pub struct Point<'a> {
    facts: &'a [Fact],
    state: &'a State,
}

impl<'a> Point<'a> {
    /// The fact of an SGPR, of a half of VCC or EXEC, of M0 or of SCC.
    pub fn get(self, register: Operand) -> Option<&'a Fact> {
        let is_tracked = register.is_scalar() && register != Operand::NULL || register == Operand::SCC;
        is_tracked.then(|| &self.facts[self.state[slot::of(register.0)] as usize])
    }
}

impl Lifter {
    /// Translates the shader at `entry`, and finds its scalar facts.
    pub fn facts(
        &mut self,
        memory: &dyn GuestMemory,
        entry: u64,
        state: &ShaderState,
        options: &Options<'_>,
    ) -> Result<Facts<'_>, LiftError> {
        self.trail.writes = Some(Box::default());
        let translated = self.translate(memory, entry, state, &Options { keep_wave: true, ..*options });
        let observed = self.trail.writes.take().unwrap_or_default();
        translated?;
        let mut graph = Graph::default();
        graph.build(&self.code, false)?;
        let mut facts = Facts {
            code: &self.code,
            entries: vec![None; graph.blocks.len()],
            graph,
            facts: Vec::new(),
            indices: FxHashMap::default(),
            joins: FxHashMap::default(),
            effects: vec![None; self.code.insts.len()],
        };
        let numbers = Numbers::of(&observed.func, self.code.entry);
        for (index, written) in observed.by_inst {
            let definition = Definition::At(self.code.address(self.code.pcs[index]));
            let mut effects: Vec<(usize, u32)> = Vec::new();
            for (slot, value) in written {
                let fact = facts.intern(vec![definition], numbers.get(value));
                // An instruction that was copied has a value for each copy.
                match effects.iter_mut().find(|effect| effect.0 == slot) {
                    Some(effect) => effect.1 = facts.join(effect.1, fact),
                    None => effects.push((slot, fact)),
                }
            }
            facts.effects[index] = Some(effects);
        }
        facts.solve();
        Ok(facts)
    }
}

impl Facts<'_> {
    /// The instructions.
    pub fn code(&self) -> &Code {
        self.code
    }

    /// Calls `visit` with the index of each instruction that can run and the facts before it, in order of address.
    pub fn each(&self, mut visit: impl FnMut(usize, Point<'_>)) {
        let mut blocks: Vec<_> = (0..self.graph.blocks.len() as BlockId).collect();
        blocks.sort_by_key(|&block| self.graph.blocks[block as usize].pc);
        for block in blocks {
            self.run_block(block, |index, state| visit(index, Point { facts: &self.facts, state }));
        }
    }

    /// The fact of `register` before the instruction at `address`, if there is one that can run.
    pub fn at(&self, address: u64, register: Operand) -> Option<Fact> {
        let mut found = None;
        self.each(|index, point| {
            if self.code.address(self.code.pcs[index]) == address {
                found = point.get(register).cloned();
            }
        });
        found
    }

    fn intern(&mut self, definitions: Vec<Definition>, numbers: Option<Vec<u32>>) -> u32 {
        *self.indices.entry((definitions, numbers)).or_insert_with_key(|(definitions, numbers)| {
            self.facts.push(Fact { definitions: definitions.clone(), numbers: numbers.clone() });
            self.facts.len() as u32 - 1
        })
    }

    fn join(&mut self, a: u32, b: u32) -> u32 {
        if a == b {
            return a;
        } else if let Some(&joined) = self.joins.get(&(a, b)) {
            return joined;
        }
        let (first, second) = (&self.facts[a as usize], &self.facts[b as usize]);
        let mut definitions = numbers::union(&first.definitions, &second.definitions);
        definitions.truncate(MAX_DEFINITIONS);
        let joined = self.intern(definitions, numbers::join(first.numbers.as_deref(), second.numbers.as_deref()));
        self.joins.insert((a, b), joined);
        joined
    }

    /// Shows `visit` the state before each instruction of `block`, and returns that at its end if it is reached.
    fn run_block(&self, block: BlockId, mut visit: impl FnMut(usize, &State)) -> Option<State> {
        let mut state = self.entries[block as usize]?;
        for index in self.graph.blocks[block as usize].insts.clone().map(|index| index as usize) {
            let effects = self.effects[index].as_ref()?;
            visit(index, &state);
            effects.iter().for_each(|&(slot, fact)| state[slot] = fact);
        }
        Some(state)
    }

    fn solve(&mut self) {
        self.entries[0] = Some([self.intern(vec![Definition::Launch], None); SLOTS]);
        let mut pending = BTreeSet::from([(i64::MIN, 0)]);
        while let Some((_, block)) = pending.pop_first() {
            let Some(state) = self.run_block(block, |_, _| {}) else { continue };
            for successor in self.graph.successors(block).to_vec() {
                let old = self.entries[successor as usize];
                let new = old.map_or(state, |old| std::array::from_fn(|slot| self.join(old[slot], state[slot])));
                if old != Some(new) {
                    self.entries[successor as usize] = Some(new);
                    pending.insert((self.graph.blocks[successor as usize].pc, successor));
                }
            }
        }
    }
}
