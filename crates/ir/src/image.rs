//! The immediate and the operands of a wave program's image operations.
//!
//! Coordinates are in the instruction's order, with 0 for those that its `DIM` lacks. The descriptor's type says what
//! they mean: see [`ImageType::place`].

use std::ops::Range;

use smallvec::SmallVec;
use wavelift_isa::AtomicOp;
use wavelift_isa::descriptor::ImageType;

/// Where the image descriptor is among the operands of any image operation.
pub const IMAGE_WORDS: Range<usize> = 1..9;
/// Where the sampler is among the operands of a sample.
pub const SAMPLER_WORDS: Range<usize> = 9..13;

/// The atomics that images have.
const ATOMICS: [AtomicOp; 16] = {
    use AtomicOp::*;
    [Swap, CmpSwap, Add, Sub, SMin, UMin, SMax, UMax, And, Or, Xor, Inc, Dec, FCmpSwap, FMin, FMax]
};

/// What an image operation does beyond its [`Op`](crate::Op).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageAccess(pub u32);

impl ImageAccess {
    /// It gathers one [`channel`](Self::channel) of four texels.
    pub const GATHER: u32 = 1 << 9;
    /// It gives the level that it would read and the unclamped level of detail, and reads nothing.
    pub const QUERY_LOD: u32 = 1 << 10;
    /// The level comes from the gradients. Otherwise an `ImageSample` has it as an operand.
    pub const GRADIENTS: u32 = 1 << 11;
    /// Texels are compared with the reference.
    pub const COMPARE: u32 = 1 << 12;
    /// The level of detail is at least the clamp.
    pub const CLAMP: u32 = 1 << 13;
    /// Coordinates count texels, whatever the sampler says.
    pub const UNNORMALIZED: u32 = 1 << 14;
    /// The words are the texel's bytes, with no conversion and no `DST_SEL`.
    pub const PACKED: u32 = 1 << 15;
    /// Packed texels of 8 and 16 bits are sign-extended.
    pub const SIGNED: u32 = 1 << 16;
    /// It sees, or is seen by, other waves (`glc`).
    pub const COHERENT: u32 = 1 << 17;
    /// The atomic is on 64 bits.
    pub const WIDE: u32 = 1 << 18;
    /// It is a store or an atomic, or the `ImageClass` that goes with one.
    pub const WRITES: u32 = 1 << 19;

    /// A plain access by an instruction of shape `dim`.
    pub const fn new(dim: ImageType) -> Self {
        Self(dim as u32)
    }

    /// With `flags`, if `present`.
    #[must_use]
    pub const fn with(self, flags: u32, present: bool) -> Self {
        if present { Self(self.0 | flags) } else { self }
    }

    /// As a gather of `channel`.
    #[must_use]
    pub const fn gathering(self, channel: u32) -> Self {
        Self(self.0 & !(3 << 3) | Self::GATHER | (channel & 3) << 3)
    }

    /// As the atomic `op`.
    #[must_use]
    pub fn with_atomic(self, op: AtomicOp) -> Self {
        Self(self.0 | (ATOMICS.iter().position(|&known| known == op).unwrap_or(0) as u32) << 5)
    }

    /// Whether it has any of `flags`.
    pub const fn has(self, flags: u32) -> bool {
        self.0 & flags != 0
    }

    /// The instruction's shape.
    pub const fn dim(self) -> ImageType {
        ImageType::ALL[self.0 as usize & 7]
    }

    /// The channel of a gather.
    pub const fn channel(self) -> u32 {
        self.0 >> 3 & 3
    }

    /// The operation of an atomic.
    pub const fn atomic(self) -> AtomicOp {
        ATOMICS[self.0 as usize >> 5 & 15]
    }
}

/// Takes operands from the front of a list. Past its end they are `zero`.
pub struct Reader<'a, T> {
    rest: std::slice::Iter<'a, T>,
    zero: T,
}

impl<'a, T: Copy> Reader<'a, T> {
    /// At the start of `operands`.
    pub fn new(operands: &'a [T], zero: T) -> Self {
        Self { rest: operands.iter(), zero }
    }

    /// The next operand.
    #[inline]
    pub fn one(&mut self) -> T {
        self.rest.next().copied().unwrap_or(self.zero)
    }

    /// The next `N` operands.
    #[inline]
    pub fn many<const N: usize>(&mut self) -> [T; N] {
        std::array::from_fn(|_| self.one())
    }
}

/// The operands of `ImageSample` and `ImageSampleQuad`, as values or as one lane's words.
#[derive(Clone, Copy, Debug)]
pub struct Sampling<T> {
    /// The lanes that execute it.
    pub mask: T,
    /// The image descriptor.
    pub image: [T; 8],
    /// The sampler.
    pub sampler: [T; 4],
    /// Floats.
    pub coordinates: [T; 3],
    /// The bias of an `ImageSampleQuad` or of gradients, and else the level of detail.
    pub level: T,
    /// The least level of detail.
    pub clamp: T,
    /// What texels are compared with.
    pub reference: T,
    /// Three signed offsets of 6 bits, a byte apart.
    pub offsets: T,
    /// The coordinates' change along x and along y.
    pub gradients: [[T; 3]; 2],
}

impl<T: Copy> Sampling<T> {
    /// Names the operands of a list.
    pub fn read(operands: &[T], zero: T) -> Self {
        let mut list = Reader::new(operands, zero);
        let (mask, image, sampler, coordinates) = (list.one(), list.many(), list.many(), list.many());
        let [level, clamp, reference, offsets] = list.many();
        Self {
            mask,
            image,
            sampler,
            coordinates,
            level,
            clamp,
            reference,
            offsets,
            gradients: [list.many(), list.many()],
        }
    }

    /// The list.
    pub fn list(&self, access: ImageAccess) -> SmallVec<T, 32> {
        let gradients = if access.has(ImageAccess::GRADIENTS) { self.gradients.as_flattened() } else { &[] };
        let scalars = [self.level, self.clamp, self.reference, self.offsets];
        concat(&[&[self.mask], &self.image, &self.sampler, &self.coordinates, &scalars, gradients])
    }
}

/// The operands of `ImageLoad`, `ImageStore` and `ImageAtomic`, as values or as one lane's words.
#[derive(Clone, Copy, Debug)]
pub struct TexelOperands<T> {
    /// The lanes that execute it.
    pub mask: T,
    /// The image descriptor.
    pub image: [T; 8],
    /// Integers.
    pub coordinates: [T; 3],
    /// The sample of a multisampled image.
    pub sample: T,
    /// The level.
    pub level: T,
    /// What is stored. For an atomic, two words of data and then two that are expected.
    pub data: [T; 4],
}

impl<T: Copy> TexelOperands<T> {
    /// Names the operands of a list.
    pub fn read(operands: &[T], zero: T) -> Self {
        let mut list = Reader::new(operands, zero);
        let (mask, image, coordinates, [sample, level]) = (list.one(), list.many(), list.many(), list.many());
        Self { mask, image, coordinates, sample, level, data: list.many() }
    }

    /// The list.
    pub fn list(&self, access: ImageAccess) -> SmallVec<T, 32> {
        let data = if access.has(ImageAccess::WRITES) { &self.data[..] } else { &[] };
        concat(&[&[self.mask], &self.image, &self.coordinates, &[self.sample, self.level], data])
    }
}

/// The operands of `parts`, one after another.
#[inline]
pub fn concat<T: Copy>(parts: &[&[T]]) -> SmallVec<T, 32> {
    let mut list = SmallVec::new();
    parts.iter().for_each(|part| list.extend(*part));
    list
}
