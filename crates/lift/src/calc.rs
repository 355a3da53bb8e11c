//! Arithmetic on IR values that knows nothing of registers: what scalar and vector instructions have in common.
//!
//! [`Calc`] takes `&self`, so that a formula nests as it does in the manual. The builder folds what constants decide,
//! which lets one formula serve the general case and the usual one.

mod compare;
mod float;
mod integer;

use std::cell::RefCell;

use wavelift_ir::{Builder, Inst, Op, Operand, Ty, Value};

pub(crate) use integer::Pair;

use crate::wave::Wave;

/// The builder, and the `MODE` register that float operations follow.
pub(crate) struct Calc<'a> {
    builder: RefCell<&'a mut Builder>,
    mode: u32,
}

impl Wave<'_> {
    #[inline]
    pub fn calc(&mut self) -> Calc<'_> {
        Calc { builder: RefCell::new(self.b), mode: self.mode.assumed }
    }
}

/// Defines methods that call the builder's of the same name, or `$method` with an operation.
macro_rules! operations {
    ($operands:tt: $($name:ident),*) => {$(operations!(@ $operands $name $name);)*};
    ($method:ident $operands:tt: $($name:ident $op:ident),*) => {$(operations!(@ $operands $name $method $op);)*};
    (@ ($($operand:ident),*) $name:ident $method:ident $($op:ident)?) => {
        #[inline]
        pub fn $name(&self, $($operand: impl Operand),*) -> Value {
            self.builder.borrow_mut().$method($(Op::$op,)? $($operand),*)
        }
    };
}

impl Calc<'_> {
    operations!((a): not);
    operations!((a, b): add, sub, mul, and, or, xor, shl, shr, sar, eq, lt_u, lt_s, min_u, max_u, fadd, fsub, fmul);
    operations!((a, b, c): select, field, fma);
    operations!(op1(a): fneg FNeg, fabs FAbs, is_nan IsNan, half Half, half_bits HalfBits);
    operations!(op2(a, b): min_s MinS, max_s MaxS, feq FEq, flt FLt, fle FLe);
    operations!(op3(a, b, c): signed_field FieldS);

    pub fn value(&self, operand: impl Operand) -> Value {
        operand.value(&mut self.builder.borrow_mut())
    }

    pub fn op1(&self, op: Op, a: Value) -> Value {
        self.builder.borrow_mut().op1(op, a)
    }

    pub fn op2(&self, op: Op, a: Value, b: Value) -> Value {
        self.builder.borrow_mut().op2(op, a, b)
    }

    pub fn op3(&self, op: Op, a: Value, b: Value, c: Value) -> Value {
        self.builder.borrow_mut().op3(op, a, b, c)
    }

    /// `FConvert`, `SToF` or `UToF` to the float type `ty`.
    pub fn convert(&self, op: Op, ty: Ty, a: Value) -> Value {
        self.builder.borrow_mut().typed(op, ty, &[a])
    }

    /// The float `number`, in the type of `like`.
    pub fn float(&self, like: Value, number: f64) -> Value {
        let ty = self.inst(like).ty;
        self.builder.borrow_mut().float(ty, number)
    }

    /// The instruction that defines `value`.
    #[inline]
    pub fn inst(&self, value: Value) -> Inst {
        self.builder.borrow()[value]
    }

    /// The bits of `value`, if it is a constant.
    #[inline]
    pub fn known(&self, value: Value) -> Option<u64> {
        self.builder.borrow().as_const(value)
    }

    pub fn ne(&self, a: impl Operand, b: impl Operand) -> Value {
        self.not(self.eq(a, b))
    }
}
