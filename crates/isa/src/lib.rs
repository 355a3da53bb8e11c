//! What the hardware defines: instructions, descriptors and the state that a shader starts in.

mod decode;
pub mod descriptor;
pub mod fields;
pub mod format;
mod inst;
pub mod memory;
mod operand;
mod row;
pub mod state;
mod table;

pub use decode::{DecodeError, decode};
pub use inst::{Encoding, Flow, Inst, MAX_INST_WORDS};
pub use memory::GuestMemory;
pub use operand::Operand;
pub use row::{AtomicOp, Class, Cond, Data, Family, Flags, Lod, Part, Row, Ty};
pub use state::{Arch, WaveSize};
pub use table::Opcode;
