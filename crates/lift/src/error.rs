//! Why a shader could not be lifted.

use wavelift_isa::{DecodeError, Inst};

/// A failure, with its place in the guest's code.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{address:#x}: {cause}")]
pub struct LiftError {
    /// The guest address.
    pub address: u64,
    /// The instruction there, if it decodes.
    pub inst: Option<Inst>,
    /// The words there, as far as they matter and are readable.
    pub words: Vec<u32>,
    /// What is wrong.
    pub cause: Cause,
}

/// What is wrong with an instruction.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    /// Control reaches memory that the reader does not have.
    #[error("control reaches an address that is not in guest memory")]
    Unreadable,
    /// The words are no instruction.
    #[error(transparent)]
    Decode(#[from] DecodeError),
    /// The instruction has no meaning in a user shader, or in this stage.
    #[error("{0}")]
    Refused(&'static str),
    /// The stage state is not one that the hardware can have.
    #[error("invalid stage state: {0}")]
    State(&'static str),
    /// Nothing says where an indirect branch goes.
    #[error("the targets of this indirect branch cannot be found; pass the user SGPRs or the possible call targets")]
    UnknownTargets,
    /// The shader is past a limit.
    #[error("the shader has more than {limit} {what}")]
    Limit {
        /// What is counted.
        what: &'static str,
        /// The most that is accepted.
        limit: usize,
    },
}

/// The result of lifting one instruction. The caller adds the place.
pub(crate) type Lifted<T = ()> = Result<T, Cause>;
