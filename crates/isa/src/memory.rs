//! Access to the guest's address space.

mod access;

pub use access::Access;

/// The size of the global data share.
pub const GDS_BYTES: u32 = 1 << 16;

/// The bits of an address that count. The hardware ignores the rest.
pub const ADDRESS_MASK: u64 = (1 << 48) - 1;

/// A reader of guest memory.
pub trait GuestMemory {
    /// Copies the little-endian words at `address`, a multiple of 4 below 2^48, into `words`.
    ///
    /// Returns how many leading words were readable. Callers read ahead, so a short count is normal at the end of a
    /// mapping.
    fn read(&self, address: u64, words: &mut [u32]) -> usize;
}

impl<F: Fn(u64, &mut [u32]) -> usize> GuestMemory for F {
    fn read(&self, address: u64, words: &mut [u32]) -> usize {
        self(address, words)
    }
}

/// Guest memory that is one run of words.
#[derive(Clone, Copy, Debug)]
pub struct Words<'a> {
    /// The address of the first word.
    pub address: u64,
    /// The contents.
    pub words: &'a [u32],
}

impl GuestMemory for Words<'_> {
    fn read(&self, address: u64, words: &mut [u32]) -> usize {
        let index = address.checked_sub(self.address).and_then(|offset| usize::try_from(offset / 4).ok());
        let rest = index.and_then(|index| self.words.get(index..)).unwrap_or_default();
        let count = rest.len().min(words.len());
        words[..count].copy_from_slice(&rest[..count]);
        count
    }
}
