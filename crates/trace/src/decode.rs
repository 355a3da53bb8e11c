//! From a buffer and its map to steps. Neither is trusted.

use std::fmt::Write;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::buffer::{Field, HEADER_WORDS, RECORD_HEAD_WORDS, SLOT_WORDS};
use crate::error::DecodeError;
use crate::map::{Access, Map, Site, Type};
use crate::trace::{Location, Step, Trace, Value};
use crate::types::{MAX_DEPTH, MAX_NODES};

type Result<T> = std::result::Result<T, DecodeError>;

impl Map {
    /// Decodes the trace buffer after a run. Words beyond the last record may be left off.
    pub fn decode(&self, buffer: &[u32]) -> Result<Trace> {
        let short = |needed| DecodeError::Short { found: buffer.len(), needed };
        let header = buffer.first_chunk::<HEADER_WORDS>().ok_or(short(HEADER_WORDS))?;
        let field = |field: Field| header[field as usize];
        if field(Field::Steps) != 0 && field(Field::Fingerprint) != self.fingerprint {
            return Err(DecodeError::OtherModule);
        }
        let end = (field(Field::SlotsUsed) as usize).saturating_mul(SLOT_WORDS).saturating_add(HEADER_WORDS);
        let words = buffer.get(..end).ok_or(short(end))?;
        let mut reader =
            Reader { map: self, words, at: HEADER_WORDS, record: 0, nodes: 0, shared: FxHashMap::default() };

        let (first, count) = (field(Field::FirstStep), field(Field::StepCount));
        let (mut steps, mut next) = (Vec::new(), None);
        while reader.at < end {
            reader.record = reader.at;
            let (kind, number) = (words[reader.at], words[reader.at + 1]);
            let sites = self.records.get(kind as usize).filter(|_| next.is_none_or(|next| next == number));
            let sites = sites.ok_or(reader.damaged())?;
            let after = number.checked_add(sites.len() as u32).ok_or(reader.damaged())?;
            reader.at += RECORD_HEAD_WORDS;
            for (number, site) in (number..after).zip(sites) {
                let step = reader.step(number, site)?;
                // The shader writes whole records, so those at the window's edges stick out.
                if number >= first && number - first < count {
                    steps.push(step);
                }
            }
            reader.at = reader.at.next_multiple_of(SLOT_WORDS);
            next = Some(after);
        }
        let needed = field(Field::SlotsNeeded);
        Ok(Trace {
            matches: field(Field::Matches),
            total_steps: field(Field::Steps),
            resume_at: (needed > field(Field::SlotsUsed)).then(|| next.unwrap_or(first)),
            bytes_needed: 4 * (HEADER_WORDS as u64 + u64::from(needed) * SLOT_WORDS as u64),
            steps,
        })
    }
}

struct Reader<'a> {
    map: &'a Map,
    words: &'a [u32],
    at: usize,
    /// Where the current record starts.
    record: usize,
    /// The nodes of the current value so far.
    nodes: u32,
    /// Names that many steps repeat.
    shared: FxHashMap<&'a str, Arc<str>>,
}

impl<'a> Reader<'a> {
    fn damaged(&self) -> DecodeError {
        DecodeError::BadRecord { at: self.record }
    }

    fn word(&mut self) -> Result<u32> {
        self.at += 1;
        self.words.get(self.at - 1).copied().ok_or(self.damaged())
    }

    fn pair(&mut self) -> Result<u64> {
        Ok(u64::from(self.word()?) | u64::from(self.word()?) << 32)
    }

    fn share(&mut self, text: &'a str) -> Arc<str> {
        self.shared.entry(text).or_insert_with(|| text.into()).clone()
    }

    /// A function's name, without the parameter types that glslang appends.
    fn name(&self, id: u32) -> Option<&'a str> {
        self.map.names.get(&id)?.split('(').next().filter(|name| !name.is_empty())
    }

    fn ty(&self, id: u32) -> Result<&'a Type> {
        self.map.types.get(&id).ok_or(DecodeError::BadMap("a type is missing"))
    }

    fn step(&mut self, number: u32, site: &'a Site) -> Result<Step> {
        let mut name = self.name(site.id).map_or_else(|| format!("%{}", site.id), String::from);
        for access in &site.path {
            // Writing to a string cannot fail.
            _ = match *access {
                Access::Index(index) => write!(name, "[{index}]"),
                Access::Dynamic(ty) => write!(name, "[{}]", self.value(ty)?),
                Access::Member { of, index } => match self.ty(of)? {
                    Type::Struct { members, .. } if let Some(member) = members.get(index as usize) => {
                        write!(name, ".{}", member.name)
                    }
                    _ => return Err(DecodeError::BadMap("a member is missing")),
                },
            };
        }
        let function = match self.name(site.function) {
            Some(name) => self.share(name),
            None => format!("%{}", site.function).into(),
        };
        let location = site.line.map(|line| {
            let file = self.share(self.map.files.get(&line.file).map_or("", String::as_str));
            Location { file, line: line.number }
        });
        let value = site.ty.map(|ty| self.value(ty)).transpose()?;
        Ok(Step { number, kind: site.kind, function, id: site.id, name, value, location })
    }

    fn value(&mut self, ty: u32) -> Result<Value> {
        self.nodes = 0;
        self.part(ty, 0)
    }

    fn parts(&mut self, ty: u32, count: u32, depth: u32) -> Result<Vec<Value>> {
        (0..count).map(|_| self.part(ty, depth + 1)).collect()
    }

    fn part(&mut self, ty: u32, depth: u32) -> Result<Value> {
        self.nodes += 1;
        if depth > MAX_DEPTH || self.nodes > MAX_NODES {
            return Err(DecodeError::BadMap("a type is too large, or contains itself"));
        }
        Ok(match *self.ty(ty)? {
            Type::Bool => Value::Bool(self.word()? != 0),
            Type::Int { bits: 64, signed: true } => Value::Int(self.pair()?.cast_signed()),
            Type::Int { bits: 64, signed: false } => Value::Uint(self.pair()?),
            Type::Int { bits: bits @ 1..=32, signed: true } => {
                Value::Int(((self.word()? << (32 - bits)).cast_signed() >> (32 - bits)).into())
            }
            Type::Int { .. } => Value::Uint(self.word()?.into()),
            Type::Float { bits: 64 } => Value::Double(f64::from_bits(self.pair()?)),
            Type::Float { .. } => Value::Float(f32::from_bits(self.word()?)),
            Type::Address => Value::Address(self.pair()?),
            Type::Vector { element, length } => Value::Vector(self.parts(element, length, depth)?),
            Type::Matrix { column, columns } => Value::Array(self.parts(column, columns, depth)?),
            Type::Array { element, length, recorded } => {
                let mut elements = self.parts(element, recorded, depth)?;
                elements.extend((length != Some(recorded)).then_some(Value::Omitted));
                Value::Array(elements)
            }
            Type::Struct { ref members, recorded } => {
                let mut values = Vec::new();
                for member in members.iter().take(recorded as usize) {
                    values.push((self.share(&member.name), self.part(member.ty, depth + 1)?));
                }
                // One name stands for all the members that were not recorded.
                values.extend(members.get(recorded as usize).map(|member| (self.share(&member.name), Value::Omitted)));
                Value::Struct(values)
            }
            Type::Opaque => Value::Omitted,
        })
    }
}
