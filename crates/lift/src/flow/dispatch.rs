//! Dispatchers: a block that switches on a selector, and a block on each edge that sets it.
//!
//! One mechanism serves three ends: it gives an irreducible cycle a single entry, flattens a whole function, and
//! brings waves that are at different barriers, or have ended, to one barrier.

use wavelift_isa::Opcode;

use super::{BlockId, Code, Exit, Graph};

/// The selector of a wave that has ended and only keeps the others company at barriers.
pub(crate) const IDLE: u32 = 0;

const NONE: u32 = u32::MAX;

impl Graph {
    /// Sends the edge at `edge` to `hub`, through a block of its own that selects `case`.
    fn reroute(&mut self, edge: u32, hub: BlockId, case: u32) {
        let pc = self.blocks[self.edges[edge as usize] as usize].pc;
        self.edges[edge as usize] = self.add(pc, Exit::Select(case), &[hub]);
    }

    /// Sends every edge from `sources` to one of the sorted `entries` through one new dispatcher.
    fn funnel(&mut self, sources: impl Iterator<Item = BlockId>, entries: &[BlockId]) {
        let hub = self.add(self.blocks[entries[0] as usize].pc, Exit::Dispatch, entries);
        for source in sources {
            for edge in self.blocks[source as usize].edges.clone() {
                if let Ok(case) = entries.binary_search(&self.edges[edge as usize]) {
                    self.reroute(edge, hub, case as u32);
                }
            }
        }
    }

    /// Makes the whole graph one loop, in which each block in turn runs if the selector names it.
    ///
    /// With one switch, every edge would carry every register, and drivers take minutes over that.
    /// Only the first `blocks` blocks become cases, which leaves the loop of gathered barriers around it.
    pub(crate) fn flatten(&mut self, blocks: BlockId) {
        let (mut reached, mut stack) = (vec![false; self.blocks.len()], vec![0]);
        while let Some(block) = stack.pop() {
            let is_new = |target: &&BlockId| !std::mem::replace(&mut reached[**target as usize], true);
            stack.extend(self.successors(block).iter().filter(is_new));
        }
        let cases: Vec<_> = (1..blocks).filter(|&block| reached[block as usize]).collect();
        let first = self.blocks.len() as BlockId;
        for (case, &block) in (0..).zip(&cases) {
            self.add(self.blocks[block as usize].pc, Exit::Test(case), &[block, first + case + 1]);
        }
        self.add(0, Exit::Jump, &[first]);
        for source in 0..first {
            let next = cases.binary_search(&source).map_or(first, |case| first + case as BlockId + 1);
            for edge in self.blocks[source as usize].edges.clone() {
                if let Ok(case) = cases.binary_search(&self.edges[edge as usize]) {
                    self.reroute(edge, next, case as u32);
                }
            }
        }
    }

    /// Makes all barriers one, in a loop that no wave leaves until all have ended. Each barrier must end its block.
    pub(crate) fn gather_barriers(&mut self, code: &Code) {
        let blocks = 0..self.blocks.len() as BlockId;
        let (hub, end) = (self.add(0, Exit::Rendezvous, &[]), self.add(0, Exit::End, &[]));
        let mut cases = vec![self.add(0, Exit::Select(IDLE), &[hub])];
        for block in blocks {
            let waits = self.last_inst(block).is_some_and(|last| code.insts[last].op == Opcode::s_barrier);
            if waits || block == 0 {
                // A block of its own, so that other edges to the same place do not pass the barrier.
                let resume = self.successors(block)[0];
                cases.push(self.add(self.blocks[resume as usize].pc, Exit::Jump, &[resume]));
                self.reroute(self.blocks[block as usize].edges.start, hub, cases.len() as u32 - 1);
            } else if self.blocks[block as usize].exit == Exit::End {
                self.link(block, Exit::Select(IDLE), &[hub]);
            }
        }
        let dispatch = self.add(0, Exit::Dispatch, &cases);
        self.link(hub, Exit::Rendezvous, &[dispatch, end]);
    }

    /// Gives each cycle among the `reachable` blocks a single entry. Fails where that would take more than linear time.
    pub(crate) fn make_reducible(&mut self, reachable: &[BlockId]) -> bool {
        let mut sources = vec![Vec::new(); self.blocks.len()];
        for &block in reachable {
            self.successors(block).iter().for_each(|&target| sources[target as usize].push(block));
        }
        let mut budget = 64 * self.edges.len();
        let mut finder = Cycles::new(self.blocks.len());
        let mut regions = vec![reachable.to_vec()];
        while let Some(region) = regions.pop() {
            let size: usize = region.iter().map(|&block| 1 + sources[block as usize].len()).sum();
            let Some(left) = budget.checked_sub(size) else { return false };
            budget = left;
            for mut cycle in finder.find(self, &region) {
                cycle.sort_unstable();
                let is_entry =
                    |block: &BlockId| sources[*block as usize].iter().any(|s| cycle.binary_search(s).is_err());
                let (entries, inside): (Vec<_>, Vec<_>) = cycle.iter().copied().partition(is_entry);
                if entries.len() > 1 {
                    let mut from: Vec<_> = entries.iter().flat_map(|&entry| sources[entry as usize].clone()).collect();
                    from.sort_unstable();
                    from.dedup();
                    self.funnel(from.into_iter(), &entries);
                }
                regions.push(inside);
            }
        }
        true
    }
}

/// Tarjan's strongly connected components, with its own stack.
struct Cycles {
    /// `NONE` outside the region and once a block has its component, 0 before it is visited.
    order: Vec<u32>,
    low: Vec<u32>,
}

impl Cycles {
    fn new(blocks: usize) -> Self {
        Self { order: vec![NONE; blocks], low: vec![0; blocks] }
    }

    /// The components of more than one block within `region`.
    fn find(&mut self, graph: &Graph, region: &[BlockId]) -> Vec<Vec<BlockId>> {
        region.iter().for_each(|&block| self.order[block as usize] = 0);
        let (mut found, mut waiting, mut count) = (Vec::new(), Vec::new(), 0);
        for &root in region {
            let mut path = Vec::from_iter((self.order[root as usize] == 0).then_some((root, 0, waiting.len())));
            while let Some((block, edge, mark)) = path.pop() {
                let at = block as usize;
                if edge == 0 {
                    count += 1;
                    (self.order[at], self.low[at]) = (count, count);
                    waiting.push(block);
                }
                if let Some(&target) = graph.successors(block).get(edge) {
                    path.push((block, edge + 1, mark));
                    match self.order.get(target as usize).copied().unwrap_or(NONE) {
                        0 => path.push((target, 0, waiting.len())),
                        order => self.low[at] = self.low[at].min(order),
                    }
                } else if self.low[at] == self.order[at] {
                    let component = waiting.split_off(mark);
                    component.iter().for_each(|&member| self.order[member as usize] = NONE);
                    found.extend((component.len() > 1).then_some(component));
                } else if let Some(&(parent, ..)) = path.last() {
                    self.low[parent as usize] = self.low[parent as usize].min(self.low[at]);
                }
            }
        }
        found
    }
}
