//! The state that a shader is launched with.

use wavelift::*;

use crate::WaveliftErrorKind::Argument;
use crate::error::{Outcome, Status, guard};
use crate::pointers::Growing;

/// An `arch`: Radeon RX 6000.
pub const WAVELIFT_GFX1030: u32 = 0;
/// An `arch`: LLVM's nearest target to the PS5's GPU.
pub const WAVELIFT_GFX1013: u32 = 1;
/// A `stage`.
pub const WAVELIFT_COMPUTE: u32 = 0;
/// A `stage`: the hardware VS stage, or passthrough NGG.
pub const WAVELIFT_VERTEX: u32 = 1;
/// A `stage`.
pub const WAVELIFT_PIXEL: u32 = 2;

/// All but the code that a translation depends on. `docs/captures.md` explains the fields, and a flag is 0 or 1.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub struct WaveliftState {
    pub size: usize,
    pub arch: u32,
    pub stage: u32,
    pub wave_size: u32,
    pub user_sgpr_count: u32,
    /// Compilers usually ask for 0xc0.
    pub float_mode: u32,
    pub ieee_mode: u32,
    pub dx10_clamp: u32,
    pub scratch_bytes: u32,
    /// 0 if it is not known.
    pub vgpr_count: u32,
    /// The first and the count.
    pub shared_vgprs: [u32; 2],
    /// Compute. Zeros leave it to specialisation constants 0 to 2.
    pub workgroup_size: [u32; 3],
    pub workgroup_id: [u32; 3],
    pub workgroup_info: u32,
    pub lds_bytes: u32,
    /// Vertex.
    pub ngg: u32,
    pub vs_out_cntl: u32,
    /// Pixel.
    pub input_ena: u32,
    pub input_addr: u32,
    pub input_count: u32,
    pub input_cntl: [u32; 32],
    pub col_format: u32,
    pub z_format: u32,
    pub front_face_all_bits: u32,
}

/// A stage's hardware registers, by their names. Those of other stages are ignored.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub struct WaveliftRegisters {
    pub size: usize,
    pub arch: u32,
    pub stage: u32,
    /// For NGG, those of the GS stage.
    pub pgm_rsrc1: u32,
    pub pgm_rsrc2: u32,
    pub pgm_rsrc3: u32,
    /// `COMPUTE_TMPRING_SIZE` or `SPI_TMPRING_SIZE`.
    pub tmpring_size: u32,
    pub compute_num_thread: [u32; 3],
    pub compute_dispatch_initiator: u32,
    pub vgt_shader_stages_en: u32,
    pub pa_cl_vs_out_cntl: u32,
    pub spi_ps_input_ena: u32,
    pub spi_ps_input_addr: u32,
    pub spi_ps_in_control: u32,
    pub spi_ps_input_cntl: [u32; 32],
    pub spi_baryc_cntl: u32,
    pub spi_shader_col_format: u32,
    pub spi_shader_z_format: u32,
}

unsafe impl Growing for WaveliftState {}
unsafe impl Growing for WaveliftRegisters {}

fn wrong<T>(name: &str, value: u32) -> Outcome<T> {
    Err(Argument.with(format_args!("{name} cannot be {value}")))
}

fn narrow<T: TryFrom<u32>>(name: &str, value: u32) -> Outcome<T> {
    value.try_into().or_else(|_| wrong(name, value))
}

fn arch(number: u32) -> Outcome<Arch> {
    [Arch::Gfx1030, Arch::Gfx1013].get(number as usize).map_or_else(|| wrong("arch", number), |&arch| Ok(arch))
}

pub(crate) fn wave_size(lanes: u32) -> Outcome<WaveSize> {
    let known = [WaveSize::Wave32, WaveSize::Wave64].into_iter().find(|wave| wave.lanes() == lanes);
    known.map_or_else(|| wrong("wave_size", lanes), Ok)
}

impl WaveliftState {
    pub(crate) fn get(&self) -> Outcome<ShaderState> {
        let stage = match self.stage {
            WAVELIFT_COMPUTE => {
                let [x, y, z] = self.workgroup_size.map(|extent| narrow("workgroup_size", extent));
                Stage::Compute(ComputeState {
                    workgroup_size: Some([x?, y?, z?]).filter(|&size| size != [0; 3]),
                    workgroup_id: self.workgroup_id.map(|flag| flag != 0),
                    workgroup_info: self.workgroup_info != 0,
                    lds_bytes: self.lds_bytes,
                })
            }
            WAVELIFT_VERTEX => Stage::Vertex(VertexState { ngg: self.ngg != 0, vs_out_cntl: self.vs_out_cntl }),
            WAVELIFT_PIXEL if self.input_count > 32 => return wrong("input_count", self.input_count),
            WAVELIFT_PIXEL => Stage::Pixel(PixelState {
                input_ena: self.input_ena,
                input_addr: self.input_addr,
                input_cntl: self.input_cntl[..self.input_count as usize].to_vec(),
                col_format: self.col_format,
                z_format: self.z_format,
                front_face_all_bits: self.front_face_all_bits != 0,
            }),
            other => return wrong("stage", other),
        };
        let [first, count] = self.shared_vgprs.map(|number| narrow("shared_vgprs", number));
        Ok(ShaderState {
            arch: arch(self.arch)?,
            wave_size: wave_size(self.wave_size)?,
            user_sgpr_count: narrow("user_sgpr_count", self.user_sgpr_count)?,
            float_mode: narrow("float_mode", self.float_mode)?,
            ieee_mode: self.ieee_mode != 0,
            dx10_clamp: self.dx10_clamp != 0,
            scratch_bytes: self.scratch_bytes,
            vgpr_count: if self.vgpr_count == 0 { 256 } else { narrow("vgpr_count", self.vgpr_count)? },
            shared_vgprs: Some((first?, count?)).filter(|&(_, count)| count > 0),
            stage,
        })
    }
}

