//! How each buffer of a draw is bound, and what its key holds.

use wavelift_ir::{Func, Op, Value};
use wavelift_isa::descriptor::{BufferDescriptor, RangeCheck};
use wavelift_isa::memory::{ADDRESS_MASK, Access};

use super::Usage;
use super::bounds::Bound;
use super::table::{Kind, Slot};
use crate::{Feature, Host};

/// The most that is bound, so that an offset past it is out of range and two such leave room to add to.
pub(crate) const MAX_RANGE: u32 = (1 << 31) - 4096;
/// The most bytes past its records that a buffer's binding grows by, for offsets that no range check limits.
const MAX_SLACK: u32 = 1 << 16;

/// A host's limits on buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct BufferLimits {
    /// `minStorageBufferOffsetAlignment`.
    pub storage_alignment: u32,
    /// `minUniformBufferOffsetAlignment`.
    pub uniform_alignment: u32,
    /// `maxStorageBufferRange`.
    pub storage_range: u32,
    /// `maxUniformBufferRange`.
    pub uniform_range: u32,
    /// How many of a shader's buffers may be storage buffers. Any more go through the page table.
    pub storage_count: u32,
    /// How many may be uniform buffers. Any more are storage buffers.
    pub uniform_count: u32,
    /// `robustUniformBufferAccessSizeAlignment`.
    pub uniform_granule: u32,
    /// `maxComputeSharedMemorySize`.
    pub shared_bytes: u32,
    /// Whether keys ignore how sizes, and bases that are multiples of 16, are aligned. There are then fewer modules,
    /// and each checks its ranges itself.
    pub stable_keys: bool,
}

impl Default for BufferLimits {
    fn default() -> Self {
        Self {
            storage_alignment: 16,
            uniform_alignment: 64,
            storage_range: MAX_RANGE,
            uniform_range: 1 << 16,
            storage_count: 256,
            uniform_count: 10,
            uniform_granule: 16,
            shared_bytes: 1 << 16,
            stable_keys: false,
        }
    }
}

impl BufferLimits {
    /// The bytes that a module declares a uniform buffer with. Less than that is bound.
    #[inline]
    pub fn uniform_bytes(&self) -> u32 {
        self.uniform_range.clamp(1 << 14, 1 << 16) & !15
    }
}

/// A buffer of a draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    /// Its descriptor.
    pub descriptor: BufferDescriptor,
    /// The guest address of the first byte to bind: the base, rounded down to the host's alignment.
    pub address: u64,
    /// The bytes to bind, which may end a little past the descriptor's range. It is 0 for a buffer with no binding:
    /// one that is empty, private, or reached through the page table.
    pub size: u32,
    /// What the shader does with it.
    pub usage: Usage,
}

/// Where the accesses to one buffer can fall.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(super) struct Reach {
    /// The largest offset of a checked unit, which is a dword or less, or an element; and the largest scalar offset.
    offset: u32,
    soffset: u32,
    /// The size of the largest unit.
    unit: u32,
    indexed: bool,
    /// Whether the host's range check will not do. An access that may be unaligned, or has a format, can have its first
    /// byte in range while its last is not, and what Vulkan's atomics give out of range is undefined.
    ragged: bool,
    /// Whether an access takes its format from the descriptor.
    formatted: bool,
    /// Whether an access is other than a load of fixed data.
    changes: bool,
}

impl Reach {
    pub fn add(&mut self, func: &Func, at: Value, bounds: &[Bound]) {
        let (inst, args) = (&func[at], func.args(at));
        let (access, [index, offset, soffset], bytes) = match inst.op {
            Op::ScalarBufferLoad => {
                (Access { scalar: true, ..Access::default() }, [Value::ZERO, args[4], Value::ZERO], 4 * inst.aux)
            }
            _ => (Access::from_bits(inst.imm()), [args[5], args[6], args[7]], inst.aux),
        };
        let (offset, soffset, bytes) = (bounds[offset.index()], bounds[soffset.index()], u32::from(bytes));
        let (unit, last) = match access.format.and_then(|format| format.info()) {
            Some(format) => (format.bytes.into(), 0),
            None if access.formatted => (16, 0),
            None if access.atomic.is_some() => (bytes, 0),
            None => (bytes.min(4), bytes.saturating_sub(4)),
        };
        self.offset = self.offset.max(offset.max.saturating_add(last));
        self.soffset = self.soffset.max(soffset.max);
        self.unit = self.unit.max(unit);
        self.indexed |= index != Value::ZERO;
        self.ragged |= access.formatted
            || access.atomic.is_some()
            || !access.scalar && 1 << offset.zeros.min(soffset.zeros) < unit;
        self.formatted |= access.formatted && access.format.is_none();
        self.changes |= inst.op != Op::ScalarBufferLoad;
    }
}

