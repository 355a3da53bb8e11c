//! What the immediate of a [`Reduce`](Op::Reduce) or a [`Scan`](Op::Scan) names.

use crate::Op;

/// The operations on `B32`s that reductions are made of, each with its identity.
const COMBINERS: [(Op, u32); 13] = [
    (Op::Add, 0),
    (Op::Mul, 1),
    (Op::Xor, 0),
    (Op::FAdd, 0),
    (Op::FMul, 1f32.to_bits()),
    (Op::And, u32::MAX),
    (Op::Or, 0),
    (Op::MinU, u32::MAX),
    (Op::MaxU, 0),
    (Op::MinS, i32::MAX as u32),
    (Op::MaxS, i32::MIN as u32),
    (Op::FMin, f32::INFINITY.to_bits()),
    (Op::FMax, f32::NEG_INFINITY.to_bits()),
];

/// An operation that combines the terms of lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Combiner(u8);

impl Combiner {
    /// The combiner that `op` is, if it is one.
    #[inline]
    pub fn of_op(op: Op) -> Option<Self> {
        COMBINERS.iter().position(|&(other, _)| other == op).map(|index| Self(index as u8))
    }

    /// The combiner and the span in `imm`.
    pub const fn split(imm: u32) -> (Self, Span) {
        (Self(imm as u8), [Span::Whole, Span::Inclusive, Span::Exclusive][imm as usize >> 8])
    }

    /// The immediate for this over `span`.
    pub const fn imm(self, span: Span) -> u32 {
        self.0 as u32 | (span as u32) << 8
    }

    /// Its operation.
    pub const fn op(self) -> Op {
        COMBINERS[self.0 as usize].0
    }

    /// What it makes of no terms.
    pub const fn identity(self) -> u32 {
        COMBINERS[self.0 as usize].1
    }

    /// Whether a term of `bits` changes nothing, but for the sign of a float sum that is zero.
    pub fn is_neutral(self, bits: u32) -> bool {
        bits == self.identity() || (self.op() == Op::FAdd && bits == (-0f32).to_bits())
    }

    /// Whether a term may be taken twice.
    pub const fn is_idempotent(self) -> bool {
        !matches!(self.op(), Op::Add | Op::Mul | Op::Xor | Op::FAdd | Op::FMul)
    }
}

/// The lanes whose terms a lane combines, numbered as SPIR-V's group operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Span {
    /// All.
    Whole,
    /// Those below it, and itself.
    Inclusive,
    /// Those below it.
    Exclusive,
}

impl Span {
    /// Those of `lane` in a wave of `wave` lanes, a bit each.
    pub const fn lanes(self, lane: usize, wave: usize) -> u64 {
        match self {
            Self::Whole => u64::MAX >> (64 - wave),
            Self::Inclusive => u64::MAX >> (63 - lane),
            Self::Exclusive => (1 << lane) - 1,
        }
    }
}
