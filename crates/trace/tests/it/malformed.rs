//! Bad modules give errors: no panic, no hang and no blow-up.

use spirv::Op;
use wavelift_trace::{Error, HEADER_WORDS, Options, instrument, mirror_inputs, prefix_names, words_from_bytes};

use crate::tools::{OPTIONS, SHADERS, available, compile};

fn inst(op: Op, operands: &[u32]) -> Vec<u32> {
    [&[(operands.len() as u32 + 1) << 16 | op as u32], operands].concat()
}

/// A compute shader in which %3 is void, %4 is uint and free ids start at 10.
fn module(globals: &[Vec<u32>], body: &[Vec<u32>]) -> Vec<u32> {
    let head = [
        vec![spirv::MAGIC_NUMBER, 0x1_0000, 0, 1 << 20, 0],
        inst(Op::EntryPoint, &[5, 1, 0]),
        inst(Op::TypeVoid, &[3]),
        inst(Op::TypeInt, &[4, 32, 0]),
        inst(Op::TypeFunction, &[5, 3]),
    ];
    let open = [inst(Op::Function, &[3, 1, 0, 5]), inst(Op::Label, &[2])];
    [&head, globals, &open, body, &[inst(Op::Return, &[]), inst(Op::FunctionEnd, &[])]].concat().concat()
}

#[test]
fn errors_name_the_cause() {
    let error = |words: &[u32]| instrument(words, &OPTIONS).unwrap_err();
    let good = module(&[], &[]);
    assert!(instrument(&good, &OPTIONS).is_ok());
    assert_eq!(words_from_bytes(b"#version 450\n"), Err(Error::Length(13)));
    assert_eq!(error(&good[1..]), Error::Header);
    assert_eq!(error(&good[..5]), Error::NoEntryPoint);
    assert_eq!(error(&good[..7]), Error::Truncated { at: 5 });
    assert_eq!(error(&good[..good.len() - 1]), Error::Unterminated);
    assert_eq!(error(&module(&[vec![0]], &[])), Error::Truncated { at: 18 });
    assert_eq!(error(&module(&[inst(Op::TypeBool, &[4])], &[])), Error::BadResult { at: 18, id: 4 });
    assert_eq!(error(&module(&[], &[inst(Op::Store, &[10])])), Error::MissingOperand { at: 25 });
    assert_eq!(
        error(&module(&[inst(Op::TypeStruct, &[10, 10])], &[])).to_string(),
        "the instruction at word 18 uses %10, which is not an earlier type"
    );
    let bound = module(&[inst(Op::Decorate, &[10, 34, 7]), inst(Op::Decorate, &[10, 33, 99])], &[]);
    let bound = [&bound[..9], &bound[18..26], &bound[9..18], &bound[26..]].concat();
    assert_eq!(error(&bound), Error::BindingInUse { set: 7, binding: 99 });
}

#[test]
fn a_name_ends_at_its_first_zero_whatever_pads_it() {
    let mut padded = module(&[], &[]);
    padded[8] = 0x8000_0000;
    assert!(instrument(&padded, &OPTIONS).is_ok());
}

#[test]
fn a_newer_instruction_may_take_a_type_and_then_a_value() {
    const ABORT: u32 = 3 << 16 | 5121;
    let words = module(&[inst(Op::Constant, &[4, 10, 7])], &[vec![ABORT, 4, 10], inst(Op::Label, &[11])]);
    let traced = instrument(&words, &Options { results: true, ..OPTIONS }).unwrap().words;
    assert!(traced.array_windows().any(|words| *words == [ABORT, 4, 10, 2 << 16 | Op::Label as u32, 11]));
}

#[test]
fn exponential_types_and_long_chains_stay_small() {
    let mut globals = vec![inst(Op::TypeStruct, &[10, 4, 4])];
    globals.extend((11..10_000).map(|id| inst(Op::TypeStruct, &[id, id - 1, id - 1])));
    let mut body = vec![inst(Op::Undef, &[50, 20_000]), inst(Op::Undef, &[9_999, 20_001])];
    body.extend([inst(Op::Store, &[20_000, 20_000]), inst(Op::Store, &[20_000, 20_001])]);
    // Each of these pointers is made from the last, and the first from itself.
    for id in 30_000..40_000 {
        body.extend([inst(Op::CopyObject, &[9_999, id, (id - 1).max(30_000)]), inst(Op::Store, &[id, id])]);
    }
    let words = module(&globals, &body);
    assert!(instrument(&words, &OPTIONS).unwrap().words.len() < 4 * words.len());
}

#[test]
fn too_many_large_stores_are_refused() {
    let globals = [inst(Op::Constant, &[4, 10, 2000]), inst(Op::TypeArray, &[11, 4, 10]), inst(Op::Undef, &[11, 12])];
    let words = module(&globals, &vec![inst(Op::Store, &[12, 12]); 1 << 16]);
    assert!(matches!(instrument(&words, &OPTIONS), Err(Error::TooLarge(_))));
}

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }

    fn mutate(&mut self, words: &mut Vec<u32>) {
        let (at, other) = (self.below(words.len()), self.below(words.len()));
        match self.below(16) {
            0 => words.truncate(at + 1),
            1 => words.insert(at, words[other]),
            2..5 => words[at] ^= 1 << self.below(32),
            5..7 => words[at] = [0, 1, 64, 0xffff, u32::MAX][self.below(5)],
            7..10 => words[at] = words[at] & !0xffff | words[other] & 0xffff,
            _ => words[at] = words[at] & !0xffff | self.below(128) as u32,
        }
    }
}

/// `WAVELIFT_FUZZ_COUNT` sets the number of mutants.
#[test]
fn mutants() {
    if !available() {
        return;
    }
    let count = std::env::var("WAVELIFT_FUZZ_COUNT").map_or(1500, |count| count.parse().unwrap());
    let seeds = SHADERS.map(|name| compile(name, &[if name == "skin.vert" { "-gV" } else { "-g0" }]));
    let (mut random, mut accepted) = (Random(1), 0);
    for case in 0..count {
        let mut words = seeds[case % seeds.len()].clone();
        (0..=random.below(3)).for_each(|_| random.mutate(&mut words));
        _ = (mirror_inputs(&words), prefix_names(&words, "p"));
        let Ok(traced) = instrument(&words, &Options { results: case % 2 == 0, ..OPTIONS }) else { continue };
        assert!(traced.words.len() < 1 << 21, "mutant {case} grew to {} words", traced.words.len());
        accepted += 1;

        let mut buffer: Vec<u32> = (0..HEADER_WORDS + 64).map(|_| random.below(8) as u32).collect();
        buffer[10] = traced.map.fingerprint;
        random.mutate(&mut buffer);
        _ = traced.map.decode(&buffer).map(|trace| trace.to_string());
    }
    assert!(accepted > count / 10 && accepted < count, "{accepted} of {count} mutants were accepted");
}
