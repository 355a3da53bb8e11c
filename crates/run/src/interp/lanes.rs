//! The operations that need nothing but the wave: the ALU, and those between lanes.

use wavelift_ir::eval::eval;
use wavelift_ir::reduce::Combiner;
use wavelift_ir::{Func, Inst, Op, Ty, Value};

use super::wave::{Wave, lanes_of};

impl Wave<'_> {
    /// Executes an ALU operation.
    #[inline]
    pub fn alu(&mut self, func: &Func, value: Value, inst: &Inst) {
        let mut operands = [Value::UNDEF; 3];
        operands.iter_mut().zip(func.args(value)).for_each(|(operand, &arg)| *operand = arg);
        let [a, b, c] = operands;
        match (inst.op, inst.ty) {
            (Op::And, Ty::Bool) => self.set_mask(value, self.mask(a) & self.mask(b)),
            (Op::Or, Ty::Bool) => self.set_mask(value, self.mask(a) | self.mask(b)),
            (Op::Not, Ty::Bool) => self.set_mask(value, !self.mask(a)),
            (Op::Select | Op::Merge, _) => self.map(value, operands, |[a, b, c]| if a != 0 { b } else { c }),
            _ => {
                // `UNDEF` has every type, so the operand beside it says which is meant.
                let same_types = !matches!(inst.op, Op::Shl | Op::Shr | Op::Sar | Op::Ldexp);
                let source = match [a, b, c].into_iter().find(|&operand| operand != Value::UNDEF) {
                    Some(typed) if typed == a || same_types => func[typed].ty,
                    Some(_) => inst.ty,
                    None => func[a].ty,
                };
                self.map(value, operands, |operands| eval(inst, source, operands));
            }
        }
    }

    /// Executes `inst` if it is an operation on lanes or words, and says whether it was.
    #[inline]
    pub fn lane_operation(&mut self, func: &Func, value: Value, inst: &Inst) -> bool {
        let ([a, b, c], last) = (inst.args, self.lanes - 1);
        let lane_in = |wave: &Self, index, lane| wave.word(index, lane) as usize & last;
        match inst.op {
            Op::Extract => self.fill(value, |wave, lane| wave.extract(a, inst.imm(), lane)),
            Op::Words => {
                for lane in 0..self.distinct_lanes(value) {
                    let words: Vec<_> = func.args(value).iter().map(|&word| self.word(word, lane)).collect();
                    self.set_words(value, lane, &words);
                }
            }
            Op::LaneId => self.fill(value, |_, lane| lane as u64),
            Op::Ballot => self.fill(value, |wave, _| wave.mask(a) >> (32 * inst.imm()) & 0xffff_ffff),
            Op::LaneBit => self.fill(value, |wave, lane| (wave.get(a, lane) | wave.get(b, lane) << 32) >> lane),
            Op::Any => self.fill(value, |wave, _| (wave.mask(a) != 0).into()),
            Op::WholeQuad => self.fill(value, |wave, lane| (wave.mask(a) >> (lane & !3) & 0xf != 0).into()),
            Op::ReadLane | Op::Shuffle => self.fill(value, |wave, lane| wave.get(a, lane_in(wave, b, lane))),
            Op::ReadFirst => self.fill(value, |wave, _| wave.get(b, wave.mask(a).trailing_zeros() as usize & last)),
            Op::WriteLane => {
                self.fill(value, |wave, lane| wave.get(if lane == lane_in(wave, c, lane) { b } else { a }, lane));
            }
            Op::Reduce | Op::Scan => self.fill(value, |wave, lane| wave.combined(a, inst.imm(), lane)),
            Op::Derivative => self.fill(value, |wave, lane| wave.derivative(a, inst.imm(), lane).to_bits().into()),
            _ => return false,
        }
        true
    }

    /// What `lane` gets from the `Reduce` or the `Scan` of `terms` whose immediate is `imm`.
    fn combined(&self, terms: Value, imm: u32, lane: usize) -> u64 {
        let (combiner, span) = Combiner::split(imm);
        let step = Inst::new(combiner.op(), Ty::B32, &[]);
        lanes_of(span.lanes(lane, self.lanes))
            .fold(combiner.identity().into(), |so_far, lane| eval(&step, Ty::B32, [so_far, self.get(terms, lane), 0]))
    }

    /// The difference of the float `value` across the quad of `lane`. `kind` is the immediate of `Op::Derivative`.
    pub fn derivative(&self, value: Value, kind: u32, lane: usize) -> f32 {
        let step = 1 << (kind & 1);
        let from = lane & !if kind & 2 == 0 { step } else { 3 };
        f32::from_bits(self.word(value, from + step)) - f32::from_bits(self.word(value, from))
    }
}
