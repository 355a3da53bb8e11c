//! How a shader finds images and samplers whose descriptors only the GPU knows.

use wavelift_isa::descriptor::{ImageDescriptor, SamplerDescriptor};
use wavelift_isa::format::NumericClass;

use super::{SamplerUse, View};

/// An image or a sampler that a shader looks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wanted {
    /// This view of the image, in the array [`Resource::Images`](super::Resource::Images) for the view at level 0.
    Image(ImageDescriptor, View),
    /// This form of the sampler, in the array [`Resource::Samplers`](super::Resource::Samplers).
    Sampler(SamplerDescriptor, SamplerUse),
}

impl Wanted {
    pub(crate) const IMAGE: u32 = 1 << 16;
    pub(crate) const SAMPLER: u32 = 2 << 16;

    pub(crate) fn sampler_tag(uses: SamplerUse) -> u32 {
        Self::SAMPLER | u32::from(uses.compare) | u32::from(uses.integer) << 1
    }

    /// Eight words, and a tag that is not 0. The tag lacks the class, which the shader learns from the table.
    fn words(&self) -> [u32; 9] {
        let (tag, descriptor) = match self {
            Self::Image(descriptor, view) => {
                (Self::IMAGE | View { class: NumericClass::Float, ..*view }.bits(), &descriptor.0[..])
            }
            Self::Sampler(descriptor, uses) => (Self::sampler_tag(*uses), &descriptor.0[..]),
        };
        std::array::from_fn(|index| if index == 8 { tag } else { descriptor.get(index).copied().unwrap_or(0) })
    }

    pub(super) fn from_words(&[tag, ref words @ ..]: &[u32; 9]) -> Option<Self> {
        let (&[a, b, c, d, ..], uses) = (words, SamplerUse { compare: tag & 1 != 0, integer: tag & 2 != 0 });
        match tag & !0xffff {
            Self::IMAGE => {
                let (descriptor, view) = (ImageDescriptor(*words), View::from_bits(tag)?);
                let class = view.role.fixed_class().unwrap_or(descriptor.format().class());
                Some(Self::Image(descriptor, View { class, ..view }))
            }
            Self::SAMPLER => Some(Self::Sampler(SamplerDescriptor([a, b, c, d]), uses)),
            _ => None,
        }
    }
}

/// Places in descriptor arrays by guest descriptors, as the words of a storage buffer.
///
/// It is a hash table with linear probing. Word 0 is the number of entries less one, and the entries follow from word 4.
/// Each is eight words of a descriptor, a tag or 0, a value and two unused words. The value is 0 for one that reads as
/// zeros, and else 4 times (1 + the place in the array), plus an image's numeric class.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DescriptorTable {
    words: Vec<u32>,
    count: usize,
}

impl Default for DescriptorTable {
    fn default() -> Self {
        Self::with_entries(16)
    }
}

impl DescriptorTable {
    /// The words before the first entry.
    pub const HEADER_WORDS: usize = 4;
    /// The words of an entry.
    pub const ENTRY_WORDS: usize = 12;
    /// The hash of a descriptor and a tag is the sum of each word times this to the power of 1 + its index in the entry,
    /// rotated by 16 bits.
    pub const MULTIPLIER: u32 = 0x9e37_79b1;

    fn with_entries(entries: usize) -> Self {
        let mut words = vec![0; Self::HEADER_WORDS + entries * Self::ENTRY_WORDS];
        words[0] = entries as u32 - 1;
        Self { words, count: 0 }
    }

    /// The contents of the buffer.
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    /// Says that `wanted` is at `place` in its array. With `None`, it reads as zeros and drops stores.
    pub fn insert(&mut self, wanted: &Wanted, place: Option<u32>) {
        if 2 * self.count > self.words[0] as usize {
            let old = std::mem::replace(self, Self::with_entries(4 * (self.words[0] as usize + 1)));
            let entries = old.words[Self::HEADER_WORDS..].as_chunks::<{ Self::ENTRY_WORDS }>().0;
            entries.iter().filter(|entry| entry[8] != 0).for_each(|[key @ .., value, _, _]| self.set(key, *value));
        }
        let class = if let Wanted::Image(_, view) = wanted { view.class as u32 } else { 0 };
        self.set(&wanted.words(), place.map_or(0, |place| place.wrapping_add(1) << 2 | class));
    }

    fn set(&mut self, key: &[u32; 9], value: u32) {
        let mut hash = key.iter().rfold(0u32, |sum, &word| sum.wrapping_add(word).wrapping_mul(Self::MULTIPLIER));
        hash = hash.rotate_left(16);
        loop {
            let first = Self::HEADER_WORDS + (hash & self.words[0]) as usize * Self::ENTRY_WORDS;
            let entry = &mut self.words[first..][..Self::ENTRY_WORDS];
            if entry[8] == 0 || entry[..9] == *key {
                self.count += usize::from(entry[8] == 0);
                entry[..9].copy_from_slice(key);
                return entry[9] = value;
            }
            hash = hash.wrapping_add(1);
        }
    }
}
