//! Results that are worked out from the instruction set's definition, for each family of ALU opcodes.

use std::fmt::Write;

/// A row is `instructions | operands | results`. The operands go to `v1` on and to `s10` on, through memory so that
/// nothing folds. The results are `v8` and `v9`, which start as 0x11112222, or `s20` and `s21` after a scalar.
fn check(directives: &str, table: &str) {
    let (mut operands, mut results, mut code) = (Vec::new(), Vec::new(), String::new());
    for row in table.lines().map(str::trim).filter(|row| !row.is_empty()) {
        let [text, given, wanted] =
            row.rsplitn(3, " | ").collect::<Vec<_>>().try_into().map(|[c, b, a]: [&str; 3]| [a, b, c]).unwrap();
        for (index, operand) in given.split(',').enumerate() {
            let (vgpr, sgpr, offset) = (1 + index, 10 + index, 4 * operands.len());
            writeln!(code, "buffer_load_dword v{vgpr}, off, s[0:3], 0 offset:{offset}\ns_buffer_load_dword s{sgpr}, s[0:3], {offset}").unwrap();
            operands.push(operand);
        }
        writeln!(code, "v_mov_b32 v8, 0x11112222\nv_mov_b32 v9, v8\n{}", text.replace("; ", "\n")).unwrap();
        if text.starts_with("s_") {
            code += "v_mov_b32 v8, s20\nv_mov_b32 v9, s21\n";
        }
        for (index, result) in wanted.split(',').enumerate() {
            writeln!(code, "buffer_store_dword v{}, off, s[4:7], 0 offset:{}", 8 + index, 4 * results.len()).unwrap();
            results.push(result);
        }
    }
    let (count, operands, results) = (results.len(), operands.join(","), results.join(","));
    let buffers = format!(";! buffer operands = {operands}\n;! buffer results[{count}]\n;! expect results = {results}");
    wavelift_tests::check(&format!("{directives}\n{buffers}\n{code}"));
}

#[test]
fn scalars() {
    check(
        "",
        "
        s_add_u32 s20, s10, s11; s_cselect_b32 s21, 1, 0 | 0xffffffff, 2 | 1, 1
        s_add_i32 s20, s10, s11; s_cselect_b32 s21, 1, 0 | 0x7fffffff, 1 | 0x80000000, 1
        s_sub_u32 s20, s10, s11; s_subb_u32 s21, 5, 1 | 1, 2 | -1, 3
        s_absdiff_i32 s20, s10, s11 | 2, 5 | 3
        s_bfe_i32 s20, s10, s11 | 0xf00, 0x40008 | -1
        s_bfe_u64 s[20:21], s[10:11], s12 | 0xf0000000, 0xa, 0x8001c | 0xaf, 0
        s_bfm_b64 s[20:21], s10, s11 | 4, 30 | 0xc0000000, 3
        s_flbit_i32 s20, s10; s_flbit_i32_b32 s21, s11 | 0xffff0000, 0 | 16, -1
        s_ff0_i32_b32 s20, s10; s_bcnt0_i32_b32 s21, s10 | 0xff | 8, 24
        s_wqm_b32 s20, s10; s_quadmask_b32 s21, s10 | 0x10000420 | 0xf0000ff0, 0x86
        s_bitreplicate_b64_b32 s[20:21], s10 | 0x80000005 | 0x33, 0xc0000000
        s_pack_lh_b32_b16 s20, s10, s11; s_lshl3_add_u32 s21, s10, 1 | 0x10002, 0x30004 | 0x30002, 0x80011
        s_mul_hi_i32 s20, s10, s11; s_ashr_i32 s21, s10, 33 | -2, 3 | -1, -1
    ",
    );
}

