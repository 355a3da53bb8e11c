//! Encodes the few instruction forms that generated programs use, so that fuzzing needs no outside tool.

use wavelift_isa::{Family, Opcode, Operand};

/// A source operand.
#[derive(Clone, Copy, Debug)]
pub enum Source {
    /// A register or an inline constant.
    Code(Operand),
    /// A number.
    Literal(u32),
}

impl From<Operand> for Source {
    fn from(operand: Operand) -> Self {
        Self::Code(operand)
    }
}

impl From<u32> for Source {
    fn from(number: u32) -> Self {
        match number {
            0..=64 => Self::Code(Operand(128 + number as u16)),
            u32::MAX => Self::Code(Operand(193)),
            _ => Self::Literal(number),
        }
    }
}

impl Source {
    fn code(self) -> u32 {
        match self {
            Self::Code(operand) => operand.0.into(),
            Self::Literal(_) => Operand::LITERAL.0.into(),
        }
    }
}

/// A place in the code.
#[derive(Clone, Copy, Debug)]
pub struct Label(usize);

/// Machine code under construction.
#[derive(Debug, Default)]
pub struct Assembler {
    words: Vec<u32>,
    labels: Vec<usize>,
    branches: Vec<(usize, Label)>,
    /// Literals that are the distance in bytes from a position to a label.
    distances: Vec<(usize, usize, Label)>,
}

fn low(operand: Operand) -> u32 {
    u32::from(operand.0) & 255
}

impl Assembler {
    /// A label that is still to be placed.
    pub fn label(&mut self) -> Label {
        self.labels.push(usize::MAX);
        Label(self.labels.len() - 1)
    }

    /// Puts `label` here.
    pub fn place(&mut self, label: Label) {
        self.labels[label.0] = self.words.len();
    }

    /// An ALU instruction. A comparison's `dst` is its mask, and vector opcodes take their long form.
    pub fn alu(&mut self, op: Opcode, dst: Operand, sources: &[Source]) {
        let (row, dst) = (op.row(), low(dst));
        let (code, [a, b, c]) =
            (u32::from(row.code), std::array::from_fn(|index| sources.get(index).map_or(0, |s| s.code())));
        let long = |base: u32| [0xd400_0000 | (base + code) << 16 | dst, c << 18 | b << 9 | a];
        match row.family {
            Family::Sop1 => self.words.push(0xbe80_0000 | dst << 16 | code << 8 | a),
            Family::Sop2 => self.words.push(0x8000_0000 | code << 23 | dst << 16 | b << 8 | a),
            Family::Sopc => self.words.push(0xbf00_0000 | code << 16 | b << 8 | a),
            Family::Vop1 => self.words.push(0x7e00_0000 | dst << 17 | code << 9 | a),
            Family::Vop2 => self.words.extend(long(0x100)),
            _ => self.words.extend(long(0)),
        }
        self.words.extend(sources.iter().find_map(|source| match source {
            Source::Literal(number) => Some(number),
            Source::Code(_) => None,
        }));
    }

    /// A VOP2 instruction with these DPP16 control bits.
    pub fn dpp(&mut self, op: Opcode, dst: Operand, [a, b]: [Operand; 2], controls: u32) {
        self.words
            .extend([u32::from(op.row().code) << 25 | low(dst) << 17 | low(b) << 9 | 0xfa, controls << 8 | low(a)]);
    }

    /// A SOPP instruction with no operand.
    pub fn simple(&mut self, op: Opcode) {
        self.words.push(0xbf80_0000 | u32::from(op.row().code) << 16);
    }

    /// A branch.
    pub fn branch(&mut self, op: Opcode, target: Label) {
        self.branches.push((self.words.len(), target));
        self.simple(op);
    }

    /// Puts the address of `target` in a pair of SGPRs. The code must not cross a multiple of 4 GiB.
    pub fn address_of(&mut self, pair: Operand, target: Label) {
        self.alu(Opcode::s_getpc_b64, pair, &[]);
        self.distances.push((self.words.len() + 1, self.words.len(), target));
        self.alu(Opcode::s_add_u32, pair, &[pair.into(), Source::Literal(0)]);
    }

    /// A buffer access through `s[0:3]` at the offset in `address`, plus `offset`.
    pub fn buffer(&mut self, op: Opcode, data: Operand, address: Operand, offset: u32) {
        let first = 0xe000_1000 | u32::from(op.row().code) << 18 | offset;
        self.words.extend([first, 128 << 24 | low(data) << 8 | low(address)]);
    }

    /// An LDS access that reads `data`, writes `dst` or both.
    pub fn lds(&mut self, op: Opcode, dst: Operand, address: Operand, data: Operand) {
        self.words
            .extend([0xd800_0000 | u32::from(op.row().code) << 18, low(dst) << 24 | low(data) << 8 | low(address)]);
    }

    /// The finished code.
    pub fn finish(mut self) -> Vec<u32> {
        for (at, target) in self.branches {
            self.words[at] |= self.labels[target.0].wrapping_sub(at + 1) as u32 & 0xffff;
        }
        for (at, from, target) in self.distances {
            self.words[at] = (self.labels[target.0].wrapping_sub(from) as u32).wrapping_mul(4);
        }
        self.words
    }
}
