//! The steps of the wave that holds one lane.

use std::collections::VecDeque;
use std::fmt;

use serde::{Serialize, Serializer};
use wavelift::{Compiler, Probes, Stage};
use wavelift_capture::{Capture, Shader, Targets};
use wavelift_ir::probe::Probe;
use wavelift_isa::{Inst, Opcode, Operand};

use super::streams::{RUN_BYTES, Record, Room, Stream, record};
use super::{Error, follow_exec, register_name};
use crate::gpu::{self, Prepared};
use crate::interp::{lanes_of, observe};
use crate::vulkan::Device;

/// How many subgroups can record for one vertex or pixel.
const OCCURRENCES: u32 = 16;

/// A lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pick {
    /// By its place in the whole dispatch.
    Thread([u32; 3]),
    /// By its vertex and its instance.
    Vertex([u32; 2]),
    /// By its pixel.
    Pixel([u32; 2]),
}

impl fmt::Display for Pick {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Thread([x, y, z]) => write!(f, "thread {x},{y},{z}"),
            Self::Vertex([index, instance]) => write!(f, "vertex {index},{instance}"),
            Self::Pixel([x, y]) => write!(f, "pixel {x},{y}"),
        }
    }
}

fn workgroup(stage: &Stage) -> [u32; 3] {
    let size = if let Stage::Compute(compute) = stage { compute.workgroup_size } else { None };
    size.unwrap_or([1; 3]).map(u32::from)
}

impl Pick {
    /// The lane of `stage` that has this key.
    pub(super) fn of_key(stage: &Stage, [a, b, c, local]: [u32; 4]) -> Self {
        let [x, y, z] = workgroup(stage);
        let global = |group: u32, size, within| group.wrapping_mul(size).wrapping_add(within);
        match stage {
            Stage::Compute(_) => {
                Self::Thread([global(a, x, local % x), global(b, y, local / x % y), global(c, z, local / x / y)])
            }
            Stage::Vertex(_) => Self::Vertex([a, b]),
            Stage::Pixel(_) => Self::Pixel([a, b]),
        }
    }

    /// The shader that it runs, and its place in the pipeline.
    fn shader(self, capture: &Capture) -> Result<(usize, &Shader), Error> {
        let name = match self {
            Self::Thread(_) => "compute",
            Self::Vertex(_) => "vertex",
            Self::Pixel(_) => "pixel",
        };
        let mut shaders = capture.work.shaders().into_iter().enumerate();
        shaders.find(|(_, shader)| shader.state.stage.name() == name).ok_or(Error::NoStage(name))
    }

    /// The keys that must record: in compute, those of all its wave.
    fn bounds(self, shader: &Shader) -> [[u32; 2]; 4] {
        let (size, lanes) = (workgroup(&shader.state.stage), shader.state.wave_size.lanes());
        match self {
            Self::Thread(id) => {
                let first = (0..3).rfold(0, |index, axis| index * size[axis] + id[axis] % size[axis]) / lanes * lanes;
                let [x, y, z] = [0, 1, 2].map(|axis| [id[axis] / size[axis]; 2]);
                [x, y, z, [first, first + lanes - 1]]
            }
            Self::Vertex([a, b]) | Self::Pixel([a, b]) => [[a; 2], [b; 2], [0, u32::MAX], [0, u32::MAX]],
        }
    }
}

/// What to trace.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    /// The lane.
    pub pick: Pick,
    /// Which of the times that it runs, from 0. `None` is the last.
    pub occurrence: Option<usize>,
    /// The most steps to keep.
    pub steps: usize,
}

impl Request {
    fn choose(&self, count: usize) -> Result<usize, Error> {
        let last = count.checked_sub(1).ok_or(Error::NoLane(self.pick))?;
        let chosen = self.occurrence.unwrap_or(last);
        if chosen <= last { Ok(chosen) } else { Err(Error::NoOccurrence { pick: self.pick, count }) }
    }
}

fn hexadecimal<S: Serializer>(number: &u64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{number:#x}"))
}

/// A register that was given a value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Write {
    /// Its name.
    pub register: String,
    /// One word for a scalar register. For a VGPR, one for each lane that was written.
    pub values: Vec<Option<u32>>,
}