#[test]
fn integers() {
    check(
        "",
        "
        v_bfe_i32 v8, v1, v2, v3 | 0x80, 4, 4 | -8
        v_bfe_u32 v8, v1, v2, v3 | 0xf0000000, 28, 40 | 15
        v_lshlrev_b32 v8, v1, v2 | 33, 3 | 6
        v_ashrrev_i64 v[8:9], v1, v[2:3] | 68, 0, 0x80000000 | 0, 0xf8000000
        v_mul_i32_i24 v8, v1, v2 | 0x12ffffff, 3 | -3
        v_mul_hi_u32_u24 v8, v1, v2 | 0xffffff, 0xffffff | 0xffff
        v_mad_i64_i32 v[8:9], vcc_lo, v1, v2, v[3:4] | -2, 3, 1, 0 | -5, -1
        v_add_co_u32 v8, vcc_lo, v1, v2; v_add_co_ci_u32 v9, vcc_lo, 0, v3, vcc_lo | -1, 2, 7 | 1, 8
        v_add_nc_i32 v8, v1, v2 clamp; v_sub_nc_u32 v9, v2, v1 clamp | 0x7fffffff, 1 | 0x7fffffff, 0
        v_alignbit_b32 v8, v1, v2, v3; v_alignbyte_b32 v9, v1, v2, 1 | 0xab, 0xcd000000, 36 | 0xbcd00000, 0xabcd0000
        v_perm_b32 v8, v1, v2, v3 | 0x80776655, 0x44332211, 0x0b0c0d04 | 0xff00ff55
        v_med3_i32 v8, v1, v2, v3; v_med3_u32 v9, v1, v2, v3 | -1, 5, 2 | 2, 5
        v_sad_u8 v8, v1, v2, 1; v_msad_u8 v9, v1, v2, 1 | 0x01020304, 0x04000301 | 9, 7
        v_lerp_u8 v8, v1, v2, v3 | 0x0101, 0x0202, 0x0100 | 0x0201
        v_ffbh_i32 v8, v1; v_ffbl_b32 v9, v2 | -2, 0 | 31, -1
        v_dot4_i32_i8 v8, v1, v2, 1; v_dot8_u32_u4 v9, v1, v2, 0 | 0xff02, 0x0304 | 6, 53
    ",
    );
}

