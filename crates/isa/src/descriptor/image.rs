use super::{Select, field};
use crate::format::{Format, FormatInfo};

/// An image resource (T#).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ImageDescriptor(pub [u32; 8]);

/// The `TYPE` field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageType {
    /// One row.
    D1,
    /// One slice.
    D2,
    /// A volume.
    D3,
    /// A cube or an array of cubes, with a layer for each face.
    Cube,
    /// Layers of one row.
    D1Array,
    /// Layers of one slice.
    D2Array,
    /// One slice with several samples a texel.
    D2Msaa,
    /// Layers with several samples a texel.
    D2MsaaArray,
}

impl ImageType {
    /// Every type, in the order of the `TYPE` field and of an instruction's `DIM`.
    pub const ALL: [Self; 8] =
        [Self::D1, Self::D2, Self::D3, Self::Cube, Self::D1Array, Self::D2Array, Self::D2Msaa, Self::D2MsaaArray];

    /// An instruction's coordinates as x, y, and the slice or layer, with `zero` for those that the type lacks.
    pub fn place<T: Copy>(self, [a, b, c]: [T; 3], zero: T) -> [T; 3] {
        match self {
            Self::D1 => [a, zero, zero],
            Self::D1Array => [a, zero, b],
            Self::D2 | Self::D2Msaa => [a, b, zero],
            _ => [a, b, c],
        }
    }

    /// Whether `DEPTH` and `BASE_ARRAY` count layers.
    pub const fn is_layered(self) -> bool {
        matches!(self, Self::Cube | Self::D1Array | Self::D2Array | Self::D2MsaaArray)
    }

    /// Whether `LAST_LEVEL` holds the sample count.
    pub const fn is_multisampled(self) -> bool {
        matches!(self, Self::D2Msaa | Self::D2MsaaArray)
    }

    /// The number of axes that are filtered: 1, 2 or 3.
    pub const fn axes(self) -> usize {
        match self {
            Self::D1 | Self::D1Array => 1,
            Self::D3 => 3,
            _ => 2,
        }
    }
}

impl ImageDescriptor {
    /// The descriptor of an instruction with `r128`, whose upper half is zero.
    pub const fn from_r128([a, b, c, d]: [u32; 4]) -> Self {
        Self([a, b, c, d, 0, 0, 0, 0])
    }

    /// A linear image of `extent` (width, height, and depth or layers) with all its levels and identity selectors.
    /// For a multisampled type, `levels` is one more than the logarithm of the sample count.
    pub const fn linear(base: u64, format: Format, kind: ImageType, extent: [u32; 3], levels: u32) -> Self {
        let (width, last) = (extent[0].saturating_sub(1), levels.saturating_sub(1) & 15);
        Self([
            (base >> 8) as u32,
            (base >> 40) as u32 & 0xff | (format.0 as u32 & 0x1ff) << 20 | width << 30,
            width >> 2 | extent[1].saturating_sub(1) << 14 | 1 << 31,
            0xfac | last << 16 | (8 + kind as u32) << 28,
            extent[2].saturating_sub(1),
            last << 4,
            0,
            0,
        ])
    }

    /// The address of the largest level.
    #[inline]
    pub const fn base(self) -> u64 {
        (self.0[0] as u64) << 8 | (field(self.0[1], 0, 8) as u64) << 40
    }

    /// `MIN_LOD`: the lowest level of detail that is sampled, counted from level 0 of the resource.
    #[inline]
    pub const fn min_lod(self) -> f32 {
        field(self.0[1], 8, 12) as f32 / 256.0
    }

    /// The texel's format.
    #[inline]
    pub const fn format(self) -> Format {
        Format(field(self.0[1], 20, 9) as u16)
    }

    /// The type, or `None` where the words are no image: a null descriptor, which reads as zeros.
    #[inline]
    pub const fn image_type(self) -> Option<ImageType> {
        match self.0[3] >> 28 {
            kind @ 8.. => Some(ImageType::ALL[kind as usize - 8]),
            _ => None,
        }
    }

    /// Whether nothing is bound: there is no type, or the format is the invalid one.
    #[inline]
    pub const fn is_null(self) -> bool {
        self.image_type().is_none() || self.format().0 == 0
    }

    /// The width of level 0.
    #[inline]
    pub const fn width(self) -> u32 {
        (self.0[1] >> 30 | field(self.0[2], 0, 12) << 2) + 1
    }

    /// The height of level 0.
    #[inline]
    pub const fn height(self) -> u32 {
        if matches!(self.image_type(), Some(ImageType::D1 | ImageType::D1Array)) {
            1
        } else {
            field(self.0[2], 14, 14) + 1
        }
    }

    /// The depth of level 0 of a volume, else 1.
    #[inline]
    pub const fn depth(self) -> u32 {
        if matches!(self.image_type(), Some(ImageType::D3)) { field(self.0[4], 0, 13) + 1 } else { 1 }
    }

    /// The layers in memory, those before [`Self::base_layer`] included. A cube has six.
    #[inline]
    pub fn layers(self) -> u32 {
        if self.image_type().is_some_and(ImageType::is_layered) { field(self.0[4], 0, 13) + 1 } else { 1 }
    }

