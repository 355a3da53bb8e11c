//! From guest machine code to a finished wave program.
//!
//! [`Lifter::translate`] is the pipeline. It lifts once for most shaders, and again when a lift shows that the graph
//! lacks a target, that too much was assumed of a loop, or that waves may disagree about barriers.

mod calc;
mod error;
pub mod facts;
pub mod flow;
mod graphics;
mod image;
mod instruction;
mod launch;
mod mask_ops;
mod memory;
mod mode;
mod probes;
mod relative;
mod scalar;
mod targets;
mod values;
mod vector;
mod walk;
mod wave;

use std::ops::Range;

use wavelift_ir::{Builder, Func, GuestPc, Op};
use wavelift_isa::memory::ADDRESS_MASK;
use wavelift_isa::state::{ShaderState, Stage};
use wavelift_isa::{GuestMemory, Opcode};
use wavelift_wave::{Launch, Masks, Passes, StageKind};

pub use error::{Cause, LiftError};
pub use probes::Probes;
pub use wave::{PRIVATE_APERTURE, SHARED_APERTURE};
pub use wavelift_wave::{Obstacle, WaveProgram};

use flow::{Code, Exit, Graph, Structure};
use graphics::Survey;
use mode::Mode;
use targets::Targets;
use walk::{Trail, Walk};
use wave::{Assumptions, Joins, SlotSet, Twins, Wave, slot};

/// How often a shader may be lifted while the targets of its indirect branches are found.
const MAX_LIFTS: usize = 64;
/// How often single loops lose their assumptions before all do.
const LOOP_RETRIES: u32 = 2;

/// How to translate.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    /// Make the whole function one loop over its blocks, whatever its structure.
    pub dispatcher: bool,
    /// Keep a program for whole waves, even where lanes could run alone. The interpreter needs this.
    pub keep_wave: bool,
    /// Neither fold nor simplify, which gives a check on both. It implies `keep_wave`.
    pub literal: bool,
    /// The user SGPRs, which are read only where a branch's target comes from them, as a fetch shader's does.
    pub user_sgprs: &'a [u32],
    /// Addresses that calls through pointers may go to, beyond the functions that the code refers to.
    pub call_targets: &'a [u64],
    /// What the module shows to a debugger.
    pub probes: Probes,
}

/// A translated shader.
#[derive(Clone, Debug)]
pub struct Translation {
    /// The program, and how its lanes can run.
    pub program: WaveProgram,
    /// The positions of the code that was reached.
    pub code: Vec<Range<GuestPc>>,
    /// The words of jump tables and the like that the program depends on, by address.
    pub tables: Vec<(u64, u32)>,
    /// What was found of each indirect branch, in order.
    pub sites: Vec<(GuestPc, flow::Site)>,
}

impl Translation {
    /// The number of guest instructions.
    pub fn instructions(&self) -> usize {
        self.program.func.pcs.len()
    }
}

/// Translates shaders, reusing its memory from one to the next. It also shows the steps of the last translation.
#[derive(Debug, Default)]
pub struct Lifter {
    /// The decoded instructions.
    pub code: Code,
    /// Their graph.
    pub graph: Graph,
    /// Its nesting.
    pub structure: Structure,
    /// By block: the slots that it writes, or for a header its whole loop, and what to assume of that loop.
    loops: Vec<(SlotSet, Assumptions)>,
    builder: Builder,
    masks: Masks,
    joins: Joins,
    twins: Twins,
    trail: Trail,
    survey: Survey,
    passes: Passes,
}

/// The arguments of a translation.
struct Job<'a> {
    memory: &'a dyn GuestMemory,
    state: &'a ShaderState,
    options: &'a Options<'a>,
}

impl Lifter {
    /// Translates the shader at the address `entry`.
    pub fn translate(
        &mut self,
        memory: &dyn GuestMemory,
        entry: u64,
        state: &ShaderState,
        options: &Options<'_>,
    ) -> Result<Translation, LiftError> {
        self.survey_and_run(memory, entry, state, options).map_err(|error| self.code.explain(memory, state, error))
    }

