//! Runs guest code on every engine and compares the results. `docs/testing.md` describes a test file.
//!
//! A generated test formats such a text for [`check`], or builds a capture with [`Dispatch`] and passes it to
//! [`expect`] or [`agree`]. A failure panics.

mod dispatch;
mod draw;
mod encodings;
mod engine;
mod expression;
mod native;
pub mod piglit;
mod script;
mod shapes;
mod tools;

pub use dispatch::{CODE_ADDRESS, Dispatch};
pub use draw::{Drawing, TRIANGLE};
pub use encodings::every_opcode_number;
pub use engine::{Engine, Results, agree, expect, with_device};
pub use native::{Native, NativeRun};
pub use script::{check, check_file};
pub use shapes::Shape;
pub use tools::{assemble, corpus, disassemble, skip, validate};

/// The little-endian bytes of `words`.
pub fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// The whole little-endian words of `bytes`.
pub fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}
