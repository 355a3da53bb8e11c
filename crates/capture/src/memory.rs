use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use wavelift_isa::GuestMemory;
use wavelift_isa::memory::ADDRESS_MASK;

use crate::{Error, check_file_stem, limits};

/// A named run of guest memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    /// The name, which is also the stem of its result file.
    pub name: String,
    /// The address of the first byte.
    pub address: u64,
    /// The contents. Clones share them until one is stored to.
    pub bytes: Arc<Vec<u8>>,
    /// Whether it was stored to.
    pub written: bool,
}

impl Region {
    /// A region that has not been written.
    pub fn new(name: impl Into<String>, address: u64, bytes: Vec<u8>) -> Self {
        Self { name: name.into(), address, bytes: Arc::new(bytes), written: false }
    }

    /// The address after the last byte.
    pub fn end(&self) -> u64 {
        self.address.saturating_add(self.bytes.len() as u64)
    }

    /// What this region shares with `length` bytes at `address`: as a range of the region, and of those bytes.
    fn overlap(&self, address: u64, length: usize) -> (Range<usize>, Range<usize>) {
        let (start, end) = (address.max(self.address), (address + length as u64).min(self.end()));
        let from = |origin: u64| (start - origin) as usize..(end - origin) as usize;
        (from(self.address), from(address))
    }
}

/// Guest memory made of regions. Bits 48-63 of an address are ignored; other memory reads as 0 and drops stores.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Memory {
    /// In the order of their addresses.
    regions: Vec<Region>,
    /// The end of each region, dense for the search.
    ends: Vec<u64>,
}

impl Memory {
    /// Checks that the regions have unique, usable names, do not overlap, and are within the limits.
    pub fn new(mut regions: Vec<Region>) -> Result<Self, Error> {
        limits::check("the number of regions", regions.len() as u64, limits::REGIONS)?;
        let total = regions.iter().map(|region| region.bytes.len() as u64).sum();
        limits::check("the regions' size in bytes", total, limits::MEMORY_BYTES)?;
        let mut names = HashSet::new();
        for region in &regions {
            check_file_stem(&region.name)?;
            if !names.insert(&region.name) {
                return Err(Error::DuplicateName(region.name.clone()));
            }
            if region.end() > ADDRESS_MASK + 1 {
                return Err(Error::field(format!("region {:?}", region.name), "it ends beyond the 48-bit addresses"));
            }
        }
        regions.sort_by_key(|region| (region.address, region.end()));
        if let Some([low, high]) = regions.array_windows().find(|[low, high]| low.end() > high.address) {
            return Err(Error::Overlap(low.name.clone(), high.name.clone()));
        }
        Ok(Self { ends: regions.iter().map(Region::end).collect(), regions })
    }

    /// Copies from `guest` each page that `length` bytes at `address` touch, unless it is here or unreadable.
    pub fn map_from(&mut self, guest: &dyn GuestMemory, address: u64, length: u64) {
        const PAGE: u64 = 1 << 14;
        let address = address & ADDRESS_MASK;
        let end = address.saturating_add(length.min(limits::MEMORY_BYTES)).min(ADDRESS_MASK);
        for page in (address / PAGE * PAGE..end).step_by(PAGE as usize) {
            // A guest's mapping may start inside the page.
            let (from, to) = (address.max(page) & !3, end.min(page + PAGE));
            if self.regions.len() as u64 == limits::REGIONS || self.bytes_at(from).len() as u64 >= to - from {
                continue;
            }
            let read = |start: u64| {
                let mut words = vec![0; (page + PAGE - start) as usize / 4];
                let count = guest.read(start, &mut words);
                let bytes = words.iter().take(count).flat_map(|word| word.to_le_bytes()).collect();
                Some(Region::new(format!("at_{start:x}"), start, bytes)).filter(|region| region.end() > from)
            };
            let Some(mut region) = read(page).or_else(|| read(from)) else { continue };
            let replaced = self.overlapping(region.address, region.bytes.len() as u64);
            for old in &self.regions[replaced.clone()] {
                let (inside, outside) = region.overlap(old.address, old.bytes.len());
                Arc::make_mut(&mut region.bytes)[inside].copy_from_slice(&old.bytes[outside]);
            }
            self.ends.splice(replaced.clone(), [region.end()]);
            self.regions.splice(replaced, [region]);
        }
    }

    /// The regions, in the order of their addresses.
    pub fn regions(&self) -> &[Region] {
        &self.regions
    }

    /// The region called `name`.
    pub fn region(&self, name: &str) -> Option<&Region> {
        self.regions.iter().find(|region| region.name == name)
    }

