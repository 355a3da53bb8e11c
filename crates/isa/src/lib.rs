//! What the hardware defines: instructions, descriptors and the state that a shader starts in.

pub mod descriptor;
pub mod format;
pub mod memory;
pub mod state;

pub use memory::GuestMemory;
pub use state::{Arch, WaveSize};
