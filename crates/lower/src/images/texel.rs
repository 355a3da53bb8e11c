//! Loads, stores and atomics of single texels.

use std::array::from_fn;

use wavelift_ir::image::{ImageAccess, TexelOperands, concat};
use wavelift_ir::{Op, Value};
use wavelift_isa::descriptor::Select;
use wavelift_isa::format::{Format, NumericClass};

use super::{Handle, ImageCall, STORAGE_FORMATS, Subject, Texel, ZEROS};
use crate::memory::Words;
use crate::resources::{DescriptorType, ViewRole};
use crate::{Feature, Lowering};

/// Whether a storage view in this format converts as the hardware does. Narrow integers need not saturate there.
fn is_native(format: Format) -> bool {
    format.info().is_some_and(|info| {
        STORAGE_FORMATS.contains(&info.vk_format) && (info.class() == NumericClass::Float || info.bits[0] == 32)
    })
}

impl Lowering<'_> {
    pub(super) fn texel(&mut self, op: Op, subject: &Subject, args: &[Value]) -> Texel {
        let (operands, access) = (&TexelOperands::read(args, Value::ZERO), subject.access);
        let (is_packed, format) = (access.has(ImageAccess::PACKED), subject.known.map(|(_, key)| key.format()));
        // A load must see the shader's own stores, which a sampled view need not.
        let changes = match subject.known {
            Some((slot, _)) => self.resources.images[slot as usize].usage.written,
            None => self.resources.stores_images,
        };
        let is_compressed = format.and_then(Format::info).is_some_and(|info| info.block_extent() > 1);
        let role = match op {
            Op::ImageAtomic if access.has(ImageAccess::WIDE) => ViewRole::Atomic64,
            Op::ImageAtomic => ViewRole::Atomic32,
            _ if is_packed => ViewRole::Raw,
            Op::ImageLoad if !changes || is_compressed => ViewRole::Sampled,
            _ if format.is_none_or(is_native) => ViewRole::Storage,
            _ => ViewRole::Raw,
        };
        let element = format.filter(|_| role == ViewRole::Raw && !is_packed).map(|format| {
            let format = self.b.const32(format.0.into());
            self.element(format, subject.selects)
        });
        let data = match &element {
            _ if is_packed || op != Op::ImageStore => operands.data,
            Some(element) => self.encode(element, operands.data),
            None => self.undo_selects(subject.selects, operands.data),
        };
        let level = if role == ViewRole::Sampled { Value::ZERO } else { operands.level };
        let texel = self.with_view(subject, subject.view(role, false), level, &mut |lowering, handle, mask| {
            let (head, inside) = lowering.locate(subject, &handle, mask, operands);
            if op == Op::ImageAtomic {
                return lowering.texel_atomic(access, &handle, &head, data);
            } else if op == Op::ImageStore {
                return lowering.call_image(Op::HostImageWrite, handle.call, &concat(&[&head, &data]));
            }
            let texel = lowering.call_image(Op::HostImageRead, handle.call, &head);
            let one = lowering.b.const32(handle.view.class.one());
            match (role, &element) {
                (_, Some(element)) => lowering.decode(element, texel, inside, 4).into_inner().unwrap_or(ZEROS),
                (ViewRole::Storage, _) => lowering.apply_selects(subject.selects, texel, one),
                (ViewRole::Sampled, _) if inside != Value::TRUE => {
                    let outside = lowering.apply_selects(subject.selects, ZEROS, one);
                    from_fn(|index| lowering.b.select(inside, texel[index], outside[index]))
                }
                _ => texel,
            }
        });
        if is_packed && op == Op::ImageLoad { self.unpadded(subject, texel) } else { texel }
    }

    /// The first operands of an access, whose mask leaves out what the host cannot be trusted with, and that condition.
    fn locate(
        &mut self,
        subject: &Subject,
        handle: &Handle,
        mask: Value,
        at: &TexelOperands<Value>,
    ) -> ([Value; 7], Value) {
        let (view, [x, y, z]) = (handle.view, at.coordinates);
        let has_levels = view.descriptor_type() == DescriptorType::SampledImage && !view.multisampled;
        let last = if view.multisampled {
            at.sample
        } else if has_levels {
            at.level
        } else {
            Value::ZERO
        };
        // Out of range, Vulkan gives 1 for an alpha that the format lacks, and anything for an atomic.
        let agrees = subject.known.is_some_and(|(_, key)| {
            !(key.lacks_alpha() && Select::unpack(key.selects()).contains(&Select::Component(3)))
        });
        let is_atomic = matches!(view.role, ViewRole::Atomic32 | ViewRole::Atomic64);
        let is_store = subject.access.has(ImageAccess::WRITES);
        let mut inside = Value::TRUE;
        if is_atomic || !self.host.has(Feature::RobustImages) || !(agrees || is_store) {
            if last != Value::ZERO {
                let count = self.size_of(handle, Value::ZERO)[3];
                inside = self.b.lt_u(last, count);
            }
            let level = if has_levels { self.b.select(inside, last, 0) } else { Value::ZERO };
            let sizes = self.size_of(handle, level);
            for (coordinate, size) in
                at.coordinates.into_iter().zip(sizes).take(view.axes() + usize::from(view.is_arrayed()))
            {
                let fits = self.b.lt_u(coordinate, size);
                inside = self.b.and(inside, fits);
            }
        }
        ([self.b.and(mask, inside), handle.place, Value::ZERO, x, y, z, last], inside)
    }

    fn texel_atomic(&mut self, access: ImageAccess, handle: &Handle, head: &[Value; 7], data: Texel) -> Texel {
        let (op, width) = (access.atomic(), 1 + usize::from(access.has(ImageAccess::WIDE)));
        let data: Words = data.chunks(2).take(op.operands()).flat_map(|pair| &pair[..width]).copied().collect();
        let old = self.atomically(head[0], op, width == 2, &data, &mut |lowering, mask, op, data| {
            let call = ImageCall { atomic: Some(op), ..handle.call };
            Words::from(&lowering.call_image(Op::HostImageAtomic, call, &concat(&[&[mask], &head[1..], data]))[..width])
        });
        from_fn(|index| old.get(index).copied().unwrap_or(Value::ZERO))
    }

    /// What a packed load gives, from a raw view's texel, which has an alpha of 1 unless it has four words.
    fn unpadded(&mut self, subject: &Subject, [x, y, z, w]: Texel) -> Texel {
        let format = match subject.known {
            Some((_, key)) => self.b.const32(key.format().0.into()),
            None => self.b.field(subject.words[1], 20, 7),
        };
        let bytes = self.element(format, Value::ZERO).bytes;
        let (is_whole, narrow) = (self.b.eq(bytes, 16), self.b.min_u(bytes, 4));
        let bits = self.b.shl(narrow, 3);
        let x = if subject.access.has(ImageAccess::SIGNED) { self.b.op3(Op::FieldS, x, 0, bits) } else { x };
        [x, y, z, self.b.select(is_whole, w, 0)]
    }
}
