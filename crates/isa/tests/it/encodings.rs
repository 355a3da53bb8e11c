//! The table, the decoder and the printer against LLVM.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use wavelift_isa::{DecodeError, Listing, Opcode, decode};

use wavelift_tests::every_opcode_number;

use crate::llvm::{Llvm, words};

fn mnemonic(text: &str) -> &str {
    let name = text.split(' ').next().unwrap();
    ["_e32", "_e64", "_sdwa", "_dpp"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name)
}

/// The candidates that LLVM both reads and writes, in the words that it writes, with its text.
fn canonical(llvm: Llvm, candidates: &[Vec<u32>]) -> BTreeMap<Vec<u32>, String> {
    let texts = llvm.disassemble(candidates);
    llvm.assemble(&texts).into_iter().zip(texts).filter_map(|(words, text)| Some((words?, text))).collect()
}

/// Each instruction has LLVM's name and length, and its line of a listing assembles to the same words.
fn assert_round_trip(llvm: Llvm, instructions: &BTreeMap<Vec<u32>, String>) {
    let mut failures = Vec::new();
    let (mut lines, mut originals) = (Vec::new(), Vec::new());
    for (words, text) in instructions {
        let line = Listing { arch: llvm.arch, wave: llvm.wave, address: 0, words }.to_string();
        match decode(llvm.arch, llvm.wave, words) {
            Ok(inst) if line.starts_with(mnemonic(text)) && usize::from(inst.len) == words.len() => {
                assert_eq!(inst.op.name(), mnemonic(text));
                lines.push(line.trim_end().to_owned());
                originals.push((words, text));
            }
            _ => failures.push(format!("{text} is listed as {}", line.trim_end())),
        }
    }
    for ((again, line), (words, text)) in llvm.assemble(&lines).iter().zip(&lines).zip(originals) {
        if again.as_ref() != Some(words) {
            failures.push(format!("{text} is listed as {line}, which gives {again:x?}"));
        }
    }
    assert!(failures.is_empty(), "{llvm:?}, {} failures:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn the_table_has_exactly_the_opcodes_that_llvm_decodes() {
    for llvm in Llvm::all() {
        let instructions = canonical(llvm, &every_opcode_number());
        let theirs: BTreeSet<_> = instructions.values().map(|text| mnemonic(text)).collect();
        let ours = Opcode::ALL.iter().filter(|op| op.row().exists_in(llvm.arch)).map(|op| op.name()).collect();
        assert_eq!(theirs.symmetric_difference(&ours).collect::<Vec<_>>(), [&""; 0], "{llvm:?}");
        let decoded = llvm.disassemble(&every_opcode_number());
        assert_eq!(decoded.iter().map(|text| mnemonic(text)).collect::<BTreeSet<_>>(), ours);
        assert_round_trip(llvm, &instructions);
    }
}

/// Xorshift, so that a failure repeats.
struct Random(u64);

impl Random {
    fn word(&mut self) -> u32 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 >> 32) as u32
    }

    fn sparse(&mut self) -> u32 {
        self.word() & self.word() & self.word()
    }

    /// Changes some fields, and sometimes moves to a literal, SDWA, DPP or scattered addresses.
    fn mutate(&mut self, original: &[u32]) -> Vec<u32> {
        let mut words = original.to_vec();
        let scattered = words[0] >> 26 == 0x3c;
        words.resize_with(if scattered { 5 } else { original.len() + 1 }, || self.word() >> (self.word() % 32));
        words[0] ^= self.sparse() & 0x03ff_ffff >> (self.word() % 16);
        words[1] ^= self.sparse() & self.word();
        let source = [0xff, 0xf9, 0xf9, 0xfa, 0xe9, 0xea, 0x80 + self.word() % 128];
        if let Some(source) = source.get(self.word() as usize % 12) {
            let index = usize::from(words[0] >> 30 == 3);
            words[index] = words[index] & !0x1ff | source;
        }
        if words[0] & 0x8000_01ff == 0xf9 {
            // LLVM crashes on the reserved values of SDWA's selections.
            let [dst, unused, src0, src1] = [7, 3, 7, 7].map(|values| self.word() % values);
            let one_source = words[0] >> 25 == 0x3f;
            words[1] = words[1] & 0xb8b8_e0ff | dst << 8 | unused << 11 | src0 << 16 | src1 << 24;
            words[1] &= if one_source { 0x00ff_ffff } else { !0 };
            words.truncate(2);
        }
        words
    }
}

/// LLVM can crash while it reports a register that does not exist, in the instruction or in the words after it.
fn without_bad_registers(llvm: Llvm, mut words: Vec<u32>) -> Option<Vec<u32>> {
    match decode(llvm.arch, llvm.wave, &words) {
        Err(DecodeError::RegisterRange(_) | DecodeError::Operand(..)) => return None,
        Ok(inst) => words.truncate(inst.len.into()),
        Err(_) => words.truncate(2),
    }
    Some(words)
}

#[test]
fn random_fields_round_trip() {
    let mut random = Random(0x9e37_79b9_7f4a_7c15);
    for llvm in Llvm::all() {
        let mut instructions = canonical(llvm, &every_opcode_number());
        for _generation in 0..4 {
            let mutants: Vec<_> =
                instructions.keys().filter_map(|words| without_bad_registers(llvm, random.mutate(words))).collect();
            instructions.extend(canonical(llvm, &mutants));
        }
        for form in ["_sdwa", "row_mask", "dpp8", "lit(", "op_sel", ", [v", "neg(", " lds", " tfe"] {
            assert!(instructions.values().any(|text| text.contains(form)), "nothing has {form}");
        }
        assert_round_trip(llvm, &instructions);
    }
}

#[test]
fn any_words_decode_and_list_with_registers_inside_their_files() {
    let mut random = Random(1);
    let words: Vec<_> = (0..40_000).map(|_| random.word()).collect();
    let listing = Listing { arch: Default::default(), wave: wavelift_isa::WaveSize::Wave64, address: 0, words: &words };
    assert_eq!(listing.lines().map(|line| line.words.len()).sum::<usize>(), words.len());
    assert_eq!(listing.to_string().lines().count(), listing.lines().count());
    for inst in listing.lines().filter_map(|line| line.inst.ok()) {
        inst.writes(listing.wave, |first, count| {
            assert!(matches!((first, first + count), (..128, ..=128) | (253, 254) | (256.., ..=512)), "{inst:?}");
        });
    }
}

/// Adds each instruction in the files of code under `folder`.
fn collect_corpus(llvm: Llvm, folder: &Path, instructions: &mut BTreeSet<Vec<u32>>) {
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            collect_corpus(llvm, &path, instructions);
        } else if path.to_string_lossy().ends_with("code.bin") {
            let words = words(&std::fs::read(&path).unwrap());
            let listing = Listing { arch: llvm.arch, wave: llvm.wave, address: 0, words: &words };
            instructions.extend(listing.lines().map(|line| line.words.to_vec()));
        }
    }
}

#[test]
fn corpus_code_round_trips() {
    let Some(corpus) = std::env::var_os("WAVELIFT_CORPUS") else {
        return eprintln!("skipped: WAVELIFT_CORPUS is not set");
    };
    for llvm in Llvm::all() {
        let mut instructions = BTreeSet::new();
        collect_corpus(llvm, corpus.as_ref(), &mut instructions);
        assert!(!instructions.is_empty());
        assert_round_trip(llvm, &canonical(llvm, &Vec::from_iter(instructions)));
    }
}
