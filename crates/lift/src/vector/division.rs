//! The three helpers around the Newton-Raphson steps of a correctly rounded division.
//!
//! The manual's pseudocode does not give a correct division. The thresholds here are those measured on hardware.

use wavelift_ir::{Ty, Value};

use crate::calc::Calc;

impl Calc<'_> {
    /// The power of two by which operands like `a` are scaled.
    fn division_factor(&self, a: Value) -> f64 {
        2f64.powi(if self.inst(a).ty == Ty::B64 { 128 } else { 64 })
    }

    /// `v_div_scale`: `a`, which is the numerator or the denominator, scaled so that no step overflows or underflows,
    /// and whether the quotient must be scaled back.
    pub(super) fn division_scale(&self, [a, denominator, numerator]: [Value; 3]) -> (Value, Value) {
        let (format, factor) = (self.format(a), self.division_factor(a));
        let (far, tiny) = if self.inst(a).ty == Ty::B64 { (768, 53) } else { (96, 24) };
        let [up, same, down] = [factor, 1.0, factor.recip()].map(|number| self.float(a, number));
        let (below, above) = (self.exponent(denominator), self.exponent(numerator));
        let is_huge = self.lt_u(self.add(below, far - 1), above);
        let is_minute = self.lt_u(self.add(above, far - 1), below);
        let is_denominator = if a == denominator { Value::TRUE } else { self.feq(a, denominator) };
        // The first case that holds decides.
        let cases = [
            (is_huge, self.select(is_denominator, up, same)),
            (self.eq(below, 0), up),
            (
                self.lt_u(2 * format.bias() - 2, below),
                self.select(self.and(is_minute, self.not(is_denominator)), same, down),
            ),
            (is_minute, self.select(is_denominator, same, up)),
            (self.lt_u(above, tiny + 1), up),
        ];
        let scale = cases.iter().rfold(same, |other, &(holds, scale)| self.select(holds, scale, other));
        let has_zero = self.or(self.is_zero(denominator), self.is_zero(numerator));
        (self.select(has_zero, self.float(a, -f64::NAN), self.fmul(a, scale)), self.or(is_huge, is_minute))
    }

    /// `v_div_fmas`: `a * b + c`, scaled back if `rescales`, and rounded once.
    pub(super) fn division_step(&self, [a, b, c]: [Value; 3], rescales: Value) -> Value {
        let (format, factor, sum) = (self.format(a), self.division_factor(a), self.fma(a, b, c));
        // A denormal quotient is rounded again. If the first rounding made a tie, what it dropped breaks the tie.
        let half_step =
            self.float(a, factor * 2f64.powi(-(format.precision as i32)) * 0.5f64.powi(format.bias() as i32));
        let twice_rounded = self.scaled(self.scaled(sum, factor.recip()), factor);
        let (is_tie, dropped) =
            (self.feq(self.fabs(self.fsub(sum, twice_rounded)), half_step), self.fma(a, b, self.fsub(c, sum)));
        let nudged = self.fadd(sum, self.with_sign(half_step, self.top(dropped)));
        let untied = self.select(self.and(is_tie, self.not(self.is_zero(dropped))), nudged, sum);
        let is_large = self.lt_u(format.bias(), self.exponent(c));
        self.select(rescales, self.select(is_large, self.scaled(sum, factor), self.scaled(untied, factor.recip())), sum)
    }

    /// `v_div_fixup`: the quotient with its sign, or what IEEE 754 gives for special operands.
    pub(super) fn division_fixup(&self, [quotient, denominator, numerator]: [Value; 3]) -> Value {
        let (format, infinity) = (self.format(quotient), self.float(quotient, f64::INFINITY));
        let is_infinite = |a| self.feq(self.fabs(a), infinity);
        let to_infinity = self.or(self.is_zero(denominator), is_infinite(numerator));
        let to_zero = self.or(self.is_zero(numerator), is_infinite(denominator));
        let underflows =
            self.lt_u(self.add(self.exponent(numerator), format.bias() + format.precision), self.exponent(denominator));
        let finite = self.select(self.is_nan(quotient), infinity, quotient);
        let magnitude = self.select(self.or(to_zero, underflows), self.float(quotient, 0.0), finite);
        let sign = self.xor(self.top(numerator), self.top(denominator));
        let number = self.with_sign(self.select(to_infinity, infinity, magnitude), sign);
        let result = self.select(self.and(to_infinity, to_zero), self.float(quotient, -f64::NAN), number);
        [denominator, numerator]
            .into_iter()
            .fold(result, |other, a| self.select(self.is_nan(a), self.quieted(a), other))
    }
}
