//! A module, and what goes in each of its bindings for a draw, in Vulkan's terms.

use std::ffi::{CString, c_char};
use std::sync::{Arc, OnceLock};

use wavelift::{Module, RectangleStages, Resource, Usage, View, ViewRole, Wanted};

use crate::WaveliftErrorKind::Argument;
use crate::error::{Status, guard};
use crate::pointers::{Growing, given};
use crate::{WaveliftHost, WaveliftResolved, WaveliftState};

/// SPIR-V with its reflection, which threads can share.
#[derive(Debug)]
pub struct WaveliftModule {
    module: Arc<Module>,
    json: OnceLock<CString>,
}

impl WaveliftModule {
    pub(crate) fn new(module: Arc<Module>) -> Self {
        Self { module, json: OnceLock::new() }
    }
}

/// What a pipeline needs to know about a module.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct WaveliftModuleInfo {
    /// `sizeof(WaveliftModuleInfo)`.
    pub size: usize,
    /// The SPIR-V, which lives as long as the module. Its entry point is `main`.
    pub spirv: *const u32,
    /// Its length in words.
    pub spirv_words: usize,
    /// 0 for the per-lane plan, 1 for subgroup and 2 for folded.
    pub plan: u32,
    /// The subgroup size that the pipeline must run with. 0 if any will do.
    pub subgroup_size: u32,
    /// The number of bindings.
    pub binding_count: u32,
    /// How many of the draw's constants, from the first, are pushed at the layout's offset.
    pub pushed_words: u32,
    /// Whether it writes through the page table.
    pub writes_pages: u32,
    /// The colour targets that it writes, a bit each. The others need a write mask of 0.
    pub color_targets: u32,
    /// Whether a compute pipeline must require full subgroups.
    pub full_subgroups: u32,
}

/// A `resource`: a range of guest memory.
pub const WAVELIFT_BUFFER: u32 = 0;
/// A `resource`: a view of a guest image. With a `format` of 0, bind a null descriptor.
pub const WAVELIFT_IMAGE: u32 = 1;
/// A `resource`: a sampler.
pub const WAVELIFT_SAMPLER: u32 = 2;
/// A `resource`: the draw's constants after those that are pushed, padded to a multiple of 16 bytes.
pub const WAVELIFT_CONSTANTS: u32 = 3;
/// A `resource`: the words of a page table.
pub const WAVELIFT_PAGE_TABLE: u32 = 4;
/// A `resource`: the words of a descriptor table.
pub const WAVELIFT_DESCRIPTOR_TABLE: u32 = 5;
/// A `resource`: the views of one `array` that the descriptor table has places for.
pub const WAVELIFT_IMAGES: u32 = 6;
/// A `resource`: the samplers that the descriptor table has places for.
pub const WAVELIFT_SAMPLERS: u32 = 7;
/// A `resource`: `bytes` zeros, where the shader reports what it missed.
pub const WAVELIFT_MISS_REPORT: u32 = 8;
/// A `resource`: the `bytes` of the global data share.
pub const WAVELIFT_GDS: u32 = 9;

/// One binding for one draw. Fields that do not apply are 0, and those without a comment are Vulkan's.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub struct WaveliftBinding {
    pub size: usize,
    pub binding: u32,
    pub descriptor_type: u32,
    /// `WAVELIFT_BUFFER` or another of that list.
    pub resource: u32,
    /// What the shader does with it.
    pub is_read: u8,
    pub is_written: u8,
    pub is_atomic: u8,
    /// Whether an image needs the depth format with the same bytes, or a sampler compares.
    pub compares: u8,
    /// The guest's range. A buffer's address meets the host's alignment, and an image's size is that of linear texels.
    pub address: u64,
    pub bytes: u64,
    /// The guest's descriptor.
    pub descriptor: [u32; 8],
    /// Views with the same number go in the same `WAVELIFT_IMAGES`.
    pub array: u32,

    pub image_type: u32,
    pub view_type: u32,
    pub format: u32,
    pub components: [u32; 4],
    pub extent: [u32; 3],
    pub mip_levels: u32,
    pub array_layers: u32,
    pub samples: u32,
    pub base_mip_level: u32,
    pub level_count: u32,
    pub base_array_layer: u32,
    pub layer_count: u32,

    pub mag_filter: u32,
    pub min_filter: u32,
    pub mipmap_mode: u32,
    pub address_modes: [u32; 3],
    pub mip_lod_bias: f32,
    pub min_lod: f32,
    pub max_lod: f32,
    pub max_anisotropy: f32,
    pub compare_op: u32,
    pub border_color: u32,
    pub reduction_mode: u32,
    pub seamless_cube_map: u32,
}

