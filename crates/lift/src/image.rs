//! Image instructions. Their many encodings of addresses and data become a few operations on 32-bit words.

mod address;
mod size;

use std::array::from_fn;

use smallvec::SmallVec;
use wavelift_ir::image::{ImageAccess, Sampling, TexelOperands, concat};
use wavelift_ir::{Inst as IrInst, Op, Ty, Value};
use wavelift_isa::descriptor::ImageType;
use wavelift_isa::fields::Image;
use wavelift_isa::format::NumericClass;
use wavelift_isa::state::Stage;
use wavelift_isa::{AtomicOp, Class, Flags, Inst, Lod, Opcode};
use wavelift_wave::Logic;

use crate::wave::Wave;
use address::Addresses;

/// The words of a result or of stored data, before `DMASK`.
type Texel = [Value; 4];

/// One instruction, with what all its forms have in common.
struct Form<'i> {
    inst: &'i Inst,
    fields: Image,
    access: ImageAccess,
    image: [Value; 8],
}

impl Form<'_> {
    /// The channels that have a register, in order.
    fn channels(&self) -> impl Iterator<Item = usize> + use<> {
        let dmask = if matches!(self.inst.op.row().class, Class::Gather(_)) { 15 } else { self.fields.dmask.max(1) };
        (0..4).filter(move |channel| dmask >> channel & 1 != 0)
    }
}

