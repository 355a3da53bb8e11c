//! The control-flow graph of a shader and all that it calls.
//!
//! A call is a jump that leaves its return address in a register, and a return is an indirect branch to the places
//! after the calls of its function. So no code is copied, and recursion needs nothing more: the guest keeps its own
//! stack.

use std::fmt::Write;
use std::ops::Range;

use wavelift_ir::GuestPc;
use wavelift_isa::{Flow, Opcode};

use super::Code;
use crate::{Cause, LiftError};

/// The most edges that a graph may have. Returns can make many more than there are instructions.
const MAX_EDGES: usize = 1 << 20;

/// An index into [`Graph::blocks`].
pub type BlockId = u32;

/// How a block ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// The wave ends.
    End,
    /// To its one successor.
    Jump,
    /// To the first successor if its last instruction's condition holds, else to the second.
    Branch,
    /// To the successor at the address that its last instruction reads.
    Indirect,
    /// Sets the selector to this number, and goes to its one successor.
    Select(u32),
    /// To the successor that the selector numbers.
    Dispatch,
    /// To the first successor if the selector is this number, else to the second.
    Test(u32),
    /// A barrier for all waves, ended or not. To the first successor while one has not ended.
    Rendezvous,
    /// There is no instruction here.
    Invalid,
}

/// A run of instructions that is entered at the top and left at the bottom.
#[derive(Clone, Debug)]
pub struct Block {
    /// Where it starts; for a block that the compiler added, where it leads.
    pub pc: GuestPc,
    /// Its instructions in [`Code::insts`].
    pub insts: Range<u32>,
    /// How it ends.
    pub exit: Exit,
    /// Its successors in `Graph::edges`.
    pub(crate) edges: Range<u32>,
}

/// The blocks of a shader. Block 0 is empty and is the entry.
#[derive(Debug, Default)]
pub struct Graph {
    /// The blocks.
    pub blocks: Vec<Block>,
    pub(crate) edges: Vec<BlockId>,
    /// Whether all barriers lead to one `Rendezvous`.
    pub(crate) gathers_barriers: bool,
    /// For each instruction that starts a block, the block.
    starts: Vec<BlockId>,
}

