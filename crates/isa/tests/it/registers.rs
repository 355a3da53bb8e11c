//! Stage state from hardware registers.

use wavelift_isa::state::{ComputeState, PixelState, ShaderState, Stage, VertexState};
use wavelift_isa::{Arch, ComputeRegisters, PixelRegisters, VertexRegisters, WaveSize};

#[test]
fn compute() {
    let registers = ComputeRegisters {
        pgm_rsrc1: 0x60af_0085,
        pgm_rsrc2: 0x0004_168d,
        pgm_rsrc3: 2,
        num_thread: [8, 4, 0x0001_0002],
        dispatch_initiator: 1,
        tmpring_size: 0x3020,
    };
    let stage = ComputeState {
        workgroup_size: Some([8, 4, 2]),
        workgroup_id: [true, false, true],
        workgroup_info: true,
        lds_bytes: 4096,
    };
    let expected = ShaderState {
        user_sgpr_count: 6,
        float_mode: 0xf0,
        ieee_mode: true,
        scratch_bytes: 48,
        vgpr_count: 40,
        shared_vgprs: Some((24, 16)),
        ..ShaderState::new(WaveSize::Wave64, Stage::Compute(stage))
    };
    assert_eq!(ShaderState::from_compute_registers(Arch::Gfx1030, &registers), expected);
}

#[test]
fn ngg_vertex_with_32_user_sgprs() {
    let registers = VertexRegisters {
        pgm_rsrc1: 0x002c_0002,
        pgm_rsrc2: 0x0800_0000,
        vgt_shader_stages_en: 0x0040_2000,
        pa_cl_vs_out_cntl: 0x0021_0000,
        spi_tmpring_size: 0x3020,
    };
    let stage = Stage::Vertex(VertexState { ngg: true, vs_out_cntl: 0x0021_0000 });
    let usual = ShaderState::new(WaveSize::Wave32, stage);
    let expected = ShaderState { arch: Arch::Gfx1013, user_sgpr_count: 32, vgpr_count: 24, ..usual };
    assert_eq!(ShaderState::from_vertex_registers(Arch::Gfx1013, &registers), expected);
}

#[test]
fn pixel_state_leaves_out_stale_attributes() {
    let registers = PixelRegisters {
        pgm_rsrc1: 0x002c_003f,
        spi_ps_input_ena: 2,
        spi_ps_input_addr: 3,
        spi_ps_in_control: 0x8002,
        spi_ps_input_cntl: std::array::from_fn(|index| index as u32),
        spi_baryc_cntl: 0x0100_0000,
        spi_shader_col_format: 4,
        ..PixelRegisters::default()
    };
    let stage = PixelState {
        input_ena: 2,
        input_addr: 3,
        input_cntl: vec![0, 1],
        col_format: 4,
        z_format: 0,
        front_face_all_bits: true,
    };
    let expected = ShaderState::new(WaveSize::Wave32, Stage::Pixel(stage));
    assert_eq!(ShaderState::from_pixel_registers(Arch::Gfx1030, &registers), expected);
}
