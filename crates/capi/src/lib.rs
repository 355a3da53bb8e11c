//! wavelift's C ABI. `include/wavelift.h` is generated from it, and `preamble.h` has the rules that all calls share.
#![allow(unsafe_code, reason = "this is the C ABI")]
#![allow(clippy::missing_safety_doc, reason = "the header's preamble states the one contract")]

mod capture;
mod error;
mod host;
mod module;
mod pointers;
mod state;
mod steps;
mod tables;

pub use capture::*;
pub use error::*;
pub use host::*;
pub use module::*;
pub use state::*;
pub use steps::*;
pub use tables::*;
