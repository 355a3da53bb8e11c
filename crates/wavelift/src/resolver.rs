//! The part of a shader that draws need.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use wavelift_ir::GuestPc;
use wavelift_isa::memory::ADDRESS_MASK;
use wavelift_isa::{Inst, ShaderState, decode};
use wavelift_lower::Host;
use wavelift_lower::resources::{Draw, Resolved, Resources};

use crate::{Cause, Error};

/// A shader without its program: enough to resolve, and to recognise its code. A cache stores it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Resolver {
    pub(crate) resources: Resources,
    /// The stage state that it was translated for.
    pub state: ShaderState,
    pub(crate) runs: Vec<Range<GuestPc>>,
    /// The words of the runs, one run after the other.
    pub(crate) words: Vec<u32>,
}

impl Resolver {
    /// See [`Shader::resolve`](crate::Shader::resolve).
    #[inline]
    pub fn resolve(&self, draw: &Draw<'_>, host: &Host, resolved: &mut Resolved) -> Result<(), Error> {
        let found = self.resources.resolve(draw, host, resolved);
        found.map_err(|error| self.error(draw.entry, error.pc(), Cause::Resolve(error)))
    }

    /// See [`Shader::code`](crate::Shader::code).
    pub fn code(&self) -> impl Iterator<Item = (i64, &[u32])> {
        let mut rest = &self.words[..];
        self.runs.iter().map_while(move |run| Some((4 * run.start, rest.split_off(..(run.end - run.start) as usize)?)))
    }

    pub(crate) fn instruction(&self, pc: GuestPc) -> Option<Inst> {
        self.code().find_map(|(offset, words)| {
            let words = words.get(usize::try_from(pc - offset / 4).ok()?..)?;
            decode(self.state.arch, self.state.wave_size, words).ok()
        })
    }

    /// The error `cause` at the guest instruction in position `pc` from `entry`.
    #[cold]
    pub(crate) fn error(&self, entry: u64, pc: GuestPc, cause: Cause) -> Error {
        let inst = self.instruction(pc);
        Error {
            address: entry.wrapping_add_signed(4 * pc) & ADDRESS_MASK,
            words: inst.map_or_else(Vec::new, |inst| inst.words[..inst.len.into()].to_vec()),
            disassembly: inst.map(|inst| inst.display(self.state.wave_size).to_string()),
            cause,
        }
    }
}
