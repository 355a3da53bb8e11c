//! A lane's position, and the operations between lanes, under each plan.

use smallvec::SmallVec;
use wavelift_ir::{Inst, Op, Ty, Value};
use wavelift_isa::state::Stage;

use crate::{Lowering, Plan};

impl Lowering<'_> {
    /// The invocation's index in its subgroup.
    pub(crate) fn invocation(&mut self) -> Value {
        self.b.input(Op::SubgroupLane, Ty::B32, 0, self.geometry.subgroup - 1)
    }

    /// The invocation's index among those of its wave.
    pub(crate) fn own_lane(&mut self) -> Value {
        let invocation = self.invocation();
        self.b.and(invocation, self.geometry.span() - 1)
    }

    /// The first invocation of the wave, where a subgroup holds several.
    fn wave_base(&mut self) -> Value {
        let invocation = self.invocation();
        self.b.and(invocation, !(self.geometry.wave - 1))
    }

    /// The guest's workgroup size in one dimension.
    fn extent(&mut self, axis: u32) -> Value {
        match &self.state.stage {
            Stage::Compute(compute) if let Some(size) = compute.workgroup_size => {
                self.b.const32(size[axis as usize].into())
            }
            _ => self.b.input(Op::WorkgroupSize, Ty::B32, axis, 1024),
        }
    }

    fn workgroup_lanes(&mut self) -> Value {
        let [x, y, z] = [0, 1, 2].map(|axis| self.extent(axis));
        let area = self.b.mul(x, y);
        self.b.mul(area, z)
    }

    /// The index of the present slice's lane in its wave.
    pub(crate) fn lane(&mut self) -> Value {
        if self.geometry.plan == Plan::PerLane {
            let index = self.thread();
            return self.b.and(index, self.geometry.wave - 1);
        }
        let own = self.own_lane();
        self.b.or(own, self.slice * self.geometry.subgroup)
    }

    /// The index of the wave in its workgroup.
    pub(crate) fn wave_id(&mut self) -> Value {
        let (wave, subgroup) = (self.geometry.wave, self.geometry.subgroup);
        if self.geometry.plan == Plan::PerLane {
            let index = self.thread();
            return self.b.shr(index, wave.ilog2());
        }
        let lanes = self.workgroup_lanes();
        let subgroups = self.b.as_u32(lanes).unwrap_or(1024).div_ceil(wave.max(subgroup));
        let id = self.b.input(Op::SubgroupId, Ty::B32, 0, subgroups - 1);
        let (first, invocation) = (self.b.mul(id, subgroup.div_ceil(wave)), self.invocation());
        let within = self.b.shr(invocation, wave.ilog2());
        self.b.add(first, within)
    }

    /// The guest's local invocation index of the present slice.
    fn thread(&mut self) -> Value {
        if self.geometry.plan == Plan::PerLane {
            let lanes = self.workgroup_lanes();
            let most = self.b.as_u32(lanes).unwrap_or(1024) - 1;
            return self.b.input(Op::LocalIndex, Ty::B32, 0, most);
        }
        let (wave, lane) = (self.wave_id(), self.lane());
        let first = self.b.mul(wave, self.geometry.wave);
        self.b.or(first, lane)
    }

    fn local_id(&mut self, axis: u32) -> Value {
        let extent = self.extent(axis);
        if self.geometry.keeps_shape {
            let most = self.b.as_u32(extent).unwrap_or(1024) - 1;
            return self.b.input(Op::LocalId, Ty::B32, axis, most);
        }
        let mut index = self.thread();
        for lower in 0..axis {
            let extent = self.extent(lower);
            index = self.b.op2(Op::DivU, index, extent);
        }
        self.b.op2(Op::RemU, index, extent)
    }

    /// Lowers an operation that depends on where the lane is.
    pub(crate) fn position(&mut self, inst: &Inst, args: &[Value]) -> Value {
        match inst.op {
            Op::LocalId => self.local_id(inst.imm()),
            Op::WaveId => self.wave_id(),
            Op::WaveCount => {
                let lanes = self.workgroup_lanes();
                let rounded = self.b.add(lanes, self.geometry.wave - 1);
                self.b.shr(rounded, self.geometry.wave.ilog2())
            }
            Op::Launched if self.geometry.plan == Plan::PerLane || self.geometry.has_phantoms => Value::TRUE,
            Op::Launched => {
                let (index, lanes) = (self.thread(), self.workgroup_lanes());
                self.b.lt_u(index, lanes)
            }
            _ => {
                let lane = self.lane();
                self.at_lane(inst.op, args, lane)
            }
        }
    }

    /// `LaneId`, `LaneBit` or `WriteLane` in `lane`.
    pub(crate) fn at_lane(&mut self, op: Op, args: &[Value], lane: Value) -> Value {
        match op {
            Op::LaneBit => self.bit(args, lane),
            Op::WriteLane => {
                let chosen = self.b.eq(lane, args[2]);
                self.b.select(chosen, args[1], args[0])
            }
            _ => lane,
        }
    }

    /// Bit `lane` of the number with these halves.
    pub(crate) fn bit(&mut self, halves: &[Value], lane: Value) -> Value {
        let half = self.b.and(lane, 32);
        let is_lower = self.b.eq(half, 0);
        let word = self.b.select(is_lower, halves[0], halves[1]);
        let shifted = self.b.shr(word, lane);
        let bit = self.b.and(shifted, 1);
        self.b.ne(bit, 0)
    }

    /// `options[index]`. The index is in range, and the number of options is a power of two.
    pub(crate) fn pick(&mut self, options: &[Value], index: Value) -> Value {
        if let Some(index) = self.b.as_u32(index) {
            return options[index as usize % (1 << options.len().ilog2())];
        }
        let mut options = SmallVec::<Value, 64>::from(options);
        for bit in (0..options.len().ilog2()).rev() {
            let masked = self.b.and(index, 1 << bit);
            let is_clear = self.b.eq(masked, 0);
            for low in 0..1 << bit {
                options[low] = self.b.select(is_clear, options[low], options[low + (1 << bit)]);
            }
        }
        options[0]
    }

    /// Word `half` of the ballot of `cond` over the invocations of the wave.
    pub(crate) fn vote(&mut self, cond: Value, half: u32) -> Value {
        if self.geometry.subgroup == 1 {
            return self.b.select(cond, u32::from(half == 0), 0);
        }
        if cond == Value::FALSE || half * 32 >= self.geometry.span() {
            return Value::ZERO;
        }
        let ballot = self.b.add_inst(Inst::new(Op::SubgroupBallot, Ty::Tuple, &[cond]));
        let (stride, waves) = (self.geometry.wave / 32, self.geometry.subgroup.div_ceil(self.geometry.wave));
        let words: SmallVec<_, 4> = (0..waves).map(|wave| self.b.extract(ballot, wave * stride + half)).collect();
        let invocation = self.invocation();
        let wave = self.b.shr(invocation, self.geometry.wave.ilog2());
        self.pick(&words, wave)
    }

    /// Whether `cond` holds in any invocation of the wave.
    pub(crate) fn any_invocation(&mut self, cond: Value) -> Value {
        if self.geometry.subgroup == 1 {
            return cond;
        } else if self.geometry.subgroup <= self.geometry.wave {
            return self.b.op1(Op::SubgroupAny, cond);
        }
        let [lower, upper] = [0, 1].map(|half| self.vote(cond, half));
        let both = self.b.or(lower, upper);
        self.b.ne(both, 0)
    }

    /// `value` in the invocation of the wave that holds `lane`.
    pub(crate) fn fetch(&mut self, value: Value, lane: Value) -> Value {
        let (within, base, own) = (self.b.and(lane, self.geometry.span() - 1), self.wave_base(), self.own_lane());
        let flipped = self.b.matches(within, Op::Xor).filter(|args| args[0] == own);
        if within == own {
            return value;
        } else if let Some(bits) = flipped.and_then(|args| self.b.as_u32(args[1])) {
            return self.b.add_inst(Inst::new(Op::SubgroupShuffleXor, Ty::B32, &[value]).with_imm(bits));
        }
        let invocation = self.b.or(within, base);
        self.b.op2(Op::SubgroupShuffle, value, invocation)
    }

    /// Whether `cond` holds anywhere in the quad.
    pub(crate) fn whole_quad(&mut self, cond: Value) -> Value {
        if self.b.as_const(cond).is_some() || self.geometry.subgroup == 1 {
            return cond;
        }
        if matches!(self.state.stage, Stage::Pixel(_)) {
            // Derivatives see helper invocations on every host, and need no subgroup operation.
            let mut count = self.b.select(cond, 1f32.to_bits(), 0);
            for direction in 0..2 {
                let difference = self.b.add_inst(Inst::new(Op::Derivative, Ty::B32, &[count]).with_imm(direction));
                let distance = self.b.op1(Op::FAbs, difference);
                count = self.b.fadd(count, distance);
            }
            return self.b.ne(count, 0);
        }
        let bit = self.b.select(cond, 1, 0);
        let gathered = [1, 2].into_iter().fold(bit, |bits, by| {
            let other = self.b.add_inst(Inst::new(Op::SubgroupShuffleXor, Ty::B32, &[bits]).with_imm(by));
            self.b.or(bits, other)
        });
        self.b.ne(gathered, 0)
    }

    /// Lowers `inst` if it is an operation that reads other lanes, and says whether it was.
    #[inline]
    pub(crate) fn across_lanes(&mut self, value: Value, inst: &Inst) -> bool {
        let [a, b, _] = inst.args;
        let result = match inst.op {
            Op::Any if inst.aux == 1 => self.whole_quad(self.single(a)),
            Op::Any if self.geometry.plan == Plan::PerLane => self.single(a),
            Op::ReadFirst if self.geometry.plan == Plan::PerLane => self.single(b),
            Op::Any => self.any(a),
            Op::Ballot => self.ballot(a, inst.imm()),
            Op::ReadLane => self.read_lane(a, self.single(b)),
            Op::ReadFirst => {
                let [lower, upper] = [0, 1].map(|half| {
                    let bits = if half * 32 < self.geometry.wave { self.ballot(a, half) } else { Value::ZERO };
                    self.b.op1(Op::FindLsb, bits)
                });
                let upper = self.b.or(upper, 32);
                let first = self.b.min_u(lower, upper);
                let lane = self.b.and(first, self.geometry.wave - 1);
                self.read_lane(b, lane)
            }
            Op::Reduce | Op::Scan => {
                self.reduction(value, inst);
                return true;
            }
            Op::Shuffle => {
                let width = self.full_width(value);
                let parts: SmallVec<_, 8> = (0..width).map(|index| self.shuffle(inst, width, index)).collect();
                self.set_parts(value, &parts);
                return true;
            }
            _ => return false,
        };
        self.set(value, result);
        true
    }

    fn any(&mut self, mask: Value) -> Value {
        if self.geometry.has_phantoms {
            return self.any_with_phantoms(mask);
        }
        let mut any = Value::FALSE;
        for slice in 0..self.width(mask) {
            let part = self.stored(mask, slice);
            any = self.b.or(any, part);
        }
        self.any_invocation(any)
    }

    fn ballot(&mut self, mask: Value, half: u32) -> Value {
        let subgroup = self.geometry.subgroup;
        if self.geometry.has_phantoms {
            return self.ballot_with_phantoms(mask, half);
        } else if subgroup > 32 {
            return self.vote(self.single(mask), half);
        }
        (0..32 / subgroup).fold(Value::ZERO, |bits, index| {
            let word = self.vote(self.stored(mask, half * 32 / subgroup + index), 0);
            let placed = self.b.shl(word, index * subgroup);
            self.b.or(bits, placed)
        })
    }

    /// The wave value `value` in the uniform `lane`.
    fn read_lane(&mut self, value: Value, lane: Value) -> Value {
        if self.geometry.has_phantoms {
            return self.lane_with_phantoms(value, lane);
        }
        let parts: SmallVec<_, 16> = (0..self.width(value)).map(|slice| self.stored(value, slice)).collect();
        let slice = self.b.shr(lane, self.geometry.subgroup.ilog2());
        let holder = self.pick(&parts, slice);
        self.fetch(holder, lane)
    }

    /// Part `index` of a `Shuffle` of width `width`.
    fn shuffle(&mut self, inst: &Inst, width: u32, index: u32) -> Value {
        let (source, lane) = (inst.args[0], self.part(inst.args[1], width, index));
        if self.geometry.has_phantoms {
            return self.lane_with_phantoms(source, lane);
        }
        // Each invocation may want another slice, so all that the group spans are fetched.
        let spanned = (inst.imm() / self.geometry.subgroup).clamp(1, width);
        let slices = (0..spanned).map(|offset| (index & !(spanned - 1)) + offset);
        let parts: SmallVec<_, 16> = slices.map(|slice| self.fetch(self.stored(source, slice), lane)).collect();
        let slice = self.b.shr(lane, self.geometry.subgroup.ilog2());
        self.pick(&parts, slice)
    }
}
