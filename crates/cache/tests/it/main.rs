//! What hits, what misses, and what a damaged or an old file gives.

use std::path::Path;
use std::sync::Arc;

use wavelift::descriptor::BufferDescriptor;
use wavelift::{
    Compiler, ComputeState, Draw, Host, Layout, Module, Options, Resolved, ShaderState, Stage, WaveSize, Words,
};
use wavelift_cache::Cache;

const FILE: &str = "shaders-v1.sqlite";

/// A dispatch that loads a formatted value, calls a function that adds to it, and stores it with a constant.
#[derive(Clone)]
struct Case {
    entry: u64,
    data: u64,
    format: u32,
    constant: u32,
    /// What the callee adds. Without it, there is no call.
    addend: Option<u32>,
    host: Host,
}

impl Case {
    fn new(addend: Option<u32>) -> Self {
        // The host that the stored file of format 1 was made for.
        let mut host = Host::default();
        host.features.set(wavelift::Feature::FloatControls2, false);
        host.features.set(wavelift::Feature::SubgroupFragment, false);
        Self { entry: 0x1_0000, data: 0x8_0000, format: 22, constant: 7, addend, host }
    }

    fn compile(&self, cache: Option<&Cache>) -> Arc<Module> {
        let call = if self.addend.is_some() { 0xbb0a_0004 } else { 0xbf80_0000 };
        let callee = 0x4a02_0280 + self.addend.unwrap_or(0);
        // buffer_load_format_x; s_call_b64; v_add_nc_u32 v1, s4, v1; buffer_store_dword; s_endpgm; the callee; s_setpc_b64
        let words =
            [0xe000_2000, 0x8000_0100, call, 0x4a02_0204, 0xe070_2000, 0x8000_0100, 0xbf81_0000, callee, 0xbe80_200a];
        let (memory, entry) = (Words { address: self.entry, words: &words }, self.entry);
        let [base, high, ..] = BufferDescriptor::raw(self.data, 0).0;
        let user_sgprs = [base, high | 4 << 16, 32, 0xfac | self.format << 12 | 1 << 24, self.constant];
        let stage = Stage::Compute(ComputeState::new([32, 1, 1]));
        let state = ShaderState { user_sgpr_count: 5, ..ShaderState::new(WaveSize::Wave32, stage) };
        let (draw, options) = (Draw { entry, user_sgprs: &user_sgprs, memory: &memory }, Options::default());
        let (mut compiler, mut resolved, layout) = (Compiler::new(), Resolved::default(), Layout::default());
        let Some(cache) = cache else {
            let shader = compiler.translate(&memory, entry, &state, &options).unwrap();
            shader.resolve(&draw, &self.host, &mut resolved).unwrap();
            return compiler.emit(&shader, &resolved.key, &self.host, &layout).unwrap().into();
        };
        let shader = cache.translate(&mut compiler, &memory, entry, &state, &options).unwrap();
        shader.resolve(&draw, &self.host, &mut resolved).unwrap();
        cache.emit(&mut compiler, &shader, &draw, &resolved.key, &self.host, &layout).unwrap()
    }

    /// Checks the cache's module against a fresh one.
    fn hits(&self, cache: &Cache) -> bool {
        let before = cache.statistics().emitted;
        assert_eq!(self.compile(Some(cache)), self.compile(None));
        cache.statistics().emitted == before
    }
}

fn cases() -> impl Iterator<Item = Case> {
    [None, Some(1), Some(2)].into_iter().flat_map(|addend| [20, 22].map(|format| Case { format, ..Case::new(addend) }))
}

fn misses(folder: &Path) -> usize {
    let cache = Cache::open(folder).unwrap();
    cases().filter(|case| !case.hits(&cache)).count()
}

#[test]
fn addresses_and_constants_hit_and_what_changes_the_code_misses() {
    for case in [None, Some(1)].map(Case::new) {
        let cache = Cache::new();
        assert!(!case.hits(&cache));
        assert!(Case { entry: 0x7_0000_0400, data: 0x9_0000_0000, ..case.clone() }.hits(&cache));
        assert!(Case { constant: 8, ..case.clone() }.hits(&cache));
        assert!(!Case { format: 13, ..case.clone() }.hits(&cache));
        assert!(!Case { addend: Some(2), ..case.clone() }.hits(&cache));
        assert!(!Case { host: Host { vulkan_1_3: true, ..case.host.clone() }, ..case.clone() }.hits(&cache));
    }
}

