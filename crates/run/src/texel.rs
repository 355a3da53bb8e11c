//! Conversion between an element's bytes and register words, for formatted buffers and images.
//!
//! Components are in memory order, before `DST_SEL`. Those that a format lacks read as 0, 0, 0, 1.

use std::array::from_fn;

use wavelift_isa::descriptor::Select;
use wavelift_isa::format::{FormatInfo, Numeric, Packing};

/// An element or a compressed block, padded with zeros.
pub type Element = [u8; 16];

/// The components of an element. `within` is the texel's place in a compressed block, `4 * row + column`.
pub fn decode(format: &FormatInfo, element: &Element, within: usize) -> [u32; 4] {
    let mut words = match format.packing {
        Packing::Fields => {
            let fields = fields(format, element);
            from_fn(|index| match format.bits[index] {
                0 => 0,
                bits => decode_field(numeric(format, index), bits.into(), fields[index]),
            })
        }
        Packing::SharedExponent => {
            let scale = 2f32.powi(i32::from(element[3] >> 3) - 24);
            fields(format, element).map(|mantissa| (mantissa as f32 * scale).to_bits())
        }
        Packing::Bc(kind) => decode_block(kind, format, element, within % 16),
    };
    if format.components() < 4 {
        words[3] = format.class().one();
    }
    words
}

/// The element that holds `words`, saturated to its range. `None` for a compressed format, which cannot be stored to.
pub fn encode(format: &FormatInfo, words: [u32; 4]) -> Option<Element> {
    let field = |index: usize| encode_field(numeric(format, index), format.bits[index].into(), words[index]);
    let packed = match format.packing {
        Packing::Fields => (0..format.components()).map(|i| u128::from(field(i)) << format.bit_offset(i)).sum(),
        Packing::SharedExponent => u128::from(encode_shared_exponent(words.map(f32::from_bits))),
        Packing::Bc(_) => return None,
    };
    Some(packed.to_le_bytes())
}

/// Applies `DST_SEL` after a load.
pub fn select(format: &FormatInfo, selects: [Select; 4], components: [u32; 4]) -> [u32; 4] {
    selects.map(|select| select.pick(components, format.class().one()))
}

/// Undoes `DST_SEL` before a store: each component comes from the first register that would load it.
pub fn unselect(selects: [Select; 4], registers: [u32; 4]) -> [u32; 4] {
    let source = |component| selects.iter().position(|&select| select == component);
    Select::IDENTITY.map(|component| source(component).map_or(0, |register| registers[register]))
}

fn numeric(format: &FormatInfo, component: usize) -> Numeric {
    if format.numeric == Numeric::Srgb && component == 3 { Numeric::Unorm } else { format.numeric }
}

fn mask(bits: u32) -> u32 {
    ((1u64 << bits) - 1) as u32
}

fn fields(format: &FormatInfo, element: &Element) -> [u32; 4] {
    let mut rest = u128::from_le_bytes(*element);
    format.bits.map(|bits| {
        let field = rest as u32 & mask(bits.into());
        rest >>= bits;
        field
    })
}

fn decode_field(numeric: Numeric, bits: u32, field: u32) -> u32 {
    let signed = (field << (32 - bits)) as i32 >> (32 - bits);
    let unorm = field as f32 / mask(bits) as f32;
    let float = match numeric {
        Numeric::Uint => return field,
        Numeric::Sint => return signed as u32,
        Numeric::Float if bits == 32 => return field,
        Numeric::Float => return decode_small_float(bits, field),
        Numeric::Unorm => unorm,
        Numeric::Snorm => (signed as f32 / mask(bits - 1) as f32).max(-1.0),
        Numeric::Uscaled => field as f32,
        Numeric::Sscaled => signed as f32,
        Numeric::Srgb if unorm <= 0.04045 => unorm / 12.92,
        Numeric::Srgb => ((f64::from(unorm) + 0.055) / 1.055).powf(2.4) as f32,
    };
    float.to_bits()
}

