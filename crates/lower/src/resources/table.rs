//! Divides a wave program's draw values between the CPU and the GPU, in one sweep backward and one forward.

use std::ops::Range;

use super::image::wants;
use rustc_hash::FxHashMap;
use wavelift_ir::image::{IMAGE_WORDS, ImageAccess, SAMPLER_WORDS, Sampling, TexelOperands};
use wavelift_ir::{Class, Func, GuestPc, Op, Traits, Ty, Value};
use wavelift_isa::memory::Access;
use wavelift_isa::state::ShaderState;
use wavelift_wave::WaveProgram;

use super::Key;
use super::bounds::{self, Bound};
use super::buffer::Reach;
use super::steps::{CODE_BASE, Register, Source, StepBuilder, Steps, ZERO};

/// The most loaded words in the constants block. The shader loads any others itself.
const MAX_CONSTANTS: usize = 2048;

/// What a shader does with a resource.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Usage {
    /// Whether it loads or samples.
    pub read: bool,
    /// Whether it stores, or uses atomics.
    pub written: bool,
    /// Whether it uses atomics.
    pub atomic: bool,
}

impl Usage {
    pub(crate) const READ: Self = Self { read: true, written: false, atomic: false };
    pub(crate) const WRITE: Self = Self { read: false, written: true, atomic: false };
    pub(crate) const ATOMIC: Self = Self { read: true, written: true, atomic: true };

    fn with(self, other: Self) -> Self {
        Self { read: self.read | other.read, written: self.written | other.written, atomic: self.atomic | other.atomic }
    }
}

/// The kinds of descriptor. The scalar unit has its own rules for a buffer, so it has its own slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub(crate) enum Kind {
    Buffer,
    ScalarBuffer,
    Image,
    Sampler,
}

/// A descriptor among the operands of an instruction.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Use {
    pub kind: Kind,
    /// The first operand, and how many there are. Missing words are 0.
    pub first: usize,
    pub words: usize,
    pub usage: Usage,
    /// Bits that are gathered in [`Slot::detail`], to say what the key must hold.
    pub detail: u32,
}

/// The descriptors of an instruction.
#[inline(always)]
fn uses(func: &Func, at: Value) -> [Option<Use>; 2] {
    let inst = &func[at];
    let buffer = |kind, first, usage| [Some(Use { kind, first, words: 4, usage, detail: 0 }), None];
    let kind = || if Access::from_bits(inst.imm()).scalar { Kind::ScalarBuffer } else { Kind::Buffer };
    match inst.op {
        Op::ScalarBufferLoad => buffer(Kind::ScalarBuffer, 0, Usage::READ),
        Op::BufferLoad => buffer(kind(), 1, Usage::READ),
        Op::BufferStore => buffer(kind(), 1, Usage::WRITE),
        Op::BufferAtomic => buffer(kind(), 1, Usage::ATOMIC),
        Op::ImageSample | Op::ImageSampleQuad | Op::ImageLoad | Op::ImageStore | Op::ImageAtomic | Op::ImageClass => {
            image_uses(func, at)
        }
        _ => [None; 2],
    }
}

fn image_uses(func: &Func, at: Value) -> [Option<Use>; 2] {
    let (op, access) = (func[at].op, ImageAccess(func[at].imm()));
    let only = |holds: bool, wanted: u32| if holds { wanted } else { 0 };
    let samples = matches!(op, Op::ImageSample | Op::ImageSampleQuad);
    let (usage, detail) = match op {
        Op::ImageClass => (Usage::default(), 0),
        _ if samples => {
            let is_level_zero =
                op == Op::ImageSample && Sampling::read(func.args(at), Value::ZERO).level == Value::ZERO;
            let at_base = is_level_zero && !access.has(ImageAccess::GRADIENTS);
            let levels = only(access.has(ImageAccess::GATHER) && !at_base, wants::LEVELS);
            (Usage::READ, only(access.has(ImageAccess::COMPARE), wants::COMPARISON) | levels)
        }
        _ => {
            let has_level = TexelOperands::read(func.args(at), Value::ZERO).level != Value::ZERO;
            let storage = only(access.has(ImageAccess::WRITES | ImageAccess::PACKED), wants::STORAGE);
            let usage = [Usage::READ, Usage::WRITE, Usage::ATOMIC]
                [usize::from(op != Op::ImageLoad) + usize::from(op == Op::ImageAtomic)];
            (usage, wants::TEXELS | storage | only(has_level, wants::LEVELS))
        }
    };
    let among = |kind, words: Range<usize>| Use { kind, first: words.start, words: words.len(), usage, detail };
    [Some(among(Kind::Image, IMAGE_WORDS)), samples.then(|| among(Kind::Sampler, SAMPLER_WORDS))]
}

