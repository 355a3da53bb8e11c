//! Nests a reducible graph into ifs, loops and scopes, in one walk of its dominator tree, after Ramsey, "Beyond
//! Relooper" (2022).
//!
//! A block with one way in stands where that edge is. One with several *follows* its dominator: the dominator's branch
//! is wrapped in a scope that ends where the block begins. A block that a loop leaves to follows the whole loop. An
//! edge to the block that comes next anyway is left out, and so is a scope with no edge left; that is what turns a
//! diamond into a plain if. Only the few instructions of an out-of-line end of the wave are ever copied.

use std::fmt::{self, Display, Formatter};

use wavelift_isa::{Opcode, Operand};

use super::dominators::{Dominators, NONE};
use super::{BlockId, Code, Exit, Graph};

/// From this depth, a chain of tests that all skip to one place breaks out of a scope in place of nesting further.
const CHAIN_DEPTH: u32 = 32;

/// One step of a walk through the nested program. An arm that does not end in an edge runs on to its `End`, and the
/// body of a loop to its start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// The instructions of a block. One that has no successor also ends the wave.
    Code(BlockId),
    /// Opens an if, whose first arm runs if the block's condition is as given.
    If(BlockId, bool),
    /// Begins the second arm.
    Else,
    /// Opens the loop with this header.
    Loop(BlockId),
    /// Opens a scope, unless nothing breaks out of it.
    Scope {
        /// Whether something does.
        used: bool,
    },
    /// Opens a switch on where the block goes.
    Switch(BlockId),
    /// Begins the arm for this successor.
    Case(u32),
    /// Closes the innermost construct.
    End,
    /// Goes to the end of the construct that has this many around it.
    Break(u32),
    /// Goes to the start of the loop that has this many constructs around it.
    Continue(u32),
}

/// How an edge reaches a node that is not placed at the edge.
#[derive(Clone, Copy, Debug)]
struct Route {
    edge: Step,
    /// The index of the step that opens the construct.
    opener: usize,
}

/// A piece of the walk that is still to do. Each `u32` after a node is the node that comes next anyway, or `NONE`.
#[derive(Clone, Copy, Debug)]
enum Task {
    Subtree(u32, u32),
    Body(u32, u32),
    Goto(u32, u32),
    Step(Step),
    Restore(u32, Option<Route>),
}

/// The placement of one node.
#[derive(Clone, Copy, Debug)]
struct Place {
    /// The latest node that follows its branch, and the latest that follows its loop.
    followers: [u32; 2],
    /// The follower before it in the list that it is in.
    previous: u32,
    /// For a header: the number of nodes that its loop leaves to.
    exits: u32,
    /// Whether it is copied to each edge.
    is_copied: bool,
    route: Option<Route>,
}

/// A graph in nested form.
#[derive(Debug, Default)]
pub struct Structure {
    /// The walk.
    pub steps: Vec<Step>,
    dominators: Dominators,
    places: Vec<Place>,
    tasks: Vec<Task>,
    depth: u32,
}

impl Structure {
    /// Nests `graph`, first giving its irreducible cycles dispatchers. Says whether that took reasonable time.
    pub(crate) fn build(&mut self, graph: &mut Graph, code: &Code) -> bool {
        if !self.dominators.analyse(graph) {
            let reachable: Vec<_> = self.dominators.nodes.iter().map(|node| node.block).collect();
            if !graph.make_reducible(&reachable) || !self.dominators.analyse(graph) {
                return false;
            }
        }
        self.place(graph, code);
        self.steps.clear();
        self.depth = 0;
        self.tasks.push(Task::Subtree(0, NONE));
        while let Some(task) = self.tasks.pop() {
            match task {
                Task::Subtree(node, next) if self.dominators.nodes[node as usize].is_header => {
                    self.open_loop(node, next)
                }
                Task::Subtree(node, next) | Task::Body(node, next) => self.body(graph, node, next),
                Task::Goto(node, next) => self.goto(node, next),
                Task::Step(step) => self.push(step),
                Task::Restore(node, route) => self.places[node as usize].route = route,
            }
        }
        true
    }

    /// Each reachable block, inner and later ones first, with the header of the loop around it, or around its own.
    pub(crate) fn blocks_inside_out(&self) -> impl Iterator<Item = (BlockId, Option<BlockId>)> {
        let nodes = &self.dominators.nodes;
        nodes.iter().rev().map(|node| (node.block, nodes.get(node.enclosing as usize).map(|n| n.block)))
    }

