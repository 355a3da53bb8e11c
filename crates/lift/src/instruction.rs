//! Sends each instruction that does not end a block to the file that knows its meaning.

use wavelift_ir::GuestPc;
use wavelift_isa::{Family, Inst, Opcode};

use crate::Cause;
use crate::error::Lifted;
use crate::wave::Wave;

/// The error for an opcode that no file knows.
pub(crate) const UNTRANSLATED: Cause = Cause::Refused("this instruction is not translated");

impl Wave<'_> {
    /// Lifts `inst`, which is followed by the position `next`.
    #[inline]
    pub fn instruction(&mut self, inst: &Inst, next: GuestPc) -> Lifted {
        use Family::*;
        use Opcode::*;
        match (inst.op.row().family, inst.op) {
            (Sop1, s_getpc_b64) => {
                let address = self.code_address(next);
                self.write_pair(inst.dst, address);
            }
            (Sop1 | Sop2 | Sopc, _) => self.scalar_instruction(inst)?,
            (Sopk, _) => self.immediate_instruction(inst)?,
            (Sopp, _) => self.program_control(inst)?,
            (Vintrp | Vop3, op) if op.is_interp() => self.interpolate(inst)?,
            (Vop1 | Vop2 | Vopc | Vop3 | Vop3p, _) => self.vector_instruction(inst)?,
            (Ds, ds_swizzle_b32 | ds_permute_b32 | ds_bpermute_b32) => self.permute(inst),
            (Smem | Ds | Mubuf | Mtbuf | Flat | Global | Scratch, _) => self.memory_instruction(inst)?,
            (Exp, _) => self.export(inst)?,
            (Mimg, _) if self.image_instruction(inst) => {}
            (_, image_bvh_intersect_ray | image_bvh64_intersect_ray) => {
                return Err(Cause::Refused("ray tracing is not translated"));
            }
            _ => return Err(UNTRANSLATED),
        }
        Ok(())
    }
}
