//! Runs modules that have probes, and reads back what each lane recorded.

use wavelift_capture::{Capture, Memory, Targets};
use wavelift_ir::probe::{Probe, buffer};

use super::Error;
use crate::gpu::{self, Prepared};
use crate::vulkan::{Binding, Descriptor, Device, vk};

/// The largest buffer of one run, which every device can bind.
pub const RUN_BYTES: u64 = 1 << 27;
/// The most that several runs may record together.
pub const MOST_BYTES: u64 = 4 << 30;

/// Which lanes of a shader record, and how much.
#[derive(Clone, Copy, Debug, Default)]
pub struct Room {
    /// The least and the greatest value of each word of a key.
    pub bounds: [[u32; 2]; 4],
    pub streams: u32,
    /// The most records of a stream.
    pub records: u32,
}

/// What a probe showed in one lane.
#[derive(Clone, Copy, Debug)]
pub struct Record {
    /// The guest instruction and the probe.
    pub tag: u32,
    pub word: u32,
}

impl Record {
    pub fn origin(self) -> usize {
        (self.tag >> Probe::BITS) as usize
    }

    pub fn probe(self) -> Probe {
        Probe::of(self.tag)
    }
}

/// What one lane recorded. A helper invocation's is empty.
#[derive(Clone, Debug)]
pub struct Stream {
    pub key: [u32; 4],
    pub records: Vec<Record>,
}

impl Room {
    fn stride(&self) -> u32 {
        self.records + buffer::KEY
    }

    pub fn bytes(&self) -> u64 {
        8 * (u64::from(buffer::HEADER) + u64::from(self.streams) * u64::from(self.stride()))
    }

    fn empty_buffer(&self) -> Vec<u8> {
        let header = [[0, self.streams], [self.stride(), 0]].into_iter().chain(self.bounds).flatten();
        let mut bytes: Vec<_> = header.flat_map(u32::to_ne_bytes).collect();
        bytes.resize(self.bytes() as usize, 0);
        bytes
    }

    fn read(&self, bytes: &[u8]) -> Vec<Stream> {
        let words: Vec<_> = bytes.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word)).collect();
        let stream = |words: &[u32]| {
            let records = words[4..].as_chunks().0.iter().map(|&[tag, word]| Record { tag, word });
            Stream {
                key: std::array::from_fn(|at| words[at]),
                records: records.take_while(|one| one.tag != 0).collect(),
            }
        };
        let streams = words[2 * buffer::HEADER as usize..].chunks_exact(2 * self.stride() as usize);
        streams.take(words[0] as usize).map(stream).collect()
    }
}

/// What a run with probes leaves.
pub struct Recording {
    /// By shader, in the order in which they were claimed.
    pub streams: Vec<Vec<Stream>>,
    pub memory: Memory,
    pub targets: Targets,
}

/// Runs `work`, with one room for each of its shaders.
pub fn record(device: &Device, work: &Prepared<'_>, capture: &Capture, rooms: &[Room]) -> Result<Recording, Error> {
    let run = || {
        let empty: Vec<_> = rooms.iter().map(Room::empty_buffer).collect();
        let buffers = empty.iter().map(|bytes| device.buffer(bytes)).collect::<Result<Vec<_>, _>>()?;
        let bind = |(binding, buffer)| {
            let whole = Descriptor::Buffer(buffer, 0, buffer.size());
            Binding::new(buffer::SET, binding, vk::DescriptorType::STORAGE_BUFFER, whole)
        };
        let bindings: Vec<_> = (buffer::BINDING..).zip(&buffers).map(bind).collect();
        let reset = || Ok(buffers.iter().zip(&empty).try_for_each(|(buffer, bytes)| buffer.write(0, bytes))?);
        let mut memory = capture.memory.clone();
        let targets = work.run_resetting(&mut memory, &bindings, reset)?.targets;
        let streams = rooms.iter().zip(&buffers).map(|(room, buffer)| Ok(room.read(&buffer.read()?)));
        Ok::<_, gpu::Error>(Recording { streams: streams.collect::<Result<_, gpu::Error>>()?, memory, targets })
    };
    Ok(run()?)
}
