//! What the table records about an opcode.

use crate::table::{Opcode, ROWS};
use crate::{Arch, WaveSize};

impl Opcode {
    /// The opcode's row of the table.
    #[inline]
    pub const fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    /// The mnemonic, without an encoding's suffix.
    pub const fn name(self) -> &'static str {
        self.row().name
    }
}

impl std::fmt::Display for Opcode {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.name())
    }
}

/// One opcode's facts.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    /// The mnemonic.
    pub name: &'static str,
    /// The opcode's shortest encoding.
    pub family: Family,
    /// Its number in that encoding.
    pub code: u16,
    /// The types of [`Inst::src`](crate::Inst::src).
    pub src: [Ty; 4],
    /// The type of [`Inst::dst`](crate::Inst::dst).
    pub dst: Ty,
    /// The type of [`Inst::sdst`](crate::Inst::sdst): [`Ty::Mask`] or [`Ty::No`].
    pub sdst: Ty,
    /// Implicit operands, profile and variant.
    pub flags: Flags,
    /// What it does, where it belongs to a regular group.
    pub class: Class,
    /// Every operand is one register, whatever the wave's size and the instruction's fields.
    pub(crate) narrow: bool,
}

impl Row {
    pub(crate) const fn new(name: &'static str, family: Family, code: u16, sources: &[Ty], results: &[Ty]) -> Self {
        let mut src = [Ty::No; 4];
        src.split_at_mut(sources.len()).0.copy_from_slice(sources);
        let (dst, sdst) = match *results {
            [] => (Ty::No, Ty::No),
            [Ty::Mask] => (Ty::No, Ty::Mask),
            [dst] => (dst, Ty::No),
            [dst, sdst, ..] => (dst, sdst),
        };
        let narrow = all_narrow(sources) && all_narrow(results);
        Self { name, family, code, src, dst, sdst, flags: Flags(0), class: Class::Other, narrow }
    }

    pub(crate) const fn with_flag(self, flag: Flags) -> Self {
        Self { flags: self.flags.union(flag), ..self }
    }

    pub(crate) const fn with_class(self, class: Class) -> Self {
        Self { class, ..self }
    }

    /// Whether the opcode has any of `flags`.
    #[inline]
    pub const fn has(&self, flags: Flags) -> bool {
        self.flags.0 & flags.0 != 0
    }

    /// Whether the opcode exists in `arch`.
    pub const fn exists_in(&self, arch: Arch) -> bool {
        !self.has(match arch {
            Arch::Gfx1030 => Flags::ONLY_GFX1013,
            Arch::Gfx1013 => Flags::ONLY_GFX1030,
        })
    }
}

const fn all_narrow(types: &[Ty]) -> bool {
    match types {
        [] => true,
        [ty, rest @ ..] => !matches!(ty, Ty::Var) && ty.dwords(WaveSize::Wave64) <= 1 && all_narrow(rest),
    }
}

/// An instruction format, named as in AMD's manual.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Family {
    Sop1,
    Sop2,
    Sopk,
    Sopc,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3p,
    Vintrp,
    Ds,
    Mubuf,
    Mtbuf,
    Mimg,
    Flat,
    Global,
    Scratch,
    Exp,
}

/// The type of an operand: bits, signed, unsigned or float, and its width.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    /// There is no such operand.
    No,
    I16,
    U16,
    F16,
    PkI16,
    PkU16,
    PkF16,
    /// A source of `v_fma_mix*`: F16 where its `op_sel_hi` bit is set, else F32.
    Mix,
    B32,
    I32,
    U32,
    F32,
    /// VGPRs whose number the instruction's fields decide.
    Var,
    /// A bit for each lane: one SGPR in wave32, a pair in wave64.
    Mask,
    B64,
    I64,
    U64,
    F64,
    B96,
    B128,
    B256,
    B512,
}

impl Ty {
    /// How many registers the operand takes. [`Ty::Var`] gives its least, 1.
    #[inline]
    pub const fn dwords(self, wave: WaveSize) -> u16 {
        match self {
            Self::No => 0,
            Self::Mask => wave.lanes() as u16 / 32,
            Self::B64 | Self::I64 | Self::U64 | Self::F64 => 2,
            Self::B96 => 3,
            Self::B128 => 4,
            Self::B256 => 8,
            Self::B512 => 16,
            _ => 1,
        }
    }

    /// Whether the value is one float or a pair of them.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::PkF16 | Self::Mix | Self::F32 | Self::F64)
    }

    /// Whether the value is one signed integer or a pair of them.
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I16 | Self::PkI16 | Self::I32 | Self::I64)
    }

    /// Whether the value is half of a register.
    pub const fn is_16_bit(self) -> bool {
        matches!(self, Self::I16 | Self::U16 | Self::F16)
    }
}

/// Yes-or-no facts about an opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flags(u32);

