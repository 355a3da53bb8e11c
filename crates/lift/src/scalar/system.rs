//! Instructions that talk to the hardware around the wave: waits, hints, messages and hardware registers.

use wavelift_ir::{Inst as IrInst, Op, Ty, Value};
use wavelift_isa::state::Stage;
use wavelift_isa::{Inst, Opcode, Operand};

use crate::error::Lifted;
use crate::instruction::UNTRANSLATED;
use crate::launch::is_single_wave;
use crate::wave::{Wave, slot};
use crate::{Cause, PRIVATE_APERTURE, SHARED_APERTURE};

/// The numbers of hardware registers.
pub(crate) mod register {
    pub const MODE: u32 = 1;
    pub const STATUS: u32 = 2;
    pub const SH_MEM_BASES: u32 = 15;
    /// `TBA` and `TMA`.
    pub const TRAP_HANDLER: std::ops::Range<u32> = 16..20;
}

/// The numbers of messages.
mod message {
    pub const INTERRUPT: i16 = 1;
    pub const GS: i16 = 2;
    pub const GS_DONE: i16 = 3;
    pub const ORDERED_PS_DONE: i16 = 7;
    pub const GS_ALLOC_REQ: i16 = 9;
}

/// Some bits of a hardware register.
#[derive(Clone, Copy)]
pub(crate) struct HardwareField {
    pub register: u32,
    pub offset: u32,
    pub width: u32,
}

impl HardwareField {
    /// Those that `s_getreg` or `s_setreg` names.
    pub fn of(inst: &Inst) -> Self {
        let word = inst.words[0];
        let offset = word >> 6 & 31;
        Self { register: word & 63, offset, width: ((word >> 11 & 31) + 1).min(32 - offset) }
    }

    pub fn mask(self) -> u32 {
        u32::MAX >> (32 - self.width) << self.offset
    }
}

impl Wave<'_> {
    /// Lifts a SOPP instruction that does not end a block.
    #[inline]
    pub fn program_control(&mut self, inst: &Inst) -> Lifted {
        use Opcode::*;
        match inst.op {
            s_waitcnt | s_waitcnt_depctr | s_wait_idle | s_nop | s_clause | s_inst_prefetch | s_icache_inv => {}
            s_sleep | s_wakeup | s_setprio | s_incperflevel | s_decperflevel | s_ttracedata | s_ttracedata_imm => {}
            // Only the debugger's trap goes on to the next instruction, and no debugger is attached.
            s_trap => {}
            s_barrier => self.synchronise(if is_single_wave(self.state) { Op::Lockstep } else { Op::Barrier }),
            s_round_mode | s_denorm_mode => self.write_hardware_register(inst),
            s_sendmsg => return self.send_message(inst.simm16() & 15),
            s_sethalt | s_sendmsghalt => return Err(Cause::Refused("only a debugger can resume a halted wave")),
            s_setkill => return Err(Cause::Refused("only a debugger kills a wave")),
            _ => return Err(UNTRANSLATED),
        }
        Ok(())
    }

    /// Lifts a SOPK instruction that does not end a block.
    #[inline]
    pub fn immediate_instruction(&mut self, inst: &Inst) -> Lifted {
        use Opcode::*;
        match inst.op {
            s_version | s_waitcnt_vmcnt | s_waitcnt_expcnt | s_waitcnt_lgkmcnt => {}
            s_waitcnt_vscnt => self.fence(false),
            s_getreg_b32 => {
                let HardwareField { register, offset, width } = HardwareField::of(inst);
                let whole = self.hardware_register(register)?;
                let value = self.b.field(whole, offset, width);
                self.write(inst.dst, value);
            }
            s_setreg_b32 | s_setreg_imm32_b32 => self.write_hardware_register(inst),
            _ => return self.scalar_instruction(inst),
        }
        Ok(())
    }

    fn synchronise(&mut self, op: Op) {
        self.b.add_inst(IrInst::new(op, Ty::Void, &[Value::TRUE]));
    }

    fn send_message(&self, id: i16) -> Lifted {
        let is_ngg = matches!(self.state.stage, Stage::Vertex(vertex) if vertex.ngg);
        match id {
            message::INTERRUPT | message::ORDERED_PS_DONE => Ok(()),
            message::GS_ALLOC_REQ if is_ngg => Ok(()),
            message::GS | message::GS_DONE | message::GS_ALLOC_REQ => {
                Err(Cause::Refused("the messages of geometry stages are not translated"))
            }
            _ => Err(Cause::Refused("only a trap handler sends this message")),
        }
    }

    fn hardware_register(&mut self, id: u32) -> Lifted<Value> {
        Ok(match id {
            register::MODE => self.regs[slot::MODE],
            register::STATUS => {
                const VALID: u32 = 1 << 16;
                let flags =
                    [(self.scc(), 0), (self.is_empty(Operand::EXEC_LO), 9), (self.is_empty(Operand::VCC_LO), 10)];
                let calc = self.calc();
                let with_flag = |bits, (flag, bit): (Value, u32)| calc.or(bits, calc.select(flag, 1 << bit, 0));
                flags.into_iter().fold(calc.value(VALID), with_flag)
            }
            register::SH_MEM_BASES => self.b.const32(SHARED_APERTURE | PRIVATE_APERTURE >> 16),
            _ if register::TRAP_HANDLER.contains(&id) => {
                return Err(Cause::Refused("only a trap handler reads its own registers"));
            }
            // The first slot of the first compute unit, with no exception or counter pending.
            _ => Value::ZERO,
        })
    }
}
