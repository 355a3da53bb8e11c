//! Programs whose blocks branch to each other at random, so that most are irreducible.

use wavelift_capture::Capture;
use wavelift_isa::Opcode::*;
use wavelift_isa::Operand;

use crate::program::{EXEC, Generator, MASKS, S_TEMP, VCC};

/// How many more branches may go backwards.
const FUEL: Operand = Operand(16);
const OTHER_TARGET: Operand = Operand(18);
const LAUNCHED: Operand = Operand(MASKS + 4);

/// The program with a random control-flow graph for `seed`.
pub fn random_graph(seed: u64) -> Capture {
    let mut g = Generator::new(seed);
    let blocks: Vec<_> = (0..g.rng.usize(2..14)).map(|_| g.code.label()).collect();
    let (done, masks) = (g.code.label(), g.one_in(2));
    g.unary(s_mov_b32, FUEL, 24);
    g.move_mask(LAUNCHED, EXEC);
    for (index, &block) in blocks.iter().enumerate() {
        g.code.place(block);
        (0..g.rng.u32(..3)).for_each(|_| g.statement());
        g.update_scalar();
        if masks {
            change_masks(&mut g);
        }
        let targets = [(); 2].map(|()| g.rng.usize(..blocks.len()));
        if targets.iter().any(|&target| target <= index) {
            g.alu(s_sub_u32, FUEL, FUEL, 1);
            g.code.branch(s_cbranch_scc1, done);
        }
        let [first, second] = targets.map(|target| blocks[target]);
        match g.rng.u32(..12) {
            0 => continue,
            1 if index > 1 => {
                g.epilogue();
                g.code.simple(s_endpgm);
            }
            2 => {
                g.code.address_of(S_TEMP, first);
                g.code.address_of(OTHER_TARGET, second);
                g.test_scalar();
                g.alu(s_cselect_b64, S_TEMP, S_TEMP, OTHER_TARGET);
                g.unary(s_setpc_b64, Operand(0), S_TEMP);
            }
            3..=6 if masks => {
                g.compare(v_cmp_lt_u32, VCC);
                let op = g.pick(&[s_cbranch_execz, s_cbranch_execnz, s_cbranch_vccz, s_cbranch_vccnz]);
                g.code.branch(op, first);
            }
            _ => {
                g.test_scalar();
                g.code.branch(s_cbranch_scc1, first);
            }
        }
        if g.one_in(2) {
            g.code.branch(s_branch, second);
        }
    }
    g.code.place(done);
    g.move_mask(EXEC, LAUNCHED);
    g.epilogue();
    g.code.simple(s_endpgm);
    g.finish()
}

fn change_masks(g: &mut Generator) {
    let saved = Operand(MASKS + g.pick(&[0, 2]));
    match g.rng.u32(..6) {
        0 | 1 => {
            g.compare(v_cmp_lt_u32, VCC);
            g.unary(g.wide([s_and_saveexec_b32, s_and_saveexec_b64]), saved, VCC);
        }
        2 => g.move_mask(EXEC, LAUNCHED),
        3 => {
            let op = g.pick(&[[s_or_b32, s_or_b64], [s_xor_b32, s_xor_b64], [s_andn2_b32, s_andn2_b64]]);
            let dst = g.pick(&[EXEC, saved]);
            g.alu(g.wide(op), dst, saved, EXEC);
        }
        _ => {}
    }
}
