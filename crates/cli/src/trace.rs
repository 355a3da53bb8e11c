//! `wavelift trace`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use wavelift::{Compiler, Options};
use wavelift_capture::{Capture, Work};
use wavelift_run::debug::{self, Pick, Request, Trace};
use wavelift_run::picture;

use crate::engine::{Engine, Engines};
use crate::input::Source;
use crate::launch::Launch;
use crate::{Usage, files};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    source: Source,
    /// A lane of a dispatch, by its place in the whole grid. Without any pick: the first.
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = numbers::<3>, group = "pick")]
    thread: Option<[u32; 3]>,
    /// A vertex of a draw.
    #[arg(long, value_name = "INDEX[,INSTANCE]", value_parser = numbers::<2>, group = "pick")]
    vertex: Option<[u32; 2]>,
    /// A pixel of a draw, from the top left.
    #[arg(long, value_name = "X,Y", value_parser = numbers::<2>, group = "pick")]
    pixel: Option<[u32; 2]>,
    /// Which of the times that the pixel is shaded, from 0. Without this: the last.
    #[arg(long, value_name = "N")]
    occurrence: Option<usize>,
    /// The most steps to keep.
    #[arg(long, value_name = "N", default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(1..=2_000_000))]
    steps: u32,
    /// Print JSON, with all lanes.
    #[arg(long)]
    json: bool,
    /// Write one self-contained page that steps through the trace.
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Without this: the interpreter, unless a device is named.
    #[arg(long)]
    engine: Option<Engine>,
    #[command(flatten)]
    engines: Engines,
    #[command(flatten)]
    launch: Launch,
}

fn numbers<const N: usize>(text: &str) -> Result<[u32; N], String> {
    let given: Option<Vec<u32>> = text.split(',').map(|number| number.trim().parse().ok()).collect();
    let given = given.filter(|given| given.len() <= N).ok_or(format!("it must be up to {N} numbers, such as 3,4"))?;
    Ok(std::array::from_fn(|index| given.get(index).copied().unwrap_or(0)))
}

pub fn main(arguments: &Arguments, out: &mut impl Write) -> Result<()> {
    let Arguments { source, engines, launch, .. } = arguments;
    let capture = launch.capture(source.load()?, source.selection.kernel.as_deref())?;
    let pick = match (
        &capture.work,
        arguments.thread,
        arguments.vertex.map(Pick::Vertex).or(arguments.pixel.map(Pick::Pixel)),
    ) {
        (Work::Dispatch { .. }, thread, None) => Pick::Thread(thread.unwrap_or_default()),
        (Work::Dispatch { .. }, ..) => bail!(Usage("a dispatch has no vertex or pixel: use --thread".to_owned())),
        (Work::Draw { .. }, _, pick) => pick.ok_or(Usage("tracing a draw needs --pixel or --vertex".to_owned()))?,
    };
    let request = Request { pick, occurrence: arguments.occurrence, steps: arguments.steps as usize };
    let usual = if engines.device.is_some() { Engine::Vulkan } else { Engine::Interp };
    let trace = match engines.choose(arguments.engine.or(Some(usual)))? {
        Some(device) => debug::trace_device(&device, &capture, &request)?,
        None => debug::trace_interpreter(&capture, &request, engines.step_limit)?,
    };
    if let Some(path) = &arguments.html {
        let title = format!("{}: {pick}", source.path.display());
        files::write(&[(path, page(&title, &capture, pick, &trace)?.as_bytes())])?;
    }
    match (arguments.json, &arguments.html) {
        (true, _) => writeln!(out, "{}", serde_json::to_string(&trace)?)?,
        (false, Some(path)) => writeln!(out, "{}", path.display())?,
        (false, None) => write!(out, "{pick}: {trace}")?,
    }
    Ok(())
}

/// The address and the text of each instruction of the picked shader, in order.
fn listing(capture: &Capture, pick: Pick) -> Result<Vec<(String, String)>> {
    let (shader, mut compiler) = (capture.work.shaders()[usize::from(matches!(pick, Pick::Pixel(_)))], Compiler::new());
    let options = Options { user_sgprs: &shader.user_sgprs, ..Options::default() };
    compiler.translate(&capture.memory, shader.address, &shader.state, &options)?;
    let code = &compiler.lifter().code;
    let mut lines: Vec<_> = code.pcs.iter().zip(&code.insts).collect();
    lines.sort_by_key(|&(pc, _)| pc);
    let text = |inst: &wavelift_isa::Inst| inst.display(shader.state.wave_size).to_string();
    Ok(lines.into_iter().map(|(&pc, inst)| (format!("{:#x}", code.address(pc)), text(inst))).collect())
}

fn page(title: &str, capture: &Capture, pick: Pick, trace: &Trace) -> Result<String> {
    let targets = &trace.targets;
    let png = targets.colors.first().map(|color| picture::png(targets.width, targets.height, color)).transpose()?;
    let data = serde_json::json!({
        "title": title,
        "code": listing(capture, pick)?,
        "trace": trace,
        "picture": png.map(|png| format!("data:image/png;base64,{}", BASE64_STANDARD.encode(png))),
        "size": [targets.width, targets.height],
        "pixel": if let Pick::Pixel(pixel) = pick { Some(pixel) } else { None },
    });
    // With no `<`, nothing in the data can end its element.
    let data = data.to_string().replace('<', "\\u003c");
    let (style, script) = (include_str!("trace/page.css"), include_str!("trace/page.js"));
    Ok(format!(include_str!("trace/page.html"), style = style, data = data, script = script))
}
