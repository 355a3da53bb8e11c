//! Runs a capture on a Vulkan device, as an emulator would: it binds only what resolve and the reflection say.

mod bind;
mod compile;
mod host;
mod loops;
mod memory;
mod textures;
mod work;

use std::time::Duration;

use wavelift::{DrawOptions, Features, Probes};
use wavelift_capture::{Capture, Targets};

pub use compile::Compiled;
pub use host::host;
pub(crate) use host::host_of;
pub use work::Prepared;

use crate::vulkan::{self, Device};

/// How to recompile and run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Make each shader one loop over its blocks.
    pub dispatcher: bool,
    /// Keep whole waves together, even where lanes could run alone.
    pub keep_wave: bool,
    /// Features of the device to do without.
    pub without: Features,
    /// What the modules show to a debugger.
    pub probes: Probes,
    /// The state around a draw's shaders.
    pub draw: DrawOptions,
    /// Whether a draw is a rectangle list.
    pub rectangles: bool,
    /// How often to run the work, for its time. Each run starts with the memory that the last left.
    pub repeats: u32,
}

/// What a run gives, beside what it writes to memory.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// What a draw rendered.
    pub targets: Targets,
    /// The least time on the device, where it has timestamps.
    pub time: Option<Duration>,
    /// The driver's time to make the pipeline.
    pub pipeline_time: Duration,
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
    #[error(transparent)]
    Pages(#[from] wavelift::PageError),
    #[error("an indirect branch went to code that the translation does not have")]
    LostBranch,
    #[error("the shaders still computed new descriptors after {0} runs")]
    Descriptors(u32),
}

/// Runs a capture, whose memory then holds the results.
pub fn run(device: &Device, capture: &mut Capture, options: &Options) -> Result<Outcome, Error> {
    Prepared::new(device, capture, options)?.run(&mut capture.memory, &[])
}
