//! What shaders report that they could not reach.

use super::{PageTable, Wanted};

/// What shaders could not reach, as the words of a storage buffer.
///
/// A shader that misses page `p` writes `p / SLOTS + 1` to word `p % SLOTS`. The word after those is set by a lost
/// branch. Then come `SLOTS` places of nine words for descriptors. Of two misses that share a place, one is reported
/// now and the other when the work is run again.
#[derive(Clone, Copy, Debug)]
pub struct MissReport<'a>(pub &'a [u32]);

impl MissReport<'_> {
    /// The number of places for pages, and for descriptors.
    pub const SLOTS: u32 = 1024;
    /// The word that a lost branch sets.
    pub const LOST_BRANCH: u32 = Self::SLOTS;
    /// The first word of the descriptors.
    pub const DESCRIPTORS: u32 = Self::SLOTS + 1;
    /// The length of the buffer in words.
    pub const WORDS: usize = (Self::DESCRIPTORS + 9 * Self::SLOTS) as usize;

    /// The guest addresses of the pages that were missed. Loads from them gave 0, and stores were dropped.
    pub fn pages(self) -> impl Iterator<Item = u64> {
        let slots = (0..u64::from(Self::SLOTS)).zip(self.0).filter(|&(_, &word)| word != 0);
        slots.map(|(slot, &word)| (u64::from(word - 1) * u64::from(Self::SLOTS) + slot) * PageTable::PAGE_BYTES)
    }

    /// Whether a wave ended because an indirect branch went to code that the translation does not have.
    pub fn lost_branch(self) -> bool {
        self.0.get(Self::LOST_BRANCH as usize).is_some_and(|&word| word != 0)
    }

    /// The images and samplers that the [`DescriptorTable`](super::DescriptorTable) lacked. They read as zeros.
    pub fn descriptors(self) -> impl Iterator<Item = Wanted> {
        self.0.get(Self::DESCRIPTORS as usize..).unwrap_or_default().as_chunks().0.iter().filter_map(Wanted::from_words)
    }
}
