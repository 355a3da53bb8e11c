//! Structured control flow.
//!
//! An `If` is a selection, a `Loop` a loop with a continue block, and a `Scope` a switch with only a default. A branch
//! breaks the innermost loop or switch, or continues a loop from inside at most one switch. Any other edge *escapes*:
//! it stores its destination in a selector and breaks, and after each loop or switch on its way at most two tests send
//! it on. The phis that such edges reach or pass become variables, so the output stays linear in size.
//!
//! SPIR-V also allows breaking a loop from a switch, and continuing it from several. Mesa 26.2 can get both wrong.
//! A loop that never repeats is written as a scope, and a scope that is left only at its end as straight code.

use spirv::Op as S;
use wavelift_ir::{ConstructId, Func, Op, Value};

use crate::EmitError;
use crate::module::{Id, Type};
use crate::values::Kind;
use crate::writer::Writer;

/// How deeply constructs may nest. SPIR-V allows 1023 levels, and guards take the rest.
pub const MAX_DEPTH: u32 = 1016;
/// SPIR-V's limit on the cases of a switch. A phi with no more edges fits in one instruction too.
const MAX_CASES: u32 = 16_383;

/// The place that a `Break` or a `Continue` goes to.
#[derive(Clone, Copy, Debug, Default)]
struct Target {
    label: Id,
    /// Where the blocks that its edges come from are in [`Flow::sources`].
    sources: u32,
    /// Whether its phis are variables.
    in_variables: bool,
}

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    /// The merge block and the continue block.
    targets: [Target; 2],
    header: Id,
    /// Where a loop's first phi is in the code.
    phis_at: u32,
    /// The innermost loop or switch among it and the constructs around it.
    breakable: Option<ConstructId>,
    /// How many destinations lie from the outermost that escapes through it up to its own end; 0 if none escapes.
    escapes: u32,
    /// Its next arm, as 1 + an index into [`Flow::arms`].
    next_arm: u32,
    /// The edge that is all of an arm, and that the header's branch has taken over.
    elided: Value,
    /// Whether it needs no merge block: an `If` whose elided edge leaves it, or a scope that is left only at its end.
    flat: bool,
    /// The conversions that are visible at its start.
    mark: u32,
}

#[derive(Clone, Copy, Debug)]
struct Arm {
    start: Value,
    label: Id,
    next: u32,
}

#[derive(Debug, Default)]
pub struct Flow {
    nodes: Vec<Node>,
    arms: Vec<Arm>,
    /// The edges that may escape, each with the construct that it stands in.
    exits: Vec<(Value, ConstructId)>,
    sources: Vec<Id>,
    /// For each phi operand in the function's pool, its id. The first of a phi in variables is the variable.
    incoming: Vec<Id>,
    /// The kind of each phi, by the place of its first operand in the pool.
    kinds: Vec<Option<Kind>>,
    selector: Id,
    /// The innermost construct that is being written.
    inside: Option<ConstructId>,
}

/// The number that the selector holds on the way to the end of a construct, or if `repeats` to its start.
fn destination(func: &Func, id: ConstructId, repeats: bool) -> u32 {
    2 * func.constructs[id as usize].depth + u32::from(repeats)
}

fn is_loop(func: &Func, id: ConstructId) -> bool {
    func.constructs[id as usize].entries > 1
}

impl Flow {
    pub fn reset(&mut self, func: &Func) {
        let Self { nodes, arms, exits, sources, incoming, kinds, selector, inside } = self;
        nodes.clear();
        nodes.resize(func.constructs.len(), Node::default());
        arms.clear();
        exits.clear();
        sources.clear();
        incoming.clear();
        incoming.resize(func.pool.len(), 0);
        kinds.clear();
        kinds.resize(func.pool.len(), None);
        (*selector, *inside) = (0, None);
    }

    /// Notes an `Else` or a `Case`. They come last to first.
    pub fn link_arm(&mut self, id: ConstructId, start: Value) {
        let next = std::mem::replace(&mut self.nodes[id as usize].next_arm, self.arms.len() as u32 + 1);
        self.arms.push(Arm { start, label: 0, next });
    }

    pub fn note_exit(&mut self, edge: Value, inside: Option<ConstructId>) {
        self.exits.extend(inside.map(|inside| (edge, inside)));
    }

    /// The loop or switch that an edge in `inside` must break first, if it cannot reach its target directly.
    fn detour(&self, func: &Func, inside: ConstructId, edge: Value) -> Option<ConstructId> {
        let (breakable, target) = (self.nodes[inside as usize].breakable?, func[edge].imm());
        let continues_from_switch =
            func[edge].op == Op::Continue && !is_loop(func, breakable) && self.outer(func, breakable) == Some(target);
        (target != inside && target != breakable && !continues_from_switch).then_some(breakable)
    }

