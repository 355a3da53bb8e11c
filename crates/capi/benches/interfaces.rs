//! The C ABI and cache hits against the Rust API: `cargo bench -p wavelift-capi -- CAPTURE...`.
#![allow(unsafe_code, reason = "this is the C ABI")]

use std::ffi::c_void;
use std::hint::black_box;
use std::mem::MaybeUninit;
use std::ptr::null;
use std::time::Instant;

use wavelift::{Compiler, Draw, GuestMemory, Host, Layout, Options, Resolved};
use wavelift_c::*;
use wavelift_cache::Cache;
use wavelift_capture::{Capture, Memory, Shader};

const NAMES: [&str; 4] = [
    "C against Rust, all steps",
    "C against Rust, resolve",
    "compiling against a hit in memory",
    "compiling against a hit on disk",
];

unsafe extern "C" fn read(context: *mut c_void, address: u64, words: *mut u32, count: usize) -> usize {
    unsafe { (*context.cast::<Memory>()).read(address, std::slice::from_raw_parts_mut(words, count)) }
}

/// The least time of each, in turns, so that a busy machine slows them alike.
fn best<const N: usize>(mut works: [&mut dyn FnMut(); N]) -> [f64; N] {
    let mut least = [f64::MAX; N];
    for _ in 0..15 {
        for (work, least) in works.iter_mut().zip(&mut least) {
            let start = Instant::now();
            (0..20).for_each(|_| work());
            *least = least.min(start.elapsed().as_secs_f64());
        }
    }
    least
}

fn ratios(memory: &Memory, Shader { address, state, user_sgprs }: &Shader) -> [f64; 4] {
    let (draw, options) = (Draw { entry: *address, user_sgprs, memory }, Options { user_sgprs, ..Options::default() });
    let (host, layout, folder) = (Host::default(), Layout::default(), tempfile::tempdir().unwrap());
    let (mut compiler, mut resolved) = (Compiler::new(), Resolved::default());
    let mut rust = || {
        let shader = compiler.translate(memory, draw.entry, state, &options).unwrap();
        shader.resolve(&draw, &host, &mut resolved).unwrap();
        black_box(compiler.emit(&shader, &resolved.key, &host, &layout).unwrap());
        shader
    };
    let cached = |cache: Cache, forgets: bool| {
        let (mut compiler, mut resolved, host) = (Compiler::new(), Resolved::default(), &host);
        move || {
            forgets.then(|| cache.clear_memory());
            let shader = cache.translate(&mut compiler, memory, draw.entry, state, &options).unwrap();
            shader.resolve(&draw, host, &mut resolved).unwrap();
            black_box(cache.emit(&mut compiler, &shader, &draw, &resolved.key, host, &layout).unwrap());
        }
    };

    let (size, context) = (size_of::<WaveliftDraw>(), std::ptr::from_ref(memory).cast_mut().cast());
    let (user_sgpr_count, user_sgprs) = (user_sgprs.len(), user_sgprs.as_ptr());
    let c_draw = WaveliftDraw { size, entry: draw.entry, user_sgprs, user_sgpr_count, read: Some(read), context };
    let (c_state, c_host) = (WaveliftState::from(state), wavelift_host_new(32));
    let (mut c_compiler, mut c_resolved) = (wavelift_compiler_new(None), wavelift_resolved_new());
    let mut c = || unsafe {
        let (mut shader, mut module) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        assert!(wavelift_translate(Some(&mut c_compiler), &c_draw, &c_state, null(), Some(&mut shader)).is_null());
        let shader = Box::from_raw(shader.assume_init());
        wavelift_resolve(Some(&shader), &c_draw, Some(&c_host), Some(&mut c_resolved));
        let (compiler, resolved) = (Some(&mut *c_compiler), Some(&mut *c_resolved));
        assert!(
            wavelift_emit(compiler, Some(&shader), &c_draw, resolved, Some(&c_host), null(), null(), Some(&mut module))
                .is_null()
        );
        wavelift_module_free(Some(Box::from_raw(module.assume_init())));
        shader
    };

    let (shader, c_shader, mut resolved, mut c_resolved) = (rust(), c(), Resolved::default(), wavelift_resolved_new());
    let mut resolve = || (0..20).for_each(|_| _ = black_box(shader.resolve(black_box(&draw), &host, &mut resolved)));
    let mut c_resolve = || {
        (0..20).for_each(|_| {
            _ = unsafe { wavelift_resolve(Some(&c_shader), black_box(&c_draw), Some(&c_host), Some(&mut c_resolved)) }
        })
    };
    let (mut in_memory, mut on_disk) = (cached(Cache::new(), false), cached(Cache::open(folder.path()).unwrap(), true));
    let [rust, c, resolve, c_resolve, in_memory, on_disk] =
        best([&mut || drop(rust()), &mut || drop(c()), &mut resolve, &mut c_resolve, &mut in_memory, &mut on_disk]);
    [c / rust, c_resolve / resolve, rust / in_memory, rust / on_disk]
}

fn main() {
    let paths = std::env::args().skip(1).filter(|argument| argument != "--bench");
    let captures: Vec<_> = paths.map(|path| Capture::load(path.as_ref()).unwrap()).collect();
    let shaders =
        captures.iter().flat_map(|capture| capture.work.shaders().into_iter().map(|shader| (&capture.memory, shader)));
    let mut all: Vec<_> = shaders.map(|(memory, shader)| ratios(memory, shader)).collect();
    for (index, name) in NAMES.into_iter().enumerate().take(all.len() * NAMES.len()) {
        all.sort_by(|a, b| a[index].total_cmp(&b[index]));
        let [least, median, most] = [0, all.len() / 2, all.len() - 1].map(|at| all[at][index]);
        println!("{name:36} median {median:6.2}, from {least:.2} to {most:.2}");
    }
}
