//! Guest code from its bytes to its results.

mod alu;
mod corpus;
mod debugger;
mod draws;
mod hosts;
mod images;
mod limits;
mod opcodes;
mod piglit;
mod stated;

/// One test for each file in `asm`.
mod asm {
    include!(concat!(env!("OUT_DIR"), "/asm.rs"));
}
