//! The outside tools, and the corpus.

use std::fmt::Display;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use object::{Object, ObjectSection};
use wavelift::{Arch, WaveSize};

/// Says that the present test, or a part of it, cannot run. Under CI that is a failure.
pub fn skip(cause: impl Display) {
    assert!(std::env::var_os("CI").is_none(), "{cause}");
    // Written past the test runner's capture, so that it is seen.
    let _ = writeln!(std::io::stderr(), "skipped {}: {cause}", std::thread::current().name().unwrap_or_default());
}

/// The output of a tool that reads all of `input` first, or its complaint. `None` if it is missing.
fn pipe(command: &mut Command, input: &[u8]) -> Option<Result<Vec<u8>, String>> {
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = child.inspect_err(|error| skip(format_args!("{:?}: {error}", command.get_program()))).ok()?;
    let written = child.stdin.take().unwrap().write_all(input);
    let output = child.wait_with_output().unwrap();
    Some(match written.is_ok() && output.status.success() {
        true => Ok(output.stdout),
        false => Err(String::from_utf8_lossy(&output.stderr).into_owned()),
    })
}

/// The machine code of `text`, in which the symbol `wave` is the wave size. `None` if LLVM is missing.
pub fn assemble(text: &str, arch: Arch, wave: WaveSize) -> Option<Vec<u8>> {
    let mut command = Command::new("llvm-mc-22");
    command.args(["-triple=amdgcn", "-filetype=obj", &format!("-mcpu={arch:?}").to_lowercase()]);
    command.args([format!("-mattr=+wavefrontsize{}", wave.lanes()), format!("--defsym=wave={}", wave.lanes())]);
    let elf = pipe(&mut command, text.as_bytes())?.unwrap_or_else(|errors| panic!("{errors}"));
    let file = object::read::elf::ElfFile64::<object::Endianness>::parse(&elf[..]).unwrap();
    Some(file.section_by_name(".text").unwrap().data().unwrap().to_vec())
}

/// What `spirv-val` has against a module for Vulkan 1.2 or, if it is SPIR-V 1.6, for 1.3.
pub fn validate(spirv: &[u32]) -> Result<(), String> {
    let environment = if spirv.get(1) >= Some(&0x1_0600) { "vulkan1.3" } else { "vulkan1.2" };
    match pipe(Command::new("spirv-val").args(["--target-env", environment, "-"]), &crate::bytes(spirv)) {
        Some(Err(complaint)) if is_old_validator() => {
            skip(format_args!("spirv-val is older than 2025: {complaint}"));
            Ok(())
        }
        Some(Err(complaint)) => Err(complaint),
        _ => Ok(()),
    }
}

/// A module as `spirv-dis` prints it. `None` if that is missing.
pub fn disassemble(spirv: &[u32]) -> Option<String> {
    let text = pipe(Command::new("spirv-dis").arg("-"), &crate::bytes(spirv))?.unwrap();
    Some(String::from_utf8(text).unwrap())
}

fn is_old_validator() -> bool {
    let version = Command::new("spirv-val").arg("--version").output().unwrap().stdout;
    String::from_utf8_lossy(&version)
        .split_whitespace()
        .nth(1)
        .is_some_and(|version| version.trim_start_matches('v') < "2025")
}

/// The cases in a group of the corpus that `WAVELIFT_CORPUS` names; none without it.
pub fn corpus(group: &str) -> Vec<PathBuf> {
    let Some(root) = std::env::var_os("WAVELIFT_CORPUS") else { return Vec::new() };
    let folders = std::fs::read_dir(PathBuf::from(root).join(group)).unwrap().map(|entry| entry.unwrap().path());
    let mut cases: Vec<_> = folders.filter(|folder| folder.join("expect.json").exists()).collect();
    cases.sort();
    cases
}
