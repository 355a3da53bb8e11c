//! The forward sweep, which hands each live instruction to the module that knows it.

use std::ops::{Deref, DerefMut};

use spirv::{Capability, ExecutionMode, ExecutionModel};
use wavelift_ir::{Func, Op, Traits, Value};
use wavelift_isa::state::{ShaderState, Stage};
use wavelift_lower::{Feature, Host, Plan, Program};

use crate::control::Flow;
use crate::float_controls::FloatUse;
use crate::graphics::Variables;
use crate::guard::Guard;
use crate::memory::Declared;
use crate::module::{Id, Module};
use crate::probe::Debugger;
use crate::values::Values;
use crate::{EmitError, Emitted, Emitter, live};

/// SPIR-V's universal limit on ids.
const MAX_BOUND: Id = 4_194_303;

/// The state of one module's emission. It dereferences to the [`Module`].
pub struct Writer<'a> {
    pub program: &'a Program,
    pub func: &'a Func,
    pub state: &'a ShaderState,
    pub host: &'a Host,
    pub module: &'a mut Module,
    pub values: &'a mut Values,
    pub flow: &'a mut Flow,
    pub guard: &'a mut Guard,
    pub floats: FloatUse,
    pub variables: Variables,
    /// The specialisation constants for the workgroup's size, where it has them.
    pub workgroup_size: [Id; 3],
    pub declared: &'a mut Declared,
    pub debugger: Debugger,
}

impl Deref for Writer<'_> {
    type Target = Module;

    #[inline]
    fn deref(&self) -> &Module {
        self.module
    }
}

impl DerefMut for Writer<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Module {
        self.module
    }
}

impl<'a> Writer<'a> {
    pub fn new(emitter: &'a mut Emitter, program: &'a Program, state: &'a ShaderState, host: &'a Host) -> Self {
        let Emitter { module, values, flow, guard, declared } = emitter;
        let func = &program.func;
        module.reset();
        module.decorates_floats = !host.has(Feature::FloatControls2);
        module.cannot_join = host.llvmpipe && host.subgroup_size == 16;
        values.reset(func);
        flow.reset(func);
        guard.reset();
        declared.reset(program);
        let (floats, variables, workgroup_size, debugger) = Default::default();
        Self {
            program,
            func,
            state,
            host,
            module,
            values,
            flow,
            guard,
            floats,
            variables,
            workgroup_size,
            declared,
            debugger,
        }
    }

    pub fn write(mut self) -> Result<Emitted, EmitError> {
        live::find(self.func, self.values, self.flow);
        self.flow.plan(self.func)?;
        let model = self.begin_stage();
        let mut at = self.next_live(Value(Value::FIXED));
        while at < self.func.next_value() {
            self.place(at)?;
            self.check_limits(at)?;
            at = self.next_live(Value(at.0 + 1));
        }
        if let Some(source) = &self.program.source {
            self.finish_debug_info(source);
        }
        let float_limits = self.float_controls();
        let words = self.module.finish(model, if self.host.vulkan_1_3 { 6 } else { 5 });
        Ok(Emitted { words, features: self.features, float_limits })
    }

    fn begin_stage(&mut self) -> ExecutionModel {
        if self.program.plan != Plan::PerLane && self.host.has(Feature::MaximalReconvergence) {
            self.require(Feature::MaximalReconvergence);
            self.extension("SPV_KHR_maximal_reconvergence");
            self.execution_mode(ExecutionMode::MaximallyReconvergesKHR, &[]);
        }
        match self.state.stage {
            Stage::Compute(_) => {
                self.declare_workgroup_size();
                self.clear_shared_zeros();
                ExecutionModel::GLCompute
            }
            Stage::Vertex(_) => {
                self.begin_vertex();
                ExecutionModel::Vertex
            }
            Stage::Pixel(_) => {
                // Without it, lavapipe leaves helper invocations out of its ballots.
                if self.program.plan != Plan::PerLane && self.host.has(Feature::QuadControl) {
                    self.capability(Capability::QuadControlKHR);
                    self.execution_mode(ExecutionMode::RequireFullQuadsKHR, &[]);
                }
                self.begin_pixel();
                ExecutionModel::Fragment
            }
        }
    }

    #[inline]
    fn check_limits(&self, at: Value) -> Result<(), EmitError> {
        let missing = self.features.without(self.host.features);
        if !missing.is_empty()
            && let Some(feature) = missing.iter().next()
        {
            return Err(EmitError::MissingFeature { at, feature });
        }
        // The margin is for the few ids that finishing takes.
        if self.bound > MAX_BOUND - 64 { Err(EmitError::TooLarge { at, what: "ids" }) } else { Ok(()) }
    }

    /// Writes a live instruction at the end of `code`. A masked one is already under its mask.
    #[inline]
    pub fn instruction(&mut self, at: Value) -> Result<(), EmitError> {
        let op = self.func[at].op;
        match op {
            _ if op.is(Traits::ALU) => self.alu(at),
            _ if op.is(Traits::CONTROL) => return self.control(at),
            Op::WorkgroupId | Op::LocalId | Op::LocalIndex | Op::WorkgroupSize | Op::SubgroupId | Op::SubgroupLane => {
                self.launch_state(at);
            }
            Op::SubgroupBallot | Op::SubgroupAny | Op::SubgroupShuffle | Op::SubgroupShuffleXor => self.subgroup(at),
            Op::SubgroupCombine => self.combine(at),
            Op::Covered | Op::SystemValue | Op::Barycentric | Op::Attribute => self.stage_input(at),
            Op::Export => self.export(at),
            Op::Discard => self.discard(),
            Op::Derivative => self.derivative(at),
            Op::Rendezvous => self.rendezvous(at),
            Op::Barrier | Op::Lockstep => self.barrier(op),
            Op::DrawConstant => self.draw_constant(at),
            Op::HostLoad | Op::HostStore | Op::HostAtomic => self.access(at),
            Op::Fence => self.fence(),
            Op::HostSample | Op::HostGather | Op::HostLod => self.sample(at),
            Op::HostImageRead | Op::HostImageWrite | Op::HostImageAtomic => self.texel(at),
            Op::HostImageSize => self.image_size(at),
            Op::FindDescriptor => self.find_descriptor(at),
            Op::Probe => self.probe(at),
            _ => return Err(EmitError::Unsupported { at, op }),
        }
        Ok(())
    }
}