    /// The loop or switch around `id`.
    fn outer(&self, func: &Func, id: ConstructId) -> Option<ConstructId> {
        self.nodes[func.constructs[id as usize].parent? as usize].breakable
    }

    /// Notes that an edge to `destination` reaches the end of `id`.
    fn pass(&mut self, func: &Func, id: ConstructId, to: u32) {
        let node = &mut self.nodes[id as usize];
        node.targets[0].in_variables = true;
        node.escapes = node.escapes.max(destination(func, id, false) - to);
    }

    /// Finds the edges that escape, and what they pass.
    pub fn plan(&mut self, func: &Func) -> Result<(), EmitError> {
        for (id, construct) in (0..).zip(&func.constructs) {
            if construct.depth > MAX_DEPTH {
                return Err(EmitError::TooDeep { at: construct.start });
            }
            let parent = construct.parent.map(|parent| self.nodes[parent as usize]).unwrap_or_default();
            let (node, op) = (&mut self.nodes[id as usize], func[construct.start].op);
            let is_scope = matches!(op, Op::Loop | Op::Scope) && !is_loop(func, id);
            let last = &func[Value(construct.end.0 - 1)];
            node.flat = is_scope && construct.breaks == 1 && last.op == Op::Break && last.imm() == id;
            node.breakable = if op == Op::If || node.flat { parent.breakable } else { Some(id) };
            for (target, edges) in node.targets.iter_mut().zip([construct.breaks, construct.entries]) {
                (target.sources, target.in_variables) = (self.sources.len() as u32, edges > MAX_CASES);
                self.sources.resize(self.sources.len() + edges as usize, 0);
            }
        }
        for index in 0..self.exits.len() {
            let (edge, inside) = self.exits[index];
            let (target, repeats) = (func[edge].imm(), func[edge].op == Op::Continue);
            if let Some(first) = self.detour(func, inside, edge) {
                self.nodes[target as usize].targets[usize::from(repeats)].in_variables = true;
                self.pass(func, first, destination(func, target, repeats));
            }
        }
        for id in (0..func.constructs.len() as ConstructId).rev() {
            if let Some((outer, true)) = self.onward(func, id) {
                self.pass(func, outer, destination(func, id, false) - self.nodes[id as usize].escapes);
            }
        }
        Ok(())
    }

    /// If edges escape through `id`: the loop or switch around it, and whether any goes on to the end of that.
    fn onward(&self, func: &Func, id: ConstructId) -> Option<(ConstructId, bool)> {
        let escapes = self.nodes[id as usize].escapes;
        let outer = self.outer(func, id).filter(|_| escapes != 0)?;
        Some((outer, destination(func, id, false) - escapes <= destination(func, outer, false)))
    }
}

