//! The fuzzers. Each makes an input from a seed alone, so a seed is a bug report.
//!
//! A target panics when it finds a fault, and otherwise names what became of the input, for the tally.

mod assembler;
mod descriptors;
mod files;
mod garbage;
mod graphs;
mod mutants;
mod nests;
mod program;

use wavelift::{Compiler, Options};
use wavelift_capture::Capture;
use wavelift_run::interp;
use wavelift_tests::{Engine, agree};

pub use graphs::random_graph;
pub use nests::random_nest;

/// A fuzzer.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// Its name on the command line.
    pub name: &'static str,
    /// Tries the input for a seed.
    pub run: fn(u64) -> &'static str,
    /// Makes that input, where it is a capture.
    pub capture: Option<fn(u64) -> Capture>,
    /// How many seeds the tests try.
    pub quick: u64,
}

const INTERPRETERS: &[Engine] = &[Engine::Interp, Engine::InterpDispatcher];

/// A fuzzer that passes the capture from `$generate` to `$check`.
macro_rules! on_captures {
    ($name:literal, $generate:expr, $check:expr, $quick:literal) => {
        Target { name: $name, run: |seed| $check(&$generate(seed)), capture: Some($generate), quick: $quick }
    };
}

/// Every fuzzer.
pub const TARGETS: &[Target] = &[
    on_captures!("graphs", random_graph, |capture| compare(capture, &Engine::ALL), 40),
    on_captures!("nests", random_nest, |capture| compare(capture, &Engine::ALL), 40),
    on_captures!("graphs-interp", random_graph, |capture| compare(capture, INTERPRETERS), 500),
    on_captures!("nests-interp", random_nest, |capture| compare(capture, INTERPRETERS), 500),
    on_captures!("proof", |seed: u64| random_nest(!seed), proof, 150),
    Target { name: "mutants", run: mutants::mutants, capture: Some(mutants::mutant), quick: 0 },
    Target { name: "garbage", run: garbage::garbage, capture: Some(garbage::random_shader), quick: 1000 },
    Target { name: "descriptors", run: descriptors::accesses, capture: None, quick: 60 },
    Target { name: "captures", run: files::captures, capture: None, quick: 300 },
    Target { name: "code-objects", run: files::code_objects, capture: None, quick: 200 },
    Target { name: "modules", run: files::modules, capture: None, quick: 200 },
    Target { name: "traces", run: files::traces, capture: None, quick: 300 },
    Target { name: "caches", run: files::caches, capture: None, quick: 100 },
];

/// What rules out the per-lane plan for the shader of `capture`.
fn obstacle(capture: &Capture) -> Option<&'static str> {
    let shader = capture.work.shaders()[0];
    let translated = Compiler::new().translate(&capture.memory, shader.address, &shader.state, &Options::default());
    translated.unwrap_or_else(|error| panic!("{error}")).translation().program.obstacle.map(|obstacle| obstacle.reason)
}

/// Compares `engines` with the interpreter on the program as it was lifted.
fn compare(capture: &Capture, engines: &[Engine]) -> &'static str {
    // A spoilt mask can keep a loop going for ever.
    let options = interp::Options { literal: true, step_limit: 3_000_000, ..Default::default() };
    if let Err(interp::Error::Fault { cause: interp::Fault::StepLimit(_), .. }) =
        interp::run(&mut capture.clone(), &options)
    {
        return "does not end";
    }
    agree(capture, engines);
    obstacle(capture).unwrap_or("per-lane")
}

/// Runs only the programs that the per-lane proof accepts, and only under that plan.
fn proof(capture: &Capture) -> &'static str {
    obstacle(capture).unwrap_or_else(|| compare(capture, &[Engine::Vulkan]))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_first_seeds_of_each_fuzzer_pass() {
        for target in super::TARGETS {
            for seed in 0..target.quick {
                assert!(std::panic::catch_unwind(|| (target.run)(seed)).is_ok(), "{} seed {seed}", target.name);
            }
        }
    }

    #[test]
    fn a_vertexs_value_that_only_dead_code_reads_is_not_declared() {
        assert_eq!(super::garbage::garbage(582_632), "valid");
    }
}
