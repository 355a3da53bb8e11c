//! Level of detail, addressing and filtering, after the "Image Operations" chapter of the Vulkan specification.

use std::array::from_fn;

use wavelift_capture::Memory;
use wavelift_isa::descriptor::{AddressMode, BorderColor, ImageType, MipFilter, Reduction, SamplerDescriptor};
use wavelift_isa::format::{Numeric, NumericClass};

use super::{Image, Texel, Texture, cube};

/// Where the level of detail comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lod {
    /// The instruction gives it (`_l`), or it is 0 (`_lz`).
    Level(f32),
    /// The change of the coordinates along x and along y, from the instruction or [`Texture::quad_gradients`].
    Gradients([[f32; 3]; 2]),
}

/// One lane's operands of a sample or a gather.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    /// s, t, and the depth or layer. On a cube, s and t run from 1 to 2 and the layer is `8 * cube + face`.
    pub coordinates: [f32; 3],
    /// The level of detail.
    pub lod: Lod,
    /// Added to the level of detail (`_b`).
    pub bias: f32,
    /// The least level of detail (`_cl`).
    pub clamp: Option<f32>,
    /// Added to the texel coordinates (`_o`).
    pub offset: [i32; 3],
    /// The reference that texels are compared with (`_c`).
    pub compare: Option<f32>,
}

/// A direction, from -1 to 1 on each axis, in which a host may be off when it samples.
#[derive(Clone, Copy, Debug)]
pub struct Nudge {
    /// Along the coordinates.
    pub texel: [f32; 3],
    /// In the level of detail.
    pub lod: f32,
}

impl Sample {
    /// A sample with no bias, clamp, offset or comparison.
    pub fn new(coordinates: [f32; 3], lod: Lod) -> Self {
        Self { coordinates, lod, bias: 0.0, clamp: None, offset: [0; 3], compare: None }
    }
}

impl Texture {
    /// The gradients that the lanes of a quad share, from their coordinates in the order of the lanes.
    pub fn quad_gradients(&self, quad: [[f32; 3]; 4]) -> Lod {
        let is_cube = self.0.as_ref().is_some_and(|image| image.kind == ImageType::Cube);
        let face = cube::split_layer(quad[0][2]).1;
        let [origin, right, below, _] = if is_cube { quad.map(|lane| cube::onto_face(lane, face)) } else { quad };
        Lod::Gradients([right, below].map(|lane| from_fn(|axis| lane[axis] - origin[axis])))
    }

    /// `image_sample`.
    pub fn sample(&self, memory: &Memory, sampler: SamplerDescriptor, sample: &Sample) -> [u32; 4] {
        self.0.as_ref().map_or([0; 4], |image| image.select(Lookup { image, memory, sampler, sample }.filter()))
    }

    /// `image_gather4`: `channel` of the texels at (0, 1), (1, 1), (1, 0) and (0, 0) of the bilinear footprint.
    pub fn gather(&self, memory: &Memory, sampler: SamplerDescriptor, sample: &Sample, channel: usize) -> [u32; 4] {
        let Some(image) = &self.0 else { return [0; 4] };
        let lookup = Lookup { image, memory, sampler, sample };
        let level = nearest_level(lookup.level(lookup.detail().lod));
        let [x, y, z] = lookup.footprint(sample.coordinates, level, [true, true, false]).map(|(first, _)| first);
        [(0, 1), (1, 1), (1, 0), (0, 0)].map(|(i, j)| image.select(lookup.tap(level, [x + i, y + j, z]))[channel % 4])
    }

