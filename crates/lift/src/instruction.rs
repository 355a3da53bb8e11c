//! Sends each instruction that does not end a block to the file that knows its meaning.

use wavelift_ir::{GuestPc, Inst as IrInst, Op, Ty, Value};
use wavelift_isa::{Inst, Opcode};

use crate::Cause;
use crate::error::Lifted;
use crate::launch::is_single_wave;
use crate::wave::Wave;

impl Wave<'_> {
    /// Lifts `inst`, which is followed by the position `next`.
    #[inline]
    pub fn instruction(&mut self, inst: &Inst, next: GuestPc) -> Lifted {
        match inst.op {
            Opcode::s_getpc_b64 => {
                let address = self.code_address(next);
                self.write_pair(inst.dst, address);
            }
            Opcode::exp => self.export(inst)?,
            op if op.is_interp() => self.interpolate(inst, next)?,
            Opcode::s_barrier => {
                let op = if is_single_wave(self.state) { Op::Lockstep } else { Op::Barrier };
                self.b.add_inst(IrInst::new(op, Ty::Void, &[Value::TRUE]));
            }
            _ if inst.op.row().family == wavelift_isa::Family::Mimg && self.image_instruction(inst) => {}
            _ if self.mask_instruction(inst) => {}
            _ => return Err(Cause::Refused("this instruction is not translated")),
        }
        Ok(())
    }
}
