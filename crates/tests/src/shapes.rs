//! Shaders of any length, in the shapes that strain a compiler.

use wavelift::WaveSize;
use wavelift_capture::Capture;

use crate::{Dispatch, bytes};

/// `v_add_nc_u32 vA, vB, vC` on the registers 1 to 8.
fn arithmetic(index: usize) -> u32 {
    let [a, b, c] = [0, 3, 6].map(|offset| 1 + (index + offset) as u32 % 8);
    0x4a00_0100 | a << 17 | c << 9 | b
}

fn branch(opcode: u32, words: isize) -> u32 {
    0xbf80_0000 | opcode << 16 | u32::from(i16::try_from(words).unwrap() as u16)
}

/// `v_cmp_lt_u32 vcc_lo, vA, vB`.
fn comparison(index: usize) -> u32 {
    0x7d82_0100 | arithmetic(index) & 0x1_feff
}

/// `s_and_saveexec_b32 s10, vcc_lo`, `s_mov_b32 exec_lo, s10`, `s_and_b32 exec_lo, exec_lo, vcc_lo`, and branches.
const SAVE: u32 = 0xbe8a_3c6a;
const RESTORE: u32 = 0xbefe_030a;
const NARROW: u32 = 0x877e_6a7e;
const ON_SCC: u32 = 5;
const IF_EMPTY: u32 = 8;
const UNLESS_EMPTY: u32 = 9;

/// A shape of shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// No branch.
    Straight,
    /// Divergent ifs, one after another.
    Ifs,
    /// Divergent loops, one after another.
    Loops,
    /// Divergent ifs inside each other, one for each ten instructions.
    NestedIfs,
    /// Likewise loops.
    NestedLoops,
    /// Scalar branches to anywhere near, which make irreducible cycles.
    Tangle,
    /// Stores through descriptors that all differ.
    Resources,
}

impl Shape {
    /// Every shape.
    pub const ALL: [Self; 7] =
        [Self::Straight, Self::Ifs, Self::Loops, Self::NestedIfs, Self::NestedLoops, Self::Tangle, Self::Resources];

    /// A dispatch of about this many instructions. The nested shapes have at most 30,000.
    pub fn capture(self, instructions: usize) -> Capture {
        // buffer_load_dwordx4 and buffer_store_dwordx4 of v[1:4] and v[5:8].
        let access = |opcode: u32| [opcode, 0x8000_0100, opcode | 16, 0x8000_0500];
        let (mut code, levels) = (access(0xe038_1000).to_vec(), instructions / 10);
        for level in 0..levels {
            let [a, b, c, d, e] = [0, 1, 2, 3, 4].map(|offset| arithmetic(5 * level + offset));
            let (test, inner) = (comparison(level), 10 * (levels - 1 - level) as isize);
            let anywhere = (level * 7919 % 41).clamp(20usize.saturating_sub(level), 19 + levels - level) as isize - 20;
            code.extend(match self {
                Self::Straight => (0..10).map(|offset| arithmetic(10 * level + offset)).collect(),
                Self::Ifs => vec![a, test, SAVE, branch(IF_EMPTY, 4), b, c, d, e, RESTORE, a],
                Self::Loops => vec![test, SAVE, a, b, c, d, test, NARROW, branch(UNLESS_EMPTY, -7), RESTORE],
                Self::NestedIfs => vec![a, b, test, NARROW, branch(IF_EMPTY, inner + 1), c],
                Self::NestedLoops => vec![a, b, c, d, e, a],
                // s_add_u32 s11, s11, s4 sets SCC.
                Self::Tangle => vec![a, b, c, d, e, a, b, c, 0x800b_040b, branch(ON_SCC, 10 * anywhere - 10)],
                // s_add_u32 s0, s0, s4 moves the buffer.
                Self::Resources => vec![a, b, c, d, e, a, b, c, 0x8000_0400, 0xe070_1000, 0x8000_0100],
            });
        }
        for level in (0..levels).rev() {
            let [a, b, c, d] = [0, 1, 2, 3].map(|offset| arithmetic(level + offset));
            code.extend(match self {
                Self::NestedIfs => vec![a, b, c, d],
                Self::NestedLoops => {
                    vec![a, comparison(level), NARROW, branch(UNLESS_EMPTY, -10 * (levels - level) as isize)]
                }
                _ => Vec::new(),
            });
        }
        code.extend([0xbefe_03c1].into_iter().chain(access(0xe078_1000)).chain([0xbf81_0000]));
        let mut dispatch = Dispatch::new(WaveSize::Wave32);
        dispatch.buffer("data", &[0; 64]).user_sgprs.push(16);
        dispatch.capture(bytes(&code))
    }
}
