//! The library's steps for one shader of a capture.

use wavelift::{Bindings, Compiler, Draw, Host, Layout, Module, Resolved, Resource, Stage};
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
        &Options { dispatcher, keep_wave, probes, draw: draw_options, .. }: &Options,
    ) -> Result<Self, wavelift::Error> {
        let user_sgprs = &shader.user_sgprs[..];
        let options = wavelift::Options { dispatcher, keep_wave, probes, user_sgprs, ..Default::default() };
        let draw = Draw { entry: shader.address, user_sgprs, memory: &memory.with_zeros() };
        let mut resolved = Resolved::default();
        let shader = compiler.translate(memory, shader.address, &shader.state, &options)?;
        shader.resolve(&draw, host, &mut resolved)?;
        resolved.key.draw = draw_options;
        let module = compiler.emit(&shader, &resolved.key, host, &Self::layout(&shader.state().stage))?;
        Ok(Self { shader, resolved, module })
    }

    /// The two stages of a draw have a set each, and share the 128 bytes of push constants that every device has.
    pub fn layout(stage: &Stage) -> Layout {
        match stage {
            Stage::Compute(_) => Layout::default(),
            Stage::Vertex(_) => Layout { push_bytes: 64, ..Layout::default() },
            Stage::Pixel(_) => Layout { set: 1, push_offset: 64, push_bytes: 64, ..Layout::default() },
        }
    }

    pub(super) fn bindings(&self) -> &Bindings {
        &self.module.reflection.bindings
    }

    pub(super) fn follows_pointers(&self) -> bool {
        self.bindings().find(Resource::PageTable).is_some()
    }

    /// `resource`, with a number that tells this shader's from another's unless they share it.
    pub(super) fn owner(&self, resource: Resource) -> (Resource, u32) {
        (resource, if resource == Resource::Constants { self.bindings().layout.set } else { 0 })
    }

    /// Marks the regions that it may write, even if their bytes stay the same. Through pointers, that is all of them.
    pub(super) fn mark_written(&self, memory: &mut Memory) {
        if self.bindings().writes_pages {
            memory.mark_written(0, u64::MAX);
        }
        for buffer in self.resolved.buffers.iter().filter(|buffer| buffer.usage.written) {
            memory.mark_written(buffer.descriptor.base(), buffer.size.min(1).into());
        }
        for image in self.resolved.images.iter().filter(|image| image.usage.written && !image.descriptor.is_null()) {
            memory.mark_written(image.descriptor.base(), 1);
        }
    }

    /// The pipeline stage for `words`, which are this module or an instrumented form of it.
    pub fn stage<'a>(&self, words: &'a [u32]) -> ShaderCode<'a> {
        let stage = match self.shader.state().stage {
            Stage::Compute(_) => vk::ShaderStageFlags::COMPUTE,
            Stage::Vertex(_) => vk::ShaderStageFlags::VERTEX,
            Stage::Pixel(_) => vk::ShaderStageFlags::FRAGMENT,
        };
        let reflection = &self.module.reflection;
        let (subgroup_size, full_subgroups) = (reflection.subgroup_size, reflection.needs_full_subgroups());
        ShaderCode { subgroup_size, full_subgroups, ..ShaderCode::new(stage, words) }
    }
}