unsafe impl Growing for WaveliftModuleInfo {}
unsafe impl Growing for WaveliftBinding {}

fn array_number(view: View) -> u32 {
    u32::from_le_bytes([view.role as u8, view.view_type, view.multisampled.into(), view.class as u8])
}

impl WaveliftBinding {
    fn of(resource: u32, bytes: usize) -> Self {
        Self { resource, bytes: bytes as u64, ..Self::default() }
    }

    fn used(self, Usage { read, written, atomic }: Usage) -> Self {
        Self { is_read: read.into(), is_written: written.into(), is_atomic: atomic.into(), ..self }
    }

    fn described_by(mut self, words: &[u32]) -> Self {
        self.descriptor[..words.len()].copy_from_slice(words);
        self
    }
}

impl From<Wanted> for WaveliftBinding {
    fn from(wanted: Wanted) -> Self {
        match wanted {
            Wanted::Image(descriptor, view) => {
                let (compares, array) = ((view.role == ViewRole::Compared).into(), array_number(view));
                let null = Self {
                    compares,
                    array,
                    descriptor_type: view.descriptor_type() as u32,
                    ..Self::of(WAVELIFT_IMAGE, 0)
                };
                let Some(info) = view.of(descriptor) else { return null.described_by(&descriptor.0) };
                Self {
                    address: descriptor.base(),
                    bytes: descriptor.layout().map_or(0, |layout| layout.bytes()),
                    image_type: info.image_type,
                    view_type: info.view_type,
                    format: info.format,
                    components: info.components,
                    extent: info.extent,
                    mip_levels: info.levels,
                    array_layers: info.layers,
                    samples: info.samples,
                    base_mip_level: info.base_level,
                    level_count: info.level_count,
                    base_array_layer: info.base_layer,
                    layer_count: info.layer_count,
                    ..null.described_by(&descriptor.0)
                }
            }
            Wanted::Sampler(descriptor, uses) => {
                let (info, blends) = (descriptor.to_vulkan(), u32::from(!uses.integer));
                Self {
                    compares: uses.compare.into(),
                    mag_filter: info.mag_filter * blends,
                    min_filter: info.min_filter * blends,
                    mipmap_mode: info.mipmap_mode * blends,
                    address_modes: info.address_modes,
                    mip_lod_bias: info.lod_bias,
                    min_lod: info.min_lod,
                    max_lod: info.max_lod,
                    max_anisotropy: if uses.integer { 1.0 } else { info.max_anisotropy },
                    compare_op: info.compare_op,
                    border_color: info.border_color + u32::from(uses.integer),
                    reduction_mode: info.reduction_mode * blends,
                    seamless_cube_map: info.seamless_cube.into(),
                    ..Self::of(WAVELIFT_SAMPLER, 0).described_by(&descriptor.0)
                }
            }
        }
    }
}

