//! `wavelift run`.

use std::borrow::Cow;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::ValueEnum;
use wavelift_capture::write_files;
use wavelift_run::vulkan::{self, Device};
use wavelift_run::{gpu, interp, picture};

use crate::input::Source;
use crate::launch::Launch;
use crate::{Usage, note};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Engine {
    /// Recompile, and run on a Vulkan device.
    Vulkan,
    /// The wave interpreter, which needs no driver.
    Interp,
}

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    source: Source,
    /// The folder for each region that was written, and for a draw's targets.
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Without this: Vulkan where there is a device, else the interpreter.
    #[arg(long)]
    engine: Option<Engine>,
    /// The Vulkan device, counting from 0. Without this, a GPU is preferred.
    #[arg(long, value_name = "N")]
    device: Option<usize>,
    /// Make each shader one loop around a switch, whatever its structure.
    #[arg(long)]
    dispatcher: bool,
    /// How long to wait for the Vulkan device.
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u64).range(1..))]
    timeout: u64,
    /// How many operations the interpreter gives a workgroup.
    #[arg(long, value_name = "N", default_value_t = interp::STEP_LIMIT)]
    step_limit: u64,
    #[command(flatten)]
    launch: Launch,
}

impl Arguments {
    /// The device to run on, or `None` for the interpreter.
    fn open_device(&self) -> Result<Option<Device>> {
        if self.engine == Some(Engine::Interp) {
            note("engine: interp");
            return Ok(None);
        }
        let timeout = Duration::from_secs(self.timeout);
        match Device::open(vulkan::Options { device: self.device, timeout, ..vulkan::Options::from_env() }) {
            Ok(device) => {
                note(format_args!("engine: vulkan, on {}", device.name()));
                Ok(Some(device))
            }
            Err(error @ vulkan::Error::Unavailable(_)) if self.engine.is_none() && self.device.is_none() => {
                note(format_args!("engine: interp, since {error}"));
                Ok(None)
            }
            Err(error) => Err(error.into()),
        }
    }
}

pub fn main(arguments: Arguments, out: &mut impl Write) -> Result<()> {
    if arguments.engine == Some(Engine::Interp) && arguments.device.is_some() {
        bail!(Usage("--device cannot be used with --engine interp".to_owned()));
    }
    let (source, dispatcher, step_limit) = (&arguments.source, arguments.dispatcher, arguments.step_limit);
    let mut capture = arguments.launch.capture(source.load()?, source.selection.kernel.as_deref())?;
    let targets = match arguments.open_device()? {
        Some(device) => gpu::run(&device, &mut capture, &gpu::Options { dispatcher, ..Default::default() })?.targets,
        None => interp::run(&mut capture, &interp::Options { dispatcher, step_limit, ..Default::default() })?,
    };
    let mut files = capture.memory.result_files(&targets);
    files.extend(picture::png_files(&targets)?.into_iter().map(|(name, bytes)| (name, Cow::Owned(bytes))));
    write_files(&arguments.out, &files)?;
    if files.is_empty() {
        note("the shader wrote no memory");
    }
    Ok(files.iter().try_for_each(|(name, _)| writeln!(out, "{}", arguments.out.join(name).display()))?)
}

/// Whether `error` is a time-out, after which the device is still running the shader.
pub fn left_device_busy(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(gpu::Error::Vulkan(vulkan::Error::Timeout(_))))
}
