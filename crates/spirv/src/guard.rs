//! Puts masked instructions under `if (mask)`.
//!
//! Accesses under one mask share an `if`. Its body waits in a buffer of its own, so that the arithmetic between them,
//! which all lanes compute, can be written ahead of it. Results leave through phis, and are 0 where it was skipped.

use std::mem;

use spirv::Op as S;
use wavelift_ir::{Traits, Ty, Value};

use crate::EmitError;
use crate::module::{Id, Module, Type};
use crate::values::Kind;
use crate::writer::Writer;

#[derive(Debug, Default)]
pub struct Guard {
    /// The mask of the open guard.
    mask: Option<Value>,
    /// Its body, which has no label yet, with its first and its last block.
    code: Vec<u32>,
    first: Id,
    last: Id,
    /// The slots that it defines.
    results: Vec<(usize, Ty)>,
}

impl Guard {
    pub fn reset(&mut self) {
        self.mask = None;
        self.code.clear();
        self.results.clear();
    }
}

impl Module {
    /// Ends the block with a branch to `taken` if `condition` holds, and else to the merge block, which it returns.
    fn begin_if(&mut self, condition: Id, taken: Id) -> Id {
        let merge = self.fresh();
        self.effect(S::SelectionMerge, &[merge, 0]);
        self.terminate(S::BranchConditional, &[condition, taken, merge]);
        self.label(taken);
        merge
    }

    /// `condition ? body() : 0`, as a branch. With [`Type::VOID`], there is no result.
    pub fn when(&mut self, condition: Id, ty: Type, body: impl FnOnce(&mut Self) -> Id) -> Id {
        let (header, taken) = (self.block, self.fresh());
        let merge = self.begin_if(condition, taken);
        let (value, last) = (body(self), self.block);
        self.terminate(S::Branch, &[merge]);
        self.label(merge);
        if ty == Type::VOID {
            return 0;
        }
        let zero = self.shared_constant(S::ConstantNull, ty, &[]);
        self.op(S::Phi, ty, &[value, last, zero, header])
    }

    /// `condition ? arm(true) : arm(false)`, as a branch. With [`Type::VOID`], there is no result.
    pub fn either(&mut self, condition: Id, ty: Type, mut arm: impl FnMut(&mut Self, bool) -> Id) -> Id {
        let (labels, merge) = ([self.fresh(), self.fresh()], self.fresh());
        self.effect(S::SelectionMerge, &[merge, 0]);
        self.terminate(S::BranchConditional, &[condition, labels[0], labels[1]]);
        let edges = labels.map(|label| {
            self.label(label);
            let edge = [arm(self, label == labels[0]), self.block];
            self.terminate(S::Branch, &[merge]);
            edge
        });
        self.label(merge);
        if ty == Type::VOID { 0 } else { self.op(S::Phi, ty, edges.as_flattened()) }
    }

    /// A loop that carries `N` values. `body` gives their next values, which are returned, and whether to go on.
    pub fn repeat<const N: usize>(
        &mut self,
        first: [(Type, Id); N],
        body: impl FnOnce(&mut Self, [Id; N]) -> ([Id; N], Id),
    ) -> [Id; N] {
        let (entry, [header, start, latch, merge]) = (self.block, [(); 4].map(|()| self.fresh()));
        self.terminate(S::Branch, &[header]);
        self.label(header);
        let (phis_at, phis) = (self.code.len(), first.map(|(ty, id)| self.op(S::Phi, ty, &[id, entry, id, latch])));
        self.effect(S::LoopMerge, &[merge, latch, 0]);
        self.terminate(S::Branch, &[start]);
        self.label(start);
        let (next, again) = body(self, phis);
        next.iter().enumerate().for_each(|(index, &id)| self.code[phis_at + 7 * index + 5] = id);
        self.terminate(S::Branch, &[latch]);
        self.label(latch);
        self.terminate(S::BranchConditional, &[again, header, merge]);
        self.label(merge);
        next
    }
}

impl Writer<'_> {
    /// Writes a live instruction inside, ahead of or after the open guard. One that reads other lanes has no guard.
    #[inline]
    pub fn place(&mut self, at: Value) -> Result<(), EmitError> {
        let traits = self.func[at].op.traits();
        if traits.has(Traits::ALU) && self.guard.mask.is_none() {
            self.alu(at);
            return Ok(());
        }
        let mask = (traits.has(Traits::MASKED) && !traits.has_either(Traits::QUAD, Traits::CROSS))
            .then(|| self.func.args(at)[0])
            .filter(|&mask| mask != Value::TRUE);
        if self.guard.mask.is_some() && self.guard.mask != mask && !(traits.has(Traits::ALU) && self.can_hoist(at)) {
            self.close_guard();
        }
        match mask {
            Some(mask) => self.guarded(at, mask),
            None => self.instruction(at),
        }
    }

    fn can_hoist(&self, at: Value) -> bool {
        self.func.args(self.reader(at)).iter().all(|&operand| !self.values.slots[self.slot_of(operand)].guarded)
    }

    fn swap_with_guard(&mut self) {
        mem::swap(&mut self.module.code, &mut self.guard.code);
        mem::swap(&mut self.module.block, &mut self.guard.last);
    }

    #[inline(never)]
    fn guarded(&mut self, at: Value, mask: Value) -> Result<(), EmitError> {
        if self.guard.mask.replace(mask).is_none() {
            self.guard.first = self.fresh();
            self.guard.last = self.guard.first;
        }
        let (mark, first_word) = (self.values.mark(), self.values.slots.len());
        self.swap_with_guard();
        self.instruction(at)?;
        self.swap_with_guard();
        self.values.forget(mark);
        let (slots, ty) = match self.func[at].ty {
            Ty::Void => return Ok(()),
            Ty::Tuple => (first_word..self.values.slots.len(), Ty::B32),
            ty => (at.index()..at.index() + 1, ty),
        };
        for slot in slots {
            self.values.slots[slot].guarded = true;
            self.guard.results.push((slot, ty));
        }
        Ok(())
    }

    #[inline(never)]
    fn close_guard(&mut self) {
        let Some(mask) = self.guard.mask else { return };
        let (condition, header) = (self.bool(mask), self.block);
        let merge = self.module.begin_if(condition, self.guard.first);
        self.module.code.append(&mut self.guard.code);
        self.terminate(S::Branch, &[merge]);
        self.label(merge);
        for index in 0..self.guard.results.len() {
            let (slot, ty) = self.guard.results[index];
            for kind in [Kind::Uint, Kind::Float] {
                if let id @ 1.. = self.values.slots[slot].ids[kind as usize] {
                    let (zero, ty) = (self.constant_of(ty, kind, 0), self.type_of(ty, kind));
                    let phi = self.module.op(S::Phi, ty, &[id, self.guard.last, zero, header]);
                    self.values.slots[slot].ids[kind as usize] = phi;
                }
            }
            self.values.slots[slot].guarded = false;
        }
        self.guard.reset();
    }
}
