use ash::vk;

use super::device::Owned;
use super::{Buffer, BufferView, Device, ImageView, Result, Sampler, failed, require, within};

type Kind = vk::DescriptorType;

/// One element of a binding.
#[derive(Clone, Copy)]
pub enum Descriptor<'r> {
    /// A uniform or storage buffer, an offset and a size.
    Buffer(&'r Buffer<'r>, u64, u64),
    /// A texel buffer.
    Texels(&'r BufferView<'r>),
    /// A sampled or storage image.
    Image(&'r ImageView<'r>),
    /// A sampler.
    Sampler(&'r Sampler<'r>),
    /// An image with its sampler.
    Combined(&'r ImageView<'r>, &'r Sampler<'r>),
    /// No buffer or image: it reads as zeros. It needs `nullDescriptor`.
    Null,
}

/// What a shader finds at one set and binding.
#[derive(Clone)]
pub struct Binding<'r> {
    /// The descriptor set.
    pub set: u32,
    /// The binding in the set.
    pub binding: u32,
    /// The type of the elements.
    pub kind: vk::DescriptorType,
    /// The elements: one, or those of an array.
    pub descriptors: Vec<Descriptor<'r>>,
}

impl<'r> Binding<'r> {
    /// A binding of one element.
    pub fn new(set: u32, binding: u32, kind: vk::DescriptorType, descriptor: Descriptor<'r>) -> Self {
        Self { set, binding, kind, descriptors: vec![descriptor] }
    }
}

/// Filled descriptor sets and push constants, which all stages see, and the pipeline layout that goes with them.
pub struct Arguments<'r> {
    pub(super) layout: Owned<'r, vk::PipelineLayout>,
    _pool: Owned<'r, vk::DescriptorPool>,
    _set_layouts: Vec<Owned<'r, vk::DescriptorSetLayout>>,
    sets: Vec<vk::DescriptorSet>,
    push_constants: Vec<u32>,
}

