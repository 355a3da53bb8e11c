//! What a decoded instruction says about itself, which a round trip through text cannot show.

use wavelift_isa::{Arch, DecodeError, Flow, Inst, Listing, Opcode, Operand, Ty, WaveSize, decode};

use crate::llvm::Llvm;

const NONE: u16 = Operand::NONE.0;

/// Assembles and decodes the text of each case, for gfx1030 in wave64.
fn with_instructions<T>(cases: &[(&str, T)], check: impl Fn(&str, Inst, &T)) {
    for llvm in Llvm::all().into_iter().filter(|llvm| (llvm.arch, llvm.wave) == (Arch::Gfx1030, WaveSize::Wave64)) {
        let lines: Vec<_> = cases.iter().map(|case| case.0).collect();
        for (words, (text, expected)) in llvm.assemble(&lines).into_iter().zip(cases) {
            check(text, decode(llvm.arch, llvm.wave, &words.expect(text)).unwrap(), expected);
        }
    }
}

#[test]
fn writes_name_every_register() {
    let cases: &[(&str, &[(u16, u16)])] = &[
        ("s_add_u32 s4, s1, s2", &[(4, 1), (253, 1)]),
        ("s_mul_i32 null, s1, s2", &[]),
        ("s_cmpk_eq_u32 s4, 1", &[(253, 1)]),
        ("s_and_saveexec_b64 s[4:5], vcc", &[(4, 2), (253, 1), (126, 2)]),
        ("s_andn2_wrexec_b32 s4, s5", &[(4, 1), (253, 1), (126, 1)]),
        ("s_subvector_loop_begin s4, 1", &[(4, 1), (126, 2)]),
        ("s_movreld_b32 s100, s0", &[(100, 8)]),
        ("s_buffer_load_dwordx8 s[8:15], s[0:3], 0", &[(8, 8)]),
        ("v_cmp_lt_f32 vcc, v0, v1", &[(106, 2)]),
        ("v_cmp_lt_f32_sdwa s[4:5], v0, v1", &[(4, 2)]),
        ("v_cmpx_lt_f32_e64 v0, s1", &[(126, 2)]),
        ("v_mad_u64_u32 v[2:3], s[4:5], v0, v1, 0", &[(258, 2), (4, 2)]),
        ("v_readlane_b32 s7, v1, 3", &[(7, 1)]),
        ("v_swap_b32 v1, v9", &[(257, 1), (265, 1)]),
        ("v_swaprel_b32 v250, v254", &[(506, 6), (510, 2)]),
        ("ds_read2_b64 v[4:7], v0", &[(260, 4)]),
        ("ds_add_u32 v0, v1", &[]),
        ("buffer_load_dwordx2 v[4:6], off, s[0:3], 0 tfe", &[(260, 3)]),
        ("buffer_load_dword off, s[0:3], 0 lds", &[]),
        ("buffer_atomic_cmpswap v[4:5], off, s[0:3], 0 glc", &[(260, 1)]),
        ("global_atomic_add v[0:1], v2, off", &[]),
        ("global_atomic_add_x2 v[4:5], v[0:1], v[2:3], off glc", &[(260, 2)]),
        ("image_load v[4:5], v0, s[0:7] dmask:7 dim:1D d16", &[(260, 2)]),
        ("image_load v4, v0, s[0:7] dmask:1 dim:1D lwe", &[(260, 2)]),
        ("image_gather4 v[4:8], v[0:1], s[0:7], s[8:11] dmask:1 dim:2D tfe", &[(260, 5)]),
        ("image_store v4, v0, s[0:7] dmask:1 dim:1D glc", &[]),
    ];
    with_instructions(cases, |text, inst, expected| {
        let mut written = Vec::new();
        inst.writes(WaveSize::Wave64, |first, count| written.push((first, count)));
        assert_eq!(written, *expected, "{text}");
    });
}

#[test]
fn implicit_operands_are_filled_in() {
    let cases = [
        ("v_cndmask_b32 v0, s1, v2, vcc", ([1, 258, 106, NONE], 0)),
        ("v_fmac_f32_e64 v7, s1, 2", ([1, 130, 263, NONE], 0)),
        ("v_fmamk_f32 v0, v1, 0x1234, v2", ([257, 255, 258, NONE], 0x1234)),
        ("v_div_fmas_f32 v0, v1, v2, v3", ([257, 258, 259, 106], 0)),
        ("v_interp_p2_f32_e64 v7, v1, attr3.y", ([257, 263, NONE, NONE], 0)),
        ("s_addk_i32 s3, 0xfffe", ([3, 255, NONE, NONE], 0xffff_fffe)),
        ("s_cmpk_lt_u32 s3, 0xfffe", ([3, 255, NONE, NONE], 0xfffe)),
        ("scratch_store_dword off, v1, s2", ([NONE, 257, 2, NONE], 0)),
        ("scratch_load_dword v1, off, off offset:4", ([NONE; 4], 0)),
        ("exp mrt0 off, off, v5, v5 compr", ([NONE, 261, NONE, NONE], 0)),
    ];
    with_instructions(&cases, |text, inst, expected| {
        assert_eq!((inst.src.map(|source| source.0), inst.literal), *expected, "{text}");
    });
}

