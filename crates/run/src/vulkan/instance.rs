use std::ffi::{CStr, c_void};
use std::sync::{Mutex, PoisonError};

use ash::{ext, khr, vk};

use super::{Error, Result, failed};

/// The loader and an instance, with the validation layer's messages if it is on.
pub(super) struct Instance {
    pub raw: ash::Instance,
    messenger: Option<(ext::debug_utils::Instance, vk::DebugUtilsMessengerEXT)>,
    /// Boxed, because the layer holds its address.
    messages: Box<Mutex<Messages>>,
    /// Keeps the library loaded.
    _entry: ash::Entry,
}

#[derive(Default)]
struct Messages {
    count: usize,
    first: String,
}

/// The names of the Vulkan devices, in the order that [`super::Options::device`] counts them.
pub fn device_names() -> Result<Vec<String>> {
    Ok(Instance::new(false)?.devices()?.iter().map(|(_, properties)| name(properties)).collect())
}

pub(super) fn name(properties: &vk::PhysicalDeviceProperties) -> String {
    properties.device_name_as_c_str().unwrap_or_default().to_string_lossy().into_owned()
}

pub(super) fn lists(extensions: &[vk::ExtensionProperties], name: &CStr) -> bool {
    extensions.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name))
}

impl Instance {
    pub fn new(validate: bool) -> Result<Self> {
        let entry = unsafe { ash::Entry::load() }.map_err(|error| Error::Unavailable(error.to_string()))?;
        let offered = unsafe { entry.enumerate_instance_extension_properties(None) }.unwrap_or_default();
        let (mut layers, mut extensions, mut flags) = (Vec::new(), Vec::new(), vk::InstanceCreateFlags::empty());
        if validate {
            layers.push(c"VK_LAYER_KHRONOS_validation".as_ptr());
            extensions.push(ext::debug_utils::NAME.as_ptr());
        }
        // The loader hides MoltenVK unless it is asked for.
        if lists(&offered, khr::portability_enumeration::NAME) {
            extensions.push(khr::portability_enumeration::NAME.as_ptr());
            flags |= vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR;
        }
        let application = vk::ApplicationInfo::default().application_name(c"wavelift").api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default()
            .flags(flags)
            .application_info(&application)
            .enabled_layer_names(&layers)
            .enabled_extension_names(&extensions);
        let raw = unsafe { entry.create_instance(&info, None) }.map_err(|result| match result {
            vk::Result::ERROR_LAYER_NOT_PRESENT => Error::Lacks("the layer VK_LAYER_KHRONOS_validation".to_owned()),
            _ => Error::Unavailable(format!("vkCreateInstance failed with {result:?}")),
        })?;
        let debug = validate.then(|| ext::debug_utils::Instance::new(&entry, &raw));
        let mut instance = Self { raw, messenger: None, messages: Box::default(), _entry: entry };
        if let Some(debug) = debug {
            type Severity = vk::DebugUtilsMessageSeverityFlagsEXT;
            let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
                .message_severity(Severity::WARNING | Severity::ERROR)
                .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
                .pfn_user_callback(Some(record))
                .user_data((&raw const *instance.messages).cast_mut().cast());
            let messenger = unsafe { debug.create_debug_utils_messenger(&info, None) };
            instance.messenger = Some((debug, messenger.map_err(failed("vkCreateDebugUtilsMessengerEXT"))?));
        }
        Ok(instance)
    }

    pub fn devices(&self) -> Result<Vec<(vk::PhysicalDevice, vk::PhysicalDeviceProperties)>> {
        let devices = unsafe { self.raw.enumerate_physical_devices() };
        let devices = devices.map_err(|result| Error::Unavailable(format!("listing them failed with {result:?}")))?;
        Ok(devices
            .into_iter()
            .map(|device| (device, unsafe { self.raw.get_physical_device_properties(device) }))
            .collect())
    }

    /// An error if the layer has said anything since the last check.
    pub fn check(&self) -> Result<()> {
        match std::mem::take(&mut *self.messages.lock().unwrap_or_else(PoisonError::into_inner)) {
            Messages { count: 0, .. } => Ok(()),
            Messages { count, first } => Err(Error::Validation { count, first }),
        }
    }
}

unsafe extern "system" fn record(
    severity: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    messages: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes valid data, and `messages` outlives the messenger.
    let (text, messages) = unsafe { ((*data).message_as_c_str(), &*messages.cast::<Mutex<Messages>>()) };
    let mut messages = messages.lock().unwrap_or_else(PoisonError::into_inner);
    if messages.count == 0 {
        messages.first = text.unwrap_or_default().to_string_lossy().into_owned();
    }
    messages.count += 1;
    // The layer then skips the call, so that invalid use does not crash the driver before it is reported.
    (severity == vk::DebugUtilsMessageSeverityFlagsEXT::ERROR).into()
}

impl Drop for Instance {
    fn drop(&mut self) {
        if let Some((debug, messenger)) = &self.messenger {
            unsafe { debug.destroy_debug_utils_messenger(*messenger, None) };
        }
        unsafe { self.raw.destroy_instance(None) };
    }
}
