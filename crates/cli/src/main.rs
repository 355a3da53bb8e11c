//! The `wavelift` command. It exits with 1 for input that cannot be handled, and with 2 for a wrong call.

mod bench;
mod compile;
mod diff;
mod disasm;
mod engine;
mod files;
mod input;
mod inspect;
mod instrument;
mod launch;
mod run;
mod trace;

use std::io::{self, BufWriter, ErrorKind, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Recompiles AMD RDNA2 shaders to Vulkan SPIR-V, and runs and inspects them.
#[derive(Parser)]
#[command(name = "wavelift", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Write the SPIR-V and the reflection of each shader.
    Compile(compile::Arguments),
    /// Run a capture or a kernel, and write its results.
    Run(run::Arguments),
    /// Show a shader's disassembly, scalar facts, structure and IR.
    Inspect(inspect::Arguments),
    /// Time the compiler.
    Bench(bench::Arguments),
    /// Disassemble raw code, a capture or a code object.
    Disasm(disasm::Arguments),
    /// Show each guest instruction that one thread, vertex or pixel runs.
    Trace(trace::Arguments),
    /// Run both engines, and name the first guest instruction whose result differs.
    Diff(diff::Arguments),
    /// Make any SPIR-V module record what one invocation does.
    Instrument(instrument::Instrument),
    /// Turn the buffer of an instrumented module into named, typed steps.
    Decode(instrument::Decode),
    /// Copy every input of a SPIR-V module to a new output.
    Mirror(instrument::Mirror),
    /// Put a prefix before the names in a SPIR-V module.
    Prefix(instrument::Prefix),
}

/// A wrong call that shows only once the input has been read.
#[derive(Debug)]
struct Usage(String);

impl std::fmt::Display for Usage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}

/// Writes a line to standard error, which may be closed.
fn note(message: impl std::fmt::Display) {
    let _ = io::stderr().write_all(format!("{message}\n").as_bytes());
}

fn main() -> ExitCode {
    let command = Arguments::parse().command;
    let mut out = BufWriter::new(io::stdout().lock());
    let done = match command {
        Command::Compile(arguments) => compile::main(&arguments, &mut out),
        Command::Run(arguments) => run::main(arguments, &mut out),
        Command::Inspect(arguments) => inspect::main(&arguments, &mut out),
        Command::Bench(arguments) => bench::main(&arguments, &mut out),
        Command::Disasm(arguments) => disasm::main(&arguments, &mut out),
        Command::Trace(arguments) => trace::main(&arguments, &mut out),
        Command::Diff(arguments) => diff::main(&arguments, &mut out),
        Command::Instrument(arguments) => arguments.main(&mut out),
        Command::Decode(arguments) => arguments.main(&mut out),
        Command::Mirror(arguments) => arguments.main(&mut out),
        Command::Prefix(arguments) => arguments.main(),
    };
    let flushed = out.flush();
    let Err(error) = done.and(flushed.map_err(Into::into)) else { return ExitCode::SUCCESS };
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    note(format_args!("error: {error:#}"));
    if engine::left_device_busy(&error) {
        wavelift_run::vulkan::exit_past_driver(1);
    }
    ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
}
