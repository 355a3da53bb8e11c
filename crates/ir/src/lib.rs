//! One typed SSA form for the whole pipeline.
//!
//! The lifter writes a *wave program*: a value is uniform, or has one element a lane, a `Bool` of the second kind is a
//! lane mask, and every branch is uniform. Lowering rewrites it to a *host program* in the same form, which describes
//! one invocation and maps directly to SPIR-V. [`Func`] explains the layout, and [`Op`] lists the operations.

mod bits;
mod builder;
pub mod eval;
mod fold;
mod func;
pub mod image;
mod numbering;
mod op;
mod print;
pub mod probe;
pub mod reduce;
pub mod stage;
mod verify;

pub use builder::{Builder, FloatMode, Operand};
pub use func::{Class, Construct, ConstructId, Func, GuestPc, Inst, Note, Ty, Value};
pub use numbering::Numbering;
pub use op::{Op, Traits};
pub use verify::{VerifyError, verify};
