//! The frame of a random wave program, and its straight-line statements.
//!
//! Every register that is read has been written in every lane, and lanes and waves race for no memory, so the result
//! is the same on any correct implementation.

use fastrand::Rng;
use wavelift_capture::{Capture, Memory, Region, Shader, Work};
use wavelift_isa::Opcode::{self, *};
use wavelift_isa::descriptor::BufferDescriptor;
use wavelift_isa::state::{ComputeState, Stage};
use wavelift_isa::{Operand, ShaderState, WaveSize};

use crate::assembler::{Assembler, Source};

pub(crate) const EXEC: Operand = Operand::EXEC_LO;
pub(crate) const VCC: Operand = Operand::VCC_LO;
/// Scratch registers, which hold nothing between statements.
pub(crate) const S_TEMP: Operand = Operand(8);
pub(crate) const V_TEMP: Operand = Operand::vgpr(8);
/// The lane's record in the output, and its word of LDS.
const RECORD: Operand = Operand::vgpr(1);
const LDS_SLOT: Operand = Operand::vgpr(9);
const SPILLS: Operand = Operand::vgpr(30);
/// The first of the SGPR pairs that hold masks.
pub(crate) const MASKS: u16 = 20;
/// The number of SGPRs from `MASKS` on that start as 0.
pub(crate) const MASK_REGISTERS: u16 = 32;

const RECORD_WORDS: u32 = 16;
const GROUPS: u32 = 2;
const CODE_ADDRESS: u64 = 0x1_0000_1000;
const OUT_ADDRESS: u64 = 0x2_0000_0000;

