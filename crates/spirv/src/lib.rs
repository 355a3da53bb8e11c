//! Writes a host program as a Vulkan SPIR-V module, in one sweep backward and one forward.
//!
//! The backward sweep (`live`) finds what is used, and whether as a float or an integer. The forward sweep appends
//! words to the sections of a `Module`. The output depends on the arguments alone.

mod alu;
mod control;
mod cube;
mod debug_info;
mod float;
mod float_controls;
mod fma;
mod graphics;
mod guard;
mod halves;
mod images;
mod invocation;
mod live;
mod memory;
mod module;
mod needs;
mod probe;
mod rectangles;
mod rounding;
mod tables;
mod values;
mod whole;
mod writer;

pub use control::MAX_DEPTH;
pub use float_controls::{FloatBehaviour, FloatLimit};
pub use rectangles::RectangleStages;
use wavelift_ir::{Op, Value};
use wavelift_isa::state::ShaderState;
use wavelift_lower::{Feature, Features, Host, Program};

/// A finished module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Emitted {
    /// The SPIR-V. Its entry point is `main`.
    pub words: Vec<u32>,
    /// What it needs from the host.
    pub features: Features,
    /// The float behaviours that the guest asks for and the host does not promise.
    pub float_limits: Vec<FloatLimit>,
}

/// Why a program has no module.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EmitError {
    /// The program holds an operation that lowering should have replaced.
    #[error("the operation {op:?} has no form in SPIR-V")]
    Unsupported {
        /// The instruction.
        at: Value,
        /// Its operation.
        op: Op,
    },
    /// The host lacks something that the program cannot do without.
    #[error("the host lacks {}", .feature.name())]
    MissingFeature {
        /// The first instruction that needs it.
        at: Value,
        /// What it lacks.
        feature: Feature,
    },
    /// Control flow nests deeper than SPIR-V allows. The dispatcher's form of the same code does not.
    #[error("control flow nests deeper than SPIR-V allows")]
    TooDeep {
        /// The construct that passes the limit.
        at: Value,
    },
    /// The module passes one of SPIR-V's other universal limits.
    #[error("the module has more {what} than SPIR-V allows")]
    TooLarge {
        /// The instruction that passes the limit.
        at: Value,
        /// What there is too much of.
        what: &'static str,
    },
}

impl EmitError {
    /// The instruction of the host program to blame.
    pub fn at(&self) -> Value {
        let (Self::Unsupported { at, .. }
        | Self::MissingFeature { at, .. }
        | Self::TooDeep { at }
        | Self::TooLarge { at, .. }) = self;
        *at
    }
}

/// Emits modules, keeping its memory from one to the next.
#[derive(Debug, Default)]
pub struct Emitter {
    module: module::Module,
    values: values::Values,
    flow: control::Flow,
    guard: guard::Guard,
    declared: memory::Declared,
}

impl Emitter {
    /// The module for `program`, which was lowered for `host` from a shader with `state`.
    pub fn emit(&mut self, program: &Program, state: &ShaderState, host: &Host) -> Result<Emitted, EmitError> {
        writer::Writer::new(self, program, state, host).write()
    }
}
