//! What a pipeline tells the vertex and pixel stages, and what they tell it.

use serde::{Deserialize, Serialize};
use wavelift_isa::state::PixelState;

/// The state around a draw's shaders that changes their code. A compute shader ignores it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct DrawOptions {
    /// Vertex: what the pixel shader reads. With `None`, every parameter is written as it is exported.
    pub linkage: Option<Linkage>,
    /// Vertex: the guest's clip-space depth runs from -w to w, and is moved to 0 to w.
    pub depth_from_minus_one: bool,
    /// Vertex: the guest has disabled clipping. Its viewport is applied here, and clip distances are dropped.
    pub unclipped: Option<Unclipped>,
    /// Pixel: the colour targets.
    pub targets: [ColorTarget; 8],
    /// Pixel: `mrt1` is the second source for blending into target 0.
    pub dual_source: bool,
}

/// The guest's viewport, for a host viewport at the origin that is large enough to clip nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Unclipped {
    /// `PA_CL_VPORT_XSCALE` and `YSCALE`, as the bits of floats.
    pub scale: [u32; 2],
    /// `PA_CL_VPORT_XOFFSET` and `YOFFSET`, likewise.
    pub offset: [u32; 2],
    /// The width and the height of the host's viewport.
    pub host_size: [u32; 2],
}

/// How the host holds a colour target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ColorTarget {
    /// For each of the host's components, the exported channel that it takes, from 0 to 3.
    pub order: [u8; 4],
    /// The type of the output variable. The exported bits are the same for each.
    pub number: NumberType,
}

impl Default for ColorTarget {
    fn default() -> Self {
        Self { order: [0, 1, 2, 3], number: NumberType::Float }
    }
}

/// The numeric type of a Vulkan format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum NumberType {
    /// Floating-point, normalised or sRGB.
    #[default]
    Float,
    /// Unsigned integer.
    Uint,
    /// Signed integer.
    Sint,
}

/// The parameters that a pixel shader may read, a bit each. Parameter n is at location n.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Linkage {
    /// All of them.
    pub params: u32,
    /// Those that are flat-shaded.
    pub flat: u32,
    /// Those whose words hold two halves that are interpolated. The high halves take the free locations, in order.
    pub halves: u32,
}

impl Linkage {
    /// The linkage that `SPI_PS_INPUT_CNTL_n` gives.
    pub fn of(pixel: &PixelState) -> Self {
        let mut linkage = Self::default();
        for control in pixel.attributes() {
            let bit = control.param().map_or(0, |param| 1 << param);
            linkage.params |= bit;
            linkage.flat |= if control.is_flat() { bit } else { 0 };
            linkage.halves |= if control.interpolates_halves() { bit } else { 0 };
        }
        linkage
    }

    /// The location of the high halves of `param`, if there is room for them.
    pub fn high_location(self, param: u8) -> Option<u8> {
        let earlier = (self.halves & ((1 << param) - 1)).count_ones();
        (0..32).filter(|location| self.params >> location & 1 == 0).nth(earlier as usize)
    }

    /// The locations that the parameters take, a bit each.
    pub fn locations(self) -> u32 {
        let highs = (0..32).filter(|param| self.halves >> param & 1 != 0).filter_map(|param| self.high_location(param));
        highs.fold(self.params, |locations, location| locations | 1 << location)
    }
}

/// The inputs and outputs of a vertex or a pixel module.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Interface {
    /// The locations that a vertex shader declares or a pixel shader reads, a bit each. Each is four floats.
    pub locations: u32,
    /// Vertex: the number of clip distances.
    pub clip_distances: u8,
    /// Vertex: the number of cull distances.
    pub cull_distances: u8,
    /// Vertex: whether it writes the point size.
    pub writes_point_size: bool,
    /// Pixel: the colour targets that it writes, a bit each. The others need a write mask of 0.
    pub color_targets: u8,
    /// Pixel: whether it writes the depth.
    pub writes_depth: bool,
    /// Pixel: whether it may discard.
    pub discards: bool,
}
