//! Runs the interpreter beside a device's records.
//!
//! Where a result is within its accuracy, the interpreter goes on with the device's. So errors do not add up, and the
//! first result that is outside is the instruction's own fault.

use std::collections::HashMap;
use std::fmt;

use wavelift::{Plan, Stage};
use wavelift_ir::probe::Probe;
use wavelift_isa::{Class, Opcode, Operand, Ty};

use super::accuracy::{Accuracy, Shape, is_open_double};
use super::records::{Reader, Records};
use super::{Pick, follow_exec, register_name};
use crate::interp::{Sight, lanes_of};

/// The first instruction whose result differs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Culprit {
    /// Its guest address.
    pub address: u64,
    /// Its disassembly.
    pub instruction: String,
    /// The thread, vertex or pixel.
    pub pick: Pick,
    /// Its lane in the interpreter's wave.
    pub lane: usize,
    /// The registers that it read there.
    pub operands: Vec<(String, u32)>,
    /// The register that differs.
    pub register: String,
    /// The interpreter's value. Of a mask, it is the lane's bit.
    pub interpreter: u32,
    /// The device's value.
    pub device: u32,
}

impl fmt::Display for Culprit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { address, instruction, pick, lane, register, .. } = self;
        writeln!(f, "{address:#x}: {instruction}\n  in {pick}, lane {lane}")?;
        let results = [("in the interpreter", self.interpreter), ("on the device", self.device)];
        let results = results.map(|(engine, word)| (format!("{register} {engine}"), word));
        for (name, word) in self.operands.iter().map(|(name, word)| (format!("operand {name}"), *word)).chain(results) {
            writeln!(f, "  {name:28} {word:#010x}  {:?}", f32::from_bits(word))?;
        }
        Ok(())
    }
}

/// What is followed of one of the interpreter's waves.
#[derive(Default)]
struct Wave {
    keys: Vec<[u32; 4]>,
    readers: Vec<Reader>,
    /// The registers and EXEC before the present instruction, and what that has written.
    registers: HashMap<Operand, [u32; 64]>,
    exec: u64,
    written: Vec<(Operand, [u32; 64])>,
    /// Whether the engines must have the same scalars. They need not once those depend on which lanes share a wave.
    shares_scalars: bool,
}

pub struct Guide {
    /// By shader.
    records: Vec<Records>,
    waves: HashMap<usize, Wave>,
    pub culprit: Option<Culprit>,
    /// Whether a result came from the order in which the device ran its lanes.
    pub has_raced: bool,
}

impl Guide {
    pub fn new(records: Vec<Records>) -> Self {
        Self { records, waves: HashMap::new(), culprit: None, has_raced: false }
    }

    pub fn see(&mut self, mut sight: Sight<'_, '_, '_>) {
        let stage = &sight.shader.state.stage;
        let (is_pixel, is_compute) = (matches!(stage, Stage::Pixel(_)), matches!(stage, Stage::Compute(_)));
        let (records, wave) = (&mut self.records[usize::from(is_pixel)], self.waves.entry(sight.wave()).or_default());
        match sight.probe {
            _ if self.culprit.is_some() => {}
            Probe::Launch { .. } => {
                let keys: Vec<_> = (0..sight.lanes()).map(|lane| sight.key(lane)).collect();
                let reader = |lane: usize| match sight.mask >> lane & 1 {
                    0 => Reader::default(),
                    _ => records.take(keys[lane]),
                };
                let readers = (0..keys.len()).map(reader).collect();
                *wave = Wave {
                    keys,
                    readers,
                    shares_scalars: is_compute || records.plan == Plan::PerLane,
                    ..Wave::default()
                };
            }
            Probe::Step => {
                for (register, words) in wave.written.drain(..) {
                    wave.exec = follow_exec(wave.exec, register, words[0], sight.lanes());
                    wave.registers.insert(register, words);
                }
                wave.shares_scalars &= sight.inst.op != Opcode::v_readfirstlane_b32 || records.plan != Plan::PerLane;
            }
            probe => {
                let Some(register) = probe.register() else { return };
                let (culprit, has_raced) = wave.compare(&mut sight, register, records);
                (self.culprit, self.has_raced) = (culprit, self.has_raced || has_raced);
                let words = std::array::from_fn(|lane| sight.word(lane % sight.lanes()));
                let old = wave.registers.get(&register).filter(|_| register.is_vgpr()).unwrap_or(&words);
                let kept =
                    std::array::from_fn(|lane| if sight.mask >> lane & 1 != 0 { words[lane] } else { old[lane] });
                wave.written.push((register, kept));
            }
        }
    }
}

