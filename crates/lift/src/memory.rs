//! Memory instructions, but for images.
//!
//! A family says where its access goes, as a [`Place`]. What moves between that place and the registers follows from
//! the opcode's class, and is the same for all families.

mod pointer;
mod scalar;
mod share;

use smallvec::SmallVec;
use wavelift_ir::reduce::Combiner;
use wavelift_ir::{Inst as IrInst, Op, Ty, Value};
use wavelift_isa::format::Format;
use wavelift_isa::memory::Access;
use wavelift_isa::{AtomicOp, Class, Data, Family, Inst, Opcode, Operand, Part, Ty as OperandTy};

use wavelift_wave::electorate;

use crate::Cause;
use crate::error::Lifted;
use crate::wave::Wave;

/// What one lane loads or stores: dwords, or components.
type Words = SmallVec<Value, 4>;

/// A kind of memory.
#[derive(Clone, Copy)]
enum Space {
    Lds,
    Scratch,
    Buffer,
    Global,
}

impl Space {
    /// Its load, its store and its atomic.
    const fn operations(self) -> [Op; 3] {
        match self {
            Self::Lds => [Op::LdsLoad, Op::LdsStore, Op::LdsAtomic],
            Self::Scratch => [Op::ScratchLoad, Op::ScratchStore, Op::ScratchAtomic],
            Self::Buffer => [Op::BufferLoad, Op::BufferStore, Op::BufferAtomic],
            Self::Global => [Op::GlobalLoad, Op::GlobalStore, Op::GlobalAtomic],
        }
    }
}

/// Where an access goes.
#[derive(Clone, Copy)]
struct Place<'a> {
    space: Space,
    /// The mask and the address, as the space's operations take them.
    operands: &'a [Value],
    access: Access,
}

impl<'a> Place<'a> {
    fn new(space: Space, operands: &'a [Value]) -> Self {
        Self { space, operands, access: Access::default() }
    }
}

/// How the data of several such atomics make that of one.
fn combiner(op: AtomicOp) -> Option<Combiner> {
    Combiner::of_op(match op {
        AtomicOp::Add | AtomicOp::Sub => Op::Add,
        AtomicOp::And => Op::And,
        AtomicOp::Or => Op::Or,
        AtomicOp::Xor => Op::Xor,
        AtomicOp::UMin => Op::MinU,
        AtomicOp::UMax => Op::MaxU,
        AtomicOp::SMin => Op::MinS,
        AtomicOp::SMax => Op::MaxS,
        _ => return None,
    })
}

/// The size of a load or store as an operation's `aux`, and the number of its words.
const fn extent(data: Data) -> (u8, usize) {
    match data {
        Data::U8 | Data::I8 => (1, 1),
        Data::U16 | Data::I16 => (2, 1),
        Data::Dwords(count) => (4 * count, count as usize),
        Data::Format(count) | Data::FormatD16(count) => (count, count as usize),
    }
}

