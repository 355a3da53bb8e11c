//! The address registers of an image instruction, which hold groups of 32-bit or packed 16-bit numbers.

use std::array::from_fn;

use wavelift_ir::{Builder, Op, Ty, Value};
use wavelift_isa::Inst;

use crate::wave::Wave;

/// Reads the groups in order. Each begins in a register of its own.
pub struct Addresses<'i> {
    inst: &'i Inst,
    next: u8,
}

/// The half in the low 16 bits of `bits`, as a 32-bit float.
pub fn half_to_float(b: &mut Builder, bits: Value) -> Value {
    let half = b.op1(Op::Half, bits);
    b.typed(Op::FConvert, Ty::B32, &[half])
}

impl<'i> Addresses<'i> {
    pub fn new(inst: &'i Inst) -> Self {
        Self { inst, next: 0 }
    }

    /// `count` numbers, zero-extended if they are `halves`, and then zeros.
    fn group<const N: usize>(&mut self, wave: &mut Wave<'_>, count: u8, halves: bool) -> [Value; N] {
        let first = self.next;
        self.next += if halves { count.div_ceil(2) } else { count };
        from_fn(|index| match index as u8 {
            index if index >= count => Value::ZERO,
            index if halves => {
                let word = wave.register(self.inst.image_address(first + index / 2));
                wave.b.field(word, u32::from(index % 2 * 16), 16)
            }
            index => wave.register(self.inst.image_address(first + index)),
        })
    }

    /// A whole register if it is `present`, and else 0.
    pub fn word_if(&mut self, wave: &mut Wave<'_>, present: bool) -> Value {
        self.group::<1>(wave, present.into(), false)[0]
    }

    pub fn integers<const N: usize>(&mut self, wave: &mut Wave<'_>, count: u8) -> [Value; N] {
        self.group(wave, count, self.inst.image().a16)
    }

    pub fn floats<const N: usize>(&mut self, wave: &mut Wave<'_>, count: u8, halves: bool) -> [Value; N] {
        self.group(wave, count, halves).map(|bits| if halves { half_to_float(wave.b, bits) } else { bits })
    }
}
