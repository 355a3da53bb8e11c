//! The sections of a module under construction. It knows SPIR-V, and nothing of the IR.

use std::hash::Hasher;

use hashbrown::HashTable;
use rustc_hash::FxHasher;
use smallvec::SmallVec;
use spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, GlslStd450Op as Glsl, MemoryModel,
    Op as S, StorageClass,
};
use wavelift_lower::{Feature, Features};

use crate::needs;

/// A result id. 0 stands for none.
pub type Id = u32;

/// The entry point.
pub const MAIN: Id = 1;
/// The `GLSL.std.450` instruction set.
const GLSL: Id = 2;
/// The entry point's first block.
const ENTRY: Id = 3;

/// A scalar type, or a vector of one: the scalar's number times 4, plus the components beyond the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type(u8);

impl Type {
    pub const VOID: Self = Self(0);
    pub const BOOL: Self = Self(4);
    pub const U32: Self = Self(8);
    pub const I32: Self = Self(12);
    pub const U64: Self = Self(16);
    pub const F16: Self = Self(20);
    pub const F32: Self = Self(24);
    pub const F64: Self = Self(28);
    /// Only for stores, like the next.
    pub const U8: Self = Self(32);
    pub const U16: Self = Self(36);

    /// The vector of 2 to 4 such scalars, or with 1 the scalar.
    pub const fn vector(self, count: usize) -> Self {
        Self(self.0 & !3 | (count as u8 - 1))
    }

    /// The number of components.
    pub const fn count(self) -> usize {
        (self.0 & 3) as usize + 1
    }
}

/// A [`Type`], or the id of any other.
pub trait TypeRef: Copy {
    fn id(self, module: &mut Module) -> Id;
}

impl TypeRef for Id {
    #[inline]
    fn id(self, _: &mut Module) -> Id {
        self
    }
}

impl TypeRef for Type {
    #[inline]
    fn id(self, module: &mut Module) -> Id {
        match module.types.0[usize::from(self.0 & 63)] {
            0 => module.declare_basic(self),
            id => id,
        }
    }
}

/// Appends the instruction whose operands are `head` and then `tail`.
#[inline(always)]
pub fn put<const N: usize>(section: &mut Vec<u32>, op: S, head: [u32; N], tail: &[u32]) {
    let first = ((1 + N + tail.len()) as u32) << 16 | op as u32;
    section.reserve(1 + N + tail.len());
    section.push(first);
    section.extend_from_slice(&head);
    match *tail {
        // These save a call where the length is not known beforehand.
        [] => {}
        [a] => section.push(a),
        [a, b] => section.extend([a, b]),
        _ => section.extend_from_slice(tail),
    }
}

/// The words of a literal string.
pub fn string(text: &str) -> SmallVec<u32, 12> {
    let (whole, rest) = text.as_bytes().as_chunks();
    let last = rest.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte));
    whole.iter().map(|&bytes| u32::from_le_bytes(bytes)).chain([last]).collect()
}

