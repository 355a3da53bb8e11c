//! Finds the lanes in which each value matters, and drops what matters in none.
//!
//! One backward sweep from the effects and branches. A `Merge` whose old or new value no lane can observe becomes a
//! copy of the other. Demand that crosses a back edge is revisited through a worklist, a bounded number of times.

use wavelift_ir::{Class, Func, Op, Traits, Value};

use crate::phis::guard;
use crate::{Masks, Set};

/// How often the demand on a visited value may grow before it is taken to be all lanes.
const REVISITS: u8 = 3;

/// The lanes in which each value matters.
#[derive(Debug, Default)]
pub(crate) struct Demand {
    /// By value.
    pub lanes: Vec<Set>,
    visits: Vec<u8>,
    again: Vec<Value>,
    /// Operands that may turn out not to matter: instructions with a choice, and phis.
    choices: Vec<Value>,
}

struct Sweep<'a> {
    demand: &'a mut Demand,
    func: &'a Func,
    masks: &'a mut Masks,
    /// Values from this one on have been visited.
    visited: Value,
}

impl Demand {
    /// Analyses `func`. Unless it is to stay `literal`, also simplifies it.
    pub fn run(&mut self, func: &mut Func, masks: &mut Masks, literal: bool) {
        self.lanes.clear();
        self.lanes.resize(func.insts.len(), Set::NONE);
        self.lanes[..Value::FIXED as usize].fill(Set::ALL);
        self.visits.clear();
        self.visits.resize(func.insts.len(), 0);
        let mut sweep = Sweep { demand: self, func, masks, visited: Value::UNDEF };
        for (index, inst) in func.insts.iter().enumerate().rev() {
            let is_root = inst.op.is(Traits::EFFECT) || inst.op.is(Traits::CONTROL) || inst.op == Op::Pin;
            if is_root {
                sweep.demand.lanes[index] = Set::ALL;
            } else if sweep.demand.lanes[index] == Set::NONE {
                continue;
            }
            sweep.visited = Value(index as u32);
            if inst.op == Op::Const {
                continue;
            }
            let mut next = Some(sweep.visited);
            while let Some(value) = next {
                if literal {
                    sweep.need_each(func.args(value), Set::ALL)
                } else {
                    sweep.visit(value)
                }
                next = sweep.demand.again.pop();
            }
        }
        while let Some(value) = self.choices.pop() {
            self.simplify(func, masks, value);
        }
    }

    /// Drops the operands of `value` that matter in none of its lanes.
    fn simplify(&self, func: &mut Func, masks: &mut Masks, value: Value) {
        let (inst, lanes) = (func[value], self.lanes[value.index()]);
        let [a, b, c] = inst.args;
        let unused = |operand: Value| self.lanes[operand.index()] == Set::NONE;
        match inst.op {
            Op::Merge | Op::Select | Op::And => match choice(func, masks, value, lanes) {
                Choice::Only(operand) => func.alias(value, operand),
                // Fuel can run out at a different point this time. The sweep's verdict stands.
                Choice::Both(..) if inst.op == Op::And && unused(a) != unused(b) => {
                    func.alias(value, if unused(a) { b } else { a });
                }
                Choice::Both(..) if inst.op != Op::And && unused(a) => func.alias(value, if unused(b) { c } else { b }),
                Choice::Both(..) => {}
            },
            Op::Phi => {
                for edge in 0..func.args(value).len() {
                    if edge_demand(func, masks, value, edge, lanes) == Set::NONE {
                        func.args_mut(value)[edge] = Value::UNDEF;
                    }
                }
            }
            _ => {}
        }
    }
}

enum Choice {
    /// In the lanes that matter, the result is this operand.
    Only(Value),
    /// The demand on the last two operands.
    Both(Set, Set),
}

/// Which operands of a `Merge`, `Select` or `And` matter in `lanes`.
#[inline]
fn choice(func: &Func, masks: &mut Masks, value: Value, lanes: Set) -> Choice {
    let [a, b, c] = func[value].args;
    match func[value].op {
        Op::Merge => {
            let written = masks.of(func, a);
            match masks.without(lanes, written) {
                Set::NONE => Choice::Only(b),
                kept if kept == lanes && masks.disjoint(lanes, written) => Choice::Only(c),
                kept => Choice::Both(
                    if lanes == Set::ALL || masks.within(written, lanes) {
                        written
                    } else {
                        masks.narrow(lanes, written)
                    },
                    kept,
                ),
            }
        }
        // A lane that is in a mask can only see it as not empty.
        Op::Select => match func.matches(a, Op::Any).map(|[mask, ..]| masks.of(func, mask)) {
            Some(tested) if masks.within(lanes, tested) => Choice::Only(b),
            _ => Choice::Both(lanes, lanes),
        },
        // The newer operand matters only where the older, which is usually EXEC, holds.
        _ => match (operand_set(func, masks, a, b), operand_set(func, masks, b, a)) {
            (Some(x), Some(y)) if masks.top(x) < masks.top(y) && masks.within(lanes, x) => Choice::Only(b),
            (Some(x), Some(y)) if masks.top(x) < masks.top(y) => Choice::Both(lanes, masks.narrow(lanes, x)),
            (Some(_), Some(y)) if masks.within(lanes, y) => Choice::Only(a),
            (Some(_), Some(y)) => Choice::Both(masks.narrow(lanes, y), lanes),
            _ => Choice::Both(lanes, lanes),
        },
    }
}

