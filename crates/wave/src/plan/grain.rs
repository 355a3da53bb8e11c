//! Coarser branches where lanes that could run alone must still arrive together.
//!
//! The proof shows that an idle lane may go either way. So a branch before a derivative is taken by the whole quad,
//! and one before a barrier is always taken. The idle lanes that this lets in must then get out of each loop.

use std::ops::Range;

use smallvec::SmallVec;
use wavelift_ir::{ConstructId, Op, Traits, Value};

use super::outline::{Grain, rank};
use super::{Planner, Proof, require};
use crate::{Set, StageKind};

/// How often new quad branches may make others so, before all are.
const ROUNDS: u32 = 8;

impl Planner<'_> {
    /// Arranges for the whole workgroup to come to `access` together, so that a barrier can stand before it.
    pub(super) fn reach_together(&mut self, access: Value) -> Proof {
        const REASON: &str = "may exchange data between lanes through memory, where not all waves come together";
        self.fuel = self.fuel.saturating_sub(self.columns.events.len() / 8);
        let is_possible = self.fuel > 0 && self.launch.stage == StageKind::Compute;
        require(is_possible && access < self.first_early_end(), access, REASON)?;
        // A branch that is uniform among active lanes stops being so once idle ones are let in.
        let (mut around, mut needs_active) = (self.enclosing(access), false);
        while let Some(id) = around {
            let (region, construct) = (self.columns.regions[id as usize], self.func.constructs[id as usize]);
            if region.diverges && self.way_out(id).is_none() && !needs_active && !self.holds_optional_exit(id) {
                self.columns.regions[id as usize].grain = Grain::Always;
            } else {
                require(!region.splits_waves, access, REASON)?;
                needs_active |=
                    self.columns.events[region.first..region.last].iter().any(|&at| self.func[at].op == Op::Any)
                        || self.test_of(id).is_some();
            }
            around = construct.parent;
        }
        Ok(())
    }

    /// Whether lanes can leave construct `id` on their own.
    fn holds_optional_exit(&self, id: ConstructId) -> bool {
        let (region, outside) = (&self.columns.regions[id as usize], rank(&self.func.constructs[id as usize]));
        self.columns.events[region.first..region.last].iter().any(|&at| {
            matches!(self.func[at].op, Op::Break | Op::Continue | Op::Return)
                && self.edge_rank(at).is_some_and(|rank| rank < outside)
        })
    }

    /// Sees that no loop traps the lanes that coarser branches let in. `alone` is what the paths were without those.
    pub(super) fn release_idle_lanes(&mut self, alone: &[Set]) -> Proof {
        const REASON: &str = "begins a loop that a lane with nothing to do might never leave";
        for id in 0..self.columns.regions.len() as ConstructId {
            let (start, first) = (self.func.constructs[id as usize].start, self.columns.regions[id as usize].first);
            if self.func[start].op != Op::Loop {
                continue;
            }
            let idle = self.masks.without(self.columns.paths[first], alone[first]);
            if idle == Set::NONE || self.turns_away(id, idle) || !self.is_steered_by_lanes(id) {
                continue;
            }
            require(self.launch.stage == StageKind::Pixel, start, REASON)?;
            // A quad that takes every branch together is a wave, and has a lane wherever the guest's would.
            self.columns.regions.iter_mut().for_each(|region| region.grain = Grain::Quad);
            self.find_paths();
            break;
        }
        Ok(())
    }

    /// Whether the `idle` lanes leave loop `id` in its first iteration, by an exit for an empty mask.
    fn turns_away(&mut self, id: ConstructId, idle: Set) -> bool {
        let construct = self.func.constructs[id as usize];
        let repeat = self.columns.edges[self.edges_to(id, true)].iter().copied().min().unwrap_or(construct.end);
        let before = self.func.constructs.partition_point(|other| other.start < repeat) as ConstructId;
        self.fuel = self.fuel.saturating_sub((before - id) as usize / 8);
        self.fuel > 0
            && (id + 1..before).any(|inner| {
                let way = self.way_out(inner).filter(|_| self.func.constructs[inner as usize].parent == Some(id));
                let leaves =
                    way.is_some_and(|way| way.when_empty && self.edge_rank(way.edge) <= Some(rank(&construct)));
                self.test_of(inner).filter(|_| leaves).is_some_and(|(any, _)| {
                    let staying = self.set(self.func[any].args[0]);
                    self.masks.disjoint(staying, idle)
                })
            })
    }

    /// Whether a branch that each lane takes for itself holds an edge that leaves or repeats loop `id`.
    fn is_steered_by_lanes(&mut self, id: ConstructId) -> bool {
        let (region, own) = (self.columns.regions[id as usize], rank(&self.func.constructs[id as usize]) + 1);
        self.fuel = self.fuel.saturating_sub((region.last - region.first) / 8);
        let mut tests: SmallVec<ConstructId, 16> = SmallVec::new();
        self.fuel == 0
            || self.columns.events[region.first..region.last].iter().any(|&at| {
                let (op, inner) = (self.func[at].op, self.func[at].imm());
                match op {
                    Op::If
                        if self.test_of(inner).is_some()
                            && self.columns.regions[inner as usize].grain == Grain::Lane =>
                    {
                        tests.push(inner);
                    }
                    Op::End => _ = tests.pop_if(|open| *open == inner),
                    Op::Break | Op::Continue | Op::Return => {
                        return !tests.is_empty() && self.edge_rank(at) <= Some(own);
                    }
                    _ => {}
                }
                false
            })
    }

    /// The code whose lanes the `If` on `Any` decides.
    fn influence(&self, id: ConstructId) -> Range<Value> {
        let construct = &self.func.constructs[id as usize];
        let Some(way) = self.way_out(id) else { return construct.start..construct.end };
        let target = self.edge_rank(way.edge).unwrap_or(0) / 2;
        let around =
            std::iter::successors(Some(construct), |inner| inner.parent.map(|id| &self.func.constructs[id as usize]));
        let left = around.take_while(|outer| outer.depth + 1 >= target);
        let start = left.filter(|outer| self.func[outer.start].op == Op::Loop).last().unwrap_or(construct).start;
        start..if target == 0 { self.func.next_value() } else { self.func.construct_of(way.edge).end }
    }

    /// Makes the branches before quad operations go by quads, and says whether there are any.
    pub(super) fn keep_quads_together(&mut self) -> bool {
        let events = self.columns.events.iter().copied();
        let mut needs: Vec<Value> = events.filter(|&at| self.func[at].op.is(Traits::QUAD)).collect();
        let mut tests: Vec<Value> = Vec::new();
        if needs.is_empty() {
            return false;
        }
        for round in 0..=ROUNDS {
            let count = tests.len();
            for id in 0..self.columns.regions.len() as ConstructId {
                let Some((any, _)) =
                    self.test_of(id).filter(|_| self.columns.regions[id as usize].grain == Grain::Lane)
                else {
                    continue;
                };
                let range = self.influence(id);
                let next = needs.get(needs.partition_point(|&at| at < range.start));
                if round == ROUNDS
                    || next.is_some_and(|&at| at < range.end)
                    || tests[..count].binary_search(&any).is_ok()
                {
                    self.columns.regions[id as usize].grain = Grain::Quad;
                    tests.push(any);
                }
            }
            if tests.len() == count {
                break;
            }
            // Asking the quad is itself a quad operation.
            needs.extend(&tests[count..]);
            needs.sort_unstable();
            tests.sort_unstable();
        }
        !tests.is_empty()
    }
}
