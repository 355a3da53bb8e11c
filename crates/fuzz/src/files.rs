//! Valid files with random damage. Each must give an error or a result, and never a panic.

use std::path::Path;
use std::sync::LazyLock;

use fastrand::Rng;
use wavelift::{Compiler, Host};
use wavelift_cache::Cache;
use wavelift_capture::Capture;
use wavelift_capture::code_object::CodeObject;
use wavelift_run::gpu::Compiled;
use wavelift_tests::{bytes, validate, words};
use wavelift_trace::{Options, Request, instrument, mirror_inputs, prefix_names};

use crate::random_nest;

fn damaged(rng: &mut Rng, intact: &[u8]) -> Vec<u8> {
    let mut bytes = intact.to_vec();
    for _ in 0..1 << rng.u8(..4) {
        let (at, other) = (rng.usize(..bytes.len()), rng.usize(..intact.len()));
        match rng.u8(..32) {
            0 => bytes.truncate(at + 1),
            1 => _ = bytes.splice(at..at, intact[other..].iter().take(16).copied()),
            2..8 => bytes[at..].iter_mut().take(4).for_each(|byte| *byte = 0xff),
            8..16 => bytes[at] = intact[other],
            16..20 if bytes[at].is_ascii_digit() => _ = bytes.splice(at..at, *b"99999"),
            _ => bytes[at] ^= 1 << rng.u8(..8),
        }
    }
    bytes
}

fn compile(memory: &wavelift_capture::Memory, shader: &wavelift_capture::Shader) -> Option<Vec<u32>> {
    let compiled = Compiled::new(&mut Compiler::new(), memory, shader, &Host::default(), &Default::default());
    compiled.ok().map(|compiled| compiled.module.spirv)
}

fn judge(module: Option<Vec<u32>>) -> &'static str {
    module.map_or("refused", |spirv| validate(&spirv).map_or_else(|why| panic!("{why}"), |()| "valid"))
}

pub fn captures(seed: u64) -> &'static str {
    let folder = tempfile::tempdir().unwrap();
    random_nest(seed % 16).save(folder.path()).unwrap();
    let path = folder.path().join(Capture::FILE_NAME);
    let compact: Vec<_> =
        std::fs::read(&path).unwrap().into_iter().filter(|byte| !byte.is_ascii_whitespace()).collect();
    std::fs::write(&path, damaged(&mut Rng::with_seed(seed), &compact)).unwrap();
    Capture::load(&path).map_or("unreadable", |capture| judge(compile(&capture.memory, capture.work.shaders()[0])))
}

pub fn code_objects(seed: u64) -> &'static str {
    static INTACT: LazyLock<Option<Vec<u8>>> = LazyLock::new(|| {
        let mut clang = std::process::Command::new("clang-22");
        clang.args("--target=amdgcn-amd-amdhsa -mcpu=gfx1030 -nogpulib -O2 -o -".split(' '));
        let output = clang.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("../capture/tests/it/kernels.cl")).output();
        output.inspect_err(|error| wavelift_tests::skip(error)).ok().map(|output| output.stdout)
    });
    let Some(intact) = &*INTACT else { return "skipped" };
    let rng = &mut Rng::with_seed(seed);
    let Ok(object) = CodeObject::parse(&damaged(rng, intact), None) else { return "unreadable" };
    let kernel = rng.choice(&object.kernels).zip(object.memory().ok());
    judge(kernel.and_then(|(kernel, memory)| compile(&memory, &kernel.shader())))
}

fn module(seed: u64) -> Vec<u32> {
    let capture = random_nest(seed % 64);
    compile(&capture.memory, capture.work.shaders()[0]).unwrap()
}

/// A module that is still valid must be so after instrumenting too.
pub fn modules(seed: u64) -> &'static str {
    let (spirv, options) = (
        words(&damaged(&mut Rng::with_seed(seed), &bytes(&module(seed)))),
        Options { set: 3, binding: 0, results: seed & 1 == 0 },
    );
    let _ = (mirror_inputs(&spirv), prefix_names(&spirv, "x"));
    match instrument(&spirv, &options) {
        Ok(traced) if validate(&spirv).is_ok() => judge(Some(traced.words)),
        Ok(_) => "malformed, and not noticed",
        Err(_) => "refused",
    }
}

/// Buffers with the right fingerprint and random records, against maps that may be damaged too.
pub fn traces(seed: u64) -> &'static str {
    let rng = &mut Rng::with_seed(seed);
    let mut map = instrument(&module(seed), &Options { set: 3, binding: 0, results: rng.bool() }).unwrap().map;
    if rng.bool() {
        let Ok(other) = serde_json::from_slice(&damaged(rng, &serde_json::to_vec(&map).unwrap())) else {
            return "no map";
        };
        map = other;
    }
    let mut buffer = Request::thread([0; 3]).buffer(rng.usize(..400));
    buffer[6..].fill_with(|| rng.u32(..) >> rng.u32(20..32) << (20 * u32::from(rng.u8(..) == 0)));
    (buffer[8], buffer[10]) = (rng.u32(..8), map.fingerprint);
    map.decode(&buffer).map_or("refused", |trace| if trace.to_string().is_empty() { "empty" } else { "decoded" })
}

/// Whatever has become of the file, a cache gives the compiler's module.
pub fn caches(seed: u64) -> &'static str {
    let (folder, capture, host) = (tempfile::tempdir().unwrap(), random_nest(seed % 64), Host::default());
    let (shader, path) = (capture.work.shaders()[0], folder.path().join("shaders-v1.sqlite"));
    let draw = wavelift::Draw { entry: shader.address, user_sgprs: &shader.user_sgprs, memory: &capture.memory };
    let through_cache = || {
        let (cache, mut compiler, mut resolved) =
            (Cache::open(folder.path()).unwrap(), Compiler::new(), Default::default());
        cache.recompile(&mut compiler);
        let cached =
            cache.translate(&mut compiler, draw.memory, draw.entry, &shader.state, &Default::default()).unwrap();
        cached.resolve(&draw, &host, &mut resolved).unwrap();
        let module = cache.emit(&mut compiler, &cached, &draw, &resolved.key, &host, &Default::default()).unwrap();
        (module, cache.statistics().emitted)
    };
    let (wanted, _) = through_cache();
    std::fs::write(&path, damaged(&mut Rng::with_seed(seed), &std::fs::read(&path).unwrap())).unwrap();
    let (module, emitted) = through_cache();
    assert_eq!(module, wanted);
    if emitted == 0 { "hit" } else { "recompiled" }
}
