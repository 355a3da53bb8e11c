//! Why a module or a buffer was refused.

use thiserror::Error;

/// A module cannot be transformed. `at` is an offset in words from the start of the module.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum Error {
    #[error("not SPIR-V: {0} bytes is not a whole number of words")]
    Length(usize),
    #[error("not SPIR-V: the five-word header with the magic number 0x07230203 is missing")]
    Header,
    #[error("SPIR-V version {0:#010x} is not one of 1.0 to 1.6")]
    Version(u32),
    #[error("the instruction at word {at} has no length, or runs past the end of the module")]
    Truncated { at: usize },
    #[error("the instruction at word {at} lacks an operand")]
    MissingOperand { at: usize },
    #[error("the instruction at word {at} defines %{id}, which is already defined or outside the id bound")]
    BadResult { at: usize, id: u32 },
    #[error("the instruction at word {at} uses %{id}, which is not {expected}")]
    BadOperand { at: usize, id: u32, expected: &'static str },
    #[error("the instruction at word {at} is out of place")]
    Misplaced { at: usize },
    #[error("the module ends inside a function")]
    Unterminated,
    #[error("the module has no entry point")]
    NoEntryPoint,
    #[error("entry point `{entry}` is a {model} shader, but {needs}")]
    Stage { entry: String, model: String, needs: &'static str },
    #[error("the module already uses set {set}, binding {binding}; choose another for the trace buffer")]
    BindingInUse { set: u32, binding: u32 },
    #[error("input `{0}` is too large to mirror, or has a type that cannot be taken apart")]
    Unmirrorable(String),
    #[error("the module or its result passes the limit of {0}")]
    TooLarge(&'static str),
}

/// A buffer cannot be decoded.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum DecodeError {
    #[error("the buffer has {found} words, but its header and records take {needed}")]
    Short { found: usize, needed: usize },
    #[error("the buffer was written by another module than the one that this map describes")]
    OtherModule,
    #[error("the record at word {at} of the buffer is damaged")]
    BadRecord { at: usize },
    #[error("the map is damaged: {0}")]
    BadMap(&'static str),
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;
