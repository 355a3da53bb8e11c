//! A dispatch or a draw, with its shaders recompiled.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use wavelift::{Compiler, DescriptorType, Host, Linkage, NumberType, RectangleStages, Reflection, Stage};
use wavelift_capture::{Capture, Draw, Memory, Targets, Work};

use super::bind::with_arguments;
use super::loops::LoopWatch;
use super::{Compiled, Error, Options, Outcome, host};
use crate::vulkan::{Arguments, Attachments, Binding, Device, ShaderCode, require, vk, within};

/// A capture's work, ready to run on a device.
pub struct Prepared<'d> {
    device: &'d Device,
    work: Work,
    options: Options,
    /// The shaders, in pipeline order. A tool may replace their SPIR-V with an instrumented form.
    pub shaders: Vec<Compiled>,
}

impl<'d> Prepared<'d> {
    /// Recompiles the shaders of `capture` for `device`.
    pub fn new(device: &'d Device, Capture { memory, work }: &Capture, options: &Options) -> Result<Self, Error> {
        let (mut compiler, options) = (Compiler::new(), options.linked(work));
        // A descriptor often declares far more than the capture has, and then the page table is the cheaper way.
        let held: usize = memory.regions().iter().map(|region| region.bytes.len()).sum();
        let compile = |shader: &wavelift_capture::Shader| {
            let mut host = host(device, shader.state.wave_size);
            host.buffers.storage_range =
                host.buffers.storage_range.min(held.saturating_add(1 << 20).try_into().unwrap_or(u32::MAX));
            host.features = host.features.without(options.without);
            Compiled::new(&mut compiler, memory, shader, &host, &options)
        };
        let shaders = work.shaders().into_iter().map(compile).collect::<Result<_, _>>()?;
        Ok(Self { device, work: work.clone(), options, shaders })
    }

