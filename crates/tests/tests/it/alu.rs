//! Every ALU opcode on edge and random operands, with random modifiers, on Vulkan against the interpreter.

use std::fmt::Write;

use fastrand::Rng;
use wavelift::{Arch, WaveSize};
use wavelift_isa::{Family, Flags, Flow, Inst, Opcode, Operand, Row, Ty, decode};
use wavelift_run::{debug, interp};
use wavelift_tests::{Dispatch, with_device};

const GROUPS: usize = 32;
const LANES: usize = 32 * GROUPS;
/// The instructions of one shader. Without AVX-512, lavapipe takes time with the square of its stores and probes.
const BATCH: usize = 4;
/// A lane's operands: three pairs of words for each kind of number.
const WORDS: usize = 24;
/// The first register of the operands and of the result, and the SGPR of a mask that is read and one that is written.
const SOURCES: u32 = 8;
const RESULT: u32 = 40;
const MASK_IN: u32 = 34;
const MASK_OUT: u32 = 44;

const INTEGERS: &[u64] = &[
    0,
    1,
    2,
    15,
    16,
    31,
    32,
    33,
    63,
    64,
    0xff,
    0x7fff,
    0x8000,
    0xffff,
    0x7f_ffff,
    0x80_0000,
    0x7fff_ffff,
    0x8000_0000,
    0x8000_8000,
    0xffff_ffff,
];
const SINGLES: &[u64] = &[
    0,
    1,
    0x7f_ffff,
    0x80_0000,
    0x3f00_0000,
    0x3f7f_ffff,
    0x3f80_0000,
    0x3fc0_0000,
    0x4020_0000,
    0x437f_0000,
    0x477f_f000,
    0x4f00_0000,
    0x4f80_0000,
    0x7f7f_ffff,
    0x7f80_0000,
    0x7fc0_0000,
];
const HALVES: &[u64] = &[0, 1, 0x3ff, 0x400, 0x3800, 0x3bff, 0x3c00, 0x3e00, 0x4100, 0x7800, 0x7bff, 0x7c00, 0x7e00];
const DOUBLES: &[u64] = &[
    0,
    0x3fe << 52,
    0x3ff << 52,
    0x4004 << 48,
    0x41a3_77d3_96c9_7e4e,
    0x41e << 52,
    0x41f << 52,
    0x7fe << 52,
    0x7ff << 52,
    0x7ff8 << 48,
];

fn operands(rng: &mut Rng) -> Vec<u32> {
    let mut number = |edges: &[u64], bits: u32, usual: fn(f64) -> u64| {
        let sign = u64::from(rng.bool() && edges != INTEGERS) << (bits - 1);
        let (edge, plain) = (edges[rng.usize(..edges.len())], usual((rng.f64() * 16.0 - 8.0).exp2()));
        sign ^ [edge, plain, plain, if bits == 64 { plain } else { rng.u64(..1 << bits) }][rng.usize(..4)]
    };
    let pair = |index: usize| match index / 3 % 4 {
        0 => (0..2).fold(0, |pair, _| pair << 32 | number(INTEGERS, 32, |size| size as u64)),
        1 => (0..2).fold(0, |pair, _| pair << 32 | number(SINGLES, 32, |size| (size as f32).to_bits().into())),
        2 => {
            (0..4).fold(0, |pair, _| pair << 16 | number(HALVES, 16, |size| half::f16::from_f64(size).to_bits().into()))
        }
        _ => number(DOUBLES, 64, f64::to_bits),
    };
    (0..LANES * WORDS / 2).map(pair).flat_map(|pair| [pair as u32, (pair >> 32) as u32]).collect()
}

/// The register that holds numbers of the type of source `index`.
fn source(row: &Row, index: usize) -> u32 {
    let kind = match row.src[index] {
        Ty::No => return 0,
        Ty::Mask => return MASK_IN,
        Ty::F32 | Ty::Mix => 1,
        Ty::F16 | Ty::PkF16 => 2,
        Ty::F64 => 3,
        _ => 0,
    };
    let is_scalar = matches!(row.family, Family::Sop1 | Family::Sop2 | Family::Sopc | Family::Sopk);
    SOURCES + 6 * kind + 2 * index as u32 + if is_scalar { 0 } else { 256 }
}

