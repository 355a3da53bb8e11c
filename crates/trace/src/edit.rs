//! Additions to a module, gathered section by section and spliced in at the end. Existing ids keep their numbers.

use rustc_hash::FxHashMap;
use spirv::{Decoration, Op, StorageClass};

use crate::error::{Error, Result};
use crate::module::{BOUND, HEADER, MAX_BOUND, Module, TOO_MANY_IDS};

const MAX_OPERANDS: usize = 0xfffe;
/// Work for each entry point can repeat that for another, so their number is bounded.
const MAX_ENTRY_POINTS: usize = 1024;

/// Appends an instruction whose operands are `head` and `tail`, few enough to fit.
fn put(out: &mut Vec<u32>, op: Op, head: &[u32], tail: &[u32]) {
    out.push(((1 + head.len() + tail.len()) as u32) << 16 | op as u32);
    out.extend_from_slice(head);
    out.extend_from_slice(tail);
}

/// Appends an instruction whose length depends on the input.
pub(crate) fn put_long(out: &mut Vec<u32>, op: Op, head: &[u32], tail: &[u32]) -> Result<()> {
    if head.len() + tail.len() > MAX_OPERANDS {
        return Err(Error::TooLarge("65,535 words in an instruction"));
    }
    put(out, op, head, tail);
    Ok(())
}

/// A function that takes the place of an entry point's own, and calls it.
pub(crate) struct Wrapper {
    pub function: u32,
    /// Variables to add to the interface.
    pub interface: Vec<u32>,
}

pub(crate) struct Editor<'a> {
    pub module: &'a Module<'a>,
    next_id: u32,
    pub annotations: Vec<u32>,
    globals: Vec<u32>,
    /// Every function of the result.
    pub code: Vec<u32>,
    /// Types of up to two operands, the module's own included: SPIR-V forbids declaring most of them twice.
    types: FxHashMap<(Op, [Option<u32>; 2]), u32>,
    constants: FxHashMap<u32, u32>,
    pub void: u32,
    pub bool: u32,
    pub uint: u32,
}

impl<'a> Editor<'a> {
    pub fn new(module: &'a Module<'a>) -> Result<Self> {
        if module.entries.is_empty() {
            return Err(Error::NoEntryPoint);
        }
        if module.entries.len() > MAX_ENTRY_POINTS {
            return Err(Error::TooLarge("1,024 entry points"));
        }
        for entry in &module.entries {
            let function = module.defined_by(entry.function, Op::Function);
            function.ok_or(entry.inst.bad_operand(entry.function, "a function"))?;
        }
        // A pointer type may carry a stride, so those are always declared afresh.
        let shared = module.insts(module.globals.clone()).filter(|inst| {
            inst.words.len() <= 4
                && matches!(
                    inst.op,
                    Op::TypeVoid | Op::TypeBool | Op::TypeInt | Op::TypeFloat | Op::TypeVector | Op::TypeFunction
                )
        });
        let mut editor = Self {
            module,
            next_id: module.words[BOUND],
            annotations: Vec::new(),
            globals: Vec::new(),
            code: Vec::with_capacity(module.words.len() * 3),
            types: shared.filter_map(|inst| Some(((inst.op, [inst.get(1), inst.get(2)]), inst.get(0)?))).collect(),
            constants: FxHashMap::default(),
            void: 0,
            bool: 0,
            uint: 0,
        };
        editor.void = editor.ty(Op::TypeVoid, &[]);
        editor.bool = editor.ty(Op::TypeBool, &[]);
        editor.uint = editor.ty(Op::TypeInt, &[32, 0]);
        Ok(editor)
    }

    pub fn id(&mut self) -> u32 {
        self.next_id += 1;
        self.next_id - 1
    }

    /// Called between pieces of bounded size, this stops a module from growing without end.
    pub fn check_size(&self) -> Result<()> {
        if self.next_id > MAX_BOUND { Err(TOO_MANY_IDS) } else { Ok(()) }
    }

    /// The type with these operands, of which there are two at most.
    pub fn ty(&mut self, op: Op, operands: &[u32]) -> u32 {
        let key = (op, [operands.first().copied(), operands.get(1).copied()]);
        self.types.get(&key).copied().unwrap_or_else(|| {
            let id = self.new_type(op, operands);
            self.types.insert(key, id);
            id
        })
    }

    pub fn new_type(&mut self, op: Op, operands: &[u32]) -> u32 {
        let id = self.id();
        put(&mut self.globals, op, &[id], operands);
        id
    }

    /// A vector of `element`, or `element` itself for a length of 1.
    pub fn vector(&mut self, element: u32, length: u32) -> u32 {
        if length == 1 { element } else { self.ty(Op::TypeVector, &[element, length]) }
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: u32) -> u32 {
        self.ty(Op::TypePointer, &[class as u32, pointee])
    }

    pub fn constant(&mut self, value: u32) -> u32 {
        self.constants.get(&value).copied().unwrap_or_else(|| {
            let id = self.id();
            put(&mut self.globals, Op::Constant, &[self.uint, id], &[value]);
            self.constants.insert(value, id);
            id
        })
    }

