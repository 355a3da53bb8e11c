//! Accesses through a buffer descriptor: to a binding where the key has one, and else through the page table.

use wavelift_ir::{Inst, Op, Value};
use wavelift_isa::descriptor::RangeCheck;
use wavelift_isa::memory::Access;

use super::element::{Element, IDENTITY};
use super::span::{Limit, Span};
use super::{Site, Space, Words};
use crate::Lowering;
use crate::error::Lowered;
use crate::resources::{Bound, BufferKey, DescriptorType, MAX_RANGE, Resource, Route};

/// One lane's access.
#[derive(Clone, Copy)]
struct Request<'a> {
    access: Access,
    /// Its size, or its number of components.
    bytes: u32,
    index: Value,
    offset: Value,
    soffset: Value,
    /// What holds for those three.
    bounds: [Bound; 3],
    data: &'a [Value],
}

/// Where a request goes, and the lanes in which it is in range as a whole.
type Located = (Site, Value);

impl Lowering<'_> {
    #[inline]
    pub(super) fn buffer_operation(&mut self, value: Value, inst: &Inst, args: &[Value]) -> Lowered<Value> {
        let bound = |operand: usize| self.resources.bounds[self.wave.func.args(value)[operand].index()];
        let (mask, descriptor, mut request) = if inst.op == Op::ScalarBufferLoad {
            let (access, none) = (Access { scalar: true, ..Access::default() }, Bound::of_bits(0));
            let (index, soffset, bounds) = (Value::ZERO, Value::ZERO, [none, bound(4), none]);
            let bytes = 4 * u32::from(inst.aux);
            (Value::TRUE, &args[..4], Request { access, bytes, index, offset: args[4], soffset, bounds, data: &[] })
        } else {
            let (access, bytes, bounds) = (Access::from_bits(inst.imm()), inst.aux.into(), [5, 6, 7].map(bound));
            let (index, offset, soffset, data) = (args[5], args[6], args[7], &args[8..]);
            (args[0], &args[1..5], Request { access, bytes, index, offset, soffset, bounds, data })
        };
        if request.access.scalar && request.bounds[1].zeros < 2 {
            (request.offset, request.bounds[1].zeros) = (self.b.and(request.offset, !3), 2);
        }
        let words = match self.resources.slot(value, 0) {
            Some(slot) => self.known_buffer(mask, slot, &request)?,
            None => self.computed_buffer(mask, std::array::from_fn(|word| descriptor[word]), &request)?,
        };
        Ok(self.tuple(&words))
    }

    #[inline]
    fn known_buffer(&mut self, mask: Value, slot: u32, request: &Request<'_>) -> Lowered<Words> {
        let (key, first) = (BufferKey(self.key.words[slot as usize]), self.buffer_constants[slot as usize]);
        let element = request.access.formatted.then(|| {
            let last = self.b.const32(key.descriptor().0[3]);
            self.buffer_element(request, last)
        });
        let located = match key.route() {
            Route::Empty => {
                let span = Span { space: Space::Private, position: Value::ZERO, bound: Bound::of_bits(0), limit: None };
                (Site::Span(span), Value::FALSE)
            }
            Route::Private => self.private_buffer(request, element.as_ref()),
            Route::Paged => {
                let [lo, hi, records] = [0, 1, 2].map(|word| self.draw_constant(first + word));
                let [_, layout, _, last] = key.descriptor().0.map(|word| self.b.const32(word));
                let layout = if request.access.scalar { hi } else { layout };
                self.decoded_buffer([lo, hi], layout, records, last, request, element.as_ref())
            }
            Route::Storage | Route::Uniform => self.bound_buffer(slot, key, request),
        };
        self.serve(mask, located, request, element.as_ref())
    }

    /// An access through a descriptor that only the GPU knows.
    fn computed_buffer(&mut self, mask: Value, words: [Value; 4], request: &Request<'_>) -> Lowered<Words> {
        let [lo, second, records, last] = words;
        let element = request.access.formatted.then(|| self.buffer_element(request, last));
        let (swizzles, adds_lane) = (self.flag(second, 31), self.flag(last, 23));
        let can_be_private = self.state.scratch_bytes > 0 && !request.access.scalar;
        let is_private = if can_be_private { self.b.and(swizzles, adds_lane) } else { Value::FALSE };
        let is_global = self.b.not(is_private);
        let located = self.decoded_buffer([lo, second], second, records, last, request, element.as_ref());
        let lanes = self.b.and(mask, is_global);
        let mut words = self.serve(lanes, located, request, element.as_ref())?;
        if is_private != Value::FALSE {
            let (located, lanes) = (self.private_buffer(request, element.as_ref()), self.b.and(mask, is_private));
            let private = self.serve(lanes, located, request, element.as_ref())?;
            words.iter_mut().zip(private).for_each(|(word, other)| *word = self.b.select(is_private, other, *word));
        }
        Ok(words)
    }

    /// Whether bit `index` of `word` is set.
    pub(crate) fn flag(&mut self, word: Value, index: u32) -> Value {
        let bit = self.b.and(word, 1 << index);
        self.b.ne(bit, 0)
    }

    /// The element of a formatted access through a descriptor whose last word is `last`.
    fn buffer_element(&mut self, request: &Request<'_>, last: Value) -> Element {
        let (format, selects) = match request.access.format {
            Some(format) => (self.b.const32(format.0.into()), self.b.const32(IDENTITY)),
            None => (self.b.field(last, 12, 7), last),
        };
        self.element(format, selects)
    }

    /// The most bytes that a request moves.
    fn extent_of(&self, request: &Request<'_>, element: Option<&Element>) -> u32 {
        element.map_or(request.bytes, |element| self.b.as_u32(element.bytes).unwrap_or(16))
    }

    #[inline]
    fn serve(
        &mut self,
        mask: Value,
        located: Located,
        request: &Request<'_>,
        element: Option<&Element>,
    ) -> Lowered<Words> {
        let (mut site, mut passes) = located;
        let Some(element) = element else {
            let mask = self.b.and(mask, passes);
            return self.transfer(mask, &site, request.bytes, request.access.atomic, request.data);
        };
        // An element is checked as a whole.
        if let Site::Span(span) = &mut site
            && span.space != Space::Private
        {
            passes = self.in_range(passes, span, 0);
            span.limit = None;
        }
        let (bytes, mask) = (self.extent_of(request, Some(element)), self.b.and(mask, passes));
        let mut words = [Value::ZERO; 4];
        if request.data.is_empty() {
            let loaded = self.transfer(mask, &site, bytes, None, &[])?;
            words[..loaded.len()].copy_from_slice(&loaded);
            let present = if request.access.format.is_some() { Value::TRUE } else { passes };
            let registers = self.decode(element, words, present, request.bytes as usize);
            let narrow = |word| if request.access.d16 { self.narrow(element, word) } else { word };
            return Ok(registers.into_iter().map(narrow).collect());
        }
        for (register, &word) in words.iter_mut().zip(request.data) {
            *register = if request.access.d16 { self.widen(element, word) } else { word };
        }
        let mut words = self.encode(element, words);
        if matches!(site, Site::Span(_)) && self.b.as_u32(element.bytes).is_none() {
            // Private memory takes a store of the largest size, so what lies past the element is stored again.
            let old = self.transfer(mask, &site, bytes, None, &[])?;
            for ((word, old), first) in words.iter_mut().zip(old).zip((0..).step_by(4)) {
                let own = self.saturating_sub(element.bytes, first);
                let (is_part, bits) = (self.b.lt_u(own, 4), self.b.shl(own, 3));
                let past = self.b.shl(u32::MAX, bits);
                let (past, kept) = (self.b.select(is_part, past, 0), old);
                let kept = self.b.and(kept, past);
                *word = self.b.or(*word, kept);
            }
        }
        if bytes > 0 {
            self.transfer(mask, &site, bytes, None, &words[..bytes.div_ceil(4) as usize])?;
        }
        Ok(Words::new())
    }

    fn private_buffer(&mut self, request: &Request<'_>, element: Option<&Element>) -> Located {
        let ([_, offset, soffset], shift) = (request.bounds, self.geometry.wave.ilog2());
        let start = self.b.shr(request.soffset, shift);
        // A wave's scratch is laid out in dwords, so its offset is always a whole number of them for each lane.
        let bound = offset.plus(Bound { max: soffset.max >> shift, zeros: 2 });
        let (position, bytes) = (self.b.add(request.offset, start), self.extent_of(request, element));
        (self.private(position, bound, bytes.max(1)), Value::TRUE)
    }

    #[inline]
    fn bound_buffer(&mut self, slot: u32, key: BufferKey, request: &Request<'_>) -> Located {
        let ty =
            if key.route() == Route::Uniform { DescriptorType::UniformBuffer } else { DescriptorType::StorageBuffer };
        let space = Space::Binding(self.program.bindings.bind(Resource::Buffer(slot), ty) as u16);
        let (descriptor, first) = (key.descriptor(), self.buffer_constants[slot as usize]);
        let (Request { mut offset, mut soffset, .. }, [index, offsets, soffsets]) = (*request, request.bounds);
        let (mut bound, mut limit, mut passes) = (offsets.plus(soffsets), None, Value::TRUE);
        if key.host_checks() {
            // The guest's sum does not wrap.
            if bound.max > MAX_RANGE && (soffset != Value::ZERO || key.is_shifted()) {
                let clamp = |(number, bound): (Value, Bound)| match bound.max {
                    ..=MAX_RANGE => number,
                    _ => self.b.min_u(number, MAX_RANGE),
                };
                [offset, soffset] = [(offset, offsets), (soffset, soffsets)].map(clamp);
            }
            bound.zeros = bound.zeros.min(key.limit_zeros());
        } else if !key.is_inside() {
            let records = self.draw_constant(first + u32::from(key.is_shifted()));
            match if request.access.scalar { RangeCheck::Raw } else { descriptor.range_check() } {
                RangeCheck::Raw => {
                    let below = self.saturating_sub(records, soffset);
                    limit = Some(Limit { at: offset, below, zeros: key.limit_zeros() });
                }
                RangeCheck::Disabled => {}
                check => {
                    passes = self.b.lt_u(request.index, records);
                    let stride = descriptor.stride();
                    if check == RangeCheck::IndexAndOffset {
                        let (below, zeros) = (self.b.const32(stride), Bound::of_bits(stride).zeros.min(offsets.zeros));
                        limit = Some(Limit { at: offset, below, zeros });
                    }
                    let record = self.b.mul(request.index, stride);
                    (offset, bound) = (self.b.add(record, offset), bound.plus(index.times(Bound::of_bits(stride))));
                }
            }
        }
        if key.is_shifted() {
            let remainder = self.draw_constant(first);
            soffset = self.b.add(soffset, remainder);
            bound = bound.plus(Bound { max: 256, zeros: key.base_zeros() });
        }
        (Site::Span(Span { space, position: self.b.add(offset, soffset), bound, limit }), passes)
    }

    /// Works out the address and the range check as the hardware does. `layout` is the descriptor's second word.
    fn decoded_buffer(
        &mut self,
        [lo, hi]: [Value; 2],
        layout: Value,
        records: Value,
        last: Value,
        request: &Request<'_>,
        element: Option<&Element>,
    ) -> Located {
        let (stride, offset, four) = (self.b.field(layout, 16, 14), request.offset, self.b.const32(4));
        let size = element.map_or(self.b.const32(request.bytes), |element| element.bytes);
        if request.access.scalar {
            let unit = self.b.max_u(stride, 1);
            let (low, high) = (self.b.mul(records, unit), self.b.op2(Op::MulHiU, records, unit));
            let fits = self.b.eq(high, 0);
            let extent = self.b.select(fits, low, u32::MAX);
            let (room, base) = (self.saturating_sub(extent, offset), [self.b.and(lo, !3), hi]);
            let [lo, hi] = self.displaced(base, offset, 0);
            return (Site::Pointer([lo, hi, four, self.bytes_within(room, Value::ZERO, size)]), Value::TRUE);
        }
        let (swizzles, adds_lane) = (self.flag(layout, 31), self.flag(last, 23));
        let lane = if adds_lane == Value::FALSE { Value::ZERO } else { self.lane_for_index() };
        let lane = self.b.select(adds_lane, lane, 0);
        let index = self.b.add(request.index, lane);

        // An unswizzled buffer interleaves groups of one record.
        let group = self.b.field(last, 21, 2);
        let group = self.b.add(group, 3);
        let group = self.b.select(swizzles, group, 0);
        let (groups, step) = (self.b.shr(index, group), self.b.shl(four, group));
        let leader = self.b.shl(groups, group);
        let (member, byte, dwords) = (self.b.sub(index, leader), self.b.and(offset, 3), self.b.shr(offset, 2));
        let member = self.b.shl(member, 2);
        let within = [self.b.or(member, byte), Value::ZERO];
        let interleaved = self.product(dwords, step);
        let interleaved = self.add_wide(interleaved, within);
        let along = [self.b.select(swizzles, interleaved[0], offset), self.b.select(swizzles, interleaved[1], 0)];
        let record = self.product(leader, stride);
        let position = self.add_wide(record, along);

        let (is_near, mode) = (self.b.eq(position[1], 0), self.b.field(last, 28, 2));
        let swizzled = self.b.select(is_near, position[0], u32::MAX);
        let (checked, below) =
            (self.b.select(swizzles, swizzled, offset), self.saturating_sub(records, request.soffset));
        let (has_record, has_any) = (self.b.lt_u(index, records), self.b.ne(records, 0));
        let in_record = self.saturating_sub(stride, offset);
        let rooms = [
            self.b.select(has_record, in_record, 0),
            self.b.select(has_record, u32::MAX, 0),
            self.b.select(has_any, u32::MAX, 0),
            self.saturating_sub(below, checked),
        ];
        let (room, is_raw) = (self.pick(&rooms, mode), self.b.eq(mode, 3));
        let start = self.displaced([lo, hi], request.soffset, 0);
        let [lo, hi] = self.add_wide(start, position);
        if element.is_some() || request.access.atomic.is_some() {
            return (Site::Pointer([lo, hi, four, size]), self.b.ne(room, 0));
        }
        let spread = self.b.select(is_raw, group, 0);
        (Site::Pointer([lo, hi, step, self.bytes_within(room, spread, size)]), Value::TRUE)
    }

    /// The lane that `ADD_TID_ENABLE` adds. Outside compute, a lane that runs alone is the first of its wave.
    fn lane_for_index(&mut self) -> Value {
        let is_compute = matches!(self.state.stage, wavelift_isa::state::Stage::Compute(_));
        if is_compute || self.geometry.has_phantoms { self.lane() } else { Value::ZERO }
    }

    fn product(&mut self, a: Value, b: Value) -> [Value; 2] {
        [self.b.mul(a, b), self.b.op2(Op::MulHiU, a, b)]
    }

    /// How many of `size` bytes are in dwords that start within `room`, where dwords are `4 << spread` bytes apart.
    fn bytes_within(&mut self, room: Value, spread: Value, size: Value) -> Value {
        let (room, step, shift) = (self.b.min_u(room, 4096), self.b.shl(4, spread), self.b.add(spread, 2));
        let rest = self.b.sub(step, 1);
        let rounded = self.b.add(room, rest);
        let dwords = self.b.shr(rounded, shift);
        let bytes = self.b.shl(dwords, 2);
        self.b.min_u(bytes, size)
    }
}
