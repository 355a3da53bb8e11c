//! Float operations at all three widths, computed in `f64`.

use std::cmp::Ordering;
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
        Ty::F16 => {
            // Rounding to odd on the way keeps the second rounding right.
            let single = value as f32;
            let (inexact, away) = (f64::from(single) != value, f64::from(single).abs() > value.abs());
            f16::from_f32(f32::from_bits((single.to_bits() - u32::from(away)) | u32::from(inexact))).to_bits().into()
        }
        Ty::B64 => value.to_bits(),
        _ => (value as f32).to_bits().into(),
    }
}

fn flush(ty: Ty, bits: u64) -> u64 {
    if bits & float_bits(ty, f64::INFINITY) == 0 { bits & !(ty.ones() >> 1) } else { bits }
}

/// The number `a * b * 2^shift + c`, before any rounding.
#[derive(Clone, Copy)]
struct Exact {
    a: f64,
    b: f64,
    shift: i32,
    c: f64,
}

/// The largest `shift` that can change a result.
const MAX_SHIFT: i32 = 2200;

impl Exact {
    fn new(a: f64, b: f64, c: f64) -> Self {
        Self { a, b, shift: 0, c }
    }

    /// Compares it with a finite `other`, in a fixed-point sum wide enough for any terms.
    fn compare(self, other: f64) -> Ordering {
        let mut limbs = [0i128; 270];
        for (x, y, shift) in [(self.a, self.b, self.shift), (self.c, 1.0, 0), (other, -1.0, 0)] {
            let [(x_digits, x_exponent), (y_digits, y_exponent)] = [x, y].map(|factor| {
                let (fraction, exponent) = (factor.to_bits() & ((1 << 52) - 1), factor.abs().to_bits() >> 52);
                (i128::from(fraction | u64::from(exponent != 0) << 52), exponent.max(1) as usize)
            });
            let product = x_digits * y_digits * (x.signum() * y.signum()) as i128;
            let position = x_exponent + y_exponent + (shift + MAX_SHIFT) as usize;
            limbs[position / 32] += i128::from(product as u64) << (position % 32);
            limbs[position / 32 + 2] += product >> 64 << (position % 32);
        }
        let (carry, rest) =
            limbs.iter().fold((0, 0), |(carry, rest), limb| ((carry + limb) >> 32, rest | (carry + limb) as u32));
        carry.cmp(&0).then(rest.cmp(&0))
    }

    /// Moves the bits of the nearest float to those that a directed rounding gives.
    #[cold]
    fn direct(self, ty: Ty, nearest: u64, rounding: u8) -> u64 {
        if ![self.a, self.b, self.c].iter().all(|term| term.is_finite()) {
            return nearest;
        }
        let value = float_value(ty, nearest);
        let (outward, inward) = if value.is_sign_negative() {
            (Ordering::Less, Ordering::Greater)
        } else {
            (Ordering::Greater, Ordering::Less)
        };
        let side = if value.is_finite() { self.compare(value) } else { inward };
        let toward = [Ordering::Greater, Ordering::Less, inward][usize::from(rounding) - 1];
        match side {
            // Terms that cancel give -0 when rounding down.
            Ordering::Equal
                if rounding == 2
                    && value == 0.0
                    && self.c.is_sign_negative() != (self.a * self.b).is_sign_negative() =>
            {
                float_bits(ty, -0.0)
            }
            _ if side != toward => nearest,
            _ if side == outward => nearest + 1,
            _ => nearest - 1,
        }
    }
}

/// The result of `inst` that is nearest to `value`, or that its rounding mode picks for `exact`.
#[inline]
fn finish(inst: &Inst, value: f64, exact: Option<Exact>) -> u64 {
    let (mode, mut bits) = (FloatMode(inst.aux), float_bits(inst.ty, value));
    if let (Some(exact), rounding @ 1..) = (exact, mode.rounding()) {
        bits = exact.direct(inst.ty, bits, rounding);
    }
    if mode.flushes_output() { flush(inst.ty, bits) } else { bits }
}

/// The result of `inst` whose exact value is `value`.
pub(super) fn round(inst: &Inst, value: f64) -> u64 {
    finish(inst, value, Some(Exact::new(value, 1.0, 0f64.copysign(value))))
}

/// `a * 2^exponent`. Three steps reach any result, and with the largest last, one other than 0 is rounded once.
fn ldexp(a: f64, mut exponent: i32) -> f64 {
    let factors = [(); 3].map(|()| {
        let step = exponent.clamp(-1022, 1023);
        exponent -= step;
        f64::from_bits(((step + 1023) as u64) << 52)
    });
    factors.iter().rfold(a, |product, factor| product * factor)
}

fn half_toward_zero(value: f64) -> u64 {
    let nearest = float_bits(Ty::F16, value);
    nearest - u64::from(float_value(Ty::F16, nearest).abs() > value.abs())
}

