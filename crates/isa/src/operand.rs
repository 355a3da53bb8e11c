//! Operands, in the hardware's own numbering.

use crate::Ty;

/// The 9-bit code of a register or constant: scalar registers below 128, VGPRs from 256.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Operand(pub u16);

/// 0.5, -0.5, 1, -1, 2, -2, 4, -4 and 1/2π, as half, single and double.
const INLINE_FLOATS: [(u16, u32, u64); 9] = [
    (0x3800, 0x3f00_0000, 0x3fe0 << 48),
    (0xb800, 0xbf00_0000, 0xbfe0 << 48),
    (0x3c00, 0x3f80_0000, 0x3ff0 << 48),
    (0xbc00, 0xbf80_0000, 0xbff0 << 48),
    (0x4000, 0x4000_0000, 0x4000 << 48),
    (0xc000, 0xc000_0000, 0xc000 << 48),
    (0x4400, 0x4080_0000, 0x4010 << 48),
    (0xc400, 0xc080_0000, 0xc010 << 48),
    (0x3118, 0x3e22_f983, 0x3fc4_5f30_6dc9_c882),
];

#[allow(missing_docs)]
impl Operand {
    pub const VCC_LO: Self = Self(106);
    pub const VCC_HI: Self = Self(107);
    pub const TTMP0: Self = Self(108);
    pub const M0: Self = Self(124);
    /// Reads as 0 and drops writes, at any width.
    pub const NULL: Self = Self(125);
    pub const EXEC_LO: Self = Self(126);
    pub const EXEC_HI: Self = Self(127);
    pub const ZERO: Self = Self(128);
    pub const SHARED_BASE: Self = Self(235);
    pub const SHARED_LIMIT: Self = Self(236);
    pub const PRIVATE_BASE: Self = Self(237);
    pub const PRIVATE_LIMIT: Self = Self(238);
    pub const POPS_EXITING_WAVE_ID: Self = Self(239);
    pub const VCCZ: Self = Self(251);
    pub const EXECZ: Self = Self(252);
    pub const SCC: Self = Self(253);
    pub const LDS_DIRECT: Self = Self(254);
    /// The value is [`Inst::literal`](crate::Inst::literal).
    pub const LITERAL: Self = Self(255);
    pub const V0: Self = Self(256);
    /// The instruction has no such operand.
    pub const NONE: Self = Self(u16::MAX);
}

impl Operand {
    /// The VGPR with this number.
    pub const fn vgpr(index: u8) -> Self {
        Self(Self::V0.0 + index as u16)
    }

    /// Whether the operand is absent.
    pub const fn is_none(self) -> bool {
        self.0 == Self::NONE.0
    }

    /// Whether the operand is present.
    pub const fn is_some(self) -> bool {
        !self.is_none()
    }

    /// Whether this is a scalar register: an SGPR, VCC, a TTMP, M0, NULL or EXEC.
    pub const fn is_scalar(self) -> bool {
        self.0 < 128
    }

    /// Whether this is a VGPR.
    pub const fn is_vgpr(self) -> bool {
        self.0 >> 8 == 1
    }

    /// The register `count` after this one. NULL and NONE stay as they are.
    pub const fn offset(self, count: u16) -> Self {
        match self {
            Self::NULL | Self::NONE => self,
            _ => Self(self.0 + count),
        }
    }

    /// The value of an inline integer, -16 to 64.
    pub const fn inline_integer(self) -> Option<i32> {
        match self.0 as i32 {
            code @ 128..=192 => Some(code - 128),
            code @ 193..=208 => Some(192 - code),
            _ => None,
        }
    }

    /// The bits that an inline constant supplies to an operand of type `ty`: 64 for a 64-bit type or a mask, else 32.
    ///
    /// Integers are sign-extended whatever the type. A float is a half with zeros above it in 16-bit and packed
    /// float operands, but a single in packed integer ones. [`Ty::Mix`] is taken as F32.
    pub const fn inline_constant(self, ty: Ty) -> Option<u64> {
        let wide = matches!(ty, Ty::B64 | Ty::I64 | Ty::U64 | Ty::F64 | Ty::Mask);
        if let Some(value) = self.inline_integer() {
            return Some(if wide { value as u64 } else { value as u32 as u64 });
        }
        let index = self.0.wrapping_sub(240) as usize;
        if index >= INLINE_FLOATS.len() {
            return None;
        }
        let (half, single, double) = INLINE_FLOATS[index];
        Some(match ty {
            _ if wide => double,
            Ty::I16 | Ty::U16 | Ty::F16 | Ty::PkF16 => half as u64,
            _ => single as u64,
        })
    }
}
