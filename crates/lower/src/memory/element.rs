//! Conversion between the bytes of a formatted element and registers.
//!
//! The format is a value. It is nearly always a constant, and then only its own conversion is built.

use std::array::from_fn;

use smallvec::SmallVec;
use wavelift_ir::{Op, Operand, Ty, Value};
use wavelift_isa::format::{Format, Numeric, Packing};

use super::Words;
use crate::Lowering;

/// The selectors x, y, z and w.
pub(crate) const IDENTITY: u32 = 0xfac;

/// A format with its selectors.
pub(crate) struct Element {
    /// Its size, which is 0 for a format that has no elements.
    pub bytes: Value,
    bits: [Value; 4],
    numeric: Value,
    /// The four `DST_SEL` fields, in the low bits.
    selects: Value,
    shares_exponent: bool,
}

/// The fields of an [`Element`] in one word: four widths, the numeric type and the size.
fn packed(format: u32) -> u32 {
    let Some(info) = Format(format as u16).info().filter(|info| !matches!(info.packing, Packing::Bc(_))) else {
        return 0;
    };
    let widths = info.bits.iter().rev().fold(0, |word, &bits| word << 6 | u32::from(bits));
    widths | (info.numeric as u32) << 24 | u32::from(info.bytes) << 27
}

impl Lowering<'_> {
    /// `format` is a constant, or the 7 bits that a buffer has.
    pub(crate) fn element(&mut self, format: Value, selects: Value) -> Element {
        let known = self.b.as_u32(format);
        let word = match known {
            Some(format) => self.b.const32(packed(format)),
            None => {
                let options: SmallVec<_, 128> = (0..128).map(|format| self.b.const32(packed(format))).collect();
                self.pick(&options, format)
            }
        };
        let info = known.and_then(|format| Format(format as u16).info());
        Element {
            bytes: self.b.shr(word, 27),
            bits: [0, 6, 12, 18].map(|first| self.b.field(word, first, 6)),
            numeric: self.b.field(word, 24, 3),
            selects,
            shares_exponent: info.is_some_and(|info| info.packing == Packing::SharedExponent),
        }
    }

    /// `condition ? arm(true) : arm(false)`, without the arm that a constant rules out.
    #[inline]
    pub(crate) fn choose(&mut self, condition: Value, mut arm: impl FnMut(&mut Self, bool) -> Value) -> Value {
        if let Some(bits) = self.b.as_const(condition) {
            return arm(self, bits != 0);
        }
        let (chosen, other) = (arm(self, true), arm(self, false));
        self.b.select(condition, chosen, other)
    }

    /// What `arm` gives for the element's numeric type.
    fn by_numeric(&mut self, element: &Element, mut arm: impl FnMut(&mut Self, Numeric) -> Value) -> Value {
        use Numeric::*;
        const ALL: [Numeric; 8] = [Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float, Srgb];
        if let Some(known) = self.b.as_u32(element.numeric) {
            return arm(self, ALL[known as usize]);
        }
        // No buffer format is sRGB.
        let options = ALL.map(|numeric| arm(self, if numeric == Srgb { Float } else { numeric }));
        self.pick(&options, element.numeric)
    }

    fn one(&mut self, element: &Element) -> Value {
        self.by_numeric(element, |lowering, numeric| lowering.b.const32(numeric.class().one()))
    }

    pub(crate) fn float_of(&mut self, op: Op, integer: Value) -> Value {
        self.b.typed(op, Ty::B32, &[integer])
    }

    /// The largest number of `bits`, from 1 to 32.
    fn largest(&mut self, bits: Value) -> Value {
        let spare = self.b.sub(32, bits);
        self.b.shr(u32::MAX, spare)
    }

    /// `float / (2^bits - 1)`. The first product is exact, so the sum rounds as the quotient does.
    fn normalised(&mut self, float: Value, bits: Value) -> Value {
        let (exponent, largest) = (self.b.sub(127, bits), self.largest(bits));
        let (unit, largest) = (self.b.shl(exponent, 23), self.float_of(Op::UToF, largest));
        let inverse = self.b.op1(Op::Rcp, largest);
        let coarse = self.b.fmul(float, unit);
        let fine = self.b.fmul(coarse, inverse);
        self.b.fadd(coarse, fine)
    }

    /// `scale * base^exponent + offset`.
    fn power(&mut self, base: Value, exponent: f32, scale: f32, offset: f32) -> Value {
        let logarithm = self.b.op1(Op::Log2, base);
        let logarithm = self.b.fmul(logarithm, exponent.to_bits());
        let power = self.b.op1(Op::Exp2, logarithm);
        let scaled = self.b.fmul(power, scale.to_bits());
        self.b.fadd(scaled, offset.to_bits())
    }

    /// How far a float of 10, 11 or 16 bits lies below the half with the same exponent.
    fn half_shift(&mut self, bits: Value) -> Value {
        let unsigned = self.b.min_u(bits, 15);
        self.b.sub(15, unsigned)
    }

    fn decode_field(&mut self, numeric: Numeric, word: Value, first: Value, bits: Value) -> Value {
        let is_signed = matches!(numeric, Numeric::Snorm | Numeric::Sscaled | Numeric::Sint);
        let field = self.b.op3(if is_signed { Op::FieldS } else { Op::FieldU }, word, first, bits);
        match numeric {
            Numeric::Uint | Numeric::Sint => field,
            Numeric::Uscaled => self.float_of(Op::UToF, field),
            Numeric::Sscaled => self.float_of(Op::SToF, field),
            Numeric::Unorm => {
                let float = self.float_of(Op::UToF, field);
                self.normalised(float, bits)
            }
            Numeric::Snorm => {
                let (float, bits) = (self.float_of(Op::SToF, field), self.b.sub(bits, 1));
                let scaled = self.normalised(float, bits);
                self.b.op2(Op::FMax, scaled, (-1f32).to_bits())
            }
            Numeric::Float => {
                let is_whole = self.b.eq(bits, 32);
                self.choose(is_whole, |lowering, is_whole| {
                    if is_whole {
                        return field;
                    }
                    let shift = lowering.half_shift(bits);
                    let half = lowering.b.shl(field, shift);
                    lowering.b.half_as_float(half)
                })
            }
            Numeric::Srgb => {
                let coded = self.decode_field(Numeric::Unorm, word, first, bits);
                let (is_dark, dark) =
                    (self.b.op2(Op::FLe, coded, 0.04045f32.to_bits()), self.b.fmul(coded, (1.0f32 / 12.92).to_bits()));
                let base = self.b.fadd(coded, 0.055f32.to_bits());
                let base = self.b.fmul(base, (1.0f32 / 1.055).to_bits());
                let bright = self.power(base, 2.4, 1.0, 0.0);
                self.b.select(is_dark, dark, bright)
            }
        }
    }

    /// The first `count` registers that the element `words` gives. A missing alpha is 1 only where it is `present`.
    pub(crate) fn decode(&mut self, element: &Element, words: [Value; 4], present: Value, count: usize) -> Words {
        let (one, mut first) = (self.one(element), Value::ZERO);
        let mut components: [_; 4] = from_fn(|index| {
            let (bits, start) = (element.bits[index], first);
            let is_missing = self.b.eq(bits, 0);
            first = self.b.add(first, bits);
            self.choose(is_missing, |lowering, is_missing| {
                if is_missing {
                    return if index == 3 { lowering.b.select(present, one, 0) } else { Value::ZERO };
                }
                let (which, start) = (lowering.b.shr(start, 5), lowering.b.and(start, 31));
                let word = lowering.pick(&words, which);
                lowering.by_numeric(element, |lowering, numeric| {
                    let numeric = match numeric {
                        _ if element.shares_exponent => Numeric::Uscaled,
                        Numeric::Srgb if index == 3 => Numeric::Unorm,
                        _ => numeric,
                    };
                    lowering.decode_field(numeric, word, start, bits)
                })
            })
        });
        if element.shares_exponent {
            let exponent = self.b.shr(words[0], 27);
            let exponent = self.b.add(exponent, 127 - 24);
            let scale = self.b.shl(exponent, 23);
            components[..3].iter_mut().for_each(|component| *component = self.b.fmul(*component, scale));
        }
        let exists = self.b.ne(element.bytes, 0);
        let registers = self.apply_selects(element.selects, components, one);
        registers[..count].iter().map(|&register| self.b.select(exists, register, 0)).collect()
    }

    /// Applies `DST_SEL` after a load.
    pub(crate) fn apply_selects(&mut self, selects: Value, [x, y, z, w]: [Value; 4], one: Value) -> [Value; 4] {
        [0, 3, 6, 9].map(|first| {
            let select = self.b.field(selects, first, 3);
            self.pick(&[Value::ZERO, one, Value::ZERO, Value::ZERO, x, y, z, w], select)
        })
    }

    /// Undoes `DST_SEL` before a store: each component comes from the first register that would load it.
    pub(crate) fn undo_selects(&mut self, selects: Value, registers: [Value; 4]) -> [Value; 4] {
        [4, 5, 6, 7].map(|component| {
            (0..4).rev().fold(Value::ZERO, |later, register| {
                let select = self.b.field(selects, 3 * register, 3);
                let is_source = self.b.eq(select, component);
                self.b.select(is_source, registers[register as usize], later)
            })
        })
    }

    fn clamp_signed(&mut self, number: Value, least: impl Operand, most: impl Operand) -> Value {
        let below = self.b.op2(Op::MinS, number, most);
        self.b.op2(Op::MaxS, below, least)
    }

    fn rounded_product(&mut self, float: Value, integer: Value) -> Value {
        let scale = self.float_of(Op::UToF, integer);
        let product = self.b.fmul(float, scale);
        self.b.op1(Op::Round, product)
    }

    /// The field for `word`, with any bits above it.
    fn encode_field(&mut self, numeric: Numeric, word: Value, bits: Value) -> Value {
        let most = self.largest(bits);
        let positive = self.b.shr(most, 1);
        match numeric {
            Numeric::Uint => self.b.min_u(word, most),
            Numeric::Sint if most == Value::ONES => word,
            Numeric::Sint => {
                let least = self.b.not(positive);
                self.clamp_signed(word, least, positive)
            }
            Numeric::Uscaled | Numeric::Sscaled => {
                let (op, numeric) =
                    if numeric == Numeric::Uscaled { (Op::FToU, Numeric::Uint) } else { (Op::FToS, Numeric::Sint) };
                let integer = self.b.op1(op, word);
                self.encode_field(numeric, integer, bits)
            }
            Numeric::Unorm => {
                let scaled = self.rounded_product(word, most);
                self.encode_field(Numeric::Uscaled, scaled, bits)
            }
            Numeric::Snorm => {
                let (scaled, least) = (self.rounded_product(word, positive), self.b.sub(0, positive));
                let integer = self.b.op1(Op::FToS, scaled);
                self.clamp_signed(integer, least, positive)
            }
            Numeric::Float => {
                let is_whole = self.b.eq(bits, 32);
                self.choose(
                    is_whole,
                    |lowering, is_whole| if is_whole { word } else { lowering.small_float(word, bits) },
                )
            }
            Numeric::Srgb => {
                let (is_dark, dark) =
                    (self.b.op2(Op::FLe, word, 0.003_130_8f32.to_bits()), self.b.fmul(word, 12.92f32.to_bits()));
                let bright = self.power(word, 1.0 / 2.4, 1.055, -0.055);
                let coded = self.b.select(is_dark, dark, bright);
                self.encode_field(Numeric::Unorm, coded, bits)
            }
        }
    }

    /// A float of 10, 11 or 16 bits, rounded toward zero. The first two have no sign.
    fn small_float(&mut self, word: Value, bits: Value) -> Value {
        let (half, is_nan) = (self.b.op2(Op::PackHalfRtz, word, 0), self.b.op1(Op::IsNan, word));
        let (is_negative, shift, is_half) = (self.flag(half, 15), self.half_shift(bits), self.b.eq(bits, 16));
        let unsigned = self.b.select(is_negative, 0, half);
        let unsigned = self.b.select(is_nan, 0x7e00, unsigned);
        let unsigned = self.b.shr(unsigned, shift);
        self.b.select(is_half, half, unsigned)
    }

    /// The words of the element that `registers` are stored as.
    pub(crate) fn encode(&mut self, element: &Element, registers: [Value; 4]) -> [Value; 4] {
        let components = self.undo_selects(element.selects, registers);
        let (mut words, mut first) = ([Value::ZERO; 4], Value::ZERO);
        if element.shares_exponent {
            words[0] = self.share_exponent([components[0], components[1], components[2]]);
            return words;
        }
        for (index, bits) in element.bits.into_iter().enumerate().filter(|&(_, bits)| bits != Value::ZERO) {
            let field = self.by_numeric(element, |lowering, numeric| {
                let numeric = if numeric == Numeric::Srgb && index == 3 { Numeric::Unorm } else { numeric };
                lowering.encode_field(numeric, components[index], bits)
            });
            let (field, which) = (self.b.field(field, 0, bits), self.b.shr(first, 5));
            let placed = self.b.shl(field, first);
            for (word, number) in words.iter_mut().zip(0..) {
                let is_here = self.b.eq(which, number);
                let added = self.b.select(is_here, placed, 0);
                *word = self.b.or(*word, added);
            }
            first = self.b.add(first, bits);
        }
        words
    }

    /// Vulkan's "RGB to Shared Exponent Conversion".
    fn share_exponent(&mut self, rgb: [Value; 3]) -> Value {
        let rgb = rgb.map(|component| {
            let positive = self.b.op2(Op::FMax, component, 0);
            self.b.op2(Op::FMin, positive, 65408f32.to_bits())
        });
        let largest = rgb.into_iter().fold(Value::ZERO, |largest, component| self.b.op2(Op::MaxS, largest, component));
        let mantissa = |lowering: &mut Self, component: Value, exponent: Value| {
            let power = lowering.b.sub(127 + 25, exponent);
            let scale = lowering.b.shl(power, 23);
            let twice = lowering.b.fmul(component, scale);
            let twice = lowering.b.op1(Op::FToU, twice);
            let rounded = lowering.b.add(twice, 1);
            lowering.b.shr(rounded, 1)
        };
        let biased = self.b.shr(largest, 23);
        let estimate = self.saturating_sub(biased, 111);
        let top = mantissa(self, largest, estimate);
        let carry = self.b.shr(top, 9);
        let exponent = self.b.add(estimate, carry);
        rgb.into_iter().rev().fold(exponent, |word, component| {
            let (upper, field) = (self.b.shl(word, 9), mantissa(self, component, exponent));
            self.b.or(upper, field)
        })
    }

    /// A loaded register at 16 bits.
    pub(super) fn narrow(&mut self, element: &Element, word: Value) -> Value {
        self.by_numeric(element, |lowering, numeric| match numeric {
            Numeric::Uint | Numeric::Sint => lowering.b.and(word, 0xffff),
            _ => {
                let half = lowering.b.typed(Op::FConvert, Ty::F16, &[word]);
                lowering.b.op1(Op::HalfBits, half)
            }
        })
    }

    /// A register of 16 bits that is to be stored, at 32.
    pub(super) fn widen(&mut self, element: &Element, word: Value) -> Value {
        self.by_numeric(element, |lowering, numeric| match numeric {
            Numeric::Uint => lowering.b.and(word, 0xffff),
            Numeric::Sint => lowering.b.op3(Op::FieldS, word, 0, 16),
            _ => lowering.b.half_as_float(word),
        })
    }
}
