//! Probes, through which the debugger sees guest registers in the interpreter, on a device and in debug information.
//!
//! The lifter adds them only on request, so no later stage asks whether there are any.

use wavelift_isa::Operand;

/// What a [`Probe`](crate::Op::Probe) shows. Registers go by their operand codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Probe {
    /// The four words of a lane's key: the workgroup's id and the local index; the vertex and the instance; or x, y
    /// and the bits of z. The rest are 0.
    Launch {
        /// Whether a device that picks one lane by its key picks all of its subgroup.
        whole_subgroup: bool,
    },
    /// What a register holds at launch.
    Input(u16),
    /// An instruction begins. The word is 0.
    Step,
    /// The instruction has written this to a register.
    Write(u16),
    /// It has written one half of this mask to a register, the upper if the flag is set.
    Mask(u16, bool),
}

impl Probe {
    /// The bits that an immediate takes. It is never 0.
    pub const BITS: u32 = 12;

    /// The operation's immediate.
    pub const fn imm(self) -> u32 {
        let (kind, register) = match self {
            Self::Launch { whole_subgroup } => (1, whole_subgroup as u16),
            Self::Input(register) => (2, register),
            Self::Step => (3, 0),
            Self::Write(register) => (4, register),
            Self::Mask(register, upper) => (5 + upper as u32, register),
        };
        kind << 9 | register as u32
    }

    /// The register that it shows.
    pub const fn register(self) -> Option<Operand> {
        match self {
            Self::Input(code) | Self::Write(code) | Self::Mask(code, _) => Some(Operand(code)),
            Self::Launch { .. } | Self::Step => None,
        }
    }

    /// The probe that the low bits of `imm` name.
    pub const fn of(imm: u32) -> Self {
        let register = imm as u16 & 511;
        match imm >> 9 & 7 {
            1 => Self::Launch { whole_subgroup: register != 0 },
            2 => Self::Input(register),
            3 => Self::Step,
            4 => Self::Write(register),
            kind => Self::Mask(register, kind == 6),
        }
    }
}

/// The storage buffer that probes write on a device: an array of pairs of words.
///
/// A lane whose key is in bounds claims the next *stream*. That holds the key, and then for each probe in whose mask the
/// lane is `origin << Probe::BITS | imm` and the value. What does not fit is dropped. A whole subgroup
/// claims a stream for each of its invocations, in their order.
pub mod buffer {
    /// The descriptor set.
    pub const SET: u32 = 2;
    /// The binding in a compute or vertex shader. A pixel shader has the next.
    pub const BINDING: u32 = 0;
    /// The pair with the number of streams that were claimed, and the number that there is room for.
    pub const STREAMS: u32 = 0;
    /// The pair whose first word is the length of a stream.
    pub const STRIDE: u32 = 1;
    /// The four pairs with the least and the greatest value of each word of a key.
    pub const BOUNDS: u32 = 2;
    /// The first stream.
    pub const HEADER: u32 = 6;
    /// The pairs that a key takes.
    pub const KEY: u32 = 2;
}

/// The guest's code as the source text of debug information.
#[derive(Clone, Debug, Default)]
pub struct Source {
    /// The disassembly.
    pub text: String,
    /// By origin: its line, from 1, and its index in `functions`.
    pub places: Vec<(u32, u32)>,
    /// The functions. The first is the entry point.
    pub functions: Vec<SourceFunction>,
}

/// A function of a [`Source`].
#[derive(Clone, Debug)]
pub struct SourceFunction {
    /// Its label.
    pub name: String,
    /// The line of its label.
    pub line: u32,
    /// The line of its first call.
    pub called_at: u32,
}
