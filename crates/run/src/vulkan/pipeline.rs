use std::time::Duration;

use ash::vk;
use wavelift_capture::{Draw, Targets};
use wavelift_isa::descriptor::{ImageDescriptor, ImageType};
use wavelift_isa::format::Format;

use super::device::Owned;
use super::{Arguments, Device, Image, ImageUse, ImageView, Result, require, within};

/// A module whose entry point is `main`.
#[derive(Clone, Copy, Debug)]
pub struct ShaderCode<'a> {
    /// The stage.
    pub stage: vk::ShaderStageFlags,
    /// The SPIR-V.
    pub words: &'a [u32],
    /// The id and the value of each 32-bit specialisation constant.
    pub constants: &'a [(u32, u32)],
    /// The subgroup size that the code needs.
    pub subgroup_size: Option<u32>,
    /// Whether a compute shader needs every subgroup to be full.
    pub full_subgroups: bool,
}

impl<'a> ShaderCode<'a> {
    /// A module with no constants and no demands on subgroups.
    pub fn new(stage: vk::ShaderStageFlags, words: &'a [u32]) -> Self {
        Self { stage, words, constants: &[], subgroup_size: None, full_subgroups: false }
    }

    /// As [`Self::new`], for the compute stage.
    pub fn compute(words: &'a [u32]) -> Self {
        Self::new(vk::ShaderStageFlags::COMPUTE, words)
    }
}

/// A compiled compute shader with its arguments.
pub struct ComputePipeline<'a> {
    handle: Owned<'a, vk::Pipeline>,
    arguments: &'a Arguments<'a>,
}

/// Compiled graphics stages with their arguments, for one [`Draw`].
pub struct GraphicsPipeline<'a> {
    handle: Owned<'a, vk::Pipeline>,
    arguments: &'a Arguments<'a>,
    draw: Draw,
    attachments: Attachments,
}

/// The colour targets of a draw.
#[derive(Clone, Copy, Debug)]
pub struct Attachments {
    /// Those that the fragment shader writes, a bit each.
    pub written: u8,
    /// The format of each, which has four words.
    pub formats: [Format; 8],
    /// Whether target 0 takes the product of the two sources.
    pub dual_source: bool,
}

impl Attachments {
    /// Floats.
    pub const FLOAT: Format = Format(77);
    /// Unsigned integers.
    pub const UINT: Format = Format(75);
    /// Signed integers.
    pub const SINT: Format = Format(76);
}

impl Default for Attachments {
    fn default() -> Self {
        Self { written: u8::MAX, formats: [Self::FLOAT; 8], dual_source: false }
    }
}