/// How a shader reaches a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    /// Every access is out of range.
    Empty,
    Private,
    /// The constants block has the first three words of the descriptor.
    Paged,
    Storage,
    Uniform,
}

/// A buffer's word of the key.
///
/// The upper half is word 3 of the descriptor, and bits 16 to 31 are those of word 1, without the fields that do not
/// matter. For a bound buffer, the constants block has the remainder of a shifted base, then a limit that it checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BufferKey(pub u64);

impl BufferKey {
    const HOST_CHECKS: u64 = 1 << 3;
    const INSIDE: u64 = 1 << 4;
    const SHIFTED: u64 = 1 << 5;

    #[inline]
    pub fn route(self) -> Route {
        match self.0 & 7 {
            0 => Route::Empty,
            1 => Route::Private,
            2 => Route::Paged,
            3 => Route::Storage,
            _ => Route::Uniform,
        }
    }

    /// The descriptor, with no base or size.
    #[inline]
    pub fn descriptor(self) -> BufferDescriptor {
        BufferDescriptor([0, self.0 as u32 & 0xffff_0000, 0, (self.0 >> 32) as u32])
    }

    /// Whether the binding ends where the range does, so that the host's check is the guest's.
    #[inline]
    pub fn host_checks(self) -> bool {
        self.0 & Self::HOST_CHECKS != 0
    }

    /// Whether every access is in range.
    #[inline]
    pub fn is_inside(self) -> bool {
        self.0 & Self::INSIDE != 0
    }

    /// Whether the binding starts before the base.
    #[inline]
    pub fn is_shifted(self) -> bool {
        self.0 & Self::SHIFTED != 0
    }

    /// How many low bits of the base are 0: 0, 2 or 4.
    #[inline]
    pub fn base_zeros(self) -> u32 {
        (self.0 >> 6) as u32 & 6
    }

    /// Likewise for the limit of a buffer that is checked in bytes.
    #[inline]
    pub fn limit_zeros(self) -> u32 {
        (self.0 >> 8) as u32 & 6
    }

    /// How many words it has in the constants block.
    #[inline]
    pub fn constant_words(self) -> u32 {
        match self.route() {
            Route::Empty | Route::Private => 0,
            Route::Paged => 3,
            _ => u32::from(self.is_shifted()) + u32::from(!self.host_checks() && !self.is_inside()),
        }
    }
}

/// 0, 2 or 4: a number of low bits that are 0.
#[inline]
fn coarse_zeros(number: u64) -> u64 {
    ((number | 16).trailing_zeros() & 6).into()
}

/// Decides the routes of one draw's buffers.
pub(super) struct Chooser<'a> {
    limits: &'a BufferLimits,
    is_robust: bool,
    storage: u32,
    uniform: u32,
}

/// The range of a buffer that can be bound.
struct Range {
    /// The bytes from the base that accesses can touch.
    bytes: u64,
    /// What offsets, or indices, are compared with.
    limit: u64,
    is_bytewise: bool,
    is_inside: bool,
}

impl<'a> Chooser<'a> {
    #[inline]
    pub fn new(host: &'a Host) -> Self {
        // Without narrow types, a narrow store is an atomic.
        let is_robust =
            [Feature::RobustBuffers, Feature::Storage8, Feature::Storage16].iter().all(|&one| host.has(one));
        Self { limits: &host.buffers, is_robust, storage: 0, uniform: 0 }
    }

    /// The buffer and the key for `descriptor`. Its words are added to `constants`.
    #[inline]
    pub fn choose(
        &mut self,
        slot: &Slot,
        descriptor: BufferDescriptor,
        constants: &mut Vec<u32>,
    ) -> (Buffer, BufferKey) {
        let (reach, is_scalar) = (&slot.reach, slot.kind == Kind::ScalarBuffer);
        let base = descriptor.base() & if is_scalar { !3 } else { !0 };
        let mut buffer = Buffer { descriptor, address: base, size: 0, usage: slot.usage };
        let fields = if is_scalar { 0 } else { fields(descriptor, reach) };
        if !is_scalar && descriptor.is_private() {
            return (buffer, BufferKey(fields | Route::Private as u64));
        } else if descriptor.num_records() == 0 {
            return (buffer, BufferKey(fields | Route::Empty as u64));
        }
        let key =
            range(descriptor, reach, is_scalar).and_then(|range| self.bind(&mut buffer, reach, &range, constants));
        let key = key.unwrap_or_else(|| {
            constants.extend_from_slice(&descriptor.0[..3]);
            Route::Paged as u64
        });
        (buffer, BufferKey(fields | key))
    }

