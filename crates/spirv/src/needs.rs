//! What each SPIR-V capability asks of Vulkan.

use spirv::Capability as C;
use wavelift_lower::Feature;

/// The feature that allows `capability`, unless it depends on a width or Vulkan 1.2 always has it.
pub fn feature(capability: C) -> Option<Feature> {
    Some(match capability {
        C::Int64 => Feature::Int64,
        C::Float16 => Feature::Float16,
        C::Float64 => Feature::Float64,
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
        // Memory.

        // Images and the graphics stages.
        _ => return None,
    })
}

/// The extension that brings `capability` to SPIR-V 1.5.
pub fn extension(capability: C) -> Option<&'static str> {
    Some(match capability {
        C::FloatControls2 => "SPV_KHR_float_controls2",
        C::DemoteToHelperInvocation => "SPV_EXT_demote_to_helper_invocation",
        C::FragmentBarycentricKHR => "SPV_KHR_fragment_shader_barycentric",
        C::StencilExportEXT => "SPV_EXT_shader_stencil_export",
        C::FMAKHR => "SPV_KHR_fma",
        // Memory.

        // Images and the graphics stages.
        _ => return None,
    })
}
