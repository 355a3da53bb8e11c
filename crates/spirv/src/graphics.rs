//! The inputs and outputs of the vertex and pixel stages.

use smallvec::SmallVec;
use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, GlslStd450Op as Glsl, Op as S, StorageClass};
use wavelift_ir::stage::{Attribute, Output, SystemValue, Weighting};
use wavelift_ir::{Op, Value};
use wavelift_lower::{Feature, NumberType};

use crate::module::{Id, Module, Type, TypeRef};
use crate::values::Kind;
use crate::writer::Writer;

pub const VEC4: Type = Type::F32.vector(4);

/// An input that is read once, at the start.
#[derive(Clone, Copy, Debug)]
struct Input {
    location: u8,
    /// The one component that it holds, if it is not all four.
    component: Option<u8>,
    weighting: Weighting,
    variable: Id,
    contents: Id,
}

/// The variables that have been declared.
#[derive(Debug, Default)]
pub struct Variables {
    inputs: SmallVec<Input, 8>,
    /// By the immediate of their export.
    outputs: SmallVec<(u32, Id), 8>,
}

impl Module {
    pub fn fixed_array(&mut self, element: impl TypeRef, length: u32) -> Id {
        let operands = [self.ty(element), self.const_u32(length)];
        self.shared_type(S::TypeArray, &operands)
    }

    /// A new variable with one decoration.
    pub fn decorated(&mut self, class: StorageClass, ty: impl TypeRef, decoration: Decoration, operand: u32) -> Id {
        let variable = self.variable(class, ty);
        self.decorate(variable, decoration, &[operand]);
        variable
    }

    /// A pointer to one element of an array.
    pub fn element(&mut self, class: StorageClass, ty: Type, array: Id, index: Id) -> Id {
        let pointer = self.pointer(class, ty);
        self.op(S::AccessChain, pointer, &[array, index])
    }
}

