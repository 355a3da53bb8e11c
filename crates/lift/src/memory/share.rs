//! DS: the data shares of a workgroup (LDS) and of the device (GDS).

use wavelift_ir::{Op, Value};
use wavelift_isa::memory::Access;
use wavelift_isa::{AtomicOp, Class, Data, Flags, Inst, Opcode, Operand, Part};

use super::{Place, Space, Words, extent};
use crate::Cause;
use crate::error::Lifted;
use crate::wave::Wave;

impl Wave<'_> {
    #[inline]
    pub(super) fn data_share(&mut self, inst: &Inst) -> Lifted {
        let (row, fields) = (inst.op.row(), inst.ds());
        let words = match row.class {
            Class::Other => return self.counter_instruction(inst),
            _ if row.has(Flags::PAIR) => self.share_pair(inst),
            _ if row.has(Flags::SRC2) => self.share_from_memory(inst),
            class => {
                let address = match self.register(inst.src[0]) {
                    _ if row.has(Flags::ADD_TID) => self.lane_slot_in_lds(fields.offset.into()),
                    base => self.displace(base, fields.offset.into()),
                };
                let given = match class {
                    Class::Atomic(op, dwords) if op.operands() == 2 => {
                        let compares = matches!(op, AtomicOp::CmpSwap | AtomicOp::FCmpSwap);
                        let order = if compares { [2, 1] } else { [1, 2] };
                        order.into_iter().flat_map(|index| self.consecutive(inst.src[index], dwords.into())).collect()
                    }
                    _ => self.given_words(inst, inst.src[1]),
                };
                self.share_transfer(inst, class, address, &given)
            }
        };
        self.deliver(inst, &words, None)
    }

    /// The lane's own dword in an array that starts `offset` bytes after the address in M0.
    pub(super) fn lane_slot_in_lds(&mut self, offset: i32) -> Value {
        let base = self.m0_half(0);
        let start = self.displace(base, offset);
        self.lane_dword(start)
    }

    fn m0_half(&mut self, half: u32) -> Value {
        let m0 = self.register(Operand::M0);
        self.b.field(m0, 16 * half, 16)
    }

    /// An access by the active lanes. In GDS, the upper half of M0 is the base and the lower the size.
    #[inline]
    fn share_transfer(&mut self, inst: &Inst, class: Class, address: Value, given: &[Value]) -> Words {
        if !inst.ds().gds {
            return self.transfer(class, Place::new(Space::Lds, &[self.exec(), address]), given);
        }
        let [size, base] = [0, 1].map(|half| self.m0_half(half));
        let inside = self.b.lt_u(address, size);
        let (lanes, address) = (self.active_where(inside), self.b.add(base, address));
        let words = self.gds_transfer(class, lanes, address, given);
        words.into_iter().map(|word| self.b.select(inside, word, 0)).collect()
    }

    fn gds_transfer(&mut self, class: Class, lanes: Value, address: Value, given: &[Value]) -> Words {
        let access = Access { gds: true, coherent: matches!(class, Class::Load(..)), ..Access::default() };
        let operands = &[lanes, Value::ZERO, Value::ZERO, address];
        self.transfer(class, Place { space: Space::Global, operands, access }, given)
    }

    /// Two accesses, or one where they are neighbours.
    fn share_pair(&mut self, inst: &Inst) -> Words {
        let (row, fields, base) = (inst.op.row(), inst.ds(), self.register(inst.src[0]));
        let dwords = dwords_of(row.class);
        let step = 4 * i32::from(dwords) * if row.has(Flags::STRIDE_64) { 64 } else { 1 };
        let [first, second] = [fields.offset0, fields.offset1].map(|elements| step * i32::from(elements));
        let [mut given, other] = [1, 2].map(|index| self.given_words(inst, inst.src[index]));
        let address = self.displace(base, first);
        let both = match row.class {
            _ if fields.gds || second != first + 4 * i32::from(dwords) => None,
            Class::Load(..) => Some(Class::Load(Data::Dwords(2 * dwords), Part::Whole)),
            Class::Store(..) => Some(Class::Store(Data::Dwords(2 * dwords), Part::Whole)),
            _ => None,
        };
        if let Some(class) = both {
            given.extend(other);
            return self.share_transfer(inst, class, address, &given);
        }
        let mut words = self.share_transfer(inst, row.class, address, &given);
        // A store with equal offsets is one access, of the first data.
        if first != second || !matches!(row.class, Class::Store(..)) {
            let address = self.displace(base, second);
            words.extend(self.share_transfer(inst, row.class, address, &other));
        }
        words
    }

    /// `_src2`: the data lies a signed number of dwords away, which the instruction or the address register gives.
    #[cold]
    fn share_from_memory(&mut self, inst: &Inst) -> Words {
        let (class, offset, register) = (inst.op.row().class, inst.ds().offset, self.register(inst.src[0]));
        let (address, distance) = match offset >> 15 {
            0 => (register, self.b.const32(i32::from((offset << 1) as i16 >> 1) as u32)),
            _ => (self.b.field(register, 0, 17), self.b.sar(register, 17)),
        };
        let bytes = self.b.shl(distance, 2);
        let source = self.b.add(address, bytes);
        let given = self.share_transfer(inst, Class::Load(Data::Dwords(dwords_of(class)), Part::Whole), source, &[]);
        self.share_transfer(inst, class, address, &given)
    }

    /// The instructions that act once for the wave.
    #[cold]
    fn counter_instruction(&mut self, inst: &Inst) -> Lifted {
        let op = match inst.op {
            Opcode::ds_nop => return Ok(()),
            Opcode::ds_append => AtomicOp::Add,
            Opcode::ds_consume => AtomicOp::Sub,
            _ => return Err(Cause::Refused("synchronisation between the waves of a dispatch is not translated")),
        };
        let (fields, exec, mut count) = (inst.ds(), self.exec(), Value::ZERO);
        for half in 0..=u32::from(self.is_wave64()) {
            let bits = self.ballot(exec, half);
            let ones = self.b.op1(Op::BitCount, bits);
            count = self.b.add(count, ones);
        }
        let base = self.m0_half(fields.gds.into());
        let (lane, address) = (self.first_lane_of(exec), self.displace(base, fields.offset.into()));
        let old = match fields.gds {
            true => self.gds_transfer(Class::Atomic(op, 1), lane, address, &[count]),
            false => self.transfer(Class::Atomic(op, 1), Place::new(Space::Lds, &[lane, address]), &[count]),
        };
        let old = self.b.op2(Op::ReadFirst, exec, old[0]);
        self.write(inst.dst, old);
        Ok(())
    }
}

/// The number of dwords at one address.
fn dwords_of(class: Class) -> u8 {
    match class {
        Class::Load(data, _) | Class::Store(data, _) => extent(data).1 as u8,
        Class::Atomic(_, dwords) => dwords,
        _ => 0,
    }
}
