//! The tessellation stages that draw a rectangle list, for which Vulkan has no topology.
//!
//! The control stage turns a patch's three vertices so that the right angle comes first, which keeps their winding,
//! and adds the opposite corner. The evaluation stage copies one of those four.

use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, Op as S, StorageClass};
use wavelift_lower::{Host, Linkage};

use crate::graphics::VEC4;
use crate::module::{Id, Module, Type};

/// The length of an array of a stage's input vertices.
const MAX_PATCH: u32 = 32;

/// The two modules that go between a vertex and a pixel shader to draw each patch of three vertices as a rectangle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RectangleStages {
    /// The tessellation control shader.
    pub control: Vec<u32>,
    /// The tessellation evaluation shader.
    pub evaluation: Vec<u32>,
}

impl RectangleStages {
    /// The stages for the position and the parameters of `linkage`. They need `tessellationShader`.
    pub fn new(linkage: Linkage, host: &Host) -> Self {
        let stage = |model, body: fn(&mut Module, Linkage)| {
            let mut module = Module::default();
            module.reset();
            module.capability(Capability::Tessellation);
            body(&mut module, linkage);
            module.terminate(S::Return, &[]);
            module.finish(model, if host.vulkan_1_3 { 6 } else { 5 })
        };
        Self {
            control: stage(ExecutionModel::TessellationControl, control),
            evaluation: stage(ExecutionModel::TessellationEvaluation, evaluation),
        }
    }
}

/// The input and the output of the position and then of each location, with whether it is flat.
fn varyings(module: &mut Module, linkage: Linkage, output: Id) -> Vec<(Id, Id, bool)> {
    let (input, locations) = (module.fixed_array(VEC4, MAX_PATCH), linkage.locations());
    let params = (0..32).filter(|location| locations >> location & 1 != 0);
    let params = params.map(|location| (Decoration::Location, location, linkage.flat >> location & 1 != 0));
    let all = std::iter::once((Decoration::BuiltIn, BuiltIn::Position as u32, false)).chain(params);
    all.map(|(decoration, operand, is_flat)| {
        let input = module.decorated(StorageClass::Input, input, decoration, operand);
        (input, module.decorated(StorageClass::Output, output, decoration, operand), is_flat)
    })
    .collect()
}

fn vertex(module: &mut Module, input: Id, index: Id) -> Id {
    let pointer = module.element(StorageClass::Input, VEC4, input, index);
    module.op(S::Load, VEC4, &[pointer])
}

/// The index of the vertex that is opposite the longest side on the screen.
fn right_angle(module: &mut Module, positions: Id) -> Id {
    let (indices, pair) = ([0, 1, 2].map(|index| module.const_u32(index)), Type::F32.vector(2));
    let corners = indices.map(|index| {
        let position = vertex(module, positions, index);
        let [xy, w] = [[0, 1], [3, 3]].map(|[x, y]| module.op(S::VectorShuffle, pair, &[position, position, x, y]));
        module.op(S::FDiv, pair, &[xy, w])
    });
    let opposite = [0, 1, 2].map(|corner| {
        let side = module.op(S::FSub, pair, &[corners[(corner + 1) % 3], corners[(corner + 2) % 3]]);
        module.op(S::Dot, Type::F32, &[side, side])
    });
    let longest = (1..3).fold((indices[0], opposite[0]), |(best, length), corner| {
        let is_longer = module.op(S::FOrdGreaterThan, Type::BOOL, &[opposite[corner], length]);
        let best = module.op(S::Select, Type::U32, &[is_longer, indices[corner], best]);
        (best, module.op(S::Select, Type::F32, &[is_longer, opposite[corner], length]))
    });
    longest.0
}

fn control(module: &mut Module, linkage: Linkage) {
    module.execution_mode(ExecutionMode::OutputVertices, &[4]);
    let one = module.constant(Type::F32, 1f32.to_bits().into());
    for (builtin, count) in [(BuiltIn::TessLevelOuter, 4), (BuiltIn::TessLevelInner, 2)] {
        let ty = module.fixed_array(Type::F32, count);
        let levels = module.builtin(builtin, StorageClass::Output, ty, false);
        module.decorate(levels, Decoration::Patch, &[]);
        let ones = module.shared_constant(S::ConstantComposite, ty, &[one; 4][..count as usize]);
        module.effect(S::Store, &[levels, ones]);
    }
    let corners = module.fixed_array(VEC4, 4);
    let varyings = varyings(module, linkage, corners);
    let invocation = module.builtin(BuiltIn::InvocationId, StorageClass::Input, Type::U32, false);
    let invocation = module.op(S::Load, Type::U32, &[invocation]);
    let (first, is_added) = (right_angle(module, varyings[0].0), module.op_imm(S::IEqual, Type::BOOL, invocation, 3));
    let [provoking, second, third] = [0, 1, 2].map(|index| module.const_u32(index));
    let turned = [invocation, second, third].map(|step| {
        let index = module.op(S::IAdd, Type::U32, &[first, step]);
        module.op_imm(S::UMod, Type::U32, index, 3)
    });
    for (input, output, is_flat) in varyings {
        let value = if is_flat {
            vertex(module, input, provoking)
        } else {
            // The fourth invocation's own vertex is the right angle again.
            let [own, second, third] = turned.map(|index| vertex(module, input, index));
            let side = module.arithmetic(S::FSub, VEC4, second, own);
            let opposite = module.arithmetic(S::FAdd, VEC4, third, side);
            module.op(S::Select, VEC4, &[is_added, opposite, own])
        };
        let pointer = module.element(StorageClass::Output, VEC4, output, invocation);
        module.effect(S::Store, &[pointer, value]);
    }
}

fn evaluation(module: &mut Module, linkage: Linkage) {
    for mode in [ExecutionMode::Quads, ExecutionMode::SpacingEqual, ExecutionMode::VertexOrderCw] {
        module.execution_mode(mode, &[]);
    }
    let place = module.builtin(BuiltIn::TessCoord, StorageClass::Input, Type::F32.vector(3), false);
    let place = module.op(S::Load, Type::F32.vector(3), &[place]);
    let place = module.op(S::ConvertFToU, Type::U32.vector(3), &[place]);
    let [u, v] = [0, 1].map(|axis| module.op(S::CompositeExtract, Type::U32, &[place, axis]));
    let row = module.op_imm(S::IMul, Type::U32, v, 2);
    let (corner, output) = (module.op(S::IAdd, Type::U32, &[u, row]), module.ty(VEC4));
    for (input, output, _) in varyings(module, linkage, output) {
        let value = vertex(module, input, corner);
        module.effect(S::Store, &[output, value]);
    }
}
