//! A fixed sample of piglit's OpenCL programs. `cargo run --release --bin piglit` runs them all.

use wavelift::WaveSize;
use wavelift_tests::{Engine, piglit, skip};

const SAMPLE: [&str; 12] = [
    "calls-struct.cl",
    "switch-case.cl",
    "local-memory.cl",
    "image-read-2d.cl",
    "atomic_cmpxchg-local.cl",
    "atomic_int64_max-global-return.cl",
    "builtin-char-mad_sat-1.0.generated.cl",
    "builtin-float-sin-1.0.generated.cl",
    "builtin-long-mul_hi-1.0.generated.cl",
    "scalar-arithmetic-ulong.cl",
    "vload-double-private.cl",
    "vstore_half-float-local.cl",
];

#[test]
fn the_sample_passes() {
    let (mut programs, objects) = (piglit::programs(), tempfile::tempdir().unwrap());
    if programs.is_empty() {
        return skip("piglit is not installed");
    }
    programs.retain(|path| SAMPLE.iter().any(|name| path.ends_with(name)));
    assert_eq!(programs.len(), SAMPLE.len(), "{programs:?}");
    for (path, wave) in programs.iter().flat_map(|path| [(path, WaveSize::Wave32), (path, WaveSize::Wave64)]) {
        for (section, result) in piglit::run(path, wave, Engine::Vulkan, objects.path()).unwrap() {
            assert_eq!(result, Ok(()), "{}, {wave:?}: {section}", path.display());
        }
    }
}
