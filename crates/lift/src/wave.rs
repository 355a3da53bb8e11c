//! The state of a wave while it is lifted: which SSA value each register holds.
//!
//! Instructions read and write registers here, and never see a phi. An SGPR holds a `B32`; a mask in one is a `Ballot`,
//! which reading it as a mask undoes. A VGPR holds a `Merge` of what was written into what was there.

mod joins;
mod lanes;
mod twins;

use wavelift_ir::{Builder, Class, Inst as IrInst, Op, Ty, Value};
use wavelift_isa::{Inst, Operand, ShaderState, Ty as OperandTy, WaveSize};
use wavelift_wave::{Logic, Masks, Set};

use crate::graphics::Survey;
use crate::mode::Mode;

pub(crate) use joins::{Assumptions, Joins, SlotSet};
pub(crate) use twins::Twins;

/// The upper half of `src_shared_base`. No guest memory is there, since addresses have 48 bits.
pub const SHARED_APERTURE: u32 = 0x1000_0000;
/// The upper half of `src_private_base`.
pub const PRIVATE_APERTURE: u32 = 0x2000_0000;

/// Places in the register file. SGPRs are at their operand codes.
pub(crate) mod slot {
    use wavelift_isa::{Class, Family, Inst, Opcode};

    /// EXEC, as a mask.
    pub const EXEC: usize = 126;
    /// SCC, as a `Bool`.
    pub const SCC: usize = 128;
    /// The case that the next dispatcher takes.
    pub const SELECTOR: usize = 129;
    /// The number of gathered barriers that the wave has passed.
    pub const ROUND: usize = 130;
    /// The `MODE` hardware register.
    pub const MODE: usize = 131;
    /// 0 until the wave writes through the scalar cache or invalidates it.
    pub const SCALARS_CHANGE: usize = 132;
    /// How often the wave has read a clock.
    pub const CLOCK: usize = 133;
    /// The pixels that the last export with `vm` kept, as a mask.
    pub const SURVIVORS: usize = 135;
    /// The first VGPR. The slots below it are free for more such state.
    pub const V0: usize = 136;
    /// The number of slots.
    pub const COUNT: usize = V0 + 256;

    /// The slot that a scalar memory instruction writes, beyond its registers.
    #[inline]
    pub fn hidden_write(inst: &Inst) -> Option<usize> {
        match (inst.op.row().family, inst.op.row().class, inst.op) {
            (Family::Smem, Class::Store(..) | Class::Atomic(..), _) => Some(SCALARS_CHANGE),
            (Family::Smem, _, Opcode::s_dcache_inv) => Some(SCALARS_CHANGE),
            (Family::Smem, _, Opcode::s_memtime | Opcode::s_memrealtime) => Some(CLOCK),
            _ => None,
        }
    }

    /// The slot of a register's operand code.
    #[inline]
    pub const fn of(code: u16) -> usize {
        match code {
            0..128 => code as usize,
            256.. => code as usize - 256 + V0,
            _ => SCC,
        }
    }
}

/// A wave at one point of its code.
pub(crate) struct Wave<'a> {
    /// The program so far.
    pub b: &'a mut Builder,
    /// What is known about its masks.
    pub masks: &'a mut Masks,
    /// The state that the shader is launched with.
    pub state: &'a ShaderState,
    /// The contents of each slot.
    pub regs: [Value; slot::COUNT],
    /// The lanes that were launched, and in a pixel shader those with a covered pixel (else the same).
    pub launched: Value,
    pub covered: Value,
    pub mode: Mode,
    /// The halves of the operands and of the result of the last `s_xor` of registers.
    pub last_xor: [[Value; 2]; 3],
    /// The set of EXEC.
    active: Set,
    /// A set that is known to have a lane.
    witness: Set,
    joins: &'a mut Joins,
    twins: &'a mut Twins,
    pub survey: &'a mut Survey,
}