fn bound(module: &Module, resolved: &wavelift::Resolved, index: usize) -> Option<WaveliftBinding> {
    let (bindings, of) = (&module.reflection.bindings, WaveliftBinding::of);
    let binding = bindings.list.get(index)?;
    let contents = match binding.resource {
        Resource::Buffer(index) => {
            let buffer = resolved.buffers.get(index as usize)?;
            let range = WaveliftBinding { address: buffer.address, ..of(WAVELIFT_BUFFER, buffer.size as usize) };
            range.used(buffer.usage).described_by(&buffer.descriptor.0)
        }
        Resource::Image(index, view) => {
            let image = resolved.images.get(index as usize)?;
            WaveliftBinding::from(Wanted::Image(image.descriptor, view)).used(image.usage)
        }
        Resource::Sampler(index, uses) => {
            Wanted::Sampler(resolved.samplers.get(index as usize)?.descriptor, uses).into()
        }
        Resource::Constants => of(
            WAVELIFT_CONSTANTS,
            (4 * (bindings.constant_words - bindings.pushed_words) as usize).next_multiple_of(16),
        ),
        Resource::PageTable => of(WAVELIFT_PAGE_TABLE, 0),
        Resource::DescriptorTable => of(WAVELIFT_DESCRIPTOR_TABLE, 0),
        Resource::Images(view) => WaveliftBinding { array: array_number(view), ..of(WAVELIFT_IMAGES, 0) },
        Resource::Samplers => of(WAVELIFT_SAMPLERS, 0),
        Resource::MissReport => of(WAVELIFT_MISS_REPORT, 4 * wavelift::MissReport::WORDS),
        Resource::Gds => of(WAVELIFT_GDS, 1 << 16),
    };
    Some(WaveliftBinding { binding: binding.binding, descriptor_type: binding.ty as u32, ..contents })
}

/// Fills `info`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_module_info(
    module: Option<&WaveliftModule>,
    info: *mut WaveliftModuleInfo,
) -> Status {
    guard(|| {
        let Module { spirv, reflection } = &*given(module, "module")?.module;
        let filled = WaveliftModuleInfo {
            size: 0,
            spirv: spirv.as_ptr(),
            spirv_words: spirv.len(),
            plan: reflection.plan as u32,
            subgroup_size: reflection.subgroup_size.unwrap_or(0),
            binding_count: reflection.bindings.list.len() as u32,
            pushed_words: reflection.bindings.pushed_words,
            writes_pages: reflection.bindings.writes_pages.into(),
            color_targets: reflection.interface.color_targets.into(),
            full_subgroups: reflection.needs_full_subgroups().into(),
        };
        unsafe { filled.write(info, "info") }
    })
}

/// Fills `binding` with what goes in the module's binding number `index`, from 0, for a draw with the module's key.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_module_binding(
    module: Option<&WaveliftModule>,
    resolved: Option<&WaveliftResolved>,
    index: u32,
    binding: *mut WaveliftBinding,
) -> Status {
    guard(|| {
        let found = bound(&given(module, "module")?.module, &given(resolved, "resolved")?.0, index as usize);
        let found =
            found.ok_or_else(|| Argument.with(format_args!("the module and the draw have no binding {index}")))?;
        unsafe { found.write(binding, "binding") }
    })
}

/// The whole reflection as JSON, with the features that the module needs. It lives as long as the module.
#[unsafe(no_mangle)]
pub extern "C" fn wavelift_module_reflection(module: &WaveliftModule) -> *const c_char {
    let json = || CString::new(serde_json::to_vec(&module.module.reflection).unwrap_or_default()).unwrap_or_default();
    module.json.get_or_init(json).as_ptr()
}

/// Frees a module.
#[unsafe(no_mangle)]
pub extern "C" fn wavelift_module_free(module: Option<Box<WaveliftModule>>) {
    drop(module);
}

/// The SPIR-V of the tessellation control stage, or else the evaluation stage, that draws a rectangle list as patches
/// of three vertices. It sets `count` to the length, and copies the words if the `count` that it had is enough.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_rectangle_stage(
    pixel: *const WaveliftState,
    host: Option<&WaveliftHost>,
    control: bool,
    words: *mut u32,
    count: Option<&mut usize>,
) -> Status {
    guard(|| {
        let linkage = crate::steps::linkage(&unsafe { WaveliftState::take(pixel, "pixel") }?)?;
        let stages = RectangleStages::new(linkage, &given(host, "host")?.0);
        let spirv = if control { stages.control } else { stages.evaluation };
        if std::mem::replace(given(count, "count")?, spirv.len()) >= spirv.len() && !words.is_null() {
            unsafe { words.copy_from(spirv.as_ptr(), spirv.len()) };
        }
        Ok(())
    })
}
