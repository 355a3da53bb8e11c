//! The views and samplers that a module binds, and what their keys hold.

use serde::{Deserialize, Serialize};
use wavelift_isa::descriptor::vulkan::ImageInfo;
use wavelift_isa::descriptor::{ImageDescriptor, ImageType, SamplerDescriptor};
use wavelift_isa::format::{Format, NumericClass};

use super::{DescriptorType, Usage};

/// An image of a draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    /// Its descriptor.
    pub descriptor: ImageDescriptor,
    /// What the shader does with it.
    pub usage: Usage,
}

/// A sampler of a draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampler {
    /// Its descriptor.
    pub descriptor: SamplerDescriptor,
}

/// What a view is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ViewRole {
    /// Sampling or fetching, with the descriptor's format and `DST_SEL`.
    Sampled,
    /// Sampling with a comparison, in the depth format with the same bytes.
    Compared,
    /// One level as a storage image, in the descriptor's format.
    Storage,
    /// One level as a storage image, in the unsigned integer format of the texel's size.
    Raw,
    /// As `Raw`, for 32-bit atomics: `R32_UINT`.
    Atomic32,
    /// As `Raw`, for 64-bit atomics: `R64_UINT`.
    Atomic64,
}

impl ViewRole {
    /// The class of such a view, unless it is that of the image's format.
    pub(crate) fn fixed_class(self) -> Option<NumericClass> {
        match self {
            Self::Sampled | Self::Storage => None,
            Self::Compared => Some(NumericClass::Float),
            Self::Raw | Self::Atomic32 | Self::Atomic64 => Some(NumericClass::Uint),
        }
    }
}

/// The view of an image that a module expects. [`Self::of`] puts it in Vulkan's terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct View {
    /// What it is for.
    pub role: ViewRole,
    /// The `VkImageViewType`.
    pub view_type: u8,
    /// Whether it has several samples a texel.
    pub multisampled: bool,
    /// What the shader reads from it.
    pub class: NumericClass,
    /// The level of a storage image, counted from the descriptor's base level.
    pub level: u8,
}

impl View {
    /// The `VkImageViewType` of a cube.
    pub const CUBE: u8 = 3;
    /// The `VkImageViewType` of an array of cubes.
    pub const CUBE_ARRAY: u8 = 6;

    /// The type of descriptor that it takes.
    pub fn descriptor_type(self) -> DescriptorType {
        match self.role {
            ViewRole::Sampled | ViewRole::Compared => DescriptorType::SampledImage,
            _ => DescriptorType::StorageImage,
        }
    }

    /// Whether it has layers.
    pub const fn is_arrayed(self) -> bool {
        self.view_type > Self::CUBE
    }

    /// The number of coordinates that are filtered: 3 for a cube.
    pub const fn axes(self) -> usize {
        [1, 2, 3, 3, 1, 2, 3, 3][self.view_type as usize & 7]
    }

    /// This view of the image that `descriptor` gives. `None` if it has no such view, which then reads as zeros.
    pub fn of(self, descriptor: ImageDescriptor) -> Option<ImageInfo> {
        let (whole, format) = (descriptor.to_vulkan()?, descriptor.format().info()?);
        let is_cube = matches!(self.view_type, Self::CUBE | Self::CUBE_ARRAY);
        let layers = if is_cube { 6 } else { 1 };
        let mut view = ImageInfo {
            view_type: self.view_type.into(),
            layer_count: if self.is_arrayed() { whole.layer_count / layers * layers } else { layers },
            components: if self.role == ViewRole::Sampled { whole.components } else { [0; 4] },
            ..whole
        };
        if self.descriptor_type() == DescriptorType::StorageImage {
            (view.base_level, view.level_count) = (whole.base_level + u32::from(self.level), 1);
            view.format = self.storage_format(descriptor.format())?;
        }
        let fits = whole.image_type as usize + 1 == if is_cube { 2 } else { self.axes() }
            && (whole.samples > 1) == self.multisampled
            && whole.layer_count >= layers
            && (!is_cube || whole.extent[0] == whole.extent[1])
            && u32::from(self.level) < whole.level_count
            && (self.role != ViewRole::Compared || is_depth(format.vk_format));
        fits.then_some(view)
    }

    /// The `VkFormat` of this storage view of an image in `format`.
    pub(crate) fn storage_format(self, format: Format) -> Option<u32> {
        let info = format.info().filter(|info| info.block_extent() == 1)?;
        match (self.role, info.bytes) {
            (ViewRole::Storage, _) => Some(info.vk_format),
            (ViewRole::Raw, 1) => Some(13),
            (ViewRole::Raw, 2) => Some(74),
            (ViewRole::Raw | ViewRole::Atomic32, 4) => Some(98),
            (ViewRole::Raw, 8) => Some(101),
            (ViewRole::Raw, 16) => Some(107),
            (ViewRole::Atomic64, 8) => Some(110),
            _ => None,
        }
    }

