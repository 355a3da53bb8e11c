//! Probes as `NonSemantic.Shader.DebugInfo.100`: a line for each guest instruction, and a variable for each register.
//!
//! The guest's functions all lie in `main`, so each is described as inlined at its first call.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use spirv::Op as S;
use wavelift_ir::Value;
use wavelift_ir::probe::{Probe, Source};
use wavelift_isa::Operand;

use crate::module::{Id, MAIN, Type, put, string};
use crate::writer::Writer;

/// The bytes of source text in one `OpString`, well below what an instruction can hold.
const CHUNK: usize = 1 << 17;
/// The words of a `DebugLine`.
const LINE_WORDS: usize = 10;

/// The instructions that are used, by their numbers in the set.
#[derive(Clone, Copy)]
enum Debug {
    CompilationUnit = 1,
    TypeBasic = 2,
    TypeFunction = 8,
    Function = 20,
    Scope = 23,
    InlinedAt = 25,
    LocalVariable = 26,
    Declare = 28,
    Expression = 31,
    Source = 35,
    FunctionDefinition = 101,
    SourceContinued = 102,
    Line = 103,
    EntryPoint = 107,
}

/// How a variable shows its register, with the set's number for that encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum View {
    Float = 3,
    Unsigned = 6,
}

/// What has been declared.
#[derive(Debug, Default)]
pub struct DebugInfo {
    set: Id,
    file: Id,
    expression: Id,
    types: BTreeMap<View, Id>,
    /// By function: the operands of its `DebugScope`.
    scopes: Vec<Vec<Id>>,
    /// By register, slice and view.
    variables: BTreeMap<(Operand, u8, View), Id>,
    /// The variables that each function has declared.
    declared: BTreeSet<(u32, Id)>,
    /// The line and the function of the last step.
    place: (u32, u32),
    /// By slice: the mask that `exec` was last given, and in which block.
    exec: BTreeMap<u8, (Value, Id)>,
}