/// One instruction that the wave executed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Step {
    /// Its guest address.
    #[serde(serialize_with = "hexadecimal")]
    pub address: u64,
    /// Its disassembly.
    pub instruction: String,
    /// EXEC before it.
    #[serde(serialize_with = "hexadecimal")]
    pub exec: u64,
    /// What it wrote.
    pub writes: Vec<Write>,
    /// Whether what it wrote is 32-bit floats.
    pub is_float: bool,
}

/// What one wave did.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Trace {
    /// The wave size.
    pub lanes: usize,
    /// The lane that was picked.
    pub lane: usize,
    /// How often the pick ran.
    pub occurrences: usize,
    /// What the registers start with.
    pub launch: Vec<Write>,
    /// The instructions, in order.
    pub steps: Vec<Step>,
    /// Whether the wave went on after them.
    pub is_cut: bool,
    /// What a draw rendered.
    #[serde(skip)]
    pub targets: Targets,
    #[serde(skip)]
    exec: u64,
}

impl Trace {
    fn step(&mut self, request: &Request, shader: &Shader, pc: i64, inst: &Inst) {
        self.is_cut |= self.steps.len() == request.steps;
        if !self.is_cut {
            let row = inst.op.row();
            let is_float = row.dst == wavelift_isa::Ty::F32 || matches!(row.class, wavelift_isa::Class::Sample(_));
            let instruction = inst.display(shader.state.wave_size).to_string();
            let address = shader.address.wrapping_add_signed(4 * pc);
            self.steps.push(Step { address, instruction, exec: self.exec, writes: Vec::new(), is_float });
        }
    }

    fn write(&mut self, register: Operand, lane: usize, word: u32) {
        if self.is_cut {
            return;
        }
        self.exec = follow_exec(self.exec, register, word, self.lanes);
        let (name, width) = (register_name(register), if register.is_vgpr() { self.lanes } else { 1 });
        let writes = self.steps.last_mut().map_or(&mut self.launch, |step| &mut step.writes);
        let index = writes.iter().position(|write| write.register == name).unwrap_or_else(|| {
            writes.push(Write { register: name, values: vec![None; width] });
            writes.len() - 1
        });
        writes[index].values[lane % width] = Some(word);
    }
}

/// Traces in the interpreter.
pub fn trace_interpreter(capture: &Capture, request: &Request, step_limit: u64) -> Result<Trace, Error> {
    let (_, shader) = request.pick.shader(capture)?;
    let (mut trace, mut wave, mut count) = (Trace::default(), None, 0);
    let targets = observe(&mut capture.clone(), step_limit, |sight| match sight.probe {
        _ if sight.shader.state.stage.name() != shader.state.stage.name() => {}
        Probe::Launch { .. } => {
            wave = wave.filter(|&wave| wave != sight.wave());
            let is_picked = |&lane: &usize| Pick::of_key(&shader.state.stage, sight.key(lane)) == request.pick;
            let Some(lane) = lanes_of(sight.mask).find(is_picked) else { return };
            if request.occurrence.is_none_or(|wanted| wanted == count) {
                (trace, wave) = (Trace { lanes: sight.lanes(), lane, ..Trace::default() }, Some(sight.wave()));
            }
            count += 1;
        }
        _ if wave != Some(sight.wave()) => {}
        Probe::Step => trace.step(request, shader, sight.pc, sight.inst),
        probe => {
            let Some(register) = probe.register() else { return };
            let lanes = if register.is_vgpr() { sight.mask } else { 1 };
            lanes_of(lanes).for_each(|lane| trace.write(register, lane, sight.word(lane)));
        }
    })?;
    request.choose(count)?;
    Ok(Trace { occurrences: count, targets, ..trace })
}

