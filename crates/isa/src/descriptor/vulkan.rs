//! Descriptors in Vulkan's terms. Enumerations are the numbers of the Vulkan headers, so nothing links Vulkan.

use super::{AddressMode, BorderColor, ImageDescriptor, ImageType, MipFilter, SamplerDescriptor, Select};
use crate::format::FormatInfo;

/// What `VkImageCreateInfo` and `VkImageViewCreateInfo` need.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageInfo {
    /// `VkImageType`.
    pub image_type: u32,
    /// `VkImageViewType`. A cube of more than six faces is a cube array.
    pub view_type: u32,
    /// `VkFormat`, or 0 where Vulkan has none with these bytes.
    pub format: u32,
    /// A `VkComponentSwizzle` for red, green, blue and alpha.
    pub components: [u32; 4],
    /// The width, height and depth of the image's level 0.
    pub extent: [u32; 3],
    /// The image's levels.
    pub levels: u32,
    /// The image's layers.
    pub layers: u32,
    /// The samples a texel.
    pub samples: u32,
    /// The view's first level.
    pub base_level: u32,
    /// The view's levels.
    pub level_count: u32,
    /// The view's first layer.
    pub base_layer: u32,
    /// The view's layers.
    pub layer_count: u32,
}

/// The `VkComponentSwizzle`s that give `selects` on a view of `format`.
pub fn component_mapping(selects: [Select; 4], format: &FormatInfo) -> [u32; 4] {
    selects.map(|select| match select {
        Select::Zero => 1,
        Select::One => 2,
        Select::Component(index) => 3 + u32::from(format.vk_channels[usize::from(index & 3)]),
    })
}

impl ImageDescriptor {
    /// The image and its view, or `None` for a null descriptor or an unknown format.
    pub fn to_vulkan(self) -> Option<ImageInfo> {
        let (kind, layout) = (self.image_type()?, self.layout()?);
        let layer_count = layout.layers - self.base_layer();
        Some(ImageInfo {
            image_type: kind.axes() as u32 - 1,
            view_type: match kind {
                ImageType::D1 => 0,
                ImageType::D2 | ImageType::D2Msaa => 1,
                ImageType::D3 => 2,
                ImageType::Cube if layer_count <= 6 => 3,
                ImageType::D1Array => 4,
                ImageType::D2Array | ImageType::D2MsaaArray => 5,
                ImageType::Cube => 6,
            },
            format: layout.format.vk_format,
            components: component_mapping(self.dst_sel(), layout.format),
            extent: layout.extent,
            levels: layout.levels,
            layers: layout.layers,
            samples: layout.samples,
            base_level: self.base_level(),
            level_count: self.last_level() - self.base_level() + 1,
            base_layer: self.base_layer(),
            layer_count,
        })
    }
}

/// What `VkSamplerCreateInfo` needs. Whether it compares depends on the instruction, not on the descriptor.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SamplerInfo {
    /// `VkFilter`.
    pub mag_filter: u32,
    /// `VkFilter`.
    pub min_filter: u32,
    /// `VkSamplerMipmapMode`.
    pub mipmap_mode: u32,
    /// A `VkSamplerAddressMode` for u, v and w: the nearest, for the modes that Vulkan lacks.
    pub address_modes: [u32; 3],
    /// The bias of the level of detail.
    pub lod_bias: f32,
    /// The least level of detail.
    pub min_lod: f32,
    /// The greatest level of detail.
    pub max_lod: f32,
    /// 1 where filtering is isotropic.
    pub max_anisotropy: f32,
    /// `VkCompareOp`.
    pub compare_op: u32,
    /// The `VkBorderColor` for a float image; that for an integer image is one more. Transparent black for a colour
    /// from the table.
    pub border_color: u32,
    /// `VkSamplerReductionMode`.
    pub reduction_mode: u32,
    /// Whether coordinates count texels.
    pub unnormalized: bool,
    /// Whether a cube's faces are filtered across their edges.
    pub seamless_cube: bool,
}

impl SamplerDescriptor {
    /// The sampler's fields.
    pub fn to_vulkan(self) -> SamplerInfo {
        // Vulkan cannot turn mipmapping off. A level of detail up to 1/4 reads the base level and still minifies.
        let limit = if self.mip_filter() == MipFilter::None { 0.25 } else { f32::MAX };
        let max_lod = self.max_lod().min(limit);
        let any_linear = self.mag_linear() || self.min_linear();
        SamplerInfo {
            mag_filter: self.mag_linear().into(),
            min_filter: self.min_linear().into(),
            mipmap_mode: (self.mip_filter() == MipFilter::Linear).into(),
            address_modes: self.address_modes().map(|mode| match mode {
                AddressMode::Wrap => 0,
                AddressMode::Mirror => 1,
                AddressMode::ClampHalfBorder if any_linear => 3,
                AddressMode::ClampToEdge | AddressMode::ClampHalfBorder => 2,
                AddressMode::ClampToBorder => 3,
                AddressMode::MirrorOnceToEdge | AddressMode::MirrorOnceHalfBorder | AddressMode::MirrorOnceToBorder => {
                    4
                }
            }),
            lod_bias: self.lod_bias(),
            min_lod: self.min_lod().min(max_lod),
            max_lod,
            max_anisotropy: self.max_anisotropy() as f32,
            compare_op: self.compare_function(),
            border_color: match self.border_color() {
                BorderColor::TransparentBlack | BorderColor::Table(_) => 0,
                BorderColor::OpaqueBlack => 2,
                BorderColor::OpaqueWhite => 4,
            },
            reduction_mode: self.reduction() as u32,
            unnormalized: self.unnormalized(),
            seamless_cube: self.seamless_cube(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::Format;

    #[test]
    fn a_view_has_its_own_levels_layers_and_channels() {
        let mut image = ImageDescriptor::linear(0, Format(134), ImageType::Cube, [16, 16, 18], 5);
        image.0[3] |= 2 << 12;
        image.0[4] |= 6 << 16;
        let info = image.to_vulkan().unwrap();
        assert_eq!((info.view_type, info.format, info.components), (6, 8, [5, 4, 3, 6]));
        assert_eq!([info.base_level, info.level_count, info.base_layer, info.layer_count], [2, 3, 6, 12]);
    }

    #[test]
    fn sampler_fields_are_signed_and_fixed_point() {
        let info =
            SamplerDescriptor([0o621 | 3 << 12, 128 | 768 << 12, 0x3f80 | 1 << 20 | 2 << 26, 2 << 30]).to_vulkan();
        assert_eq!((info.address_modes, info.compare_op, info.border_color), ([1, 2, 3], 3, 4));
        assert_eq!([info.lod_bias, info.min_lod, info.max_lod], [-0.5, 0.5, 3.0]);
        assert_eq!([info.mag_filter, info.min_filter, info.mipmap_mode], [1, 0, 1]);
    }
}
