//! Carries the register file through constructs: a copy at each edge, and phis where the copies differ.
//!
//! A loop gets phis for the registers that its body writes. Two things are assumed of its EXEC, because they hold
//! for compiled code and make its masks simple: that it stays within what entered, and that it is never empty at the
//! top. Both are checked when the loop closes, and the shader is lifted again without one that fails.

use smallvec::SmallVec;
use wavelift_ir::{Class, ConstructId, Func, Op, Traits, Ty, Value};
use wavelift_isa::{Inst, Opcode, Operand};
use wavelift_wave::{Set, guard};

use super::{Wave, slot};
use crate::Cause;
use crate::error::Lifted;

const NONE: u32 = u32::MAX;
/// How many operations deep a loaded word and its address are computed again after a construct.
const RELOAD_DEPTH: u32 = 5;

/// A set of slots.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SlotSet([u64; slot::COUNT.div_ceil(64)]);

impl SlotSet {
    #[inline]
    pub fn insert(&mut self, slot: usize) {
        self.0[slot / 64] |= 1 << (slot % 64);
    }

    pub fn contains(&self, slot: usize) -> bool {
        self.0[slot / 64] >> (slot % 64) & 1 != 0
    }

    pub fn extend(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(word, more)| *word |= more);
    }

    pub fn iter(self) -> impl Iterator<Item = usize> {
        self.0.into_iter().enumerate().flat_map(|(index, word)| {
            let rest = |bits: u64| (bits != 0).then_some(bits);
            std::iter::successors(rest(word), move |bits| rest(bits & (bits - 1)))
                .map(move |bits| index * 64 + bits.trailing_zeros() as usize)
        })
    }

    /// One more than the highest slot.
    pub fn end(&self) -> usize {
        self.0.iter().rposition(|&word| word != 0).map_or(0, |at| at * 64 + self.0[at].ilog2() as usize + 1)
    }
}

/// What is taken for granted about the EXEC of a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Assumptions {
    Nothing,
    StaysWithinEntry,
    AlsoOccupied,
}

#[derive(Clone, Copy, Debug)]
struct Edge {
    at: Value,
    /// Where its registers are in `Joins::rows`.
    row: usize,
    witness: Set,
    /// The edge before it to the same place.
    previous: u32,
}

#[derive(Clone, Copy, Debug)]
struct Join {
    /// The last edge to its end, and to its start.
    last: [u32; 2],
    /// The registers at its start, for its later arms.
    row: usize,
    witness: Set,
    /// The `MODE` that its back edges must bring, unless that has a phi.
    mode: Option<Value>,
    /// `Joins::jumps` and `Joins::witness_uses` at its start.
    jumps: u32,
    witness_uses: u32,
    /// For a loop: how many phis follow its start, and what is assumed.
    phis: u32,
    assumes: Assumptions,
    /// For a loop: the register that its first instruction moves to EXEC. Its edges do that instead.
    exec_from: Option<Operand>,
}

#[derive(Debug, Default)]
pub(crate) struct Joins {
    /// How many slots the shader writes, which is the length of a row.
    width: usize,
    rows: Vec<Value>,
    free_rows: Vec<usize>,
    edges: Vec<Edge>,
    /// By construct.
    joins: Vec<Join>,
    /// The slot of each phi of the open loops.
    loop_slots: Vec<u16>,
    /// How many edges have left an arm early.
    jumps: u32,
    /// How often a mask has been taken as not empty.
    pub(super) witness_uses: u32,
    /// Whether a loop turned out to need a phi for `MODE`.
    pub loop_changes_mode: bool,
}

impl Joins {
    /// Prepares for a shader that writes no slot from `width` on.
    pub fn reset(&mut self, slots: usize) {
        let Self { width, rows, free_rows, edges, joins, loop_slots, jumps, witness_uses, loop_changes_mode } = self;
        (*width, *jumps, *witness_uses, *loop_changes_mode) = (slots.max(slot::V0), 0, 0, false);
        rows.clear();
        free_rows.clear();
        edges.clear();
        joins.clear();
        loop_slots.clear();
    }

