use ash::vk;
use wavelift_capture::{Memory, limits};
use wavelift_isa::descriptor::vulkan::ImageInfo;
use wavelift_isa::descriptor::{ImageDescriptor, ImageLayout};

use super::device::{Allocation, Owned};
use super::{Device, Error, Result, failed, multisample, require, within};
use crate::texture::linear_layout;

/// What an image or a view is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ImageUse {
    /// `SAMPLED`, `STORAGE` or an attachment.
    pub usage: vk::ImageUsageFlags,
    /// Whether `16_UNORM` and `32_FLOAT` become depth formats, which comparing samplers need.
    pub depth: bool,
}

impl ImageUse {
    /// Sampled or fetched.
    pub const SAMPLED: Self = Self { usage: vk::ImageUsageFlags::SAMPLED, depth: false };
    /// Sampled with a comparison.
    pub const COMPARED: Self = Self { usage: vk::ImageUsageFlags::SAMPLED, depth: true };
    /// Loaded and stored.
    pub const STORAGE: Self = Self { usage: vk::ImageUsageFlags::STORAGE, depth: false };
}

/// A device image with the shape of a guest image.
pub struct Image<'d> {
    pub(super) handle: Owned<'d, vk::Image>,
    _memory: Allocation<'d>,
    pub(super) info: ImageInfo,
    pub(super) layout: ImageLayout,
    aspect: vk::ImageAspectFlags,
    format: vk::Format,
    flags: vk::ImageCreateFlags,
}

/// A view of an [`Image`].
pub struct ImageView<'i>(pub(super) Owned<'i, vk::ImageView>);

fn host_format(format: u32, depth: bool) -> (vk::Format, vk::ImageAspectFlags) {
    match vk::Format::from_raw(format as i32) {
        vk::Format::R16_UNORM if depth => (vk::Format::D16_UNORM, vk::ImageAspectFlags::DEPTH),
        vk::Format::R32_SFLOAT if depth => (vk::Format::D32_SFLOAT, vk::ImageAspectFlags::DEPTH),
        format @ vk::Format::X8_D24_UNORM_PACK32 => (format, vk::ImageAspectFlags::DEPTH),
        format => (format, vk::ImageAspectFlags::COLOR),
    }
}

impl Device {
    /// The image that `descriptor` lies in, with all its levels and layers copied from `memory`.
    pub fn guest_image(&self, descriptor: ImageDescriptor, memory: &Memory, uses: ImageUse) -> Result<Image<'_>> {
        let image = self.image(descriptor, uses)?;
        let mut bytes = vec![0; image.layout.bytes() as usize];
        memory.read_bytes(image.layout.base, &mut bytes);
        image.write(&bytes)?;
        Ok(image)
    }

    /// An image of the shape of `descriptor`, with undefined contents.
    pub fn image(&self, descriptor: ImageDescriptor, uses: ImageUse) -> Result<Image<'_>> {
        type Flags = vk::ImageCreateFlags;
        let shape = linear_layout(descriptor)?.zip(descriptor.to_vulkan()).filter(|(_, info)| info.format != 0);
        let (layout, info) = shape.ok_or_else(|| Error::Inexpressible(format!("images of {}", descriptor.format())))?;
        within("an image's size in bytes", layout.bytes(), limits::MEMORY_BYTES)?;
        let (format, aspect) = host_format(info.format, uses.depth);
        let [width, height, depth] = info.extent;
        let mut usage = uses.usage | vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST;
        let mut flags = Flags::empty();
        if info.samples > 1 {
            require(self.features.shader_storage_image_multisample, "shaderStorageImageMultisample")?;
            require(info.layers == 1 || self.features.multisample_array_image, "multisampleArrayImage")?;
            usage |= vk::ImageUsageFlags::STORAGE;
        } else if info.image_type == 1 && width == height && info.layers >= 6 {
            flags |= Flags::CUBE_COMPATIBLE;
        }
        // Stores go through a view of another format where the image's own has none, as with sRGB.
        if usage.contains(vk::ImageUsageFlags::STORAGE) && aspect == vk::ImageAspectFlags::COLOR {
            flags |= Flags::MUTABLE_FORMAT | Flags::EXTENDED_USAGE;
        }
        let create = vk::ImageCreateInfo::default()
            .flags(flags)
            .image_type(vk::ImageType::from_raw(info.image_type as i32))
            .format(format)
            .extent(vk::Extent3D { width, height, depth })
            .mip_levels(info.levels)
            .array_layers(info.layers)
            .samples(vk::SampleCountFlags::from_raw(info.samples))
            .usage(usage);
        self.check_image(&create)?;
        self.require_format(format, vk::FormatFeatureFlags2::TRANSFER_SRC | vk::FormatFeatureFlags2::TRANSFER_DST)?;
        let handle =
            self.own("vkCreateImage", unsafe { self.raw.create_image(&create, None) }, ash::Device::destroy_image)?;
        let memory = self.allocate(unsafe { self.raw.get_image_memory_requirements(handle.raw) }, false)?;
        unsafe { self.raw.bind_image_memory(handle.raw, memory.0.raw, 0) }.map_err(failed("vkBindImageMemory"))?;
        let image = Image { handle, _memory: memory, info, layout, aspect, format, flags };
        image.make_general()?;
        Ok(image)
    }

    fn check_image(&self, create: &vk::ImageCreateInfo<'_>) -> Result<()> {
        let vk::ImageCreateInfo { format, image_type, tiling, usage, flags, extent, samples, .. } = *create;
        let instance = &self.instance.raw;
        let most = unsafe {
            instance.get_physical_device_image_format_properties(
                self.physical,
                format,
                image_type,
                tiling,
                usage,
                flags,
            )
        };
        let most = most.ok().filter(|most| most.sample_counts.contains(samples)).ok_or_else(|| {
            Error::Lacks(format!("{image_type:?} images of {format:?} with {} samples for {usage:?}", samples.as_raw()))
        })?;
        within("an image's width", extent.width, most.max_extent.width)?;
        within("an image's height", extent.height, most.max_extent.height)?;
        within("an image's depth", extent.depth, most.max_extent.depth)?;
        within("an image's layer count", create.array_layers, most.max_array_layers)?;
        let chain = extent.width.max(extent.height).max(extent.depth).ilog2() + 1;
        within("an image's level count", create.mip_levels, chain.min(most.max_mip_levels))
    }
}

