//! The options that choose an engine, and bound its time.

use std::time::Duration;

use anyhow::{Result, bail};
use clap::ValueEnum;
use wavelift_run::vulkan::{self, Device};
use wavelift_run::{debug, gpu, interp};

use crate::{Usage, note};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Engine {
    /// Recompile, and run on a Vulkan device.
    Vulkan,
    /// The wave interpreter, which needs no driver.
    Interp,
}

#[derive(clap::Args)]
pub struct Engines {
    /// The Vulkan device, counting from 0. Without this, a GPU is preferred.
    #[arg(long, value_name = "N")]
    pub device: Option<usize>,
    /// How long to wait for the Vulkan device.
    #[arg(long, value_name = "SECONDS", default_value_t = 8, value_parser = clap::value_parser!(u64).range(1..))]
    timeout: u64,
    /// How many operations the interpreter gives a workgroup.
    #[arg(long, value_name = "N", default_value_t = interp::STEP_LIMIT)]
    pub step_limit: u64,
}

impl Engines {
    pub fn open_device(&self) -> Result<Device, vulkan::Error> {
        #[cfg(unix)]
        leave_mesas_cache();
        let timeout = Duration::from_secs(self.timeout);
        let device = Device::open(vulkan::Options { device: self.device, timeout, ..vulkan::Options::from_env() })?;
        note(format_args!("engine: vulkan, on {}", device.name()));
        Ok(device)
    }

    /// The device to run on, or `None` for the interpreter. With no `engine`, it is a device if there is one.
    pub fn choose(&self, engine: Option<Engine>) -> Result<Option<Device>> {
        if engine == Some(Engine::Interp) {
            if self.device.is_some() {
                bail!(Usage("--device cannot be used with --engine interp".to_owned()));
            }
            note("engine: interp");
            return Ok(None);
        }
        match self.open_device() {
            Err(error @ vulkan::Error::Unavailable(_)) if engine.is_none() && self.device.is_none() => {
                note(format_args!("engine: interp, since {error}"));
                Ok(None)
            }
            device => Ok(Some(device?)),
        }
    }
}

/// Whether `error` is a time-out, after which the device is still running the shader.
pub fn left_device_busy(error: &anyhow::Error) -> bool {
    let cause = match error.downcast_ref() {
        Some(debug::Error::Device(cause)) => Some(cause),
        _ => error.downcast_ref(),
    };
    matches!(cause, Some(gpu::Error::Vulkan(vulkan::Error::Timeout(_))))
}

/// Starts again with Mesa's shader cache off, if lavapipe's vector width is chosen: it would get code for another.
#[cfg(unix)]
fn leave_mesas_cache() {
    use std::env::{args_os, current_exe, var_os};
    use std::os::unix::process::CommandExt;
    use std::process::Command;

    const DISABLE: &str = "MESA_SHADER_CACHE_DISABLE";
    if var_os("LP_NATIVE_VECTOR_WIDTH").is_some() && var_os(DISABLE).is_none_or(|value| value != "true") {
        let again = current_exe().map(|path| Command::new(path).args(args_os().skip(1)).env(DISABLE, "true").exec());
        note(format_args!("set {DISABLE}=true, or results may be wrong: {}", again.unwrap_or_else(|error| error)));
    }
}