impl Wave<'_> {
    /// Lifts a MIMG instruction, and says whether it was one. Ray intersections are not.
    pub fn image_instruction(&mut self, inst: &Inst) -> bool {
        let (row, fields) = (inst.op.row(), inst.image());
        let access = ImageAccess::new(ImageType::ALL[fields.dim as usize])
            .with(ImageAccess::COMPARE, row.has(Flags::DEPTH_COMPARE))
            .with(ImageAccess::CLAMP, row.has(Flags::LOD_CLAMP))
            .with(ImageAccess::PACKED, row.has(Flags::PACKED))
            .with(ImageAccess::SIGNED, row.has(Flags::SIGNED))
            .with(ImageAccess::UNNORMALIZED, fields.unorm)
            .with(ImageAccess::COHERENT, fields.cache.glc)
            .with(ImageAccess::WRITES, matches!(row.class, Class::ImageStore | Class::ImageAtomic(_)));
        let words = inst.src_dwords(2, self.state.wave_size);
        let word = |index: usize| match index as u16 {
            index if index < words => self.register(inst.src[2].offset(index)),
            _ => Value::ZERO,
        };
        let form = &Form { inst, fields, access, image: from_fn(word) };
        let texel = match (row.class, inst.op) {
            (Class::ImageStore, _) => return self.image_store(form),
            (Class::ImageAtomic(op), _) => return self.image_atomic(form, op),
            (_, Opcode::image_msaa_load) => self.load_samples(form),
            (Class::ImageLoad, _) => {
                let operands = self.texel_operands(form);
                self.image_operation(Op::ImageLoad, access, &operands.list(access))
            }
            (_, Opcode::image_gather4h) => self.gather_row(form),
            (Class::Gather(lod), _) => {
                let (op, access, sampling) = self.sampling(form, lod);
                self.sample(op, access.gathering(fields.dmask.trailing_zeros()), &sampling)
            }
            (Class::Sample(lod), _) => {
                let (op, access, sampling) = self.sampling(form, lod);
                self.sample(op, access, &sampling)
            }
            (_, Opcode::image_get_lod) => {
                let (op, access, sampling) = self.sampling(form, Lod::Implicit);
                self.sample(op, access.with(ImageAccess::QUERY_LOD, true), &sampling)
            }
            (_, Opcode::image_get_resinfo) => {
                let [level] = Addresses::new(inst).integers(self, 1);
                size::of_level(self.b, form.image, level)
            }
            _ => return false,
        };
        self.write_texel(form, texel);
        true
    }

    fn image_operation(&mut self, op: Op, access: ImageAccess, operands: &[Value]) -> Texel {
        let tuple = self.b.list(op, Ty::Tuple, 0, access.0, operands);
        from_fn(|index| self.b.extract(tuple, index as u32))
    }

    fn sample(&mut self, op: Op, access: ImageAccess, sampling: &Sampling<Value>) -> Texel {
        self.image_operation(op, access, &sampling.list(access))
    }

    fn sampling(&mut self, form: &Form<'_>, lod: Lod) -> (Op, ImageAccess, Sampling<Value>) {
        let (row, dim, mut addresses) = (form.inst.op.row(), form.fields.dim, Addresses::new(form.inst));
        let offsets = addresses.word_if(self, row.has(Flags::TEXEL_OFFSET));
        let [bias] = addresses.floats(self, (lod == Lod::Bias).into(), form.fields.a16);
        let reference = addresses.word_if(self, row.has(Flags::DEPTH_COMPARE));
        let has_gradients = matches!(lod, Lod::Gradients | Lod::CoarseGradients);
        let count = if has_gradients { dim.gradient_components() } else { 0 };
        let gradients = [(); 2].map(|()| addresses.floats(self, count, row.has(Flags::G16)));
        let count = dim.coordinates() + u8::from(lod == Lod::Level || row.has(Flags::LOD_CLAMP));
        let body: [Value; 5] = addresses.floats(self, count, form.fields.a16);
        let last = body[usize::from(dim.coordinates())];
        let mut sampling = Sampling {
            mask: self.exec(),
            image: form.image,
            sampler: self.registers(form.inst.src[3]),
            coordinates: position(form, &body),
            level: if lod == Lod::Level { last } else { bias },
            clamp: if lod == Lod::Level { Value::ZERO } else { last },
            reference,
            offsets,
            gradients,
        };
        let is_implicit = matches!(lod, Lod::Implicit | Lod::Bias);
        match self.state.stage {
            Stage::Pixel(_) if is_implicit => return (Op::ImageSampleQuad, form.access, sampling),
            Stage::Compute(_) if is_implicit => sampling.gradients = self.quad_gradients(form, sampling.coordinates),
            _ => {}
        }
        // Which vertices share a quad is up to the hardware, so there the gradients stay 0.
        (Op::ImageSample, form.access.with(ImageAccess::GRADIENTS, has_gradients || is_implicit), sampling)
    }

    /// The differences of `coordinates` across each four lanes, which the hardware takes for a quad in any stage.
    fn quad_gradients(&mut self, form: &Form<'_>, coordinates: [Value; 3]) -> [[Value; 3]; 2] {
        let lane = self.lane_id();
        let first = self.b.and(lane, !3);
        let [origin, right, below] = [0, 1, 2].map(|corner| {
            let lane = self.b.or(first, corner);
            coordinates.map(|value| self.b.add_inst(IrInst::new(Op::Shuffle, Ty::B32, &[value, lane]).with_imm(4)))
        });
        let axes = usize::from(form.fields.dim.gradient_components());
        [right, below]
            .map(|far| from_fn(|axis| if axis < axes { self.b.fsub(far[axis], origin[axis]) } else { Value::ZERO }))
    }

    /// `image_gather4h`: the upper row of the bilinear footprint, with one more texel on each side.
    fn gather_row(&mut self, form: &Form<'_>) -> Texel {
        let (op, access, sampling) = self.sampling(form, Lod::Implicit);
        let [left, right] = [63, 1].map(|offset| {
            let sampling = Sampling { offsets: self.b.const32(offset), ..sampling };
            self.sample(op, access.gathering(form.fields.dmask.trailing_zeros()), &sampling)
        });
        [left[3], left[2], right[3], right[2]]
    }

    fn texel_operands(&mut self, form: &Form<'_>) -> TexelOperands<Value> {
        let count = form.fields.dim.coordinates();
        let body: [Value; 5] =
            Addresses::new(form.inst).integers(self, count + u8::from(form.inst.op.row().has(Flags::MIP)));
        let writes = form.access.has(ImageAccess::WRITES);
        TexelOperands {
            mask: if writes { self.logic(Logic::And, self.exec(), self.covered) } else { self.exec() },
            image: form.image,
            coordinates: position(form, &body),
            sample: if form.access.dim().is_multisampled() { body[usize::from(count) - 1] } else { Value::ZERO },
            level: body[usize::from(count)],
            data: [Value::ZERO; 4],
        }
    }

    /// `image_msaa_load`: the first channel of four consecutive samples.
    fn load_samples(&mut self, form: &Form<'_>) -> Texel {
        let operands = self.texel_operands(form);
        from_fn(|index| {
            let operands = TexelOperands { sample: self.b.add(operands.sample, index as u32), ..operands };
            self.image_operation(Op::ImageLoad, form.access, &operands.list(form.access))[0]
        })
    }

    /// Channels that `DMASK` leaves out are stored as 0.
    fn image_store(&mut self, form: &Form<'_>) -> bool {
        let mut operands = self.texel_operands(form);
        let class = form.fields.d16.then(|| self.numeric_class(form, operands.mask));
        for (index, channel) in (0u16..).zip(form.channels()) {
            let word = self.register(form.inst.src[1].offset(if class.is_some() { index / 2 } else { index }));
            operands.data[channel] = class.map_or(word, |class| self.widen(class, word, u32::from(index % 2 * 16)));
        }
        self.b.list(Op::ImageStore, Ty::Void, 0, form.access.0, &operands.list(form.access));
        true
    }

    fn image_atomic(&mut self, form: &Form<'_>, op: AtomicOp) -> bool {
        let parts = 1 + u16::from(matches!(op, AtomicOp::CmpSwap | AtomicOp::FCmpSwap));
        let width = 1 + u16::from(u16::from(form.fields.data_dwords) > parts);
        let access = form.access.with_atomic(op).with(ImageAccess::PACKED, true).with(ImageAccess::WIDE, width == 2);
        let mut operands = self.texel_operands(form);
        for index in 0..(parts * width).min(form.fields.data_dwords.into()) {
            operands.data[usize::from(index / width * 2 + index % width)] =
                self.register(form.inst.src[1].offset(index));
        }
        let old = self.image_operation(Op::ImageAtomic, access, &operands.list(access));
        self.write_results(form.inst, &old[..width.into()]);
        true
    }

    /// The `NumericClass` of what the instruction moves.
    fn numeric_class(&mut self, form: &Form<'_>, mask: Value) -> Value {
        let class = match form.inst.op {
            Opcode::image_get_resinfo => NumericClass::Uint,
            Opcode::image_get_lod => NumericClass::Float,
            _ if form.access.has(ImageAccess::COMPARE) => NumericClass::Float,
            _ if form.access.has(ImageAccess::SIGNED) => NumericClass::Sint,
            _ if form.access.has(ImageAccess::PACKED) => NumericClass::Uint,
            _ => return self.b.list(Op::ImageClass, Ty::B32, 0, form.access.0, &concat(&[&[mask], &form.image])),
        };
        self.b.const32(class as u32)
    }

    fn by_class(&mut self, class: Value, [float, unsigned, signed]: [Value; 3]) -> Value {
        let [is_float, is_signed] = [NumericClass::Float, NumericClass::Sint].map(|one| self.b.eq(class, one as u32));
        let integer = self.b.select(is_signed, signed, unsigned);
        self.b.select(is_float, float, integer)
    }

    /// The 16 bits of `word` from bit `first`, at 32 bits.
    fn widen(&mut self, class: Value, word: Value, first: u32) -> Value {
        let [unsigned, signed] = [Op::FieldU, Op::FieldS].map(|op| self.b.op3(op, word, first, 16));
        let float = address::half_to_float(self.b, unsigned);
        self.by_class(class, [float, unsigned, signed])
    }

    /// Two results in one register. Floats round toward zero, and integers saturate.
    fn narrow(&mut self, class: Value, pair: [Value; 2]) -> Value {
        let float = self.b.op2(Op::PackHalfRtz, pair[0], pair[1]);
        let unsigned = pair.map(|word| self.b.min_u(word, 0xffff));
        let signed = pair.map(|word| {
            let below = self.b.op2(Op::MinS, word, 0x7fff);
            let within = self.b.op2(Op::MaxS, below, !0x7fff);
            self.b.and(within, 0xffff)
        });
        let [unsigned, signed] = [unsigned, signed].map(|[low, high]| {
            let high = self.b.shl(high, 16);
            self.b.or(low, high)
        });
        self.by_class(class, [float, unsigned, signed])
    }

    fn write_texel(&mut self, form: &Form<'_>, texel: Texel) {
        let mut words: SmallVec<Value, 4> = form.channels().map(|channel| texel[channel]).collect();
        if form.fields.d16 {
            let class = self.numeric_class(form, self.exec());
            let pairs = words.chunks(2).map(|pair| [pair[0], pair.get(1).copied().unwrap_or(Value::ZERO)]);
            words = pairs.map(|pair| self.narrow(class, pair)).collect();
        }
        self.write_results(form.inst, &words);
    }

    /// All of an image is resident, so the status that `tfe` and `lwe` add after `words` is 0.
    fn write_results(&mut self, inst: &Inst, words: &[Value]) {
        for index in 0..inst.dst_dwords() {
            self.write(inst.dst.offset(index), words.get(usize::from(index)).copied().unwrap_or(Value::ZERO));
        }
    }
}

/// The coordinates at the start of `body`, without a sample's number.
fn position(form: &Form<'_>, body: &[Value]) -> [Value; 3] {
    let count = usize::from(form.fields.dim.coordinates()) - usize::from(form.access.dim().is_multisampled());
    from_fn(|index| if index < count { body[index] } else { Value::ZERO })
}
