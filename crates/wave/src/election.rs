//! Gives an atomic that one lane does for all back to each of them.
//!
//! Compilers turn an atomic on a uniform address into a reduction, and elect one lane to apply it. Where the old value
//! is unused, memory ends the same if each lane applies its own term, and then no lane looks at another.

use wavelift_ir::reduce::Combiner;
use wavelift_ir::{Class, Func, Op, Value};

use crate::reductions::is_neutral_outside;
use crate::{Masks, Set};

fn is_ballot(func: &Func, bits: Value, mask: Value, half: u32) -> bool {
    func.matches(bits, Op::Ballot) == Some([mask, Value::UNDEF, Value(half)])
}

/// Whether `value` is `op` of one half of `mask`.
fn is_of_half(func: &Func, value: Value, op: Op, mask: Value, half: u32) -> bool {
    func.matches(value, op).is_some_and(|[bits, ..]| is_ballot(func, bits, mask, half))
}

/// Whether the number with the halves `lo` and `hi` has just the first lane of `mask`.
fn is_first_of(func: &Func, [lo, hi]: [Value; 2], mask: Value, lanes: u32) -> Option<bool> {
    if lanes == 32 {
        let [one, index, _] = func.matches(lo, Op::Shl)?;
        return Some(one == Value::ONE && is_of_half(func, index, Op::FindLsb, mask, 0));
    }
    let [whole, ..] = func.matches(lo, Op::Lo).filter(|&args| func.matches(hi, Op::Hi) == Some(args))?;
    let [one, index, _] = func.matches(whole, Op::Shl)?;
    let [lower, upper, _] = func.matches(index, Op::MinU)?;
    let [upper, offset, _] = func.matches(upper, Op::Or)?;
    Some(
        (func.as_const(one), func.as_const(offset)) == (Some(1), Some(32))
            && is_of_half(func, lower, Op::FindLsb, mask, 0)
            && is_of_half(func, upper, Op::FindLsb, mask, 1),
    )
}

/// The mask of which `elected` is the first lane, in a wave of `lanes`.
#[inline]
pub fn electorate(func: &Func, elected: Value, lanes: u32) -> Option<Value> {
    if let Some([lo, hi, _]) = func.matches(elected, Op::LaneBit) {
        return (lo == Value::ONE && (lanes == 32 || hi == Value::ZERO)).then_some(Value::TRUE);
    }
    let [mask, choice, _] = func.matches(elected, Op::And)?;
    let [lo, hi, _] = func.matches(choice, Op::LaneBit)?;
    is_first_of(func, [lo, hi], mask, lanes)?.then_some(mask)
}

fn is_count(func: &Func, value: Value, mask: Value, lanes: u32) -> bool {
    let counts = |value, half| is_of_half(func, value, Op::BitCount, mask, half);
    if lanes == 32 {
        counts(value, 0)
    } else {
        func.matches(value, Op::Add).is_some_and(|[a, b, _]| counts(a, 0) && counts(b, 1))
    }
}

/// What each lane of `mask` adds to `total`.
fn term(func: &Func, masks: &mut Masks, total: Value, mask: Value, combiner: Combiner, lanes: u32) -> Option<Value> {
    let [a, b, _] = func[total].args;
    let counts = |value| combiner.op() == Op::Add && is_count(func, value, mask, lanes);
    match func[total].op {
        Op::Reduce if Combiner::split(func[total].imm()).0 == combiner => {
            let voters = masks.of(func, mask);
            (voters == Set::ALL || is_neutral_outside(func, masks, a, voters, combiner)).then_some(a)
        }
        _ if counts(total) => Some(Value::ONE),
        Op::Mul if counts(a) && func[b].class <= Class::Uniform => Some(b),
        Op::Mul if counts(b) && func[a].class <= Class::Uniform => Some(a),
        _ => (combiner.is_idempotent() && func[total].class <= Class::Uniform).then_some(total),
    }
}

/// Rewrites the 32-bit `atomic`, whose result is unused, if it is an elected lane's.
pub(crate) fn spread(func: &mut Func, masks: &mut Masks, atomic: Value, combiner: Combiner, lanes: u32) {
    let [elected, place @ .., total] = func.args(atomic) else { return };
    if let Some(mask) = electorate(func, *elected, lanes)
        && place.iter().all(|&word| func[word].class <= Class::Uniform)
        && let Some(term) = term(func, masks, *total, mask, combiner, lanes)
        && let [elected, .., total] = func.args_mut(atomic)
    {
        (*elected, *total) = (mask, term);
    }
}
