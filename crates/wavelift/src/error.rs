//! The one error of all three steps.

use std::fmt;

use wavelift_isa::WaveSize;
use wavelift_lift::LiftError;
use wavelift_lower::resources::ResolveError;
use wavelift_lower::{Feature, LowerCause};
use wavelift_spirv::EmitError;

/// A failure, with its place in the guest's code. It displays as `0x1000: bf810000 s_endpgm: the cause`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Error {
    /// The guest address of the instruction to blame, or the entry address if there is none.
    pub address: u64,
    /// The words there, as far as they matter and are readable.
    pub words: Vec<u32>,
    /// The instruction in LLVM's syntax, if the words are one.
    pub disassembly: Option<String>,
    /// What is wrong.
    pub cause: Cause,
}

impl Error {
    #[cold]
    pub(crate) fn lifting(LiftError { address, inst, words, cause }: LiftError, wave_size: WaveSize) -> Self {
        let disassembly = inst.map(|inst| inst.display(wave_size).to_string());
        Self { address, words, disassembly, cause: Cause::Translate(cause) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}:", self.address)?;
        self.words.iter().try_for_each(|word| write!(f, " {word:08x}"))?;
        self.disassembly.iter().try_for_each(|text| write!(f, " {text}"))?;
        write!(f, "{} {}", if self.words.is_empty() { "" } else { ":" }, self.cause)
    }
}

/// What is wrong.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// The code or the stage state is not a valid shader, or is past a limit.
    #[error(transparent)]
    Translate(wavelift_lift::Cause),
    /// The resources of a draw cannot be found.
    #[error(transparent)]
    Resolve(ResolveError),
    /// The host lacks something that the shader cannot do without.
    #[error("the host lacks {}", .0.name())]
    MissingFeature(Feature),
    /// The shader cannot be mapped to this host.
    #[error(transparent)]
    Lower(LowerCause),
    /// SPIR-V cannot hold the result.
    #[error(transparent)]
    Emit(EmitError),
}

impl From<LowerCause> for Cause {
    fn from(cause: LowerCause) -> Self {
        match cause {
            LowerCause::Missing(feature) => Self::MissingFeature(feature),
            cause => Self::Lower(cause),
        }
    }
}

impl From<EmitError> for Cause {
    fn from(error: EmitError) -> Self {
        match error {
            EmitError::MissingFeature { feature, .. } => Self::MissingFeature(feature),
            error => Self::Emit(error),
        }
    }
}
