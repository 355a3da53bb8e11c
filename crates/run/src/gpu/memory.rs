//! Guest memory on the device. Each page has one copy, so bindings and pointers can alias.

use std::ops::Range;

use wavelift::PageTable;
use wavelift_capture::Memory;

use super::{Compiled, Error};
use crate::vulkan::{Buffer, Descriptor, Device};

const PAGE: u64 = PageTable::PAGE_BYTES;
/// The most pages that are copied at once, and that a buffer has before another is begun.
const BATCH_PAGES: usize = 256;

/// Pages in the order of their addresses. They are packed, since a device may allow only 4,096 allocations.
pub struct Mirror<'d>(Vec<Slab<'d>>);

/// A buffer, and the guest address of each of its pages. No binding is split between two.
struct Slab<'d> {
    buffer: Buffer<'d>,
    pages: Vec<u64>,
}

impl Slab<'_> {
    /// Each batch of pages, with its offset in the buffer.
    fn batches(&self) -> impl Iterator<Item = (u64, &[u64])> {
        (0..).step_by(BATCH_PAGES * PAGE as usize).zip(self.pages.chunks(BATCH_PAGES))
    }
}

/// Stores in `results` the bytes in which `copy`, made from `original` at `address`, now differs from it. A range can
/// have several copies, in a buffer and in images, and each may change other bytes.
pub fn merge_changes(original: &Memory, address: u64, copy: &[u8], results: &mut Memory) {
    const CHUNK: usize = 4096;
    for (chunk, address) in copy.chunks(CHUNK).zip((address..).step_by(CHUNK)) {
        let mut old = [0; CHUNK];
        original.read_bytes(address, &mut old);
        if old[..chunk.len()] != *chunk {
            let mut merged = [0; CHUNK];
            results.read_bytes(address, &mut merged);
            for ((byte, &new), old) in merged.iter_mut().zip(chunk).zip(old) {
                *byte = if new == old { *byte } else { new };
            }
            results.write_changes(address, &merged[..chunk.len()]);
        }
    }
}

/// The runs of whole pages that `shaders` bind, with all regions if they follow pointers.
fn runs(memory: &Memory, shaders: &[Compiled]) -> Vec<Range<u64>> {
    let has_pointers = shaders.iter().any(Compiled::follows_pointers);
    let regions = memory.regions().iter().filter(|_| has_pointers).map(|region| region.address..region.end());
    let buffers = shaders.iter().flat_map(|shader| &shader.resolved.buffers);
    let bound = buffers.map(|buffer| buffer.address..buffer.address + u64::from(buffer.size));
    let pages = |bytes: Range<u64>| bytes.start / PAGE * PAGE..bytes.end.next_multiple_of(PAGE);
    let mut runs: Vec<_> = regions.chain(bound).filter(|bytes| !bytes.is_empty()).map(pages).collect();
    runs.sort_by_key(|run| run.start);
    runs.dedup_by(|next, run| {
        let overlaps = next.start < run.end;
        run.end = if overlaps { run.end.max(next.end) } else { run.end };
        overlaps
    });
    runs
}

impl<'d> Mirror<'d> {
    /// Copies what `shaders` can reach.
    pub fn new(device: &'d Device, memory: &Memory, shaders: &[Compiled]) -> Result<Self, Error> {
        let runs = runs(memory, shaders);
        let total: u64 = runs.iter().map(|run| run.end - run.start).sum();
        crate::vulkan::within("the bound buffers' size", total, 2 * wavelift_capture::limits::MEMORY_BYTES)?;
        let mut groups: Vec<Vec<u64>> = Vec::new();
        for pages in runs.into_iter().map(|run| run.step_by(PAGE as usize)) {
            match groups.last_mut() {
                Some(group) if group.len() < BATCH_PAGES => group.extend(pages),
                _ => groups.push(pages.collect()),
            }
        }
        let mut bytes = Vec::new();
        let copy = |pages: Vec<u64>| {
            let slab = Slab { buffer: device.empty_buffer(pages.len() as u64 * PAGE)?, pages };
            for (offset, pages) in slab.batches() {
                bytes.resize(pages.len() * PAGE as usize, 0);
                for (&page, bytes) in pages.iter().zip(bytes.chunks_mut(PAGE as usize)) {
                    memory.read_bytes(page, bytes);
                }
                slab.buffer.write(offset, &bytes)?;
            }
            Ok(slab)
        };
        groups.into_iter().map(copy).collect::<Result<_, _>>().map(Self)
    }

    /// The `size` bytes at `address`, which a shader binds.
    pub fn descriptor(&self, address: u64, size: u32) -> Descriptor<'_> {
        let Slab { buffer, pages } = &self.0[self.0.partition_point(|slab| slab.pages[0] <= address) - 1];
        let index = pages.partition_point(|&page| page <= address) - 1;
        Descriptor::Buffer(buffer, index as u64 * PAGE + address - pages[index], size.into())
    }

    pub fn page_table(&self) -> Result<PageTable, Error> {
        let mut table = PageTable::default();
        for Slab { buffer, pages } in &self.0 {
            let places = (buffer.address()..).step_by(PAGE as usize);
            pages.iter().zip(places).try_for_each(|(&page, place)| table.map(page, PAGE, place))?;
        }
        Ok(table)
    }

    /// Stores in `results` what the device changed in its copy of `original`.
    pub fn read_back(&self, original: &Memory, results: &mut Memory) -> Result<(), Error> {
        for slab in &self.0 {
            for (offset, pages) in slab.batches() {
                let bytes = slab.buffer.read_part(offset, pages.len() as u64 * PAGE)?;
                for (&page, copy) in pages.iter().zip(bytes.chunks(PAGE as usize)) {
                    merge_changes(original, page, copy, results);
                }
            }
        }
        Ok(())
    }
}
