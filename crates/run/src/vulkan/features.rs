//! The one list of optional features. A device is created with those of them that it has.

use std::ffi::{CStr, c_void};

use ash::{ext, khr, vk};

use super::instance::lists;
use super::{Result, failed};

/// `VkPhysicalDeviceShaderFmaFeaturesKHR`, which is newer than `ash`.
#[repr(C)]
struct ShaderFmaFeatures {
    s_type: vk::StructureType,
    p_next: *mut c_void,
    shader_fma_float16: vk::Bool32,
    shader_fma_float32: vk::Bool32,
    shader_fma_float64: vk::Bool32,
}

impl Default for ShaderFmaFeatures {
    fn default() -> Self {
        Self {
            s_type: vk::StructureType::from_raw(1_000_579_000),
            p_next: std::ptr::null_mut(),
            shader_fma_float16: 0,
            shader_fma_float32: 0,
            shader_fma_float64: 0,
        }
    }
}

// SAFETY: the struct starts with `sType` and `pNext`, and the specification allows it in both chains.
unsafe impl vk::ExtendsPhysicalDeviceFeatures2 for ShaderFmaFeatures {}
unsafe impl vk::ExtendsDeviceCreateInfo for ShaderFmaFeatures {}

macro_rules! features {
    (
        core { $($core:ident)* }
        $($structure:ty $([$extension:expr $(, else $absent:literal)?])? { $($field:ident)* })*
        ; $($flag:ident [$flag_extension:expr])*
    ) => {
        /// The optional features that are enabled, named as in Vulkan.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[allow(missing_docs, reason = "the Vulkan specification describes each")]
        pub struct Features {
            $(pub $core: bool,)*
            $($(pub $field: bool,)*)*
            $(pub $flag: bool,)*
        }

        impl Features {
            /// Those that `physical` supports with the extensions that `is_enabled` accepts.
            pub(super) fn supported(
                instance: &ash::Instance,
                physical: vk::PhysicalDevice,
                is_enabled: impl Fn(&CStr) -> bool,
            ) -> Self {
                let core = unsafe { instance.get_physical_device_features(physical) };
                let mut features = Self { $($core: core.$core != 0,)* $($flag: is_enabled($flag_extension),)* ..Self::default() };
                $(
                    if true $(&& is_enabled($extension))? {
                        let mut supported = <$structure>::default();
                        let mut query = vk::PhysicalDeviceFeatures2::default().push_next(&mut supported);
                        unsafe { instance.get_physical_device_features2(physical, &mut query) };
                        $(features.$field = supported.$field != 0;)*
                    } else {
                        let absent = false $($(|| $absent)?)?;
                        $(features.$field = absent;)*
                    }
                )*
                features
            }

            /// Whether the feature that Vulkan calls `name`, such as `shaderInt64`, is enabled.
            pub fn has(&self, name: &str) -> bool {
                let fields = [
                    $((stringify!($core), self.$core),)*
                    $($((stringify!($field), self.$field),)*)*
                    $((stringify!($flag), self.$flag),)*
                ];
                fields.iter().any(|&(field, enabled)| enabled && field.replace('_', "").eq_ignore_ascii_case(name))
            }
        }

        pub(super) fn create_device(
            instance: &ash::Instance,
            physical: vk::PhysicalDevice,
            queue_family: u32,
        ) -> Result<(ash::Device, Features)> {
            let offered = unsafe { instance.enumerate_device_extension_properties(physical) };
            let offered = offered.map_err(failed("vkEnumerateDeviceExtensionProperties"))?;
            let mut extensions = Vec::new();
            let mut enable = |name: &'static CStr| lists(&offered, name).then(|| extensions.push(name.as_ptr())).is_some();
            let features = Features::supported(instance, physical, |name| lists(&offered, name));
            $(enable($flag_extension);)*

            let core = vk::PhysicalDeviceFeatures { $($core: features.$core.into(),)* ..Default::default() };
            let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(queue_family).queue_priorities(&[1.0])];
            let mut info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_features(&core);
            $(
                let mut enabled = <$structure>::default();
                if true $(&& enable($extension))? {
                    $(enabled.$field = features.$field.into();)*
                    info = info.push_next(&mut enabled);
                }
            )*
            let device = unsafe { instance.create_device(physical, &info.enabled_extension_names(&extensions), None) };
            Ok((device.map_err(failed("vkCreateDevice"))?, features))
        }
    };
}

