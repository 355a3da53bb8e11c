//! What is known of a lane at each point when it runs alone, and the folding of masks that follows from it.

use smallvec::SmallVec;
use wavelift_ir::{ConstructId, Op, Traits, Ty, Value};

use super::Planner;
use super::outline::Grain;
use crate::Set;

/// How often single loops are found to idle before all are taken to.
const RETRIES: u32 = 3;

impl Planner<'_> {
    /// Fills `paths`. A lane is assumed to have EXEC on at the start of a loop, and the walk repeats where it does not.
    pub(super) fn find_paths(&mut self) {
        for attempt in 0.. {
            if attempt == RETRIES {
                self.columns.regions.iter_mut().for_each(|region| region.may_idle = true);
            }
            if self.walk_paths() {
                break;
            }
        }
    }

    fn walk_paths(&mut self) -> bool {
        let (mut known, mut holds) = (self.launch.launched, true);
        // For each open construct, the union over the edges to its end so far.
        let mut arrivals: SmallVec<Set, 16> = SmallVec::new();
        self.columns.paths.clear();
        for event in 0..self.columns.events.len() {
            self.columns.paths.push(known);
            let at = self.columns.events[event];
            let (op, id) = (self.func[at].op, self.func[at].imm());
            if !op.is(Traits::CONTROL) || op == Op::Return {
                continue;
            }
            let (region, depth) = (self.columns.regions[id as usize], self.func.construct_of(at).depth as usize);
            let before = self.columns.paths[region.first];
            arrivals.extend((event == region.first).then_some(Set::NONE));
            match op {
                Op::If | Op::Else | Op::Case => known = self.entering(id, before, op == Op::If),
                Op::Loop | Op::Continue if let Some(phi) = self.exec_phi(id).filter(|_| !region.may_idle) => {
                    let arriving = self.set(self.func.args(phi)[self.func[at].index() as usize]);
                    if !self.masks.within(known, arriving) {
                        self.columns.regions[id as usize].may_idle = true;
                        holds &= op == Op::Loop;
                    } else if op == Op::Loop {
                        let active = self.set(phi);
                        known = self.masks.narrow(active, known);
                    }
                }
                Op::Break => arrivals[depth] = self.masks.union(arrivals[depth], known),
                Op::End => {
                    let arrived = arrivals.pop().unwrap_or(Set::ALL);
                    let is_loop = self.func[self.func.construct_of(at).start].op == Op::Loop;
                    known = if is_loop { before } else { self.masks.narrow(arrived, before) };
                }
                _ => {}
            }
        }
        holds
    }

    /// What is known at the start of an arm.
    fn entering(&mut self, id: ConstructId, before: Set, first_arm: bool) -> Set {
        let Some((any, positive)) = self.test_of(id) else { return before };
        let mask = self.set(self.func[any].args[0]);
        match self.columns.regions[id as usize].grain {
            Grain::Always => before,
            _ if first_arm != positive => self.masks.without(before, mask),
            Grain::Quad => before,
            Grain::Lane => self.masks.narrow(mask, before),
        }
    }

    /// Replaces each mask whose bit is known by a constant, and sets the grain of each branch.
    pub(super) fn specialise(&mut self) {
        for id in 0..self.columns.regions.len() as ConstructId {
            let Some((any, positive)) = self.test_of(id) else { continue };
            let start = self.func.constructs[id as usize].start;
            match self.columns.regions[id as usize].grain {
                Grain::Lane => {}
                Grain::Quad => self.func[any].aux = 1,
                Grain::Always => self.func[start].args[0] = if positive { Value::TRUE } else { Value::FALSE },
            }
        }
        let (mut first, mut last_mask) = (0, (Set::ALL, Value::UNDEF, Value::UNDEF));
        for event in 0..self.columns.events.len() {
            let (known, end) = (self.columns.paths[event], self.columns.events[event].0 + 1);
            for value in (std::mem::replace(&mut first, end)..end).map(Value).filter(|_| known != Set::ALL) {
                let inst = &self.func[value];
                let masks = match inst.op {
                    Op::Phi | Op::Const => continue,
                    Op::Merge | Op::Select | Op::Any | Op::WholeQuad => 1,
                    Op::And | Op::Or | Op::Xor | Op::Not if inst.ty == Ty::Bool => self.func.args(value).len(),
                    op if op.is(Traits::MASKED) => 1,
                    _ => continue,
                };
                for index in 0..masks {
                    let mask = self.func.args(value)[index];
                    if (last_mask.0, last_mask.1) != (known, mask) {
                        last_mask = (known, mask, self.bit(known, mask));
                    }
                    self.func.args_mut(value)[index] = last_mask.2;
                }
            }
        }
    }

    /// The constant that `mask` is in the lanes `known`, or else itself.
    fn bit(&mut self, known: Set, mask: Value) -> Value {
        match self.masks.get(mask) {
            Some(set) if self.masks.within(known, set) => Value::TRUE,
            Some(set) if self.masks.disjoint(known, set) => Value::FALSE,
            _ => mask,
        }
    }
}
