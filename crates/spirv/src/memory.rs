//! Buffers, the constants block, and the memory of a workgroup and of an invocation.
//!
//! Each is an array, which is declared again for every size of element that it is accessed with.

use smallvec::SmallVec;
use spirv::{Capability, Decoration, MemorySemantics, Op as S, Scope, StorageClass as Class};
use wavelift_ir::{Op, Ty, Value};
use wavelift_isa::AtomicOp;
use wavelift_isa::state::Stage;
use wavelift_lower::resources::{DescriptorType, Resource};
use wavelift_lower::{Feature, Place, Program, Space};

use crate::module::{Id, Module, Type};
use crate::values::Kind;
use crate::writer::Writer;

/// An array that has been declared.
#[derive(Clone, Copy, Debug)]
pub struct Array {
    pub variable: Id,
    element: Type,
    /// The type of a pointer to an element.
    pointer: Id,
    /// Whether the variable is a structure around the array.
    is_block: bool,
}

/// The variables for the program's memory.
#[derive(Debug, Default)]
pub struct Declared {
    /// For shared memory, private memory and then each binding: its arrays.
    arrays: Vec<SmallVec<Array, 3>>,
    /// The arrays with a layout and the structures around them, by class, element and length.
    blocks: Vec<((Class, Type, u32), [Id; 2])>,
    /// The array of push constants, once it is loaded.
    pushed: Id,
    /// By binding: the variable of an image or a sampler, or 0.
    pub handles: Vec<Id>,
}

impl Declared {
    pub fn reset(&mut self, program: &Program) {
        let Self { arrays, blocks, pushed, handles } = self;
        arrays.clear();
        arrays.resize(2 + program.bindings.list.len(), SmallVec::new());
        blocks.clear();
        *pushed = 0;
        handles.clear();
        handles.resize(program.bindings.list.len(), 0);
    }
}

impl Array {
    /// A pointer to the element at `index`.
    #[inline]
    pub fn at(self, module: &mut Module, index: Id) -> Id {
        let pointer = self.pointer;
        match self.is_block {
            true => {
                let member = module.const_u32(0);
                module.op(S::AccessChain, pointer, &[self.variable, member, index])
            }
            false => module.op(S::AccessChain, pointer, &[self.variable, index]),
        }
    }

    /// The element at `index`.
    pub fn load(self, module: &mut Module, index: Id) -> Id {
        let pointer = self.at(module, index);
        module.op(S::Load, self.element, &[pointer])
    }
}

/// The kind of the words of a vector or a scalar.
#[inline]
fn kind_of(element: Type) -> Kind {
    if element.vector(1) == Type::F32 { Kind::Float } else { Kind::Uint }
}

impl Module {
    /// An atomic that orders nothing else. `data` is the value, and for a comparing swap then what it expects.
    pub fn atomic(&mut self, op: AtomicOp, ty: Type, pointer: Id, scope: Scope, data: &[Id]) -> Id {
        let (scope, relaxed) = (self.const_u32(scope as u32), self.const_u32(0));
        let op = match op {
            AtomicOp::CmpSwap => {
                return self.op(S::AtomicCompareExchange, ty, &[pointer, scope, relaxed, relaxed, data[0], data[1]]);
            }
            AtomicOp::Add => S::AtomicIAdd,
            AtomicOp::Sub => S::AtomicISub,
            AtomicOp::SMin => S::AtomicSMin,
            AtomicOp::UMin => S::AtomicUMin,
            AtomicOp::SMax => S::AtomicSMax,
            AtomicOp::UMax => S::AtomicUMax,
            AtomicOp::And => S::AtomicAnd,
            AtomicOp::Or => S::AtomicOr,
            AtomicOp::Xor => S::AtomicXor,
            AtomicOp::Swap => S::AtomicExchange,
            _ => unreachable!("lowering replaces {op:?}"),
        };
        self.op(op, ty, &[pointer, scope, relaxed, data[0]])
    }
}

