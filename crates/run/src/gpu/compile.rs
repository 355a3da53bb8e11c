//! The library's steps for one shader of a capture.

use wavelift::{Compiler, Draw, Host, Layout, Module, Resolved, Stage};
use wavelift_capture::{Memory, Shader};

use super::Options;
use crate::vulkan::{ShaderCode, vk};

/// A shader that has been through translate, resolve and emit.
#[derive(Debug)]
pub struct Compiled {
    /// The translation.
    pub shader: wavelift::Shader,
    /// What the capture binds.
    pub resolved: Resolved,
    /// The SPIR-V and its reflection.
    pub module: Module,
}

impl Compiled {
    /// Recompiles `shader` for `host`. It needs no device.
    pub fn new(
        compiler: &mut Compiler,
        memory: &Memory,
        shader: &Shader,
        host: &Host,
        &Options { dispatcher, keep_wave }: &Options,
    ) -> Result<Self, wavelift::Error> {
        let user_sgprs = &shader.user_sgprs[..];
        let options = wavelift::Options { dispatcher, keep_wave, user_sgprs, ..Default::default() };
        let (draw, mut resolved) = (Draw { entry: shader.address, user_sgprs, memory }, Resolved::default());
        let shader = compiler.translate(memory, shader.address, &shader.state, &options)?;
        shader.resolve(&draw, host, &mut resolved)?;
        let module = compiler.emit(&shader, &resolved.key, host, &Layout::default())?;
        Ok(Self { shader, resolved, module })
    }

    /// The pipeline stage for `words`, which are this module or an instrumented form of it.
    pub fn stage<'a>(&self, words: &'a [u32]) -> ShaderCode<'a> {
        let stage = match self.shader.state().stage {
            Stage::Compute(_) => vk::ShaderStageFlags::COMPUTE,
            Stage::Vertex(_) => vk::ShaderStageFlags::VERTEX,
            Stage::Pixel(_) => vk::ShaderStageFlags::FRAGMENT,
        };
        let subgroup_size = self.module.reflection.subgroup_size;
        let full_subgroups = subgroup_size.is_some() && stage == vk::ShaderStageFlags::COMPUTE;
        ShaderCode { subgroup_size, full_subgroups, ..ShaderCode::new(stage, words) }
    }
}
