//! The scalar analysis: the set of numbers that an SSA value can be.
//!
//! A web of phis and selects is flattened to the values that enter it, which is the least fixed point of the copies in
//! it. Those are evaluated over all combinations of their operands, with tables read from guest memory. A value that
//! cannot be followed is still enumerated if its known bits, or a branch that leads here, leave it few choices.

use rustc_hash::{FxHashMap, FxHashSet};
use wavelift_ir::eval::eval;
use wavelift_ir::{Func, Op, Traits, Ty, Value};
use wavelift_isa::GuestMemory;
use wavelift_isa::descriptor::BufferDescriptor;
use wavelift_isa::memory::ADDRESS_MASK;

/// The most numbers that a set may have, and so the most entries of a jump table.
pub const MAX_CHOICES: usize = 1 << 12;
/// The longest chain of arithmetic that is followed.
const DEPTH: u32 = 48;
/// The evaluations that one query may take.
const FUEL: usize = 1 << 18;

/// Sorted numbers, or `None` for too many.
type Choices = Option<Vec<u64>>;

pub(crate) struct Values<'a> {
    func: &'a Func,
    entry: u64,
    /// The memory that tables are read from. Without it, loads are unknown.
    memory: Option<&'a dyn GuestMemory>,
    /// The user SGPRs. Without them, they are unknown.
    user_sgprs: &'a [u32],
    /// Conditions that hold where the value is used.
    guards: &'a [Value],
    known: FxHashMap<Value, Choices>,
    fuel: usize,
    /// The words that were read, by address.
    pub read: Vec<(u64, u32)>,
}

impl<'a> Values<'a> {
    pub fn new(
        func: &'a Func,
        entry: u64,
        memory: Option<&'a dyn GuestMemory>,
        user_sgprs: &'a [u32],
        guards: &'a [Value],
    ) -> Self {
        Self { func, entry, memory, user_sgprs, guards, known: FxHashMap::default(), fuel: FUEL, read: Vec::new() }
    }

    /// The numbers that `value` can be.
    pub fn of(&mut self, value: Value) -> Choices {
        self.choices(value, DEPTH)
    }

    fn choices(&mut self, value: Value, depth: u32) -> Choices {
        let value = self.func.resolve(value);
        if let Some(bits) = self.func.as_const(value) {
            return Some(vec![bits]);
        } else if let Some(known) = self.known.get(&value) {
            return known.clone();
        }
        // A cycle through arithmetic finds this, and so is unknown.
        self.known.insert(value, None);
        let bound = self.bound(value);
        let mut choices =
            depth.checked_sub(1).and_then(|depth| self.follow(value, depth)).or_else(|| self.enumerate(value, bound));
        if let Some(choices) = &mut choices {
            choices.retain(|&number| number <= bound);
            choices.sort_unstable();
            choices.dedup();
        }
        let choices = choices.filter(|choices| choices.len() <= MAX_CHOICES);
        self.known.insert(value, choices.clone());
        choices
    }

    /// The most that `value` can be, by its operation or the guards.
    fn bound(&self, value: Value) -> u64 {
        let func = self.func;
        let limits = self.guards.iter().filter_map(|&guard| match func.matches(guard, Op::Not) {
            Some([above, ..]) => {
                func.matches(above, Op::LtU).filter(|args| args[1] == value).and_then(|args| func.as_const(args[0]))
            }
            None => func
                .matches(guard, Op::LtU)
                .filter(|args| args[0] == value)
                .and_then(|args| func.as_const(args[1])?.checked_sub(1)),
        });
        let minimum = func.matches(value, Op::MinU).and_then(|args| func.as_const(args[1]));
        limits.chain(minimum).min().unwrap_or(u64::MAX)
    }

