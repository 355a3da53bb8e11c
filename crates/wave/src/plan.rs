//! Decides whether each lane of a wave program can run alone, and if so specialises the program to that.
//!
//! A lane alone takes `Any(m)` as its own bit of `m`. The two runs part only where the wave goes on with this lane
//! *idle*, so the proof is that an idle lane does nothing and keeps its values (`idle`). Whatever cannot be shown in
//! linear time is an [`Obstacle`], and the shader then runs as whole waves, which is always right.

mod grain;
mod hazards;
mod idle;
mod levels;
mod outline;
mod paths;
mod waterfall;

use wavelift_ir::{Func, Op, Traits, Value};

use crate::{Launch, Masks, Obstacle, Set, StageKind, WaveProgram};
use levels::Level;
use outline::Region;

/// The analyses' columns, reused between shaders.
#[derive(Debug, Default)]
pub(crate) struct Columns {
    /// The instructions that are not plain arithmetic, in order.
    events: Vec<Value>,
    /// By event: what is known of a lane that comes there alone.
    paths: Vec<Set>,
    /// By construct.
    regions: Vec<Region>,
    /// The `Break`s and `Continue`s, grouped by target.
    edges: Vec<Value>,
    /// By value, once something needs them.
    levels: Vec<Level>,
    /// By value, for a phi: an older value that it equals outside a set of lanes.
    roots: Vec<(Value, Set)>,
    /// The `Any`s whose result is used for more than a branch.
    used_as_values: Vec<Value>,
}

struct Planner<'a> {
    func: Func,
    masks: &'a mut Masks,
    /// By value: the lanes in which it matters.
    demand: &'a [Set],
    launch: Launch,
    columns: &'a mut Columns,
    /// The steps that the proof may still take.
    fuel: usize,
}

type Proof<T = ()> = Result<T, Obstacle>;

fn require(holds: bool, at: Value, reason: &'static str) -> Proof {
    if holds { Ok(()) } else { Err(Obstacle { at, reason }) }
}

pub(crate) fn plan(
    func: Func,
    masks: &mut Masks,
    demand: &[Set],
    launch: Launch,
    keep_wave: bool,
    columns: &mut Columns,
) -> WaveProgram {
    let fuel = 32 * func.insts.len() + 1024;
    let mut planner = Planner { func, masks, demand, launch, columns, fuel };
    let seen = planner.outline();
    let locksteps = if seen.shared_memory { planner.find_locksteps() } else { Vec::new() };
    let mut verdict = planner.check_operations().and(require(!keep_wave, Value::UNDEF, "whole waves were asked for"));
    if verdict.is_ok() || seen.barrier {
        planner.find_paths();
    }
    if seen.barrier || (verdict.is_ok() && (seen.read_first || !locksteps.is_empty())) {
        planner.find_levels();
    }
    let stray_barrier = seen.barrier.then(|| planner.stray_barrier()).flatten();
    if let Some(at) = stray_barrier {
        verdict = verdict.and(Err(Obstacle { at, reason: "is a barrier that not all waves may reach" }));
    }
    let obstacle = verdict.and_then(|()| planner.prove(&locksteps)).err();
    let matters_unlaunched = match obstacle {
        Some(_) if launch.stage != StageKind::Compute && planner.sees_unlaunched() => {
            demand.iter().map(|&lanes| !planner.masks.within(lanes, launch.launched)).collect()
        }
        _ => Vec::new(),
    };
    WaveProgram {
        func: planner.func,
        obstacle,
        matters_unlaunched,
        locksteps,
        barriers_diverge: stray_barrier.is_some(),
        source: None,
    }
}

impl Planner<'_> {
    #[inline]
    fn set(&mut self, mask: Value) -> Set {
        self.masks.of(&self.func, mask)
    }

    /// Whether a lane that was launched can tell what the others hold.
    fn sees_unlaunched(&mut self) -> bool {
        (0..self.columns.events.len()).any(|index| {
            let inst = self.func[self.columns.events[index]];
            match inst.op {
                Op::Any | Op::Ballot | Op::ReadFirst => {
                    let tested = self.set(inst.args[0]);
                    !self.masks.within(tested, self.launch.launched)
                }
                Op::Reduce | Op::Scan => false,
                Op::Shuffle => inst.imm() > 4 || self.launch.stage == StageKind::Vertex,
                op => op.is(Traits::CROSS) || (op == Op::WholeQuad && self.launch.stage == StageKind::Vertex),
            }
        })
    }

    /// Looks for operations that no lane can do alone.
    fn check_operations(&mut self) -> Proof {
        let Launch { launched, stage, .. } = self.launch;
        for index in 0..self.columns.events.len() {
            let at = self.columns.events[index];
            let op = self.func[at].op;
            match op {
                Op::Any | Op::ReadFirst | Op::Barrier | Op::Rendezvous | Op::Lockstep | Op::Fence => {}
                Op::Ballot => require(false, at, "makes a mask that is used as a number")?,
                Op::LaneId | Op::LaneBit | Op::WriteLane => {
                    require(stage == StageKind::Compute, at, "depends on which lane the rasteriser chose")?;
                }
                _ if op.is(Traits::CROSS) => require(false, at, "reads other lanes")?,
                _ if op.is(Traits::QUAD) => require(stage == StageKind::Pixel, at, "reads the lanes of its quad")?,
                _ if op.is(Traits::EFFECT) && launched != Set::ALL => {
                    let acting = self.set(self.func.args(at)[0]);
                    require(self.masks.within(acting, launched), at, "acts in lanes that were not launched")?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Proves that lanes can run alone, and only then changes the program.
    fn prove(&mut self, locksteps: &[Value]) -> Proof {
        if self.columns.regions.is_empty() && self.columns.levels.is_empty() && self.columns.used_as_values.is_empty() {
            self.specialise();
            return Ok(());
        }
        if let Err(obstacle) = self.check_branches() {
            // A branch on a value that is uniform only through phis looks divergent until the levels are known.
            require(self.columns.levels.is_empty(), obstacle.at, obstacle.reason)?;
            self.find_levels();
            self.check_branches()?;
        }
        locksteps.iter().try_for_each(|&access| self.reach_together(access))?;
        let coarse = self.keep_quads_together();
        if coarse || !locksteps.is_empty() {
            let alone = self.columns.paths.clone();
            self.find_paths();
            self.release_idle_lanes(&alone)?;
        }
        self.check_first_lanes()?;
        self.specialise();
        Ok(())
    }
}