/// The set of an operand of an `And`. A `Not` gets one only beside a phi, where it matters: compilers write the lanes
/// of one arm into a mask as `old & !exec | new & exec`, and `old` may be any number if the other arm was skipped.
#[inline]
fn operand_set(func: &Func, masks: &mut Masks, operand: Value, other: Value) -> Option<Set> {
    masks
        .get(operand)
        .or_else(|| (func[other].op == Op::Phi && func[operand].op == Op::Not).then(|| masks.of(func, operand)))
}

/// The demand on the operand that `edge` brings to a phi which matters in `lanes`.
fn edge_demand(func: &Func, masks: &mut Masks, phi: Value, edge: usize, lanes: Set) -> Set {
    let id = func[phi].imm();
    if func[phi].aux == 0 {
        let empty = match func[func.construct_of(phi).start].op {
            Op::Loop => masks.empty_at_exits.get(&(id, edge)).copied(),
            _ => guard(func, id).filter(|&(_, skipping)| skipping == edge).map(|(mask, _)| mask),
        };
        return empty.map_or(lanes, |mask| {
            let empty = masks.of(func, mask);
            masks.without(lanes, empty)
        });
    }
    // The atoms of a loop mean something else across the edge, but for EXEC, whose value there is known.
    let masks_of_loop = masks.loops[id as usize];
    let any_time = masks.exists(lanes, masks_of_loop.first_atom, |_| true);
    let exec = masks_of_loop.exec;
    if exec == Value::UNDEF || exec == phi || func[exec].op != Op::Phi {
        return any_time;
    }
    let [active, arriving] = [exec, func.args(exec)[edge]].map(|value| masks.of(func, value));
    if masks.within(lanes, active) {
        masks.narrow(any_time, arriving)
    } else if masks.disjoint(lanes, active) {
        masks.without(any_time, arriving)
    } else {
        any_time
    }
}

impl Sweep<'_> {
    #[inline(always)]
    fn need(&mut self, value: Value, lanes: Set) {
        let known = &mut self.demand.lanes[value.index()];
        match *known {
            Set::ALL => {}
            Set::NONE if value < self.visited => *known = lanes,
            old if old != lanes && lanes != Set::NONE => self.widen(value, old, lanes),
            _ => {}
        }
    }

    #[inline(never)]
    fn widen(&mut self, value: Value, old: Set, lanes: Set) {
        let mut new = match old {
            Set::NONE => lanes,
            // No pass asks where a constant matters, and it has many uses to unite.
            _ if self.func[value].class <= Class::Draw => Set::ALL,
            _ => self.masks.union(old, lanes),
        };
        if value >= self.visited && new != old {
            let visits = &mut self.demand.visits[value.index()];
            *visits += 1;
            if *visits > REVISITS {
                new = Set::ALL;
            }
            self.demand.again.push(value);
        }
        self.demand.lanes[value.index()] = new;
    }

    #[inline]
    fn need_each(&mut self, values: &[Value], lanes: Set) {
        values.iter().for_each(|&value| self.need(value, lanes));
    }

    /// A set of whole quads that holds `lanes`.
    fn quads_around(&mut self, lanes: Set) -> Set {
        let recent = (0..self.masks.quads.len()).rev().take(8).chain(0..self.masks.quads.len().min(1));
        let holding = recent.into_iter().find(|&index| {
            let quads = self.masks.quads[index];
            self.masks.within(lanes, quads)
        });
        holding.map_or(Set::ALL, |index| self.masks.quads[index])
    }

    #[inline]
    fn visit(&mut self, value: Value) {
        let func = self.func;
        let (op, lanes) = (func[value].op, self.demand.lanes[value.index()]);
        let traits = op.traits();
        if traits.has(Traits::ALU) && !matches!(op, Op::Merge | Op::Select | Op::And) {
            let [a, b, c] = func[value].args;
            self.need(a, lanes);
            self.need(b, lanes);
            return self.need(c, lanes);
        }
        let args = func.args(value);
        match op {
            Op::And if self.masks.get(value).is_none() => self.need_each(args, lanes),
            Op::Merge | Op::Select | Op::And => {
                self.demand.choices.push(value);
                match choice(func, self.masks, value, lanes) {
                    Choice::Only(operand) => self.need(operand, lanes),
                    Choice::Both(first, second) => {
                        let (cond, arms) = args.split_at(args.len() - 2);
                        self.need_each(cond, lanes);
                        self.need(arms[0], first);
                        self.need(arms[1], second);
                    }
                }
            }
            Op::Phi => {
                self.demand.choices.push(value);
                for (edge, &operand) in args.iter().enumerate() {
                    let lanes = edge_demand(func, self.masks, value, edge, lanes);
                    self.need(operand, lanes);
                }
            }
            Op::ReadFirst => {
                let among = self.masks.of(func, args[0]);
                self.need(args[0], Set::ALL);
                self.need(args[1], among);
            }
            _ if traits.has(Traits::MASKED) => {
                // It runs in all of its mask, so its addresses must be right even where its result is unused.
                let executing = self.masks.of(func, args[0]);
                let lanes = match () {
                    () if traits.has(Traits::CROSS) => Set::ALL,
                    () if traits.has(Traits::QUAD) => self.quads_around(executing),
                    () => executing,
                };
                self.need(args[0], Set::ALL);
                self.need_each(&args[1..], lanes);
            }
            Op::Shuffle if func[value].imm() <= 4 => {
                let quads = self.quads_around(lanes);
                self.need(args[0], quads);
                self.need(args[1], lanes);
            }
            _ if traits.has(Traits::CROSS) => self.need_each(args, Set::ALL),
            _ if traits.has(Traits::QUAD) => {
                let quads = self.quads_around(lanes);
                self.need_each(args, quads);
            }
            _ => self.need_each(args, lanes),
        }
    }
}
