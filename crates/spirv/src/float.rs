//! Float operations. Where SPIR-V leaves a case open that the hardware defines, a helper function closes it.

use std::f64::consts::TAU;

use spirv::{GlslStd450Op as Glsl, Op as S};
use wavelift_ir::eval::{float_bits, float_value};
use wavelift_ir::{FloatMode, Inst, Op, Ty, Value};

use crate::module::{Id, Module, Type};
use crate::values::Kind;
use crate::writer::Writer;

/// The IR's type for a float type.
fn ir_type(ty: Type) -> Ty {
    match ty {
        Type::F16 => Ty::F16,
        Type::F64 => Ty::B64,
        _ => Ty::B32,
    }
}

impl Writer<'_> {
    /// An operation whose result is a float.
    #[inline]
    pub fn float_result(&mut self, inst: &Inst) -> Id {
        if FloatMode(inst.aux).rounding() != 0
            && let Some(id) = self.directed(inst)
        {
            return id;
        }
        self.floats.note(inst.ty, inst);
        let ty = self.type_of(inst.ty, Kind::Float);
        let mut operand = |index: usize| self.operand(inst.args[index], inst.ty, Kind::Float);
        match inst.op {
            Op::FAdd | Op::FSub | Op::FMul => {
                let (a, b) = (operand(0), operand(1));
                let op = match inst.op {
                    Op::FAdd => S::FAdd,
                    Op::FSub => S::FSub,
                    _ => S::FMul,
                };
                let id = self.arithmetic(op, ty, a, b);
                self.convert(id, ty, inst.ty)
            }
            Op::Fma => {
                let operands = [0, 1, 2].map(operand);
                self.fma(inst.ty, operands)
            }
            Op::FMin | Op::FMax => {
                let operands = [0, 1].map(operand);
                self.glsl(if inst.op == Op::FMin { Glsl::NMin } else { Glsl::NMax }, ty, &operands)
            }
            Op::Saturate => {
                let operands = [operand(0), self.const_float(ty, 0.0), self.const_float(ty, 1.0)];
                self.glsl(Glsl::NClamp, ty, &operands)
            }
            Op::Floor | Op::Ceil | Op::Trunc | Op::Round => {
                let a = operand(0);
                let op = match inst.op {
                    Op::Floor => Glsl::Floor,
                    Op::Ceil => Glsl::Ceil,
                    Op::Trunc => Glsl::Trunc,
                    _ => Glsl::RoundEven,
                };
                self.whole(op, ty, a)
            }
            Op::CubeId | Op::CubeSc | Op::CubeTc | Op::CubeMa => {
                let direction = [0, 1, 2].map(operand);
                self.cube(inst.op, direction)
            }
            Op::FConvert => {
                let source = self.source_type(inst);
                self.floats.note_source(source, inst);
                let (from, a) = (self.type_of(source, Kind::Float), self.float(inst.args[0]));
                self.convert(a, from, inst.ty)
            }
            _ => {
                let wide = if inst.ty == Ty::B64 { Type::F64 } else { Type::F32 };
                let id = self.wide_result(inst, wide);
                self.convert(id, wide, inst.ty)
            }
        }
    }

    /// An operation that is computed in at least 32 bits, in `ty`.
    pub fn wide_result(&mut self, inst: &Inst, ty: Type) -> Id {
        if let Op::SToF | Op::UToF = inst.op {
            let a = self.uint(inst.args[0]);
            return self.op(if inst.op == Op::SToF { S::ConvertSToF } else { S::ConvertUToF }, ty, &[a]);
        }
        let a = self.widened(inst.args[0], inst.ty);
        match inst.op {
            Op::Fract => {
                let below_one = self.const_float(ty, float_value(inst.ty, float_bits(inst.ty, 1.0) - 1));
                let fraction = if self.rounds_by_adding(ty) {
                    let floor = self.whole(Glsl::Floor, ty, a);
                    self.arithmetic(S::FSub, ty, a, floor)
                } else {
                    self.glsl(Glsl::Fract, ty, &[a])
                };
                let over = self.op(S::FOrdGreaterThan, Type::BOOL, &[fraction, below_one]);
                self.op(S::Select, ty, &[over, below_one, fraction])
            }
            Op::Rcp => {
                let one = self.const_float(ty, 1.0);
                self.arithmetic(S::FDiv, ty, one, a)
            }
            Op::Rsq => self.glsl(Glsl::InverseSqrt, ty, &[a]),
            Op::Sqrt => self.glsl(Glsl::Sqrt, ty, &[a]),
            Op::Exp2 => self.glsl(Glsl::Exp2, ty, &[a]),
            Op::Log2 => self.glsl(Glsl::Log2, ty, &[a]),
            Op::Sin | Op::Cos => {
                // Vulkan bounds the error only from -pi to pi.
                let whole = self.glsl(Glsl::RoundEven, ty, &[a]);
                let turns = self.arithmetic(S::FSub, ty, a, whole);
                let radians = self.scaled(ty, turns, TAU);
                self.glsl(if inst.op == Op::Sin { Glsl::Sin } else { Glsl::Cos }, ty, &[radians])
            }
            Op::Ldexp => match self.func.as_u32(inst.args[1]).map(u32::cast_signed) {
                Some(exponent @ -126..=127) => self.scaled(ty, a, 2f64.powi(exponent)),
                _ => {
                    let exponent = self.uint(inst.args[1]);
                    self.ldexp(ty, a, exponent)
                }
            },
            op => unreachable!("{op:?} is not a float operation"),
        }
    }

    /// An operation on floats whose result is not one.
    pub fn float_source(&mut self, inst: &Inst) -> Id {
        let source = self.source_type(inst);
        if inst.op == Op::IsNan {
            let a = self.float(inst.args[0]);
            return self.op(S::IsNan, Type::BOOL, &[a]);
        }
        let a = self.widened(inst.args[0], source);
        if inst.op != Op::PackHalfRtz {
            return self.saturating(if source == Ty::B64 { Type::F64 } else { Type::F32 }, a, inst.op == Op::FToS);
        }
        let b = self.float(inst.args[1]);
        self.pack_toward_zero([a, b])
    }

    /// Two 32-bit floats as halves in one word, rounded toward zero.
    pub fn pack_toward_zero(&mut self, pair: [Id; 2]) -> Id {
        let arguments = pair.map(|id| (Type::F32, id));
        if self.keep_half_denormals() {
            return self.call(("cut and pack", 0), Type::U32, arguments, Module::cut_and_pack);
        }
        self.call(("pack halves", 0), Type::U32, arguments, |module, pair| {
            let [low, high] = pair.map(|value| module.half_toward_zero(value));
            let high = module.op_imm(S::ShiftLeftLogical, Type::U32, high, 16);
            module.op(S::BitwiseOr, Type::U32, &[low, high])
        })
    }

    /// A float of type `ty`, in at least 32 bits.
    fn widened(&mut self, value: Value, ty: Ty) -> Id {
        let id = self.operand(value, ty, Kind::Float);
        if self.type_of(ty, Kind::Float) == Type::F16 { self.op(S::FConvert, Type::F32, &[id]) } else { id }
    }

    /// Rounds or widens a float of type `from` to `to`.
    #[inline]
    pub fn convert(&mut self, id: Id, from: Type, to: Ty) -> Id {
        let ty = self.type_of(to, Kind::Float);
        // NVIDIA's driver drops a narrowing that is widened again, precise or not, so a half is rounded beforehand.
        let id = if to == Ty::F16 && from == Type::F32 { self.round_to_half(id) } else { id };
        if from == ty {
            return id;
        }
        let id = self.op(S::FConvert, ty, &[id]);
        self.precise(id)
    }
}

