//! What the immediates of the vertex and pixel stages' operations name.

use crate::{Func, Op, Value};

macro_rules! numbered {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($(#[$variant_doc])* $variant,)* }

        impl $name {
            /// The one whose number is the low byte of `imm`.
            pub const fn of(imm: u32) -> Self {
                [$(Self::$variant),*][imm as usize & 0xff]
            }
        }
    };
}

numbered! {
    /// The immediate of a [`SystemValue`](crate::Op::SystemValue).
    SystemValue {
        /// The vertex's index.
        Vertex,
        /// The instance's index.
        Instance,
        /// The pixel's x in the framebuffer.
        X,
        /// Its y.
        Y,
        /// Its depth.
        Z,
        /// The reciprocal of its clip-space w.
        ReciprocalW,
        /// Whether the primitive faces the front, as a `Bool`.
        FrontFacing,
        /// The sample's index.
        Sample,
        /// A bit for each covered sample.
        SampleMask,
        /// The render target's layer.
        Layer,
        /// The place in a point sprite, from the left.
        PointX,
        /// The same from the top.
        PointY,
    }
}

numbered! {
    /// How the values at a primitive's vertices are weighed.
    Weighting {
        /// With perspective, at the sample.
        Sample,
        /// With perspective, at the pixel's centre.
        Centre,
        /// With perspective, at a covered place.
        Centroid,
        /// In screen space, at the sample.
        LinearSample,
        /// In screen space, at the pixel's centre.
        LinearCentre,
        /// In screen space, at a covered place.
        LinearCentroid,
        /// The provoking vertex alone.
        Flat,
        /// Vertex 0 alone.
        Vertex0,
        /// Vertex 1 alone.
        Vertex1,
        /// Vertex 2 alone.
        Vertex2,
    }
}

impl Weighting {
    /// Each vertex alone.
    pub const VERTICES: [Self; 3] = [Self::Vertex0, Self::Vertex1, Self::Vertex2];

    /// The same weighting at the pixel's centre. For any one vertex, it is `Vertex0`.
    #[must_use]
    pub const fn centred(self) -> Self {
        match self {
            Self::Sample | Self::Centre | Self::Centroid => Self::Centre,
            Self::LinearSample | Self::LinearCentre | Self::LinearCentroid => Self::LinearCentre,
            Self::Flat => Self::Flat,
            _ => Self::Vertex0,
        }
    }

    /// The weighting whose launch barycentrics are I and J, if they are such a pair.
    pub fn of_pair(func: &Func, [i, j]: [Value; 2]) -> Option<Self> {
        let weighting = func.matches(i, Op::Barycentric).map(|_| Self::of(func[i].imm()))?;
        let is_pair = [func[i].imm(), func[j].imm()] == [1, 2].map(|vertex| weighting.barycentric(vertex));
        (func[j].op == Op::Barycentric && is_pair).then_some(weighting)
    }

    /// The immediate of the [`Barycentric`](crate::Op::Barycentric) that weighs `vertex`, 1 or 2.
    pub const fn barycentric(self, vertex: u32) -> u32 {
        self as u32 | vertex << 8
    }
}

numbered! {
    /// Which bits of a parameter's word are one number.
    Portion {
        /// All.
        Word,
        /// The low 16: a half, which is read as a 32-bit float.
        Low,
        /// The high 16, likewise.
        High,
    }
}

/// The immediate of an [`Attribute`](crate::Op::Attribute) or an [`Interpolate`](crate::Op::Interpolate).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attribute {
    /// How it is interpolated.
    pub weighting: Weighting,
    /// The vertex shader's parameter, below 32. In a host program, the location.
    pub param: u8,
    /// Its component.
    pub channel: u8,
    /// The bits of that. In a host program, always all.
    pub portion: Portion,
}

impl Attribute {
    /// The attribute that `imm` names.
    pub const fn of(imm: u32) -> Self {
        let [_, param, channel, _] = imm.to_le_bytes();
        Self { weighting: Weighting::of(imm), param, channel, portion: Portion::of(imm >> 24) }
    }

    /// The immediate for the same number under `weighting`.
    pub const fn imm(self, weighting: Weighting) -> u32 {
        u32::from_le_bytes([weighting as u8, self.param, self.channel, self.portion as u8])
    }
}

numbered! {
    /// Where an [`Export`](crate::Op::Export) goes. The first three take four words, and the others one.
    Output {
        /// The clip-space position.
        Position,
        /// A parameter, or in a host program a location.
        Param,
        /// A colour target.
        Color,
        /// The size of a point.
        PointSize,
        /// The render target's layer.
        Layer,
        /// The viewport's index.
        Viewport,
        /// A clip distance, counting only those that are enabled.
        Clip,
        /// A cull distance, likewise.
        Cull,
        /// The depth.
        Depth,
        /// The stencil reference.
        Stencil,
        /// A bit for each sample that is kept.
        SampleMask,
    }
}

impl Output {
    /// The immediate for the output of this kind with number `index`.
    pub const fn imm(self, index: u32) -> u32 {
        self as u32 | index << 8
    }

    /// The kind and the number in `imm`.
    pub const fn split(imm: u32) -> (Self, usize) {
        (Self::of(imm), imm as usize >> 8)
    }
}
