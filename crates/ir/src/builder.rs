//! Appends instructions to a program, folding and numbering them on the way. Each costs constant time.

use std::ops::{Deref, DerefMut};

use rustc_hash::FxHashMap;

use crate::{Class, Construct, ConstructId, Func, Inst, Note, Numbering, Op, Traits, Ty, Value};

/// How a float operation rounds and treats denormals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FloatMode(pub u8);

impl FloatMode {
    /// The mode for type `ty` under the hardware's `FLOAT_MODE` byte.
    #[inline]
    pub fn of(register: u8, ty: Ty) -> Self {
        let fields = if ty == Ty::B32 { register } else { register >> 2 };
        Self(fields & 3 | (!fields >> 2) & 12)
    }

    /// 0 to nearest even, 1 up, 2 down, 3 toward zero.
    pub const fn rounding(self) -> u8 {
        self.0 & 3
    }

    /// Whether a denormal operand counts as zero.
    pub const fn flushes_input(self) -> bool {
        self.0 & 4 != 0
    }

    /// Whether a denormal result becomes zero.
    pub const fn flushes_output(self) -> bool {
        self.0 & 8 != 0
    }
}

/// A value, or a `u32` that stands for its `B32` constant.
pub trait Operand: Copy {
    /// The value.
    fn value(self, builder: &mut Builder) -> Value;
}

impl Operand for Value {
    #[inline]
    fn value(self, _: &mut Builder) -> Value {
        self
    }
}

impl Operand for u32 {
    #[inline]
    fn value(self, builder: &mut Builder) -> Value {
        builder.const32(self)
    }
}

/// A program under construction. It dereferences to the [`Func`], to look at what is there.
#[derive(Debug, Default)]
pub struct Builder {
    /// The program so far.
    pub func: Func,
    /// The guest instruction that new instructions come from.
    pub origin: u32,
    /// The hardware's `FLOAT_MODE` byte for new float operations.
    pub float_mode: u8,
    /// Whether to leave every instruction as it is written.
    pub literal: bool,
    /// Pure instructions by their contents.
    numbering: Numbering,
    /// The smallest `B32` constants, which are asked for most; `UNDEF` for one that has not been.
    small: [Value; 32],
    /// The other `B32` constants.
    words: FxHashMap<u32, Value>,
    /// The open constructs, each with the start of its current arm.
    open: Vec<(ConstructId, Value)>,
    /// The ranges of finished arms, in order.
    hidden: Vec<(Value, Value)>,
    terminated: bool,
}

impl Deref for Builder {
    type Target = Func;

    #[inline]
    fn deref(&self) -> &Func {
        &self.func
    }
}

impl DerefMut for Builder {
    #[inline]
    fn deref_mut(&mut self) -> &mut Func {
        &mut self.func
    }
}

/// Whether `value` lies in none of the `hidden` ranges, which are in order, or is a constant.
#[inline]
fn is_visible(func: &Func, hidden: &[(Value, Value)], value: Value) -> bool {
    if hidden.last().is_none_or(|&(_, end)| end <= value) || func.as_const(value).is_some() {
        return true;
    }
    value < hidden[hidden.partition_point(|&(_, end)| end <= value)].0
}

/// Defines a method for each of the commonest operations. Each gets a copy of the rules, of which only its own remain.
macro_rules! shorthands {
    ($make:ident $operands:tt: $($name:ident $op:ident),*) => {$(shorthands!(@ $make $operands $name $op);)*};
    (@ $make:ident ($($operand:ident),*) $name:ident $op:ident) => {
        #[doc = concat!("[`Op::", stringify!($op), "`].")]
        #[inline]
        pub fn $name(&mut self, $($operand: impl Operand),*) -> Value {
            #[inline(never)]
            fn $name(builder: &mut Builder, $($operand: Value),*) -> Value {
                builder.alu(builder.$make(Op::$op, $($operand),*))
            }
            $(let $operand = $operand.value(self);)*
            $name(self, $($operand),*)
        }
    };
}

