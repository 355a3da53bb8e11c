//! The sets of masks that pass through phis: merged at the end of a construct, and invariants of loops.

use wavelift_ir::{Builder, ConstructId, Func, Op, Value};

use crate::masks::grown;
use crate::{Logic, Masks, Set};

/// The mask that a condition tests with `Any`, and whether the condition holds when the mask has a lane.
#[inline]
pub fn tested_mask(func: &Func, cond: Value) -> Option<(Value, bool)> {
    let negated = func.matches(cond, Op::Not).map(|[inner, ..]| inner);
    func.matches(negated.unwrap_or(cond), Op::Any).map(|[mask, ..]| (mask, negated.is_none()))
}

/// For an `If` on `Any` whose arms both reach its end: the mask, and the edge that is taken when it is empty.
#[inline]
pub fn guard(func: &Func, id: ConstructId) -> Option<(Value, usize)> {
    let construct = &func.constructs[id as usize];
    let [cond, ..] = func.matches(construct.start, Op::If).filter(|_| construct.breaks == 2)?;
    tested_mask(func, cond).map(|(mask, positive)| (mask, positive.into()))
}

impl Masks {
    /// Notes the `Break` out of a loop at `edge`, if the arm that it ends runs only when a mask is empty.
    pub fn note_exit(&mut self, b: &Builder, edge: Value) {
        let Some((id, arm)) = b.open_arm() else { return };
        let start = b.constructs[id as usize].start;
        if let Some([cond, ..]) = b.matches(start, Op::If)
            && let Some((mask, positive)) = tested_mask(b, cond)
            && positive != (arm == start)
        {
            self.empty_at_exits.insert((b[edge].imm(), b[edge].index() as usize), mask);
        }
    }

    /// The set of a phi of `operands` at the end of construct `id`, if it can be had.
    pub fn merged(&mut self, func: &Func, id: ConstructId, operands: &[Value]) -> Option<Set> {
        if let Some((mask, skipping)) = guard(func, id) {
            let [lanes, skipped, run] = [mask, operands[skipping], operands[1 - skipping]].map(|v| self.of(func, v));
            // Where they differ only in lanes that make the arm run, the arm's formula holds either way.
            if self.apply(Logic::Xor, run, skipped).is_some_and(|differ| self.within(differ, lanes)) {
                return Some(run);
            }
        }
        let mut set = self.of(func, operands[0]);
        for (index, &operand) in operands.iter().enumerate().skip(1) {
            let other = self.of(func, operand);
            if other != set && operand != operands[index - 1] {
                let edge_taken = self.atom(Value::TRUE, Set::ALL);
                let is_two_way = func[func.constructs[id as usize].start].op == Op::If;
                let edge_taken = match is_two_way {
                    true => *grown(&mut self.second_edges, id as usize, None).get_or_insert(edge_taken),
                    false => edge_taken,
                };
                set = self.choose(edge_taken, other, set)?;
            }
        }
        Some(set)
    }

    /// Whether each back edge of `phi` gives a set that passes `test`.
    fn each_repeat(&mut self, func: &Func, phi: Value, mut test: impl FnMut(&mut Self, usize, Set) -> bool) -> bool {
        func.args(phi).iter().enumerate().skip(1).all(|(edge, &operand)| {
            let next = self.of(func, operand);
            test(self, edge, next)
        })
    }

    /// Whether the mask `phi` at the start of a loop stays within what it was on entry.
    pub fn stays_within_entry(&mut self, func: &Func, phi: Value) -> bool {
        let entry = self.of(func, func.args(phi)[0]);
        self.each_repeat(func, phi, |masks, _, next| masks.within(next, entry))
    }

    /// Finds and applies the invariants of the mask `phis` of a loop that has just closed.
    pub fn close_loop(&mut self, func: &Func, id: ConstructId, phis: &[Value]) {
        let mut exec = self.loops[id as usize].exec;
        if exec != Value::UNDEF && self.assume_constant(func, id, exec) {
            exec = Value::UNDEF;
        }
        for &phi in phis {
            if !self.assume_constant(func, id, phi) && exec != Value::UNDEF {
                self.assume_follows_exec(func, id, phi, exec);
            }
        }
    }

    fn assume_constant(&mut self, func: &Func, id: ConstructId, phi: Value) -> bool {
        let [entry, current] = [func.args(phi)[0], phi].map(|value| self.of(func, value));
        let atom = self.top(current);
        let is_constant = atom >= self.loops[id as usize].first_atom
            && self.each_repeat(func, phi, |masks, _, next| masks.substitute(next, atom, entry) == Some(entry));
        if is_constant {
            self.assume(id, atom, entry);
        }
        is_constant
    }

    /// Tries two invariants: `phi` gathers the lanes that have left, or changes only in lanes that entered.
    fn assume_follows_exec(&mut self, func: &Func, id: ConstructId, phi: Value, exec: Value) {
        let [entry, current, entered, active] =
            [func.args(phi)[0], phi, func.args(exec)[0], exec].map(|v| self.of(func, v));
        let atom = self.top(current);
        if atom < self.loops[id as usize].first_atom {
            return;
        }
        if let Some(left) = self.apply(Logic::AndNot, entered, active).filter(|_| entry == Set::NONE) {
            let gathers = self.each_repeat(func, phi, |masks, edge, next| {
                let staying = masks.of(func, func.args(exec)[edge]);
                let gone =
                    masks.substitute(staying, atom, left).and_then(|set| masks.apply(Logic::AndNot, entered, set));
                gone.is_some() && masks.substitute(next, atom, left) == gone
            });
            if gathers {
                return self.assume(id, atom, left);
            }
        }
        let outside = self.without(Set::ALL, entered);
        if self.each_repeat(func, phi, |masks, _, next| masks.agree(next, current, outside))
            && let Some(confined) = self.choose(entered, current, entry)
        {
            self.assume(id, atom, confined);
        }
    }
}
