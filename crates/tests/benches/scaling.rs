//! How time and memory grow with a shader's length: `cargo bench -p wavelift-tests --bench scaling`.

use std::time::Instant;

use wavelift::{Compiler, Host};
use wavelift_run::gpu::Compiled;
use wavelift_tests::Shape;

fn main() {
    for shape in Shape::ALL {
        let sizes = if matches!(shape, Shape::NestedIfs | Shape::NestedLoops) {
            [100, 1000, 10_000]
        } else {
            [1000, 10_000, 100_000]
        };
        let mut before = None;
        for size in sizes {
            let (capture, mut compiler) = (shape.capture(size), Compiler::new());
            let mut compile = || {
                let start = Instant::now();
                let compiled = Compiled::new(
                    &mut compiler,
                    &capture.memory,
                    capture.work.shaders()[0],
                    &Host::default(),
                    &Default::default(),
                );
                let module = compiled.unwrap().module;
                (start.elapsed().as_secs_f64(), 4 * module.spirv.len(), module.reflection.plan.name())
            };
            let peak = allocation_counter::measure(|| _ = compile()).bytes_max as f64 / 1e6;
            let (time, bytes, plan) = (0..5).map(|_| compile()).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
            let growth = before.replace(time).map_or(String::new(), |before| format!("{:.1} x", time / before));
            println!(
                "{:12} {size:7} {:9.2} ms {growth:>8} {peak:7.1} MB {:6} bytes each, {plan}",
                format!("{shape:?}"),
                1e3 * time,
                bytes / size
            );
        }
    }
}
