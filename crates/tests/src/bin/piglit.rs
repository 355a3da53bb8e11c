//! Runs piglit's OpenCL programs in wave32 and wave64: `piglit [--interp] [PART_OF_A_NAME]`.

use std::path::Path;
use std::process::ExitCode;

use rayon::prelude::*;
use wavelift::WaveSize;
use wavelift_tests::{Engine, piglit};

fn main() -> ExitCode {
    let (flags, names): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|argument| argument == "--interp");
    let engine = if flags.is_empty() { Engine::Vulkan } else { Engine::Interp };
    let objects = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/piglit");
    std::fs::create_dir_all(&objects).unwrap();
    let mut programs = piglit::programs();
    programs.retain(|path| names.is_empty() || names.iter().any(|name| path.to_string_lossy().contains(name)));
    let mut is_enough = true;
    for wave in [WaveSize::Wave32, WaveSize::Wave64] {
        let run = |path: &Path| {
            let (name, sections) = (path.file_name()?.display(), piglit::run(path, wave, engine, &objects)?);
            let failures = sections.iter().filter_map(|(section, result)| Some((section, result.as_ref().err()?)));
            let failed = failures.inspect(|(section, why)| println!("{wave:?} {name}: {section}: {why}")).count();
            Some((sections.len() - failed, sections.len()))
        };
        let counts: Vec<_> = programs.par_iter().with_max_len(1).filter_map(|path| run(path)).collect();
        let (passed, all) = counts.iter().fold((0, 0), |sum, count| (sum.0 + count.0, sum.1 + count.1));
        println!(
            "{wave:?}: {} of {} programs build, and {passed} of their {all} sections pass",
            counts.len(),
            programs.len()
        );
        is_enough &= all > 0 && 100 * passed >= 99 * all;
    }
    ExitCode::from(u8::from(!is_enough))
}
