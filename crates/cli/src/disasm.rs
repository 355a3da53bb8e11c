//! `wavelift disasm`.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use wavelift::{Arch, WaveSize};
use wavelift_capture::{Memory, Shader, limits, read_file};
use wavelift_isa::Listing;
use wavelift_lift::flow::Code;
use wavelift_lift::{Lifter, Options};

use crate::input::{Source, is_code_object};
use crate::note;

#[derive(clap::Args)]
#[command(mut_arg("path", |path| path.help("Raw machine code, a capture, or an AMDGPU code object")))]
pub struct Arguments {
    #[command(flatten)]
    source: Source,
    /// The wave size. Without this: 32 for raw code, and otherwise each shader's own.
    #[arg(long, value_parser = PossibleValuesParser::new(["32", "64"]).map(|lanes| wave_size(&lanes)))]
    wave: Option<WaveSize>,
}

fn wave_size(lanes: &str) -> WaveSize {
    if lanes == "64" { WaveSize::Wave64 } else { WaveSize::Wave32 }
}

fn is_raw(path: &Path) -> bool {
    let is_json = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
    !path.is_dir() && !is_json && !is_code_object(path)
}

pub fn main(Arguments { source, wave }: &Arguments, out: &mut impl Write) -> Result<()> {
    if is_raw(&source.path) && source.selection.kernel.is_none() {
        let bytes = read_file(&source.path, limits::CODE_OBJECT_BYTES)?;
        let (words, rest) = bytes.as_chunks();
        let words: Vec<_> = words.iter().map(|&word| u32::from_le_bytes(word)).collect();
        let (arch, wave) = (source.selection.arch.map(Arch::from).unwrap_or_default(), wave.unwrap_or_default());
        write!(out, "{}", Listing { arch, wave, address: 0, words: &words })?;
        return Ok(rest.iter().try_for_each(|byte| writeln!(out, ".byte {byte:#04x}"))?);
    }
    let (mut shaders, mut lifter) = (source.shaders()?, Lifter::default());
    for (name, shader) in &mut shaders.named {
        shader.state.wave_size = wave.unwrap_or(shader.state.wave_size);
        writeln!(out, "; {}", heading(name, shader))?;
        // Only a translation finds where indirect branches go, but what it has decoded outlives its failure.
        let options = Options { user_sgprs: &shader.user_sgprs, ..Options::default() };
        if let Err(error) = lifter.translate(&shaders.memory, shader.address, &shader.state, &options) {
            note(format_args!("warning: the listing of {} may lack code: {error}", name.escape_debug()));
        }
        list(&lifter.code, &shaders.memory, shader, out)?;
    }
    Ok(())
}

/// What a shader is, in a line.
pub fn heading(name: &str, Shader { address, state, .. }: &Shader) -> String {
    let arch = format!("{:?}", state.arch).to_lowercase();
    format!("{}: {arch}, wave{}, entry {address:#x}", name.escape_debug(), state.wave_size.lanes())
}

/// Lists the code that control reaches, in order of address.
pub fn list(code: &Code, memory: &Memory, shader: &Shader, out: &mut impl Write) -> Result<()> {
    let mut runs = code.runs.clone();
    runs.sort_by_key(|run| run.start);
    let mut end = None;
    for run in runs {
        if end.replace(run.end).is_some_and(|end| end != run.start) {
            writeln!(out)?;
        }
        let (address, mut words) = (code.address(run.start), vec![0; (run.end - run.start) as usize]);
        wavelift::GuestMemory::read(memory, address, &mut words);
        write!(out, "{}", Listing { arch: shader.state.arch, wave: shader.state.wave_size, address, words: &words })?;
    }
    Ok(())
}
