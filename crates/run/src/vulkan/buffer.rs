use ash::vk;

use super::device::{Allocation, Owned};
use super::{Device, Error, Result, failed, require, within};

/// A device-local buffer that every kind of binding can use.
pub struct Buffer<'d> {
    pub(super) handle: Owned<'d, vk::Buffer>,
    memory: Allocation<'d>,
    size: u64,
}

/// A range of a buffer as formatted texels.
pub struct BufferView<'b>(pub(super) Owned<'b, vk::BufferView>);

impl Device {
    /// A buffer that holds `bytes`. It takes at least one word, since Vulkan has no empty buffer.
    pub fn buffer(&self, bytes: &[u8]) -> Result<Buffer<'_>> {
        let bytes = if bytes.is_empty() { &[0; 4] } else { bytes };
        let buffer = self.empty_buffer(bytes.len() as u64)?;
        buffer.write(0, bytes)?;
        Ok(buffer)
    }

    /// A buffer of `size` bytes, more than 0, with undefined contents.
    pub(crate) fn empty_buffer(&self, size: u64) -> Result<Buffer<'_>> {
        self.unfilled_buffer(size, false)
    }

    fn unfilled_buffer(&self, size: u64, mappable: bool) -> Result<Buffer<'_>> {
        type Usage = vk::BufferUsageFlags;
        within("a buffer's size", size, self.properties.v13.max_buffer_size)?;
        let usage = Usage::TRANSFER_SRC
            | Usage::TRANSFER_DST
            | Usage::UNIFORM_BUFFER
            | Usage::STORAGE_BUFFER
            | Usage::UNIFORM_TEXEL_BUFFER
            | Usage::STORAGE_TEXEL_BUFFER
            | Usage::SHADER_DEVICE_ADDRESS;
        let made = unsafe { self.raw.create_buffer(&vk::BufferCreateInfo::default().size(size).usage(usage), None) };
        let handle = self.own("vkCreateBuffer", made, ash::Device::destroy_buffer)?;
        let memory = self.allocate(unsafe { self.raw.get_buffer_memory_requirements(handle.raw) }, mappable)?;
        unsafe { self.raw.bind_buffer_memory(handle.raw, memory.0.raw, 0) }.map_err(failed("vkBindBufferMemory"))?;
        Ok(Buffer { handle, memory, size })
    }

    /// Runs `copy` with a buffer that holds `bytes`.
    pub(super) fn upload(&self, bytes: &[u8], copy: impl FnOnce(vk::CommandBuffer, vk::Buffer)) -> Result<()> {
        let staging = self.unfilled_buffer(bytes.len() as u64, true)?;
        // SAFETY: the mapping is as long as `bytes`.
        unsafe { staging.map()?.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        self.transfer(|commands| copy(commands, staging.handle.raw))
    }

    /// Runs `copy` to fill a buffer of `size`, and returns its contents.
    pub(super) fn download(&self, size: u64, copy: impl FnOnce(vk::CommandBuffer, vk::Buffer)) -> Result<Vec<u8>> {
        let staging = self.unfilled_buffer(size, true)?;
        self.transfer(|commands| copy(commands, staging.handle.raw))?;
        // SAFETY: the mapping has `size` bytes, and the device has finished with it.
        Ok(unsafe { std::slice::from_raw_parts(staging.map()?, size as usize) }.to_vec())
    }
}

impl Buffer<'_> {
    /// The size in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The buffer device address.
    pub fn address(&self) -> u64 {
        let info = vk::BufferDeviceAddressInfo::default().buffer(self.handle.raw);
        unsafe { self.handle.device.raw.get_buffer_device_address(&info) }
    }

    /// Replaces the bytes at `offset`.
    pub fn write(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        let (device, size) = (self.handle.device, bytes.len() as u64);
        self.check_range(offset, size, 1)?;
        let region = [vk::BufferCopy { src_offset: 0, dst_offset: offset, size }];
        device.upload(bytes, |commands, from| unsafe {
            device.raw.cmd_copy_buffer(commands, from, self.handle.raw, &region)
        })
    }

    /// The contents.
    pub fn read(&self) -> Result<Vec<u8>> {
        self.read_part(0, self.size)
    }

    /// The `size` bytes at `offset`.
    pub fn read_part(&self, offset: u64, size: u64) -> Result<Vec<u8>> {
        self.check_range(offset, size, 1)?;
        let (device, region) = (self.handle.device, [vk::BufferCopy { src_offset: offset, dst_offset: 0, size }]);
        device.download(size, |commands, to| unsafe {
            device.raw.cmd_copy_buffer(commands, self.handle.raw, to, &region)
        })
    }

    /// A view of `count` texels of `format` from `offset`, for a storage texel buffer or else a uniform one.
    pub fn view(
        &self,
        format: wavelift_isa::format::Format,
        offset: u64,
        count: u32,
        storage: bool,
    ) -> Result<BufferView<'_>> {
        type Feature = vk::FormatFeatureFlags;
        let device = self.handle.device;
        let info = format.info().filter(|info| info.vk_format != 0);
        let info = info.ok_or_else(|| Error::Inexpressible(format!("texel buffers of {format}")))?;
        let (vk_format, size) = (vk::Format::from_raw(info.vk_format as i32), u64::from(count) * u64::from(info.bytes));
        // A view inherits both usages of the buffer, unless the device lets it name its own.
        let (needed, usage) = match (device.features.maintenance5, storage) {
            (true, false) => (Feature::UNIFORM_TEXEL_BUFFER, vk::BufferUsageFlags2KHR::UNIFORM_TEXEL_BUFFER),
            (true, true) => (Feature::STORAGE_TEXEL_BUFFER, vk::BufferUsageFlags2KHR::STORAGE_TEXEL_BUFFER),
            (false, _) => (Feature::UNIFORM_TEXEL_BUFFER | Feature::STORAGE_TEXEL_BUFFER, Default::default()),
        };
        require(
            device.format_properties(vk_format).buffer_features.contains(needed),
            &format!("texel buffers of {format}"),
        )?;
        within("a texel buffer's length", count, device.limits().max_texel_buffer_elements)?;
        self.check_range(offset, size, device.limits().min_texel_buffer_offset_alignment)?;
        let info =
            vk::BufferViewCreateInfo::default().buffer(self.handle.raw).format(vk_format).offset(offset).range(size);
        let mut own_usage = vk::BufferUsageFlags2CreateInfoKHR::default().usage(usage);
        let info = if usage.is_empty() { info } else { info.push_next(&mut own_usage) };
        let made = unsafe { device.raw.create_buffer_view(&info, None) };
        device.own("vkCreateBufferView", made, ash::Device::destroy_buffer_view).map(BufferView)
    }

    pub(super) fn check_range(&self, offset: u64, size: u64, alignment: u64) -> Result<()> {
        if size == 0 || offset.saturating_add(size) > self.size || !offset.is_multiple_of(alignment) {
            let problem = format!("{size} bytes at {offset} of {}, with an alignment of {alignment}", self.size);
            return Err(Error::Inexpressible(problem));
        }
        Ok(())
    }

    /// Maps a staging buffer, once. Freeing the memory unmaps it.
    fn map(&self) -> Result<*mut u8> {
        let mapped = unsafe { self.handle.device.raw.map_memory(self.memory.0.raw, 0, self.size, Default::default()) };
        Ok(mapped.map_err(failed("vkMapMemory"))?.cast())
    }
}
