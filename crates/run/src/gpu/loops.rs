//! On llvmpipe, a loop that runs too long ends silently. This makes it an error.

use std::borrow::Cow;

use wavelift_trace::{LOOPS_INTACT, watch_loops};

use super::Error;
use crate::vulkan::{Binding, Buffer, Descriptor, Device, vk};

/// A descriptor set that no emitted module uses, and that llvmpipe has.
const SET: u32 = 7;

/// The watch over the loops of one pipeline. It does nothing on other drivers.
pub struct LoopWatch<'d>(Option<Buffer<'d>>);

fn intact() -> Vec<u8> {
    LOOPS_INTACT.map(u32::to_ne_bytes).concat()
}

impl<'d> LoopWatch<'d> {
    pub fn new(device: &'d Device) -> Result<Self, Error> {
        Ok(Self(device.properties.is_llvmpipe().then(|| device.buffer(&intact())).transpose()?))
    }

    /// The module to run in place of `words`.
    pub fn instrument<'w>(&self, words: &'w [u32]) -> Result<Cow<'w, [u32]>, Error> {
        let watched = if self.0.is_some() { watch_loops(words, SET, 0)? } else { None };
        Ok(watched.map_or(Cow::Borrowed(words), Cow::Owned))
    }

    /// What the pipeline must also bind.
    pub fn binding(&self) -> Option<Binding<'_>> {
        let whole = self.0.as_ref().map(|buffer| Descriptor::Buffer(buffer, 0, buffer.size()))?;
        Some(Binding::new(SET, 0, vk::DescriptorType::STORAGE_BUFFER, whole))
    }

    /// After the run: an error if a loop was cut.
    pub fn check(&self) -> Result<(), Error> {
        match &self.0 {
            Some(buffer) if buffer.read()? != intact() => Err(Error::LoopsCut),
            _ => Ok(()),
        }
    }
}