impl Device {
    /// Calls `create` with the stages of `shaders`, which borrow from this frame.
    fn pipeline(
        &self,
        call: &'static str,
        shaders: &[ShaderCode<'_>],
        create: impl FnOnce(&[vk::PipelineShaderStageCreateInfo<'_>]) -> Created,
    ) -> Result<Owned<'_, vk::Pipeline>> {
        let mut parts = shaders.iter().map(|shader| StageParts::new(self, shader)).collect::<Result<Vec<_>>>()?;
        let constants: Vec<_> = shaders.iter().map(constant_table).collect();
        let specializations: Vec<_> = constants
            .iter()
            .map(|(entries, data)| vk::SpecializationInfo::default().map_entries(entries).data(data))
            .collect();
        let stages = parts.iter_mut().zip(&specializations).map(|(part, specialization)| {
            let stage = part.stage.module(part.module.raw).specialization_info(specialization);
            part.subgroup_size.as_mut().map_or(stage, |size| stage.push_next(size))
        });
        let made = create(&stages.collect::<Vec<_>>()).map(|pipelines| pipelines[0]).map_err(|(_, result)| result);
        self.own(call, made, ash::Device::destroy_pipeline)
    }

    /// The size to ask for. None is asked for where the device gives that one anyway: its only size, or before
    /// SPIR-V 1.6 its usual one.
    fn required_subgroup_size(&self, shader: &ShaderCode<'_>) -> Result<Option<u32>> {
        let v13 = &self.properties.v13;
        let (least, most) = (v13.min_subgroup_size, v13.max_subgroup_size);
        let usual = (shader.words[1] < 0x1_0600).then_some(self.properties.v11.subgroup_size);
        let is_given = |size| (least, most) == (size, size) || usual == Some(size);
        let Some(size) = shader.subgroup_size.filter(|&size| !is_given(size)) else { return Ok(None) };
        let possible = size.is_power_of_two()
            && (least..=most).contains(&size)
            && v13.required_subgroup_size_stages.contains(shader.stage);
        require(possible, &format!("subgroups of {size} in the {:?} stage", shader.stage)).map(|()| Some(size))
    }
}

type Created = std::result::Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>;

/// What a stage's create info points at.
struct StageParts<'d> {
    stage: vk::PipelineShaderStageCreateInfo<'static>,
    module: Owned<'d, vk::ShaderModule>,
    subgroup_size: Option<vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo<'static>>,
}

impl<'d> StageParts<'d> {
    fn new(device: &'d Device, shader: &ShaderCode<'_>) -> Result<Self> {
        let mut stage = vk::PipelineShaderStageCreateInfo::default().stage(shader.stage).name(c"main");
        if shader.full_subgroups {
            stage.flags |= vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS;
        }
        let required =
            |size| vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default().required_subgroup_size(size);
        let subgroup_size = device.required_subgroup_size(shader)?.map(required);
        let made =
            unsafe { device.raw.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(shader.words), None) };
        Ok(Self {
            stage,
            subgroup_size,
            module: device.own("vkCreateShaderModule", made, ash::Device::destroy_shader_module)?,
        })
    }
}

/// A shader's specialisation constants as Vulkan takes them.
fn constant_table(shader: &ShaderCode<'_>) -> (Vec<vk::SpecializationMapEntry>, Vec<u8>) {
    let entry = |(index, &(constant_id, _))| vk::SpecializationMapEntry { constant_id, offset: 4 * index, size: 4 };
    let data = shader.constants.iter().flat_map(|(_, value)| value.to_ne_bytes());
    ((0u32..).zip(shader.constants).map(entry).collect(), data.collect())
}