    /// `sample`, moved by 1/64 texel, and by 1/16 level or, where gradients give the level, half of one. How a host
    /// filters anisotropically is its own affair, so that adds the levels that it can save.
    pub fn nudged(&self, memory: &Memory, sampler: SamplerDescriptor, sample: &Sample, nudge: Nudge) -> Sample {
        let Some(image) = &self.0 else { return *sample };
        let lookup = Lookup { image, memory, sampler, sample };
        let Detail { lod, probes, .. } = lookup.detail();
        let scale = lookup.scale(lookup.level(lod).ceil() as u32);
        let step = |axis: usize| if scale[axis] > 0.0 { nudge.texel[axis] / (64.0 * scale[axis]) } else { 0.0 };
        let levels = if matches!(sample.lod, Lod::Level(_)) { 1.0 / 16.0 } else { 0.5 + (probes as f32).log2() };
        let coordinates = from_fn(|axis| sample.coordinates[axis] + step(axis));
        Sample { coordinates, bias: sample.bias + nudge.lod * levels, ..*sample }
    }

    /// `image_get_lod`: the level that a sample would read, and the level of detail before it is clamped.
    pub fn level_of_detail(&self, memory: &Memory, sampler: SamplerDescriptor, sample: &Sample) -> [f32; 2] {
        let Some(image) = &self.0 else { return [0.0; 2] };
        let lookup = Lookup { image, memory, sampler, sample };
        let lod = lookup.detail().lod;
        [lookup.level(lod), lod]
    }
}

fn nearest_level(level: f32) -> u32 {
    (level - 0.5).ceil() as u32
}

/// The texel that `at` stands for on an axis of `size`, or `None` for the border.
fn wrap(mode: AddressMode, at: i64, size: u32) -> Option<u32> {
    let size = i64::from(size);
    let mirrored = |at: i64| if at < 0 { -1 - at } else { at };
    let at = match mode {
        AddressMode::Wrap => at.rem_euclid(size),
        AddressMode::Mirror => size - 1 - mirrored(at.rem_euclid(2 * size) - size),
        AddressMode::ClampToEdge => at.clamp(0, size - 1),
        AddressMode::MirrorOnceToEdge => mirrored(at).min(size - 1),
        AddressMode::ClampHalfBorder | AddressMode::ClampToBorder => at,
        AddressMode::MirrorOnceHalfBorder | AddressMode::MirrorOnceToBorder => mirrored(at),
    };
    (0..size).contains(&at).then_some(at as u32)
}

/// The level of detail with its biases, and the line that an anisotropic filter spreads its probes along.
struct Detail {
    lod: f32,
    probes: u32,
    major_axis: [f32; 3],
}

struct Lookup<'a> {
    image: &'a Image,
    memory: &'a Memory,
    sampler: SamplerDescriptor,
    sample: &'a Sample,
}