/// The face of a direction, its two components in that face, and twice its major one. z wins a tie, and then y.
fn cube(x: f64, y: f64, z: f64) -> [f64; 4] {
    if z.abs() >= x.abs() && z.abs() >= y.abs() {
        if z < 0.0 { [5.0, -x, -y, 2.0 * z] } else { [4.0, x, -y, 2.0 * z] }
    } else if y.abs() >= x.abs() {
        if y < 0.0 { [3.0, x, -z, 2.0 * y] } else { [2.0, x, z, 2.0 * y] }
    } else if x < 0.0 {
        [1.0, z, -y, 2.0 * x]
    } else {
        [0.0, -z, -y, 2.0 * x]
    }
}

pub(super) fn eval(inst: &Inst, source: Ty, operands: [u64; 3]) -> u64 {
    let flushes = FloatMode(inst.aux).flushes_input();
    let [a, b, c] = operands.map(|bits| float_value(source, if flushes { flush(source, bits) } else { bits }));
    let value = match inst.op {
        Op::FEq => return (a == b).into(),
        Op::FNe => return a.partial_cmp(&b).is_some_and(|order| order.is_ne()).into(),
        Op::FLt => return (a < b).into(),
        Op::FLe => return (a <= b).into(),
        Op::IsNan => return a.is_nan().into(),
        Op::FToS => return a as i32 as u64,
        Op::FToU => return (a as u32).into(),
        Op::PackHalfRtz => return half_toward_zero(a) | half_toward_zero(b) << 16,
        Op::FAdd => return finish(inst, a + b, Some(Exact::new(a, 1.0, b))),
        Op::FSub => return finish(inst, a - b, Some(Exact::new(a, 1.0, -b))),
        Op::FMul => return finish(inst, a * b, Some(Exact::new(a, b, 0f64.copysign(a * b)))),
        Op::Fma => {
            let fused = if source == Ty::B32 { (a as f32).mul_add(b as f32, c as f32).into() } else { a.mul_add(b, c) };
            return finish(inst, fused, Some(Exact::new(a, b, c)));
        }
        Op::Ldexp => {
            let shift = (operands[1] as i32).clamp(-MAX_SHIFT, MAX_SHIFT);
            return finish(inst, ldexp(a, shift), Some(Exact { shift, ..Exact::new(a, 1.0, 0f64.copysign(a)) }));
        }
        Op::FConvert => return round(inst, a),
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
        Op::CubeId => cube(a, b, c)[0],
        Op::CubeSc => cube(a, b, c)[1],
        Op::CubeTc => cube(a, b, c)[2],
        Op::CubeMa => cube(a, b, c)[3],
        op => unreachable!("{op:?} is not an ALU operation"),
    };
    finish(inst, value, None)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The results when rounding to nearest, up, down and toward zero.
    fn modes(op: Op, ty: Ty, source: Ty, operands: [u64; 3]) -> [u64; 4] {
        [0, 1, 2, 3].map(|rounding| crate::eval::eval(&Inst::new(op, ty, &[]).with_aux(rounding), source, operands))
    }

    #[test]
    fn arithmetic_rounds_in_each_direction() {
        for ty in [Ty::F16, Ty::B32, Ty::B64] {
            let (one, sign, infinity) = (float_bits(ty, 1.0), float_bits(ty, -0.0), float_bits(ty, f64::INFINITY));
            let (max, run) = (infinity - 1, |op, operands| modes(op, ty, ty, operands));
            assert_eq!(run(Op::FAdd, [one, 1, 0]), [one, one + 1, one, one]);
            assert_eq!(run(Op::FSub, [1, one, 0]), [one, one - 1, one, one - 1].map(|bits| bits | sign));
            assert_eq!(run(Op::FSub, [one, one, 0]), [0, 0, sign, 0]);
            assert_eq!(run(Op::FAdd, [0, 0, 0]), [0; 4]);
            assert_eq!(run(Op::FMul, [1, 1, 0]), [0, 1, 0, 0]);
            assert_eq!(run(Op::FMul, [max, max, 0]), [infinity, infinity, max, max]);
            assert_eq!(run(Op::FMul, [infinity, one, 0]), [infinity; 4]);
            assert_eq!(run(Op::Fma, [1, 1 | sign, one]), [one, one, one - 1, one - 1]);
            assert_eq!(run(Op::Fma, [one + 1, one + 1, 0]), [one + 2, one + 3, one + 2, one + 2]);
            assert_eq!(run(Op::Ldexp, [3, u32::MAX.into(), 0]), [2, 2, 1, 1]);
            assert_eq!(run(Op::Ldexp, [max, 1 << 31, 0]), [0, 1, 0, 0]);
            assert_eq!(run(Op::Ldexp, [max, 1 << 30, 0]), [infinity, infinity, max, max]);
        }
    }

    #[test]
    fn conversions_round_once() {
        let top = float_bits(Ty::B32, 2f64.powi(32));
        assert_eq!(modes(Op::UToF, Ty::B32, Ty::B32, [u32::MAX.into(), 0, 0]), [top, top, top - 1, top - 1]);
        let above_a_tie = (1.0 + 2f64.powi(-11)).to_bits() + 1;
        assert_eq!(modes(Op::FConvert, Ty::F16, Ty::B64, [above_a_tie, 0, 0]), [0x3c01, 0x3c01, 0x3c00, 0x3c00]);
    }
}
