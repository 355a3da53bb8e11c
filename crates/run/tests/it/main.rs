//! The runner, through its public API.

mod instrumented;
mod instrumented_corpus;
mod raster;
mod texel;
mod texture;
mod vulkan;
