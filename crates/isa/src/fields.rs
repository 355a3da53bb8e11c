//! The fields of an instruction that are not operands, read from its words when asked for.
//!
//! A family's accessor gives meaningless values for an instruction of another family.

use crate::{Class, Encoding, Family, Flags, Inst, Lod, Opcode, Operand};

/// `width` bits of `word`, from bit `low`.
pub(crate) const fn bits(word: u32, low: u32, width: u32) -> u32 {
    (word >> low) & ((1 << width) - 1)
}

pub(crate) const fn bit(word: u32, index: u32) -> bool {
    bits(word, index, 1) != 0
}

const fn small(word: u32, low: u32, width: u32) -> u8 {
    bits(word, low, width) as u8
}

const fn signed(word: u32, width: u32) -> i32 {
    (word << (32 - width)) as i32 >> (32 - width)
}

/// The modifiers of a vector ALU instruction in any encoding. In each set, bit `i` is for `src[i]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modifiers {
    /// Negate, after `abs`. In packed maths, the low half.
    pub neg: u8,
    /// Clear the sign. `v_fma_mix*` has it too.
    pub abs: u8,
    /// Packed maths: negate the high half.
    pub neg_hi: u8,
    /// Use the register's high half; bit 3 is for `dst`. In packed maths, for the low result.
    pub op_sel: u8,
    /// Packed maths: use the high half for the high result. `v_fma_mix*`: the source is a half.
    pub op_sel_hi: u8,
    /// Multiply the result by 1, 2, 4 or 0.5.
    pub omod: u8,
    /// Clamp a float result to 0..1, or saturate an integer.
    pub clamp: bool,
}

/// A part of a register that SDWA selects.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Select {
    Byte0,
    Byte1,
    Byte2,
    Byte3,
    Word0,
    Word1,
    Dword,
}

impl Select {
    /// The decoder refuses the reserved value 7.
    const fn from_field(word: u32, low: u32) -> Self {
        use Select::*;
        [Byte0, Byte1, Byte2, Byte3, Word0, Word1, Dword, Dword][bits(word, low, 3) as usize]
    }

    /// The lowest bit and the number of bits.
    pub const fn span(self) -> (u32, u32) {
        match self {
            Self::Word0 => (0, 16),
            Self::Word1 => (16, 16),
            Self::Dword => (0, 32),
            byte => (8 * byte as u32, 8),
        }
    }
}

/// What SDWA does with the rest of `dst`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unused {
    /// Zeros.
    Pad,
    /// The sign above, zeros below.
    Sext,
    /// The old value.
    Preserve,
}

/// The selections of an SDWA instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sdwa {
    /// The part of each source that is read.
    pub src_sel: [Select; 2],
    /// Whether each is sign-extended.
    pub sext: [bool; 2],
    /// The part of `dst` that is written.
    pub dst_sel: Select,
    /// The rest of `dst`.
    pub dst_unused: Unused,
}

/// Which lane supplies the first source of a DPP instruction. A row is 16 lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DppControl {
    /// Two bits for each lane of a quad.
    QuadPerm(u8),
    /// Lane `i + n` of the row, if there is one.
    RowShl(u8),
    /// Lane `i - n` of the row, if there is one.
    RowShr(u8),
    /// Lane `i - n` of the row, wrapping.
    RowRor(u8),
    /// Lane `15 - i` of the row.
    RowMirror,
    /// Lane `i ^ 7` of the row.
    RowHalfMirror,
    /// Lane `n` of the row.
    RowShare(u8),
    /// Lane `i ^ n` of the row.
    RowXmask(u8),
    /// DPP8: three bits for each lane of a group of 8.
    Dpp8(u32),
}

/// The fields of DPP16. DPP8 appears with full masks and `bound_ctrl` set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dpp {
    /// The lane to read.
    pub control: DppControl,
    /// The rows that are written.
    pub row_mask: u8,
    /// The groups of four lanes in each row that are written.
    pub bank_mask: u8,
    /// A missing or inactive source lane gives 0. Without this, the reading lane is not written.
    pub bound_ctrl: bool,
    /// Inactive lanes can be read.
    pub fetch_inactive: bool,
}

/// The cache policy of a memory instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cache {
    /// Globally coherent. In an atomic, it asks for the old value.
    pub glc: bool,
    /// Streaming.
    pub slc: bool,
    /// Coherent across the device.
    pub dlc: bool,
}

/// The fields of SMEM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Smem {
    /// Bytes, added to soffset.
    pub offset: i32,
    /// The cache policy.
    pub cache: Cache,
}

