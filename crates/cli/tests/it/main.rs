//! The command, as a user calls it.

mod batch;
mod compile;
mod debugger;
mod disasm;
mod inspect;
mod run;
mod shell;