impl Writer<'_> {
    fn node(&mut self, id: ConstructId) -> &mut Node {
        &mut self.flow.nodes[id as usize]
    }

    pub fn control(&mut self, at: Value) -> Result<(), EmitError> {
        let inst = &self.func[at];
        let id = inst.imm();
        match inst.op {
            Op::Return => self.terminate(S::Return, &[]),
            Op::Break | Op::Continue => self.edge(at),
            Op::Else | Op::Case => self.next_arm(id),
            Op::End => self.end(id),
            op => {
                self.flow.inside = Some(id);
                self.node(id).targets[0].label = self.fresh();
                match op {
                    Op::If => self.begin_selection(at, id),
                    Op::Switch => self.begin_switch(at, id)?,
                    _ if is_loop(self.func, id) => self.begin_loop(at, id),
                    _ => self.begin_scope(at, id)?,
                }
                self.node(id).mark = self.values.mark();
            }
        }
        Ok(())
    }

    /// The edge that is all of the arm after `marker`, if there is nothing else in it.
    fn lone_edge(&self, marker: Value) -> Option<Value> {
        Some(self.next_live(Value(marker.0 + 1))).filter(|&at| matches!(self.func[at].op, Op::Break | Op::Continue))
    }

    fn begin_selection(&mut self, at: Value, id: ConstructId) {
        let condition = self.bool(self.func[at].args[0]);
        let second = self.node(id).next_arm as usize - 1;
        let edges = [self.lone_edge(at), self.lone_edge(self.flow.arms[second].start)];
        let leaving = edges.iter().position(|edge| edge.is_some_and(|edge| self.func[edge].imm() != id));
        let elided = leaving.or_else(|| edges.iter().rposition(Option::is_some));
        let labels = [0, 1].map(|arm| match edges[arm] {
            Some(edge) if elided == Some(arm) => {
                self.node(id).elided = edge;
                self.take_edge(edge)
            }
            _ => self.fresh(),
        });
        self.node(id).flat = leaving.is_some();
        if leaving.is_none() {
            let merge = self.node(id).targets[0].label;
            self.effect(S::SelectionMerge, &[merge, 0]);
        }
        self.terminate(S::BranchConditional, &[condition, labels[0], labels[1]]);
        self.label(labels[usize::from(elided == Some(0))]);
        if elided.is_none() {
            self.flow.arms[second].label = labels[1];
        }
    }

    fn begin_scope(&mut self, at: Value, id: ConstructId) -> Result<(), EmitError> {
        self.each_phi(at, |writer, phi, kind, _| {
            let entry = writer.operand(writer.func.args(phi)[0], writer.func[phi].ty, kind);
            writer.define(phi, kind, entry);
        });
        if self.node(id).flat { Ok(()) } else { self.begin_switch(at, id) }
    }

    fn begin_switch(&mut self, at: Value, id: ConstructId) -> Result<(), EmitError> {
        let is_scope = self.func[at].op != Op::Switch;
        let selector = self.uint(if is_scope { Value::ZERO } else { self.func[at].args[0] });
        let (merge, default) = (self.node(id).targets[0].label, self.fresh());
        self.effect(S::SelectionMerge, &[merge, 0]);
        let start = self.code.len();
        self.terminate(S::Switch, &[selector, default]);
        let (mut next, mut cases) = (self.node(id).next_arm, 0);
        while next != 0 {
            let arm = &mut self.flow.arms[next as usize - 1];
            (arm.label, next) = (default, arm.next);
            if self.func[arm.start].op == Op::Case {
                arm.label = self.module.fresh();
                self.module.code.extend([self.func[arm.start].index(), arm.label]);
                cases += 1;
            }
        }
        if cases > MAX_CASES {
            return Err(EmitError::TooLarge { at, what: "cases in a switch" });
        }
        self.code[start] += (2 * cases) << 16;
        if is_scope {
            self.label(default);
        }
        Ok(())
    }

    fn begin_loop(&mut self, at: Value, id: ConstructId) {
        let (header, body, latch, entry) = (self.fresh(), self.fresh(), self.fresh(), self.block);
        self.hand_over(id, true, 0);
        self.terminate(S::Branch, &[header]);
        self.label(header);
        let phis_at = self.code.len() as u32;
        let node = self.node(id);
        (node.header, node.targets[1].label, node.phis_at) = (header, latch, phis_at);
        let [merge, Target { in_variables, .. }] = node.targets;
        self.each_phi(at, |writer, phi, kind, ty| {
            // The second operand is a placeholder until the continue block is written.
            let first = writer.flow.incoming[writer.func[phi].list().start];
            let id = match in_variables {
                true => writer.op(S::Load, ty, &[first]),
                false => writer.op(S::Phi, ty, &[first, entry, first, latch]),
            };
            writer.define(phi, kind, id);
        });
        self.effect(S::LoopMerge, &[merge.label, latch, 0]);
        self.terminate(S::Branch, &[body]);
        self.label(body);
    }

    /// Calls `each` with every live phi after `marker`, its kind and its type.
    fn each_phi(&mut self, marker: Value, mut each: impl FnMut(&mut Self, Value, Kind, Type)) {
        for phi in self.func.phis(marker) {
            if self.values.is_live(phi) {
                let first = self.func[phi].list().start;
                let kind = self.flow.kinds[first].unwrap_or_else(|| self.choice_kind(phi, self.func.args(phi)));
                self.flow.kinds[first] = Some(kind);
                each(self, phi, kind, self.type_of(self.func[phi].ty, kind));
            }
        }
    }

    /// Gives the phis at the end of `id`, or if `repeats` at its start, their operands for edge `index`.
    fn hand_over(&mut self, id: ConstructId, repeats: bool, index: u32) {
        let (construct, target) = (&self.func.constructs[id as usize], self.node(id).targets[usize::from(repeats)]);
        self.flow.sources[(target.sources + index) as usize] = self.block;
        self.each_phi(if repeats { construct.start } else { construct.end }, |writer, phi, kind, ty| {
            let (first, index) = (writer.func[phi].list().start, index as usize);
            let operand = writer.operand(writer.func.pool[first + index], writer.func[phi].ty, kind);
            if !target.in_variables {
                writer.flow.incoming[first + index] = operand;
                return;
            }
            if writer.flow.incoming[first] == 0 {
                writer.flow.incoming[first] = writer.local(ty);
            }
            writer.module.effect(S::Store, &[writer.flow.incoming[first], operand]);
        });
    }

    /// Writes all of an edge but its branch, and returns the label to branch to. What it stores does no harm if the
    /// branch is not taken, since every way to a load stores again.
    fn take_edge(&mut self, edge: Value) -> Id {
        let inst = &self.func[edge];
        let (id, repeats) = (inst.imm(), inst.op == Op::Continue);
        self.hand_over(id, repeats, inst.index());
        let detour = self.flow.inside.and_then(|inside| self.flow.detour(self.func, inside, edge));
        if detour.is_some() || !repeats && self.node(id).escapes != 0 {
            if self.flow.selector == 0 {
                self.flow.selector = self.local(Type::U32);
            }
            let to = self.module.const_u32(destination(self.func, id, repeats));
            self.module.effect(S::Store, &[self.flow.selector, to]);
        }
        match detour {
            Some(first) => self.node(first).targets[0].label,
            None => self.node(id).targets[usize::from(repeats)].label,
        }
    }

    fn edge(&mut self, at: Value) {
        if self.flow.inside.is_some_and(|inside| self.node(inside).elided == at) {
            return;
        }
        let label = self.take_edge(at);
        if !self.node(self.func[at].imm()).flat {
            self.terminate(S::Branch, &[label]);
        }
    }

    fn next_arm(&mut self, id: ConstructId) {
        let node = &mut self.flow.nodes[id as usize];
        let arm = self.flow.arms[node.next_arm as usize - 1];
        node.next_arm = arm.next;
        self.values.forget(node.mark);
        if arm.label != 0 {
            self.label(arm.label);
        }
    }

    /// The value that the edges from number `from` on bring to a phi at `target`.
    fn merge(&mut self, phi: Value, ty: Type, target: Target, from: usize) -> Id {
        let operands = &self.flow.incoming[self.func[phi].list()][from..];
        if operands.iter().all(|&operand| operand == operands[0]) {
            return operands[0];
        }
        let (start, id) = (self.module.code.len(), self.module.op(S::Phi, ty, &[]));
        for (&operand, &source) in operands.iter().zip(&self.flow.sources[target.sources as usize + from..]) {
            self.module.code.extend([operand, source]);
        }
        self.module.code[start] += (2 * operands.len() as u32) << 16;
        id
    }

    fn end(&mut self, id: ConstructId) {
        let (construct, node) = (&self.func.constructs[id as usize], *self.node(id));
        let [merge, latch] = node.targets;
        self.values.forget(node.mark);
        self.flow.inside = construct.parent;
        if latch.label != 0 {
            self.label(latch.label);
            if !latch.in_variables {
                let mut placeholder = node.phis_at as usize + 5;
                self.each_phi(construct.start, |writer, phi, _, ty| {
                    writer.code[placeholder] = writer.merge(phi, ty, latch, 1);
                    placeholder += 7;
                });
            }
            self.terminate(S::Branch, &[node.header]);
        }
        if !node.flat {
            self.label(merge.label);
        }
        self.send_on(id);
        if construct.breaks == 0 && !node.flat {
            self.terminate(S::Unreachable, &[]);
        }
        self.each_phi(construct.end, |writer, phi, kind, ty| {
            let id = match merge.in_variables {
                true => writer.module.op(S::Load, ty, &[writer.flow.incoming[writer.func[phi].list().start]]),
                false => writer.merge(phi, ty, merge, 0),
            };
            writer.define(phi, kind, id);
        });
    }

    /// At the end of `id`, sends the edges that escape through it one step further.
    fn send_on(&mut self, id: ConstructId) {
        let Some((outer, breaks)) = self.flow.onward(self.func, id) else { return };
        let [merge, latch] = self.node(outer).targets;
        let selector = self.module.op(S::Load, Type::U32, &[self.flow.selector]);
        let tests = [(latch.in_variables, S::IEqual, true, latch), (breaks, S::ULessThanEqual, false, merge)];
        for (_, test, repeats, target) in tests.into_iter().filter(|test| test.0) {
            let taken = self.module.op_imm(test, Type::BOOL, selector, destination(self.func, outer, repeats));
            let next = self.fresh();
            self.terminate(S::BranchConditional, &[taken, target.label, next]);
            self.label(next);
        }
    }
}
