//! A decoded instruction, the registers that it writes and where control goes after it.

use crate::{Class, Family, Flags, Opcode, Operand, Ty, WaveSize};

/// The most words that one instruction takes.
pub const MAX_INST_WORDS: usize = 5;

/// A decoded instruction. Every encoding of an opcode has the same operands, typed by its [`Row`](crate::Row).
///
/// | family | `src` |
/// | --- | --- |
/// | ALU | in assembly order. The VCC of a short form, the K of `v_fmaak` and the addend of `v_fmac` are filled in |
/// | SOPK | the immediate is a literal, extended by its type: `s_addk_i32` has `[dst, literal]` |
/// | interpolation | the barycentric, then the earlier step's result |
/// | DS | address, data0, data1 |
/// | SMEM, MUBUF, MTBUF | address VGPRs, data, base or descriptor, soffset |
/// | MIMG | first address, data, image, sampler |
/// | FLAT, GLOBAL, SCRATCH | address VGPRs, data, saddr |
/// | EXP | the enabled channels, or the first two for compressed data |
///
/// What an instruction does not use is [`Operand::NONE`], as is the `dst` of an atomic that returns nothing and of
/// a load into LDS. Every range of registers lies inside its file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inst {
    /// The operation.
    pub op: Opcode,
    /// The length in words.
    pub len: u8,
    /// Which form of the opcode this is.
    pub encoding: Encoding,
    /// The first register of the result, scalar or vector.
    pub dst: Operand,
    /// Where a lane mask goes: a comparison's result (EXEC for `v_cmpx`) or a carry.
    pub sdst: Operand,
    /// The first register of each source.
    pub src: [Operand; 4],
    /// The value of [`Operand::LITERAL`].
    pub literal: u32,
    /// The raw words, with zeros after the first `len`.
    pub words: [u32; MAX_INST_WORDS],
}

const _: () = assert!(size_of::<Inst>() == 40);

/// The forms of an opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    /// The plain form of any family but VOP3.
    Native,
    /// VOP3, whether or not the opcode has a shorter form.
    Vop3,
    /// With selection of bytes and words.
    Sdwa,
    /// With the first source taken from another lane of a row of 16.
    Dpp16,
    /// With the first source taken from another lane of a group of 8.
    Dpp8,
}

/// Where control goes after an instruction. Offsets are in words from the following instruction.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// To the following instruction.
    Next,
    /// Nowhere.
    End,
    /// To `offset`.
    Jump { offset: i32 },
    /// To `offset` or to the following instruction.
    Branch { offset: i32 },
    /// To `offset`, with the return address in `dst`.
    Call { offset: i32 },
    /// To the address in the first source, with the return address in `dst`.
    CallIndirect,
    /// To the address in the first source.
    JumpIndirect,
}

impl Inst {
    /// The immediate of a SOPK or SOPP instruction.
    pub const fn simm16(&self) -> i16 {
        self.words[0] as i16
    }

    /// The bits of `operand` as type `ty`, if it is an inline constant or the literal.
    ///
    /// A literal is the high half of a double, and is extended by its type in a 64-bit integer.
    pub const fn constant(&self, operand: Operand, ty: Ty) -> Option<u64> {
        match (operand, ty) {
            (Operand::LITERAL, Ty::F64) => Some((self.literal as u64) << 32),
            (Operand::LITERAL, Ty::I64) => Some(self.literal as i32 as u64),
            (Operand::LITERAL, _) => Some(self.literal as u64),
            _ => operand.inline_constant(ty),
        }
    }

    /// Where control goes next.
    #[inline(always)]
    pub const fn flow(&self) -> Flow {
        use Opcode::*;
        let offset = self.simm16() as i32;
        match self.op {
            v_illegal => Flow::End,
            _ if !matches!(self.op.row().family, Family::Sopp | Family::Sopk | Family::Sop1) => Flow::Next,
            s_endpgm | s_endpgm_saved | s_endpgm_ordered_ps_done | s_code_end => Flow::End,
            // Every trap but the debugger's is fatal.
            s_trap if offset & 0xff != 3 => Flow::End,
            s_branch => Flow::Jump { offset },
            s_cbranch_scc0 | s_cbranch_scc1 | s_cbranch_vccz | s_cbranch_vccnz => Flow::Branch { offset },
            s_cbranch_execz | s_cbranch_execnz => Flow::Branch { offset },
            s_cbranch_cdbgsys | s_cbranch_cdbguser => Flow::Branch { offset },
            s_cbranch_cdbgsys_or_user | s_cbranch_cdbgsys_and_user => Flow::Branch { offset },
            s_subvector_loop_begin | s_subvector_loop_end => Flow::Branch { offset },
            s_call_b64 => Flow::Call { offset },
            s_swappc_b64 => Flow::CallIndirect,
            s_setpc_b64 | s_rfe_b64 => Flow::JumpIndirect,
            _ => Flow::Next,
        }
    }

