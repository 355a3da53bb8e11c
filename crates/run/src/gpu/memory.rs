//! Guest memory on the device. Bytes that are near each other share a buffer, so bindings and pointers can alias.

use std::ops::Range;

use wavelift::PageTable;
use wavelift_capture::Memory;

use super::{Compiled, Error};
use crate::vulkan::{Buffer, Descriptor, Device};

/// Runs of whole pages, in the order of their addresses.
pub struct Mirror<'d>(Vec<(u64, Buffer<'d>)>);

/// Stores the bytes of `after` that differ from `before`, so that two copies of one range can both be taken back.
pub fn store_changes(memory: &mut Memory, address: u64, before: &Memory, after: &[u8]) {
    const CHUNK: usize = 4096;
    for (chunk, address) in after.chunks(CHUNK).zip((address..).step_by(CHUNK)) {
        let [mut old, mut merged] = [[0; CHUNK]; 2];
        before.read_bytes(address, &mut old);
        if old[..chunk.len()] != *chunk {
            memory.read_bytes(address, &mut merged);
            for ((byte, old), &new) in merged.iter_mut().zip(old).zip(chunk) {
                *byte = if new == old { *byte } else { new };
            }
            memory.write_changes(address, &merged[..chunk.len()]);
        }
    }
}

impl<'d> Mirror<'d> {
    /// Copies what `shaders` bind, and all regions if they follow pointers.
    pub fn new(device: &'d Device, memory: &Memory, shaders: &[Compiled]) -> Result<Self, Error> {
        let has_pointers = shaders.iter().any(Compiled::follows_pointers);
        let regions = memory.regions().iter().filter(|_| has_pointers).map(|region| region.address..region.end());
        let buffers = shaders.iter().flat_map(|shader| &shader.resolved.buffers);
        let bound = buffers.map(|buffer| buffer.address..buffer.address + u64::from(buffer.size));
        let page = PageTable::PAGE_BYTES;
        let pages = |bytes: Range<u64>| bytes.start / page * page..bytes.end.next_multiple_of(page);
        let mut ranges: Vec<_> = regions.chain(bound).filter(|bytes| !bytes.is_empty()).map(pages).collect();
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, run| {
            let overlaps = next.start < run.end;
            run.end = if overlaps { run.end.max(next.end) } else { run.end };
            overlaps
        });
        let total: u64 = ranges.iter().map(|range| range.end - range.start).sum();
        crate::vulkan::within("the bound buffers' size", total, 2 * wavelift_capture::limits::MEMORY_BYTES)?;
        let copy = |range: Range<u64>| {
            let mut bytes = vec![0; (range.end - range.start) as usize];
            memory.read_bytes(range.start, &mut bytes);
            Ok((range.start, device.buffer(&bytes)?))
        };
        ranges.into_iter().map(copy).collect::<Result<_, _>>().map(Self)
    }

    /// The `size` bytes at `address`, which a shader binds.
    pub fn descriptor(&self, address: u64, size: u32) -> Descriptor<'_> {
        let (start, buffer) = &self.0[self.0.partition_point(|run| run.0 <= address) - 1];
        Descriptor::Buffer(buffer, address - start, size.into())
    }

    pub fn page_table(&self) -> Result<PageTable, Error> {
        let mut table = PageTable::default();
        self.0.iter().try_for_each(|(start, buffer)| table.map(*start, buffer.size(), buffer.address()))?;
        Ok(table)
    }

    /// Takes back what the device changed since the copy of `before` was made.
    pub fn read_back(&self, memory: &mut Memory, before: &Memory) -> Result<(), Error> {
        self.0.iter().try_for_each(|(start, buffer)| {
            store_changes(memory, *start, before, &buffer.read()?);
            Ok(())
        })
    }
}
