//! Recompiles AMD RDNA2 shader machine code to Vulkan SPIR-V, with the hardware's results on any subgroup size.
//!
//! | step | how often | result |
//! | --- | --- | --- |
//! | [`Compiler::translate`] | once a shader | an immutable [`Shader`], which threads can share |
//! | [`Shader::resolve`] | every draw | what to bind, and a [`Key`], in a [`Resolved`] |
//! | [`Compiler::emit`] | once a key | a [`Module`]: SPIR-V and its [`Reflection`] |
//!
//! Nothing is global, logged or random: each result depends on the arguments alone.
//!
//! ```
//! use wavelift::descriptor::BufferDescriptor;
//! use wavelift::*;
//!
//! // v_lshlrev_b32 v1, 2, v0; buffer_store_dword v0, v1, s[0:3], 0 offen; s_endpgm
//! let memory = Words { address: 0x1000, words: &[0x3402_0082, 0xe070_1000, 0x8000_0001, 0xbf81_0000] };
//! let stage = Stage::Compute(ComputeState::new([64, 1, 1]));
//! let state = ShaderState { user_sgpr_count: 4, ..ShaderState::new(WaveSize::Wave64, stage) };
//! let (mut compiler, host) = (Compiler::new(), Host::default());
//! let shader = compiler.translate(&memory, 0x1000, &state, &Options::default())?;
//!
//! let draw = Draw { entry: 0x1000, user_sgprs: &BufferDescriptor::raw(0x8000, 256).0, memory: &memory };
//! let mut resolved = Resolved::default();
//! shader.resolve(&draw, &host, &mut resolved)?;
//! assert!(resolved.buffers[0].address == 0x8000 && resolved.buffers[0].usage.written);
//!
//! let module = compiler.emit(&shader, &resolved.key, &host, &Layout::default())?;
//! assert_eq!(module.reflection.plan, Plan::PerLane);
//! assert_eq!(module.reflection.bindings.list[0].resource, Resource::Buffer(0));
//! # Ok::<(), Error>(())
//! ```

mod compiler;
mod error;
mod reflection;
mod resolver;
mod shader;

pub use compiler::{Compiler, Module};
pub use error::{Cause, Error};
pub use reflection::{Obstacle, Reflection};
#[doc(hidden)]
pub use resolver::Resolver;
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
