//! glslang and SPIRV-Tools.

use std::path::Path;
use std::process::Command;

use wavelift_trace::{Options, words_from_bytes};

pub const OPTIONS: Options = Options { set: 7, binding: 99, results: false };
pub const SHADERS: [&str; 5] = ["types.comp", "storage16.comp", "lit.frag", "skin.vert", "shared.spvasm"];

/// Whether the tools are installed. A test returns at once if not, except in CI.
pub fn available() -> bool {
    let missing = ["glslangValidator", "spirv-as", "spirv-dis", "spirv-val"]
        .into_iter()
        .find(|tool| Command::new(tool).arg("--version").output().is_err());
    if let Some(tool) = missing {
        assert!(std::env::var_os("CI").is_none(), "{tool} is missing");
        eprintln!("skipped {}: {tool} is missing", std::thread::current().name().unwrap_or_default());
    }
    missing.is_none()
}

/// Builds a file of `tests/shaders`. `flags` are for glslang.
pub fn compile(name: &str, flags: &[&str]) -> Vec<u32> {
    let out = tempfile::NamedTempFile::new().unwrap();
    let assembly = name.ends_with(".spvasm");
    let result = Command::new(if assembly { "spirv-as" } else { "glslangValidator" })
        .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/shaders"))
        .args(["--target-env", "vulkan1.2", name, "-o"])
        .arg(out.path())
        .args(if assembly { &[] } else { flags })
        .output()
        .unwrap();
    assert!(result.status.success(), "{name}: {result:?}");
    words_from_bytes(&std::fs::read(out.path()).unwrap()).unwrap()
}

fn run(tool: &str, flags: &[&str], words: &[u32]) -> Result<String, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>()).unwrap();
    let result = Command::new(tool).args(flags).arg(file.path()).output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    if result.status.success() { Ok(text(&result.stdout)) } else { Err(text(&result.stderr)) }
}

pub fn validate(words: &[u32]) -> Result<(), String> {
    run("spirv-val", &["--target-env", "vulkan1.3", "--scalar-block-layout"], words).map(drop)
}

pub fn disassemble(words: &[u32]) -> String {
    run("spirv-dis", &["--raw-id", "--no-header", "--no-indent"], words).unwrap()
}
