//! Runs a capture: on a Vulkan device, or in an interpreter that has its own texture unit and rasteriser.

pub mod debug;
pub mod gpu;
pub mod interp;
pub mod picture;
pub mod raster;
mod record;
pub mod texel;
pub mod texture;
pub mod vulkan;

pub use record::write_capture;
