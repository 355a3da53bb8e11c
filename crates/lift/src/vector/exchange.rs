//! Instructions that read a VGPR in another lane: DPP, `v_permlane*`, the DS permutes, and shared VGPRs.

use wavelift_ir::{Inst as IrInst, Op, Ty, Value};
use wavelift_isa::fields::{Dpp, DppControl};
use wavelift_isa::{Inst, Opcode, Operand, Ty as OperandTy};
use wavelift_wave::Logic;

use super::operands::has;
use crate::calc::Calc;
use crate::graphics::IN_PLACE;
use crate::wave::Wave;

/// Where each lane reads.
#[derive(Clone, Copy)]
struct Route {
    /// The index of the lane that is read.
    lane: Value,
    /// The size of the aligned groups that no lane reads outside of.
    group: u32,
    /// The `quad_perm`, where the instruction gives one.
    picks: u8,
}

impl Route {
    fn new(lane: Value, group: u32) -> Self {
        Self { lane, group, picks: IN_PLACE }
    }
}

/// What happens to a lane whose source lane is inactive.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Inactive {
    Fetched,
    Zero,
    Unwritten,
}

impl Inactive {
    fn new(fetch_inactive: bool, bound_ctrl: bool) -> Self {
        match (fetch_inactive, bound_ctrl) {
            (true, _) => Self::Fetched,
            (false, true) => Self::Zero,
            (false, false) => Self::Unwritten,
        }
    }
}

/// The lanes of a wave64 for which `holds`.
fn lanes_where(holds: impl Fn(u32) -> bool) -> u64 {
    (0..64).fold(0, |lanes, lane| lanes | u64::from(holds(lane)) << lane)
}

