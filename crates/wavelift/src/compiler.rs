//! The steps that need working memory.

use wavelift_isa::{GuestMemory, ShaderState};
use wavelift_lift::{Lifter, Options};
use wavelift_lower::resources::{Key, Layout};
use wavelift_lower::{Host, Lowerer, Program};
use wavelift_spirv::Emitter;

use crate::{Error, Reflection, Shader};

/// How deeply a wave program may nest. Lowering adds a few levels.
const MAX_DEPTH: u32 = wavelift_spirv::MAX_DEPTH - 16;

/// A SPIR-V module, with what a pipeline needs to know about it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Module {
    /// The SPIR-V. Its entry point is `main`.
    pub spirv: Vec<u32>,
    /// Its bindings, and what it needs from the host.
    pub reflection: Reflection,
}

/// Working memory that is reused from shader to shader. Keep one for each thread.
#[derive(Debug, Default)]
pub struct Compiler {
    lifter: Lifter,
    lowerer: Lowerer,
    emitter: Emitter,
}

impl Compiler {
    /// A compiler that has allocated nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Translates the code that control can reach from the guest address `entry`.
    pub fn translate(
        &mut self,
        memory: &dyn GuestMemory,
        entry: u64,
        state: &ShaderState,
        options: &Options<'_>,
    ) -> Result<Shader, Error> {
        let mut lift = |options| {
            self.lifter.translate(memory, entry, state, options).map_err(|error| Error::lifting(error, state.wave_size))
        };
        let (mut translation, flat) = (lift(options)?, Options { dispatcher: true, ..*options });
        if translation.program.func.constructs.iter().any(|construct| construct.depth > MAX_DEPTH) {
            translation = lift(&flat)?;
        }
        Ok(Shader::new(translation, &self.lifter, state))
    }

    /// Writes the module for draws that [`Shader::resolve`] gives this `key` on `host`.
    pub fn emit(&mut self, shader: &Shader, key: &Key, host: &Host, layout: &Layout) -> Result<Module, Error> {
        let program = shader.lower(&mut self.lowerer, key, host, layout)?;
        let emitted = self.emitter.emit(program, shader.state(), host);
        let emitted = emitted.map_err(|error| shader.error(program.func.pc(error.at()), error.into()))?;
        let reflection = Reflection::new(shader, host, program, emitted.features, emitted.float_limits);
        Ok(Module { spirv: emitted.words, reflection })
    }

    /// The host program that [`Self::emit`] would write, for tools that show it.
    #[doc(hidden)]
    pub fn lower(&mut self, shader: &Shader, key: &Key, host: &Host, layout: &Layout) -> Result<&Program, Error> {
        shader.lower(&mut self.lowerer, key, host, layout)
    }

    /// The decoded code, graph and structure of the last translation, for tools that show them.
    #[doc(hidden)]
    pub fn lifter(&self) -> &Lifter {
        &self.lifter
    }
}
