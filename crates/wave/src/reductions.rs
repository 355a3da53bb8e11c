//! Raises the reductions and scans that compilers build from shuffles to one operation each.
//!
//! No sequence is matched. Each value that is built from a shuffle by constants is described by the set of lanes whose
//! term it has combined, lane by lane, and one whose sets are those of a reduction or a scan is replaced in place. The
//! steps that led to it are then dead. A shader with no shuffle costs nothing.

use std::array::from_fn;

use rustc_hash::FxHashMap;
use wavelift_ir::eval::eval;
use wavelift_ir::reduce::{Combiner, Span};
use wavelift_ir::{Class, FloatMode, Func, Inst, Op, Traits, Ty, Value};

use crate::{Launch, Masks, Set, StageKind};

/// How many operations deep a constant of each lane is evaluated.
const DEPTH: u32 = 7;
/// How many descriptions are kept, which is more than the interleaved steps of a vector's reduction need.
const WINDOW: usize = 128;

/// A number for each lane.
type Lanes = [u32; 64];

/// What one lane of a value holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Held {
    /// The terms of these lanes, combined.
    Terms(u64),
    Constant(u32),
    Other,
}

/// A value that is built from the lanes of `source`.
#[derive(Clone, Copy, Debug)]
struct Partial {
    value: Value,
    source: Value,
    /// How the terms are combined, once any are.
    combiner: Option<Combiner>,
    /// Whether its steps are over, so that what uses it is something else.
    is_result: bool,
    lanes: [Held; 64],
}

impl Partial {
    /// The span of the scan or the reduction that this is in a wave of `wave` lanes.
    fn span(&self, wave: usize) -> Option<Span> {
        let combiner = self.combiner?;
        [Span::Whole, Span::Inclusive, Span::Exclusive].into_iter().find(|span| {
            (0..wave).all(|lane| match span.lanes(lane, wave) {
                0 => matches!(self.lanes[lane], Held::Constant(bits) if combiner.is_neutral(bits)),
                lanes => self.lanes[lane] == Held::Terms(lanes),
            })
        })
    }
}

/// The pass, with memory that is reused between shaders.
#[derive(Debug, Default)]
pub(crate) struct Reductions {
    /// The latest values that were described, in order.
    partials: Vec<Partial>,
    /// Values that depend on the lane's index alone. Most routes serve many shuffles.
    constants: FxHashMap<Value, Option<Lanes>>,
}

impl Reductions {
    /// Raises what follows the shuffle `first` in the lifter's output.
    pub fn run(&mut self, func: &mut Func, first: Value, masks: &mut Masks, launch: Launch) {
        self.partials.clear();
        self.constants.clear();
        for value in func.values().skip(first.index()) {
            let Some(mut partial) = self.describe(func, value) else { continue };
            if let (Some(span), Some(combiner)) = (partial.span(launch.lanes as usize), partial.combiner)
                && can_raise(func, masks, launch, partial.source, combiner)
            {
                let (op, class) =
                    if span == Span::Whole { (Op::Reduce, Class::Uniform) } else { (Op::Scan, Class::Lane) };
                func[value] = Inst { class, ..Inst::new(op, Ty::B32, &[partial.source]).with_imm(combiner.imm(span)) };
                partial.is_result = span != Span::Inclusive;
            }
            if self.partials.len() == 2 * WINDOW {
                self.partials.drain(..WINDOW);
            }
            self.partials.push(partial);
        }
    }

    fn find(&self, value: Value) -> Option<&Partial> {
        self.partials.binary_search_by_key(&value, |partial| partial.value).ok().map(|index| &self.partials[index])
    }

    /// The value in each lane of something that depends on the lane's index alone.
    fn constant(&mut self, func: &Func, value: Value, depth: u32) -> Option<Lanes> {
        let inst = &func[value];
        match inst.op {
            _ if inst.ty == Ty::B64 => return None,
            Op::Const => return Some([inst.bits() as u32; 64]),
            Op::LaneId => return Some(from_fn(|lane| lane as u32)),
            Op::LaneBit => {
                let bits = func.as_const(inst.args[0])? | func.as_const(inst.args[1])? << 32;
                return Some(from_fn(|lane| (bits >> lane & 1) as u32));
            }
            op if !op.is(Traits::ALU) || depth == 0 => return None,
            _ if let Some(&known) = self.constants.get(&value) => return known,
            _ => {}
        }
        let mut operands = [[0; 64]; 3];
        let is_known = operands
            .iter_mut()
            .zip(func.args(value))
            .all(|(lanes, &operand)| self.constant(func, operand, depth - 1).map(|known| *lanes = known).is_some());
        let in_lane = |lane: usize| eval(inst, func[inst.args[0]].ty, from_fn(|index| operands[index][lane].into()));
        let lanes = is_known.then(|| from_fn(|lane| in_lane(lane) as u32));
        if self.constants.len() == 2 * WINDOW {
            self.constants.clear();
        }
        self.constants.insert(value, lanes);
        lanes
    }

