//! Image operations: which view each goes through.
//!
//! A descriptor that the CPU computes has its own bindings, and the key says what it is. Any other is looked up in the
//! descriptor table and found in an array, whose view has the instruction's type and one of three classes.

mod cube;
mod sample;
mod texel;

use std::array::from_fn;

use wavelift_ir::image::{IMAGE_WORDS, ImageAccess, concat};
use wavelift_ir::{Inst, Op, Ty, Value};
use wavelift_isa::AtomicOp;
use wavelift_isa::descriptor::ImageType;
use wavelift_isa::format::{Format, NumericClass};

use crate::Lowering;
use crate::resources::{DescriptorType, ImageKey, Resource, View, ViewRole, Wanted};

/// Where the level of detail of a sample comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Detail {
    /// An operand.
    #[default]
    Level,
    /// The quad's coordinates, with a bias unless that is 0.
    Implicit,
    /// Gradients.
    Gradients,
}

/// What an image operation of a host program does. Its immediate is an index into [`Program::images`](crate::Program).
///
/// The first operands are the mask and the places of the image and the sampler in their arrays, if they are in any.
/// `HostImageSize` then has the level. A sample has four coordinates, the reference, the level or bias, the clamp,
/// three offsets and twice three gradients. A texel has three coordinates, the level or sample, and the data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageCall {
    /// The image, as an index into the bindings.
    pub image: u32,
    /// The sampler, likewise.
    pub sampler: u32,
    /// The `VkFormat` of a storage image, or 0 if it is not known.
    pub format: u32,
    /// Where a sample's level of detail comes from.
    pub detail: Detail,
    /// The channel of a gather.
    pub channel: u8,
    /// The operation of an atomic, which is one that SPIR-V has.
    pub atomic: Option<AtomicOp>,
}

/// The `VkFormat`s of storage images, in the order of SPIR-V's image formats from 1.
pub const STORAGE_FORMATS: [u32; 40] = [
    109, 97, 100, 37, 38, 103, 83, 122, 76, 91, 64, 77, 16, 70, 9, 92, 78, 17, 71, 10, 108, 96, 42, 99, 102, 82, 21,
    75, 14, 107, 95, 41, 98, 68, 101, 81, 20, 74, 13, 110,
];

/// The words of a result.
type Texel = [Value; 4];

const ZEROS: Texel = [Value::ZERO; 4];

/// The image of one operation.
#[derive(Clone, Copy)]
struct Subject {
    access: ImageAccess,
    mask: Value,
    kind: ImageType,
    /// Its slot and its key, if the CPU computes it.
    known: Option<(u32, ImageKey)>,
    words: [Value; 8],
    /// The four `DST_SEL` fields, in the low bits.
    selects: Value,
}

/// A view that is bound.
#[derive(Clone, Copy)]
struct Handle {
    view: View,
    call: ImageCall,
    place: Value,
}

/// What the descriptor table says of an image.
#[derive(Clone, Copy)]
struct Found {
    exists: Value,
    class: Value,
    place: Value,
}

/// What to do with a view that is bound, in some lanes.
type Work<'a, L> = &'a mut dyn FnMut(&mut L, Handle, Value) -> Texel;

impl Subject {
    /// Its view for `role`. Only a sampler can take a cube as one.
    fn view(&self, role: ViewRole, has_sampler: bool) -> View {
        let view_type = match self.kind {
            ImageType::D1 => 0,
            ImageType::D2 | ImageType::D2Msaa => 1,
            ImageType::D3 => 2,
            ImageType::D1Array => 4,
            ImageType::Cube if has_sampler && self.known.is_some_and(|(_, key)| !key.is_cube_array()) => View::CUBE,
            ImageType::Cube if has_sampler => View::CUBE_ARRAY,
            ImageType::Cube | ImageType::D2Array | ImageType::D2MsaaArray => 5,
        };
        let class = role.fixed_class().unwrap_or(self.known.map_or(NumericClass::Float, |(_, key)| key.class()));
        View { role, view_type, multisampled: self.kind.is_multisampled(), class, level: 0 }
    }
}

