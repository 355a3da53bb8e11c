//! Integer arithmetic. A 64-bit integer stays two words, which keeps addresses readable to later passes.

use wavelift_ir::{Op, Operand, Value};

use super::Calc;

/// The low and the high word of a 64-bit integer.
pub(crate) type Pair = [Value; 2];

impl Calc<'_> {
    /// The `B64` with these halves.
    pub fn pack(&self, [lo, hi]: Pair) -> Value {
        self.op2(Op::Pack, lo, hi)
    }

    pub fn halves(&self, a: Value) -> Pair {
        [self.op1(Op::Lo, a), self.op1(Op::Hi, a)]
    }

    /// The word whose halves are the low 16 bits of `lo` and of `hi`.
    pub fn pack_16(&self, lo: Value, hi: Value) -> Value {
        self.or(self.and(lo, 0xffff), self.shl(hi, 16))
    }

    /// `width` bits from `offset`, extended with zeros or the sign.
    pub fn extend(&self, a: Value, offset: impl Operand, width: impl Operand, signed: bool) -> Value {
        if signed { self.signed_field(a, offset, width) } else { self.field(a, offset, width) }
    }

    /// Like [`Self::extend`], but the offset wraps and the field stops at the end of the word.
    pub fn bit_field(&self, a: Value, offset: Value, width: Value, signed: bool) -> Value {
        if self.known(offset).is_none() {
            // This is no longer, and NVIDIA's compiler can get a varying offset wrong.
            let shifted = if signed { self.sar(a, offset) } else { self.shr(a, offset) };
            return self.extend(shifted, 0, self.min_u(width, 32), signed);
        }
        let offset = self.and(offset, 31);
        self.extend(a, offset, self.min_u(width, self.sub(32, offset)), signed)
    }

    /// `width` ones from bit `offset`, both modulo 32.
    pub fn bit_mask(&self, width: Value, offset: Value) -> Value {
        self.shl(self.not(self.shl(Value::ONES, width)), offset)
    }

    /// The bits of `a` where `mask` has ones, and those of `b` elsewhere.
    pub fn blend(&self, mask: Value, a: Value, b: Value) -> Value {
        self.or(self.and(a, mask), self.and(b, self.not(mask)))
    }

    /// Whether bit `index` of `a` is set, modulo 32.
    pub fn has_bit(&self, a: Value, index: impl Operand) -> Value {
        self.ne(self.and(a, self.shl(1, index)), 0)
    }

    pub fn abs(&self, a: Value) -> Value {
        self.max_s(a, self.sub(0, a))
    }

    /// The signed `a`, brought into the range of an integer of `width` bits, fewer than 32.
    pub fn saturate(&self, a: Value, width: u32, signed: bool) -> Value {
        let max = (1u32 << (width - u32::from(signed))) - 1;
        self.min_s(self.max_s(a, if signed { !max } else { 0 }), max)
    }

    /// The number of zeros above the highest one, or -1 if there is no one.
    pub fn leading_zeros(&self, a: Value) -> Value {
        self.select(self.eq(a, 0), Value::ONES, self.xor(self.op1(Op::FindMsb, a), 31))
    }

    /// `a + b + carry`, and the carry out.
    pub fn add_carry(&self, a: Value, b: Value, carry: Value) -> (Value, Value) {
        let partial = self.add(a, b);
        let carried = self.lt_u(partial, a);
        if carry == Value::FALSE {
            return (partial, carried);
        }
        let sum = self.add(partial, self.select(carry, 1, 0));
        (sum, self.or(carried, self.lt_u(sum, partial)))
    }

    /// `a - b - borrow`, and the borrow out.
    pub fn sub_borrow(&self, a: Value, b: Value, borrow: Value) -> (Value, Value) {
        let (partial, borrowed, one) = (self.sub(a, b), self.lt_u(a, b), self.select(borrow, 1, 0));
        (self.sub(partial, one), self.or(borrowed, self.lt_u(partial, one)))
    }

    /// The signed `a + b`, and whether it overflows.
    pub fn add_overflow(&self, a: Value, b: Value) -> (Value, Value) {
        let sum = self.add(a, b);
        (sum, self.xor(self.lt_s(sum, a), self.lt_s(b, 0)))
    }

    /// The signed `a - b`, and whether it overflows.
    pub fn sub_overflow(&self, a: Value, b: Value) -> (Value, Value) {
        let difference = self.sub(a, b);
        (difference, self.xor(self.lt_s(difference, a), self.lt_s(0, b)))
    }

    /// `a` as 64 bits.
    pub fn widen(&self, a: Value, signed: bool) -> Pair {
        [a, if signed { self.sar(a, 31) } else { Value::ZERO }]
    }

    pub fn mul_wide(&self, a: Value, b: Value, signed: bool) -> Pair {
        [self.mul(a, b), self.op2(if signed { Op::MulHiS } else { Op::MulHiU }, a, b)]
    }

    /// `a + b`, and the carry out.
    pub fn add_wide(&self, a: Pair, b: Pair) -> (Pair, Value) {
        let (lo, carry) = self.add_carry(a[0], b[0], Value::FALSE);
        let (hi, carry) = self.add_carry(a[1], b[1], carry);
        ([lo, hi], carry)
    }

    /// `Shl`, `Shr` or `Sar` by `count` modulo 64.
    pub fn shift_wide(&self, op: Op, [lo, hi]: Pair, count: Value) -> Pair {
        let Some(known) = self.known(count) else { return self.halves(self.op2(op, self.pack([lo, hi]), count)) };
        let by = known as u32 & 31;
        let shifted = |word| self.op2(op, word, self.value(by));
        match (op, known & 63) {
            (_, 0) => [lo, hi],
            (Op::Shl, 32..) => [Value::ZERO, shifted(lo)],
            (Op::Shl, _) => [shifted(lo), self.funnel([lo, hi], self.value(32 - by))],
            (_, 32..) => [shifted(hi), self.widen(hi, op == Op::Sar)[1]],
            _ => [self.funnel([lo, hi], self.value(by)), shifted(hi)],
        }
    }

    /// The low word of a pair that is shifted right by `count` modulo 32.
    pub fn funnel(&self, [lo, hi]: Pair, count: Value) -> Value {
        let upper = match self.known(count).map(|count| count as u32 & 31) {
            Some(0) => return lo,
            Some(count) => self.shl(hi, 32 - count),
            None => self.shl(self.shl(hi, 1), self.not(count)),
        };
        self.or(self.shr(lo, count), upper)
    }
}
