//! The state that a shader is launched with, which decides what its registers hold at the first instruction.

/// An instruction set profile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Arch {
    /// Radeon RX 6000.
    #[default]
    Gfx1030,
    /// LLVM's nearest target to the PS5's GPU, which keeps some instructions of gfx10.1.
    Gfx1013,
}

/// The number of lanes in a wave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum WaveSize {
    /// 32 lanes: a mask is one SGPR.
    #[default]
    Wave32,
    /// 64 lanes: a mask is a pair of SGPRs.
    Wave64,
}

impl WaveSize {
    /// 32 or 64.
    pub const fn lanes(self) -> u32 {
        match self {
            Self::Wave32 => 32,
            Self::Wave64 => 64,
        }
    }
}

/// Everything but the code that a translation depends on.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct ShaderState {
    /// The instruction set.
    pub arch: Arch,
    /// The wave size that the code was compiled for.
    pub wave_size: WaveSize,
    /// How many user SGPRs the shader starts with, at most 32.
    pub user_sgpr_count: u8,
    /// `FLOAT_MODE` of `PGM_RSRC1`: rounding in bits 0-3, denormals in bits 4-7.
    pub float_mode: u8,
    /// `IEEE_MODE` of `PGM_RSRC1`.
    pub ieee_mode: bool,
    /// `DX10_CLAMP` of `PGM_RSRC1`.
    pub dx10_clamp: bool,
    /// Private memory a lane. Above 0, the wave's scratch offset is the last system SGPR.
    pub scratch_bytes: u32,
    /// How many VGPRs are allocated, which bounds `v_movrel*`. 256 where it is not known.
    pub vgpr_count: u16,
    /// `(first, count)`: in wave64, the VGPRs that lane `i` shares with lane `i + 32`.
    pub shared_vgprs: Option<(u16, u16)>,
    /// The stage and its own state.
    pub stage: Stage,
}

impl ShaderState {
    /// The usual state for `stage`: no user SGPRs, no scratch, denormals kept in 16 and 64 bits only.
    pub fn new(wave_size: WaveSize, stage: Stage) -> Self {
        Self {
            arch: Arch::default(),
            wave_size,
            user_sgpr_count: 0,
            float_mode: 0xc0,
            ieee_mode: false,
            dx10_clamp: true,
            scratch_bytes: 0,
            vgpr_count: 256,
            shared_vgprs: None,
            stage,
        }
    }
}

/// A hardware stage.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Stage {
    /// A compute shader.
    Compute(ComputeState),
    /// The hardware VS stage, or passthrough NGG.
    Vertex(VertexState),
    /// A pixel shader.
    Pixel(PixelState),
}

impl Stage {
    /// `compute`, `vertex` or `pixel`.
    pub const fn name(&self) -> &'static str {
        match self {
            Self::Compute(_) => "compute",
            Self::Vertex(_) => "vertex",
            Self::Pixel(_) => "pixel",
        }
    }
}

/// The state of a compute shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct ComputeState {
    /// Lanes a workgroup in x, y and z. `None` leaves it to specialisation constants.
    pub workgroup_size: Option<[u16; 3]>,
    /// Which workgroup ids follow the user SGPRs, in order.
    pub workgroup_id: [bool; 3],
    /// `TG_SIZE_EN`: one more SGPR holds the wave count and the wave's index.
    pub workgroup_info: bool,
    /// Shared memory a workgroup.
    pub lds_bytes: u32,
}

impl ComputeState {
    /// A workgroup of `size` with all three ids and no LDS.
    pub const fn new(size: [u16; 3]) -> Self {
        Self { workgroup_size: Some(size), workgroup_id: [true; 3], workgroup_info: false, lds_bytes: 0 }
    }
}

/// The state of a vertex shader.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct VertexState {
    /// Whether this is the merged NGG stage without culling, whose user SGPRs start at `s8`.
    pub ngg: bool,
    /// `PA_CL_VS_OUT_CNTL`.
    pub vs_out_cntl: u32,
}

/// The state of a pixel shader.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct PixelState {
    /// `SPI_PS_INPUT_ENA`.
    pub input_ena: u32,
    /// `SPI_PS_INPUT_ADDR`: the layout of the input VGPRs.
    pub input_addr: u32,
    /// `SPI_PS_INPUT_CNTL_n` for each attribute, at most 32.
    pub input_cntl: Vec<u32>,
    /// `SPI_SHADER_COL_FORMAT`: four bits a colour target.
    pub col_format: u32,
    /// `SPI_SHADER_Z_FORMAT`.
    pub z_format: u32,
    /// Whether the front-face input is the integer 1 or 0, and not the float 1 or -1.
    pub front_face_all_bits: bool,
}

impl PixelState {
    /// Where each attribute comes from.
    pub fn attributes(&self) -> impl Iterator<Item = InputControl> {
        self.input_cntl.iter().copied().map(InputControl)
    }
}

/// One `SPI_PS_INPUT_CNTL_n`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InputControl(pub u32);

impl InputControl {
    const fn has(self, bit: u32) -> bool {
        self.0 >> bit & 1 != 0
    }

    /// The vertex shader's parameter, unless the attribute is a default value or a point sprite's coordinates.
    pub const fn param(self) -> Option<u8> {
        if !self.has(5) || self.is_raw() { Some(self.0 as u8 & 31) } else { None }
    }

    /// Whether the provoking vertex gives the whole primitive its value.
    pub const fn is_flat(self) -> bool {
        self.has(10) && !self.has(5)
    }

    /// Whether P0, P10 and P20 are the three vertices as they are.
    pub const fn is_raw(self) -> bool {
        self.has(10) && self.has(5) && !self.is_point_sprite()
    }

    /// `PT_SPRITE_TEX`.
    pub const fn is_point_sprite(self) -> bool {
        self.has(17)
    }

    /// Whether each word of a parameter is two halves that are interpolated apart.
    pub const fn interpolates_halves(self) -> bool {
        self.has(19) && !self.has(10) && !self.has(5)
    }

    /// Whether the high halves are a default value, whatever the low ones are.
    pub const fn high_is_default(self) -> bool {
        self.has(20)
    }

    /// One channel of the default value, or of that of the `high` halves.
    pub const fn default_value(self, channel: u8, high: bool) -> f32 {
        let field = if high { 21 } else { 8 };
        if self.has(field + (channel < 3) as u32) { 1.0 } else { 0.0 }
    }
}
