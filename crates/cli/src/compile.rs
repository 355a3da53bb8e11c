//! `wavelift compile`.

mod batch;
mod language;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use wavelift::{Compiler, Probes};
use wavelift_capture::write_files;
use wavelift_run::gpu::{Compiled, Options};

use crate::input::{Selection, Target};

#[derive(clap::Args)]
pub struct Arguments {
    /// Captures, AMDGPU code objects, or folders to search for them.
    #[arg(value_name = "INPUT", required = true)]
    paths: Vec<PathBuf>,
    /// The folder for NAME.spv and NAME.json, where NAME is the stage or the kernel. In a batch, each input has a
    /// folder inside it.
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    target: Target,
    /// Make each shader one loop over its blocks, whatever its structure.
    #[arg(long)]
    dispatcher: bool,
    /// Add debug information, with the disassembly as the source and the guest's registers as variables.
    #[arg(long)]
    debug_info: bool,
    /// Also write readable source, as NAME.glsl or NAME.metal.
    #[arg(long)]
    lang: Option<language::Language>,
    /// How many inputs of a batch to compile at once. Without this: one for each core.
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
}

pub fn main(arguments: &Arguments, out: &mut impl Write) -> Result<()> {
    match &arguments.paths[..] {
        [path] if !batch::is_folder_of_inputs(path) => {
            let summaries = arguments.compile(&mut Compiler::new(), path, &arguments.out)?;
            Ok(summaries.iter().try_for_each(|summary| writeln!(out, "{summary}"))?)
        }
        _ => batch::main(arguments, out),
    }
}

impl Arguments {
    /// Writes all shaders of the input at `path` into `folder`, or none, and describes each in a line.
    fn compile(&self, compiler: &mut Compiler, path: &Path, folder: &Path) -> Result<Vec<String>> {
        let (shaders, host) = (self.selection.shaders(path)?, self.target.host());
        let probes = if self.debug_info { Probes::DebugInfo } else { Probes::None };
        let options = Options { dispatcher: self.dispatcher, probes, ..Options::default() };
        let (mut files, mut summaries) = (Vec::new(), Vec::new());
        for (name, shader) in &shaders.named {
            let compiled = Compiled::new(compiler, &shaders.memory, shader, &host, &options);
            let Compiled { shader, module, .. } = compiled.with_context(|| name.escape_debug().to_string())?;
            let spirv = crate::files::bytes(&module.spirv);
            if let Some(language) = self.lang {
                let source = language.source(&module.spirv).with_context(|| name.escape_debug().to_string())?;
                files.push((format!("{name}.{}", language.extension()), source.into()));
            }
            let (instructions, plan) = (shader.instructions(), module.reflection.plan.name());
            let mut summary = format!("{name}.spv: {instructions} instructions, {} bytes, {plan}", spirv.len());
            if let Some(obstacle) = &module.reflection.forced_by {
                let address = shader.entry().wrapping_add_signed(obstacle.offset);
                summary += &format!(" ({address:#x}: {}: {})", obstacle.instruction, obstacle.reason);
            }
            summaries.push(summary);
            files.push((format!("{name}.spv"), spirv));
            files.push((format!("{name}.json"), (serde_json::to_string_pretty(&module.reflection)? + "\n").into()));
        }
        write_files(folder, &files)?;
        Ok(summaries)
    }
}