impl Wave<'_> {
    /// Lifts an SMEM, DS, MUBUF, MTBUF, FLAT, GLOBAL or SCRATCH instruction that does not exchange between lanes.
    #[inline]
    pub fn memory_instruction(&mut self, inst: &Inst) -> Lifted {
        match inst.op.row().family {
            Family::Smem => self.scalar_memory(inst),
            Family::Ds => return self.data_share(inst),
            Family::Mubuf | Family::Mtbuf => return self.buffer_instruction(inst),
            _ => return self.pointer_instruction(inst),
        }
        Ok(())
    }

    /// Marks where the guest waits for its stores or invalidates a cache: `device` for the one that workgroups share.
    pub fn fence(&mut self, device: bool) {
        self.b.add_inst(IrInst::new(Op::Lockstep, Ty::Void, &[Value::TRUE]));
        self.b.add_inst(IrInst::new(Op::Fence, Ty::Void, &[Value::TRUE]).with_imm(device.into()));
    }

    fn buffer_instruction(&mut self, inst: &Inst) -> Lifted {
        let (class, fields) = (inst.op.row().class, inst.buffer());
        let data = match class {
            Class::Load(data, _) | Class::Store(data, _) => data,
            Class::Atomic(_, dwords) => Data::Dwords(dwords),
            _ => {
                self.fence(inst.op == Opcode::buffer_gl1_inv);
                return Ok(());
            }
        };
        let index = if fields.idxen { self.register(inst.src[0]) } else { Value::ZERO };
        let offset = if fields.offen { self.register(inst.src[0].offset(fields.idxen.into())) } else { Value::ZERO };
        let (offset, soffset) =
            (self.displace(offset, fields.offset.into()), self.read(inst, inst.src[3], OperandTy::U32));
        let [a, b, c, d] = self.registers(inst.src[2]);
        let access = Access {
            coherent: matches!(class, Class::Load(..)) && (fields.cache.glc || fields.cache.dlc),
            formatted: matches!(data, Data::Format(_) | Data::FormatD16(_)),
            d16: matches!(data, Data::FormatD16(_)),
            format: fields.format.map(|format| Format(format.into())),
            ..Access::default()
        };
        let place =
            Place { space: Space::Buffer, operands: &[self.exec(), a, b, c, d, index, offset, soffset], access };
        let given = self.given_words(inst, inst.src[1]);
        let words = self.transfer(class, place, &given);
        self.deliver(inst, &words, fields.lds.then_some(fields.offset.into()))?;
        if fields.tfe && inst.dst.is_some() {
            // All memory is resident.
            self.write(inst.dst.offset(inst.dst_dwords() - 1), Value::ZERO);
        }
        Ok(())
    }

    /// `offset + bytes`, in 32 bits.
    #[inline]
    fn displace(&mut self, offset: Value, bytes: i32) -> Value {
        if bytes == 0 { offset } else { self.b.add(offset, bytes as u32) }
    }

    /// Four times the lane's index, plus `offset`.
    fn lane_dword(&mut self, offset: Value) -> Value {
        let lane = self.lane_id();
        let bytes = self.b.shl(lane, 2);
        self.b.add(bytes, offset)
    }

    fn consecutive(&mut self, first: Operand, count: usize) -> Words {
        (0..count as u16).map(|index| self.register(first.offset(index))).collect()
    }

    /// The words that a store or an atomic takes from the registers at `first`.
    #[inline]
    fn given_words(&mut self, inst: &Inst, first: Operand) -> Words {
        let mut half = |index: u8| {
            let word = self.register(first.offset((index / 2).into()));
            self.b.field(word, 16 * u32::from(index % 2), 16)
        };
        match inst.op.row().class {
            Class::Store(_, Part::Hi) => Words::from(&[half(1)]),
            Class::Store(Data::FormatD16(count), _) => (0..count).map(half).collect(),
            Class::Store(data, _) => self.consecutive(first, extent(data).1),
            Class::Atomic(op, dwords) => self.consecutive(first, op.operands() * usize::from(dwords)),
            _ => Words::new(),
        }
    }

    /// Does a load, a store or an atomic of the words `given`, and returns the words that it reads.
    #[inline]
    fn transfer(&mut self, class: Class, place: Place<'_>, given: &[Value]) -> Words {
        let ([load, store, atomic], mut access) = (place.space.operations(), place.access);
        let (op, (size, count)) = match class {
            Class::Load(data, _) => (load, extent(data)),
            Class::Store(data, _) => (store, (extent(data).0, 0)),
            Class::Atomic(op, dwords) => {
                access.atomic = Some(op);
                (atomic, extent(Data::Dwords(dwords)))
            }
            _ => return Words::new(),
        };
        let result =
            self.b.list(op, if count == 0 { Ty::Void } else { Ty::Tuple }, size, access.bits(), place.operands);
        self.b.extend_list(result, given);
        let bits = match class {
            Class::Load(Data::U8 | Data::I8, _) => 0xff,
            Class::Load(Data::U16 | Data::I16 | Data::FormatD16(_), _) => 0xffff,
            _ => u32::MAX,
        };
        (0..count as u32).map(|index| self.b.new_word(result, index, bits)).collect()
    }

    /// Offers the atomic that gave the unused `word` to be spread over lanes, if all those lanes can write memory.
    fn note_blind_atomic(&mut self, word: Value, op: AtomicOp) {
        if let Some(voters) = electorate(self.b, self.exec(), self.state.wave_size.lanes())
            && let Some([atomic, ..]) =
                self.b.matches(word, Op::Extract).filter(|args| self.b[args[0]].op != Op::ScratchAtomic)
            && let [voters, covered] = [voters, self.covered].map(|mask| self.masks.of(self.b, mask))
            && self.masks.within(voters, covered)
        {
            self.masks.blind_atomics.extend(combiner(op).map(|combiner| (atomic, combiner)));
        }
    }

    /// Writes what an access read to the instruction's registers, or to LDS at the offset `lds`.
    #[inline]
    fn deliver(&mut self, inst: &Inst, words: &[Value], lds: Option<i32>) -> Lifted {
        let Class::Load(data, part) = inst.op.row().class else {
            if let (Class::Atomic(op, 1), &[word], true) = (inst.op.row().class, words, inst.dst.is_none()) {
                self.note_blind_atomic(word, op);
            }
            self.write_words(inst.dst, words);
            return Ok(());
        };
        let first = match data {
            Data::I8 | Data::I16 => self.b.op3(Op::FieldS, words[0], 0, 8 * u32::from(extent(data).0)),
            _ => words[0],
        };
        match (lds, data, part) {
            (Some(offset), _, Part::Whole) if words.len() == 1 => {
                let operands = [self.exec(), self.lane_slot_in_lds(offset)];
                self.transfer(Class::Store(Data::Dwords(1), part), Place::new(Space::Lds, &operands), &[first]);
            }
            (Some(_), ..) => return Err(Cause::Refused("only a load of one whole register can go to LDS")),
            (_, _, Part::Lo) => self.write_halves(inst.dst, [Some(first), None]),
            (_, _, Part::Hi) => self.write_halves(inst.dst, [None, Some(first)]),
            (_, Data::FormatD16(_), _) => {
                for (index, pair) in words.chunks(2).enumerate() {
                    self.write_halves(inst.dst.offset(index as u16), [Some(pair[0]), pair.get(1).copied()]);
                }
            }
            (_, Data::I8 | Data::I16, _) => self.write(inst.dst, first),
            _ => self.write_words(inst.dst, words),
        }
        Ok(())
    }

    #[inline]
    fn write_words(&mut self, first: Operand, words: &[Value]) {
        words.iter().zip(0..).for_each(|(&word, index)| self.write(first.offset(index), word));
    }

    /// Writes the halves of a register that are given, and keeps the other.
    fn write_halves(&mut self, register: Operand, [lo, hi]: [Option<Value>; 2]) {
        let old = self.register(register);
        let lo = self.b.and(lo.unwrap_or(old), 0xffff);
        let hi = match hi {
            Some(hi) => self.b.shl(hi, 16),
            None => self.b.and(old, 0xffff_0000),
        };
        let word = self.b.or(lo, hi);
        self.write(register, word);
    }

    /// The mask of the first lane of `lanes`, which does what the wave does once.
    fn first_lane_of(&mut self, lanes: Value) -> Value {
        let lane = self.lane_id();
        let first = self.b.op2(Op::ReadFirst, lanes, lane);
        let is_first = self.b.eq(lane, first);
        self.logic(wavelift_wave::Logic::And, lanes, is_first)
    }
}