/// A program being generated.
pub(crate) struct Generator {
    pub code: Assembler,
    pub rng: Rng,
    pub wave: WaveSize,
    lanes: u32,
    /// Whether statements may write scalars, look at other lanes, and use LDS and barriers.
    pub scalars: bool,
    pub crossing: bool,
    sharing: bool,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let wave = if rng.bool() { WaveSize::Wave32 } else { WaveSize::Wave64 };
        let lanes = [1, 1, 2, 2, 3][rng.usize(..5)] * wave.lanes() - if rng.u32(..4) == 0 { rng.u32(1..24) } else { 0 };
        let (scalars, crossing, sharing) = (rng.u32(..3) == 0, rng.u32(..4) == 0, rng.u32(..5) == 0);
        let mut generator = Self { code: Assembler::default(), rng, wave, lanes, scalars, crossing, sharing };
        generator.prologue();
        generator
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())]
    }

    /// The one of two opcodes that is as wide as the wave.
    pub fn wide(&self, [narrow, wide]: [Opcode; 2]) -> Opcode {
        if self.wave == WaveSize::Wave64 { wide } else { narrow }
    }

    pub fn vector(&mut self) -> Operand {
        Operand::vgpr(self.rng.u8(2..8))
    }

    pub fn scalar(&mut self) -> Operand {
        Operand(self.rng.u16(10..14))
    }

    pub fn alu(&mut self, op: Opcode, dst: Operand, a: impl Into<Source>, b: impl Into<Source>) {
        self.code.alu(op, dst, &[a.into(), b.into()]);
    }

    pub fn unary(&mut self, op: Opcode, dst: Operand, a: impl Into<Source>) {
        self.code.alu(op, dst, &[a.into()]);
    }

    pub fn move_mask(&mut self, dst: Operand, source: impl Into<Source>) {
        self.unary(self.wide([s_mov_b32, s_mov_b64]), dst, source);
    }

    /// Fills the registers from the workgroup's id in `s4` and the wave's in `s5`, in all lanes, launched or not.
    fn prologue(&mut self) {
        self.unary(self.wide([s_or_saveexec_b32, s_or_saveexec_b64]), VCC, u32::MAX);
        self.alu(v_mbcnt_lo_u32_b32, V_TEMP, u32::MAX, 0);
        self.alu(v_mbcnt_hi_u32_b32, V_TEMP, u32::MAX, V_TEMP);
        self.alu(s_bfe_u32, Operand(5), Operand(5), 0x6_0006);
        self.code.alu(v_mad_u32_u24, V_TEMP, &[Operand(5).into(), self.wave.lanes().into(), V_TEMP.into()]);
        self.alu(v_lshlrev_b32, LDS_SLOT, 2, V_TEMP);
        self.code.alu(v_lshl_add_u32, V_TEMP, &[Operand(4).into(), 8.into(), V_TEMP.into()]);
        self.alu(v_mul_u32_u24, RECORD, 4 * RECORD_WORDS, V_TEMP);
        for index in (2..8).chain(10..20).chain([30]) {
            let (register, factor) = (Operand::vgpr(index), self.rng.u32(..) | 1);
            self.alu(v_mul_lo_u32, register, V_TEMP, factor);
            self.alu(v_lshrrev_b32, register, 9, register);
        }
        for index in 10..14 {
            let (factor, id) = (self.rng.u32(..) | 1, self.pick(&[4, 4, 5]));
            self.alu(s_add_u32, Operand(index), Operand(id), 1);
            self.alu(s_mul_i32, Operand(index), Operand(index), factor);
        }
        for index in (MASKS..MASKS + MASK_REGISTERS).step_by(2) {
            self.unary(s_mov_b64, Operand(index), 0);
        }
        if self.sharing && self.lanes.is_multiple_of(self.wave.lanes()) {
            self.code.lds(ds_write_b32, Operand::V0, LDS_SLOT, V_TEMP);
        } else {
            self.sharing = false;
        }
        self.move_mask(EXEC, VCC);
    }

    /// Puts the active lanes in which some bits of a random register are small in `dst`.
    pub fn compare(&mut self, op: Opcode, dst: Operand) {
        let (value, offset) = (if self.one_in(8) { self.scalar() } else { self.vector() }, self.rng.u32(..12));
        self.code.alu(v_bfe_u32, V_TEMP, &[value.into(), offset.into(), 6.into()]);
        let threshold = self.pick(&[0, 1, 1, 2, 16, 32, 32, 48, 63, 64]);
        self.alu(op, dst, V_TEMP, threshold);
    }

    /// Sets SCC from a random scalar.
    pub fn test_scalar(&mut self) {
        let (value, bit) = (self.scalar(), self.rng.u32(..20));
        self.alu(s_bitcmp1_b32, Operand(0), value, bit);
    }

    pub fn update_scalar(&mut self) {
        let (dst, other, op) = (self.scalar(), self.scalar(), self.pick(&[s_add_u32, s_xor_b32, s_sub_u32]));
        self.alu(op, dst, dst, other);
        let number = self.rng.u32(..) | 1;
        self.alu(s_mul_i32, dst, dst, number);
    }

    pub fn store(&mut self, value: Operand, word: u32) {
        self.code.buffer(buffer_store_dword, value, RECORD, 4 * word);
    }

    pub fn statement(&mut self) {
        let (dst, a, b) = (self.vector(), self.vector(), self.vector());
        match self.rng.u32(..16) {
            0 | 1 if self.scalars => self.update_scalar(),
            2..=4 if self.crossing => self.cross_lanes(dst, a),
            5 | 6 if self.sharing => self.share(dst),
            7 => {
                let word = self.rng.u32(10..RECORD_WORDS - 1);
                self.store(a, word);
            }
            8 => self.code.buffer(buffer_atomic_add, a, RECORD, 4 * (RECORD_WORDS - 1)),
            9 => {
                self.compare(v_cmp_lt_u32, VCC);
                self.code.alu(v_cndmask_b32, dst, &[a.into(), b.into(), VCC.into()]);
            }
            10 | 11 => {
                let scalar = self.scalar();
                if self.one_in(3) { self.unary(v_mov_b32, dst, scalar) } else { self.alu(v_xor_b32, dst, scalar, a) }
            }
            12 if self.one_in(2) => self.spill(),
            13 if self.one_in(3) => {
                // The same throughout the dispatch, wherever it is computed.
                let (scalar, number) = (self.scalar(), self.rng.u32(..) | 1);
                self.alu(s_mul_i32, scalar, Operand(2), number);
            }
            _ => {
                let number = self.rng.u32(3..1 << 24) | 1;
                self.code.alu(v_mad_u32_u24, dst, &[a.into(), number.into(), b.into()]);
            }
        }
    }

    fn spill(&mut self) {
        let (scalar, lane) = (self.scalar(), self.pick(&[0, 7, 31]));
        self.alu(v_writelane_b32, SPILLS, scalar, lane);
        if self.scalars || self.crossing {
            let (dst, lane) = (self.scalar(), if self.crossing { self.pick(&[0, 7, 19, 31]) } else { lane });
            self.alu(v_readlane_b32, dst, SPILLS, lane);
        }
    }

    fn cross_lanes(&mut self, dst: Operand, source: Operand) {
        let (scalar, other, mask) =
            (self.scalar(), self.scalar(), self.pick(&[EXEC, Operand(MASKS), Operand(MASKS + 2)]));
        match self.rng.u32(..9) {
            0 => self.unary(v_readfirstlane_b32, scalar, source),
            1 => self.alu(v_readlane_b32, scalar, source, other),
            2 => self.unary(self.wide([s_bcnt1_i32_b32, s_bcnt1_i32_b64]), scalar, mask),
            3 => self.alu(v_mbcnt_lo_u32_b32, dst, mask, source),
            4 => self.alu(s_xor_b32, scalar, scalar, mask),
            5 => self.code.alu(v_cndmask_b32, dst, &[dst.into(), source.into(), Operand(10).into()]),
            6 => {
                let pattern = self.pick(&[0xb1, 0x1b, 0x101, 0x113, 0x125, 0x140, 0x141, 0x153, 0x169]);
                let controls = self.rng.u32(..) & 0xc00 | self.pick(&[0xff, 0xff, 0xa5]) << 16 | pattern;
                self.code.dpp(v_add_nc_u32, dst, [source, dst], controls);
            }
            7 => self.code.lds(ds_bpermute_b32, dst, dst, source),
            _ => {
                self.unary(self.wide([s_or_saveexec_b32, s_or_saveexec_b64]), S_TEMP, u32::MAX);
                self.alu(v_add_nc_u32, dst, dst, source);
                self.move_mask(EXEC, S_TEMP);
            }
        }
    }

    /// Writes the lane's word of LDS, or reads another's: in the same wave, or in any between two barriers.
    fn share(&mut self, value: Operand) {
        let across_waves = self.lanes == 2 * self.wave.lanes() && self.one_in(3);
        if self.one_in(2) {
            return self.code.lds(ds_write_b32, Operand::V0, LDS_SLOT, value);
        }
        let other = self.rng.u32(..if across_waves { self.lanes } else { self.wave.lanes() });
        self.alu(v_xor_b32, V_TEMP, 4 * other, LDS_SLOT);
        let barriers = usize::from(across_waves);
        (0..barriers).for_each(|_| self.code.simple(s_barrier));
        self.code.lds(ds_read_b32, value, V_TEMP, Operand::V0);
        (0..barriers).for_each(|_| self.code.simple(s_barrier));
    }

    /// Stores some of the registers, so that the others are dead.
    pub fn epilogue(&mut self) {
        for index in 0..10 {
            if index < 6 && !self.one_in(4) {
                self.store(Operand::vgpr(2 + index), index.into());
            } else if index >= 6 && self.one_in(3) {
                self.unary(v_mov_b32, V_TEMP, Operand(4 + u16::from(index)));
                self.store(V_TEMP, index.into());
            }
        }
    }

    pub fn finish(self) -> Capture {
        let out_bytes = GROUPS * 256 * RECORD_WORDS * 4;
        let code = self.code.finish().into_iter().flat_map(u32::to_le_bytes).collect();
        let regions =
            vec![Region::new("code", CODE_ADDRESS, code), Region::new("out", OUT_ADDRESS, vec![0; out_bytes as usize])];
        let mut compute = ComputeState::new([self.lanes as u16, 1, 1]);
        (compute.workgroup_id, compute.workgroup_info) = ([true, false, false], true);
        compute.lds_bytes = if self.sharing { 4 * self.lanes } else { 0 };
        let state = ShaderState { user_sgpr_count: 4, ..ShaderState::new(self.wave, Stage::Compute(compute)) };
        let user_sgprs = BufferDescriptor::raw(OUT_ADDRESS, out_bytes).0.to_vec();
        let shader = Shader { address: CODE_ADDRESS, state, user_sgprs };
        let memory = Memory::new(regions).expect("the regions do not overlap");
        Capture { memory, work: Work::Dispatch { shader, groups: [GROUPS, 1, 1] } }
    }
}
