//! The runner, through its public API.

mod instrumented;
mod raster;
mod texel;
mod texture;
mod vulkan;
