//! The corpus that `WAVELIFT_CORPUS` names. `WAVELIFT_CASE` keeps only the cases whose names contain it.

use std::path::Path;

use serde::Deserialize;
use wavelift::{Compiler, Host, Probes};
use wavelift_capture::Capture;
use wavelift_run::gpu::{Compiled, Options};
use wavelift_run::vulkan::{Binding, Descriptor, Device, vk};
use wavelift_run::{debug, interp};
use wavelift_tests::{Engine, Native, bytes, corpus, validate, with_device, words};

#[derive(Deserialize)]
struct Expected {
    outputs: Vec<Output>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Output {
    name: String,
    file: String,
    compare: String,
    abs: f64,
    rel: f64,
    outliers: usize,
}

impl Output {
    fn accepts(&self, got: u32, wanted: u32) -> bool {
        let [got_float, wanted_float] = [got, wanted].map(|bits| f64::from(f32::from_bits(bits)));
        let is_near = (got_float - wanted_float).abs() <= self.abs + self.rel * wanted_float.abs();
        let is_close = wanted_float.is_finite() && is_near || got_float.is_nan() && wanted_float.is_nan();
        got == wanted || self.compare == "f32" && is_close
    }

    fn check(&self, got: &[u8], wanted: &[u8]) -> Result<(), String> {
        let pairs = words(got).into_iter().zip(words(wanted)).enumerate();
        let wrong: Vec<_> = pairs.filter(|&(_, (got, wanted))| !self.accepts(got, wanted)).collect();
        let tail = wanted.len() & !3;
        if got.len() != wanted.len() || got[tail..] != wanted[tail..] {
            return Err(format!("{} has the wrong length or end", self.name));
        }
        match wrong[..] {
            [(index, (got, wanted)), ..] if wrong.len() > self.outliers => {
                Err(format!("{}[{index}] is {got:#x}, not {wanted:#x}; {} words differ", self.name, wrong.len()))
            }
            _ => Ok(()),
        }
    }
}

fn expected(case: &Path) -> Expected {
    serde_json::from_slice(&std::fs::read(case.join("expect.json")).unwrap()).unwrap()
}

/// Runs `check` on each case of `group`, and lists all that fail.
fn each_case(group: &str, check: impl Fn(&Path, &Capture) -> Result<(), String>) {
    let filter = std::env::var("WAVELIFT_CASE").unwrap_or_default();
    let failure = |case: &Path| {
        let name = case.file_name()?.to_str().filter(|name| name.contains(&filter))?;
        let checked =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(case, &Capture::load(case).unwrap())));
        checked.unwrap_or_else(|_| Err("it panicked".to_owned())).err().map(|why| format!("{name}: {why}"))
    };
    let failures: Vec<_> = corpus(group).iter().filter_map(|case| failure(case)).collect();
    assert!(failures.is_empty(), "{} cases fail:\n{}", failures.len(), failures.join("\n"));
}

fn gives_expected_results(group: &str, engine: Engine) {
    each_case(group, |case, capture| {
        let Some(results) = engine.try_run(capture).transpose()? else { return Ok(()) };
        let files = results.memory.result_files(&results.targets);
        expected(case).outputs.iter().try_for_each(|output| {
            let file = files.iter().find(|(name, _)| *name == format!("{}.bin", output.name));
            let (_, got) = file.ok_or_else(|| format!("{} was not written", output.name))?;
            output.check(got, &std::fs::read(case.join(&output.file)).unwrap())
        })
    });
}

fn gives_valid_modules(group: &str) {
    each_case(group, |_, capture| {
        let (mut compiler, mut seen) = (Compiler::new(), Vec::new());
        for shader in capture.work.shaders() {
            for (subgroup_size, dispatcher) in [(8, false), (32, false), (64, false), (32, true)] {
                let host = Host { subgroup_size, ..Host::default() };
                let options = Options { dispatcher, ..Options::default() };
                let compiled = Compiled::new(&mut compiler, &capture.memory, shader, &host, &options);
                let spirv = compiled.map_err(|error| error.to_string())?.module.spirv;
                if !seen.contains(&spirv) {
                    validate(&spirv).map_err(|why| format!("subgroup {subgroup_size}, {options:?}: {why}"))?;
                    seen.push(spirv);
                }
            }
        }
        Ok(())
    });
}

