//! Shows a run's probes to a debugger.

use std::cell::RefCell;

use wavelift_capture::{Capture, Shader, Targets};
use wavelift_ir::probe::Probe;
use wavelift_ir::{Class, GuestPc, Op, Ty, Value};
use wavelift_isa::Inst;

use super::machine::Machine;
use super::wave::{Wave, lanes_of};
use super::{Error, Hooks, Options, run_with};
use crate::texture::Nudge;

/// One probe of one wave.
pub struct Sight<'a, 'm, 'w> {
    /// The shader that is running.
    pub shader: &'a Shader,
    /// The guest instruction, and its position.
    pub inst: &'a Inst,
    pub pc: GuestPc,
    /// Its index among the shader's instructions.
    pub origin: u32,
    /// What the values are.
    pub probe: Probe,
    /// The lanes that it covers.
    pub mask: u64,
    at: Value,
    machine: &'a mut Machine<'m>,
    wave: &'a mut Wave<'w>,
}

pub type Observer<'a> = &'a dyn Fn(Sight<'_, '_, '_>);

/// Runs a capture as it was lifted, and shows `observer` each launch, step and write.
pub fn observe(
    capture: &mut Capture,
    step_limit: u64,
    observer: impl FnMut(Sight<'_, '_, '_>),
) -> Result<Targets, Error> {
    let observer = RefCell::new(observer);
    let options = Options { literal: true, step_limit, ..Options::default() };
    run_with(capture, &options, Hooks { observer: Some(&|sight| observer.borrow_mut()(sight)), guest: None })
}

impl Machine<'_> {
    #[cold]
    pub(super) fn probe(&mut self, wave: &mut Wave<'_>, at: Value) {
        // Watching a shader must not bring it closer to its limit.
        self.steps -= 1;
        let program = self.program;
        let (func, Some(observer)) = (&program.func, program.hooks.observer) else { return };
        let (probe, mask) = (Probe::of(func[at].imm()), wave.mask(func.args(at)[0]));
        let inst = &program.code[func.notes[at.index()].origin as usize];
        observer(Sight {
            shader: program.shader,
            inst,
            pc: func.pc(at),
            origin: func.notes[at.index()].origin,
            probe,
            mask,
            at,
            machine: self,
            wave,
        });
    }
}

impl Sight<'_, '_, '_> {
    /// The wave's index in its workgroup. A vertex or pixel wave is 0, and ends before the next is launched.
    pub fn wave(&self) -> usize {
        self.wave.index
    }

    /// The wave size.
    pub fn lanes(&self) -> usize {
        self.wave.lanes
    }

    fn operand(&self, index: usize) -> Value {
        self.machine.program.func.args(self.at)[1 + index]
    }

    /// The register's value in `lane`.
    pub fn word(&self, lane: usize) -> u32 {
        self.wave.word(self.operand(0), lane)
    }

    /// That of the register which the instruction writes next.
    pub fn next_word(&self, lane: usize) -> u32 {
        let func = &self.machine.program.func;
        let next = func.values().skip(self.at.index() + 1).find(|&value| func[value].op == Op::Probe);
        next.map_or(0, |probe| self.wave.word(func.args(probe)[1], lane))
    }

    /// At a launch: the key of `lane`.
    pub fn key(&self, lane: usize) -> [u32; 4] {
        std::array::from_fn(|index| self.wave.word(self.operand(index), lane))
    }

    /// Makes the wave go on with `word` in the register.
    pub fn replace(&mut self, lane: usize, word: u32) {
        let (value, func) = (self.operand(0), &self.machine.program.func);
        if func[value].ty == Ty::B32 && func[value].class != Class::Const {
            self.wave.set_words(value, lane, &[word]);
        }
    }

    /// For each lane, how far the result of the instruction's sample moves within the precision of a host. The
    /// registers have been written by now, so the sample can be repeated in place.
    pub fn sampling_spread(&mut self) -> Vec<f32> {
        let (func, mut spread) = (&self.machine.program.func, vec![0f32; self.wave.lanes]);
        let origin = func.notes[self.at.index()].origin;
        let mut earlier =
            (0..self.at.0).rev().map(Value).take_while(|value| func.notes[value.index()].origin == origin);
        let Some(sample) = earlier.find(|&value| matches!(func[value].op, Op::ImageSample | Op::ImageSampleQuad))
        else {
            return spread;
        };
        let words = u32::from(self.machine.program.slots[sample.index()].words);
        let mut repeat = |nudge| -> Vec<[f32; 4]> {
            self.machine.nudge = nudge;
            self.machine.image_operation(self.wave, sample, &func[sample]).expect("it has just succeeded");
            let word = |lane, index| if index < words { self.wave.extract(sample, index, lane) as u32 } else { 0 };
            (0..self.wave.lanes).map(|lane| [0, 1, 2, 3].map(|index| f32::from_bits(word(lane, index)))).collect()
        };
        let sign = |corner: u32, bit: u32| if corner >> bit & 1 == 0 { -1.0 } else { 1.0 };
        let corner = |corner| Nudge { texel: [0, 1, 2].map(|axis| sign(corner, axis)), lod: (corner / 8) as f32 - 1.0 };
        let moved: Vec<_> = (0..24).map(|index| repeat(Some(corner(index)))).collect();
        let centre = repeat(None);
        for lane in lanes_of(self.mask) {
            let pairs = moved.iter().flat_map(|texels| texels[lane].into_iter().zip(centre[lane]));
            spread[lane] = pairs.map(|(moved, centre)| (moved - centre).abs()).fold(0.0, f32::max);
        }
        spread
    }
}
