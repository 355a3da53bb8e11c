//! Masks in scalar registers, and values that move between lanes and scalars.

use wavelift_ir::{Builder, Class, Inst as IrInst, Op, Ty, Value};
use wavelift_isa::{Inst, Operand, Ty as OperandTy};
use wavelift_wave::{Logic, electorate, tested_mask};

use super::Wave;
use super::twins::{Part, Piece};

/// How many operations deep a number is searched for the masks that it was made from.
const MASK_DEPTH: u32 = 3;

impl Wave<'_> {
    /// One half of a mask, as a number.
    #[inline]
    pub fn ballot(&mut self, mask: Value, half: u32) -> Value {
        let inst = IrInst::new(Op::Ballot, Ty::B32, &[mask]).with_imm(half);
        if self.b[mask].class == Class::Lane {
            return self.b.append(IrInst { class: Class::Uniform, ..inst }, u32::MAX);
        }
        self.b.add_inst(inst)
    }

    /// The halves of an operand that is as wide as the wave. In wave32 they are the same.
    #[inline]
    fn mask_halves(&mut self, inst: &Inst, operand: Operand) -> [Value; 2] {
        if self.is_wave64() {
            self.read_pair(inst, operand, OperandTy::B64)
        } else {
            [self.read(inst, operand, OperandTy::B32); 2]
        }
    }

    /// An operand that is as wide as the wave, as a mask.
    #[inline]
    pub fn read_mask(&mut self, inst: &Inst, operand: Operand) -> Value {
        if operand == Operand::EXEC_LO {
            return self.exec();
        }
        let halves = self.mask_halves(inst, operand);
        self.mask_of(halves)
    }

    /// Writes a mask to as many scalar registers as the wave needs.
    #[inline]
    pub fn write_mask(&mut self, operand: Operand, mask: Value) {
        if operand == Operand::EXEC_LO {
            return self.set_exec(mask);
        }
        for half in 0..1 + u16::from(self.is_wave64()) {
            let bits = self.ballot(mask, half.into());
            self.write(operand.offset(half), bits);
        }
    }

    /// Whether a scalar operand seems to hold a mask. Either answer gives the right result.
    #[inline]
    pub fn holds_mask(&self, operand: Operand) -> bool {
        operand == Operand::EXEC_LO || (operand.is_scalar() && self.is_packed(self.regs[usize::from(operand.0)]))
    }

    /// The mask whose bits are `halves`. In wave32 they must be the same.
    #[inline]
    pub fn mask_of(&mut self, halves: [Value; 2]) -> Value {
        self.mask_within(halves, MASK_DEPTH)
    }

    fn mask_within(&mut self, [lo, hi]: [Value; 2], depth: u32) -> Value {
        let part = Part::Mask(hi);
        match self.piece(lo, part) {
            Piece::Known(mask) => return mask,
            Piece::Phi(phi, part) => return self.twin(phi, part),
            Piece::Opaque(_) => {}
        }
        let (low, high) = (self.b[lo], self.b[hi]);
        let mut operand = |index: usize| self.mask_within([low.args[index], high.args[index]], depth - 1);
        let (op, a, b) = match low.op {
            op if op != high.op || depth == 0 => return self.b.op2(Op::LaneBit, lo, hi),
            Op::And => (Logic::And, operand(0), operand(1)),
            Op::Or => (Logic::Or, operand(0), operand(1)),
            Op::Xor => (Logic::Xor, operand(0), operand(1)),
            Op::Not => (Logic::AndNot, Value::TRUE, operand(0)),
            Op::Select if low.args[0] == high.args[0] => {
                let (a, b) = (operand(1), operand(2));
                return self.masks.select(self.b, low.args[0], a, b);
            }
            _ => return self.b.op2(Op::LaneBit, lo, hi),
        };
        self.logic(op, a, b)
    }

    /// Whether a mask has any lane.
    #[inline]
    pub fn any(&mut self, mask: Value) -> Value {
        let voters = electorate(self.b, mask, self.state.wave_size.lanes()).filter(|_| !self.b.literal);
        self.b.op1(Op::Any, voters.unwrap_or(mask))
    }

    /// The mask in as many registers from `first` as the wave needs.
    pub(super) fn mask_in(&mut self, first: Operand) -> Value {
        match first {
            Operand::EXEC_LO => self.exec(),
            _ => self.mask_of([0, self.is_wave64().into()].map(|half| self.regs[usize::from(first.0 + half)])),
        }
    }

    /// Whether VCC or EXEC is empty.
    pub fn is_empty(&mut self, register: Operand) -> Value {
        let mask = self.mask_in(register);
        let any = self.any(mask);
        self.b.not(any)
    }

    /// Whether `mask` is known to have a lane here.
    fn is_occupied(&mut self, mask: Value) -> bool {
        let set = self.masks.of(self.b, mask);
        let known = !self.b.literal && self.masks.within(self.witness, set);
        self.joins.witness_uses += u32::from(known);
        known
    }

    /// Whether `mask` is the lanes that match the first of some lanes that are not none, as in a waterfall.
    fn keeps_first_lane(&mut self, mask: Value) -> bool {
        let first_among = |b: &Builder, test: Value| {
            let [x, y, _] = b.matches(test, Op::Eq)?;
            let reads = |read, value| b.matches(read, Op::ReadFirst).filter(|args| args[1] == value);
            reads(x, y).or_else(|| reads(y, x)).map(|[among, ..]| among)
        };
        let Some([a, b, _]) = self.b.matches(mask, Op::And) else { return false };
        let among = [(a, b), (b, a)].into_iter().find(|&(among, test)| first_among(self.b, test) == Some(among));
        among.is_some_and(|(among, _)| self.is_occupied(among))
    }

    /// A simpler condition that equals the uniform `cond` here, if it asks about a mask that is known to have a lane.
    pub fn settle(&mut self, cond: Value) -> Value {
        let Some((mask, positive)) = tested_mask(self.b, cond) else { return cond };
        let any = match self.b.matches(mask, Op::And) {
            _ if self.is_occupied(mask) || self.keeps_first_lane(mask) => Value::TRUE,
            Some([a, b, _]) if self.b[b].class <= Class::Uniform && self.is_occupied(a) => b,
            Some([a, b, _]) if self.b[a].class <= Class::Uniform && self.is_occupied(b) => a,
            _ => return cond,
        };
        if positive { any } else { self.b.not(any) }
    }

    /// Notes that the uniform `cond` has the value `holds` from here on.
    pub(super) fn learn(&mut self, cond: Value, holds: bool) {
        let Some((mask, positive)) = tested_mask(self.b, cond) else { return };
        let set = self.masks.of(self.b, mask);
        if positive != holds {
            self.witness = self.masks.without(self.witness, set);
        } else if !self.masks.within(self.witness, set) {
            self.witness = set;
        }
    }

    /// `cond ? a : b` for each lane, where `cond` is a mask operand.
    pub fn select_lanes(&mut self, cond: Value, a: Value, b: Value) -> Value {
        // Whole-wave code fills the inactive lanes by selecting on a saved EXEC.
        if self.masks.was_exec(cond) && self.b[cond].class == Class::Lane && cond != self.exec() {
            return self.b.op3(Op::Merge, cond, a, b);
        }
        self.b.select(cond, a, b)
    }

    /// One lane of `value`. A scalar that was spilled to that lane comes back as itself.
    pub fn read_lane(&mut self, value: Value, lane: Value) -> Value {
        let lane = self.b.and(lane, self.state.wave_size.lanes() - 1);
        let Some(index) = self.b.as_u32(lane) else { return self.b.op2(Op::ReadLane, value, lane) };
        match self.piece(value, Part::Lane(index)) {
            Piece::Known(scalar) => scalar,
            Piece::Phi(phi, part) => self.twin(phi, part),
            Piece::Opaque(value) => self.b.op2(Op::ReadLane, value, lane),
        }
    }

    /// A VGPR in the first active lane, or in lane 0 if there is none.
    pub fn read_first(&mut self, vgpr: Operand) -> Value {
        let (exec, seen) = (self.exec(), self.register(vgpr));
        let first = self.b.op2(Op::ReadFirst, exec, seen);
        if self.is_occupied(exec) {
            return first;
        }
        let (any, fallback) = (self.any(exec), self.read_lane(self.all_lanes(vgpr), Value::ZERO));
        self.b.select(any, first, fallback)
    }

    /// The lane's index in the wave.
    pub fn lane_id(&mut self) -> Value {
        self.b.input(Op::LaneId, Ty::B32, 0, self.state.wave_size.lanes() - 1)
    }

    /// `addend` plus the number of ones among `bits`, which stand for one half of a wave64, below the lane's own.
    pub fn count_below(&mut self, bits: Value, upper: bool, addend: Value) -> Value {
        if upper && !self.is_wave64() {
            return addend;
        }
        let lane = self.lane_id();
        let lower_lanes = self.b.min_u(lane, 32);
        if upper && bits == Value::ONES && addend == lower_lanes {
            return lane;
        }
        let below = if upper { self.b.sub(lane, lower_lanes) } else { lower_lanes };
        let count = if bits == Value::ONES {
            below
        } else {
            let earlier = self.b.field(bits, 0, below);
            self.b.op1(Op::BitCount, earlier)
        };
        self.b.add(count, addend)
    }
}
