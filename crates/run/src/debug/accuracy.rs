//! How far a host's result may be from the interpreter's. `docs/floats.md` states the same bounds.

use half::f16;
use wavelift_isa::{Class, Data, Encoding, Family, Inst, Opcode, Ty};

/// The bound for one instruction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Accuracy {
    Exact,
    /// Floats that differ by at most `relative` times the larger of their size and `floor`.
    Within {
        relative: f32,
        floor: f32,
    },
    /// Any result is right, or only a later instruction gives it a meaning.
    Open,
}

const fn within(exponent: u32, floor: f32) -> Accuracy {
    Accuracy::Within { relative: 1.0 / (1u32 << exponent) as f32, floor }
}

impl Accuracy {
    /// What the rasteriser gives.
    pub const INTERPOLATED: Self = within(9, 1.0);

    /// The bound of `inst` in a pixel shader, or in another.
    pub fn of(inst: &Inst, is_pixel: bool) -> Self {
        use Opcode::*;
        let row = inst.op.row();
        match (inst.op, row.class) {
            (v_rcp_f32 | v_rcp_iflag_f32 | v_rsq_f32 | v_sqrt_f32, _) => within(20, 0.0),
            (v_exp_f32, _) => within(15, 0.0),
            (v_log_f32, _) => within(20, 1.0),
            (v_sin_f32 | v_cos_f32, _) => within(10, 1.0),
            (v_rcp_f16 | v_rsq_f16 | v_sqrt_f16 | v_exp_f16, _) => within(8, 0.0),
            (v_log_f16 | v_sin_f16 | v_cos_f16, _) => within(7, 1.0),
            (v_rcp_f64 | v_rsq_f64 | v_sqrt_f64, _) => within(20, 0.0),
            (v_interp_p1_f32 | v_interp_p1ll_f16 | v_interp_p1lv_f16, _) => Self::Open,
            (op, _) if op.is_interp() => Self::INTERPOLATED,
            (s_memtime | s_memrealtime | ds_append | ds_consume, _) => Self::Open,
            (_, Class::Atomic(..) | Class::ImageAtomic(_)) => Self::Open,
            (image_get_lod, _) => within(1, 1.0),
            (_, Class::Sample(_) | Class::Gather(_) | Class::ImageLoad) => within(6, 1.0),
            (_, Class::Load(Data::Format(_) | Data::FormatD16(_), _)) => within(10, 0.0),
            // Helper lanes interpolate too, and their values cannot be recorded.
            _ if is_pixel && (inst.encoding == Encoding::Dpp16 || inst.op == ds_swizzle_b32) => Self::INTERPOLATED,
            _ => Self::Exact,
        }
    }

    /// Whether the word `got` is near enough to `wanted`, with `slack` to spare.
    pub fn accepts(self, shape: Shape, [got, wanted]: [u32; 2], slack: f32) -> bool {
        let (relative, floor) = match self {
            Self::Exact => (0.0, 0.0),
            Self::Within { relative, floor } => (relative, floor),
            Self::Open => return true,
        };
        // A denormal that a host keeps may be a step on the way, and an output modifier may multiply it by 4.
        let is_near = |[got, wanted]: [f32; 2], tiny: f32| {
            let bound = slack + relative * wanted.abs().max(floor);
            got == wanted || (got - wanted).abs() <= bound.max(tiny) || (got.is_nan() && wanted.is_nan())
        };
        let floats = [got, wanted].map(f32::from_bits);
        let half = |shift: u32| [got, wanted].map(|word| f16::from_bits((word >> shift) as u16).to_f32());
        let tiny_half = |pair: [f32; 2]| {
            Some(f16::MIN_POSITIVE.to_f32()).filter(|&least| pair.iter().all(|half| half.abs() < least)).unwrap_or(0.0)
        };
        match shape {
            _ if got == wanted => true,
            Shape::Bits => false,
            Shape::Unknown if floats.iter().all(|float| float.abs() < f32::MIN_POSITIVE) => {
                slack > 0.0 || floats[0] == floats[1]
            }
            Shape::Single | Shape::Unknown => is_near(floats, 4.0 * f32::MIN_POSITIVE),
            Shape::Halves => [0, 16].into_iter().all(|shift| is_near(half(shift), tiny_half(half(shift)))),
            Shape::DoubleLow => self != Self::Exact,
            Shape::DoubleHigh => {
                (is_open_double(got) && is_open_double(wanted) && got << 2 >> 31 == wanted << 2 >> 31)
                    || (self != Self::Exact && got.abs_diff(wanted) <= 1)
            }
        }
    }
}

/// Whether this is the upper word of a NaN or of a denormal, whose other bits a host may choose.
pub fn is_open_double(high: u32) -> bool {
    high << 1 > 0x7ff0_0000 << 1 || high << 1 >> 21 == 0
}

/// What a word holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Bits,
    Single,
    Halves,
    DoubleLow,
    DoubleHigh,
    /// A 32-bit float or an integer, which looks like a denormal if it is small.
    Unknown,
}

impl Shape {
    /// That of the first word, or of a later one, of the result of `inst`.
    pub fn of(inst: &Inst, is_first: bool, accuracy: Accuracy) -> Self {
        let row = inst.op.row();
        match row.dst {
            Ty::F32 => Self::Single,
            Ty::F16 | Ty::PkF16 => Self::Halves,
            Ty::F64 if is_first => Self::DoubleLow,
            Ty::F64 => Self::DoubleHigh,
            _ if accuracy == Accuracy::Exact => Self::Bits,
            _ if matches!(row.class, Class::Load(Data::FormatD16(_), _)) => Self::Halves,
            _ if row.family == Family::Mimg && inst.image().d16 => Self::Halves,
            _ => Self::Unknown,
        }
    }
}