impl Module {
    pub fn const_float(&mut self, ty: Type, value: f64) -> Id {
        self.constant(ty, float_bits(ir_type(ty), value))
    }

    /// `a * factor`.
    pub fn scaled(&mut self, ty: Type, a: Id, factor: f64) -> Id {
        let factor = self.const_float(ty, factor);
        self.arithmetic(S::FMul, ty, a, factor)
    }

    /// Compares the float `a` with a constant.
    pub fn test_float(&mut self, op: S, ty: Type, a: Id, bound: f64) -> Id {
        let bound = self.const_float(ty, bound);
        self.op(op, Type::BOOL, &[a, bound])
    }

    /// The lesser of the 32-bit float `a` and a constant.
    fn at_most(&mut self, a: Id, bound: f64) -> Id {
        let bound = self.const_float(Type::F32, bound);
        self.glsl(Glsl::NMin, Type::F32, &[a, bound])
    }

    /// `condition ? constant : other`, for 32-bit integers.
    fn replace_if(&mut self, condition: Id, constant: u32, other: Id) -> Id {
        let constant = self.const_u32(constant);
        self.op(S::Select, Type::U32, &[condition, constant, other])
    }

    /// A 32-bit or 64-bit float as a 32-bit integer: truncates, saturates, and sends NaN to 0.
    pub fn saturating(&mut self, ty: Type, a: Id, signed: bool) -> Id {
        let key = (if signed { "to signed" } else { "to unsigned" }, ir_type(ty).width());
        self.call(key, Type::U32, [(ty, a)], |module, [a]| {
            let (low, max) = if signed { (i32::MIN.into(), i32::MAX as u32) } else { (0.0, u32::MAX) };
            let end = f64::from(max) + 1.0;
            let bounds = [module.const_float(ty, low), module.constant(ty, float_bits(ir_type(ty), end) - 1)];
            let clamped = module.glsl(Glsl::NClamp, ty, &[a, bounds[0], bounds[1]]);
            let mut result = module.op(if signed { S::ConvertFToS } else { S::ConvertFToU }, Type::U32, &[clamped]);
            if ty == Type::F32 {
                let over = module.test_float(S::FOrdGreaterThanEqual, ty, a, end);
                result = module.replace_if(over, max, result);
            }
            if signed {
                let is_nan = module.op(S::IsNan, Type::BOOL, &[a]);
                result = module.replace_if(is_nan, 0, result);
            }
            result
        })
    }