    fn save(&mut self, regs: &[Value]) -> usize {
        let regs = &regs[..self.width];
        if let Some(row) = self.free_rows.pop() {
            self.rows[row..row + regs.len()].copy_from_slice(regs);
            return row;
        }
        self.rows.extend_from_slice(regs);
        self.rows.len() - regs.len()
    }

    fn row(&self, row: usize) -> &[Value] {
        &self.rows[row..row + self.width]
    }

    /// The edges to the end of a construct, or the back edges to its start, in order.
    fn edges_to(&self, id: ConstructId, is_start: bool) -> SmallVec<Edge, 2> {
        let edge = |index: u32| self.edges.get(index as usize).copied();
        let last = edge(self.joins[id as usize].last[usize::from(is_start)]);
        let mut edges: SmallVec<_, _> = std::iter::successors(last, |known| edge(known.previous)).collect();
        edges.reverse();
        edges
    }
}

impl Wave<'_> {
    /// The instruction at which each edge to the start or the end of a construct leaves.
    pub(super) fn edge_places(&self, id: ConstructId, is_start: bool) -> SmallVec<Value, 4> {
        let entry = is_start.then_some(self.b.constructs[id as usize].start);
        entry.into_iter().chain(self.joins.edges_to(id, is_start).iter().map(|edge| edge.at)).collect()
    }

    /// An error if the program is too large, with the registers that wait at its open edges.
    #[inline]
    pub fn check_size(&self) -> Lifted {
        match self.b.size() + self.joins.rows.len() / 8 <= Func::MAX_SIZE {
            true => Ok(()),
            false => Err(Cause::Limit { what: "operations and operands", limit: Func::MAX_SIZE }),
        }
    }

    /// Opens a construct. A loop is opened with [`Self::begin_loop`].
    pub fn begin(&mut self, op: Op, operand: Value) -> ConstructId {
        let row = if matches!(op, Op::If | Op::Switch) { self.joins.save(&self.regs) } else { usize::MAX };
        let (witness, jumps, witness_uses) = (self.witness, self.joins.jumps, self.joins.witness_uses);
        let (mode, assumes) = (Some(self.regs[slot::MODE]), Assumptions::Nothing);
        let (last, phis, exec_from) = ([NONE; 2], 0, None);
        self.joins.joins.push(Join { last, row, witness, mode, jumps, witness_uses, phis, assumes, exec_from });
        if op == Op::If {
            self.learn(operand, true);
        }
        self.b.begin(op, operand)
    }

    /// The register that `inst` moves to all of EXEC, if it is among the slots `written`.
    fn exec_source(&self, inst: &Inst, written: SlotSet) -> Option<Operand> {
        let moves = inst.op == if self.is_wave64() { Opcode::s_mov_b64 } else { Opcode::s_mov_b32 };
        let is_varied = |source: &Operand| source.0 < Operand::M0.0 && written.contains(source.0.into());
        Some(inst.src[0]).filter(|source| moves && inst.dst == Operand::EXEC_LO && is_varied(source))
    }

    fn load_exec(&mut self, source: Operand) {
        let mask = self.mask_in(source);
        self.set_exec(mask);
    }

    /// Opens a loop that starts with `first`, and whose body writes the slots `written`.
    pub fn begin_loop(&mut self, first: Option<&Inst>, written: SlotSet, mut assumes: Assumptions) -> ConstructId {
        // Where lanes can `continue`, ACO keeps the loop's lanes in an SGPR, and the assumptions are about those.
        let exec_from = first.filter(|_| !self.b.literal).and_then(|inst| self.exec_source(inst, written));
        exec_from.into_iter().for_each(|source| self.load_exec(source));
        let id = self.begin(Op::Loop, Value::UNDEF);
        self.joins.joins[id as usize].exec_from = exec_from;
        self.masks.begin_loop(id);
        let first = self.joins.loop_slots.len();
        self.joins.joins[id as usize].mode.take_if(|_| written.contains(slot::MODE));
        for slot in written.iter() {
            let entry = self.regs[slot];
            let ty = if entry == Value::UNDEF { Ty::B32 } else { self.b[entry].ty };
            let is_scalar = slot < slot::V0 && (ty != Ty::Bool || slot == slot::SCC);
            let phi = self.b.loop_phi(id, ty, if is_scalar { Class::Uniform } else { Class::Lane });
            self.b.set_list(phi, &[entry]);
            self.inherit_packing(phi, &[entry]);
            self.joins.loop_slots.push(slot as u16);
            self.regs[slot] = phi;
            if slot == slot::EXEC {
                if assumes == Assumptions::AlsoOccupied && !self.masks.within(self.witness, self.active) {
                    assumes = Assumptions::StaysWithinEntry;
                }
                let set = self.masks.atom(phi, if assumes == Assumptions::Nothing { Set::ALL } else { self.active });
                self.masks.describe(phi, set);
                self.masks.set_loop_exec(id, phi);
                self.set_exec(phi);
                self.joins.joins[id as usize].assumes = assumes;
                if assumes == Assumptions::AlsoOccupied {
                    self.witness = set;
                }
            }
        }
        self.joins.joins[id as usize].phis = (self.joins.loop_slots.len() - first) as u32;
        exec_from.into_iter().for_each(|source| self.write_mask(source, self.exec()));
        id
    }

    /// Finishes the arm with a `Break` or a `Continue`.
    pub fn edge(&mut self, op: Op, target: ConstructId) {
        if let (Op::Continue, Some(source)) = (op, self.joins.joins[target as usize].exec_from) {
            self.load_exec(source);
        }
        self.joins.jumps += u32::from(Some(target) != self.b.innermost());
        let (at, row) = (self.b.edge(op, target), self.joins.save(&self.regs));
        if op == Op::Break && self.b[self.b.constructs[target as usize].start].op == Op::Loop {
            self.masks.note_exit(self.b, at);
        }
        let last = &mut self.joins.joins[target as usize].last[usize::from(op == Op::Continue)];
        let previous = std::mem::replace(last, self.joins.edges.len() as u32);
        self.joins.edges.push(Edge { at, row, witness: self.witness, previous });
    }

    /// Ends the wave.
    pub fn ret(&mut self, lost: bool) {
        self.joins.jumps += 1;
        self.b.ret(lost);
    }

    fn restore(&mut self, row: usize) {
        self.regs[..self.joins.width].copy_from_slice(self.joins.row(row));
    }

    /// Begins the next arm of construct `id`: the `Case` for `value`, or else the `Else`.
    pub fn arm(&mut self, id: ConstructId, value: Option<u32>) {
        if self.b.is_reachable() {
            self.edge(Op::Break, id);
        }
        self.b.arm(value);
        let join = self.joins.joins[id as usize];
        self.restore(join.row);
        self.set_exec(self.exec());
        self.witness = join.witness;
        if let Some([cond, ..]) = self.b.matches(self.b.constructs[id as usize].start, Op::If) {
            self.learn(cond, false);
        }
    }

    /// Closes construct `id`. Returns what can be assumed of it, if it is a loop of which more was.
    pub fn end(&mut self, id: ConstructId) -> Option<Assumptions> {
        let is_loop = self.b[self.b.constructs[id as usize].start].op == Op::Loop;
        if self.b.is_reachable() {
            self.edge(if is_loop { Op::Continue } else { Op::Break }, id);
        }
        self.b.end();
        let join = self.joins.joins[id as usize];
        self.joins.free_rows.extend((join.row != usize::MAX).then_some(join.row));
        let edges = self.joins.edges_to(id, false);
        let weaker = if is_loop { self.close_loop(id) } else { None };
        if !edges.is_empty() {
            self.merge(id, &edges);
            self.witness = if is_loop || self.joins.jumps == join.jumps {
                join.witness
            } else {
                edges.iter().fold(Set::NONE, |set, edge| self.masks.union(set, edge.witness))
            };
        }
        weaker
    }

    /// Sets the registers to what `edges` bring to the end of construct `id`.
    fn merge(&mut self, id: ConstructId, edges: &[Edge]) {
        let start = self.b.constructs[id as usize].start;
        self.restore(edges[0].row);
        let mut changed = [false; slot::COUNT];
        changed.iter_mut().zip(self.joins.row(edges[0].row)).for_each(|(changed, &value)| *changed = value > start);
        for edge in &edges[1..] {
            let pairs = self.regs.iter().zip(self.joins.row(edge.row));
            changed.iter_mut().zip(pairs).for_each(|(changed, (first, other))| *changed |= first != other);
        }
        let (mut operands, mut flags_set) = (SmallVec::<Value, 8>::new(), SmallVec::<_, 4>::new());
        let mut reloads = SmallVec::<_, 8>::new();
        for (chunk, flags) in changed[..self.joins.width.next_multiple_of(8)].as_chunks::<8>().0.iter().enumerate() {
            let mut bits = u64::from_le_bytes(flags.map(u8::from));
            while bits != 0 {
                let slot = chunk * 8 + bits.trailing_zeros() as usize / 8;
                bits &= bits - 1;
                operands.clear();
                operands.extend(edges.iter().map(|edge| self.b.resolve(self.joins.rows[edge.row + slot])));
                let is_mask = slot != slot::SCC && self.b[operands[0]].ty == Ty::Bool;
                if let Some(merge) = self.flag_of_arm(id, &operands) {
                    flags_set.push((slot, merge));
                    continue;
                } else if self.can_reload(&operands) {
                    reloads.push((slot, operands[0]));
                    continue;
                }
                self.regs[slot] =
                    if is_mask { self.join_masks(id, &operands) } else { self.join_values(id, &operands) };
            }
        }
        for (slot, merge) in flags_set {
            self.regs[slot] = self.b.append(self.b[merge], self.b.notes[merge.index()].maybe_set);
        }
        for (slot, word) in reloads {
            self.regs[slot] = self.recompute(word);
        }
        self.joins.free_rows.extend(edges.iter().map(|edge| edge.row));
        self.set_exec(self.exec());
    }

    /// The merge of two constants that `operands` come to, if an arm sets a flag in the lanes that it is skipped without.
    ///
    /// It holds on both edges, and unlike a phi it shows which lanes have the flag. LLVM ends waterfalls with one.
    fn flag_of_arm(&self, id: ConstructId, operands: &[Value]) -> Option<Value> {
        let &[_, _] = operands else { return None };
        let (tested, skipping) = guard(self.b, id).filter(|_| !self.b.literal)?;
        let [mask, new, old] = self.b.matches(operands[1 - skipping], Op::Merge)?;
        let cleared = self.b.matches(old, Op::Merge).map_or(old, |[_, cleared, _]| cleared);
        let is_flag = self.b[new].op == Op::Const && self.b[cleared].op == Op::Const;
        (is_flag && mask == tested && old == operands[skipping]).then_some(operands[1 - skipping])
    }

    /// The one value that all edges bring, if it is still visible at the end of construct `id`.
    fn common(&self, id: ConstructId, operands: &[Value]) -> Option<Value> {
        let first = operands[0];
        let outlives = first < self.b.constructs[id as usize].start || self.b.as_const(first).is_some();
        (outlives && operands.iter().all(|&operand| operand == first)).then_some(first)
    }

    /// Whether all edges bring one word that the CPU can load. It is then loaded again after them: through a phi, only
    /// the GPU would know a descriptor that a loop has loaded for the code after it.
    fn can_reload(&self, operands: &[Value]) -> bool {
        let first = operands[0];
        let is_loaded = self.b[first].op == Op::Extract && self.b[first].class == Class::Draw && !self.b.literal;
        is_loaded && operands.iter().all(|&other| other == first) && self.can_recompute(first, RELOAD_DEPTH)
    }

    fn can_recompute(&self, value: Value, depth: u32) -> bool {
        let op = self.b[value].op;
        let is_plain = depth > 0 && (op.is(Traits::ALU) || matches!(op, Op::Extract | Op::ScalarLoad));
        self.b.is_visible(value)
            || (is_plain && self.b.args(value).iter().all(|&arg| self.can_recompute(arg, depth - 1)))
    }

    /// A visible value that equals `value`.
    fn recompute(&mut self, value: Value) -> Value {
        if self.b.is_visible(value) {
            return value;
        }
        let mut inst = self.b[value];
        inst.operands_mut().iter_mut().for_each(|operand| *operand = self.recompute(*operand));
        self.b.add_inst(inst)
    }

    pub(super) fn join_values(&mut self, id: ConstructId, operands: &[Value]) -> Value {
        self.common(id, operands).unwrap_or_else(|| {
            let phi = self.b.end_phi(id, operands);
            self.inherit_packing(phi, operands);
            phi
        })
    }

    pub(super) fn join_masks(&mut self, id: ConstructId, operands: &[Value]) -> Value {
        self.common(id, operands).unwrap_or_else(|| {
            let set = if self.b.literal { None } else { self.masks.merged(self.b, id, operands) };
            let start = self.b.constructs[id as usize].start;
            let equal =
                operands.iter().copied().find(|&mask| mask < start && set.is_some() && self.masks.get(mask) == set);
            let held = set.and_then(|set| self.masks.holder(self.b, set)).filter(|&mask| mask < start);
            equal.or(held).unwrap_or_else(|| {
                let phi = self.b.end_phi(id, operands);
                set.into_iter().for_each(|set| self.masks.describe(phi, set));
                phi
            })
        })
    }

    /// Gives the phis of a loop their operands, and retires those that never change.
    fn close_loop(&mut self, id: ConstructId) -> Option<Assumptions> {
        let (join, start) = (self.joins.joins[id as usize], self.b.constructs[id as usize].start);
        let edges = self.joins.edges_to(id, true);
        let first = self.joins.loop_slots.len() - join.phis as usize;
        let phis = (start.0 + 1..start.0 + 1 + join.phis).map(Value);
        let mut exec = None;
        let mut operands: SmallVec<Value, 8> = SmallVec::new();
        for (phi, slot) in phis.clone().zip(self.joins.loop_slots.drain(first..).map(usize::from)) {
            operands.clear();
            operands.push(self.b.args(phi)[0]);
            operands.extend(edges.iter().map(|edge| self.b.resolve(self.joins.rows[edge.row + slot])));
            self.b.set_list(phi, &operands);
            exec = exec.or((slot == slot::EXEC).then_some(phi));
        }
        let changes = |mode| edges.iter().any(|edge| self.joins.row(edge.row)[slot::MODE] != mode);
        self.joins.loop_changes_mode |= join.mode.is_some_and(changes);
        let twins = self.close_twins(id);
        let mut assumes = join.assumes;
        if let Some(exec) = exec {
            let occupied = edges.iter().zip(&self.b.args(exec)[1..]).all(|(edge, &next)| {
                let set = self.masks.of(self.b, next);
                self.masks.within(edge.witness, set)
            });
            if assumes > Assumptions::Nothing && !self.masks.stays_within_entry(self.b, exec) {
                assumes = Assumptions::Nothing;
            } else if !occupied && self.joins.witness_uses != join.witness_uses {
                assumes = assumes.min(Assumptions::StaysWithinEntry);
            } else if !occupied && assumes == Assumptions::AlsoOccupied {
                // Nothing has relied on it yet, and nothing must where its edges lead.
                let inside = self.joins.edges.iter_mut().rev().take_while(|edge| edge.at > start);
                inside.for_each(|edge| edge.witness = join.witness);
            }
        }
        let masks: SmallVec<Value, 4> = twins.iter().copied().filter(|&twin| self.b[twin].ty == Ty::Bool).collect();
        if !self.b.literal {
            self.masks.close_loop(self.b, id, &masks);
            for phi in phis.chain(twins) {
                let (entry, repeats) = self.b.args(phi).split_first().expect("a loop has an entry");
                let entry = *entry;
                let same_set = self.masks.get(phi).is_some_and(|set| self.masks.get(entry) == Some(set));
                if same_set || repeats.iter().all(|&next| self.b.resolve(next) == phi || self.b.resolve(next) == entry)
                {
                    self.b.alias(phi, entry);
                }
            }
        }
        self.joins.free_rows.extend(edges.iter().map(|edge| edge.row));
        (assumes != join.assumes).then_some(assumes)
    }
}