    /// Whether `node` only ends the wave, and no block runs on into it.
    fn is_early_end(&self, graph: &Graph, code: &Code, node: u32) -> bool {
        let block_of = |node: u32| self.dominators.nodes[node as usize].block;
        let block = &graph.blocks[block_of(node) as usize];
        let does_nothing = |index: u32| {
            let inst = &code.insts[index as usize];
            matches!(inst.op, Opcode::s_endpgm | Opcode::s_nop | Opcode::s_waitcnt)
                || (inst.op == Opcode::exp && inst.src.iter().all(|source| source.is_none()))
                || (inst.dst == Operand::EXEC_LO && inst.src[0] == Operand::ZERO)
        };
        let runs_on = |source| graph.last_inst(block_of(source)).is_none_or(|last| code.after(last) == block.pc);
        block.exit == Exit::End
            && block.insts.len() <= 4
            && block.insts.clone().all(does_nothing)
            && !self.dominators.sources(node).any(runs_on)
    }

    /// The outermost loop that holds the dominator of `node` but not `node`.
    fn loop_left_by(&self, node: u32) -> Option<u32> {
        let nodes = &self.dominators.nodes;
        let (mut header, mut left) = (self.dominators.loop_of(nodes[node as usize].dominator), None);
        while header != nodes[node as usize].enclosing && header != NONE {
            (left, header) = (Some(header), nodes[header as usize].enclosing);
        }
        left
    }

    fn place(&mut self, graph: &Graph, code: &Code) {
        let count = self.dominators.nodes.len() as u32;
        self.places.clear();
        let unplaced = Place { followers: [NONE; 2], previous: NONE, exits: 0, is_copied: false, route: None };
        self.places.resize(count as usize, unplaced);
        for node in 1..count {
            if self.is_early_end(graph, code, node) {
                self.places[node as usize].is_copied = true;
            } else if let Some(header) = self.loop_left_by(node) {
                self.places[header as usize].exits += 1;
            }
        }
        for node in 1..count {
            let facts = self.dominators.nodes[node as usize];
            let block = &graph.blocks[facts.block as usize];
            // A short way out of a loop with several stays inside it, so that all of them break to one place.
            let is_short = facts.arrivals == 1 && facts.size == 1 && block.insts.len() <= 32 && !facts.is_header;
            let (leader, list) = match self.loop_left_by(node) {
                _ if self.places[node as usize].is_copied => continue,
                Some(header) if !is_short || self.places[header as usize].exits == 1 => (header, 1),
                _ if facts.arrivals > 1 => (facts.dominator, 0),
                _ => continue,
            };
            let latest = &mut self.places[leader as usize].followers[list];
            self.places[node as usize].previous = std::mem::replace(latest, node);
        }
    }

    fn push(&mut self, step: Step) {
        match step {
            Step::If(..) | Step::Loop(_) | Step::Scope { .. } | Step::Switch(_) => self.depth += 1,
            Step::End => self.depth -= 1,
            _ => {}
        }
        self.steps.push(step);
    }

    /// Makes the construct that opens next the way to `node`, until the tasks queued from now on are done.
    fn route(&mut self, node: u32, edge: fn(u32) -> Step) {
        let route = Route { edge: edge(self.depth), opener: self.steps.len() };
        let old = self.places[node as usize].route.replace(route);
        self.tasks.push(Task::Restore(node, old));
    }

    /// Opens a scope for each follower from `latest` back, and returns the node that comes next inside them.
    /// With `bare_first`, the earliest gets no scope.
    fn open_scopes(&mut self, mut latest: u32, mut next: u32, bare_first: bool) -> u32 {
        while latest != NONE {
            self.tasks.push(Task::Subtree(latest, next));
            (next, latest) = (latest, self.places[latest as usize].previous);
            if latest != NONE || !bare_first {
                self.tasks.push(Task::Step(Step::End));
                self.route(next, Step::Break);
                self.push(Step::Scope { used: false });
            }
        }
        next
    }

    fn open_loop(&mut self, header: u32, next: u32) {
        let after = self.open_scopes(self.places[header as usize].followers[1], next, true);
        self.tasks.push(Task::Step(Step::End));
        if after != NONE {
            self.route(after, Step::Break);
        }
        self.route(header, Step::Continue);
        self.push(Step::Loop(self.dominators.nodes[header as usize].block));
        self.tasks.push(Task::Body(header, header));
    }

