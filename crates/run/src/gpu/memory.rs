//! Guest memory on the device. Bytes that are near each other share a buffer, so bindings and pointers can alias.

use std::ops::Range;

use wavelift::PageTable;
use wavelift_capture::Memory;

use super::{Compiled, Error};
use crate::vulkan::{Buffer, Descriptor, Device};

/// Runs of whole pages, in the order of their addresses.
pub struct Mirror<'d>(Vec<(u64, Buffer<'d>)>);

/// The bytes that the device changed. All are found before any is stored, since a range can have two copies.
#[derive(Default)]
pub struct Changes(Vec<(u64, Vec<Option<u8>>)>);

impl Changes {
    const CHUNK: usize = 4096;

    /// Notes where `after`, a copy of what `memory` has at `address`, now differs.
    pub fn find(&mut self, memory: &Memory, address: u64, after: &[u8]) {
        for (chunk, address) in after.chunks(Self::CHUNK).zip((address..).step_by(Self::CHUNK)) {
            let mut old = [0; Self::CHUNK];
            memory.read_bytes(address, &mut old);
            if old[..chunk.len()] != *chunk {
                self.0.push((address, chunk.iter().zip(old).map(|(&new, old)| (new != old).then_some(new)).collect()));
            }
        }
    }

    pub fn store(self, memory: &mut Memory) {
        for (address, changes) in self.0 {
            let mut merged = [0; Self::CHUNK];
            memory.read_bytes(address, &mut merged);
            merged.iter_mut().zip(&changes).for_each(|(byte, new)| *byte = new.unwrap_or(*byte));
            memory.write_changes(address, &merged[..changes.len()]);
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

    /// Notes what the device changed in its copy of `memory`.
    pub fn read_back(&self, memory: &Memory, changes: &mut Changes) -> Result<(), Error> {
        self.0.iter().try_for_each(|(start, buffer)| {
            changes.find(memory, *start, &buffer.read()?);
            Ok(())
        })
    }
}
