//! From a wave program to the program of one host invocation.
//!
//! One forward pass through the builder. Each wave value becomes one host value, or one for each *slice* where an
//! invocation stands for several lanes; [`Lowering::operation`] rewrites one slice of one instruction.

mod control;
mod error;
mod graphics;
mod host;
mod images;
mod lanes;
mod memory;
mod phantom;
mod probe;
mod program;
mod reductions;
pub mod resources;
mod slices;

use smallvec::SmallVec;
use wavelift_ir::{Builder, Class, Func, Inst, Op, Traits, Ty, Value};
use wavelift_isa::state::{ShaderState, Stage};
use wavelift_wave::WaveProgram;

pub use error::{LowerCause, LowerError};
pub use graphics::{ColorTarget, DrawOptions, Graphics, Interface, Linkage, NumberType, Unclipped};
pub use host::{Feature, Features, Host};
pub use images::{Detail, ImageCall, STORAGE_FORMATS};
pub use memory::{Place, Space, Storage};
pub use program::{Plan, Program};

use control::Control;
use error::Lowered;
use resources::{Key, Layout, Resources};
use slices::{Geometry, Slices};

/// The most bindings of a module. Finding one takes a search.
const MAX_BINDINGS: usize = 4096;

/// Lowers shaders, reusing its memory from one to the next.
#[derive(Debug, Default)]
pub struct Lowerer {
    builder: Builder,
    slices: Slices,
    control: Control,
    program: Program,
    buffer_constants: Vec<u32>,
}

/// One shader being lowered.
pub(crate) struct Lowering<'a> {
    /// The host program so far.
    pub b: &'a mut Builder,
    /// What will go with it.
    pub program: &'a mut Program,
    /// The wave program.
    pub wave: &'a WaveProgram,
    pub state: &'a ShaderState,
    pub host: &'a Host,
    pub resources: &'a Resources,
    pub key: &'a Key,
    pub geometry: Geometry,
    /// The slice that is being lowered, below `geometry.slices`.
    pub slice: u32,
    /// By buffer slot: where its words start in the constants block.
    pub buffer_constants: &'a [u32],
    slices: &'a mut Slices,
    control: &'a mut Control,
}

impl Lowerer {
    /// The host program for `wave`. It lives until the next call.
    pub fn lower(
        &mut self,
        wave: &WaveProgram,
        state: &ShaderState,
        resources: &Resources,
        key: &Key,
        host: &Host,
        layout: &Layout,
    ) -> Result<&Program, LowerError> {
        if !resources.fits(key) {
            return Err(LowerError { pc: 0, cause: LowerCause::ForeignKey });
        }
        let geometry = Geometry::new(wave, state, host).map_err(|cause| LowerError { pc: 0, cause })?;
        let Self { builder: b, slices, control, program, buffer_constants } = self;
        std::mem::swap(&mut b.func, &mut program.func);
        b.reset(wave.func.insts.len() * geometry.slices as usize);
        program.plan = geometry.plan;
        program.source.clone_from(&wave.source);
        program.local_size = match &state.stage {
            Stage::Compute(compute) => compute.workgroup_size.map(|size| geometry.local_size(size.map(u32::from))),
            _ => None,
        };
        slices.reset(wave, geometry);
        control.reset();
        program.bindings.reset(layout, resources, key, buffer_constants);
        program.storage =
            Storage { writes: resources.writes, is_coherent: resources.communicates, ..Storage::default() };
        program.images.clear();
        // What is computed here rounds to nearest, and asks no more of the host's denormals than the guest does.
        b.float_mode = state.float_mode & 0x30 | 0xc0;
        Lowering {
            b,
            program,
            wave,
            state,
            host,
            resources,
            key,
            geometry,
            slice: 0,
            buffer_constants,
            slices,
            control,
        }
        .run()?;
        b.func.pcs.clone_from(&wave.func.pcs);
        std::mem::swap(&mut b.func, &mut program.func);
        if cfg!(debug_assertions)
            && let Err(error) = wavelift_ir::verify(&program.func)
        {
            panic!("{error}\n{}", program.func);
        }
        Ok(program)
    }
}

