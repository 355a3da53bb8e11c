//! Translate, resolve and emit, with or without a cache.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::sync::Arc;

use wavelift::*;
use wavelift_cache::{Cache, CachedShader};

use crate::WaveliftErrorKind::{Argument, File};
use crate::error::{Outcome, Status, guard};
use crate::pointers::{Growing, array, given, hand_out, text};
use crate::{WaveliftHost, WaveliftModule, WaveliftState};

/// One run of a shader: where its code is, what it starts with, and the guest's memory.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct WaveliftDraw {
    /// `sizeof(WaveliftDraw)`.
    pub size: usize,
    /// The guest address of the first instruction.
    pub entry: u64,
    /// The user SGPRs. Translating reads them only to find a fetch shader.
    pub user_sgprs: *const u32,
    /// How many there are.
    pub user_sgpr_count: usize,
    /// Copies up to `count` words from the guest's `address`, and returns how many were readable. wavelift reads
    /// ahead, so a short count is normal at the end of a mapping. It must not throw.
    pub read: Option<unsafe extern "C" fn(context: *mut c_void, address: u64, words: *mut u32, count: usize) -> usize>,
    /// Passed to `read`.
    pub context: *mut c_void,
}

/// How to translate. NULL is all zeros.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct WaveliftOptions {
    /// `sizeof(WaveliftOptions)`.
    pub size: usize,
    /// Addresses that calls through pointers may go to, beyond the functions that the code refers to.
    pub call_targets: *const u64,
    /// How many there are.
    pub call_target_count: usize,
    /// Make the shader one loop over its blocks, whatever its structure.
    pub dispatcher: u32,
    /// Add debug information, with the disassembly as the source.
    pub debug_info: u32,
}

/// The part of a pipeline layout that one shader may use. NULL is set 0 from binding 0, 128 pushed bytes, and reports.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct WaveliftLayout {
    /// `sizeof(WaveliftLayout)`.
    pub size: usize,
    /// The descriptor set.
    pub set: u32,
    /// The first binding.
    pub first_binding: u32,
    /// Where its push constants start.
    pub push_offset: u32,
    /// The most bytes that it may push. The rest go in a buffer.
    pub push_bytes: u32,
    /// Whether a shader that uses the page table or the descriptor table reports what it missed.
    pub report_misses: u32,
}

/// The state around a draw's shaders that changes their code. NULL is all zeros.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct WaveliftPipeline {
    /// `sizeof(WaveliftPipeline)`.
    pub size: usize,
    /// Vertex: the state of the pixel shader, or NULL to write every parameter as it is exported.
    pub pixel: *const WaveliftState,
    /// Vertex: the guest's depth runs from -w to w.
    pub depth_from_minus_one: u32,
    /// Vertex: with clipping disabled, the size of a host viewport at the origin that clips nothing. Else zeros.
    pub unclipped_size: [u32; 2],
    /// The guest's `PA_CL_VPORT_XSCALE` and `YSCALE` then, as the bits of floats.
    pub viewport_scale: [u32; 2],
    /// Likewise `PA_CL_VPORT_XOFFSET` and `YOFFSET`.
    pub viewport_offset: [u32; 2],
    /// Pixel: for each target and each of its components, 1 + the exported channel that it takes, or 0 for its own.
    pub target_order: [[u8; 4]; 8],
    /// Pixel: for each target, 0 for floats, 1 for unsigned and 2 for signed integers.
    pub target_type: [u8; 8],
    /// Pixel: `mrt1` is the second source for blending into target 0.
    pub dual_source: u32,
}

unsafe impl Growing for WaveliftDraw {}
unsafe impl Growing for WaveliftOptions {}
unsafe impl Growing for WaveliftLayout {}
unsafe impl Growing for WaveliftPipeline {}

impl GuestMemory for WaveliftDraw {
    #[inline]
    fn read(&self, address: u64, words: &mut [u32]) -> usize {
        self.read
            .map_or(0, |read| unsafe { read(self.context, address, words.as_mut_ptr(), words.len()) }.min(words.len()))
    }
}

impl WaveliftDraw {
    #[inline]
    pub(crate) fn get(&self) -> Draw<'_> {
        Draw { entry: self.entry, user_sgprs: unsafe { array(self.user_sgprs, self.user_sgpr_count) }, memory: self }
    }
}

