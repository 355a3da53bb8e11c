//! Carries the structure over. A branch whose condition has become constant leaves only the arm that it picks.
//!
//! A loop carries a condition as 0 or 1, since NVIDIA's compiler can crash on a Boolean phi at the start of one.

use smallvec::SmallVec;
use wavelift_ir::{Class, ConstructId, Op, Ty, Value};

use crate::Lowering;

/// An open construct of the wave program.
#[derive(Debug, Default)]
struct Frame {
    /// The host's construct, unless `picked` decides the branch.
    id: Option<ConstructId>,
    picked: u32,
    has_picked: bool,
    /// For its end and its start: the host operands of all phis, edge after edge.
    operands: [Vec<Value>; 2],
    /// The first host phi at its start.
    first_phi: Value,
}

/// The frames by depth. Those past the open ones are kept for their memory.
#[derive(Debug, Default)]
pub(crate) struct Control {
    frames: Vec<Frame>,
    open: usize,
}

impl Control {
    pub fn reset(&mut self) {
        self.open = 0;
    }
}

impl Lowering<'_> {
    /// Lowers the control instruction `at`, and returns the next instruction that can run.
    pub(crate) fn control(&mut self, at: Value) -> Value {
        let (inst, next) = (self.wave.func[at], Value(at.0 + 1));
        let (runs_on, next) = match inst.op {
            Op::Return => {
                if inst.aux != 0 {
                    self.report_lost_branch();
                }
                self.discard_others();
                self.b.ret(inst.aux != 0);
                (false, next)
            }
            Op::Break | Op::Continue => {
                self.edge(at);
                (false, next)
            }
            Op::Else | Op::Case => (self.arm((inst.op == Op::Case).then(|| inst.index())), next),
            Op::End => (self.close(at), self.after_phis(at)),
            _ => (self.open(at), self.after_phis(at)),
        };
        if runs_on { next } else { self.end_of_arm(next) }
    }

    fn after_phis(&self, marker: Value) -> Value {
        Value(marker.0 + 1 + self.wave.func.phis(marker).count() as u32)
    }

    fn end_of_arm(&self, mut at: Value) -> Value {
        let func = &self.wave.func;
        while let Some(inst) = func.insts.get(at.index()) {
            match inst.op {
                Op::Else | Op::Case | Op::End => break,
                Op::If | Op::Loop | Op::Scope | Op::Switch => at.0 = func.construct_of(at).end.0 + 1,
                _ => at.0 += 1,
            }
        }
        at
    }

    /// Records what `edge` brings to the phis after `marker`, which belong to the frame at `depth`.
    fn gather(&mut self, marker: Value, edge: u32, depth: usize) {
        let (func, is_start) = (&self.wave.func, self.wave.func[marker].op == Op::Loop);
        for phi in func.phis(marker) {
            let width = self.full_width(phi);
            for index in 0..width {
                let mut operand = self.part(func.args(phi)[edge as usize], width, index);
                if is_start && func[phi].ty == Ty::Bool {
                    operand = self.b.select(operand, 1, 0);
                }
                self.control.frames[depth].operands[usize::from(is_start)].push(operand);
            }
        }
    }

    fn open(&mut self, at: Value) -> bool {
        let (func, depth) = (&self.wave.func, self.control.open);
        let op = func[at].op;
        let operand = func.args(at).first().map(|&operand| self.part(operand, 1, 0));
        let picked = operand.and_then(|operand| self.b.as_u32(operand));
        self.control.open += 1;
        if self.control.frames.len() == depth {
            self.control.frames.push(Frame::default());
        }
        self.control.frames[depth].operands.iter_mut().for_each(Vec::clear);
        self.gather(at, 0, depth);
        let id = picked.is_none().then(|| self.b.begin(op, operand.unwrap_or(Value::UNDEF)));
        let runs = op != Op::Switch && picked != Some(0);
        let frame = &mut self.control.frames[depth];
        (frame.id, frame.picked, frame.has_picked, frame.first_phi) =
            (id, picked.unwrap_or(0), runs, self.b.next_value());
        let mut carried = SmallVec::<_, 4>::new();
        for (phi, id) in func.phis(at).filter_map(|phi| Some((phi, id?))) {
            let ty = if func[phi].ty == Ty::Bool { Ty::B32 } else { func[phi].ty };
            let parts: SmallVec<_, 8> =
                (0..self.full_width(phi)).map(|_| self.b.loop_phi(id, ty, Class::Lane)).collect();
            if func[phi].ty == Ty::Bool { carried.push((phi, parts)) } else { self.set_parts(phi, &parts) }
        }
        for (phi, mut parts) in carried {
            parts.iter_mut().for_each(|part| *part = self.b.eq(*part, 1));
            self.set_parts(phi, &parts);
        }
        runs
    }

    fn arm(&mut self, case: Option<u32>) -> bool {
        let frame = &mut self.control.frames[self.control.open - 1];
        if frame.id.is_some() {
            self.b.arm(case);
            return true;
        }
        let runs = !frame.has_picked && case.is_none_or(|case| case == frame.picked);
        frame.has_picked |= runs;
        runs
    }

    fn edge(&mut self, at: Value) {
        let (inst, target) = (self.wave.func[at], self.wave.func.construct_of(at));
        self.gather(if inst.op == Op::Break { target.end } else { target.start }, inst.index(), target.depth as usize);
        if let Some(id) = self.control.frames[target.depth as usize].id {
            self.b.edge(inst.op, id);
        }
    }

    fn close(&mut self, at: Value) -> bool {
        self.control.open -= 1;
        let (func, depth) = (&self.wave.func, self.control.open);
        let frame = std::mem::take(&mut self.control.frames[depth]);
        let mut edges = [1, 1];
        if let Some(id) = frame.id {
            self.b.end();
            edges = [self.b.constructs[id as usize].breaks, self.b.constructs[id as usize].entries];
        }
        let column = |list: usize, index: usize| -> SmallVec<Value, 8> {
            let operands = &frame.operands[list];
            operands[index..].iter().step_by(operands.len() / edges[list] as usize).copied().collect()
        };
        for index in 0..frame.operands[1].len() / edges[1] as usize {
            self.b.set_list(Value(frame.first_phi.0 + index as u32), &column(1, index));
        }
        let mut index = 0;
        for phi in func.phis(at).filter(|_| !frame.operands[0].is_empty()) {
            let (mut parts, mut previous) = (SmallVec::<Value, 8>::new(), SmallVec::new());
            for _ in 0..self.full_width(phi) {
                let operands = column(0, index);
                parts.push(match (frame.id, parts.last()) {
                    (_, Some(&same)) if operands == previous => same,
                    (Some(id), _) => self.b.join(id, &operands),
                    (None, _) => operands[0],
                });
                (previous, index) = (operands, index + 1);
            }
            self.set_parts(phi, &parts);
        }
        self.control.frames[depth] = frame;
        self.b.is_reachable()
    }
}

