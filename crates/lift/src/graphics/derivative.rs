//! A difference between two lanes of a quad is a derivative, which a host takes without a subgroup operation.

use wavelift_ir::{FloatMode, Inst as IrInst, Op, Ty, Value};
use wavelift_isa::state::Stage;

use crate::wave::Wave;

/// The `quad_perm` in which lane `i` reads lane `lanes[i]`.
const fn picks(lanes: [u8; 4]) -> u8 {
    lanes[0] | lanes[1] << 2 | lanes[2] << 4 | lanes[3] << 6
}

/// The `quad_perm` in which each lane reads itself. A `Shuffle`'s `aux` is its own `quad_perm` xor this.
pub(crate) const IN_PLACE: u8 = picks([0, 1, 2, 3]);

/// For each kind of `Derivative`, the lanes that it subtracts from, and those that it subtracts.
const KINDS: [[u8; 2]; 4] = [
    [picks([1, 1, 3, 3]), picks([0, 0, 2, 2])],
    [picks([2, 3, 2, 3]), picks([0, 1, 0, 1])],
    [picks([1; 4]), picks([0; 4])],
    [picks([2; 4]), picks([0; 4])],
];

impl Wave<'_> {
    /// The result of a vector instruction, as a derivative if it is one.
    #[inline]
    pub fn or_derivative(&mut self, result: Value) -> Value {
        let may_be = self.masks.first_shuffle.is_some() && matches!(self.b[result].op, Op::FSub | Op::FAdd);
        if may_be { self.quad_difference(result).unwrap_or(result) } else { result }
    }

    fn quad_difference(&mut self, result: Value) -> Option<Value> {
        let IrInst { op, ty, aux, args: [a, b, _], .. } = self.b[result];
        (matches!(self.state.stage, Stage::Pixel(_)) && !self.b.literal && FloatMode(aux).rounding() == 0)
            .then_some(())?;
        let negated = |value: Value| self.b.matches(value, Op::FNeg).map(|[inner, ..]| inner);
        let [plus, minus] = match op {
            Op::FSub => [a, b],
            _ => negated(b).map(|b| [a, b]).or_else(|| Some([b, negated(a)?]))?,
        };
        let ((word, shift, to), (other, other_shift, from)) = (self.in_quad(plus)?, self.in_quad(minus)?);
        let kind = KINDS.iter().position(|&kind| kind == [to, from] || kind == [from, to])?;
        ((word, shift) == (other, other_shift)).then_some(())?;
        // A difference of halves is the same if it is first rounded to 32 bits.
        let bits = self.b.shr(word, shift);
        let source = if ty == Ty::F16 { self.b.half_as_float(bits) } else { bits };
        let mut slope = self.b.add_inst(IrInst::new(Op::Derivative, Ty::B32, &[source]).with_imm(kind as u32));
        if KINDS[kind][0] != to {
            slope = self.b.fsub(0, slope);
        }
        Some(if ty == Ty::F16 { self.b.typed(Op::FConvert, ty, &[slope]) } else { slope })
    }

    /// The word that `value` is read from, the shift to its half of that, and the `quad_perm`.
    fn in_quad(&self, value: Value) -> Option<(Value, Value, u8)> {
        let [word, shift, _] = match self.b.matches(value, Op::Half) {
            Some([bits, ..]) => self.b.matches(bits, Op::Shr).unwrap_or([bits, Value::ZERO, Value::UNDEF]),
            None => [value, Value::ZERO, Value::UNDEF],
        };
        let [source, ..] = self.b.matches(word, Op::Shuffle).filter(|_| self.b.as_const(shift).is_some())?;
        Some((source, shift, self.b[word].aux ^ IN_PLACE))
    }
}
