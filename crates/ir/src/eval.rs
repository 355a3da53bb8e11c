//! The meaning of the ALU operations, for constant folding, the resolve step and the interpreter alike.

mod float;

pub use float::{float_bits, float_value};

use crate::{Inst, Op, Ty};

/// One lane's result of an [`ALU`](crate::Traits::ALU) instruction.
///
/// `source` is the type of its first operand. Operands and the result are zero-extended bits.
#[inline]
pub fn eval(inst: &Inst, source: Ty, [a, b, c]: [u64; 3]) -> u64 {
    let spare = 64 - source.width();
    let signed = |bits: u64| (bits << spare) as i64 >> spare;
    let count = b & u64::from(source.width() - 1);
    let result = match inst.op {
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a.wrapping_mul(b),
        Op::MulHiU => a.wrapping_mul(b) >> 32,
        Op::MulHiS => (signed(a).wrapping_mul(signed(b)) >> 32) as u64,
        Op::DivU => a.checked_div(b).unwrap_or(0),
        Op::RemU => a.checked_rem(b).unwrap_or(0),
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Not => !a,
        Op::Shl => a << count,
        Op::Shr => a >> count,
        Op::Sar => (signed(a) >> count) as u64,
        Op::MinU => a.min(b),
        Op::MaxU => a.max(b),
        Op::MinS => signed(a).min(signed(b)) as u64,
        Op::MaxS => signed(a).max(signed(b)) as u64,
        Op::BitCount => a.count_ones().into(),
        Op::BitReverse => (a as u32).reverse_bits().into(),
        Op::FindLsb if a == 0 => u64::MAX,
        Op::FindLsb => a.trailing_zeros().into(),
        Op::FindMsb => a.checked_ilog2().map_or(u64::MAX, u64::from),
        Op::FieldU | Op::FieldS if c == 0 => 0,
        Op::FieldU => a >> b.min(32) & ((1 << c.min(32)) - 1),
        Op::FieldS => ((a >> b.min(32) << (64 - c.min(32))) as i64 >> (64 - c.min(32))) as u64,
        Op::Eq => (a == b).into(),
        Op::LtU => (a < b).into(),
        Op::LtS => (signed(a) < signed(b)).into(),
        Op::Select | Op::Merge if a != 0 => b,
        Op::Select | Op::Merge => c,
        Op::Pack => a | b << 32,
        Op::Lo | Op::Half | Op::HalfBits => a,
        Op::Hi => a >> 32,
        Op::FNeg => a ^ 1 << (source.width() - 1),
        Op::FAbs => a & source.ones() >> 1,
        Op::SToF => float::round(inst, signed(a) as f64),
        Op::UToF => float::round(inst, a as f64),
        _ => float::eval(inst, source, [a, b, c]),
    };
    result & inst.ty.ones()
}
