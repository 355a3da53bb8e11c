//! What a record means: the types, names, labels and source lines of an instrumented module.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Turns a trace buffer into steps. It serialises with serde, to be kept beside the module.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Map {
    /// A hash of the original module and the options, which the shader also writes to the buffer.
    pub fingerprint: u32,
    /// The trace buffer's descriptor set.
    pub set: u32,
    /// The trace buffer's binding.
    pub binding: u32,
    /// Types by their id.
    pub types: BTreeMap<u32, Type>,
    /// Names of variables, values, labels, functions and types by their id.
    pub names: BTreeMap<u32, String>,
    /// Source file names by the id that [`Line::file`] gives.
    pub files: BTreeMap<u32, String>,
    /// For each kind of record, the steps that it holds. Their words follow one another in this order.
    pub records: Vec<Vec<Site>>,
}

/// A place in the module that makes a step each time that it runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Site {
    /// What happens here.
    pub kind: Kind,
    /// The function that holds the site.
    pub function: u32,
    /// The label, variable or result, by its id in the original module.
    pub id: u32,
    /// The way from the variable to the part that is written. Its dynamic indices are recorded before the value.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub path: Vec<Access>,
    /// The type of the recorded value.
    #[serde(default, rename = "type", skip_serializing_if = "Option::is_none")]
    pub ty: Option<u32>,
    /// The source line in force.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<Line>,
}

/// What a step does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A shader input has this value.
    Input,
    /// A block is entered.
    Block,
    /// A parameter of the function just entered has this value.
    Argument,
    /// The value is written to a variable, to memory or to an image.
    Store,
    /// An atomic operation changes memory; the value is what it held before.
    Atomic,
    /// An instruction gives this result.
    Result,
    /// The function returns, with the value if it has one.
    Return,
    /// The fragment is discarded or demoted; nothing later is recorded.
    Discard,
}

/// One index of an access chain.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// A member of a struct.
    Member {
        /// The struct's type.
        of: u32,
        /// The member's position.
        index: u32,
    },
    /// A constant index.
    Index(u32),
    /// A recorded index or texel coordinate of this type.
    Dynamic(u32),
}

/// A line of a source file.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
    /// A key of [`Map::files`].
    pub file: u32,
    /// Counted from 1.
    pub number: u32,
}

/// How a value is laid out in a record: its scalars in order, without padding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Type {
    /// One word, 0 or 1.
    Bool,
    /// One word, zero-extended; two for 64 bits, the low one first.
    Int {
        bits: u32,
        signed: bool,
    },
    /// One word, widened to 32 bits; two for 64 bits.
    Float {
        bits: u32,
    },
    /// A buffer device address, in two words.
    Address,
    Vector {
        element: u32,
        length: u32,
    },
    Matrix {
        column: u32,
        columns: u32,
    },
    /// The first `recorded` elements. The length is absent if a specialisation constant gives it.
    Array {
        element: u32,
        length: Option<u32>,
        recorded: u32,
    },
    /// The first `recorded` members.
    Struct {
        members: Vec<Member>,
        recorded: u32,
    },
    /// No words: an image, a logical pointer, or anything else without a readable value.
    Opaque,
}

/// A member of a struct.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    /// Its name, or its position if it has none.
    pub name: String,
    /// Its type.
    #[serde(rename = "type")]
    pub ty: u32,
}

impl Type {
    /// How many parts of a composite are recorded.
    pub(crate) fn parts(&self) -> u32 {
        match *self {
            Self::Vector { length: count, .. }
            | Self::Matrix { columns: count, .. }
            | Self::Array { recorded: count, .. }
            | Self::Struct { recorded: count, .. } => count,
            _ => 0,
        }
    }

    /// The type of one part of a composite.
    pub(crate) fn part(&self, index: u32) -> Option<u32> {
        match self {
            Self::Vector { element, .. } | Self::Array { element, .. } | Self::Matrix { column: element, .. } => {
                Some(*element)
            }
            Self::Struct { members, .. } => members.get(index as usize).map(|member| member.ty),
            _ => None,
        }
    }
}
