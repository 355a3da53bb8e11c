//! One dispatch or draw with its guest memory: read from a capture folder, or built from an AMDGPU code object.
//!
//! Files are untrusted. What this crate returns has passed [`Capture::validate`], so it is within [`limits`].

pub mod code_object;
mod error;
mod files;
mod json;
pub mod limits;
mod memory;
mod results;

use wavelift_isa::state::ShaderState;

pub use error::Error;
pub use files::{check_file_stem, read_file, read_text, write_files};
pub use memory::{Memory, Region};
pub use results::Targets;

/// A dispatch or a draw, as an emulator sees it.
#[derive(Clone, Debug, PartialEq)]
pub struct Capture {
    /// The guest's memory, code included.
    pub memory: Memory,
    /// What runs.
    pub work: Work,
}

/// What a capture runs.
#[derive(Clone, Debug, PartialEq)]
pub enum Work {
    /// A compute dispatch.
    Dispatch {
        /// The compute shader.
        shader: Shader,
        /// The workgroups in x, y and z.
        groups: [u32; 3],
    },
    /// A triangle list.
    Draw {
        /// The vertex shader.
        vertex: Shader,
        /// The pixel shader.
        pixel: Shader,
        /// The counts and the targets.
        draw: Draw,
    },
}

impl Work {
    /// The shaders, in pipeline order.
    pub fn shaders(&self) -> Vec<&Shader> {
        match self {
            Self::Dispatch { shader, .. } => vec![shader],
            Self::Draw { vertex, pixel, .. } => vec![vertex, pixel],
        }
    }
}

/// A shader and what it starts with.
#[derive(Clone, Debug, PartialEq)]
pub struct Shader {
    /// The first instruction.
    pub address: u64,
    /// The stage state.
    pub state: ShaderState,
    /// The words of the user SGPRs.
    pub user_sgprs: Vec<u32>,
}

/// A triangle list that is not indexed, and its targets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Draw {
    /// The width of the targets.
    pub width: u32,
    /// The height of the targets.
    pub height: u32,
    /// The vertices of an instance.
    pub vertices: u32,
    /// The instances.
    #[serde(default = "json::one")]
    pub instances: u32,
    /// The colour targets, each RGBA32F.
    #[serde(default = "json::one")]
    pub targets: u32,
    /// Whether there is a depth target.
    #[serde(default)]
    pub depth: bool,
}
