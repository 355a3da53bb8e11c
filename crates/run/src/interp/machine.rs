//! Runs one wave until it has to wait.

use wavelift_capture::Memory;
use wavelift_ir::{Inst, Op, Traits, Value};
use wavelift_isa::memory::GDS_BYTES;

use super::program::Program;
use super::wave::Wave;
use super::{Error, Fault};
use crate::texture::Nudge;

/// The loop iterations of a wave before the others get their turn.
const TURN: u32 = 1024;

/// What launches waves and takes their exports: a workgroup, a batch of vertices, or the quads of a triangle.
pub trait Stage {
    /// Executes `inst` if it is an input or an output of the stage, and says whether it was.
    fn operation(&mut self, wave: &mut Wave<'_>, value: Value, inst: &Inst) -> Result<bool, Fault>;
}

/// Why a wave stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// Its turn is over.
    Yielded,
    /// It has just executed this `Barrier` or `Rendezvous`.
    Waiting(Value),
    Ended,
}

/// What the waves of a shader share.
pub struct Machine<'a> {
    pub program: &'a Program<'a>,
    pub memory: &'a mut Memory,
    /// The present workgroup's LDS.
    pub lds: Vec<u8>,
    /// The global data share.
    pub gds: Vec<u8>,
    /// The work of the present workgroup: see `Options::step_limit`.
    pub steps: u64,
    /// Waves that have ended, for their memory.
    pub spare: Vec<Wave<'a>>,
    /// How a debugger moves the samples that it repeats.
    pub nudge: Option<Nudge>,
    /// Room for the values of phis.
    aside: Vec<u64>,
}

impl<'a> Machine<'a> {
    pub fn new(program: &'a Program<'a>, memory: &'a mut Memory, lds_bytes: u32) -> Self {
        Self {
            program,
            memory,
            lds: vec![0; lds_bytes as usize],
            gds: vec![0; GDS_BYTES as usize],
            steps: 0,
            spare: Vec::new(),
            nudge: None,
            aside: Vec::new(),
        }
    }

    /// Announces an access to guest memory, for a run that maps pages as it goes.
    #[inline]
    pub fn touch(&mut self, address: u64, length: u64) {
        if let Some(guest) = self.program.hooks.guest {
            self.memory.map_from(guest, address, length);
        }
    }

    /// Gives `wave` a turn.
    pub fn resume(&mut self, wave: &mut Wave<'_>, stage: &mut dyn Stage) -> Result<Pause, Error> {
        let (program, mut iterations) = (self.program, 0);
        let func = &program.func;
        loop {
            let value = wave.position;
            let inst = &func[value];
            wave.position.0 += 1;
            self.steps += wave.distinct_lanes(value) as u64;
            match inst.op {
                op if op.is(Traits::ALU) => wave.alu(func, value, inst),
                Op::Const | Op::Scope | Op::Lockstep | Op::Fence | Op::Pin => {}
                Op::Probe => self.probe(wave, value),
                Op::If if wave.mask(inst.args[0]) != 0 => {}
                Op::If => wave.position = Value(program.last_arms[inst.imm() as usize].0 + 1),
                Op::Switch => {
                    let case = program.cases.get(&(inst.imm(), wave.word(inst.args[0], 0)));
                    wave.position = Value(case.unwrap_or(&program.last_arms[inst.imm() as usize]).0 + 1);
                }
                Op::Loop => wave.arrive(value, 0, &mut self.aside),
                Op::Break => wave.arrive(func.construct_of(value).end, inst.index(), &mut self.aside),
                Op::Continue if self.steps > program.step_limit => {
                    return Err(program.fault(value, Fault::StepLimit(program.step_limit)));
                }
                Op::Continue => {
                    wave.arrive(func.construct_of(value).start, inst.index(), &mut self.aside);
                    iterations += 1;
                    if iterations == TURN {
                        return Ok(Pause::Yielded);
                    }
                }
                Op::Barrier | Op::Rendezvous => return Ok(Pause::Waiting(value)),
                Op::Return if inst.aux == 1 => return Err(program.fault(value, Fault::Lost)),
                Op::Return => return Ok(Pause::Ended),
                _ => self.operation(wave, stage, value, inst).map_err(|cause| program.fault(value, cause))?,
            }
        }
    }

    /// Offers an operation to each unit in turn. A unit says whether it was one of its own.
    fn operation(
        &mut self,
        wave: &mut Wave<'_>,
        stage: &mut dyn Stage,
        value: Value,
        inst: &Inst,
    ) -> Result<(), Fault> {
        let Program { shader, func, .. } = self.program;
        match inst.op {
            Op::UserData => {
                wave.fill(value, |_, _| shader.user_sgprs.get(inst.imm() as usize).map_or(0, |&word| word.into()))
            }
            Op::CodeBase => wave.fill(value, |_, _| shader.address >> (32 * inst.imm()) & 0xffff_ffff),
            _ if wave.lane_operation(func, value, inst) => {}
            _ if self.memory_operation(wave, value, inst) => {}

            _ if stage.operation(wave, value, inst)? => {}
            _ if self.image_operation(wave, value, inst)? => {}

            op => return Err(Fault::Unsupported(op)),
        }
        Ok(())
    }
}
