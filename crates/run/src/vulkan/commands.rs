use std::time::Duration;

use ash::vk;

use super::{Device, Error, Result, failed};

/// Setting up ends by itself, however short the time-out for shaders is.
const SETUP_TIMEOUT: Duration = Duration::from_secs(600);

impl Device {
    /// Waits, with no time-out, for work that ended in [`Error::Timeout`]. The device stays unusable.
    ///
    /// A process that does not wait should end through [`super::exit_past_driver`].
    pub fn wait_for_abandoned_work(&self) -> Result<()> {
        unsafe { self.raw.device_wait_idle() }.map_err(failed("vkDeviceWaitIdle"))
    }

    /// Runs what `record` records that is sure to end: copies, transitions and empty work.
    pub(super) fn transfer(&self, record: impl FnOnce(vk::CommandBuffer)) -> Result<()> {
        self.submit(SETUP_TIMEOUT, record)
    }

    /// Runs the shaders that `record` records. Returns their time on the device, where it has timestamps.
    pub(super) fn timed(&self, record: impl FnOnce(vk::CommandBuffer)) -> Result<Option<Duration>> {
        let valid_bits = self.queue_properties.timestamp_valid_bits;
        if valid_bits == 0 {
            return self.submit(self.timeout, record).map(|()| None);
        }
        let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2);
        let made = unsafe { self.raw.create_query_pool(&info, None) };
        let pool = self.own("vkCreateQueryPool", made, ash::Device::destroy_query_pool)?;
        self.submit(self.timeout, |commands| unsafe {
            self.raw.cmd_reset_query_pool(commands, pool.raw, 0, 2);
            self.raw.cmd_write_timestamp(commands, vk::PipelineStageFlags::BOTTOM_OF_PIPE, pool.raw, 0);
            record(commands);
            self.raw.cmd_write_timestamp(commands, vk::PipelineStageFlags::BOTTOM_OF_PIPE, pool.raw, 1);
        })?;
        let (mut stamps, flags) = ([0u64; 2], vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT);
        unsafe { self.raw.get_query_pool_results(pool.raw, 0, &mut stamps, flags) }
            .map_err(failed("vkGetQueryPoolResults"))?;
        let ticks = stamps[1].wrapping_sub(stamps[0]) & u64::MAX >> (64 - valid_bits);
        Ok(Some(Duration::from_nanos((ticks as f64 * f64::from(self.limits().timestamp_period)) as u64)))
    }

    /// Submits and waits. What was written is then visible to the host and to later submissions.
    fn submit(&self, timeout: Duration, record: impl FnOnce(vk::CommandBuffer)) -> Result<()> {
        if self.hung.get() {
            return Err(Error::Timeout(self.timeout));
        }
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(self.queue_family);
        let made = unsafe { self.raw.create_command_pool(&info, None) };
        let pool = self.own("vkCreateCommandPool", made, ash::Device::destroy_command_pool)?;
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool.raw).command_buffer_count(1);
        let buffers =
            unsafe { self.raw.allocate_command_buffers(&info) }.map_err(failed("vkAllocateCommandBuffers"))?;
        unsafe { self.raw.begin_command_buffer(buffers[0], &Default::default()) }
            .map_err(failed("vkBeginCommandBuffer"))?;
        record(buffers[0]);
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE | vk::AccessFlags::HOST_READ);
        let (all, host) = (vk::PipelineStageFlags::ALL_COMMANDS, vk::PipelineStageFlags::HOST);
        unsafe {
            self.raw.cmd_pipeline_barrier(buffers[0], all, all | host, Default::default(), &[barrier], &[], &[]);
            self.raw.end_command_buffer(buffers[0]).map_err(failed("vkEndCommandBuffer"))?;
        }
        // This also stops commands that the validation layer objected to.
        let made = unsafe { self.raw.create_fence(&Default::default(), None) };
        let fence = self.own("vkCreateFence", made, ash::Device::destroy_fence)?;
        let waited = unsafe {
            let queue = self.raw.get_device_queue(self.queue_family, 0);
            let work = [vk::SubmitInfo::default().command_buffers(&buffers)];
            self.raw.queue_submit(queue, &work, fence.raw).map_err(failed("vkQueueSubmit"))?;
            self.raw.wait_for_fences(&[fence.raw], true, timeout.as_nanos().try_into().unwrap_or(u64::MAX))
        };
        if waited == Err(vk::Result::TIMEOUT) {
            self.hung.set(true);
            return Err(Error::Timeout(timeout));
        }
        waited.map_err(failed("vkWaitForFences"))?;
        self.instance.check()
    }
}