/// The descriptors of an instruction that the CPU can compute.
#[inline(always)]
fn bound_uses(func: &Func, at: Value) -> [Option<Use>; 2] {
    let mut uses = uses(func, at);
    for used in &mut uses {
        used.take_if(|used| {
            func.args(at)[used.first..][..used.words].iter().any(|&word| func[word].class > Class::Draw)
        });
    }
    uses
}

/// A descriptor that the CPU computes.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct Slot {
    pub kind: Kind,
    pub(super) words: [Register; 8],
    pub usage: Usage,
    /// The union of [`Use::detail`].
    pub detail: u32,
    /// For a buffer, where its accesses fall.
    pub(super) reach: Reach,
}

/// What the table knows of one value.
#[derive(Clone, Copy, Debug, Default)]
struct Note {
    on_gpu: bool,
    on_cpu: bool,
    /// Whether the GPU takes it from the constants block.
    is_leaf: bool,
    /// 1 + the slot of each descriptor, or 0. For a scalar, its place in the constants block and its register.
    links: [u32; 2],
}

/// A shader's resources, and how to find them for a draw.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Resources {
    pub(super) steps: Steps,
    pub(super) user_sgpr_count: usize,
    pub(crate) buffers: Vec<Slot>,
    pub(crate) images: Vec<Slot>,
    pub(crate) samplers: Vec<Slot>,
    /// The start of the constants block.
    pub(crate) constants: Vec<Register>,
    pub(super) pins: Vec<(Register, u32, GuestPc)>,
    /// This and the next serve only lowering.
    #[serde(skip)]
    notes: Vec<Note>,
    #[serde(skip)]
    pub(crate) bounds: Vec<Bound>,
    /// Whether the shader writes memory that others can see.
    pub(crate) writes: bool,
    /// Whether it reads what other workgroups write as it runs.
    pub(crate) communicates: bool,
    /// Whether it waits for its stores or invalidates a cache, as it does to pass data through memory at a barrier.
    pub(crate) has_fence: bool,
    /// Whether it writes any image.
    pub(crate) stores_images: bool,
}

impl Resources {
    /// The table for a finished wave program.
    pub fn new(program: &WaveProgram, state: &ShaderState) -> Self {
        let func = &program.func;
        let mut table = Self {
            user_sgpr_count: state.user_sgpr_count.into(),
            notes: vec![Note::default(); func.insts.len()],
            bounds: bounds::find(func, state),
            ..Self::default()
        };
        let relevant = table.divide(func);
        let (steps, slots, constants) = Default::default();
        let mut forward = Forward { func, table, steps, slots, constants };
        forward.run(&relevant);
        Self { steps: forward.steps.steps, ..forward.table }
    }

    /// Whether `key` has the shape of this shader's keys.
    pub(crate) fn fits(&self, key: &Key) -> bool {
        key.words.len() == self.buffers.len() + self.images.len() + self.samplers.len()
    }

    /// Whether the host program needs `value`, which the CPU can compute.
    #[inline]
    pub(crate) fn is_on_gpu(&self, value: Value) -> bool {
        self.notes[value.index()].on_gpu
    }

    /// The place of `value` in the constants block.
    #[inline]
    pub(crate) fn constant(&self, value: Value) -> Option<u32> {
        let note = &self.notes[value.index()];
        note.is_leaf.then_some(note.links[0])
    }

