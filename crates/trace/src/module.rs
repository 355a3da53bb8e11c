//! A module as raw words, indexed in one pass.
//!
//! No grammar table is needed: an instruction has a typed result when its first operand is a type and its second is
//! new, so instructions from extensions that are newer than this crate are understood as well.

use std::borrow::Cow;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, ExecutionModel, MAGIC_NUMBER, Op, StorageClass};

use crate::error::{Error, Result};

pub(crate) const HEADER: usize = 5;
pub(crate) const BOUND: usize = 3;
/// SPIR-V's universal limit on the id bound.
pub(crate) const MAX_BOUND: u32 = 0x3f_ffff;
pub(crate) const TOO_MANY_IDS: Error = Error::TooLarge("4,194,303 ids");
const MAX_WORDS: usize = 1 << 28;

/// The words of a `.spv` file of either byte order, in the host's.
pub fn words_from_bytes(bytes: &[u8]) -> Result<Vec<u32>> {
    let (words, []) = bytes.as_chunks() else { return Err(Error::Length(bytes.len())) };
    let words: Vec<u32> = words.iter().map(|word| u32::from_le_bytes(*word)).collect();
    Ok(host_order(&words)?.into_owned())
}

pub(crate) fn host_order(words: &[u32]) -> Result<Cow<'_, [u32]>> {
    match words.first_chunk::<HEADER>() {
        Some([MAGIC_NUMBER, ..]) => Ok(Cow::Borrowed(words)),
        Some([magic, ..]) if magic.swap_bytes() == MAGIC_NUMBER => Ok(words.iter().map(|w| w.swap_bytes()).collect()),
        _ => Err(Error::Header),
    }
}

/// The literal string that opens `words`.
pub(crate) fn text(words: &[u32]) -> String {
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).into_owned()
}

#[derive(Clone, Copy)]
pub(crate) struct Inst<'a> {
    pub at: usize,
    /// `Nop` for an opcode that is newer than the `spirv` crate.
    pub op: Op,
    pub words: &'a [u32],
}

impl<'a> Inst<'a> {
    fn read(module: &'a [u32], at: usize) -> Option<Self> {
        let words = module.get(at..at + (*module.get(at)? >> 16) as usize)?;
        Some(Self { at, op: Op::from_u32(words.first()? & 0xffff).unwrap_or(Op::Nop), words })
    }

    pub fn get(self, index: usize) -> Option<u32> {
        self.words.get(index + 1).copied()
    }

    pub fn arg(self, index: usize) -> Result<u32> {
        self.get(index).ok_or(Error::MissingOperand { at: self.at })
    }

    /// The operands from `index` on.
    pub fn rest(self, index: usize) -> &'a [u32] {
        self.words.get(index + 1..).unwrap_or_default()
    }

    pub fn end(self) -> usize {
        self.at + self.words.len()
    }

    pub fn bad_operand(self, id: u32, expected: &'static str) -> Error {
        Error::BadOperand { at: self.at, id, expected }
    }

    pub fn declares_type(self) -> bool {
        self.op.is_type() && self.op != Op::TypeForwardPointer
    }
}

pub(crate) struct Entry<'a> {
    pub inst: Inst<'a>,
    pub model: Option<ExecutionModel>,
    pub function: u32,
    pub name: &'a [u32],
    pub interface: &'a [u32],
}

impl Entry<'_> {
    pub fn wrong_stage(&self, needs: &'static str) -> Error {
        let model = self.model.map_or("unknown".into(), |model| format!("{model:?}"));
        Error::Stage { entry: text(self.name), model, needs }
    }
}

/// A decoration's or a name's target: an id, and a member if the id is a struct.
pub(crate) type Target = (u32, Option<u32>);

#[derive(Default)]
pub(crate) struct Module<'a> {
    pub words: &'a [u32],
    /// Where each id is defined; 0 if it is not.
    definitions: Vec<u32>,
    pub entries: Vec<Entry<'a>>,
    /// Execution modes by their function.
    pub modes: FxHashMap<u32, Vec<Inst<'a>>>,
    pub names: FxHashMap<Target, &'a [u32]>,
    pub builtins: FxHashMap<Target, u32>,
    pub locations: FxHashMap<Target, u32>,
    pub sets: FxHashMap<Target, u32>,
    pub bindings: FxHashMap<Target, u32>,
    pub capabilities: FxHashSet<u32>,
    pub extensions: FxHashSet<String>,
    /// The imports of either debug information set, which number their common instructions alike.
    pub debug_sets: FxHashSet<u32>,
    pub glsl_sets: FxHashSet<u32>,
    pub memory_model: u32,
    /// Where types, constants and global variables start and end.
    pub globals: Range<usize>,
}

