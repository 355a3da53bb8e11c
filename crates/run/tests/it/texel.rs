use wavelift_isa::descriptor::Select;
use wavelift_isa::format::{Format, Numeric, Packing};
use wavelift_run::texel::{decode, encode, unselect};

fn floats(format: u16, bits: u128, within: usize) -> [f32; 4] {
    decode(Format(format).info().unwrap(), &bits.to_le_bytes(), within).map(f32::from_bits)
}

fn packed(format: u16, values: [f32; 4]) -> u128 {
    u128::from_le_bytes(encode(Format(format).info().unwrap(), values.map(f32::to_bits)).unwrap())
}

#[test]
fn known_elements_decode() {
    assert_eq!(floats(57, 0x007f_8180, 0), [-1.0, -1.0, 1.0, 0.0]);
    assert_eq!(floats(53, 2 << 30 | 0x3ff << 10 | 5, 0), [5.0, -1.0, 0.0, -2.0]);
    assert_eq!(floats(29, 0x0001_c100, 0), [-2.5, 2f32.powi(-24), 0.0, 1.0]);
    assert_eq!(floats(36, 0x3e0 << 22 | 0x400 << 11 | 0x3e0, 0), [1.5, 2.0, f32::INFINITY, 1.0]);
    assert_eq!(floats(132, 16 << 27 | 128 << 9 | 256, 0), [1.0, 0.5, 0.0, 1.0]);
    let [red, _, _, alpha] = floats(130, 0x3300_00bc, 0);
    assert!((red - 0.502_886).abs() < 1e-6 && alpha == 0.2);
    // Red and blue, with texel 6 on the second; then 255 and 0, with texel 1 on the second.
    assert_eq!(floats(169, 1 << 12 << 32 | 0x001f_f800, 6), [0.0, 0.0, 1.0, 1.0]);
    assert_eq!([0, 1].map(|texel| floats(175, 1 << 3 << 16 | 0x00ff, texel)[0]), [1.0, 0.0]);
}

#[test]
fn stores_round_and_saturate() {
    assert_eq!(packed(56, [0.5, 7.0, -1.0, f32::NAN]), 0xff80);
    assert_eq!(packed(57, [-2.0, 1.0, 0.0, 0.0]), 0x7f81);
    assert_eq!(packed(71, [1e9, 1.0009, -0.0, f32::INFINITY]), 0x7c00_8000_3c00_7bff);
    assert_eq!(packed(36, [-1.0, 1.0, 0.0, 0.0]), 0x3c0 << 11);
    assert_eq!(packed(132, [1.0, 0.5, 0.0, 0.0]), 16 << 27 | 128 << 9 | 256);
    assert_eq!(unselect(Select::unpack(0o1456), [1, 2, 3, 4]), [3, 2, 1, 0]);
}

#[test]
fn every_value_survives_a_store_and_a_load() {
    let mut state = 1u128;
    for format in (0..512).filter_map(|number| Format(number).info()) {
        for within in 0..300 {
            state = state.wrapping_mul(0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645).wrapping_add(1);
            let value = decode(format, &state.rotate_left(64).to_le_bytes(), within);
            let has_nan = format.numeric == Numeric::Float && value.iter().any(|&word| f32::from_bits(word).is_nan());
            match encode(format, value) {
                Some(element) => assert!(has_nan || decode(format, &element, 0) == value, "{format:?} {value:x?}"),
                None => assert!(matches!(format.packing, Packing::Bc(_))),
            }
        }
    }
}