    /// The slot, among those of its kind, of the first or the second descriptor of the instruction `at`.
    #[inline]
    pub(crate) fn slot(&self, at: Value, which: usize) -> Option<u32> {
        self.notes[at.index()].links[which].checked_sub(1)
    }

    /// The key's word for an image slot.
    pub(crate) fn image_key(&self, key: &Key, slot: u32) -> u64 {
        key.words[self.buffers.len() + slot as usize]
    }

    /// The key's word for a sampler slot.
    pub(crate) fn sampler_key(&self, key: &Key, slot: u32) -> u64 {
        key.words[self.buffers.len() + self.images.len() + slot as usize]
    }

    /// Marks where each value is needed. Returns, last first, those that the forward sweep has to see.
    fn divide(&mut self, func: &Func) -> Vec<Value> {
        let (notes, mut relevant) = (&mut self.notes[..func.insts.len()], Vec::with_capacity(func.insts.len()));
        for phi in func.constructs.iter().filter(|construct| construct.entries > 1).flat_map(|c| func.phis(c.start)) {
            func.args(phi).iter().for_each(|operand| notes[operand.index()].on_gpu = true);
        }
        let mut loaded = 0;
        for (index, inst) in func.insts.iter().enumerate().rev() {
            if inst.op == Op::Const {
                continue;
            } else if inst.class > Class::Draw && inst.op.is(Traits::ALU) {
                inst.args.into_iter().for_each(|operand| notes[operand.index()].on_gpu = true);
                continue;
            } else if inst.class > Class::Draw && matches!(inst.op, Op::Extract | Op::Phi) {
                func.args(Value(index as u32)).iter().for_each(|operand| notes[operand.index()].on_gpu = true);
                continue;
            }
            let (at, note) = (Value(index as u32), &mut notes[index]);
            let args = func.args(at);
            relevant.push(at);
            note.on_cpu |= inst.op == Op::Pin;
            note.on_gpu |= inst.op != Op::Pin && (inst.class != Class::Draw || !inst.op.is(Traits::PURE));
            if note.on_gpu && inst.class == Class::Draw {
                let is_load = inst.op == Op::Extract && func[args[0]].op == Op::ScalarLoad;
                loaded += usize::from(is_load);
                note.is_leaf = matches!(inst.op, Op::UserData | Op::CodeBase) || is_load && loaded <= MAX_CONSTANTS;
                note.on_cpu |= note.is_leaf;
            }
            let (on_gpu, on_cpu) = (note.on_gpu && !note.is_leaf, note.on_cpu);
            let mut hidden = 0u64;
            if on_gpu && inst.op.takes_list() {
                for used in bound_uses(func, at).iter().flatten() {
                    hidden |= ((1 << used.words) - 1) << used.first;
                    args[used.first..][..used.words].iter().for_each(|word| notes[word.index()].on_cpu = true);
                }
            }
            for operand in args {
                let note = &mut notes[operand.index()];
                note.on_gpu |= on_gpu && hidden & 1 == 0;
                note.on_cpu |= on_cpu;
                hidden >>= 1;
            }
        }
        relevant
    }
}

/// The forward sweep.
struct Forward<'a> {
    func: &'a Func,
    table: Resources,
    steps: StepBuilder,
    slots: FxHashMap<(Kind, [Register; 8]), u32>,
    /// By register: 1 + its place in the constants block, or 0.
    constants: Vec<u32>,
}