impl<'a> Module<'a> {
    /// `words` come from [`host_order`].
    pub fn parse(words: &'a [u32]) -> Result<Self> {
        if !(0x1_0000..=0x1_0600).contains(&words[1]) {
            return Err(Error::Version(words[1]));
        }
        if words[BOUND] > MAX_BOUND {
            return Err(TOO_MANY_IDS);
        }
        if words.len() > MAX_WORDS {
            return Err(Error::TooLarge("1 GiB"));
        }
        let mut module = Self { words, definitions: vec![0; words[BOUND] as usize], ..Self::default() };
        let read = |at| (at < words.len()).then(|| Inst::read(words, at).ok_or(Error::Truncated { at })).transpose();
        let mut at = HEADER;
        while let Some(inst) = read(at)?
            && module.read_preamble(inst)?
        {
            at = inst.end();
        }
        module.globals = at..at;
        let (mut in_function, mut in_globals) = (false, true);
        while let Some(inst) = read(at)? {
            match inst.op {
                Op::Function if !in_function => (in_function, in_globals) = (true, false),
                Op::FunctionEnd if in_function => in_function = false,
                Op::Function | Op::FunctionEnd | Op::EntryPoint => return Err(Error::Misplaced { at }),
                Op::Label if !in_function => return Err(Error::Misplaced { at }),
                _ if !in_globals && inst.declares_type() => return Err(Error::Misplaced { at }),
                // A line just before the first function belongs to that function.
                Op::Line | Op::NoLine => {}
                _ if in_globals => module.globals.end = inst.end(),
                _ => {}
            }
            module.define_result(inst)?;
            at = inst.end();
        }
        if in_function { Err(Error::Unterminated) } else { Ok(module) }
    }

    /// Notes an instruction from the sections before the types. False if it is not from those.
    fn read_preamble(&mut self, inst: Inst<'a>) -> Result<bool> {
        match inst.op {
            Op::Capability => _ = self.capabilities.insert(inst.arg(0)?),
            Op::Extension => _ = self.extensions.insert(text(inst.rest(0))),
            Op::ExtInstImport => match text(inst.rest(1)).as_str() {
                "GLSL.std.450" => _ = self.glsl_sets.insert(inst.arg(0)?),
                name if name.starts_with("NonSemantic.Shader.DebugInfo.") || name == "OpenCL.DebugInfo.100" => {
                    self.debug_sets.insert(inst.arg(0)?);
                }
                _ => {}
            },
            Op::MemoryModel => self.memory_model = inst.arg(1)?,
            Op::EntryPoint => {
                let last = inst.rest(2).iter().position(|word| word.to_le_bytes().contains(&0));
                let (name, interface) = inst.rest(2).split_at(last.ok_or(Error::MissingOperand { at: inst.at })? + 1);
                let (model, function) = (ExecutionModel::from_u32(inst.arg(0)?), inst.arg(1)?);
                self.entries.push(Entry { inst, model, function, name, interface });
            }
            Op::ExecutionMode | Op::ExecutionModeId => self.modes.entry(inst.arg(0)?).or_default().push(inst),
            Op::String => self.define(inst, inst.arg(0)?)?,
            Op::Name => _ = self.names.insert((inst.arg(0)?, None), inst.rest(1)),
            Op::MemberName => _ = self.names.insert((inst.arg(0)?, Some(inst.arg(1)?)), inst.rest(2)),
            Op::Decorate => self.decorate((inst.arg(0)?, None), inst.rest(1)),
            Op::MemberDecorate => self.decorate((inst.arg(0)?, Some(inst.arg(1)?)), inst.rest(2)),
            Op::GroupDecorate => {
                let group = inst.arg(0)?;
                inst.rest(1).iter().for_each(|&id| self.apply_group(group, (id, None)));
            }
            Op::GroupMemberDecorate => {
                let group = inst.arg(0)?;
                inst.rest(1).as_chunks().0.iter().for_each(|&[id, member]| self.apply_group(group, (id, Some(member))));
            }
            Op::SamplerImageAddressingModeNV => {}
            Op::Line | Op::NoLine => return Ok(false),
            op => return Ok(op.is_debug() || op.is_annotation()),
        }
        Ok(true)
    }