impl Lowering<'_> {
    /// Lowers the present slice of an image operation. `args` are host values.
    pub(crate) fn image_operation(&mut self, value: Value, inst: &Inst, args: &[Value]) -> Value {
        let (access, words) = (ImageAccess(inst.imm()), from_fn(|index| args[IMAGE_WORDS][index]));
        let known =
            self.resources.slot(value, 0).map(|slot| (slot, ImageKey(self.resources.image_key(self.key, slot))));
        if inst.op == Op::ImageClass {
            return match known {
                Some((_, key)) => self.b.const32(key.class() as u32),
                None => self.class_of(words[1]),
            };
        }
        let selects = known.map_or(words[3], |(_, key)| self.b.const32(key.selects()));
        let texel = known.map_or(Some(access.dim()), |(_, key)| key.kind()).map_or(ZEROS, |kind| {
            let subject = &Subject { access, mask: args[0], kind, known, words, selects };
            match inst.op {
                Op::ImageSample | Op::ImageSampleQuad => self.sample(value, inst.op, subject, args),
                _ => self.texel(inst.op, subject, args),
            }
        });
        self.tuple(&texel)
    }

    /// The `NumericClass` of the format in the second word of a descriptor.
    fn class_of(&mut self, word: Value) -> Value {
        let (format, group) = (self.b.field(word, 20, 9), self.b.field(word, 24, 5));
        let groups: [_; 32] = from_fn(|group| {
            let classes = (0..16).rev().fold(0, |bits, low| bits << 2 | Format(16 * group as u16 + low).class() as u32);
            self.b.const32(classes)
        });
        let (classes, shift) = (self.pick(&groups, group), self.b.shl(format, 1));
        let shifted = self.b.shr(classes, shift);
        self.b.and(shifted, 3)
    }

    /// The place in its array that a value of the descriptor table gives, which is not 0.
    fn place_of(&mut self, found: Value) -> Value {
        let next = self.b.shr(found, 2);
        self.b.sub(next, 1)
    }

    /// The descriptor table's value for what `tag` and `words` name, or 0.
    fn find_descriptor(&mut self, mut report: Value, tag: Value, words: &[Value; 8]) -> Value {
        self.program.bindings.bind(Resource::DescriptorTable, DescriptorType::StorageBuffer);
        if self.reports_misses() {
            self.program.bindings.bind(Resource::MissReport, DescriptorType::StorageBuffer);
        } else {
            report = Value::FALSE;
        }
        self.b.list(Op::FindDescriptor, Ty::B32, 0, 0, &concat(&[&[Value::TRUE, report, tag], words]))
    }

    fn handle(&mut self, resource: Resource, view: View, format: u32, place: Value) -> Handle {
        let image = self.program.bindings.bind(resource, view.descriptor_type());
        let call = ImageCall { image, sampler: 0, format, detail: Detail::Level, channel: 0, atomic: None };
        Handle { view, call, place }
    }

    /// What `work` gives with `view` of the image, whose class and level are filled in here; 0 where there is none.
    ///
    /// `work` is also given the lanes that it is for.
    fn with_view(&mut self, subject: &Subject, view: View, level: Value, work: Work<'_, Self>) -> Texel {
        let Some((slot, key)) = subject.known else {
            let found = self.find_view(subject, view, level);
            return self.with_found_view(subject, view, found, work);
        };
        let format = match view.descriptor_type() {
            DescriptorType::StorageImage => view.storage_format(key.format()),
            _ => Some(0),
        };
        let (Some(format), mut result) = (format, ZEROS) else { return ZEROS };
        for own in 0..if level == Value::ZERO { 1 } else { key.levels() } {
            let (is_here, view) = (self.b.eq(level, own), View { level: own as u8, ..view });
            if is_here != Value::FALSE {
                let (handle, mask) = (
                    self.handle(Resource::Image(slot, view), view, format, Value::ZERO),
                    self.b.and(subject.mask, is_here),
                );
                let texel = work(self, handle, mask);
                result = from_fn(|index| self.b.select(is_here, texel[index], result[index]));
            }
        }
        result
    }

    fn find_view(&mut self, subject: &Subject, view: View, level: Value) -> Found {
        let (has_level, level) = (self.b.lt_u(level, 16), self.b.and(level, 15));
        let level = self.b.shl(level, View::LEVEL_BIT);
        let tag = self.b.or(level, Wanted::IMAGE | View { class: NumericClass::Float, ..view }.bits());
        let has_type = self.b.lt_s(subject.words[3], 0);
        let report = self.b.and(subject.mask, has_type);
        let found = self.find_descriptor(report, tag, &subject.words);
        let (is_found, place) = (self.b.ne(found, 0), self.place_of(found));
        let class = match view.role.fixed_class() {
            Some(class) => self.b.const32(class as u32),
            None => self.b.and(found, 3),
        };
        Found { exists: self.b.and(is_found, has_level), class, place }
    }

    /// SPIR-V types an image by its numeric class, so there is a branch for each.
    fn with_found_view(&mut self, subject: &Subject, view: View, found: Found, work: Work<'_, Self>) -> Texel {
        let format = match view.role {
            ViewRole::Atomic32 => 98,
            ViewRole::Atomic64 => 110,
            _ => 0,
        };
        NumericClass::ALL.into_iter().fold(ZEROS, |result, own| {
            let (is_own, view) = (self.b.eq(found.class, own as u32), View { class: own, ..view });
            let runs = self.b.and(found.exists, is_own);
            self.branch(runs, |lowering, runs| {
                if !runs {
                    return result;
                }
                let handle = lowering.handle(Resource::Images(view), view, format, found.place);
                work(lowering, handle, subject.mask)
            })
        })
    }

    /// Adds an image operation, and returns the four words of its result.
    fn call_image(&mut self, op: Op, call: ImageCall, operands: &[Value]) -> Texel {
        let index = self.program.images.len() as u32;
        self.program.images.push(call);
        let (ty, count) = if op == Op::HostImageWrite { (Ty::Void, 0) } else { (Ty::Tuple, 4) };
        let tuple = self.b.list(op, ty, 0, index, operands);
        from_fn(|word| if word < count { self.b.new_word(tuple, word as u32, u32::MAX) } else { Value::ZERO })
    }

    /// The sizes of `level` in the order of the view's coordinates, and last the number of levels or samples.
    fn size_of(&mut self, handle: &Handle, level: Value) -> Texel {
        self.call_image(Op::HostImageSize, handle.call, &[Value::TRUE, handle.place, Value::ZERO, level])
    }
}
