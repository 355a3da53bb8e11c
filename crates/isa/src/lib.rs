//! What the hardware defines: instructions, descriptors and the state that a shader starts in.

mod decode;
pub mod descriptor;
pub mod fields;
pub mod format;
mod inst;
mod listing;
pub mod memory;
mod operand;
mod print;
mod registers;
mod row;
pub mod state;
mod table;

pub use decode::{DecodeError, decode, decode_into};
pub use inst::{Encoding, Flow, Inst, MAX_INST_WORDS};
pub use listing::{Line, Listing};
pub use memory::GuestMemory;
pub use operand::Operand;
pub use print::Assembly;
pub use registers::{ComputeRegisters, PixelRegisters, VertexRegisters};
pub use row::{AtomicOp, Class, Cond, Data, Family, Flags, Lod, Part, Row, Ty};
pub use state::{Arch, ShaderState, WaveSize};
pub use table::Opcode;