impl Flags {
    /// Reads SCC.
    pub const READS_SCC: Self = Self(1 << 0);
    /// Writes SCC.
    pub const WRITES_SCC: Self = Self(1 << 1);
    /// Reads VCC in every encoding. Where VOP3 can name another register, the mask is an ordinary operand.
    pub const READS_VCC: Self = Self(1 << 2);
    /// Reads EXEC as a value, beyond the masking of a vector instruction.
    pub const READS_EXEC: Self = Self(1 << 3);
    /// Writes EXEC.
    pub const WRITES_EXEC: Self = Self(1 << 4);
    /// Reads M0. So does any instruction with its `gds` or `lds` bit set.
    pub const READS_M0: Self = Self(1 << 5);
    /// The old value of `dst` is an input, or partly survives.
    pub const READS_DST: Self = Self(1 << 6);
    /// The last source is `dst` itself.
    pub const ACCUMULATES: Self = Self(1 << 7);
    /// Also writes its first source.
    pub const WRITES_SRC: Self = Self(1 << 8);
    /// M0 is added to the number of `dst`.
    pub const RELATIVE_DST: Self = Self(1 << 9);
    /// M0 is added to the number of the first source.
    pub const RELATIVE_SRC: Self = Self(1 << 10);
    /// A vector instruction whose `dst` is a scalar register.
    pub const SCALAR_DST: Self = Self(1 << 11);
    /// A VOP1 or VOP2 opcode with no VOP3 form.
    pub const NO_VOP3: Self = Self(1 << 12);
    /// Not in gfx1013.
    pub const ONLY_GFX1030: Self = Self(1 << 13);
    /// Not in gfx1030.
    pub const ONLY_GFX1013: Self = Self(1 << 14);
    /// DS: two accesses, at `offset0` and `offset1` elements.
    pub const PAIR: Self = Self(1 << 15);
    /// DS: the offsets of a pair count 64 elements.
    pub const STRIDE_64: Self = Self(1 << 16);
    /// DS: the data is read from a second address in LDS.
    pub const SRC2: Self = Self(1 << 17);
    /// Four times the lane's index takes the place of an address VGPR.
    pub const ADD_TID: Self = Self(1 << 18);
    /// Image, `_mip`: a level follows the coordinates.
    pub const MIP: Self = Self(1 << 19);
    /// Image, `_pck`: no format conversion.
    pub const PACKED: Self = Self(1 << 20);
    /// Image, `_sgn`: packed data is sign-extended.
    pub const SIGNED: Self = Self(1 << 21);
    /// Image, `_cl`: a least level follows the coordinates.
    pub const LOD_CLAMP: Self = Self(1 << 22);
    /// Image, `_c`: compares with a reference depth.
    pub const DEPTH_COMPARE: Self = Self(1 << 23);
    /// Image, `_o`: the first address holds texel offsets.
    pub const TEXEL_OFFSET: Self = Self(1 << 24);
    /// Image, `_g16`: gradients are halves.
    pub const G16: Self = Self(1 << 25);

    /// The flags of both.
    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// The regular groups of opcodes, each with what tells its members apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// In no group.
    Other,
    /// `v_cmp*`, `s_cmp_*` and `s_cmpk_*`, on the type of the first source.
    Compare(Cond),
    /// A load from any memory but an image.
    Load(Data, Part),
    /// A store to any memory but an image.
    Store(Data, Part),
    /// An atomic on 1 or 2 dwords. It returns the old value if the instruction has a `dst`.
    Atomic(AtomicOp, u8),
    /// `image_load*` and `image_msaa_load`.
    ImageLoad,
    /// `image_store*`.
    ImageStore,
    /// `image_atomic_*`, whose width follows from `dmask`. It returns if the instruction has a `dst`.
    ImageAtomic(AtomicOp),
    /// `image_sample*`.
    Sample(Lod),
    /// `image_gather4*`.
    Gather(Lod),
}

/// A comparison. On floats, those that start with `N` are true for a NaN. Integers use `Lg` for "not equal".
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cond {
    False,
    Lt,
    Eq,
    Le,
    Gt,
    Lg,
    Ge,
    Ordered,
    Unordered,
    Nge,
    Nlg,
    Ngt,
    Nle,
    Neq,
    Nlt,
    True,
    /// The second source is a set of float classes.
    Class,
}

/// What a load or store moves. Narrow stores are unsigned.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Data {
    U8,
    I8,
    U16,
    I16,
    /// This many dwords, at each address of a [`Flags::PAIR`].
    Dwords(u8),
    /// This many components, converted by a format, one a register.
    Format(u8),
    /// This many components, converted by a format, two a register.
    FormatD16(u8),
}

/// The part of a register that a load fills or a store reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// All of it.
    Whole,
    /// The low half. A load keeps the other.
    Lo,
    /// The high half. A load keeps the other.
    Hi,
}

/// What an atomic leaves in memory, given `old` and the instruction's data.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    Swap,
    /// The data is (new, expected), but in DS (expected, new).
    CmpSwap,
    /// `CmpSwap` with a float comparison.
    FCmpSwap,
    Add,
    Sub,
    /// `data - old`.
    RSub,
    /// `old - data`, stopping at 0.
    CSub,
    SMin,
    UMin,
    SMax,
    UMax,
    And,
    Or,
    Xor,
    /// `old >= data ? 0 : old + 1`.
    Inc,
    /// `old == 0 || old > data ? data : old - 1`.
    Dec,
    FAdd,
    FMin,
    FMax,
    /// `old & !data0 | data1`.
    MskOr,
    /// `old >= data0 ? old - data0 : old + data1`.
    Wrap,
    /// Each dword whose data has bit 31 set takes the data without that bit.
    CondSwap,
}

/// Where a sample's level of detail comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lod {
    /// The quad's derivatives.
    Implicit,
    /// `_b`: those, and a bias.
    Bias,
    /// `_l`: an address.
    Level,
    /// `_lz`: level 0.
    Zero,
    /// `_d`: each lane's gradients.
    Gradients,
    /// `_cd`: gradients, one level for the quad.
    CoarseGradients,
}
