//! The proof for branches on `Any(m)`: a lane whose bit of `m` is off cannot tell which way the wave went.
//!
//! - If both arms run on, such a lane has no effect in either, and gets the same from every phi that matters to it.
//! - If one arm leaves, the same holds for all the code up to where it leads, with later iterations of the loops on
//!   the way, by induction over their mask phis. An exit for an empty mask is then optional for every lane, and the
//!   proofs of the branches around it ignore it.

use smallvec::SmallVec;
use wavelift_ir::{Class, ConstructId, Op, Traits, Ty, Value};

use super::levels::Level;
use super::outline::rank;
use super::{Planner, Proof, require};
use crate::{Logic, Set};

const ACTS: &str = "is a branch for the whole wave around work that other lanes see";
const ESCAPES: &str = "is a branch for the whole wave that decides where other lanes go";
const CHANGES: &str = "is a branch for the whole wave that changes what other lanes compute";

/// The arm by which a branch leaves.
#[derive(Clone, Copy, Debug)]
pub(super) struct WayOut {
    /// Its `Break`, `Continue` or `Return`.
    pub edge: Value,
    /// Whether it is the arm for an empty mask.
    pub when_empty: bool,
}

/// The lanes that are idle after a branch: in the same iteration, and in the later ones of a loop.
#[derive(Clone, Copy)]
struct Idle {
    branch: Value,
    now: Set,
    later: Option<(ConstructId, Set)>,
}