/// The linkage for a pixel shader in this state.
pub(crate) fn linkage(state: &WaveliftState) -> Outcome<Linkage> {
    match state.get()?.stage {
        Stage::Pixel(pixel) => Ok(Linkage::of(&pixel)),
        _ => Err(Argument.with("pixel is the state of another stage")),
    }
}

impl WaveliftPipeline {
    fn get(&self) -> Outcome<DrawOptions> {
        let mut targets = [ColorTarget::default(); 8];
        for ((target, order), number) in targets.iter_mut().zip(self.target_order).zip(self.target_type) {
            let known = [NumberType::Float, NumberType::Uint, NumberType::Sint].get(usize::from(number));
            target.number = *known.ok_or_else(|| Argument.with(format_args!("target_type cannot be {number}")))?;
            target.order = std::array::from_fn(|index| order[index].checked_sub(1).unwrap_or(index as u8));
        }
        let unclipped =
            Unclipped { scale: self.viewport_scale, offset: self.viewport_offset, host_size: self.unclipped_size };
        Ok(DrawOptions {
            linkage: unsafe { WaveliftState::take_optional(self.pixel, "pixel") }?.as_ref().map(linkage).transpose()?,
            depth_from_minus_one: self.depth_from_minus_one != 0,
            unclipped: (self.unclipped_size != [0; 2]).then_some(unclipped),
            targets,
            dual_source: self.dual_source != 0,
        })
    }
}

/// Shaders and modules by their contents. Threads can share it, and processes its folder.
#[derive(Debug)]
pub struct WaveliftCache(Arc<Cache>);

/// Working memory. Keep one for each thread.
#[derive(Debug)]
pub struct WaveliftCompiler {
    compiler: Compiler,
    cache: Option<Arc<Cache>>,
}

/// A translated shader, which threads can share.
#[derive(Debug)]
pub struct WaveliftShader(Translated);

#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "it is always boxed")]
enum Translated {
    Plain(Shader),
    Cached(Arc<Cache>, Arc<CachedShader>),
}

/// The resources of one draw. Used again for the next, it allocates nothing.
#[derive(Debug, Default)]
pub struct WaveliftResolved(pub(crate) Resolved);

/// Opens the cache in `folder`, or with NULL one that lives only in memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_cache_open(
    folder: *const c_char,
    cache: Option<&mut MaybeUninit<*mut WaveliftCache>>,
) -> Status {
    let open = || match folder.is_null() {
        true => Ok(Cache::new()),
        false => Cache::open(unsafe { text(folder, "folder") }?.as_ref()).map_err(|error| File.with(error)),
    };
    guard(|| hand_out(cache, || Ok(WaveliftCache(open()?.into()))))
}

/// After an upgrade: compiles all that earlier versions stored. An error is the first of those that no longer compile.
#[unsafe(no_mangle)]
pub extern "C" fn wavelift_cache_recompile(cache: Option<&WaveliftCache>) -> Status {
    guard(|| {
        given(cache, "cache")?
            .0
            .recompile(&mut Compiler::new())
            .1
            .into_iter()
            .next()
            .map_or(Ok(()), |error| Err(error.into()))
    })
}

/// Frees a cache. Its compilers and shaders stay usable.
#[unsafe(no_mangle)]
pub extern "C" fn wavelift_cache_free(cache: Option<Box<WaveliftCache>>) {
    drop(cache);
}

/// A compiler whose shaders go through `cache`, which may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn wavelift_compiler_new(cache: Option<&WaveliftCache>) -> Box<WaveliftCompiler> {
    Box::new(WaveliftCompiler { compiler: Compiler::new(), cache: cache.map(|cache| cache.0.clone()) })
}

/// Frees a compiler. Its shaders and modules stay usable.
#[unsafe(no_mangle)]
pub extern "C" fn wavelift_compiler_free(compiler: Option<Box<WaveliftCompiler>>) {
    drop(compiler);
}

