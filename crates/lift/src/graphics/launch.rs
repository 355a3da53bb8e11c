//! What the registers of a vertex or a pixel shader hold at the first instruction.

use wavelift_ir::stage::{SystemValue, Weighting};
use wavelift_ir::{Op, Ty, Value};
use wavelift_isa::state::{PixelState, Stage, VertexState};
use wavelift_isa::{Family, Flags, Inst, Operand};
use wavelift_wave::Logic;

use crate::Cause;
use crate::error::Lifted;
use crate::wave::{Wave, slot};

/// The VGPRs of each input, by its bit in `SPI_PS_INPUT_ADDR`.
const INPUT_VGPRS: [usize; 16] = [2, 2, 2, 3, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1];

impl Wave<'_> {
    pub fn system_value(&mut self, value: SystemValue) -> Value {
        let (ty, max) = match value {
            SystemValue::FrontFacing => (Ty::Bool, 1),
            SystemValue::Sample => (Ty::B32, 15),
            SystemValue::Layer => (Ty::B32, 0x1fff),
            _ => (Ty::B32, u32::MAX),
        };
        self.b.input(Op::SystemValue, ty, value as u32, max)
    }

    /// An NGG shader is told that it is one full wave, so that its prologue folds to constants.
    pub fn start_vertex(&mut self, vertex: &VertexState) -> Lifted {
        let (id, instance) = if vertex.ngg { (5, 8) } else { (0, 3) };
        self.regs[slot::V0 + id] = self.system_value(SystemValue::Vertex);
        self.regs[slot::V0 + instance] = self.system_value(SystemValue::Instance);
        self.start_sgprs(if vertex.ngg { 8 } else { 0 }, &[]);
        if vertex.ngg {
            let lanes = self.state.wave_size.lanes();
            self.regs[2] = self.b.const32(lanes << 12 | lanes << 22);
            self.regs[3] = self.b.const32(lanes | lanes << 8 | 1 << 28);
            self.regs[5] = Value::ZERO;
        }
        let launched = self.b.input(Op::Launched, Ty::Bool, 0, 1);
        self.launch(launched, launched);
        Ok(())
    }

    /// Follows `inst`. In an NGG shader, a mask made from the counts of a full wave stands for the lanes that have a
    /// vertex. Only whole-wave code reaches the others, and it sets EXEC from constants and from EXEC itself.
    #[inline]
    pub fn confine_exec(&mut self, inst: &Inst) {
        if !matches!(self.state.stage, Stage::Vertex(VertexState { ngg: true, .. })) {
            return;
        }
        let is_exec = |operand| matches!(operand, Operand::EXEC_LO | Operand::EXEC_HI);
        let row = inst.op.row();
        let is_counted = row.family == Family::Vopc || inst.src.iter().any(|&src| src.is_scalar() && !is_exec(src));
        if is_counted && (is_exec(inst.dst) || is_exec(inst.sdst) || row.has(Flags::WRITES_EXEC)) {
            let confined = self.logic(Logic::And, self.launched, self.exec());
            self.set_exec(confined);
        }
    }

    /// The primitive mask is 0: one primitive, with no promise that centroids are at centres.
    pub fn start_pixel(&mut self, pixel: &PixelState) -> Lifted {
        if pixel.input_cntl.len() > 32 {
            return Err(Cause::State("there are at most 32 attributes"));
        }
        self.survey.restart();
        self.start_sgprs(0, &[Value::ZERO]);
        let mut next = slot::V0;
        for (bit, count) in (0..).zip(INPUT_VGPRS).filter(|(bit, _)| pixel.input_addr >> bit & 1 != 0) {
            for index in (0..count).filter(|_| pixel.input_ena >> bit & 1 != 0) {
                self.regs[next + index] = self.pixel_input(pixel, bit, index as u32);
            }
            next += count;
        }
        let [launched, covered] = [Op::Launched, Op::Covered].map(|op| self.b.input(op, Ty::Bool, 0, 1));
        self.regs[slot::SURVIVORS] = covered;
        self.launch(launched, covered);
        Ok(())
    }

    /// VGPR `index` of the input with this bit in `SPI_PS_INPUT_ENA`.
    fn pixel_input(&mut self, pixel: &PixelState, bit: u32, index: u32) -> Value {
        match bit {
            0..=2 => self.barycentric(Weighting::of(bit), index + 1),
            3 if index == 2 => self.system_value(SystemValue::ReciprocalW),
            3 => {
                let weight = self.barycentric(Weighting::Centre, index + 1);
                let reciprocal = self.system_value(SystemValue::ReciprocalW);
                self.b.fmul(weight, reciprocal)
            }
            4..=6 => self.barycentric(Weighting::of(bit - 1), index + 1),
            // The line stipple coordinate. Vulkan stipples lines itself, and 0 is the start of every pattern.
            7 => Value::ZERO,
            8..=10 => self.system_value([SystemValue::X, SystemValue::Y, SystemValue::Z][bit as usize - 8]),
            11 => {
                let reciprocal = self.system_value(SystemValue::ReciprocalW);
                self.b.op1(Op::Rcp, reciprocal)
            }
            12 => {
                let [front, back] = if pixel.front_face_all_bits { [1, 0] } else { [1f32, -1.0].map(f32::to_bits) };
                let is_front = self.system_value(SystemValue::FrontFacing);
                self.b.select(is_front, front, back)
            }
            13 => {
                let [sample, layer] = [(SystemValue::Sample, 8), (SystemValue::Layer, 16)].map(|(field, at)| {
                    let field = self.system_value(field);
                    self.b.shl(field, at)
                });
                self.b.or(sample, layer)
            }
            14 => self.system_value(SystemValue::SampleMask),
            _ => {
                let [x, y] = [SystemValue::X, SystemValue::Y].map(|axis| {
                    let position = self.system_value(axis);
                    self.b.op1(Op::FToU, position)
                });
                let (x, y) = (self.b.and(x, 0xffff), self.b.shl(y, 16));
                self.b.or(x, y)
            }
        }
    }
}