    /// `a * 2^exponent` in 32 or 64 bits, for any exponent.
    pub fn ldexp(&mut self, ty: Type, a: Id, exponent: Id) -> Id {
        let (bias, shift): (u32, u32) = if ty == Type::F64 { (1023, 20) } else { (127, 23) };
        self.call(("ldexp", bias), ty, [(ty, a), (Type::U32, exponent)], |module, [a, mut rest]| {
            let (low, high) = (module.const_u32(1u32.wrapping_sub(bias)), module.const_u32(bias));
            let factors = [(); 3].map(|()| {
                let step = module.glsl(Glsl::SClamp, Type::U32, &[rest, low, high]);
                rest = module.op(S::ISub, Type::U32, &[rest, step]);
                let biased = module.op(S::IAdd, Type::U32, &[step, high]);
                let bits = module.op_imm(S::ShiftLeftLogical, Type::U32, biased, shift);
                if ty == Type::F64 {
                    let zero = module.const_u32(0);
                    return module.join([zero, bits], ty);
                }
                module.op(S::Bitcast, ty, &[bits])
            });
            // The largest step comes last, so that a result other than 0 is rounded once.
            factors.iter().rfold(a, |product, &factor| module.arithmetic(S::FMul, ty, product, factor))
        })
    }

    /// Cuts both floats down to halves and only then packs them, which is exact however the host rounds.
    fn cut_and_pack(&mut self, pair: [Id; 2]) -> Id {
        let [floats, words, truths] = [Type::F32, Type::U32, Type::BOOL].map(|ty| ty.vector(2));
        let mut both = |ty: Type, bits: u32| {
            let one = self.constant(ty, bits.into());
            self.shared_constant(S::ConstantComposite, ty.vector(2), &[one, one])
        };
        let (kept, units) = (both(Type::U32, !0x1fff), 16_777_216.0);
        let [lowest, highest, up, down, least, infinity] =
            [-65504.0, 65504.0, units, 1.0 / units, 1024.0 / units, f32::INFINITY]
                .map(|float| both(Type::F32, float.to_bits()));
        let pair = self.op(S::CompositeConstruct, floats, &pair);
        let bits = self.op(S::Bitcast, words, &[pair]);
        let cut = self.op(S::BitwiseAnd, words, &[bits, kept]);
        let cut = self.op(S::Bitcast, floats, &[cut]);
        let normal = self.glsl(Glsl::FClamp, floats, &[cut, lowest, highest]);
        let scaled = self.arithmetic(S::FMul, floats, pair, up);
        let whole = self.glsl(Glsl::Trunc, floats, &[scaled]);
        let (denormal, size) = (self.arithmetic(S::FMul, floats, whole, down), self.glsl(Glsl::FAbs, floats, &[pair]));
        let halves = [(infinity, normal), (least, denormal)].into_iter().fold(pair, |other, (bound, within)| {
            let is_below = self.op(S::FOrdLessThan, truths, &[size, bound]);
            self.op(S::Select, floats, &[is_below, within, other])
        });
        self.glsl(Glsl::PackHalf2x16, Type::U32, &[halves])
    }