    /// Runs it, with `extra` bound as well. Afterwards `memory` holds the results.
    pub fn run(&self, memory: &mut Memory, extra: &[Binding<'_>]) -> Result<Outcome, Error> {
        self.run_resetting(memory, extra, || Ok(()))
    }

    /// The same. While it finds descriptors, the work runs several times; `reset` is called before each.
    pub fn run_resetting(
        &self,
        memory: &mut Memory,
        extra: &[Binding<'_>],
        reset: impl Fn() -> Result<(), Error>,
    ) -> Result<Outcome, Error> {
        let watch = LoopWatch::new(self.device)?;
        let words = self.shaders.iter().map(|shader| watch.instrument(&shader.module.spirv));
        let words = words.collect::<Result<Vec<Cow<'_, _>>, _>>()?;
        let stages: Vec<_> = self.shaders.iter().zip(&words).map(|(shader, words)| shader.stage(words)).collect();
        let extra: Vec<_> = extra.iter().cloned().chain(watch.binding()).collect();
        let outcome = with_arguments(self.device, memory, &self.shaders, &extra, |arguments| {
            reset().and_then(|()| self.submit(arguments, &stages))
        })?;
        watch.check()?;
        Ok(outcome)
    }

    fn submit(&self, arguments: &Arguments<'_>, stages: &[ShaderCode<'_>]) -> Result<Outcome, Error> {
        let (start, runs) = (Instant::now(), 0..self.options.repeats.max(1));
        let outcome = |pipeline_time, runs: Vec<(Targets, Option<Duration>)>| {
            let time = runs.iter().filter_map(|run| run.1).min();
            Outcome { targets: runs.into_iter().next().unwrap_or_default().0, time, pipeline_time }
        };
        match &self.work {
            Work::Dispatch { groups, .. } => {
                self.check_workgroup()?;
                let pipeline = arguments.compute_pipeline(&stages[0])?;
                let run = |_| Ok((Targets::default(), pipeline.dispatch(*groups)?));
                Ok(outcome(start.elapsed(), runs.map(run).collect::<Result<_, Error>>()?))
            }
            Work::Draw { draw, .. } => {
                self.check_interface(draw)?;
                let (options, host) = (&self.options.draw, Host { vulkan_1_3: true, ..Host::default() });
                let rectangles =
                    self.options.rectangles.then(|| RectangleStages::new(options.linkage.unwrap_or_default(), &host));
                let mut stages = stages.to_vec();
                if let Some(RectangleStages { control, evaluation }) = &rectangles {
                    stages.push(ShaderCode::new(vk::ShaderStageFlags::TESSELLATION_CONTROL, control));
                    stages.push(ShaderCode::new(vk::ShaderStageFlags::TESSELLATION_EVALUATION, evaluation));
                }
                let attachments = Attachments {
                    written: self.shaders[1].module.reflection.interface.color_targets,
                    formats: options.targets.map(|target| match target.number {
                        NumberType::Float => Attachments::FLOAT,
                        NumberType::Uint => Attachments::UINT,
                        NumberType::Sint => Attachments::SINT,
                    }),
                    dual_source: options.dual_source,
                };
                let pipeline = arguments.graphics_pipeline(&stages, draw, attachments)?;
                Ok(outcome(start.elapsed(), runs.map(|_| pipeline.draw()).collect::<Result<_, _>>()?))
            }
        }
    }

    fn check_interface(&self, draw: &Draw) -> Result<(), Error> {
        let limits = &self.device.properties.core.limits;
        let [vertex, pixel] = [0, 1].map(|stage| &self.shaders[stage].module.reflection);
        let components = |stage: &Reflection| 4 * (u32::BITS - stage.interface.locations.leading_zeros());
        within("the number of vertex output components", components(vertex), limits.max_vertex_output_components)?;
        within("the number of pixel input components", components(pixel), limits.max_fragment_input_components)?;
        let interpolates = declares(&self.shaders[1].module.spirv, spirv::Capability::InterpolationFunction);
        let is_offered = self.device.features.shader_sample_rate_interpolation_functions;
        require(is_offered || !interpolates, "shaderSampleRateInterpolationFunctions")?;
        let is_storage = |ty| matches!(ty, DescriptorType::StorageBuffer | DescriptorType::StorageImage);
        let outputs = draw.targets + pixel.bindings.list.iter().filter(|binding| is_storage(binding.ty)).count() as u32;
        Ok(within("the number of pixel output resources", outputs, limits.max_fragment_combined_output_resources)?)
    }

    fn check_workgroup(&self) -> Result<(), Error> {
        let limits = &self.device.properties.core.limits;
        let reflection = &self.shaders[0].module.reflection;
        let size = reflection.local_size.unwrap_or([1; 3]);
        let invocations = size.iter().product::<u32>();
        within("the workgroup's size", invocations, limits.max_compute_work_group_invocations)?;
        let subgroups = reflection.subgroup_size.map_or(0, |size| invocations.div_ceil(size));
        within(
            "the workgroup's subgroup count",
            subgroups,
            self.device.properties.v13.max_compute_workgroup_subgroups,
        )?;
        for (extent, limit) in size.into_iter().zip(limits.max_compute_work_group_size) {
            within("the workgroup's size on an axis", extent, limit)?;
        }
        Ok(())
    }
}

/// Whether `capability` is among the instructions that follow the header of `module`.
fn declares(module: &[u32], capability: spirv::Capability) -> bool {
    let pairs = module[5..].as_chunks().0.iter();
    pairs
        .take_while(|[first, _]| *first == 2 << 16 | spirv::Op::Capability as u32)
        .any(|pair| pair[1] == capability as u32)
}

impl Options {
    /// These options, with a draw's vertex shader linked to its pixel shader.
    #[must_use]
    pub fn linked(mut self, work: &Work) -> Self {
        if let Work::Draw { pixel, .. } = work
            && let Stage::Pixel(state) = &pixel.state.stage
        {
            self.draw.linkage = Some(Linkage::of(state));
        }
        self
    }
}
