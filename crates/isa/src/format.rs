//! The unified format table of gfx10, which buffers (7 bits) and images (9 bits) share.
//!
//! Components are listed from the lowest bits up, the reverse of the order in the hardware's names.

/// How the bits of a component become a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Numeric {
    /// Unsigned, scaled to 0..1.
    Unorm,
    /// Signed, scaled to -1..1.
    Snorm,
    /// Unsigned, converted to a float.
    Uscaled,
    /// Signed, converted to a float.
    Sscaled,
    /// An unsigned integer.
    Uint,
    /// A signed integer.
    Sint,
    /// A float: IEEE in 16 and 32 bits, and unsigned with a 5-bit exponent in 10 and 11.
    Float,
    /// As `Unorm`, with the sRGB curve on all but the fourth component.
    Srgb,
}

/// What a shader's registers hold after a formatted load.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NumericClass {
    /// Floats.
    #[default]
    Float,
    /// Unsigned integers.
    Uint,
    /// Signed integers.
    Sint,
}

impl NumericClass {
    /// Every class, in the order of declaration.
    pub const ALL: [Self; 3] = [Self::Float, Self::Uint, Self::Sint];

    /// The bits of the constant 1.
    pub const fn one(self) -> u32 {
        match self {
            Self::Float => 1f32.to_bits(),
            Self::Uint | Self::Sint => 1,
        }
    }
}

impl Numeric {
    /// What a load gives.
    pub const fn class(self) -> NumericClass {
        match self {
            Self::Uint => NumericClass::Uint,
            Self::Sint => NumericClass::Sint,
            _ => NumericClass::Float,
        }
    }
}

/// How an element's bytes are divided.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Packing {
    /// One bit field a component.
    Fields,
    /// Three mantissas of 9 bits under one exponent of 5.
    SharedExponent,
    /// Blocks of 4 by 4 texels, BC1 to BC7. BC6 is `Float` when unsigned and `Snorm` when signed.
    Bc(u8),
}

/// A row of the format table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FormatInfo {
    /// The width of x, y, z and w, or 0 for a component that is not there. For a block, the width after decoding.
    pub bits: [u8; 4],
    /// The meaning of the bits.
    pub numeric: Numeric,
    /// The division of the bytes.
    pub packing: Packing,
    /// The size of an element, or of a block.
    pub bytes: u8,
    /// The `VkFormat` with the same bytes, or 0 where Vulkan has none.
    pub vk_format: u32,
    /// Which channel of `vk_format` (0 for red) holds each of x, y, z and w.
    pub vk_channels: [u8; 4],
}

impl FormatInfo {
    /// How many components there are.
    pub const fn components(&self) -> usize {
        let [_, y, z, w] = self.bits;
        1 + (y != 0) as usize + (z != 0) as usize + (w != 0) as usize
    }

    /// The first bit of a component.
    pub fn bit_offset(&self, component: usize) -> u32 {
        self.bits.iter().take(component).map(|&bits| u32::from(bits)).sum()
    }

    /// The width and height of a block in texels: 4 when compressed, else 1.
    pub const fn block_extent(&self) -> u32 {
        if matches!(self.packing, Packing::Bc(_)) { 4 } else { 1 }
    }

    /// What a load gives.
    pub const fn class(&self) -> NumericClass {
        self.numeric.class()
    }

    const fn fields(bits: [u8; 4], numeric: Numeric, vk_format: u32) -> Self {
        let bytes = (bits[0] + bits[1] + bits[2] + bits[3]) / 8;
        Self { bits, numeric, packing: Packing::Fields, bytes, vk_format, vk_channels: [0, 1, 2, 3] }
    }
}

/// The `FORMAT` field of a descriptor or of a `tbuffer` instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Format(pub u16);

impl Format {
    /// The row, or `None` for the invalid format 0, a reserved number, and the video, FMASK and 1-bit formats.
    #[inline]
    pub fn info(self) -> Option<&'static FormatInfo> {
        TABLE.get(usize::from(self.0))?.as_ref()
    }

    /// What a load gives; floats for a format with no row.
    #[inline]
    pub fn class(self) -> NumericClass {
        self.info().map_or(NumericClass::Float, FormatInfo::class)
    }
}

impl std::fmt::Display for Format {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Some(info) = self.info() else { return write!(f, "format {}", self.0) };
        match info.packing {
            Packing::Bc(6) => return f.write_str(if info.numeric == Float { "BC6_UFLOAT" } else { "BC6_SFLOAT" }),
            Packing::Bc(kind) => write!(f, "BC{kind}_")?,
            Packing::SharedExponent => f.write_str("5_9_9_9_")?,
            Packing::Fields => info.bits[..info.components()].iter().rev().try_for_each(|bits| write!(f, "{bits}_"))?,
        }
        f.write_str(&format!("{:?}", info.numeric).to_uppercase())
    }
}

use Numeric::{Float, Sint, Snorm, Srgb, Sscaled, Uint, Unorm, Uscaled};

const INTEGER: &[Numeric] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint];
const ALL: &[Numeric] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float];
const WIDE: &[Numeric] = &[Uint, Sint, Float];

