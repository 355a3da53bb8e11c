//! An uninstrumented copy of the functions, for the invocations that are not picked.
//!
//! Renumbering must tell ids from literals. A module with an instruction that is not listed here gets no copy, and
//! runs the instrumented code everywhere, with the same results.

use std::ops::Range;

use spirv::{ExecutionModel, MemoryAccess, Op};

use crate::edit::Editor;
use crate::module::{BOUND, HEADER, Inst, Module};

pub(super) struct Plain {
    /// The copy's id for each id of the module; 0 for one that they share.
    ids: Vec<u32>,
    /// No instruction involves other invocations, so neighbours may run different copies.
    pub solitary: bool,
}

impl Plain {
    pub fn id(&self, id: u32) -> u32 {
        self.ids.get(id as usize).copied().filter(|&copy| copy != 0).unwrap_or(id)
    }
}

/// Emits the copy, if it can be made and an entry point can use it.
pub(super) fn copy_functions(editor: &mut Editor) -> Option<Plain> {
    let module = editor.module;
    // Debug information describes one function, and stays with the original.
    let is_debug =
        |inst: &Inst| inst.op == Op::ExtInst && inst.get(2).is_some_and(|set| module.debug_sets.contains(&set));
    let code = || {
        let mut inside = false;
        module.code().filter(move |inst| {
            let keep = inside || inst.op == Op::Function;
            inside = keep && inst.op != Op::FunctionEnd;
            keep && !is_debug(inst)
        })
    };
    let solitary = code().all(|inst| !involves_neighbours(inst.op));
    let useful = module.entries.iter().any(|entry| match entry.model {
        Some(ExecutionModel::Vertex | ExecutionModel::Fragment) => solitary,
        model => model == Some(ExecutionModel::GLCompute),
    });
    let preamble = || module.insts(HEADER..module.globals.start);
    if !useful
        || code().any(|inst| literals(module, inst).is_none())
        || preamble().any(|inst| inst.op == Op::GroupDecorate)
    {
        return None;
    }

    let mut plain = Plain { ids: vec![0; module.words[BOUND] as usize], solitary };
    for inst in code() {
        let result = if inst.op == Op::Label { inst.get(0) } else { module.result_type(inst).and(inst.get(1)) };
        if let Some(copy) = result.and_then(|id| plain.ids.get_mut(id as usize)) {
            *copy = editor.id();
        }
    }
    for inst in code() {
        let literals = literals(module, inst)?;
        let is_literal = |index| match inst.op {
            Op::Switch => index >= 2 && (index - 2) % (literals.len() + 1) < literals.len(),
            _ => literals.contains(&index),
        };
        editor.code.push(inst.words[0]);
        let operands = inst.rest(0).iter().enumerate();
        editor.code.extend(operands.map(|(index, &word)| if is_literal(index) { word } else { plain.id(word) }));
    }
    for inst in preamble().filter(|inst| matches!(inst.op, Op::Decorate | Op::DecorateId | Op::DecorateString)) {
        if let Some(target) = inst.get(0).filter(|&target| plain.id(target) != target) {
            editor.annotations.extend([inst.words[0], plain.id(target)]);
            editor.annotations.extend_from_slice(inst.rest(1));
        }
    }
    Some(plain)
}

fn within(op: Op, first: Op, last: Op) -> bool {
    (first as u32..=last as u32).contains(&(op as u32))
}

/// Derivatives, subgroup operations and barriers, among the instructions that `literals` knows.
fn involves_neighbours(op: Op) -> bool {
    use Op::*;
    within(op, DPdx, FwidthCoarse)
        || within(op, GroupNonUniformElect, GroupNonUniformQuadSwap)
        || matches!(op, ImageSampleImplicitLod | ImageSampleDrefImplicitLod | ImageQueryLod | ControlBarrier)
        || matches!(op, ImageSampleProjImplicitLod | ImageSampleProjDrefImplicitLod | ImageGather | ImageDrefGather)
}

/// Which operands are literals. For a switch, those of the first case.
fn literals(module: &Module, inst: Inst) -> Option<Range<usize>> {
    use Op::*;
    let (none, one, from) = (0..0, |index| index..index + 1, |index| index..usize::MAX);
    // A mask, an alignment if it says so, then scopes.
    let memory =
        |index| index..index + 1 + usize::from(inst.get(index).unwrap_or(0) & MemoryAccess::ALIGNED.bits() != 0);
    Some(match inst.op {
        Line | SelectionMerge => from(1),
        LoopMerge => from(2),
        CompositeExtract | BranchConditional => from(3),
        CompositeInsert | VectorShuffle => from(4),
        Function | Variable => one(2),
        ArrayLength | ImageWrite => one(3),
        // Other sets may have literal operands, or involve neighbours.
        ExtInst if module.glsl_sets.contains(&inst.get(2)?) => one(3),
        Load => memory(3),
        Store => memory(2),
        CopyMemory if inst.get(2).is_none() => none,
        Switch => 2..2 + module.defined_by(module.type_of(inst.get(0)?)?, TypeInt)?.get(1)?.div_ceil(32) as usize,
        ImageSampleImplicitLod | ImageSampleExplicitLod | ImageSampleProjImplicitLod | ImageSampleProjExplicitLod => {
            one(4)
        }
        ImageFetch | ImageRead | SDot | UDot | SUDot => one(4),
        ImageSampleDrefImplicitLod | ImageSampleDrefExplicitLod | ImageGather | ImageDrefGather => one(5),
        ImageSampleProjDrefImplicitLod | ImageSampleProjDrefExplicitLod | SDotAccSat | UDotAccSat | SUDotAccSat => {
            one(5)
        }
        GroupNonUniformBallotBitCount => one(3),
        op if within(op, GroupNonUniformIAdd, GroupNonUniformLogicalXor) => one(3),
        Undef | NoLine | FunctionParameter | FunctionEnd | FunctionCall | ImageTexelPointer | AccessChain => none,
        InBoundsAccessChain | PtrAccessChain | VectorExtractDynamic | VectorInsertDynamic | CompositeConstruct => none,
        CopyObject | CopyLogical | Transpose | SampledImage | ControlBarrier | MemoryBarrier | Phi | Label => none,
        Branch | Kill | Return | ReturnValue | Unreachable | TerminateInvocation | DemoteToHelperInvocation => none,
        IsHelperInvocationEXT | AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT => none,
        op if within(op, Image, ConvertUToPtr) || within(op, Bitcast, FwidthCoarse) => none,
        op if within(op, AtomicLoad, AtomicXor) || within(op, GroupNonUniformElect, GroupNonUniformQuadSwap) => none,
        _ => return None,
    })
}
