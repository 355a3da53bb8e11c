//! What follows about a result from its operands: its class, and the bits that it may have set.

use crate::{Class, Func, Inst, Op, Traits, Value};

/// All bits from the highest of `max` down, but for `zeros` trailing ones.
#[inline]
fn up_to(max: u64, zeros: u32) -> u32 {
    let filled = u64::MAX.checked_shr(max.leading_zeros()).unwrap_or(0);
    (filled & u64::MAX.checked_shl(zeros).unwrap_or(0)) as u32
}

impl Func {
    /// The class of an operation other than a phi or a constant, with these operands.
    #[inline]
    pub fn class_of(&self, op: Op, operands: &[Value]) -> Class {
        let traits = op.traits();
        if traits.has(Traits::UNIFORM) {
            return Class::Uniform;
        }
        if traits.has_either(Traits::VARYING, Traits::MASKED) {
            return Class::Lane;
        }
        let floor = if traits.has(Traits::DYNAMIC) { Class::Uniform } else { Class::Draw };
        operands.iter().fold(floor, |class, &operand| class.max(self[operand].class))
    }

    /// The bits that the result of a `B32` ALU instruction may have set.
    #[inline(always)]
    pub fn bits_of(&self, inst: &Inst) -> u32 {
        let bits = |index: usize| self.notes[inst.args[index].index()].maybe_set;
        let count = |index: usize| self.as_u32(inst.args[index]);
        match inst.op {
            Op::And => bits(0) & bits(1),
            Op::Or | Op::Xor | Op::MaxU | Op::MaxS | Op::MinS => bits(0) | bits(1),
            Op::Select | Op::Merge => bits(1) | bits(2),
            Op::Add if bits(0) & bits(1) == 0 => bits(0) | bits(1),
            Op::Add => up_to(u64::from(bits(0)) + u64::from(bits(1)), (bits(0) | bits(1)).trailing_zeros()),
            Op::Sub => up_to(u64::MAX, (bits(0) | bits(1)).trailing_zeros()),
            Op::Mul => {
                up_to(u64::from(bits(0)) * u64::from(bits(1)), bits(0).trailing_zeros() + bits(1).trailing_zeros())
            }
            Op::MulHiU => up_to((u64::from(bits(0)) * u64::from(bits(1))) >> 32, 0),
            Op::MinU => up_to(bits(0).min(bits(1)).into(), 0) & (bits(0) | bits(1)),
            Op::DivU => up_to((bits(0) / count(1).unwrap_or(1).max(1)).into(), 0),
            Op::RemU => up_to(bits(1).into(), 0),
            Op::Shl => count(1).map_or(up_to(u64::MAX, bits(0).trailing_zeros()), |by| bits(0) << (by & 31)),
            Op::Shr => count(1).map_or(up_to(bits(0).into(), 0), |by| bits(0) >> (by & 31)),
            Op::Sar => count(1).map_or(u32::MAX, |by| (bits(0) as i32 >> (by & 31)) as u32),
            Op::FieldU => {
                let shifted = count(1).map_or(u32::MAX, |by| bits(0) >> (by & 31));
                shifted & count(2).map_or(u32::MAX, |width| ((1u64 << width.min(32)) - 1) as u32)
            }
            Op::BitCount => 63,
            Op::HalfBits => 0xffff,
            _ => u32::MAX,
        }
    }
}
