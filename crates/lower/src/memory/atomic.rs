//! Atomics. Those that SPIR-V lacks are a loop around a comparing swap.

use wavelift_ir::image::concat;
use wavelift_ir::{Op, Ty, Value};
use wavelift_isa::AtomicOp;
use wavelift_isa::state::Stage;

use super::{Place, Site, Space, Words};
use crate::error::Lowered;
use crate::{Feature, LowerCause, Lowering};

impl Lowering<'_> {
    /// An atomic on `bytes`, which is checked as a whole and taken to be aligned. Out of range it gives 0.
    pub(super) fn atomic(
        &mut self,
        mask: Value,
        site: &Site,
        op: AtomicOp,
        bytes: u32,
        data: &[Value],
    ) -> Lowered<Words> {
        Ok(match *site {
            Site::Span(span) => {
                if span.space == Space::Shared && bytes == 8 && !self.host.has(Feature::SharedLayout) {
                    return Err(LowerCause::Missing(Feature::SharedLayout));
                }
                let is_array = matches!(span.space, Space::Shared | Space::Private);
                let mask = self.in_range(mask, &span, if is_array { bytes - 4 } else { 0 });
                let index = self.b.shr(span.position, bytes.ilog2());
                self.update(mask, span.space, &[index], op, bytes, data)
            }
            Site::Pointer([lo, hi, step, count]) => {
                let in_range = self.b.ne(count, 0);
                let (mask, space) = (self.b.and(mask, in_range), self.paged());
                let lo = self.b.and(lo, !(bytes - 1));
                self.update(mask, space, &[lo, hi, step, count], op, bytes, data)
            }
        })
    }

    /// An atomic on the element that `address` selects.
    pub(super) fn update(
        &mut self,
        mask: Value,
        space: Space,
        address: &[Value],
        op: AtomicOp,
        bytes: u32,
        data: &[Value],
    ) -> Words {
        if space != Space::Private {
            return self.atomically(mask, op, bytes == 8, data, &mut |lowering, mask, op, data| {
                let place = Place { space, atomic: Some(op) };
                lowering.host_access(Op::HostAtomic, place, bytes, &concat(&[&[mask], address, data]))
            });
        }
        let (place, first) = (Place { space, atomic: None }, self.b.mul(address[0], bytes / 4));
        let indices: Words = (0..bytes / 4).map(|word| self.b.add(first, word)).collect();
        let old: Words = indices.iter().map(|&at| self.host_access(Op::HostLoad, place, 4, &[mask, at])[0]).collect();
        let number = self.number(&old);
        let new = self.combine(op, number, data);
        for (at, word) in indices.into_iter().zip(self.words_of(new)) {
            self.host_access(Op::HostStore, place, 4, &[mask, at, word]);
        }
        old
    }

    /// Does `op` through `native`, which is given a mask, an operation that SPIR-V has, and its words.
    pub(crate) fn atomically(
        &mut self,
        mut mask: Value,
        op: AtomicOp,
        is_wide: bool,
        data: &[Value],
        native: &mut impl FnMut(&mut Self, Value, AtomicOp, &[Value]) -> Words,
    ) -> Words {
        use AtomicOp::*;
        if matches!(op, Swap | CmpSwap | Add | Sub | SMin | UMin | SMax | UMax | And | Or | Xor) {
            return native(self, mask, op, data);
        }
        // What an atomic gives a helper invocation is undefined, so there the loop might never end.
        if matches!(self.state.stage, Stage::Pixel(_)) {
            let covered = self.b.input(Op::Covered, Ty::Bool, 0, 1);
            mask = self.b.and(mask, covered);
        }
        let zero = self.b.constant(if is_wide { Ty::B64 } else { Ty::B32 }, 0);
        let [old] = self.repeat([zero], |lowering, [guess]| {
            let new = lowering.combine(op, guess, data);
            let operands = concat(&[&lowering.words_of(new), &lowering.words_of(guess)]);
            let found = native(lowering, mask, CmpSwap, &operands);
            let found = lowering.number(&found);
            ([found], lowering.b.ne(found, guess))
        });
        self.words_of(old)
    }

    fn number(&mut self, words: &[Value]) -> Value {
        if let [lo, hi] = *words { self.b.pack(lo, hi) } else { words[0] }
    }

    fn words_of(&mut self, number: Value) -> Words {
        if self.b[number].ty == Ty::B64 { Words::from(&self.b.halves(number)) } else { Words::from(&[number]) }
    }

    /// What `op` leaves in memory that held `old`.
    fn combine(&mut self, op: AtomicOp, old: Value, words: &[Value]) -> Value {
        let (ty, size) = (self.b[old].ty, words.len() / op.operands());
        let (data, other) = (self.number(&words[..size]), self.number(&words[words.len() - size..]));
        let b = &mut *self.b;
        let [zero, one] = [0, 1].map(|bits| b.constant(ty, bits));
        // Floats are ordered, and told from NaNs, by their bits, so that no float mode has a say.
        let infinity = b.constant(ty, if ty == Ty::B64 { 0x7ff << 52 } else { 0xff << 23 });
        let [(old_is_nan, old_rank), (is_nan, rank)] = [old, data].map(|bits| {
            let (magnitude, is_negative) = (b.op1(Op::FAbs, bits), b.lt_s(bits, zero));
            let below_zero = b.not(magnitude);
            (b.lt_u(infinity, magnitude), b.select(is_negative, below_zero, magnitude))
        });
        let (condition, chosen, otherwise) = match op {
            AtomicOp::Swap => return data,
            AtomicOp::Add => return b.add(old, data),
            AtomicOp::Sub => return b.sub(old, data),
            AtomicOp::RSub => return b.sub(data, old),
            AtomicOp::SMin => return b.op2(Op::MinS, old, data),
            AtomicOp::SMax => return b.op2(Op::MaxS, old, data),
            AtomicOp::UMin => return b.min_u(old, data),
            AtomicOp::UMax => return b.max_u(old, data),
            AtomicOp::And => return b.and(old, data),
            AtomicOp::Or => return b.or(old, data),
            AtomicOp::Xor => return b.xor(old, data),
            AtomicOp::FAdd => return b.fadd(old, data),
            AtomicOp::MskOr => {
                let kept = b.not(data);
                let kept = b.and(old, kept);
                return b.or(kept, other);
            }
            AtomicOp::CondSwap => {
                let ([old, data], [low, high]) = ([old, data].map(|whole| b.halves(whole)), [0, 1]);
                let [low, high] = [low, high].map(|half| {
                    let (is_chosen, bits) = (b.lt_s(data[half], 0), b.and(data[half], u32::MAX >> 1));
                    b.select(is_chosen, bits, old[half])
                });
                return b.pack(low, high);
            }
            AtomicOp::CmpSwap => (b.eq(old, other), data, old),
            AtomicOp::FCmpSwap => {
                let (same, is_number, either) = (b.eq(old, other), b.not(old_is_nan), b.or(old, other));
                let (same, magnitudes) = (b.and(same, is_number), b.op1(Op::FAbs, either));
                let are_zeros = b.eq(magnitudes, zero);
                (b.or(same, are_zeros), data, old)
            }
            AtomicOp::CSub => (b.lt_u(old, data), zero, b.sub(old, data)),
            AtomicOp::Wrap => (b.lt_u(old, data), b.add(old, other), b.sub(old, data)),
            AtomicOp::Inc => (b.lt_u(old, data), b.add(old, one), zero),
            AtomicOp::Dec => {
                let less = b.sub(old, one);
                (b.lt_u(less, data), less, data)
            }
            AtomicOp::FMin | AtomicOp::FMax => {
                let beats = if op == AtomicOp::FMin { b.lt_s(rank, old_rank) } else { b.lt_s(old_rank, rank) };
                let (wins, is_number) = (b.or(beats, old_is_nan), b.not(is_nan));
                (b.and(wins, is_number), data, old)
            }
        };
        b.select(condition, chosen, otherwise)
    }
}
