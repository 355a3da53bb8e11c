//! Buffer, image and sampler descriptors of gfx10.3.
//!
//! Each is the words that the shader holds, with an accessor for each field. Any words are accepted.

mod buffer;
mod image;
mod sampler;
pub mod vulkan;

pub use buffer::{BufferAccess, BufferDescriptor, RangeCheck};
pub use image::{ImageDescriptor, ImageLayout, ImageType, LevelLayout};
pub use sampler::{AddressMode, BorderColor, MipFilter, Reduction, SamplerDescriptor};

#[inline]
const fn field(word: u32, first: u32, width: u32) -> u32 {
    word >> first & ((1 << width) - 1)
}

/// Where one channel of a formatted load comes from: a `DST_SEL` field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Select {
    /// The constant 0, which the reserved values 2 and 3 also give.
    Zero,
    /// The constant 1, as an integer or a float according to the format.
    One,
    /// A component of the element, 0 for x.
    Component(u8),
}

impl Select {
    /// x, y, z, w.
    pub const IDENTITY: [Self; 4] = [Self::Component(0), Self::Component(1), Self::Component(2), Self::Component(3)];

    /// The four selectors in the low 12 bits of `word`.
    #[inline]
    pub fn unpack(word: u32) -> [Self; 4] {
        [0, 3, 6, 9].map(|first| match field(word, first, 3) {
            1 => Self::One,
            select @ 4.. => Self::Component(select as u8 - 4),
            _ => Self::Zero,
        })
    }

    /// The selected word, where `one` is the format's constant 1.
    #[inline]
    pub const fn pick(self, components: [u32; 4], one: u32) -> u32 {
        match self {
            Self::Zero => 0,
            Self::One => one,
            Self::Component(index) => components[index as usize & 3],
        }
    }
}
