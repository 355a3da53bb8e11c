//! The corpus's compute shaders with runs of instructions left out: real shapes, with holes that no compiler leaves.

use std::sync::LazyLock;

use fastrand::Rng;
use wavelift::{Compiler, Options};
use wavelift_capture::{Capture, Work};
use wavelift_run::interp;
use wavelift_tests::{bytes, corpus, words};

const NOP: u32 = 0xbf80_0000;

static CASES: LazyLock<Vec<Capture>> = LazyLock::new(|| {
    ["aco-compute", "asm", "llvm"].into_iter().flat_map(corpus).map(|case| Capture::load(&case).unwrap()).collect()
});

pub fn mutant(seed: u64) -> Capture {
    let mut rng = Rng::with_seed(seed);
    let mut capture = rng.choice(&*CASES).expect("WAVELIFT_CORPUS names a corpus").clone();
    let Work::Dispatch { shader, groups } = &mut capture.work else { unreachable!("these groups have no draws") };
    *groups = [1; 3];
    let mut compiler = Compiler::new();
    compiler.translate(&capture.memory, shader.address, &shader.state, &Options::default()).unwrap();
    let code = &compiler.lifter().code;
    for _ in 0..1 << rng.u8(..5) {
        for index in (rng.usize(..code.insts.len())..code.insts.len()).take(1 << rng.u8(..4)) {
            let nops = vec![NOP; code.insts[index].len.into()];
            capture.memory.write_bytes(code.address(code.pcs[index]), &bytes(&nops));
        }
    }
    capture
}

/// Compares the simplified program, nested and as a dispatcher, with the program as it was lifted.
pub fn mutants(seed: u64) -> &'static str {
    let run = |literal, dispatcher| {
        let mut capture = mutant(seed);
        interp::run(&mut capture, &interp::Options { literal, dispatcher, step_limit: 10_000_000 }).ok()?;
        // Which NaN an operation passes on depends on the order of its operands.
        let plain = |word| if f32::from_bits(word).is_nan() { u32::MAX } else { word };
        Some(capture.memory.regions().iter().flat_map(|region| words(&region.bytes)).map(plain).collect::<Vec<_>>())
    };
    let Some(wanted) = run(true, false) else { return "refused, or does not end" };
    for dispatcher in [false, true] {
        assert!(run(false, dispatcher).is_none_or(|got| got == wanted), "the results differ; dispatcher: {dispatcher}");
    }
    "agrees"
}