/// The plain form of an opcode, then forms with modifiers. Some of them do not exist.
fn forms(op: Opcode, rng: &mut Rng) -> Vec<Vec<u32>> {
    let (row, literal) = (op.row(), rng.u32(..));
    let (code, [a, b, c]) = (u32::from(row.code), [0, 1, 2].map(|index| source(row, index)));
    let (short, long) = match row.family {
        Family::Sop2 => return vec![vec![2 << 30 | code << 23 | RESULT << 16 | b << 8 | a]],
        Family::Sop1 => return vec![vec![0xbe80_0000 | RESULT << 16 | code << 8 | a]],
        Family::Sopc => return vec![vec![0xbf00_0000 | code << 16 | b << 8 | a]],
        Family::Sopk => return vec![vec![0xb000_0000 | code << 23 | RESULT << 16 | literal & 0xffff]],
        Family::Vopc => (0x7c00_0000 | code << 17 | (b & 255) << 9, 0xd400_0000 | code << 16),
        Family::Vop2 => (code << 25 | RESULT << 17 | (b & 255) << 9, 0xd500_0000 | code << 16),
        Family::Vop1 => (0x7e00_0000 | RESULT << 17 | code << 9, 0xd580_0000 | code << 16),
        Family::Vop3 => (u32::MAX, 0xd400_0000 | code << 16),
        Family::Vop3p => (u32::MAX, 0xcc00_0000 | code << 16),
        _ => return Vec::new(),
    };
    let (floats, sources) =
        ((0..3).map(|index| u32::from(row.src[index].is_float()) << index).sum::<u32>(), a | b << 9 | c << 18);
    let mut any = |bits: u32| rng.u32(..) & bits;
    let (long, high) = match (row.dst, row.sdst) {
        (Ty::No, _) => (long | MASK_OUT, any(floats) << 8),
        (_, Ty::Mask) => (long | MASK_OUT << 8 | RESULT, 0),
        _ => (
            long | RESULT,
            any(floats) << 8 | if row.dst.is_16_bit() || row.family == Family::Vop3p { any(15) << 11 } else { 0 },
        ),
    };
    let omod = if row.dst.is_float() || row.family == Family::Vop3p { any(3) << 27 } else { 0 };
    let unused = if row.dst.is_float() { any(2) } else { any(!0) % 3 };
    // A part of a float is no number: only the selections that keep one whole are tried.
    let mut select = |ty: Ty| match ty {
        Ty::No => 0,
        Ty::F16 => 4 + any(1),
        _ if ty.is_float() => 6,
        _ => any(!0) % 7,
    };
    let selections = select(row.dst) << 8 | select(row.src[0]) << 16 | select(row.src[1]) << 24 | unused << 11;
    let selections = if row.family == Family::Vopc { selections & !0xff00 } else { selections };
    vec![
        if row.has(Flags::NO_VOP3) { vec![short | a, literal] } else { vec![long, sources] },
        vec![long | high | any(1) << 15, sources | omod | any(floats) << 29],
        vec![long | 1 << 15, sources],
        vec![short | 0xf9, a & 255 | selections | any(if floats == 0 { 1 << 19 } else { 3 << 20 })],
    ]
}

/// Whether `op` only computes. The others have tests of their own.
fn is_arithmetic(op: Opcode, inst: &Inst) -> bool {
    let moves = Flags::RELATIVE_DST.union(Flags::RELATIVE_SRC).union(Flags::SCALAR_DST).union(Flags::WRITES_SRC);
    let is_special = ["reg", "getpc", "lane", "waitcnt", "version"].iter().any(|part| op.name().contains(part));
    inst.op == op && inst.flow() == Flow::Next && !op.is_interp() && !op.row().has(moves) && !is_special
}

