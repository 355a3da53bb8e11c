use crate::shell::{Shell, has};

#[test]
fn shows_each_view_and_each_pass() {
    let shell = Shell::new();
    has(&shell.exits(0, "inspect hello").out, &["; disasm", "v_cmpx_ne_u32", "; facts", "; structure", "; ir"]);
    assert!(shell.exits(0, "inspect hello --show cfg").out.starts_with("digraph"));
    let ir = ["literal", "lift", "simplify", "plan", "lower"]
        .map(|pass| shell.exits(0, &format!("inspect hello --pass {pass}")).out);
    assert!(ir[0].len() > ir[2].len() && ir[3] != ir[4]);
    has(&shell.exits(1, "inspect hello --at 0x10004").err, &["no instruction", "0x10004"]);
}

/// The facts of `text` at its `s_endpgm`, which is `offset` bytes in.
fn facts(text: &str, offset: u64) -> Option<String> {
    let shell = Shell::new();
    shell.assemble("case", text)?;
    let out = shell.exits(0, &format!("inspect case --at {:#x}", wavelift_tests::CODE_ADDRESS + offset)).out;
    Some(out.split_whitespace().collect::<Vec<_>>().join(" ").replace("0001000000", "@"))
}

#[test]
fn a_register_is_constant_merged_or_unknown() {
    let text = "s_mov_b32 s4, 7
                s_mov_b32 s5, 1
                s_mov_b32 s6, s0
                s_cmp_eq_u32 s0, 0
                s_cbranch_scc1 end
                s_add_u32 s5, s4, 1
                s_mov_b32 s4, 7
           end: s_endpgm";
    let Some(facts) = facts(text, 28) else { return };
    has(&facts, &["s4 constant 0x7, from @00, @18", "s5 merged 0x1 or 0x8, from @04, @14", "s6 unknown, from @08"]);
    has(&facts, &["scc merged, from @0c, @14"]);
}

#[test]
fn a_change_that_takes_several_trips_round_a_loop_is_seen() {
    let text = "s_mov_b64 s[4:5], 0
                s_mov_b64 s[6:7], 0
          loop: s_mov_b32 s4, s5
                s_mov_b32 s5, s6
                s_mov_b32 s6, 9
                s_mov_b32 s8, s7
                s_sub_u32 s0, s0, 1
                s_cbranch_scc0 loop
                s_endpgm";
    let Some(facts) = facts(text, 32) else { return };
    has(&facts, &["s4 unknown 0x0 or 0x9, from @08", "s6 constant 0x9", "s8 constant 0x0, from @14"]);
}

#[test]
fn implicit_writes_define_vcc_and_exec() {
    let text = "s_mov_b64 vcc, 0
                v_cmp_eq_u32 vcc_lo, 3, v0
                s_and_saveexec_b32 s4, vcc_lo
                s_endpgm";
    let Some(facts) = facts(text, 12) else { return };
    has(
        &facts,
        &[
            "vcc_lo unknown, from @04",
            "vcc_hi constant 0x0, from @00",
            "exec_lo unknown, from @08",
            "scc unknown, from @08",
        ],
    );
}
