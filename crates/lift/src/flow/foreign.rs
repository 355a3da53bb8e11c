//! Tells code for another GPU generation from faulty code.
//!
//! Much of it decodes as something else, and so fails for a misleading cause: RDNA3's `s_waitcnt` is RDNA2's
//! `s_cbranch_execnz`.

use wavelift_isa::{DecodeError, GuestMemory, Inst, MAX_INST_WORDS, Opcode, ShaderState, decode};

use super::{Code, MAX_INSTRUCTIONS};
use crate::{Cause, LiftError};

/// `s_endpgm` from RDNA3 on.
const LATER_END: u32 = 0xbfb0_0000;

impl Code {
    /// `error`, unless the words that follow the entry are plainly of another generation.
    #[cold]
    pub(crate) fn explain(&self, memory: &dyn GuestMemory, state: &ShaderState, error: LiftError) -> LiftError {
        if matches!(error.cause, Cause::State(_) | Cause::Limit { .. }) {
            return error;
        }
        let (mut pc, mut foreign, mut words) = (0, Vec::new(), [0; MAX_INST_WORDS]);
        for _ in 0..MAX_INSTRUCTIONS {
            let count = memory.read(self.address(pc), &mut words).min(MAX_INST_WORDS);
            let decoded = decode(state.arch, state.wave_size, &words[..count]);
            match decoded {
                // Data may follow.
                Ok(Inst { op: Opcode::s_endpgm | Opcode::s_branch | Opcode::s_code_end, .. })
                | Err(DecodeError::Truncated) => break,
                Err(DecodeError::OtherGeneration(LATER_END, _)) => return self.missing(memory, state, pc),
                Err(DecodeError::OtherGeneration(..)) => foreign.push(pc),
                _ => {}
            }
            pc += decoded.map_or(1, |inst| inst.len.into());
        }
        // One such word could be the literal of a damaged instruction.
        if let [first, _, ..] = foreign[..] { self.missing(memory, state, first) } else { error }
    }
}