    pub fn variable(&mut self, class: StorageClass, ty: u32) -> u32 {
        let (pointer, id) = (self.pointer(class, ty), self.id());
        put(&mut self.globals, Op::Variable, &[pointer, id], &[class as u32]);
        id
    }

    pub fn decorate(&mut self, id: u32, decoration: Decoration, operands: &[u32]) {
        put(&mut self.annotations, Op::Decorate, &[id, decoration as u32], operands);
    }

    pub fn place_member(&mut self, ty: u32, member: u32, offset: u32) {
        put(&mut self.annotations, Op::MemberDecorate, &[ty, member, Decoration::Offset as u32], &[offset]);
    }

    /// Emits an instruction that has no result.
    pub fn emit(&mut self, op: Op, operands: &[u32]) {
        put(&mut self.code, op, &[], operands);
    }

    /// Emits an instruction and returns its result.
    pub fn value(&mut self, op: Op, ty: u32, operands: &[u32]) -> u32 {
        let id = self.id();
        put(&mut self.code, op, &[ty, id], operands);
        id
    }

    pub fn call(&mut self, function_and_arguments: &[u32]) {
        self.value(Op::FunctionCall, self.void, function_and_arguments);
    }

    /// Emits the function `id`, which returns nothing. `body` gets the parameter, or 0 if there is none.
    pub fn function<T>(&mut self, id: u32, parameter: Option<u32>, body: impl FnOnce(&mut Self, u32) -> T) -> T {
        let signature: Vec<u32> = [self.void].into_iter().chain(parameter).collect();
        let signature = self.ty(Op::TypeFunction, &signature);
        self.emit(Op::Function, &[self.void, id, 0, signature]);
        let parameter = parameter.map_or(0, |ty| self.value(Op::FunctionParameter, ty, &[]));
        let label = self.id();
        self.emit(Op::Label, &[label]);
        let result = body(self, parameter);
        self.emit(Op::Return, &[]);
        self.emit(Op::FunctionEnd, &[]);
        result
    }

    /// Emits an `if` without an `else`.
    pub fn when<T>(&mut self, condition: u32, body: impl FnOnce(&mut Self) -> T) -> T {
        let (then, merge) = (self.id(), self.id());
        self.emit(Op::SelectionMerge, &[merge, 0]);
        self.emit(Op::BranchConditional, &[condition, then, merge]);
        self.emit(Op::Label, &[then]);
        let result = body(self);
        self.emit(Op::Branch, &[merge]);
        self.emit(Op::Label, &[merge]);
        result
    }

    /// Emits an `if` and its `else`: `arm` is told which of them to write.
    pub fn either(&mut self, condition: u32, mut arm: impl FnMut(&mut Self, bool)) {
        let (then, other, merge) = (self.id(), self.id(), self.id());
        self.emit(Op::SelectionMerge, &[merge, 0]);
        self.emit(Op::BranchConditional, &[condition, then, other]);
        for label in [then, other] {
            self.emit(Op::Label, &[label]);
            arm(self, label == then);
            self.emit(Op::Branch, &[merge]);
        }
        self.emit(Op::Label, &[merge]);
    }

    /// The new module, in which each entry point has its wrapper.
    pub fn finish(self, wrappers: &[Wrapper]) -> Result<Vec<u32>> {
        self.check_size()?;
        let module = self.module;
        let added = self.annotations.len() + self.globals.len() + self.code.len();
        let mut out = Vec::with_capacity(module.globals.end + added + 64);
        out.extend_from_slice(&module.words[..HEADER]);
        out[BOUND] = self.next_id;
        for inst in module.insts(HEADER..module.globals.start) {
            match inst.op {
                Op::EntryPoint if inst.at == module.entries[0].inst.at => put_entry_points(&mut out, module, wrappers)?,
                Op::EntryPoint | Op::ExecutionMode | Op::ExecutionModeId => {}
                _ => out.extend_from_slice(inst.words),
            }
        }
        for section in [&self.annotations, &module.words[module.globals.clone()], &self.globals, &self.code] {
            out.extend_from_slice(section);
        }
        Ok(out)
    }
}

fn put_entry_points(out: &mut Vec<u32>, module: &Module, wrappers: &[Wrapper]) -> Result<()> {
    for (entry, wrapper) in module.entries.iter().zip(wrappers) {
        let start = out.len();
        put_long(out, Op::EntryPoint, entry.inst.rest(0), &wrapper.interface)?;
        out[start + 2] = wrapper.function;
    }
    let limit = out.len() + module.words.len() + (1 << 20);
    for (entry, wrapper) in module.entries.iter().zip(wrappers) {
        for mode in module.modes.get(&entry.function).into_iter().flatten() {
            put(out, mode.op, &[wrapper.function], mode.rest(1));
        }
        if out.len() > limit {
            return Err(Error::TooLarge("4 MiB of execution modes shared between entry points"));
        }
    }
    Ok(())
}
