//! Which host values stand for each wave value.
//!
//! A value has a *width*: the number of its host values. It is 1 for a value that an invocation needs only once. In a
//! folded compute shader it may be the number of slices, where slice `s` of invocation `i` is lane `s * subgroup + i`.
//! The `phantom` module gives the other widths of vertex and pixel shaders.

use wavelift_ir::{Class, Inst, Traits, Value};
use wavelift_isa::state::{ComputeState, ShaderState, Stage};
use wavelift_wave::WaveProgram;

use crate::error::Lowered;
use crate::{Host, LowerCause, Lowering, Plan, phantom};

/// The least `maxComputeWorkGroupSize` along z, and that of many GPUs.
const MAX_DEPTH: u16 = 64;

/// How lanes are laid out over invocations.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Geometry {
    pub plan: Plan,
    /// Lanes a wave, and invocations a subgroup.
    pub wave: u32,
    pub subgroup: u32,
    /// How many lanes an invocation accesses memory for.
    pub slices: u32,
    /// Whether a wave has lanes with no invocation, as in a vertex or pixel shader under a wave plan.
    pub has_phantoms: bool,
    /// Whether the host's workgroup has the guest's shape, and is not one row.
    pub keeps_shape: bool,
}

impl Geometry {
    pub fn new(program: &WaveProgram, state: &ShaderState, host: &Host) -> Lowered<Self> {
        let (wave, subgroup) = (state.wave_size.lanes(), host.subgroup_size);
        if !subgroup.is_power_of_two() || !(4..=128).contains(&subgroup) {
            return Err(LowerCause::SubgroupSize(subgroup));
        }
        let is_compute = matches!(state.stage, Stage::Compute(_));
        let (plan, slices) = match program.obstacle {
            None => (Plan::PerLane, 1),
            Some(_) if is_compute && subgroup < wave => (Plan::Folded, wave / subgroup),
            Some(_) => (Plan::Subgroup, 1),
        };
        // Many hosts have no subgroup operation in the vertex stage, and the hardware may launch a wave for one vertex.
        let subgroup = if matches!(state.stage, Stage::Vertex(_)) { 1 } else { subgroup };
        let is_too_deep =
            matches!(state.stage, Stage::Compute(ComputeState { workgroup_size: Some([.., z]), .. }) if z > MAX_DEPTH);
        let (has_phantoms, keeps_shape) = (!is_compute && plan != Plan::PerLane, plan == Plan::PerLane && !is_too_deep);
        Ok(Self { plan, wave, subgroup, slices, has_phantoms, keeps_shape })
    }

    /// Whether every value has width 1.
    #[inline]
    pub fn is_whole(self) -> bool {
        self.slices == 1 && !self.has_phantoms
    }

    /// The number of invocations that run one wave.
    pub fn span(self) -> u32 {
        self.wave.min(self.subgroup)
    }

    /// The host's workgroup for a guest's of `size`.
    pub fn local_size(self, size: [u32; 3]) -> [u32; 3] {
        match self.plan {
            _ if self.keeps_shape => size,
            Plan::PerLane => [size.iter().product(), 1, 1],
            _ => [size.iter().product::<u32>().div_ceil(self.wave) * self.span(), 1, 1],
        }
    }
}

/// The host values of one wave value: itself if `width` is 1, else where they start in `Slices::parts`.
#[derive(Clone, Copy, Debug)]
struct Entry {
    first: Value,
    width: u32,
}

#[derive(Debug, Default)]
pub(crate) struct Slices {
    entries: Vec<Entry>,
    parts: Vec<Value>,
    /// With phantoms: the width of each value.
    widths: Vec<u8>,
}

impl Slices {
    pub fn reset(&mut self, program: &WaveProgram, geometry: Geometry) {
        self.entries.clear();
        self.entries.resize(program.func.insts.len(), Entry { first: Value::UNDEF, width: 1 });
        self.parts.clear();
        if geometry.has_phantoms {
            phantom::find_widths(program, geometry.wave, &mut self.widths);
        }
    }
}

impl Lowering<'_> {
    /// The width that the wave value `value` has been given.
    #[inline]
    pub fn width(&self, value: Value) -> u32 {
        self.slices.entries[value.index()].width
    }

    /// The width that a value needs, whatever its operands turn out to be.
    #[inline]
    pub fn full_width(&self, value: Value) -> u32 {
        match self.wave.func[value].class {
            _ if self.geometry.has_phantoms => self.slices.widths[value.index()].into(),
            Class::Lane => self.geometry.slices,
            _ => 1,
        }
    }

    /// The width that `value` needs with these operands.
    #[inline]
    pub fn width_of(&self, value: Value, inst: &Inst, operands: &[Value]) -> u32 {
        let repeats = inst.op.traits().has_either(Traits::VARYING, Traits::MASKED) && inst.class == Class::Lane;
        let is_sliced =
            self.geometry.has_phantoms || repeats || operands.iter().any(|&operand| self.width(operand) > 1);
        if is_sliced { self.full_width(value) } else { 1 }
    }

    /// The host value of a wave value of width 1.
    #[inline]
    pub fn single(&self, value: Value) -> Value {
        self.slices.entries[value.index()].first
    }

    /// Host value `index` of `value`, at the width that it has.
    #[inline]
    pub fn stored(&self, value: Value, index: u32) -> Value {
        let Entry { first, width } = self.slices.entries[value.index()];
        if width == 1 { first } else { self.slices.parts[first.index() + index as usize] }
    }

    /// Host value `index` of `value`, seen at `width`.
    #[inline]
    pub fn part(&mut self, value: Value, width: u32, index: u32) -> Value {
        match self.width(value) {
            1 => self.single(value),
            own if own == width => self.stored(value, index),
            _ => self.resized(value, width, index),
        }
    }

    #[inline]
    pub fn set(&mut self, value: Value, host: Value) {
        self.slices.entries[value.index()] = Entry { first: host, width: 1 };
    }

    #[inline]
    pub fn set_parts(&mut self, value: Value, parts: &[Value]) {
        if parts.iter().all(|&part| part == parts[0]) {
            return self.set(value, parts[0]);
        }
        let first = Value(self.slices.parts.len() as u32);
        self.slices.entries[value.index()] = Entry { first, width: parts.len() as u32 };
        self.slices.parts.extend_from_slice(parts);
    }
}
