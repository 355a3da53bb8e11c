//! The arguments of a piglit test, and the values that it expects.

use half::f16;
use wavelift::descriptor::{ImageDescriptor, ImageType};
use wavelift::format::Format;
use wavelift_capture::Memory;
use wavelift_capture::code_object::{Argument, Parameter, ParameterKind};

/// What a buffer starts with when only its result is given, so that a missing store shows.
const UNWRITTEN: u8 = 0xcd;

#[derive(Clone, Copy)]
struct Scalar {
    bytes: usize,
    is_float: bool,
    is_signed: bool,
}

impl Scalar {
    fn named(name: &str) -> Self {
        let bytes = match name.trim_start_matches('u') {
            "char" => 1,
            "short" | "half" => 2,
            "long" | "double" => 8,
            _ => 4,
        };
        Self { bytes, is_float: matches!(name, "half" | "float" | "double"), is_signed: !name.starts_with('u') }
    }

    fn parse(self, text: &str) -> u64 {
        let text = text.to_lowercase();
        let (is_negative, digits) = text.strip_prefix('-').map_or((false, &text[..]), |rest| (true, rest));
        let bits = match (self.is_float, digits.strip_prefix("0x")) {
            (true, hexadecimal) => {
                let size = hexadecimal
                    .map_or_else(|| digits.trim_end_matches('f').replace("in", "inf").parse().unwrap(), hex_float);
                return self.bits(if is_negative { -size } else { size });
            }
            (false, Some(digits)) => u64::from_str_radix(digits, 16).unwrap(),
            (false, None) => digits.split('.').next().unwrap().parse().unwrap(),
        };
        (if is_negative { bits.wrapping_neg() } else { bits }) & u64::MAX >> (64 - 8 * self.bytes)
    }

    fn bits(self, float: f64) -> u64 {
        [f16::from_f64(float).to_bits().into(), (float as f32).to_bits().into(), float.to_bits()][self.bytes / 4]
    }

    fn float(self, bits: u64) -> f64 {
        [f16::from_bits(bits as u16).into(), f32::from_bits(bits as u32).into(), f64::from_bits(bits)][self.bytes / 4]
    }
}

fn hex_float(text: &str) -> f64 {
    let (digits, exponent) = text.split_once('p').unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let exponent = exponent.trim_end_matches('f').parse::<i32>().unwrap() - 4 * fraction.len() as i32;
    // In two steps, since the power alone can be too small for a double.
    let mantissa = u128::from_str_radix(&format!("{whole}{fraction}"), 16).unwrap() as f64;
    mantissa * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2)
}

/// An `arg_in` or an `arg_out`.
pub struct Given<'a> {
    pub index: usize,
    /// `buffer`, `image`, `sampler`, or nothing for a value.
    kind: &'a str,
    words: Vec<&'a str>,
    scalar: Scalar,
    /// The scalars as they lie in memory. `None` is padding, or is not stated.
    values: Vec<Option<u64>>,
}

impl<'a> Given<'a> {
    pub fn parse(text: &'a str) -> Self {
        let mut words: Vec<_> = text.split_whitespace().collect();
        let index = words.remove(0).parse().unwrap();
        let kind = if matches!(words[0], "buffer" | "image" | "sampler") { words.remove(0) } else { "" };
        let (ty, count) = words[0].trim_end_matches(']').split_once('[').unwrap_or((words[0], "1"));
        let name = ty.trim_end_matches(|c: char| c.is_ascii_digit());
        let (scalar, width) = (Scalar::named(name), ty[name.len()..].parse().unwrap_or(1usize));
        let is_value =
            |word: &&&str| !["tolerance", "image_", "NULL", "random"].iter().any(|key| word.starts_with(key));
        let listed = words[1..].iter().filter(|&&word| word != "repeat" && kind != "sampler").take_while(is_value);
        let listed: Vec<_> = listed.map(|word| scalar.parse(word)).collect();
        let count = if kind == "image" { listed.len() / width } else { count.parse().unwrap() };
        let room = width.next_power_of_two();
        let value = |at: usize| {
            (at % room < width && !listed.is_empty()).then(|| listed[(at / room * width + at % room) % listed.len()])
        };
        Self { index, kind, scalar, values: (0..count * room).map(value).collect(), words }
    }

