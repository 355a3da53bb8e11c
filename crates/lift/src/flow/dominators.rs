//! Reverse postorder, dominators and natural loops.
//!
//! In a reducible graph, back edges do not affect dominance, so one pass of the intersection step of Cooper, Harvey
//! and Kennedy ("A Simple, Fast Dominance Algorithm") is enough.

use super::{BlockId, Graph};

/// No block.
pub(super) const NONE: u32 = u32::MAX;

/// What is known about a reachable block. Blocks are named by their place in reverse postorder.
#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    pub block: BlockId,
    pub dominator: u32,
    /// The number of edges to it that are not back edges.
    pub arrivals: u32,
    pub is_header: bool,
    /// The header of the innermost loop around it; for a header, around its loop.
    pub enclosing: u32,
    /// The number of blocks that it dominates, itself included.
    pub size: u32,
    /// Its place in a preorder of the dominator tree.
    preorder: u32,
    /// Its last incoming edge in `Dominators::incoming`.
    last_edge: u32,
    /// The outermost loop found so far that holds it, or itself.
    leader: u32,
}

#[derive(Debug, Default)]
pub(super) struct Dominators {
    pub nodes: Vec<Node>,
    /// By block: its node, or `NONE`.
    pub place: Vec<u32>,
    /// The source of each edge, and the edge before it to the same node.
    incoming: Vec<(u32, u32)>,
    stack: Vec<(u32, u32)>,
}

impl Dominators {
    /// Analyses `graph`, and says whether it is reducible. If not, only the order holds.
    pub fn analyse(&mut self, graph: &Graph) -> bool {
        self.order(graph);
        self.dominators();
        self.loops()
    }

    /// The sources of the edges to `node`, latest first.
    pub fn sources(&self, node: u32) -> impl Iterator<Item = u32> {
        let edge = |index: u32| self.incoming.get(index as usize);
        std::iter::successors(edge(self.nodes[node as usize].last_edge), move |known| edge(known.1))
            .map(|known| known.0)
    }

    /// The header of the innermost loop that holds `node`.
    pub fn loop_of(&self, node: u32) -> u32 {
        if self.nodes[node as usize].is_header { node } else { self.nodes[node as usize].enclosing }
    }

    fn order(&mut self, graph: &Graph) {
        let Self { nodes, place, incoming, stack } = self;
        nodes.clear();
        incoming.clear();
        place.clear();
        place.resize(graph.blocks.len(), NONE);
        stack.clear();
        stack.push((0, 0));
        while let Some((block, edge)) = stack.pop() {
            let Some(&target) = graph.successors(block).get(edge as usize) else {
                let (dominator, enclosing, last_edge) = (NONE, NONE, NONE);
                let (arrivals, is_header, size, preorder, leader) = (0, false, 1, 0, 0);
                nodes.push(Node {
                    block,
                    dominator,
                    arrivals,
                    is_header,
                    enclosing,
                    size,
                    preorder,
                    last_edge,
                    leader,
                });
                continue;
            };
            stack.push((block, edge + 1));
            if place[target as usize] == NONE {
                place[target as usize] = 0;
                stack.push((target, 0));
            }
        }
        nodes.reverse();
        for (index, node) in nodes.iter_mut().enumerate() {
            (place[node.block as usize], node.leader) = (index as u32, index as u32);
        }
        for source in 0..nodes.len() {
            for &target in graph.successors(nodes[source].block) {
                let last = &mut nodes[place[target as usize] as usize].last_edge;
                incoming.push((source as u32, std::mem::replace(last, incoming.len() as u32)));
            }
        }
    }

    fn dominators(&mut self) {
        for node in 1..self.nodes.len() as u32 {
            let (mut common, mut arrivals, mut is_header) = (NONE, 0, false);
            for mut source in self.sources(node) {
                if source >= node {
                    is_header = true;
                    continue;
                }
                arrivals += 1;
                while common != NONE && common != source {
                    let later = if common > source { &mut common } else { &mut source };
                    *later = self.nodes[*later as usize].dominator;
                }
                common = source;
            }
            let node = &mut self.nodes[node as usize];
            (node.dominator, node.arrivals, node.is_header) = (common, arrivals, is_header);
        }
        // A node's preorder is first its offset from its dominator.
        for node in (1..self.nodes.len()).rev() {
            let (dominator, size) = (self.nodes[node].dominator as usize, self.nodes[node].size);
            self.nodes[node].preorder = self.nodes[dominator].size;
            self.nodes[dominator].size += size;
        }
        for node in 1..self.nodes.len() {
            self.nodes[node].preorder += self.nodes[self.nodes[node].dominator as usize].preorder;
        }
    }

    fn leader(&mut self, mut node: u32) -> u32 {
        while self.nodes[node as usize].leader != node {
            let above = self.nodes[self.nodes[node as usize].leader as usize].leader;
            self.nodes[node as usize].leader = above;
            node = above;
        }
        node
    }

    /// Finds each loop's body by walking back from its back edges, inner loops first.
    fn loops(&mut self) -> bool {
        let mut stack = std::mem::take(&mut self.stack);
        for header in (1..self.nodes.len() as u32).rev() {
            let Node { is_header: true, preorder, size, .. } = self.nodes[header as usize] else { continue };
            stack.extend(self.sources(header).filter(|&source| source >= header).map(|source| (source, 0)));
            while let Some((source, _)) = stack.pop() {
                if !(preorder..preorder + size).contains(&self.nodes[source as usize].preorder) {
                    return false;
                }
                let member = self.leader(source);
                if member != header {
                    let node = &mut self.nodes[member as usize];
                    (node.leader, node.enclosing) = (header, header);
                    stack.extend(self.sources(member).filter(|&source| source < member).map(|source| (source, 0)));
                }
            }
        }
        self.stack = stack;
        true
    }
}
