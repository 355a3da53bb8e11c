//! One walk over the module's functions, which copies them and finds their steps.

use rustc_hash::FxHashMap;
use spirv::{GlslStd450Op, Op};

use super::recorder::{Operand, Recorder};
use crate::edit::Editor;
use crate::error::{Error, Result};
use crate::map::{Access, Kind, Line, Site, Type};
use crate::module::{Inst, Module};

// Instructions of the debug information sets.
const DEBUG_LOCAL_VARIABLE: u32 = 26;
const DEBUG_DECLARE: u32 = 28;
const DEBUG_VALUE: u32 = 29;
const DEBUG_SOURCE: u32 = 35;
const DEBUG_LINE: u32 = 103;
const DEBUG_NO_LINE: u32 = 104;

/// A pointer is followed back through this many instructions and indices, then named by its own id.
const MAX_PATH: usize = 32;

/// Emits the instrumented functions. Returns the strings that debug information gives as the names of ids.
pub(super) fn instrument<'a>(
    editor: &mut Editor<'a>,
    recorder: &mut Recorder<'a>,
    results: bool,
) -> Result<FxHashMap<u32, u32>> {
    let module = editor.module;
    let mut walk = Walk {
        module,
        editor,
        recorder,
        results,
        function: 0,
        parameters: Vec::new(),
        in_block: false,
        line: None,
        debug_names: FxHashMap::default(),
    };
    for inst in module.code() {
        walk.before(inst)?;
        walk.editor.code.extend_from_slice(inst.words);
        walk.after(inst)?;
    }
    Ok(walk.debug_names)
}

struct Walk<'w, 'a> {
    module: &'a Module<'a>,
    editor: &'w mut Editor<'a>,
    recorder: &'w mut Recorder<'a>,
    results: bool,
    function: u32,
    parameters: Vec<Operand>,
    in_block: bool,
    line: Option<Line>,
    debug_names: FxHashMap<u32, u32>,
}

fn ends_block(op: Op) -> bool {
    use Op::*;
    matches!(op, Branch | BranchConditional | Switch | Return | ReturnValue | Unreachable | Kill | TerminateInvocation)
        || matches!(op, IgnoreIntersectionKHR | TerminateRayKHR | EmitMeshTasksEXT)
}

/// Whether earlier steps must be written first: control may leave, or nothing may come between this and the branch.
/// `Nop` stands for an unknown instruction, which may do either.
fn needs_flush(op: Op) -> bool {
    use Op::*;
    ends_block(op)
        || matches!(op, SelectionMerge | LoopMerge | FunctionCall | DemoteToHelperInvocation | Nop)
        || matches!(op, ReportIntersectionKHR | IgnoreIntersectionNV | TerminateRayNV)
}

fn is_atomic_update(op: Op) -> bool {
    (Op::AtomicExchange as u32..=Op::AtomicXor as u32).contains(&(op as u32))
        || matches!(op, Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT)
}

impl Walk<'_, '_> {
    /// Whatever must precede `inst`.
    fn before(&mut self, inst: Inst) -> Result<()> {
        if !self.in_block {
            return Ok(());
        }
        match inst.op {
            Op::Return => self.step(Kind::Return, self.function, None),
            Op::ReturnValue => self.step(Kind::Return, self.function, Some(self.operand(inst, 0)?)),
            Op::Kill | Op::TerminateInvocation | Op::DemoteToHelperInvocation => {
                self.step(Kind::Discard, self.function, None);
            }
            // A terminator that is newer than this crate has ended the block, and flushed.
            Op::Label | Op::FunctionEnd if self.recorder.pending.is_empty() => self.in_block = false,
            Op::Label | Op::FunctionEnd => return Err(Error::Misplaced { at: inst.at }),
            _ => {}
        }
        // Phis and variables open a block, with lines and debug information among them.
        let may_open = matches!(inst.op, Op::Phi | Op::Variable | Op::UntypedVariableKHR | Op::Line | Op::NoLine)
            || matches!(inst.op, Op::ExtInst | Op::ExtInstWithForwardRefsKHR);
        if needs_flush(inst.op) || (self.recorder.is_full() && !may_open) {
            self.recorder.flush(self.editor)?;
        }
        Ok(())
    }

