//! A decoded trace, as data, text and (through serde) JSON.

use std::fmt::{self, Display, Formatter, Write};
use std::sync::Arc;

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use crate::map::Kind;

/// What the picked invocation did.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Trace {
    /// How many invocations had the requested coordinates.
    pub matches: u32,
    /// How many steps the picked one took, inside the window or not. 0 if none was picked.
    pub total_steps: u32,
    /// If the buffer was full: the first step of the window that is missing.
    pub resume_at: Option<u32>,
    /// The size in bytes of a buffer that holds the whole window.
    pub bytes_needed: u64,
    /// The steps that were recorded.
    pub steps: Vec<Step>,
}

/// One thing that the invocation did.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Step {
    /// Its position in the whole run, from 0.
    pub number: u32,
    /// What it did.
    pub kind: Kind,
    /// The function that did it.
    pub function: Arc<str>,
    /// The id, in the original module, of the label, variable, result or function that `name` starts with.
    pub id: u32,
    /// What it concerns, such as `lights[2].colour`. An id without a name is written `%12`.
    pub name: String,
    /// The value, for a step that has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
    /// Where it is in the source, if the module says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
}

/// A line of the shader's source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Location {
    /// The file's name.
    pub file: Arc<str>,
    /// Counted from 1.
    pub line: u32,
}

/// A recorded value. In JSON, numbers that it cannot hold (NaN, infinities) and addresses are strings.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// A boolean.
    Bool(bool),
    /// A signed integer of any width.
    Int(i64),
    /// An unsigned integer of any width.
    Uint(u64),
    /// A float of up to 32 bits.
    Float(f32),
    /// A 64-bit float.
    Double(f64),
    /// A buffer device address.
    Address(u64),
    /// A vector's components.
    Vector(Vec<Value>),
    /// An array's elements or a matrix's columns. A last [`Value::Omitted`] stands for those not recorded.
    Array(Vec<Value>),
    /// A struct's members by name.
    Struct(Vec<(Arc<str>, Value)>),
    /// Opaque, or beyond the limit on a value's size.
    Omitted,
}

fn list<T>(
    f: &mut Formatter,
    ends: [char; 2],
    items: &[T],
    item: impl Fn(&mut Formatter, &T) -> fmt::Result,
) -> fmt::Result {
    f.write_char(ends[0])?;
    for (index, value) in items.iter().enumerate() {
        f.write_str(if index == 0 { "" } else { ", " })?;
        item(f, value)?;
    }
    f.write_char(ends[1])
}

/// Text from the module, with control characters escaped so that it cannot drive a terminal.
struct Text<'a>(&'a str);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.0.chars().try_for_each(|c| if c.is_control() { c.escape_default().fmt(f) } else { f.write_char(c) })
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Bool(value) => write!(f, "{value}"),
            Self::Int(value) => write!(f, "{value}"),
            Self::Uint(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Double(value) => write!(f, "{value:?}"),
            Self::Address(value) => write!(f, "{value:#x}"),
            Self::Vector(parts) => list(f, ['(', ')'], parts, |f, part| part.fmt(f)),
            Self::Array(parts) => list(f, ['[', ']'], parts, |f, part| part.fmt(f)),
            Self::Struct(members) => {
                list(f, ['{', '}'], members, |f, (name, part)| write!(f, "{}: {part}", Text(name)))
            }
            Self::Omitted => f.write_str("..."),
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Bool(value) => value.serialize(serializer),
            Self::Int(value) => value.serialize(serializer),
            Self::Uint(value) => value.serialize(serializer),
            Self::Float(value) if value.is_finite() => value.serialize(serializer),
            Self::Double(value) if value.is_finite() => value.serialize(serializer),
            Self::Float(_) | Self::Double(_) | Self::Address(_) => serializer.collect_str(self),
            Self::Vector(parts) | Self::Array(parts) => parts.serialize(serializer),
            Self::Struct(members) => {
                let mut map = serializer.serialize_map(Some(members.len()))?;
                members.iter().try_for_each(|(name, value)| map.serialize_entry(name, value))?;
                map.end()
            }
            Self::Omitted => serializer.serialize_none(),
        }
    }
}

/// What the step did, without its number and location.
impl Display for Step {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let name = Text(&self.name);
        match self.kind {
            Kind::Input => write!(f, "input {name}"),
            Kind::Block => write!(f, "block {name} in {}", Text(&self.function)),
            Kind::Argument => write!(f, "argument {name}"),
            Kind::Store => write!(f, "{name}"),
            Kind::Atomic => write!(f, "atomic on {name}"),
            Kind::Result => write!(f, "result {name}"),
            Kind::Return => write!(f, "return from {name}"),
            Kind::Discard => f.write_str("discard"),
        }?;
        let link = match self.kind {
            Kind::Atomic => ", which was",
            Kind::Return => " with",
            _ => " =",
        };
        self.value.iter().try_for_each(|value| write!(f, "{link} {value}"))
    }
}

impl Display for Trace {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for step in &self.steps {
            write!(f, "{:>6}  {step}", step.number)?;
            step.location.iter().try_for_each(|at| write!(f, "  ({}:{})", Text(&at.file), at.line))?;
            writeln!(f)?;
        }
        let Self { matches, total_steps, bytes_needed, .. } = self;
        match (matches, total_steps) {
            (0, _) => writeln!(f, "no invocation had the requested coordinates")?,
            (_, 0) => writeln!(f, "nothing was recorded: the last occurrence is {}", matches - 1)?,
            (1, _) => {}
            _ => writeln!(f, "{matches} invocations had these coordinates; choose among them by occurrence")?,
        }
        match self.resume_at {
            Some(step) => {
                writeln!(
                    f,
                    "the buffer is full at step {step} of {total_steps}: start there, or give it {bytes_needed} bytes"
                )
            }
            None if self.steps.len() < *total_steps as usize => {
                writeln!(f, "{} of {total_steps} steps", self.steps.len())
            }
            None => Ok(()),
        }
    }
}