impl Wave<'_> {
    /// The mask with the bits of `lanes`.
    fn constant_mask(&mut self, lanes: u64) -> Value {
        let upper = if self.is_wave64() { lanes >> 32 } else { lanes };
        let halves = [lanes, upper].map(|half| self.b.const32(half as u32));
        self.mask_of(halves)
    }

    /// The lanes of `mask` that have their bit in `lanes`.
    pub(super) fn only_lanes(&mut self, mask: Value, lanes: u64) -> Value {
        let lanes = self.constant_mask(lanes);
        self.logic(Logic::And, mask, lanes)
    }

    /// The route on which lane `i` of each row reads lane `source(i)`, in its simplest form.
    fn row_route(&mut self, source: impl Fn(u32) -> u32) -> Route {
        let flips: [u32; 16] = std::array::from_fn(|index| source(index as u32) ^ index as u32);
        let group = (flips.iter().fold(0, |all, flip| all | flip) + 1).next_power_of_two();
        let (lane, calc) = (self.lane_id(), self.calc());
        // Lanes whose bits `kept` stay, and whose others become those of lane 0's source.
        let kept = (0..4).map(|bit| 1 << bit).filter(|&bit| source(bit) != source(0)).sum::<u32>();
        let lane = if (0..16).all(|index| source(index) == index & kept ^ source(0)) {
            calc.xor(calc.and(lane, kept | !15), source(0))
        } else {
            let [lo, hi] = [0, 8].map(|first| (0..8).map(|index| flips[first + index] << (4 * index)).sum::<u32>());
            calc.xor(lane, calc.row_entry(lane, [calc.value(lo), calc.value(hi)]))
        };
        Route::new(lane, group)
    }

    fn shuffle(&mut self, value: Value, route: Route) -> Value {
        if route.group == 1 {
            return value;
        }
        let next = self.b.next_value();
        self.masks.first_shuffle.get_or_insert(next);
        let shuffle = IrInst::new(Op::Shuffle, Ty::B32, &[value, route.lane]).with_imm(route.group);
        self.b.add_inst(shuffle.with_aux(route.picks ^ IN_PLACE))
    }

    /// Whether every active lane reads an active one.
    fn stays_active(&mut self, route: Route) -> bool {
        let exec = self.exec();
        let fills_quads = |wave: &mut Self| wave.masks.whole_quad(wave.b, exec, [wave.covered, wave.launched]) == exec;
        exec == Value::TRUE || route.group == 1 || (route.group <= 4 && fills_quads(self))
    }

    /// `value` along a route. The lanes that are then not to be written leave `lanes`.
    fn fetch(&mut self, mut value: Value, route: Route, inactive: Inactive, lanes: &mut Value) -> Value {
        if self.stays_active(route) {
            value = self.as_seen(value);
        } else if inactive != Inactive::Fetched {
            value = self.b.op3(Op::Merge, self.exec(), value, 0);
            if inactive == Inactive::Unwritten {
                let active = self.b.select(self.exec(), 1, 0);
                let theirs = self.shuffle(active, route);
                let is_active = self.b.ne(theirs, 0);
                *lanes = self.logic(Logic::And, *lanes, is_active);
            }
        }
        self.shuffle(value, route)
    }

    /// The first source of a DPP instruction, whose VGPR holds `value`. Every exchange within a quad but that of
    /// `ds_swizzle_b32` comes through here.
    pub(super) fn dpp_source(&mut self, value: Value, dpp: Dpp, lanes: &mut Value) -> Value {
        let (route, in_row) = match dpp.control {
            DppControl::QuadPerm(picks) => (self.quad_route(picks.into()), u64::MAX),
            DppControl::Dpp8(picks) => (self.row_route(|lane| lane & 8 | picks >> (3 * (lane & 7)) & 7), u64::MAX),
            DppControl::RowShl(by) => {
                (self.rotation(by.into(), 15), lanes_where(|lane| lane % 16 + u32::from(by) < 16))
            }
            DppControl::RowShr(by) => {
                (self.rotation(16 - u32::from(by), 15), lanes_where(|lane| lane % 16 >= by.into()))
            }
            DppControl::RowRor(by) => (self.rotation(16 - u32::from(by), 15), u64::MAX),
            DppControl::RowMirror => (self.row_route(|lane| lane ^ 15), u64::MAX),
            DppControl::RowHalfMirror => (self.row_route(|lane| lane ^ 7), u64::MAX),
            DppControl::RowShare(lane) => (self.row_route(|_| lane.into()), u64::MAX),
            DppControl::RowXmask(flip) => (self.row_route(|lane| lane ^ u32::from(flip)), u64::MAX),
        };
        let enabled =
            lanes_where(|lane| has(dpp.row_mask, lane as usize / 16) && has(dpp.bank_mask, lane as usize / 4 % 4));
        let (written, kept) = if dpp.bound_ctrl { (enabled, in_row) } else { (enabled & in_row, u64::MAX) };
        *lanes = self.only_lanes(*lanes, written);
        let fetched = self.fetch(value, route, Inactive::new(dpp.fetch_inactive, dpp.bound_ctrl), lanes);
        let kept = self.constant_mask(kept);
        self.b.select(kept, fetched, 0)
    }

    fn quad_route(&mut self, picks: u32) -> Route {
        Route { picks: picks as u8, ..self.row_route(|lane| lane & 12 | picks >> (2 * (lane & 3)) & 3) }
    }

    /// The route to the lane whose index has the bits `moving` of the lane's own plus `by`.
    fn rotation(&mut self, by: u32, moving: u32) -> Route {
        let (lane, calc) = (self.lane_id(), self.calc());
        Route::new(calc.blend(calc.value(moving), calc.add(lane, by), lane), (moving + 1).next_power_of_two())
    }

    /// Lifts `v_permlane16_b32` and `v_permlanex16_b32`.
    pub(super) fn permute_row(&mut self, inst: &Inst) {
        let table = [1, 2].map(|index| self.read(inst, inst.src[index], OperandTy::B32));
        let mut route = match table.map(|half| self.b.as_u32(half)) {
            [Some(lo), Some(hi)] => self.row_route(|lane| (if lane < 8 { lo } else { hi }) >> (4 * (lane & 7)) & 15),
            _ => {
                let (lane, calc) = (self.lane_id(), self.calc());
                Route::new(calc.or(calc.and(lane, !15), calc.row_entry(lane, table)), 16)
            }
        };
        if inst.op == Opcode::v_permlanex16_b32 {
            route = Route::new(self.b.xor(route.lane, 16), 32);
        }
        let (op_sel, mut lanes) = (inst.modifiers().op_sel, self.exec());
        let source = if inst.src[0].is_vgpr() {
            self.all_lanes(inst.src[0])
        } else {
            self.read(inst, inst.src[0], OperandTy::B32)
        };
        let value = self.fetch(source, route, Inactive::new(has(op_sel, 0), has(op_sel, 1)), &mut lanes);
        self.write_lanes(lanes, inst.dst, value);
    }

    /// Lifts `ds_swizzle_b32`, `ds_bpermute_b32` and `ds_permute_b32`, which stay within 32 lanes.
    pub fn permute(&mut self, inst: &Inst) {
        let offset = u32::from(inst.ds().offset);
        let (route, data, arrives) = if inst.op == Opcode::ds_swizzle_b32 {
            (self.swizzle_route(offset), inst.src[0], Value::TRUE)
        } else {
            let (address, calc) = (self.register(inst.src[0]), self.calc());
            let mut index = calc.field(calc.add(address, offset), 2, 5);
            let mut arrives = Value::TRUE;
            if inst.op == Opcode::ds_permute_b32 {
                let senders = self.senders(index);
                (index, arrives) = (self.b.op1(Op::FindMsb, senders), self.b.ne(senders, 0));
            }
            let (lane, calc) = (self.lane_id(), self.calc());
            (Route::new(calc.blend(calc.value(31), index, lane), 32), inst.src[1], arrives)
        };
        let value = self.fetch(self.all_lanes(data), route, Inactive::Zero, &mut self.exec());
        let value = self.b.select(arrives, value, 0);
        self.write(inst.dst, value);
    }

    /// The active lanes among the lane's 32 whose `target` is the lane.
    fn senders(&mut self, target: Value) -> Value {
        let lane = self.lane_id();
        let is_upper = self.calc().has_bit(lane, 5);
        let own_half = |wave: &mut Self, mask| {
            let [lo, hi] = [0, wave.is_wave64().into()].map(|half| wave.ballot(mask, half));
            wave.b.select(is_upper, hi, lo)
        };
        let active = own_half(self, self.exec());
        (0..5).fold(active, |senders, bit: u32| {
            let has_bit = self.calc().has_bit(target, bit);
            let has_bit = self.active_where(has_bit);
            let (with_bit, calc) = (own_half(self, has_bit), self.calc());
            calc.and(senders, calc.select(calc.has_bit(lane, bit), with_bit, calc.not(with_bit)))
        })
    }

    fn swizzle_route(&mut self, pattern: u32) -> Route {
        let [low, middle, high] = [0, 5, 10].map(|shift| pattern >> shift & 31);
        let (lane, calc) = (self.lane_id(), self.calc());
        match pattern {
            // The bit reversal of an FFT.
            0xe000.. => {
                let reversed = calc.shr(calc.shr(calc.op1(Op::BitReverse, lane), 27), low.count_ones());
                Route::new(calc.or(reversed, calc.and(lane, low | 32)), 32)
            }
            0xc000.. => self.rotation(if high & 1 == 0 { middle } else { 32 - middle }, 31 & !low),
            0x8000.. => self.quad_route(pattern),
            // And, or, xor.
            _ => {
                let (kept, flipped) = (low & !middle, middle ^ high);
                let group = ((31 & !kept | flipped) + 1).next_power_of_two();
                Route::new(calc.xor(calc.and(lane, kept | 32), flipped), group)
            }
        }
    }

    /// Whether the halves of a wave64 share this register.
    #[inline]
    pub fn is_shared(&self, vgpr: Operand) -> bool {
        let is_among = |(first, count): (u16, u16)| vgpr.is_vgpr() && (vgpr.0 & 255).wrapping_sub(first) < count;
        self.state.shared_vgprs.is_some_and(is_among) && self.is_wave64()
    }

    /// What a shared VGPR holds once the lanes `mask` have written `value` to it. The upper half writes last.
    #[cold]
    pub fn shared_contents(&mut self, mask: Value, value: Value, old: Value) -> Value {
        let lane = self.lane_id();
        [0, 1].into_iter().fold(old, |old, half| {
            let (written, calc) = (self.ballot(mask, half), self.calc());
            let route = Route::new(calc.or(calc.and(lane, 31), 32 * half), 64);
            let (is_written, theirs) = (calc.has_bit(written, lane), self.shuffle(value, route));
            self.b.select(is_written, theirs, old)
        })
    }
}

impl Calc<'_> {
    /// The entry for `lane` in a table with four bits for each lane of a row.
    fn row_entry(&self, lane: Value, [lo, hi]: [Value; 2]) -> Value {
        self.field(self.select(self.has_bit(lane, 3), hi, lo), self.shl(self.and(lane, 7), 2), 4)
    }
}
