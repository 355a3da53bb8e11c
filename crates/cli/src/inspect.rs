//! `wavelift inspect`.

mod facts;

use std::io::Write;

use anyhow::{Context, Result, bail};
use clap::ValueEnum;
use wavelift::{Compiler, Draw, Layout, Options, Resolved};
use wavelift_capture::{Memory, Shader};
use wavelift_lift::Lifter;

use crate::input::{Source, Target};
use crate::{Usage, disasm};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum View {
    /// The code that control reaches.
    Disasm,
    /// For each instruction, what is known about the scalar registers that it reads.
    Facts,
    /// The nesting of the blocks.
    Structure,
    /// The IR after --pass.
    Ir,
    /// The control-flow graph, for Graphviz.
    Cfg,
}

#[derive(Clone, Copy, ValueEnum)]
enum Pass {
    /// Each instruction's meaning, with nothing folded.
    Literal,
    /// After lifting, which folds and numbers values.
    Lift,
    /// Without what no lane can observe.
    Simplify,
    /// Specialised to one lane, where that is proved right.
    Plan,
    /// The program of one host invocation.
    Lower,
}

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    source: Source,
    /// What to show. Without this: all but the graph, or what --pass and --at ask for.
    #[arg(long, value_name = "VIEWS", value_delimiter = ',')]
    show: Vec<View>,
    /// Show the IR after this pass, and not after `plan`.
    #[arg(long)]
    pass: Option<Pass>,
    /// Show the facts of all scalar registers before the instruction at this hexadecimal guest address.
    #[arg(long, value_name = "ADDRESS", value_parser = |text: &str| u64::from_str_radix(text.to_lowercase().trim_start_matches("0x"), 16))]
    at: Option<u64>,
    /// Only this shader of a draw.
    #[arg(long, value_parser = ["compute", "vertex", "pixel"])]
    stage: Option<String>,
    #[command(flatten)]
    target: Target,
    /// Make each shader one loop over its blocks, whatever its structure.
    #[arg(long)]
    dispatcher: bool,
}

pub fn main(arguments: &Arguments, out: &mut impl Write) -> Result<()> {
    let mut shaders = arguments.source.shaders()?;
    if let Some(stage) = &arguments.stage {
        shaders.named.retain(|(_, shader)| shader.state.stage.name() == stage);
        if shaders.named.is_empty() {
            bail!(Usage(format!("{} has no {stage} shader", arguments.source.path.display())));
        }
    }
    let mut views = arguments.show.clone();
    let implied = [arguments.at.map(|_| View::Facts), arguments.pass.map(|_| View::Ir)];
    views.extend(implied.into_iter().flatten().filter(|view| !arguments.show.contains(view)));
    if views.is_empty() {
        views = vec![View::Disasm, View::Facts, View::Structure, View::Ir];
    }
    let mut found = arguments.at.is_none();
    for (name, shader) in &shaders.named {
        for &view in &views {
            if view != View::Cfg {
                let title = view.to_possible_value().unwrap_or_default();
                writeln!(out, "; {} of {}", title.get_name(), disasm::heading(name, shader))?;
            }
            found |=
                arguments.view(view, &shaders.memory, shader, out).with_context(|| name.escape_debug().to_string())?;
            writeln!(out)?;
        }
    }
    if !found {
        bail!("no instruction that can run is at {:#x}", arguments.at.unwrap_or(0));
    }
    Ok(())
}

impl Arguments {
    /// Shows one view, and says whether it had the address that was asked for.
    fn view(&self, view: View, memory: &Memory, shader: &Shader, out: &mut impl Write) -> Result<bool> {
        let pass = self.pass.filter(|_| view == View::Ir).unwrap_or(Pass::Plan);
        let options = Options {
            dispatcher: self.dispatcher,
            literal: matches!(pass, Pass::Literal),
            keep_wave: matches!(pass, Pass::Simplify),
            user_sgprs: &shader.user_sgprs,
            ..Options::default()
        };
        let mut compiler = Compiler::new();
        let translated = compiler.translate(memory, shader.address, &shader.state, &options);
        let (lifter, wave) = (compiler.lifter(), shader.state.wave_size);
        // The code is shown even if it does not translate, since that is when it is wanted most.
        if view == View::Disasm {
            disasm::list(&lifter.code, memory, shader, out)?;
        }
        let translated = translated?;
        let program = &translated.translation().program;
        match (view, pass) {
            (View::Disasm, _) => {}
            (View::Facts, _) => {
                let mut lifter = Lifter::default();
                let facts = lifter.facts(memory, shader.address, &shader.state, &options)?;
                return Ok(facts::show(&facts, wave, self.at, out)?);
            }
            (View::Structure, _) => write!(out, "{}", lifter.structure)?,
            (View::Cfg, _) => {
                let text = |index: usize| lifter.code.insts[index].display(wave).to_string();
                write!(out, "{}", lifter.graph.to_graphviz(&lifter.code, text))?;
            }
            (View::Ir, Pass::Lift) => write!(out, "{}", lifter.lifted())?,
            (View::Ir, Pass::Lower) => {
                let (host, mut resolved) = (self.target.host(), Resolved::default());
                let draw = Draw { entry: shader.address, user_sgprs: &shader.user_sgprs, memory: &memory.with_zeros() };
                translated.resolve(&draw, &host, &mut resolved)?;
                write!(out, "{}", compiler.lower(&translated, &resolved.key, &host, &Layout::default())?.func)?;
            }
            (View::Ir, _) => write!(out, "{}", program.func)?,
        }
        Ok(false)
    }
}