impl Planner<'_> {
    /// How an `If` on `Any` leaves, if one of its arms ends in an edge to elsewhere.
    pub(super) fn way_out(&self, id: ConstructId) -> Option<WayOut> {
        let ((_, positive), region) = (self.test_of(id)?, &self.columns.regions[id as usize]);
        let ends = if positive { [region.last, region.last_arm] } else { [region.last_arm, region.last] };
        [true, false].into_iter().zip(ends).find_map(|(when_empty, end)| {
            let edge = self.columns.events[end - 1];
            let inst = &self.func[edge];
            let leaves = inst.op == Op::Return || (matches!(inst.op, Op::Break | Op::Continue) && inst.imm() != id);
            leaves.then_some(WayOut { edge, when_empty })
        })
    }

    pub(super) fn check_branches(&mut self) -> Proof {
        for index in 0..self.columns.used_as_values.len() {
            let any = self.columns.used_as_values[index];
            require(!self.can_differ(any, Level::Lane), any, "asks whether any lane is set, for more than a branch")?;
        }
        let mut diverges = false;
        for id in 0..self.columns.regions.len() {
            let differs = self.test_of(id as ConstructId).is_some_and(|(any, _)| self.can_differ(any, Level::Lane));
            self.columns.regions[id].diverges = differs;
            diverges |= differs;
        }
        if diverges {
            self.summarise();
        }
        for id in 0..self.columns.regions.len() as ConstructId {
            let Some((any, _)) = self.test_of(id).filter(|_| self.columns.regions[id as usize].diverges) else {
                continue;
            };
            let (mask, branch) = (self.set(self.func[any].args[0]), self.func.constructs[id as usize].start);
            require(self.masks.within(self.columns.regions[id as usize].acts, mask), branch, ACTS)?;
            match self.way_out(id) {
                Some(way) => self.check_exit(id, mask, way.edge)?,
                None => self.check_skip(id, mask)?,
            }
        }
        Ok(())
    }

    /// Finds, from the inside out, where each construct acts and escapes to, and the roots of its phis.
    fn summarise(&mut self) {
        self.columns.roots.clear();
        self.columns.roots.resize(self.func.insts.len(), (Value::UNDEF, Set::ALL));
        let mut open: SmallVec<(ConstructId, Set, u32), 16> = SmallVec::new();
        for event in 0..self.columns.events.len() {
            let at = self.columns.events[event];
            let (op, id) = (self.func[at].op, self.func[at].imm());
            let (acts, escape) = match op {
                Op::If | Op::Loop | Op::Scope | Op::Switch => {
                    open.push((id, Set::NONE, u32::MAX));
                    continue;
                }
                Op::End => {
                    let (_, acts, escape) = open.pop().expect("an end closes a construct");
                    let region = &mut self.columns.regions[id as usize];
                    (region.acts, region.escape) = (acts, escape);
                    self.func.phis(at).for_each(|phi| self.find_root(phi));
                    (self.at_any_time(id, acts), escape)
                }
                Op::Break | Op::Continue | Op::Return => {
                    let is_optional = open.last().is_some_and(|&(id, ..)| self.optional_exit(id) == Some(at));
                    (Set::NONE, self.edge_rank(at).filter(|_| !is_optional).unwrap_or(u32::MAX))
                }
                _ if let Some(acts) = self.acting(at) => (acts, u32::MAX),
                _ => continue,
            };
            if let Some((_, all_acts, outermost)) = open.last_mut() {
                (*all_acts, *outermost) = (self.masks.union(*all_acts, acts), escape.min(*outermost));
            }
        }
    }

    /// The edge of an `If` that is taken when a mask is empty, and that no lane needs once that is proved.
    pub(super) fn optional_exit(&self, id: ConstructId) -> Option<Value> {
        self.columns.regions[id as usize]
            .diverges
            .then(|| self.way_out(id))?
            .filter(|way| way.when_empty)
            .map(|way| way.edge)
    }

    /// The lanes in which the instruction `at` has an effect.
    fn acting(&mut self, at: Value) -> Option<Set> {
        let op = self.func[at].op;
        (op.is(Traits::EFFECT) && !matches!(op, Op::Lockstep | Op::Fence | Op::Probe))
            .then(|| self.set(self.func.args(at)[0]))
    }

    /// `lanes` of a construct as seen from outside it, which for a loop is in any iteration.
    fn at_any_time(&mut self, id: ConstructId, lanes: Set) -> Set {
        if self.func[self.func.constructs[id as usize].start].op != Op::Loop {
            return lanes;
        }
        let first = self.masks.loops[id as usize].first_atom;
        self.masks.exists(lanes, first, |_| true)
    }

    /// Follows `value` back through the old sides of merges until it is at most `floor`, adding their masks to `written`.
    fn unwind(&mut self, mut value: Value, floor: Value, written: &mut Set) -> Option<Value> {
        while value > floor && self.func[value].op != Op::Const {
            let (older, lanes) = match self.func.matches(value, Op::Merge) {
                Some([mask, _, old]) => (old, self.set(mask)),
                None => self.columns.roots[value.index()],
            };
            self.fuel = self.fuel.checked_sub(1).filter(|_| lanes != Set::ALL)?;
            (value, *written) = (older, self.masks.union(*written, lanes));
        }
        Some(value)
    }

    /// The value from before its construct that the end phi `phi` equals, and the lanes in which it may not.
    fn root(&mut self, phi: Value) -> Option<(Value, Set)> {
        let (id, start) = (self.func[phi].imm(), self.func.construct_of(phi).start);
        let floor = self.func.phis(start).last().unwrap_or(start);
        let mut written = Set::NONE;
        let mut root = self.unwind(self.func.args(phi)[0], floor, &mut written)?;
        for edge in 1..self.func.args(phi).len() {
            let mut other = self.unwind(self.func.args(phi)[edge], floor, &mut written)?;
            // A register that is written before a construct and again in it has dropped its first merge there.
            while other != root {
                let (older, newer) = (root.min(other), root.max(other));
                (root, other) = (older, self.unwind(newer, Value(newer.0 - 1), &mut written).filter(|&v| v < newer)?);
            }
        }
        if root > start && self.func[root].op == Op::Phi {
            for edge in 1..self.func.args(root).len() {
                (self.unwind(self.func.args(root)[edge], floor, &mut written)? == root).then_some(())?;
            }
            root = self.func.args(root)[0];
        }
        Some((root, self.at_any_time(id, written)))
    }

    fn find_root(&mut self, phi: Value) {
        if self.func[phi].ty != Ty::Bool
            && let Some(root) = self.root(phi)
        {
            self.columns.roots[phi.index()] = root;
        }
    }

    fn check_skip(&mut self, id: ConstructId, mask: Set) -> Proof {
        let construct = self.func.constructs[id as usize];
        require(
            self.columns.regions[id as usize].escape >= rank(&construct) && construct.breaks == 2,
            construct.start,
            ESCAPES,
        )?;
        for phi in self.func.phis(construct.end) {
            let idle = self.masks.without(self.demand[phi.index()], mask);
            let keeps = match *self.func.args(phi) {
                _ if idle == Set::NONE => true,
                [a, b] if self.func[phi].ty == Ty::Bool => self.same(a, b, idle, None),
                _ => self.masks.disjoint(self.columns.roots[phi.index()].1, idle),
            };
            require(keeps, construct.start, CHANGES)?;
        }
        Ok(())
    }

    /// The oldest value that `value` equals in the lanes `idle`. They have come through the branch `via`, if any.
    pub(super) fn strip(&mut self, mut value: Value, idle: Set, via: Option<Value>) -> Value {
        while self.fuel > 0 {
            self.fuel -= 1;
            let inst = self.func[value];
            let (older, lanes) = match inst.op {
                Op::Merge => (inst.args[2], self.set(inst.args[0])),
                Op::Phi if let Some(edge) = via.and_then(|branch| self.only_edge_from(value, branch)) => {
                    (self.func.args(value)[edge], Set::NONE)
                }
                Op::Phi => self.columns.roots[value.index()],
                _ => break,
            };
            if !self.masks.disjoint(lanes, idle) {
                break;
            }
            value = older;
        }
        value
    }

    /// If `phi` ends an `If` around `branch`, the edge of the arm that holds it.
    fn only_edge_from(&self, phi: Value, branch: Value) -> Option<usize> {
        let construct = self.func.construct_of(phi);
        (self.func[phi].aux == 0 && self.func[construct.start].op == Op::If && construct.contains(branch))
            .then_some(())?;
        self.columns.edges[self.edges_to(self.func[phi].imm(), false)].iter().position(|&edge| edge > branch)
    }

    /// Whether two values are equal in the lanes `idle`.
    pub(super) fn same(&mut self, a: Value, b: Value, idle: Set, via: Option<Value>) -> bool {
        if self.func[a].ty == Ty::Bool || self.func[b].ty == Ty::Bool {
            let (a, b) = (self.set(a), self.set(b));
            return self.masks.agree(a, b, idle);
        }
        a == b || self.strip(a, idle, via) == self.strip(b, idle, via)
    }

    /// Whether `test` holds for what each edge to `phi` from between `from` and `to` brings.
    pub(super) fn all_edges(
        &mut self,
        phi: Value,
        [from, to]: [Value; 2],
        mut test: impl FnMut(&mut Self, Value) -> bool,
    ) -> bool {
        self.edges_to(self.func[phi].imm(), self.func[phi].aux == 1).all(|place| {
            let edge = self.columns.edges[place];
            self.fuel = self.fuel.saturating_sub(1);
            self.fuel > 0
                && (edge < from || edge > to || test(self, self.func.args(phi)[self.func[edge].index() as usize]))
        })
    }

    /// Checks the branch `id`, whose `edge` leaves.
    fn check_exit(&mut self, id: ConstructId, mask: Set, edge: Value) -> Proof {
        let branch = self.func.constructs[id as usize].start;
        let Some(target) = self.edge_rank(edge) else { return require(false, branch, ESCAPES) };
        let now = self.masks.without(Set::ALL, mask);
        let (mut idle, mut lanes, mut loops) = (Idle { branch, now, later: None }, now, 0);
        require(self.columns.regions[id as usize].escape >= target, branch, ESCAPES)?;
        let mut inner = id;
        loop {
            self.check_rest_of_arm(inner, lanes, target, branch)?;
            let Some(outer) = self.func.constructs[inner as usize].parent else { return Ok(()) };
            let construct = self.func.constructs[outer as usize];
            let is_target = construct.depth + 1 == target / 2;
            if self.func[construct.start].op == Op::Loop && !(is_target && self.func[edge].op == Op::Continue) {
                let (later, region) = (self.idle_next_time(outer, lanes, branch), self.columns.regions[outer as usize]);
                require(self.masks.disjoint(region.acts, later), branch, ACTS)?;
                // A lane that skips the exit must not come round again with nothing to do, or it never leaves.
                let leaves = !is_target || inner == id || (self.exec_phi(outer).is_some() && !region.may_idle);
                require(region.escape >= target && leaves, branch, ESCAPES)?;
                lanes = if self.can_leave_after(outer, id) { self.masks.union(lanes, later) } else { later };
                (idle.later, loops) = (Some((outer, later)), loops + 1);
            }
            if is_target {
                let marker = if self.func[edge].op == Op::Continue { construct.start } else { construct.end };
                let mut phis = self.func.phis(marker);
                return require(phis.all(|phi| loops <= 1 && self.keeps(phi, edge, idle)), branch, CHANGES);
            }
            // The masks that an `If` merges are those of the arm that the lane has come through.
            if let Some(&Some(second)) = self.masks.second_edges.get(outer as usize) {
                let is_second = branch > self.columns.events[self.columns.regions[outer as usize].last_arm];
                lanes = if is_second { self.masks.narrow(second, lanes) } else { self.masks.without(lanes, second) };
            }
            inner = outer;
        }
    }

    /// Whether the loop `outer` can be left in the iteration that has just passed the branch `id`, without returning.
    fn can_leave_after(&mut self, outer: ConstructId, id: ConstructId) -> bool {
        let [from, to] = [self.columns.regions[id as usize].first, self.columns.regions[outer as usize].last];
        let (outside, mut rest) = (rank(&self.func.constructs[outer as usize]), self.columns.events[from..to].iter());
        let is_nested = self.func.constructs[id as usize].parent != Some(outer);
        self.fuel = self.fuel.saturating_sub(if is_nested { 0 } else { (to - from) / 8 });
        is_nested
            || self.fuel == 0
            || rest
                .any(|&at| matches!(self.func[at].op, Op::Break | Op::Continue) && self.edge_rank(at) <= Some(outside))
    }

    /// Checks that from the end of construct `id` to the end of its arm, `idle` lanes neither act nor go past the rank `target`.
    fn check_rest_of_arm(&mut self, id: ConstructId, idle: Set, target: u32, branch: Value) -> Proof {
        let mut event = self.columns.regions[id as usize].last + 1;
        while let Some(&at) = self.columns.events.get(event) {
            let (acts, escape) = match self.func[at].op {
                Op::Else | Op::Case | Op::End => break,
                Op::If | Op::Loop | Op::Scope | Op::Switch => {
                    let region = self.columns.regions[self.func[at].imm() as usize];
                    event = region.last;
                    (Some(self.at_any_time(self.func[at].imm(), region.acts)), Some(region.escape))
                }
                Op::Break | Op::Continue | Op::Return => (None, self.edge_rank(at)),
                _ => (self.acting(at), None),
            };
            self.fuel = self.fuel.saturating_sub(1);
            require(self.fuel > 0 && acts.is_none_or(|acts| self.masks.disjoint(acts, idle)), branch, ACTS)?;
            require(escape.is_none_or(|escape| escape >= target), branch, ESCAPES)?;
            event += 1;
        }
        Ok(())
    }

    /// What holds in all later iterations of loop `id` for the lanes that are `idle` after `branch`.
    fn idle_next_time(&mut self, id: ConstructId, idle: Set, branch: Value) -> Set {
        let construct = self.func.constructs[id as usize];
        let is_off = |lanes: Set| {
            move |planner: &mut Self, mask: Value| {
                let set = planner.set(mask);
                planner.masks.disjoint(set, lanes)
            }
        };
        let mut off: SmallVec<Value, 4> =
            self.func.phis(construct.start).filter(|&phi| self.func[phi].ty == Ty::Bool).collect();
        off.retain(|phi| self.all_edges(*phi, [branch, construct.end], is_off(idle)));
        let lasting = self.at_any_time(id, idle);
        loop {
            let later = off.iter().fold(lasting, |lanes, &phi| {
                let set = self.set(phi);
                self.masks.apply(Logic::AndNot, lanes, set).unwrap_or(lanes)
            });
            let count = off.len();
            off.retain(|phi| self.all_edges(*phi, [construct.start, construct.end], is_off(later)));
            if off.len() == count {
                return later;
            }
        }
    }

    /// Whether an idle lane gets from `phi` what `edge` brings, whichever edge it arrives by in the end.
    fn keeps(&mut self, phi: Value, edge: Value, Idle { branch, now, later }: Idle) -> bool {
        let (wanted, end) = (self.func.args(phi)[self.func[edge].index() as usize], self.func.construct_of(phi).end);
        let is_wanted = |planner: &mut Self, value: Value| planner.same(value, wanted, now, Some(branch));
        let Some((id, later)) = later else {
            let is_moot = self.func[phi].aux == 0 && self.masks.disjoint(self.demand[phi.index()], now);
            return is_moot || self.all_edges(phi, [branch, end], is_wanted);
        };
        let body = self.func.constructs[id as usize];
        let whole = [body.start, body.end];
        if !self.all_edges(phi, [branch, end], is_wanted) || !self.all_edges(phi, [body.end, end], |_, _| false) {
            return false;
        }
        // In later iterations the value must come from before the loop, be the same throughout, or be held by a phi.
        let oldest = self.strip(wanted, later, None);
        let mut holders: SmallVec<Value, 4> = SmallVec::from(&[oldest]);
        holders.extend(
            self.func.phis(body.start).filter(|&held| self.func[phi].ty == Ty::Bool && self.func[held].ty == Ty::Bool),
        );
        holders.into_iter().any(|holder| {
            let is_held = |planner: &mut Self, value: Value| planner.same(value, holder, later, None);
            let is_carried =
                self.func[holder].op == Op::Phi && self.func[holder].aux == 1 && self.func[holder].imm() == id;
            self.all_edges(phi, whole, is_held)
                && if is_carried {
                    self.all_edges(holder, whole, is_held) && self.all_edges(holder, [branch, body.end], is_wanted)
                } else {
                    (holder < body.start || self.func[holder].class <= Class::Draw) && is_wanted(self, holder)
                }
        })
    }
}
