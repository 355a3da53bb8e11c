//! What a device can do, in the compiler's terms.

use wavelift::{BufferLimits, Feature, Host, WaveSize};

use crate::vulkan::{Device, Features, Properties, vk};

/// The host that shaders of the size `wave` are emitted for. Where the subgroup's size can be the wave's, it is.
pub fn host(device: &Device, wave: WaveSize) -> Host {
    host_of(&device.properties, &device.features, wave)
}

pub(crate) fn host_of(properties: &Properties, features: &Features, wave: WaveSize) -> Host {
    let Properties { core: vk::PhysicalDeviceProperties { limits, .. }, v11, v12, v13, .. } = properties;
    let stages = vk::ShaderStageFlags::COMPUTE | vk::ShaderStageFlags::FRAGMENT;
    let can_choose = v13.required_subgroup_size_stages.contains(stages);
    let subgroup_size = match can_choose {
        true => wave.lanes().max(v13.min_subgroup_size).min(v13.max_subgroup_size),
        false => v11.subgroup_size,
    };
    let has = |&feature: &Feature| match feature {
        Feature::GatherOffsets if limits.min_texel_gather_offset > -32 || limits.max_texel_gather_offset < 31 => false,
        _ => property(properties, feature).unwrap_or(features.has(feature.name())),
    };
    let independence = [v12.denorm_behavior_independence, v12.rounding_mode_independence];
    Host {
        subgroup_size,
        // Under SPIR-V 1.6, a subgroup's size may vary unless the pipeline names it.
        vulkan_1_3: can_choose || v13.min_subgroup_size == v13.max_subgroup_size,
        features: Feature::ALL.iter().copied().filter(has).collect(),
        fused_fma: !properties.is_llvmpipe(),
        independent_float_controls: !independence.contains(&vk::ShaderFloatControlsIndependence::NONE),
        llvmpipe: properties.is_llvmpipe(),
        buffers: buffer_limits(properties),
    }
}

fn buffer_limits(Properties { core, robustness, .. }: &Properties) -> BufferLimits {
    let limits = &core.limits;
    BufferLimits {
        storage_alignment: limits.min_storage_buffer_offset_alignment as u32,
        uniform_alignment: limits.min_uniform_buffer_offset_alignment as u32,
        storage_range: limits.max_storage_buffer_range,
        uniform_range: limits.max_uniform_buffer_range,
        // The rest are for the page table, the miss report, GDS, the constants and instrumentation.
        storage_count: limits.max_per_stage_descriptor_storage_buffers.saturating_sub(8).min(256),
        uniform_count: limits.max_per_stage_descriptor_uniform_buffers.min(12) - 2,
        uniform_granule: robustness.robust_uniform_buffer_access_size_alignment as u32,
        shared_bytes: limits.max_compute_shared_memory_size,
        ..BufferLimits::default()
    }
}

/// Whether `feature` holds, if it is a property. The others are found by name among the enabled features.
fn property(Properties { v11, v12, .. }: &Properties, feature: Feature) -> Option<bool> {
    type Subgroup = vk::SubgroupFeatureFlags;
    let subgroup = |operations| v11.subgroup_supported_operations.contains(operations).into();
    let holds: vk::Bool32 = match feature {
        Feature::SubgroupBasic => subgroup(Subgroup::BASIC),
        Feature::SubgroupVote => subgroup(Subgroup::VOTE),
        Feature::SubgroupBallot => subgroup(Subgroup::BALLOT),
        Feature::SubgroupShuffle => subgroup(Subgroup::SHUFFLE),
        Feature::SubgroupArithmetic => subgroup(Subgroup::ARITHMETIC),
        Feature::SubgroupQuad => subgroup(Subgroup::QUAD),
        Feature::SubgroupFragment => v11.subgroup_supported_stages.contains(vk::ShaderStageFlags::FRAGMENT).into(),
        Feature::SignedZeroInfNan16 => v12.shader_signed_zero_inf_nan_preserve_float16,
        Feature::SignedZeroInfNan32 => v12.shader_signed_zero_inf_nan_preserve_float32,
        Feature::SignedZeroInfNan64 => v12.shader_signed_zero_inf_nan_preserve_float64,
        Feature::DenormPreserve16 => v12.shader_denorm_preserve_float16,
        Feature::DenormPreserve32 => v12.shader_denorm_preserve_float32,
        Feature::DenormPreserve64 => v12.shader_denorm_preserve_float64,
        Feature::DenormFlush16 => v12.shader_denorm_flush_to_zero_float16,
        Feature::DenormFlush32 => v12.shader_denorm_flush_to_zero_float32,
        Feature::DenormFlush64 => v12.shader_denorm_flush_to_zero_float64,
        Feature::RoundNearest16 => v12.shader_rounding_mode_rte_float16,
        Feature::RoundNearest32 => v12.shader_rounding_mode_rte_float32,
        Feature::RoundNearest64 => v12.shader_rounding_mode_rte_float64,
        Feature::RoundZero16 => v12.shader_rounding_mode_rtz_float16,
        Feature::RoundZero32 => v12.shader_rounding_mode_rtz_float32,
        Feature::RoundZero64 => v12.shader_rounding_mode_rtz_float64,
        _ => return None,
    };
    Some(holds != 0)
}
