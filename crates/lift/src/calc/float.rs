//! The parts of a float, and the rules that the `MODE` register adds to the IR's float operations.

use wavelift_ir::eval::float_value;
use wavelift_ir::{FloatMode, Op, Traits, Ty, Value};

use super::Calc;
use crate::mode::{DX10_CLAMP, FP16_OVERFLOW, IEEE};

/// The layout of the word that holds a float's sign and exponent.
#[derive(Clone, Copy)]
pub(crate) struct Format {
    /// The bits of the fraction in that word.
    pub fraction: u32,
    /// The bits of the exponent.
    pub exponent: u32,
    /// The bits of the whole fraction.
    pub precision: u32,
}

impl Format {
    pub fn sign(self) -> u32 {
        1 << (self.fraction + self.exponent)
    }

    pub fn infinity(self) -> u32 {
        self.sign() - (1 << self.fraction)
    }

    /// The bit that makes a NaN quiet.
    pub fn quiet(self) -> u32 {
        1 << (self.fraction - 1)
    }

    pub fn bias(self) -> u32 {
        (1 << (self.exponent - 1)) - 1
    }
}

impl Calc<'_> {
    pub fn format(&self, a: Value) -> Format {
        match self.inst(a).ty {
            Ty::F16 => Format { fraction: 10, exponent: 5, precision: 10 },
            Ty::B64 => Format { fraction: 20, exponent: 11, precision: 52 },
            _ => Format { fraction: 23, exponent: 8, precision: 23 },
        }
    }

    /// The word of a float that holds its sign and exponent.
    pub fn top(&self, a: Value) -> Value {
        match self.inst(a).ty {
            Ty::F16 => self.half_bits(a),
            Ty::B64 => self.op1(Op::Hi, a),
            _ => a,
        }
    }

    /// The float `a` with that word replaced.
    pub fn with_top(&self, a: Value, top: Value) -> Value {
        match self.inst(a).ty {
            Ty::F16 => self.half(top),
            Ty::B64 => self.pack([self.op1(Op::Lo, a), top]),
            _ => top,
        }
    }

    /// That word, with bit 0 set if a lower word is not 0, so that it alone gives the class.
    pub fn order_key(&self, a: Value) -> Value {
        if self.inst(a).ty == Ty::B64 { self.or(self.top(a), self.min_u(self.op1(Op::Lo, a), 1)) } else { self.top(a) }
    }

    /// The biased exponent.
    pub fn exponent(&self, a: Value) -> Value {
        let format = self.format(a);
        self.field(self.top(a), format.fraction, format.exponent)
    }

    /// The magnitude of `a` with the sign bit of the word `top`.
    pub fn with_sign(&self, a: Value, top: Value) -> Value {
        self.with_top(a, self.blend(self.value(self.format(a).sign()), top, self.top(a)))
    }

    /// The NaN `a`, made quiet.
    pub fn quieted(&self, a: Value) -> Value {
        self.with_top(a, self.or(self.top(a), self.format(a).quiet()))
    }

    /// How floats like `a` are rounded and flushed.
    pub fn float_mode(&self, a: Value) -> FloatMode {
        FloatMode::of(self.mode as u8, self.inst(a).ty)
    }

    /// The number that `a` stands for, if it is a constant.
    pub fn known_float(&self, a: Value) -> Option<f64> {
        self.known(a).map(|bits| float_value(self.inst(a).ty, bits))
    }

    /// `a * factor`.
    pub fn scaled(&self, a: Value, factor: f64) -> Value {
        self.fmul(a, self.float(a, factor))
    }

    pub fn is_zero(&self, a: Value) -> Value {
        self.feq(a, self.float(a, 0.0))
    }

    /// An operand or a result of a unit that has no denormal singles, whatever the mode is.
    pub fn flushed(&self, a: Value) -> Value {
        let mode = self.float_mode(a);
        if self.inst(a).ty != Ty::B32 || (mode.flushes_input() && mode.flushes_output()) {
            return a;
        }
        self.without_denormal(a)
    }

    /// A half or a single, or the zero of its sign if it is denormal.
    pub fn without_denormal(&self, a: Value) -> Value {
        let (format, bits) = (self.format(a), self.top(a));
        self.with_top(
            a,
            self.select(self.eq(self.and(bits, format.infinity()), 0), self.and(bits, format.sign()), bits),
        )
    }

    /// `FMin` or `FMax`.
    pub fn min_max(&self, op: Op, a: Value, b: Value) -> Value {
        let result = self.op2(op, a, b);
        if self.mode & IEEE == 0 || a == b {
            return result;
        }
        // In IEEE mode a signalling NaN wins.
        [b, a].into_iter().filter(|&operand| !self.is_quiet(operand)).fold(result, |result, operand| {
            self.select(self.is_in_classes(operand, Value::ONE), self.quieted(operand), result)
        })
    }

    /// Whether `a` comes from arithmetic, which gives no signalling NaN.
    fn is_quiet(&self, a: Value) -> bool {
        let inst = self.inst(a);
        let source = if matches!(inst.op, Op::FNeg | Op::FAbs) { self.inst(inst.args[0]) } else { inst };
        source.op.is(Traits::FLOAT)
    }

    /// The middle one of three floats, or their minimum if one is a NaN.
    pub fn median(&self, mut operands: [Value; 3]) -> Value {
        let number = |value| self.known_float(value).filter(|number| !number.is_nan());
        operands.sort_by(|&a, &b| number(a).partial_cmp(&number(b)).unwrap_or(std::cmp::Ordering::Equal));
        let [a, b, c] = operands;
        if number(b).is_some() {
            let is_unit = self.known(b) == Some(0) && number(c) == Some(1.0);
            if is_unit && (self.mode & IEEE == 0 || self.is_quiet(a)) {
                return self.op1(Op::Saturate, a);
            }
            return self.min_max(Op::FMin, self.min_max(Op::FMax, a, b), c);
        }
        let [x, y, z] = [(a, b), (b, c), (a, c)].map(|(a, b)| self.min_max(Op::FMax, a, b));
        self.op2(Op::FMin, self.op2(Op::FMin, x, y), z)
    }

    /// Under `FP16_OVFL`, turns a half that overflowed into the largest one. An infinity or a pole stays.
    #[inline]
    pub fn limit_half(&self, result: Value, sources: [Value; 3]) -> Value {
        if self.mode & FP16_OVERFLOW == 0 || self.inst(result).ty != Ty::F16 {
            return result;
        }
        let is_infinite = |a| self.feq(self.fabs(a), self.float(a, f64::INFINITY));
        let is_exact = match self.inst(result).op {
            Op::Rcp | Op::Rsq | Op::Log2 => self.or(self.is_zero(sources[0]), is_infinite(sources[0])),
            Op::Ldexp => is_infinite(sources[0]),
            _ => sources.into_iter().fold(Value::FALSE, |any, source| self.or(any, is_infinite(source))),
        };
        let overflowed = self.and(is_infinite(result), self.not(is_exact));
        self.select(overflowed, self.half(self.sub(self.half_bits(result), 1)), result)
    }

    /// Applies the output modifier and then the clamp to a float result.
    pub fn scale_and_clamp(&self, mut a: Value, omod: u8, clamp: bool) -> Value {
        if omod != 0 && self.mode & IEEE == 0 && self.float_mode(a).flushes_output() {
            a = self.scaled(a, [1.0, 2.0, 4.0, 0.5][usize::from(omod)]);
            if !clamp {
                // The output modifier turns -0 into +0.
                a = self.fadd(a, self.float(a, 0.0));
            }
        }
        if !clamp {
            return a;
        }
        let clamped = self.op1(Op::Saturate, a);
        if self.mode & DX10_CLAMP != 0 { clamped } else { self.select(self.is_nan(a), a, clamped) }
    }
}
