//! Stage state from the hardware registers that an emulator already holds.

use crate::fields::{bit, bits};
use crate::state::{ComputeState, PixelState, ShaderState, Stage, VertexState};
use crate::{Arch, WaveSize};

/// The registers of a dispatch. Each field is the register `COMPUTE_` and its name.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ComputeRegisters {
    pub pgm_rsrc1: u32,
    pub pgm_rsrc2: u32,
    pub pgm_rsrc3: u32,
    /// X, Y and Z.
    pub num_thread: [u32; 3],
    pub dispatch_initiator: u32,
    pub tmpring_size: u32,
}

/// The registers of a vertex shader. `vgt_shader_stages_en` says whether it is NGG.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct VertexRegisters {
    /// `SPI_SHADER_PGM_RSRC1_VS`, or `_GS` for NGG.
    pub pgm_rsrc1: u32,
    /// `SPI_SHADER_PGM_RSRC2_VS`, or `_GS` for NGG.
    pub pgm_rsrc2: u32,
    pub vgt_shader_stages_en: u32,
    pub pa_cl_vs_out_cntl: u32,
    pub spi_tmpring_size: u32,
}

/// The registers of a pixel shader.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PixelRegisters {
    /// `SPI_SHADER_PGM_RSRC1_PS`.
    pub pgm_rsrc1: u32,
    /// `SPI_SHADER_PGM_RSRC2_PS`.
    pub pgm_rsrc2: u32,
    pub spi_ps_input_ena: u32,
    pub spi_ps_input_addr: u32,
    pub spi_ps_in_control: u32,
    /// Only the first `NUM_INTERP` of `spi_ps_in_control` are read.
    pub spi_ps_input_cntl: [u32; 32],
    pub spi_baryc_cntl: u32,
    pub spi_shader_col_format: u32,
    pub spi_shader_z_format: u32,
    pub spi_tmpring_size: u32,
}

/// What every stage's registers hold, in places that differ.
struct Program {
    rsrc1: u32,
    rsrc2: u32,
    tmpring_size: u32,
    wave32: bool,
    /// The sixth bit of the number of user SGPRs.
    user_sgpr_msb: bool,
    /// In blocks of 8.
    shared_vgpr_count: u32,
}

impl Program {
    fn state(self, arch: Arch, stage: Stage) -> ShaderState {
        let wave_size = if self.wave32 { WaveSize::Wave32 } else { WaveSize::Wave64 };
        let blocks = bits(self.rsrc1, 0, 6) + 1;
        let private = (blocks * 256 / wave_size.lanes()).min(256);
        // The hardware rounds the allocation up, and shared VGPRs follow it.
        let granule = if arch == Arch::Gfx1030 { 512 } else { 256 } / wave_size.lanes();
        let private = private.next_multiple_of(granule);
        let shared = if self.wave32 { 0 } else { (8 * self.shared_vgpr_count).min(256 - private) };
        // WAVESIZE counts KiB a wave. SCRATCH_EN adds an SGPR even when that is 0.
        let scratch_bytes = (bits(self.tmpring_size, 12, 13) * 1024 / wave_size.lanes()).max(4);
        ShaderState {
            arch,
            user_sgpr_count: if self.user_sgpr_msb { 32 } else { bits(self.rsrc2, 1, 5) as u8 },
            float_mode: bits(self.rsrc1, 12, 8) as u8,
            ieee_mode: bit(self.rsrc1, 23),
            dx10_clamp: bit(self.rsrc1, 21),
            scratch_bytes: if bit(self.rsrc2, 0) { scratch_bytes } else { 0 },
            vgpr_count: (private + shared) as u16,
            shared_vgprs: (shared > 0).then_some((private as u16, shared as u16)),
            ..ShaderState::new(wave_size, stage)
        }
    }
}

impl ShaderState {
    /// The state of a compute shader.
    pub fn from_compute_registers(arch: Arch, registers: &ComputeRegisters) -> Self {
        let rsrc2 = registers.pgm_rsrc2;
        let stage = ComputeState {
            workgroup_size: Some(registers.num_thread.map(|threads| threads as u16)),
            workgroup_id: [7, 8, 9].map(|index| bit(rsrc2, index)),
            workgroup_info: bit(rsrc2, 10),
            lds_bytes: 512 * bits(rsrc2, 15, 9),
        };
        let program = Program {
            rsrc1: registers.pgm_rsrc1,
            rsrc2,
            tmpring_size: registers.tmpring_size,
            wave32: bit(registers.dispatch_initiator, 15),
            user_sgpr_msb: false,
            shared_vgpr_count: bits(registers.pgm_rsrc3, 0, 4),
        };
        program.state(arch, Stage::Compute(stage))
    }

    /// The state of a vertex shader.
    pub fn from_vertex_registers(arch: Arch, registers: &VertexRegisters) -> Self {
        let ngg = bit(registers.vgt_shader_stages_en, 13);
        let program = Program {
            rsrc1: registers.pgm_rsrc1,
            rsrc2: registers.pgm_rsrc2,
            tmpring_size: registers.spi_tmpring_size,
            wave32: bit(registers.vgt_shader_stages_en, if ngg { 22 } else { 23 }),
            user_sgpr_msb: bit(registers.pgm_rsrc2, 27),
            shared_vgpr_count: bits(registers.pgm_rsrc2, 28, 4),
        };
        program.state(arch, Stage::Vertex(VertexState { ngg, vs_out_cntl: registers.pa_cl_vs_out_cntl }))
    }

    /// The state of a pixel shader.
    pub fn from_pixel_registers(arch: Arch, registers: &PixelRegisters) -> Self {
        let attributes = bits(registers.spi_ps_in_control, 0, 6).min(32) as usize;
        let stage = PixelState {
            input_ena: registers.spi_ps_input_ena,
            input_addr: registers.spi_ps_input_addr,
            input_cntl: registers.spi_ps_input_cntl[..attributes].to_vec(),
            col_format: registers.spi_shader_col_format,
            z_format: bits(registers.spi_shader_z_format, 0, 4),
            front_face_all_bits: bit(registers.spi_baryc_cntl, 24),
        };
        let program = Program {
            rsrc1: registers.pgm_rsrc1,
            rsrc2: registers.pgm_rsrc2,
            tmpring_size: registers.spi_tmpring_size,
            wave32: bit(registers.spi_ps_in_control, 15),
            user_sgpr_msb: bit(registers.pgm_rsrc2, 27),
            shared_vgpr_count: bits(registers.pgm_rsrc2, 28, 4),
        };
        program.state(arch, Stage::Pixel(stage))
    }
}