    /// Queues the steps that `inst` makes.
    fn after(&mut self, inst: Inst) -> Result<()> {
        match inst.op {
            Op::Line => self.set_line(Some(Line { file: inst.arg(0)?, number: inst.arg(1)? })),
            Op::NoLine => self.line = None,
            Op::Function => self.function = inst.arg(1)?,
            Op::FunctionParameter => self.parameters.push((inst.arg(1)?, inst.arg(0)?)),
            Op::FunctionEnd => self.parameters.clear(),
            Op::Label => self.enter_block(inst.arg(0)?),
            _ if !self.in_block => {}
            op if ends_block(op) => (self.in_block, self.line) = (false, None),
            Op::Store => self.store(Kind::Store, inst.arg(0)?, self.operand(inst, 1)?),
            Op::AtomicStore => self.store(Kind::Store, inst.arg(0)?, self.operand(inst, 3)?),
            Op::Variable if inst.get(3).is_some() => self.store(Kind::Store, inst.arg(1)?, self.operand(inst, 3)?),
            Op::CopyMemory => self.store_from(inst.arg(0)?, inst.arg(1)?, inst.rest(2)),
            Op::ImageWrite => {
                let (coordinate, texel) = (self.operand(inst, 1)?, self.operand(inst, 2)?);
                let image = inst.arg(0)?;
                let image = self.module.defined_by(image, Op::Load).and_then(|load| load.get(2)).unwrap_or(image);
                let mut place = self.place(image);
                self.index(&mut place, coordinate);
                self.store_at(Kind::Store, place, texel);
            }
            op if is_atomic_update(op) => self.store(Kind::Atomic, inst.arg(2)?, (inst.arg(1)?, inst.arg(0)?)),
            Op::ExtInst if self.module.debug_sets.contains(&inst.arg(2)?) => _ = self.debug_info(inst),
            _ => self.result(inst)?,
        }
        Ok(())
    }

    fn enter_block(&mut self, label: u32) {
        self.in_block = true;
        self.step(Kind::Block, label, None);
        for parameter in std::mem::take(&mut self.parameters) {
            self.step_if_readable(Kind::Argument, parameter.0, parameter);
        }
    }

    fn result(&mut self, inst: Inst) -> Result<()> {
        if self.results
            && inst.op != Op::Undef
            && let Some(ty) = self.module.result_type(inst)
        {
            self.step_if_readable(Kind::Result, inst.arg(1)?, (inst.arg(1)?, ty));
        }
        if inst.op == Op::ExtInst
            && self.module.glsl_sets.contains(&inst.arg(2)?)
            && [GlslStd450Op::Modf as u32, GlslStd450Op::Frexp as u32].contains(&inst.arg(3)?)
        {
            self.store_from(inst.arg(5)?, inst.arg(5)?, &[]);
        }
        Ok(())
    }

    /// Debug information that makes no sense is passed over, as a driver would.
    fn debug_info(&mut self, inst: Inst) -> Option<()> {
        let module = self.module;
        // The first operand of the instruction that this one's first operand names.
        let subject =
            |number| module.defined_by(inst.get(4)?, Op::ExtInst).filter(|def| def.get(3) == Some(number))?.get(4);
        match inst.get(3)? {
            DEBUG_LINE => {
                self.set_line(Some(Line { file: subject(DEBUG_SOURCE)?, number: module.constant(inst.get(5)?)? }));
            }
            DEBUG_NO_LINE => self.line = None,
            DEBUG_DECLARE => _ = self.debug_names.insert(inst.get(5)?, subject(DEBUG_LOCAL_VARIABLE)?),
            // What remains of a store to a whole local variable in optimised code.
            DEBUG_VALUE if inst.get(7).is_none() => {
                let (variable, value) = (inst.get(4)?, inst.get(5)?);
                module.definition(value).filter(|def| def.at < inst.at && def.op != Op::Undef)?;
                self.debug_names.insert(variable, subject(DEBUG_LOCAL_VARIABLE)?);
                self.step_if_readable(Kind::Store, variable, (value, module.type_of(value)?));
            }
            _ => {}
        }
        Some(())
    }