    fn survey_and_run(
        &mut self,
        memory: &dyn GuestMemory,
        entry: u64,
        state: &ShaderState,
        options: &Options<'_>,
    ) -> Result<Translation, LiftError> {
        let surveys = options.dispatcher && !options.literal && !matches!(state.stage, Stage::Compute(_));
        self.survey.reset(surveys);
        if !surveys {
            return self.run(memory, entry, state, options);
        }
        // A dispatcher hides what is known of masks, so the structured program answers for it.
        let structured =
            self.run(memory, entry, state, &Options { dispatcher: false, probes: Probes::None, ..*options })?;
        let has_raised = structured.program.func.insts.iter().any(|inst| matches!(inst.op, Op::Reduce | Op::Scan));
        let is_confined = structured.program.matters_unlaunched.is_empty() && !has_raised && !self.survey.widens_exec;
        self.survey.finish();
        let mut flat = self.run(memory, entry, state, options)?;
        if is_confined {
            flat.program.matters_unlaunched.clear();
        }
        Ok(flat)
    }

    fn run(
        &mut self,
        memory: &dyn GuestMemory,
        entry: u64,
        state: &ShaderState,
        options: &Options<'_>,
    ) -> Result<Translation, LiftError> {
        let job = Job { memory, state, options };
        self.code.reset(entry & ADDRESS_MASK);
        if !entry.is_multiple_of(4) {
            return Err(self.entry_error(Cause::State("the entry address is not a multiple of 4")));
        }
        let (mut tables, mut gather_barriers) = (Vec::new(), false);
        for _ in 0..MAX_LIFTS {
            self.code.decode(memory, state)?;
            let width = self.nest(&job, gather_barriers)?;
            let launch = self.lift(&job, width)?;
            if self.find_targets(&job, &mut tables)? {
                continue;
            }
            if !options.literal {
                self.passes.raise(&mut self.builder, &mut self.masks, launch);
            }
            if options.probes.are_on() {
                probes::withdraw(&mut self.builder.func, &mut self.passes, &mut self.masks, options);
            }
            let mut func = self.passes.simplify(&mut self.builder, &self.twins.late, &mut self.masks, options.literal);
            func.pcs.clone_from(&self.code.pcs);
            if !matches!(state.stage, Stage::Compute(_))
                && let Some(at) =
                    func.insts.iter().position(|inst| matches!(inst.op, Op::LdsLoad | Op::LdsStore | Op::LdsAtomic))
            {
                return Err(self
                    .code
                    .error(func.notes[at].origin as usize, Cause::Refused("only a compute shader has LDS")));
            }
            if matches!(state.stage, Stage::Pixel(_)) && !options.literal {
                graphics::forget_residue(&mut func);
            }
            self.survey.settle(&mut func);
            check(&func);
            let mut program = self.passes.plan(func, &mut self.masks, launch, options.keep_wave || options.literal);
            check(&program.func);
            if program.barriers_diverge && !std::mem::replace(&mut gather_barriers, true) {
                continue;
            }
            if matches!(options.probes, Probes::DebugInfo) {
                program.source = Some(probes::source(&self.code, state.wave_size).into());
            }
            tables.sort_unstable();
            tables.dedup();
            let mut sites: Vec<_> = self.code.sites.iter().map(|(&pc, site)| (pc, site.clone())).collect();
            sites.sort_unstable_by_key(|&(pc, _)| pc);
            return Ok(Translation { program, code: self.code.runs.clone(), tables, sites });
        }
        Err(self.entry_error(Cause::Limit { what: "levels of indirect branches", limit: MAX_LIFTS }))
    }

    /// The last translation's program before it was compacted.
    pub fn lifted(&self) -> Func {
        Func { pcs: self.code.pcs.clone(), ..self.builder.func.clone() }
    }

    fn entry_error(&self, cause: Cause) -> LiftError {
        LiftError { address: self.code.entry, inst: None, words: Vec::new(), cause }
    }

    /// Builds the graph and its structure, and returns the number of slots that the shader writes.
    fn nest(&mut self, job: &Job<'_>, gather_barriers: bool) -> Result<usize, LiftError> {
        for flat in [job.options.dispatcher, true] {
            self.graph.build(&self.code, gather_barriers)?;
            let blocks = self.graph.blocks.len() as u32;
            if gather_barriers {
                self.graph.gather_barriers(&self.code);
            }
            if flat {
                self.graph.flatten(blocks);
            }
            if self.structure.build(&mut self.graph, &self.code) {
                break;
            }
        }
        Ok(self.find_written_slots(job.state))
    }

