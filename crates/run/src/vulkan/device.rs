use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::time::Duration;

use ash::vk;

use super::features::create_device;
use super::instance::{Instance, name};
use super::{Error, Features, Result, failed, require};

/// How to open a device.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// An index into [`super::device_names`]. `None` prefers a discrete GPU, then an integrated one.
    pub device: Option<usize>,
    /// Whether to load the validation layer and make errors of its messages.
    pub validate: bool,
    /// How long to wait for a dispatch or a draw.
    pub timeout: Duration,
}

impl Options {
    /// The best device and a time-out of 8 seconds, with validation if `WAVELIFT_VALIDATE` is 1.
    pub fn from_env() -> Self {
        let validate = std::env::var_os("WAVELIFT_VALIDATE").is_some_and(|value| value == "1");
        Self { device: None, validate, timeout: Duration::from_secs(8) }
    }
}

/// A device's limits, subgroup sizes and float controls.
#[derive(Clone, Copy, Debug, Default)]
pub struct Properties {
    /// Those of Vulkan 1.0.
    pub core: vk::PhysicalDeviceProperties,
    /// Those of 1.1, with the subgroup's size, stages and operations.
    pub v11: vk::PhysicalDeviceVulkan11Properties<'static>,
    /// Those of 1.2, with the float controls.
    pub v12: vk::PhysicalDeviceVulkan12Properties<'static>,
    /// Those of 1.3, with the range of subgroup sizes.
    pub v13: vk::PhysicalDeviceVulkan13Properties<'static>,
    /// How finely ranges are checked. Zeros without `VK_EXT_robustness2`.
    pub robustness: vk::PhysicalDeviceRobustness2PropertiesEXT<'static>,
}

impl Properties {
    /// Whether the driver is Mesa's software one.
    pub fn is_llvmpipe(&self) -> bool {
        self.v12.driver_id == vk::DriverId::MESA_LLVMPIPE
    }

    pub(super) fn query(instance: &ash::Instance, physical: vk::PhysicalDevice) -> Self {
        let Self { mut v11, mut v12, mut v13, mut robustness, .. } = Self::default();
        let mut all = vk::PhysicalDeviceProperties2::default()
            .push_next(&mut v11)
            .push_next(&mut v12)
            .push_next(&mut v13)
            .push_next(&mut robustness);
        unsafe { instance.get_physical_device_properties2(physical, &mut all) };
        let core = all.properties;
        // The chain would dangle once the structs move.
        [v11.p_next, v12.p_next, v13.p_next, robustness.p_next] = [std::ptr::null_mut(); 4];
        Self { core, v11, v12, v13, robustness }
    }
}

/// An open device with one queue.
pub struct Device {
    /// The optional features that are enabled.
    pub features: Features,
    /// The limits.
    pub properties: Properties,
    pub(super) raw: ash::Device,
    pub(super) instance: ManuallyDrop<Instance>,
    pub(super) physical: vk::PhysicalDevice,
    pub(super) queue_family: u32,
    pub(super) queue_properties: vk::QueueFamilyProperties,
    pub(super) timeout: Duration,
    /// Work is still running after its time-out. Destroying what it uses would crash or block, so everything leaks.
    pub(super) hung: Cell<bool>,
    /// How many allocations are alive.
    allocations: Cell<u32>,
}

impl Device {
    /// Opens a device. [`Error::Unavailable`] means that the machine has none.
    pub fn open(options: Options) -> Result<Self> {
        let instance = Instance::new(options.validate)?;
        let physical = choose(&instance.devices()?, options.device)?;
        let families = unsafe { instance.raw.get_physical_device_queue_family_properties(physical) };
        let usable = (0..).zip(families).filter(|(_, family)| family.queue_flags.contains(vk::QueueFlags::COMPUTE));
        let (queue_family, queue_properties) = usable
            .min_by_key(|(_, family)| !family.queue_flags.contains(vk::QueueFlags::GRAPHICS))
            .ok_or_else(|| Error::Lacks("a compute queue".to_owned()))?;
        // A validation layer that is older than the driver refuses the features that it does not know.
        let created = create_device(&instance.raw, physical, queue_family);
        let (raw, features) = created.map_err(|error| instance.check().err().unwrap_or(error))?;
        let device = Self {
            features,
            properties: Properties::query(&instance.raw, physical),
            raw,
            instance: ManuallyDrop::new(instance),
            physical,
            queue_family,
            queue_properties,
            timeout: options.timeout,
            hung: Cell::new(false),
            allocations: Cell::new(0),
        };
        device.instance.check()?;
        Ok(device)
    }

    /// The device's name.
    pub fn name(&self) -> String {
        name(&self.properties.core)
    }

    /// Whether work has passed its time-out, after which the device runs nothing.
    pub fn is_hung(&self) -> bool {
        self.hung.get()
    }

    /// What the device can do with `format`.
    pub fn format_properties(&self, format: vk::Format) -> vk::FormatProperties {
        unsafe { self.instance.raw.get_physical_device_format_properties(self.physical, format) }
    }

