//! A program: one array of instructions in execution order, with its structure spelt inline.
//!
//! `If`, `Loop`, `Scope` and `Switch` open a construct and `End` closes it. `Else` and `Case` begin its further arms;
//! an `If` and a `Switch` always have an `Else`. Every arm, and the program, finishes with `Break`, `Continue` or
//! `Return`, or with a construct that nothing breaks out of. An edge may leave any number of constructs, but one to an
//! `If` or a `Switch` stands directly in its arm. Phis follow the `Loop` or the `End` that they belong to.
//!
//! A value is visible from its instruction to the end of its arm, so dominance is nesting, and whatever outlives a
//! construct passes through a phi.

use std::hash::{Hash, Hasher};
use std::ops::{Index, IndexMut, Range};

use crate::op::{LIST, Op};

/// An instruction, and its result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub u32);

impl Value {
    /// Anything, of any type. It and the next five begin every program.
    pub const UNDEF: Self = Self(0);
    /// False, and the mask of no lanes.
    pub const FALSE: Self = Self(1);
    /// True, and the mask of all lanes.
    pub const TRUE: Self = Self(2);
    /// The `B32` 0.
    pub const ZERO: Self = Self(3);
    /// The `B32` 1.
    pub const ONE: Self = Self(4);
    /// The `B32` -1.
    pub const ONES: Self = Self(5);
    /// How many values begin every program.
    pub const FIXED: u32 = 6;

    /// The position in a column.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// A type. Bits have no number format: each operation says how it reads them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[repr(u8)]
pub enum Ty {
    /// No result.
    Void,
    /// A truth value; with one for each lane, a mask.
    Bool,
    /// A half float.
    F16,
    /// 32 bits.
    B32,
    /// 64 bits.
    B64,
    /// Several words, read with `Extract`. Never the type of a phi or a select.
    Tuple,
}

impl Ty {
    /// The number of bits in a scalar type.
    #[inline]
    pub const fn width(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::F16 => 16,
            Self::B64 => 64,
            _ => 32,
        }
    }

    /// The value with all bits set.
    #[inline]
    pub const fn ones(self) -> u64 {
        u64::MAX >> (64 - self.width())
    }
}

/// How widely a value is the same. An operation's class is at least that of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u8)]
pub enum Class {
    /// Known when translating.
    Const,
    /// The CPU can compute it for a draw, from user SGPRs and the memory that they lead to.
    Draw,
    /// The same in all lanes of a wave.
    Uniform,
    /// One element a lane.
    Lane,
}

/// The position of a guest instruction, in words from the entry address.
pub type GuestPc = i64;

/// An index into [`Func::constructs`].
pub type ConstructId = u32;

/// One instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inst {
    /// The operation.
    pub op: Op,
    /// The result's type.
    pub ty: Ty,
    /// The result's class.
    pub class: Class,
    /// A byte whose meaning the operation gives.
    pub aux: u8,
    /// The operands, then immediates. With a list: its start, its length and `imm`.
    pub args: [Value; 3],
}

const _: () = assert!(size_of::<Inst>() == 16);

impl Hash for Inst {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let [a, b, c] = self.args.map(|arg| u64::from(arg.0));
        state.write_u64(a << 32 | b);
        state.write_u64(c << 8 | self.op as u64);
    }
}

impl Inst {
    /// An instruction with up to three operands. The builder fills in its class.
    #[inline]
    pub fn new(op: Op, ty: Ty, operands: &[Value]) -> Self {
        let mut args = [Value::UNDEF; 3];
        args[..operands.len()].copy_from_slice(operands);
        Self { op, ty, class: Class::Const, aux: 0, args }
    }

    /// The constant with these bits.
    #[inline]
    pub const fn constant(ty: Ty, bits: u64) -> Self {
        let args = [Value(bits as u32), Value((bits >> 32) as u32), Value::UNDEF];
        Self { op: Op::Const, ty, class: Class::Const, aux: 0, args }
    }

    /// With the immediate `imm`.
    #[inline]
    #[must_use]
    pub const fn with_imm(mut self, imm: u32) -> Self {
        self.args[2] = Value(imm);
        self
    }

    /// With the byte `aux`.
    #[inline]
    #[must_use]
    pub const fn with_aux(mut self, aux: u8) -> Self {
        self.aux = aux;
        self
    }

    /// The immediate.
    #[inline]
    pub const fn imm(&self) -> u32 {
        self.args[2].0
    }

    /// The number of an edge, or the value of a `Case`.
    #[inline]
    pub const fn index(&self) -> u32 {
        self.args[1].0
    }

    /// The bits of a `Const`.
    #[inline]
    pub const fn bits(&self) -> u64 {
        self.args[0].0 as u64 | (self.args[1].0 as u64) << 32
    }

    /// Where the operands of an operation with a list are in [`Func::pool`].
    #[inline]
    pub const fn list(&self) -> Range<usize> {
        self.args[0].index()..self.args[0].index() + self.args[1].index()
    }

    /// The operands of an operation without a list.
    #[inline]
    pub fn operands_mut(&mut self) -> &mut [Value] {
        &mut self.args[..usize::from(self.op.arity() & 3)]
    }
}