    fn decorate(&mut self, target: Target, decoration: &[u32]) {
        let &[decoration, value] = decoration else { return };
        match Decoration::from_u32(decoration) {
            Some(Decoration::BuiltIn) => self.builtins.insert(target, value),
            Some(Decoration::Location) => self.locations.insert(target, value),
            Some(Decoration::DescriptorSet) => self.sets.insert(target, value),
            Some(Decoration::Binding) => self.bindings.insert(target, value),
            _ => None,
        };
    }

    fn apply_group(&mut self, group: u32, target: Target) {
        for table in [&mut self.builtins, &mut self.locations, &mut self.sets, &mut self.bindings] {
            if let Some(&value) = table.get(&(group, None)) {
                table.insert(target, value);
            }
        }
    }

    fn define_result(&mut self, inst: Inst) -> Result<()> {
        if inst.op == Op::Label || inst.declares_type() {
            self.define(inst, inst.arg(0)?)
        } else if self.result_type(inst).is_some() {
            self.define(inst, inst.arg(1)?)
        } else {
            Ok(())
        }
    }

    fn define(&mut self, inst: Inst, id: u32) -> Result<()> {
        let slot = self.definitions.get_mut(id as usize).filter(|slot| id != 0 && **slot == 0);
        *slot.ok_or(Error::BadResult { at: inst.at, id })? = inst.at as u32;
        Ok(())
    }

    pub fn insts(&self, range: Range<usize>) -> impl Iterator<Item = Inst<'a>> + use<'a> {
        let words = &self.words[..range.end];
        std::iter::successors(Inst::read(words, range.start), move |inst| Inst::read(words, inst.end()))
    }

    /// The functions, and whatever lies between them.
    pub fn code(&self) -> impl Iterator<Item = Inst<'a>> + use<'a> {
        self.insts(self.globals.end..self.words.len())
    }

    pub fn is_at_least(&self, minor_version: u32) -> bool {
        self.words[1] >= 0x1_0000 | minor_version << 8
    }

    pub fn position(&self, id: u32) -> Option<usize> {
        self.definitions.get(id as usize).filter(|&&at| at != 0).map(|&at| at as usize)
    }

    pub fn definition(&self, id: u32) -> Option<Inst<'a>> {
        Inst::read(self.words, self.position(id)?)
    }

    pub fn defined_by(&self, id: u32, op: Op) -> Option<Inst<'a>> {
        self.definition(id).filter(|inst| inst.op == op)
    }

    pub fn result_type(&self, inst: Inst) -> Option<u32> {
        let first = inst.get(0)?;
        let typed = self.definition(first)?.declares_type();
        // A newer instruction may take a type and then a value, as `OpAbortKHR` does.
        let is_earlier = |id| self.position(id).is_some_and(|at| at < inst.at);
        let takes_value = inst.op == Op::Nop && inst.get(1).is_some_and(is_earlier);
        (typed && !takes_value && !inst.op.is_type() && inst.op != Op::TypeForwardPointer).then_some(first)
    }

    pub fn type_of(&self, value: u32) -> Option<u32> {
        self.result_type(self.definition(value)?)
    }

    /// The type that the pointer `value` points to. An untyped pointer has none.
    pub fn pointee(&self, value: u32) -> Option<u32> {
        self.defined_by(self.type_of(value)?, Op::TypePointer)?.get(2)
    }

    /// The value of a constant of up to 32 bits that cannot be specialised.
    pub fn constant(&self, id: u32) -> Option<u32> {
        let inst = self.definition(id)?;
        match (inst.op, inst.rest(2)) {
            (Op::Constant, &[value] | &[value, 0]) => Some(value),
            (Op::ConstantNull, _) => Some(0),
            _ => None,
        }
    }

    pub fn name(&self, target: Target) -> Option<String> {
        self.names.get(&target).map(|words| text(words)).filter(|name| !name.is_empty())
    }

    /// The name of the built-in that `target` is, such as `FragCoord`.
    pub fn builtin_name(&self, target: Target) -> Option<String> {
        spirv::BuiltIn::from_u32(*self.builtins.get(&target)?).map(|builtin| format!("{builtin:?}"))
    }

    /// The variables of one storage class in an entry point's interface, each with the type that it holds.
    pub fn interface(&self, entry: &Entry, class: StorageClass) -> Vec<(u32, u32)> {
        let mut seen = FxHashSet::default();
        let variable = |&id: &u32| {
            self.defined_by(id, Op::Variable).filter(|inst| inst.get(2) == Some(class as u32) && seen.insert(id))?;
            Some((id, self.pointee(id)?))
        };
        entry.interface.iter().filter_map(variable).collect()
    }
}