    /// The bits of the half that the 32-bit float `a` rounds to toward zero.
    pub fn half_toward_zero(&mut self, a: Id) -> Id {
        const U32: Type = Type::U32;
        self.call(("half toward zero", 0), U32, [(Type::F32, a)], |module, [a]| {
            let magnitude = module.glsl(Glsl::FAbs, Type::F32, &[a]);
            let finite = module.at_most(magnitude, 65504.0);
            let finite = module.op(S::Bitcast, U32, &[finite]);
            let shifted = module.op_imm(S::ShiftRightLogical, U32, finite, 13);
            let normal = module.op_imm(S::ISub, U32, shifted, (127 - 15) << 10);
            let small = module.at_most(magnitude, 2f64.powi(-14));
            let units = module.scaled(Type::F32, small, 2f64.powi(24));
            let denormal = module.op(S::ConvertFToU, U32, &[units]);
            let mut result = module.glsl(Glsl::SMax, U32, &[normal, denormal]);
            for (test, bits) in [(S::IsInf, 0x7c00), (S::IsNan, 0x7e00)] {
                let holds = module.op(test, Type::BOOL, &[a]);
                result = module.replace_if(holds, bits, result);
            }
            let bits = module.op(S::Bitcast, U32, &[a]);
            let upper = module.op_imm(S::ShiftRightLogical, U32, bits, 16);
            let sign = module.op_imm(S::BitwiseAnd, U32, upper, 0x8000);
            module.op(S::BitwiseOr, U32, &[result, sign])
        })
    }

    /// The 32-bit float nearest to `a` that is also a half. `PackHalf2x16` alone may round either way.
    pub fn round_to_half(&mut self, a: Id) -> Id {
        const F32: Type = Type::F32;
        self.call(("round to half", 0), F32, [(F32, a)], |module, [a]| {
            let bits = module.op(S::Bitcast, Type::U32, &[a]);
            let power = module.op_imm(S::BitwiseAnd, Type::U32, bits, 0x7f80_0000);
            let bounds = [127 - 14, 127 + 16].map(|exponent| module.const_u32(exponent << 23));
            let power = module.glsl(Glsl::UClamp, Type::U32, &[power, bounds[0], bounds[1]]);
            // Adding a number 2^13 times as large pushes out the bits that a half lacks.
            let large = module.op_imm(S::IAdd, Type::U32, power, 13 << 23);
            let large = module.op(S::Bitcast, F32, &[large]);
            let magnitude = module.glsl(Glsl::FAbs, F32, &[a]);
            let sum = module.arithmetic(S::FAdd, F32, magnitude, large);
            let rounded = module.arithmetic(S::FSub, F32, sum, large);
            let over = module.test_float(S::FOrdGreaterThan, F32, rounded, 65504.0);
            let rounded = module.op(S::Bitcast, Type::U32, &[rounded]);
            let rounded = module.replace_if(over, 0x7f80_0000, rounded);
            let sign = module.op_imm(S::BitwiseAnd, Type::U32, bits, 1 << 31);
            let result = module.op(S::BitwiseOr, Type::U32, &[rounded, sign]);
            module.op(S::Bitcast, F32, &[result])
        })
    }
}
