//! Loads and stores of any size and alignment in an array of words.
//!
//! Each dword of an access, or all of a narrower one, is a *unit* with its own range check. Units are merged where the
//! alignment shows that they pass or fail together.

use wavelift_ir::image::concat;
use wavelift_ir::{Op, Value};
use wavelift_isa::AtomicOp;

use super::{Place, Space, Words};
use crate::resources::{Bound, DescriptorType};
use crate::{Feature, Lowering};

/// A range check: the unit `n` bytes into the access passes if `at + n < below`, where nothing wraps.
#[derive(Clone, Copy)]
pub(super) struct Limit {
    pub at: Value,
    pub below: Value,
    /// The units of an aligned run of 2 to this power bytes pass or fail together.
    pub zeros: u32,
}

/// The bytes from `position` in a host array.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub space: Space,
    pub position: Value,
    /// What holds for the position.
    pub bound: Bound,
    pub limit: Option<Limit>,
}

impl Lowering<'_> {
    /// The lanes of `mask` whose unit at `first` is in range.
    #[inline]
    pub(super) fn in_range(&mut self, mask: Value, span: &Span, first: impl wavelift_ir::Operand) -> Value {
        let Some(Limit { at, below, .. }) = span.limit else { return mask };
        let room = self.saturating_sub(below, first);
        let passes = self.b.lt_u(at, room);
        self.b.and(mask, passes)
    }

    /// The index of the element of `size` at `first` bytes into the span. Both are aligned to it.
    #[inline]
    pub(super) fn element_index(&mut self, span: &Span, first: u32, size: u32) -> Value {
        let (mut position, mut bytes, shift) = (span.position, first, size.ilog2());
        // Where nothing wraps, the guest's scaling can be undone, and neighbouring accesses share the rest.
        let is_bounded = span.bound.max < 1 << 31;
        // An index times its stride must not pass 2^32, so an offset that may wrap is added first.
        if !is_bounded && span.limit.is_none() && first >= 1 << span.bound.zeros {
            (position, bytes) = (self.b.add(position, first), 0);
        }
        let constant = |lowering: &Self, op| {
            let [variable, other, _] = lowering.b.matches(position, op).filter(|_| is_bounded)?;
            Some((variable, lowering.b.as_u32(other)?))
        };
        if let Some((base, added)) = constant(self, Op::Add).filter(|&(_, added)| added % size == 0) {
            (position, bytes) = (base, bytes.wrapping_add(added));
        }
        let scaled =
            self.b.matches(position, Op::Shl).and_then(|[index, by, _]| Some((index, self.b.as_u32(by)? & 31)));
        let index = match scaled {
            Some((index, by)) if by >= shift && self.b.notes[index.index()].maybe_set.leading_zeros() >= by => {
                self.b.shl(index, by - shift)
            }
            _ => self.b.shr(position, shift),
        };
        self.b.add(index, bytes >> shift)
    }

    /// The size of the largest element that can serve the access from `first`, of which `rest` bytes remain.
    #[inline]
    fn element_size(&self, span: &Span, first: u32, rest: u32) -> u32 {
        let zeros = span.bound.zeros.min(span.limit.map_or(4, |limit| limit.zeros));
        let sizes = match span.space {
            _ if rest <= 4 => 4,
            Space::Binding(index)
                if self.program.bindings.list[usize::from(index)].ty == DescriptorType::UniformBuffer =>
            {
                4 | 16
            }
            Space::Shared if !self.host.has(Feature::SharedLayout) => 4,
            Space::Private => 4,
            _ => 4 | 8 | 16,
        };
        let is_aligned = |size: u32| size <= 1 << zeros && first.is_multiple_of(size);
        [16, 8].into_iter().find(|&size| sizes & size != 0 && size <= rest && is_aligned(size)).unwrap_or(4)
    }

    #[inline]
    fn load_element(&mut self, mask: Value, space: Space, index: Value, size: u32) -> Words {
        self.host_access(Op::HostLoad, Place { space, atomic: None }, size, &[mask, index])
    }

    /// The word of zeros after LDS, if the host has room for it.
    fn lds_zeros(&mut self) -> Option<u32> {
        let size = self.lds_bytes();
        let zeros = (size + 48 <= self.host.buffers.shared_bytes).then_some(size / 4);
        self.program.storage.zeros = zeros;
        zeros
    }

    /// Zero-extended words, which are 0 out of range.
    #[inline]
    pub(super) fn load_span(&mut self, mask: Value, span: &Span, bytes: u32) -> Words {
        let mut words = Words::new();
        if bytes < 4 || span.bound.zeros < 2 {
            words.extend((0..bytes).step_by(4).map(|first| self.load_unit(mask, span, first, bytes.min(4))));
            return words;
        }
        // LDS is quick to read, so lanes that do not need it read it too, and those out of range are steered to zeros.
        let (mask, clamp) = match (span.space, span.limit) {
            (Space::Shared, None) => (Value::TRUE, None),
            (Space::Shared, _) if let Some(zeros) = self.lds_zeros() => (Value::TRUE, Some(zeros)),
            _ => (mask, None),
        };
        while let first = 4 * words.len() as u32
            && first < bytes
        {
            // Arrays are padded, so three words can be read as four.
            let size = self.element_size(span, first, if bytes - first == 12 { 16 } else { bytes - first });
            let (mask, index) = match clamp {
                Some(zeros) => {
                    let (start, end) = (self.element_index(span, 0, size), 4 * zeros / size);
                    let start = self.b.min_u(start, end);
                    (mask, self.b.add(start, first / size))
                }
                None => (self.in_range(mask, span, first), self.element_index(span, first, size)),
            };
            words.extend(self.load_element(mask, span.space, index, size));
        }
        words.truncate(bytes as usize / 4);
        words
    }

    /// A unit that is narrow, or may lie across two words.
    fn load_unit(&mut self, mask: Value, span: &Span, first: u32, size: u32) -> Value {
        let (mask, position) = (self.in_range(mask, span, first), self.b.add(span.position, first));
        let (index, shift) = (self.b.shr(position, 2), self.bit_in_word(span.position));
        let low = self.load_element(mask, span.space, index, 4)[0];
        if size <= 1 << span.bound.zeros {
            return self.b.field(low, shift, 8 * size);
        }
        let last = self.b.add(position, size - 1);
        let index = self.b.shr(last, 2);
        let high = self.load_element(mask, span.space, index, 4)[0];
        let (low, high, rest) = (self.b.shr(low, shift), self.b.shl(high, 1), self.b.xor(shift, 31));
        let high = self.b.shl(high, rest);
        let word = self.b.or(low, high);
        self.b.field(word, 0, 8 * size)
    }

    fn bit_in_word(&mut self, position: Value) -> Value {
        let byte = self.b.and(position, 3);
        self.b.shl(byte, 3)
    }

    #[inline]
    pub(super) fn store_span(&mut self, mask: Value, span: &Span, bytes: u32, words: &[Value]) {
        let unit = bytes.min(4);
        if unit > 1 << span.bound.zeros {
            return self.store_unaligned(mask, span, bytes, words);
        } else if unit < 4 {
            let mask = self.in_range(mask, span, 0);
            return self.store_narrow(mask, span.space, span.position, unit, words[0]);
        }
        let mut first = 0;
        while first < bytes {
            let size = self.element_size(span, first, bytes - first);
            let head = [self.in_range(mask, span, first), self.element_index(span, first, size)];
            let operands = concat(&[&head, &words[first as usize / 4..][..size as usize / 4]]);
            self.host_access(Op::HostStore, Place { space: span.space, atomic: None }, size, &operands);
            first += size;
        }
    }

    /// A store that is nearly always aligned, though nothing proves it. Otherwise it goes byte by byte.
    fn store_unaligned(&mut self, mask: Value, span: &Span, bytes: u32, words: &[Value]) {
        let misalignment = self.b.and(span.position, bytes.min(4) - 1);
        let is_aligned = self.b.eq(misalignment, 0);
        let [] = self.branch(is_aligned, |lowering, is_aligned| {
            if is_aligned {
                let bound = Bound { zeros: bytes.min(4).ilog2(), max: u32::MAX };
                lowering.store_span(mask, &Span { bound, ..*span }, bytes, words);
                return [];
            }
            let [_] = lowering.repeat([Value::ZERO], |lowering, [byte]| {
                let (first, index) = (lowering.b.and(byte, !3), lowering.b.shr(byte, 2));
                let mut options = Words::from(words);
                options.resize(words.len().next_power_of_two(), words[0]);
                let (word, shift) = (lowering.pick(&options, index), lowering.bit_in_word(byte));
                let (data, position) = (lowering.b.shr(word, shift), lowering.b.add(span.position, byte));
                let mask = lowering.in_range(mask, span, first);
                lowering.store_narrow(mask, span.space, position, 1, data);
                let next = lowering.b.add(byte, 1);
                ([next], lowering.b.lt_u(next, bytes))
            });
            []
        });
    }

    /// Stores the low `size` bytes of `data`, and leaves the rest of their word to whichever lane stores that.
    fn store_narrow(&mut self, mask: Value, space: Space, position: Value, size: u32, data: Value) {
        let features = match space {
            Space::Binding(_) => Some([Feature::Storage8, Feature::Storage16]),
            Space::Shared if self.host.has(Feature::SharedLayout) => {
                Some([Feature::SharedLayout8, Feature::SharedLayout16])
            }
            _ => None,
        };
        if features.is_some_and(|features| self.host.has(features[size as usize - 1])) {
            let index = self.b.shr(position, size.ilog2());
            self.host_access(Op::HostStore, Place { space, atomic: None }, size, &[mask, index, data]);
            return;
        }
        let (index, shift, data) =
            (self.b.shr(position, 2), self.bit_in_word(position), self.b.field(data, 0, 8 * size));
        let operands = [self.b.shl((1 << (8 * size)) - 1, shift), self.b.shl(data, shift)];
        self.update(mask, space, &[index], AtomicOp::MskOr, 4, &operands);
    }
}