impl Builder {
    /// Starts an empty program of roughly `expected` instructions, keeping the memory of the last.
    pub fn reset(&mut self, expected: usize) {
        let Self { func, origin, float_mode, literal: _, numbering, small, words, open, hidden, terminated } = self;
        func.clear();
        numbering.reset(expected);
        open.clear();
        hidden.clear();
        (*origin, *float_mode, *terminated) = (0, 0xf0, false);
        words.clear();
        words.shrink_to(expected.max(1024));
        *small = [Value::UNDEF; _];
        func.push(Inst::new(Op::Undef, Ty::B32, &[]), Note { origin: 0, maybe_set: 0 });
        for (ty, bits) in [(Ty::Bool, 0), (Ty::Bool, 1), (Ty::B32, 0), (Ty::B32, 1), (Ty::B32, u32::MAX)] {
            func.push(Inst::constant(ty, bits.into()), Note { origin: 0, maybe_set: bits });
        }
    }

    /// The constant with these bits.
    #[inline]
    pub fn constant(&mut self, ty: Ty, bits: u64) -> Value {
        match ty {
            Ty::Bool => Value(Value::FALSE.0 + (bits & 1) as u32),
            Ty::B32 => self.const32(bits as u32),
            _ => self.shared_constant(ty, bits & ty.ones()),
        }
    }

    /// A `B32` constant.
    #[inline]
    pub fn const32(&mut self, bits: u32) -> Value {
        match bits {
            0 => Value::ZERO,
            1 => Value::ONE,
            u32::MAX => Value::ONES,
            _ => match self.small.get(bits as usize) {
                None | Some(&Value::UNDEF) => self.shared_word(bits),
                Some(&known) => known,
            },
        }
    }

    #[inline(never)]
    fn shared_word(&mut self, bits: u32) -> Value {
        let known = match self.small.get_mut(bits as usize) {
            Some(known) => known,
            None => self.words.entry(bits).or_default(),
        };
        if *known == Value::UNDEF {
            *known =
                self.func.push(Inst::constant(Ty::B32, bits.into()), Note { origin: self.origin, maybe_set: bits });
        }
        *known
    }

    #[inline(never)]
    fn shared_constant(&mut self, ty: Ty, bits: u64) -> Value {
        self.number(Inst::constant(ty, bits), bits as u32)
    }

    /// A float constant of type `ty`.
    pub fn float(&mut self, ty: Ty, value: f64) -> Value {
        self.constant(ty, crate::eval::float_bits(ty, value))
    }

    /// A piece of launch state that is at most `max`.
    pub fn input(&mut self, op: Op, ty: Ty, imm: u32, max: u32) -> Value {
        let mut inst = Inst::new(op, ty, &[]).with_imm(imm);
        inst.class = self.class_of(op, &[]);
        match u32::MAX.checked_shr(max.leading_zeros()) {
            Some(bits) => self.number(inst, bits),
            None => self.constant(ty, 0),
        }
    }

    /// Adds an instruction without a list, or returns an equal value.
    #[inline]
    pub fn add_inst(&mut self, inst: Inst) -> Value {
        if inst.op.is(Traits::ALU) { self.add_alu(inst) } else { self.add_other(inst) }
    }

    #[inline(never)]
    fn add_alu(&mut self, inst: Inst) -> Value {
        self.alu(inst)
    }

    #[inline(always)]
    fn alu(&mut self, mut inst: Inst) -> Value {
        // It has no immediate, so its unused slots are `UNDEF`, which counts as a constant.
        let [a, b, c] = inst.args;
        let (first, second, traits) = (self[a].class, self[b].class, inst.op.traits());
        let widest = if inst.op.arity() < 3 { first.max(second) } else { first.max(second).max(self[c].class) };
        inst.class = widest.max(Class::Draw);
        if self.literal {
            return self.number_literally(inst);
        } else if widest == Class::Const {
            return self.evaluate(inst);
        }
        if traits.has(Traits::COMMUTES) && second != Class::Const && (first == Class::Const || a > b) {
            inst.args = [b, a, c];
        }
        let mut bits = u32::MAX;
        if !traits.has(Traits::FLOAT) {
            if let Some(folded) = self.fold(&inst) {
                return folded;
            } else if inst.ty == Ty::B32 {
                bits = self.bits_of(&inst);
            }
        }
        if bits == 0 { Value::ZERO } else { self.number(inst, bits) }
    }