impl Lookup<'_> {
    /// Texels for each unit of a coordinate, or 0 on an axis that is not filtered.
    fn scale(&self, level: u32) -> [f32; 3] {
        let extent = if self.sampler.unnormalized() { [1; 3] } else { self.image.levels[level as usize].extent };
        from_fn(|axis| if axis < self.image.kind.axes() { extent[axis] as f32 } else { 0.0 })
    }

    fn detail(&self) -> Detail {
        let bias = self.sampler.lod_bias() + self.sample.bias;
        let gradients = match self.sample.lod {
            Lod::Level(lod) => return Detail { lod: lod + bias, probes: 1, major_axis: [0.0; 3] },
            Lod::Gradients(gradients) => gradients,
        };
        let (scale, axes) = (self.scale(0), self.image.kind.axes());
        let [x, y] = gradients.map(|along| (0..axes).map(|i| (along[i] * scale[i]).powi(2)).sum::<f32>().sqrt());
        let ratio = (x.max(y) / x.min(y)).max(1.0).min(self.sampler.max_anisotropy() as f32);
        let longer = gradients[usize::from(y > x)];
        let major_axis = from_fn(|axis| if axis < axes && ratio > 1.0 { longer[axis] } else { 0.0 });
        Detail { lod: (x.max(y) / ratio).log2() + bias, probes: ratio.ceil() as u32, major_axis }
    }

    fn clamped(&self, lod: f32) -> f32 {
        lod.max(self.sampler.min_lod().max(self.sample.clamp.unwrap_or(0.0))).min(self.sampler.max_lod())
    }

    /// The level to read, from the base level. It has a fraction only where two levels are blended.
    fn level(&self, lod: f32) -> f32 {
        let descriptor = self.image.descriptor;
        let least = descriptor.min_lod() - descriptor.base_level() as f32;
        let level = self.clamped(lod).max(least).min((self.image.levels.len() - 1) as f32);
        match self.sampler.mip_filter() {
            MipFilter::None => 0.0,
            MipFilter::Point => nearest_level(level) as f32,
            MipFilter::Linear => level,
        }
    }

    /// The filtered components, in memory order.
    fn filter(&self) -> [u32; 4] {
        let Detail { lod, probes, major_axis } = self.detail();
        let (level, coordinates) = (self.level(lod), self.sample.coordinates);
        if self.image.layout.format.class() != NumericClass::Float {
            let level = nearest_level(level);
            return self.tap(level, self.footprint(coordinates, level, [false; 3]).map(|(first, _)| first));
        }
        let xy = if self.clamped(lod) > 0.0 { self.sampler.min_linear() } else { self.sampler.mag_linear() };
        let linear = [xy, xy, self.sampler.z_linear().unwrap_or(xy)];
        let mut total = Accumulator { reduction: self.sampler.reduction(), value: None };
        let levels = [(level as u32, 1.0 - level.fract()), (level as u32 + 1, level.fract())];
        for (level, weight) in levels.into_iter().filter(|&(_, weight)| weight > 0.0) {
            for probe in 1..=probes {
                let along = probe as f32 / (probes + 1) as f32 - 0.5;
                let footprint = self.footprint(from_fn(|i| coordinates[i] + along * major_axis[i]), level, linear);
                self.add_taps(&mut total, level, footprint, weight / probes as f32);
            }
        }
        total.value.unwrap_or_default().map(|value| (value as f32).to_bits())
    }

    fn add_taps(&self, total: &mut Accumulator, level: u32, footprint: [(i64, f32); 3], weight: f32) {
        for corner in 0..8 {
            let far = |axis: usize| corner >> axis & 1 != 0;
            let share = |axis: usize| if far(axis) { footprint[axis].1 } else { 1.0 - footprint[axis].1 };
            let weight: f64 = [weight, share(0), share(1), share(2)].map(f64::from).iter().product();
            if weight > 0.0 {
                total.add(weight, self.tap(level, from_fn(|axis| footprint[axis].0 + i64::from(far(axis)))));
            }
        }
    }

    /// On each axis, the first texel and the weight of the one after it.
    fn footprint(&self, coordinates: [f32; 3], level: u32, linear: [bool; 3]) -> [(i64, f32); 3] {
        let (scale, modes) = (self.scale(level), self.sampler.address_modes());
        let is_cube = self.image.kind == ImageType::Cube;
        from_fn(|axis| {
            if axis >= self.image.kind.axes() {
                return (0, 0.0);
            }
            let size = self.image.levels[level as usize].extent[axis] as f32;
            let coordinate = if is_cube { (coordinates[axis] - 1.0).clamp(0.0, 1.0) } else { coordinates[axis] };
            let at = if coordinate.is_nan() { 0.0 } else { coordinate * scale[axis] };
            let at = at + self.sample.offset[axis] as f32;
            let edge = if linear[axis] { size } else { size - 0.5 };
            let at = match modes[axis] {
                _ if is_cube && self.sampler.seamless_cube() => at.clamp(0.0, edge),
                AddressMode::ClampHalfBorder => at.clamp(0.0, edge),
                AddressMode::MirrorOnceHalfBorder => at.clamp(-edge, edge),
                _ => at.clamp(-1e15, 1e15),
            };
            let at = if linear[axis] { at - 0.5 } else { at.floor() };
            (at.floor() as i64, at - at.floor())
        })
    }

    /// One texel after addressing and comparison.
    fn tap(&self, level: u32, at: [i64; 3]) -> [u32; 4] {
        let extent = self.image.extent(&self.image.levels[level as usize]);
        let modes = self.sampler.address_modes();
        let wrapped = |axis: usize| wrap(modes[axis], at[axis], extent[axis]);
        let layer = self.sample.coordinates[2];
        let slice = match self.image.kind {
            ImageType::D3 => wrapped(2),
            ImageType::Cube => {
                let (index, face) = cube::split_layer(layer);
                let first_layer = 6 * index.min((extent[2] / 6).saturating_sub(1));
                if self.sampler.seamless_cube() {
                    return self.cube_tap(level, first_layer, face, [at[0], at[1]]);
                }
                Some(first_layer + face as u32)
            }
            _ => Some((layer.round_ties_even() as u32).min(extent[2] - 1)),
        };
        match (wrapped(0), wrapped(1).or((self.image.kind.axes() == 1).then_some(0)), slice) {
            (Some(x), Some(y), Some(slice)) => self.texel(level, [x, y, slice]),
            _ => self.compared(self.border()),
        }
    }

    fn cube_tap(&self, level: u32, first_layer: u32, face: usize, [x, y]: [i64; 2]) -> [u32; 4] {
        let size = self.image.levels[level as usize].extent[0];
        let [inner_x, inner_y] = [x, y].map(|at| at.clamp(0, i64::from(size) - 1));
        let read = |at| {
            let (face, [x, y]) = cube::across_edge(face, at, size);
            self.texel(level, [x, y, first_layer + face as u32])
        };
        if x == inner_x || y == inner_y {
            return read([x, y]);
        }
        // Only three texels meet at a corner of the cube, and their mean stands for the fourth.
        let three = [[inner_x, inner_y], [x, inner_y], [inner_x, y]].map(read);
        if self.image.layout.format.class() != NumericClass::Float {
            return three[0];
        }
        from_fn(|index| (three.iter().map(|texel| f32::from_bits(texel[index])).sum::<f32>() / 3.0).to_bits())
    }

    fn texel(&self, level: u32, position: [u32; 3]) -> [u32; 4] {
        self.compared(self.image.fetch(self.memory, Texel { position, level, sample: 0 }))
    }

    /// A capture has no table of border colours, so its entries are transparent black.
    fn border(&self) -> [u32; 4] {
        let (one, alpha) = (self.image.layout.format.class().one(), self.image.descriptor.border_alpha_component());
        match self.sampler.border_color() {
            BorderColor::TransparentBlack | BorderColor::Table(_) => [0; 4],
            BorderColor::OpaqueBlack => from_fn(|index| if index == alpha { one } else { 0 }),
            BorderColor::OpaqueWhite => [one; 4],
        }
    }

    fn compared(&self, texel: [u32; 4]) -> [u32; 4] {
        let Some(reference) = self.sample.compare else { return texel };
        let is_unorm = self.image.layout.format.numeric == Numeric::Unorm;
        let reference = if is_unorm { reference.clamp(0.0, 1.0) } else { reference };
        let function = self.sampler.compare_function();
        let passes = match reference.partial_cmp(&f32::from_bits(texel[0])) {
            Some(order) => function >> (order as i32 + 1) & 1 != 0,
            // NOT_EQUAL and ALWAYS.
            None => function & 5 == 5,
        };
        [f32::from(passes).to_bits(); 4]
    }
}

struct Accumulator {
    reduction: Reduction,
    value: Option<[f64; 4]>,
}

impl Accumulator {
    fn add(&mut self, weight: f64, texel: [u32; 4]) {
        let (weight, combine): (f64, fn(f64, f64) -> f64) = match self.reduction {
            Reduction::Blend => (weight, |a, b| a + b),
            Reduction::Min => (1.0, f64::min),
            Reduction::Max => (1.0, f64::max),
        };
        let new = texel.map(|word| weight * f64::from(f32::from_bits(word)));
        self.value = Some(self.value.map_or(new, |old| from_fn(|index| combine(old[index], new[index]))));
    }
}
