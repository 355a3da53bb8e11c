//! Moves to and from a register that M0 picks: a choice among all that M0's possible bits can reach.

use wavelift_ir::Value;
use wavelift_isa::{Flags, Inst, Opcode, Operand};

use crate::wave::Wave;

impl Wave<'_> {
    /// What `inst` adds to the numbers of its source and its destination.
    pub fn relative_offsets(&mut self, inst: &Inst) -> [Value; 2] {
        let m0 = self.register(Operand::M0);
        if matches!(inst.op, Opcode::s_movrelsd_2_b32 | Opcode::v_movrelsd_2_b32 | Opcode::v_swaprel_b32) {
            return [0, 16].map(|offset| self.b.field(m0, offset, 10));
        }
        [Flags::RELATIVE_SRC, Flags::RELATIVE_DST].map(|flag| if inst.op.row().has(flag) { m0 } else { Value::ZERO })
    }

    /// The offsets from `base` that `offset` may equal, inside the register file.
    fn reach(&self, base: Operand, offset: Value) -> impl Iterator<Item = u16> + use<> {
        let end = if base.is_vgpr() { Operand::V0.0 + self.state.vgpr_count.min(256) } else { Operand::TTMP0.0 };
        let (known, possible) = (self.b.as_u32(offset), self.b.notes[offset.index()].maybe_set);
        let may_be = move |index: u32| known.map_or(index & !possible == 0, |known| index == known);
        (0..end.saturating_sub(base.0).max(1)).filter(move |&index| may_be(index.into()))
    }

    /// The register `offset` after `base`, through `read`. Past the end of its file, the hardware reads the first.
    pub fn read_relative(&mut self, base: Operand, offset: Value, read: fn(&mut Self, Operand) -> Value) -> Value {
        if offset == Value::ZERO {
            return read(self, base);
        }
        let reach = self.reach(base, offset);
        let mut result = read(self, if base.is_vgpr() { Operand::V0 } else { Operand(0) });
        for index in reach {
            let (picked, value) = (self.b.eq(offset, u32::from(index)), read(self, base.offset(index)));
            result = self.b.select(picked, value, result);
        }
        result
    }

    /// Writes the register `offset` after `base`, in `lanes` if it is a VGPR. Past the end, nothing is written.
    pub fn write_relative(&mut self, lanes: Value, base: Operand, offset: Value, value: Value) {
        for index in self.reach(base, offset) {
            let register = base.offset(index);
            let (picked, old) = (self.b.eq(offset, u32::from(index)), self.register(register));
            let new = self.b.select(picked, value, old);
            if base.is_vgpr() { self.write_lanes(lanes, register, new) } else { self.write(register, new) }
        }
    }

    /// Lifts `s_movrel*`.
    pub fn scalar_relative(&mut self, inst: &Inst) {
        let ([from, to], source) = (self.relative_offsets(inst), inst.src[0]);
        let mut words = self.read_pair(inst, source, inst.op.row().src[0]);
        let words = &mut words[..inst.dst_dwords().into()];
        if from != Value::ZERO {
            for (half, word) in (0..).zip(words.iter_mut()) {
                *word = self.read_relative(source.offset(half), from, Self::register);
            }
        }
        for (half, &word) in (0..).zip(words.iter()) {
            self.write_relative(Value::TRUE, inst.dst.offset(half), to, word);
        }
    }

    /// Lifts `v_swap_b32` and `v_swaprel_b32`.
    pub fn swap(&mut self, inst: &Inst) {
        let [from, to] = self.relative_offsets(inst);
        let places = [(inst.src[0], from), (inst.dst, to)];
        let values = places.map(|(base, offset)| self.read_relative(base, offset, Self::register));
        for ((base, offset), value) in places.into_iter().zip(values.into_iter().rev()) {
            self.write_relative(self.exec(), base, offset, value);
        }
    }
}
