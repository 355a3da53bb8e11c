//! Rewrites applied while building. Each makes the program smaller or simpler, and looks at most two levels deep.
//!
//! A constant operand of a commuting operation is moved to the right first, so rules look for it only there.

use crate::eval::eval;
use crate::{Builder, Class, Inst, Op, Traits, Ty, Value};

impl Builder {
    /// The result of an ALU instruction whose operands are all constants.
    #[inline(never)]
    pub(crate) fn evaluate(&mut self, inst: Inst) -> Value {
        let bits = eval(&inst, self[inst.args[0]].ty, inst.args.map(|operand| self[operand].bits()));
        self.constant(inst.ty, bits)
    }

    /// A simpler value for an ALU instruction that is no float arithmetic, if there is one.
    #[inline(always)]
    pub(crate) fn fold(&mut self, inst: &Inst) -> Option<Value> {
        let [a, b, c] = inst.args;
        match inst.op {
            Op::Select | Op::Merge => self.fold_select(inst.op, a, b, c),
            Op::Not | Op::FNeg => self.matches(a, inst.op).map(|[x, ..]| x),
            Op::FAbs => self.matches(a, Op::FNeg).map(|[x, ..]| self.op1(Op::FAbs, x)),
            Op::Lo | Op::Hi | Op::Pack | Op::Half | Op::HalfBits => self.fold_packing(inst.op, a, b),
            Op::FieldU | Op::FieldS => self.fold_field(inst.op, a, self.as_u32(b)?, self.as_u32(c)?),
            _ => match self.as_const(b) {
                Some(bits) if inst.op.arity() == 2 => self.fold_constant(inst.op, a, b, bits),
                _ => self.fold_variables(inst.op, a, b, self.as_const(a)),
            },
        }
    }

    #[inline(always)]
    fn fold_select(&mut self, op: Op, cond: Value, a: Value, b: Value) -> Option<Value> {
        if let Some(bits) = self.as_const(cond) {
            return Some(if bits != 0 { a } else { b });
        }
        match (a, b) {
            _ if a == b => Some(a),
            _ if op == Op::Merge => None,
            // A register that was never written reads as 0 under every plan, so that they can be compared.
            (_, Value::UNDEF) | (Value::UNDEF, _) => None,
            (Value::TRUE, _) => Some(self.or(cond, b)),
            (_, Value::FALSE) => Some(self.and(cond, a)),
            (Value::FALSE, Value::TRUE) => Some(self.not(cond)),
            _ => self.matches(cond, Op::Not).map(|[inner, ..]| self.select(inner, b, a)),
        }
    }

    fn fold_packing(&mut self, op: Op, a: Value, b: Value) -> Option<Value> {
        let [x, y, _] = self[a].args;
        match (op, self[a].op) {
            (Op::Lo, Op::Pack) | (Op::Half, Op::HalfBits) => Some(x),
            (Op::Hi, Op::Pack) => Some(y),
            (Op::Pack, Op::Lo) if self.matches(b, Op::Hi).is_some_and(|[whole, ..]| whole == x) => Some(x),
            (Op::HalfBits, Op::Half) => Some(self.and(x, 0xffff)),
            (Op::Half, Op::And) if self.as_u32(y).is_some_and(|mask| mask & 0xffff == 0xffff) => Some(self.op1(op, x)),
            (Op::Half, Op::Or) => self.contributor(x, y, 0xffff).map(|only| self.op1(op, only)),
            _ => None,
        }
    }

    /// The operand of an or that alone can set the `wanted` bits.
    fn contributor(&self, a: Value, b: Value, wanted: u32) -> Option<Value> {
        let misses = |value: Value| self.notes[value.index()].maybe_set & wanted == 0;
        if misses(a) { Some(b) } else { misses(b).then_some(a) }
    }

    fn fold_field(&mut self, op: Op, a: Value, offset: u32, width: u32) -> Option<Value> {
        if width == 0 || offset > 31 {
            return Some(Value::ZERO);
        }
        let bits = self.notes[a.index()].maybe_set >> offset;
        let wanted = (u32::MAX >> 32u32.saturating_sub(width)) << offset;
        if let Some(only) = self.matches(a, Op::Or).and_then(|[x, y, _]| self.contributor(x, y, wanted)) {
            return Some(self.op3(op, only, offset, width));
        }
        match op {
            Op::FieldS if offset + width >= 32 => Some(self.sar(a, offset)),
            Op::FieldS => (bits >> (width - 1) & 1 == 0).then(|| self.field(a, offset, width)),
            _ if width >= 32 || bits >> width == 0 => Some(self.shr(a, offset)),
            _ => (offset == 0).then(|| self.and(a, (1 << width) - 1)),
        }
    }

