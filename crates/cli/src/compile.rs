//! `wavelift compile`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use wavelift::Compiler;
use wavelift_capture::write_files;
use wavelift_run::gpu::{Compiled, Options};

use crate::input::{Source, Target};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    source: Source,
    /// The folder for NAME.spv and NAME.json, where NAME is the stage or the kernel.
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    target: Target,
    /// Make each shader one loop around a switch, whatever its structure.
    #[arg(long)]
    dispatcher: bool,
}

pub fn main(arguments: &Arguments, out: &mut impl Write) -> Result<()> {
    let (shaders, host) = (arguments.source.shaders()?, arguments.target.host());
    let options = Options { dispatcher: arguments.dispatcher, ..Options::default() };
    let (mut compiler, mut files, mut summary) = (Compiler::new(), Vec::new(), String::new());
    for (name, shader) in &shaders.named {
        let compiled = Compiled::new(&mut compiler, &shaders.memory, shader, &host, &options);
        let Compiled { shader, module, .. } = compiled.with_context(|| name.escape_debug().to_string())?;
        let spirv: Vec<_> = module.spirv.iter().flat_map(|word| word.to_le_bytes()).collect();
        let (instructions, plan) = (shader.instructions(), module.reflection.plan.name());
        summary += &format!("{name}.spv: {instructions} instructions, {} bytes, {plan}", spirv.len());
        if let Some(obstacle) = &module.reflection.forced_by {
            let address = shader.entry().wrapping_add_signed(obstacle.offset);
            summary += &format!(" ({address:#x}: {}: {})", obstacle.instruction, obstacle.reason);
        }
        summary.push('\n');
        files.push((format!("{name}.spv"), spirv));
        files.push((format!("{name}.json"), (serde_json::to_string_pretty(&module.reflection)? + "\n").into()));
    }
    write_files(&arguments.out, &files)?;
    Ok(out.write_all(summary.as_bytes())?)
}