impl Image<'_> {
    /// The whole image in Vulkan's terms, with the view of the descriptor that it was made from.
    pub fn info(&self) -> ImageInfo {
        self.info
    }

    /// A view with the type, format, components, levels and layers of `view`. For storage and attachments the
    /// components are the identity, as Vulkan demands.
    pub fn view(&self, view: &ImageInfo, uses: ImageUse) -> Result<ImageView<'_>> {
        let (format, _) = host_format(view.format, uses.depth);
        self.check_view(view, format, uses)?;
        let components = if uses.usage == vk::ImageUsageFlags::SAMPLED { view.components } else { [0; 4] };
        let device = self.handle.device;
        // A component is in its own place as `IDENTITY`, or by name from `R`, which is 3.
        let is_identity = components.into_iter().zip(3..).all(|(swizzle, own)| swizzle == 0 || swizzle == own);
        require(is_identity || device.features.image_view_format_swizzle, "imageViewFormatSwizzle")?;
        let has_format = format == self.format || device.features.image_view_format_reinterpretation;
        require(has_format, "imageViewFormatReinterpretation")?;
        let [r, g, b, a] = components.map(|swizzle| vk::ComponentSwizzle::from_raw(swizzle as i32));
        let mut usage = vk::ImageViewUsageCreateInfo::default().usage(uses.usage);
        let info = vk::ImageViewCreateInfo::default()
            .image(self.handle.raw)
            .view_type(vk::ImageViewType::from_raw(view.view_type as i32))
            .format(format)
            .components(vk::ComponentMapping { r, g, b, a })
            .subresource_range(self.range([view.base_level, view.level_count], [view.base_layer, view.layer_count]))
            .push_next(&mut usage);
        let made = unsafe { device.raw.create_image_view(&info, None) };
        device.own("vkCreateImageView", made, ash::Device::destroy_image_view).map(ImageView)
    }

    fn check_view(&self, view: &ImageInfo, format: vk::Format, uses: ImageUse) -> Result<()> {
        type Type = vk::ImageViewType;
        let is_cube = self.flags.contains(vk::ImageCreateFlags::CUBE_COMPATIBLE);
        let type_fits = match (Type::from_raw(view.view_type as i32), self.info.image_type) {
            (Type::TYPE_1D, 0) | (Type::TYPE_2D, 1) | (Type::TYPE_3D, 2) => view.layer_count == 1,
            (Type::TYPE_1D_ARRAY, 0) | (Type::TYPE_2D_ARRAY, 1) => true,
            (Type::CUBE, _) => is_cube && view.layer_count == 6,
            (Type::CUBE_ARRAY, _) => is_cube && view.layer_count.is_multiple_of(6),
            _ => false,
        };
        let fits = |first: u32, count: u32, all: u32| count > 0 && first.saturating_add(count) <= all;
        if !(type_fits
            && fits(view.base_level, view.level_count, self.info.levels)
            && fits(view.base_layer, view.layer_count, self.info.layers)
            && (format == self.format || self.flags.contains(vk::ImageCreateFlags::MUTABLE_FORMAT)))
        {
            return Err(Error::Inexpressible(format!("the view {view:?} of the image {:?}", self.info)));
        }
        let needs = [
            (uses.usage.contains(vk::ImageUsageFlags::SAMPLED), vk::FormatFeatureFlags2::SAMPLED_IMAGE),
            (uses.usage.contains(vk::ImageUsageFlags::STORAGE), vk::FormatFeatureFlags2::STORAGE_IMAGE),
            (uses == ImageUse::COMPARED, vk::FormatFeatureFlags2::SAMPLED_IMAGE_DEPTH_COMPARISON),
        ];
        let device = self.handle.device;
        needs.into_iter().filter(|need| need.0).try_for_each(|(_, feature)| device.require_format(format, feature))
    }

    /// Replaces the contents by `bytes`, laid out as in a capture.
    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        if bytes.len() as u64 != self.layout.bytes() {
            return Err(Error::Inexpressible(format!("{} bytes as an image of {}", bytes.len(), self.layout.bytes())));
        }
        if self.info.samples > 1 {
            return multisample::write(self, bytes);
        }
        let (device, general) = (self.handle.device, vk::ImageLayout::GENERAL);
        device.upload(bytes, |commands, from| unsafe {
            device.raw.cmd_copy_buffer_to_image(commands, from, self.handle.raw, general, &self.copies());
        })
    }

    /// The contents, laid out as in a capture.
    pub fn read(&self) -> Result<Vec<u8>> {
        if self.info.samples > 1 {
            return multisample::read(self);
        }
        let (device, general) = (self.handle.device, vk::ImageLayout::GENERAL);
        device.download(self.layout.bytes(), |commands, to| unsafe {
            device.raw.cmd_copy_image_to_buffer(commands, self.handle.raw, general, to, &self.copies());
        })
    }

    /// Copies the contents to where the image lies in `memory`.
    pub fn read_back(&self, memory: &mut Memory) -> Result<()> {
        memory.write_bytes(self.layout.base, &self.read()?);
        Ok(())
    }

    fn copies(&self) -> Vec<vk::BufferImageCopy> {
        let copies = (0..).zip(self.layout.level_layouts()).map(|(index, level)| {
            let [width, height, depth] = level.extent;
            let layers = vk::ImageSubresourceLayers::default().aspect_mask(self.aspect).layer_count(self.info.layers);
            vk::BufferImageCopy::default()
                .buffer_offset(level.offset)
                .image_subresource(layers.mip_level(index))
                .image_extent(vk::Extent3D { width, height, depth })
        });
        copies.collect()
    }

    fn range(&self, levels: [u32; 2], layers: [u32; 2]) -> vk::ImageSubresourceRange {
        let ([base_mip_level, level_count], [base_array_layer, layer_count]) = (levels, layers);
        vk::ImageSubresourceRange {
            aspect_mask: self.aspect,
            base_mip_level,
            level_count,
            base_array_layer,
            layer_count,
        }
    }

    fn make_general(&self) -> Result<()> {
        let barrier = vk::ImageMemoryBarrier::default()
            .image(self.handle.raw)
            .new_layout(vk::ImageLayout::GENERAL)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE)
            .subresource_range(self.range([0, self.info.levels], [0, self.info.layers]));
        let (device, all) = (self.handle.device, vk::PipelineStageFlags::ALL_COMMANDS);
        device.transfer(|commands| unsafe {
            device.raw.cmd_pipeline_barrier(commands, all, all, Default::default(), &[], &[], &[barrier]);
        })
    }
}
