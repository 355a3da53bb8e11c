//! Float operations at all three widths, computed in `f64`.

use std::f64::consts::TAU;

use half::f16;

use crate::{FloatMode, Inst, Op, Ty};

/// The number that `bits` of type `ty` stand for.
pub fn float_value(ty: Ty, bits: u64) -> f64 {
    match ty {
        Ty::F16 => f16::from_bits(bits as u16).to_f64(),
        Ty::B64 => f64::from_bits(bits),
        _ => f32::from_bits(bits as u32).into(),
    }
}

/// The bits of the nearest float of type `ty`.
pub fn float_bits(ty: Ty, value: f64) -> u64 {
    match ty {
        Ty::F16 => f16::from_f64(value).to_bits().into(),
        Ty::B64 => value.to_bits(),
        _ => (value as f32).to_bits().into(),
    }
}

fn flush(ty: Ty, bits: u64) -> u64 {
    if bits & float_bits(ty, f64::INFINITY) == 0 { bits & !(ty.ones() >> 1) } else { bits }
}

/// The result of `inst` whose exact value is `value`.
pub(super) fn round(inst: &Inst, value: f64) -> u64 {
    let bits = float_bits(inst.ty, value);
    if FloatMode(inst.aux).flushes_output() { flush(inst.ty, bits) } else { bits }
}

fn half_toward_zero(value: f64) -> u64 {
    let nearest = float_bits(Ty::F16, value);
    nearest - u64::from(float_value(Ty::F16, nearest).abs() > value.abs())
}

pub(super) fn eval(inst: &Inst, source: Ty, operands: [u64; 3]) -> u64 {
    let flushes = FloatMode(inst.aux).flushes_input();
    let [a, b, c] = operands.map(|bits| float_value(source, if flushes { flush(source, bits) } else { bits }));
    let exact = match inst.op {
        Op::FEq => return (a == b).into(),
        Op::FNe => return a.partial_cmp(&b).is_some_and(|order| order.is_ne()).into(),
        Op::FLt => return (a < b).into(),
        Op::FLe => return (a <= b).into(),
        Op::IsNan => return a.is_nan().into(),
        Op::FToS => return a as i32 as u64,
        Op::FToU => return (a as u32).into(),
        Op::PackHalfRtz => return half_toward_zero(a) | half_toward_zero(b) << 16,
        Op::FAdd => a + b,
        Op::FSub => a - b,
        Op::FMul => a * b,
        Op::Fma if source == Ty::B32 => (a as f32).mul_add(b as f32, c as f32).into(),
        Op::Fma => a.mul_add(b, c),
        Op::FMin if a == b => f64::from_bits(a.to_bits() | b.to_bits()),
        Op::FMax if a == b => f64::from_bits(a.to_bits() & b.to_bits()),
        Op::FMin => a.min(b),
        Op::FMax => a.max(b),
        Op::Saturate if a > 0.0 => a.min(1.0),
        Op::Saturate => 0.0,
        Op::Floor => a.floor(),
        Op::Ceil => a.ceil(),
        Op::Trunc => a.trunc(),
        Op::Round => a.round_ties_even(),
        Op::Fract if a.is_finite() => (a - a.floor()).min(float_value(source, float_bits(source, 1.0) - 1)),
        Op::Fract => f64::NAN,
        Op::Rcp => a.recip(),
        Op::Rsq => a.sqrt().recip(),
        Op::Sqrt => a.sqrt(),
        Op::Exp2 => a.exp2(),
        Op::Log2 => a.log2(),
        Op::Sin => (a % 1.0 * TAU).sin(),
        Op::Cos => (a % 1.0 * TAU).cos(),
        Op::Ldexp => {
            // Three factors, so that none overflows by itself.
            let exponent = (operands[1] as i32).clamp(-2200, 2200);
            let third = exponent / 3;
            a * 2f64.powi(third) * 2f64.powi(third) * 2f64.powi(exponent - 2 * third)
        }
        Op::FConvert => a,
        op => unreachable!("{op:?} is not an ALU operation"),
    };
    round(inst, exact)
}
