//! The runner, through its public API.

mod raster;
mod texel;
mod texture;
mod vulkan;
