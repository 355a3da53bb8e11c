//! `wavelift bench`.

use std::hint::black_box;
use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use wavelift::{Compiler, Draw, Host, Resolved};
use wavelift_run::gpu::{Compiled, Options};

use crate::input::Selection;

/// Each measurement repeats at least this often, and for at least this long.
const RUNS: u32 = 10;
const SPAN: Duration = Duration::from_millis(20);
/// Resolving is too quick for the clock, so it is timed this many at once.
const BATCH: u128 = 64;

#[derive(clap::Args)]
pub struct Arguments {
    /// Captures or code objects.
    #[arg(value_name = "INPUT", required = true)]
    paths: Vec<PathBuf>,
    /// Print a line of JSON for each shader.
    #[arg(long)]
    json: bool,
}

#[derive(serde::Serialize)]
struct Row<'a> {
    capture: &'a str,
    stage: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    kernel: Option<&'a str>,
    instructions: usize,
    compile_ns: u128,
    resolve_ns: u128,
    spirv_bytes: usize,
    plan: &'a str,
}

/// The least time that `work` takes, in nanoseconds, with the dropping of its result.
fn best_of<T>(mut work: impl FnMut() -> T) -> u128 {
    let (start, mut runs, mut best) = (Instant::now(), 0, Duration::MAX);
    while runs < RUNS || start.elapsed() < SPAN {
        let before = Instant::now();
        black_box(work());
        best = best.min(before.elapsed());
        runs += 1;
    }
    best.as_nanos()
}

pub fn main(arguments: &Arguments, out: &mut impl Write) -> Result<()> {
    let (mut compiler, host) = (Compiler::new(), Host::default());
    for path in &arguments.paths {
        let (shaders, capture) = (Selection::default().shaders(path)?, path.to_string_lossy());
        for (name, shader) in &shaders.named {
            let mut compile =
                || Compiled::new(&mut compiler, &shaders.memory, black_box(shader), &host, &Options::default());
            let compiled = compile().with_context(|| format!("{capture}: {}", name.escape_debug()))?;
            let stage = shader.state.stage.name();
            let draw =
                Draw { entry: shader.address, user_sgprs: &shader.user_sgprs, memory: &shaders.memory.with_zeros() };
            let mut resolved = Resolved::default();
            let mut resolve = || _ = black_box(compiled.shader.resolve(black_box(&draw), &host, &mut resolved));
            let row = Row {
                capture: &capture,
                stage,
                kernel: (name != stage).then_some(name),
                instructions: compiled.shader.instructions(),
                compile_ns: best_of(compile),
                resolve_ns: best_of(|| (0..BATCH).for_each(|_| resolve())) / BATCH,
                spirv_bytes: 4 * compiled.module.spirv.len(),
                plan: compiled.module.reflection.plan.name(),
            };
            if arguments.json {
                writeln!(out, "{}", serde_json::to_string(&row)?)?;
            } else {
                let Row { instructions, compile_ns, resolve_ns, spirv_bytes, plan, .. } = row;
                write!(out, "{instructions:7} instructions {compile_ns:10} ns, resolve {resolve_ns:5} ns ")?;
                writeln!(out, "{spirv_bytes:8} bytes  {plan:8}  {capture} {}", name.escape_debug())?;
            }
            out.flush()?;
        }
    }
    Ok(())
}
