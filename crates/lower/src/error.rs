//! Why a shader could not be lowered for a host.

use wavelift_ir::GuestPc;

use crate::Feature;

/// A failure, with its place in the guest's code.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct LowerError {
    /// The guest instruction.
    pub pc: GuestPc,
    /// What is wrong.
    pub cause: LowerCause,
}

/// What stands in the way.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LowerCause {
    /// The host lacks something that the shader needs.
    #[error("the host lacks {}", .0.name())]
    Missing(Feature),
    /// The host's subgroup size is not one that Vulkan has.
    #[error("the subgroup size is {0}, and must be a power of two from 4 to 128")]
    SubgroupSize(u32),
    /// The host's workgroups have too little memory.
    #[error("the shader needs {needed} bytes of LDS, and the host's maxComputeSharedMemorySize is {limit}")]
    SharedMemory {
        /// The bytes that the module would declare.
        needed: u32,
        /// The host's limit.
        limit: u32,
    },
    /// The host's program is too large.
    #[error("the module would have more than {limit} {what}")]
    Limit {
        /// What there is too much of.
        what: &'static str,
        /// How much there may be.
        limit: usize,
    },
    /// The key does not belong here.
    #[error("the key was resolved for another shader")]
    ForeignKey,
    /// No host can do this.
    #[error("{0}")]
    Unsupported(&'static str),
}

/// The result of lowering one instruction. The caller adds the place.
pub(crate) type Lowered<T = ()> = Result<T, LowerCause>;