    /// The view in one word, with the level at [`Self::LEVEL_BIT`].
    pub(crate) fn bits(self) -> u32 {
        let shape = u32::from(self.view_type) << 3 | u32::from(self.multisampled) << 6;
        self.role as u32 | shape | (self.class as u32) << Self::CLASS_BIT | u32::from(self.level) << Self::LEVEL_BIT
    }

    const CLASS_BIT: u32 = 7;
    pub(crate) const LEVEL_BIT: u32 = 9;

    pub(crate) fn from_bits(bits: u32) -> Option<Self> {
        use ViewRole::*;
        Some(Self {
            role: *[Sampled, Compared, Storage, Raw, Atomic32, Atomic64].get(bits as usize & 7)?,
            view_type: Some((bits >> 3 & 7) as u8).filter(|&view_type| view_type <= Self::CUBE_ARRAY)?,
            multisampled: bits & 64 != 0,
            class: *NumericClass::ALL.get(bits as usize >> Self::CLASS_BIT & 3)?,
            level: (bits >> Self::LEVEL_BIT & 15) as u8,
        })
    }
}

/// What Vulkan fixes in a sampler, and the hardware takes from the instruction and the image.
///
/// The module normalises coordinates itself, so `unnormalizedCoordinates` is always false.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SamplerUse {
    /// Whether it compares.
    pub compare: bool,
    /// Whether the image holds integers, which have their own border colours and are never blended.
    pub integer: bool,
}

/// Whether a depth format has the bytes of this `VkFormat`.
fn is_depth(vk_format: u32) -> bool {
    matches!(vk_format, 70 | 100 | 125)
}

/// The facts that lowering wants of an image or a sampler, beyond its type and class.
pub(crate) mod wants {
    /// A comparison.
    pub const COMPARISON: u32 = 1;
    /// Single texels.
    pub const TEXELS: u32 = 2;
    /// A storage view.
    pub const STORAGE: u32 = 4;
    /// Single levels.
    pub const LEVELS: u32 = 8;
}

/// An image's word of the key. Facts that are not wanted are 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ImageKey(pub u64);

impl ImageKey {
    #[inline]
    pub fn new(descriptor: ImageDescriptor, wanted: u32) -> Self {
        let (Some(kind), false) = (descriptor.image_type(), descriptor.is_null()) else { return Self(0) };
        let (format, info) = (descriptor.format(), descriptor.format().info());
        let is_cube_array = kind == ImageType::Cube && descriptor.layers() - descriptor.base_layer() > 6;
        let mut key = 8 | kind as u64 | (format.class() as u64) << 4 | u64::from(is_cube_array) << 6;
        if wanted == 0 {
            return Self(key);
        }
        let mut add =
            |wants, first: u32, bits: u32| key |= if wanted & wants != 0 { u64::from(bits) << first } else { 0 };
        add(wants::COMPARISON, 7, info.is_some_and(|info| is_depth(info.vk_format)).into());
        add(wants::TEXELS, 8, info.is_some_and(|info| info.components() < 4).into());
        add(wants::LEVELS, 12, descriptor.last_level() - descriptor.base_level());
        add(wants::COMPARISON | wants::TEXELS, 16, descriptor.0[3] & 0xfff);
        add(wants::STORAGE, 32, format.0.into());
        Self(key)
    }

    /// `None` for a null descriptor.
    pub fn kind(self) -> Option<ImageType> {
        (self.0 & 8 != 0).then_some(ImageType::ALL[self.0 as usize & 7])
    }

    pub fn class(self) -> NumericClass {
        NumericClass::ALL[(self.0 as usize >> 4 & 3) % 3]
    }

    pub fn is_cube_array(self) -> bool {
        self.0 >> 6 & 1 != 0
    }

    pub fn is_depth(self) -> bool {
        self.0 >> 7 & 1 != 0
    }

    pub fn lacks_alpha(self) -> bool {
        self.0 >> 8 & 1 != 0
    }

    pub fn levels(self) -> u32 {
        1 + (self.0 >> 12 & 15) as u32
    }

    pub fn selects(self) -> u32 {
        (self.0 >> 16 & 0xfff) as u32
    }

    pub fn format(self) -> Format {
        Format((self.0 >> 32) as u16)
    }
}

/// A sampler's word of the key: those bits of its first word that lowering reads.
#[inline]
pub(super) fn sampler_key(descriptor: SamplerDescriptor, wanted: u32) -> u64 {
    let function = if wanted & wants::COMPARISON != 0 { 7 << SamplerDescriptor::COMPARE_BIT } else { 0 };
    (descriptor.0[0] & (function | 1 << SamplerDescriptor::UNNORMALIZED_BIT)).into()
}