impl From<&ShaderState> for WaveliftState {
    fn from(state: &ShaderState) -> Self {
        let common = Self {
            size: size_of::<Self>(),
            arch: state.arch as u32,
            wave_size: state.wave_size.lanes(),
            user_sgpr_count: state.user_sgpr_count.into(),
            float_mode: state.float_mode.into(),
            ieee_mode: state.ieee_mode.into(),
            dx10_clamp: state.dx10_clamp.into(),
            scratch_bytes: state.scratch_bytes,
            vgpr_count: state.vgpr_count.into(),
            shared_vgprs: <[u16; 2]>::from(state.shared_vgprs.unwrap_or_default()).map(u32::from),
            ..Self::default()
        };
        match &state.stage {
            Stage::Compute(compute) => Self {
                workgroup_size: compute.workgroup_size.unwrap_or_default().map(u32::from),
                workgroup_id: compute.workgroup_id.map(u32::from),
                workgroup_info: compute.workgroup_info.into(),
                lds_bytes: compute.lds_bytes,
                ..common
            },
            Stage::Vertex(vertex) => {
                Self { stage: WAVELIFT_VERTEX, ngg: vertex.ngg.into(), vs_out_cntl: vertex.vs_out_cntl, ..common }
            }
            Stage::Pixel(pixel) => Self {
                stage: WAVELIFT_PIXEL,
                input_ena: pixel.input_ena,
                input_addr: pixel.input_addr,
                input_count: pixel.input_cntl.len() as u32,
                input_cntl: std::array::from_fn(|index| pixel.input_cntl.get(index).copied().unwrap_or(0)),
                col_format: pixel.col_format,
                z_format: pixel.z_format,
                front_face_all_bits: pixel.front_face_all_bits.into(),
                ..common
            },
        }
    }
}

/// Fills `state` from the registers that an emulator holds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_state_from_registers(
    registers: *const WaveliftRegisters,
    state: *mut WaveliftState,
) -> Status {
    guard(|| {
        let all = unsafe { WaveliftRegisters::take(registers, "registers") }?;
        let (arch, WaveliftRegisters { pgm_rsrc1, pgm_rsrc2, pgm_rsrc3, tmpring_size, .. }) = (arch(all.arch)?, all);
        let made = match all.stage {
            WAVELIFT_COMPUTE => {
                let (num_thread, dispatch_initiator) = (all.compute_num_thread, all.compute_dispatch_initiator);
                let registers =
                    ComputeRegisters { pgm_rsrc1, pgm_rsrc2, pgm_rsrc3, num_thread, dispatch_initiator, tmpring_size };
                ShaderState::from_compute_registers(arch, &registers)
            }
            WAVELIFT_VERTEX => {
                let registers = VertexRegisters {
                    pgm_rsrc1,
                    pgm_rsrc2,
                    vgt_shader_stages_en: all.vgt_shader_stages_en,
                    pa_cl_vs_out_cntl: all.pa_cl_vs_out_cntl,
                    spi_tmpring_size: tmpring_size,
                };
                ShaderState::from_vertex_registers(arch, &registers)
            }
            WAVELIFT_PIXEL => {
                let registers = PixelRegisters {
                    pgm_rsrc1,
                    pgm_rsrc2,
                    spi_ps_input_ena: all.spi_ps_input_ena,
                    spi_ps_input_addr: all.spi_ps_input_addr,
                    spi_ps_in_control: all.spi_ps_in_control,
                    spi_ps_input_cntl: all.spi_ps_input_cntl,
                    spi_baryc_cntl: all.spi_baryc_cntl,
                    spi_shader_col_format: all.spi_shader_col_format,
                    spi_shader_z_format: all.spi_shader_z_format,
                    spi_tmpring_size: tmpring_size,
                };
                ShaderState::from_pixel_registers(arch, &registers)
            }
            other => return wrong("stage", other),
        };
        unsafe { WaveliftState::from(&made).write(state, "state") }
    })
}
