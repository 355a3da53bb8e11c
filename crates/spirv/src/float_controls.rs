//! Asks the host for the guest's rounding and denormal modes, and reports those that it cannot have.
//!
//! The guest sets its modes for each instruction, and SPIR-V for each width of a module.

use std::fmt;

use serde::{Deserialize, Serialize};
use spirv::{Capability, ExecutionMode, FPFastMathMode};
use wavelift_ir::{FloatMode, Inst, Op, Ty};
use wavelift_lower::Feature as F;

use crate::module::Type;
use crate::values::Kind;
use crate::writer::Writer;

/// Something that the guest's float operations do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FloatBehaviour {
    /// Signed zeros, infinities and NaNs are kept.
    SpecialValues,
    /// Denormals are kept.
    KeepDenormals,
    /// Denormals become zero.
    FlushDenormals,
    /// Results round to nearest, ties to even.
    RoundNearest,
    /// Results round toward positive infinity.
    RoundUp,
    /// Results round toward negative infinity.
    RoundDown,
    /// Results round toward zero.
    RoundTowardZero,
    /// A fused multiply-add rounds once.
    FusedMultiplyAdd,
}

use FloatBehaviour as B;

impl FloatBehaviour {
    const ALL: [Self; 8] = [
        B::SpecialValues,
        B::KeepDenormals,
        B::FlushDenormals,
        B::RoundNearest,
        B::RoundUp,
        B::RoundDown,
        B::RoundTowardZero,
        B::FusedMultiplyAdd,
    ];

    /// A name such as `keep-denormals`.
    pub const fn name(self) -> &'static str {
        match self {
            B::SpecialValues => "special-values",
            B::KeepDenormals => "keep-denormals",
            B::FlushDenormals => "flush-denormals",
            B::RoundNearest => "round-nearest",
            B::RoundUp => "round-up",
            B::RoundDown => "round-down",
            B::RoundTowardZero => "round-toward-zero",
            B::FusedMultiplyAdd => "fused-multiply-add",
        }
    }

    const fn bit(self) -> u8 {
        1 << self as u8
    }

    /// How SPIR-V asks for it, with the feature for each of [`WIDTHS`].
    const fn control(self) -> Option<(ExecutionMode, Capability, [F; 3])> {
        use {Capability as C, ExecutionMode as M};
        Some(match self {
            B::SpecialValues => (
                M::SignedZeroInfNanPreserve,
                C::SignedZeroInfNanPreserve,
                [F::SignedZeroInfNan32, F::SignedZeroInfNan16, F::SignedZeroInfNan64],
            ),
            B::KeepDenormals => {
                (M::DenormPreserve, C::DenormPreserve, [F::DenormPreserve32, F::DenormPreserve16, F::DenormPreserve64])
            }
            B::FlushDenormals => {
                (M::DenormFlushToZero, C::DenormFlushToZero, [F::DenormFlush32, F::DenormFlush16, F::DenormFlush64])
            }
            B::RoundNearest => {
                (M::RoundingModeRTE, C::RoundingModeRTE, [F::RoundNearest32, F::RoundNearest16, F::RoundNearest64])
            }
            B::RoundTowardZero => {
                (M::RoundingModeRTZ, C::RoundingModeRTZ, [F::RoundZero32, F::RoundZero16, F::RoundZero64])
            }
            _ => return None,
        })
    }
}

/// A behaviour that the guest asks for and the host does not promise. Results may differ where it matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FloatLimit {
    /// The floats' width in bits.
    pub width: u32,
    /// What the guest asks for.
    pub behaviour: FloatBehaviour,
}

impl fmt::Display for FloatLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "f{} {}", self.width, self.behaviour.name())
    }
}

/// In the order in which they get their way.
const WIDTHS: [Ty; 3] = [Ty::B32, Ty::F16, Ty::B64];
const DENORMALS: u8 = B::KeepDenormals.bit() | B::FlushDenormals.bit();
const ROUNDINGS: u8 = 15 << B::RoundNearest as u8;

fn denormals(flushes: bool) -> u8 {
    if flushes { B::FlushDenormals.bit() } else { B::KeepDenormals.bit() }
}

fn rounding(mode: FloatMode) -> u8 {
    B::RoundNearest.bit() << mode.rounding()
}

/// What the program's float operations ask for.
#[derive(Debug, Default)]
pub struct FloatUse {
    /// A set of behaviours for each of [`WIDTHS`].
    asked: [u8; 3],
    /// Whether a 32-bit `Fma` was left to a host that does not fuse it.
    pub unfused: bool,
}

