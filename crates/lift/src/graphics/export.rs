//! `exp`: the stage state says what each target's channels mean, and they leave here unpacked.

use smallvec::SmallVec;
use wavelift_ir::stage::Output;
use wavelift_ir::{Inst as IrInst, Op, Ty, Value};
use wavelift_isa::Inst;
use wavelift_isa::state::{PixelState, Stage};
use wavelift_wave::Logic;

use crate::Cause;
use crate::error::Lifted;
use crate::wave::{Wave, slot};

// The export formats of `SPI_SHADER_COL_FORMAT` and `SPI_SHADER_Z_FORMAT`.
const R32: u32 = 1;
const GR32: u32 = 2;
const AR32: u32 = 3;
const FP16: u32 = 4;
const UNORM16: u32 = 5;
const SNORM16: u32 = 6;
const UINT16: u32 = 7;
const SINT16: u32 = 8;
const ABGR32: u32 = 9;

/// The channels that are exported.
type Channels = [Option<Value>; 4];

impl Wave<'_> {
    pub fn export(&mut self, inst: &Inst) -> Lifted {
        let (export, state) = (inst.export(), self.state);
        let sources = inst.src.map(|source| source.is_some().then(|| self.register(source)));
        let mask = self.logic(Logic::And, self.exec(), self.covered);
        let target = u32::from(export.target);
        match (&state.stage, target) {
            (Stage::Pixel(pixel), 0..=7) => self.export_color(mask, inst, sources, pixel)?,
            (Stage::Pixel(pixel), 8) => self.export_depth(mask, sources, pixel.z_format),
            // A passthrough shader hands on the primitive that the host already has.
            (Stage::Pixel(_) | Stage::Vertex(_), 9) | (Stage::Vertex(_), 20) => {}
            (Stage::Vertex(vertex), 12..=16 | 32..) => {
                let channels = if export.compressed { self.unpack(inst, sources, FP16) } else { sources };
                match target {
                    12 => self.output_vector(mask, Output::Position, 0, channels, 1f32.to_bits()),
                    32.. => self.output_vector(mask, Output::Param, target - 32, channels, 0),
                    _ => self.export_extra_position(mask, target - 13, channels, vertex.vs_out_cntl),
                }
            }
            _ => return Err(Cause::Refused("this stage cannot export to that target")),
        }
        if export.valid_mask && matches!(state.stage, Stage::Pixel(_)) {
            self.regs[slot::SURVIVORS] = mask;
        }
        Ok(())
    }

    /// Ends a pixel shader.
    pub fn keep_survivors(&mut self) {
        let survivors = self.regs[slot::SURVIVORS];
        self.b.add_inst(IrInst::new(Op::Survive, Ty::Void, &[survivors]));
    }

    fn output(&mut self, mask: Value, output: Output, index: u32, words: &[Value]) {
        let operands: SmallVec<_, 5> = std::iter::once(mask).chain(words.iter().copied()).collect();
        self.b.list(Op::Export, Ty::Void, 0, output.imm(index), &operands);
    }

    /// Exports four words, unless there are none. One that is missing is 0, or if it is the last `fill`.
    fn output_vector(&mut self, mask: Value, output: Output, index: u32, mut channels: Channels, fill: u32) {
        if channels != [None; 4] {
            channels[3].get_or_insert_with(|| self.b.const32(fill));
            self.output(mask, output, index, &channels.map(|channel| channel.unwrap_or(Value::ZERO)));
        }
    }

    /// Exports the `width` bits of a channel from bit `offset`.
    fn output_field(&mut self, mask: Value, output: Output, channel: Option<Value>, (offset, width): (u32, u32)) {
        if let Some(word) = channel {
            let field = self.b.field(word, offset, width);
            self.output(mask, output, 0, &[field]);
        }
    }

    /// The four 16-bit numbers in the first two sources, at 32 bits.
    fn unpack(&mut self, inst: &Inst, sources: Channels, format: u32) -> Channels {
        let export = inst.export();
        std::array::from_fn(|channel| {
            let word = sources[channel / 2]?;
            let extend = if matches!(format, SNORM16 | SINT16) { Op::FieldS } else { Op::FieldU };
            let bits = self.b.op3(extend, word, 16 * (channel as u32 & 1), 16);
            let value = match format {
                FP16 => self.b.half_as_float(bits),
                UNORM16 => self.normalise(Op::UToF, bits, 65535.0),
                SNORM16 => {
                    let bits = self.b.op2(Op::MaxS, bits, -32767i32 as u32);
                    self.normalise(Op::SToF, bits, 32767.0)
                }
                _ => bits,
            };
            // Compressed data is enabled pair by pair, and any other source by source.
            (!export.compressed || export.enable >> (channel & 2) & 3 != 0).then_some(value)
        })
    }

    fn normalise(&mut self, convert: Op, bits: Value, most: f32) -> Value {
        let number = self.b.typed(convert, Ty::B32, &[bits]);
        self.b.fmul(number, most.recip().to_bits())
    }

    fn export_color(&mut self, mask: Value, inst: &Inst, sources: Channels, pixel: &PixelState) -> Lifted {
        let target = u32::from(inst.export().target);
        let (format, [x, y, ..]) = (pixel.col_format >> (4 * target) & 15, sources);
        let channels = match format {
            0 => return Ok(()),
            R32 => [x, None, None, None],
            GR32 => [x, y, None, None],
            AR32 => [x, None, None, y],
            FP16..=SINT16 => self.unpack(inst, sources, format),
            ABGR32 => sources,
            _ => return Err(Cause::State("a colour target's export format is above 9")),
        };
        let alpha = if matches!(format, UINT16 | SINT16) { 1 } else { 1f32.to_bits() };
        self.output_vector(mask, Output::Color, target, channels, alpha);
        Ok(())
    }

    fn export_depth(&mut self, mask: Value, [x, y, z, _]: Channels, format: u32) {
        let (depth, stencil, samples) = match format {
            R32 | AR32 => (x, None, None),
            GR32 => (x, y, None),
            UINT16 => (None, x.map(|word| self.b.shr(word, 16)), y),
            ABGR32 => (x, y, z),
            _ => return,
        };
        self.output_field(mask, Output::Depth, depth, (0, 32));
        self.output_field(mask, Output::Stencil, stencil, (0, 8));
        self.output_field(mask, Output::SampleMask, samples, (0, 16));
    }

    /// Exports `pos1` and up, which are those that `PA_CL_VS_OUT_CNTL` enables of three vectors.
    fn export_extra_position(&mut self, mask: Value, index: u32, channels: Channels, control: u32) {
        let has = |bit: u32| control >> bit & 1 != 0;
        match (0..3).filter(|vector| has(21 + vector)).nth(index as usize) {
            None => {}
            Some(0) => {
                let [size, _, indices, _] = channels;
                self.output_field(mask, Output::PointSize, size.filter(|_| has(16)), (0, 32));
                self.output_field(mask, Output::Layer, indices.filter(|_| has(18)), (0, 13));
                self.output_field(mask, Output::Viewport, indices.filter(|_| has(19)), (16, 4));
            }
            Some(vector) => {
                let exported = (0x0f * u32::from(has(22))) | (0xf0 * u32::from(has(23)));
                // Clipping by a distance also culls by it.
                let (clips, culls) = (control & exported, control >> 8 & !control & exported);
                for (bit, channel) in (4 * (vector - 1)..).zip(channels) {
                    for (output, enabled) in [(Output::Clip, clips), (Output::Cull, culls)] {
                        if enabled >> bit & 1 != 0 {
                            let index = (enabled & ((1 << bit) - 1)).count_ones();
                            self.output(mask, output, index, &[channel.unwrap_or(Value::ZERO)]);
                        }
                    }
                }
            }
        }
    }
}
