//! What the host's Vulkan device can do.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::resources::BufferLimits;

macro_rules! features {
    ($($variant:ident $name:literal $(in $extension:literal)?, $desktop:literal;)*) => {
        /// Something that a Vulkan 1.2 device may lack: a feature, a property or a class of subgroup operations.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Feature {$(
            #[doc = concat!("`", $name, "`", $(" of `", $extension, "`",)? ".")]
            #[serde(rename = $name)]
            $variant,
        )*}

        impl Feature {
            /// Every feature.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name of the structure member or flag in Vulkan.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// The device extension that brings it to Vulkan 1.2.
            pub fn extension(self) -> Option<&'static str> {
                match self { $(Self::$variant => None$(.or(Some($extension)))?,)* }
            }
        }

        impl Features {
            /// What current desktop GPUs have in common.
            pub const DESKTOP: Self = Self(0 $(| ($desktop as u128) << Feature::$variant as u32)*);
        }
    };
}

// The last column says whether the default host has it.
features! {
    Int64 "shaderInt64", true;
    Float16 "shaderFloat16", true;
    Float64 "shaderFloat64", true;
    MaximalReconvergence "shaderMaximalReconvergence" in "VK_KHR_shader_maximal_reconvergence", true;
    QuadControl "shaderQuadControl" in "VK_KHR_shader_quad_control", false;
    FloatControls2 "shaderFloatControls2" in "VK_KHR_shader_float_controls2", true;
    Fma16 "shaderFmaFloat16" in "VK_KHR_shader_fma", false;
    Fma32 "shaderFmaFloat32" in "VK_KHR_shader_fma", false;
    Fma64 "shaderFmaFloat64" in "VK_KHR_shader_fma", false;
    Demote "shaderDemoteToHelperInvocation" in "VK_EXT_shader_demote_to_helper_invocation", true;
    Barycentric "fragmentShaderBarycentric" in "VK_KHR_fragment_shader_barycentric", true;
    SampleRateShading "sampleRateShading", true;
    ClipDistance "shaderClipDistance", true;
    CullDistance "shaderCullDistance", true;
    OutputLayer "shaderOutputLayer", true;
    OutputViewport "shaderOutputViewportIndex", true;
    StencilExport "VK_EXT_shader_stencil_export" in "VK_EXT_shader_stencil_export", true;
    DualSource "dualSrcBlend", true;

    // Properties, which need not be enabled.
    SubgroupBasic "VK_SUBGROUP_FEATURE_BASIC_BIT", true;
    SubgroupVote "VK_SUBGROUP_FEATURE_VOTE_BIT", true;
    SubgroupBallot "VK_SUBGROUP_FEATURE_BALLOT_BIT", true;
    SubgroupShuffle "VK_SUBGROUP_FEATURE_SHUFFLE_BIT", true;
    SubgroupArithmetic "VK_SUBGROUP_FEATURE_ARITHMETIC_BIT", true;
    SubgroupQuad "VK_SUBGROUP_FEATURE_QUAD_BIT", true;
    SubgroupFragment "VK_SHADER_STAGE_FRAGMENT_BIT in subgroupSupportedStages", true;
    SignedZeroInfNan16 "shaderSignedZeroInfNanPreserveFloat16", true;
    SignedZeroInfNan32 "shaderSignedZeroInfNanPreserveFloat32", true;
    SignedZeroInfNan64 "shaderSignedZeroInfNanPreserveFloat64", true;
    DenormPreserve16 "shaderDenormPreserveFloat16", true;
    DenormPreserve32 "shaderDenormPreserveFloat32", false;
    DenormPreserve64 "shaderDenormPreserveFloat64", false;
    DenormFlush16 "shaderDenormFlushToZeroFloat16", false;
    DenormFlush32 "shaderDenormFlushToZeroFloat32", false;
    DenormFlush64 "shaderDenormFlushToZeroFloat64", false;
    RoundNearest16 "shaderRoundingModeRTEFloat16", true;
    RoundNearest32 "shaderRoundingModeRTEFloat32", true;
    RoundNearest64 "shaderRoundingModeRTEFloat64", true;
    RoundZero16 "shaderRoundingModeRTZFloat16", false;
    RoundZero32 "shaderRoundingModeRTZFloat32", true;
    RoundZero64 "shaderRoundingModeRTZFloat64", true;

    // Memory.
    RobustBuffers "robustBufferAccess2" in "VK_EXT_robustness2", true;
    DeviceAddress "bufferDeviceAddress", true;
    Storage8 "storageBuffer8BitAccess", true;
    Storage16 "storageBuffer16BitAccess", true;
    BufferAtomics64 "shaderBufferInt64Atomics", true;
    SharedAtomics64 "shaderSharedInt64Atomics", true;
    SharedLayout "workgroupMemoryExplicitLayout" in "VK_KHR_workgroup_memory_explicit_layout", true;
    SharedLayout8 "workgroupMemoryExplicitLayout8BitAccess" in "VK_KHR_workgroup_memory_explicit_layout", true;
    SharedLayout16 "workgroupMemoryExplicitLayout16BitAccess" in "VK_KHR_workgroup_memory_explicit_layout", true;
    VertexStores "vertexPipelineStoresAndAtomics", true;
    FragmentStores "fragmentStoresAndAtomics", true;

    // Images.
    RobustImages "robustImageAccess2" in "VK_EXT_robustness2", true;
    CubeArrays "imageCubeArray", true;
    GatherOffsets "shaderImageGatherExtended", true;
    MinLod "shaderResourceMinLod", true;
    StorageMultisample "shaderStorageImageMultisample", true;
    ReadWithoutFormat "shaderStorageImageReadWithoutFormat", true;
    WriteWithoutFormat "shaderStorageImageWriteWithoutFormat", true;
    ImageAtomics64 "shaderImageInt64Atomics" in "VK_EXT_shader_image_atomic_int64", true;
    DescriptorArrays "runtimeDescriptorArray", true;
    SampledIndexing "shaderSampledImageArrayNonUniformIndexing", true;
    StorageIndexing "shaderStorageImageArrayNonUniformIndexing", true;
}

