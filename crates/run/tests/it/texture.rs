use wavelift_capture::{Memory, Region};
use wavelift_isa::descriptor::{ImageDescriptor, ImageType, SamplerDescriptor};
use wavelift_isa::format::Format;
use wavelift_run::texture::{ImageError, Lod, Sample, Texel, Texture};

/// Trilinear and repeating.
const LINEAR: SamplerDescriptor = SamplerDescriptor([0, 0xfff << 12, 1 << 20 | 1 << 22 | 2 << 26, 0]);

/// An R32F image whose texels count up from 0 in memory order.
fn counting(kind: ImageType, extent: [u32; 3], levels: u32) -> (Texture, Memory) {
    let descriptor = ImageDescriptor::linear(0x100, Format(22), kind, extent, levels);
    let bytes = (0..descriptor.layout().unwrap().bytes() / 4).flat_map(|index| (index as f32).to_le_bytes()).collect();
    (Texture::new(descriptor).unwrap(), Memory::new(vec![Region::new("image", 0x100, bytes)]).unwrap())
}

fn red((texture, memory): &(Texture, Memory), sampler: SamplerDescriptor, sample: Sample) -> f32 {
    f32::from_bits(texture.sample(memory, sampler, &sample)[0])
}

fn at(coordinates: [f32; 3]) -> Sample {
    Sample::new(coordinates, Lod::Level(0.0))
}

#[test]
fn loads_stores_and_atomics_stay_in_range() {
    let (texture, mut memory) = counting(ImageType::D2Array, [4, 2, 3], 2);
    let texel = Texel { position: [1, 0, 2], level: 1, sample: 0 };
    assert_eq!(texture.load(&memory, texel).map(f32::from_bits), [29.0, 0.0, 0.0, 1.0]);
    assert_eq!(texture.size(1), [2, 1, 3, 2]);
    let outside = Texel { position: [2, 0, 0], ..texel };
    texture.store(&mut memory, outside, [1; 4]);
    assert_eq!((texture.load(&memory, outside), memory.regions()[0].written), ([0; 4], false));
    texture.store(&mut memory, texel, [7; 4]);
    assert_eq!((texture.atomic(&mut memory, texel, |old| old + 1), texture.load(&memory, texel)[0]), (7, 8));

    let (msaa, memory) = counting(ImageType::D2Msaa, [2, 2, 1], 3);
    assert_eq!(msaa.load(&memory, Texel { position: [0, 1, 0], level: 0, sample: 3 })[0], 11f32.to_bits());
}

#[test]
fn a_null_image_is_zeros_and_a_tiled_one_is_refused() {
    let null = Texture::new(ImageDescriptor::default()).unwrap();
    assert_eq!((null.sample(&Memory::default(), LINEAR, &at([0.0; 3])), null.size(0)), ([0; 4], [0; 4]));
    let mut tiled = ImageDescriptor::linear(0, Format(22), ImageType::D2, [1; 3], 1);
    tiled.0[3] |= 27 << 20;
    assert_eq!(Texture::new(tiled).unwrap_err(), ImageError::Tiled(27));
}

#[test]
fn each_address_mode_has_its_own_outside() {
    let image = counting(ImageType::D1, [4, 1, 1], 1);
    let expected = [[2.0, 1.0], [1.0, 2.0], [0.0, 3.0], [1.0, 3.0], [0.5, 2.0], [1.0, 2.0], [1.0, 1.0], [1.0, 1.0]];
    for (mode, expected) in (0..).zip(expected) {
        let white_border = SamplerDescriptor([mode | 1 << 15, 0, LINEAR.0[2], 2 << 30]);
        assert_eq!([-1.5, 5.5].map(|x| red(&image, white_border, at([x, 0.0, 0.0]))), expected, "mode {mode}");
    }
}

#[test]
fn gradients_bias_and_clamp_choose_the_levels() {
    // At the centre, the three levels give 7.5, 17.5 and 20.
    let image = counting(ImageType::D2, [4, 4, 1], 3);
    let lod = image.0.quad_gradients([[0.0; 3], [0.125, 0.0, 0.0], [0.0, 0.5, 0.0], [0.0; 3]]);
    let sample = Sample::new([0.5, 0.5, 0.0], lod);
    assert_eq!(red(&image, LINEAR, sample), 17.5);
    assert_eq!(red(&image, LINEAR, Sample { bias: -0.5, ..sample }), 12.5);
    assert_eq!(red(&image, LINEAR, Sample { clamp: Some(2.0), ..sample }), 20.0);
    assert_eq!(image.0.level_of_detail(&image.1, LINEAR, &Sample { bias: 3.0, ..sample }), [2.0, 4.0]);
    assert_eq!(red(&counting(ImageType::D3, [2, 2, 2], 1), LINEAR, at([0.5; 3])), 3.5);
}

#[test]
fn gathers_compare_and_offset_each_texel() {
    let image = counting(ImageType::D2, [4, 4, 1], 1);
    let sample = Sample { offset: [1, -1, 0], ..at([0.5, 0.5, 0.0]) };
    assert_eq!(image.0.gather(&image.1, LINEAR, &sample, 0).map(f32::from_bits), [6.0, 7.0, 3.0, 2.0]);
    let less = SamplerDescriptor([1 << 12, 0, LINEAR.0[2], 0]);
    assert_eq!(red(&image, less, Sample { compare: Some(6.0), ..sample }), 0.25);
}

#[test]
fn a_cube_is_filtered_across_its_edges() {
    // Texel (x, y) of face f of cube c is 24c + 4f + 2y + x.
    let image = counting(ImageType::Cube, [2, 2, 12], 1);
    assert_eq!(red(&image, LINEAR, at([1.25, 1.75, 8.0 + 3.0])), 24.0 + 14.0);
    // The right edge of +Z meets the left edge of +X, and its top right corner also meets +Y.
    assert_eq!(red(&image, LINEAR, at([2.0, 1.25, 4.0])), (17.0 + 0.0) / 2.0);
    assert!((red(&image, LINEAR, at([2.0, 1.0, 4.0])) - (17.0 + 0.0 + 11.0) / 3.0).abs() < 1e-5);
    let lod = image.0.quad_gradients([[2.0, 1.5, 4.0], [1.0, 1.5, 0.0], [2.0, 1.75, 4.0], [0.0; 3]]);
    assert_eq!(lod, Lod::Gradients([[0.0; 3], [0.0, 0.25, 0.0]]));
}

#[test]
fn no_descriptor_or_operand_panics() {
    let memory = counting(ImageType::D2, [64, 64, 1], 1).1;
    let mut state = 1u64;
    let mut word = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let special = [f32::NAN, f32::INFINITY, -f32::MAX, 0.0, 1.5].map(f32::to_bits);
        special.get((state >> 20) as usize % 16).copied().unwrap_or((state >> 32) as u32)
    };
    let mut sampled = 0;
    for _ in 0..30_000 {
        let mut words: [u32; 8] = std::array::from_fn(|_| word());
        words[3] = words[3] & !(31 << 20) | 1 << 31;
        let Ok(texture) = Texture::new(ImageDescriptor(words)) else { continue };
        let sampler = SamplerDescriptor(std::array::from_fn(|_| word()));
        let quad = [[(); 3]; 4].map(|lane| lane.map(|()| f32::from_bits(word())));
        let sample = Sample { bias: quad[3][0], ..Sample::new(quad[0], texture.quad_gradients(quad)) };
        texture.sample(&memory, sampler, &sample);
        texture.gather(&memory, sampler, &sample, 1);
        sampled += 1;
    }
    assert!(sampled > 1000);
}