    #[cold]
    fn number_literally(&mut self, inst: Inst) -> Value {
        self.number(inst, if inst.ty == Ty::B32 { self.bits_of(&inst) } else { u32::MAX })
    }

    fn add_other(&mut self, mut inst: Inst) -> Value {
        let is_pure = inst.op.is(Traits::PURE);
        if is_pure
            && !self.literal
            && let Some(folded) = self.fold_lanes(&inst)
        {
            return folded;
        }
        inst.class = self.class_of(inst.op, { inst }.operands_mut());
        if is_pure { self.number(inst, u32::MAX) } else { self.append(inst, u32::MAX) }
    }

    /// Appends an instruction whose class is set, without folding or numbering it.
    #[inline]
    pub fn append(&mut self, inst: Inst, maybe_set: u32) -> Value {
        self.func.push(inst, Note { origin: self.origin, maybe_set })
    }

    /// Adds an operation that takes a list. It is neither folded nor numbered.
    pub fn list(&mut self, op: Op, ty: Ty, aux: u8, imm: u32, operands: &[Value]) -> Value {
        let args = [Value(self.pool.len() as u32), Value(operands.len() as u32), Value(imm)];
        self.func.pool.extend_from_slice(operands);
        self.append(Inst { op, ty, class: self.class_of(op, operands), aux, args }, u32::MAX)
    }

    /// Adds operands to the list that was made last.
    #[inline]
    pub fn extend_list(&mut self, value: Value, operands: &[Value]) {
        debug_assert_eq!(self[value].list().end, self.pool.len());
        self.func[value].args[1].0 += operands.len() as u32;
        self.func.pool.extend_from_slice(operands);
    }

    /// Adds an ALU operation whose result has type `ty`, in the current float mode.
    #[inline]
    pub fn typed(&mut self, op: Op, ty: Ty, operands: &[Value]) -> Value {
        self.add_inst(self.in_mode(Inst::new(op, ty, operands)))
    }

    #[inline(always)]
    fn in_mode(&self, mut inst: Inst) -> Inst {
        if inst.op.is(Traits::FLOAT) {
            let source = || self[inst.args[0]].ty;
            inst.aux = FloatMode::of(self.float_mode, if inst.ty == Ty::Bool { source() } else { inst.ty }).0;
            if inst.op == Op::FConvert {
                // Whether the operand is flushed depends on its own width.
                inst.aux = inst.aux & !4 | FloatMode::of(self.float_mode, source()).0 & 4;
            }
        }
        inst
    }

    /// The type of `a`, or of `b` if `a` is `UNDEF`.
    #[inline]
    fn common_type(&self, a: Value, b: Value) -> Ty {
        self[if a == Value::UNDEF { b } else { a }].ty
    }

    #[inline(always)]
    fn unary(&self, op: Op, a: Value) -> Inst {
        let ty = match op {
            Op::Lo | Op::Hi | Op::HalfBits | Op::FToS | Op::FToU => Ty::B32,
            Op::Half => Ty::F16,
            _ if op.is(Traits::TEST) => Ty::Bool,
            _ => self[a].ty,
        };
        self.in_mode(Inst::new(op, ty, &[a]))
    }

    #[inline(always)]
    fn binary(&self, op: Op, a: Value, b: Value) -> Inst {
        let ty = match op {
            Op::Pack => Ty::B64,
            Op::ReadFirst => self[b].ty,
            _ if op.is(Traits::TEST) => Ty::Bool,
            _ => self.common_type(a, b),
        };
        self.in_mode(Inst::new(op, ty, &[a, b]))
    }

    #[inline(always)]
    fn ternary(&self, op: Op, a: Value, b: Value, c: Value) -> Inst {
        self.in_mode(Inst::new(op, self.common_type(b, c), &[a, b, c]))
    }

    /// Adds a unary operation. For `FConvert`, `SToF` and `UToF`, use [`Self::typed`].
    #[inline]
    pub fn op1(&mut self, op: Op, a: impl Operand) -> Value {
        let a = a.value(self);
        self.add_inst(self.unary(op, a))
    }

    /// Adds a binary operation.
    #[inline]
    pub fn op2(&mut self, op: Op, a: impl Operand, b: impl Operand) -> Value {
        let (a, b) = (a.value(self), b.value(self));
        self.add_inst(self.binary(op, a, b))
    }

