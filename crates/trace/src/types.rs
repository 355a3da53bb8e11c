//! The module's types as they are recorded.
//!
//! Each type is cut to a bounded size and depth here, once, so whatever walks a value later can do so freely.

use rustc_hash::FxHashMap;
use spirv::{Capability, Op, StorageClass};

use crate::error::Result;
use crate::map::{Member, Type};
use crate::module::{Inst, Module};

/// An array is recorded up to this many scalars and composites, or its first element if that is larger.
const MAX_ARRAY_NODES: u32 = 2048;
/// Likewise a struct.
const MAX_STRUCT_NODES: u32 = 4 * MAX_ARRAY_NODES;
/// A type that nests deeper is opaque.
pub(crate) const MAX_DEPTH: u32 = 64;
/// No value has more nodes than this.
pub(crate) const MAX_NODES: u32 = MAX_STRUCT_NODES + MAX_DEPTH + 1;

pub(crate) struct Info {
    pub ty: Type,
    /// The words that a value takes in a record.
    pub words: u32,
    /// Whether every part of a value is recorded.
    pub whole: bool,
    /// The interface locations that a variable takes.
    pub locations: u32,
    /// The size in bytes of the widest scalar, which is the least alignment that a value can have.
    pub widest_scalar: u32,
    nodes: u32,
    depth: u32,
    /// Holds 8- or 16-bit numbers that the module may load, store and convert, but not take out of a composite.
    storage_only: bool,
}

impl Info {
    const fn leaf(ty: Type, words: u32) -> Self {
        Self {
            ty,
            words,
            whole: words != 0,
            locations: 1,
            widest_scalar: 4 * words,
            nodes: 1,
            depth: 0,
            storage_only: false,
        }
    }
}

static OPAQUE: Info = Info::leaf(Type::Opaque, 0);

pub(crate) struct Types(pub FxHashMap<u32, Info>);

impl Types {
    pub fn new(module: &Module) -> Result<Self> {
        let mut types = Self(FxHashMap::default());
        for inst in module.insts(module.globals.clone()) {
            if inst.op == Op::TypeForwardPointer && module.defined_by(inst.arg(0)?, Op::TypePointer).is_none() {
                continue;
            }
            if let Some(info) = types.describe(module, inst)? {
                types.0.insert(inst.arg(0)?, info);
            }
        }
        Ok(types)
    }

    pub fn get(&self, id: u32) -> &Info {
        self.0.get(&id).unwrap_or(&OPAQUE)
    }

    fn describe(&self, module: &Module, inst: Inst) -> Result<Option<Info>> {
        // A part must be declared first, which rules out cycles.
        let part = |id| match module.definition(id) {
            Some(def) if def.declares_type() && def.at < inst.at => Ok(id),
            Some(def) if matches!(def.op, Op::TypePointer | Op::TypeUntypedPointerKHR) => Ok(id),
            _ => Err(inst.bad_operand(id, "an earlier type")),
        };
        let ty = match inst.op {
            Op::TypeBool => return Ok(Some(Info::leaf(Type::Bool, 1))),
            Op::TypeInt | Op::TypeFloat => return number(module, inst).map(Some),
            Op::TypePointer | Op::TypeForwardPointer => {
                let castable = module.is_at_least(5) || module.extensions.contains("SPV_KHR_physical_storage_buffer");
                let physical = inst.arg(1)? == StorageClass::PhysicalStorageBuffer as u32;
                let declared = module.defined_by(inst.arg(0)?, Op::TypePointer).and_then(|def| def.get(1));
                return Ok((physical && castable && declared == inst.get(1)).then(|| Info::leaf(Type::Address, 2)));
            }
            Op::TypeVector => Type::Vector { element: part(inst.arg(1)?)?, length: inst.arg(2)? },
            Op::TypeMatrix => Type::Matrix { column: part(inst.arg(1)?)?, columns: inst.arg(2)? },
            Op::TypeArray | Op::TypeRuntimeArray => {
                let (element, length) = (part(inst.arg(1)?)?, inst.get(2).and_then(|id| module.constant(id)));
                let room = (MAX_ARRAY_NODES / self.get(element).nodes).max(1);
                // Whatever a specialisation constant says, there is a first element.
                Type::Array { element, length, recorded: length.unwrap_or((inst.op == Op::TypeArray).into()).min(room) }
            }
            Op::TypeStruct => {
                let id = inst.arg(0)?;
                let member = |(index, &ty)| {
                    let name = module.name((id, Some(index))).or_else(|| module.builtin_name((id, Some(index))));
                    Ok(Member { name: name.unwrap_or_else(|| index.to_string()), ty: part(ty)? })
                };
                let members: Vec<Member> = (0..).zip(inst.rest(1)).map(member).collect::<Result<_>>()?;
                let mut nodes = 0;
                let fits = |member: &&Member| {
                    let first = nodes == 0;
                    nodes += self.get(member.ty).nodes;
                    first || nodes <= MAX_STRUCT_NODES
                };
                Type::Struct { recorded: members.iter().take_while(fits).count() as u32, members }
            }
            _ => return Ok(None),
        };
        Ok(Some(self.composite(module, inst, ty)))
    }

