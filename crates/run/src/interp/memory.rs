//! Loads, stores and atomics, but for images. Lanes take their turns from the lowest.

use half::f16;
use wavelift_ir::{Inst, Op, Value};
use wavelift_isa::descriptor::{BufferAccess, BufferDescriptor, Select};
use wavelift_isa::format::{FormatInfo, NumericClass, Packing};
use wavelift_isa::memory::Access;

use super::machine::Machine;
use super::wave::{Wave, lanes_of};
use crate::texel;

/// What an access costs for each lane, so that the step limit is about the same time for every shader.
const ACCESS_STEPS: u64 = 4;

/// Where a dword, a narrower unit or a formatted element lies.
#[derive(Clone, Copy)]
enum Location {
    Lds(u32),
    Gds(u64),
    Private(u32),
    Guest(u64),
    /// Out of range.
    Nowhere,
}

/// One lane's part in an operation.
struct Request<'a> {
    op: Op,
    access: Access,
    lane: usize,
    /// The operands after the mask, without the data.
    address: &'a [u32],
}

impl Request<'_> {
    fn descriptor(&self) -> BufferDescriptor {
        BufferDescriptor(std::array::from_fn(|index| self.address[index]))
    }

    /// The unit that starts `bytes` into the access.
    fn locate(&self, bytes: u32, wave_size: u32) -> Location {
        let in_guest = |address: Option<u64>| address.map_or(Location::Nowhere, Location::Guest);
        match *self.address {
            [at] if matches!(self.op, Op::LdsLoad | Op::LdsStore | Op::LdsAtomic) => {
                Location::Lds(at.wrapping_add(bytes))
            }
            [at] => Location::Private(at.wrapping_add(bytes)),
            [lo, hi, offset] => {
                let distance = i64::from(offset) + i64::from(bytes) + i64::from(self.access.displacement);
                match (u64::from(lo) | u64::from(hi) << 32).wrapping_add_signed(distance) {
                    address if self.access.gds => Location::Gds(address),
                    address => Location::Guest(if self.access.scalar { address & !3 } else { address }),
                }
            }
            [.., offset] if self.op == Op::ScalarBufferLoad => {
                in_guest(self.descriptor().scalar_address(offset.wrapping_add(bytes)))
            }
            [.., index, offset, soffset] => {
                let (descriptor, offset) = (self.descriptor(), offset.wrapping_add(bytes));
                if self.access.scalar {
                    in_guest(descriptor.scalar_address(offset))
                } else if descriptor.is_private() {
                    Location::Private(offset.wrapping_add(soffset / wave_size))
                } else {
                    in_guest(descriptor.address(BufferAccess { index, offset, soffset, lane: self.lane as u32 }))
                }
            }
            _ => Location::Nowhere,
        }
    }

    /// The format of a formatted access, unless the buffer has none, and its selectors.
    fn format(&self) -> Option<(&'static FormatInfo, [Select; 4])> {
        let (format, selects) = match self.access.format {
            Some(format) => (format, Select::IDENTITY),
            None => (self.descriptor().format(), self.descriptor().dst_sel()),
        };
        Some((format.info().filter(|info| !matches!(info.packing, Packing::Bc(_)))?, selects))
    }
}

