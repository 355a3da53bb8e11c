//! A draw: waves of vertices, the rasteriser, and waves of each triangle's quads.

use std::array::from_fn;

use wavelift_capture::{Draw, Memory, Targets};
use wavelift_ir::stage::{Attribute, Output, Portion, SystemValue, Weighting};
use wavelift_ir::{Func, Inst, Op, Ty, Value, eval};

use super::machine::{Machine, Stage};
use super::program::Program;
use super::wave::{Wave, first_lanes, lanes_of};
use super::{Error, Fault, WAVE_LIMIT, within};
use crate::raster::{self, Fragment, Quad, Triangle};

pub fn draw(vertex: &Program<'_>, pixel: &Program<'_>, memory: &mut Memory, draw: &Draw) -> Result<Targets, Error> {
    // Whole triangles, so that none spans two waves.
    let (batch, count) = (vertex.lanes as u32 / 3 * 3, draw.vertices / 3 * 3);
    let mut waves = u64::from(count.div_ceil(batch)) * u64::from(draw.instances);
    within("the number of waves", waves, WAVE_LIMIT)?;
    let mut targets = Targets::cleared(draw);
    for instance in 0..if count == 0 { 0 } else { draw.instances } {
        for first in (0..count).step_by(batch as usize) {
            let shaded = vec![Shaded::default(); batch.min(count - first) as usize];
            let mut vertices = Vertices { func: &vertex.func, first, instance, shaded };
            Machine::new(vertex, memory, 0).run_group(1, &mut vertices)?;
            let mut machine = Machine::new(pixel, memory, 0);
            for corners in vertices.shaded.as_chunks().0 {
                waves += fill(&mut machine, corners, &mut targets)?;
                within("the number of waves", waves, WAVE_LIMIT)?;
            }
        }
    }
    Ok(targets)
}

/// Draws one triangle, and returns the number of waves that it took.
fn fill(machine: &mut Machine<'_>, corners: &[Shaded; 3], targets: &mut Targets) -> Result<u64, Error> {
    let Some(triangle) = Triangle::new(&corners.map(|corner| corner.vertex), [targets.width, targets.height]) else {
        return Ok(0);
    };
    let (program, mut quads) = (machine.program, triangle.quads());
    for waves in 0.. {
        let quads: Vec<_> = quads.by_ref().take(program.lanes / 4).collect();
        if quads.is_empty() {
            return Ok(waves);
        }
        let lanes = (0..4 * quads.len()).map(|lane| Pixel::new(&triangle, quads[lane / 4], lane)).collect();
        let front_facing = triangle.front_facing;
        machine.run_group(1, &mut Pixels { func: &program.func, corners, front_facing, lanes, targets })?;
    }
    Ok(u64::MAX)
}

/// Calls `write` for each lane of an `Export`, with its words.
fn exported(func: &Func, wave: &Wave<'_>, value: Value, mut write: impl FnMut(usize, [u32; 4])) {
    let args = func.args(value);
    for lane in lanes_of(wave.mask(args[0])) {
        write(lane, from_fn(|index| args.get(1 + index).map_or(0, |&word| wave.word(word, lane))));
    }
}

/// What the vertex shader exports for one vertex.
#[derive(Clone, Copy, Default)]
struct Shaded {
    vertex: raster::Vertex,
    params: [[u32; 4]; 32],
    layer: u32,
}

struct Vertices<'a> {
    func: &'a Func,
    first: u32,
    instance: u32,
    shaded: Vec<Shaded>,
}

impl Stage for Vertices<'_> {
    fn operation(&mut self, wave: &mut Wave<'_>, value: Value, inst: &Inst) -> Result<bool, Fault> {
        match inst.op {
            Op::Launched => wave.set_mask(value, first_lanes(self.shaded.len())),
            Op::SystemValue if inst.imm() == SystemValue::Instance as u32 => {
                wave.fill(value, |_, _| self.instance.into())
            }
            Op::SystemValue => wave.fill(value, |_, lane| self.first.wrapping_add(lane as u32).into()),
            Op::Export => exported(self.func, wave, value, |lane, words| {
                let (shaded, floats) = (&mut self.shaded[lane], words.map(f32::from_bits));
                match Output::split(inst.imm()) {
                    (Output::Position, _) => shaded.vertex.position = floats,
                    (Output::Param, index) => shaded.params[index] = words,
                    (Output::Clip, index) => shaded.vertex.clip_distances[index] = floats[0],
                    (Output::Cull, index) => shaded.vertex.cull_distances[index] = floats[0],
                    (Output::Layer, _) => shaded.layer = words[0],
                    // A capture has triangles and one viewport.
                    _ => {}
                }
            }),
            _ => return Ok(false),
        }
        Ok(true)
    }
}

/// One lane of a pixel wave, with what it has exported.
struct Pixel {
    place: [u32; 2],
    is_covered: bool,
    fragment: Fragment,
    colors: [Option<[f32; 4]>; 8],
    depth: f32,
    keeps_sample: bool,
}