fn gives_valid_debug_modules(group: &str) {
    each_case(group, |_, capture| {
        capture.work.shaders().into_iter().try_for_each(|shader| {
            let [plain, described] = [Probes::None, Probes::DebugInfo].map(|probes| {
                let options = Options { probes, ..Options::default() };
                Compiled::new(&mut Compiler::new(), &capture.memory, shader, &Host::default(), &options).unwrap().module
            });
            let options = wavelift_trace::Options { set: 3, ..Default::default() };
            validate(&wavelift_trace::instrument(&plain.spirv, &options).map_err(|error| error.to_string())?.words)?;
            validate(&described.spirv)
        })
    });
}

fn has_no_difference(group: &str) {
    each_case(group, |_, capture| {
        let verdict =
            with_device(|device| debug::diff(device, capture, &Options::default(), interp::STEP_LIMIT, |_| {}));
        match verdict.transpose().map_err(|error| error.to_string())? {
            Some(debug::Verdict { difference: Some(difference), culprit, .. }) => {
                Err(format!("{difference}: {culprit:?}"))
            }
            _ => Ok(()),
        }
    });
}

/// A driver may reorder arithmetic that is not `precise` when its steps are recorded, so the case's tolerance applies.
#[test]
fn instrumented_sources_give_unchanged_results() {
    let seen = std::cell::RefCell::new(std::collections::HashSet::new());
    each_case("aco-compute", |case, _| {
        let (native, options) = (Native::load(case), wavelift_trace::Options { set: 0, binding: 40, results: false });
        let compare = |device: &Device| {
            let traced = wavelift_trace::instrument(&native.source, &options).unwrap();
            let records = device.buffer(&bytes(&wavelift_trace::Request::thread([1, 0, 0]).buffer(1 << 16))).unwrap();
            let whole = Descriptor::Buffer(&records, 0, records.size());
            let extra = [Binding::new(options.set, options.binding, vk::DescriptorType::STORAGE_BUFFER, whole)];
            let [plain, recorded] =
                [&native.source, &traced.words].map(|module| native.run(device, module, &extra, 1).regions);
            let trace = traced.map.decode(&words(&records.read().unwrap())).unwrap();
            assert!(trace.matches == 1 && trace.steps.len() > 2, "{trace}");
            // Inputs can hold device addresses, which differ from run to run.
            expected(case).outputs.iter().try_for_each(|output| {
                let [wanted, got] =
                    [&plain, &recorded].map(|regions| regions.iter().find(|region| region.0 == output.name).unwrap());
                output.check(&got.1, &wanted.1)
            })
        };
        // The two wave sizes of a case mostly share their source.
        if seen.borrow_mut().insert(native.source.clone()) { with_device(compare).unwrap_or(Ok(())) } else { Ok(()) }
    });
}

macro_rules! groups {
    ($($module:ident $group:literal $flat:ident $engine:ident;)*) => {$(
        mod $module {
            groups!(@runs $group: literal Literal interp Interp vulkan Vulkan $flat $engine);

            #[test]
            fn spirv_val() {
                super::gives_valid_modules($group);
            }

            #[test]
            fn debug_info_and_instrumenting() {
                super::gives_valid_debug_modules($group);
            }

            #[test]
            fn diff() {
                super::has_no_difference($group);
            }
        }
    )*};
    (@runs $group:literal: $($name:ident $engine:ident)*) => {$(
        #[test]
        fn $name() {
            super::gives_expected_results($group, super::Engine::$engine);
        }
    )*};
}

// As a dispatcher, a kernel with hundreds of spills takes lavapipe many minutes to compile.
groups! {
    aco_compute "aco-compute" vulkan_dispatcher VulkanDispatcher;
    aco_draw "aco-draw" vulkan_dispatcher VulkanDispatcher;
    asm "asm" vulkan_dispatcher VulkanDispatcher;
    llvm "llvm" interp_dispatcher InterpDispatcher;
}