impl Lowering<'_> {
    fn run(&mut self) -> Result<(), LowerError> {
        let func = &self.wave.func;
        self.begin_graphics(&self.key.draw);
        // Constants have no position, so they are wanted even from arms that fold away.
        for value in func.values().filter(|&value| func[value].op == Op::Const) {
            let constant = self.b.constant(func[value].ty, func[value].bits());
            self.set(value, constant);
        }
        let (mut value, mut locksteps) = (Value(Value::FIXED), &self.wave.locksteps[..]);
        let is_whole = self.geometry.is_whole();
        while let Some(inst) = func.insts.get(value.index()) {
            self.b.origin = func.notes[value.index()].origin;
            while let [access, later @ ..] = locksteps
                && *access <= value
            {
                if *access == value {
                    self.synchronise(Op::Lockstep);
                }
                locksteps = later;
            }
            if is_whole && inst.class > Class::Draw && inst.op.is(Traits::ALU) {
                self.arithmetic(value, inst);
                value.0 += 1;
                continue;
            } else if inst.op.is(Traits::CONTROL) {
                self.check_size().map_err(|cause| LowerError { pc: func.pc(value), cause })?;
                value = self.control(value);
                continue;
            }
            self.instruction(value, inst).map_err(|cause| LowerError { pc: func.pc(value), cause })?;
            value.0 += 1;
        }
        self.finish_memory().map_err(|cause| LowerError { pc: 0, cause })
    }

    /// A barrier orders only the buffers and images that are coherent.
    fn order_memory(&mut self) {
        self.program.storage.is_coherent |= self.resources.writes && self.resources.has_fence;
    }

    /// Adds a `Barrier` or a `Lockstep`.
    fn synchronise(&mut self, op: Op) {
        if self.geometry.subgroup == 1 {
            return;
        }
        self.order_memory();
        let op = if self.geometry.plan == Plan::PerLane { Op::Barrier } else { op };
        self.b.add_inst(Inst::new(op, Ty::Void, &[Value::TRUE]));
    }

    #[inline]
    fn instruction(&mut self, value: Value, inst: &Inst) -> Lowered {
        match inst.op {
            Op::Const | Op::Lockstep | Op::Pin => {}
            _ if inst.class == Class::Draw && !self.resources.is_on_gpu(value) => {}
            _ if inst.class == Class::Draw
                && let Some(index) = self.resources.constant(value) =>
            {
                let constant = self.draw_constant(index);
                self.set(value, constant);
            }
            Op::Barrier => self.synchronise(Op::Barrier),
            // Only a shader that reads what other workgroups write can tell.
            Op::Fence if !self.resources.communicates => {}
            Op::Fence => _ = self.b.add_inst(*inst),
            _ if self.across_lanes(value, inst) => self.check_size()?,
            _ => self.each_slice(value, inst)?,
        }
        Ok(())
    }

    /// Lowers an ALU instruction where every value has width 1.
    #[inline(always)]
    fn arithmetic(&mut self, value: Value, inst: &Inst) {
        let args @ [a, b, c] = inst.args.map(|operand| self.single(operand));
        // Lifting has numbered it, and no rule rewrites float arithmetic that has a variable.
        let is_final = inst.op.is(Traits::FLOAT) && [a, b, c].into_iter().any(|arg| self.b[arg].class == Class::Lane);
        let result = match is_final {
            true => self.b.append(Inst { args, class: Class::Lane, ..*inst }, u32::MAX),
            false => self.b.add_inst(Inst { args, ..*inst }),
        };
        self.set(value, result);
    }

    /// Lowers an instruction whose lanes do not look at each other.
    fn each_slice(&mut self, value: Value, inst: &Inst) -> Lowered {
        let operands = self.wave.func.args(value);
        if self.geometry.is_whole() {
            let lowered: SmallVec<Value, 16> = operands.iter().map(|&operand| self.single(operand)).collect();
            let result = self.operation(value, inst, &lowered)?;
            self.set(value, result);
            return self.check_size();
        }
        let width = self.width_of(value, inst, operands);
        let (mut results, mut lowered) = (SmallVec::<Value, 8>::new(), SmallVec::<Value, 16>::new());
        for slice in 0..width {
            self.slice = slice;
            lowered.clear();
            lowered.extend(operands.iter().map(|&operand| self.part(operand, width, slice)));
            let result = match self.stand_in(inst, width, &lowered) {
                Some(result) => result,
                None => self.operation(value, inst, &lowered)?,
            };
            results.push(result);
        }
        self.slice = 0;
        self.set_parts(value, &results);
        self.check_size()
    }

    #[inline]
    fn check_size(&self) -> Lowered {
        if self.b.size() > Func::MAX_SIZE {
            return Err(LowerCause::Limit { what: "operations and operands", limit: Func::MAX_SIZE });
        } else if self.program.bindings.list.len() > MAX_BINDINGS {
            return Err(LowerCause::Limit { what: "bindings", limit: MAX_BINDINGS });
        }
        Ok(())
    }

    /// Lowers the present slice of the wave instruction `inst`, which is `value`. `args` are host values.
    fn operation(&mut self, value: Value, inst: &Inst, args: &[Value]) -> Lowered<Value> {
        Ok(match inst.op {
            Op::LocalId | Op::WaveId | Op::WaveCount | Op::LaneId | Op::Launched | Op::LaneBit | Op::WriteLane => {
                self.position(inst, args)
            }
            Op::Covered
            | Op::SystemValue
            | Op::Barycentric
            | Op::Attribute
            | Op::Interpolate
            | Op::Export
            | Op::Survive => self.stage_operation(value, inst, args)?,
            Op::Extract => self.b.extract(args[0], inst.imm()),
            Op::Probe => self.probe(value, inst, args),
            Op::WholeQuad => self.whole_quad(args[0]),
            Op::ImageSample
            | Op::ImageSampleQuad
            | Op::ImageLoad
            | Op::ImageStore
            | Op::ImageAtomic
            | Op::ImageClass => self.image_operation(value, inst, args),
            op if op.accesses_memory() => self.memory_operation(value, inst, args)?,
            op if op.is(Traits::ALU) || matches!(op, Op::WorkgroupId | Op::Derivative | Op::Rendezvous) => {
                if op == Op::Rendezvous {
                    self.program.storage.votes = Some(0);
                    self.order_memory();
                }
                let mut same = *inst;
                same.operands_mut().copy_from_slice(args);
                self.b.add_inst(same)
            }
            _ => return Err(LowerCause::Unsupported("this operation is not lowered")),
        })
    }
}