impl Writer<'_> {
    /// Declares every location, written or not, so that the pixel shader finds all that it reads.
    pub fn begin_vertex(&mut self) {
        let locations = self.program.graphics.interface.locations;
        for location in (0..32).filter(|location| locations >> location & 1 != 0) {
            self.output_variable(Output::Param.imm(location));
        }
    }

    pub fn begin_pixel(&mut self) {
        self.execution_mode(ExecutionMode::OriginUpperLeft, &[]);
        // An input that only dead code reads would ask for features that the shader does not need.
        let reads = self.func.values().filter(|&at| self.func[at].op == Op::Attribute && self.values.is_live(at));
        let read = reads.fold(0u64, |read, at| read | 1 << Attribute::of(self.func[at].imm()).param);
        let inputs = (0..).zip(&self.program.graphics.inputs).filter(|(location, _)| read >> location & 1 != 0);
        for (location, components) in inputs {
            let is_whole = components.iter().all(|&component| component == components[0]);
            for (component, &weighting) in (0..).zip(&components[..if is_whole { 1 } else { 4 }]) {
                if let Some(weighting) = weighting {
                    self.declare_input(location, (!is_whole).then_some(component), weighting);
                }
            }
        }
    }

    fn declare_input(&mut self, location: u8, component: Option<u8>, weighting: Weighting) {
        let ty = match component {
            _ if weighting == Weighting::Vertex0 => self.fixed_array(VEC4, 3),
            Some(_) => self.ty(Type::F32),
            None => self.ty(VEC4),
        };
        let variable = self.decorated(StorageClass::Input, ty, Decoration::Location, location.into());
        if let Some(component) = component {
            self.decorate(variable, Decoration::Component, &[component.into()]);
        }
        match weighting.centred() {
            Weighting::Centre => {}
            Weighting::LinearCentre => self.decorate(variable, Decoration::NoPerspective, &[]),
            Weighting::Flat => self.decorate(variable, Decoration::Flat, &[]),
            _ => self.decorate(variable, Decoration::PerVertexKHR, &[]),
        }
        match weighting {
            Weighting::Centroid | Weighting::LinearCentroid => self.decorate(variable, Decoration::Centroid, &[]),
            Weighting::Sample | Weighting::LinearSample => {
                self.capability(Capability::SampleRateShading);
                self.decorate(variable, Decoration::Sample, &[]);
            }
            _ => {}
        }
        let contents = self.op(S::Load, ty, &[variable]);
        self.variables.inputs.push(Input { location, component, weighting, variable, contents });
    }

    pub fn stage_input(&mut self, at: Value) {
        let inst = &self.func[at];
        let (kind, id) = match inst.op {
            Op::SystemValue => self.system_value(SystemValue::of(inst.imm())),
            Op::Attribute => (Kind::Float, self.attribute(Attribute::of(inst.imm()))),
            Op::Barycentric => (Kind::Float, self.barycentric(Weighting::of(inst.imm()), inst.imm() >> 8)),
            _ => (Kind::Uint, self.covered()),
        };
        self.define(at, kind, id);
    }

    /// Demotion comes last, so the built-in never changes before it is read. SPIR-V 1.6 still wants it volatile.
    fn covered(&mut self) -> Id {
        let new = self.bound;
        let variable = self.builtin(BuiltIn::HelperInvocation, StorageClass::Input, Type::BOOL, false);
        if variable >= new && self.host.vulkan_1_3 {
            self.decorate(variable, Decoration::Volatile, &[]);
        }
        let is_helper = self.op(S::Load, Type::BOOL, &[variable]);
        self.op(S::LogicalNot, Type::BOOL, &[is_helper])
    }

    fn system_value(&mut self, value: SystemValue) -> (Kind, Id) {
        let mut component = |builtin, count, first: SystemValue| {
            let vector = self.load_builtin(builtin, Type::F32.vector(count));
            (Kind::Float, self.op(S::CompositeExtract, Type::F32, &[vector, value as u32 - first as u32]))
        };
        let id = match value {
            SystemValue::X | SystemValue::Y | SystemValue::Z | SystemValue::ReciprocalW => {
                return component(BuiltIn::FragCoord, 4, SystemValue::X);
            }
            SystemValue::PointX | SystemValue::PointY => return component(BuiltIn::PointCoord, 2, SystemValue::PointX),
            SystemValue::Vertex => self.load_builtin(BuiltIn::VertexIndex, Type::U32),
            SystemValue::Instance => self.load_builtin(BuiltIn::InstanceIndex, Type::U32),
            SystemValue::FrontFacing => self.load_builtin(BuiltIn::FrontFacing, Type::BOOL),
            SystemValue::Sample => {
                self.capability(Capability::SampleRateShading);
                self.load_builtin(BuiltIn::SampleId, Type::U32)
            }
            SystemValue::Layer => {
                self.capability(Capability::ShaderLayer);
                self.load_builtin(BuiltIn::Layer, Type::U32)
            }
            SystemValue::SampleMask => {
                let ty = self.fixed_array(Type::U32, 1);
                let variable = self.builtin(BuiltIn::SampleMask, StorageClass::Input, ty, true);
                let words = self.op(S::Load, ty, &[variable]);
                self.op(S::CompositeExtract, Type::U32, &[words, 0])
            }
        };
        (Kind::Uint, id)
    }

    /// An input that is declared at the centre, at the place that `weighting` says.
    fn interpolate(&mut self, variable: Id, ty: Type, weighting: Weighting) -> Id {
        if weighting == weighting.centred() {
            return self.op(S::Load, ty, &[variable]);
        }
        self.capability(Capability::InterpolationFunction);
        if matches!(weighting, Weighting::Centroid | Weighting::LinearCentroid) {
            return self.glsl(Glsl::InterpolateAtCentroid, ty, &[variable]);
        }
        let (_, sample) = self.system_value(SystemValue::Sample);
        self.glsl(Glsl::InterpolateAtSample, ty, &[variable, sample])
    }

    fn attribute(&mut self, Attribute { weighting, param, channel, .. }: Attribute) -> Id {
        let holds = |input: &&Input| input.location == param && input.component.is_none_or(|only| only == channel);
        let input = *self.variables.inputs.iter().find(holds).expect("lowering declares what it reads");
        if input.weighting == Weighting::Vertex0 {
            self.capability(Capability::FragmentBarycentricKHR);
            let vertex = weighting as u32 - Weighting::Vertex0 as u32;
            return self.op(S::CompositeExtract, Type::F32, &[input.contents, vertex, channel.into()]);
        }
        let ty = if input.component.is_some() { Type::F32 } else { VEC4 };
        let all =
            if weighting == input.weighting { input.contents } else { self.interpolate(input.variable, ty, weighting) };
        if ty == VEC4 { self.op(S::CompositeExtract, Type::F32, &[all, channel.into()]) } else { all }
    }

    fn barycentric(&mut self, weighting: Weighting, vertex: u32) -> Id {
        self.capability(Capability::FragmentBarycentricKHR);
        let is_linear = weighting.centred() == Weighting::LinearCentre;
        let builtin = if is_linear { BuiltIn::BaryCoordNoPerspKHR } else { BuiltIn::BaryCoordKHR };
        let variable = self.builtin(builtin, StorageClass::Input, Type::F32.vector(3), false);
        let weights = self.interpolate(variable, Type::F32.vector(3), weighting);
        self.op(S::CompositeExtract, Type::F32, &[weights, vertex])
    }

    /// The type of the words that an export writes.
    fn output_type(&self, imm: u32) -> Type {
        let options = &self.program.graphics.options;
        match Output::split(imm) {
            (Output::Position | Output::Param, _) => VEC4,
            (Output::Color, index) => match options.targets[if options.dual_source { 0 } else { index }].number {
                NumberType::Float => VEC4,
                NumberType::Uint => Type::U32.vector(4),
                NumberType::Sint => Type::I32.vector(4),
            },
            (Output::PointSize | Output::Clip | Output::Cull | Output::Depth, _) => Type::F32,
            (Output::Layer | Output::Viewport | Output::Stencil | Output::SampleMask, _) => Type::U32,
        }
    }

    /// The length of the array that an output is an element of.
    fn output_length(&self, output: Output) -> Option<u32> {
        let interface = &self.program.graphics.interface;
        match output {
            Output::Clip => Some(interface.clip_distances.into()),
            Output::Cull => Some(interface.cull_distances.into()),
            Output::SampleMask => Some(1),
            _ => None,
        }
    }

    fn output_variable(&mut self, imm: u32) -> Id {
        let ((output, index), element) = (Output::split(imm), self.output_type(imm));
        let length = self.output_length(output);
        let key = if length.is_some() { output.imm(0) } else { imm };
        if let Some(&(_, variable)) = self.variables.outputs.iter().find(|known| known.0 == key) {
            return variable;
        }
        let ty = match length {
            Some(length) => self.fixed_array(element, length),
            None => self.ty(element),
        };
        let variable = match output {
            // Vulkan wants these written on every path, and the guest may skip an export.
            Output::Depth | Output::PointSize => {
                let first = self.const_float(Type::F32, 1.0);
                self.initialised(StorageClass::Output, ty, &[first])
            }
            _ => self.variable(StorageClass::Output, ty),
        };
        self.decorate_output(variable, output, index as u32);
        self.variables.outputs.push((key, variable));
        variable
    }

    fn decorate_output(&mut self, variable: Id, output: Output, index: u32) {
        let (builtin, capability, mode) = match output {
            Output::Color if self.program.graphics.options.dual_source => {
                self.require(Feature::DualSource);
                self.decorate(variable, Decoration::Index, &[index]);
                return self.decorate(variable, Decoration::Location, &[0]);
            }
            Output::Param | Output::Color => return self.decorate(variable, Decoration::Location, &[index]),
            Output::Position => (BuiltIn::Position, None, None),
            Output::PointSize => (BuiltIn::PointSize, None, None),
            Output::Layer => (BuiltIn::Layer, Some(Capability::ShaderLayer), None),
            Output::Viewport => (BuiltIn::ViewportIndex, Some(Capability::ShaderViewportIndex), None),
            Output::Clip => (BuiltIn::ClipDistance, Some(Capability::ClipDistance), None),
            Output::Cull => (BuiltIn::CullDistance, Some(Capability::CullDistance), None),
            Output::Depth => (BuiltIn::FragDepth, None, Some(ExecutionMode::DepthReplacing)),
            Output::Stencil => {
                let mode = ExecutionMode::StencilRefReplacingEXT;
                (BuiltIn::FragStencilRefEXT, Some(Capability::StencilExportEXT), Some(mode))
            }
            Output::SampleMask => (BuiltIn::SampleMask, None, None),
        };
        self.decorate(variable, Decoration::BuiltIn, &[builtin as u32]);
        capability.into_iter().for_each(|capability| self.capability(capability));
        mode.into_iter().for_each(|mode| self.execution_mode(mode, &[]));
    }

    pub fn export(&mut self, at: Value) {
        let (imm, func) = (self.func[at].imm(), self.func);
        let ((output, index), ty) = (Output::split(imm), self.output_type(imm));
        let words = func.args(at)[1..].iter();
        let is_float = ty.vector(1) == Type::F32;
        let ids: SmallVec<Id, 4> =
            words.map(|&word| if is_float { self.float(word) } else { self.uint(word) }).collect();
        let value = match ty.vector(1) {
            _ if ty.count() == 1 => ids[0],
            Type::I32 => {
                let bits = self.op(S::CompositeConstruct, Type::U32.vector(4), &ids);
                self.op(S::Bitcast, ty, &[bits])
            }
            _ => self.op(S::CompositeConstruct, ty, &ids),
        };
        let mut pointer = self.output_variable(imm);
        if self.output_length(output).is_some() {
            let index = self.const_u32(index as u32);
            pointer = self.element(StorageClass::Output, ty, pointer, index);
        }
        self.effect(S::Store, &[pointer, value]);
    }

    pub fn discard(&mut self) {
        if self.host.has(Feature::Demote) {
            self.capability(Capability::DemoteToHelperInvocation);
            return self.effect(S::DemoteToHelperInvocation, &[]);
        }
        self.terminate(S::Kill, &[]);
        let unreachable = self.fresh();
        self.label(unreachable);
    }
}
