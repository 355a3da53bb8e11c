//! The commands for any SPIR-V module: `instrument`, `decode`, `mirror` and `prefix`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use wavelift_capture::{read_file, read_text};
use wavelift_trace::{Map, Options, instrument, mirror_inputs, prefix_names, words_from_bytes};

use crate::files::{bytes, write};

/// The largest module, map or buffer that is read.
const FILE_BYTES: u64 = 256 << 20;

#[derive(clap::Args)]
struct Files {
    /// A Vulkan SPIR-V module, in either byte order.
    #[arg(value_name = "IN.spv")]
    input: PathBuf,
    /// The new module.
    #[arg(long, value_name = "OUT.spv")]
    out: PathBuf,
}

impl Files {
    fn transform<T>(&self, transform: impl FnOnce(&[u32]) -> Result<T, wavelift_trace::Error>) -> Result<T> {
        let words = words_from_bytes(&read_file(&self.input, FILE_BYTES)?);
        words.and_then(|words| transform(&words)).with_context(|| self.input.display().to_string())
    }
}

#[derive(clap::Args)]
pub struct Instrument {
    #[command(flatten)]
    files: Files,
    /// The descriptor set of the trace buffer.
    #[arg(long, value_name = "N", default_value_t = 0)]
    set: u32,
    /// Its binding. Without this: the one after the last that the module has in that set.
    #[arg(long, value_name = "N")]
    binding: Option<u32>,
    /// Record every SSA result too.
    #[arg(long)]
    results: bool,
}

impl Instrument {
    pub fn main(&self, out: &mut impl Write) -> Result<()> {
        let (set, path) = (self.set, self.files.out.with_extension("map.json"));
        let (binding, traced) = self.files.transform(|words| {
            let binding = self.binding.map_or_else(|| wavelift_trace::free_binding(words, set), Ok)?;
            Ok((binding, instrument(words, &Options { set, binding, results: self.results })?))
        })?;
        write(&[(&self.files.out, &bytes(&traced.words)), (&path, &serde_json::to_vec(&traced.map)?)])?;
        Ok(writeln!(
            out,
            "{} records at set {set}, binding {binding}; its map is {}",
            self.files.out.display(),
            path.display()
        )?)
    }
}

#[derive(clap::Args)]
pub struct Decode {
    /// The map that `instrument` wrote.
    #[arg(value_name = "MAP.json")]
    map: PathBuf,
    /// The contents of the trace buffer after a run.
    #[arg(value_name = "BUFFER")]
    buffer: PathBuf,
    /// Print JSON.
    #[arg(long)]
    json: bool,
}

impl Decode {
    pub fn main(&self, out: &mut impl Write) -> Result<()> {
        let name = |path: &Path| path.display().to_string();
        let map: Map = serde_json::from_str(&read_text(&self.map, FILE_BYTES)?).with_context(|| name(&self.map))?;
        let buffer = read_file(&self.buffer, FILE_BYTES)?;
        let words: Vec<_> = buffer.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        let trace = map.decode(&words).with_context(|| name(&self.buffer))?;
        Ok(if self.json { writeln!(out, "{}", serde_json::to_string(&trace)?) } else { write!(out, "{trace}") }?)
    }
}

#[derive(clap::Args)]
pub struct Mirror {
    #[command(flatten)]
    files: Files,
}

impl Mirror {
    pub fn main(&self, out: &mut impl Write) -> Result<()> {
        let mirrored = self.files.transform(mirror_inputs)?;
        write(&[(&self.files.out, &bytes(&mirrored.words))])?;
        Ok(writeln!(out, "{}", serde_json::to_string_pretty(&mirrored.outputs)?)?)
    }
}

#[derive(clap::Args)]
pub struct Prefix {
    #[command(flatten)]
    files: Files,
    /// What goes before every name except `main` and the built-ins.
    #[arg(long, value_name = "TEXT")]
    prefix: String,
}

impl Prefix {
    pub fn main(&self) -> Result<()> {
        write(&[(&self.files.out, &bytes(&self.files.transform(|words| prefix_names(words, &self.prefix))?))])
    }
}
