//! The ways to run a capture.

use std::sync::Mutex;

use wavelift_capture::{Capture, Memory, Targets};
use wavelift_run::vulkan::{self, Device};
use wavelift_run::{gpu, interp};

/// A way to run a capture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    /// The interpreter, on the program as it was lifted.
    Literal,
    /// The interpreter, after folding and simplification.
    Interp,
    /// The same, as one loop over its blocks.
    InterpDispatcher,
    /// Vulkan, under the validation layer, whose checks include `spirv-val`'s.
    Vulkan,
    /// The same, with a wave plan even where lanes could run alone.
    VulkanWave,
    /// Vulkan, as one loop over its blocks.
    VulkanDispatcher,
}

/// What a run leaves.
#[derive(Clone, Debug, PartialEq)]
pub struct Results {
    /// The guest's memory.
    pub memory: Memory,
    /// What a draw rendered.
    pub targets: Targets,
}

impl Results {
    /// The words of a region.
    pub fn words(&self, region: &str) -> Vec<u32> {
        crate::words(&self.memory.region(region).unwrap_or_else(|| panic!("there is no region {region}")).bytes)
    }
}

/// Calls `work` with a validating device, which is kept for later tests unless it hangs. `None` if there is none.
pub fn with_device<T>(work: impl FnOnce(&Device) -> T) -> Option<T> {
    static IDLE: Mutex<Vec<Device>> = Mutex::new(Vec::new());
    let idle = IDLE.lock().unwrap().pop();
    let open = || {
        Device::open(vulkan::Options {
            validate: std::env::var_os("WAVELIFT_VALIDATE").is_none_or(|value| value != "0"),
            // Other tests compete for the processor.
            timeout: std::time::Duration::from_secs(60),
            ..vulkan::Options::from_env()
        })
    };
    let device = idle.or_else(|| open().inspect_err(|error| crate::skip(error)).ok())?;
    let result = work(&device);
    if !device.is_hung() {
        IDLE.lock().unwrap().push(device);
    }
    Some(result)
}

impl Engine {
    /// Every engine, the plainest first.
    pub const ALL: [Self; 6] =
        [Self::Literal, Self::Interp, Self::InterpDispatcher, Self::Vulkan, Self::VulkanWave, Self::VulkanDispatcher];

    /// The results, or the error's message. `None` if the engine is missing.
    pub fn try_run(self, capture: &Capture) -> Option<Result<Results, String>> {
        let mut capture = capture.clone();
        let dispatcher = matches!(self, Self::InterpDispatcher | Self::VulkanDispatcher);
        let targets = if matches!(self, Self::Literal | Self::Interp | Self::InterpDispatcher) {
            let options = interp::Options { literal: self == Self::Literal, dispatcher, ..Default::default() };
            interp::run(&mut capture, &options).map_err(|error| error.to_string())
        } else {
            let options = gpu::Options { dispatcher, keep_wave: self == Self::VulkanWave, ..Default::default() };
            let outcome = with_device(|device| gpu::run(device, &mut capture, &options))?;
            outcome.map(|outcome| outcome.targets).map_err(|error| error.to_string())
        };
        Some(targets.map(|targets| Results { memory: capture.memory, targets }))
    }

    /// The results of a run that must succeed. `None` if the engine is missing.
    pub fn run(self, capture: &Capture) -> Option<Results> {
        Some(self.try_run(capture)?.unwrap_or_else(|error| panic!("{self:?}: {error}")))
    }
}

/// Panics, naming `what` and the first few differences, unless `same` holds for each pair of words.
pub(crate) fn compare(what: &str, got: &[u32], wanted: &[u32], same: impl Fn(u32, u32) -> bool) {
    assert!(got.len() >= wanted.len(), "{what} has {} words, not {}", got.len(), wanted.len());
    let wrong = got.iter().zip(wanted).enumerate().filter(|&(_, (&got, &wanted))| !same(got, wanted));
    let wrong: Vec<_> = wrong.map(|(index, (got, wanted))| format!("[{index}] is {got:#x}, not {wanted:#x}")).collect();
    assert!(wrong.is_empty(), "{what}: {} words differ: {}", wrong.len(), wrong[..wrong.len().min(6)].join("; "));
}

/// Checks that every engine leaves each named region starting with these words.
pub fn expect(capture: &Capture, regions: &[(&str, &[u32])]) {
    for engine in Engine::ALL {
        let Some(results) = engine.run(capture) else { continue };
        for (name, wanted) in regions {
            compare(&format!("{engine:?}: {name}"), &results.words(name), wanted, |got, wanted| got == wanted);
        }
    }
}

/// Checks that `engines` leave the same memory as the literal interpreter, and returns that one's results.
pub fn agree(capture: &Capture, engines: &[Engine]) -> Results {
    let reference = Engine::Literal.run(capture).expect("the interpreter is never missing");
    for engine in engines.iter().filter(|&&engine| engine != Engine::Literal) {
        let Some(results) = engine.run(capture) else { continue };
        for name in reference.memory.regions().iter().map(|region| &region.name) {
            let what = format!("{engine:?} against Literal: {name}");
            compare(&what, &results.words(name), &reference.words(name), |got, wanted| got == wanted);
        }
    }
    reference
}
