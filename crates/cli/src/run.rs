//! `wavelift run`.

use std::borrow::Cow;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail};
use wavelift_capture::write_files;
use wavelift_run::{gpu, interp, picture};

use crate::engine::{Engine, Engines};
use crate::input::Source;
use crate::launch::Launch;
use crate::{Usage, note};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    source: Source,
    /// The folder for each region that was written, and for a draw's targets.
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Without this: Vulkan where there is a device, else the interpreter.
    #[arg(long)]
    engine: Option<Engine>,
    #[command(flatten)]
    engines: Engines,
    /// Make each shader one loop over its blocks, whatever its structure.
    #[arg(long)]
    dispatcher: bool,
    #[command(flatten)]
    launch: Launch,
}

pub fn main(arguments: Arguments, out: &mut impl Write) -> Result<()> {
    let (source, dispatcher, step_limit) = (&arguments.source, arguments.dispatcher, arguments.engines.step_limit);
    let input = source.load()?;
    let inputs = arguments.launch.files(&input);
    let mut capture = arguments.launch.capture(input, source.selection.kernel.as_deref())?;
    let targets = match arguments.engines.choose(arguments.engine)? {
        Some(device) => gpu::run(&device, &mut capture, &gpu::Options { dispatcher, ..Default::default() })?.targets,
        None => interp::run(&mut capture, &interp::Options { dispatcher, step_limit, ..Default::default() })?,
    };
    let mut files = capture.memory.result_files(&targets);
    files.extend(picture::png_files(&targets)?.into_iter().map(|(name, bytes)| (name, Cow::Owned(bytes))));
    let paths: Vec<_> = files.iter().map(|(name, _)| arguments.out.join(name)).collect();
    if let Some(path) = paths.iter().find(|path| path.canonicalize().is_ok_and(|real| inputs.contains(&real))) {
        bail!(Usage(format!("a result would replace the input {}: choose another --out", path.display())));
    }
    write_files(&arguments.out, &files)?;
    if files.is_empty() {
        note("the shader wrote no memory");
    }
    Ok(paths.iter().try_for_each(|path| writeln!(out, "{}", path.display()))?)
}
