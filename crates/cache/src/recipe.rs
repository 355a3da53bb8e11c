//! The inputs of one module, in the guest's and the host's terms, so that any later build can compile it again.

use std::cell::RefCell;

use serde::{Deserialize, Serialize};
use wavelift::{Draw, DrawOptions, GuestMemory, Host, Layout, Options, Probes, Resolved, ShaderState, Words};

use crate::CachedShader;

/// The options that change a translation wherever it lies.
#[derive(Clone, Copy, Debug, Hash, Serialize, Deserialize)]
pub struct Mode {
    pub dispatcher: bool,
    pub keep_wave: bool,
    pub literal: bool,
    pub debug_info: bool,
}

impl Mode {
    pub fn options(self) -> Options<'static> {
        let Self { dispatcher, keep_wave, literal, debug_info } = self;
        let probes = if debug_info { Probes::DebugInfo } else { Probes::None };
        Options { dispatcher, keep_wave, literal, probes, ..Options::default() }
    }
}

/// Pieces of guest memory, which may overlap.
#[derive(Debug, Serialize, Deserialize)]
pub struct Chunks(pub Vec<(u64, Vec<u32>)>);

impl GuestMemory for Chunks {
    fn read(&self, address: u64, words: &mut [u32]) -> usize {
        let mut count = 0;
        while let Some(more) = self.0.iter().find_map(|(start, held)| {
            let more = Words { address: *start, words: held }.read(address + 4 * count as u64, &mut words[count..]);
            (more > 0).then_some(more)
        }) {
            count += more;
        }
        count
    }
}

/// This is stored by its fields' names. A field that is added here, or to a type in it, needs a default.
#[derive(Debug, Serialize, Deserialize)]
pub struct Recipe {
    pub entry: u64,
    pub state: ShaderState,
    pub mode: Mode,
    pub user_sgprs: Vec<u32>,
    pub call_targets: Vec<u64>,
    /// The code, and what resolving read.
    pub memory: Chunks,
    pub draw: DrawOptions,
    pub host: Host,
    pub layout: Layout,
}

impl Recipe {
    pub fn new(shader: &CachedShader, draw: &Draw<'_>, options: DrawOptions, host: &Host, layout: &Layout) -> Self {
        let chunks = RefCell::new(shader.words(draw.entry));
        let recording = |address, words: &mut [u32]| {
            let count = draw.memory.read(address, words).min(words.len());
            chunks.borrow_mut().0.push((address, words[..count].to_vec()));
            count
        };
        // It has just succeeded, unless the guest has changed its memory. `recompile` then reports the error.
        let _ = shader.resolve(&Draw { memory: &recording, ..*draw }, host, &mut Resolved::default());
        Self {
            entry: draw.entry,
            state: shader.resolver().state.clone(),
            mode: shader.mode,
            user_sgprs: draw.user_sgprs.to_vec(),
            call_targets: shader.call_targets.clone(),
            memory: chunks.into_inner(),
            draw: options,
            host: host.clone(),
            layout: *layout,
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        rmp_serde::to_vec_named(self).expect("these types always serialise")
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        rmp_serde::from_slice(bytes).ok()
    }
}
