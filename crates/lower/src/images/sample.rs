//! Samples, gathers and queries of the level of detail.

use std::array::from_fn;

use wavelift_ir::image::{ImageAccess, Sampling, concat};
use wavelift_ir::{Op, Value};
use wavelift_isa::descriptor::{ImageType, SamplerDescriptor};
use wavelift_isa::format::NumericClass;

use super::{Detail, Found, Handle, ImageCall, Subject, Texel, ZEROS};
use crate::resources::{DescriptorType, Resource, SamplerUse, View, ViewRole, Wanted};
use crate::{Feature, Lowering};

const ONE: u32 = 1f32.to_bits();
const HALF: u32 = 0.5f32.to_bits();

/// One lookup, with a view and a sampler that are bound. Its coordinates are normalised.
#[derive(Clone, Copy)]
struct Lookup {
    handle: Handle,
    sampler: Value,
    kind: ImageType,
    operands: Sampling<Value>,
    offsets: [Value; 3],
}

impl Lowering<'_> {
    pub(super) fn sample(&mut self, value: Value, op: Op, subject: &Subject, args: &[Value]) -> Texel {
        let (operands, access) = (Sampling::read(args, Value::ZERO), subject.access);
        if subject.kind.is_multisampled() {
            // The hardware has no meaning for this, and the descriptor may be one that the draw never uses.
            return ZEROS;
        }
        let slot = self.resources.slot(value, 1);
        let settings =
            slot.map_or(operands.sampler[0], |slot| self.b.const32(self.resources.sampler_key(self.key, slot) as u32));
        let compares = access.has(ImageAccess::COMPARE);
        let host_compares =
            compares && subject.kind != ImageType::D3 && subject.known.is_none_or(|(_, key)| key.is_depth());
        let view = subject.view(if host_compares { ViewRole::Compared } else { ViewRole::Sampled }, true);
        let detail = match op {
            Op::ImageSampleQuad => Detail::Implicit,
            _ if access.has(ImageAccess::GRADIENTS) => Detail::Gradients,
            _ => Detail::Level,
        };
        let image = subject.known.is_none().then(|| self.find_view(subject, view, Value::ZERO));
        let (exists, sampler) = match slot {
            Some(_) => (image.map_or(Value::TRUE, |image| image.exists), Value::ZERO),
            None => self.find_sampler(subject, view, image, operands.sampler),
        };
        let work = &mut |lowering: &mut Self, mut handle: Handle, mask| {
            let uses = SamplerUse { compare: host_compares, integer: handle.view.class != NumericClass::Float };
            let resource = slot.map_or(Resource::Samplers, |slot| Resource::Sampler(slot, uses));
            (handle.call.sampler, handle.call.detail) =
                (lowering.program.bindings.bind(resource, DescriptorType::Sampler), detail);
            let offsets = [0, 8, 16].map(|first| lowering.b.op3(Op::FieldS, operands.offsets, first, 6));
            let mut lookup =
                Lookup { handle, sampler, kind: subject.kind, operands: Sampling { mask, ..operands }, offsets };
            lookup.offsets[subject.kind.axes()..].fill(Value::ZERO);
            lowering.normalise(&mut lookup, access, settings);
            let texel = lowering.look_up(subject, lookup);
            if !compares {
                return texel;
            }
            let passed = if host_compares {
                texel
            } else {
                texel.map(|word| lowering.compare(settings, operands.reference, word))
            };
            let one = lowering.b.const32(ONE);
            if access.has(ImageAccess::GATHER) {
                passed
            } else {
                lowering.apply_selects(subject.selects, [passed[0]; 4], one)
            }
        };
        match image {
            Some(image) => self.with_found_view(subject, view, Found { exists, ..image }, work),
            None => {
                self.branch(
                    exists,
                    |lowering, exists| {
                        if exists { lowering.with_view(subject, view, Value::ZERO, work) } else { ZEROS }
                    },
                )
            }
        }
    }

    /// Whether the descriptor table has both the image and the sampler `words` for it, and that sampler's place.
    fn find_sampler(
        &mut self,
        subject: &Subject,
        view: View,
        image: Option<Found>,
        words: [Value; 4],
    ) -> (Value, Value) {
        let (has_image, class) = match image {
            Some(Found { exists, class, .. }) => (exists, class),
            None => (Value::TRUE, self.b.const32(view.class as u32)),
        };
        let compare = view.role == ViewRole::Compared;
        let [float, integer] = [false, true].map(|integer| Wanted::sampler_tag(SamplerUse { compare, integer }));
        let is_float = self.b.eq(class, NumericClass::Float as u32);
        let (tag, report) = (self.b.select(is_float, float, integer), self.b.and(subject.mask, has_image));
        let found = self.find_descriptor(report, tag, &from_fn(|index| [words, ZEROS][index / 4][index % 4]));
        let has_sampler = self.b.ne(found, 0);
        (self.b.and(has_image, has_sampler), self.place_of(found))
    }

    /// Compares after filtering, for an image that Vulkan cannot compare with.
    fn compare(&mut self, settings: Value, reference: Value, texel: Value) -> Value {
        let orders = [(Op::FLt, reference, texel), (Op::FEq, reference, texel), (Op::FLt, texel, reference)];
        let passes =
            orders.into_iter().zip(SamplerDescriptor::COMPARE_BIT..).fold(Value::FALSE, |passes, ((op, a, b), bit)| {
                let (counts, holds) = (self.flag(settings, bit), self.b.op2(op, a, b));
                let more = self.b.and(holds, counts);
                self.b.or(passes, more)
            });
        self.b.select(passes, ONE, 0)
    }

    /// The sizes of `level`, as floats.
    fn extent_at(&mut self, lookup: &Lookup, level: Value) -> [Value; 3] {
        let sizes = self.size_of(&lookup.handle, level);
        from_fn(|axis| self.float_of(Op::UToF, sizes[axis]))
    }

    /// Vulkan's unnormalised samplers can do too little, so coordinates that count texels are divided here.
    fn normalise(&mut self, lookup: &mut Lookup, access: ImageAccess, settings: Value) {
        let counts_texels = match access.has(ImageAccess::UNNORMALIZED) {
            true => Value::TRUE,
            false => self.flag(settings, SamplerDescriptor::UNNORMALIZED_BIT),
        };
        if counts_texels == Value::FALSE || lookup.kind == ImageType::Cube {
            return;
        }
        let scales = self.branch(counts_texels, |lowering, counts_texels| {
            if !counts_texels {
                return [lowering.b.const32(ONE); 3];
            }
            lowering.extent_at(lookup, Value::ZERO).map(|size| {
                // A little too much, so that rounding never takes a whole number back into the texel before.
                let inverse = lowering.b.op1(Op::Rcp, size);
                lowering.b.fmul(inverse, ONE + 4)
            })
        });
        let operands = &mut lookup.operands;
        for (axis, scale) in scales.into_iter().enumerate().take(lookup.kind.axes()) {
            let [along_x, along_y] = &mut operands.gradients;
            for vector in [&mut operands.coordinates, along_x, along_y] {
                vector[axis] = self.b.fmul(vector[axis], scale);
            }
        }
    }

    fn look_up(&mut self, subject: &Subject, mut lookup: Lookup) -> Texel {
        let (access, is_cube) = (subject.access, lookup.kind == ImageType::Cube);
        let is_small = |offset| self.b.as_u32(offset).is_some_and(|offset| offset.wrapping_add(8) < 16);
        let host_offsets = lookup.offsets == [Value::ZERO; 3] || !is_cube && lookup.offsets.into_iter().all(is_small);
        if access.has(ImageAccess::QUERY_LOD) {
            return self.level_of_detail(&lookup);
        } else if !access.has(ImageAccess::GATHER) {
            if !host_offsets {
                let level = self.nearest_level(&lookup);
                self.move_by_offsets(&mut lookup, level);
            }
            return self.host_lookup(Op::HostSample, &lookup);
        }
        // Vulkan gathers only from the base level, and only in two dimensions.
        let at_base = lookup.handle.call.detail == Detail::Level && lookup.operands.level == Value::ZERO;
        let is_flat = subject.known.is_some_and(|(_, key)| key.levels() == 1);
        if lookup.kind.axes() != 2 || !(at_base || is_flat) {
            return self.gather_by_samples(lookup, access.channel() as usize);
        }
        if !host_offsets && (is_cube || !self.host.has(Feature::GatherOffsets)) {
            self.move_by_offsets(&mut lookup, Value::ZERO);
        }
        lookup.handle.call = ImageCall { detail: Detail::Level, channel: access.channel() as u8, ..lookup.handle.call };
        (lookup.operands.level, lookup.operands.clamp) = (Value::ZERO, Value::ZERO);
        self.host_lookup(Op::HostGather, &lookup)
    }

    /// The level that a sample reads, and the level of detail before it is clamped.
    fn level_of_detail(&mut self, lookup: &Lookup) -> Texel {
        let Sampling { level, gradients, clamp, .. } = lookup.operands;
        let unbiased = match lookup.handle.call.detail {
            Detail::Level => Value::ZERO,
            Detail::Implicit => {
                let [read, unclamped, ..] = self.host_lookup(Op::HostLod, lookup);
                if level == Value::ZERO && clamp == Value::ZERO {
                    return [read, unclamped, Value::ZERO, Value::ZERO];
                }
                unclamped
            }
            Detail::Gradients => {
                let extent = self.extent_at(lookup, Value::ZERO);
                let [x, y] = gradients.map(|along| {
                    (0..lookup.kind.axes()).fold(Value::ZERO, |sum, axis| {
                        let texels = self.b.fmul(along[axis], extent[axis]);
                        let square = self.b.fmul(texels, texels);
                        self.b.fadd(sum, square)
                    })
                });
                let longer = self.b.op2(Op::FMax, x, y);
                let twice = self.b.op1(Op::Log2, longer);
                self.b.fmul(twice, HALF)
            }
        };
        let (detail, levels) = (self.b.fadd(unbiased, level), self.size_of(&lookup.handle, Value::ZERO)[3]);
        let (last, least) = (self.b.sub(levels, 1), self.b.op2(Op::FMax, clamp, 0));
        let (last, above) = (self.float_of(Op::UToF, last), self.b.op2(Op::FMax, detail, least));
        [self.b.op2(Op::FMin, above, last), detail, Value::ZERO, Value::ZERO]
    }

    fn nearest_level(&mut self, lookup: &Lookup) -> Value {
        let level = self.level_of_detail(lookup)[0];
        let lowered = self.b.fsub(level, HALF);
        let nearest = self.b.op1(Op::Ceil, lowered);
        self.b.op1(Op::FToU, nearest)
    }

    /// Takes offsets that Vulkan cannot into the coordinates, as texels of `level`.
    fn move_by_offsets(&mut self, lookup: &mut Lookup, level: Value) {
        let extent = self.extent_at(lookup, level);
        for (axis, coordinate) in lookup.operands.coordinates.iter_mut().enumerate().take(lookup.kind.axes()) {
            let (offset, texel) = (self.float_of(Op::SToF, lookup.offsets[axis]), self.b.op1(Op::Rcp, extent[axis]));
            let distance = self.b.fmul(offset, texel);
            *coordinate = self.b.fadd(*coordinate, distance);
        }
        lookup.offsets = [Value::ZERO; 3];
    }

    /// Samples the centres of the four texels.
    fn gather_by_samples(&mut self, mut lookup: Lookup, channel: usize) -> Texel {
        let level = self.nearest_level(&lookup);
        self.move_by_offsets(&mut lookup, level);
        let extent = self.extent_at(&lookup, level);
        let centres: [_; 2] = from_fn(|axis| {
            let coordinate = lookup.operands.coordinates[axis];
            if axis >= lookup.kind.axes() {
                return [coordinate; 2];
            }
            let (texels, texel) = (self.b.fmul(coordinate, extent[axis]), self.b.op1(Op::Rcp, extent[axis]));
            let corner = self.b.fsub(texels, HALF);
            let first = self.b.op1(Op::Floor, corner);
            [0.5f32, 1.5].map(|step| {
                let centre = self.b.fadd(first, step.to_bits());
                self.b.fmul(centre, texel)
            })
        });
        lookup.handle.call.detail = Detail::Level;
        (lookup.operands.level, lookup.operands.clamp) = (self.float_of(Op::UToF, level), Value::ZERO);
        let channel = if lookup.handle.view.role == ViewRole::Compared { 0 } else { channel };
        [(0, 1), (1, 1), (1, 0), (0, 0)].map(|(i, j)| {
            lookup.operands.coordinates[..2].copy_from_slice(&[centres[0][i], centres[1][j]]);
            self.host_lookup(Op::HostSample, &lookup)[channel]
        })
    }

    fn host_lookup(&mut self, op: Op, lookup: &Lookup) -> Texel {
        let Sampling { mut mask, coordinates: all @ [s, t, r], mut level, clamp, reference, mut gradients, .. } =
            lookup.operands;
        let (detail, mut coordinates) = (lookup.handle.call.detail, [s, t, r, Value::ZERO]);
        if lookup.kind == ImageType::Cube {
            coordinates = self.original_direction(all).filter(|_| detail != Detail::Gradients).unwrap_or_else(|| {
                let [face, cube] = self.face_and_cube(r);
                gradients = gradients.map(|[s, t, _]| self.onto_axes(face, [s, t], Value::ZERO));
                let [x, y, z] = self.direction(face, [s, t]);
                [x, y, z, cube]
            });
        }
        match detail {
            // All lanes of a quad must come to it.
            Detail::Implicit => mask = Value::TRUE,
            Detail::Gradients if level != Value::ZERO => {
                let scale = self.b.op1(Op::Exp2, std::mem::replace(&mut level, Value::ZERO));
                gradients = gradients.map(|along| along.map(|change| self.b.fmul(change, scale)));
            }
            _ => {}
        }
        let gradients = if detail == Detail::Gradients { gradients.as_flattened() } else { &[] };
        let head = [mask, lookup.handle.place, lookup.sampler];
        let operands = concat(&[&head, &coordinates, &[reference, level, clamp], &lookup.offsets, gradients]);
        self.call_image(op, lookup.handle.call, &operands)
    }
}