/// The fields of DS.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ds {
    /// Bytes, for a single access.
    pub offset: u16,
    /// Elements, for the first of a pair.
    pub offset0: u8,
    /// Elements, for the second of a pair.
    pub offset1: u8,
    /// GDS, not LDS.
    pub gds: bool,
}

/// The fields of MUBUF and MTBUF.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    /// Bytes.
    pub offset: u16,
    /// The last address VGPR is an offset.
    pub offen: bool,
    /// The first address VGPR is an index.
    pub idxen: bool,
    /// The load goes to LDS.
    pub lds: bool,
    /// A status follows the result.
    pub tfe: bool,
    /// MTBUF: the format that replaces the descriptor's.
    pub format: Option<u8>,
    /// The cache policy.
    pub cache: Cache,
}

/// The fields of FLAT, GLOBAL and SCRATCH.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flat {
    /// Bytes. Never negative in FLAT.
    pub offset: i32,
    /// The load goes to LDS.
    pub lds: bool,
    /// The cache policy.
    pub cache: Cache,
}

/// The shape of image that an instruction addresses.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dim {
    D1,
    D2,
    D3,
    Cube,
    D1Array,
    D2Array,
    D2Msaa,
    D2MsaaArray,
}

impl Dim {
    /// The number of coordinates, with face, layer and sample.
    pub const fn coordinates(self) -> u8 {
        [1, 2, 3, 3, 2, 3, 3, 4][self as usize]
    }

    /// The number of components in each of the two gradients.
    pub const fn gradient_components(self) -> u8 {
        [1, 2, 3, 2, 1, 2, 2, 2][self as usize]
    }
}

/// The fields of MIMG.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    /// The shape.
    pub dim: Dim,
    /// The components that are moved.
    pub dmask: u8,
    /// Coordinates count texels.
    pub unorm: bool,
    /// The descriptor has four dwords, not eight.
    pub r128: bool,
    /// A residency status follows the result.
    pub tfe: bool,
    /// A status that warns of the level follows the result.
    pub lwe: bool,
    /// Bias, coordinates and level have 16 bits.
    pub a16: bool,
    /// Data has 16 bits, two components a register.
    pub d16: bool,
    /// The addresses are scattered: see [`Inst::image_address`].
    pub nsa: bool,
    /// How many VGPRs hold offsets, bias, reference, gradients, coordinates and level, in that order.
    pub address_dwords: u8,
    /// How many VGPRs hold data, without the status.
    pub data_dwords: u8,
    /// The cache policy.
    pub cache: Cache,
}

/// The fields of EXP.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Export {
    /// 0-7 `mrt`, 8 `mrtz`, 9 `null`, 12-16 `pos`, 20 `prim`, 32-63 `param`.
    pub target: u8,
    /// The channels that are written.
    pub enable: u8,
    /// The first two sources hold two channels each.
    pub compressed: bool,
    /// The last export of its kind.
    pub done: bool,
    /// EXEC is the set of pixels that survive.
    pub valid_mask: bool,
}

/// The fields of `v_interp_*`, in VINTRP or VOP3.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interp {
    /// The attribute.
    pub attribute: u8,
    /// Its component.
    pub channel: u8,
    /// 16-bit forms: the attribute's high half.
    pub high: bool,
    /// `v_interp_mov_f32`: 0 is P10, 1 is P20, 2 is P0.
    pub parameter: u8,
}

impl Opcode {
    /// Whether this is one of `v_interp_*`.
    pub const fn is_interp(self) -> bool {
        matches!(self.row().family, Family::Vintrp)
            || matches!(self, Self::v_interp_p1ll_f16 | Self::v_interp_p1lv_f16 | Self::v_interp_p2_f16)
    }
}

