use super::field;

/// A sampler (S#).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SamplerDescriptor(pub [u32; 4]);

/// What lies beyond an image's edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AddressMode {
    /// The image again.
    Wrap,
    /// The image again, mirrored every other time.
    Mirror,
    /// The last texel.
    ClampToEdge,
    /// One mirror image, then its last texel.
    MirrorOnceToEdge,
    /// The coordinate stops at the edge, where a linear filter takes half of the border colour.
    ClampHalfBorder,
    /// One mirror image, then as `ClampHalfBorder`.
    MirrorOnceHalfBorder,
    /// The border colour.
    ClampToBorder,
    /// One mirror image, then the border colour.
    MirrorOnceToBorder,
}

/// How levels are chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MipFilter {
    /// Always the base level.
    None,
    /// The nearest level.
    Point,
    /// A blend of two levels.
    Linear,
}

/// How the texels under a filter are combined, numbered as `VkSamplerReductionMode`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduction {
    /// The weighted average.
    Blend,
    /// The least.
    Min,
    /// The greatest.
    Max,
}

/// `BORDER_COLOR_TYPE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BorderColor {
    /// 0, 0, 0, 0.
    TransparentBlack,
    /// 0, 0, 0, 1.
    OpaqueBlack,
    /// 1, 1, 1, 1.
    OpaqueWhite,
    /// An entry of the table that a register outside the descriptor points at.
    Table(u16),
}

impl SamplerDescriptor {
    /// Where `FORCE_UNNORMALIZED` is in word 0.
    pub const UNNORMALIZED_BIT: u32 = 15;
    /// The first of the three bits of `DEPTH_COMPARE_FUNC` in word 0: less, equal and greater.
    pub const COMPARE_BIT: u32 = 12;

    /// `CLAMP_X`, `CLAMP_Y` and `CLAMP_Z`.
    #[inline]
    pub fn address_modes(self) -> [AddressMode; 3] {
        use AddressMode::*;
        const MODES: [AddressMode; 8] = [
            Wrap,
            Mirror,
            ClampToEdge,
            MirrorOnceToEdge,
            ClampHalfBorder,
            MirrorOnceHalfBorder,
            ClampToBorder,
            MirrorOnceToBorder,
        ];
        [0, 3, 6].map(|first| MODES[field(self.0[0], first, 3) as usize])
    }

    /// The greatest anisotropy, 1 to 16. It is 1 unless a filter is anisotropic.
    #[inline]
    pub fn max_anisotropy(self) -> u32 {
        if self.0[2] & (1 << 21 | 1 << 23) == 0 { 1 } else { 1 << field(self.0[0], 9, 3).min(4) }
    }

    /// `DEPTH_COMPARE_FUNC`, numbered as `VkCompareOp`: bit 0 passes a reference that is less, 1 equal, 2 greater.
    #[inline]
    pub const fn compare_function(self) -> u32 {
        field(self.0[0], Self::COMPARE_BIT, 3)
    }

    /// `FORCE_UNNORMALIZED`: whether coordinates count texels.
    #[inline]
    pub const fn unnormalized(self) -> bool {
        field(self.0[0], Self::UNNORMALIZED_BIT, 1) != 0
    }

    /// Whether a cube's faces are filtered across their edges: `DISABLE_CUBE_WRAP` is clear.
    #[inline]
    pub const fn seamless_cube(self) -> bool {
        field(self.0[0], 28, 1) == 0
    }

    /// `FILTER_MODE`.
    #[inline]
    pub const fn reduction(self) -> Reduction {
        match field(self.0[0], 29, 2) {
            1 => Reduction::Min,
            2 => Reduction::Max,
            _ => Reduction::Blend,
        }
    }

    /// `MIN_LOD`.
    #[inline]
    pub const fn min_lod(self) -> f32 {
        field(self.0[1], 0, 12) as f32 / 256.0
    }

    /// `MAX_LOD`.
    #[inline]
    pub const fn max_lod(self) -> f32 {
        field(self.0[1], 12, 12) as f32 / 256.0
    }

    /// `LOD_BIAS`.
    #[inline]
    pub const fn lod_bias(self) -> f32 {
        ((self.0[2] << 18) as i32 >> 18) as f32 / 256.0
    }

    /// Whether `XY_MAG_FILTER` is linear.
    #[inline]
    pub const fn mag_linear(self) -> bool {
        field(self.0[2], 20, 1) != 0
    }

    /// Whether `XY_MIN_FILTER` is linear.
    #[inline]
    pub const fn min_linear(self) -> bool {
        field(self.0[2], 22, 1) != 0
    }

    /// Whether `Z_FILTER` is linear, or `None` where it follows the XY filter.
    #[inline]
    pub const fn z_linear(self) -> Option<bool> {
        match field(self.0[2], 24, 2) {
            0 => None,
            filter => Some(filter == 2),
        }
    }

    /// `MIP_FILTER`.
    #[inline]
    pub const fn mip_filter(self) -> MipFilter {
        match field(self.0[2], 26, 2) {
            0 => MipFilter::None,
            2 => MipFilter::Linear,
            _ => MipFilter::Point,
        }
    }

    /// The border colour.
    #[inline]
    pub const fn border_color(self) -> BorderColor {
        match self.0[3] >> 30 {
            0 => BorderColor::TransparentBlack,
            1 => BorderColor::OpaqueBlack,
            2 => BorderColor::OpaqueWhite,
            _ => BorderColor::Table(field(self.0[3], 0, 12) as u16),
        }
    }
}