    #[inline]
    fn bind(&mut self, buffer: &mut Buffer, reach: &Reach, range: &Range, constants: &mut Vec<u32>) -> Option<u64> {
        let (limits, base) = (self.limits, buffer.address);
        let is_uniform = !reach.changes
            && self.uniform < limits.uniform_count
            && range.bytes + u64::from(limits.uniform_alignment) + 32 <= limits.uniform_bytes().into();
        let (route, alignment, granule) = match is_uniform {
            true => (Route::Uniform, limits.uniform_alignment, limits.uniform_granule.max(16)),
            false => (Route::Storage, limits.storage_alignment, 4),
        };
        let remainder = base & u64::from(alignment.max(16) - 1);
        let end = remainder + range.bytes;
        let host_checks = self.is_robust
            && range.is_bytewise
            && !(reach.ragged || range.is_inside || limits.stable_keys)
            && (base & 3 | end & u64::from(granule - 1)) == 0;
        // An unaligned unit can end past the range, and a wide load can take a little more than it needs.
        let size = if host_checks { end } else { (end + 15) & !15 };
        let is_full = !is_uniform && self.storage >= limits.storage_count;
        if is_full || size > limits.storage_range.min(MAX_RANGE).into() || base + size > ADDRESS_MASK {
            return None;
        }
        *(if is_uniform { &mut self.uniform } else { &mut self.storage }) += 1;
        (buffer.address, buffer.size) = (base - remainder, size as u32);
        let mut key = route as u64 | coarse_zeros(base) << 6;
        if remainder != 0 || limits.stable_keys {
            key |= BufferKey::SHIFTED;
            constants.push(remainder as u32);
        }
        if range.is_inside {
            return Some(key | BufferKey::INSIDE);
        } else if range.is_bytewise && !limits.stable_keys {
            key |= coarse_zeros(range.limit) << 8;
        }
        if !host_checks {
            constants.push(range.limit as u32);
        }
        Some(if host_checks { key | BufferKey::HOST_CHECKS } else { key })
    }
}

/// The fields of a descriptor that these accesses depend on, in their places in the key.
#[inline]
fn fields(descriptor: BufferDescriptor, reach: &Reach) -> u64 {
    let [_, second, _, last] = descriptor.0;
    let is_interleaved = descriptor.swizzled() || descriptor.add_tid();
    let has_stride = reach.indexed || is_interleaved || descriptor.range_check() == RangeCheck::IndexAndOffset;
    let format = if reach.formatted { 0x7_ffff } else { 0 };
    let last = last & (3 << 28 | format | if is_interleaved { 7 << 21 } else { 0 });
    u64::from(last) << 32 | u64::from(if has_stride { second & 0xbfff_0000 } else { 0 })
}

/// What a binding must cover, unless nothing confines the accesses.
#[inline]
fn range(descriptor: BufferDescriptor, reach: &Reach, is_scalar: bool) -> Option<Range> {
    let (records, stride) = (u64::from(descriptor.num_records()), u64::from(descriptor.stride()));
    let (farthest, unit) = (u64::from(reach.offset) + u64::from(reach.soffset), u64::from(reach.unit));
    let bytewise = |limit: u64| {
        let is_inside = farthest < limit && farthest < MAX_SLACK.into();
        let overhang = if reach.ragged { limit + unit - 1 } else { limit.next_multiple_of(4) };
        Some(Range { bytes: if is_inside { farthest + unit } else { overhang }, limit, is_bytewise: true, is_inside })
    };
    let strides = reach.indexed && stride != 0;
    let last = match descriptor.range_check() {
        _ if is_scalar => return bytewise(descriptor.scalar_extent()),
        _ if descriptor.swizzled() || descriptor.add_tid() => return None,
        RangeCheck::Raw | RangeCheck::Disabled if strides => return None,
        RangeCheck::Raw => return bytewise(records),
        RangeCheck::IndexAndOffset => stride.saturating_sub(1).min(reach.offset.into()) + u64::from(reach.soffset),
        RangeCheck::Index | RangeCheck::Disabled => farthest,
    };
    let before = if strides { (records - 1) * stride } else { 0 };
    (last < MAX_SLACK.into()).then_some(Range {
        bytes: before + last + unit,
        limit: records,
        is_bytewise: false,
        is_inside: false,
    })
}