impl Wave {
    fn operand(&self, register: Operand, lane: usize) -> u32 {
        self.registers.get(&register).map_or(0, |words| words[lane])
    }

    /// Compares a write in each lane that has a record of it, and says whether the device's order decided it.
    fn compare(
        &mut self,
        sight: &mut Sight<'_, '_, '_>,
        register: Operand,
        records: &mut Records,
    ) -> (Option<Culprit>, bool) {
        let is_pixel = matches!(sight.shader.state.stage, Stage::Pixel(_));
        let (inst, is_input, origin) = (sight.inst, matches!(sight.probe, Probe::Input(_)), sight.origin);
        let accuracy = match is_input {
            true if is_pixel => Accuracy::INTERPOLATED,
            true => Accuracy::Exact,
            false => Accuracy::of(inst, is_pixel),
        };
        let shape = match () {
            () if is_input => Shape::Unknown,
            () if register.is_vgpr() => Shape::of(inst, register == inst.dst, accuracy),
            () => Shape::Bits,
        };
        let (mut spread, mut has_raced) = (None, false);
        for lane in lanes_of(if is_input { sight.mask } else { self.exec }) {
            let tag = |probe: Probe| origin << Probe::BITS | probe.imm();
            let mut next = |probe: Probe| self.readers[lane].next(tag(probe));
            let own = sight.word(lane);
            let bits = [false, true].map(|upper| {
                (register.is_scalar() && !is_input).then(|| next(Probe::Mask(register.0, upper))).flatten()
            });
            let mut pair = match (next(sight.probe), bits[lane / 32]) {
                _ if !register.is_vgpr() && !self.shares_scalars => continue,
                (Some(word), _) => [word, own],
                (None, Some(bit)) => [bit, own >> (lane % 32) & 1],
                (None, None) => continue,
            };
            let is_sample = !is_input && matches!(inst.op.row().class, Class::Sample(_) | Class::Gather(_));
            let is_accepted = accuracy.accepts(shape, pair, 0.0)
                || (shape == Shape::DoubleLow && is_open_double(sight.next_word(lane)))
                || (is_sample
                    && accuracy.accepts(shape, pair, spread.get_or_insert_with(|| sight.sampling_spread())[lane]))
                || (!is_input && self.reads_denormal(sight, lane));
            if !is_accepted {
                let fits = |word| is_pixel && register.is_vgpr() && accuracy.accepts(shape, [word, own], 0.0);
                match records.exchange(&mut self.readers[lane], tag(sight.probe), fits) {
                    Some(word) => pair[0] = word,
                    None => return (Some(self.blame(sight, register, lane, pair)), has_raced),
                }
            }
            if pair[0] != pair[1] && bits[lane / 32].is_none() {
                sight.replace(lane, pair[0]);
                has_raced |= accuracy == Accuracy::Open && !inst.op.is_interp();
            }
        }
        (None, has_raced)
    }

    /// Whether a float operand is a denormal, which a host may or may not flush.
    fn reads_denormal(&self, sight: &Sight<'_, '_, '_>, lane: usize) -> bool {
        let mut sources = sight.inst.src.into_iter().zip(sight.inst.op.row().src);
        sources.any(|(source, ty)| {
            let word = |offset| self.operand(source.offset(offset), lane);
            match ty {
                Ty::F32 => f32::from_bits(word(0)).is_subnormal(),
                Ty::F64 => f64::from_bits(u64::from(word(1)) << 32 | u64::from(word(0))).is_subnormal(),
                _ => false,
            }
        })
    }

    fn blame(
        &self,
        sight: &Sight<'_, '_, '_>,
        register: Operand,
        lane: usize,
        [device, interpreter]: [u32; 2],
    ) -> Culprit {
        let (state, is_input) = (&sight.shader.state, matches!(sight.probe, Probe::Input(_)));
        let mut reads = if is_input { Vec::new() } else { sight.inst.reads(state.wave_size) };
        reads.dedup();
        Culprit {
            address: sight.shader.address.wrapping_add_signed(4 * sight.pc),
            instruction: if is_input {
                "the launch".to_owned()
            } else {
                sight.inst.display(state.wave_size).to_string()
            },
            pick: Pick::of_key(&state.stage, self.keys[lane]),
            lane,
            operands: reads.into_iter().map(|read| (register_name(read), self.operand(read, lane))).collect(),
            register: register_name(register),
            interpreter,
            device,
        }
    }
}
