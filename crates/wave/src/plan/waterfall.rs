//! The proof that a lane may take `ReadFirst` as its own value: all lanes hold the same, or this is a waterfall loop.
//!
//! A waterfall reads the first active lane, serves the lanes that match it, and repeats for the others. If a lane that
//! waits is left as it was, its one served iteration is the first that it would run alone.

use smallvec::SmallVec;
use wavelift_ir::{ConstructId, Op, Value};

use super::levels::Level;
use super::outline::rank;
use super::{Planner, Proof, require};
use crate::{Logic, Set};

impl Planner<'_> {
    pub(super) fn check_first_lanes(&mut self) -> Proof {
        let mut proved = None;
        for event in 0..self.columns.events.len() {
            let at = self.columns.events[event];
            let Some([mask, value, _]) = self.func.matches(at, Op::ReadFirst) else { continue };
            let holds = if self.level(value) < Level::Lane {
                let among = self.set(mask);
                self.masks.within(self.columns.paths[event], among) || self.masks.within(self.demand[at.index()], among)
            } else {
                let around = self.enclosing(at).filter(|&id| proved == Some(id) || self.is_waterfall(id) == Some(true));
                proved = around;
                around.is_some()
            };
            require(holds, at, "reads the first active lane of a value that differs between lanes")?;
        }
        Ok(())
    }

    /// The instructions that stand directly in construct `id`.
    fn directly_in(&self, id: ConstructId) -> impl Iterator<Item = Value> {
        let construct = self.func.constructs[id as usize];
        let next = move |at: &Value| {
            let opens = matches!(self.func[*at].op, Op::If | Op::Loop | Op::Scope | Op::Switch);
            Some(Value(if opens { self.func.construct_of(*at).end.0 } else { at.0 } + 1))
        };
        std::iter::successors(Some(Value(construct.start.0 + 1)), next).take_while(move |&at| at < construct.end)
    }

    /// The `ReadFirst`s that the comparison of `a` with `b` tests against the values that they read.
    fn matched_reads(&self, a: Value, b: Value) -> Option<SmallVec<Value, 2>> {
        let pair = |a: Value, b: Value| {
            let reads =
                |read: Value, value: Value| self.func.matches(read, Op::ReadFirst).is_some_and(|args| args[1] == value);
            if reads(a, b) { Some(a) } else { reads(b, a).then_some(b) }
        };
        match (self.func.matches(a, Op::Pack), self.func.matches(b, Op::Pack)) {
            (Some(a), Some(b)) => {
                (0..2).filter(|&half| a[half] != b[half]).map(|half| pair(a[half], b[half])).collect()
            }
            _ => pair(a, b).map(|read| SmallVec::from(&[read])),
        }
    }

    fn is_waterfall(&mut self, id: ConstructId) -> Option<bool> {
        let construct = self.func.constructs[id as usize];
        let exec = self.func.matches(construct.start, Op::Loop).and_then(|_| self.exec_phi(id))?;
        let (mut reads, mut tested, mut tests) =
            (SmallVec::<_, 8>::new(), SmallVec::<_, 8>::new(), SmallVec::<_, 8>::new());
        for at in self.directly_in(id) {
            let [a, b, _] = self.func[at].args;
            match self.func[at].op {
                Op::ReadFirst if self.level(b) == Level::Lane => reads.push(at),
                Op::Eq if let Some(matched) = self.matched_reads(a, b) => {
                    tested.extend(matched);
                    tests.push(at);
                }
                _ => {}
            }
        }
        let active = self.set(exec);
        let served = tests.iter().try_fold(active, |lanes, &test| {
            let equal = self.set(test);
            self.masks.apply(Logic::And, lanes, equal)
        })?;
        let waiting = self.masks.apply(Logic::AndNot, active, served)?;
        let whole = [construct.start, construct.end];
        let region = self.columns.regions[id as usize];
        let leaves_once_served = |planner: &mut Self, next: Value| {
            let next = planner.set(next);
            planner.masks.disjoint(next, served)
        };
        Some(
            reads.len() <= 32
                && reads.iter().all(|read| tested.contains(read))
                && region.escape > rank(&construct)
                && self.all_edges(exec, whole, leaves_once_served)
                && self.exits_wait_for(id, waiting)
                && self.masks.disjoint(region.acts, waiting)
                && self.func.phis(construct.start).all(|phi| {
                    self.masks.disjoint(self.demand[phi.index()], active)
                        || self.all_edges(phi, whole, |planner, next| planner.same(next, phi, waiting, None))
                }),
        )
    }

    /// Whether loop `id` has optional exits, and the wave takes none while a lane is `waiting`.
    fn exits_wait_for(&mut self, id: ConstructId, waiting: Set) -> bool {
        let construct = self.func.constructs[id as usize];
        let mut found = false;
        for inner in id + 1..self.func.constructs.partition_point(|other| other.start < construct.end) as ConstructId {
            let target = self.optional_exit(inner).and_then(|edge| self.edge_rank(edge));
            if let Some((any, _)) =
                self.test_of(inner).filter(|_| target.is_some_and(|target| target <= rank(&construct)))
            {
                let remaining = self.set(self.func[any].args[0]);
                if !self.masks.within(waiting, remaining) {
                    return false;
                }
                found = true;
            }
        }
        found
    }
}