#[test]
fn control_flow() {
    let cases = [
        ("s_nop 3", Flow::Next),
        ("s_endpgm", Flow::End),
        ("s_branch -2", Flow::Jump { offset: -2 }),
        ("s_cbranch_execz 5", Flow::Branch { offset: 5 }),
        ("s_subvector_loop_end s0, -7", Flow::Branch { offset: -7 }),
        ("s_call_b64 s[0:1], 9", Flow::Call { offset: 9 }),
        ("s_swappc_b64 s[0:1], s[2:3]", Flow::CallIndirect),
        ("s_setpc_b64 s[0:1]", Flow::JumpIndirect),
    ];
    with_instructions(&cases, |text, inst, expected| assert_eq!(inst.flow(), *expected, "{text}"));
}

#[test]
fn constants_follow_the_type() {
    let inst = decode(Arch::Gfx1030, WaveSize::Wave32, &[0xbe80_03ff, 0xc000_0000]).unwrap();
    let (minus_one, one) = (Operand(193), Operand(242));
    let cases = [
        (one, Ty::F16, 0x3c00),
        (one, Ty::PkF16, 0x3c00),
        (one, Ty::B32, 1f32.to_bits().into()),
        (one, Ty::F64, 1f64.to_bits()),
        (minus_one, Ty::PkI16, 0xffff_ffff),
        (minus_one, Ty::B64, u64::MAX),
        (Operand::LITERAL, Ty::F64, (-2f64).to_bits()),
        (Operand::LITERAL, Ty::I64, 0xffff_ffff_c000_0000),
        (Operand::LITERAL, Ty::B64, 0xc000_0000),
    ];
    for (operand, ty, expected) in cases {
        assert_eq!(inst.constant(operand, ty), Some(expected), "{operand:?} as {ty:?}");
    }
    assert_eq!(inst.constant(Operand::SCC, Ty::B32), None);
}

#[test]
fn errors_name_their_cause() {
    let cases: [(&[u32], _); 8] = [
        (&[], DecodeError::Truncated),
        (&[0xbe80_03ff], DecodeError::Truncated),
        (&[0xffff_ffff], DecodeError::Unknown(0xffff_ffff)),
        (&[0xd541_0000, 0], DecodeError::OtherProfile(Opcode::v_mad_f32)),
        (&[0xc006_0002, 0], DecodeError::OtherGeneration(0xc006_0002, "GCN")),
        (&[0xbfb0_0000], DecodeError::OtherGeneration(0xbfb0_0000, "RDNA3 or later")),
        (&[0xd9d8_0000, 0xff00_0000], DecodeError::RegisterRange(Opcode::ds_read_b64)),
        (&[0xbe80_03d1], DecodeError::Operand(Opcode::s_mov_b32, 209)),
    ];
    for (words, expected) in cases {
        assert_eq!(decode(Arch::Gfx1030, WaveSize::Wave32, words), Err(expected));
    }
}

#[test]
fn a_listing_keeps_what_llvm_would_lose() {
    let words =
        [0xf428_1a00, 0xfa00_0000, 0xcc20_0000, 0x040a_02ff, 0x4049_0fdb, 0x7c02_02fa, 0xff01_1100, 0xbf82_fffd, !0];
    let text = Listing { arch: Arch::Gfx1030, wave: WaveSize::Wave32, address: 0x100, words: &words }.to_string();
    let lines: Vec<_> = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    let expected = [
        "s_buffer_load_dwordx4 s[104:107], s[0:3], 0x0 ; 000000000100: f4281a00 fa000000",
        "v_fma_mix_f32 v0, 0x40490fdb, v1, v2 ; 000000000108: cc200000 040a02ff 40490fdb",
        ".long 0x7c0202fa, 0xff011100 ; 000000000114: v_cmp_lt_f32_dpp vcc_lo, v0, v1 row_shr:1 row_mask:0xf bank_mask:0xf",
        "s_branch -3 ; 00000000011c: bf82fffd -> 000000000114",
        ".long 0xffffffff ; 000000000120: 0xffffffff is not an RDNA2 instruction",
    ];
    assert_eq!(lines, expected);
}
