//! What is known about the masks of a program: for each, its [`Set`] of lanes.
//!
//! The sets are for reasoning only. Code is never generated from one, except by reusing a value that has it.

use std::ops::{Deref, DerefMut};

use rustc_hash::FxHashMap;
use wavelift_ir::reduce::Combiner;
use wavelift_ir::{Builder, ConstructId, Func, Op, Value};

use crate::sets::{Atom, Logic, Set, Sets};

const UNKNOWN: Set = Set(u32::MAX);

/// What the passes need to know about a loop.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct LoopMasks {
    /// Atoms from this one up may change from one iteration to the next.
    pub first_atom: Atom,
    /// The phi of EXEC, or `UNDEF`.
    pub exec: Value,
    /// The length of `Masks::tracked` at its start.
    first_tracked: usize,
}

/// The sets of a program's masks. It dereferences to their [`Sets`].
#[derive(Debug, Default)]
pub struct Masks {
    pub(crate) sets: Sets,
    /// By value.
    known: Vec<Set>,
    /// The values in `known`, in the order in which they got there.
    tracked: Vec<Value>,
    /// By set: the latest value that has it, and whether it has been EXEC.
    holders: Vec<(Value, bool)>,
    /// By atom: a value that is uniform only if the atom is, or `UNDEF`.
    pub(crate) atoms: Vec<Value>,
    /// By construct.
    pub(crate) loops: Vec<LoopMasks>,
    /// The results of `WholeQuad`, each a set of whole quads.
    pub(crate) quads: Vec<Set>,
    /// The masks that substitutions have visited, which is kept in step with their number.
    revisited: usize,
    /// By construct, for an `If` with two edges: all lanes if the second was taken, and else none.
    pub(crate) second_edges: Vec<Option<Set>>,
    /// By loop and edge to its end: a mask that is empty there.
    pub(crate) empty_at_exits: FxHashMap<(ConstructId, usize), Value>,
    /// No `Shuffle` comes before this value. `None` while there is none.
    pub first_shuffle: Option<Value>,
    /// The atomics whose old value is unused and whose order does not matter, with how their data combines.
    pub blind_atomics: Vec<(Value, Combiner)>,
}

impl Deref for Masks {
    type Target = Sets;

    fn deref(&self) -> &Sets {
        &self.sets
    }
}

impl DerefMut for Masks {
    fn deref_mut(&mut self) -> &mut Sets {
        &mut self.sets
    }
}

/// The element at `index`, which is first added if the column is too short.
#[inline]
pub(crate) fn grown<T: Clone>(column: &mut Vec<T>, index: usize, fill: T) -> &mut T {
    if index >= column.len() {
        column.resize(index + 64, fill);
    }
    &mut column[index]
}

impl Masks {
    /// Forgets everything, keeping the memory.
    pub fn reset(&mut self) {
        let Self {
            sets,
            known,
            tracked,
            holders,
            atoms,
            loops,
            quads,
            revisited,
            second_edges,
            empty_at_exits,
            first_shuffle,
            blind_atomics,
        } = self;
        blind_atomics.clear();
        sets.reset();
        known.clear();
        known.extend([Set::NONE, Set::NONE, Set::ALL]);
        tracked.clear();
        holders.clear();
        holders.extend([(Value::FALSE, true), (Value::TRUE, true)]);
        atoms.clear();
        atoms.push(Value::UNDEF);
        loops.clear();
        quads.clear();
        second_edges.clear();
        empty_at_exits.clear();
        (*revisited, *first_shuffle) = (0, None);
    }

    /// The lanes of `within` in which a new atom holds, which is uniform if `like` is.
    pub fn atom(&mut self, like: Value, within: Set) -> Set {
        self.atoms.push(like);
        self.sets.fresh(within)
    }

    /// The set of `value`, if it has one yet.
    #[inline]
    pub fn get(&self, value: Value) -> Option<Set> {
        self.known.get(value.index()).copied().filter(|&set| set != UNKNOWN)
    }

    /// The set of the `Bool` `value`.
    #[inline]
    pub fn of(&mut self, func: &Func, value: Value) -> Set {
        self.get(value).unwrap_or_else(|| self.discover(func, value))
    }

    fn discover(&mut self, func: &Func, value: Value) -> Set {
        let negated = func.matches(value, Op::Not).filter(|&[inner, ..]| func[inner].op != Op::Not);
        let inner = negated.map(|[inner, ..]| self.of(func, inner));
        let set = inner.and_then(|inner| self.apply(Logic::AndNot, Set::ALL, inner));
        let set = set.unwrap_or_else(|| self.atom(value, Set::ALL));
        self.describe(value, set);
        set
    }

    /// Records the set of `value`.
    #[inline]
    pub fn describe(&mut self, value: Value, set: Set) {
        if value.0 >= Value::FIXED {
            *grown(&mut self.known, value.index(), UNKNOWN) = set;
            self.tracked.push(value);
        }
    }

    /// Records the set of `value`, which later code may use in place of an equal mask while it is visible.
    #[inline]
    pub fn offer(&mut self, value: Value, set: Set) {
        self.describe(value, set);
        grown(&mut self.holders, set.index(), (Value::UNDEF, false)).0 = value;
    }

