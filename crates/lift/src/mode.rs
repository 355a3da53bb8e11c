//! The `MODE` register, which says how floats are rounded, flushed and clamped.
//!
//! It is nearly always a constant. Where it is not, a float instruction is lifted once for each mode that it may run
//! in, and the register selects among the results.

use wavelift_ir::Value;
use wavelift_isa::{Inst, Opcode, Row, ShaderState, Ty};

use crate::Cause;
use crate::error::Lifted;
use crate::scalar::{HardwareField, register};
use crate::wave::{Wave, slot};

pub(crate) const DX10_CLAMP: u32 = 1 << 8;
pub(crate) const IEEE: u32 = 1 << 9;
pub(crate) const FP16_OVERFLOW: u32 = 1 << 23;

/// How many such copies of instructions a shader may need.
const MAX_VARIANTS: usize = 1 << 18;

/// What is known of the register.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Mode {
    /// The mode that instructions are being lifted in.
    pub assumed: u32,
    /// The bits of that which the register may contradict.
    unknown: u32,
    /// The bits that any instruction of the shader changes.
    changeable: u32,
    variants: usize,
}

impl Mode {
    /// The mode at the start of a shader with this code.
    pub fn new(state: &ShaderState, code: &[Inst]) -> Self {
        let assumed = u32::from(state.float_mode) | u32::from(state.dx10_clamp) << 8 | u32::from(state.ieee_mode) << 9;
        let changed = |inst| {
            let (field, bits) = written(inst)?;
            Some(field.mask() & bits.map_or(u32::MAX, |bits| bits << field.offset ^ assumed))
        };
        Self { assumed, changeable: code.iter().filter_map(changed).fold(0, |all, bits| all | bits), ..Self::default() }
    }
}

/// The part of the register that `inst` writes, and the bits if the instruction holds them.
#[inline]
fn written(inst: &Inst) -> Option<(HardwareField, Option<u32>)> {
    let nibble = |offset| HardwareField { register: register::MODE, offset, width: 4 };
    let (field, bits) = match inst.op {
        Opcode::s_round_mode => (nibble(0), Some(inst.words[0])),
        Opcode::s_denorm_mode => (nibble(4), Some(inst.words[0])),
        Opcode::s_setreg_imm32_b32 => (HardwareField::of(inst), Some(inst.literal)),
        Opcode::s_setreg_b32 => (HardwareField::of(inst), None),
        _ => return None,
    };
    (field.register == register::MODE).then_some((field, bits))
}

/// The bits that can change an opcode's result.
fn relevant(row: &Row) -> u32 {
    const SINGLE: u32 = 0x33 | DX10_CLAMP | IEEE;
    const DOUBLE: u32 = 0xcc | DX10_CLAMP | IEEE;
    let bits = |ty| match ty {
        Ty::F32 => SINGLE,
        Ty::F64 => DOUBLE,
        Ty::F16 | Ty::PkF16 => DOUBLE | FP16_OVERFLOW,
        Ty::Mix => SINGLE | DOUBLE,
        _ => 0,
    };
    bits(row.src[0]) | bits(row.dst)
}

impl Wave<'_> {
    /// Lifts an instruction that writes a hardware register. No other than `MODE` changes what a shader computes.
    pub fn write_hardware_register(&mut self, inst: &Inst) {
        let Some((field, bits)) = written(inst) else { return };
        let bits = match bits {
            Some(bits) => self.b.const32(bits),
            None => self.register(inst.src[0]),
        };
        let old = self.regs[slot::MODE];
        let known = |value| self.b.as_u32(value);
        // Worked out here, so that it is a constant even where nothing is folded.
        self.regs[slot::MODE] = match (known(bits), known(old)) {
            (Some(bits), Some(old)) => self.b.const32(bits << field.offset & field.mask() | old & !field.mask()),
            _ => {
                let calc = self.calc();
                calc.blend(calc.value(field.mask()), calc.shl(bits, field.offset), old)
            }
        };
        self.follow_mode();
    }

    /// Makes float operations follow the register's present contents.
    #[inline]
    pub fn follow_mode(&mut self) {
        let known = self.b.as_u32(self.regs[slot::MODE]);
        self.mode.unknown = if known.is_some() { 0 } else { self.mode.changeable };
        self.assume_mode(known.unwrap_or(self.mode.assumed));
    }

    #[inline]
    fn assume_mode(&mut self, mode: u32) {
        (self.mode.assumed, self.b.float_mode) = (mode, mode as u8);
    }

    /// What `lift` gives for an opcode in the mode that the register holds.
    #[inline]
    pub fn in_mode(&mut self, row: &Row, lift: impl Fn(&mut Self) -> Lifted<[Value; 2]>) -> Lifted<[Value; 2]> {
        if self.mode.unknown == 0 { lift(self) } else { self.in_each_mode(self.mode.unknown & relevant(row), &lift) }
    }

    /// It recurses once for each of `bits`.
    #[cold]
    fn in_each_mode(&mut self, bits: u32, lift: &dyn Fn(&mut Self) -> Lifted<[Value; 2]>) -> Lifted<[Value; 2]> {
        let Some(bit) = bits.checked_ilog2() else { return lift(self) };
        self.mode.variants += 1;
        if self.mode.variants > MAX_VARIANTS {
            return Err(Cause::Limit { what: "float operations in modes that vary at run time", limit: MAX_VARIANTS });
        }
        let (assumed, register) = (self.mode.assumed, self.regs[slot::MODE]);
        let [set, clear] = [assumed | 1 << bit, assumed & !(1 << bit)].map(|mode| {
            self.assume_mode(mode);
            self.in_each_mode(bits & !(1 << bit), lift)
        });
        self.assume_mode(assumed);
        let (set, clear, calc) = (set?, clear?, self.calc());
        let choose = |a, b| if a == b { a } else { calc.select(calc.has_bit(register, bit), a, b) };
        Ok([choose(set[0], clear[0]), choose(set[1], clear[1])])
    }
}