impl Graph {
    /// Where a block can go.
    #[inline]
    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        let edges = &self.blocks[block as usize].edges;
        &self.edges[edges.start as usize..edges.end as usize]
    }

    /// Adds a block with no instructions.
    pub(crate) fn add(&mut self, pc: GuestPc, exit: Exit, successors: &[BlockId]) -> BlockId {
        self.blocks.push(Block { pc, insts: 0..0, exit, edges: 0..0 });
        let block = self.blocks.len() as BlockId - 1;
        self.link(block, exit, successors);
        block
    }

    pub(crate) fn link(&mut self, block: BlockId, exit: Exit, successors: &[BlockId]) {
        let first = self.edges.len() as u32;
        self.edges.extend_from_slice(successors);
        let block = &mut self.blocks[block as usize];
        (block.exit, block.edges) = (exit, first..self.edges.len() as u32);
    }

    fn block_at(&mut self, code: &Code, pc: GuestPc) -> BlockId {
        match code.index_of(pc) {
            Some(index) => self.starts[index as usize],
            None => self.add(pc, Exit::Invalid, &[]),
        }
    }

    /// The index of a block's last instruction, if it has any.
    pub fn last_inst(&self, block: BlockId) -> Option<usize> {
        self.blocks[block as usize].insts.clone().next_back().map(|index| index as usize)
    }

    /// Builds the graph of `code`. With `gather_barriers`, each barrier ends a block.
    pub(crate) fn build(&mut self, code: &Code, gather_barriers: bool) -> Result<(), LiftError> {
        self.gathers_barriers = gather_barriers;
        self.blocks.clear();
        self.edges.clear();
        self.starts.clear();
        self.starts.resize(code.insts.len() + 1, 0);
        code.labels.iter().for_each(|&index| self.starts[index as usize] = 1);
        self.add(0, Exit::Jump, &[]);
        if gather_barriers {
            for (inst, next) in code.insts.iter().zip(&mut self.starts[1..]) {
                *next |= BlockId::from(inst.op == Opcode::s_barrier);
            }
        }
        let mut first = 0;
        while first < code.insts.len() {
            let rest = &self.starts[first + 1..code.insts.len()];
            let end = first + 1 + rest.iter().position(|&start| start != 0).unwrap_or(rest.len());
            self.starts[first] = self.blocks.len() as BlockId;
            self.blocks.push(Block {
                pc: code.pcs[first],
                insts: first as u32..end as u32,
                exit: Exit::End,
                edges: 0..0,
            });
            first = end;
        }
        let blocks = 1..self.blocks.len() as BlockId;
        let entry = self.block_at(code, 0);
        self.link(0, Exit::Jump, &[entry]);
        for block in blocks {
            let last = self.blocks[block as usize].insts.end as usize - 1;
            let mut after = |offset: i32| self.block_at(code, code.after(last) + GuestPc::from(offset));
            let (exit, successors): (Exit, &[BlockId]) = match code.insts[last].flow() {
                Flow::End => continue,
                Flow::Next => (Exit::Jump, &[after(0)]),
                Flow::Jump { offset } | Flow::Call { offset } => (Exit::Jump, &[after(offset)]),
                Flow::Branch { offset } => (Exit::Branch, &[after(offset), after(0)]),
                Flow::CallIndirect | Flow::JumpIndirect => {
                    let targets = &code.sites[&code.pcs[last]].targets;
                    // The analysis can overshoot a table, so a target with no instruction is an error only alone.
                    let plausible = targets.iter().filter(|&&pc| targets.len() == 1 || code.index_of(pc).is_some());
                    (Exit::Indirect, &plausible.map(|&pc| self.block_at(code, pc)).collect::<Vec<_>>())
                }
            };
            self.link(block, exit, successors);
            self.check_size(code, last, 0)?;
        }
        if code.sites.is_empty() { Ok(()) } else { self.link_returns(code) }
    }

    fn check_size(&self, code: &Code, index: usize, more: usize) -> Result<(), LiftError> {
        if self.edges.len() + more > MAX_EDGES {
            return Err(code.error(index, Cause::Limit { what: "control-flow edges", limit: MAX_EDGES }));
        }
        Ok(())
    }

    /// The index of the call that ends `block`, if one does.
    fn call(&self, code: &Code, block: BlockId) -> Option<usize> {
        self.last_inst(block).filter(|&last| matches!(code.insts[last].flow(), Flow::Call { .. } | Flow::CallIndirect))
    }

    /// Joins each return to the places after the calls of the functions that reach it.
    fn link_returns(&mut self, code: &Code) -> Result<(), LiftError> {
        let mut resumes = vec![None; self.blocks.len()];
        let (mut calls, mut link_registers) = (Vec::new(), 0u128);
        for block in 0..resumes.len() as BlockId {
            let Some(call) = self.call(code, block) else { continue };
            let resume = self.block_at(code, code.after(call));
            resumes[block as usize] = Some(resume);
            link_registers |= 1 << (code.insts[call].dst.0 & 127);
            calls.extend(self.successors(block).iter().map(|&callee| (callee, resume)));
        }
        calls.sort_unstable();
        let (mut returns, mut seen, mut work) = (Vec::new(), vec![0; self.blocks.len()], 0);
        for callers in calls.chunk_by(|a, b| a.0 == b.0) {
            let function = callers[0].0;
            let mut stack = vec![function];
            while let Some(block) = stack.pop() {
                let fresh = std::mem::replace(&mut seen[block as usize], function) != function;
                let Some(last) = self.last_inst(block).filter(|_| fresh) else { continue };
                if let Some(resume) = resumes[block as usize] {
                    stack.push(resume);
                } else {
                    stack.extend_from_slice(self.successors(block));
                    let source = code.insts[last].src[0].0;
                    let links = source < 128 && link_registers >> source & 1 != 0;
                    if code.sites.get(&code.pcs[last]).is_some_and(|site| site.returns || links) {
                        returns.extend(callers.iter().map(|&(_, resume)| (block, resume)));
                    }
                }
                work += 1;
                self.check_size(code, last, returns.len() + work / 16)?;
            }
        }
        returns.sort_unstable();
        for edges in returns.chunk_by(|a, b| a.0 == b.0) {
            let block = edges[0].0;
            let mut successors: Vec<_> =
                edges.iter().map(|edge| edge.1).chain(self.successors(block).to_vec()).collect();
            successors.sort_unstable_by_key(|&target| self.blocks[target as usize].pc);
            successors.dedup_by_key(|target| self.blocks[*target as usize].pc);
            self.link(block, Exit::Indirect, &successors);
        }
        Ok(())
    }

    /// The graph in Graphviz's language, with `text` for each instruction.
    pub fn to_graphviz(&self, code: &Code, text: impl Fn(usize) -> String) -> String {
        let mut out = String::from("digraph shader {\n  node [shape=box, fontname=monospace];\n");
        for (id, block) in self.blocks.iter().enumerate() {
            let mut label = format!("b{id} {:#x} {:?}\\l", code.address(block.pc), block.exit);
            for index in block.insts.clone() {
                let _ = write!(label, "{}\\l", text(index as usize).escape_default());
            }
            let _ = writeln!(out, "  b{id} [label=\"{label}\"];");
            for target in self.successors(id as BlockId) {
                let _ = writeln!(out, "  b{id} -> b{target};");
            }
        }
        out + "}\n"
    }
}
