//! The largest inputs that are accepted.

use wavelift_isa::state::Stage;

use crate::{Capture, Draw, Error, Shader, Work};

/// The size of `capture.json`.
pub const JSON_BYTES: u64 = 16 << 20;
/// The regions of a capture.
pub const REGIONS: u64 = 1 << 16;
/// All regions together.
pub const MEMORY_BYTES: u64 = 1 << 30;
/// A code object's file, and its loaded image.
pub const CODE_OBJECT_BYTES: u64 = 256 << 20;
/// A kernel's argument block.
pub const KERNARG_BYTES: u64 = 1 << 20;
/// The width or the height of a draw's targets.
pub const TARGET_EXTENT: u64 = 16384;
/// All targets of a draw together.
pub const TARGET_BYTES: u64 = 512 << 20;
/// The vertices of all instances of a draw.
pub const VERTICES: u64 = 1 << 24;
/// Private memory a lane, the most that the hardware gives a wave32.
pub const SCRATCH_BYTES: u64 = 256 << 10;
/// Shared memory a workgroup, as on the hardware.
pub const LDS_BYTES: u64 = 64 << 10;
/// The lanes of a workgroup, as on the hardware.
pub const WORKGROUP_LANES: u64 = 1024;

pub(crate) fn check(what: impl std::fmt::Display, value: u64, limit: u64) -> Result<(), Error> {
    if value > limit { Err(Error::Limit { what: what.to_string(), value, limit }) } else { Ok(()) }
}

impl Capture {
    /// Checks the stage state and the counts against the limits.
    pub fn validate(&self) -> Result<(), Error> {
        self.work.validate()
    }
}

impl Work {
    pub(crate) fn validate(&self) -> Result<(), Error> {
        self.shaders().into_iter().try_for_each(Shader::validate)?;
        match self {
            Self::Dispatch { .. } => Ok(()),
            Self::Draw { draw, .. } => draw.validate(),
        }
    }
}

impl Shader {
    pub(crate) fn validate(&self) -> Result<(), Error> {
        let field = |name: &str| format!("{}.{name}", self.state.stage.name());
        if !self.address.is_multiple_of(4) {
            return Err(Error::field(field("address"), "code starts at a multiple of 4"));
        }
        check(field("user_sgprs' length"), self.user_sgprs.len() as u64, 32)?;
        check(field("scratch_bytes"), self.state.scratch_bytes.into(), SCRATCH_BYTES)?;
        if let Some((first, count)) = self.state.shared_vgprs {
            check(field("shared_vgprs' end"), u64::from(first) + u64::from(count), 256)?;
        }
        match &self.state.stage {
            Stage::Compute(compute) => {
                let lanes = compute.workgroup_size.into_iter().flatten().map(u64::from).product();
                if lanes == 0 {
                    return Err(Error::field(field("workgroup_size"), "each size is at least 1"));
                }
                check(field("workgroup_size's product"), lanes, WORKGROUP_LANES)?;
                check(field("lds_bytes"), compute.lds_bytes.into(), LDS_BYTES)
            }
            Stage::Vertex(_) => Ok(()),
            Stage::Pixel(pixel) => check(field("input_cntl's length"), pixel.input_cntl.len() as u64, 32),
        }
    }
}

impl Draw {
    fn validate(&self) -> Result<(), Error> {
        let [width, height, targets] = [self.width, self.height, self.targets].map(u64::from);
        if width * height == 0 {
            return Err(Error::field("draw", "the width and the height are at least 1"));
        }
        check("draw.width", width, TARGET_EXTENT)?;
        check("draw.height", height, TARGET_EXTENT)?;
        check("draw.targets", targets, 8)?;
        check("the targets' size in bytes", width * height * (16 * targets + 4 * u64::from(self.depth)), TARGET_BYTES)?;
        check("draw.vertices times draw.instances", u64::from(self.vertices) * u64::from(self.instances), VERTICES)
    }
}