impl<'a> Wave<'a> {
    /// A wave whose registers are all undefined, at the start of the empty program in `b`.
    pub fn new(
        b: &'a mut Builder,
        masks: &'a mut Masks,
        state: &'a ShaderState,
        joins: &'a mut Joins,
        twins: &'a mut Twins,
        survey: &'a mut Survey,
    ) -> Self {
        let mut regs = [Value::UNDEF; slot::COUNT];
        (regs[slot::EXEC], regs[slot::SCC]) = (Value::TRUE, Value::FALSE);
        let (launched, covered, mode) = (Value::TRUE, Value::TRUE, Mode::default());
        Self {
            b,
            masks,
            state,
            regs,
            launched,
            covered,
            mode,
            last_xor: [[Value::ZERO; 2]; 3],
            active: Set::ALL,
            witness: Set::ALL,
            joins,
            twins,
            survey,
        }
    }

    /// Starts the wave with these lanes launched, of which `covered`, which are not none, are active.
    pub fn launch(&mut self, launched: Value, covered: Value) {
        (self.launched, self.covered) = (launched, covered);
        let all = self.masks.mark_exec(self.b, launched);
        if covered != launched {
            let set = self.masks.atom(covered, all);
            self.masks.offer(covered, set);
            self.masks.mark_quads(all);
        }
        self.set_exec(covered);
        self.witness = self.active;
    }

    #[inline]
    pub fn is_wave64(&self) -> bool {
        self.state.wave_size == WaveSize::Wave64
    }

    #[inline]
    pub fn exec(&self) -> Value {
        self.regs[slot::EXEC]
    }

    #[inline]
    pub fn set_exec(&mut self, mask: Value) {
        self.regs[slot::EXEC] = mask;
        self.active = self.masks.mark_exec(self.b, mask);
        if self.survey.is_recording {
            let launched = self.masks.of(self.b, self.launched);
            self.survey.widens_exec |= !self.masks.within(self.active, launched);
        }
    }

    #[inline]
    pub fn scc(&self) -> Value {
        self.regs[slot::SCC]
    }

    #[inline]
    pub fn set_scc(&mut self, cond: Value) {
        self.regs[slot::SCC] = cond;
    }

    /// The mask `a op b`. Masks must be combined here, not in the builder, for their sets to be known.
    #[inline]
    pub fn logic(&mut self, op: Logic, a: Value, b: Value) -> Value {
        self.masks.logic(self.b, op, a, b)
    }

    /// The active lanes in which `cond` holds.
    #[inline]
    pub fn active_where(&mut self, cond: Value) -> Value {
        self.logic(Logic::And, self.exec(), cond)
    }

    /// 32 bits of any operand, as the active lanes see them. `ty` says what an inline constant means.
    #[inline]
    pub fn read(&mut self, inst: &Inst, operand: Operand, ty: OperandTy) -> Value {
        if operand.is_vgpr() || operand.is_scalar() {
            return self.register(operand);
        }
        match inst.constant(operand, ty) {
            Some(bits) => self.b.const32(bits as u32),
            None => self.special(operand)[0],
        }
    }

    /// The halves of any 64-bit operand, as the active lanes see them.
    #[inline]
    pub fn read_pair(&mut self, inst: &Inst, operand: Operand, ty: OperandTy) -> [Value; 2] {
        if operand.is_vgpr() || operand.is_scalar() {
            return self.registers(operand);
        }
        match inst.constant(operand, ty) {
            Some(bits) => [bits as u32, (bits >> 32) as u32].map(|half| self.b.const32(half)),
            None => self.special(operand),
        }
    }

    /// The halves of a source that is neither a register nor a constant. `lds_direct` is for the caller.
    #[cold]
    fn special(&mut self, operand: Operand) -> [Value; 2] {
        let flag = match operand {
            Operand::SHARED_BASE => return [Value::ZERO, self.b.const32(SHARED_APERTURE)],
            Operand::SHARED_LIMIT => return [Value::ONES, self.b.const32(SHARED_APERTURE)],
            Operand::PRIVATE_BASE => return [Value::ZERO, self.b.const32(PRIVATE_APERTURE)],
            Operand::PRIVATE_LIMIT => return [Value::ONES, self.b.const32(PRIVATE_APERTURE)],
            Operand::VCCZ => self.is_empty(Operand::VCC_LO),
            Operand::EXECZ => self.is_empty(Operand::EXEC_LO),
            Operand::SCC => self.scc(),
            _ => Value::FALSE,
        };
        [self.b.select(flag, 1, 0), Value::ZERO]
    }

