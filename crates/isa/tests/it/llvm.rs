//! LLVM's assembler and disassembler, as the judge of encodings.

use std::collections::HashSet;
use std::io::Write;
use std::process::{Command, Stdio};

use wavelift_isa::{Arch, WaveSize};

const TOOL: &str = "llvm-mc-22";

/// `llvm-mc` for one profile and wave size.
#[derive(Clone, Copy, Debug)]
pub struct Llvm {
    pub arch: Arch,
    pub wave: WaveSize,
}

impl Llvm {
    /// Every profile and wave size, or none where the tool is missing.
    pub fn all() -> Vec<Self> {
        if Command::new(TOOL).arg("--version").output().is_err() {
            assert!(std::env::var_os("CI").is_none(), "{TOOL} is missing");
            eprintln!("skipped: {TOOL} is missing");
            return Vec::new();
        }
        let waves = |arch| [WaveSize::Wave32, WaveSize::Wave64].map(|wave| Self { arch, wave });
        [Arch::Gfx1030, Arch::Gfx1013].into_iter().flat_map(waves).collect()
    }

    /// What the tool prints: its output and its diagnostics.
    pub fn run(self, option: &str, input: &str) -> (Vec<u8>, String) {
        let mut child = Command::new(TOOL)
            .args(["-triple=amdgcn", option, &format!("-mcpu={:?}", self.arch).to_lowercase()])
            .arg(format!("-mattr=+wavefrontsize{}", self.wave.lanes()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // The tool reads all of its input before it writes.
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        let errors = String::from_utf8(output.stderr).unwrap();
        assert!(
            output.status.code().is_some(),
            "{TOOL} crashed: {:?}",
            errors.lines().rev().take(40).collect::<Vec<_>>()
        );
        (output.stdout, errors)
    }

    /// The words of each line, or `None` where it is refused.
    pub fn assemble(self, lines: &[impl AsRef<str>]) -> Vec<Option<Vec<u32>>> {
        let input: String = lines.iter().flat_map(|line| [line.as_ref(), "\n"]).collect();
        let (output, errors) = self.run("-show-encoding", &input);
        let errors = errors.lines().filter(|line| line.contains(": error:"));
        let refused: HashSet<usize> = errors.filter_map(|line| line.split(':').nth(1)?.parse().ok()).collect();
        let output = String::from_utf8(output).unwrap();
        let mut encodings = output.lines().filter_map(|line| {
            let bytes = line.split_once("encoding: [")?.1.trim_end_matches(']').split(',');
            Some(words(&bytes.map(|byte| u8::from_str_radix(&byte[2..], 16).unwrap()).collect::<Vec<_>>()))
        });
        let result = (1..=lines.len()).map(|n| (!refused.contains(&n)).then(|| encodings.next().unwrap())).collect();
        assert_eq!(encodings.next(), None);
        result
    }

    /// The text of the first instruction in each candidate that starts with one.
    pub fn disassemble(self, candidates: &[Vec<u32>]) -> Vec<String> {
        // `s_nop 0x7eed` separates the candidates, and brackets stop the tool at a candidate's first bad word.
        let block = |words: &Vec<u32>| {
            let bytes = words.iter().flat_map(|word| word.to_le_bytes());
            format!("[{}]\n[237 126 128 191]\n", bytes.map(|byte| format!("{byte} ")).collect::<String>())
        };
        let (output, _) = self.run("-disassemble", &candidates.iter().map(block).collect::<String>());
        let output = String::from_utf8(output).unwrap();
        let first = |block: &str| block.lines().map(str::trim).find(|line| !line.is_empty()).map(str::to_owned);
        output.split("s_nop 0x7eed").filter_map(first).collect()
    }
}

pub fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}
