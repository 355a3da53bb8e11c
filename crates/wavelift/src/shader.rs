//! The result of translating.

use wavelift_ir::GuestPc;
use wavelift_isa::{MAX_INST_WORDS, ShaderState};
use wavelift_lift::{Lifter, Translation};
use wavelift_lower::resources::{Draw, Key, Layout, Resolved, Resources};
use wavelift_lower::{Host, Lowerer, Program};

use crate::{Cause, Error, Obstacle, Resolver};

/// A translated shader. It is immutable, holds no reference to guest memory, and can be shared between threads.
#[derive(Clone, Debug)]
pub struct Shader {
    translation: Translation,
    resolver: Resolver,
    entry: u64,
}

impl Shader {
    pub(crate) fn new(mut translation: Translation, lifter: &Lifter, state: &ShaderState) -> Self {
        let count: usize = translation.code.iter().map(|run| (run.end - run.start) as usize).sum();
        let mut words = Vec::with_capacity(count + MAX_INST_WORDS);
        for inst in &lifter.code.insts {
            // Copying all five needs no branch.
            words.extend(inst.words);
            words.truncate(words.len() - inst.words.len() + usize::from(inst.len));
        }
        let resources = Resources::new(&translation.program, state);
        let resolver = Resolver { resources, state: state.clone(), runs: std::mem::take(&mut translation.code), words };
        Self { translation, resolver, entry: lifter.code.entry }
    }

    /// Finds what `draw` binds on `host`, and the key to emit with. A `resolved` that is reused allocates nothing.
    #[inline]
    pub fn resolve(&self, draw: &Draw<'_>, host: &Host, resolved: &mut Resolved) -> Result<(), Error> {
        self.resolver.resolve(draw, host, resolved)
    }

    pub(crate) fn lower<'a>(
        &self,
        lowerer: &'a mut Lowerer,
        key: &Key,
        host: &Host,
        layout: &Layout,
    ) -> Result<&'a Program, Error> {
        let program =
            lowerer.lower(&self.translation.program, self.state(), &self.resolver.resources, key, host, layout);
        program.map_err(|error| self.error(error.pc, error.cause.into()))
    }

    /// The guest address that it was translated at.
    pub fn entry(&self) -> u64 {
        self.entry
    }

    /// The stage state that it was translated for.
    pub fn state(&self) -> &ShaderState {
        &self.resolver.state
    }

    /// The number of guest instructions that control can reach, those of callees included.
    pub fn instructions(&self) -> usize {
        self.translation.instructions()
    }

    /// Those instructions, as runs of words, each with its offset in bytes from the entry.
    pub fn code(&self) -> impl Iterator<Item = (i64, &[u32])> {
        self.resolver.code()
    }

    /// The other words that the translation depends on, such as jump tables, by guest address.
    pub fn tables(&self) -> &[(u64, u32)] {
        &self.translation.tables
    }

    /// What rules out the per-lane plan, if anything does.
    pub fn obstacle(&self) -> Option<Obstacle> {
        let program = &self.translation.program;
        let obstacle = program.obstacle?;
        let pc = program.func.pc(obstacle.at);
        let instruction = self.resolver.instruction(pc).map(|inst| inst.display(self.state().wave_size).to_string());
        Some(Obstacle { offset: 4 * pc, instruction: instruction.unwrap_or_default(), reason: obstacle.reason.into() })
    }

    /// The wave program, for the interpreter and for tools that show it.
    #[doc(hidden)]
    pub fn translation(&self) -> &Translation {
        &self.translation
    }

    /// What a cache keeps of it.
    #[doc(hidden)]
    pub fn resolver(&self) -> &Resolver {
        &self.resolver
    }

    pub(crate) fn error(&self, pc: GuestPc, cause: Cause) -> Error {
        self.resolver.error(self.entry, pc, cause)
    }
}
