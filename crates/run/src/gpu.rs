//! Runs a capture on a Vulkan device, as an emulator would: it binds only what resolve and the reflection say.

mod compile;
mod dispatch;
mod host;
mod loops;

use std::time::Duration;

use wavelift::Compiler;
use wavelift_capture::{Capture, Targets, Work};

pub use compile::Compiled;
pub use host::host;

use crate::vulkan::{self, Device};

/// How to recompile.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Make each shader one loop around a switch.
    pub dispatcher: bool,
    /// Keep whole waves together, even where lanes could run alone.
    pub keep_wave: bool,
}

/// What a run gives, beside what it writes to memory.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// What a draw rendered.
    pub targets: Targets,
    /// The time on the device, where it has timestamps.
    pub time: Option<Duration>,
}

/// Why a capture did not run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum Error {
    #[error(transparent)]
    Compile(#[from] wavelift::Error),
    #[error(transparent)]
    Vulkan(#[from] vulkan::Error),
    #[error(transparent)]
    Instrument(#[from] wavelift_trace::Error),
    #[error(
        "llvmpipe cut the shader's loops after 65535 iterations: the shader may never end. \
         If it does, run it in the interpreter or on a GPU"
    )]
    LoopsCut,
}

/// Runs a capture, whose memory then holds the results.
pub fn run(device: &Device, capture: &mut Capture, options: &Options) -> Result<Outcome, Error> {
    let Capture { memory, work } = capture;
    let mut compiler = Compiler::new();
    let mut compile = |shader: &wavelift_capture::Shader| {
        Compiled::new(&mut compiler, memory, shader, &host(device, shader.state.wave_size), options)
    };
    match &*work {
        Work::Dispatch { shader, groups } => {
            let compiled = compile(shader)?;
            dispatch::dispatch(device, memory, &compiled, *groups)
        }
        Work::Draw { vertex, .. } => {
            compile(vertex)?;
            Err(vulkan::Error::Inexpressible("draws".to_owned()).into())
        }
    }
}
