//! Images and samplers. `wavelift_lower::ImageCall` gives the order of the operands.

use smallvec::SmallVec;
use spirv::{Capability, Decoration, ImageOperands as Operands, Op as S, Scope, StorageClass};
use wavelift_ir::{Op, Value};
use wavelift_isa::format::NumericClass;
use wavelift_lower::resources::{DescriptorType, Resource, View, ViewRole};
use wavelift_lower::{Detail, ImageCall, STORAGE_FORMATS};

use wavelift_lower::Feature;

use crate::module::{Id, Type};
use crate::values::Kind;
use crate::writer::Writer;

/// The image of one operation.
#[derive(Clone, Copy)]
struct Image {
    call: ImageCall,
    view: View,
    ty: Id,
    /// The type of a component.
    scalar: Type,
    is_in_array: bool,
}

impl Image {
    fn coordinates(&self) -> usize {
        self.view.axes() + usize::from(self.view.is_arrayed())
    }

    fn is_storage(&self) -> bool {
        self.view.descriptor_type() == DescriptorType::StorageImage
    }
}

/// The optional operands of an instruction, which are added in the order of their bits.
#[derive(Default)]
struct Optional(SmallVec<Id, 6>);

impl Optional {
    fn add(&mut self, flag: Operands, ids: &[Id]) {
        if self.0.is_empty() {
            self.0.push(0);
        }
        self.0[0] |= flag.bits();
        self.0.extend(ids);
    }

    fn after(&self, required: &[Id]) -> SmallVec<Id, 12> {
        required.iter().chain(&self.0).copied().collect()
    }
}