    /// The lanes of `value` in terms of `source`.
    fn lanes(&self, func: &Func, value: Value, source: Value, combiner: &mut Option<Combiner>) -> [Held; 64] {
        match self.find(value) {
            _ if value == source => from_fn(|lane| Held::Terms(1 << lane)),
            Some(known) if known.source == source && known.combiner.zip(*combiner).is_none_or(|(a, b)| a == b) => {
                *combiner = combiner.or(known.combiner);
                known.lanes
            }
            _ => [func.as_u32(value).filter(|_| value != Value::UNDEF).map_or(Held::Other, Held::Constant); 64],
        }
    }

    fn describe(&mut self, func: &Func, value: Value) -> Option<Partial> {
        let inst = &func[value];
        let [a, b, c] = inst.args;
        let mut combiner = Combiner::of_op(inst.op);
        let data = match inst.op {
            _ if inst.ty != Ty::B32 => return None,
            Op::Shuffle | Op::ReadLane => [a, a],
            Op::Select | Op::Merge => [b, c],
            Op::WriteLane => [a, b],
            _ => combiner.filter(|_| FloatMode(inst.aux).rounding() == 0).map(|_| [a, b])?,
        };
        // A register's old contents come last, and may be left from another reduction.
        let known = data.into_iter().filter_map(|operand| self.find(operand)).max_by_key(|partial| partial.value);
        let source = match known {
            Some(known) if inst.op == Op::ReadLane || !known.is_result => known.source,
            _ if inst.op == Op::Shuffle => a,
            _ => return None,
        };
        let control = match inst.op {
            Op::Shuffle | Op::ReadLane => self.constant(func, b, DEPTH)?,
            Op::Select | Op::Merge => self.constant(func, a, DEPTH)?,
            Op::WriteLane => self.constant(func, c, DEPTH)?,
            _ => [0; 64],
        };
        let [x, y] = data.map(|operand| self.lanes(func, operand, source, &mut combiner));
        let lanes: [Held; 64] = from_fn(|lane| match inst.op {
            Op::Shuffle | Op::ReadLane => x[control[lane] as usize % 64],
            Op::Select | Op::Merge if control[lane] != 0 => x[lane],
            Op::WriteLane if control[lane] as usize != lane => x[lane],
            Op::Select | Op::Merge | Op::WriteLane => y[lane],
            _ => combiner.map_or(Held::Other, |by| combine(by, x[lane], y[lane])),
        });
        let has_terms = lanes.iter().any(|held| matches!(held, Held::Terms(_)));
        has_terms.then_some(Partial { value, source, combiner, is_result: false, lanes })
    }
}

fn combine(combiner: Combiner, a: Held, b: Held) -> Held {
    match (a, b) {
        (Held::Constant(bits), other) | (other, Held::Constant(bits)) if combiner.is_neutral(bits) => other,
        (Held::Terms(a), Held::Terms(b)) if a & b == 0 || combiner.is_idempotent() => Held::Terms(a | b),
        _ => Held::Other,
    }
}

/// Floats depend on the order of their terms, which is fixed in compute. Elsewhere the rasteriser chooses it, but a
/// host cannot combine the lanes that it did not launch, so their terms must be neutral.
fn can_raise(func: &Func, masks: &mut Masks, launch: Launch, source: Value, combiner: Combiner) -> bool {
    if launch.stage == StageKind::Compute {
        return !combiner.op().is(Traits::FLOAT);
    }
    is_neutral_outside(func, masks, source, launch.launched, combiner)
}

/// Whether the terms in `source` change nothing but in `lanes`.
pub(crate) fn is_neutral_outside(
    func: &Func,
    masks: &mut Masks,
    mut source: Value,
    lanes: Set,
    combiner: Combiner,
) -> bool {
    let others = masks.without(Set::ALL, lanes);
    for _ in 0..4 {
        let Some([mask, new, old]) = func.matches(source, Op::Merge).or(func.matches(source, Op::Select)) else {
            break;
        };
        let mask = masks.of(func, mask);
        source = match () {
            () if masks.disjoint(mask, others) => old,
            () if masks.within(others, mask) => new,
            () => return false,
        };
    }
    source != Value::UNDEF && func.as_u32(source).is_some_and(|bits| combiner.is_neutral(bits))
}