    /// The indices in [`Self::regions`] of those that `length` bytes at `address` touch.
    pub fn overlapping(&self, address: u64, length: u64) -> Range<usize> {
        let address = address & ADDRESS_MASK;
        let (first, end) = (self.first_ending_after(address), address.saturating_add(length));
        let count = self.regions[first..].iter().take_while(|region| length != 0 && region.address < end).count();
        first..first + count
    }

    /// The bytes from `address` to the end of its region; none where nothing is mapped.
    #[inline]
    pub fn bytes_at(&self, address: u64) -> &[u8] {
        let address = address & ADDRESS_MASK;
        match self.regions.get(self.first_ending_after(address)) {
            Some(region) if region.address <= address => &region.bytes[(address - region.address) as usize..],
            _ => &[],
        }
    }

    /// Fills `bytes` from `address`, with zeros where nothing is mapped. Returns how many were mapped.
    #[inline]
    pub fn read_bytes(&self, address: u64, bytes: &mut [u8]) -> usize {
        match self.bytes_at(address).get(..bytes.len()) {
            Some(source) => {
                bytes.copy_from_slice(source);
                bytes.len()
            }
            None => self.read_pieces(address & ADDRESS_MASK, bytes),
        }
    }

    /// This memory as a shader's loads see it, for resolving: all of it can be read.
    pub fn with_zeros(&self) -> impl GuestMemory {
        |address: u64, words: &mut [u32]| {
            let mut count = self.read(address, words);
            while count < words.len() {
                words[count] = 0;
                count += 1;
                count += self.read(address.wrapping_add(4 * count as u64), &mut words[count..]);
            }
            count
        }
    }

    /// Stores the bytes that are mapped and marks their regions as written. Returns how many were mapped.
    pub fn write_bytes(&mut self, address: u64, bytes: &[u8]) -> usize {
        let touched = self.overlapping(address, bytes.len() as u64);
        let mut mapped = 0;
        for region in &mut self.regions[touched] {
            let (inside, outside) = region.overlap(address & ADDRESS_MASK, bytes.len());
            mapped += inside.len();
            region.written |= !inside.is_empty();
            Arc::make_mut(&mut region.bytes)[inside].copy_from_slice(&bytes[outside]);
        }
        mapped
    }

    /// As [`Self::write_bytes`], but marks only the regions that change.
    pub fn write_changes(&mut self, address: u64, bytes: &[u8]) {
        let touched = self.overlapping(address, bytes.len() as u64);
        for region in &mut self.regions[touched] {
            let (inside, outside) = region.overlap(address & ADDRESS_MASK, bytes.len());
            if region.bytes[inside.clone()] != bytes[outside.clone()] {
                region.written = true;
                Arc::make_mut(&mut region.bytes)[inside].copy_from_slice(&bytes[outside]);
            }
        }
    }

    /// Marks the regions that `length` bytes at `address` touch as written.
    pub fn mark_written(&mut self, address: u64, length: u64) {
        let touched = self.overlapping(address, length);
        self.regions[touched].iter_mut().for_each(|region| region.written = true);
    }

    #[inline]
    fn first_ending_after(&self, address: u64) -> usize {
        self.ends.partition_point(|&end| end <= address)
    }

    #[cold]
    fn read_pieces(&self, address: u64, bytes: &mut [u8]) -> usize {
        bytes.fill(0);
        let mut mapped = 0;
        for region in &self.regions[self.overlapping(address, bytes.len() as u64)] {
            let (inside, outside) = region.overlap(address, bytes.len());
            mapped += inside.len();
            bytes[outside].copy_from_slice(&region.bytes[inside]);
        }
        mapped
    }
}

impl GuestMemory for Memory {
    /// A word is readable when any of its bytes is mapped.
    #[inline]
    fn read(&self, address: u64, words: &mut [u32]) -> usize {
        let mut count = 0;
        while count < words.len() {
            let next = address.wrapping_add(4 * count as u64);
            let whole = self.bytes_at(next).as_chunks().0;
            let rest = &mut words[count..];
            if whole.is_empty() {
                let mut bytes = [0; 4];
                if self.read_pieces(next & ADDRESS_MASK, &mut bytes) == 0 {
                    break;
                }
                rest[0] = u32::from_le_bytes(bytes);
                count += 1;
            } else {
                count += whole.len().min(rest.len());
                rest.iter_mut().zip(whole).for_each(|(word, &bytes)| *word = u32::from_le_bytes(bytes));
            }
        }
        count
    }
}