impl Writer<'_> {
    fn image(&mut self, at: Value) -> Image {
        let call = self.program.images[self.func[at].imm() as usize];
        let (view, is_in_array) = match self.program.bindings.list[call.image as usize].resource {
            Resource::Image(_, view) => (view, false),
            Resource::Images(view) => (view, true),
            other => unreachable!("{other:?} is no image"),
        };
        let scalar = match view.class {
            _ if view.role == ViewRole::Atomic64 => Type::U64,
            NumericClass::Float => Type::F32,
            NumericClass::Uint => Type::U32,
            NumericClass::Sint => Type::I32,
        };
        let is_storage = view.descriptor_type() == DescriptorType::StorageImage;
        let format =
            STORAGE_FORMATS.iter().position(|&format| format == call.format).map_or(0, |index| index as u32 + 1);
        let dimension = [0, 1, 2, 3, 0, 1, 3][usize::from(view.view_type)];
        let needs = [
            (dimension == 0, if is_storage { Capability::Image1D } else { Capability::Sampled1D }),
            (view.view_type == View::CUBE_ARRAY, Capability::SampledCubeArray),
            (is_storage && view.multisampled, Capability::StorageImageMultisample),
            (is_storage && view.multisampled && view.is_arrayed(), Capability::ImageMSArray),
            (matches!(format, 6..=20 | 25..=29 | 34..=39), Capability::StorageImageExtendedFormats),
            (scalar == Type::U64, Capability::Int64ImageEXT),
        ];
        needs.into_iter().filter(|need| need.0).for_each(|need| self.capability(need.1));
        let [is_depth, is_arrayed, is_multisampled] =
            [view.role == ViewRole::Compared, view.is_arrayed(), view.multisampled].map(u32::from);
        let operands =
            [self.ty(scalar), dimension, is_depth, is_arrayed, is_multisampled, 1 + u32::from(is_storage), format];
        Image { call, view, ty: self.shared_type(S::TypeImage, &operands), scalar, is_in_array }
    }

    /// Marks `id` as one that may differ between invocations, if it comes from an array.
    fn non_uniform(&mut self, id: Id, is_in_array: bool) -> Id {
        if is_in_array {
            self.decorate(id, Decoration::NonUniform, &[]);
        }
        id
    }

    /// A pointer to the image or sampler of type `ty` in binding `index`, at `place` if that is an array.
    fn handle(&mut self, index: u32, ty: Id, place: Value) -> (Id, bool) {
        let binding = self.program.bindings.list[index as usize];
        let (is_array, is_storage) = (
            matches!(binding.resource, Resource::Images(_) | Resource::Samplers),
            binding.ty == DescriptorType::StorageImage,
        );
        if self.declared.handles[index as usize] == 0 {
            let pointee = if is_array { self.shared_type(S::TypeRuntimeArray, &[ty]) } else { ty };
            let variable = self.variable(StorageClass::UniformConstant, pointee);
            self.place_binding(variable, index as usize);
            if is_storage {
                let has_no_format = self.program.images.iter().any(|call| call.image == index && call.format == 0);
                // An image with no format must be closed to the access that the host lacks for it.
                let lacks = |feature| has_no_format && !self.host.has(feature);
                let (lacks_reads, lacks_writes) =
                    (lacks(Feature::ReadWithoutFormat), lacks(Feature::WriteWithoutFormat));
                self.qualify(variable, self.program.storage.writes && !lacks_writes);
                if lacks_reads {
                    self.decorate(variable, Decoration::NonReadable, &[]);
                }
            }
            self.declared.handles[index as usize] = variable;
        }
        let variable = self.declared.handles[index as usize];
        if !is_array {
            return (variable, false);
        }
        let indexing = if is_storage {
            Capability::StorageImageArrayNonUniformIndexing
        } else {
            Capability::SampledImageArrayNonUniformIndexing
        };
        for capability in [Capability::RuntimeDescriptorArray, Capability::ShaderNonUniform, indexing] {
            self.capability(capability);
        }
        let (pointer, place) = (self.pointer(StorageClass::UniformConstant, ty), self.uint(place));
        let element = self.op(S::AccessChain, pointer, &[variable, place]);
        (self.non_uniform(element, true), true)
    }

    fn load_handle(&mut self, index: u32, ty: Id, place: Value) -> (Id, bool) {
        let (pointer, is_in_array) = self.handle(index, ty, place);
        let id = self.op(S::Load, ty, &[pointer]);
        (self.non_uniform(id, is_in_array), is_in_array)
    }

    fn define_texel(&mut self, at: Value, ty: Type, mut id: Id) {
        if ty.vector(1) != Type::I32 {
            return self.define_words(at, ty, id);
        }
        id = self.op(S::Bitcast, Type::U32.vector(4), &[id]);
        self.define_vector(at, Kind::Uint, id);
    }

    /// A `HostSample`, a `HostGather` or a `HostLod`.
    pub fn sample(&mut self, at: Value) {
        let (op, args, image) = (self.func[at].op, self.func.args(at), self.image(at));
        let (call, axes, sampler) = (image.call, image.view.axes(), self.shared_type(S::TypeSampler, &[]));
        let ((texture, _), (sampler, is_in_array)) =
            (self.load_handle(call.image, image.ty, args[1]), self.load_handle(call.sampler, sampler, args[2]));
        let both = self.shared_type(S::TypeSampledImage, &[image.ty]);
        let both = self.op(S::SampledImage, both, &[texture, sampler]);
        let both = self.non_uniform(both, is_in_array || image.is_in_array);
        let coordinates =
            self.gather(&args[3..][..if op == Op::HostLod { axes } else { image.coordinates() }], Kind::Float);
        if op == Op::HostLod {
            self.capability(Capability::ImageQuery);
            let levels = self.op(S::ImageQueryLod, Type::F32.vector(2), &[both, coordinates]);
            return self.define_vector(at, Kind::Float, levels);
        }
        let (reference, level, clamp, offsets) = (args[7], args[8], args[9], &args[10..10 + axes]);
        let mut optional = Optional::default();
        match call.detail {
            _ if op == Op::HostGather => {}
            Detail::Implicit if level == Value::ZERO => {}
            Detail::Implicit => optional.add(Operands::BIAS, &[self.float(level)]),
            Detail::Level => optional.add(Operands::LOD, &[self.float(level)]),
            Detail::Gradients => {
                optional.add(Operands::GRAD, &[13, 16].map(|first| self.gather(&args[first..][..axes], Kind::Float)))
            }
        }
        if offsets.iter().any(|&offset| offset != Value::ZERO) {
            self.add_offsets(&mut optional, offsets);
        }
        if clamp != Value::ZERO && call.detail != Detail::Level {
            self.capability(Capability::MinLod);
            optional.add(Operands::MIN_LOD, &[self.float(clamp)]);
        }
        let (compares, is_implicit) = (image.view.role == ViewRole::Compared, call.detail == Detail::Implicit);
        let (op, count, third) = match (op, compares) {
            (Op::HostGather, true) => (S::ImageDrefGather, 4, Some(self.float(reference))),
            (Op::HostGather, false) => (S::ImageGather, 4, Some(self.const_u32(call.channel.into()))),
            (_, true) if is_implicit => (S::ImageSampleDrefImplicitLod, 1, Some(self.float(reference))),
            (_, true) => (S::ImageSampleDrefExplicitLod, 1, Some(self.float(reference))),
            _ => (if is_implicit { S::ImageSampleImplicitLod } else { S::ImageSampleExplicitLod }, 4, None),
        };
        let (ty, required) = (image.scalar.vector(count), [both, coordinates, third.unwrap_or(0)]);
        let texel = self.op(op, ty, &optional.after(&required[..2 + usize::from(third.is_some())]));
        self.define_texel(at, ty, texel);
    }

    /// Only a gather has offsets that are not small constants.
    fn add_offsets(&mut self, optional: &mut Optional, offsets: &[Value]) {
        let (func, ty) = (self.func, Type::I32.vector(offsets.len()));
        let constant = |&offset: &Value| func.as_u32(offset).filter(|offset| offset.wrapping_add(8) < 16);
        let Some(constants) = offsets.iter().map(constant).collect::<Option<SmallVec<u32, 3>>>() else {
            self.capability(Capability::ImageGatherExtended);
            let bits = self.gather(offsets, Kind::Uint);
            return optional.add(Operands::OFFSET, &[self.op(S::Bitcast, ty, &[bits])]);
        };
        let ids: SmallVec<Id, 3> =
            constants.into_iter().map(|offset| self.constant(Type::I32, offset.into())).collect();
        let id = if let [only] = ids[..] { only } else { self.shared_constant(S::ConstantComposite, ty, &ids) };
        optional.add(Operands::CONST_OFFSET, &[id]);
    }

    /// A `HostImageRead`, a `HostImageWrite` or a `HostImageAtomic`.
    pub fn texel(&mut self, at: Value) {
        let (args, image) = (self.func.args(at), self.image(at));
        let (coordinates, last) = (self.gather(&args[3..][..image.coordinates()], Kind::Uint), self.uint(args[6]));
        if let Some(op) = image.call.atomic {
            let ((handle, _), ty) =
                (self.handle(image.call.image, image.ty, args[1]), self.pointer(StorageClass::Image, image.scalar));
            let pointer = self.op(S::ImageTexelPointer, ty, &[handle, coordinates, last]);
            let (pointer, data) =
                (self.non_uniform(pointer, image.is_in_array), self.atomic_data(image.scalar, &args[7..]));
            let old = self.atomic(op, image.scalar, pointer, Scope::Device, &data);
            return self.define_number(at, image.scalar, old);
        }
        let ((handle, _), ty) = (self.load_handle(image.call.image, image.ty, args[1]), image.scalar.vector(4));
        let (mut optional, writes) = (Optional::default(), self.func[at].op == Op::HostImageWrite);
        if image.view.multisampled || !image.is_storage() {
            optional.add(if image.view.multisampled { Operands::SAMPLE } else { Operands::LOD }, &[last]);
        }
        if image.is_storage() && image.call.format == 0 {
            self.capability(if writes {
                Capability::StorageImageWriteWithoutFormat
            } else {
                Capability::StorageImageReadWithoutFormat
            });
        }
        if !writes {
            let op = if image.is_storage() { S::ImageRead } else { S::ImageFetch };
            let texel = self.op(op, ty, &optional.after(&[handle, coordinates]));
            return self.define_texel(at, ty, texel);
        }
        let mut texel = self.gather(&args[7..], if image.scalar == Type::F32 { Kind::Float } else { Kind::Uint });
        if image.scalar == Type::I32 {
            texel = self.op(S::Bitcast, ty, &[texel]);
        }
        self.effect(S::ImageWrite, &optional.after(&[handle, coordinates, texel]));
    }

    pub fn image_size(&mut self, at: Value) {
        let (args, image) = (self.func.args(at), self.image(at));
        self.capability(Capability::ImageQuery);
        let ((handle, _), view) = (self.load_handle(image.call.image, image.ty, args[1]), image.view);
        let count = image.coordinates() - usize::from(matches!(view.view_type, View::CUBE | View::CUBE_ARRAY));
        let sizes = match image.is_storage() || view.multisampled {
            _ if !(0..3).any(|word| self.is_word_live(at, word)) => 0,
            true => self.op(S::ImageQuerySize, Type::U32.vector(count), &[handle]),
            false => {
                let level = self.uint(args[3]);
                self.op(S::ImageQuerySizeLod, Type::U32.vector(count), &[handle, level])
            }
        };
        self.define_tuple(at, |writer, word| {
            let id = match word {
                3 => writer.op(
                    if view.multisampled { S::ImageQuerySamples } else { S::ImageQueryLevels },
                    Type::U32,
                    &[handle],
                ),
                0 if count == 1 => sizes,
                _ if word < count => writer.op(S::CompositeExtract, Type::U32, &[sizes, word as u32]),
                _ => writer.const_u32(1),
            };
            (Kind::Uint, id)
        });
    }
}
