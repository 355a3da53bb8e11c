//! SMEM.
//!
//! The scalar cache does not follow stores, so a load is a pure function of its address. It stops being one where it
//! bypasses that cache, or once the wave has written through the cache or invalidated it.

use wavelift_ir::{Inst as IrInst, Op, Ty, Value};
use wavelift_isa::memory::Access;
use wavelift_isa::state::Stage;
use wavelift_isa::{Class, Data, Inst, Opcode, Ty as OperandTy};

use super::{Place, Space};
use crate::launch::is_single_wave;
use crate::wave::{Wave, slot};

/// The clocks advance by 2 to this power each time that a wave reads one.
const CLOCK_STEP: u32 = 10;

impl Wave<'_> {
    #[inline]
    pub(super) fn scalar_memory(&mut self, inst: &Inst) {
        match (inst.op.row().class, inst.op) {
            (Class::Other, Opcode::s_memtime | Opcode::s_memrealtime) => {
                let reads = self.b.add(self.regs[slot::CLOCK], 1);
                self.regs[slot::CLOCK] = reads;
                let time = [self.b.shl(reads, CLOCK_STEP), self.b.shr(reads, 32 - CLOCK_STEP)];
                self.write_pair(inst.dst, time);
            }
            (Class::Other, Opcode::s_get_waveid_in_workgroup) => {
                let is_one_of_many = matches!(self.state.stage, Stage::Compute(_)) && !is_single_wave(self.state);
                let index = if is_one_of_many { self.b.input(Op::WaveId, Ty::B32, 0, 31) } else { Value::ZERO };
                self.write(inst.dst, index);
            }
            (Class::Other, Opcode::s_dcache_inv | Opcode::s_gl1_inv) => self.fence(true),
            (Class::Other, Opcode::s_dcache_wb) => self.fence(false),
            (Class::Other, _) => {}
            (class, _) => self.scalar_access(inst, class),
        }
        if slot::hidden_write(inst) == Some(slot::SCALARS_CHANGE) {
            self.regs[slot::SCALARS_CHANGE] = Value::ONE;
        }
    }

    #[inline]
    fn scalar_access(&mut self, inst: &Inst, class: Class) {
        use Opcode::*;
        let fields = inst.smem();
        let mut soffset = self.register(inst.src[3]);
        if matches!(inst.op, s_scratch_load_dword | s_scratch_load_dwordx2 | s_scratch_load_dwordx4)
            || matches!(inst.op, s_scratch_store_dword | s_scratch_store_dwordx2 | s_scratch_store_dwordx4)
        {
            soffset = self.b.shl(soffset, 6);
        }
        let is_fixed = !(fields.cache.glc || fields.cache.dlc) && self.regs[slot::SCALARS_CHANGE] == Value::ZERO;
        let fixed_words = match class {
            Class::Load(Data::Dwords(count), _) if is_fixed => Some(count),
            _ => None,
        };
        if inst.op.row().src[2] == OperandTy::B128 {
            let ([a, b, c, d], offset) = (self.registers(inst.src[2]), self.displace(soffset, fields.offset));
            let Some(count) = fixed_words else {
                return self.changing_access(inst, Space::Buffer, &[a, b, c, d, Value::ZERO, offset, Value::ZERO]);
            };
            let tuple = self.b.list(Op::ScalarBufferLoad, Ty::Tuple, count, 0, &[a, b, c, d, offset]);
            for index in 0..count {
                let word = self.b.new_word(tuple, index.into(), u32::MAX);
                self.write(inst.dst.offset(index.into()), word);
            }
        } else {
            let base = self.registers(inst.src[2]);
            let address = self.scalar_address(base, soffset, fields.offset);
            let Some(count) = fixed_words else { return self.changing_access(inst, Space::Global, &address) };
            let tuple = self.b.add_inst(IrInst::new(Op::ScalarLoad, Ty::Tuple, &address).with_aux(count));
            for index in 0..count {
                let word = self.b.extract(tuple, index.into());
                self.write(inst.dst.offset(index.into()), word);
            }
        }
    }

    /// The halves of a base and an unsigned offset from it, which together are `base + soffset + bytes`.
    #[inline]
    fn scalar_address(&mut self, base: [Value; 2], soffset: Value, bytes: i32) -> [Value; 3] {
        if bytes >= 0 && self.b.notes[soffset.index()].maybe_set.checked_add(bytes as u32).is_some() {
            return [base[0], base[1], self.displace(soffset, bytes)];
        }
        let lo = self.b.add(base[0], bytes as u32);
        let carried = self.b.lt_u(lo, base[0]);
        let carry = if bytes < 0 { self.b.select(carried, 0, u32::MAX) } else { self.b.select(carried, 1, 0) };
        [lo, self.b.add(base[1], carry), soffset]
    }

    /// An access to memory that changes. It ignores EXEC: the first lane that can reach memory stands for the wave.
    #[cold]
    fn changing_access(&mut self, inst: &Inst, space: Space, address: &[Value]) {
        let class = inst.op.row().class;
        let (lanes, pieces) = match class {
            Class::Load(Data::Dwords(count), _) => (self.covered, count.div_ceil(4)),
            _ => (self.first_lane_of(self.covered), 1),
        };
        let access = Access { scalar: true, coherent: matches!(class, Class::Load(..)), ..Access::default() };
        let given = self.given_words(inst, inst.src[1]);
        let mut operands = [Value::ZERO; 8];
        operands[0] = lanes;
        operands[1..=address.len()].copy_from_slice(address);
        for piece in 0..pieces {
            let (mut class, mut access, bytes) = (class, access, 16 * i32::from(piece));
            if let Class::Load(Data::Dwords(count), _) = &mut class {
                *count = (*count).min(4);
            }
            match space {
                Space::Buffer => operands[6] = self.displace(address[5], bytes),
                _ => access.displacement = bytes,
            }
            let words = self.transfer(class, Place { space, operands: &operands[..=address.len()], access }, &given);
            for (word, index) in words.into_iter().zip(4 * u16::from(piece)..) {
                let word = self.b.op2(Op::ReadFirst, self.covered, word);
                self.write(inst.dst.offset(index), word);
            }
        }
    }
}