/// A set of [`Feature`]s.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Features(u128);

impl Features {
    /// Whether `feature` is in the set.
    #[inline]
    pub const fn has(self, feature: Feature) -> bool {
        self.0 >> feature as u32 & 1 != 0
    }

    /// Adds or removes `feature`.
    #[inline]
    pub const fn set(&mut self, feature: Feature, present: bool) {
        self.0 = self.0 & !(1 << feature as u32) | (present as u128) << feature as u32;
    }

    /// Those that `other` lacks.
    #[must_use]
    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// Whether the set has no feature.
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The features in the set.
    pub fn iter(self) -> impl Iterator<Item = Feature> {
        Feature::ALL.iter().copied().filter(move |&feature| self.has(feature))
    }
}

impl FromIterator<Feature> for Features {
    fn from_iter<I: IntoIterator<Item = Feature>>(features: I) -> Self {
        Self(features.into_iter().fold(0, |bits, feature| bits | 1 << feature as u32))
    }
}

impl Serialize for Features {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.iter().collect::<Vec<_>>().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Features {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(Self::from_iter)
    }
}

impl fmt::Debug for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

/// The capabilities of the device that a module is emitted for. The default is a desktop GPU with subgroup 32.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Host {
    /// The subgroup size that the pipeline will run with: a power of two from 4 to 128.
    pub subgroup_size: u32,
    /// Whether modules are SPIR-V 1.6, for Vulkan 1.3, and not 1.5. Under 1.6 a subgroup's size may vary, so a pipeline
    /// must then name the size that the reflection gives.
    pub vulkan_1_3: bool,
    /// The features that are enabled, and the properties that hold.
    pub features: Features,
    /// Whether a precise GLSL `Fma` rounds once at every width. Vulkan does not promise it: GPUs do, and lavapipe
    /// does not.
    pub fused_fma: bool,
    /// Whether 32-bit floats may have other denormal and rounding modes than the other widths: neither
    /// `denormBehaviorIndependence` nor `roundingModeIndependence` is `NONE`.
    pub independent_float_controls: bool,
    /// Whether the driver is llvmpipe. Modules then avoid what it gets wrong: a barrier for a subgroup, which it takes as
    /// one for the workgroup; rounding a large double; a choice between 1.0 and a small integer; and with subgroups of
    /// 16, joining two words, which crashes it.
    pub llvmpipe: bool,
    /// Its limits on buffers.
    pub buffers: BufferLimits,
}

impl Host {
    /// Whether it has `feature`.
    #[inline]
    pub const fn has(&self, feature: Feature) -> bool {
        self.features.has(feature)
    }
}

impl Default for Host {
    fn default() -> Self {
        Self {
            subgroup_size: 32,
            vulkan_1_3: false,
            features: Features::DESKTOP,
            fused_fma: true,
            independent_float_controls: true,
            llvmpipe: false,
            buffers: BufferLimits::default(),
        }
    }
}
