//! Decides whether a device and the interpreter agree, in up to three rounds.
//!
//! Most captures give the same bytes. Otherwise the interpreter follows the device's results of the instructions that
//! are not exact, and if that does not settle it, of all instructions.

use std::collections::HashMap;
use std::fmt;

use wavelift::{Probes, Stage};
use wavelift_capture::{Capture, Memory, Targets};
use wavelift_ir::probe::Probe;
use wavelift_isa::Inst;

use super::accuracy::{Accuracy, Shape};
use super::guide::Guide;
use super::records::Records;
use super::streams::{MOST_BYTES, RUN_BYTES, Recording, Room, record};
use super::{Culprit, Error};
use crate::gpu::{self, Prepared};
use crate::interp::{self, lanes_of, observe};
use crate::vulkan::Device;

/// What a colour may differ by once its inputs are the same, through the conversion of its export.
const COLORS: Accuracy = Accuracy::Within { relative: 1.0 / 65536.0, floor: 1.0 };

/// The first place where the engines' results differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// The region and the offset, or the target and the pixel.
    pub place: String,
    /// The interpreter's word.
    pub interpreter: u32,
    /// The device's word.
    pub device: u32,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { place, interpreter, device } = self;
        write!(f, "{place} is {interpreter:#010x} in the interpreter and {device:#010x} on the device")
    }
}

/// The outcome of [`diff`].
#[derive(Clone, Debug, Default)]
pub struct Verdict {
    /// `None` if the engines agree.
    pub difference: Option<Difference>,
    /// The instruction to blame. `None` where every register agrees, so that a store or an export is at fault.
    pub culprit: Option<Culprit>,
    /// What a draw rendered in the interpreter, and on the device.
    pub targets: [Targets; 2],
}

type Results<'a> = (&'a Memory, &'a Targets);

/// What words in memory may differ by.
#[derive(Clone, Copy)]
struct Leeway<'a> {
    /// The addresses of images that are stored to, whose texels a host may round either way.
    rounded: &'a [u64],
    /// Whether any two NaNs are alike.
    nans: bool,
}

fn differ_in_nans(a: u32, b: u32) -> bool {
    let halves = |shift: u32| [a, b].map(|word| (word >> shift) as u16);
    [a, b].into_iter().all(|word| f32::from_bits(word).is_nan())
        || [0, 16].map(halves).into_iter().all(|[a, b]| a == b || (a & 0x7fff).min(b & 0x7fff) > 0x7c00)
}

fn first_difference(
    ours: Results<'_>,
    theirs: Results<'_>,
    Leeway { rounded, nans }: Leeway<'_>,
) -> Option<Difference> {
    let word = |bytes: &[u8]| bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte));
    let in_memory = ours.0.regions().iter().zip(theirs.0.regions()).find_map(|(region, other)| {
        let is_image = rounded.iter().any(|address| (region.address..region.end()).contains(address));
        let is_same = |[a, b]: [&[u8]; 2]| {
            a == b
                || (nans && differ_in_nans(word(a), word(b)))
                || (is_image && a.iter().zip(b).all(|(a, b)| a.abs_diff(*b) <= 1))
        };
        let (at, (a, b)) =
            region.bytes.chunks(4).zip(other.bytes.chunks(4)).enumerate().find(|(_, (a, b))| !is_same([a, b]))?;
        Some(Difference {
            place: format!("byte {:#x} of {:?}", 4 * at, region.name),
            interpreter: word(a),
            device: word(b),
        })
    });
    let in_target = |name: String, channels: usize, [a, b]: [&[f32]; 2]| {
        let accuracy = if channels == 1 { Accuracy::INTERPOLATED } else { COLORS };
        let pairs = a.iter().zip(b).map(|(a, b)| [b.to_bits(), a.to_bits()]);
        let (at, [device, interpreter]) =
            pairs.enumerate().find(|&(_, pair)| !accuracy.accepts(Shape::Single, pair, 0.0))?;
        let (pixel, width) = (at / channels, ours.1.width as usize);
        let place = format!("channel {} of {name} at pixel {},{}", at % channels, pixel % width, pixel / width);
        Some(Difference { place, interpreter, device })
    };
    let mut colors = ours.1.colors.iter().zip(&theirs.1.colors).enumerate();
    in_memory
        .or_else(|| {
            colors
                .find_map(|(index, (a, b))| in_target(format!("color{index}"), 4, [a.as_flattened(), b.as_flattened()]))
        })
        .or_else(|| in_target("depth".to_owned(), 1, [ours.1.depth.as_ref()?, theirs.1.depth.as_ref()?]))
}

/// What the interpreter expects one shader to record.
#[derive(Clone, Default)]
struct Census {
    /// The number of lanes with each first word of a key.
    lanes: std::collections::BTreeMap<u32, u32>,
    /// The most records of a lane.
    records: u32,
}

