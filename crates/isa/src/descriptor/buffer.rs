use super::{Select, field};
use crate::format::Format;
use crate::memory::ADDRESS_MASK;

/// A buffer resource (V#).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct BufferDescriptor(pub [u32; 4]);

/// `OOB_SELECT`: what makes an access out of range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RangeCheck {
    /// `index >= num_records || offset >= stride`.
    IndexAndOffset,
    /// `index >= num_records`.
    Index,
    /// `num_records == 0`.
    Disabled,
    /// `offset + soffset >= num_records`, with the swizzled offset in a swizzled buffer.
    Raw,
}

/// The operands of one lane's access to one dword, or to one formatted element.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BufferAccess {
    /// The index VGPR, or 0 without `idxen`.
    pub index: u32,
    /// The offset VGPR plus the instruction's offset, plus 4 for each earlier dword of a wide access.
    pub offset: u32,
    /// The scalar offset.
    pub soffset: u32,
    /// The lane in its wave, for `ADD_TID_ENABLE`.
    pub lane: u32,
}

impl BufferDescriptor {
    /// `size` bytes at `base`, as compilers bind a storage buffer.
    pub const fn raw(base: u64, size: u32) -> Self {
        Self([base as u32, (base >> 32) as u32 & 0xffff, size, 0xfac | 22 << 12 | 1 << 24 | 3 << 28])
    }

    /// The address of the first byte, with any alignment.
    #[inline]
    pub const fn base(self) -> u64 {
        self.0[0] as u64 | (field(self.0[1], 0, 16) as u64) << 32
    }

    /// The bytes from one record to the next.
    #[inline]
    pub const fn stride(self) -> u32 {
        field(self.0[1], 16, 14)
    }

    /// `SWIZZLE_ENABLE`: whether records are interleaved a dword at a time.
    #[inline]
    pub const fn swizzled(self) -> bool {
        self.0[1] >> 31 != 0
    }

    /// `NUM_RECORDS`: records or bytes, according to [`Self::range_check`].
    #[inline]
    pub const fn num_records(self) -> u32 {
        self.0[2]
    }

    /// `DST_SEL_X` to `DST_SEL_W`.
    #[inline]
    pub fn dst_sel(self) -> [Select; 4] {
        Select::unpack(self.0[3])
    }

    /// The element's format.
    #[inline]
    pub const fn format(self) -> Format {
        Format(field(self.0[3], 12, 7) as u16)
    }

    /// How many records a swizzled buffer interleaves: 8, 16, 32 or 64.
    #[inline]
    pub const fn index_stride(self) -> u32 {
        8 << field(self.0[3], 21, 2)
    }

    /// `ADD_TID_ENABLE`: whether the lane is added to the index.
    #[inline]
    pub const fn add_tid(self) -> bool {
        field(self.0[3], 23, 1) != 0
    }

    /// `OOB_SELECT`.
    #[inline]
    pub const fn range_check(self) -> RangeCheck {
        match field(self.0[3], 28, 2) {
            0 => RangeCheck::IndexAndOffset,
            1 => RangeCheck::Index,
            2 => RangeCheck::Disabled,
            _ => RangeCheck::Raw,
        }
    }

    /// Whether this stands for a lane's private memory, so that its base has no meaning.
    #[inline]
    pub const fn is_private(self) -> bool {
        self.add_tid() && self.swizzled()
    }

    /// The size in bytes that the descriptor declares, or `None` where it declares none.
    ///
    /// The range check does not always confine an access to it: [`RangeCheck::Index`] lets any offset through,
    /// [`RangeCheck::Raw`] any index, and only `Raw` sees the scalar offset.
    #[inline]
    pub const fn extent(self) -> Option<u64> {
        let (records, stride) = (self.num_records() as u64, self.stride() as u64);
        match self.range_check() {
            _ if records == 0 => Some(0),
            RangeCheck::Raw => Some(records),
            RangeCheck::Disabled => None,
            RangeCheck::Index if stride == 0 => None,
            _ if self.swizzled() => {
                Some(records.next_multiple_of(self.index_stride() as u64) * stride.next_multiple_of(4))
            }
            _ => Some(records * stride),
        }
    }

    /// The bytes that `s_buffer_load` can read. It ignores swizzling and `OOB_SELECT`.
    #[inline]
    pub const fn scalar_extent(self) -> u64 {
        self.num_records() as u64 * if self.stride() == 0 { 1 } else { self.stride() as u64 }
    }

    /// The address of the dword that `s_buffer_load` reads at `offset`, or `None` out of range, which reads 0.
    #[inline]
    pub fn scalar_address(self, offset: u32) -> Option<u64> {
        let offset = u64::from(offset & !3);
        (offset < self.scalar_extent()).then(|| ((self.base() & !3) + offset) & ADDRESS_MASK)
    }

    /// The address of a vector access, or `None` out of range, where a load gives 0 and a store is dropped.
    ///
    /// Only the first byte is checked. Each dword of a wide untyped access is an access of its own.
    #[inline]
    pub fn address(self, access: BufferAccess) -> Option<u64> {
        let index = u64::from(access.index.wrapping_add(if self.add_tid() { access.lane } else { 0 }));
        let [offset, soffset, stride, records] =
            [access.offset, access.soffset, self.stride(), self.num_records()].map(u64::from);
        let position = if self.swizzled() {
            let group = u64::from(self.index_stride());
            (index / group * stride + (offset & !3)) * group + index % group * 4 + offset % 4
        } else {
            index * stride + offset
        };
        let in_range = match self.range_check() {
            RangeCheck::IndexAndOffset => index < records && offset < stride,
            RangeCheck::Index => index < records,
            RangeCheck::Disabled => records != 0,
            RangeCheck::Raw => soffset + if self.swizzled() { position } else { offset } < records,
        };
        in_range.then(|| (self.base() + soffset + position) & ADDRESS_MASK)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(descriptor: BufferDescriptor, index: u32, offset: u32, soffset: u32) -> Option<u64> {
        descriptor.address(BufferAccess { index, offset, soffset, lane: 0 })
    }

    #[test]
    fn each_mode_checks_its_own_operands() {
        let mode = |oob: u32| BufferDescriptor([0x1000, 16 << 16, 5, oob << 28]);
        assert_eq!([0, 1, 2].map(|oob| at(mode(oob), 4, 16, 0)), [None, Some(0x1050), Some(0x1050)]);
        assert_eq!([0, 1, 2].map(|oob| at(mode(oob), 5, 0, 0)), [None, None, Some(0x1050)]);
        assert_eq!(at(mode(0), 4, 12, 64), Some(0x108c));
        assert_eq!([0, 1, 2, 3].map(|oob| mode(oob).extent()), [Some(80), Some(80), None, Some(5)]);
        let raw = BufferDescriptor::raw(0x1001, 100);
        assert_eq!([at(raw, 0, 96, 0), at(raw, 0, 96, 4), at(raw, 0, u32::MAX, 1)], [Some(0x1061), None, None]);
    }

    #[test]
    fn swizzling_interleaves_dwords() {
        let buffer = BufferDescriptor([0, 16 << 16 | 1 << 31, 20, 1 << 21 | 1 << 28]);
        assert_eq!(at(buffer, 19, 9, 0), Some(256 + 2 * 64 + 3 * 4 + 1));
        assert_eq!(buffer.extent(), Some(512));
    }
}
