//! Reasoning about the lanes of a wave program.
//!
//! While lifting, [`Masks`] gives every mask a canonical set of lanes. [`Passes`] then removes what no lane can
//! observe, and decides whether each lane can run alone.

mod compact;
mod demand;
mod election;
mod masks;
mod phis;
mod plan;
mod reductions;
mod sets;

use std::sync::Arc;

use wavelift_ir::probe::Source;
use wavelift_ir::{Func, Value};

pub use compact::Late;
pub use election::electorate;
pub use masks::Masks;
pub use phis::{guard, tested_mask};
pub use sets::{Atom, Logic, Set, Sets};

/// The stages, as far as their lanes differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StageKind {
    /// The local invocation index decides which invocation is which lane.
    Compute,
    /// The host decides.
    Vertex,
    /// The host decides, in whole quads.
    Pixel,
}

/// What the passes need to know about how a wave is launched.
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    /// The lanes that have a host invocation under the per-lane plan.
    pub launched: Set,
    /// The stage.
    pub stage: StageKind,
    /// The wave size.
    pub lanes: u32,
}

/// Why the lanes of a shader cannot run alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Obstacle {
    /// The instruction that shows it.
    pub at: Value,
    /// What that instruction does.
    pub reason: &'static str,
}

/// A finished wave program.
#[derive(Clone, Debug)]
pub struct WaveProgram {
    /// The code. With no obstacle it is specialised to a wave of one lane, or of one quad.
    pub func: Func,
    /// What rules out the per-lane plan.
    pub obstacle: Option<Obstacle>,
    /// With an obstacle in a vertex or pixel shader: for each value, whether it matters in lanes that were not launched.
    /// Empty if none does.
    pub matters_unlaunched: Vec<bool>,
    /// The instructions, in order, before which the wave's lanes must wait for each other.
    pub locksteps: Vec<Value>,
    /// Whether the waves of a workgroup may come to different barriers, or end before one.
    pub barriers_diverge: bool,
    /// The guest's code, if its probes are to become debug information.
    pub source: Option<Arc<Source>>,
}

/// The passes after lifting, with memory that is reused between shaders.
#[derive(Debug, Default)]
pub struct Passes {
    demand: demand::Demand,
    compactor: compact::Compactor,
    columns: plan::Columns,
    reductions: reductions::Reductions,
}

impl Passes {
    /// Replaces the reductions and scans in the lifter's output by one operation each, and undoes elections.
    #[inline]
    pub fn raise(&mut self, lifted: &mut Func, masks: &mut Masks, launch: Launch) {
        if let Some(first) = masks.first_shuffle {
            self.reductions.run(lifted, first, masks, launch);
        }
        while let Some((atomic, combiner)) = masks.blind_atomics.pop() {
            election::spread(lifted, masks, atomic, combiner, launch.lanes);
        }
    }

    /// Drops what does not matter from the lifter's output, and unless it is to stay `literal`, simplifies it.
    pub fn simplify(&mut self, lifted: &mut Func, late: &[Late], masks: &mut Masks, literal: bool) -> Func {
        self.demand.run(lifted, masks, literal);
        self.compactor.run(lifted, late, &self.demand.lanes, masks)
    }

    /// By value: whether [`Self::simplify`] would keep it.
    pub fn needed(&mut self, mut lifted: Func, masks: &mut Masks) -> Vec<bool> {
        self.demand.run(&mut lifted, masks, false);
        self.demand.lanes.iter().map(|&lanes| lanes != Set::NONE).collect()
    }

    /// Decides how the result of [`Self::simplify`] can run. With `keep_wave`, it stays a program for whole waves.
    pub fn plan(&mut self, func: Func, masks: &mut Masks, launch: Launch, keep_wave: bool) -> WaveProgram {
        plan::plan(func, masks, &self.compactor.lanes, launch, keep_wave, &mut self.columns)
    }
}