    fn find_written_slots(&mut self, state: &ShaderState) -> usize {
        self.loops.clear();
        self.loops.resize(self.graph.blocks.len(), (SlotSet::default(), Assumptions::AlsoOccupied));
        let mut all = SlotSet::default();
        if self.graph.edges.len() == 1 {
            // Straight code has no join.
            return 0;
        }
        for (id, enclosing) in self.structure.blocks_inside_out() {
            let block = &self.graph.blocks[id as usize];
            let (mut written, mut assumes) = self.loops[id as usize];
            for inst in &self.code.insts[block.insts.start as usize..block.insts.end as usize] {
                inst.writes(state.wave_size, |first, count| {
                    (first..first + count).for_each(|code| written.insert(slot::of(code)))
                });
                if let Some(slot) = slot::hidden_write(inst) {
                    written.insert(slot);
                }
                if inst.op == Opcode::exp && matches!(state.stage, Stage::Pixel(_)) {
                    written.insert(slot::SURVIVORS);
                }
            }
            // In wave64, either half of EXEC changes its mask.
            if written.contains(slot::EXEC + 1) {
                written.insert(slot::EXEC);
            }
            match block.exit {
                Exit::Select(_) => written.insert(slot::SELECTOR),
                Exit::Rendezvous => written.insert(slot::ROUND),
                // A loop through a dispatcher or a return is not one that a compiler wrote, and keeps no discipline.
                Exit::Dispatch | Exit::Test(_) | Exit::Indirect if self.graph.successors(id).len() > 1 => {
                    assumes = Assumptions::Nothing
                }
                _ => {}
            }
            self.loops[id as usize] = (written, assumes);
            let around = enclosing.map_or(&mut all, |header| &mut self.loops[header as usize].0);
            around.extend(&written);
        }
        all.end()
    }

    /// Lifts the structure until all that is assumed of its loops holds.
    fn lift(&mut self, job: &Job<'_>, width: usize) -> Result<Launch, LiftError> {
        let mut retries = 0;
        loop {
            if retries > LOOP_RETRIES || job.options.literal {
                self.loops.iter_mut().for_each(|(_, assumes)| *assumes = Assumptions::Nothing);
            }
            self.builder.literal = job.options.literal;
            self.builder.reset(2 * self.code.insts.len());
            self.masks.reset();
            self.joins.reset(width);
            self.twins.reset();
            let mut wave = Wave::new(
                &mut self.builder,
                &mut self.masks,
                job.state,
                &mut self.joins,
                &mut self.twins,
                &mut self.survey,
            );
            wave.mode = Mode::new(job.state, &self.code.insts);
            if let Err(cause) = wave.start() {
                return Err(self.entry_error(cause));
            }
            let probes = job.options.probes;
            if probes.are_on() {
                wave.probe_launch(probes);
            }
            let launched = wave.masks.of(wave.b, wave.launched);
            let (code, graph, loops) = (&self.code, &self.graph, &self.loops[..]);
            Walk { wave, trail: &mut self.trail, memory: job.memory, code, graph, loops, probes }
                .run(&self.structure.steps)?;
            if self.joins.loop_changes_mode {
                self.loops.iter_mut().for_each(|(written, _)| written.insert(slot::MODE));
            } else if self.trail.refuted.is_empty() {
                let stage = match job.state.stage {
                    Stage::Compute(_) => StageKind::Compute,
                    Stage::Vertex(_) => StageKind::Vertex,
                    Stage::Pixel(_) => StageKind::Pixel,
                };
                return Ok(Launch { launched, stage, lanes: job.state.wave_size.lanes() });
            }
            self.trail.refuted.iter().for_each(|&(header, assumes)| self.loops[header as usize].1 = assumes);
            retries += 1;
        }
    }

    /// Runs the scalar analysis on each indirect branch that was lifted, and says whether the graph must grow.
    fn find_targets(&mut self, job: &Job<'_>, tables: &mut Vec<(u64, u32)>) -> Result<bool, LiftError> {
        let mut targets = Targets { code: &mut self.code, memory: job.memory, options: job.options, tables };
        let mut grew = false;
        for branch in &self.trail.indirect {
            let known: Vec<_> =
                self.graph.successors(branch.block).iter().map(|&id| self.graph.blocks[id as usize].pc).collect();
            grew |= targets.find(&self.builder, branch, &known)?;
        }
        Ok(grew)
    }
}

/// Verifies a program in builds with debug assertions.
fn check(func: &Func) {
    if cfg!(debug_assertions)
        && let Err(error) = wavelift_ir::verify(func)
    {
        panic!("{error}\n{func}");
    }
}
