//! A kernel's metadata and its 64-byte descriptor.

use serde::Deserialize;
use wavelift_isa::memory::ADDRESS_MASK;
use wavelift_isa::state::{ComputeState, ShaderState, Stage};
use wavelift_isa::{Arch, WaveSize};

use super::malformed;
use crate::{Error, limits};

/// The private memory that a lane gets for recursion and indirect calls, unless a launch says otherwise.
pub const DEFAULT_STACK_BYTES: u32 = 4096;

#[derive(Default, Deserialize)]
pub(super) struct Metadata {
    #[serde(rename = "amdhsa.kernels", default)]
    pub kernels: Vec<KernelEntry>,
}

#[derive(Deserialize)]
pub(super) struct KernelEntry {
    #[serde(rename = ".name")]
    name: String,
    #[serde(rename = ".symbol")]
    pub symbol: String,
    #[serde(rename = ".args", default)]
    parameters: Vec<Parameter>,
    #[serde(rename = ".kernarg_segment_size")]
    kernarg_bytes: u32,
    #[serde(rename = ".max_flat_workgroup_size")]
    max_workgroup_lanes: u32,
    #[serde(rename = ".reqd_workgroup_size")]
    required_workgroup_size: Option<[u16; 3]>,
}

/// A slot of a kernel's argument block.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Parameter {
    /// The name in the source, if the compiler kept it.
    #[serde(rename = ".name")]
    pub name: Option<String>,
    /// The type in the source, if the compiler kept it.
    #[serde(rename = ".type_name")]
    pub type_name: Option<String>,
    /// The first byte in the block.
    #[serde(rename = ".offset")]
    pub offset: u32,
    /// The size in bytes.
    #[serde(rename = ".size")]
    pub size: u32,
    /// What it holds.
    #[serde(rename = ".value_kind")]
    pub kind: ParameterKind,
    /// For a pointer to local memory, the alignment of what it points at.
    #[serde(rename = ".pointee_align")]
    pub pointee_align: Option<u32>,
}

/// What a [`Parameter`] holds.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "String")]
pub enum ParameterKind {
    /// A scalar, a vector or a struct.
    Value,
    /// A pointer to global or constant memory, a sampler, a pipe or a queue.
    Pointer,
    /// A pointer to an image descriptor.
    Image,
    /// A pointer to local memory whose size the launch chooses.
    Local,
    /// A value that the launch supplies, named as in the metadata after `hidden_`.
    Hidden(String),
}

impl From<String> for ParameterKind {
    fn from(kind: String) -> Self {
        match kind.as_str() {
            "by_value" => Self::Value,
            "image" => Self::Image,
            "dynamic_shared_pointer" => Self::Local,
            _ => kind.strip_prefix("hidden_").map_or(Self::Pointer, |name| Self::Hidden(name.to_owned())),
        }
    }
}

/// A kernel of a [`super::CodeObject`].
#[derive(Clone, Debug)]
pub struct Kernel {
    /// The name, as the linker knows it.
    pub name: String,
    /// The first instruction.
    pub address: u64,
    /// The state with no launch: static LDS only, the default stack, and a workgroup size only if one is required.
    pub state: ShaderState,
    /// The slots of the argument block, hidden ones included.
    pub parameters: Vec<Parameter>,
    /// The size of the argument block.
    pub kernarg_bytes: u32,
    /// The largest workgroup that the code was compiled for.
    pub max_workgroup_lanes: u32,
    pub(super) compute: ComputeState,
    pub(super) descriptor_address: u64,
    pub(super) fixed_private_bytes: u32,
    /// `kernel_code_properties`. Bits 0-6 choose the user SGPRs.
    pub(super) properties: u32,
}

impl Kernel {
    pub(super) fn new(arch: Arch, entry: KernelEntry, address: u64, descriptor: &[u8; 64]) -> Result<Self, Error> {
        limits::check("the size of a kernel's arguments", entry.kernarg_bytes.into(), limits::KERNARG_BYTES)?;
        if entry.parameters.iter().any(|slot| slot.offset.saturating_add(slot.size) > entry.kernarg_bytes) {
            return Err(malformed(format!("an argument of {:?} is outside its argument block", entry.name)));
        }
        let word = |offset: usize| u32::from_le_bytes(descriptor.as_chunks().0[offset / 4]);
        let [rsrc3, rsrc1, rsrc2, properties] = [44, 48, 52, 56].map(word);
        let bit = |word: u32, index: u32| word >> index & 1 != 0;
        let compute = ComputeState {
            workgroup_size: entry.required_workgroup_size,
            workgroup_id: [7, 8, 9].map(|index| bit(rsrc2, index)),
            workgroup_info: bit(rsrc2, 10),
            lds_bytes: word(0),
        };
        let (wave_size, granule) = if bit(properties, 10) { (WaveSize::Wave32, 8) } else { (WaveSize::Wave64, 4) };
        let own_vgprs = (((rsrc1 & 63) as u16 + 1) * granule).min(256);
        let shared = if wave_size == WaveSize::Wave64 { (rsrc3 & 15) as u16 * 8 } else { 0 };
        let mut kernel = Self {
            name: entry.name,
            address: address.wrapping_add(u64::from(word(16)) | u64::from(word(20)) << 32) & ADDRESS_MASK,
            state: ShaderState {
                arch,
                user_sgpr_count: (rsrc2 >> 1 & 31) as u8,
                float_mode: (rsrc1 >> 12) as u8,
                ieee_mode: bit(rsrc1, 23),
                dx10_clamp: bit(rsrc1, 21),
                vgpr_count: (own_vgprs + shared).min(256),
                shared_vgprs: (shared != 0).then_some((own_vgprs, shared)),
                ..ShaderState::new(wave_size, Stage::Compute(compute))
            },
            parameters: entry.parameters,
            kernarg_bytes: entry.kernarg_bytes,
            max_workgroup_lanes: entry.max_workgroup_lanes,
            compute,
            descriptor_address: address,
            fixed_private_bytes: word(4),
            properties,
        };
        kernel.state.scratch_bytes = kernel.private_bytes(DEFAULT_STACK_BYTES);
        kernel.shader().validate()?;
        Ok(kernel)
    }

    /// The parameters that the source declares, which a launch gives arguments for.
    pub fn explicit_parameters(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters.iter().filter(|parameter| !matches!(parameter.kind, ParameterKind::Hidden(_)))
    }

    /// Whether the metadata shows that the kernel uses LDS whose size only a launch knows.
    pub fn has_dynamic_lds(&self) -> bool {
        self.parameters.iter().any(|parameter| match &parameter.kind {
            ParameterKind::Hidden(name) => name == "dynamic_lds_size",
            kind => *kind == ParameterKind::Local,
        })
    }

    /// Whether the kernel recurses or calls through a pointer, so that the compiler could not size its stack.
    pub fn has_dynamic_stack(&self) -> bool {
        self.properties >> 11 & 1 != 0
    }

    pub(super) fn private_bytes(&self, stack_bytes: u32) -> u32 {
        self.fixed_private_bytes.saturating_add(if self.has_dynamic_stack() { stack_bytes } else { 0 })
    }
}
