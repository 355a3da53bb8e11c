//! The wave interpreter: it runs the lifter's wave program directly, with every lane, and needs no driver.
//!
//! Workgroups run one after another. Their waves take turns, so one may spin on what another writes. Registers and
//! shared memory that the hardware leaves undefined are 0.

mod compute;
mod draw;
mod group;
mod image;
mod lanes;
mod machine;
mod memory;
mod observe;
mod program;
mod wave;

use wavelift::GuestMemory;
use wavelift_capture::{Capture, Targets, Work};

pub(crate) use observe::{Sight, observe};
pub(crate) use wave::lanes_of;

use observe::Observer;
use program::Program;

/// The default for [`Options::step_limit`].
pub const STEP_LIMIT: u64 = 1 << 28;
/// The most waves that a dispatch may have.
pub const WAVE_LIMIT: u64 = 1 << 26;
/// The most memory that the values of one workgroup may take.
pub const STATE_LIMIT: u64 = 1 << 30;

/// How to interpret.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Run the program as it was lifted, neither folded nor simplified.
    pub literal: bool,
    /// Make each shader one loop over its blocks.
    pub dispatcher: bool,
    /// The most steps of one workgroup. An IR operation takes one for each lane that computes it, and an access more.
    pub step_limit: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self { literal: false, dispatcher: false, step_limit: STEP_LIMIT }
    }
}

/// Why the interpreter stopped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum Error {
    #[error(transparent)]
    Translate(#[from] wavelift::Error),
    #[error("{address:#x}: {instruction}: {cause}")]
    Fault { address: u64, instruction: String, cause: Fault },
    #[error("{what} is {value}, and the interpreter allows {limit}")]
    Limit { what: &'static str, value: u64, limit: u64 },
}

/// Why an instruction could not be executed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum Fault {
    #[error("a workgroup ran more than {0} steps: the shader may never end")]
    StepLimit(u64),
    #[error("an indirect branch went to code that the translation does not have")]
    Lost,
    #[error("the interpreter cannot execute {0:?} in this stage")]
    Unsupported(wavelift_ir::Op),
    #[error(transparent)]
    Image(#[from] crate::texture::ImageError),
}

fn within(what: &'static str, value: u64, limit: u64) -> Result<(), Error> {
    if value > limit { Err(Error::Limit { what, value, limit }) } else { Ok(()) }
}

/// Runs a capture, whose memory then holds the results.
pub fn run(capture: &mut Capture, options: &Options) -> Result<Targets, Error> {
    run_with(capture, options, Hooks::default())
}

/// Runs a capture that takes each page from `guest` when it is first touched.
pub(crate) fn run_mapping(capture: &mut Capture, guest: &dyn GuestMemory) -> Result<Targets, Error> {
    run_with(capture, &Options { literal: true, ..Options::default() }, Hooks { guest: Some(guest), observer: None })
}

/// What tools add to a run.
#[derive(Clone, Copy, Default)]
struct Hooks<'a> {
    observer: Option<Observer<'a>>,
    guest: Option<&'a dyn GuestMemory>,
}

fn run_with(capture: &mut Capture, options: &Options, hooks: Hooks<'_>) -> Result<Targets, Error> {
    let Capture { memory, work } = capture;
    match &*work {
        Work::Dispatch { shader, groups } => {
            let program = Program::translate(memory, shader, options, hooks)?;
            compute::dispatch(&program, memory, *groups)?;
            Ok(Targets::default())
        }
        Work::Draw { vertex, pixel, draw } => {
            let (vertex, pixel) = (
                Program::translate(memory, vertex, options, hooks)?,
                Program::translate(memory, pixel, options, hooks)?,
            );
            draw::draw(&vertex, &pixel, memory, draw)
        }
    }
}
