//! Guest code from its bytes to its results.

mod corpus;

/// One test for each file in `asm`.
mod asm {
    include!(concat!(env!("OUT_DIR"), "/asm.rs"));
}
