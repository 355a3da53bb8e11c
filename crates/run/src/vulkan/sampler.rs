use ash::vk;
use wavelift::SamplerUse;
use wavelift_isa::descriptor::vulkan::SamplerInfo;

use super::device::Owned;
use super::{Device, Result, require};

/// A sampler.
pub struct Sampler<'d>(pub(super) Owned<'d, vk::Sampler>);

impl Device {
    /// A sampler with the fields of `info`. Where the shader normalises coordinates itself, clear `unnormalized`.
    pub fn sampler(&self, info: &SamplerInfo, uses: SamplerUse) -> Result<Sampler<'_>> {
        let limits = self.limits();
        let linear = |filter: u32| i32::from(filter != 0 && !uses.integer);
        let modes = info.address_modes.map(|mode| vk::SamplerAddressMode::from_raw(mode as i32));
        let mirrors_once = modes.contains(&vk::SamplerAddressMode::MIRROR_CLAMP_TO_EDGE);
        require(!mirrors_once || self.features.sampler_mirror_clamp_to_edge, "samplerMirrorClampToEdge")?;
        require(!uses.compare || self.features.mutable_comparison_samplers, "mutableComparisonSamplers")?;
        require(info.lod_bias == 0.0 || self.features.sampler_mip_lod_bias, "samplerMipLodBias")?;
        let mut create = vk::SamplerCreateInfo::default()
            .mag_filter(vk::Filter::from_raw(linear(info.mag_filter)))
            .min_filter(vk::Filter::from_raw(linear(info.min_filter)))
            .mipmap_mode(vk::SamplerMipmapMode::from_raw(linear(info.mipmap_mode)))
            .address_mode_u(modes[0])
            .address_mode_v(modes[1])
            .address_mode_w(modes[2])
            .mip_lod_bias(info.lod_bias.clamp(-limits.max_sampler_lod_bias, limits.max_sampler_lod_bias))
            .min_lod(info.min_lod)
            .max_lod(info.max_lod)
            .anisotropy_enable(info.max_anisotropy > 1.0 && self.features.sampler_anisotropy && !uses.integer)
            .max_anisotropy(info.max_anisotropy.min(limits.max_sampler_anisotropy))
            .compare_enable(uses.compare)
            .compare_op(vk::CompareOp::from_raw(info.compare_op as i32))
            .border_color(vk::BorderColor::from_raw(info.border_color as i32 + i32::from(uses.integer)));
        if info.unnormalized {
            let clamps = [vk::SamplerAddressMode::CLAMP_TO_EDGE, vk::SamplerAddressMode::CLAMP_TO_BORDER];
            if uses.compare || !modes[..2].iter().all(|mode| clamps.contains(mode)) {
                return Err(super::Error::Inexpressible("unnormalised coordinates that repeat or compare".to_owned()));
            }
            create = create.unnormalized_coordinates(true).min_filter(create.mag_filter).anisotropy_enable(false);
            create = create.mipmap_mode(vk::SamplerMipmapMode::NEAREST).min_lod(0.0).max_lod(0.0);
        }
        // Vulkan's samplers are all seamless without the extension, and most never meet a cube.
        if !info.seamless_cube && self.features.non_seamless_cube_map {
            create.flags |= vk::SamplerCreateFlags::NON_SEAMLESS_CUBE_MAP_EXT;
        }
        let mode = vk::SamplerReductionMode::from_raw(info.reduction_mode as i32);
        let mut reduction = vk::SamplerReductionModeCreateInfo::default().reduction_mode(mode);
        if info.reduction_mode != 0 && !uses.integer {
            require(self.features.sampler_filter_minmax && !uses.compare, "samplerFilterMinmax for this sampler")?;
            create = create.push_next(&mut reduction);
        }
        let made = unsafe { self.raw.create_sampler(&create, None) };
        self.own("vkCreateSampler", made, ash::Device::destroy_sampler).map(Sampler)
    }
}
