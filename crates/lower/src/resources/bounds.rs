//! How large and how aligned each 32-bit value of a wave program is.
//!
//! Loop phis are first assumed to be as aligned as what enters them, and the pass repeats until that holds.

use wavelift_ir::{Func, Inst, Op, Traits, Ty, Value};
use wavelift_isa::state::{ShaderState, Stage};

/// The passes after which loop phis are assumed to have no alignment.
const PASSES: u32 = 4;

/// What holds for a number in every lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Bound {
    pub max: u32,
    /// The number of low bits that are 0, counted up to 4.
    pub zeros: u32,
}

impl Bound {
    pub const ANY: Self = Self { max: u32::MAX, zeros: 0 };

    /// For a number that has no bits but these.
    #[inline]
    pub fn of_bits(bits: u32) -> Self {
        Self { max: bits, zeros: (bits | 16).trailing_zeros() }
    }

    #[inline]
    fn new(max: u64, zeros: u32) -> Self {
        Self { max: u32::try_from(max).unwrap_or(u32::MAX), zeros: zeros.min(4) }
    }

    #[inline]
    pub fn plus(self, other: Self) -> Self {
        Self::new(u64::from(self.max) + u64::from(other.max), self.zeros.min(other.zeros))
    }

    #[inline]
    pub fn times(self, other: Self) -> Self {
        Self::new(u64::from(self.max) * u64::from(other.max), self.zeros + other.zeros)
    }

    #[inline]
    pub fn either(self, other: Self) -> Self {
        Self { max: self.max.max(other.max), zeros: self.zeros.min(other.zeros) }
    }
}

/// The bound of every value.
pub(super) fn find(func: &Func, state: &ShaderState) -> Vec<Bound> {
    let (mut bounds, mut open) = (vec![Bound::ANY; func.insts.len()], vec![0; func.insts.len()]);
    // Most values are known from their bits alone. The others are listed, with no branch to mispredict.
    let mut count = 0;
    for (at, ((inst, note), bound)) in func.insts.iter().zip(&func.notes).zip(&mut bounds).enumerate() {
        let is_leaf = inst.op.is(Traits::FLOAT) | matches!(inst.op, Op::Const | Op::Extract | Op::UserData);
        let is_open = (inst.ty == Ty::B32) & !is_leaf;
        *bound = Bound::of_bits(note.maybe_set);
        bound.zeros = if is_open { 4 } else { bound.zeros };
        open[count] = at as u32;
        count += usize::from(is_open);
    }
    for pass in 0.. {
        for at in open[..count].iter().map(|&at| at as usize) {
            let (inst, known) = (&func.insts[at], Bound::of_bits(func.notes[at].maybe_set));
            let found = transfer(func, state, inst, &bounds);
            let is_abandoned = pass == PASSES && inst.op == Op::Phi && inst.aux == 1;
            let zeros = if is_abandoned { 0 } else { known.zeros.max(found.zeros) };
            bounds[at] = Bound { max: known.max.min(found.max), zeros };
        }
        let loops = func.constructs.iter().filter(|construct| construct.entries > 1);
        let mut phis = loops.flat_map(|construct| func.phis(construct.start)).filter(|&phi| func[phi].ty == Ty::B32);
        let holds =
            |phi: Value| func.args(phi).iter().all(|edge| bounds[edge.index()].zeros >= bounds[phi.index()].zeros);
        if pass == PASSES || phis.all(holds) {
            break;
        }
    }
    bounds
}

#[inline]
fn transfer(func: &Func, state: &ShaderState, inst: &Inst, bounds: &[Bound]) -> Bound {
    let operand = |index: usize| bounds[inst.args[index].index()];
    let count = || func.as_u32(inst.args[1]).map(|count| count & 31);
    match inst.op {
        Op::Add => operand(0).plus(operand(1)),
        Op::Mul => operand(0).times(operand(1)),
        Op::Sub | Op::MinS | Op::MaxS => Bound { max: u32::MAX, ..operand(0).either(operand(1)) },
        Op::Or | Op::Xor => {
            let filled = u32::MAX.checked_shr((operand(0).max | operand(1).max).leading_zeros()).unwrap_or(0);
            let sum = operand(0).plus(operand(1));
            Bound { max: sum.max.min(filled), ..sum }
        }
        Op::And => Bound { max: operand(0).max.min(operand(1).max), zeros: operand(0).zeros.max(operand(1).zeros) },
        Op::MinU => Bound { max: operand(0).max.min(operand(1).max), ..operand(0).either(operand(1)) },
        Op::MaxU => operand(0).either(operand(1)),
        Op::Select | Op::Merge => operand(1).either(operand(2)),
        Op::Shl => operand(0).times(count().map_or(Bound::ANY, |count| Bound::of_bits(1 << count))),
        Op::Shr => Bound { max: operand(0).max >> count().unwrap_or(0), zeros: 0 },
        // The low bits of a field from bit 0 are those of its source.
        Op::FieldU | Op::FieldS if inst.args[1] == Value::ZERO => {
            Bound { max: if inst.op == Op::FieldU { operand(0).max } else { u32::MAX }, ..operand(0) }
        }
        Op::Phi => {
            let all =
                func.pool[inst.list()].iter().fold(Bound::of_bits(0), |all, edge| all.either(bounds[edge.index()]));
            Bound { max: if inst.aux == 1 { u32::MAX } else { all.max }, ..all }
        }
        Op::Lo => match func.matches(inst.args[0], Op::Shl).and_then(|[_, count, _]| func.as_u32(count)) {
            Some(count) => Bound::new(u64::MAX, count & 63),
            None => Bound::ANY,
        },
        Op::LocalId => match &state.stage {
            Stage::Compute(compute) => compute
                .workgroup_size
                .map_or(Bound::ANY, |size| Bound { max: u32::from(size[inst.imm() as usize]) - 1, zeros: 0 }),
            _ => Bound::ANY,
        },
        _ => Bound::ANY,
    }
}