/// Runs that are consecutive in both numberings: first format, widths, numeric types, first `VkFormat` or 0.
const RUNS: &[(usize, [u8; 4], &[Numeric], u32)] = &[
    (1, [8, 0, 0, 0], INTEGER, 9),
    (7, [16, 0, 0, 0], ALL, 70),
    (14, [8, 8, 0, 0], INTEGER, 16),
    (20, [32, 0, 0, 0], WIDE, 98),
    (23, [16, 16, 0, 0], ALL, 77),
    (30, [11, 11, 10, 0], INTEGER, 0),
    (36, [11, 11, 10, 0], &[Float], 122),
    (37, [10, 11, 11, 0], ALL, 0),
    (44, [2, 10, 10, 10], INTEGER, 0),
    (50, [10, 10, 10, 2], INTEGER, 64),
    (56, [8, 8, 8, 8], INTEGER, 37),
    (62, [32, 32, 0, 0], WIDE, 101),
    (65, [16, 16, 16, 16], ALL, 91),
    (72, [32, 32, 32, 0], WIDE, 104),
    (75, [32, 32, 32, 32], WIDE, 107),
    (128, [8, 0, 0, 0], &[Srgb], 15),
    (129, [8, 8, 0, 0], &[Srgb], 22),
    (130, [8, 8, 8, 8], &[Srgb], 43),
    (133, [5, 6, 5, 0], &[Unorm], 5),
    (140, [32, 0, 0, 0], &[Float], 100),
    (141, [24, 8, 0, 0], &[Unorm], 125),
    (142, [24, 8, 0, 0], &[Uint], 0),
    (143, [8, 24, 0, 0], &[Unorm, Uint], 0),
];

/// Formats whose Vulkan equivalent orders its channels differently.
const REORDERED: &[(usize, [u8; 4], u32, [u8; 4])] = &[
    (134, [5, 5, 5, 1], 8, [2, 1, 0, 3]),
    (135, [1, 5, 5, 5], 6, [3, 2, 1, 0]),
    (136, [4, 4, 4, 4], 3, [3, 0, 1, 2]),
    (137, [4, 4, 0, 0], 1, [1, 0, 2, 3]),
];

/// BC1 to BC7: decoded widths, block size, and the numeric types of the two formats of each.
const BLOCKS: [([u8; 4], u8, [Numeric; 2]); 7] = [
    ([8, 8, 8, 8], 8, [Unorm, Srgb]),
    ([8, 8, 8, 8], 16, [Unorm, Srgb]),
    ([8, 8, 8, 8], 16, [Unorm, Srgb]),
    ([8, 0, 0, 0], 8, [Unorm, Snorm]),
    ([8, 8, 0, 0], 16, [Unorm, Snorm]),
    ([16, 16, 16, 0], 16, [Float, Snorm]),
    ([8, 8, 8, 8], 16, [Unorm, Srgb]),
];

static TABLE: [Option<FormatInfo>; 183] = {
    let mut table = [None; 183];
    let mut row = 0;
    while row < RUNS.len() {
        let (first, bits, numerics, vk) = RUNS[row];
        let mut i = 0;
        while i < numerics.len() {
            table[first + i] = Some(FormatInfo::fields(bits, numerics[i], if vk == 0 { 0 } else { vk + i as u32 }));
            i += 1;
        }
        row += 1;
    }
    row = 0;
    while row < REORDERED.len() {
        let (format, bits, vk, vk_channels) = REORDERED[row];
        table[format] = Some(FormatInfo { vk_channels, ..FormatInfo::fields(bits, Unorm, vk) });
        row += 1;
    }
    row = 0;
    while row < 2 * BLOCKS.len() {
        let (bits, bytes, numerics) = BLOCKS[row / 2];
        let plain = FormatInfo::fields(bits, numerics[row % 2], 133 + row as u32);
        table[169 + row] = Some(FormatInfo { packing: Packing::Bc(row as u8 / 2 + 1), bytes, ..plain });
        row += 1;
    }
    let plain = FormatInfo::fields([9, 9, 9, 0], Float, 123);
    table[132] = Some(FormatInfo { packing: Packing::SharedExponent, bytes: 4, ..plain });
    table
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_have_the_hardware_names_sizes_and_vulkan_formats() {
        for (number, name, bytes, vk) in [
            (13, "16_FLOAT", 2, 76),
            (36, "10_11_11_FLOAT", 4, 122),
            (49, "10_10_10_2_SINT", 4, 0),
            (54, "2_10_10_10_UINT", 4, 68),
            (74, "32_32_32_FLOAT", 12, 106),
            (130, "8_8_8_8_SRGB", 4, 43),
            (170, "BC1_SRGB", 8, 134),
            (177, "BC5_UNORM", 16, 141),
            (182, "BC7_SRGB", 16, 146),
        ] {
            let info = Format(number).info().unwrap();
            assert_eq!((Format(number).to_string().as_str(), info.bytes, info.vk_format), (name, bytes, vk));
        }
        assert!((1..=77).all(|number| Format(number).info().is_some()));
        assert!([0, 78, 127, 511].iter().all(|&number| Format(number).info().is_none()));
    }
}