impl Writer<'_> {
    /// Gives `variable` the set and the number of binding `index`.
    pub fn place_binding(&mut self, variable: Id, index: usize) {
        let bindings = &self.program.bindings;
        self.module.decorate(variable, Decoration::DescriptorSet, &[bindings.layout.set]);
        self.module.decorate(variable, Decoration::Binding, &[bindings.list[index].binding]);
    }

    /// Says of a storage buffer or image whether it is written, and by whom.
    pub fn qualify(&mut self, variable: Id, is_written: bool) {
        if !is_written {
            return self.decorate(variable, Decoration::NonWritable, &[]);
        }
        // Two guest descriptors may name the same bytes.
        self.decorate(variable, Decoration::Aliased, &[]);
        if self.program.storage.is_coherent {
            self.decorate(variable, Decoration::Coherent, &[]);
        }
        self.require_stores();
    }

    pub fn require_stores(&mut self) {
        match self.state.stage {
            Stage::Compute(_) => {}
            Stage::Vertex(_) => self.require(Feature::VertexStores),
            Stage::Pixel(_) => self.require(Feature::FragmentStores),
        }
    }

    /// A structure around `length` elements of `size` bytes, or with 0 around any number; and its array.
    fn block(&mut self, class: Class, element: Type, size: u32, length: u32, offset: u32) -> [Id; 2] {
        let key = (class, element, length);
        if let Some(&(_, id)) = self.declared.blocks.iter().find(|known| known.0 == key) {
            return id;
        }
        let element = self.ty(element);
        let array = match length {
            0 => self.unique_type(S::TypeRuntimeArray, &[element]),
            _ => {
                let length = self.const_u32(length);
                self.unique_type(S::TypeArray, &[element, length])
            }
        };
        let block = self.unique_type(S::TypeStruct, &[array]);
        self.decorate(array, Decoration::ArrayStride, &[size]);
        self.decorate(block, Decoration::Block, &[]);
        self.decorate_member(block, 0, Decoration::Offset, &[offset]);
        self.declared.blocks.push((key, [block, array]));
        [block, array]
    }

    /// `space` as an array of `element`. One that is there already with words of the other kind will do if `is_loose`.
    #[inline]
    fn array(&mut self, space: Space, element: Type, is_loose: bool) -> Array {
        let row = match space {
            Space::Binding(index) => 2 + usize::from(index),
            _ => usize::from(space == Space::Private),
        };
        let other = if kind_of(element) == Kind::Float { Type::U32 } else { Type::F32 }.vector(element.count());
        let fits = |array: &&Array| array.element == element || is_loose && array.element == other;
        self.declared.arrays[row].iter().find(fits).copied().unwrap_or_else(|| {
            let array = self.declare_array(space, element);
            self.declared.arrays[row].push(array);
            array
        })
    }

    /// The table or the report `resource` as an array of `element`, if it is bound.
    pub fn table(&mut self, resource: Resource, element: Type) -> Option<Array> {
        let index = self.program.bindings.list.iter().position(|binding| binding.resource == resource)?;
        Some(self.array(Space::Binding(index as u16), element, false))
    }

    #[inline(never)]
    fn declare_array(&mut self, space: Space, element: Type) -> Array {
        let (storage, is_shared) = (&self.program.storage, space == Space::Shared);
        let size = match element {
            Type::U8 => {
                self.capability(if is_shared {
                    Capability::WorkgroupMemoryExplicitLayout8BitAccessKHR
                } else {
                    Capability::StorageBuffer8BitAccess
                });
                1
            }
            Type::U16 => {
                self.capability(if is_shared {
                    Capability::WorkgroupMemoryExplicitLayout16BitAccessKHR
                } else {
                    Capability::StorageBuffer16BitAccess
                });
                2
            }
            Type::U64 => 8,
            _ => 4 * element.count() as u32,
        };
        let Space::Binding(index) = space else {
            let (class, bytes) = if is_shared {
                (Class::Workgroup, storage.shared_bytes)
            } else {
                (Class::Private, storage.private_bytes)
            };
            let (is_block, length) = (is_shared && storage.shared_is_aliased, bytes.max(16) / size);
            let ty = if is_block {
                self.block(class, element, size, length, 0)[0]
            } else {
                self.fixed_array(element, length)
            };
            let variable = self.variable(class, ty);
            if is_block {
                self.capability(Capability::WorkgroupMemoryExplicitLayoutKHR);
                self.decorate(variable, Decoration::Aliased, &[]);
            }
            return Array { variable, element, pointer: self.pointer(class, element), is_block };
        };
        let (bindings, index) = (&self.program.bindings, usize::from(index));
        let (class, length) = match (bindings.list[index].ty, bindings.list[index].resource) {
            (_, Resource::Constants) => (Class::Uniform, (bindings.constant_words - bindings.pushed_words).div_ceil(4)),
            (DescriptorType::UniformBuffer, _) => (Class::Uniform, self.host.buffers.uniform_bytes() / 16),
            _ => (Class::StorageBuffer, 0),
        };
        let [block, _] = self.block(class, element, size, length, 0);
        let variable = self.variable(class, block);
        self.place_binding(variable, index);
        match bindings.list[index].resource {
            _ if class == Class::Uniform => {}
            Resource::PageTable | Resource::DescriptorTable => self.qualify(variable, false),
            Resource::MissReport => self.require_stores(),
            _ => self.qualify(variable, storage.writes),
        }
        Array { variable, element, pointer: self.pointer(class, element), is_block: true }
    }

    /// A pointer to word `index` of the workgroup's memory.
    pub fn shared_word(&mut self, index: Id) -> Id {
        self.array(Space::Shared, Type::U32, false).at(self, index)
    }

    /// Every invocation stores the zeros, so none has to wait for another.
    pub fn clear_shared_zeros(&mut self) {
        for index in self.program.storage.zeros.into_iter().flat_map(|first| first..first + 4) {
            let (index, zero) = (self.const_u32(index), self.const_u32(0));
            let pointer = self.shared_word(index);
            self.effect(S::Store, &[pointer, zero]);
        }
    }

    /// A word of a uniform buffer, whose elements are vectors: its vector and its component.
    fn uniform_word(&mut self, at: Value, space: Space, [vector, component]: [Id; 2]) -> (Kind, Id) {
        let wanted = self.type_of(Ty::B32, self.wanted_kind(at));
        let array = self.array(space, wanted.vector(4), true);
        let (word, member) = (array.element.vector(1), self.const_u32(0));
        let pointer = self.pointer(Class::Uniform, word);
        let pointer = self.op(S::AccessChain, pointer, &[array.variable, member, vector, component]);
        (kind_of(word), self.op(S::Load, word, &[pointer]))
    }

    pub fn draw_constant(&mut self, at: Value) {
        let (bindings, index) = (&self.program.bindings, self.func[at].imm());
        let (kind, id) = if let Some(rest) = index.checked_sub(bindings.pushed_words) {
            let binding = bindings.list.iter().position(|binding| binding.resource == Resource::Constants);
            let place = [rest / 4, rest % 4].map(|index| self.const_u32(index));
            self.uniform_word(at, Space::Binding(binding.unwrap_or(0) as u16), place)
        } else {
            if self.declared.pushed == 0 {
                let (class, member) = (Class::PushConstant, self.const_u32(0));
                let [block, array] =
                    self.block(class, Type::U32, 4, bindings.pushed_words, bindings.layout.push_offset);
                let (variable, pointer) = (self.variable(class, block), self.pointer(class, array));
                self.declared.pushed = self.at_start(|module| {
                    let pointer = module.op(S::AccessChain, pointer, &[variable, member]);
                    module.op(S::Load, array, &[pointer])
                });
            }
            (Kind::Uint, self.module.op(S::CompositeExtract, Type::U32, &[self.declared.pushed, index]))
        };
        self.define(at, kind, id);
    }

    pub fn fence(&mut self) {
        let semantics =
            MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::UNIFORM_MEMORY | MemorySemantics::IMAGE_MEMORY;
        let operands = [Scope::Device as u32, semantics.bits()].map(|constant| self.const_u32(constant));
        self.effect(S::MemoryBarrier, &operands);
    }

    /// Defines a tuple as the words of `id`, which is a vector or a scalar of 32 bits.
    #[inline]
    pub fn define_words(&mut self, tuple: Value, ty: Type, id: Id) {
        match ty.count() {
            1 => self.define_tuple(tuple, |_, _| (kind_of(ty), id)),
            _ => self.define_vector(tuple, kind_of(ty), id),
        }
    }

    /// `words` as a vector, or as a scalar if there is one.
    #[inline]
    pub fn gather(&mut self, words: &[Value], kind: Kind) -> Id {
        let ids: SmallVec<Id, 4> = words.iter().map(|&word| self.operand(word, Ty::B32, kind)).collect();
        let ty = self.type_of(Ty::B32, kind).vector(ids.len());
        if let [only] = ids[..] { only } else { self.op(S::CompositeConstruct, ty, &ids) }
    }

    /// The operands of an atomic of type `ty`, from their words.
    pub fn atomic_data(&mut self, ty: Type, words: &[Value]) -> SmallVec<Id, 2> {
        let number = |words: &[Value]| match *words {
            [lo, hi] => {
                let halves = [self.uint(lo), self.uint(hi)];
                self.join(halves, ty)
            }
            _ => self.uint(words[0]),
        };
        words.chunks(1 + usize::from(ty == Type::U64)).map(number).collect()
    }

    /// Defines the result of an atomic.
    pub fn define_number(&mut self, tuple: Value, ty: Type, id: Id) {
        if ty == Type::U32 {
            return self.define_words(tuple, ty, id);
        }
        self.capability(Capability::Int64Atomics);
        let pair = self.op(S::Bitcast, Type::U32.vector(2), &[id]);
        self.define_vector(tuple, Kind::Uint, pair);
    }

    /// A `HostLoad`, a `HostStore` or a `HostAtomic`.
    #[inline]
    pub fn access(&mut self, at: Value) {
        let (inst, args) = (&self.func[at], self.func.args(at));
        let (Place { space, atomic }, words) = (Place::of(inst), usize::from(inst.aux).div_ceil(4));
        if inst.aux == 8 && atomic.is_some() {
            self.require(if space == Space::Shared { Feature::SharedAtomics64 } else { Feature::BufferAtomics64 });
        }
        if space == Space::Paged {
            return self.paged_access(at);
        }
        let is_uniform = matches!(space, Space::Binding(index) if self.program.bindings.list[usize::from(index)].ty == DescriptorType::UniformBuffer);
        if is_uniform && words == 1 {
            let place = match self.func.as_u32(args[1]) {
                Some(index) => [index / 4, index % 4].map(|index| self.const_u32(index)),
                None => [(S::ShiftRightLogical, 2), (S::BitwiseAnd, 3)].map(|(op, operand)| {
                    let index = self.uint(args[1]);
                    self.op_imm(op, Type::U32, index, operand)
                }),
            };
            let word = self.uniform_word(at, space, place);
            return self.define_tuple(at, |_, _| word);
        }
        let (index, data) = (self.uint(args[1]), &args[2..]);
        if let Some(op) = atomic {
            let ty = if words == 2 { Type::U64 } else { Type::U32 };
            let (pointer, data) = (self.array(space, ty, false).at(self, index), self.atomic_data(ty, data));
            let scope = if space == Space::Shared { Scope::Workgroup } else { Scope::Device };
            let old = self.atomic(op, ty, pointer, scope, &data);
            return self.define_number(at, ty, old);
        }
        // Only a binding can be declared again as floats.
        let is_loose = matches!(space, Space::Binding(_)) && inst.aux >= 4;
        let kind = match inst.op {
            _ if !is_loose => Kind::Uint,
            Op::HostLoad => self.wanted_kind(at),
            _ => self.natural_kind(data[0]).unwrap_or_default(),
        };
        let element = match inst.aux {
            1 => Type::U8,
            2 => Type::U16,
            _ => self.type_of(Ty::B32, kind).vector(words),
        };
        let array = self.array(space, element, is_loose);
        if inst.op == Op::HostLoad {
            let loaded = array.load(self, index);
            return self.define_words(at, array.element, loaded);
        }
        let (pointer, mut value) = (array.at(self, index), self.gather(data, kind_of(array.element)));
        if inst.aux < 4 {
            value = self.op(S::UConvert, element, &[value]);
        }
        self.effect(S::Store, &[pointer, value]);
    }
}