impl Device {
    /// Binds `bindings`, with `push_constants` from offset 0.
    pub fn arguments<'r>(&'r self, bindings: &[Binding<'r>], push_constants: &[u32]) -> Result<Arguments<'r>> {
        let set_count = bindings.iter().map(|binding| binding.set.saturating_add(1)).max().unwrap_or(1);
        within("the number of descriptor sets", set_count, self.limits().max_bound_descriptor_sets)?;
        within("the push constants' size", 4 * push_constants.len() as u64, self.limits().max_push_constants_size)?;
        self.check_counts(bindings)?;
        let set_layouts = (0..set_count).map(|set| self.set_layout(bindings, set)).collect::<Result<Vec<_>>>()?;
        let handles: Vec<_> = set_layouts.iter().map(|layout| layout.raw).collect();

        let sizes = bindings.iter().map(|binding| (binding.kind, binding.descriptors.len().max(1) as u32));
        let sizes: Vec<_> =
            sizes.map(|(ty, descriptor_count)| vk::DescriptorPoolSize { ty, descriptor_count }).collect();
        let info = vk::DescriptorPoolCreateInfo::default().max_sets(set_count).pool_sizes(&sizes);
        let made = unsafe { self.raw.create_descriptor_pool(&info, None) };
        let pool = self.own("vkCreateDescriptorPool", made, ash::Device::destroy_descriptor_pool)?;
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool.raw).set_layouts(&handles);
        let sets = unsafe { self.raw.allocate_descriptor_sets(&info) }.map_err(failed("vkAllocateDescriptorSets"))?;
        for binding in bindings {
            let write =
                vk::WriteDescriptorSet::default().dst_set(sets[binding.set as usize]).dst_binding(binding.binding);
            for (element, &descriptor) in (0..).zip(&binding.descriptors) {
                self.write_descriptor(write.descriptor_type(binding.kind).dst_array_element(element), descriptor)?;
            }
        }

        let size = 4 * push_constants.len() as u32;
        let range =
            (size > 0).then_some(vk::PushConstantRange { stage_flags: vk::ShaderStageFlags::ALL, offset: 0, size });
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&handles).push_constant_ranges(range.as_slice());
        let made = unsafe { self.raw.create_pipeline_layout(&info, None) };
        let layout = self.own("vkCreatePipelineLayout", made, ash::Device::destroy_pipeline_layout)?;
        Ok(Arguments { layout, _pool: pool, _set_layouts: set_layouts, sets, push_constants: push_constants.to_vec() })
    }

    fn check_counts(&self, bindings: &[Binding<'_>]) -> Result<()> {
        let check = |what, kinds: &[Kind], limit: u32| {
            let counted = bindings.iter().filter(|binding| kinds.contains(&binding.kind));
            within(what, counted.map(|binding| binding.descriptors.len() as u64).sum::<u64>(), limit)
        };
        let (limits, combined) = (self.limits(), Kind::COMBINED_IMAGE_SAMPLER);
        check("the uniform buffer count", &[Kind::UNIFORM_BUFFER], limits.max_per_stage_descriptor_uniform_buffers)?;
        check("the storage buffer count", &[Kind::STORAGE_BUFFER], limits.max_per_stage_descriptor_storage_buffers)?;
        check("the sampler count", &[Kind::SAMPLER, combined], limits.max_per_stage_descriptor_samplers)?;
        let sampled = [Kind::SAMPLED_IMAGE, Kind::UNIFORM_TEXEL_BUFFER, combined];
        check("the sampled image count", &sampled, limits.max_per_stage_descriptor_sampled_images)?;
        let storage = [Kind::STORAGE_IMAGE, Kind::STORAGE_TEXEL_BUFFER];
        check("the storage image count", &storage, limits.max_per_stage_descriptor_storage_images)?;
        let resources = [&[Kind::UNIFORM_BUFFER, Kind::STORAGE_BUFFER], &sampled[..], &storage].concat();
        // Colour targets count too.
        check("the resource count", &resources, limits.max_per_stage_resources - 8)
    }

    fn set_layout(&self, bindings: &[Binding<'_>], set: u32) -> Result<Owned<'_, vk::DescriptorSetLayout>> {
        let entry = |binding: &Binding<'_>| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(binding.binding)
                .descriptor_type(binding.kind)
                .descriptor_count(binding.descriptors.len() as u32)
                .stage_flags(vk::ShaderStageFlags::ALL)
        };
        let entries: Vec<_> = bindings.iter().filter(|binding| binding.set == set).map(entry).collect();
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&entries);
        let made = unsafe { self.raw.create_descriptor_set_layout(&info, None) };
        self.own("vkCreateDescriptorSetLayout", made, ash::Device::destroy_descriptor_set_layout)
    }

    /// Vulkan reads whichever of the three payloads the descriptor's type calls for.
    fn write_descriptor(&self, write: vk::WriteDescriptorSet<'_>, descriptor: Descriptor<'_>) -> Result<()> {
        let mut buffer = [vk::DescriptorBufferInfo::default().range(vk::WHOLE_SIZE)];
        let mut image = [vk::DescriptorImageInfo::default().image_layout(vk::ImageLayout::GENERAL)];
        let mut texels = [vk::BufferView::null()];
        match descriptor {
            Descriptor::Buffer(whole, offset, range) => {
                let limits = self.limits();
                let (alignment, most) = match write.descriptor_type {
                    Kind::UNIFORM_BUFFER => {
                        (limits.min_uniform_buffer_offset_alignment, limits.max_uniform_buffer_range)
                    }
                    _ => (limits.min_storage_buffer_offset_alignment, limits.max_storage_buffer_range),
                };
                within("a bound buffer's size", range, most)?;
                whole.check_range(offset, range, alignment)?;
                buffer[0] = vk::DescriptorBufferInfo { buffer: whole.handle.raw, offset, range };
            }
            Descriptor::Texels(view) => texels[0] = view.0.raw,
            Descriptor::Image(view) => image[0].image_view = view.0.raw,
            Descriptor::Sampler(sampler) => image[0].sampler = sampler.0.raw,
            Descriptor::Combined(view, sampler) => {
                (image[0].image_view, image[0].sampler) = (view.0.raw, sampler.0.raw)
            }
            Descriptor::Null => require(self.features.null_descriptor, "nullDescriptor")?,
        }
        let write = write.buffer_info(&buffer).image_info(&image).texel_buffer_view(&texels);
        unsafe { self.raw.update_descriptor_sets(&[write], &[]) };
        Ok(())
    }
}

impl Arguments<'_> {
    pub(super) fn bind(&self, commands: vk::CommandBuffer, point: vk::PipelineBindPoint, pipeline: vk::Pipeline) {
        let device = &self.layout.device.raw;
        let bytes: Vec<_> = self.push_constants.iter().flat_map(|word| word.to_ne_bytes()).collect();
        unsafe {
            device.cmd_bind_pipeline(commands, point, pipeline);
            device.cmd_bind_descriptor_sets(commands, point, self.layout.raw, 0, &self.sets, &[]);
            if !bytes.is_empty() {
                device.cmd_push_constants(commands, self.layout.raw, vk::ShaderStageFlags::ALL, 0, &bytes);
            }
        }
    }
}
