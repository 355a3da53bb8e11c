//! Finds where indirect branches go.
//!
//! In order of preference: the values that the scalar analysis allows; for a return, the places after the calls; the
//! address that the user SGPRs give now, which each draw must then bring again; and the functions whose addresses the
//! code refers to, with any that the caller names.

use wavelift_ir::{Class, Func, GuestPc};
use wavelift_isa::memory::ADDRESS_MASK;
use wavelift_isa::{Flow, GuestMemory};

use crate::flow::Code;
use crate::values::{MAX_CHOICES, Values};
use crate::walk::Indirect;
use crate::{Cause, LiftError, Options};

/// How far from the entry a number in a table may point and still be taken for a function's address.
const IMAGE_SPAN: u64 = 1 << 28;
/// `s_waitcnt 0`, with which the AMDGPU calling convention begins every function.
const PROLOGUE: u32 = 0xbf8c_0000;

pub(crate) struct Targets<'a> {
    pub code: &'a mut Code,
    pub memory: &'a dyn GuestMemory,
    pub options: &'a Options<'a>,
    /// The words of guest memory that targets were found in.
    pub tables: &'a mut Vec<(u64, u32)>,
}

impl Targets<'_> {
    /// Adds what the lifted `func` shows about a branch whose graph has the successors `known`. Says if any is new.
    pub fn find(&mut self, func: &Func, branch: &Indirect, known: &[GuestPc]) -> Result<bool, LiftError> {
        let (site, entry) = (self.code.pcs[branch.inst], self.code.entry);
        let is_jump = self.code.insts[branch.inst].flow() == Flow::JumpIndirect;
        let mut values = Values::new(func, entry, Some(self.memory), &[], &branch.guards);
        let targets = if let Some(targets) = self.evaluate(&mut values, branch) {
            self.tables.append(&mut values.read);
            targets
        } else if let Some(target) = self.pinned(func, branch) {
            self.code.sites.insert(site, crate::flow::Site { pinned: true, ..Default::default() });
            self.code.add_target(site, target);
            return Ok(true);
        } else if is_jump && !known.is_empty() {
            return Ok(false);
        } else if is_jump && !std::mem::replace(&mut self.code.sites.entry(site).or_default().returns, true) {
            return Ok(true);
        } else {
            self.functions()
        };
        if targets.is_empty() && known.is_empty() {
            return Err(self.code.error(branch.inst, Cause::UnknownTargets));
        }
        let new = targets.into_iter().filter(|target| !known.contains(target));
        Ok(new.fold(false, |grew, target| self.code.add_target(site, target) | grew))
    }

    fn position(&self, address: u64) -> GuestPc {
        ((address & ADDRESS_MASK) as i64 - self.code.entry as i64) >> 2
    }

    fn evaluate(&self, values: &mut Values<'_>, branch: &Indirect) -> Option<Vec<GuestPc>> {
        let lows = values.of(branch.target[0]).filter(|lows| !lows.is_empty())?;
        if let [lo] = lows[..]
            && let Some(&[hi]) = values.of(branch.target[1]).as_deref()
        {
            return Some(vec![self.position(lo | hi << 32)]);
        }
        // The halves are followed apart, so which upper half goes with which lower is lost: take the nearest.
        Some(lows.iter().map(|lo| GuestPc::from(lo.wrapping_sub(self.code.entry) as i32 >> 2)).collect())
    }

    /// The one target that the user SGPRs give, if they alone decide it.
    fn pinned(&self, func: &Func, branch: &Indirect) -> Option<GuestPc> {
        (func[func.resolve(branch.target[0])].class <= Class::Draw).then_some(())?;
        let mut values = Values::new(func, self.code.entry, Some(self.memory), self.options.user_sgprs, &[]);
        self.evaluate(&mut values, branch).filter(|targets| targets.len() == 1).map(|targets| targets[0])
    }

    /// The functions that the caller names, and those that the code refers to, itself or through tables of pointers.
    fn functions(&mut self) -> Vec<GuestPc> {
        let entry = self.code.entry;
        let mut found = self.options.call_targets.to_vec();
        let mut pointers: Vec<_> =
            self.code.references.iter().map(|&bytes| (entry.wrapping_add_signed(bytes), 2)).collect();
        let mut fuel = 4 * MAX_CHOICES;
        while let Some((address, levels)) = pointers.pop() {
            let mut words = [0; 2];
            if self.memory.read(address & ADDRESS_MASK & !3, &mut words) > 0 && words[0] == PROLOGUE {
                found.push(address);
                continue;
            }
            for at in (address & ADDRESS_MASK & !3..ADDRESS_MASK - 8).step_by(8).take(if levels > 0 { fuel } else { 0 })
            {
                let count = self.memory.read(at, &mut words);
                let pointer = u64::from(words[0]) | u64::from(words[1]) << 32;
                if count < 2 || pointer.abs_diff(entry) > IMAGE_SPAN || pointer == 0 {
                    break;
                }
                fuel -= 1;
                self.tables.extend([(at, words[0]), (at + 4, words[1])]);
                pointers.push((pointer, levels - 1));
            }
        }
        found.into_iter().map(|address| self.position(address)).collect()
    }
}