    /// Adds a ternary operation.
    #[inline]
    pub fn op3(&mut self, op: Op, a: impl Operand, b: impl Operand, c: impl Operand) -> Value {
        let (a, b, c) = (a.value(self), b.value(self), c.value(self));
        self.add_inst(self.ternary(op, a, b, c))
    }

    shorthands!(unary(a): not Not);
    shorthands!(binary(a, b): add Add, sub Sub, mul Mul, and And, or Or, xor Xor, shl Shl, shr Shr, sar Sar, pack Pack);
    shorthands!(binary(a, b): min_u MinU, max_u MaxU, eq Eq, lt_u LtU, lt_s LtS, fadd FAdd, fsub FSub, fmul FMul);
    shorthands!(ternary(a, b, c): select Select, field FieldU, fma Fma);

    /// a != b.
    #[inline]
    pub fn ne(&mut self, a: impl Operand, b: impl Operand) -> Value {
        let equal = self.eq(a, b);
        self.not(equal)
    }

    /// a <= b, unsigned.
    #[inline]
    pub fn le_u(&mut self, a: impl Operand, b: impl Operand) -> Value {
        let above = self.lt_u(b, a);
        self.not(above)
    }

    /// The low and the high half of a `B64`.
    #[inline]
    pub fn halves(&mut self, a: Value) -> [Value; 2] {
        [self.op1(Op::Lo, a), self.op1(Op::Hi, a)]
    }

    /// The half in the low bits of `word` as a 32-bit float, with no denormal flushed whatever the float mode is.
    pub fn half_as_float(&mut self, word: Value) -> Value {
        let half = self.op1(Op::Half, word);
        // No half is a denormal at 32 bits, so the result may follow the mode.
        let aux = FloatMode::of(self.float_mode, Ty::B32).0 & !4;
        self.add_inst(Inst::new(Op::FConvert, Ty::B32, &[half]).with_aux(aux))
    }

    /// Word `index` of a tuple.
    #[inline]
    pub fn extract(&mut self, tuple: Value, index: u32) -> Value {
        if self[tuple].op == Op::Words
            && let Some(&word) = self.args(tuple).get(index as usize)
        {
            return word;
        }
        self.add_inst(Inst::new(Op::Extract, Ty::B32, &[tuple]).with_imm(index))
    }

    /// A word of a tuple that was just made, so that no equal value can exist.
    #[inline]
    pub fn new_word(&mut self, tuple: Value, index: u32, maybe_set: u32) -> Value {
        let inst = Inst { class: self[tuple].class, ..Inst::new(Op::Extract, Ty::B32, &[tuple]).with_imm(index) };
        self.append(inst, maybe_set)
    }

    /// The visible instruction equal to `inst`, which is appended if there is none.
    #[inline(always)]
    fn number(&mut self, inst: Inst, maybe_set: u32) -> Value {
        let [a, b, c] = inst.args;
        let known = match inst.op.is(Traits::ALU) {
            true => self.numbering.entry(&self.func.insts, inst, a.max(b).max(c).0),
            false => self.numbering.hashed(&self.func.insts, inst),
        };
        if *known == 0 || !is_visible(&self.func, &self.hidden, Value(*known)) {
            *known = self.func.push(inst, Note { origin: self.origin, maybe_set }).0;
        }
        Value(*known)
    }

    /// Whether the next instruction may use `value`.
    #[inline]
    pub fn is_visible(&self, value: Value) -> bool {
        is_visible(&self.func, &self.hidden, value)
    }

    /// The innermost open construct, and the instruction that began its present arm.
    pub fn open_arm(&self) -> Option<(ConstructId, Value)> {
        self.open.last().copied()
    }

    /// Whether execution can reach the next instruction.
    #[inline]
    pub fn is_reachable(&self) -> bool {
        !self.terminated
    }

    /// The innermost open construct.
    pub fn innermost(&self) -> Option<ConstructId> {
        self.open.last().map(|&(id, _)| id)
    }

    fn control(&mut self, op: Op, operand: Value, index: u32, id: ConstructId) -> Value {
        self.append(Inst::new(op, Ty::Void, &[operand, Value(index), Value(id)]), 0)
    }

