//! Memory accesses, but for images.
//!
//! A guest access becomes a [`Site`], which is a span of a host array or a pointer. What is done there, with a format
//! or as an atomic, is the same for all kinds of memory.

mod atomic;
mod buffer;
pub(crate) mod element;
mod span;

use smallvec::SmallVec;
use wavelift_ir::image::concat;
use wavelift_ir::{Inst, Op, Ty, Value};
use wavelift_isa::AtomicOp;
use wavelift_isa::memory::{Access, GDS_BYTES};
use wavelift_isa::state::Stage;

use crate::error::Lowered;
use crate::resources::{Bound, DescriptorType, MissReport, Resource};
use crate::{Feature, LowerCause, Lowering};
use span::{Limit, Span};

/// What one lane loads or stores.
pub(crate) type Words = SmallVec<Value, 4>;

/// A kind of host memory, and the operands that say where an access falls in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// The buffer at this index of the bindings. The operand counts elements of the access's size, as for the next two.
    Binding(u16),
    /// The workgroup's memory.
    Shared,
    /// The invocation's memory.
    Private,
    /// Guest memory, through the page table. The operands are the halves of an address, the bytes from one dword to
    /// the next, and how many bytes of the access to do. The others read as 0.
    Paged,
}

/// The immediate of a `HostLoad`, a `HostStore` or a `HostAtomic`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// Where it goes.
    pub space: Space,
    /// The operation of an atomic, which is one that SPIR-V has.
    pub atomic: Option<AtomicOp>,
}

impl Place {
    #[inline]
    fn bits(self) -> u32 {
        let space = match self.space {
            Space::Shared => 0,
            Space::Private => 1,
            Space::Paged => 2,
            Space::Binding(index) => 3 + u32::from(index),
        };
        space << 5 | AtomicOp::code(self.atomic)
    }

    /// The place of an instruction.
    #[inline]
    pub fn of(inst: &Inst) -> Self {
        let space = match inst.imm() >> 5 {
            0 => Space::Shared,
            1 => Space::Private,
            2 => Space::Paged,
            index => Space::Binding((index - 3) as u16),
        };
        Self { space, atomic: AtomicOp::from_code(inst.imm() & 31) }
    }
}

/// The memory that a host program declares, beside its bindings.
#[derive(Clone, Copy, Debug, Default)]
pub struct Storage {
    /// The size of the workgroup's memory, a multiple of 16.
    pub shared_bytes: u32,
    /// The first of four words of it that must start as zeros. Loads out of range read them.
    pub zeros: Option<u32>,
    /// The first of the two words of it that `Rendezvous` uses.
    pub votes: Option<u32>,
    /// Whether it is accessed as other elements than words.
    pub shared_is_aliased: bool,
    /// The size of the invocation's memory.
    pub private_bytes: u32,
    /// Whether the shader writes memory that others can see.
    pub writes: bool,
    /// Whether it reads what other invocations write as it runs.
    pub is_coherent: bool,
}

/// Where one lane's access goes.
#[derive(Clone, Copy)]
enum Site {
    Span(Span),
    /// The operands of [`Space::Paged`].
    Pointer([Value; 4]),
}

