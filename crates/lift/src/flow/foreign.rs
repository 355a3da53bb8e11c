//! Tells code for another GPU generation from faulty code.
//!
//! Much of it decodes as something else, and so fails for a misleading cause: RDNA3's `s_waitcnt` is RDNA2's
//! `s_cbranch_execnz`.

use wavelift_isa::{DecodeError, Flow, GuestMemory, MAX_INST_WORDS, ShaderState, decode};

use super::{Code, MAX_INSTRUCTIONS};
use crate::{Cause, LiftError};

/// `s_endpgm` from RDNA3 on.
const LATER_END: u32 = 0xbfb0_0000;

impl Code {
    /// `error`, unless the words that follow the entry are plainly of another generation.
    #[cold]
    pub(crate) fn explain(&self, memory: &dyn GuestMemory, state: &ShaderState, error: LiftError) -> LiftError {
        if matches!(
            error.cause,
            Cause::State(_) | Cause::Limit { .. } | Cause::Decode(DecodeError::OtherGeneration(..))
        ) {
            return error;
        }
        let (mut pc, mut first, mut words) = (0, None, [0; MAX_INST_WORDS]);
        for _ in 0..MAX_INSTRUCTIONS {
            let count = memory.read(self.address(pc), &mut words).min(MAX_INST_WORDS);
            match decode(state.arch, state.wave_size, &words[..count]) {
                Ok(inst) if matches!(inst.flow(), Flow::End | Flow::Jump { .. }) => break,
                Ok(inst) => pc += i64::from(inst.len),
                Err(DecodeError::Truncated) => break,
                // One such word could be the literal of a damaged instruction.
                Err(DecodeError::OtherGeneration(word, _)) if word == LATER_END || first.is_some() => {
                    return self.missing(memory, state, first.unwrap_or(pc));
                }
                Err(DecodeError::OtherGeneration(..)) => (first, pc) = (Some(pc), pc + 1),
                Err(_) => pc += 1,
            }
        }
        error
    }
}
