//! Words to instructions, through tables that are indexed directly and built at compile time.
//!
//! Fields that an opcode does not use are ignored, as the hardware ignores them. Those that it uses are checked, so
//! that later stages can index register files without looking.

use crate::fields::{bit, bits};
use crate::{Arch, Class, Encoding, Family, Flags, Inst, Opcode, Operand, Row, Ty, WaveSize};

/// Why some words are not an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    /// The words end before the instruction does.
    #[error("the code ends inside an instruction")]
    Truncated,
    /// No instruction of either profile starts with this word.
    #[error("{0:#010x} is not an RDNA2 instruction")]
    Unknown(u32),
    /// The word is no instruction here, and has the form of one in the generation named.
    #[error("{0:#010x} is not an RDNA2 instruction: this looks like code for {1}")]
    OtherGeneration(u32, &'static str),
    /// The opcode belongs to the other profile.
    #[error("{0} exists only in {arch}", arch = if .0.row().exists_in(Arch::Gfx1030) { "gfx1030" } else { "gfx1013" })]
    OtherProfile(Opcode),
    /// A range of registers runs off its file or is not aligned.
    #[error("{0} names registers that are misaligned or run past the last one")]
    RegisterRange(Opcode),
    /// An operand's code is reserved, or not allowed in its place.
    #[error("{0} cannot take operand code {1}")]
    Operand(Opcode, u16),
    /// Another field has a value that is reserved or does not suit the opcode.
    #[error("{0} has an invalid {1}")]
    Field(Opcode, &'static str),
}

type Result<T = ()> = std::result::Result<T, DecodeError>;

/// Where each family's opcodes start in an index. Only VOP3 has more than 256, and it comes last.
const fn base(family: Family) -> usize {
    256 * if matches!(family, Family::Vop3) { Family::Exp as usize + 1 } else { family as usize }
}

type Index = [Option<Opcode>; base(Family::Vop3) + 1024];

const fn build_index(arch: Arch) -> Index {
    let mut index: Index = [None; _];
    let mut next = 0;
    while next < Opcode::ALL.len() {
        let op = Opcode::ALL[next];
        let row = op.row();
        next += 1;
        if !row.exists_in(arch) {
            continue;
        }
        assert!(index[base(row.family) + row.code as usize].replace(op).is_none(), "two opcodes share a number");
        let promoted = match row.family {
            _ if row.has(Flags::NO_VOP3) => continue,
            Family::Vopc => 0,
            Family::Vop2 => 0x100,
            Family::Vop1 => 0x180,
            Family::Vintrp => 0x200,
            _ => continue,
        };
        index[base(Family::Vop3) + promoted + row.code as usize] = Some(op);
    }
    index
}

static INDEX: [Index; 2] = [build_index(Arch::Gfx1030), build_index(Arch::Gfx1013)];

/// The format of an instruction and its opcode's number there.
#[inline(always)]
fn classify(w0: u32, w1: u32) -> Option<(Family, u32)> {
    Some(match w0 >> 23 {
        // Only a word of zeros is `v_illegal`.
        0x000..=0x003 if w0 != 0 => return None,
        0x000..=0x0f7 => (Family::Vop2, bits(w0, 25, 6)),
        0x0f8..=0x0fb => (Family::Vopc, bits(w0, 17, 8)),
        0x0fc..=0x0ff => (Family::Vop1, bits(w0, 9, 8)),
        0x100..=0x15f => (Family::Sop2, bits(w0, 23, 7)),
        0x160..=0x17c => (Family::Sopk, bits(w0, 23, 5)),
        0x17d => (Family::Sop1, bits(w0, 8, 8)),
        0x17e => (Family::Sopc, bits(w0, 16, 7)),
        0x17f => (Family::Sopp, bits(w0, 16, 7)),
        _ => match w0 >> 26 {
            0x32 => (Family::Vintrp, bits(w0, 16, 2)),
            0x33 if bits(w0, 23, 3) == 0 => (Family::Vop3p, bits(w0, 16, 7)),
            0x35 => (Family::Vop3, bits(w0, 16, 10)),
            0x36 => (Family::Ds, bits(w0, 18, 8)),
            0x37 => (*[Family::Flat, Family::Scratch, Family::Global].get(bits(w0, 14, 2) as usize)?, bits(w0, 18, 8)),
            0x38 => (Family::Mubuf, bits(w0, 18, 8)),
            0x3a => (Family::Mtbuf, bits(w0, 16, 3) | bits(w1, 21, 1) << 3),
            0x3c => (Family::Mimg, bits(w0, 18, 7) | bits(w0, 0, 1) << 7),
            0x3d => (Family::Smem, bits(w0, 18, 8)),
            0x3e => (Family::Exp, 0),
            _ => return None,
        },
    })
}

/// Recognises other generations by formats and opcodes that nearly all of their shaders use and RDNA2 leaves free.
#[cold]
fn unknown(word: u32) -> DecodeError {
    let generation = match word >> 16 {
        // Scalar loads.
        0xc000..=0xc3ff => "GCN",
        // Exports and VOP3 in one, buffers and images in the other.
        0xc400..=0xc7ff | 0xd000..=0xd3ff => "GCN or RDNA4",
        // `s_endpgm`, messages and barriers, then interpolation.
        0xbfb0..=0xbfbf | 0xcd00..=0xceff => "RDNA3 or later",
        // Waits, samples, then flat memory.
        0xbfc0..=0xbfc9 | 0xe400..=0xe7ff | 0xec00..=0xeeff => "RDNA4 or later",
        _ => return DecodeError::Unknown(word),
    };
    DecodeError::OtherGeneration(word, generation)
}

/// Decodes the instruction that `words` starts with. [`MAX_INST_WORDS`](crate::MAX_INST_WORDS) words are always enough.
pub fn decode(arch: Arch, wave: WaveSize, words: &[u32]) -> Result<Inst> {
    let mut inst = Inst::ILLEGAL;
    decode_into(arch, wave, words, &mut inst).map(|()| inst)
}

/// Like [`decode`], and quicker by a copy. After an error, `inst` means nothing.
pub fn decode_into(arch: Arch, wave: WaveSize, words: &[u32], inst: &mut Inst) -> Result {
    let (w0, w1) = (*words.first().ok_or(DecodeError::Truncated)?, words.get(1).copied().unwrap_or(0));
    let (format, code) = classify(w0, w1).ok_or_else(|| unknown(w0))?;
    let slot = base(format) + code as usize;
    let Some(op) = INDEX[arch as usize][slot] else {
        return Err(INDEX[1 - arch as usize][slot].map_or_else(|| unknown(w0), DecodeError::OtherProfile));
    };
    *inst = Inst { op, len: if w0 >> 26 > 0x32 { 2 } else { 1 }, words: [w0, w1, 0, 0, 0], ..Inst::ILLEGAL };
    // The commonest formats each get a copy, without the tests for the others.
    match format {
        Family::Vop1 => decode_as(Family::Vop1, wave, words, inst),
        Family::Vop2 => decode_as(Family::Vop2, wave, words, inst),
        Family::Vop3 => decode_as(Family::Vop3, wave, words, inst),
        Family::Sopp => decode_as(Family::Sopp, wave, words, inst),
        _ => decode_as(format, wave, words, inst),
    }
}

#[inline(always)]
fn decode_as(format: Family, wave: WaveSize, words: &[u32], inst: &mut Inst) -> Result {
    let (op, row) = (inst.op, inst.op.row());
    inst.read_operands(format, row);
    let checked = inst.check(format, row, wave);
    if format != Family::Sopk && inst.src.contains(&Operand::LITERAL) || op == Opcode::s_setreg_imm32_b32 {
        inst.literal = words.get(usize::from(inst.len)).copied().unwrap_or(0);
        inst.len += 1;
    }
    let len = usize::from(inst.len);
    if len > words.len() {
        return Err(DecodeError::Truncated);
    }
    match len {
        1 => inst.words[1] = 0,
        2 => {}
        3 => inst.words[2] = words[2],
        _ => inst.words[2..len].copy_from_slice(&words[2..len]),
    }
    checked
}

const fn field(word: u32, low: u32, width: u32) -> Operand {
    Operand(bits(word, low, width) as u16)
}

const fn vgpr(word: u32, low: u32) -> Operand {
    Operand::vgpr((word >> low) as u8)
}

/// A descriptor's field counts SGPRs in fours.
const fn descriptor(word: u32, low: u32) -> Operand {
    Operand(4 * bits(word, low, 5) as u16)
}

const fn only_if(present: bool, operand: Operand) -> Operand {
    if present { operand } else { Operand::NONE }
}

impl Inst {
    /// What a word of zeros decodes to.
    pub const ILLEGAL: Self = Self {
        op: Opcode::v_illegal,
        len: 1,
        encoding: Encoding::Native,
        dst: Operand::NONE,
        sdst: Operand::NONE,
        src: [Operand::NONE; 4],
        literal: 0,
        words: [0; _],
    };

    /// Fills in every operand that the format has, then keeps those that the opcode uses.
    #[inline(always)]
    fn read_operands(&mut self, format: Family, row: &Row) {
        const NONE: Operand = Operand::NONE;
        let [w0, w1, ..] = self.words;
        let atomic = matches!(row.class, Class::Atomic(..) | Class::ImageAtomic(_));
        (self.dst, self.src) = match format {
            Family::Sop1 | Family::Sop2 | Family::Sopc => {
                (field(w0, 16, 7), [field(w0, 0, 8), field(w0, 8, 8), NONE, NONE])
            }
            Family::Sopk => self.read_sopk(row),
            Family::Sopp => return,
            Family::Vop1 | Family::Vop2 | Family::Vopc => self.read_short_vector(format, row),
            Family::Vop3 | Family::Vop3p => self.read_long_vector(format, row),
            Family::Vintrp => (vgpr(w0, 18), [vgpr(w0, 0), NONE, NONE, NONE]),
            Family::Smem => {
                let (data, base) = (field(w0, 6, 7), Operand(2 * bits(w0, 0, 6) as u16));
                (only_if(!atomic || self.smem().cache.glc, data), [NONE, data, base, field(w1, 25, 7)])
            }
            Family::Ds => (vgpr(w1, 24), [vgpr(w1, 0), vgpr(w1, 8), vgpr(w1, 16), NONE]),
            Family::Mubuf | Family::Mtbuf => {
                let buffer = self.buffer();
                let returns = if atomic { buffer.cache.glc } else { !buffer.lds };
                let address = only_if(buffer.idxen || buffer.offen, vgpr(w1, 0));
                (only_if(returns, vgpr(w1, 8)), [address, vgpr(w1, 8), descriptor(w1, 16), field(w1, 24, 8)])
            }
            Family::Mimg => {
                self.len += bits(w0, 1, 2) as u8;
                let dst = only_if(!atomic || self.image().cache.glc, vgpr(w1, 8));
                (dst, [vgpr(w1, 0), vgpr(w1, 8), descriptor(w1, 16), descriptor(w1, 21)])
            }
            Family::Flat | Family::Global | Family::Scratch => {
                let (flat, saddr) = (self.flat(), field(w1, 16, 7));
                let returns = if atomic { flat.cache.glc } else { !flat.lds };
                // Scratch takes one address or the other; EXEC_HI in place of NULL means neither.
                let address = only_if(format != Family::Scratch || saddr == Operand::NULL, vgpr(w1, 0));
                let saddr = only_if(saddr != Operand::NULL && saddr != Operand::EXEC_HI, saddr);
                (only_if(returns, vgpr(w1, 24)), [address, vgpr(w1, 8), saddr, NONE])
            }
            Family::Exp => {
                let export = self.export();
                let channels = if export.compressed { [3, 12, 0, 0] } else { [1, 2, 4, 8] };
                (NONE, std::array::from_fn(|i| only_if(export.enable & channels[i] != 0, vgpr(w1, 8 * i as u32))))
            }
        };
        if row.has(Flags::ACCUMULATES) {
            self.src[if row.family == Family::Vintrp { 1 } else { 2 }] = self.dst;
        }
        self.dst = only_if(row.dst != Ty::No, self.dst);
        self.sdst = only_if(row.sdst != Ty::No, if row.has(Flags::WRITES_EXEC) { Operand::EXEC_LO } else { self.sdst });
        self.src = std::array::from_fn(|index| only_if(row.src[index] != Ty::No, self.src[index]));
    }

    fn read_sopk(&mut self, row: &Row) -> (Operand, [Operand; 4]) {
        let register = field(self.words[0], 16, 7);
        self.literal = if row.src[0] == Ty::I32 { self.simm16() as u32 } else { bits(self.words[0], 0, 16) };
        let immediate = matches!(self.op, Opcode::s_movk_i32 | Opcode::s_cmovk_i32 | Opcode::s_setreg_imm32_b32);
        let first = if immediate { Operand::LITERAL } else { register };
        (register, [first, Operand::LITERAL, Operand::NONE, Operand::NONE])
    }

    /// VOP1, VOP2 and VOPC, with their SDWA and DPP forms.
    #[inline(always)]
    fn read_short_vector(&mut self, format: Family, row: &Row) -> (Operand, [Operand; 4]) {
        use Opcode::*;
        let [w0, w1, ..] = self.words;
        let mut src = [field(w0, 0, 9), vgpr(w0, 9), Operand::VCC_LO, Operand::NONE];
        self.sdst = Operand::VCC_LO;
        self.encoding = match src[0].0 {
            0xf9 => Encoding::Sdwa,
            0xfa => Encoding::Dpp16,
            0xe9 | 0xea => Encoding::Dpp8,
            _ => Encoding::Native,
        };
        if self.encoding != Encoding::Native {
            self.len = 2;
            src[0] = vgpr(w1, 0);
        }
        if self.encoding == Encoding::Sdwa {
            src[0].0 -= 256 * bits(w1, 23, 1) as u16;
            src[1].0 -= 256 * bits(w1, 31, 1) as u16;
            if format == Family::Vopc && bit(w1, 15) {
                self.sdst = field(w1, 8, 7);
            }
        }
        match self.op {
            v_fmamk_f32 | v_fmamk_f16 | v_madmk_f32 => (src[1], src[2]) = (Operand::LITERAL, src[1]),
            v_fmaak_f32 | v_fmaak_f16 | v_madak_f32 => src[2] = Operand::LITERAL,
            _ => {}
        }
        (if row.has(Flags::SCALAR_DST) { field(w0, 17, 8) } else { vgpr(w0, 17) }, src)
    }

    #[inline(always)]
    fn read_long_vector(&mut self, format: Family, row: &Row) -> (Operand, [Operand; 4]) {
        let [w0, w1, ..] = self.words;
        if format == Family::Vop3 {
            self.encoding = Encoding::Vop3;
        }
        self.sdst = if row.family == Family::Vopc { field(w0, 0, 8) } else { field(w0, 8, 7) };
        let sources = if self.op.is_interp() { w1 >> 9 } else { w1 };
        let src = [field(sources, 0, 9), field(sources, 9, 9), field(sources, 18, 9), Operand::VCC_LO];
        (if row.has(Flags::SCALAR_DST) { field(w0, 0, 8) } else { vgpr(w0, 0) }, src)
    }

    #[inline(always)]
    fn check(&self, format: Family, row: &Row, wave: WaveSize) -> Result {
        if format == Family::Sopp {
            return Ok(());
        } else if !self.plainly_valid(row) {
            self.check_operands(format, row, wave)?;
        }
        let scalars = match self.op {
            _ if format != Family::Vop3 => &[],
            Opcode::v_writelane_b32 => &self.src[..2],
            Opcode::v_readlane_b32 | Opcode::v_permlane16_b32 | Opcode::v_permlanex16_b32 => &self.src[1..],
            _ => &[],
        };
        if let Some(source) = scalars.iter().find(|&&source| source.is_vgpr() || source == Operand::LDS_DIRECT) {
            return Err(DecodeError::Operand(self.op, source.0));
        }
        self.invalid_field(format, row).map_or(Ok(()), |name| Err(DecodeError::Field(self.op, name)))
    }

    /// Most instructions have only single registers and constants, which need no check of their own.
    #[inline(always)]
    fn plainly_valid(&self, row: &Row) -> bool {
        let ordinary = |operand: Operand| !(209..240).contains(&operand.0) & !(249..256).contains(&operand.0);
        row.narrow
            & !row.has(Flags::SCALAR_DST.union(Flags::RELATIVE_SRC).union(Flags::WRITES_SRC))
            & self.src.into_iter().fold(true, |all, source| all & ordinary(source))
    }

    fn check_operands(&self, format: Family, row: &Row, wave: WaveSize) -> Result {
        for result in [self.dst, self.sdst] {
            if (128..256).contains(&result.0) {
                return Err(DecodeError::Operand(self.op, result.0));
            }
        }
        self.check_range(self.dst, self.dst_dwords())?;
        self.check_range(self.sdst, Ty::Mask.dwords(wave))?;
        for (index, source) in self.src.into_iter().enumerate() {
            if source.is_none() {
                continue;
            }
            let allowed = match source.0 {
                209..=234 | 249 | 250 => false,
                254 => index == 0 && self.words[0] >> 30 != 2,
                255 => {
                    !matches!(format, Family::Mubuf | Family::Mtbuf)
                        && matches!(self.encoding, Encoding::Native | Encoding::Vop3)
                }
                256.. => row.src[index] != Ty::Mask,
                _ => true,
            };
            if !allowed {
                return Err(DecodeError::Operand(self.op, source.0));
            }
            self.check_range(source, self.src_dwords(index, wave))?;
        }
        if row.has(Flags::RELATIVE_SRC.union(Flags::WRITES_SRC)) {
            let vector = self.dst.is_vgpr();
            if !(if vector { self.src[0].is_vgpr() } else { self.src[0].is_scalar() }) {
                return Err(DecodeError::Operand(self.op, self.src[0].0));
            }
        }
        Ok(())
    }

    /// Scalar ranges may run from the SGPRs into VCC, as ACO's do.
    #[inline(always)]
    fn check_range(&self, first: Operand, count: u16) -> Result {
        let valid = match first.0 {
            _ if count <= 1 || first == Operand::NULL => true,
            code @ ..128 => code + count <= 128 && code & if count > 2 { 3 } else { 1 } == 0,
            code @ 256..512 => code + count <= 512,
            _ => true,
        };
        if valid { Ok(()) } else { Err(DecodeError::RegisterRange(self.op)) }
    }

    #[inline(always)]
    fn invalid_field(&self, format: Family, row: &Row) -> Option<&'static str> {
        let w1 = self.words[1];
        match (self.encoding, format) {
            (Encoding::Sdwa | Encoding::Dpp16 | Encoding::Dpp8, _) if !row.takes_sdwa_or_dpp() => Some("encoding"),
            (Encoding::Sdwa, _) => {
                let reserved_result = self.dst.is_some() && (bits(w1, 8, 3) == 7 || bits(w1, 11, 2) == 3);
                let reserved_source = bits(w1, 16, 3) == 7 || self.src[1].is_some() && bits(w1, 24, 3) == 7;
                (reserved_result || reserved_source).then_some("SDWA selection")
            }
            (Encoding::Dpp16, _) => self.dpp().is_none().then_some("DPP control"),
            (_, Family::Mimg) => {
                let image = self.image();
                (image.nsa && image.address_dwords > 4 * self.len - 7).then_some("number of addresses")
            }
            (_, Family::Exp) => (!matches!(self.export().target, 0..=9 | 12..=16 | 20 | 32..)).then_some("target"),
            _ => (self.op == Opcode::v_interp_mov_f32 && self.interp().parameter > 2).then_some("parameter"),
        }
    }
}

impl Row {
    /// Both work on single VGPRs.
    fn takes_sdwa_or_dpp(&self) -> bool {
        let wide = [self.dst, self.src[0]].iter().any(|ty| ty.dwords(WaveSize::Wave32) > 1);
        !wide && !self.has(Flags::SCALAR_DST.union(Flags::WRITES_SRC))
    }
}
