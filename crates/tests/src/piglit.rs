//! Builds the OpenCL program tests of an installed piglit for gfx1030, and runs them.

mod config;
mod values;

use std::path::{Path, PathBuf};
use std::process::Command;

use wavelift::WaveSize;
use wavelift_capture::code_object::{CodeObject, Launch};

use crate::Engine;
use config::{Config, Section};
use values::Given;

/// The libraries that a build without the driver's choice links.
const LIBRARIES: [&str; 10] = [
    "opencl",
    "ocml",
    "ockl",
    "oclc_abi_version_500",
    "oclc_correctly_rounded_sqrt_off",
    "oclc_daz_opt_off",
    "oclc_finite_only_off",
    "oclc_isa_version_1030",
    "oclc_unsafe_math_off",
    "oclc_wavefrontsize64_",
];

/// Tests that state a NaN or an infinity where C defines another result, as `fmod(3, inf)` and `4.0 / 0.0` do.
const WRONG_SPECIALS: [&str; 7] =
    ["copysign float", "fmod float", "pow float", "lgamma float", "lgamma_r_", "tgamma float", "fdiv 4.0, y"];

/// Where Debian puts `name` for this machine's architecture.
fn installed(name: &str) -> PathBuf {
    Path::new("/usr/lib").join(format!("{}-linux-gnu", std::env::consts::ARCH)).join(name)
}

/// The files that have tests, in order. There are none if piglit is not installed.
pub fn programs() -> Vec<PathBuf> {
    let folders = ["piglit/tests/cl/program/execute", "piglit/generated_tests/cl"].map(installed);
    let entries = folders.iter().flat_map(|folder| walkdir::WalkDir::new(folder).sort_by_file_name());
    let mut paths: Vec<_> = entries.flatten().map(walkdir::DirEntry::into_path).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "cl") && !read(path).tests.is_empty());
    paths
}

fn read(path: &Path) -> Config {
    Config::parse(&String::from_utf8_lossy(&std::fs::read(path).unwrap()))
}

fn build(path: &Path, options: &str, wave: WaveSize, out: &Path) -> Option<CodeObject> {
    let (bitcode, is_wide) = (installed("amdgcn/bitcode"), wave == WaveSize::Wave64);
    let library = |name: &str| match name.ends_with('_') {
        true => format!("{}/{name}{}.bc", bitcode.display(), if is_wide { "on" } else { "off" }),
        false => format!("{}/{name}.bc", bitcode.display()),
    };
    let linked = LIBRARIES.map(|name| format!("-Xclang -mlink-builtin-bitcode -Xclang {}", library(name))).join(" ");
    let ways = [
        format!("--rocm-device-lib-path={}", bitcode.display()),
        format!("-nogpulib -Wno-incompatible-pointer-types {linked}"),
    ];
    let builds = |way: &String| {
        let mut command = Command::new("clang-22");
        command.args(
            "-x cl -cl-std=CL1.2 --target=amdgcn-amd-amdhsa -mcpu=gfx1030 -O2 -mcode-object-version=5 -w".split(' '),
        );
        command.args(way.split(' ')).args(options.split_whitespace()).args(is_wide.then_some("-mwavefrontsize64"));
        command.arg(path).arg("-o").arg(out).output().expect("clang-22 is installed").status.success()
    };
    (out.exists() || ways.iter().any(builds)).then(|| CodeObject::load(out, None).unwrap())
}

/// Each section of the program at `path`, by name, with why it fails. `None` if the program does not build.
///
/// The code object is kept in the folder `objects`, and taken from there if it already is.
pub fn run(path: &Path, wave: WaveSize, engine: Engine, objects: &Path) -> Option<Vec<(String, Result<(), String>)>> {
    let (config, stem) = (read(path), path.file_stem().unwrap().to_string_lossy());
    let out = objects.join(format!("{stem}-{}.hsaco", wave.lanes()));
    let object = build(path, config.defaults.get("build_options").unwrap_or(""), wave, &out)?;
    let check = |test: &Section| (test.get("name").unwrap_or("").to_owned(), check(&object, test, engine));
    Some(config.tests.iter().map(check).collect())
}

fn check(object: &CodeObject, test: &Section, engine: Engine) -> Result<(), String> {
    let kernel = object.kernel(test.get("kernel_name").unwrap_or("")).map_err(|error| error.to_string())?;
    let dimensions = test.get("dimensions").map_or(1, |count| count.parse().unwrap());
    let triple = |key, rest: u32| {
        let given: Vec<u32> = test.get(key)?.split_whitespace().map(|size| size.parse().unwrap()).collect();
        Some(std::array::from_fn::<_, 3, _>(|axis| if axis < dimensions { given[axis] } else { rest }))
    };
    let grid = triple("global_size", 1).unwrap_or([1; 3]);
    let size = triple("local_size", 1).unwrap_or_else(|| kernel.usual_workgroup(grid));
    let [inputs, outputs] = ["arg_in", "arg_out"].map(|key| test.all(key).map(Given::parse).collect::<Vec<_>>());
    let argument = |(index, parameter)| {
        let is_it = |given: &&Given| given.index == index;
        let input = inputs.iter().find(is_it).map(|given| given.argument(parameter, true));
        let output = || outputs.iter().find(is_it).map(|given| given.argument(parameter, false));
        input.or_else(output).ok_or_else(|| format!("the test gives no argument {index}"))
    };
    let arguments = kernel.explicit_parameters().enumerate().map(argument).collect::<Result<_, _>>()?;
    let launch = Launch {
        dimensions: dimensions as u16,
        global_offset: triple("global_offset", 0).unwrap_or_default().map(u64::from),
        ..Launch::new([0, 1, 2].map(|axis| grid[axis] / size[axis]), size.map(|extent| extent as u16), arguments)
    };
    let capture = object.launch(kernel, launch).map_err(|error| error.to_string())?;
    let results = engine.try_run(&capture).ok_or("the engine is missing")??;
    let is_wrong = WRONG_SPECIALS.iter().any(|start| test.get("name").is_some_and(|name| name.starts_with(start)));
    outputs
        .into_iter()
        .try_for_each(|output| if is_wrong { output.finite_only() } else { output }.check(&results.memory))
}
