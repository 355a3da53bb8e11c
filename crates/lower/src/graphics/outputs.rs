//! Exports, as the pipeline wants them.

use smallvec::SmallVec;
use wavelift_ir::stage::{Output, Portion};
use wavelift_ir::{Op, Ty, Value};

use super::inputs::NO_ROOM;
use super::{NumberType, Unclipped};
use crate::error::Lowered;
use crate::{LowerCause, Lowering};

impl Lowering<'_> {
    pub(super) fn export(&mut self, mask: Value, imm: u32, words: &[Value]) -> Lowered {
        let ((output, index), graphics) = (Output::split(imm), &mut self.program.graphics);
        let (options, interface) = (&graphics.options, &mut graphics.interface);
        let mut words = SmallVec::<Value, 4>::from(words);
        let mut is_float = true;
        match output {
            _ if mask == Value::FALSE => return Ok(()),
            Output::Position => self.move_position(&mut words),
            Output::Param => return self.export_param(mask, index as u8, &words),
            Output::Color if options.dual_source && index > 1 => return Ok(()),
            Output::Color => {
                let slot = if options.dual_source { 0 } else { index };
                let target = options.targets[slot];
                let ordered = target.order.iter().map(|&channel| words.get(usize::from(channel)).copied());
                words =
                    ordered.collect::<Option<_>>().ok_or(LowerCause::Unsupported("a target's order is not 0 to 3"))?;
                is_float = target.number == NumberType::Float;
                interface.color_targets |= 1 << slot;
            }
            Output::Clip if options.unclipped.is_some() => return Ok(()),
            Output::Clip => interface.clip_distances = interface.clip_distances.max(index as u8 + 1),
            Output::Cull => interface.cull_distances = interface.cull_distances.max(index as u8 + 1),
            Output::PointSize => interface.writes_point_size = true,
            Output::Depth => interface.writes_depth = true,
            Output::Layer | Output::Viewport | Output::Stencil | Output::SampleMask => is_float = false,
        }
        self.output(mask, imm, &words, is_float);
        Ok(())
    }

    /// In a host program, `aux` is 1 if only the values of the words as floats matter, and not their bits.
    fn output(&mut self, mask: Value, imm: u32, words: &[Value], is_float: bool) {
        let operands: SmallVec<_, 5> = std::iter::once(mask).chain(words.iter().copied()).collect();
        self.b.list(Op::Export, Ty::Void, is_float.into(), imm, &operands);
    }

    fn export_param(&mut self, mask: Value, param: u8, words: &[Value]) -> Lowered {
        let linkage = self.program.graphics.options.linkage;
        let has = |bits: u32| bits >> param & 1 != 0;
        match linkage {
            Some(linkage) if !has(linkage.params) => {}
            Some(linkage) if has(linkage.halves) => {
                let high = linkage.high_location(param).ok_or(NO_ROOM)?;
                for (location, portion) in [(param, Portion::Low), (high, Portion::High)] {
                    let halves: SmallVec<_, 4> = words.iter().map(|&word| self.half_as_float(word, portion)).collect();
                    self.output(mask, Output::Param.imm(location.into()), &halves, true);
                }
            }
            _ => {
                self.program.graphics.interface.locations |= 1 << param;
                self.output(mask, Output::Param.imm(param.into()), words, false);
            }
        }
        Ok(())
    }

    fn move_position(&mut self, position: &mut [Value]) {
        let (options, w) = (self.program.graphics.options, position[3]);
        self.b.float_mode = self.state.float_mode;
        let mut transform = |axis: usize, scale: f32, offset: f32| {
            let [scaled, moved] = [(position[axis], scale), (w, offset)].map(|(x, by)| self.b.fmul(x, by.to_bits()));
            position[axis] = self.b.fadd(scaled, moved);
        };
        if let Some(Unclipped { scale, offset, host_size }) = options.unclipped {
            for axis in 0..2 {
                let half = host_size[axis] as f32 / 2.0;
                transform(axis, f32::from_bits(scale[axis]) / half, f32::from_bits(offset[axis]) / half - 1.0);
            }
        }
        if options.depth_from_minus_one {
            transform(2, 0.5, 0.5);
        }
    }
}
