//! Integer and logical operations, comparisons and moves of bits.

use spirv::{BuiltIn, GlslStd450Op as Glsl, Op as S};
use wavelift_ir::{Inst, Op, Traits, Ty, Value};
use wavelift_isa::state::Stage;

use crate::module::{Id, Type};
use crate::values::Kind;
use crate::writer::Writer;

/// The instruction for a comparison, and the one for its negation.
#[inline]
fn comparison(op: Op) -> Option<[S; 2]> {
    Some(match op {
        Op::Eq => [S::IEqual, S::INotEqual],
        Op::LtU => [S::ULessThan, S::UGreaterThanEqual],
        Op::LtS => [S::SLessThan, S::SGreaterThanEqual],
        Op::FEq => [S::FOrdEqual, S::FUnordNotEqual],
        Op::FNe => [S::FOrdNotEqual, S::FUnordEqual],
        Op::FLt => [S::FOrdLessThan, S::FUnordGreaterThanEqual],
        Op::FLe => [S::FOrdLessThanEqual, S::FUnordGreaterThan],
        _ => return None,
    })
}

/// Whether `Not` of this operation is one instruction, which reads the operation's operands.
#[inline]
pub fn negated(op: Op) -> bool {
    comparison(op).is_some()
}

impl Writer<'_> {
    /// The instruction whose operands are read to compute `at`.
    #[inline]
    pub fn reader(&self, at: Value) -> Value {
        self.func.matches(at, Op::Not).map(|[test, ..]| test).filter(|&test| negated(self.func[test].op)).unwrap_or(at)
    }

    /// The type of an instruction's first two operands, either of which may be `UNDEF`.
    #[inline]
    pub fn source_type(&self, inst: &Inst) -> Ty {
        self.func[inst.args[usize::from(inst.args[0] == Value::UNDEF)]].ty
    }

    #[inline]
    pub fn alu(&mut self, at: Value) {
        let reader = self.reader(at);
        let inst = &self.func[reader];
        let (kind, id) = match inst.op {
            op if let Some(ops) = comparison(op) => (Kind::Uint, self.compare(inst, ops, reader != at)),
            op if op.is(Traits::FLOAT) => (Kind::Float, self.float_result(inst)),
            Op::IsNan | Op::FToS | Op::FToU | Op::PackHalfRtz => (Kind::Uint, self.float_source(inst)),
            Op::Select | Op::Merge if self.host.llvmpipe && self.is_misread(inst) => {
                (Kind::Uint, self.hidden_choice(inst))
            }
            Op::Select | Op::Merge => {
                let kind = self.choice_kind(at, &inst.args[1..]);
                let (ty, condition) = (self.type_of(inst.ty, kind), self.bool(inst.args[0]));
                let [a, b] = [1, 2].map(|index| self.operand(inst.args[index], inst.ty, kind));
                (kind, self.op(S::Select, ty, &[condition, a, b]))
            }
            Op::FNeg | Op::FAbs | Op::Pack | Op::Half => {
                let kind = self.wanted_kind(at);
                (kind, self.move_bits(inst, kind))
            }
            _ => (Kind::Uint, self.integer(inst)),
        };
        self.define(at, kind, id);
    }

    /// Whether `choice` is between 1.0 and a small integer in a vertex shader. llvmpipe optimises those with denormals
    /// flushed, and so takes the integer for 0.0.
    fn is_misread(&self, choice: &Inst) -> bool {
        let arms = [1, 2].map(|index| self.func.as_u32(choice.args[index]).map(f32::from_bits));
        let ([Some(a), Some(b)], Stage::Vertex(_)) = (arms, &self.state.stage) else { return false };
        [(a, b), (b, a)].into_iter().any(|(one, small)| one.abs() == 1.0 && small.is_subnormal())
    }

    /// `choice`, with an arm that the driver cannot tell is constant: `n * n + n` is always even.
    #[cold]
    fn hidden_choice(&mut self, choice: &Inst) -> Id {
        let (condition, [a, b]) = (self.bool(choice.args[0]), [1, 2].map(|index| self.uint(choice.args[index])));
        let n = self.load_builtin(BuiltIn::VertexIndex, Type::U32);
        let square = self.op(S::IMul, Type::U32, &[n, n]);
        let even = self.op(S::IAdd, Type::U32, &[square, n]);
        let zero = self.op_imm(S::BitwiseAnd, Type::U32, even, 1);
        let a = self.op(S::BitwiseOr, Type::U32, &[a, zero]);
        self.op(S::Select, Type::U32, &[condition, a, b])
    }

    fn compare(&mut self, inst: &Inst, mut ops: [S; 2], negate: bool) -> Id {
        let ty = self.source_type(inst);
        let kind = if inst.op.is(Traits::FLOAT) { Kind::Float } else { Kind::Uint };
        if kind == Kind::Float {
            self.floats.note(ty, inst);
        } else if ty == Ty::Bool {
            ops = [S::LogicalEqual, S::LogicalNotEqual];
        }
        let [a, b] = [0, 1].map(|index| self.operand(inst.args[index], ty, kind));
        self.op(ops[usize::from(negate)], Type::BOOL, &[a, b])
    }

    /// An operation that only moves bits. Its float form may change a NaN or a denormal, so it is for float uses alone.
    fn move_bits(&mut self, inst: &Inst, kind: Kind) -> Id {
        let [a, b, _] = inst.args;
        let ty = self.type_of(inst.ty, kind);
        match (inst.op, kind) {
            (Op::Pack, _) => {
                let halves = [self.uint(a), self.uint(b)];
                self.join(halves, ty)
            }
            (Op::Half, _) => match (self.uint(a), kind) {
                (bits, Kind::Float) => self.reinterpret(bits, Ty::F16, kind),
                (bits, _) if self.func.notes[a.index()].maybe_set <= 0xffff => bits,
                (bits, _) => self.op_imm(S::BitwiseAnd, ty, bits, 0xffff),
            },
            (op, Kind::Float) => match self.operand(a, inst.ty, kind) {
                a if op == Op::FNeg => self.op(S::FNegate, ty, &[a]),
                a => self.glsl(Glsl::FAbs, ty, &[a]),
            },
            (op, Kind::Uint) => {
                let magnitude = inst.ty.ones() >> 1;
                let (op, mask) =
                    if op == Op::FNeg { (S::BitwiseXor, magnitude + 1) } else { (S::BitwiseAnd, magnitude) };
                let operands = [self.operand(a, inst.ty, kind), self.constant(ty, mask)];
                self.bitwise(op, ty, operands)
            }
        }
    }

    #[inline]
    fn integer(&mut self, inst: &Inst) -> Id {
        let [a, b, c] = inst.args;
        let ty = self.type_of(inst.ty, Kind::Uint);
        match inst.op {
            Op::HalfBits => return self.operand(a, Ty::F16, Kind::Uint),
            Op::Lo | Op::Hi => {
                let whole = self.operand(a, Ty::B64, Kind::Uint);
                let pair = self.op(S::Bitcast, Type::U32.vector(2), &[whole]);
                return self.op(S::CompositeExtract, ty, &[pair, (inst.op == Op::Hi).into()]);
            }
            _ => {}
        }
        let a = self.operand(a, inst.ty, Kind::Uint);
        let logical = |bitwise, logical| if inst.ty == Ty::Bool { logical } else { bitwise };
        let op = match inst.op {
            Op::Add => S::IAdd,
            Op::Sub => S::ISub,
            Op::Mul => S::IMul,
            Op::DivU => S::UDiv,
            Op::RemU => S::UMod,
            Op::And => logical(S::BitwiseAnd, S::LogicalAnd),
            Op::Or => logical(S::BitwiseOr, S::LogicalOr),
            Op::Xor => logical(S::BitwiseXor, S::LogicalNotEqual),
            Op::Not => return self.op(logical(S::Not, S::LogicalNot), ty, &[a]),
            Op::Shl => return self.shift(S::ShiftLeftLogical, inst, a),
            Op::Shr => return self.shift(S::ShiftRightLogical, inst, a),
            Op::Sar => return self.shift(S::ShiftRightArithmetic, inst, a),
            Op::BitCount => return self.op(S::BitCount, ty, &[a]),
            Op::BitReverse => return self.op(S::BitReverse, ty, &[a]),
            Op::FindLsb => return self.glsl(Glsl::FindILsb, ty, &[a]),
            Op::FindMsb => return self.glsl(Glsl::FindUMsb, ty, &[a]),
            Op::FieldU | Op::FieldS => {
                let op = if inst.op == Op::FieldU { S::BitFieldUExtract } else { S::BitFieldSExtract };
                let operands = [a, self.uint(b), self.uint(c)];
                return self.op(op, ty, &operands);
            }
            Op::MulHiU => {
                let b = self.uint(b);
                return self.high_product(S::UMulExtended, ty, [a, b]);
            }
            Op::MulHiS => {
                // GLSL has this only for signed types.
                let factors = [a, self.uint(b)].map(|factor| self.op(S::Bitcast, Type::I32, &[factor]));
                let high = self.high_product(S::SMulExtended, Type::I32, factors);
                return self.op(S::Bitcast, ty, &[high]);
            }
            op => {
                let op = match op {
                    Op::MinU => Glsl::UMin,
                    Op::MaxU => Glsl::UMax,
                    Op::MinS => Glsl::SMin,
                    Op::MaxS => Glsl::SMax,
                    _ => unreachable!("{op:?} is not an integer operation"),
                };
                let b = self.operand(b, inst.ty, Kind::Uint);
                return self.glsl(op, ty, &[a, b]);
            }
        };
        let b = self.operand(b, inst.ty, Kind::Uint);
        if matches!(op, S::BitwiseAnd | S::BitwiseOr | S::BitwiseXor) {
            return self.bitwise(op, ty, [a, b]);
        }
        self.op(op, ty, &[a, b])
    }

    fn shift(&mut self, op: S, inst: &Inst, a: Id) -> Id {
        let (count, mask) = (inst.args[1], inst.ty.width() - 1);
        if let (true, Some(count @ 32..)) = (self.cannot_join, self.func.as_u32(count).map(|count| count & mask)) {
            return self.shift_by_word(op, a, count - 32);
        }
        let count = match self.func.as_u32(count) {
            _ if self.func.notes[count.index()].maybe_set <= mask => self.uint(count),
            Some(count) => self.const_u32(count & mask),
            None => {
                let count = self.uint(count);
                self.op_imm(S::BitwiseAnd, Type::U32, count, mask)
            }
        };
        let ty = self.type_of(inst.ty, Kind::Uint);
        self.op(op, ty, &[a, count])
    }

    fn high_product(&mut self, op: S, ty: Type, factors: [Id; 2]) -> Id {
        let word = self.ty(ty);
        let pair = self.shared_type(S::TypeStruct, &[word, word]);
        let product = self.op(op, pair, &factors);
        self.op(S::CompositeExtract, ty, &[product, 1])
    }
}
