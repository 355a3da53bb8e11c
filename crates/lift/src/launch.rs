//! What the registers hold at the first instruction, and what happens at the last.

use wavelift_ir::{Class, Inst, Op, Ty, Value};
use wavelift_isa::state::{ComputeState, ShaderState, Stage};

use crate::Cause;
use crate::error::Lifted;
use crate::wave::{Wave, slot};

/// The most lanes that a workgroup may have.
const MAX_WORKGROUP: u32 = 1024;

/// The number of lanes in a workgroup, where the state gives it.
pub(crate) fn workgroup_lanes(compute: &ComputeState) -> Option<u32> {
    compute.workgroup_size.map(|size| size.iter().fold(1u32, |lanes, &extent| lanes.saturating_mul(extent.into())))
}

/// Whether a workgroup is never more than one wave.
pub(crate) fn is_single_wave(state: &ShaderState) -> bool {
    match &state.stage {
        Stage::Compute(compute) => workgroup_lanes(compute).is_some_and(|lanes| lanes <= state.wave_size.lanes()),
        _ => true,
    }
}

impl Wave<'_> {
    /// Gives the registers their first values.
    pub fn start(&mut self) -> Lifted {
        let state = self.state;
        if state.user_sgpr_count > 32 {
            return Err(Cause::State("there are at most 32 user SGPRs"));
        }
        for slot in [slot::ROUND, slot::SCALARS_CHANGE, slot::CLOCK] {
            self.regs[slot] = Value::ZERO;
        }
        self.regs[slot::MODE] = self.b.const32(self.mode.assumed);
        match &state.stage {
            Stage::Compute(compute) => self.start_compute(compute),
            Stage::Vertex(vertex) => self.start_vertex(vertex),
            Stage::Pixel(pixel) => self.start_pixel(pixel),
        }
    }

    /// Lifts the end of the wave, but for the return itself.
    pub fn finish(&mut self) -> Lifted {
        if matches!(self.state.stage, Stage::Pixel(_)) {
            self.keep_survivors();
        }
        Ok(())
    }

    /// Fills the SGPRs from `first` with the user SGPRs and then `system`, followed by the scratch offset if any.
    pub fn start_sgprs(&mut self, first: usize, system: &[Value]) {
        let count = usize::from(self.state.user_sgpr_count);
        for index in 0..count {
            let data = Inst { class: Class::Draw, ..Inst::new(Op::UserData, Ty::B32, &[]).with_imm(index as u32) };
            self.regs[first + index] = self.b.append(data, u32::MAX);
        }
        self.regs[first + count..][..system.len()].copy_from_slice(system);
        if self.state.scratch_bytes > 0 {
            self.regs[first + count + system.len()] = Value::ZERO;
        }
    }

    fn start_compute(&mut self, compute: &ComputeState) -> Lifted {
        let (lanes, wave) = (workgroup_lanes(compute), self.state.wave_size.lanes());
        if lanes.is_some_and(|lanes| !(1..=MAX_WORKGROUP).contains(&lanes)) {
            return Err(Cause::State("a workgroup has from 1 to 1024 lanes"));
        } else if compute.lds_bytes > 1 << 16 {
            return Err(Cause::State("a workgroup has at most 64 KiB of LDS"));
        }
        let (mut system, mut count) = ([Value::UNDEF; 4], 0);
        for axis in (0..3).filter(|&axis| compute.workgroup_id[axis]) {
            system[count] = self.b.input(Op::WorkgroupId, Ty::B32, axis as u32, u32::MAX);
            count += 1;
        }
        if compute.workgroup_info {
            let waves = lanes.map(|lanes| lanes.div_ceil(wave));
            let index = self.b.input(Op::WaveId, Ty::B32, 0, waves.unwrap_or(MAX_WORKGROUP / wave) - 1);
            let total = match waves {
                Some(waves) => self.b.const32(waves),
                None => self.b.input(Op::WaveCount, Ty::B32, 0, MAX_WORKGROUP / wave),
            };
            let (low, high) = (self.b.shl(index, 6), self.b.shl(index, 20));
            let low = self.b.or(low, total);
            system[count] = self.b.or(low, high);
            count += 1;
        }
        self.start_sgprs(0, &system[..count]);
        for axis in 0..3 {
            let extent = compute.workgroup_size.map_or(MAX_WORKGROUP, |size| size[axis].into());
            self.regs[slot::V0 + axis] = self.b.input(Op::LocalId, Ty::B32, axis as u32, extent - 1);
        }
        let is_full = lanes.is_some_and(|lanes| lanes % wave == 0);
        let launched = if is_full { Value::TRUE } else { self.b.input(Op::Launched, Ty::Bool, 0, 1) };
        self.launch(launched, launched);
        Ok(())
    }
}
