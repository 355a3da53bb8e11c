//! Recompiles AMD RDNA2 shader machine code to Vulkan SPIR-V, with the hardware's results on any subgroup size.
//!
//! | step | how often | result |
//! | --- | --- | --- |
//! | [`Compiler::translate`] | once a shader | an immutable [`Shader`], which threads can share |
//! | [`Shader::resolve`] | every draw | what to bind, and a [`Key`], in a [`Resolved`] |
//! | [`Compiler::emit`] | once a key | a [`Module`]: SPIR-V and its [`Reflection`] |
//!
//! Nothing is global, logged or random: each result depends on the arguments alone.

mod compiler;
mod error;
mod reflection;
mod shader;

pub use compiler::{Compiler, Module};
pub use error::{Cause, Error};
pub use reflection::{Obstacle, Reflection};
pub use shader::Shader;
pub use wavelift_isa::memory::{GuestMemory, Words};
pub use wavelift_isa::state::{Arch, ComputeState, PixelState, ShaderState, Stage, VertexState, WaveSize};
pub use wavelift_isa::{ComputeRegisters, PixelRegisters, VertexRegisters, descriptor, format};
pub use wavelift_lift::{Options, Probes};
pub use wavelift_lower::resources::{Binding, Bindings, DescriptorType, Layout, Resource};
pub use wavelift_lower::resources::{Buffer, BufferLimits, Draw, Image, Key, ResolveError, Resolved, Sampler, Usage};
pub use wavelift_lower::resources::{
    DescriptorTable, MissReport, PageError, PageTable, SamplerUse, View, ViewRole, Wanted,
};
pub use wavelift_lower::{ColorTarget, DrawOptions, Interface, Linkage, NumberType, Unclipped};
pub use wavelift_lower::{Feature, Features, Host, Plan};
pub use wavelift_spirv::{FloatBehaviour, FloatLimit, RectangleStages};