impl Lowering<'_> {
    /// Lowers the present slice of a load, a store or an atomic. `args` are host values.
    #[inline]
    pub(crate) fn memory_operation(&mut self, value: Value, inst: &Inst, args: &[Value]) -> Lowered<Value> {
        let (access, bytes) = (Access::from_bits(inst.imm()), u32::from(inst.aux));
        let bound = |operand: usize| self.resources.bounds[self.wave.func.args(value)[operand].index()];
        let (site, data) = match inst.op {
            Op::ScalarLoad => return Ok(self.scalar_load(args, 4 * bytes)),
            Op::ScalarBufferLoad | Op::BufferLoad | Op::BufferStore | Op::BufferAtomic => {
                return self.buffer_operation(value, inst, args);
            }
            Op::LdsLoad | Op::LdsStore | Op::LdsAtomic => {
                (self.array(Space::Shared, args[1], bound(1), self.lds_bytes(), bytes), &args[2..])
            }
            Op::ScratchLoad | Op::ScratchStore | Op::ScratchAtomic => {
                (self.private(args[1], bound(1), bytes), &args[2..])
            }
            _ if access.gds => {
                let space = self.storage_binding(Resource::Gds);
                (self.array(space, args[3], bound(3), GDS_BYTES, bytes), &args[4..])
            }
            _ => {
                let mut address = self.displaced([args[1], args[2]], args[3], access.displacement);
                if access.scalar {
                    address[0] = self.b.and(address[0], !3);
                }
                (self.pointer(address, bytes), &args[4..])
            }
        };
        let words = self.transfer(args[0], &site, bytes, access.atomic, data)?;
        Ok(self.tuple(&words))
    }

    /// `words` as a tuple, or nothing if there are none.
    #[inline]
    pub(crate) fn tuple(&mut self, words: &[Value]) -> Value {
        if words.is_empty() { Value::UNDEF } else { self.b.list(Op::Words, Ty::Tuple, 0, 0, words) }
    }

    /// An atomic if there is one, else a store of `data` if there is any, else a load.
    #[inline]
    fn transfer(
        &mut self,
        mask: Value,
        site: &Site,
        bytes: u32,
        atomic: Option<AtomicOp>,
        data: &[Value],
    ) -> Lowered<Words> {
        match (atomic, site) {
            (Some(op), _) => return self.atomic(mask, site, op, bytes, data),
            (_, Site::Span(span)) if data.is_empty() => return Ok(self.load_span(mask, span, bytes)),
            (_, Site::Span(span)) => self.store_span(mask, span, bytes, data),
            (_, &Site::Pointer([lo, hi, step, count])) => {
                let count = self.b.select(mask, count, 0);
                let op = if data.is_empty() { Op::HostLoad } else { Op::HostStore };
                let (space, mut words) = (self.paged(), Words::new());
                for first in (0..bytes).step_by(16) {
                    let ([lo, hi], size) =
                        (self.displaced([lo, hi], Value::ZERO, first as i32), (bytes - first).min(16));
                    let rest = self.saturating_sub(count, first);
                    let count = if bytes > 16 { self.b.min_u(rest, 16) } else { count };
                    let operands = concat(&[&[Value::TRUE, lo, hi, step, count], data]);
                    words.extend(self.host_access(op, Place { space, atomic: None }, size, &operands));
                }
                return Ok(words);
            }
        }
        Ok(Words::new())
    }

    /// Adds a `HostLoad`, a `HostStore` or a `HostAtomic`, and returns the words that it reads.
    #[inline]
    fn host_access(&mut self, op: Op, place: Place, bytes: u32, operands: &[Value]) -> Words {
        let count = if op == Op::HostStore { 0 } else { bytes.div_ceil(4) };
        if operands[0] == Value::FALSE {
            return std::iter::repeat_n(Value::ZERO, count as usize).collect();
        }
        self.program.storage.shared_is_aliased |= place.space == Space::Shared && bytes != 4;
        self.program.bindings.writes_pages |= place.space == Space::Paged && op != Op::HostLoad;
        let tuple = self.b.list(op, if count == 0 { Ty::Void } else { Ty::Tuple }, bytes as u8, place.bits(), operands);
        (0..count).map(|index| self.b.new_word(tuple, index, u32::MAX)).collect()
    }

    fn scalar_load(&mut self, args: &[Value], bytes: u32) -> Value {
        let [lo, hi] = self.displaced([args[0], args[1]], args[2], 0);
        let address = [self.b.and(lo, !3), hi];
        let site = self.pointer(address, bytes);
        let words = self.transfer(Value::TRUE, &site, bytes, None, &[]).unwrap_or_default();
        self.tuple(&words)
    }

    fn pointer(&mut self, [lo, hi]: [Value; 2], bytes: u32) -> Site {
        Site::Pointer([lo, hi, self.b.const32(4), self.b.const32(bytes)])
    }

    /// `address + offset + bytes`, in 64 bits.
    fn displaced(&mut self, mut address: [Value; 2], offset: Value, bytes: i32) -> [Value; 2] {
        for (lo, hi) in [(self.b.const32(bytes as u32), self.b.const32((bytes >> 31) as u32)), (offset, Value::ZERO)] {
            address = self.add_wide(address, [lo, hi]);
        }
        address
    }

    fn add_wide(&mut self, [a, a_hi]: [Value; 2], [b, b_hi]: [Value; 2]) -> [Value; 2] {
        if [b, b_hi] == [Value::ZERO; 2] {
            return [a, a_hi];
        }
        let lo = self.b.add(a, b);
        let carried = self.b.lt_u(lo, b);
        let (carry, hi) = (self.b.select(carried, 1, 0), self.b.add(a_hi, b_hi));
        [lo, self.b.add(hi, carry)]
    }

    #[inline]
    fn saturating_sub(&mut self, a: Value, b: impl wavelift_ir::Operand) -> Value {
        match b.value(self.b) {
            Value::ZERO => a,
            b => {
                let larger = self.b.max_u(a, b);
                self.b.sub(larger, b)
            }
        }
    }

    fn storage_binding(&mut self, resource: Resource) -> Space {
        Space::Binding(self.program.bindings.bind(resource, DescriptorType::StorageBuffer) as u16)
    }

    /// Whether the caller wants to hear of misses, and the stage can write.
    pub(crate) fn reports_misses(&self) -> bool {
        self.program.bindings.layout.report_misses
            && match self.state.stage {
                Stage::Compute(_) => true,
                Stage::Vertex(_) => self.host.has(Feature::VertexStores),
                Stage::Pixel(_) => self.host.has(Feature::FragmentStores),
            }
    }

    fn paged(&mut self) -> Space {
        self.storage_binding(Resource::PageTable);
        if self.reports_misses() {
            self.storage_binding(Resource::MissReport);
        }
        Space::Paged
    }

    /// Reports that an indirect branch has left the translation.
    pub(crate) fn report_lost_branch(&mut self) {
        if self.reports_misses() {
            let place = Place { space: self.storage_binding(Resource::MissReport), atomic: None };
            let index = self.b.const32(MissReport::LOST_BRANCH);
            self.host_access(Op::HostStore, place, 4, &[Value::TRUE, index, Value::ONE]);
        }
    }

    /// Word `index` of the constants block.
    #[inline]
    pub(crate) fn draw_constant(&mut self, index: u32) -> Value {
        if index >= self.program.bindings.pushed_words {
            self.program.bindings.bind(Resource::Constants, DescriptorType::UniformBuffer);
        }
        self.b.input(Op::DrawConstant, Ty::B32, index, u32::MAX)
    }

    fn lds_bytes(&self) -> u32 {
        match &self.state.stage {
            Stage::Compute(compute) => compute.lds_bytes.next_multiple_of(4),
            _ => 0,
        }
    }

    /// An access of `bytes` at `position` in an array of `size`. A unit is in range if all its bytes are.
    #[inline]
    fn array(&mut self, space: Space, position: Value, bound: Bound, size: u32, bytes: u32) -> Site {
        let end = bound.max.saturating_add(bytes);
        if space == Space::Shared {
            let shared = &mut self.program.storage.shared_bytes;
            *shared = (*shared).max(end.min(size).next_multiple_of(16));
        }
        let limit = (end > size).then(|| {
            let below = self.b.const32(size.saturating_sub(bytes.min(4) - 1));
            Limit { at: position, below, zeros: Bound::of_bits(size).zeros }
        });
        Site::Span(Span { space, position, bound, limit })
    }

    /// An access to the private memory of the present slice's lane.
    fn private(&mut self, position: Value, bound: Bound, bytes: u32) -> Site {
        let size = self.state.scratch_bytes.next_multiple_of(4);
        let stride = size.max(1).next_multiple_of(16);
        self.program.storage.private_bytes = stride * self.geometry.slices;
        let mut site = self.array(Space::Private, position, bound, size, bytes);
        if let Site::Span(span) = &mut site {
            span.position = self.b.add(position, self.slice * stride);
            span.bound = bound.plus(Bound::of_bits(self.slice * stride));
        }
        site
    }

    /// Lays out the rest of the workgroup's memory, once all accesses are known.
    pub(crate) fn finish_memory(&mut self) -> Lowered {
        let storage = &mut self.program.storage;
        if let Some(first) = storage.zeros {
            storage.shared_bytes = (4 * first + 16).next_multiple_of(16);
        }
        if let Some(first) = &mut storage.votes {
            *first = storage.shared_bytes / 4;
            storage.shared_bytes += 16;
        }
        match (storage.shared_bytes, self.host.buffers.shared_bytes) {
            (needed, limit) if needed > limit => Err(LowerCause::SharedMemory { needed, limit }),
            _ => Ok(()),
        }
    }
}
