//! The images and samplers that shaders bind or have looked for.

use std::collections::HashMap;

use wavelift::descriptor::vulkan::{ImageInfo, SamplerInfo};
use wavelift::descriptor::{ImageDescriptor, ImageLayout, SamplerDescriptor};
use wavelift::format::NumericClass;
use wavelift::{DescriptorType, SamplerUse, View, ViewRole, Wanted};
use wavelift_capture::Memory;

use super::Error;
use super::memory::merge_changes;
use crate::texture::linear_layout;
use crate::vulkan::{self, Descriptor, Device, Image, ImageUse, ImageView, Sampler, vk};

/// Descriptors with the same layout share an image, but for comparisons, which need a depth format.
type Identity = (ImageLayout, u32, bool);

/// The image that a view is of, and the view. `None` for one that reads as zeros.
fn identify(descriptor: ImageDescriptor, view: View) -> Result<Option<(Identity, ImageInfo)>, vulkan::Error> {
    let found = linear_layout(descriptor)?.zip(view.of(descriptor));
    Ok(found.map(|(layout, info)| ((layout, info.image_type, view.role == ViewRole::Compared), info)))
}

fn image_use(view: View) -> ImageUse {
    match view.role {
        _ if view.descriptor_type() == DescriptorType::StorageImage => ImageUse::STORAGE,
        ViewRole::Compared => ImageUse::COMPARED,
        _ => ImageUse::SAMPLED,
    }
}

/// Checks that each view's format allows its atomics, and the filters of all samplers, since any may meet it.
fn check_formats(device: &Device, wanted: &[Wanted]) -> Result<(), vulkan::Error> {
    type Flags = vk::FormatFeatureFlags2;
    let filters = wanted.iter().fold(Flags::empty(), |filters, wanted| match *wanted {
        Wanted::Sampler(descriptor, uses) if !uses.integer && !uses.compare => match descriptor.to_vulkan() {
            SamplerInfo { mag_filter: 0, min_filter: 0, mipmap_mode: 0, .. } => filters,
            SamplerInfo { reduction_mode: 0, .. } => filters | Flags::SAMPLED_IMAGE_FILTER_LINEAR,
            _ => filters | Flags::SAMPLED_IMAGE_FILTER_MINMAX,
        },
        _ => filters,
    });
    wanted.iter().try_for_each(|wanted| {
        let Wanted::Image(descriptor, view) = *wanted else { return Ok(()) };
        let Some(info) = view.of(descriptor).filter(|info| info.format != 0) else { return Ok(()) };
        let needs = match view.role {
            ViewRole::Sampled if view.class == NumericClass::Float && !view.multisampled => filters,
            ViewRole::Atomic32 | ViewRole::Atomic64 => Flags::STORAGE_IMAGE_ATOMIC,
            _ => Flags::empty(),
        };
        device.require_format(vk::Format::from_raw(info.format as i32), needs)
    })
}

/// Copies of guest images, each with whether it can be stored to.
pub struct Images<'d>(HashMap<Identity, (Image<'d>, bool)>);

/// A view or a sampler.
pub enum Handle<'a> {
    View(ImageView<'a>),
    Sampler(Sampler<'a>),
    Null,
}

impl Handle<'_> {
    pub fn descriptor(&self) -> Descriptor<'_> {
        match self {
            Self::View(view) => Descriptor::Image(view),
            Self::Sampler(sampler) => Descriptor::Sampler(sampler),
            Self::Null => Descriptor::Null,
        }
    }
}

/// A sampler for a module, which normalises coordinates itself.
pub fn sampler(device: &Device, descriptor: SamplerDescriptor, uses: SamplerUse) -> Result<Handle<'_>, Error> {
    Ok(Handle::Sampler(device.sampler(&SamplerInfo { unnormalized: false, ..descriptor.to_vulkan() }, uses)?))
}

impl<'d> Images<'d> {
    pub fn new(device: &'d Device, memory: &Memory, wanted: &[Wanted]) -> Result<Self, Error> {
        let mut uses = HashMap::<Identity, (ImageDescriptor, ImageUse)>::new();
        for wanted in wanted {
            if let Wanted::Image(descriptor, view) = *wanted
                && let Some((identity, _)) = identify(descriptor, view)?
            {
                uses.entry(identity).or_insert((descriptor, image_use(view))).1.usage |= image_use(view).usage;
            }
        }
        check_formats(device, wanted)?;
        let total = uses.keys().fold(0u64, |total, identity| total.saturating_add(identity.0.bytes()));
        vulkan::within("the images' size", total, 2 * wavelift_capture::limits::MEMORY_BYTES)?;
        let copy = |(identity, (descriptor, uses)): (_, (_, ImageUse))| {
            let is_stored = uses.usage.contains(vk::ImageUsageFlags::STORAGE);
            Ok((identity, (device.guest_image(descriptor, memory, uses)?, is_stored)))
        };
        uses.into_iter().map(copy).collect::<Result<_, _>>().map(Self)
    }

    /// The view or the sampler for one of those that the images were made for.
    pub fn handle(&self, device: &'d Device, wanted: &Wanted) -> Result<Handle<'_>, Error> {
        match *wanted {
            Wanted::Sampler(descriptor, uses) => sampler(device, descriptor, uses),
            Wanted::Image(descriptor, view) => Ok(match identify(descriptor, view)? {
                Some((identity, info)) => Handle::View(self.0[&identity].0.view(&info, image_use(view))?),
                None => Handle::Null,
            }),
        }
    }

    /// Stores in `results` what the device changed in its copies of `original`.
    pub fn read_back(&self, original: &Memory, results: &mut Memory) -> Result<(), Error> {
        let mut stored: Vec<_> = self.0.iter().filter(|(_, (_, is_stored))| *is_stored).collect();
        stored.sort_by_key(|((layout, ..), _)| (layout.base, layout.format.vk_format, layout.extent));
        stored.into_iter().try_for_each(|((layout, ..), (image, _))| {
            merge_changes(original, layout.base, &image.read()?, results);
            Ok(())
        })
    }
}
