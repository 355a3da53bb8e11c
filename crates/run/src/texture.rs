//! The texture unit, over linear images in guest memory.
//!
//! Coordinates are always x, y, and then the slice or layer: the caller moves a 1D array's layer to the third place.
//! Results are register words after `DST_SEL` and before `DMASK`. Filter weights are exact, not the hardware's 8 bits.

mod cube;
mod sample;

use wavelift_capture::Memory;
use wavelift_isa::descriptor::{ImageDescriptor, ImageLayout, ImageType, LevelLayout};
use wavelift_isa::format::Format;

use crate::texel::{self, Element};
pub use sample::{Lod, Nudge, Sample};

/// Why an image cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ImageError {
    /// The format has no row in the table.
    #[error("the image has {0}, which is not supported")]
    Format(Format),
    /// `SW_MODE` is not 0.
    #[error("the image is tiled (SW_MODE {0}), and a capture's images must be linear")]
    Tiled(u32),
}

/// The layout of an image in a capture, or `None` for a null descriptor.
pub fn linear_layout(descriptor: ImageDescriptor) -> Result<Option<ImageLayout>, ImageError> {
    match descriptor.swizzle_mode() {
        _ if descriptor.is_null() => Ok(None),
        0 => descriptor.layout().map(Some).ok_or(ImageError::Format(descriptor.format())),
        mode => Err(ImageError::Tiled(mode)),
    }
}

/// The integer coordinates of a load, a store or an atomic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Texel {
    /// x, y, and the slice or layer. A cube's layer is `6 * cube + face` here.
    pub position: [u32; 3],
    /// The level, counted from the base level.
    pub level: u32,
    /// The sample of a multisampled image.
    pub sample: u32,
}

/// An image descriptor, decoded once for many accesses. A null one reads as zeros and drops stores.
#[derive(Clone, Debug, Default)]
pub struct Texture(Option<Image>);

#[derive(Clone, Debug)]
struct Image {
    descriptor: ImageDescriptor,
    kind: ImageType,
    layout: ImageLayout,
    /// From the base level to the last.
    levels: Vec<LevelLayout>,
}

impl Texture {
    /// Decodes `descriptor`.
    pub fn new(descriptor: ImageDescriptor) -> Result<Self, ImageError> {
        Ok(Self(linear_layout(descriptor)?.zip(descriptor.image_type()).map(|(layout, kind)| {
            let visible = layout.level_layouts().take(descriptor.last_level() as usize + 1);
            Image { descriptor, kind, layout, levels: visible.skip(descriptor.base_level() as usize).collect() }
        })))
    }

    /// `image_load`. Out of range, every component is 0 before `DST_SEL`.
    pub fn load(&self, memory: &Memory, texel: Texel) -> [u32; 4] {
        self.0.as_ref().map_or([0; 4], |image| image.select(image.fetch(memory, texel)))
    }

    /// `image_store`. It is dropped out of range, and in a compressed image.
    pub fn store(&self, memory: &mut Memory, texel: Texel, registers: [u32; 4]) {
        let Some(image) = &self.0 else { return };
        if let Some(element) =
            texel::encode(image.layout.format, texel::unselect(image.descriptor.dst_sel(), registers))
        {
            self.store_packed(memory, texel, &element);
        }
    }

    /// The size of an element in bytes.
    pub fn element_bytes(&self) -> usize {
        self.0.as_ref().map_or(0, |image| image.layout.format.bytes.into())
    }

    /// `image_load_pck`: the element's bytes with no conversion, or `None` out of range.
    pub fn load_packed(&self, memory: &Memory, texel: Texel) -> Option<Element> {
        self.0.as_ref()?.element(memory, texel)
    }

    /// `image_store_pck`.
    pub fn store_packed(&self, memory: &mut Memory, texel: Texel, element: &Element) {
        if let Some(address) = self.0.as_ref().and_then(|image| image.address(texel)) {
            memory.write_bytes(address, &element[..self.element_bytes()]);
        }
    }

    /// Replaces an element of up to 64 bits by `update` of it, and returns what it was. Out of range that is 0.
    pub fn atomic(&self, memory: &mut Memory, texel: Texel, update: impl FnOnce(u64) -> u64) -> u64 {
        let Some(old) = self.load_packed(memory, texel).map(u128::from_le_bytes) else { return 0 };
        self.store_packed(memory, texel, &(old >> 64 << 64 | u128::from(update(old as u64))).to_le_bytes());
        old as u64
    }

    /// `image_get_resinfo`: the sizes of `level` in the order of the type's coordinates, and last the level count.
    pub fn size(&self, level: u32) -> [u32; 4] {
        let Some(image) = &self.0 else { return [0; 4] };
        let [width, height, slices] = image.levels.get(level as usize).map_or([0; 3], |level| image.extent(level));
        let levels = image.levels.len() as u32;
        if image.kind == ImageType::D1Array { [width, slices, height, levels] } else { [width, height, slices, levels] }
    }
}

impl Image {
    /// The width, height, and slices or layers that the shader sees.
    fn extent(&self, level: &LevelLayout) -> [u32; 3] {
        let [width, height, depth] = level.extent;
        [width, height, depth * (self.layout.layers - self.descriptor.base_layer())]
    }

    fn address(&self, Texel { position, level, sample }: Texel) -> Option<u64> {
        let level = self.levels.get(level as usize)?;
        if sample >= self.layout.samples || position.iter().zip(self.extent(level)).any(|(&at, size)| at >= size) {
            return None;
        }
        let ([x, y, slice], block) = (position, self.layout.format.block_extent());
        let in_row = (x / block * self.layout.samples + sample) * u32::from(self.layout.format.bytes);
        let slice_offset = u64::from(slice + self.descriptor.base_layer()) * level.slice_bytes;
        Some(
            self.layout.base + level.offset + slice_offset + u64::from(y / block) * level.row_bytes + u64::from(in_row),
        )
    }

    fn element(&self, memory: &Memory, texel: Texel) -> Option<Element> {
        let mut element = [0; 16];
        memory.read_bytes(self.address(texel)?, &mut element[..self.layout.format.bytes.into()]);
        Some(element)
    }

    /// The components in memory order.
    fn fetch(&self, memory: &Memory, texel: Texel) -> [u32; 4] {
        let within = (texel.position[1] % 4 * 4 + texel.position[0] % 4) as usize;
        self.element(memory, texel).map_or([0; 4], |element| texel::decode(self.layout.format, &element, within))
    }

    fn select(&self, components: [u32; 4]) -> [u32; 4] {
        texel::select(self.layout.format, self.descriptor.dst_sel(), components)
    }
}