impl Forward<'_> {
    fn run(&mut self, relevant: &[Value]) {
        let func = self.func;
        // Code always runs if no construct holds it and no return comes before it.
        let (mut depth, mut has_returned) = (0u32, false);
        for &at in relevant.iter().rev() {
            let (inst, note) = (&func[at], self.table.notes[at.index()]);
            match inst.op {
                Op::If | Op::Loop | Op::Scope | Op::Switch => depth += 1,
                Op::End => depth -= 1,
                Op::Return => has_returned = true,
                Op::Fence => {
                    self.table.has_fence = true;
                    self.table.communicates |= inst.imm() != 0;
                }
                Op::Pin => {
                    let register = self.register(inst.args[0]);
                    self.table.pins.push((register, inst.imm(), func.pc(at)));
                }
                op if op.takes_list() && note.on_gpu => self.access(at),
                _ if note.on_cpu && inst.class == Class::Draw && inst.ty != Ty::Tuple => {
                    let register = self.compute(at, depth == 0 && !has_returned);
                    let place = if note.is_leaf { self.constant(register) } else { 0 };
                    self.table.notes[at.index()].links = [place, register];
                }
                _ => {}
            }
        }
    }

    fn register(&mut self, value: Value) -> Register {
        match self.func.as_const(value) {
            Some(0) if self.func[value].ty != Ty::B64 => ZERO,
            Some(bits) => self.steps.constant(bits),
            None => self.table.notes[value.index()].links[1],
        }
    }

    fn compute(&mut self, at: Value, always: bool) -> Register {
        let (func, inst) = (self.func, &self.func[at]);
        match inst.op {
            Op::UserData => inst.imm(),
            Op::CodeBase => CODE_BASE + inst.imm(),
            Op::Extract => {
                let (load, args) = (inst.args[0], func.args(inst.args[0]));
                let source = match func[load].op {
                    Op::ScalarLoad => Source::Pointer([0, 1].map(|half| self.register(args[half]))),
                    _ => Source::Buffer([0, 1, 2, 3].map(|word| self.register(args[word]))),
                };
                let offset = args[args.len() - 1];
                let fixed = func.as_u32(offset).filter(|bytes| bytes % 4 == 0);
                let offset = if fixed.is_some() { ZERO } else { self.register(offset) };
                let bytes = u64::from(fixed.unwrap_or(0)) + u64::from(4 * inst.imm());
                self.steps.read(source, offset, bytes, always.then(|| func.pc(load)))
            }
            _ => {
                let operands = inst.args.map(|operand| self.register(operand));
                self.steps.alu(inst, inst.args.map(|operand| func[operand].ty), operands)
            }
        }
    }

    fn constant(&mut self, register: Register) -> u32 {
        self.constants.resize(self.constants.len().max(register as usize + 64), 0);
        let place = &mut self.constants[register as usize];
        if *place == 0 {
            self.table.constants.push(register);
            *place = self.table.constants.len() as u32;
        }
        *place - 1
    }

    fn access(&mut self, at: Value) {
        let (func, op) = (self.func, self.func[at].op);
        self.table.writes |= op.is(Traits::GLOBAL) && op.is(Traits::EFFECT);
        self.table.stores_images |= matches!(op, Op::ImageStore | Op::ImageAtomic);
        self.table.communicates |= match op {
            Op::BufferLoad | Op::GlobalLoad => Access::from_bits(func[at].imm()).coherent,
            Op::ImageLoad => ImageAccess(func[at].imm()).has(ImageAccess::COHERENT),
            _ => false,
        };
        for (which, used) in bound_uses(func, at).iter().enumerate() {
            let Some(used) = used else { continue };
            let mut words = [ZERO; 8];
            for (register, &word) in words.iter_mut().zip(&func.args(at)[used.first..][..used.words]) {
                *register = self.register(word);
            }
            let slots = match used.kind {
                Kind::Buffer | Kind::ScalarBuffer => &mut self.table.buffers,
                Kind::Image => &mut self.table.images,
                Kind::Sampler => &mut self.table.samplers,
            };
            let index = *self.slots.entry((used.kind, words)).or_insert_with(|| {
                slots.push(Slot { kind: used.kind, words, usage: used.usage, detail: 0, reach: Reach::default() });
                slots.len() as u32 - 1
            });
            let slot = &mut slots[index as usize];
            (slot.usage, slot.detail) = (slot.usage.with(used.usage), slot.detail | used.detail);
            if matches!(used.kind, Kind::Buffer | Kind::ScalarBuffer) {
                slot.reach.add(func, at, &self.table.bounds);
            }
            self.table.notes[at.index()].links[which] = index + 1;
        }
    }
}