impl FloatUse {
    #[inline]
    fn ask(&mut self, ty: Ty, behaviours: u8) {
        self.asked[usize::from(ty == Ty::F16) + 2 * usize::from(ty == Ty::B64)] |= behaviours;
    }

    /// Notes an operation whose rounding is emulated in the type `wide`.
    pub fn note_emulated(&mut self, inst: &Inst, wide: Ty) {
        let mode = FloatMode(inst.aux);
        self.ask(inst.ty, denormals(mode.flushes_input()) | denormals(mode.flushes_output()));
        self.ask(wide, B::RoundNearest.bit());
    }

    /// Notes an operation that reads floats of type `ty`.
    pub fn note_source(&mut self, ty: Ty, inst: &Inst) {
        self.ask(ty, denormals(FloatMode(inst.aux).flushes_input()));
    }

    /// Notes an operation that computes in type `ty`.
    #[inline]
    pub fn note(&mut self, ty: Ty, inst: &Inst) {
        let mode = FloatMode(inst.aux);
        let (input, output) = (denormals(mode.flushes_input()), denormals(mode.flushes_output()));
        let behaviours = match inst.op {
            Op::FAdd | Op::FSub | Op::FMul | Op::Fma | Op::Ldexp => input | output | rounding(mode),
            Op::FConvert => output | rounding(mode),
            Op::SToF | Op::UToF => rounding(mode),
            _ => input,
        };
        self.ask(ty, behaviours);
    }
}

impl Writer<'_> {
    /// Asks that `PackHalf2x16` and `UnpackHalf2x16` keep denormals, if that is sure to be granted.
    pub fn keep_half_denormals(&mut self) -> bool {
        let possible = self.host.has(F::Float16)
            && self.host.has(F::DenormPreserve16)
            && self.host.independent_float_controls
            && !FloatMode::of(self.state.float_mode, Ty::F16).flushes_input();
        if possible {
            self.floats.ask(Ty::F16, B::KeepDenormals.bit());
        }
        possible
    }

    /// Declares the execution modes, and returns what they do not give.
    pub fn float_controls(&mut self) -> Vec<FloatLimit> {
        let (mut limits, mut granted) = (Vec::new(), 0);
        for (index, ty) in WIDTHS.into_iter().enumerate() {
            let is_used = self.has_type([Type::F32, Type::F16, Type::F64][index]);
            let asked = self.floats.asked[index] | if is_used { B::SpecialValues.bit() } else { 0 };
            // Where instructions disagree, the mode that the shader starts with wins.
            let initial = FloatMode::of(self.state.float_mode, ty);
            let mut chosen = asked & B::SpecialValues.bit();
            for (group, preferred) in [(DENORMALS, denormals(initial.flushes_input())), (ROUNDINGS, rounding(initial))]
            {
                let choice = if (asked & group).is_power_of_two() { asked & group } else { asked & preferred };
                if granted & group & !choice == 0 {
                    chosen |= choice;
                }
            }
            for behaviour in B::ALL.into_iter().filter(|behaviour| asked & behaviour.bit() != 0) {
                if chosen & behaviour.bit() == 0 || !self.request(behaviour, index) {
                    limits.push(FloatLimit { width: ty.width(), behaviour });
                } else if ty != Ty::B32 || !self.host.independent_float_controls {
                    granted |= behaviour.bit();
                }
            }
        }
        if self.floats.unfused {
            limits.push(FloatLimit { width: 32, behaviour: B::FusedMultiplyAdd });
        }
        limits
    }

    /// Asks for a behaviour at one of [`WIDTHS`], and returns whether the module then has it.
    fn request(&mut self, behaviour: B, index: usize) -> bool {
        let ty = WIDTHS[index];
        if ty == Ty::F16 && !self.host.has(F::Float16) {
            return matches!(behaviour, B::SpecialValues | B::RoundNearest);
        }
        let offered = behaviour.control().filter(|row| self.host.has(row.2[index]));
        offered.iter().for_each(|row| self.require(row.2[index]));
        if behaviour == B::SpecialValues && self.host.has(F::FloatControls2) {
            // Every flag that is left out forbids something, contraction too. These three are the host's to demand.
            let loose = FPFastMathMode::NOT_NAN | FPFastMathMode::NOT_INF | FPFastMathMode::NSZ;
            let flags = if offered.is_some() { 0 } else { loose.bits() };
            self.capability(Capability::FloatControls2);
            let operands = [self.module.ty(self.type_of(ty, Kind::Float)), self.const_u32(flags)];
            self.execution_mode(ExecutionMode::FPFastMathDefault, &operands);
            return offered.is_some();
        }
        let Some((mode, capability, _)) = offered else { return false };
        self.capability(capability);
        self.execution_mode(mode, &[ty.width()]);
        true
    }
}
