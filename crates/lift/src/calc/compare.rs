//! Comparisons and tests of a float's class.

use wavelift_ir::{Op, Value};
use wavelift_isa::{Cond, Ty};

use super::{Calc, Pair};

/// `cond` as one of `False`, `Lt`, `Eq`, `Le`, `Lg`, `Unordered` and `Class`, whether the operands swap for that, and
/// whether the result is inverted.
fn reduce(cond: Cond) -> (Cond, bool, bool) {
    use Cond::*;
    match cond {
        False | Lt | Eq | Le | Lg | Unordered | Class => (cond, false, false),
        Gt => (Lt, true, false),
        Ge => (Le, true, false),
        True => (False, false, true),
        Ordered => (Unordered, false, true),
        Nlt => (Lt, false, true),
        Neq => (Eq, false, true),
        Nle => (Le, false, true),
        Nlg => (Lg, false, true),
        Ngt => (Lt, true, true),
        Nge => (Le, true, true),
    }
}

impl Calc<'_> {
    /// Compares two values of type `ty`. Integers of 16 bits come extended to 32.
    pub fn compare(&self, cond: Cond, ty: Ty, a: Value, b: Value) -> Value {
        let (cond, swapped, inverted) = reduce(cond);
        let (a, b) = if swapped { (b, a) } else { (a, b) };
        let holds = match cond {
            Cond::False => Value::FALSE,
            Cond::Class => self.is_in_classes(a, b),
            Cond::Unordered => self.or(self.is_nan(a), self.is_nan(b)),
            Cond::Lt if ty.is_float() => self.flt(a, b),
            Cond::Le if ty.is_float() => self.fle(a, b),
            Cond::Eq if ty.is_float() => self.feq(a, b),
            _ if ty.is_float() => self.op2(Op::FNe, a, b),
            Cond::Lt => self.less(ty, a, b),
            Cond::Le => self.not(self.less(ty, b, a)),
            Cond::Eq => self.equal(ty, a, b),
            _ => self.not(self.equal(ty, a, b)),
        };
        if inverted { self.not(holds) } else { holds }
    }

    fn wide_operands(&self, ty: Ty, a: Value, b: Value) -> Option<[Pair; 2]> {
        matches!(ty, Ty::I64 | Ty::U64).then(|| [self.halves(a), self.halves(b)])
    }

    fn equal(&self, ty: Ty, a: Value, b: Value) -> Value {
        let Some([a, b]) = self.wide_operands(ty, a, b) else { return self.eq(a, b) };
        self.and(self.eq(a[0], b[0]), self.eq(a[1], b[1]))
    }

    fn less(&self, ty: Ty, a: Value, b: Value) -> Value {
        let op = if ty.is_signed() { Op::LtS } else { Op::LtU };
        let Some([a, b]) = self.wide_operands(ty, a, b) else { return self.op2(op, a, b) };
        self.select(self.eq(a[1], b[1]), self.lt_u(a[0], b[0]), self.op2(op, a[1], b[1]))
    }

    /// Whether the float `a` is in one of `classes`. From bit 0: the signalling and the quiet NaN, then -infinity,
    /// negative normal and denormal numbers and -0, then the same four, positive and in reverse.
    pub fn is_in_classes(&self, a: Value, classes: Value) -> Value {
        let (format, key) = (self.format(a), self.order_key(a));
        let (sign, infinity) = (format.sign(), format.infinity());
        let magnitude = self.and(key, sign - 1);
        // Where zero, denormals, normals, infinity and the two NaNs begin.
        let bounds = [0, 1, 1 << format.fraction, infinity, infinity + 1, infinity | format.quiet(), sign];
        let Some(classes) = self.known(classes).map(|classes| classes as u32) else {
            let rank = |rank, index: usize| self.select(self.lt_u(magnitude, bounds[index]), rank, index as u32);
            let rank = (1..6).fold(Value::ZERO, rank);
            let number = self.select(self.lt_u(key, sign), self.add(rank, 6), self.sub(5, rank));
            return self.has_bit(classes, self.select(self.lt_u(rank, 4), number, self.and(rank, 1)));
        };
        let (positive, negative) = (classes >> 6 & 15, (classes >> 2).reverse_bits() >> 28);
        let both = positive & negative | (classes & 3) << 4;
        let mut result = Value::FALSE;
        for (word, base, mut ranks) in [(magnitude, 0, both), (key, 0, positive & !both), (key, sign, negative & !both)]
        {
            while ranks != 0 {
                let first = ranks.trailing_zeros();
                let end = first + (ranks >> first).trailing_ones();
                let (low, size) = (base + bounds[first as usize], bounds[end as usize] - bounds[first as usize]);
                result = self.or(result, self.lt_u(self.sub(word, low), size));
                ranks &= u32::MAX << end;
            }
        }
        result
    }
}