impl Machine<'_> {
    /// Executes `inst` if it is one of these, and says whether it was.
    pub fn memory_operation(&mut self, wave: &mut Wave<'_>, value: Value, inst: &Inst) -> bool {
        let args = self.program.func.args(value);
        let address_words = match inst.op {
            Op::LdsLoad | Op::LdsStore | Op::LdsAtomic | Op::ScratchLoad | Op::ScratchStore | Op::ScratchAtomic => 1,
            Op::ScalarLoad | Op::GlobalLoad | Op::GlobalStore | Op::GlobalAtomic => 3,
            Op::ScalarBufferLoad => 5,
            Op::BufferLoad | Op::BufferStore | Op::BufferAtomic => 7,
            _ => return false,
        };
        let (lanes, args, access, size) = match inst.op {
            Op::ScalarLoad | Op::ScalarBufferLoad => {
                let lanes = super::wave::first_lanes(wave.distinct_lanes(value));
                (lanes, args, Access { scalar: true, ..Access::default() }, 4 * usize::from(inst.aux))
            }
            _ => (wave.mask(args[0]), &args[1..], Access::from_bits(inst.imm()), inst.aux.into()),
        };
        self.steps += u64::from(lanes.count_ones()) * ACCESS_STEPS;
        for lane in lanes_of(lanes) {
            let (mut operands, mut result) = ([0; 11], [0; 16]);
            operands.iter_mut().zip(args).for_each(|(word, &arg)| *word = wave.word(arg, lane));
            let (address, data) = operands[..args.len()].split_at(address_words);
            let request = &Request { op: inst.op, access, lane, address };
            match access.atomic {
                Some(op) => {
                    self.load(wave, request, size, &mut result);
                    let number = |words: &[u32]| words.iter().rev().fold(0, |high, &word| high << 32 | u64::from(word));
                    let (first, second) = data.split_at(size / 4);
                    let new = op.apply(size == 8, number(&result[..size / 4]), number(first), number(second));
                    self.store(wave, request, size, &[new as u32, (new >> 32) as u32]);
                }
                None if access.formatted && data.is_empty() => {
                    result[..4].copy_from_slice(&self.load_element(wave, request))
                }
                None if access.formatted => self.store_element(wave, request, data),
                None if data.is_empty() => self.load(wave, request, size, &mut result),
                None => self.store(wave, request, size, data),
            }
            if data.is_empty() || access.atomic.is_some() {
                wave.set_words(value, lane, &result);
            }
        }
        true
    }

    /// Where each unit of an access of `size` bytes lies, and its size. An atomic is checked as a whole.
    fn units<'r>(&self, request: &'r Request<'_>, size: usize) -> impl Iterator<Item = (Location, usize)> + use<'r> {
        let wave_size = self.program.lanes as u32;
        let whole = request.access.atomic.map(|_| request.locate(0, wave_size));
        (0..size).step_by(4).map(move |bytes| match whole {
            Some(Location::Nowhere) => (Location::Nowhere, 4),
            Some(Location::Guest(first)) => (Location::Guest(first + bytes as u64), 4),
            _ => (request.locate(bytes as u32, wave_size), (size - bytes).min(4)),
        })
    }

    fn load(&mut self, wave: &mut Wave<'_>, request: &Request<'_>, size: usize, words: &mut [u32]) {
        for ((location, size), word) in self.units(request, size).zip(words) {
            let mut bytes = [0; 4];
            self.read(wave, request.lane, location, &mut bytes[..size]);
            *word = u32::from_le_bytes(bytes);
        }
    }

    fn store(&mut self, wave: &mut Wave<'_>, request: &Request<'_>, size: usize, words: &[u32]) {
        for ((location, size), word) in self.units(request, size).zip(words) {
            self.write(wave, request.lane, location, &word.to_le_bytes()[..size]);
        }
    }

    /// Out of range all components are 0, but a selector of 1 still gives 1.
    fn load_element(&mut self, wave: &mut Wave<'_>, request: &Request<'_>) -> [u32; 4] {
        let Some((format, selects)) = request.format() else { return [0; 4] };
        let components = match request.locate(0, wave.lanes as u32) {
            Location::Nowhere if request.access.format.is_some() => {
                [0, 0, 0, if format.components() < 4 { format.class().one() } else { 0 }]
            }
            Location::Nowhere => [0; 4],
            location => {
                let mut element = [0; 16];
                self.read(wave, request.lane, location, &mut element[..format.bytes.into()]);
                texel::decode(format, &element, 0)
            }
        };
        texel::select(format, selects, components).map(|word| match format.class() {
            _ if !request.access.d16 => word,
            NumericClass::Float => f16::from_f32(f32::from_bits(word)).to_bits().into(),
            _ => word & 0xffff,
        })
    }

    /// The whole element is written, with 0 for the registers that the instruction lacks.
    fn store_element(&mut self, wave: &mut Wave<'_>, request: &Request<'_>, data: &[u32]) {
        let Some((format, selects)) = request.format() else { return };
        let registers = std::array::from_fn(|index| match (data.get(index).copied().unwrap_or(0), format.class()) {
            (word, _) if !request.access.d16 => word,
            (word, NumericClass::Float) => f16::from_bits(word as u16).to_f32().to_bits(),
            (word, NumericClass::Sint) => word as i16 as u32,
            (word, _) => word & 0xffff,
        });
        if let Some(element) = texel::encode(format, texel::unselect(selects, registers)) {
            self.write(wave, request.lane, request.locate(0, wave.lanes as u32), &element[..format.bytes.into()]);
        }
    }

    /// The `size` bytes at a location outside guest memory, if all of them exist.
    fn bytes<'s>(&'s mut self, wave: &'s mut Wave<'_>, lane: usize, at: Location, size: usize) -> Option<&'s mut [u8]> {
        let private = self.program.shader.state.scratch_bytes as usize;
        let (all, start) = match at {
            Location::Lds(start) => (&mut self.lds[..], start as usize),
            Location::Gds(start) => (&mut self.gds[..], start as usize),
            Location::Private(start) => (&mut wave.scratch[lane * private..][..private], start as usize),
            Location::Guest(_) | Location::Nowhere => return None,
        };
        all.get_mut(start..)?.get_mut(..size)
    }

    fn read(&mut self, wave: &mut Wave<'_>, lane: usize, at: Location, bytes: &mut [u8]) {
        if let Location::Guest(address) = at {
            self.touch(address, bytes.len() as u64);
            self.memory.read_bytes(address, bytes);
        } else if let Some(source) = self.bytes(wave, lane, at, bytes.len()) {
            bytes.copy_from_slice(source);
        }
    }

    fn write(&mut self, wave: &mut Wave<'_>, lane: usize, at: Location, bytes: &[u8]) {
        if let Location::Guest(address) = at {
            self.touch(address, bytes.len() as u64);
            self.memory.write_bytes(address, bytes);
        } else if let Some(target) = self.bytes(wave, lane, at, bytes.len()) {
            target.copy_from_slice(bytes);
        }
    }
}