/// Step 1, once a shader: translates the code that control can reach from `draw->entry`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_translate(
    compiler: Option<&mut WaveliftCompiler>,
    draw: *const WaveliftDraw,
    state: *const WaveliftState,
    options: *const WaveliftOptions,
    shader: Option<&mut MaybeUninit<*mut WaveliftShader>>,
) -> Status {
    let translate = || {
        let WaveliftCompiler { compiler, cache } = given(compiler, "compiler")?;
        let (draw, state) = unsafe { (WaveliftDraw::take(draw, "draw")?, WaveliftState::take(state, "state")?.get()?) };
        let mut lift = Options { user_sgprs: draw.get().user_sgprs, ..Options::default() };
        if let Some(options) = unsafe { WaveliftOptions::take_optional(options, "options") }? {
            lift.call_targets = unsafe { array(options.call_targets, options.call_target_count) };
            lift.dispatcher = options.dispatcher != 0;
            lift.probes = if options.debug_info == 0 { Probes::None } else { Probes::DebugInfo };
        }
        Ok(WaveliftShader(match cache {
            Some(cache) => {
                Translated::Cached(cache.clone(), cache.translate(compiler, &draw, draw.entry, &state, &lift)?)
            }
            None => Translated::Plain(compiler.translate(&draw, draw.entry, &state, &lift)?),
        }))
    };
    guard(|| hand_out(shader, translate))
}

/// Frees a shader.
#[unsafe(no_mangle)]
pub extern "C" fn wavelift_shader_free(shader: Option<Box<WaveliftShader>>) {
    drop(shader);
}

/// Room for the resources of a draw.
#[unsafe(no_mangle)]
pub extern "C" fn wavelift_resolved_new() -> Box<WaveliftResolved> {
    Box::default()
}

/// Frees that room.
#[unsafe(no_mangle)]
pub extern "C" fn wavelift_resolved_free(resolved: Option<Box<WaveliftResolved>>) {
    drop(resolved);
}

/// Step 2, every draw: finds its resources and its key.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_resolve(
    shader: Option<&WaveliftShader>,
    draw: *const WaveliftDraw,
    host: Option<&WaveliftHost>,
    resolved: Option<&mut WaveliftResolved>,
) -> Status {
    guard(|| {
        let draw = unsafe { WaveliftDraw::take(draw, "draw") }?;
        let (host, resolved) = (&given(host, "host")?.0, &mut given(resolved, "resolved")?.0);
        Ok(match &given(shader, "shader")?.0 {
            Translated::Plain(shader) => shader.resolve(&draw.get(), host, resolved),
            Translated::Cached(_, shader) => shader.resolve(&draw.get(), host, resolved),
        }?)
    })
}

/// The words of the key, and their `count`. Draws of one shader with equal keys, layouts and pipelines share a module.
#[unsafe(no_mangle)]
pub extern "C" fn wavelift_resolved_key(resolved: &WaveliftResolved, count: &mut MaybeUninit<usize>) -> *const u64 {
    count.write(resolved.0.key.words.len());
    resolved.0.key.words.as_ptr()
}

/// The draw's constants, and their `count`. A module says how many are pushed.
#[unsafe(no_mangle)]
pub extern "C" fn wavelift_resolved_constants(
    resolved: &WaveliftResolved,
    count: &mut MaybeUninit<usize>,
) -> *const u32 {
    count.write(resolved.0.constants.len());
    resolved.0.constants.as_ptr()
}

/// Step 3, once a key: writes the module for `draw`, which was resolved into `resolved`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_emit(
    compiler: Option<&mut WaveliftCompiler>,
    shader: Option<&WaveliftShader>,
    draw: *const WaveliftDraw,
    resolved: Option<&mut WaveliftResolved>,
    host: Option<&WaveliftHost>,
    layout: *const WaveliftLayout,
    pipeline: *const WaveliftPipeline,
    module: Option<&mut MaybeUninit<*mut WaveliftModule>>,
) -> Status {
    let emit = || {
        let (compiler, host) = (&mut given(compiler, "compiler")?.compiler, &given(host, "host")?.0);
        let (draw, key) = (unsafe { WaveliftDraw::take(draw, "draw") }?, &mut given(resolved, "resolved")?.0.key);
        let pipeline = unsafe { WaveliftPipeline::take_optional(pipeline, "pipeline") }?;
        key.draw = pipeline.map(|pipeline| pipeline.get()).transpose()?.unwrap_or_default();
        let layout =
            unsafe { WaveliftLayout::take_optional(layout, "layout") }?.map_or_else(Layout::default, |layout| {
                let WaveliftLayout { set, first_binding, push_offset, push_bytes, report_misses, .. } = layout;
                Layout { set, first_binding, push_offset, push_bytes, report_misses: report_misses != 0 }
            });
        Ok(WaveliftModule::new(match &given(shader, "shader")?.0 {
            Translated::Plain(shader) => compiler.emit(shader, key, host, &layout)?.into(),
            Translated::Cached(cache, shader) => cache.emit(compiler, shader, &draw.get(), key, host, &layout)?,
        }))
    };
    guard(|| hand_out(module, emit))
}