impl Pixel {
    fn new(triangle: &Triangle, quad: Quad, lane: usize) -> Self {
        let (place, is_covered) = (quad.pixel(lane), quad.coverage >> (lane % 4) & 1 != 0);
        let fragment = triangle.fragment(place);
        Self { place, is_covered, fragment, colors: [None; 8], depth: fragment.position[2], keeps_sample: true }
    }

    /// I and J. With one sample, every place in the pixel is its centre.
    fn weights(&self, weighting: Weighting) -> [f32; 2] {
        if weighting.centred() == Weighting::Centre { self.fragment.perspective } else { self.fragment.linear }
    }

    fn write(&self, targets: &mut Targets) {
        let at = self.place[1] as usize * targets.width as usize + self.place[0] as usize;
        for (target, color) in targets.colors.iter_mut().zip(self.colors) {
            target[at] = color.unwrap_or(target[at]);
        }
        if let Some(target) = &mut targets.depth {
            target[at] = self.depth.clamp(0.0, 1.0);
        }
    }
}

struct Pixels<'a> {
    func: &'a Func,
    corners: &'a [Shaded; 3],
    front_facing: bool,
    lanes: Vec<Pixel>,
    targets: &'a mut Targets,
}

impl Pixels<'_> {
    fn system_value(&self, pixel: &Pixel, value: SystemValue) -> u32 {
        let [x, y, z, _] = pixel.fragment.position.map(f32::to_bits);
        match value {
            SystemValue::X => x,
            SystemValue::Y => y,
            SystemValue::Z => z,
            SystemValue::ReciprocalW => pixel.fragment.pull_model[2].to_bits(),
            SystemValue::FrontFacing => self.front_facing.into(),
            SystemValue::SampleMask => pixel.is_covered.into(),
            SystemValue::Layer => self.corners[0].layer,
            _ => 0,
        }
    }

    /// An attribute at each vertex.
    fn vertices(&self, attribute: Attribute) -> [u32; 3] {
        from_fn(|vertex| {
            let word = self.corners[vertex].params[usize::from(attribute.param)][usize::from(attribute.channel)];
            let half = |bits: u32| (eval::float_value(Ty::F16, bits.into()) as f32).to_bits();
            match attribute.portion {
                Portion::Word => word,
                Portion::Low => half(word & 0xffff),
                Portion::High => half(word >> 16),
            }
        })
    }

    fn input(&self, wave: &Wave<'_>, inst: &Inst, lane: usize) -> u32 {
        let (imm, Some(pixel)) = (inst.imm(), self.lanes.get(lane)) else { return 0 };
        let weigh = |[i, j]: [f32; 2]| {
            let [first, second, third] = self.vertices(Attribute::of(imm)).map(f32::from_bits);
            (third - first).mul_add(j, (second - first).mul_add(i, first)).to_bits()
        };
        match inst.op {
            Op::Launched => 1,
            Op::Covered => pixel.is_covered.into(),
            Op::SystemValue => self.system_value(pixel, SystemValue::of(imm)),
            Op::Barycentric => pixel.weights(Weighting::of(imm))[(imm >> 8) as usize - 1].to_bits(),
            Op::Interpolate => weigh(from_fn(|index| f32::from_bits(wave.word(inst.args[index], lane)))),
            _ => match Weighting::of(imm) {
                Weighting::Flat | Weighting::Vertex0 => self.vertices(Attribute::of(imm))[0],
                Weighting::Vertex1 => self.vertices(Attribute::of(imm))[1],
                Weighting::Vertex2 => self.vertices(Attribute::of(imm))[2],
                weighting => weigh(pixel.weights(weighting)),
            },
        }
    }
}

impl Stage for Pixels<'_> {
    fn operation(&mut self, wave: &mut Wave<'_>, value: Value, inst: &Inst) -> Result<bool, Fault> {
        match inst.op {
            Op::Launched | Op::Covered | Op::SystemValue | Op::Barycentric | Op::Attribute | Op::Interpolate => {
                wave.fill(value, |wave, lane| self.input(wave, inst, lane).into());
            }
            Op::Export => exported(self.func, wave, value, |lane, words| {
                let (pixel, floats) = (&mut self.lanes[lane], words.map(f32::from_bits));
                match Output::split(inst.imm()) {
                    (Output::Color, index) => pixel.colors[index] = Some(floats),
                    (Output::Depth, _) => pixel.depth = floats[0],
                    (Output::SampleMask, _) => pixel.keeps_sample = words[0] & 1 != 0,
                    // A capture has no stencil target.
                    _ => {}
                }
            }),
            Op::Survive => {
                let survivors = lanes_of(wave.mask(inst.args[0])).map(|lane| &self.lanes[lane]);
                survivors.filter(|pixel| pixel.keeps_sample).for_each(|pixel| pixel.write(self.targets));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}
