//! From a wave program to the program of one host invocation.

mod host;
mod program;

pub use host::{Feature, Features, Host};
pub use program::{Plan, Program};
