//! The result of translating.

use wavelift_ir::GuestPc;
use wavelift_isa::memory::ADDRESS_MASK;
use wavelift_isa::{Inst, ShaderState, decode};
use wavelift_lift::{Lifter, Translation};
use wavelift_lower::resources::{Draw, Key, Layout, Resolved, Resources};
use wavelift_lower::{Host, Lowerer, Program};

use crate::{Cause, Error, Obstacle};

/// A translated shader. It is immutable, holds no reference to guest memory, and can be shared between threads.
#[derive(Clone, Debug)]
pub struct Shader {
    translation: Translation,
    resources: Resources,
    state: ShaderState,
    entry: u64,
    /// The words of the translation's runs of code, one run after the other.
    words: Vec<u32>,
}

impl Shader {
    pub(crate) fn new(translation: Translation, lifter: &Lifter, state: &ShaderState) -> Self {
        let mut words = Vec::with_capacity(translation.code.iter().map(|run| (run.end - run.start) as usize).sum());
        for inst in &lifter.code.insts {
            words.extend(inst.words.iter().take(inst.len.into()));
        }
        let resources = Resources::new(&translation.program, state);
        Self { translation, resources, state: state.clone(), entry: lifter.code.entry, words }
    }

    /// Finds what `draw` binds on `host`, and the key to emit with. A `resolved` that is reused allocates nothing.
    #[inline]
    pub fn resolve(&self, draw: &Draw<'_>, host: &Host, resolved: &mut Resolved) -> Result<(), Error> {
        self.resources.resolve(draw, host, resolved).map_err(|error| self.error(error.pc(), Cause::Resolve(error)))
    }

    pub(crate) fn lower<'a>(
        &self,
        lowerer: &'a mut Lowerer,
        key: &Key,
        host: &Host,
        layout: &Layout,
    ) -> Result<&'a Program, Error> {
        let program = lowerer.lower(&self.translation.program, &self.state, &self.resources, key, host, layout);
        program.map_err(|error| self.error(error.pc, error.cause.into()))
    }

    /// The guest address that it was translated at.
    pub fn entry(&self) -> u64 {
        self.entry
    }

    /// The stage state that it was translated for.
    pub fn state(&self) -> &ShaderState {
        &self.state
    }

    /// The number of guest instructions that control can reach, those of callees included.
    pub fn instructions(&self) -> usize {
        self.translation.instructions()
    }

    /// Those instructions, as runs of words, each with its offset in bytes from the entry.
    pub fn code(&self) -> impl Iterator<Item = (i64, &[u32])> {
        let mut rest = &self.words[..];
        let runs = self.translation.code.iter();
        runs.map_while(move |run| Some((4 * run.start, rest.split_off(..(run.end - run.start) as usize)?)))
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
        let instruction = self.instruction(pc).map(|inst| inst.display(self.state.wave_size).to_string());
        Some(Obstacle { offset: 4 * pc, instruction: instruction.unwrap_or_default(), reason: obstacle.reason.into() })
    }

    /// The wave program, for the interpreter and for tools that show it.
    #[doc(hidden)]
    pub fn translation(&self) -> &Translation {
        &self.translation
    }

    fn instruction(&self, pc: GuestPc) -> Option<Inst> {
        self.code().find_map(|(offset, words)| {
            let words = words.get(usize::try_from(pc - offset / 4).ok()?..)?;
            decode(self.state.arch, self.state.wave_size, words).ok()
        })
    }

    /// The error `cause` at the guest instruction in position `pc`.
    #[cold]
    pub(crate) fn error(&self, pc: GuestPc, cause: Cause) -> Error {
        let inst = self.instruction(pc);
        Error {
            address: self.entry.wrapping_add_signed(4 * pc) & ADDRESS_MASK,
            words: inst.map_or_else(Vec::new, |inst| inst.words[..inst.len.into()].to_vec()),
            disassembly: inst.map(|inst| inst.display(self.state.wave_size).to_string()),
            cause,
        }
    }
}
