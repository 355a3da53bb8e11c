//! Finds the memory accesses that rely on a wave's lanes running in lockstep.
//!
//! In LDS that is any access which may overlap an earlier one of another lane, with a write among the two and no
//! barrier between. Other memory has no such order unless the guest waits for it, which `Lockstep` marks.

use smallvec::SmallVec;
use wavelift_ir::{Func, Op, Traits, Value};

use super::Planner;

/// A range of LDS bytes, empty if `start >= end`.
#[derive(Clone, Copy, Debug)]
struct Span {
    start: u64,
    end: u64,
}

impl Span {
    const EMPTY: Self = Self { start: u64::MAX, end: 0 };

    fn hull(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }
}

/// The least and the most that a `B32` can be.
fn bounds(func: &Func, value: Value, depth: u32) -> [u64; 2] {
    let (inst, by_bits) = (&func[value], [0, func.notes[value.index()].maybe_set.into()]);
    let operand = |index: usize| bounds(func, inst.args[index], depth - 1);
    let combine = |op: fn(u64, u64) -> u64| {
        let (a, b) = (operand(0), operand(1));
        [op(a[0], b[0]), op(a[1], b[1])]
    };
    let exact = match inst.op {
        Op::Const => [inst.bits(); 2],
        _ if depth == 0 => by_bits,
        Op::Add => combine(u64::saturating_add),
        Op::Or if func.notes[inst.args[0].index()].maybe_set & func.notes[inst.args[1].index()].maybe_set == 0 => {
            combine(u64::saturating_add)
        }
        Op::Mul => combine(u64::saturating_mul),
        Op::Shl => combine(|a, by| if by < 32 { a << by } else { u64::MAX }),
        _ => by_bits,
    };
    if exact[1] <= by_bits[1] { exact } else { by_bits }
}

/// The accesses since the lanes were last known to be together.
#[derive(Clone, Copy, Debug)]
struct Pending {
    reads: Span,
    writes: Span,
    /// Atomics of one kind commute with each other.
    atomics: Span,
    atomic_kind: Option<u32>,
    /// Whether other memory has been read (bit 0) or written (bit 1), and the same before a wait.
    global: u8,
    awaited: u8,
    /// The latest of them all.
    latest: Value,
}

impl Pending {
    const NONE: Self = Self {
        reads: Span::EMPTY,
        writes: Span::EMPTY,
        atomics: Span::EMPTY,
        atomic_kind: None,
        global: 0,
        awaited: 0,
        latest: Value::UNDEF,
    };

    /// The one access `at`.
    fn of(func: &Func, at: Value) -> Option<Self> {
        let (inst, mut access) = (&func[at], Self { latest: at, ..Self::NONE });
        let span = || {
            let [start, last] = bounds(func, func.args(at)[1], 6);
            Span { start, end: last + u64::from(inst.aux) }
        };
        match inst.op {
            Op::LdsLoad => access.reads = span(),
            Op::LdsStore => access.writes = span(),
            Op::LdsAtomic => (access.atomics, access.atomic_kind) = (span(), Some(inst.imm())),
            op if op.is(Traits::GLOBAL) => access.global = if op.is(Traits::EFFECT) { 2 } else { 1 },
            _ => return None,
        }
        Some(access)
    }

    fn join(self, other: Self) -> Self {
        let mixed = self.atomic_kind.zip(other.atomic_kind).is_some_and(|(a, b)| a != b);
        Self {
            reads: self.reads.hull(other.reads),
            writes: self.writes.hull(other.writes),
            atomics: self.atomics.hull(other.atomics),
            atomic_kind: if mixed { Some(u32::MAX) } else { self.atomic_kind.or(other.atomic_kind) },
            global: self.global | other.global,
            awaited: self.awaited | other.awaited,
            latest: self.latest.max(other.latest),
        }
    }

    fn conflicts_with(&self, next: &Self) -> bool {
        let (writes, any) = (next.writes.hull(next.atomics), next.writes.hull(next.atomics).hull(next.reads));
        self.writes.overlaps(any)
            || self.reads.overlaps(writes)
            || (self.atomics.overlaps(any) && self.atomic_kind != next.atomic_kind)
            || (self.awaited != 0 && next.global != 0 && (self.awaited | next.global) & 2 != 0)
    }
}

impl Planner<'_> {
    /// The instructions, in order, before which the lanes of a wave must wait for each other.
    pub(super) fn find_locksteps(&self) -> Vec<Value> {
        let func = &self.func;
        let mut waits = vec![false; self.columns.events.len()];
        // By construct: what is pending at its start, at its end, and on its back edges.
        let mut states = vec![[Pending::NONE; 3]; func.constructs.len()];
        let has_loops = func.constructs.iter().any(|construct| construct.entries > 1);
        for _ in 0..=u32::from(has_loops) {
            let (mut pending, mut open) = (Pending::NONE, SmallVec::<usize, 16>::new());
            for (event, &at) in self.columns.events.iter().enumerate() {
                let id = func[at].imm() as usize;
                if waits[event] {
                    pending = Pending::NONE;
                }
                match func[at].op {
                    Op::If | Op::Loop | Op::Scope | Op::Switch => {
                        pending = pending.join(states[id][2]);
                        states[id] = [pending, Pending::NONE, states[id][2]];
                        open.push(id);
                    }
                    Op::Else | Op::Case => pending = states[id][0],
                    Op::Break => states[id][1] = states[id][1].join(pending),
                    Op::Continue => states[id][2] = states[id][2].join(pending),
                    Op::End => pending = states[open.pop().unwrap_or(id)][1],
                    Op::Barrier | Op::Rendezvous => pending = Pending::NONE,
                    Op::Lockstep => pending.awaited |= pending.global,
                    _ if let Some(access) = Pending::of(func, at) => {
                        if pending.conflicts_with(&access) {
                            // Wait outside all constructs that the earlier accesses are outside of.
                            let outermost = open.partition_point(|&id| func.constructs[id].start < pending.latest);
                            open[outermost..].iter().for_each(|&id| states[id][0] = Pending::NONE);
                            waits[open.get(outermost).map_or(event, |&id| self.columns.regions[id].first)] = true;
                            pending = Pending::NONE;
                        }
                        pending = pending.join(access);
                    }
                    _ => {}
                }
            }
        }
        self.columns.events.iter().zip(waits).filter_map(|(&at, waits)| waits.then_some(at)).collect()
    }
}
