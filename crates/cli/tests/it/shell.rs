//! Calls the command in a folder of its own.

use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;
use wavelift::WaveSize;
use wavelift_tests::{Dispatch, bytes, skip};

pub const END: u32 = 0xbf81_0000;

/// A temporary folder with the bundled example in `hello`.
pub struct Shell {
    folder: TempDir,
    pub env: Vec<(&'static str, &'static str)>,
}

pub struct Output {
    pub out: String,
    pub err: String,
}

impl Shell {
    pub fn new() -> Self {
        let shell = Self { folder: TempDir::new().unwrap(), env: Vec::new() };
        shell.example("hello");
        shell
    }

    /// Saves a copy of a bundled capture.
    pub fn example(&self, name: &str) {
        let example = format!("{}/../../examples/{name}", env!("CARGO_MANIFEST_DIR"));
        wavelift_capture::Capture::load(example.as_ref()).unwrap().save(&self.path(name)).unwrap();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    /// Saves a capture of machine code.
    pub fn code(&self, name: &str, words: &[u32]) {
        Dispatch::new(WaveSize::Wave32).capture(bytes(words)).save(&self.path(name)).unwrap();
    }

    /// Saves a capture of assembly with two user SGPRs. `None` if LLVM is missing.
    pub fn assemble(&self, name: &str, text: &str) -> Option<()> {
        Dispatch::new(WaveSize::Wave32).pointer("data", &[0; 32]).assemble(text)?.save(&self.path(name)).unwrap();
        Some(())
    }

    /// Builds `kernels.hsaco`, with the kernels `scale`, `idle` and `copy`. `None` if clang is missing.
    pub fn code_object(&self) -> Option<()> {
        self.write(
            "kernels.cl",
            "kernel void scale(global int *data, int factor) { data[__builtin_amdgcn_workitem_id_x()] *= factor; }
             kernel void idle(void) {}
             kernel void copy(global int *restrict to, constant int *from) { *to = *from; }",
        );
        let mut clang = Command::new("clang-22");
        clang.args("--target=amdgcn-amd-amdhsa -mcpu=gfx1030 -nogpulib -O2 kernels.cl -o kernels.hsaco".split(' '));
        let status = clang.current_dir(&self.folder).status();
        assert!(status.inspect_err(|error| skip(format_args!("clang-22: {error}"))).ok()?.success());
        Some(())
    }

    /// Runs `wavelift` with the words of `line`, and checks its exit status.
    #[track_caller]
    pub fn exits(&self, status: i32, line: &str) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_wavelift"));
        command.args(line.split_whitespace()).current_dir(&self.folder).envs(self.env.iter().copied());
        let output = command.output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
        assert_eq!(output.status.code(), Some(status), "wavelift {line}\n{out}{err}");
        Output { out, err }
    }
}

/// Checks that `text` has each of `parts`, in order.
#[track_caller]
pub fn has(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("{part:?} is not in its place in:\n{text}")).1;
    }
}
