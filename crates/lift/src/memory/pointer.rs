//! FLAT, GLOBAL and SCRATCH: accesses through a pointer.

use wavelift_ir::Value;
use wavelift_isa::memory::Access;
use wavelift_isa::state::Stage;
use wavelift_isa::{Class, Family, Flags, Inst};
use wavelift_wave::Logic;

use super::{Place, Space, Words};
use crate::error::Lifted;
use crate::wave::{PRIVATE_APERTURE, SHARED_APERTURE, Wave};

impl Wave<'_> {
    pub(super) fn pointer_instruction(&mut self, inst: &Inst) -> Lifted {
        let (row, fields, [vaddr, data, saddr, _]) = (inst.op.row(), inst.flat(), inst.src);
        let coherent = matches!(row.class, Class::Load(..)) && (fields.cache.glc || fields.cache.dlc);
        let access = Access { coherent, displacement: fields.offset, ..Access::default() };
        let given = self.given_words(inst, data);
        let words = match row.family {
            Family::Scratch => {
                let base = self.register(if saddr.is_some() { saddr } else { vaddr });
                let operands = [self.exec(), self.displace(base, fields.offset)];
                self.transfer(row.class, Place::new(Space::Scratch, &operands), &given)
            }
            Family::Global => {
                let [lo, hi] = self.registers(if saddr.is_some() { saddr } else { vaddr });
                let offset = match saddr.is_some() {
                    _ if row.has(Flags::ADD_TID) => self.lane_dword(Value::ZERO),
                    true => self.register(vaddr),
                    false => Value::ZERO,
                };
                let operands = &[self.exec(), lo, hi, offset];
                self.transfer(row.class, Place { space: Space::Global, operands, access }, &given)
            }
            _ => {
                let address = self.registers(vaddr);
                self.flat_transfer(row.class, address, access, &given)
            }
        };
        self.deliver(inst, &words, fields.lds.then_some(fields.offset))
    }

    /// Sends each lane to the memory that its pointer is in. The displacement has no say in that.
    fn flat_transfer(&mut self, class: Class, [lo, hi]: [Value; 2], access: Access, given: &[Value]) -> Words {
        let has_lds = matches!(&self.state.stage, Stage::Compute(compute) if compute.lds_bytes > 0);
        let apertures =
            [(Space::Lds, SHARED_APERTURE, has_lds), (Space::Scratch, PRIVATE_APERTURE, self.state.scratch_bytes > 0)];
        let (mut rest, mut words) = (self.exec(), Words::new());
        let mut gather = |wave: &mut Self, inside: Value, loaded: Words| match words.is_empty() {
            true => words = loaded,
            false => words.iter_mut().zip(loaded).for_each(|(word, new)| *word = wave.b.select(inside, new, *word)),
        };
        let tests = apertures.map(|(space, aperture, exists)| {
            let inside = if exists { self.b.eq(hi, aperture) } else { Value::FALSE };
            rest = self.logic(Logic::AndNot, rest, inside);
            (space, inside)
        });
        if tests.iter().all(|&(_, inside)| inside != Value::TRUE) {
            let place = Place { space: Space::Global, operands: &[rest, lo, hi, Value::ZERO], access };
            let loaded = self.transfer(class, place, given);
            gather(self, rest, loaded);
        }
        for (space, inside) in tests.into_iter().filter(|&(_, inside)| inside != Value::FALSE) {
            let operands = [self.active_where(inside), self.displace(lo, access.displacement)];
            let loaded = self.transfer(class, Place::new(space, &operands), given);
            gather(self, inside, loaded);
        }
        words
    }
}