impl Inst {
    /// The modifiers of a vector ALU instruction, and none for any other.
    #[inline(always)]
    pub fn modifiers(&self) -> Modifiers {
        let (row, [w0, w1, ..]) = (self.op.row(), self.words);
        let none = Modifiers::default();
        let pair = |first, second| small(w1, first, 1) | small(w1, second, 1) << 1;
        match self.encoding {
            Encoding::Vop3 => {
                // The attribute takes the first source's field, and a carry takes those of abs and op_sel.
                let skip = u32::from(self.op.is_interp());
                let low = if self.dst.is_some() && self.sdst.is_some() { 0 } else { w0 };
                Modifiers {
                    neg: small(w1, 29, 3) >> skip,
                    abs: small(low, 8, 3) >> skip,
                    op_sel: small(low, 11, 3) >> skip | small(low, 14, 1) << 3,
                    omod: small(w1, 27, 2),
                    clamp: bit(w0, 15),
                    ..none
                }
            }
            Encoding::Sdwa => {
                let result = if row.family == Family::Vopc { 0 } else { w1 };
                let (omod, clamp) = (small(result, 14, 2), bit(result, 13));
                Modifiers { neg: pair(20, 28), abs: pair(21, 29), omod, clamp, ..none }
            }
            Encoding::Dpp16 => Modifiers { neg: pair(20, 22), abs: pair(21, 23), ..self.implied_modifiers() },
            Encoding::Native if row.family == Family::Vop3p => {
                let second = small(w0, 8, 3);
                let (abs, neg_hi) = if row.src[0] == crate::Ty::Mix { (second, 0) } else { (0, second) };
                let (op_sel, op_sel_hi) = (small(w0, 11, 3), small(w1, 27, 2) | small(w0, 14, 1) << 2);
                Modifiers { neg: small(w1, 29, 3), abs, neg_hi, op_sel, op_sel_hi, omod: 0, clamp: bit(w0, 15) }
            }
            Encoding::Native | Encoding::Dpp8 => self.implied_modifiers(),
        }
    }

    /// Packed maths in VOP2 pairs high halves with high halves.
    fn implied_modifiers(&self) -> Modifiers {
        let packed = matches!(self.op, Opcode::v_pk_fmac_f16 | Opcode::v_dot2c_f32_f16);
        Modifiers { op_sel_hi: if packed { 7 } else { 0 }, ..Modifiers::default() }
    }

    /// The selections, if the instruction is SDWA.
    #[inline]
    pub fn sdwa(&self) -> Option<Sdwa> {
        let word = self.words[1];
        let compare = self.dst.is_none();
        (self.encoding == Encoding::Sdwa).then(|| Sdwa {
            src_sel: [Select::from_field(word, 16), Select::from_field(word, 24)],
            sext: [bit(word, 19), bit(word, 27)],
            dst_sel: if compare { Select::Dword } else { Select::from_field(word, 8) },
            dst_unused: match bits(word, 11, 2) {
                1 if !compare => Unused::Sext,
                2 if !compare => Unused::Preserve,
                _ => Unused::Pad,
            },
        })
    }

    /// The exchange of lanes, if the instruction is DPP16 or DPP8.
    #[inline]
    pub fn dpp(&self) -> Option<Dpp> {
        let word = self.words[1];
        match self.encoding {
            Encoding::Dpp8 => Some(Dpp {
                control: DppControl::Dpp8(word >> 8),
                row_mask: 0xf,
                bank_mask: 0xf,
                bound_ctrl: true,
                fetch_inactive: bit(self.words[0], 1),
            }),
            Encoding::Dpp16 => {
                let n = small(word, 8, 4);
                let control = match bits(word, 8, 9) {
                    0..=0xff => DppControl::QuadPerm(small(word, 8, 8)),
                    0x101..=0x10f => DppControl::RowShl(n),
                    0x111..=0x11f => DppControl::RowShr(n),
                    0x121..=0x12f => DppControl::RowRor(n),
                    0x140 => DppControl::RowMirror,
                    0x141 => DppControl::RowHalfMirror,
                    0x150..=0x15f => DppControl::RowShare(n),
                    0x160..=0x16f => DppControl::RowXmask(n),
                    _ => return None,
                };
                let (row_mask, bank_mask) = (small(word, 28, 4), small(word, 24, 4));
                Some(Dpp { control, row_mask, bank_mask, bound_ctrl: bit(word, 19), fetch_inactive: bit(word, 18) })
            }
            _ => None,
        }
    }

    /// The fields of SMEM.
    pub const fn smem(&self) -> Smem {
        let [w0, w1, ..] = self.words;
        Smem { offset: signed(w1, 21), cache: Cache { glc: bit(w0, 16), slc: false, dlc: bit(w0, 14) } }
    }

    /// The fields of DS.
    pub const fn ds(&self) -> Ds {
        let word = self.words[0];
        Ds { offset: word as u16, offset0: word as u8, offset1: small(word, 8, 8), gds: bit(word, 17) }
    }

