//! Wave code in vertex and pixel shaders, where the rasteriser chooses the lanes.
//!
//! A host subgroup is a partly filled wave. Its other lanes, the *phantoms*, have no invocation, yet whole-wave code
//! computes in them and reads them. So a value that matters there has one of two further widths:
//!
//! - 2, while all phantoms hold the same: the invocation's own value, and theirs;
//! - the wave size, once they differ: every invocation computes every lane. A shuffle by constants is then a renaming,
//!   and most phantoms fold away, so a reduction costs one broadcast and one operation for each invocation.

use smallvec::SmallVec;
use wavelift_ir::{Class, Inst, Op, Traits, Ty, Value};
use wavelift_wave::WaveProgram;

use crate::Lowering;

/// How often the program is swept for widths that cross back edges, before all that may be wide are.
const SWEEPS: u32 = 4;

/// Whether phantoms can compute `op`. They have no inputs, and access no memory.
fn is_computed(op: Op) -> bool {
    op.is(Traits::ALU) || matches!(op, Op::Phi | Op::Shuffle | Op::Scan | Op::LaneId | Op::LaneBit | Op::WriteLane)
}

/// Gives each value its width.
pub(crate) fn find_widths(program: &WaveProgram, wave: u32, widths: &mut Vec<u8>) {
    let func = &program.func;
    let matters =
        |value: Value| func[value].class == Class::Lane && program.matters_unlaunched.get(value.index()) == Some(&true);
    widths.clear();
    widths.extend(func.values().map(|value| 1 + u8::from(matters(value) && !func[value].op.is(Traits::MASKED))));
    for sweep in 0..=SWEEPS {
        let mut grew = false;
        for value in func.values().filter(|&value| is_computed(func[value].op)) {
            let differs = func[value].op.is(Traits::VARYING) || sweep == SWEEPS;
            if widths[value.index()] == 2 && (differs || func.args(value).iter().any(|arg| widths[arg.index()] > 2)) {
                (widths[value.index()], grew) = (wave as u8, true);
            }
        }
        if !grew {
            break;
        }
    }
}

impl Lowering<'_> {
    /// The present slice of an instruction of `width`, where that is not simply the operation on its operands.
    #[inline]
    pub(crate) fn stand_in(&mut self, inst: &Inst, width: u32, args: &[Value]) -> Option<Value> {
        match width {
            _ if !self.geometry.has_phantoms || inst.op.is(Traits::ALU) => None,
            2 if self.slice == 1 && inst.op == Op::WholeQuad => Some(args[0]),
            2 if self.slice == 1 => Some(self.b.constant(inst.ty, 0)),
            1 | 2 => None,
            _ => {
                let lane = self.b.const32(self.slice);
                Some(self.at_lane(inst.op, args, lane))
            }
        }
    }

    /// Whether a mask of width 1 or 2 holds in the phantoms.
    fn in_phantoms(&self, mask: Value) -> Value {
        if self.wave.matters_unlaunched.is_empty() { Value::FALSE } else { self.stored(mask, 1) }
    }

    /// The lanes that have an invocation, as the halves of a number.
    pub(crate) fn present(&mut self) -> [Value; 2] {
        [0, 1].map(|half| self.vote(Value::TRUE, half))
    }

    /// Part `index` of `value` at `width`, which is not the width that it has.
    pub(crate) fn resized(&mut self, value: Value, width: u32, index: u32) -> Value {
        if width > 2 {
            let lane = self.b.const32(index);
            return self.lane_with_phantoms(value, lane);
        } else if self.width(value) == 2 {
            return self.stored(value, index);
        }
        let lane = self.own_lane();
        self.lane_with_phantoms(value, lane)
    }

    /// The wave value `value` in `lane`.
    pub(crate) fn lane_with_phantoms(&mut self, value: Value, lane: Value) -> Value {
        let width = self.width(value);
        if width > 2 {
            if let Some(index) = self.b.as_u32(lane) {
                return self.stored(value, index % width);
            }
            let reach = (self.b.notes[lane.index()].maybe_set % width + 1).next_power_of_two();
            let parts: SmallVec<_, 64> = (0..reach).map(|index| self.stored(value, index)).collect();
            return self.pick(&parts, lane);
        }
        let (own, phantom) = (self.stored(value, 0), self.stored(value, 1));
        let has_invocation = self.b.lt_u(lane, self.geometry.span());
        if has_invocation == Value::FALSE {
            return phantom;
        }
        let fetched = match self.b[own].ty {
            Ty::Bool => {
                let votes = [0, 1].map(|half| self.vote(own, half));
                self.bit(&votes, lane)
            }
            Ty::F16 => {
                let bits = self.b.op1(Op::HalfBits, own);
                let bits = self.fetch(bits, lane);
                self.b.op1(Op::Half, bits)
            }
            Ty::B64 => {
                let [lo, hi] = self.b.halves(own).map(|half| self.fetch(half, lane));
                self.b.pack(lo, hi)
            }
            _ => self.fetch(own, lane),
        };
        if width == 1 {
            return fetched;
        }
        let present = self.present();
        let is_present = self.bit(&present, lane);
        self.b.select(is_present, fetched, phantom)
    }

    pub(crate) fn ballot_with_phantoms(&mut self, mask: Value, half: u32) -> Value {
        if self.width(mask) > 2 {
            return (0..32).fold(Value::ZERO, |bits, index| {
                let bit = self.b.select(self.stored(mask, half * 32 + index), 1 << index, 0);
                self.b.or(bits, bit)
            });
        }
        let (own, present) = (self.vote(self.stored(mask, 0), half), self.vote(Value::TRUE, half));
        let absent = self.b.not(present);
        let phantoms = self.b.select(self.in_phantoms(mask), absent, 0);
        self.b.or(own, phantoms)
    }

    pub(crate) fn any_with_phantoms(&mut self, mask: Value) -> Value {
        if self.width(mask) <= 2 && self.in_phantoms(mask) == Value::FALSE {
            return self.any_invocation(self.stored(mask, 0));
        }
        let bits = (0..self.geometry.wave / 32).fold(Value::ZERO, |bits, half| {
            let more = self.ballot_with_phantoms(mask, half);
            self.b.or(bits, more)
        });
        self.b.ne(bits, 0)
    }
}
