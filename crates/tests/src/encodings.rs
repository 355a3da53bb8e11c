//! Machine code for every opcode number, whether or not it is assigned.

/// A format's fixed bits, the position and number of its opcodes, and operand fields that suit one opcode or another.
type Format = (u32, u32, u32, &'static [[u32; 2]]);

const FLAT_FIELDS: &[[u32; 2]] = &[[0, 0x7d_0000], [1 << 16, 0x7d_0000]];
const IMAGE_FIELDS: &[[u32; 2]] = &[[0x130, 0], [0x300, 0], [0x9f00, 0]];
const FORMATS: &[Format] = &[
    (0x0000_0000, 25, 62, &[[0, 0x1234]]),
    (0x7c00_0000, 17, 256, &[[0x100, 0]]),
    (0x7e00_0000, 9, 256, &[[0, 0], [0x100, 0]]),
    (0x8000_0000, 23, 96, &[[0, 0]]),
    (0xb000_0000, 23, 29, &[[0, 0]]),
    (0xbe80_0000, 8, 256, &[[0, 0]]),
    (0xbf00_0000, 16, 128, &[[0, 0]]),
    (0xbf80_0000, 16, 128, &[[0, 0]]),
    (0xc800_0000, 16, 4, &[[0, 0]]),
    (0xcc00_4000, 16, 128, &[[0, 0x1802_0100]]),
    (0xd400_0000, 16, 1024, &[[0, 0], [0x7e, 0x100], [0x10, 0x2_0100], [0x10, 0x402_0100]]),
    (0xd800_0000, 18, 256, &[[0, 0], [1 << 17, 0]]),
    (0xdc00_0000, 18, 128, FLAT_FIELDS),
    (0xdc00_4000, 18, 128, FLAT_FIELDS),
    (0xdc00_8000, 18, 128, FLAT_FIELDS),
    (0xe000_0000, 18, 256, &[[0, 0], [1 << 14, 0]]),
    (0xe800_0000, 16, 8, &[[0, 0], [0, 1 << 21]]),
    (0xf000_0000, 18, 128, IMAGE_FIELDS),
    (0xf000_0001, 18, 128, IMAGE_FIELDS),
    (0xf400_0000, 18, 256, &[[0, 0]]),
    (0xf800_0000, 0, 1, &[[0xf, 0]]),
];

/// Two words for each number of each format, with several choices of operands.
pub fn every_opcode_number() -> Vec<Vec<u32>> {
    let numbers = |&(fixed, shift, count, fields): &Format| {
        (0..count).flat_map(move |number| fields.iter().map(move |[w0, w1]| vec![fixed | number << shift | w0, *w1]))
    };
    FORMATS.iter().flat_map(numbers).collect()
}