features! {
    core {
        robust_buffer_access image_cube_array independent_blend geometry_shader tessellation_shader sample_rate_shading
        dual_src_blend depth_clamp large_points multi_viewport sampler_anisotropy texture_compression_bc
        vertex_pipeline_stores_and_atomics fragment_stores_and_atomics shader_tessellation_and_geometry_point_size
        shader_image_gather_extended shader_storage_image_extended_formats shader_storage_image_multisample
        shader_storage_image_read_without_format shader_storage_image_write_without_format
        shader_uniform_buffer_array_dynamic_indexing shader_sampled_image_array_dynamic_indexing
        shader_storage_buffer_array_dynamic_indexing shader_storage_image_array_dynamic_indexing
        shader_clip_distance shader_cull_distance shader_float64 shader_int64 shader_int16
        shader_resource_residency shader_resource_min_lod
    }
    vk::PhysicalDeviceVulkan11Features {
        storage_buffer16_bit_access uniform_and_storage_buffer16_bit_access storage_input_output16
        variable_pointers_storage_buffer variable_pointers shader_draw_parameters
    }
    vk::PhysicalDeviceVulkan12Features {
        sampler_mirror_clamp_to_edge sampler_filter_minmax storage_buffer8_bit_access
        uniform_and_storage_buffer8_bit_access shader_buffer_int64_atomics shader_shared_int64_atomics
        shader_float16 shader_int8 descriptor_indexing runtime_descriptor_array descriptor_binding_partially_bound
        shader_uniform_texel_buffer_array_dynamic_indexing shader_storage_texel_buffer_array_dynamic_indexing
        shader_uniform_buffer_array_non_uniform_indexing shader_sampled_image_array_non_uniform_indexing
        shader_storage_buffer_array_non_uniform_indexing shader_storage_image_array_non_uniform_indexing
        shader_uniform_texel_buffer_array_non_uniform_indexing shader_storage_texel_buffer_array_non_uniform_indexing
        scalar_block_layout uniform_buffer_standard_layout shader_subgroup_extended_types buffer_device_address
        vulkan_memory_model vulkan_memory_model_device_scope shader_output_viewport_index shader_output_layer
        subgroup_broadcast_dynamic_id
    }
    vk::PhysicalDeviceVulkan13Features {
        robust_image_access shader_demote_to_helper_invocation shader_terminate_invocation subgroup_size_control
        compute_full_subgroups shader_zero_initialize_workgroup_memory dynamic_rendering shader_integer_dot_product
        maintenance4
    }
    vk::PhysicalDeviceMaintenance5FeaturesKHR [khr::maintenance5::NAME] { maintenance5 }
    vk::PhysicalDeviceRobustness2FeaturesEXT [ext::robustness2::NAME] {
        robust_buffer_access2 robust_image_access2 null_descriptor
    }
    vk::PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR [khr::shader_maximal_reconvergence::NAME] {
        shader_maximal_reconvergence
    }
    vk::PhysicalDeviceShaderQuadControlFeaturesKHR [khr::shader_quad_control::NAME] { shader_quad_control }
    vk::PhysicalDeviceFragmentShaderBarycentricFeaturesKHR [khr::fragment_shader_barycentric::NAME] {
        fragment_shader_barycentric
    }
    vk::PhysicalDeviceShaderFloatControls2FeaturesKHR [khr::shader_float_controls2::NAME] { shader_float_controls2 }
    ShaderFmaFeatures [c"VK_KHR_shader_fma"] { shader_fma_float16 shader_fma_float32 shader_fma_float64 }
    vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT [ext::shader_atomic_float::NAME] {
        shader_buffer_float32_atomics shader_buffer_float32_atomic_add shader_buffer_float64_atomics
        shader_shared_float32_atomics shader_shared_float32_atomic_add shader_shared_float64_atomics
        shader_image_float32_atomics
    }
    vk::PhysicalDeviceShaderAtomicFloat2FeaturesEXT [ext::shader_atomic_float2::NAME] {
        shader_buffer_float32_atomic_min_max shader_buffer_float64_atomic_min_max shader_shared_float32_atomic_min_max
        shader_shared_float64_atomic_min_max shader_image_float32_atomic_min_max
    }
    vk::PhysicalDeviceShaderImageAtomicInt64FeaturesEXT [ext::shader_image_atomic_int64::NAME] {
        shader_image_int64_atomics
    }
    vk::PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR [khr::workgroup_memory_explicit_layout::NAME] {
        workgroup_memory_explicit_layout workgroup_memory_explicit_layout8_bit_access
        workgroup_memory_explicit_layout16_bit_access
    }
    vk::PhysicalDeviceShaderClockFeaturesKHR [khr::shader_clock::NAME] { shader_subgroup_clock shader_device_clock }
    vk::PhysicalDeviceNonSeamlessCubeMapFeaturesEXT [ext::non_seamless_cube_map::NAME] { non_seamless_cube_map }
    // Only a device with this extension can lack these.
    vk::PhysicalDevicePortabilitySubsetFeaturesKHR [khr::portability_subset::NAME, else true] {
        image_view_format_reinterpretation image_view_format_swizzle multisample_array_image
        mutable_comparison_samplers sampler_mip_lod_bias shader_sample_rate_interpolation_functions
    }
    ; shader_stencil_export [ext::shader_stencil_export::NAME]
}
