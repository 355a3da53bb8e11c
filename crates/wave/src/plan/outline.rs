//! Indexes a program, so that the later analyses need not look at its arithmetic.

use std::ops::Range;

use wavelift_ir::{Construct, ConstructId, Op, Traits, Ty, Value};

use super::Planner;
use crate::{Set, tested_mask};

/// How a branch on `Any` is taken under the per-lane plan.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Grain {
    /// By each lane for itself.
    #[default]
    Lane,
    /// By each quad, because derivatives follow.
    Quad,
    /// As if the mask were never empty, because a barrier follows.
    Always,
}

/// The rank of an edge to the end of a construct. One to its start has the next, and a `Return` has 0.
pub(super) fn rank(construct: &Construct) -> u32 {
    2 * construct.depth + 2
}

/// What the analyses know about a construct.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Region {
    /// The events that open it, begin its last arm, and close it.
    pub first: usize,
    pub last_arm: usize,
    pub last: usize,
    /// Where its `Break`s start in `Columns::edges`. Its `Continue`s follow them.
    pub edges: usize,
    /// For a loop: whether a lane that is alone can come back to its start with EXEC off.
    pub may_idle: bool,
    /// Whether the waves of a workgroup can take different ways through it.
    pub splits_waves: bool,
    /// For an `If` on `Any`: whether the wave can go one way when a lane would go the other.
    pub diverges: bool,
    pub grain: Grain,
    /// The lanes that can have an effect in it.
    pub acts: Set,
    /// The lowest rank of the edges in it that a lane cannot do without.
    pub escape: u32,
}

/// What kinds of instruction a program has.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Seen {
    pub barrier: bool,
    pub read_first: bool,
    pub shared_memory: bool,
}

impl Planner<'_> {
    pub(super) fn outline(&mut self) -> Seen {
        let (func, columns) = (&self.func, &mut *self.columns);
        columns.events.clear();
        columns.levels.clear();
        columns.used_as_values.clear();
        columns.regions.clear();
        let mut edges = 0;
        for construct in &func.constructs {
            columns.regions.push(Region { edges, ..Region::default() });
            edges += (construct.breaks + construct.entries - 1) as usize;
        }
        columns.edges.clear();
        columns.edges.resize(edges, Value::UNDEF);
        let (mut seen, mut has_any) = (Seen::default(), false);
        for (value, inst) in func.values().zip(&func.insts) {
            let traits = inst.op.traits();
            let is_choice = matches!(inst.op, Op::Select | Op::Merge);
            if inst.op == Op::Const || traits.has(Traits::ALU) && inst.ty != Ty::Bool && !is_choice {
                continue;
            }
            let reads_truth = inst.ty == Ty::Bool || is_choice || traits.has(Traits::MASKED);
            if has_any && reads_truth && inst.op != Op::Not {
                let tests = func.args(value).iter().filter(|&&operand| tested_mask(func, operand).is_some());
                columns
                    .used_as_values
                    .extend(tests.map(|&test| func.matches(test, Op::Not).map_or(test, |args| args[0])));
            }
            let is_event = traits.has_either(Traits::CONTROL, Traits::MASKED)
                || traits.has_either(Traits::CROSS, Traits::QUAD)
                || matches!(inst.op, Op::LaneId | Op::LaneBit | Op::WriteLane);
            if !is_event {
                continue;
            }
            let (id, event) = (inst.imm() as usize, columns.events.len());
            columns.events.push(value);
            match inst.op {
                Op::If | Op::Loop | Op::Scope | Op::Switch => columns.regions[id].first = event,
                Op::Else => columns.regions[id].last_arm = event,
                Op::End => columns.regions[id].last = event,
                Op::Break => columns.edges[columns.regions[id].edges + inst.index() as usize] = value,
                Op::Continue => {
                    columns.edges
                        [columns.regions[id].edges + (func.constructs[id].breaks + inst.index() - 1) as usize] = value;
                }
                Op::Any => has_any = true,
                Op::ReadFirst => seen.read_first = true,
                Op::Barrier => seen.barrier = true,
                Op::Lockstep | Op::LdsStore | Op::LdsAtomic => seen.shared_memory = true,
                _ => {}
            }
        }
        seen
    }

    /// The places in `Columns::edges` of the edges to the end of a construct, or back to its start.
    pub(super) fn edges_to(&self, id: ConstructId, start: bool) -> Range<usize> {
        let (first, construct) = (self.columns.regions[id as usize].edges, &self.func.constructs[id as usize]);
        let middle = first + construct.breaks as usize;
        if start { middle..middle + construct.entries as usize - 1 } else { first..middle }
    }

    /// The index of the event `value`.
    pub(super) fn event_of(&self, value: Value) -> usize {
        self.columns.events.partition_point(|&event| event < value)
    }

    /// The innermost construct around `value`.
    pub(super) fn enclosing(&self, value: Value) -> Option<ConstructId> {
        let constructs = &self.func.constructs;
        let before = constructs.partition_point(|construct| construct.start < value).checked_sub(1);
        let mut around =
            std::iter::successors(before.map(|id| id as ConstructId), |&id| constructs[id as usize].parent);
        around.find(|&id| constructs[id as usize].contains(value))
    }

    /// For an `If` on `Any`: that instruction, and whether the first arm is the one for a mask with a lane.
    pub(super) fn test_of(&self, id: ConstructId) -> Option<(Value, bool)> {
        let [cond, ..] = self.func.matches(self.func.constructs[id as usize].start, Op::If)?;
        let (_, positive) = tested_mask(&self.func, cond)?;
        Some((if positive { cond } else { self.func[cond].args[0] }, positive))
    }

    /// The phi of EXEC at the start of a loop.
    pub(super) fn exec_phi(&self, id: ConstructId) -> Option<Value> {
        let phi = self.masks.loops[id as usize].exec;
        (self.func[phi].op == Op::Phi && self.func[phi].imm() == id && self.func[phi].aux == 1).then_some(phi)
    }

    /// How far out an edge or a `Return` goes, as a rank. `None` for a lost wave.
    pub(super) fn edge_rank(&self, edge: Value) -> Option<u32> {
        match self.func[edge].op {
            Op::Return => (self.func[edge].aux == 0).then_some(0),
            op => Some(rank(self.func.construct_of(edge)) + u32::from(op == Op::Continue)),
        }
    }
}
