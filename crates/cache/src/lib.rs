//! A cache around wavelift's three steps, in memory and on disk, for any number of threads and processes.
//!
//! ```
//! use wavelift::*;
//! use wavelift_cache::Cache;
//!
//! let folder = tempfile::tempdir()?;
//! let (cache, mut compiler, host) = (Cache::open(folder.path())?, Compiler::new(), Host::default());
//! let state = ShaderState::new(WaveSize::Wave32, Stage::Compute(ComputeState::new([32, 1, 1])));
//! for entry in [0x1000, 0x9000] {
//!     let memory = Words { address: entry, words: &[0xbf81_0000] };
//!     let shader = cache.translate(&mut compiler, &memory, entry, &state, &Options::default())?;
//!     let (draw, mut resolved) = (Draw { entry, user_sgprs: &[], memory: &memory }, Resolved::default());
//!     shader.resolve(&draw, &host, &mut resolved)?;
//!     cache.emit(&mut compiler, &shader, &draw, &resolved.key, &host, &Layout::default())?;
//! }
//! assert_eq!(cache.statistics().emitted, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod recipe;
mod shader;
mod store;

use std::hash::{Hash, Hasher};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::RwLock;
use rustc_hash::FxHashMap;
use wavelift::{Compiler, Draw, Error, GuestMemory, Host, Key, Layout, Module, Options, Probes, Resolved, ShaderState};

pub use shader::CachedShader;
pub use store::StoreError;

use recipe::{Mode, Recipe};
use store::{Store, Table};

/// How many words of code a shader is first looked up by.
const PREFIX_WORDS: usize = 128;

/// How much work the cache has not saved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statistics {
    /// Shaders that were translated.
    pub translated: u64,
    /// Modules that were emitted.
    pub emitted: u64,
    /// Reads and writes of the file that failed, and rows that were damaged. Each costs only a compilation.
    pub store_faults: u64,
}

/// Shaders by their contents, and their modules.
#[derive(Debug, Default)]
pub struct Cache {
    /// By the hash of the state and of the start of the code.
    shaders: RwLock<FxHashMap<u128, Vec<Arc<CachedShader>>>>,
    /// By shader and key: the module for each host and layout.
    modules: RwLock<FxHashMap<u128, FxHashMap<Key, Variants>>>,
    store: Option<Store>,
    translated: AtomicU64,
    emitted: AtomicU64,
}

type Variants = Vec<(Host, Layout, Arc<Module>)>;

/// Collects what is hashed, since XXH3 is quickest on one slice.
struct Bytes(Vec<u8>);

impl Hasher for Bytes {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(&self.0)
    }
}

/// A hash of `value` and of the compiler's build.
fn fingerprint(value: impl Hash) -> u128 {
    let mut bytes = Bytes(Vec::with_capacity(1024));
    (env!("WAVELIFT_BUILD"), value).hash(&mut bytes);
    xxhash_rust::xxh3::xxh3_128(&bytes.0)
}

/// Tells most shaders apart without knowing where they end. What follows the first end or return may be data.
fn prefix(memory: &dyn GuestMemory, entry: u64, state: &ShaderState, mode: Mode) -> u128 {
    const S_ENDPGM: u32 = 0xbf81_0000;
    const S_SETPC: u32 = 0xbe80_2000;
    let mut words = [0; PREFIX_WORDS];
    let count = memory.read(shader::address(entry, 0), &mut words).min(PREFIX_WORDS);
    let end = words[..count].iter().position(|&word| word == S_ENDPGM || word & !0xff == S_SETPC);
    fingerprint((state, mode, &words[..end.unwrap_or(count)]))
}

impl Cache {
    /// A cache that lives only in memory.
    pub fn new() -> Self {
        Self::default()
    }

