//! How a shader reaches addresses that only the GPU knows.

use wavelift_isa::memory::ADDRESS_MASK;

/// Guest pages by their buffer device addresses, as the words of a storage buffer.
///
/// Word `address >> 32` of the 65,536 in the root gives the start of a leaf, counted in entries of two words from the
/// start of the buffer. Entry `(address & 0xffff_ffff) / PAGE_BYTES` of the leaf is the device address of the page, or 0.
/// All root words without a mapping share one leaf of zeros.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PageTable {
    words: Vec<u32>,
}

/// Why a range cannot be mapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PageError {
    /// An address or the size is not aligned.
    #[error("a mapping is whole pages of 16 KiB, at a device address that is a multiple of 16 and not 0")]
    Alignment,
    /// The range leaves the address space.
    #[error("a mapping must end below 2^48, and not wrap on the device")]
    Range,
    /// The table would pass its limit.
    #[error("mappings touch more than {} aligned ranges of 4 GiB", PageTable::MAX_LEAVES)]
    TooSparse,
}

impl Default for PageTable {
    fn default() -> Self {
        let mut words = vec![0; Self::ROOT_WORDS + Self::LEAF_WORDS];
        words[..Self::ROOT_WORDS].fill(Self::NULL_LEAF);
        Self { words }
    }
}

impl PageTable {
    /// The size of a page.
    pub const PAGE_BYTES: u64 = 1 << 14;
    /// The most leaves, of 2 MiB each.
    pub const MAX_LEAVES: usize = 256;
    const ROOT_WORDS: usize = 1 << 16;
    const LEAF_WORDS: usize = 2 * ((1 << 32) / Self::PAGE_BYTES) as usize;
    const NULL_LEAF: u32 = Self::ROOT_WORDS as u32 / 2;

    /// The contents of the buffer.
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    /// Maps the `size` bytes at the guest's `address` to those at the buffer device address `device`.
    pub fn map(&mut self, address: u64, size: u64, device: u64) -> Result<(), PageError> {
        if device == 0 || !device.is_multiple_of(16) {
            return Err(PageError::Alignment);
        }
        device.checked_add(size).ok_or(PageError::Range)?;
        let pages = Self::pages(address, size)?;
        let roots = if size == 0 { 0..0 } else { (address >> 32) as usize..((address + size - 1) >> 32) as usize + 1 };
        let missing: Vec<_> = roots.filter(|&root| self.words[root] == Self::NULL_LEAF).collect();
        if self.words.len() / Self::LEAF_WORDS - 1 + missing.len() > Self::MAX_LEAVES {
            return Err(PageError::TooSparse);
        }
        for root in missing {
            self.words[root] = self.words.len() as u32 / 2;
            self.words.resize(self.words.len() + Self::LEAF_WORDS, 0);
        }
        pages.for_each(|page| self.set(page, device + (page - address)));
        Ok(())
    }

    /// Removes the mappings of the `size` bytes at `address`.
    pub fn unmap(&mut self, address: u64, size: u64) -> Result<(), PageError> {
        Self::pages(address, size)?.for_each(|page| self.set(page, 0));
        Ok(())
    }

    /// The device address of the guest's `address`.
    pub fn translate(&self, address: u64) -> Option<u64> {
        Some(self.get(address)).filter(|&page| page != 0).map(|page| page + address % Self::PAGE_BYTES)
    }

    fn pages(address: u64, size: u64) -> Result<impl Iterator<Item = u64>, PageError> {
        let end = address.checked_add(size).filter(|&end| end <= ADDRESS_MASK + 1).ok_or(PageError::Range)?;
        let is_aligned = (address | size).is_multiple_of(Self::PAGE_BYTES);
        is_aligned.then(|| (address..end).step_by(Self::PAGE_BYTES as usize)).ok_or(PageError::Alignment)
    }

    fn position(&self, address: u64) -> usize {
        let leaf = self.words[usize::from((address >> 32) as u16)] as usize;
        2 * (leaf + (address as u32 / Self::PAGE_BYTES as u32) as usize)
    }

    fn get(&self, address: u64) -> u64 {
        let at = self.position(address);
        u64::from(self.words[at]) | u64::from(self.words[at + 1]) << 32
    }

    fn set(&mut self, page: u64, device: u64) {
        let at = self.position(page);
        self.words[at..at + 2].copy_from_slice(&[device as u32, (device >> 32) as u32]);
    }
}