impl Arguments<'_> {
    /// Compiles a compute shader.
    pub fn compute_pipeline(&self, shader: &ShaderCode<'_>) -> Result<ComputePipeline<'_>> {
        let device = self.layout.device;
        let handle = device.pipeline("vkCreateComputePipelines", &[*shader], |stages| {
            let info = vk::ComputePipelineCreateInfo::default().stage(stages[0]).layout(self.layout.raw);
            unsafe { device.raw.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) }
        })?;
        if device.properties.is_llvmpipe() {
            // It compiles on first use, which must not count against the shader's time.
            device.transfer(|commands| {
                self.bind(commands, vk::PipelineBindPoint::COMPUTE, handle.raw);
                unsafe { device.raw.cmd_dispatch(commands, 0, 0, 0) };
            })?;
        }
        Ok(ComputePipeline { handle, arguments: self })
    }

    /// Compiles stages with the fixed state of a capture's draw. With tessellation, each triangle is a patch.
    pub fn graphics_pipeline(
        &self,
        shaders: &[ShaderCode<'_>],
        draw: &Draw,
        attachments: Attachments,
    ) -> Result<GraphicsPipeline<'_>> {
        let device = self.layout.device;
        let limits = device.limits();
        require(device.queue_properties.queue_flags.contains(vk::QueueFlags::GRAPHICS), "a graphics queue")?;
        // It would crash, on any shader.
        let is_too_wide = device.properties.is_llvmpipe() && device.properties.v11.subgroup_size > 8;
        require(!is_too_wide, "draws with LP_NATIVE_VECTOR_WIDTH above 256")?;
        within("the number of colour targets", draw.targets, limits.max_color_attachments.min(8))?;
        within("the targets' width", draw.width, limits.max_framebuffer_width)?;
        within("the targets' height", draw.height, limits.max_framebuffer_height)?;

        let tessellated = shaders.iter().any(|shader| shader.stage == vk::ShaderStageFlags::TESSELLATION_CONTROL);
        require(!tessellated || device.features.tessellation_shader, "tessellationShader")?;
        let topology =
            if tessellated { vk::PrimitiveTopology::PATCH_LIST } else { vk::PrimitiveTopology::TRIANGLE_LIST };
        let vertex_input = vk::PipelineVertexInputStateCreateInfo::default();
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(topology);
        let tessellation = vk::PipelineTessellationStateCreateInfo::default().patch_control_points(3);
        let viewports = [vk::Viewport::default().width(draw.width as f32).height(draw.height as f32).max_depth(1.0)];
        let scissors = [area(draw)];
        let viewport = vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
        let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples =
            vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let depth = vk::PipelineDepthStencilStateCreateInfo::default()
            .depth_test_enable(draw.depth)
            .depth_write_enable(draw.depth)
            .depth_compare_op(vk::CompareOp::ALWAYS);
        let blending = |target: u32| {
            let is_written = attachments.written >> target & 1 != 0;
            vk::PipelineColorBlendAttachmentState::default()
                .color_write_mask(if is_written { vk::ColorComponentFlags::RGBA } else { Default::default() })
                .blend_enable(attachments.dual_source && target == 0)
                .src_color_blend_factor(if attachments.dual_source {
                    vk::BlendFactor::SRC1_COLOR
                } else {
                    Default::default()
                })
                .src_alpha_blend_factor(if attachments.dual_source {
                    vk::BlendFactor::SRC1_ALPHA
                } else {
                    Default::default()
                })
        };
        let blendings: Vec<_> = (0..draw.targets).map(blending).collect();
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blendings);
        let format = |format: &Format| vk::Format::from_raw(format.info().map_or(0, |info| info.vk_format as i32));
        let formats: Vec<_> = attachments.formats[..draw.targets as usize].iter().map(format).collect();
        let differs = |pair: &[vk::PipelineColorBlendAttachmentState]| {
            (pair[0].color_write_mask, pair[0].blend_enable) != (pair[1].color_write_mask, pair[1].blend_enable)
        };
        require(!blendings.windows(2).any(differs) || device.features.independent_blend, "independentBlend")?;
        if let Some(&format) = formats.first().filter(|_| attachments.dual_source) {
            device.require_format(format, vk::FormatFeatureFlags2::COLOR_ATTACHMENT_BLEND)?;
        }
        if draw.depth {
            device.require_format(vk::Format::D32_SFLOAT, vk::FormatFeatureFlags2::DEPTH_STENCIL_ATTACHMENT)?;
        }
        let mut rendering = vk::PipelineRenderingCreateInfo::default()
            .color_attachment_formats(&formats)
            .depth_attachment_format(if draw.depth { vk::Format::D32_SFLOAT } else { vk::Format::UNDEFINED });
        let info = vk::GraphicsPipelineCreateInfo::default()
            .vertex_input_state(&vertex_input)
            .input_assembly_state(&assembly)
            .tessellation_state(&tessellation)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&samples)
            .depth_stencil_state(&depth)
            .color_blend_state(&blend)
            .layout(self.layout.raw)
            .push_next(&mut rendering);
        let handle = device.pipeline("vkCreateGraphicsPipelines", shaders, |stages| unsafe {
            device.raw.create_graphics_pipelines(vk::PipelineCache::null(), &[info.stages(stages)], None)
        })?;
        Ok(GraphicsPipeline { handle, arguments: self, draw: *draw, attachments })
    }
}

fn area(draw: &Draw) -> vk::Rect2D {
    vk::Extent2D { width: draw.width, height: draw.height }.into()
}

