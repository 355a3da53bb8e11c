//! The step that runs for every draw.

use wavelift_ir::GuestPc;
use wavelift_isa::GuestMemory;
use wavelift_isa::descriptor::{BufferDescriptor, ImageDescriptor, SamplerDescriptor};

use super::buffer::Chooser;
use super::image::{ImageKey, sampler_key};
use super::table::Slot;
use super::{Buffer, Image, Resources, Sampler};
use crate::{DrawOptions, Host};

/// What one draw or dispatch gives a shader.
#[derive(Clone, Copy)]
pub struct Draw<'a> {
    /// The address of the shader's first instruction.
    pub entry: u64,
    /// The user SGPRs.
    pub user_sgprs: &'a [u32],
    /// Guest memory.
    pub memory: &'a dyn GuestMemory,
}

/// All that a draw changes in a shader's code. It holds no address, size or constant.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Key {
    /// One word for each buffer, then each image, then each sampler.
    pub words: Vec<u64>,
    /// The pipeline's state around a vertex or a pixel shader. The caller sets it, and resolving leaves it as it is.
    pub draw: DrawOptions,
}

/// The resources of one draw. Used again for the next, it allocates nothing.
#[derive(Clone, Debug, Default)]
pub struct Resolved {
    /// The buffers.
    pub buffers: Vec<Buffer>,
    /// The images.
    pub images: Vec<Image>,
    /// The samplers.
    pub samplers: Vec<Sampler>,
    /// The words that the shader takes from push constants, and past those from a buffer.
    pub constants: Vec<u32>,
    /// What to emit the shader with.
    pub key: Key,
    file: Vec<u32>,
}

/// Why a draw's resources cannot be found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ResolveError {
    /// There are fewer user SGPRs than the shader was translated for.
    #[error("the shader has {expected} user SGPRs, and {given} were given")]
    UserSgprs {
        /// The number in the stage state.
        expected: usize,
        /// The number in the draw.
        given: usize,
    },
    /// A load that the shader always does is outside guest memory.
    #[error("a scalar load reads {address:#x}, which is not in guest memory")]
    Unreadable {
        /// The first load that reads through the same pointer nearby.
        pc: GuestPc,
        /// The word that could not be read.
        address: u64,
    },
    /// The translation rests on a value that is different now, such as the address of a fetch shader.
    #[error("the shader was translated for other user data, and must be translated again")]
    Stale {
        /// The instruction that uses the value.
        pc: GuestPc,
    },
}

impl ResolveError {
    /// The guest instruction to blame.
    pub fn pc(&self) -> GuestPc {
        match *self {
            Self::UserSgprs { .. } => 0,
            Self::Unreadable { pc, .. } | Self::Stale { pc } => pc,
        }
    }
}

impl Slot {
    #[inline]
    fn gather<const N: usize>(&self, file: &[u32]) -> [u32; N] {
        std::array::from_fn(|index| file[self.words[index] as usize])
    }
}

impl Resources {
    /// Finds the resources of `draw`, to be bound on `host`. After an error, `resolved` holds nothing of use.
    pub fn resolve(&self, draw: &Draw<'_>, host: &Host, resolved: &mut Resolved) -> Result<(), ResolveError> {
        let Resolved { buffers, images, samplers, constants, key, file } = resolved;
        if draw.user_sgprs.len() < self.user_sgpr_count {
            return Err(ResolveError::UserSgprs { expected: self.user_sgpr_count, given: draw.user_sgprs.len() });
        }
        self.steps.run(draw, file)?;
        if let Some(&(.., pc)) = self.pins.iter().find(|&&(register, value, _)| file[register as usize] != value) {
            return Err(ResolveError::Stale { pc });
        }
        constants.clear();
        constants.extend(self.constants.iter().map(|&register| file[register as usize]));
        key.words.clear();
        buffers.clear();
        let mut chooser = Chooser::new(host);
        for slot in &self.buffers {
            let (buffer, bits) = chooser.choose(slot, BufferDescriptor(slot.gather(file)), constants);
            buffers.push(buffer);
            key.words.push(bits.0);
        }
        images.clear();
        for slot in &self.images {
            let descriptor = ImageDescriptor(slot.gather(file));
            images.push(Image { descriptor, usage: slot.usage });
            key.words.push(ImageKey::new(descriptor, slot.detail).0);
        }
        samplers.clear();
        for slot in &self.samplers {
            let descriptor = SamplerDescriptor(slot.gather(file));
            samplers.push(Sampler { descriptor });
            key.words.push(sampler_key(descriptor, slot.detail));
        }
        Ok(())
    }
}
