//! An invocation's place in its workgroup, subgroup and quad, and what it shares with the others there.

use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, MemorySemantics, Op as S, Scope, StorageClass};
use wavelift_ir::reduce::Combiner;
use wavelift_ir::{Op, Traits, Value};
use wavelift_isa::state::{ComputeState, Stage};
use wavelift_lower::{Feature, Plan};

use crate::module::{Id, Type};
use crate::values::Kind;
use crate::writer::Writer;

impl Writer<'_> {
    pub fn declare_workgroup_size(&mut self) {
        self.module.execution_mode(ExecutionMode::LocalSize, &self.program.local_size.unwrap_or([1; 3]));
        if self.program.local_size.is_some() {
            return;
        }
        // The built-in overrides the execution mode, and unlike `LocalSizeId` needs no feature.
        self.workgroup_size = [0, 1, 2].map(|dimension| {
            let id = self.unique_global(S::SpecConstant, Type::U32, &[1]);
            self.decorate(id, Decoration::SpecId, &[dimension]);
            id
        });
        let size = if self.program.plan == Plan::PerLane { self.workgroup_size } else { self.whole_waves() };
        let size = self.unique_global(S::SpecConstantComposite, Type::U32.vector(3), &size);
        self.decorate(size, Decoration::BuiltIn, &[BuiltIn::WorkgroupSize as u32]);
    }

    /// The host's workgroup under a wave plan, from the specialisation constants that give the guest's.
    fn whole_waves(&mut self) -> [Id; 3] {
        let ([x, y, z], wave) = (self.workgroup_size, self.state.wave_size.lanes());
        let [one, rest, lanes, span] =
            [1, wave - 1, wave, wave.min(self.host.subgroup_size)].map(|n| self.const_u32(n));
        let steps = [(S::IMul, y), (S::IMul, z), (S::IAdd, rest), (S::UDiv, lanes), (S::IMul, span)];
        let step =
            |so_far, (op, operand)| self.unique_global(S::SpecConstantOp, Type::U32, &[op as u32, so_far, operand]);
        [steps.into_iter().fold(x, step), one, one]
    }

    /// Declares a class of subgroup operations, which Vulkan promises only for compute.
    fn use_subgroup(&mut self, capability: Capability) {
        self.capability(capability);
        if matches!(self.state.stage, Stage::Pixel(_)) {
            self.require(Feature::SubgroupFragment);
        }
    }

    /// Loads a built-in input.
    pub fn load_builtin(&mut self, builtin: BuiltIn, ty: Type) -> Id {
        let flat = matches!(self.state.stage, Stage::Pixel(_)) && matches!(ty.vector(1), Type::U32 | Type::I32);
        let variable = self.builtin(builtin, StorageClass::Input, ty, flat);
        self.op(S::Load, ty, &[variable])
    }

    pub fn launch_state(&mut self, at: Value) {
        let inst = &self.func[at];
        let id = match inst.op {
            Op::WorkgroupId | Op::LocalId => {
                let builtin = if inst.op == Op::LocalId { BuiltIn::LocalInvocationId } else { BuiltIn::WorkgroupId };
                let vector = self.load_builtin(builtin, Type::U32.vector(3));
                self.op(S::CompositeExtract, Type::U32, &[vector, inst.imm()])
            }
            Op::WorkgroupSize => match self.state.stage {
                Stage::Compute(ComputeState { workgroup_size: Some(size), .. }) => {
                    self.const_u32(size[inst.imm() as usize].into())
                }
                _ => self.workgroup_size[inst.imm() as usize],
            },
            Op::LocalIndex => self.load_builtin(BuiltIn::LocalInvocationIndex, Type::U32),
            op => {
                self.use_subgroup(Capability::GroupNonUniform);
                let builtin =
                    if op == Op::SubgroupId { BuiltIn::SubgroupId } else { BuiltIn::SubgroupLocalInvocationId };
                self.load_builtin(builtin, Type::U32)
            }
        };
        self.define(at, Kind::Uint, id);
    }

    pub fn subgroup(&mut self, at: Value) {
        let inst = &self.func[at];
        let [a, b, _] = inst.args;
        let scope = self.const_u32(Scope::Subgroup as u32);
        match inst.op {
            Op::SubgroupBallot => {
                self.use_subgroup(Capability::GroupNonUniformBallot);
                let a = self.bool(a);
                let ballot = self.op(S::GroupNonUniformBallot, Type::U32.vector(4), &[scope, a]);
                self.define_vector(at, Kind::Uint, ballot);
            }
            Op::SubgroupAny => {
                self.use_subgroup(Capability::GroupNonUniformVote);
                let a = self.bool(a);
                let id = self.op(S::GroupNonUniformAny, Type::BOOL, &[scope, a]);
                self.define(at, Kind::Uint, id);
            }
            op => {
                self.use_subgroup(Capability::GroupNonUniformShuffle);
                let kind = self.choice_kind(at, &[a]);
                let (op, lane) = match op {
                    Op::SubgroupShuffle => (S::GroupNonUniformShuffle, self.uint(b)),
                    _ => (S::GroupNonUniformShuffleXor, self.const_u32(inst.imm())),
                };
                let (ty, a) = (self.type_of(inst.ty, kind), self.operand(a, inst.ty, kind));
                let id = self.op(op, ty, &[scope, a, lane]);
                self.define(at, kind, id);
            }
        }
    }

    pub fn combine(&mut self, at: Value) {
        let (inst, (combiner, span)) = (&self.func[at], Combiner::split(self.func[at].imm()));
        self.use_subgroup(Capability::GroupNonUniformArithmetic);
        let op = match combiner.op() {
            Op::Add => S::GroupNonUniformIAdd,
            Op::Mul => S::GroupNonUniformIMul,
            Op::And => S::GroupNonUniformBitwiseAnd,
            Op::Or => S::GroupNonUniformBitwiseOr,
            Op::Xor => S::GroupNonUniformBitwiseXor,
            Op::MinU => S::GroupNonUniformUMin,
            Op::MaxU => S::GroupNonUniformUMax,
            Op::MinS => S::GroupNonUniformSMin,
            Op::MaxS => S::GroupNonUniformSMax,
            Op::FAdd => S::GroupNonUniformFAdd,
            Op::FMul => S::GroupNonUniformFMul,
            Op::FMin => S::GroupNonUniformFMin,
            _ => S::GroupNonUniformFMax,
        };
        let kind = if combiner.op().is(Traits::FLOAT) { Kind::Float } else { Kind::Uint };
        let (ty, term) = (self.type_of(inst.ty, kind), self.operand(inst.args[0], inst.ty, kind));
        let scope = self.const_u32(Scope::Subgroup as u32);
        let id = self.op(op, ty, &[scope, span as u32, term]);
        self.define(at, kind, id);
    }

    pub fn derivative(&mut self, at: Value) {
        let inst = &self.func[at];
        self.capability(Capability::DerivativeControl);
        let op = [S::DPdxFine, S::DPdyFine, S::DPdxCoarse, S::DPdyCoarse][inst.imm() as usize & 3];
        let a = self.float(inst.args[0]);
        let id = self.op(op, Type::F32, &[a]);
        self.define(at, Kind::Float, id);
    }

    /// A barrier with a vote. Rounds alternate between two flags, so none is cleared while a late wave still reads it.
    pub fn rendezvous(&mut self, at: Value) {
        let [_, vote, round] = self.func[at].args;
        let first = self.program.storage.votes.unwrap_or(0);
        let [zero, one, scope] = [0, 1, Scope::Workgroup as u32].map(|constant| self.const_u32(constant));
        let (vote, round) = (self.bool(vote), self.uint(round));
        let parity = self.op(S::BitwiseAnd, Type::U32, &[round, one]);
        let index = self.op_imm(S::IAdd, Type::U32, parity, first);
        let flag = self.shared_word(index);
        self.effect(S::AtomicStore, &[flag, scope, zero, zero]);
        self.barrier(Op::Barrier);
        self.when(vote, Type::VOID, |module| {
            module.effect(S::AtomicStore, &[flag, scope, zero, one]);
            0
        });
        self.barrier(Op::Barrier);
        let votes = self.op(S::Load, Type::U32, &[flag]);
        let any = self.op(S::INotEqual, Type::BOOL, &[votes, zero]);
        self.define(at, Kind::Uint, any);
    }

    pub fn barrier(&mut self, op: Op) {
        let (mut semantics, is_compute) =
            (MemorySemantics::ACQUIRE_RELEASE, matches!(self.state.stage, Stage::Compute(_)));
        semantics.set(MemorySemantics::WORKGROUP_MEMORY, is_compute);
        // Naming buffers and images is slow, and orders only coherent ones. Vulkan wants some memory to be named.
        let orders_all = self.program.storage.is_coherent || !is_compute;
        semantics.set(MemorySemantics::UNIFORM_MEMORY | MemorySemantics::IMAGE_MEMORY, orders_all);
        // Outside compute, a workgroup is one wave.
        let scope = if op == Op::Barrier && is_compute { Scope::Workgroup } else { Scope::Subgroup };
        if scope == Scope::Subgroup {
            self.use_subgroup(Capability::GroupNonUniform);
        }
        let runs_in_step = scope == Scope::Subgroup && self.host.llvmpipe;
        let (scope, semantics) = (self.const_u32(scope as u32), self.const_u32(semantics.bits()));
        if runs_in_step {
            return self.effect(S::MemoryBarrier, &[scope, semantics]);
        }
        self.effect(S::ControlBarrier, &[scope, scope, semantics]);
    }
}
