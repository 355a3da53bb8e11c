//! Readable source, through SPIRV-Cross.

use anyhow::Result;
use clap::ValueEnum;

#[derive(Clone, Copy, ValueEnum)]
pub enum Language {
    /// GLSL 4.60 for Vulkan.
    Glsl,
    /// The Metal Shading Language 3.1.
    Msl,
}

impl Language {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Glsl => "glsl",
            Self::Msl => "metal",
        }
    }

    #[cfg(feature = "languages")]
    pub fn source(self, spirv: &[u32]) -> Result<String> {
        use spirv_cross2::compile::msl::{ArgumentBuffersTier, MslVersion};
        use spirv_cross2::compile::{CompilableTarget, glsl::GlslVersion};
        use spirv_cross2::targets::{Glsl, Msl};
        use spirv_cross2::{Compiler, Module};

        Ok(match self {
            Self::Glsl => {
                let mut options = Glsl::options();
                (options.version, options.vulkan_semantics) = (GlslVersion::Glsl460, true);
                Compiler::<Glsl>::new(Module::from_words(spirv))?.compile(&options)?.to_string()
            }
            Self::Msl => {
                let mut options = Msl::options();
                // Arrays of descriptors need the second tier.
                (options.version, options.argument_buffers_tier) =
                    (MslVersion::new(3, 1, 0), ArgumentBuffersTier::Tier2);
                Compiler::<Msl>::new(Module::from_words(spirv))?.compile(&options)?.to_string()
            }
        })
    }

    #[cfg(not(feature = "languages"))]
    pub fn source(self, _: &[u32]) -> Result<String> {
        anyhow::bail!("--lang needs the feature `languages`, which this build was made without")
    }
}