fn program(batch: &[Inst]) -> String {
    let mut text =
        format!("v_lshl_add_u32 v0, s8, 5, v0\nv_mul_u32_u24 v1, {}, v0\nv_lshlrev_b32 v0, 4, v0\n", 4 * WORDS);
    for first in (0..WORDS as u32).step_by(4) {
        let register = SOURCES + first;
        writeln!(text, "buffer_load_dwordx4 v[{register}:{}], v1, s[0:3], 0 offen offset:{}", register + 3, 4 * first)
            .unwrap();
    }
    (SOURCES..SOURCES + 6).for_each(|register| writeln!(text, "v_readfirstlane_b32 s{register}, v{register}").unwrap());
    for (index, inst) in batch.iter().enumerate() {
        let words: Vec<_> = inst.words[..inst.len.into()].iter().map(|word| format!("{word:#x}")).collect();
        let file = if inst.dst == Operand(RESULT as u16) { 's' } else { 'v' };
        let mask = if inst.sdst.is_none() { Operand::VCC_LO } else { inst.sdst }.display(1);
        let lines = [
            "v_mov_b32 v40, v14\nv_mov_b32 v41, v15\ns_mov_b64 s[40:41], s[12:13]",
            "v_cmp_lt_u32 vcc_lo, v9, v11\ns_mov_b32 s34, vcc_lo\ns_cmp_lt_u32 s9, s11",
            &format!(
                ".long {}\ns_mov_b32 s46, exec_lo\ns_mov_b32 s47, {mask}\ns_mov_b32 exec_lo, -1",
                words.join(", ")
            ),
            &format!("v_mov_b32 v40, {file}40\nv_mov_b32 v41, {file}41\nv_mov_b32 v42, src_scc"),
            "v_cndmask_b32 v43, 0, 1, s47\nv_cndmask_b32 v43, 2, v43, s46",
            &format!("s_mov_b32 s48, {}\nbuffer_store_dwordx4 v[40:43], v0, s[4:7], s48 offen\n", 16 * LANES * index),
        ];
        text += &lines.join("\n");
    }
    text + "s_endpgm\n"
}

fn check(arch: Arch, ieee_mode: bool, wanted: impl Fn(&Row) -> bool) {
    let (mut rng, mut instructions) = (Rng::with_seed(u64::from(ieee_mode)), Vec::new());
    for &op in Opcode::ALL.iter().filter(|op| op.row().exists_in(arch) && wanted(op.row())) {
        let decoded = forms(op, &mut rng).into_iter().filter_map(|words| decode(arch, WaveSize::Wave32, &words).ok());
        instructions.extend(decoded.filter(|inst| is_arithmetic(op, inst)));
    }
    assert!(!instructions.is_empty());
    let mut dispatch = Dispatch::new(WaveSize::Wave32);
    (dispatch.state.arch, dispatch.state.ieee_mode, dispatch.groups[0]) = (arch, ieee_mode, GROUPS as u32);
    dispatch.buffer("operands", &operands(&mut rng)).buffer("results", &vec![0; 4 * LANES * BATCH]);
    let failure = |batch: &[Inst]| {
        let capture = dispatch.assemble(&program(batch))?;
        match with_device(|device| debug::diff(device, &capture, &Default::default(), interp::STEP_LIMIT, |_| {}))? {
            Ok(debug::Verdict { culprit: Some(culprit), .. }) => Some(culprit.to_string()),
            Ok(verdict) => verdict.difference.map(|difference| format!("near {}: {difference}", batch[0].op)),
            Err(error) => Some(error.to_string()),
        }
    };
    let failures: Vec<_> = instructions.chunks(BATCH).filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn has_floats(row: &Row) -> bool {
    row.dst.is_float() || row.src[0].is_float()
}

#[test]
fn integers() {
    check(Arch::Gfx1030, false, |row| !has_floats(row) && row.family != Family::Vopc);
}

#[test]
fn floats() {
    check(Arch::Gfx1030, false, |row| has_floats(row) && row.family != Family::Vopc);
}

#[test]
fn comparisons() {
    check(Arch::Gfx1030, false, |row| row.family == Family::Vopc);
}

#[test]
fn minima_and_maxima_in_ieee_mode() {
    check(Arch::Gfx1030, true, |row| {
        has_floats(row) && ["min", "max", "med"].iter().any(|part| row.name.contains(part))
    });
}

#[test]
fn those_of_gfx1013_alone() {
    check(Arch::Gfx1013, false, |row| row.has(Flags::ONLY_GFX1013));
}