    /// A scalar register, or a VGPR as the active lanes see it.
    #[inline]
    pub fn register(&mut self, operand: Operand) -> Value {
        match operand {
            _ if operand.is_vgpr() => self.as_seen(self.all_lanes(operand)),
            Operand::NULL | Operand::NONE => Value::ZERO,
            Operand::EXEC_LO => self.ballot(self.exec(), 0),
            Operand::EXEC_HI if self.is_wave64() => self.ballot(self.exec(), 1),
            _ => self.regs[usize::from(operand.0 & 127)],
        }
    }

    /// `N` consecutive registers.
    #[inline]
    pub fn registers<const N: usize>(&mut self, first: Operand) -> [Value; N] {
        std::array::from_fn(|index| self.register(first.offset(index as u16)))
    }

    /// A VGPR with its inactive lanes, for an instruction that reads other lanes.
    #[inline]
    pub fn all_lanes(&self, vgpr: Operand) -> Value {
        self.regs[slot::V0 + usize::from(vgpr.0 & 255)]
    }

    /// The simplest value that equals `value` in the active lanes.
    #[inline]
    pub fn as_seen(&mut self, mut value: Value) -> Value {
        for _ in 0..4 {
            let Some([mask, new, old]) = self.b.matches(value, Op::Merge).filter(|_| !self.b.literal) else { break };
            let written = if mask == self.exec() { self.active } else { self.masks.of(self.b, mask) };
            if self.masks.within(self.active, written) {
                return new;
            } else if !self.masks.disjoint(self.active, written) {
                return if self.b[new].op == Op::Const { self.flag_as_seen(value) } else { value };
            }
            value = old;
        }
        value
    }

    /// A merge of a constant, as one of two constants if the active lanes all held another before it.
    #[cold]
    fn flag_as_seen(&mut self, merge: Value) -> Value {
        let [mask, new, old] = self.b[merge].args;
        let Some([wider, cleared, _]) = self.b.matches(old, Op::Merge) else { return merge };
        let written = self.masks.of(self.b, wider);
        if self.b[cleared].op != Op::Const || !self.masks.within(self.active, written) {
            return merge;
        }
        self.b.select(mask, new, cleared)
    }

    /// Writes a scalar register, or the active lanes of a VGPR.
    #[inline]
    pub fn write(&mut self, operand: Operand, value: Value) {
        match operand {
            _ if operand.is_vgpr() => self.write_lanes(self.exec(), operand, value),
            Operand::NULL | Operand::NONE => {}
            Operand::EXEC_LO => {
                let upper = if self.is_wave64() { self.ballot(self.exec(), 1) } else { value };
                let mask = self.mask_of([value, upper]);
                self.set_exec(mask);
            }
            Operand::EXEC_HI if self.is_wave64() => {
                let lower = self.ballot(self.exec(), 0);
                let mask = self.mask_of([lower, value]);
                self.set_exec(mask);
            }
            _ => self.regs[usize::from(operand.0 & 127)] = value,
        }
    }

    /// Writes two consecutive registers.
    #[inline]
    pub fn write_pair(&mut self, first: Operand, halves: [Value; 2]) {
        if first == Operand::EXEC_LO && self.is_wave64() {
            let mask = self.mask_of(halves);
            return self.set_exec(mask);
        }
        self.write(first, halves[0]);
        self.write(first.offset(1), halves[1]);
    }

    /// Writes the lanes `mask` of a VGPR, whatever EXEC is.
    #[inline]
    pub fn write_lanes(&mut self, mask: Value, vgpr: Operand, value: Value) {
        let register = slot::V0 + usize::from(vgpr.0 & 255);
        let mut old = self.regs[register];
        if self.is_shared(vgpr) {
            return self.regs[register] = self.shared_contents(mask, value, old);
        }
        if let Some([_, _, older]) = self.b.matches(old, Op::Merge).filter(|args| args[0] == mask) {
            old = older;
        }
        self.regs[register] = match mask {
            Value::TRUE => value,
            Value::FALSE => return,
            _ if value == old => value,
            _ => {
                let bits = self.b.notes[value.index()].maybe_set | self.b.notes[old.index()].maybe_set;
                self.b
                    .append(IrInst { class: Class::Lane, ..IrInst::new(Op::Merge, Ty::B32, &[mask, value, old]) }, bits)
            }
        };
    }
}