    /// `BASE_ARRAY`: the layer that the shader calls 0.
    #[inline]
    pub fn base_layer(self) -> u32 {
        field(self.0[4], 16, 13).min(self.layers() - 1)
    }

    /// The samples a texel.
    #[inline]
    pub fn samples(self) -> u32 {
        if self.is_multisampled() { 1 << field(self.0[3], 16, 4).min(4) } else { 1 }
    }

    /// The level that the shader calls 0.
    #[inline]
    pub fn base_level(self) -> u32 {
        field(self.0[3], 12, 4).min(self.last_level())
    }

    /// The last level that the shader sees.
    #[inline]
    pub fn last_level(self) -> u32 {
        if self.is_multisampled() { 0 } else { field(self.0[3], 16, 4) }
    }

    /// The levels in memory: `MAX_MIP` + 1, and no fewer than the shader sees.
    #[inline]
    pub fn levels(self) -> u32 {
        if self.is_multisampled() { 1 } else { field(self.0[5], 4, 4).max(self.last_level()) + 1 }
    }

    /// `DST_SEL_X` to `DST_SEL_W`.
    #[inline]
    pub fn dst_sel(self) -> [Select; 4] {
        Select::unpack(self.0[3])
    }

    /// `SW_MODE`: the tiling, 0 for linear.
    #[inline]
    pub const fn swizzle_mode(self) -> u32 {
        field(self.0[3], 20, 5)
    }

    /// From `BC_SWIZZLE`: the component that takes the border colour's alpha.
    #[inline]
    pub const fn border_alpha_component(self) -> usize {
        // XYZW, XWYZ, WZYX, WXYZ, ZYXW, YXWZ.
        [3, 1, 0, 0, 3, 2, 3, 3][field(self.0[3], 25, 3) as usize]
    }

    /// Where the texels lie if the image is linear and tightly packed. `None` for a null or unknown format.
    #[inline]
    pub fn layout(self) -> Option<ImageLayout> {
        self.image_type()?;
        Some(ImageLayout {
            base: self.base(),
            format: self.format().info()?,
            extent: [self.width(), self.height(), self.depth()],
            layers: self.layers(),
            levels: self.levels(),
            samples: self.samples(),
        })
    }

    fn is_multisampled(self) -> bool {
        self.image_type().is_some_and(ImageType::is_multisampled)
    }
}

/// A tightly packed image: level after level, slice after slice, row after row, with a texel's samples adjacent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageLayout {
    /// The address of level 0.
    pub base: u64,
    /// The texel's format.
    pub format: &'static FormatInfo,
    /// The width, height and depth of level 0.
    pub extent: [u32; 3],
    /// Array layers, or cube faces.
    pub layers: u32,
    /// Mip levels.
    pub levels: u32,
    /// Samples a texel.
    pub samples: u32,
}

/// One level of an [`ImageLayout`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LevelLayout {
    /// The bytes before this level.
    pub offset: u64,
    /// The width, height and depth in texels.
    pub extent: [u32; 3],
    /// The bytes of a row of texels or blocks.
    pub row_bytes: u64,
    /// The bytes of a layer, or of a slice of a volume.
    pub slice_bytes: u64,
    /// The bytes of the whole level.
    pub bytes: u64,
}

impl ImageLayout {
    /// The levels, from the largest.
    pub fn level_layouts(self) -> impl Iterator<Item = LevelLayout> {
        (0..self.levels).scan(0, move |end, level| {
            let extent = self.extent.map(|size| (size >> level).max(1));
            let blocks = |size: u32| u64::from(size.div_ceil(self.format.block_extent()));
            let row_bytes = blocks(extent[0]) * u64::from(self.format.bytes) * u64::from(self.samples);
            let slice_bytes = row_bytes * blocks(extent[1]);
            let bytes = slice_bytes * u64::from(extent[2] * self.layers);
            Some(LevelLayout { offset: std::mem::replace(end, *end + bytes), extent, row_bytes, slice_bytes, bytes })
        })
    }

    /// The bytes of all levels.
    pub fn bytes(self) -> u64 {
        self.level_layouts().map(|level| level.bytes).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compressed_levels_round_up_to_blocks() {
        let image = ImageDescriptor::linear(0xab_0000_0100, Format(169), ImageType::D2Array, [10, 6, 3], 4);
        let layout = image.layout().unwrap();
        assert_eq!((layout.base, layout.extent, layout.layers), (0xab_0000_0100, [10, 6, 1], 3));
        assert_eq!(layout.level_layouts().map(|level| level.offset).collect::<Vec<_>>(), [0, 144, 192, 216]);
        assert_eq!(layout.bytes(), 240);
    }

    #[test]
    fn zeros_are_null_and_a_volume_shrinks_in_depth() {
        assert!(ImageDescriptor::default().is_null() && ImageDescriptor::default().layout().is_none());
        let volume = ImageDescriptor::linear(0, Format(22), ImageType::D3, [4, 4, 4], 2);
        assert_eq!(volume.layout().unwrap().bytes(), 4 * (64 + 8));
    }
}