    /// The fields of MUBUF and MTBUF.
    #[inline]
    pub fn buffer(&self) -> Buffer {
        let [w0, w1, ..] = self.words;
        let typed = self.op.row().family == Family::Mtbuf;
        Buffer {
            offset: bits(w0, 0, 12) as u16,
            offen: bit(w0, 12),
            idxen: bit(w0, 13),
            lds: !typed && bit(w0, 16),
            tfe: bit(w1, 23),
            format: typed.then_some(small(w0, 19, 7)),
            cache: Cache { glc: bit(w0, 14), slc: bit(w1, 22), dlc: bit(w0, 15) },
        }
    }

    /// The fields of FLAT, GLOBAL and SCRATCH.
    #[inline]
    pub fn flat(&self) -> Flat {
        let word = self.words[0];
        Flat {
            offset: if self.op.row().family == Family::Flat { bits(word, 0, 11) as i32 } else { signed(word, 12) },
            lds: bit(word, 13),
            cache: Cache { glc: bit(word, 16), slc: bit(word, 17), dlc: bit(word, 12) },
        }
    }

    /// The fields of MIMG.
    #[inline]
    pub fn image(&self) -> Image {
        use Dim::*;
        let [w0, w1, ..] = self.words;
        let dim = [D1, D2, D3, Cube, D1Array, D2Array, D2Msaa, D2MsaaArray][bits(w0, 3, 3) as usize];
        let (dmask, a16, d16) = (small(w0, 8, 4), bit(w1, 30), bit(w1, 31));
        let row = self.op.row();
        let four = matches!(row.class, Class::Gather(_)) || row.dst == crate::Ty::B128;
        let components = if four { 4 } else { dmask.count_ones().max(1) as u8 };
        Image {
            dim,
            dmask,
            unorm: bit(w0, 12),
            r128: bit(w0, 15),
            tfe: bit(w0, 16),
            lwe: bit(w0, 17),
            a16,
            d16,
            nsa: bits(w0, 1, 2) != 0,
            address_dwords: image_address_dwords(self.op, dim, a16),
            data_dwords: if d16 { components.div_ceil(2) } else { components },
            cache: Cache { glc: bit(w0, 13), slc: bit(w0, 25), dlc: bit(w0, 7) },
        }
    }

    /// The VGPR of an image instruction's address `index`, or NONE past the last.
    pub fn image_address(&self, index: u8) -> Operand {
        let image = self.image();
        if index >= image.address_dwords {
            Operand::NONE
        } else if image.nsa && index > 0 {
            let byte = usize::from(index - 1);
            Operand::vgpr(self.words[2 + byte / 4].to_le_bytes()[byte % 4])
        } else {
            self.src[0].offset(index.into())
        }
    }

    /// The fields of EXP.
    pub const fn export(&self) -> Export {
        let word = self.words[0];
        let (target, enable) = (small(word, 4, 6), small(word, 0, 4));
        Export { target, enable, compressed: bit(word, 10), done: bit(word, 11), valid_mask: bit(word, 12) }
    }

    /// The fields of `v_interp_*`.
    pub fn interp(&self) -> Interp {
        let [w0, w1, ..] = self.words;
        if self.encoding == Encoding::Vop3 {
            Interp {
                attribute: small(w1, 0, 6),
                channel: small(w1, 6, 2),
                high: bit(w1, 8),
                parameter: small(w1, 9, 8),
            }
        } else {
            Interp { attribute: small(w0, 10, 6), channel: small(w0, 8, 2), high: false, parameter: w0 as u8 }
        }
    }
}

fn image_address_dwords(op: Opcode, dim: Dim, a16: bool) -> u8 {
    match op {
        Opcode::image_get_resinfo => return 1,
        Opcode::image_bvh_intersect_ray => return if a16 { 8 } else { 11 },
        Opcode::image_bvh64_intersect_ray => return if a16 { 9 } else { 12 },
        _ => {}
    }
    let row = op.row();
    let lod = match row.class {
        Class::Sample(lod) | Class::Gather(lod) => lod,
        _ => Lod::Implicit,
    };
    let packed = |count: u8, halves: bool| if halves { count.div_ceil(2) } else { count };
    let leading = [row.has(Flags::TEXEL_OFFSET), lod == Lod::Bias, row.has(Flags::DEPTH_COMPARE)];
    let gradients = match lod {
        Lod::Gradients | Lod::CoarseGradients => 2 * packed(dim.gradient_components(), row.has(Flags::G16)),
        _ => 0,
    };
    let level = lod == Lod::Level || row.has(Flags::MIP.union(Flags::LOD_CLAMP));
    leading.map(u8::from).iter().sum::<u8>() + gradients + packed(dim.coordinates() + u8::from(level), a16)
}
