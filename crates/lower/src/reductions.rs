//! Reductions and scans, from the subgroup's own.

use smallvec::SmallVec;
use wavelift_ir::reduce::{Combiner, Span};
use wavelift_ir::{Inst, Op, Ty, Value};

use crate::{Feature, Lowering};

type Parts = SmallVec<Value, 8>;

impl Lowering<'_> {
    /// Lowers the `Reduce` or the `Scan` that is `value`.
    pub(crate) fn reduction(&mut self, value: Value, inst: &Inst) {
        let (combiner, span) = Combiner::split(inst.imm());
        let parts = match self.geometry.has_phantoms {
            true => self.among_invocations(combiner, span, inst.args[0], self.full_width(value)),
            false => self.among_slices(combiner, span, inst.args[0]),
        };
        self.set_parts(value, &parts);
    }

    /// The terms of phantoms are neutral, but a scan still has results in them.
    fn among_invocations(&mut self, combiner: Combiner, span: Span, terms: Value, width: u32) -> Parts {
        let mut own = self.part(terms, 1, 0);
        if matches!(combiner.op(), Op::FMin | Op::FMax) {
            // The host has no result for nothing but NaNs.
            own = self.b.op2(combiner.op(), own, combiner.identity());
        }
        if width == 1 {
            return Parts::from(&[self.combined(combiner, span, own)]);
        }
        let invocation = self.own_lane();
        let in_lane = |lane| {
            let counts = self.b.lt_u(invocation, lane + u32::from(span == Span::Inclusive));
            let term = self.b.select(counts, own, combiner.identity());
            self.combined(combiner, Span::Whole, term)
        };
        (0..width).map(in_lane).collect()
    }

    fn among_slices(&mut self, combiner: Combiner, span: Span, terms: Value) -> Parts {
        let (mut parts, mut earlier) = (Parts::new(), None);
        for slice in 0..self.geometry.slices {
            let mut total = self.stored(terms, slice);
            if span != Span::Whole {
                let within = self.combined(combiner, span, total);
                parts.push(earlier.map_or(within, |earlier| self.b.op2(combiner.op(), earlier, within)));
                total = self.combined(combiner, Span::Whole, total);
            }
            earlier = Some(earlier.map_or(total, |earlier| self.b.op2(combiner.op(), earlier, total)));
        }
        parts.extend(earlier.filter(|_| span == Span::Whole).map(|terms| self.combined(combiner, span, terms)));
        parts
    }

    /// `term` combined over the invocations of the wave.
    fn combined(&mut self, combiner: Combiner, span: Span, term: Value) -> Value {
        if !self.host.has(Feature::SubgroupArithmetic) || self.geometry.subgroup == 1 {
            return self.combined_by_shuffles(combiner, span, term);
        }
        let invocation = self.invocation();
        let own = self.b.shr(invocation, self.geometry.wave.ilog2());
        let of_wave = |wave| {
            let is_in_wave = self.b.eq(own, wave);
            let term = self.b.select(is_in_wave, term, combiner.identity());
            self.b.add_inst(Inst::new(Op::SubgroupCombine, Ty::B32, &[term]).with_imm(combiner.imm(span)))
        };
        let by_wave: Parts = (0..self.geometry.subgroup.div_ceil(self.geometry.wave)).map(of_wave).collect();
        self.pick(&by_wave, own)
    }

    fn combined_by_shuffles(&mut self, combiner: Combiner, span: Span, term: Value) -> Value {
        let (present, own, identity) = (self.present(), self.own_lane(), self.b.const32(combiner.identity()));
        let end = match span {
            Span::Whole => Value::ONES,
            Span::Inclusive => self.b.add(own, 1),
            Span::Exclusive => own,
        };
        (0..self.geometry.span()).fold(identity, |so_far, lane| {
            let lane = self.b.const32(lane);
            let (is_present, is_spanned) = (self.bit(&present, lane), self.b.lt_u(lane, end));
            let (counts, theirs) = (self.b.and(is_present, is_spanned), self.fetch(term, lane));
            let theirs = self.b.select(counts, theirs, identity);
            self.b.op2(combiner.op(), so_far, theirs)
        })
    }
}
