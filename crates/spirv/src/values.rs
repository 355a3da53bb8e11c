//! The ids of the program's values.
//!
//! The IR's bits have no number format, and SPIR-V's do. A value is defined as one [`Kind`] and converted to the other
//! on first use; the conversion is remembered to the end of the arm. A tuple is a run of extra slots, one a word.

use spirv::{GlslStd450Op as Glsl, Op as S};
use wavelift_ir::eval::{float_bits, float_value};
use wavelift_ir::{Func, Op, Traits, Ty, Value};
use wavelift_lower::Feature;

use crate::live::fixed_kind;
use crate::module::{Id, Type};
use crate::writer::Writer;

/// How SPIR-V holds some bits. A `Bool` counts as `Uint`, and an `F16` of that kind is zero-extended to 32 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Uint,
    Float,
}

/// The ways in which a value is read. With none, it is dead.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Uses(u8);

impl Uses {
    pub const UINT: Self = Self(1);
    pub const FLOAT: Self = Self(2);

    /// Returns whether `other` is new.
    #[inline]
    pub fn add(&mut self, other: Self) -> bool {
        let before = self.0;
        self.0 |= other.0;
        self.0 != before
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Slot {
    /// The id of each kind, or 0. A tuple has the index of its first word's slot.
    pub ids: [Id; 2],
    pub uses: Uses,
    /// Whether it is defined in the open guard, and not yet visible outside.
    pub guarded: bool,
    /// A bit for each word of a tuple that is read.
    pub words: u16,
}

#[derive(Debug, Default)]
pub struct Values {
    pub slots: Vec<Slot>,
    pub worklist: Vec<Value>,
    /// The conversions that are remembered, as slots and kinds.
    conversions: Vec<(u32, Kind)>,
}

impl Values {
    pub fn reset(&mut self, func: &Func) {
        let Self { slots, worklist, conversions } = self;
        slots.clear();
        slots.resize(func.insts.len(), Slot::default());
        worklist.clear();
        conversions.clear();
    }

    #[inline]
    pub fn is_live(&self, value: Value) -> bool {
        self.slots[value.index()].uses != Uses::default()
    }

    /// A mark for [`Self::forget`].
    pub fn mark(&self) -> u32 {
        self.conversions.len() as u32
    }

    /// Forgets the conversions since `mark`, whose block does not dominate what follows.
    pub fn forget(&mut self, mark: u32) {
        for (slot, kind) in self.conversions.drain(mark as usize..) {
            self.slots[slot as usize].ids[kind as usize] = 0;
        }
    }
}

impl Writer<'_> {
    /// The first instruction from `at` on that has to be written. Constants, phis and extracts never do.
    #[inline]
    pub fn next_live(&self, mut at: Value) -> Value {
        while let Some(inst) = self.func.insts.get(at.index()) {
            match inst.op {
                Op::Const | Op::Undef | Op::Phi | Op::Extract => {}
                _ if self.values.is_live(at) => break,
                Op::If | Op::Loop | Op::Scope | Op::Switch => at = self.func.construct_of(at).end,
                op if op.is(Traits::CONTROL) => break,
                _ => {}
            }
            at.0 += 1;
        }
        at
    }

    /// The SPIR-V type of a scalar. Without `shaderFloat16`, a half is the 32-bit float of equal value.
    #[inline]
    pub fn type_of(&self, ty: Ty, kind: Kind) -> Type {
        match (ty, kind) {
            (Ty::Bool, _) => Type::BOOL,
            (Ty::B64, Kind::Uint) => Type::U64,
            (Ty::B64, Kind::Float) => Type::F64,
            (_, Kind::Uint) => Type::U32,
            (Ty::F16, _) if self.host.has(Feature::Float16) => Type::F16,
            _ => Type::F32,
        }
    }

    #[inline]
    pub fn slot_of(&self, value: Value) -> usize {
        let inst = &self.func[value];
        if inst.op == Op::Extract {
            (self.values.slots[inst.args[0].index()].ids[0] + inst.imm()) as usize
        } else {
            value.index()
        }
    }

    /// A `B32` or a `B64` as an unsigned integer. `UNDEF` is a 32-bit 0.
    #[inline]
    pub fn uint(&mut self, value: Value) -> Id {
        self.operand(value, self.func[value].ty, Kind::Uint)
    }

    /// A value as a float of its width. `UNDEF` is a 32-bit 0.
    #[inline]
    pub fn float(&mut self, value: Value) -> Id {
        self.operand(value, self.func[value].ty, Kind::Float)
    }

    #[inline]
    pub fn bool(&mut self, value: Value) -> Id {
        self.operand(value, Ty::Bool, Kind::Uint)
    }

    /// A value of type `ty`, which gives `UNDEF` its type, as `kind`.
    #[inline]
    pub fn operand(&mut self, value: Value, ty: Ty, kind: Kind) -> Id {
        let slot = self.slot_of(value);
        match self.values.slots[slot].ids[kind as usize] {
            0 => self.materialise(value, slot, ty, kind),
            id => id,
        }
    }

    #[inline(never)]
    fn materialise(&mut self, value: Value, slot: usize, ty: Ty, kind: Kind) -> Id {
        let id = match (self.func.as_const(value), self.values.slots[slot].ids[1 - kind as usize]) {
            (Some(bits), _) if value != Value::UNDEF => self.constant_of(ty, kind, bits),
            (_, 0) => return self.constant_of(ty, kind, 0),
            (_, other) => {
                self.values.conversions.push((slot as u32, kind));
                self.reinterpret(other, ty, kind)
            }
        };
        self.values.slots[slot].ids[kind as usize] = id;
        id
    }

    pub fn constant_of(&mut self, ty: Ty, kind: Kind, bits: u64) -> Id {
        match self.type_of(ty, kind) {
            Type::F32 if ty == Ty::F16 => self.constant(Type::F32, float_bits(Ty::B32, float_value(ty, bits))),
            ty => self.constant(ty, bits),
        }
    }

    /// Turns `id`, of the other kind, into `kind`. The upper half of an integer that becomes a half is ignored.
    pub fn reinterpret(&mut self, id: Id, ty: Ty, kind: Kind) -> Id {
        if ty != Ty::F16 {
            let ty = self.type_of(ty, kind);
            return self.op(S::Bitcast, ty, &[id]);
        }
        let half = self.type_of(ty, Kind::Float);
        let convert = |writer: &mut Self, emulated, ty: Type, id| match half {
            Type::F16 => writer.op(S::Bitcast, ty, &[id]),
            _ => writer.glsl(emulated, ty, &[id]),
        };
        if kind == Kind::Float {
            let pair = convert(self, Glsl::UnpackHalf2x16, half.vector(2), id);
            self.op(S::CompositeExtract, half, &[pair, 0])
        } else {
            let zero = self.constant(half, 0);
            let pair = self.op(S::CompositeConstruct, half.vector(2), &[id, zero]);
            convert(self, Glsl::PackHalf2x16, Type::U32, pair)
        }
    }

    /// Gives a scalar value its id.
    #[inline]
    pub fn define(&mut self, value: Value, kind: Kind, id: Id) {
        self.values.slots[value.index()].ids[kind as usize] = id;
    }

    /// Whether word `index` of a tuple is read. A tuple has at most 16.
    pub fn is_word_live(&self, tuple: Value, index: usize) -> bool {
        self.values.slots[tuple.index()].words >> index & 1 != 0
    }

    /// Defines a tuple. `word` is called for each word that is read, and gives its kind and id.
    pub fn define_tuple(&mut self, tuple: Value, mut word: impl FnMut(&mut Self, usize) -> (Kind, Id)) {
        let (first, slot) = (self.values.slots.len(), &mut self.values.slots[tuple.index()]);
        slot.ids[0] = first as u32;
        let count = (u16::BITS - slot.words.leading_zeros()) as usize;
        self.values.slots.resize(first + count, Slot::default());
        for index in 0..count {
            if self.is_word_live(tuple, index) {
                let (kind, id) = word(self, index);
                self.values.slots[first + index].ids[kind as usize] = id;
            }
        }
    }

    /// Defines a tuple as the components of a vector of 32-bit numbers.
    pub fn define_vector(&mut self, tuple: Value, kind: Kind, vector: Id) {
        let ty = self.type_of(Ty::B32, kind);
        self.define_tuple(tuple, |writer, index| (kind, writer.op(S::CompositeExtract, ty, &[vector, index as u32])));
    }

    /// The kind that suits the uses of a value, or of a tuple's words: `Float` only if nothing reads the bits.
    #[inline]
    pub fn wanted_kind(&self, value: Value) -> Kind {
        if self.values.slots[value.index()].uses == Uses::FLOAT { Kind::Float } else { Kind::Uint }
    }

    /// The kind in which a value is at hand, or will be. `None` if either will do.
    #[inline]
    pub fn natural_kind(&self, value: Value) -> Option<Kind> {
        let inst = &self.func[value];
        let pending = inst.op == Op::Extract && self.values.slots[inst.args[0].index()].ids[0] == 0;
        if pending || self.func.as_const(value).is_some() {
            return None;
        }
        match self.values.slots[self.slot_of(value)].ids {
            [0, 0] => fixed_kind(inst.op),
            [_, 0] => Some(Kind::Uint),
            [0, _] => Some(Kind::Float),
            _ => None,
        }
    }

    /// The kind for a select or a phi that chooses among `choices`.
    #[inline]
    pub fn choice_kind(&self, value: Value, choices: &[Value]) -> Kind {
        if self.func[value].ty == Ty::Bool {
            return Kind::Uint;
        }
        let has = |kind| choices.iter().any(|&choice| self.natural_kind(choice) == Some(kind));
        let floats = self.wanted_kind(value) == Kind::Float || has(Kind::Float) && !has(Kind::Uint);
        if floats { Kind::Float } else { Kind::Uint }
    }
}