    /// Rules for `a op b` where `b` is the constant `bits`.
    #[inline(always)]
    fn fold_constant(&mut self, op: Op, a: Value, b: Value, bits: u64) -> Option<Value> {
        let (ty, inner) = (self[a].ty, self[a]);
        let possible = if ty == Ty::B32 { self.notes[a.index()].maybe_set.into() } else { ty.ones() };
        let nested = if inner.op.is(Traits::ALU) { self.as_const(inner.args[1]) } else { None };
        let [x, y, _] = inner.args;
        Some(match op {
            Op::Add | Op::Sub | Op::Or | Op::Xor if bits == 0 => a,
            Op::Shl | Op::Shr | Op::Sar if bits.is_multiple_of(ty.width().into()) => a,
            Op::Mul | Op::DivU if bits == 1 => a,
            Op::And if possible & !bits == 0 => a,
            Op::And | Op::Mul | Op::MulHiU | Op::MulHiS if bits == 0 => self.constant(ty, 0),
            Op::Or if possible & !bits == 0 => b,
            Op::Xor if bits == ty.ones() => self.not(a),
            Op::MinU if possible <= bits => a,
            Op::MaxU if possible <= bits => b,
            Op::Sub => {
                let negated = self.constant(ty, bits.wrapping_neg());
                self.add(a, negated)
            }
            Op::Mul if bits.is_power_of_two() => self.shl(a, bits.trailing_zeros()),
            Op::DivU if bits.is_power_of_two() => self.shr(a, bits.trailing_zeros()),
            Op::RemU if bits.is_power_of_two() && ty == Ty::B32 => self.and(a, bits as u32 - 1),
            Op::Add | Op::And | Op::Or | Op::Xor if inner.op == op && nested.is_some() => {
                let both = self.op2(op, y, b);
                self.op2(op, x, both)
            }
            Op::And if ty == Ty::B32 && inner.op == Op::Or => {
                let only = self.contributor(x, y, bits as u32)?;
                self.and(only, b)
            }
            Op::Shr if ty == Ty::B32 && inner.op == Op::Or => {
                let only = self.contributor(x, y, u32::MAX << (bits & 31))?;
                self.shr(only, b)
            }
            Op::Shr if ty == Ty::B32 && inner.op == Op::Shl && nested == Some(bits) => {
                self.and(x, u32::MAX >> (bits & 31))
            }
            Op::Sar if ty == Ty::B32 && possible >> 31 == 0 => self.shr(a, b),
            Op::LtU if possible < bits => Value::TRUE,
            Op::LtU if bits == 0 => Value::FALSE,
            Op::Eq if bits & !possible != 0 => Value::FALSE,
            Op::Eq => return self.fold_equals(a, bits),
            _ => return None,
        })
    }

    /// Finds the condition behind a comparison of a number that was made from one.
    fn fold_equals(&mut self, a: Value, bits: u64) -> Option<Value> {
        let [cond, x, y] = self.matches(a, Op::Select).or_else(|| self.matches(a, Op::Merge))?;
        let [x, y] = [self.as_const(x)?, self.as_const(y)?].map(|arm| self.constant(Ty::Bool, (arm == bits).into()));
        Some(self.select(cond, x, y))
    }

    #[inline(always)]
    fn fold_variables(&mut self, op: Op, a: Value, b: Value, left: Option<u64>) -> Option<Value> {
        let ty = self[a].ty;
        match op {
            Op::And | Op::Or | Op::MinU | Op::MaxU | Op::MinS | Op::MaxS if a == b => Some(a),
            Op::Sub | Op::Xor if a == b => Some(self.constant(ty, 0)),
            Op::Eq if a == b => Some(Value::TRUE),
            Op::LtU | Op::LtS if a == b => Some(Value::FALSE),
            Op::LtU if ty == Ty::B32 && left >= Some(self.notes[b.index()].maybe_set.into()) => Some(Value::FALSE),
            Op::Sub => {
                self.matches(a, Op::Add).and_then(|[x, y, _]| if x == b { Some(y) } else { (y == b).then_some(x) })
            }
            Op::And | Op::Or if self.matches(b, Op::Not).is_some_and(|[x, ..]| x == a) => {
                Some(self.constant(ty, if op == Op::Or { ty.ones() } else { 0 }))
            }
            _ => None,
        }
    }

    /// Rules for the operations that move values between lanes.
    pub(crate) fn fold_lanes(&mut self, inst: &Inst) -> Option<Value> {
        let [a, b, _] = inst.args;
        let uniform = |value: Value| self[value].class <= Class::Uniform;
        match inst.op {
            Op::Ballot if uniform(a) => Some(self.select(a, Value::ONES, Value::ZERO)),
            Op::Any | Op::WholeQuad | Op::ReadLane | Op::Shuffle if uniform(a) => Some(a),
            Op::ReadFirst if uniform(b) => Some(b),
            Op::WholeQuad if self[a].op == Op::WholeQuad => Some(a),
            Op::SubgroupAny | Op::SubgroupShuffle | Op::SubgroupShuffleXor if self.as_const(a).is_some() => Some(a),
            _ => None,
        }
    }
}