/// An `If`, `Loop`, `Scope` or `Switch`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Construct {
    /// The instruction that opens it.
    pub start: Value,
    /// Its `End`.
    pub end: Value,
    /// The construct around it.
    pub parent: Option<ConstructId>,
    /// The number of constructs around it.
    pub depth: u32,
    /// The number of edges to its end.
    pub breaks: u32,
    /// The number of edges to its start, the entry included.
    pub entries: u32,
}

impl Construct {
    /// Whether `value` is defined in it.
    #[inline]
    pub fn contains(&self, value: Value) -> bool {
        self.start < value && value < self.end
    }
}

/// What is kept beside an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Note {
    /// The guest instruction that it comes from, as an index into [`Func::pcs`].
    pub origin: u32,
    /// For a `B32` result, the bits that may be set.
    pub maybe_set: u32,
}

/// A program.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Func {
    /// The instructions, indexed by value.
    pub insts: Vec<Inst>,
    /// What else is known of each.
    pub notes: Vec<Note>,
    /// The position of each guest instruction.
    pub pcs: Vec<GuestPc>,
    /// The operands of operations with a list.
    pub pool: Vec<Value>,
    /// The constructs, in the order in which they open.
    pub constructs: Vec<Construct>,
}

impl Func {
    /// Empties it, keeping its memory.
    pub fn clear(&mut self) {
        let Self { insts, notes, pcs, pool, constructs } = self;
        insts.clear();
        notes.clear();
        pcs.clear();
        pool.clear();
        constructs.clear();
    }

    /// Appends an instruction as it is.
    #[inline]
    pub fn push(&mut self, inst: Inst, note: Note) -> Value {
        let value = self.next_value();
        self.insts.push(inst);
        self.notes.push(note);
        value
    }

    /// The most that [`Self::size`] may be. A few guest instructions can stand for thousands of operations.
    pub const MAX_SIZE: usize = 1 << 23;

    /// Its instructions and the operands in their lists, together.
    #[inline]
    pub fn size(&self) -> usize {
        self.insts.len() + self.pool.len()
    }

    /// The value that the next instruction will be.
    #[inline]
    pub fn next_value(&self) -> Value {
        Value(self.insts.len() as u32)
    }

    /// All values, in order.
    #[inline]
    pub fn values(&self) -> impl DoubleEndedIterator<Item = Value> + use<> {
        (0..self.insts.len() as u32).map(Value)
    }

    /// The operands of an instruction.
    #[inline]
    pub fn args(&self, value: Value) -> &[Value] {
        let inst = &self[value];
        match inst.op.arity() {
            LIST => &self.pool[inst.list()],
            arity => &inst.args[..usize::from(arity & 3)],
        }
    }

    /// The operands of an instruction, to change.
    #[inline]
    pub fn args_mut(&mut self, value: Value) -> &mut [Value] {
        let inst = &mut self.insts[value.index()];
        if inst.op.takes_list() { &mut self.pool[inst.list()] } else { inst.operands_mut() }
    }

    /// The bits of a constant. `UNDEF` counts as 0.
    #[inline]
    pub fn as_const(&self, value: Value) -> Option<u64> {
        let inst = &self[value];
        matches!(inst.op, Op::Const | Op::Undef).then(|| inst.bits())
    }

    /// The low 32 bits of a constant.
    #[inline]
    pub fn as_u32(&self, value: Value) -> Option<u32> {
        self.as_const(value).map(|bits| bits as u32)
    }

    /// The operands of `value`, if `op` defines it.
    #[inline]
    pub fn matches(&self, value: Value, op: Op) -> Option<[Value; 3]> {
        let inst = &self[value];
        (inst.op == op).then_some(inst.args)
    }

    /// The value that `value` is a copy of, or itself.
    #[inline]
    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some([source, ..]) = self.matches(value, Op::Copy) {
            value = source;
        }
        value
    }

    /// Retires `value` in favour of `source`.
    #[inline]
    pub fn alias(&mut self, value: Value, source: Value) {
        let inst = &mut self[value];
        (inst.op, inst.aux, inst.args) = (Op::Copy, 0, [source, Value::UNDEF, Value::UNDEF]);
    }

    /// The construct that a control instruction or a phi names.
    #[inline]
    pub fn construct_of(&self, value: Value) -> &Construct {
        &self.constructs[self[value].imm() as usize]
    }

    /// The phis that follow a `Loop` or an `End`.
    pub fn phis(&self, marker: Value) -> impl Iterator<Item = Value> + Clone + use<> {
        let count = self.insts[marker.index() + 1..].iter().take_while(|inst| inst.op == Op::Phi).count();
        (marker.0 + 1..marker.0 + 1 + count as u32).map(Value)
    }

    /// The position of the guest instruction that `value` comes from.
    pub fn pc(&self, value: Value) -> GuestPc {
        self.pcs.get(self.notes[value.index()].origin as usize).copied().unwrap_or(0)
    }
}

impl Index<Value> for Func {
    type Output = Inst;

    #[inline]
    fn index(&self, value: Value) -> &Inst {
        &self.insts[value.index()]
    }
}

impl IndexMut<Value> for Func {
    #[inline]
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.insts[value.index()]
    }
}