    /// An error unless images of `format` have all of `features`.
    pub fn require_format(&self, format: vk::Format, features: vk::FormatFeatureFlags2) -> Result<()> {
        let mut offered = vk::FormatProperties3::default();
        let mut query = vk::FormatProperties2::default().push_next(&mut offered);
        unsafe { self.instance.raw.get_physical_device_format_properties2(self.physical, format, &mut query) };
        let missing = features & !offered.optimal_tiling_features;
        require(missing.is_empty(), &format!("{missing:?} for images of {format:?}"))
    }

    pub(super) fn limits(&self) -> &vk::PhysicalDeviceLimits {
        &self.properties.core.limits
    }

    /// Takes ownership of what `call` made.
    pub(super) fn own<H: Copy>(
        &self,
        call: &'static str,
        made: ash::prelude::VkResult<H>,
        destroy: Destroy<H>,
    ) -> Result<Owned<'_, H>> {
        let owned = made.map(|raw| Owned { raw, device: self, destroy });
        self.instance.check()?;
        owned.map_err(failed(call))
    }

    /// Memory for one resource: device-local, or else mappable and coherent.
    pub(super) fn allocate(&self, needs: vk::MemoryRequirements, mappable: bool) -> Result<Allocation<'_>> {
        type Flags = vk::MemoryPropertyFlags;
        let (required, preferred) = match mappable {
            true => (Flags::HOST_VISIBLE | Flags::HOST_COHERENT, Flags::HOST_CACHED),
            false => (Flags::empty(), Flags::DEVICE_LOCAL),
        };
        let memory = unsafe { self.instance.raw.get_physical_device_memory_properties(self.physical) };
        let (index, _) = (0..)
            .zip(memory.memory_types_as_slice())
            .filter(|(index, kind)| needs.memory_type_bits >> index & 1 != 0 && kind.property_flags.contains(required))
            .min_by_key(|(_, kind)| !kind.property_flags.contains(preferred))
            .ok_or_else(|| Error::Lacks("a suitable memory type".to_owned()))?;
        super::within("an allocation's size", needs.size, self.properties.v11.max_memory_allocation_size)?;
        super::within(
            "the number of allocations",
            self.allocations.get() + 1,
            self.limits().max_memory_allocation_count,
        )?;
        let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
        let made = unsafe { self.raw.allocate_memory(&info.push_next(&mut flags), None) };
        let memory = self.own("vkAllocateMemory", made, ash::Device::free_memory)?;
        self.allocations.update(|count| count + 1);
        Ok(Allocation(memory))
    }
}

fn choose(
    devices: &[(vk::PhysicalDevice, vk::PhysicalDeviceProperties)],
    index: Option<usize>,
) -> Result<vk::PhysicalDevice> {
    type Kind = vk::PhysicalDeviceType;
    let names = || devices.iter().map(|(_, properties)| name(properties)).collect::<Vec<_>>();
    let is_recent = |properties: &vk::PhysicalDeviceProperties| properties.api_version >= vk::API_VERSION_1_3;
    if let Some(index) = index {
        let (device, properties) = devices.get(index).ok_or_else(|| Error::NoSuchDevice { index, names: names() })?;
        return require(is_recent(properties), "Vulkan 1.3").map(|()| *device);
    }
    let rank = |kind| (kind != Kind::DISCRETE_GPU, kind != Kind::INTEGRATED_GPU, kind == Kind::CPU);
    let usable = devices.iter().filter(|(_, properties)| is_recent(properties));
    let best = usable.min_by_key(|(_, properties)| rank(properties.device_type));
    best.map(|&(device, _)| device).ok_or_else(|| Error::Unavailable(format!("the devices are {:?}", names())))
}

impl Drop for Device {
    fn drop(&mut self) {
        if !self.hung.get() {
            // SAFETY: every object borrows the device, so none is left, and the instance is not used again.
            unsafe {
                self.raw.destroy_device(None);
                ManuallyDrop::drop(&mut self.instance);
            }
        }
    }
}

type Destroy<H> = unsafe fn(&ash::Device, H, Option<&vk::AllocationCallbacks<'_>>);

/// A handle that is destroyed with its owner.
pub(super) struct Owned<'d, H: Copy> {
    pub raw: H,
    pub device: &'d Device,
    destroy: Destroy<H>,
}

impl<H: Copy> Drop for Owned<'_, H> {
    fn drop(&mut self) {
        if !self.device.hung.get() {
            // SAFETY: each submission was waited for, so the device no longer uses the handle.
            unsafe { (self.destroy)(&self.device.raw, self.raw, None) };
        }
    }
}

/// Device memory, which counts against `maxMemoryAllocationCount` while it lives.
pub(super) struct Allocation<'d>(pub Owned<'d, vk::DeviceMemory>);

impl Drop for Allocation<'_> {
    fn drop(&mut self) {
        self.0.device.allocations.update(|count| count - 1);
    }
}