/// Traces on a device, under a wave plan. Lanes with no invocation, or with a helper, have no values.
pub fn trace_device(device: &Device, capture: &Capture, request: &Request) -> Result<Trace, Error> {
    let (index, shader) = request.pick.shader(capture)?;
    let work =
        Prepared::new(device, capture, &gpu::Options { probes: Probes::All, keep_wave: true, ..Default::default() })?;
    let (lanes, is_compute) = (shader.state.wave_size.lanes(), matches!(request.pick, Pick::Thread(_)));
    let subgroup = work.shaders[index].module.reflection.subgroup_size.unwrap_or(1);
    let streams = if is_compute { lanes } else { subgroup * OCCURRENCES };
    let records = (RUN_BYTES / 8 / u64::from(streams) - 8).min(8 * request.steps as u64 + 1024) as u32;
    let mut rooms = vec![Room::default(); work.shaders.len()];
    rooms[index] = Room { bounds: request.pick.bounds(shader), streams, records };
    let mut recording = record(device, &work, capture, &rooms)?;

    let mut streams = recording.streams.swap_remove(index);
    if is_compute {
        streams.sort_by_key(|stream| stream.key[3]);
    }
    let is_picked = |stream: &Stream| Pick::of_key(&shader.state.stage, stream.key) == request.pick;
    let picked: Vec<_> =
        (0..streams.len()).filter(|&at| is_picked(&streams[at]) && !streams[at].records.is_empty()).collect();
    let (chosen, width) =
        (picked[request.choose(picked.len())?], if is_compute { lanes } else { subgroup.min(lanes) } as usize);
    let wave = streams.chunks(width).nth(chosen / width).unwrap_or_default();
    let (lane, occurrences) = (chosen % width, picked.len());
    let mut trace = Trace { lanes: lanes as usize, lane, occurrences, targets: recording.targets, ..Trace::default() };
    // Of the lanes that share an invocation, only the first records for the wave.
    let leader = &wave[if is_compute { 0 } else { lane }].records;
    replay(&mut trace, request, (capture, shader), leader, wave)?;
    trace.is_cut |= leader.len() == records as usize;
    Ok(trace)
}

/// Fills `trace` with the steps and the scalars of `leader`, and with the VGPRs of each lane.
fn replay(
    trace: &mut Trace,
    request: &Request,
    (capture, shader): (&Capture, &Shader),
    leader: &[Record],
    wave: &[Stream],
) -> Result<(), gpu::Error> {
    let (mut compiler, options) =
        (Compiler::new(), wavelift::Options { user_sgprs: &shader.user_sgprs, ..Default::default() });
    compiler.translate(&capture.memory, shader.address, &shader.state, &options)?;
    let code = &compiler.lifter().code;
    let is_vector = |record: &Record| record.probe().register().is_some_and(Operand::is_vgpr);
    let mut queues: Vec<VecDeque<_>> =
        wave.iter().map(|stream| stream.records.iter().copied().filter(is_vector).collect()).collect();
    for (lane, queue) in queues.iter_mut().enumerate() {
        while let Some(input) = queue.pop_front_if(|record| matches!(record.probe(), Probe::Input(_))) {
            trace.write(input.probe().register().unwrap_or(Operand::V0), lane, input.word);
        }
    }
    for record in leader.iter().filter(|record| !is_vector(record)) {
        if let Some(register) = record.probe().register() {
            trace.write(register, 0, record.word);
            continue;
        }
        let inst = &code.insts[record.origin()];
        trace.step(request, shader, code.pcs[record.origin()], inst);
        let active = if inst.op == Opcode::v_writelane_b32 { u64::MAX } else { trace.exec };
        for (lane, queue) in queues.iter_mut().enumerate().filter(|(lane, _)| active >> lane & 1 != 0) {
            // A register that comes again belongs to the next time round.
            let mut seen = Vec::new();
            while let Some(write) =
                queue.pop_front_if(|next| next.origin() == record.origin() && !seen.contains(&next.tag))
            {
                seen.push(write.tag);
                trace.write(write.probe().register().unwrap_or(Operand::V0), lane, write.word);
            }
        }
    }
    Ok(())
}

impl fmt::Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |f: &mut fmt::Formatter<'_>, writes: &[Write], is_float: bool| {
            for Write { register, values } in writes {
                match values[self.lane % values.len()] {
                    Some(word) if is_float => write!(f, "  {register}={word:#x} ({:?})", f32::from_bits(word))?,
                    Some(word) => write!(f, "  {register}={word:#x}")?,
                    None => {}
                }
            }
            writeln!(f)
        };
        write!(f, "lane {} of {} starts with", self.lane, self.lanes)?;
        show(f, &self.launch, false)?;
        for (number, Step { address, instruction, exec, writes, is_float }) in (1..).zip(&self.steps) {
            let (digits, mark) = (self.lanes / 4, if exec >> self.lane & 1 == 0 { '-' } else { ' ' });
            write!(f, "{number:6} {address:#x} exec={exec:0digits$x}{mark} {instruction:48}")?;
            show(f, writes, *is_float)?;
        }
        if self.is_cut { writeln!(f, "the wave goes on past these steps") } else { Ok(()) }
    }
}