/// What tells one helper function from another: a name, and a number such as the width that it works on.
pub type HelperKey = (&'static str, u32);

/// The id of each [`Type`], or 0.
#[derive(Debug)]
struct Types([Id; 64]);

impl Default for Types {
    fn default() -> Self {
        Self([0; 64])
    }
}

#[derive(Debug, Default)]
pub struct Module {
    /// The body of the function that is being written.
    pub code: Vec<u32>,
    /// The label of the block that is being written, or 0 after its branch.
    pub block: Id,
    /// The next id.
    pub bound: Id,
    pub features: Features,
    /// Whether float arithmetic is decorated `NoContraction`.
    pub decorates_floats: bool,
    /// Whether the driver crashes on a 64-bit number that is made of two words: see `halves`.
    pub cannot_join: bool,
    /// The `OpExtInstImport`s and the `OpString`s of debug information.
    pub imports: Vec<u32>,
    pub strings: Vec<u32>,
    capabilities: Vec<Capability>,
    extensions: Vec<&'static str>,
    interface: Vec<Id>,
    modes: Vec<u32>,
    decorations: Vec<u32>,
    globals: Vec<u32>,
    locals: Vec<u32>,
    /// What the entry point computes first.
    prologue: Vec<u32>,
    functions: Vec<u32>,
    types: Types,
    /// Types and constants by their contents: the hash, and the offset in `globals`.
    shared: HashTable<(u64, usize)>,
    /// The smallest 32-bit integer constants, which are asked for most; 0 for one that is not declared.
    small: [Id; 32],
    /// Whether an instruction of `GLSL.std.450` has been written.
    uses_glsl: bool,
    builtins: Vec<(BuiltIn, Id)>,
    helpers: Vec<(HelperKey, Id)>,
}

impl Module {
    pub fn reset(&mut self) {
        let Self {
            code,
            block,
            bound,
            features,
            decorates_floats,
            cannot_join,
            imports,
            strings,
            capabilities,
            extensions,
            interface,
            modes,
            decorations,
            globals,
            locals,
            prologue,
            functions,
            types,
            shared,
            small,
            uses_glsl,
            builtins,
            helpers,
        } = self;
        for section in [code, imports, strings, interface, modes, decorations, globals, locals, prologue, functions] {
            section.clear();
        }
        (*block, *bound, *features, *decorates_floats) = (ENTRY, ENTRY + 1, Features::default(), true);
        *types = Types::default();
        (*cannot_join, *uses_glsl, *small) = (false, false, [0; _]);
        capabilities.clear();
        capabilities.push(Capability::Shader);
        extensions.clear();
        shared.clear();
        // Clearing takes time for each entry that there is room for.
        shared.shrink_to(512, |known| known.0);
        builtins.clear();
        helpers.clear();
    }

    #[inline]
    pub fn fresh(&mut self) -> Id {
        self.bound += 1;
        self.bound - 1
    }

    /// Notes that the module needs `feature`. Emitting fails if the host lacks it.
    pub fn require(&mut self, feature: Feature) {
        self.features.set(feature, true);
    }

    /// Declares a capability, with the extension and the feature that [`needs`] gives for it.
    pub fn capability(&mut self, capability: Capability) {
        if self.capabilities.contains(&capability) {
            return;
        }
        self.capabilities.push(capability);
        if let Some(feature) = needs::feature(capability) {
            self.require(feature);
        }
        if let Some(name) = needs::extension(capability) {
            self.extension(name);
        }
    }

    pub fn extension(&mut self, name: &'static str) {
        if !self.extensions.contains(&name) {
            self.extensions.push(name);
        }
    }

    pub fn execution_mode(&mut self, mode: ExecutionMode, operands: &[u32]) {
        let op = if mode == ExecutionMode::FPFastMathDefault { S::ExecutionModeId } else { S::ExecutionMode };
        put(&mut self.modes, op, [MAIN, mode as u32], operands);
    }

    #[inline]
    pub fn decorate(&mut self, id: Id, decoration: Decoration, operands: &[u32]) {
        put(&mut self.decorations, S::Decorate, [id, decoration as u32], operands);
    }

    pub fn decorate_member(&mut self, id: Id, member: u32, decoration: Decoration, operands: &[u32]) {
        put(&mut self.decorations, S::MemberDecorate, [id, member, decoration as u32], operands);
    }

    #[inline]
    pub fn ty(&mut self, ty: impl TypeRef) -> Id {
        ty.id(self)
    }

    /// Whether the module has declared `ty`.
    pub fn has_type(&self, ty: Type) -> bool {
        self.types.0[usize::from(ty.0)] != 0
    }

    #[cold]
    fn declare_basic(&mut self, ty: Type) -> Id {
        let (op, operands, capability): (_, &[u32], _) = match ty {
            Type::VOID => (S::TypeVoid, &[], None),
            Type::BOOL => (S::TypeBool, &[], None),
            Type::U32 => (S::TypeInt, &[32, 0], None),
            Type::I32 => (S::TypeInt, &[32, 1], None),
            Type::U8 => (S::TypeInt, &[8, 0], None),
            Type::U16 => (S::TypeInt, &[16, 0], None),
            Type::U64 => (S::TypeInt, &[64, 0], Some(Capability::Int64)),
            Type::F16 => (S::TypeFloat, &[16], Some(Capability::Float16)),
            Type::F32 => (S::TypeFloat, &[32], None),
            Type::F64 => (S::TypeFloat, &[64], Some(Capability::Float64)),
            _ => (S::TypeVector, &[self.ty(ty.vector(1)), ty.count() as u32], None),
        };
        if let Some(capability) = capability {
            self.capability(capability);
        }
        let id = self.unique_type(op, operands);
        self.types.0[usize::from(ty.0)] = id;
        id
    }

    /// Declares a type that is distinct from its equals, to be decorated.
    pub fn unique_type(&mut self, op: S, operands: &[u32]) -> Id {
        let id = self.fresh();
        put(&mut self.globals, op, [id], operands);
        id
    }

    /// The one type with these operands. For scalars and vectors, use [`Type`].
    pub fn shared_type(&mut self, op: S, operands: &[u32]) -> Id {
        self.share(op, 0, operands)
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: impl TypeRef) -> Id {
        let pointee = self.ty(pointee);
        self.shared_type(S::TypePointer, &[class as u32, pointee])
    }

    /// The block whose only member is a `ty`, which is not an array.
    pub fn cell(&mut self, ty: Type) -> Id {
        let (member, first_new) = (self.ty(ty), self.bound);
        let cell = self.shared_type(S::TypeStruct, &[member]);
        if cell >= first_new {
            self.decorate(cell, Decoration::Block, &[]);
            self.decorate_member(cell, 0, Decoration::Offset, &[0]);
        }
        cell
    }

    /// A global instruction with a type and a result that is distinct from its equals.
    pub fn unique_global(&mut self, op: S, ty: impl TypeRef, operands: &[u32]) -> Id {
        let (ty, id) = (self.ty(ty), self.fresh());
        put(&mut self.globals, op, [ty, id], operands);
        id
    }

    /// The one `OpConstantComposite`, `OpConstantNull` or the like with these operands.
    #[inline]
    pub fn shared_constant(&mut self, op: S, ty: impl TypeRef, operands: &[u32]) -> Id {
        let ty = self.ty(ty);
        self.share(op, ty, operands)
    }

    /// The one global instruction with these contents. `ty` is 0 if it declares a type.
    #[inline]
    fn share(&mut self, op: S, ty: Id, operands: &[u32]) -> Id {
        let mut hasher = FxHasher::default();
        hasher.write_u32(op as u32 | ty << 16);
        operands.iter().for_each(|&word| hasher.write_u32(word));
        let (hash, id_at) = (hasher.finish(), 1 + usize::from(ty != 0));
        let first = ((id_at + 1 + operands.len()) as u32) << 16 | op as u32;
        let is_it = |&(_, offset): &(u64, usize)| {
            let words = &self.globals[offset..];
            words[0] == first
                && (ty == 0 || words[1] == ty)
                && words[id_at + 1..].iter().zip(operands).all(|(a, b)| a == b)
        };
        if let Some(&(_, offset)) = self.shared.find(hash, is_it) {
            return self.globals[offset + id_at];
        }
        self.shared.insert_unique(hash, (hash, self.globals.len()), |known| known.0);
        if ty == 0 { self.unique_type(op, operands) } else { self.unique_global(op, ty, operands) }
    }

    /// The scalar constant with these bits.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Id {
        match ty {
            Type::U32 => self.const_u32(bits as u32),
            Type::BOOL => self.shared_constant(if bits == 0 { S::ConstantFalse } else { S::ConstantTrue }, ty, &[]),
            Type::U64 | Type::F64 => self.shared_constant(S::Constant, ty, &[bits as u32, (bits >> 32) as u32]),
            _ => self.shared_constant(S::Constant, ty, &[bits as u32]),
        }
    }

    #[inline]
    pub fn const_u32(&mut self, value: u32) -> Id {
        let known = self.small.get(value as usize).copied().unwrap_or(0);
        if known != 0 { known } else { self.declare_u32(value) }
    }

    fn declare_u32(&mut self, value: u32) -> Id {
        let id = self.shared_constant(S::Constant, Type::U32, &[value]);
        self.small.get_mut(value as usize).into_iter().for_each(|known| *known = id);
        id
    }

    /// A global variable, which joins the entry point's interface.
    pub fn variable(&mut self, class: StorageClass, pointee: impl TypeRef) -> Id {
        self.initialised(class, pointee, &[])
    }

    /// The same, starting as the one constant in `first`, if there is one.
    pub fn initialised(&mut self, class: StorageClass, pointee: impl TypeRef, first: &[Id]) -> Id {
        let (pointer, id) = (self.pointer(class, pointee), self.fresh());
        put(&mut self.globals, S::Variable, [pointer, id, class as u32], first);
        self.interface.push(id);
        id
    }

    /// A variable of the entry point.
    pub fn local(&mut self, pointee: impl TypeRef) -> Id {
        let (pointer, id) = (self.pointer(StorageClass::Function, pointee), self.fresh());
        put(&mut self.locals, S::Variable, [pointer, id, StorageClass::Function as u32], &[]);
        id
    }

    /// The one variable for a built-in, decorated `Flat` if `flat`.
    pub fn builtin(&mut self, builtin: BuiltIn, class: StorageClass, pointee: impl TypeRef, flat: bool) -> Id {
        if let Some(&(_, id)) = self.builtins.iter().find(|known| known.0 == builtin) {
            return id;
        }
        let id = self.variable(class, pointee);
        self.decorate(id, Decoration::BuiltIn, &[builtin as u32]);
        if flat {
            self.decorate(id, Decoration::Flat, &[]);
        }
        self.builtins.push((builtin, id));
        id
    }

    /// Has `write` add to the start of the entry point, whose results all of its blocks can use.
    pub fn at_start(&mut self, write: impl FnOnce(&mut Self) -> Id) -> Id {
        std::mem::swap(&mut self.code, &mut self.prologue);
        let id = write(self);
        std::mem::swap(&mut self.code, &mut self.prologue);
        id
    }

    /// An instruction with a result.
    #[inline(always)]
    pub fn op(&mut self, op: S, ty: impl TypeRef, operands: &[u32]) -> Id {
        let (ty, id) = (self.ty(ty), self.fresh());
        put(&mut self.code, op, [ty, id], operands);
        id
    }

    /// An instruction without a result.
    #[inline(always)]
    pub fn effect(&mut self, op: S, operands: &[u32]) {
        put(&mut self.code, op, [], operands);
    }

    /// An instruction of `GLSL.std.450`.
    #[inline(always)]
    pub fn glsl(&mut self, op: Glsl, ty: impl TypeRef, operands: &[Id]) -> Id {
        let (ty, id) = (self.ty(ty), self.fresh());
        self.uses_glsl = true;
        put(&mut self.code, S::ExtInst, [ty, id, GLSL, op as u32], operands);
        id
    }

    /// Forbids contracting and reordering the float instruction `id`.
    #[inline]
    pub fn precise(&mut self, id: Id) -> Id {
        if self.decorates_floats {
            self.decorate(id, Decoration::NoContraction, &[]);
        }
        id
    }

    /// Float arithmetic that is computed as it is written.
    #[inline]
    pub fn arithmetic(&mut self, op: S, ty: Type, a: Id, b: Id) -> Id {
        let id = self.op(op, ty, &[a, b]);
        self.precise(id)
    }

    /// An integer instruction whose second operand is a 32-bit constant.
    pub fn op_imm(&mut self, op: S, ty: Type, a: Id, b: u32) -> Id {
        let b = self.const_u32(b);
        self.op(op, ty, &[a, b])
    }

    /// A 32-bit variable of the entry point that starts as 0.
    pub fn zeroed_local(&mut self, ty: Type) -> Id {
        let (pointer, zero, id) = (self.pointer(StorageClass::Function, ty), self.constant(ty, 0), self.fresh());
        put(&mut self.locals, S::Variable, [pointer, id, StorageClass::Function as u32, zero], &[]);
        id
    }

    /// Begins a block.
    #[inline]
    pub fn label(&mut self, label: Id) {
        self.effect(S::Label, &[label]);
        self.block = label;
    }

    /// Ends the block with a branch or the like.
    #[inline]
    pub fn terminate(&mut self, op: S, operands: &[u32]) {
        self.effect(op, operands);
        self.block = 0;
    }

    /// Calls a function, which `body` writes from its parameters on the first call with this key. The body may not
    /// use values of the program. It returns the result, which is ignored for [`Type::VOID`].
    pub fn call<const N: usize>(
        &mut self,
        key: HelperKey,
        result: Type,
        arguments: [(Type, Id); N],
        body: impl FnOnce(&mut Self, [Id; N]) -> Id,
    ) -> Id {
        let function = match self.helpers.iter().find(|known| known.0 == key) {
            Some(&(_, id)) => id,
            None => {
                let id = self.function(result, arguments.map(|argument| argument.0), body);
                self.helpers.push((key, id));
                id
            }
        };
        let (ty, id) = (self.ty(result), self.fresh());
        put(&mut self.code, S::FunctionCall, [ty, id, function], &arguments.map(|argument| argument.1));
        id
    }

    fn function<const N: usize>(
        &mut self,
        result: Type,
        parameters: [Type; N],
        body: impl FnOnce(&mut Self, [Id; N]) -> Id,
    ) -> Id {
        let (start, block) = (self.code.len(), self.block);
        let types: SmallVec<Id, 8> = std::iter::once(result).chain(parameters).map(|ty| self.ty(ty)).collect();
        let signature = self.shared_type(S::TypeFunction, &types);
        let id = self.op(S::Function, result, &[spirv::FunctionControl::INLINE.bits(), signature]);
        let parameters = parameters.map(|ty| self.op(S::FunctionParameter, ty, &[]));
        let label = self.fresh();
        self.label(label);
        match body(self, parameters) {
            _ if result == Type::VOID => self.effect(S::Return, &[]),
            value => self.effect(S::ReturnValue, &[value]),
        }
        self.effect(S::FunctionEnd, &[]);
        self.functions.extend_from_slice(&self.code[start..]);
        self.code.truncate(start);
        self.block = block;
        id
    }

    /// Joins the sections, with `code` as the entry point's body.
    pub fn finish(&mut self, model: ExecutionModel, minor_version: u32) -> Vec<u32> {
        let void = self.ty(Type::VOID);
        let signature = self.shared_type(S::TypeFunction, &[void]);
        let sections = [&self.modes, &self.strings, &self.decorations, &self.globals, &self.functions];
        let listed = 2 * self.capabilities.len() + 12 * self.extensions.len() + self.interface.len();
        let written = sections.iter().map(|section| section.len()).sum::<usize>();
        let written = written + self.locals.len() + self.prologue.len() + self.code.len();
        let mut words = Vec::with_capacity(32 + listed + written);
        words.extend([spirv::MAGIC_NUMBER, 1 << 16 | minor_version << 8, 0, self.bound, 0]);
        for &capability in &self.capabilities {
            put(&mut words, S::Capability, [capability as u32], &[]);
        }
        for name in &self.extensions {
            put(&mut words, S::Extension, [], &string(name));
        }
        if self.uses_glsl {
            put(&mut words, S::ExtInstImport, [GLSL], &string("GLSL.std.450"));
        }
        words.extend_from_slice(&self.imports);
        let physical = self.capabilities.contains(&Capability::PhysicalStorageBufferAddresses);
        let addressing = if physical { AddressingModel::PhysicalStorageBuffer64 } else { AddressingModel::Logical };
        put(&mut words, S::MemoryModel, [addressing as u32, MemoryModel::GLSL450 as u32], &[]);
        put(&mut words, S::EntryPoint, [model as u32, MAIN, u32::from_le_bytes(*b"main"), 0], &self.interface);
        for section in sections {
            words.extend_from_slice(section);
        }
        put(&mut words, S::Function, [void, MAIN, 0, signature], &[]);
        put(&mut words, S::Label, [ENTRY], &[]);
        words.extend_from_slice(&self.locals);
        words.extend_from_slice(&self.prologue);
        words.extend_from_slice(&self.code);
        put(&mut words, S::FunctionEnd, [], &[]);
        words
    }
}
