//! A shader that is known by its contents.

use std::sync::OnceLock;

use wavelift::{Compiler, Draw, Error, GuestMemory, Host, Options, Resolved, Resolver, Shader, ShaderState};

use crate::fingerprint;
use crate::recipe::{Chunks, Mode};

/// The guest address `offset` bytes from `entry`.
pub(crate) fn address(entry: u64, offset: i64) -> u64 {
    entry.wrapping_add_signed(offset) & ((1 << 48) - 4)
}

/// A shader from a [`Cache`](crate::Cache). One that was stored is translated only if it needs a new module.
#[derive(Debug)]
pub struct CachedShader {
    /// A hash of the state, the options, all the code and where its indirect branches go, with no address.
    pub(crate) id: u128,
    pub(crate) mode: Mode,
    pub(crate) call_targets: Vec<u64>,
    stored: Option<Resolver>,
    whole: OnceLock<Shader>,
}

impl CachedShader {
    pub(crate) fn translate(
        compiler: &mut Compiler,
        memory: &dyn GuestMemory,
        entry: u64,
        state: &ShaderState,
        mode: Mode,
        &Options { user_sgprs, call_targets, .. }: &Options<'_>,
    ) -> Result<Self, Error> {
        let shader =
            compiler.translate(memory, entry, state, &Options { user_sgprs, call_targets, ..mode.options() })?;
        let id = fingerprint((state, mode, shader.code().collect::<Vec<_>>(), &shader.translation().sites));
        Ok(Self { id, mode, call_targets: call_targets.to_vec(), stored: None, whole: shader.into() })
    }

    /// As [`Shader::resolve`].
    #[inline]
    pub fn resolve(&self, draw: &Draw<'_>, host: &Host, resolved: &mut Resolved) -> Result<(), Error> {
        self.resolver().resolve(draw, host, resolved)
    }

    #[inline]
    pub(crate) fn resolver(&self) -> &Resolver {
        self.stored.as_ref().or_else(|| self.whole.get().map(Shader::resolver)).expect("it has one or the other")
    }

    /// The translation, if it has indirect branches. Where those go can depend on its address and on the draw.
    fn anchored(&self) -> Option<&Shader> {
        self.whole.get().filter(|shader| !shader.translation().sites.is_empty())
    }

    pub(crate) fn is_anchored(&self) -> bool {
        self.anchored().is_some()
    }

    /// All the words that it was translated from, as if it lay at `entry`.
    pub(crate) fn words(&self, entry: u64) -> Chunks {
        let code = self.resolver().code().map(|(offset, words)| (address(entry, offset), words.to_vec()));
        let tables = self.anchored().into_iter().flat_map(Shader::tables);
        Chunks(code.chain(tables.map(|&(address, word)| (address, vec![word]))).collect())
    }

    /// Whether translating at `entry` with these options would give this shader. Its state and mode are the same.
    pub(crate) fn is_at(&self, memory: &dyn GuestMemory, entry: u64, options: &Options<'_>) -> bool {
        let mut buffer = [0; 256];
        let mut holds = |at: u64, words: &[u32]| {
            words.chunks(256).zip((0..).step_by(1024)).all(|(chunk, offset)| {
                let found = &mut buffer[..chunk.len()];
                memory.read(address(at, offset), found) == chunk.len() && found == chunk
            })
        };
        entry.is_multiple_of(4)
            && self.resolver().code().all(|(offset, words)| holds(address(entry, offset), words))
            && self.anchored().is_none_or(|shader| {
                let is_pinned = shader.translation().sites.iter().any(|(_, site)| site.pinned);
                let draw = Draw { entry, user_sgprs: options.user_sgprs, memory };
                shader.entry() == address(entry, 0)
                    && self.call_targets == options.call_targets
                    && shader.tables().iter().all(|&(at, word)| holds(at, &[word]))
                    && (!is_pinned || shader.resolve(&draw, &Host::default(), &mut Resolved::default()).is_ok())
            })
    }

    pub(crate) fn whole(&self, compiler: &mut Compiler, entry: u64) -> Result<&Shader, Error> {
        if let Some(shader) = self.whole.get() {
            return Ok(shader);
        }
        let shader = compiler.translate(&self.words(entry), entry, &self.resolver().state, &self.mode.options())?;
        Ok(self.whole.get_or_init(|| shader))
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        rmp_serde::to_vec(&(self.id, self.mode, self.resolver())).expect("these types always serialise")
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (id, mode, resolver) = rmp_serde::from_slice(bytes).ok()?;
        Some(Self { id, mode, call_targets: Vec::new(), stored: Some(resolver), whole: OnceLock::new() })
    }
}
