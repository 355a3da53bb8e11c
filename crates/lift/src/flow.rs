//! From guest memory to a structured order of blocks: decode, build the graph, make it reducible, nest it.

mod code;
mod dispatch;
mod dominators;
mod foreign;
mod graph;
mod structure;

pub use code::{Code, MAX_INSTRUCTIONS, Site};
pub use graph::{Block, BlockId, Exit, Graph};
pub use structure::{Step, Structure};

pub(crate) use dispatch::IDLE;
