//! Builds the capture of a draw test.

use wavelift::{PixelState, ShaderState, Stage, VertexState, WaveSize};
use wavelift_capture::{Capture, Draw, Shader, Work};

use crate::{CODE_ADDRESS, Dispatch};

/// A triangle that covers the target, with the position in `v4` to `v7`. `v8` and `v9` run from 0 to 8 across it.
pub const TRIANGLE: &str = "
    v_and_b32 v8, 1, v0
    v_lshrrev_b32 v9, 1, v0
    v_cvt_f32_u32 v8, v8
    v_cvt_f32_u32 v9, v9
    v_fma_f32 v4, v8, 4.0, -1.0
    v_fma_f32 v5, v9, 4.0, -1.0
    v_mov_b32 v6, 0.5
    v_mov_b32 v7, 1.0
    v_mul_f32 v8, 16.0, v8
    v_mul_f32 v9, 16.0, v9
";

/// A draw of three vertices into 8 by 8 pixels that is being put together.
#[derive(Clone, Debug)]
pub struct Drawing {
    /// The regions, the user SGPRs of both shaders, and the state that they share.
    pub common: Dispatch,
    /// The vertex stage.
    pub vertex: VertexState,
    /// The pixel stage. It starts with I, J, x and y in `v0` to `v3`, one attribute, and exports of four floats.
    pub pixel: PixelState,
}

impl Drawing {
    /// With no memory.
    pub fn new(wave: WaveSize) -> Self {
        let pixel = PixelState {
            input_ena: 0x302,
            input_addr: 0x302,
            input_cntl: vec![0],
            col_format: 9,
            ..Default::default()
        };
        Self { common: Dispatch::new(wave), vertex: VertexState::default(), pixel }
    }

    /// The capture with these shaders, each of which gets an `s_endpgm`. `None` if LLVM is missing.
    pub fn assemble(&self, vertex: &str, pixel: &str) -> Option<Capture> {
        let Capture { memory, work } =
            self.common.assemble(&format!("{vertex}\ns_endpgm\n.org 0x1000\n{pixel}\ns_endpgm\n"))?;
        let shader = |offset, stage| {
            let common = work.shaders()[0];
            Shader {
                address: CODE_ADDRESS + offset,
                state: ShaderState { stage, ..common.state.clone() },
                ..common.clone()
            }
        };
        let (vertex, pixel) = (shader(0, Stage::Vertex(self.vertex)), shader(0x1000, Stage::Pixel(self.pixel.clone())));
        let draw = Draw { width: 8, height: 8, vertices: 3, instances: 1, targets: 1, depth: true };
        Some(Capture { memory, work: Work::Draw { vertex, pixel, draw } })
    }
}
