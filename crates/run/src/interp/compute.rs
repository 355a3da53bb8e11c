//! A dispatch, and the inputs of the compute stage.

use wavelift_capture::Memory;
use wavelift_ir::{Inst, Op, Value};
use wavelift_isa::state::{self, ComputeState};

use super::machine::{Machine, Stage};
use super::program::Program;
use super::wave::{Wave, first_lanes};
use super::{Error, Fault, WAVE_LIMIT, within};

struct Workgroup {
    id: [u32; 3],
    size: [usize; 3],
    waves: usize,
}

pub fn dispatch(program: &Program<'_>, memory: &mut Memory, groups: [u32; 3]) -> Result<(), Error> {
    let state::Stage::Compute(ComputeState { workgroup_size: Some(size), lds_bytes, .. }) = program.shader.state.stage
    else {
        return Err(program.fault(Value::UNDEF, Fault::Unsupported(Op::WorkgroupSize)));
    };
    let size = size.map(usize::from);
    let waves = size.iter().product::<usize>().div_ceil(program.lanes);
    let total = groups.iter().fold(waves as u64, |total, &count| total.saturating_mul(count.into()));
    within("the number of waves", total, WAVE_LIMIT)?;
    let mut machine = Machine::new(program, memory, lds_bytes);
    for index in 0..(total / waves as u64) as u32 {
        let id = [index % groups[0], index / groups[0] % groups[1], index / groups[0] / groups[1]];
        machine.run_group(waves, &mut Workgroup { id, size, waves })?;
    }
    Ok(())
}

impl Stage for Workgroup {
    fn operation(&mut self, wave: &mut Wave<'_>, value: Value, inst: &Inst) -> Result<bool, Fault> {
        let (axis, first) = (inst.imm() as usize, wave.index * wave.lanes);
        match inst.op {
            Op::WorkgroupId => wave.fill(value, |_, _| self.id[axis].into()),
            Op::WorkgroupSize => wave.fill(value, |_, _| self.size[axis] as u64),
            Op::LocalId => {
                let below: usize = self.size[..axis].iter().product();
                wave.fill(value, |_, lane| ((first + lane) / below % self.size[axis]) as u64);
            }
            Op::WaveId => wave.fill(value, |wave, _| wave.index as u64),
            Op::WaveCount => wave.fill(value, |_, _| self.waves as u64),
            Op::Launched => wave.set_mask(value, first_lanes((self.size.iter().product::<usize>() - first).min(64))),
            _ => return Ok(false),
        }
        Ok(true)
    }
}
