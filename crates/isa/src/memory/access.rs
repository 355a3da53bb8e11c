//! The modifiers of a memory access, and what an atomic computes.

use crate::AtomicOp;
use crate::format::Format;

/// What an instruction says about its access, beyond the operands and the size. It packs into one word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Access {
    /// The operation of an atomic. A comparing swap has the new value first.
    pub atomic: Option<AtomicOp>,
    /// `glc` or `dlc` on a load: it sees what other workgroups wrote.
    pub coherent: bool,
    /// It follows the rules of the scalar unit, which ignores the low two bits of an address.
    pub scalar: bool,
    /// It is in GDS, at the offset. The address is 0.
    pub gds: bool,
    /// It converts one element to or from components, one a word.
    pub formatted: bool,
    /// The components have 16 bits.
    pub d16: bool,
    /// The format that replaces the descriptor's format and `dst_sel`.
    pub format: Option<Format>,
    /// Bytes added to a pointer, from -4096 to 4095.
    pub displacement: i32,
}

impl Access {
    /// The packed form.
    #[inline]
    pub fn bits(self) -> u32 {
        let flags = [self.coherent, self.scalar, self.gds, self.formatted, self.d16, self.format.is_some()];
        let flags = flags.iter().rev().fold(0, |bits, &flag| bits << 1 | u32::from(flag));
        let format = self.format.map_or(0, |format| u32::from(format.0 & 127));
        AtomicOp::code(self.atomic) | flags << 5 | format << 11 | (self.displacement as u32) << 19
    }

    /// The inverse of [`Self::bits`].
    #[inline]
    pub fn from_bits(bits: u32) -> Self {
        let [coherent, scalar, gds, formatted, d16, typed] = [5, 6, 7, 8, 9, 10].map(|bit| bits >> bit & 1 != 0);
        let format = typed.then_some(Format((bits >> 11 & 127) as u16));
        let (atomic, displacement) = (AtomicOp::from_code(bits & 31), bits as i32 >> 19);
        Self { atomic, coherent, scalar, gds, formatted, d16, format, displacement }
    }
}

impl AtomicOp {
    /// Every operation, in the order of declaration.
    pub const ALL: [Self; 22] = {
        use AtomicOp::*;
        [
            Swap, CmpSwap, FCmpSwap, Add, Sub, RSub, CSub, SMin, UMin, SMax, UMax, And, Or, Xor, Inc, Dec, FAdd, FMin,
            FMax, MskOr, Wrap, CondSwap,
        ]
    };

    /// A number below 32 for an operation, or 0 for none.
    #[inline]
    pub fn code(op: Option<Self>) -> u32 {
        op.map_or(0, |op| op as u32 + 1)
    }

    /// The inverse of [`Self::code`].
    #[inline]
    pub fn from_code(code: u32) -> Option<Self> {
        Self::ALL.get(code.wrapping_sub(1) as usize).copied()
    }

    /// How many values it takes.
    #[inline]
    pub const fn operands(self) -> usize {
        if matches!(self, Self::CmpSwap | Self::FCmpSwap | Self::MskOr | Self::Wrap) { 2 } else { 1 }
    }

    /// What it leaves in memory. Values have 64 bits if `wide`, and are otherwise zero-extended from 32. A comparing
    /// swap stores `data` where it finds `other`.
    pub fn apply(self, wide: bool, old: u64, data: u64, other: u64) -> u64 {
        let signed = |bits: u64| if wide { bits as i64 } else { i64::from(bits as i32) };
        let float = |bits: u64| if wide { f64::from_bits(bits) } else { f32::from_bits(bits as u32).into() };
        let beats =
            |order| !float(data).is_nan() && (float(old).is_nan() || float(data).total_cmp(&float(old)) == order);
        let data_if = |condition: bool| if condition { data } else { old };
        let new = match self {
            Self::Swap => data,
            Self::CmpSwap => data_if(old == other),
            Self::FCmpSwap => data_if(float(old) == float(other)),
            Self::Add => old.wrapping_add(data),
            Self::Sub => old.wrapping_sub(data),
            Self::RSub => data.wrapping_sub(old),
            Self::CSub => old.saturating_sub(data),
            Self::SMin => data_if(signed(data) < signed(old)),
            Self::UMin => old.min(data),
            Self::SMax => data_if(signed(data) > signed(old)),
            Self::UMax => old.max(data),
            Self::And => old & data,
            Self::Or => old | data,
            Self::Xor => old ^ data,
            Self::Inc if old >= data => 0,
            Self::Inc => old + 1,
            Self::Dec if old == 0 || old > data => data,
            Self::Dec => old - 1,
            Self::FAdd => (f32::from_bits(old as u32) + f32::from_bits(data as u32)).to_bits().into(),
            Self::FMin => data_if(beats(std::cmp::Ordering::Less)),
            Self::FMax => data_if(beats(std::cmp::Ordering::Greater)),
            Self::MskOr => old & !data | other,
            Self::Wrap => old.checked_sub(data).unwrap_or(old.wrapping_add(other)),
            Self::CondSwap => {
                let chosen = (data >> 31 & 0x1_0000_0001) * 0xffff_ffff;
                old & !chosen | data & chosen & 0x7fff_ffff_7fff_ffff
            }
        };
        if wide { new } else { new & 0xffff_ffff }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_access_survives_packing() {
        for op in AtomicOp::ALL {
            let access = Access { atomic: Some(op), d16: true, format: Some(Format(77)), ..Access::default() };
            let access = Access { displacement: -4096, ..access };
            assert_eq!(Access::from_bits(access.bits()), access);
        }
    }
}