    fn enumerate(&self, value: Value, bound: u64) -> Choices {
        let bits = match self.func[value].ty {
            Ty::Bool => 1,
            Ty::B32 => self.func.notes[value.index()].maybe_set.into(),
            _ => return None,
        };
        // In ascending order, the subset past the limit is the one bit after those that count up to it.
        let higher = (0..MAX_CHOICES.ilog2()).fold(bits, |rest: u64, _| rest & rest.wrapping_sub(1));
        if higher != 0 && 1 << higher.trailing_zeros() <= bound {
            return None;
        }
        let subsets =
            std::iter::successors(Some(0u64), |&subset| (subset != bits).then(|| subset.wrapping_sub(bits) & bits));
        Some(subsets.take_while(|&number| number <= bound).collect())
    }

    fn follow(&mut self, value: Value, depth: u32) -> Choices {
        let func = self.func;
        let inst = func[value];
        match inst.op {
            Op::CodeBase => Some(vec![self.entry >> (32 * inst.imm()) & 0xffff_ffff]),
            Op::UserData => self.user_sgprs.get(inst.imm() as usize).map(|&word| vec![word.into()]),
            Op::Phi | Op::Merge | Op::ReadFirst | Op::ReadLane => self.web(value, depth),
            Op::Extract => {
                let (load, memory, mut read) = (func.resolve(inst.args[0]), self.memory?, Vec::new());
                let address = |numbers: &[u64]| match (func[load].op, numbers) {
                    (Op::ScalarLoad, &[lo, hi, offset]) => {
                        Some((lo | hi << 32).wrapping_add(offset + u64::from(4 * inst.imm())))
                    }
                    (_, &[a, b, c, d, offset]) => BufferDescriptor([a, b, c, d].map(|word| word as u32))
                        .scalar_address((offset as u32).wrapping_add(4 * inst.imm())),
                    _ => None,
                };
                matches!(func[load].op, Op::ScalarLoad | Op::ScalarBufferLoad).then_some(())?;
                let choices = self.combine(func.args(load), depth, |numbers| {
                    let (address, mut word) = (address(numbers)? & ADDRESS_MASK & !3, [0]);
                    (memory.read(address, &mut word) == 1).then(|| read.push((address, word[0])))?;
                    Some(word[0].into())
                });
                self.read.append(&mut read);
                choices.filter(|choices| !choices.is_empty())
            }
            op if op.is(Traits::ALU) => self.combine(func.args(value), depth, |numbers| {
                let operands = std::array::from_fn(|index| numbers.get(index).copied().unwrap_or(0));
                Some(eval(&inst, func[inst.args[0]].ty, operands))
            }),
            _ => None,
        }
    }

    /// The choices of all values that are copied to `root`.
    fn web(&mut self, root: Value, depth: u32) -> Choices {
        let (mut seen, mut stack, mut all) = (FxHashSet::default(), vec![root], Vec::new());
        while let Some(value) = stack.pop() {
            self.fuel = self.fuel.checked_sub(1)?;
            let args = self.func.args(value);
            match self.func[value].op {
                _ if !seen.insert(value) => {}
                Op::Undef => {}
                Op::Phi | Op::Copy => stack.extend(args),
                Op::Merge | Op::ReadFirst => stack.extend(&args[1..]),
                Op::ReadLane => stack.push(args[0]),
                _ => all.extend(self.choices(value, depth)?),
            }
        }
        Some(all)
    }

    /// What `compute` gives for each combination of the choices of `operands`.
    fn combine(&mut self, operands: &[Value], depth: u32, mut compute: impl FnMut(&[u64]) -> Option<u64>) -> Choices {
        let sets = operands.iter().map(|&operand| self.choices(operand, depth)).collect::<Option<Vec<_>>>()?;
        let count = sets.iter().try_fold(1usize, |count, set| count.checked_mul(set.len()))?;
        self.fuel = self.fuel.checked_sub(count)?;
        let mut numbers = vec![0; sets.len()];
        let results = (0..count).filter_map(|mut combination| {
            for (number, set) in numbers.iter_mut().zip(&sets) {
                (*number, combination) = (set[combination % set.len()], combination / set.len());
            }
            compute(&numbers)
        });
        Some(results.collect())
    }
}