    fn option(&self, key: &str) -> Option<&str> {
        self.words.iter().skip_while(|&&word| word != key).nth(1).copied()
    }

    fn name(&self) -> String {
        format!("argument{}", self.index)
    }

    pub fn argument(&self, parameter: &Parameter, is_input: bool) -> Argument {
        let bytes =
            self.values.iter().flat_map(|value| value.unwrap_or(0).to_le_bytes().into_iter().take(self.scalar.bytes));
        let (name, bytes) =
            (self.name(), bytes.map(|byte| if is_input { byte } else { UNWRITTEN }).collect::<Vec<_>>());
        match self.kind {
            _ if parameter.kind == ParameterKind::Local => Argument::Local(bytes.len() as u32),
            "buffer" if is_input && self.words.contains(&"NULL") => Argument::Value(vec![0; 8]),
            "buffer" => Argument::Buffer { name, bytes },
            "image" => {
                let [width, height] =
                    ["image_width", "image_height"].map(|key| self.option(key).unwrap().parse().unwrap());
                let (format, data_type) = match self.option("image_channel_data_type") {
                    Some("UNSIGNED_INT8") => (Format(60), 11),
                    Some("SIGNED_INT8") => (Format(61), 8),
                    _ => (Format(77), 15),
                };
                let descriptor = ImageDescriptor::linear(0, format, ImageType::ALL[1], [width, height, 1], 1);
                Argument::Image { name, descriptor, channels: [data_type, 8], bytes }
            }
            "sampler" => {
                let unnormalized = u32::from(self.option("normalized_coords") == Some("0")) << 15;
                let filters = if self.option("filter_mode") == Some("LINEAR") { 5 << 20 } else { 0 };
                // Clamped to the edge on each axis.
                Argument::Buffer { name, bytes: crate::bytes(&[0o222 | unnormalized, 0, filters, 0]) }
            }
            _ => Argument::Value(bytes),
        }
    }

    /// Leaves the results that are stated as infinities or NaNs unchecked.
    pub fn finite_only(mut self) -> Self {
        let scalar = self.scalar;
        self.values
            .iter_mut()
            .for_each(|value| _ = value.take_if(|bits| scalar.is_float && !scalar.float(*bits).is_finite()));
        self
    }

    fn accepts(&self, got: u64, wanted: u64) -> bool {
        let tolerance = self.option("tolerance").map_or(0.0, |text| text.parse().unwrap());
        if !self.scalar.is_float {
            // Flipping the sign bit keeps the distance between signed numbers.
            let sign = u64::from(self.scalar.is_signed) << (8 * self.scalar.bytes - 1);
            return (got ^ sign).abs_diff(wanted ^ sign) as f64 <= tolerance;
        }
        let [got, next, wanted] = [got, wanted.wrapping_add(1), wanted].map(|bits| self.scalar.float(bits));
        let unit = if self.words.contains(&"ulp") { (next - wanted).abs() } else { 1.0 };
        got == wanted || (got.is_nan() && wanted.is_nan()) || (got - wanted).abs() <= tolerance * unit
    }

    /// Compares what a run has left with this result.
    pub fn check(&self, memory: &Memory) -> Result<(), String> {
        let region = memory.region(&self.name()).ok_or("the result has no buffer")?;
        for (at, (bytes, wanted)) in region.bytes.chunks(self.scalar.bytes).zip(&self.values).enumerate() {
            let got = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
            if let Some(wanted) = wanted.filter(|&wanted| !self.accepts(got, wanted)) {
                return Err(format!("{}[{at}] is {got:#x}, not {wanted:#x}", self.name()));
            }
        }
        Ok(())
    }
}
