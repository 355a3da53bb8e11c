//! The result of lowering.

use std::sync::Arc;

use wavelift_ir::Func;
use wavelift_ir::probe::Source;

use crate::resources::Bindings;

/// How guest lanes map to host invocations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Plan {
    /// No lane can observe another, so each is an invocation and no subgroup operation is needed.
    #[default]
    PerLane,
    /// The host's subgroup is a wave, or holds whole waves.
    Subgroup,
    /// The subgroup is narrower than the wave, so each invocation carries several lanes.
    Folded,
}

impl Plan {
    /// `per-lane`, `subgroup` or `folded`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::PerLane => "per-lane",
            Self::Subgroup => "subgroup",
            Self::Folded => "folded",
        }
    }
}

/// The program of one host invocation, with what it needs around it.
#[derive(Debug, Default)]
pub struct Program {
    /// The code. It may hold unused instructions, which the emitter skips.
    pub func: Func,
    /// How guest lanes map to invocations.
    pub plan: Plan,
    /// The inputs and outputs of a vertex or a pixel shader.
    pub graphics: crate::Graphics,
    /// The host's workgroup size; `None` outside compute, and where specialisation constants 0 to 2 give the guest's.
    /// Under a wave plan the host's is then, in x alone, the number of waves times the lesser of wave and subgroup size.
    pub local_size: Option<[u32; 3]>,
    /// The bindings and push constants.
    pub bindings: Bindings,
    /// The memory that it declares.
    pub storage: crate::Storage,
    /// The guest's code, if its probes are to become debug information.
    pub source: Option<Arc<Source>>,
    /// What each image operation does.
    pub images: Vec<crate::ImageCall>,
}