impl ComputePipeline<'_> {
    /// Runs `groups` workgroups. Returns their time on the device, where it has timestamps.
    pub fn dispatch(&self, groups @ [x, y, z]: [u32; 3]) -> Result<Option<Duration>> {
        let device = self.handle.device;
        for (count, limit) in groups.into_iter().zip(device.limits().max_compute_work_group_count) {
            within("the number of workgroups on an axis", count, limit)?;
        }
        // Lavapipe counts them in 32 bits, and would skip work.
        within("the number of workgroups", (u64::from(x) * u64::from(y)).saturating_mul(z.into()), u32::MAX)?;
        device.timed(|commands| {
            self.arguments.bind(commands, vk::PipelineBindPoint::COMPUTE, self.handle.raw);
            unsafe { device.raw.cmd_dispatch(commands, x, y, z) };
        })
    }
}

impl GraphicsPipeline<'_> {
    /// Draws into cleared targets. Returns them, and the time on the device where it has timestamps.
    pub fn draw(&self) -> Result<(Targets, Option<Duration>)> {
        const R32F: Format = Format(22);
        let (device, draw) = (self.handle.device, &self.draw);
        let color_use = ImageUse { usage: vk::ImageUsageFlags::COLOR_ATTACHMENT, depth: false };
        let depth_use = ImageUse { usage: vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT, depth: true };
        let target = |format, uses| {
            device.image(ImageDescriptor::linear(0, format, ImageType::D2, [draw.width, draw.height, 1], 1), uses)
        };
        let colors = self.attachments.formats[..draw.targets as usize].iter().map(|&format| target(format, color_use));
        let colors = colors.collect::<Result<Vec<_>>>()?;
        let depth = draw.depth.then(|| target(R32F, depth_use)).transpose()?;
        let color_views = colors.iter().map(|image| image.view(&image.info, color_use)).collect::<Result<Vec<_>>>()?;
        let depth_view = depth.as_ref().map(|image| image.view(&image.info, depth_use)).transpose()?;
        let time = self.render(&color_views, depth_view.as_ref())?;

        let floats = |image: &Image<'_>| -> Result<Vec<f32>> {
            Ok(image.read()?.as_chunks().0.iter().map(|&bytes| f32::from_ne_bytes(bytes)).collect())
        };
        let colors = colors.iter().map(|image| Ok(floats(image)?.as_chunks().0.to_vec())).collect::<Result<_>>()?;
        let depth = depth.as_ref().map(floats).transpose()?;
        Ok((Targets { width: draw.width, height: draw.height, colors, depth }, time))
    }

    fn render(&self, colors: &[ImageView<'_>], depth: Option<&ImageView<'_>>) -> Result<Option<Duration>> {
        let attachment = |view: &ImageView<'_>, clear| {
            vk::RenderingAttachmentInfo::default()
                .image_view(view.0.raw)
                .image_layout(vk::ImageLayout::GENERAL)
                .load_op(vk::AttachmentLoadOp::CLEAR)
                .store_op(vk::AttachmentStoreOp::STORE)
                .clear_value(clear)
        };
        let colors: Vec<_> = colors.iter().map(|view| attachment(view, vk::ClearValue::default())).collect();
        let far = vk::ClearValue { depth_stencil: vk::ClearDepthStencilValue { depth: 1.0, stencil: 0 } };
        let depth = depth.map(|view| attachment(view, far));
        let info = vk::RenderingInfo::default().render_area(area(&self.draw)).layer_count(1).color_attachments(&colors);
        let info = depth.as_ref().map_or(info, |depth| info.depth_attachment(depth));
        let device = self.handle.device;
        let record = |commands, vertices, instances| unsafe {
            self.arguments.bind(commands, vk::PipelineBindPoint::GRAPHICS, self.handle.raw);
            device.raw.cmd_begin_rendering(commands, &info);
            device.raw.cmd_draw(commands, vertices, instances, 0, 0);
            device.raw.cmd_end_rendering(commands);
        };
        if device.properties.is_llvmpipe() {
            // One vertex makes it compile the pixel shader, and run nothing.
            device.transfer(|commands| record(commands, 1, 1))?;
        }
        device.timed(|commands| record(commands, self.draw.vertices, self.draw.instances))
    }
}