    fn composite(&self, module: &Module, inst: Inst, ty: Type) -> Info {
        let mut info = Info { whole: true, ..Info::leaf(Type::Opaque, 0) };
        let mut add = |id, count: u32| {
            let part = self.get(id);
            info.words = info.words.saturating_add(part.words.saturating_mul(count));
            info.nodes = info.nodes.saturating_add(part.nodes.saturating_mul(count));
            info.depth = info.depth.max(part.depth + 1);
            info.widest_scalar = info.widest_scalar.max(part.widest_scalar);
            info.whole &= part.whole;
            info.storage_only |= part.storage_only;
        };
        let locations = |id| self.get(id).locations;
        (info.locations, info.whole) = match ty {
            Type::Struct { ref members, recorded } => {
                members.iter().take(recorded as usize).for_each(|member| add(member.ty, 1));
                let sum = members.iter().map(|member| locations(member.ty)).fold(0, u32::saturating_add);
                (sum, info.whole && recorded as usize == members.len())
            }
            Type::Array { element, length, recorded } => {
                add(element, recorded);
                let default = || module.defined_by(inst.get(2)?, Op::SpecConstant)?.get(2);
                let count = length.or_else(default).unwrap_or(1);
                (locations(element).saturating_mul(count), info.whole && length == Some(recorded))
            }
            Type::Matrix { column, columns } => {
                add(column, columns);
                (locations(column).saturating_mul(columns), info.whole)
            }
            _ => {
                add(ty.part(0).unwrap_or(0), ty.parts());
                (info.words.div_ceil(4), info.whole)
            }
        };
        let is_vector = matches!(ty, Type::Vector { .. });
        if info.depth > MAX_DEPTH || info.nodes > MAX_NODES || (info.storage_only && !is_vector) {
            // The shape still names the parts of an access chain.
            let ty = match ty {
                Type::Struct { members, .. } => Type::Struct { members, recorded: 0 },
                Type::Array { element, length, .. } => Type::Array { element, length, recorded: 0 },
                _ => Type::Opaque,
            };
            return Info { locations: info.locations, storage_only: info.storage_only, ..Info::leaf(ty, 0) };
        }
        Info { ty, ..info }
    }
}

fn number(module: &Module, inst: Inst) -> Result<Info> {
    let bits = inst.arg(1)?;
    let (ty, arithmetic) = match (inst.op, bits) {
        (Op::TypeInt, 8) => (Type::Int { bits, signed: inst.arg(2)? != 0 }, Capability::Int8),
        (Op::TypeInt, 16 | 32 | 64) => (Type::Int { bits, signed: inst.arg(2)? != 0 }, Capability::Int16),
        (Op::TypeFloat, 8 | 16 | 32 | 64) => (Type::Float { bits }, Capability::Float16),
        _ => return Ok(Info::leaf(Type::Opaque, 0)),
    };
    let storage_only = bits < 32 && !module.capabilities.contains(&(arithmetic as u32));
    Ok(Info { storage_only, widest_scalar: bits / 8, ..Info::leaf(ty, bits.div_ceil(32)) })
}
