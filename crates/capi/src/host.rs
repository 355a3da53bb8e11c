//! What the caller's Vulkan device can do.

use std::ffi::{CStr, c_char, c_void};
use std::mem::MaybeUninit;

use ash::vk::{self, Handle};
use wavelift::{Feature, Host};

use crate::WaveliftErrorKind::{self, Argument};
use crate::error::{Status, guard};
use crate::pointers::{Growing, array, given, hand_out, text};

/// The capabilities that modules are emitted for. Threads can share one that is no longer changed.
#[derive(Debug)]
pub struct WaveliftHost(pub(crate) Host);

/// The caller's device, of Vulkan 1.3 or later.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct WaveliftVulkan {
    /// `sizeof(WaveliftVulkan)`.
    pub size: usize,
    /// `vkGetInstanceProcAddr`.
    pub get_instance_proc_addr: *mut c_void,
    /// A `VkInstance`.
    pub instance: *mut c_void,
    /// A `VkPhysicalDevice`.
    pub physical_device: *mut c_void,
    /// The extensions that the device was created with.
    pub extensions: *const *const c_char,
    /// How many there are.
    pub extension_count: usize,
    /// The guest's wave size. Where the device can run subgroups of that size, modules ask for it.
    pub wave_size: u32,
}

unsafe impl Growing for WaveliftVulkan {}

/// A desktop GPU with this subgroup size, Vulkan 1.2 and the extensions of current drivers.
#[unsafe(no_mangle)]
pub extern "C" fn wavelift_host_new(subgroup_size: u32) -> Box<WaveliftHost> {
    Box::new(WaveliftHost(Host { subgroup_size, ..Host::default() }))
}

/// All that a device supports with its extensions. Clear each feature that it was created without.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_host_from_vulkan(
    vulkan: *const WaveliftVulkan,
    host: Option<&mut MaybeUninit<*mut WaveliftHost>>,
) -> Status {
    let query = || unsafe {
        let vulkan = WaveliftVulkan::take(vulkan, "vulkan")?;
        let handles = [vulkan.get_instance_proc_addr, vulkan.instance, vulkan.physical_device];
        given(handles.iter().all(|handle| !handle.is_null()).then_some(()), "a handle of vulkan")?;
        let get_instance_proc_addr = std::mem::transmute::<*mut c_void, vk::PFN_vkGetInstanceProcAddr>(handles[0]);
        let instance =
            ash::Instance::load(&ash::StaticFn { get_instance_proc_addr }, Handle::from_raw(handles[1] as u64));
        let physical = Handle::from_raw(handles[2] as u64);
        if instance.get_physical_device_properties(physical).api_version < vk::API_VERSION_1_3 {
            return Err(
                WaveliftErrorKind::Host.with("the device is older than Vulkan 1.3: describe it with wavelift_host_new")
            );
        }
        let names: Vec<_> =
            array(vulkan.extensions, vulkan.extension_count).iter().map(|&name| CStr::from_ptr(name)).collect();
        let wave = crate::state::wave_size(vulkan.wave_size)?;
        Ok(WaveliftHost(wavelift_run::vulkan::query_host(&instance, physical, &names, wave)))
    };
    guard(|| hand_out(host, query))
}

/// Sets or clears a feature by its name in Vulkan, such as "shaderFloat16".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_host_set_feature(
    host: Option<&mut WaveliftHost>,
    name: *const c_char,
    present: bool,
) -> Status {
    guard(|| {
        let name = unsafe { text(name, "name") }?;
        let feature = Feature::ALL.iter().find(|feature| feature.name() == name);
        let feature = feature.ok_or_else(|| Argument.with(format_args!("wavelift uses no feature called {name:?}")))?;
        given(host, "host")?.0.features.set(*feature, present);
        Ok(())
    })
}

/// With `stable`, keys ignore how buffers are aligned. There are then fewer modules, and each checks its own ranges.
#[unsafe(no_mangle)]
pub extern "C" fn wavelift_host_set_stable_keys(host: &mut WaveliftHost, stable: bool) {
    host.0.buffers.stable_keys = stable;
}

/// Frees a host.
#[unsafe(no_mangle)]
pub extern "C" fn wavelift_host_free(host: Option<Box<WaveliftHost>>) {
    drop(host);
}
