//! Image operations. Lanes take their turns from the lowest.

use std::array::from_fn;

use wavelift_ir::image::{IMAGE_WORDS, ImageAccess, Sampling, TexelOperands};
use wavelift_ir::{Inst, Op, Value};
use wavelift_isa::descriptor::{ImageDescriptor, ImageType, SamplerDescriptor};

use super::Fault;
use super::machine::Machine;
use super::wave::{Wave, lanes_of};
use crate::texture::{Lod, Sample, Texel, Texture};

/// What an access costs for each lane, against the step limit.
const TEXEL_STEPS: u64 = 32;
/// The most operands of an image operation.
const OPERANDS: usize = 26;

/// One operation, with the image of the present lane.
struct Request<'a> {
    access: ImageAccess,
    texture: &'a Texture,
    kind: ImageType,
}

impl Request<'_> {
    fn floats(&self, words: [u32; 3]) -> [f32; 3] {
        self.kind.place(words.map(f32::from_bits), 0.0)
    }
}

impl Machine<'_> {
    /// Executes `inst` if it is an image operation, and says whether it was.
    pub fn image_operation(&mut self, wave: &mut Wave<'_>, value: Value, inst: &Inst) -> Result<bool, Fault> {
        use Op::{ImageAtomic, ImageClass, ImageLoad, ImageSample, ImageSampleQuad, ImageStore};
        if !matches!(inst.op, ImageSample | ImageSampleQuad | ImageLoad | ImageStore | ImageAtomic | ImageClass) {
            return Ok(false);
        }
        let (args, access) = (self.program.func.args(value), ImageAccess(inst.imm()));
        let (mut descriptor, mut texture) = (ImageDescriptor::default(), Texture::default());
        for lane in lanes_of(wave.mask(args[0])) {
            self.steps += TEXEL_STEPS;
            let operands_of =
                |lane| -> [u32; OPERANDS] { from_fn(|i| args.get(i).map_or(0, |&arg| wave.word(arg, lane))) };
            let operands = operands_of(lane);
            if operands[IMAGE_WORDS] != descriptor.0 {
                descriptor.0.copy_from_slice(&operands[IMAGE_WORDS]);
                descriptor.layout().into_iter().for_each(|layout| self.touch(layout.base, layout.bytes()));
                texture = Texture::new(descriptor)?;
            }
            let request = &Request { access, texture: &texture, kind: descriptor.image_type().unwrap_or(access.dim()) };
            let result = match inst.op {
                ImageClass if descriptor.is_null() => [0; 4],
                ImageClass => [descriptor.format().class() as u32; 4],
                ImageSample => self.sample(request, &Sampling::read(&operands, 0), None),
                ImageSampleQuad => {
                    let quad = from_fn(|corner| Sampling::read(&operands_of(lane & !3 | corner), 0).coordinates);
                    let lod = texture.quad_gradients(quad.map(|words| request.floats(words)));
                    self.sample(request, &Sampling::read(&operands, 0), Some(lod))
                }
                op => self.texel(op, request, &TexelOperands::read(&operands, 0)),
            };
            if inst.op != ImageStore {
                wave.set_words(value, lane, &result);
            }
        }
        Ok(true)
    }

    fn sample(&self, request: &Request<'_>, operands: &Sampling<u32>, from_quad: Option<Lod>) -> [u32; 4] {
        let Request { access, texture, .. } = *request;
        let optional = |flag, word| access.has(flag).then_some(f32::from_bits(word));
        let gradients = || Lod::Gradients(operands.gradients.map(|along| along.map(f32::from_bits)));
        let level = f32::from_bits(operands.level);
        let (lod, bias) = match from_quad.or_else(|| access.has(ImageAccess::GRADIENTS).then(gradients)) {
            Some(gradients) => (gradients, level),
            None => (Lod::Level(level), 0.0),
        };
        let sample = &Sample {
            coordinates: request.floats(operands.coordinates),
            lod,
            bias,
            clamp: optional(ImageAccess::CLAMP, operands.clamp),
            offset: [0, 8, 16].map(|first| (operands.offsets << (26 - first)) as i32 >> 26),
            compare: optional(ImageAccess::COMPARE, operands.reference),
        };
        let mut sampler = SamplerDescriptor(operands.sampler);
        sampler.0[0] |= u32::from(access.has(ImageAccess::UNNORMALIZED)) << SamplerDescriptor::UNNORMALIZED_BIT;
        let sample = &self.nudge.map_or(*sample, |nudge| texture.nudged(self.memory, sampler, sample, nudge));
        if access.has(ImageAccess::QUERY_LOD) {
            let [level, unclamped] = texture.level_of_detail(self.memory, sampler, sample);
            [level.to_bits(), unclamped.to_bits(), 0, 0]
        } else if access.has(ImageAccess::GATHER) {
            texture.gather(self.memory, sampler, sample, access.channel() as usize)
        } else {
            texture.sample(self.memory, sampler, sample)
        }
    }

    fn texel(&mut self, op: Op, request: &Request<'_>, operands: &TexelOperands<u32>) -> [u32; 4] {
        let Request { access, texture, kind } = *request;
        let texel =
            Texel { position: kind.place(operands.coordinates, 0), level: operands.level, sample: operands.sample };
        let data = operands.data.iter().rev().fold(0, |high, &word| high << 32 | u128::from(word));
        let mut bits = 0;
        match (op, access.has(ImageAccess::PACKED)) {
            (Op::ImageAtomic, _) => {
                let is_wide = access.has(ImageAccess::WIDE);
                let width = if is_wide { u64::MAX } else { u32::MAX.into() };
                let apply = |old| access.atomic().apply(is_wide, old, data as u64, (data >> 64) as u64);
                bits = texture.atomic(self.memory, texel, |old| old & !width | apply(old & width) & width).into();
            }
            (Op::ImageStore, true) => texture.store_packed(self.memory, texel, &data.to_le_bytes()),
            (Op::ImageStore, false) => texture.store(self.memory, texel, operands.data),
            (_, true) => {
                bits = texture.load_packed(self.memory, texel).map_or(0, u128::from_le_bytes);
                if let (true, bytes @ (1 | 2)) = (access.has(ImageAccess::SIGNED), texture.element_bytes()) {
                    let unused = 32 - 8 * bytes;
                    bits = u128::from((((bits as i32) << unused) >> unused) as u32);
                }
            }
            (_, false) => return texture.load(self.memory, texel),
        }
        from_fn(|index| (bits >> (32 * index)) as u32)
    }
}
