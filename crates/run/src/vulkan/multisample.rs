//! Vulkan has no copy between a buffer and a multisampled image, so a compute shader moves the samples.
//!
//! A texel's samples are adjacent in a capture, which makes its bytes those of a plain image that many times as wide.

use ash::vk;
use spirv::{BuiltIn, Capability, Decoration, ImageFormat, Op, StorageClass};
use wavelift_isa::descriptor::vulkan::ImageInfo;
use wavelift_isa::descriptor::{ImageDescriptor, ImageType};
use wavelift_isa::format::Format;

use super::{Binding, Descriptor, Error, Image, ImageUse, Result, ShaderCode, within};

pub(super) fn write(image: &Image<'_>, bytes: &[u8]) -> Result<()> {
    let wide = wide_image(image)?;
    wide.write(bytes)?;
    copy(image, &wide, true)
}

pub(super) fn read(image: &Image<'_>) -> Result<Vec<u8>> {
    let wide = wide_image(image)?;
    copy(image, &wide, false)?;
    wide.read()
}

/// The unsigned format with texels of the same size.
fn raw_format(image: &Image<'_>) -> Result<(Format, ImageFormat)> {
    Ok(match image.layout.format.bytes {
        1 => (Format(5), ImageFormat::R8ui),
        2 => (Format(11), ImageFormat::R16ui),
        4 => (Format(20), ImageFormat::R32ui),
        8 => (Format(62), ImageFormat::Rg32ui),
        16 => (Format(75), ImageFormat::Rgba32ui),
        bytes => return Err(Error::Inexpressible(format!("multisampled texels of {bytes} bytes"))),
    })
}

fn wide_image<'d>(image: &Image<'d>) -> Result<Image<'d>> {
    let ImageInfo { extent: [width, height, _], samples, layers, .. } = image.info;
    within("a multisampled image's width times its samples", width * samples, 16384u32)?;
    let wide =
        ImageDescriptor::linear(0, raw_format(image)?.0, ImageType::D2Array, [width * samples, height, layers], 1);
    image.handle.device.image(wide, ImageUse::STORAGE)
}

fn copy(image: &Image<'_>, wide: &Image<'_>, to_samples: bool) -> Result<()> {
    let views = [wide.view(&wide.info, ImageUse::STORAGE)?, image.view(&wide.info, ImageUse::STORAGE)?];
    let kind = vk::DescriptorType::STORAGE_IMAGE;
    let bindings = [0, 1].map(|index| Binding::new(0, index, kind, Descriptor::Image(&views[index as usize])));
    let arguments = image.handle.device.arguments(&bindings, &[])?;
    let ImageInfo { extent: [width, height, _], samples, layers, .. } = image.info;
    let words = shader(raw_format(image)?.1, samples, to_samples);
    arguments.compute_pipeline(&ShaderCode::compute(&words))?.dispatch([width, height, layers]).map(drop)
}

/// A workgroup for each texel and an invocation for each sample, so the global id addresses the wide image.
fn shader(format: ImageFormat, samples: u32, to_samples: bool) -> Vec<u32> {
    let [main, void, function, uint, uvec3, uvec4, label, value, first_free] =
        std::array::from_fn(|index| index as u32 + 1);
    // Each variable takes four ids: its type if it is an image, its pointer type, itself, and its value.
    let [global_id, group_id, sample, wide, multisampled] = std::array::from_fn(|index| first_free + 4 * index as u32);
    let (pointer, variable, loaded) = (1, 2, 3);
    let (input, uniform) = (StorageClass::Input as u32, StorageClass::UniformConstant as u32);
    let variables = [(global_id, uvec3, input), (group_id, uvec3, input), (sample, uint, input)].into_iter();
    let variables = variables.chain([wide, multisampled].map(|image| (image, image, uniform)));

    let mut words = vec![spirv::MAGIC_NUMBER, 0x0001_0300, 0, multisampled + 4, 0];
    let mut emit = |op: Op, operands: &[u32]| {
        words.push((operands.len() as u32 + 1) << 16 | op as u32);
        words.extend(operands);
    };
    use Capability::{ImageMSArray, Shader, StorageImageExtendedFormats, StorageImageMultisample};
    for capability in [Shader, StorageImageMultisample, ImageMSArray, StorageImageExtendedFormats] {
        emit(Op::Capability, &[capability as u32]);
    }
    emit(Op::MemoryModel, &[spirv::AddressingModel::Logical as u32, spirv::MemoryModel::GLSL450 as u32]);
    let entry = [spirv::ExecutionModel::GLCompute as u32, main, u32::from_le_bytes(*b"main"), 0];
    emit(Op::EntryPoint, &[&entry[..], &[global_id, group_id, sample].map(|id| id + variable)].concat());
    emit(Op::ExecutionMode, &[main, spirv::ExecutionMode::LocalSize as u32, samples, 1, 1]);
    let built_ins = [BuiltIn::GlobalInvocationId, BuiltIn::WorkgroupId, BuiltIn::LocalInvocationIndex];
    for (id, built_in) in [global_id, group_id, sample].into_iter().zip(built_ins) {
        emit(Op::Decorate, &[id + variable, Decoration::BuiltIn as u32, built_in as u32]);
    }
    for (binding, image) in (0..).zip([wide, multisampled]) {
        emit(Op::Decorate, &[image + variable, Decoration::DescriptorSet as u32, 0]);
        emit(Op::Decorate, &[image + variable, Decoration::Binding as u32, binding]);
    }
    emit(Op::TypeVoid, &[void]);
    emit(Op::TypeFunction, &[function, void]);
    emit(Op::TypeInt, &[uint, 32, 0]);
    emit(Op::TypeVector, &[uvec3, uint, 3]);
    emit(Op::TypeVector, &[uvec4, uint, 4]);
    for (has_samples, image) in (0..).zip([wide, multisampled]) {
        emit(Op::TypeImage, &[image, uint, spirv::Dim::Dim2D as u32, 0, 1, has_samples, 2, format as u32]);
    }
    for (id, pointee, class) in variables.clone() {
        emit(Op::TypePointer, &[id + pointer, class, pointee]);
        emit(Op::Variable, &[id + pointer, id + variable, class]);
    }
    emit(Op::Function, &[void, main, 0, function]);
    emit(Op::Label, &[label]);
    variables.for_each(|(id, pointee, _)| emit(Op::Load, &[pointee, id + loaded, id + variable]));
    let with_sample = [spirv::ImageOperands::SAMPLE.bits(), sample + loaded];
    let plain = ([wide + loaded, global_id + loaded], &[][..]);
    let sampled = ([multisampled + loaded, group_id + loaded], &with_sample[..]);
    let (from, to) = if to_samples { (plain, sampled) } else { (sampled, plain) };
    emit(Op::ImageRead, &[&[uvec4, value], &from.0[..], from.1].concat());
    emit(Op::ImageWrite, &[&to.0[..], &[value], to.1].concat());
    emit(Op::Return, &[]);
    emit(Op::FunctionEnd, &[]);
    words
}