    /// A cache that is also kept in `folder`, which is created if need be.
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        Ok(Self { store: Some(Store::open(folder)?), ..Self::default() })
    }

    /// As [`Compiler::translate`]. The result serves draws at `entry`, and at any address for which this returns it.
    pub fn translate(
        &self,
        compiler: &mut Compiler,
        memory: &dyn GuestMemory,
        entry: u64,
        state: &ShaderState,
        options: &Options<'_>,
    ) -> Result<Arc<CachedShader>, Error> {
        let debug_info = matches!(options.probes, Probes::DebugInfo);
        let mode =
            Mode { dispatcher: options.dispatcher, keep_wave: options.keep_wave, literal: options.literal, debug_info };
        let prefix = prefix(memory, entry, state, mode);
        let is_it = |shader: &CachedShader| shader.is_at(memory, entry, options);
        if let Some(known) = self.shaders.read().get(&prefix).and_then(|all| all.iter().rfind(|one| is_it(one))) {
            return Ok(known.clone());
        }
        let stored = self.store.iter().flat_map(|store| store.read(Table::Shaders, prefix));
        let shader = match stored.filter_map(|bytes| CachedShader::from_bytes(&bytes)).find(is_it) {
            Some(shader) => shader,
            None => {
                self.translated.fetch_add(1, Ordering::Relaxed);
                let shader = CachedShader::translate(compiler, memory, entry, state, mode, options)?;
                if let (Some(store), false) = (&self.store, shader.is_anchored()) {
                    store.write(&[(Table::Shaders, prefix, &shader.to_bytes())]);
                }
                shader
            }
        };
        let shader = Arc::new(shader);
        self.shaders.write().entry(prefix).or_default().push(shader.clone());
        Ok(shader)
    }

    /// As [`Compiler::emit`]. `draw` is the one that gave `key`, and is kept for [`Self::recompile`].
    pub fn emit(
        &self,
        compiler: &mut Compiler,
        shader: &CachedShader,
        draw: &Draw<'_>,
        key: &Key,
        host: &Host,
        layout: &Layout,
    ) -> Result<Arc<Module>, Error> {
        let find = |all: &Variants| all.iter().find(|one| (&one.0, &one.1) == (host, layout)).map(|one| one.2.clone());
        if let Some(known) = self.modules.read().get(&shader.id).and_then(|keys| find(keys.get(key)?)) {
            return Ok(known);
        }
        let id = fingerprint((shader.id, key, host, layout));
        let mut stored = self.store.iter().flat_map(|store| store.read(Table::Modules, id));
        let module = match stored.find_map(|bytes| store::module_from(&bytes)) {
            Some(module) => module,
            None => {
                self.emitted.fetch_add(1, Ordering::Relaxed);
                let whole = shader.whole(compiler, draw.entry)?;
                let module = compiler.emit(whole, key, host, layout)?;
                if let Some(store) = &self.store {
                    let recipe = Recipe::new(shader, draw, key.draw, host, layout).to_bytes();
                    store.write(&[(Table::Modules, id, &store::module_bytes(&module)), (Table::Recipes, id, &recipe)]);
                }
                module
            }
        };
        let mut modules = self.modules.write();
        let variants = modules.entry(shader.id).or_default().entry(key.clone()).or_default();
        Ok(find(variants).unwrap_or_else(|| variants.push_mut((host.clone(), *layout, Arc::new(module))).2.clone()))
    }

    /// After an upgrade: compiles what other builds have stored, and drops their modules. Returns the new modules'
    /// number, and the errors of those that no longer compile, which stay stored.
    pub fn recompile(&self, compiler: &mut Compiler) -> (usize, Vec<Error>) {
        let (mut count, mut errors) = (0, Vec::new());
        let Some(store) = &self.store else { return (count, errors) };
        for id in store.outdated_recipes() {
            let Some(recipe) = store.read(Table::Recipes, id).iter().find_map(|bytes| Recipe::from_bytes(bytes)) else {
                continue;
            };
            let faults = store.faults();
            match self.follow(compiler, &recipe) {
                Ok(()) if store.faults() != faults => {}
                Ok(()) => {
                    store.forget_recipe(id);
                    count += 1;
                }
                Err(error) => errors.push(error),
            }
        }
        store.drop_outdated();
        (count, errors)
    }

    fn follow(&self, compiler: &mut Compiler, recipe: &Recipe) -> Result<(), Error> {
        let Recipe { entry, state, user_sgprs, call_targets, memory, host, layout, .. } = recipe;
        let options = Options { user_sgprs, call_targets, ..recipe.mode.options() };
        let shader = self.translate(compiler, memory, *entry, state, &options)?;
        let (draw, mut resolved) = (Draw { entry: *entry, user_sgprs, memory }, Resolved::default());
        shader.resolve(&draw, host, &mut resolved)?;
        resolved.key.draw = recipe.draw;
        self.emit(compiler, &shader, &draw, &resolved.key, host, layout).map(drop)
    }

    /// Frees what is held in memory. What is on disk stays.
    pub fn clear_memory(&self) {
        *self.shaders.write() = FxHashMap::default();
        *self.modules.write() = FxHashMap::default();
    }

    /// The counts since it was made.
    pub fn statistics(&self) -> Statistics {
        let [translated, emitted] = [&self.translated, &self.emitted].map(|count| count.load(Ordering::Relaxed));
        Statistics { translated, emitted, store_faults: self.store.as_ref().map_or(0, Store::faults) }
    }
}