    /// A visible value that has `set`.
    #[inline]
    pub fn holder(&self, b: &Builder, set: Set) -> Option<Value> {
        let (value, _) = *self.holders.get(set.index())?;
        (value != Value::UNDEF && b.is_visible(value)).then_some(value)
    }

    /// Notes that the visible `value` is EXEC.
    #[inline]
    pub fn mark_exec(&mut self, func: &Func, value: Value) -> Set {
        let set = self.of(func, value);
        if set.index() > Set::ALL.index() {
            *grown(&mut self.holders, set.index(), (Value::UNDEF, false)) = (value, true);
        }
        set
    }

    /// Whether a mask equal to `value` has been EXEC.
    pub fn was_exec(&self, value: Value) -> bool {
        self.get(value).and_then(|set| self.holders.get(set.index())).is_some_and(|&(_, was_exec)| was_exec)
    }

    /// The value with `set`: one that exists, or else what `build` adds.
    #[inline]
    fn realise(&mut self, b: &mut Builder, set: Option<Set>, build: impl FnOnce(&mut Builder) -> Value) -> Value {
        let Some(set) = set.filter(|_| !b.literal) else { return build(b) };
        self.holder(b, set).unwrap_or_else(|| {
            let value = build(b);
            if self.get(value).is_none() {
                self.offer(value, set);
            }
            value
        })
    }

    /// The mask `x op y`.
    pub fn logic(&mut self, b: &mut Builder, op: Logic, x: Value, y: Value) -> Value {
        let (first, second) = (self.of(b, x), self.of(b, y));
        let set = self.apply(op, first, second);
        self.realise(b, set, |b| match op {
            Logic::And => b.and(x, y),
            Logic::Or => b.or(x, y),
            Logic::Xor => b.xor(x, y),
            Logic::AndNot => {
                let others = b.not(y);
                b.and(x, others)
            }
        })
    }

    /// The mask `x` where the uniform `cond` holds, and else `y`.
    pub fn select(&mut self, b: &mut Builder, cond: Value, x: Value, y: Value) -> Value {
        let [which, first, second] = [cond, x, y].map(|value| self.of(b, value));
        let set = self.choose(which, first, second);
        self.realise(b, set, |b| b.select(cond, x, y))
    }

    /// The whole quads that `mask` touches. `launched` is those of `covered`, and so of any mask between the two.
    pub fn whole_quad(&mut self, b: &mut Builder, mask: Value, [covered, launched]: [Value; 2]) -> Value {
        let [set, least, most] = [mask, covered, launched].map(|value| self.of(b, value));
        // Only pixels are launched in whole quads.
        let most = if covered == launched { Set::ALL } else { most };
        if covered != launched && self.within(least, set) && self.within(set, most) {
            return launched;
        }
        let value = b.op1(Op::WholeQuad, mask);
        if self.get(value).is_none() {
            let bound = if self.within(set, most) { most } else { Set::ALL };
            let added = self.atom(value, bound);
            let quads = self.apply(Logic::Or, set, added).unwrap_or(added);
            self.offer(value, quads);
            self.mark_quads(quads);
        }
        value
    }

    /// Notes a set of whole quads.
    pub fn mark_quads(&mut self, quads: Set) {
        self.quads.push(quads);
    }

    /// Notes the start of a loop, before any of its phis gets a set.
    pub fn begin_loop(&mut self, id: ConstructId) {
        let masks = LoopMasks { first_atom: self.next_atom(), exec: Value::UNDEF, first_tracked: self.tracked.len() };
        *grown(&mut self.loops, id as usize, LoopMasks::default()) = masks;
    }

    /// Notes the phi of EXEC at the start of a loop.
    pub fn set_loop_exec(&mut self, id: ConstructId, phi: Value) {
        self.loops[id as usize].exec = phi;
    }

    /// Applies an invariant of a loop that has just closed, that `atom` equals `by`, to the masks in it.
    pub fn assume(&mut self, id: ConstructId, atom: Atom, by: Set) {
        let range = self.loops[id as usize].first_tracked..self.tracked.len();
        if self.revisited + range.len() > 16 * self.tracked.len() {
            return;
        }
        self.revisited += range.len();
        for index in range {
            let set = &mut self.known[self.tracked[index].index()];
            *set = self.sets.substitute(*set, atom, by).unwrap_or(*set);
        }
    }

    /// Follows a renumbering of the values, in which `UNDEF` stands for one that is gone.
    pub(crate) fn renumber(&mut self, new: &[Value], kept: impl Fn(Value) -> bool, spare: &mut Vec<Set>) {
        std::mem::swap(&mut self.known, spare);
        self.known.clear();
        self.known.extend([Set::NONE, Set::NONE, Set::ALL]);
        for value in self.tracked.drain(..).filter(|&value| kept(value)) {
            *grown(&mut self.known, new[value.index()].index(), UNKNOWN) = spare[value.index()];
        }
        for value in self.atoms.iter_mut().chain(self.loops.iter_mut().map(|masks| &mut masks.exec)) {
            *value = new[value.index()];
        }
    }
}
