//! The formulas of opcodes whose result is of another type than their source, one of the two being a float.

use wavelift_ir::{Op, Ty, Value};
use wavelift_isa::{Opcode, Ty as OperandTy};

use crate::calc::Calc;

impl Calc<'_> {
    pub(super) fn conversion(&self, op: Opcode, [a, b, c]: [Value; 3]) -> Option<Value> {
        use Opcode::*;
        let (signed, ty) = match op.row().dst {
            OperandTy::F16 => (false, Ty::F16),
            OperandTy::F64 => (false, Ty::B64),
            other => (other.is_signed(), Ty::B32),
        };
        Some(match op {
            v_cvt_f32_i32 | v_cvt_f64_i32 | v_cvt_f16_i16 => self.convert(Op::SToF, ty, a),
            v_cvt_f32_u32 | v_cvt_f64_u32 | v_cvt_f16_u16 => self.convert(Op::UToF, ty, a),
            v_cvt_f32_ubyte0 | v_cvt_f32_ubyte1 | v_cvt_f32_ubyte2 | v_cvt_f32_ubyte3 => {
                self.convert(Op::UToF, ty, self.field(a, 8 * (op as u32 - v_cvt_f32_ubyte0 as u32), 8))
            }
            v_cvt_off_f32_i4 => self.scaled(self.convert(Op::SToF, ty, self.signed_field(a, 0, 4)), 1.0 / 16.0),
            v_cvt_f16_f32 | v_cvt_f32_f16 | v_cvt_f32_f64 | v_cvt_f64_f32 => self.convert(Op::FConvert, ty, a),

            v_cvt_i32_f32 | v_cvt_i32_f64 => self.op1(Op::FToS, a),
            v_cvt_u32_f32 | v_cvt_u32_f64 => self.op1(Op::FToU, a),
            v_cvt_i16_f16 | v_cvt_u16_f16 => self.saturate(self.op1(Op::FToS, a), 16, signed),
            v_cvt_flr_i32_f32 => self.op1(Op::FToS, self.op1(Op::Floor, a)),
            v_cvt_rpi_i32_f32 => {
                // Adding a half first would round twice.
                let floor = self.op1(Op::Floor, a);
                let goes_up = self.fle(self.float(a, 0.5), self.fsub(a, floor));
                self.add(self.op1(Op::FToS, floor), self.select(goes_up, 1, 0))
            }
            v_frexp_exp_i16_f16 | v_frexp_exp_i32_f32 | v_frexp_exp_i32_f64 => self.frexp(a).1,

            v_cvt_norm_i16_f16 | v_cvt_norm_u16_f16 => self.normalised(a, signed),
            v_cvt_pknorm_i16_f16 | v_cvt_pknorm_u16_f16 | v_cvt_pknorm_i16_f32 | v_cvt_pknorm_u16_f32 => {
                self.pack_16(self.normalised(a, signed), self.normalised(b, signed))
            }
            v_cvt_pkrtz_f16_f32 => self.op2(Op::PackHalfRtz, a, b),
            v_pack_b32_f16 => {
                let [a, b] =
                    [a, b].map(|a| if self.float_mode(a).flushes_input() { self.without_denormal(a) } else { a });
                self.pack_16(self.half_bits(a), self.half_bits(b))
            }
            v_cvt_pk_u8_f32 => {
                let rounding = [Op::Round, Op::Ceil, Op::Floor, Op::Trunc][usize::from(self.float_mode(a).rounding())];
                let (byte, offset) = (self.min_u(self.op1(Op::FToU, self.op1(rounding, a)), 0xff), self.shl(b, 3));
                self.or(self.and(c, self.not(self.shl(0xff, offset))), self.shl(byte, offset))
            }
            _ => return None,
        })
    }

    /// A half or a single, as a single.
    pub(super) fn single(&self, a: Value) -> Value {
        if self.inst(a).ty == Ty::F16 { self.convert(Op::FConvert, Ty::B32, a) } else { a }
    }

    /// The nearest 16-bit SNORM or UNORM number.
    fn normalised(&self, a: Value, signed: bool) -> Value {
        let (a, max) = (self.single(a), if signed { 0x7fff } else { 0xffff });
        let nearest = self.op1(Op::FToS, self.op1(Op::Round, self.scaled(a, max.into())));
        self.min_s(self.max_s(nearest, if signed { 0u32.wrapping_sub(max) } else { 0 }), max)
    }
}