    fn goto(&mut self, node: u32, next: u32) {
        match self.places[node as usize].route {
            _ if node == next => {}
            Some(Route { edge, opener }) => {
                if let Step::Scope { used } = &mut self.steps[opener] {
                    *used = true;
                }
                self.steps.push(edge);
            }
            None => self.tasks.push(Task::Subtree(node, next)),
        }
    }

    /// Whether going to `node` leaves the present arm at once, or after one block.
    fn leaves(&self, graph: &Graph, node: u32, next: u32) -> bool {
        let jumps = |node: u32| node != next && self.places[node as usize].route.is_some();
        let facts = &self.dominators.nodes[node as usize];
        let is_inline = node != next && facts.size == 1 && !facts.is_header;
        let onward = |block: &BlockId| jumps(self.dominators.place[*block as usize]);
        jumps(node) || (is_inline && graph.successors(facts.block).iter().all(onward))
    }

    fn body(&mut self, graph: &Graph, node: u32, next: u32) {
        let block = self.dominators.nodes[node as usize].block;
        self.steps.push(Step::Code(block));
        let follower = self.places[node as usize].followers[0];
        let next = self.open_scopes(follower, next, false);
        let successors = graph.successors(block);
        let target = |index: usize| self.dominators.place[successors[index] as usize];
        match graph.blocks[block as usize].exit {
            Exit::End | Exit::Invalid => {}
            Exit::Jump | Exit::Select(_) => self.tasks.push(Task::Goto(target(0), next)),
            Exit::Branch | Exit::Test(_) | Exit::Rendezvous => {
                let arms = [target(0), target(1)];
                let is_chain = self.depth > CHAIN_DEPTH && follower == NONE;
                let leaves = |arm: u32| self.leaves(graph, arm, next) || (is_chain && arm == next);
                let leaving = (0..2).filter(|&index| leaves(arms[index]));
                // Of two ways out, the end of the wave or a break is the one to test for.
                let continues =
                    |arm: u32| matches!(self.places[arm as usize].route, Some(Route { edge: Step::Continue(_), .. }));
                let leaving =
                    leaving.min_by_key(|&index| (continues(arms[index]), !self.places[arms[index] as usize].is_copied));
                let first = leaving.unwrap_or(usize::from(arms[1] != next));
                let rest = Task::Goto(arms[1 - first], next);
                let (end, other) = (Task::Step(Step::End), Task::Step(Step::Else));
                self.tasks.extend(match leaving {
                    Some(_) => [rest, end, other, Task::Goto(arms[first], NONE)],
                    None => [end, rest, other, Task::Goto(arms[first], next)],
                });
                self.push(Step::If(block, first == 0));
            }
            Exit::Indirect | Exit::Dispatch => {
                self.tasks.push(Task::Step(Step::End));
                for index in (0..successors.len()).rev() {
                    let arm = self.dominators.place[successors[index] as usize];
                    self.tasks.extend([Task::Goto(arm, next), Task::Step(Step::Case(index as u32))]);
                }
                self.push(Step::Switch(block));
            }
        }
    }
}

impl Display for Structure {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        // For each open construct, whether it is shown.
        let (mut shown, mut indent) = (Vec::new(), 0);
        for &step in &self.steps {
            let opens = matches!(step, Step::If(..) | Step::Loop(_) | Step::Scope { .. } | Step::Switch(_));
            let label = shown.len();
            shown.extend(opens.then_some(step != Step::Scope { used: false }));
            let text = match step {
                Step::Scope { used: false } => continue,
                Step::End if shown.pop() == Some(false) => continue,
                Step::Code(block) => format!("b{block}"),
                Step::If(block, taken) => format!("if b{block} {} {{", if taken { "branches" } else { "runs on" }),
                Step::Else => "} else {".into(),
                Step::Loop(_) => format!("'{label}: loop {{"),
                Step::Scope { .. } => format!("'{label}: {{"),
                Step::Switch(block) => format!("switch b{block} {{"),
                Step::Case(index) => format!("case {index}:"),
                Step::End => "}".into(),
                Step::Break(label) => format!("break '{label}"),
                Step::Continue(label) => format!("continue '{label}"),
            };
            indent -= usize::from(step == Step::End);
            let outdent = usize::from(matches!(step, Step::Else | Step::Case(_)));
            writeln!(f, "{:1$}{text}", "", 2 * (indent - outdent).min(32))?;
            indent += usize::from(opens);
        }
        Ok(())
    }
}
