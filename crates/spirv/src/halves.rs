//! 64-bit numbers and their two words.
//!
//! With subgroups of 16, llvmpipe 26.2 overruns its stack wherever it joins two words. There they are joined by
//! arithmetic that it does not recognise, and the operations that it would itself split into words are split here.

use spirv::Op as S;

use crate::module::{Id, Module, Type};

impl Module {
    /// The 64-bit integer or float with these words, the low one first.
    pub fn join(&mut self, halves: [Id; 2], ty: Type) -> Id {
        let whole = if self.cannot_join {
            let ([lo, hi], factor) =
                (halves.map(|half| self.op(S::UConvert, Type::U64, &[half])), self.constant(Type::U64, 0x1_0000_0001));
            let (twice, rest) = (self.op(S::IMul, Type::U64, &[hi, factor]), self.op(S::ISub, Type::U64, &[lo, hi]));
            self.op(S::IAdd, Type::U64, &[twice, rest])
        } else {
            let pair = self.op(S::CompositeConstruct, Type::U32.vector(2), &halves);
            self.op(S::Bitcast, Type::U64, &[pair])
        };
        // SPIRV-Cross drops a cast between a pair and a float.
        if ty == Type::U64 { whole } else { self.op(S::Bitcast, ty, &[whole]) }
    }

    fn split(&mut self, whole: Id) -> [Id; 2] {
        let pair = self.op(S::Bitcast, Type::U32.vector(2), &[whole]);
        [0, 1].map(|half| self.op(S::CompositeExtract, Type::U32, &[pair, half]))
    }

    /// An and, an or or an exclusive or of integers.
    #[inline]
    pub fn bitwise(&mut self, op: S, ty: Type, operands: [Id; 2]) -> Id {
        if !(self.cannot_join && ty == Type::U64) {
            return self.op(op, ty, &operands);
        }
        let [a, b] = operands.map(|whole| self.split(whole));
        let halves = [0, 1].map(|half| self.op(op, Type::U32, &[a[half], b[half]]));
        self.join(halves, ty)
    }

    /// A 64-bit shift by 32 more than `count`.
    pub fn shift_by_word(&mut self, op: S, whole: Id, count: u32) -> Id {
        let ([lo, hi], zero) = (self.split(whole), self.const_u32(0));
        let halves = match op {
            S::ShiftLeftLogical => [zero, self.op_imm(op, Type::U32, lo, count)],
            S::ShiftRightLogical => [self.op_imm(op, Type::U32, hi, count), zero],
            _ => [count, 31].map(|count| self.op_imm(op, Type::U32, hi, count)),
        };
        self.join(halves, Type::U64)
    }
}