    /// How many registers the result takes from `dst`, the status of `tfe` and `lwe` included.
    #[inline]
    pub fn dst_dwords(&self) -> u16 {
        let row = self.op.row();
        // `dst` is never a mask, so the wave's size does not matter.
        let fixed = row.dst.dwords(WaveSize::Wave32);
        match row.family {
            _ if self.dst.is_none() => 0,
            Family::Mubuf | Family::Mtbuf => fixed + u16::from(self.buffer().tfe),
            Family::Mimg => self.image_result_dwords(),
            _ => fixed,
        }
    }

    fn image_result_dwords(&self) -> u16 {
        use crate::AtomicOp::{CmpSwap, FCmpSwap};
        let image = self.image();
        let dwords = match self.op.row().class {
            Class::ImageAtomic(CmpSwap | FCmpSwap) => image.data_dwords.div_ceil(2),
            _ => image.data_dwords,
        };
        u16::from(dwords) + u16::from(image.tfe || image.lwe)
    }

    /// How many registers source `index` takes. Where an image's addresses are scattered, the first takes one.
    #[inline]
    pub fn src_dwords(&self, index: usize, wave: WaveSize) -> u16 {
        let row = self.op.row();
        match (row.family, index) {
            _ if self.src[index].is_none() => 0,
            (Family::Mubuf | Family::Mtbuf, 0) => u16::from(self.buffer().idxen) + u16::from(self.buffer().offen),
            (Family::Global, 0) => 1 + u16::from(self.src[2].is_none()),
            (Family::Mimg, 0) if !self.image().nsa => self.image().address_dwords.into(),
            (Family::Mimg, 1) => self.image().data_dwords.into(),
            (Family::Mimg, 2) if self.image().r128 => 4,
            _ => row.src[index].dwords(wave),
        }
    }

    /// The registers that the instruction reads, beside the EXEC that masks it. One may come twice.
    pub fn reads(&self, wave: WaveSize) -> Vec<Operand> {
        let (row, mask) = (self.op.row(), Ty::Mask.dwords(wave));
        let implicit = [
            (Flags::READS_SCC, Operand::SCC, 1),
            (Flags::READS_VCC, Operand::VCC_LO, mask),
            (Flags::READS_EXEC, Operand::EXEC_LO, mask),
            (Flags::READS_M0, Operand::M0, 1),
            (Flags::READS_DST, self.dst, self.dst_dwords()),
        ];
        let implicit = implicit.into_iter().filter(|&(flag, ..)| row.has(flag)).map(|(_, first, count)| (first, count));
        let source = |index| (self.src[index], self.src_dwords(index, wave));
        let addresses = if row.family == Family::Mimg && self.image().nsa { self.image().address_dwords } else { 0 };
        let scattered = (1..addresses).map(|index| (self.image_address(index), 1));
        let ranges = [source(0)].into_iter().chain(scattered).chain((1..4).map(source)).chain(implicit);
        let registers = ranges.filter(|(first, _)| first.is_scalar() || first.is_vgpr() || *first == Operand::SCC);
        registers.flat_map(|(first, count)| (0..count).map(move |offset| first.offset(offset))).collect()
    }

    /// Calls `write(first, count)` for each range of registers that the instruction may write, in operand codes.
    ///
    /// SCC is [`Operand::SCC`], and NULL is left out. A register chosen by M0 counts as all from its base to the
    /// end of its file, which for SGPRs includes VCC.
    #[inline]
    pub fn writes(&self, wave: WaveSize, mut write: impl FnMut(u16, u16)) {
        let row = self.op.row();
        let mut range = |first: Operand, count: u16, relative: bool| {
            let end = if first.is_vgpr() { 512 } else { Operand::TTMP0.0 };
            if first != Operand::NONE && first != Operand::NULL {
                write(first.0, if relative { end.saturating_sub(first.0).max(count) } else { count });
            }
        };
        range(self.dst, self.dst_dwords(), row.has(Flags::RELATIVE_DST));
        range(self.sdst, Ty::Mask.dwords(wave), false);
        if row.has(Flags::WRITES_SCC) {
            range(Operand::SCC, 1, false);
        }
        if row.has(Flags::WRITES_SRC) {
            range(self.src[0], 1, row.has(Flags::RELATIVE_SRC));
        }
        if row.has(Flags::WRITES_EXEC) && self.sdst.is_none() {
            // The subvector loops move between both halves; the others write as much as they save.
            range(Operand::EXEC_LO, if row.family == Family::Sopk { 2 } else { self.dst_dwords() }, false);
        }
    }
}
