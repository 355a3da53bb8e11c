//! What a pipeline needs to know about a module.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use wavelift_lower::resources::Bindings;
use wavelift_lower::{Features, Host, Plan, Program};
use wavelift_spirv::FloatLimit;

use crate::{Shader, Stage};

/// A module's interface, and what it needs from the host. It holds no guest address.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reflection {
    /// `compute`, `vertex` or `pixel`.
    pub stage: Cow<'static, str>,
    /// How guest lanes map to host invocations.
    pub plan: Plan,
    /// The instruction that ruled out the per-lane plan.
    pub forced_by: Option<Obstacle>,
    /// The subgroup size that the pipeline must run with. `None` if any will do.
    pub subgroup_size: Option<u32>,
    /// The host's workgroup size. `None` outside compute, and where specialisation constants 0 to 2 give the guest's.
    pub local_size: Option<[u32; 3]>,
    /// The descriptor bindings and the push constants.
    pub bindings: Bindings,
    /// The inputs and outputs of a vertex or a pixel shader.
    pub interface: wavelift_lower::Interface,
    /// The features that must be enabled, and the properties that must hold.
    pub features: Features,
    /// The float behaviours that the guest asks for and the host does not promise.
    pub float_limits: Vec<FloatLimit>,
}

/// An instruction through which lanes observe each other.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Obstacle {
    /// Its offset in bytes from the entry.
    pub offset: i64,
    /// Its disassembly.
    pub instruction: String,
    /// What it does.
    pub reason: Cow<'static, str>,
}

impl Reflection {
    /// Whether a compute pipeline must require full subgroups. Vulkan forbids that where the workgroup does not fill them.
    pub fn needs_full_subgroups(&self) -> bool {
        let Some(size) = self.subgroup_size.filter(|_| self.stage == "compute") else { return false };
        // Specialisation gives whole waves, or their share under the folded plan. No wave has fewer than 32 lanes.
        self.local_size.map_or(size <= 32, |[x, ..]| x.is_multiple_of(size))
    }

    pub(crate) fn new(
        shader: &Shader,
        host: &Host,
        program: &Program,
        features: Features,
        float_limits: Vec<FloatLimit>,
    ) -> Self {
        Self {
            stage: shader.state().stage.name().into(),
            plan: program.plan,
            forced_by: shader.obstacle(),
            subgroup_size: (program.plan != Plan::PerLane && !matches!(shader.state().stage, Stage::Vertex(_)))
                .then_some(host.subgroup_size),
            local_size: program.local_size,
            bindings: program.bindings.clone(),
            interface: program.graphics.interface,
            features,
            float_limits,
        }
    }
}
