//! What each SPIR-V capability asks of Vulkan.

use spirv::Capability as C;
use wavelift_lower::Feature;

/// The feature that allows `capability`, unless it depends on a width or Vulkan 1.2 always has it.
pub fn feature(capability: C) -> Option<Feature> {
    Some(match capability {
        C::Int64 => Feature::Int64,
        C::Float16 => Feature::Float16,
        C::Float64 => Feature::Float64,
        C::QuadControlKHR => Feature::QuadControl,
        C::FloatControls2 => Feature::FloatControls2,
        C::DemoteToHelperInvocation => Feature::Demote,
        C::FragmentBarycentricKHR => Feature::Barycentric,
        C::SampleRateShading | C::InterpolationFunction => Feature::SampleRateShading,
        C::ClipDistance => Feature::ClipDistance,
        C::CullDistance => Feature::CullDistance,
        C::ShaderLayer => Feature::OutputLayer,
        C::ShaderViewportIndex => Feature::OutputViewport,
        C::StencilExportEXT => Feature::StencilExport,
        C::GroupNonUniform => Feature::SubgroupBasic,
        C::GroupNonUniformVote => Feature::SubgroupVote,
        C::GroupNonUniformBallot => Feature::SubgroupBallot,
        C::GroupNonUniformShuffle => Feature::SubgroupShuffle,
        C::GroupNonUniformArithmetic => Feature::SubgroupArithmetic,
        C::GroupNonUniformQuad => Feature::SubgroupQuad,
        C::PhysicalStorageBufferAddresses => Feature::DeviceAddress,
        C::StorageBuffer8BitAccess => Feature::Storage8,
        C::StorageBuffer16BitAccess => Feature::Storage16,
        C::WorkgroupMemoryExplicitLayoutKHR => Feature::SharedLayout,
        C::WorkgroupMemoryExplicitLayout8BitAccessKHR => Feature::SharedLayout8,
        C::WorkgroupMemoryExplicitLayout16BitAccessKHR => Feature::SharedLayout16,
        C::SampledCubeArray => Feature::CubeArrays,
        C::ImageGatherExtended => Feature::GatherOffsets,
        C::MinLod => Feature::MinLod,
        C::StorageImageMultisample | C::ImageMSArray => Feature::StorageMultisample,
        C::StorageImageReadWithoutFormat => Feature::ReadWithoutFormat,
        C::StorageImageWriteWithoutFormat => Feature::WriteWithoutFormat,
        C::Int64ImageEXT => Feature::ImageAtomics64,
        C::RuntimeDescriptorArray => Feature::DescriptorArrays,
        C::SampledImageArrayNonUniformIndexing => Feature::SampledIndexing,
        C::StorageImageArrayNonUniformIndexing => Feature::StorageIndexing,
        _ => return None,
    })
}

/// The extension that brings `capability` to SPIR-V 1.5.
pub fn extension(capability: C) -> Option<&'static str> {
    Some(match capability {
        C::QuadControlKHR => "SPV_KHR_quad_control",
        C::FloatControls2 => "SPV_KHR_float_controls2",
        C::DemoteToHelperInvocation => "SPV_EXT_demote_to_helper_invocation",
        C::FragmentBarycentricKHR => "SPV_KHR_fragment_shader_barycentric",
        C::StencilExportEXT => "SPV_EXT_shader_stencil_export",
        C::FMAKHR => "SPV_KHR_fma",
        C::WorkgroupMemoryExplicitLayoutKHR => "SPV_KHR_workgroup_memory_explicit_layout",
        C::Int64ImageEXT => "SPV_EXT_shader_image_int64",
        _ => return None,
    })
}