    /// A block takes the first line that follows its label.
    fn set_line(&mut self, line: Option<Line>) {
        self.line = line;
        let opening =
            |(site, _): &&mut (Site, usize)| site.line.is_none() && matches!(site.kind, Kind::Block | Kind::Argument);
        self.recorder.pending.iter_mut().rev().take_while(opening).for_each(|(site, _)| site.line = line);
    }

    fn operand(&self, inst: Inst, index: usize) -> Result<Operand> {
        let id = inst.arg(index)?;
        Ok((id, self.module.type_of(id).ok_or(inst.bad_operand(id, "a value"))?))
    }

    fn site(&self, kind: Kind, id: u32, path: Vec<Access>, value: Option<Operand>) -> Site {
        Site { kind, function: self.function, id, path, ty: value.map(|(_, ty)| ty), line: self.line }
    }

    fn step(&mut self, kind: Kind, id: u32, value: Option<Operand>) {
        self.recorder.push(self.site(kind, id, Vec::new(), value), value);
    }

    fn step_if_readable(&mut self, kind: Kind, id: u32, value: Operand) {
        if self.recorder.types.get(value.1).words != 0 {
            self.step(kind, id, Some(value));
        }
    }

    fn store(&mut self, kind: Kind, pointer: u32, value: Operand) {
        self.store_at(kind, self.place(pointer), value);
    }

    fn store_at(&mut self, kind: Kind, place: Place, value: Operand) {
        let site = self.site(kind, place.root, place.path, Some(value));
        self.recorder.push(site, place.indices.into_iter().chain([value]));
    }

    /// A store whose value is in memory alone. `access` are the memory operands of a copy.
    fn store_from(&mut self, target: u32, source: u32, access: &[u32]) {
        const ALIGNED: u32 = spirv::MemoryAccess::ALIGNED.bits();
        let ty = self.module.pointee(source).unwrap_or(0);
        let words = self.recorder.types.get(ty).words;
        // A load through a device address must state an alignment; no scalar needs less than this one.
        let aligned = access.iter().any(|&word| word & ALIGNED != 0);
        let operands = [source, ALIGNED, self.recorder.types.get(ty).widest_scalar];
        let operands = &operands[..if aligned { 3 } else { 1 }];
        let value = if words == 0 { 0 } else { self.editor.value(Op::Load, ty, operands) };
        self.store(Kind::Store, target, (value, ty));
    }

    /// Follows a pointer back through access chains to its variable.
    fn place(&self, pointer: u32) -> Place {
        let (mut root, mut chains, mut length) = (pointer, Vec::new(), 0);
        while let Some(def) = self.module.definition(root)
            && matches!(def.op, Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject | Op::ImageTexelPointer)
            && let Some(base) = def.get(2)
            && length + def.rest(2).len() <= MAX_PATH
        {
            length += def.rest(2).len();
            chains.push(def);
            root = base;
        }
        let mut place = Place { root, path: Vec::new(), indices: Vec::new() };
        for chain in chains.into_iter().rev() {
            let mut ty = chain.get(2).and_then(|base| self.module.pointee(base)).unwrap_or(0);
            // A texel pointer has a coordinate, then a sample number.
            for &index in chain.rest(3).iter().take(if chain.op == Op::ImageTexelPointer { 1 } else { MAX_PATH }) {
                let (shape, constant) = (&self.recorder.types.get(ty).ty, self.module.constant(index));
                match (shape, constant) {
                    (Type::Struct { members, .. }, Some(index)) if (index as usize) < members.len() => {
                        place.path.push(Access::Member { of: ty, index });
                    }
                    (_, Some(index)) if chain.op != Op::ImageTexelPointer => place.path.push(Access::Index(index)),
                    _ => self.index(&mut place, (index, self.module.type_of(index).unwrap_or(0))),
                }
                ty = shape.part(constant.unwrap_or(0)).unwrap_or(0);
            }
        }
        place
    }

    fn index(&self, place: &mut Place, index: Operand) {
        // No index is larger than a vector of four 64-bit numbers.
        if self.recorder.types.get(index.1).words <= 8 {
            place.path.push(Access::Dynamic(index.1));
            place.indices.push(index);
        }
    }
}

/// Where a store goes.
struct Place {
    root: u32,
    path: Vec<Access>,
    /// The values of the dynamic indices in `path`.
    indices: Vec<Operand>,
}
