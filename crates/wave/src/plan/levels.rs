//! How widely each value is the same, in the lanes where it matters: a fixed point from the optimistic side.
//!
//! This sees through the phis that the lifter had to class as varying, and it tells the branches that all waves of a
//! workgroup take alike, under which alone Vulkan allows a barrier.

use smallvec::SmallVec;
use wavelift_ir::{Class, ConstructId, Op, Traits, Value};

use super::Planner;
use crate::Logic;

/// How often the program is swept before the phis of loops are given up on.
const SWEEPS: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Workgroup,
    Wave,
    Lane,
}

impl Planner<'_> {
    /// The level of `value`, from its class if the levels have not been found.
    pub(super) fn level(&self, value: Value) -> Level {
        let by_class = || if self.func[value].class == Class::Lane { Level::Lane } else { Level::Wave };
        self.columns.levels.get(value.index()).copied().unwrap_or_else(by_class)
    }

    /// Whether `any` can hold when the bit of a lane that comes there is off, if only values below `level` are shared.
    pub(super) fn can_differ(&mut self, any: Value, level: Level) -> bool {
        let (mask, known) = (self.set(self.func[any].args[0]), self.columns.paths[self.event_of(any)]);
        let mut sets = std::mem::take(&mut self.masks.sets);
        let is_private = |atom: u32| match self.masks.atoms[atom as usize] {
            Value::UNDEF => true,
            // Which edge was taken to a phi.
            Value::TRUE => level == Level::Wave,
            value => self.level(value) >= level,
        };
        let elsewhere = sets.exists(mask, 1, is_private);
        let differs = sets.apply(Logic::AndNot, known, mask).is_none_or(|off| !sets.disjoint(off, elsewhere));
        self.masks.sets = sets;
        differs
    }

    pub(super) fn find_levels(&mut self) {
        self.columns.levels.clear();
        self.columns.levels.resize(self.func.insts.len(), Level::Workgroup);
        for sweep in 0.. {
            if sweep == SWEEPS {
                self.columns.regions.iter_mut().for_each(|region| region.splits_waves = true);
                for phi in self.func.values().filter(|&value| self.func[value].op == Op::Phi) {
                    self.columns.levels[phi.index()] =
                        if self.func[phi].class == Class::Lane { Level::Lane } else { Level::Wave };
                }
            }
            if self.sweep_levels() {
                break;
            }
        }
    }

    /// Raises the levels once, and says whether that is final.
    fn sweep_levels(&mut self) -> bool {
        let mut open: SmallVec<ConstructId, 16> = SmallVec::new();
        let mut is_final = true;
        for value in self.func.values().skip(Value::FIXED as usize) {
            let inst = self.func[value];
            if !inst.op.is(Traits::CONTROL) {
                let level = self.level_from_operands(value);
                self.columns.levels[value.index()] = self.level(value).max(level);
                continue;
            }
            let splits = |planner: &Self, id: ConstructId| planner.columns.regions[id as usize].splits_waves;
            match inst.op {
                Op::If | Op::Switch | Op::Loop | Op::Scope => {
                    open.push(inst.imm());
                    self.columns.regions[inst.imm() as usize].splits_waves |=
                        self.level(inst.args[0]) > Level::Workgroup;
                }
                Op::End => {
                    open.pop();
                    let phis = self.func.phis(self.func.construct_of(value).start);
                    is_final &= phis.into_iter().all(|phi| self.level_from_operands(phi) <= self.level(phi));
                }
                Op::Break | Op::Continue | Op::Return => {
                    let left =
                        self.edge_rank(value).map_or(&[][..], |rank| &open[(rank / 2).saturating_sub(1) as usize..]);
                    let split = left.iter().rposition(|&id| splits(self, id)).unwrap_or(0);
                    for &id in &left[..split] {
                        is_final &= std::mem::replace(&mut self.columns.regions[id as usize].splits_waves, true);
                    }
                }
                _ => {}
            }
        }
        is_final
    }

    fn level_from_operands(&mut self, value: Value) -> Level {
        let op = self.func[value].op;
        match op {
            Op::Rendezvous => Level::Workgroup,
            Op::WaveId => Level::Wave,
            Op::Any if self.level(value) == Level::Wave || self.can_differ(value, Level::Wave) => Level::Wave,
            Op::Any => Level::Workgroup,
            _ => {
                let (args, traits) = (self.func.args(value), op.traits());
                let highest =
                    |args: &[Value]| args.iter().map(|&arg| self.level(arg)).max().unwrap_or(Level::Workgroup);
                let level = match op {
                    Op::ReadFirst => highest(&args[1..]),
                    Op::Phi if self.columns.regions[self.func[value].imm() as usize].splits_waves => {
                        highest(args).max(Level::Wave)
                    }
                    _ if traits.has(Traits::VARYING) || traits.has(Traits::EFFECT) => Level::Lane,
                    // Lanes that load from one address see one value, short of a race.
                    _ if traits.has(Traits::MASKED) => highest(&args[1..]),
                    _ => highest(args),
                };
                if traits.has(Traits::UNIFORM) { level.min(Level::Wave) } else { level }
            }
        }
    }

    /// The first place from which some wave of the workgroup may have ended while others run.
    pub(super) fn first_early_end(&self) -> Value {
        let is_early = |&at: &Value| {
            let mut around = std::iter::successors(self.enclosing(at), |&id| self.func.constructs[id as usize].parent);
            around.any(|id| self.columns.regions[id as usize].splits_waves)
        };
        let ends =
            self.columns.events.iter().copied().filter(|&at| self.func[at].op == Op::Return && self.func[at].aux == 0);
        ends.into_iter().find(is_early).unwrap_or(self.func.next_value())
    }

    /// A barrier that the waves of a workgroup may not all come to together.
    pub(super) fn stray_barrier(&self) -> Option<Value> {
        let (early_end, mut splits) = (self.first_early_end(), 0);
        self.columns.events.iter().copied().find(|&at| {
            let inst = &self.func[at];
            let split = || i32::from(self.columns.regions[inst.imm() as usize].splits_waves);
            match inst.op {
                Op::If | Op::Switch | Op::Loop | Op::Scope => splits += split(),
                Op::End => splits -= split(),
                _ => {}
            }
            inst.op == Op::Barrier && (splits > 0 || at > early_end)
        })
    }
}
