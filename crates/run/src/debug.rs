//! The debugger for guest code: the steps of one wave, and the first instruction on which the engines differ.

mod accuracy;
mod diff;
mod guide;
mod records;
mod streams;
mod trace;

use wavelift_isa::Operand;

pub use diff::{Difference, Verdict, diff};
pub use guide::Culprit;
pub use trace::{Pick, Request, Step, Trace, Write, trace_device, trace_interpreter};

use crate::{gpu, interp};

/// Why the debugger has no answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum Error {
    #[error(transparent)]
    Interpreter(#[from] interp::Error),
    #[error(transparent)]
    Device(#[from] gpu::Error),
    #[error("the capture has no {0} shader")]
    NoStage(&'static str),
    #[error("no lane ran as {0}")]
    NoLane(Pick),
    #[error("{pick} ran {count} times, so the occurrences are 0 to {}", count - 1)]
    NoOccurrence { pick: Pick, count: usize },
    #[error("comparing the engines would record {0} MiB, and the limit is {limit}", limit = streams::MOST_BYTES >> 20)]
    TooLong(u64),
}

fn register_name(register: Operand) -> String {
    if register == Operand::SCC { "scc".to_owned() } else { register.display(1).to_string() }
}

/// EXEC after `word` has been written to `register`.
fn follow_exec(exec: u64, register: Operand, word: u32, lanes: usize) -> u64 {
    match register {
        Operand::EXEC_LO => exec >> 32 << 32 | u64::from(word),
        Operand::EXEC_HI if lanes == 64 => exec & 0xffff_ffff | u64::from(word) << 32,
        _ => exec,
    }
}