impl Writer<'_> {
    fn debug_string(&mut self, text: &str) -> Id {
        let id = self.fresh();
        put(&mut self.module.strings, S::String, [id], &string(text));
        id
    }

    fn debug_global(&mut self, what: Debug, operands: &[Id]) -> Id {
        let operands = [&[self.debugger.info.set, what as u32], operands].concat();
        self.module.unique_global(S::ExtInst, Type::VOID, &operands)
    }

    fn debug_local(&mut self, what: Debug, operands: &[Id]) {
        let operands = [&[self.debugger.info.set, what as u32], operands].concat();
        self.module.op(S::ExtInst, Type::VOID, &operands);
    }

    fn numbers<const N: usize>(&mut self, values: [u32; N]) -> [Id; N] {
        values.map(|value| self.const_u32(value))
    }

    /// Declares the source and its functions.
    fn begin_debug_info(&mut self, source: &Source) {
        if !self.host.vulkan_1_3 {
            self.extension("SPV_KHR_non_semantic_info");
        }
        self.debugger.info.set = self.fresh();
        put(
            &mut self.module.imports,
            S::ExtInstImport,
            [self.debugger.info.set],
            &string("NonSemantic.Shader.DebugInfo.100"),
        );
        let name = self.debug_string(&format!("{}.s", self.state.stage.name()));
        for start in (0..source.text.len()).step_by(CHUNK) {
            // A disassembly is ASCII, so it can be cut anywhere.
            let text = self.debug_string(&source.text[start..source.text.len().min(start + CHUNK)]);
            match start {
                0 => self.debugger.info.file = self.debug_global(Debug::Source, &[name, text]),
                _ => _ = self.debug_global(Debug::SourceContinued, &[text]),
            }
        }
        let (file, void) = (self.debugger.info.file, self.ty(Type::VOID));
        let [none, version, dwarf, public, bits] = self.numbers([0, 100, 4, 3, 32]);
        let unit = self.debug_global(Debug::CompilationUnit, &[version, dwarf, file, none]);
        let signature = self.debug_global(Debug::TypeFunction, &[public, void]);
        for (view, name) in [(View::Unsigned, "uint"), (View::Float, "float")] {
            let operands = [self.debug_string(name), bits, self.const_u32(view as u32), none];
            let ty = self.debug_global(Debug::TypeBasic, &operands);
            self.debugger.info.types.insert(view, ty);
        }
        self.debugger.info.expression = self.debug_global(Debug::Expression, &[]);
        for function in &source.functions {
            let (name, [line, called_at]) =
                (self.debug_string(&function.name), self.numbers([function.line, function.called_at]));
            let operands = [name, signature, file, line, none, unit, name, public, line];
            let mut scope = vec![self.debug_global(Debug::Function, &operands)];
            if let Some(main) = self.debugger.info.scopes.first().map(|scope| scope[0]) {
                scope.push(self.debug_global(Debug::InlinedAt, &[called_at, main]));
            }
            self.debugger.info.scopes.push(scope);
        }
        let operands = [self.debugger.info.scopes[0][0], unit, self.debug_string("wavelift"), self.debug_string("")];
        self.debug_global(Debug::EntryPoint, &operands);
        self.start_line((source.functions[0].line, 0));
    }

    fn start_line(&mut self, (line, function): (u32, u32)) {
        self.debugger.info.place = (line, function);
        self.debug_local(Debug::Scope, &self.debugger.info.scopes[function as usize].clone());
        let [line, column] = self.numbers([line, 0]);
        self.debug_local(Debug::Line, &[self.debugger.info.file, line, line, column, column]);
    }

    /// The variable for a register, which is declared in the present function if it is not yet.
    fn register_variable(&mut self, register: Operand, slice: u8, view: View) -> Id {
        let ty = if view == View::Float { Type::F32 } else { Type::U32 };
        let variable = *self
            .debugger
            .info
            .variables
            .entry((register, slice, view))
            .or_insert_with(|| self.module.zeroed_local(ty));
        let (line, function) = self.debugger.info.place;
        if self.debugger.info.declared.insert((function, variable)) {
            let mut name = match register {
                Operand::SCC => "scc".to_owned(),
                Operand::EXEC_LO => "exec".to_owned(),
                _ => register.display(1).to_string(),
            };
            name.extend((view == View::Float).then_some("_f"));
            name.extend((slice > 0).then(|| format!("_slice{slice}")));
            let (name, [line, column, is_local]) = (self.debug_string(&name), self.numbers([line, 0, 4]));
            let DebugInfo { file, types, scopes, .. } = &self.debugger.info;
            let operands = [name, types[&view], *file, line, column, scopes[function as usize][0], is_local];
            let local = self.debug_global(Debug::LocalVariable, &operands);
            self.debug_local(Debug::Declare, &[local, variable, self.debugger.info.expression]);
        }
        variable
    }

    /// Gives `exec` the lane's bit of `mask`.
    fn show_exec(&mut self, mask: Value, slice: u8) {
        if self.debugger.info.exec.insert(slice, (mask, self.block)) != Some((mask, self.block)) {
            let (active, [one, zero]) = (self.bool(mask), self.numbers([1, 0]));
            let bit = self.op(S::Select, Type::U32, &[active, one, zero]);
            let variable = self.register_variable(Operand::EXEC_LO, slice, View::Unsigned);
            self.effect(S::Store, &[variable, bit]);
        }
    }

    /// Writes the probe `at` as a line, or as a store to a variable.
    pub fn describe(&mut self, source: &Source, at: Value) {
        if self.debugger.info.set == 0 {
            self.begin_debug_info(source);
        }
        let (func, slice) = (self.func, self.func[at].aux);
        let (mask, value) = (func.args(at)[1], func.args(at)[2]);
        let register = match Probe::of(func[at].imm()) {
            Probe::Step => return self.start_line(source.places[func.notes[at.index()].origin as usize]),
            Probe::Input(code) | Probe::Write(code) | Probe::Mask(code, false) => Operand(code),
            Probe::Launch { .. } | Probe::Mask(_, true) => return,
        };
        self.show_exec(mask, slice);
        if matches!(register, Operand::EXEC_LO | Operand::EXEC_HI) {
            return;
        }
        let (variable, mut bits) = (self.register_variable(register, slice, View::Unsigned), self.uint(value));
        if mask != Value::TRUE {
            let (active, old) = (self.bool(mask), self.op(S::Load, Type::U32, &[variable]));
            bits = self.op(S::Select, Type::U32, &[active, bits, old]);
        }
        self.effect(S::Store, &[variable, bits]);
        if register.is_vgpr() {
            let (variable, float) =
                (self.register_variable(register, slice, View::Float), self.op(S::Bitcast, Type::F32, &[bits]));
            self.effect(S::Store, &[variable, float]);
        }
    }

    /// A scope and a line end with their block, so each block repeats the last ones after its phis.
    #[cold]
    pub fn finish_debug_info(&mut self, source: &Source) {
        if self.debugger.info.set == 0 {
            self.begin_debug_info(source);
        }
        let code = mem::take(&mut self.module.code);
        self.start_line((source.functions[0].line, 0));
        self.debug_local(Debug::FunctionDefinition, &[self.debugger.info.scopes[0][0], MAIN]);
        let (mut rest, mut last, mut is_new_block) = (&code[..], [&code[..0]; 2], false);
        while let Some(inst) = rest.first().and_then(|&first| rest.split_off(..first as usize >> 16)) {
            let is = |op: S| inst[0] & 0xffff == op as u32;
            if is(S::ExtInst) && inst[3..5] == [self.debugger.info.set, Debug::Scope as u32] {
                (last, is_new_block) = ([&inst[5..], &rest[5..LINE_WORDS]], false);
            } else if !is(S::Phi) && mem::replace(&mut is_new_block, is(S::Label)) && !last[0].is_empty() {
                self.debug_local(Debug::Scope, last[0]);
                self.debug_local(Debug::Line, last[1]);
            }
            self.module.code.extend_from_slice(inst);
        }
    }
}
