//! Raw code as a file that LLVM's assembler accepts.

use std::fmt::{self, Display, Formatter};

use crate::{Arch, DecodeError, Encoding, Family, Flags, Flow, Inst, Ty, WaveSize, decode};

/// Code that is decoded from its first word to its last, whatever its control flow.
///
/// It displays as one line an instruction, with the address and words in a comment. Words that do not decode, or
/// that the assembler has no syntax for, become `.long`.
#[derive(Clone, Copy, Debug)]
pub struct Listing<'a> {
    /// The instruction set.
    pub arch: Arch,
    /// The wave size that the code was compiled for.
    pub wave: WaveSize,
    /// The address of the first word.
    pub address: u64,
    /// The code.
    pub words: &'a [u32],
}

/// One instruction of a [`Listing`], or one word that is not an instruction.
#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// The address of its first word.
    pub address: u64,
    /// Its words.
    pub words: &'a [u32],
    /// What they mean.
    pub inst: Result<Inst, DecodeError>,
    wave: WaveSize,
}

impl<'a> Listing<'a> {
    /// The lines, in order.
    pub fn lines(self) -> impl Iterator<Item = Line<'a>> {
        let Self { arch, wave, mut address, mut words } = self;
        std::iter::from_fn(move || {
            let inst = decode(arch, wave, words);
            let line = Line { address, words: words.split_off(..inst.map_or(1, |inst| inst.len.into()))?, inst, wave };
            address = address.wrapping_add(4 * line.words.len() as u64);
            Some(line)
        })
    }
}

impl Display for Listing<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.lines().try_for_each(|line| writeln!(f, "{line}"))
    }
}

impl Display for Line<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let hex = |prefix: &str, separator: &str| {
            self.words.iter().map(|word| format!("{prefix}{word:08x}")).collect::<Vec<_>>().join(separator)
        };
        let data = || format!(".long {}", hex("0x", ", "));
        let (text, note) = match self.inst {
            Err(error) => (data(), error.to_string()),
            Ok(inst) if !has_syntax(&inst) => (data(), inst.display(self.wave).to_string()),
            Ok(inst) => (inst.display(self.wave).to_string(), hex("", " ")),
        };
        write!(f, "{text:<64} ; {:012x}: {note}", self.address)?;
        match self.inst.map(|inst| inst.flow()) {
            Ok(Flow::Jump { offset } | Flow::Branch { offset } | Flow::Call { offset }) => {
                write!(f, " -> {:012x}", self.address.wrapping_add_signed(4 * (i64::from(offset) + 1)))
            }
            _ => Ok(()),
        }
    }
}

/// False for the forms that the hardware runs and LLVM cannot spell.
fn has_syntax(inst: &Inst) -> bool {
    let (row, modifiers) = (inst.op.row(), inst.modifiers());
    let moves_floats = row.src[2] == Ty::Mask && row.sdst == Ty::No || row.family == Family::Vop3p;
    let signs = modifiers.neg | modifiers.abs;
    let signs_fit = moves_floats || (0..3).all(|index| signs >> index & 1 == 0 || row.src[index].is_float());
    let literal_fits = (0..3).all(|index| {
        inst.src[index] != crate::Operand::LITERAL || !row.src[index].is_16_bit() || inst.literal <= 0xffff
    });
    let form_fits = match inst.encoding {
        Encoding::Dpp16 | Encoding::Dpp8 => row.family != Family::Vopc,
        Encoding::Sdwa => !row.has(Flags::ACCUMULATES),
        Encoding::Vop3 => modifiers.op_sel == 0 || row.family == Family::Vop3,
        Encoding::Native => true,
    };
    signs_fit && literal_fits && form_fits
}