fn encode_field(numeric: Numeric, bits: u32, word: u32) -> u32 {
    let value = f64::from(f32::from_bits(word));
    let (most, most_signed) = (i64::from(mask(bits)), i64::from(mask(bits - 1)));
    // The cast turns NaN into 0.
    let round = |value: f64, scale: i64| (value * scale as f64).round_ties_even() as i64;
    let field = match numeric {
        Numeric::Uint => i64::from(word).min(most),
        Numeric::Sint => i64::from(word as i32).clamp(-most_signed - 1, most_signed),
        Numeric::Float if bits == 32 => return word,
        Numeric::Float => return encode_small_float(bits, f32::from_bits(word)),
        Numeric::Unorm => round(value, most).clamp(0, most),
        Numeric::Snorm => round(value, most_signed).clamp(-most_signed, most_signed),
        Numeric::Uscaled => (value as i64).clamp(0, most),
        Numeric::Sscaled => (value as i64).clamp(-most_signed - 1, most_signed),
        Numeric::Srgb if value <= 0.003_130_8 => round(value * 12.92, most).max(0),
        Numeric::Srgb => round(1.055 * value.powf(1.0 / 2.4) - 0.055, most).min(most),
    };
    field as u32 & mask(bits)
}

/// The mantissa's width in a float of 10, 11 or 16 bits. Each has 5 exponent bits, and only the last has a sign.
fn mantissa_bits(bits: u32) -> u32 {
    bits.min(15) - 5
}

fn decode_small_float(bits: u32, field: u32) -> u32 {
    let width = mantissa_bits(bits);
    let mantissa = field & mask(width);
    let magnitude = match field >> width & 31 {
        0 => (mantissa as f32 / (1 << (14 + width)) as f32).to_bits(),
        31 => 0xff << 23 | mantissa << (23 - width),
        exponent => (exponent + 112) << 23 | mantissa << (23 - width),
    };
    field >> 15 << 31 | magnitude
}

/// Rounds toward zero, as texture units do, so a finite value stays finite.
fn encode_small_float(bits: u32, value: f32) -> u32 {
    let width = mantissa_bits(bits);
    let infinity = 31 << width;
    let magnitude = match value.abs() {
        _ if value.is_nan() => infinity | 1 << (width - 1),
        _ if value < 0.0 && bits < 16 => 0,
        f32::INFINITY => infinity,
        small if small < 1.0 / 16384.0 => (small * (1 << (14 + width)) as f32) as u32,
        normal => ((normal.to_bits() - (112 << 23)) >> (23 - width)).min(infinity - 1),
    };
    if bits == 16 { value.to_bits() >> 31 << 15 | magnitude } else { magnitude }
}

/// Vulkan's "RGB to Shared Exponent Conversion".
fn encode_shared_exponent([r, g, b, _]: [f32; 4]) -> u32 {
    let rgb = [r, g, b].map(|value| if value > 0.0 { value.min(65408.0) } else { 0.0 });
    let largest = rgb.into_iter().fold(0.0, f32::max);
    let mantissa = |value: f32, exponent: u32| (f64::from(value) * 2f64.powi(24 - exponent as i32) + 0.5) as u32;
    let estimate = (largest.to_bits() >> 23).saturating_sub(111);
    let exponent = estimate + mantissa(largest, estimate) / 512;
    let [r, g, b] = rgb.map(|value| mantissa(value, exponent));
    r | g << 9 | b << 18 | exponent << 27
}

fn decode_block(kind: u8, format: &FormatInfo, block: &Element, within: usize) -> [u32; 4] {
    let decode_bytes = match kind {
        1 => bcdec_rs::bc1,
        2 => bcdec_rs::bc2,
        3 => bcdec_rs::bc3,
        7 => bcdec_rs::bc7,
        _ => {
            let decode_floats = [bcdec_rs::bc4_float, bcdec_rs::bc5_float, bcdec_rs::bc6h_float][usize::from(kind - 4)];
            let (mut floats, count) = ([0f32; 48], format.components());
            decode_floats(block, &mut floats, 4 * count, format.numeric == Numeric::Snorm);
            return from_fn(|index| if index < count { floats[within * count + index].to_bits() } else { 0 });
        }
    };
    let mut rgba = [0; 64];
    decode_bytes(block, &mut rgba, 16);
    from_fn(|index| decode_field(numeric(format, index), 8, rgba[4 * within + index].into()))
}
