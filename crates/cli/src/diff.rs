//! `wavelift diff`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail};
use wavelift_run::{debug, gpu, picture};

use crate::engine::Engines;
use crate::files;
use crate::input::Source;
use crate::launch::Launch;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    source: Source,
    /// The folder for diff.png, which is written when the engines differ on a draw.
    #[arg(long, value_name = "DIR", default_value = ".")]
    out: PathBuf,
    /// Make each shader one loop over its blocks, whatever its structure.
    #[arg(long)]
    dispatcher: bool,
    #[command(flatten)]
    engines: Engines,
    #[command(flatten)]
    launch: Launch,
}

pub fn main(
    Arguments { source, out: folder, dispatcher, engines, launch }: &Arguments,
    out: &mut impl Write,
) -> Result<()> {
    let capture = launch.capture(source.load()?, source.selection.kernel.as_deref())?;
    let (device, options) = (engines.open_device()?, gpu::Options { dispatcher: *dispatcher, ..Default::default() });
    let verdict = debug::diff(&device, &capture, &options, engines.step_limit, |_| {})?;
    let Some(difference) = verdict.difference else { return Ok(writeln!(out, "the engines agree")?) };
    match verdict.culprit {
        Some(culprit) => write!(out, "the first result that differs is at {culprit}")?,
        None => writeln!(out, "every register agrees, so the cause is a store, an export or a race")?,
    }
    if verdict.targets[0].width > 0 {
        let path = folder.join("diff.png");
        files::write(&[(&path, &picture::difference(&verdict.targets)?)])?;
        writeln!(out, "{} shows the interpreter, the device and their difference", path.display())?;
    }
    bail!("the engines differ: {difference}")
}