    /// Opens a construct. `operand` is `UNDEF` for a `Loop` or a `Scope`.
    pub fn begin(&mut self, op: Op, operand: Value) -> ConstructId {
        let id = self.constructs.len() as ConstructId;
        let start = self.control(op, operand, 0, id);
        let (parent, depth) = (self.innermost(), self.open.len() as u32);
        self.func.constructs.push(Construct { start, end: Value(u32::MAX), parent, depth, breaks: 0, entries: 1 });
        self.open.push((id, start));
        self.terminated = op == Op::Switch;
        id
    }

    /// Hides the arm that has just finished, and returns its construct.
    fn finish_arm(&mut self) -> ConstructId {
        debug_assert!(self.terminated, "an arm must finish with an edge");
        let (id, start) = self.open.pop().expect("a construct is open");
        while self.hidden.pop_if(|range| range.0 >= start).is_some() {}
        self.hidden.push((start, self.next_value()));
        id
    }

    /// Begins the next arm of the innermost construct: the `Case` for `value`, or else the `Else`.
    pub fn arm(&mut self, value: Option<u32>) {
        let id = self.finish_arm();
        let op = if value.is_some() { Op::Case } else { Op::Else };
        let start = self.control(op, Value::UNDEF, value.unwrap_or(0), id);
        self.open.push((id, start));
        self.terminated = false;
    }

    /// Closes the innermost construct. Its phis come next.
    pub fn end(&mut self) -> ConstructId {
        let id = self.finish_arm();
        let end = self.control(Op::End, Value::UNDEF, 0, id);
        let construct = &mut self.func.constructs[id as usize];
        construct.end = end;
        self.terminated = construct.breaks == 0;
        id
    }

    /// Finishes the arm with a `Break` or a `Continue`, the next edge of its target.
    pub fn edge(&mut self, op: Op, target: ConstructId) -> Value {
        let construct = &mut self.func.constructs[target as usize];
        let count = if op == Op::Break { &mut construct.breaks } else { &mut construct.entries };
        let index = std::mem::replace(count, *count + 1);
        self.terminated = true;
        self.control(op, Value::UNDEF, index, target)
    }

    /// Finishes the arm with a `Return`.
    pub fn ret(&mut self, lost: bool) {
        self.append(Inst::new(Op::Return, Ty::Void, &[]).with_aux(lost.into()), 0);
        self.terminated = true;
    }

    /// A phi at the end of a construct, or the one visible value that all edges bring.
    pub fn join(&mut self, construct: ConstructId, operands: &[Value]) -> Value {
        let first = operands[0];
        if operands.iter().all(|&operand| operand == first) && self.is_visible(first) {
            return first;
        }
        self.end_phi(construct, operands)
    }

    /// A phi at the end of a construct.
    pub fn end_phi(&mut self, construct: ConstructId, operands: &[Value]) -> Value {
        let (mut ty, mut class, mut bits) = (Ty::B32, Class::Uniform, 0);
        for &operand in operands.iter().filter(|&&operand| operand != Value::UNDEF) {
            (ty, class, bits) =
                (self[operand].ty, class.max(self[operand].class), bits | self.notes[operand.index()].maybe_set);
        }
        let phi = self.append(Inst { class, ..Inst::new(Op::Phi, ty, &[]).with_imm(construct) }, bits);
        self.set_list(phi, operands);
        phi
    }

    /// A phi at the start of a loop. [`Self::set_list`] gives it its operands when the edges are known.
    pub fn loop_phi(&mut self, construct: ConstructId, ty: Ty, class: Class) -> Value {
        self.append(Inst { class, ..Inst::new(Op::Phi, ty, &[]).with_imm(construct).with_aux(1) }, u32::MAX)
    }

    /// Sets the operands of an operation that takes a list.
    pub fn set_list(&mut self, value: Value, operands: &[Value]) {
        let list = [Value(self.pool.len() as u32), Value(operands.len() as u32)];
        self.func[value].args[..2].copy_from_slice(&list);
        match *operands {
            [a, b] => self.func.pool.extend([a, b]),
            _ => self.func.pool.extend_from_slice(operands),
        }
    }
}