#[test]
fn a_stored_shader_is_translated_only_for_a_new_module() {
    let folder = tempfile::tempdir().unwrap();
    assert!(!Case::new(None).hits(&Cache::open(folder.path()).unwrap()));
    let cache = Cache::open(folder.path()).unwrap();
    assert!(Case { entry: 0x5000, ..Case::new(None) }.hits(&cache));
    assert_eq!(cache.statistics(), Default::default());
    assert!(!Case { format: 13, ..Case::new(None) }.hits(&cache));
}

#[test]
fn threads_and_connections_share_a_folder() {
    let folder = tempfile::tempdir().unwrap();
    let shared = Cache::open(folder.path()).unwrap();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| misses(folder.path()));
            scope.spawn(|| cases().for_each(|case| _ = case.hits(&shared)));
        }
    });
    assert_eq!(misses(folder.path()), 0);
}

#[test]
fn a_damaged_file_recompiles_and_heals() {
    let folder = tempfile::tempdir().unwrap();
    misses(folder.path());
    let intact = std::fs::read(folder.path().join(FILE)).unwrap();
    let flipped = |at: usize| [&intact[..at], &[!intact[at]], &intact[at + 1..]].concat();
    let damaged = [b"not a database".repeat(99), intact[..intact.len() / 2].to_vec()];
    let mut recompiled = 0;
    for bytes in damaged.into_iter().chain((0..intact.len()).step_by(997).map(flipped)) {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(FILE), bytes).unwrap();
        recompiled += misses(folder.path()).min(1);
        misses(folder.path());
        assert_eq!(misses(folder.path()), 0);
    }
    assert!(recompiled > 2);
}

#[test]
fn a_kill_in_the_middle_of_writing_loses_only_that_write() {
    const VARIABLE: &str = "WAVELIFT_ENDLESS_WRITER";
    let numbered = |number: u32| Case {
        host: Host { subgroup_size: 4 << (number % 5), ..Host::default() },
        ..Case::new(Some(number / 5 % 60))
    };
    if let Some(folder) = std::env::var_os(VARIABLE) {
        let cache = Cache::open(folder.as_ref()).unwrap();
        let distinct = |number| Case {
            host: Host {
                buffers: wavelift::BufferLimits { shared_bytes: number, ..Default::default() },
                ..Host::default()
            },
            ..numbered(0)
        };
        return (0..300)
            .map(numbered)
            .chain((0..1 << 20).map(distinct))
            .for_each(|case| _ = case.compile(Some(&cache)));
    }
    let folder = tempfile::tempdir().unwrap();
    let mut command = std::process::Command::new(std::env::current_exe().unwrap());
    command.arg("a_kill_in_the_middle").env(VARIABLE, folder.path()).stdout(std::process::Stdio::null());
    let mut writer = command.spawn().unwrap();
    while std::fs::metadata(folder.path().join(format!("{FILE}-wal"))).map_or(0, |log| log.len()) < 1 << 20 {
        assert!(writer.try_wait().unwrap().is_none());
        std::thread::yield_now();
    }
    writer.kill().unwrap();
    writer.wait().unwrap();
    let cache = Cache::open(folder.path()).unwrap();
    assert!((0..300).filter(|&number| numbered(number).hits(&cache)).count() > 0);
    assert_eq!(cache.statistics().store_faults, 0);
}

#[test]
fn a_file_of_format_1_from_another_build_recompiles_ahead_of_time() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(FILE), include_bytes!("../shaders-v1.sqlite")).unwrap();
    assert_eq!(Cache::open(folder.path()).unwrap().recompile(&mut Compiler::new()), (6, Vec::new()));
    assert_eq!(misses(folder.path()), 0);
    assert_eq!(Cache::open(folder.path()).unwrap().recompile(&mut Compiler::new()), (0, Vec::new()));
}