/// Structure that lowering adds.
impl Lowering<'_> {
    /// A two-way branch whose arms give `N` values each, or only the arm that a constant condition picks.
    pub(crate) fn branch<const N: usize>(
        &mut self,
        condition: Value,
        mut arm: impl FnMut(&mut Self, bool) -> [Value; N],
    ) -> [Value; N] {
        if let Some(bits) = self.b.as_const(condition) {
            return arm(self, bits != 0);
        }
        let id = self.b.begin(Op::If, condition);
        let taken = arm(self, true);
        self.b.edge(Op::Break, id);
        self.b.arm(None);
        let skipped = arm(self, false);
        self.b.edge(Op::Break, id);
        self.b.end();
        std::array::from_fn(|index| self.b.join(id, &[taken[index], skipped[index]]))
    }

    /// A loop that carries `N` values. `body` gives their next values, and whether to go round again.
    pub(crate) fn repeat<const N: usize>(
        &mut self,
        first: [Value; N],
        body: impl FnOnce(&mut Self, [Value; N]) -> ([Value; N], Value),
    ) -> [Value; N] {
        let id = self.b.begin(Op::Loop, Value::UNDEF);
        let phis = first.map(|value| (self.b[value].ty, Class::Lane)).map(|(ty, class)| self.b.loop_phi(id, ty, class));
        let (next, again) = body(self, phis);
        self.b.begin(Op::If, again);
        self.b.edge(Op::Continue, id);
        self.b.arm(None);
        self.b.edge(Op::Break, id);
        self.b.end();
        self.b.end();
        std::array::from_fn(|index| {
            self.b.set_list(phis[index], &[first[index], next[index]]);
            self.b.join(id, &[next[index]])
        })
    }
}
