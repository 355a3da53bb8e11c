//! A small owner of Vulkan 1.3 objects that runs SPIR-V with a list of bindings. The driver is loaded at run time.
//!
//! Sizes, formats and counts are checked against the device, since they come from guest descriptors. SPIR-V is not:
//! it must be valid and match its bindings. Every call waits for its work, and images stay in the `GENERAL` layout.

#![allow(unsafe_code, reason = "these are the Vulkan calls")]

mod arguments;
mod buffer;
mod commands;
mod device;
mod features;
mod image;
mod instance;
mod multisample;
mod pipeline;
mod sampler;

use std::time::Duration;

pub use arguments::{Arguments, Binding, Descriptor};
pub use ash::vk;
pub use buffer::{Buffer, BufferView};
pub use device::{Device, Options, Properties};
pub use features::Features;
pub use image::{Image, ImageUse, ImageView};
pub use instance::device_names;
pub use pipeline::{Attachments, ComputePipeline, GraphicsPipeline, ShaderCode};
pub use sampler::Sampler;
pub use wavelift::SamplerUse;

/// Why Vulkan could not do something.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum Error {
    #[error("there is no Vulkan 1.3 device: {0}")]
    Unavailable(String),
    #[error("there is no Vulkan device {index}; counting from 0, the devices are {names:?}")]
    NoSuchDevice { index: usize, names: Vec<String> },
    #[error("the Vulkan device lacks {0}")]
    Lacks(String),
    #[error("{what} is {value}, and the Vulkan device allows {limit}")]
    Limit { what: &'static str, value: u64, limit: u64 },
    #[error("Vulkan cannot express {0}")]
    Inexpressible(String),
    #[error(transparent)]
    Image(#[from] crate::texture::ImageError),
    #[error("{call} failed with {result:?}")]
    Call { call: &'static str, result: vk::Result },
    #[error("the device did not finish in {0:?}: the shader may never end")]
    Timeout(Duration),
    #[error("the validation layer gave {count} messages, starting with: {first}")]
    Validation { count: usize, first: String },
}

type Result<T> = std::result::Result<T, Error>;

/// The host for shaders of the size `wave` on the caller's own device, from what `physical` supports.
///
/// `extensions` are those that the device was created with. Clear any feature that it was created without.
///
/// # Safety
///
/// `physical` must belong to `instance`, and both must be of Vulkan 1.3 or later.
pub unsafe fn query_host(
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
    extensions: &[&std::ffi::CStr],
    wave: wavelift::WaveSize,
) -> wavelift::Host {
    let features = Features::supported(instance, physical, |name| extensions.contains(&name));
    crate::gpu::host_of(&Properties::query(instance, physical), &features, wave)
}

fn failed(call: &'static str) -> impl FnOnce(vk::Result) -> Error {
    move |result| Error::Call { call, result }
}

pub(crate) fn within(what: &'static str, value: impl Into<u64>, limit: impl Into<u64>) -> Result<()> {
    let (value, limit) = (value.into(), limit.into());
    if value > limit { Err(Error::Limit { what, value, limit }) } else { Ok(()) }
}

/// Ends the process after [`Error::Timeout`], without the exit handlers that would unload a driver that is still busy.
pub fn exit_past_driver(status: i32) -> ! {
    // SAFETY: it only ends the process.
    unsafe { libc::_exit(status) }
}

pub(crate) fn require(present: bool, feature: &str) -> Result<()> {
    if present { Ok(()) } else { Err(Error::Lacks(feature.to_owned())) }
}