#[test]
fn sixteen_bits_and_selections() {
    check("", "
        v_add_nc_u16 v8, v1, v2; v_add_nc_i16 v9, v1, v2 op_sel:[1,0,1] clamp | 0x7fffffff, 2 | 0x11110001, 0x7fff2222
        v_add_f16 v8, 1.0, v1 | 0x4000 | 0x11114200
        v_pk_add_f16 v8, v1, v2 neg_hi:[0,1] | 0x42003c00, 0x3c003c00 | 0x40004000
        v_pk_mul_lo_u16 v8, v1, v2 op_sel:[1,0] op_sel_hi:[0,1] | 0x20003, 0x50007 | 0xf000e
        v_pk_ashrrev_i16 v8, v1, v2 | 0x110001, 0x80000004 | 0xc0000002
        v_fma_mix_f32 v8, -abs(v1), v2, v3 op_sel:[1,0,0] op_sel_hi:[1,0,0] | 0xc0000000, 3.0, 1.0 | -5.0
        v_fma_mixhi_f16 v8, v1, v1, v1 | 2.0 | 0x46002222
        v_dot2_f32_f16 v8, v1, v2, 1.0 | 0x40003c00, 0x42004000 | 9.0
        v_mov_b32_sdwa v8, sext(v1) dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_1 | 0x8000 | 0xff802222
        v_add_nc_u32_sdwa v8, v1, v1 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT src0_sel:WORD_1 src1_sel:BYTE_0 | 0x7f0001 | 0xffff8000
    ");
}

#[test]
fn floats() {
    check("", "
        v_min_f32 v8, v1, v2; v_max_f32 v9, v2, v1 | 0x7fc00000, 2.0 | 2.0, 2.0
        v_med3_f32 v8, v1, v2, v3 | 0x7fc00000, 2.0, 1.0 | 1.0
        v_add_f32 v8, v1, v1 clamp; v_add_f32 v9, v2, v2 mul:4 | 0x7fc00000, 1.5 | 0, 12.0
        v_mul_legacy_f32 v8, v1, v2; v_fma_legacy_f32 v9, v1, v2, 1.0 | 0, 0x7f800000 | 0, 1.0
        v_fma_f32 v8, v1, v1, v2 | 0x3f800800, 0xbf801000 | 0x33800000
        v_mul_f32 v8, v1, v1; v_add_f32 v8, v8, v2 | 0x3f800800, 0xbf801000 | 0
        v_fract_f32 v8, v1; v_rndne_f32 v9, v2 | 0xb0000000, 2.5 | 0x3f7fffff, 2.0
        v_ldexp_f32 v8, v1, v2; v_ldexp_f32 v9, v1, v3 | 1.5, 3, 0x7fffffff | 12.0, 0x7f800000
        v_frexp_mant_f32 v8, v1; v_frexp_exp_i32_f32 v9, v1 | -12.0 | -0.75, 4
        v_cubeid_f32 v8, v1, v2, v3; v_cubema_f32 v9, v1, v2, v3 | 1.0, -3.0, 2.0 | 3.0, -6.0
        v_div_fixup_f32 v8, v1, v2, v3 | 7.0, 0, -1.0 | 0xff800000
        v_rndne_f64 v[8:9], v[1:2] | 0x00080000, 0x41f00000 | 0, 0x41f00000
        v_floor_f64 v[8:9], v[1:2] | 0x00080000, 0xc1f00000 | 0x00100000, 0xc1f00000
        v_ceil_f64 v[8:9], v[1:2] | 0x00000001, 0x41f00000 | 0x00100000, 0x41f00000
        v_ceil_f64 v[8:9], v[1:2] | 0, 0xbfe80000 | 0, 0x80000000
        v_trunc_f64 v[8:9], v[1:2] | 0x001c0000, 0xc1f00000 | 0x00100000, 0xc1f00000
        v_fract_f64 v[8:9], v[1:2] | 0x001c0000, 0x41f00000 | 0, 0x3fe80000
        v_add_f64 v[8:9], v[1:2], 1.0 | 1, 0x3ff00000 | 0, 0x40000000
        v_cmp_class_f32 vcc_lo, v1, v2; v_cndmask_b32 v8, 0, 1, vcc_lo | 0x80000001, 0x10 | 1
        v_cmp_nlt_f32 vcc_lo, v1, v1; v_cndmask_b32 v8, 0, 1, vcc_lo; v_cmp_lg_f32 vcc_lo, v1, v1; v_cndmask_b32 v9, 0, 1, vcc_lo | 0x7fc00000 | 1, 0
    ");
}

#[test]
fn conversions() {
    check(
        "",
        "
        v_cvt_i32_f32 v8, v1; v_cvt_u32_f32 v9, v1 | 0xff800000 | 0x80000000, 0
        v_cvt_i32_f32 v8, v1; v_cvt_u32_f32 v9, v2 | 0x7fc00000, 0x4f800000 | 0, -1
        v_cvt_flr_i32_f32 v8, v1; v_cvt_rpi_i32_f32 v9, v1 | -1.5 | -2, -1
        v_cvt_pkrtz_f16_f32 v8, v1, v2 | 0x3f801fff, 100000.0 | 0x7bff3c00
        v_cvt_f16_f32 v8, v1; v_cvt_f32_ubyte2 v9, v1 | 0x3f801001 | 0x11113c01, 128.0
        v_cvt_pknorm_i16_f32 v8, v1, v2; v_cvt_pknorm_u16_f32 v9, v1, v2 | -2.0, 1.0 | 0x7fff8001, 0xffff0000
        v_cvt_pk_i16_i32 v8, v1, v2; v_cvt_pk_u8_f32 v9, v3, 1, v9 | -40000, 5, 300.0 | 0x58000, 0x1111ff22
        v_cvt_f16_f32 v8, v1; v_cvt_f32_f16 v8, v8; v_cvt_pkrtz_f16_f32 v9, v1, v1; v_cvt_f32_f16 v9, v9 | 0x3f801001 | 0x3f802000, 1.0
        v_cvt_f32_f64 v8, v[1:2]; v_cvt_f64_f32 v[8:9], v8 | 1, 0x3ff00000 | 0, 0x3ff00000
        v_cvt_pkrtz_f16_f32 v8, v1, v2; v_cvt_pkrtz_f16_f32 v9, v3, v4 | 0x33ffffff, 0xb87fffff, 0xff800000, 0x80000001 | 0x83ff0001, 0x8000fc00
        v_add_f16 v8, v1, v2; v_cvt_f32_f16 v8, v8; v_cvt_f32_u32 v9, v3; v_cvt_u32_f32 v9, v9 | 0x3c00, 0x0400, 0x1000001 | 1.0, 0x1000000
        v_cvt_off_f32_i4 v8, v1; v_cvt_i32_f64 v9, v[2:3] | 8, 0, 0x41f00000 | -0.5, 0x7fffffff
    ",
    );
}

#[test]
fn multiply_adds_that_are_not_fused() {
    check(
        ";! arch gfx1013",
        "
        v_mad_f32 v8, v1, v1, v2 | 0x3f800800, 0xbf801000 | 0
        v_mov_b32 v8, v2; v_mac_f32 v8, v1, v1 | 0x3f800800, 0xbf801000 | 0
        v_mad_legacy_f32 v8, v1, v2, 2.0 | 0, 0x7fc00000 | 2.0
    ",
    );
}

#[test]
fn a_nan_passes_a_clamp_without_dx10_clamp() {
    check(
        ";! dx10_clamp 0",
        "v_add_f32 v8, v1, v1 clamp; v_cmp_u_f32 vcc_lo, v8, v8; v_cndmask_b32 v8, 0, 1, vcc_lo | 0x7fc00000 | 1",
    );
}