impl Census {
    fn take(capture: &Capture, step_limit: u64, accepts: fn(&Inst) -> bool) -> Result<Vec<Self>, Error> {
        let (mut all, mut counts) = (vec![Self::default(); capture.work.shaders().len()], HashMap::new());
        observe(&mut capture.clone(), step_limit, |sight| {
            let census = &mut all[usize::from(matches!(sight.shader.state.stage, Stage::Pixel(_)))];
            let count = counts.entry(sight.wave()).or_insert([0u32; 64]);
            match sight.probe {
                Probe::Launch { .. } => {
                    *count = [0; 64];
                    lanes_of(sight.mask).for_each(|lane| *census.lanes.entry(sight.key(lane)[0]).or_default() += 1);
                }
                Probe::Step => {}
                Probe::Write(_) if !accepts(sight.inst) => {}
                _ => lanes_of(sight.mask).for_each(|lane| {
                    count[lane] += 1;
                    census.records = census.records.max(count[lane]);
                }),
            }
        })?;
        Ok(all)
    }

    /// Rooms that each fit one run, and together hold every lane. A device may launch more lanes, and run longer.
    fn rooms(&self) -> Vec<Room> {
        let records = (self.records + self.records / 4 + 16).min(1 << 20);
        let mut rooms: Vec<Room> = Vec::new();
        for (&key, &lanes) in &self.lanes {
            let fresh = Room { bounds: [[key; 2], [0, u32::MAX], [0, u32::MAX], [0, u32::MAX]], streams: 0, records };
            let more = lanes + lanes / 4 + 4;
            if rooms.last().is_none_or(|room| Room { streams: room.streams + more, ..*room }.bytes() > RUN_BYTES) {
                rooms.push(fresh);
            }
            let room = rooms.last_mut().expect("one was just added");
            room.bounds[0][1] = key;
            room.streams = (room.streams + more).min((RUN_BYTES / 8 / u64::from(records + 8)) as u32);
        }
        rooms
    }
}

/// Records all lanes, in as many runs as that takes.
fn record_all(device: &Device, work: &Prepared<'_>, capture: &Capture, census: &[Census]) -> Result<Recording, Error> {
    let rooms: Vec<_> = census.iter().map(Census::rooms).collect();
    let bytes: u64 = rooms.iter().flatten().map(Room::bytes).sum();
    if bytes > MOST_BYTES {
        return Err(Error::TooLong(bytes >> 20));
    }
    let run = |index: usize| {
        let rooms: Vec<_> = rooms.iter().map(|rooms| rooms.get(index).copied().unwrap_or_default()).collect();
        record(device, work, capture, &rooms)
    };
    let mut all = run(0)?;
    for index in 1..rooms.iter().map(Vec::len).max().unwrap_or(0) {
        all.streams.iter_mut().zip(run(index)?.streams).for_each(|(streams, more)| streams.extend(more));
    }
    Ok(all)
}

/// Runs `capture` on both engines. `edit` may change the SPIR-V of each module before the device gets it.
pub fn diff(
    device: &Device,
    capture: &Capture,
    options: &gpu::Options,
    step_limit: u64,
    edit: impl Fn(&mut Vec<u32>),
) -> Result<Verdict, Error> {
    let prepare = |probes| {
        let mut work = Prepared::new(device, capture, &gpu::Options { probes, ..*options })?;
        work.shaders.iter_mut().for_each(|shader| edit(&mut shader.module.spirv));
        Ok::<_, Error>(work)
    };
    let (mut ours, mut memory) = (capture.clone(), capture.memory.clone());
    let targets = interp::run(&mut ours, &interp::Options { literal: true, step_limit, ..Default::default() })?;
    let plain = prepare(Probes::None)?;
    let targets = [targets, plain.run(&mut memory, &[])?.targets];
    let stored = plain.shaders.iter().flat_map(|shader| &shader.resolved.images).filter(|image| image.usage.written);
    let rounded: Vec<_> = stored
        .filter(|image| image.descriptor.format().class() == wavelift::format::NumericClass::Float)
        .map(|image| image.descriptor.base())
        .collect();
    let leeway = Leeway { rounded: &rounded, nans: false };
    let difference = first_difference((&ours.memory, &targets[0]), (&memory, &targets[1]), leeway);
    let mut verdict = Verdict { difference, culprit: None, targets };

    let rounds: [fn(&Inst) -> bool; 2] = [|inst| Accuracy::of(inst, true) != Accuracy::Exact, |_| true];
    for accepts in rounds {
        if verdict.difference.is_none() {
            break;
        }
        let work = prepare(Probes::Live(accepts))?;
        let recording = record_all(device, &work, capture, &Census::take(capture, step_limit, accepts)?)?;
        let records = recording.streams.into_iter().zip(&work.shaders);
        let records =
            records.map(|(all, one)| Records::new(all, &one.shader.state().stage, one.module.reflection.plan));
        let (mut guide, mut guided) = (Guide::new(records.collect()), capture.clone());
        let targets = observe(&mut guided, step_limit, |sight| guide.see(sight))?;
        if guide.culprit.is_none() {
            let (ours, unprobed) = ((&guided.memory, &targets), (&memory, &verdict.targets[1]));
            // Probes could hide a driver's fault, so the run without them counts too, unless it had an order of its own.
            let again =
                || first_difference(ours, unprobed, Leeway { nans: true, ..leeway }).filter(|_| !guide.has_raced);
            verdict.difference = first_difference(ours, (&recording.memory, &recording.targets), leeway).or_else(again);
        }
        verdict.culprit = guide.culprit;
    }
    Ok(verdict)
}
