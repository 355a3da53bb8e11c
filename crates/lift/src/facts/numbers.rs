//! The numbers that every value of a program can be, as a least fixed point.
//!
//! Each starts with none and only gains more, so a value that a loop changes and changes back stays a constant. The
//! search for branch targets cannot afford that: it asks about few values, and gives up at such a cycle.

use std::collections::BTreeSet;

use wavelift_ir::eval::eval;
use wavelift_ir::{Func, Op, Traits, Value};

/// The most numbers that are kept for a value.
const MAX_NUMBERS: usize = 8;

/// By value: its sorted numbers, or `None` for too many.
pub struct Numbers(Vec<Option<Vec<u64>>>);

/// All of two lists, in order and each once.
pub fn union<T: Copy + Ord>(a: &[T], b: &[T]) -> Vec<T> {
    let mut all = [a, b].concat();
    all.sort_unstable();
    all.dedup();
    all
}

/// The numbers of a value that is either of two.
pub fn join<T: Copy + Ord>(a: Option<&[T]>, b: Option<&[T]>) -> Option<Vec<T>> {
    Some(union(a?, b?)).filter(|numbers| numbers.len() <= MAX_NUMBERS)
}

impl Numbers {
    /// Those of `func`, whose code is at the address `entry`.
    pub fn of(func: &Func, entry: u64) -> Self {
        let mut users = vec![Vec::new(); func.insts.len()];
        for value in func.values() {
            func.args(value).iter().for_each(|operand| users[operand.index()].push(value));
        }
        let mut numbers = Self(vec![Some(Vec::new()); func.insts.len()]);
        let mut pending: BTreeSet<_> = func.values().collect();
        while let Some(value) = pending.pop_first() {
            let new = join(numbers.known(value), numbers.compute(func, value, entry).as_deref());
            if new != numbers.0[value.index()] {
                numbers.0[value.index()] = new;
                pending.extend(&users[value.index()]);
            }
        }
        numbers
    }

    /// The numbers of a value of at most 32 bits.
    pub fn get(&self, value: Value) -> Option<Vec<u32>> {
        let known = self.known(value).filter(|numbers| !numbers.is_empty())?;
        Some(known.iter().map(|&number| number as u32).collect())
    }

    fn known(&self, value: Value) -> Option<&[u64]> {
        self.0[value.index()].as_deref()
    }

    fn any_of(&self, values: &[Value]) -> Option<Vec<u64>> {
        values.iter().try_fold(Vec::new(), |all, &value| join(Some(&all), self.known(value)))
    }

    fn compute(&self, func: &Func, value: Value, entry: u64) -> Option<Vec<u64>> {
        let (inst, args) = (&func[value], func.args(value));
        match inst.op {
            Op::Const => Some(vec![inst.bits()]),
            Op::CodeBase => Some(vec![entry >> (32 * inst.imm()) & 0xffff_ffff]),
            Op::Phi | Op::Copy => self.any_of(args),
            Op::ReadFirst => self.any_of(&args[1..]),
            Op::ReadLane => self.any_of(&args[..1]),
            Op::Select | Op::Merge if self.known(args[0]).is_none() => self.any_of(&args[1..]),
            op if op.is(Traits::ALU) => {
                let operand = |index| args.get(index).map_or(Some(&[0][..]), |&arg| self.known(arg));
                let (first, second, third) = (operand(0)?, operand(1)?, operand(2)?);
                let all =
                    first.iter().flat_map(|&a| second.iter().flat_map(move |&b| third.iter().map(move |&c| [a, b, c])));
                Some(all.map(|operands| eval(inst, func[args[0]].ty, operands)).collect())
            }
            _ => None,
        }
    }
}
