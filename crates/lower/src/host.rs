//! What the host's Vulkan device can do.

/// The capabilities of the device that a module is emitted for. The default is a desktop GPU with subgroup 32.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Host {
    /// The subgroup size that the pipeline will run with: a power of two from 4 to 128.
    pub subgroup_size: u32,
}

impl Default for Host {
    fn default() -> Self {
        Self { subgroup_size: 32 }
    }
}
