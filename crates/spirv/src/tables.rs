//! The functions that go through the page table and the descriptor table, and report what those lack.

use spirv::{Capability, GlslStd450Op as Glsl, MemoryAccess, Op as S, Scope, StorageClass};
use wavelift_ir::{Op, Value};
use wavelift_isa::AtomicOp;
use wavelift_lower::resources::{DescriptorTable, MissReport, PageTable, Resource};
use wavelift_lower::{Feature, Place};

use crate::memory::Array;
use crate::module::{Id, Module, Type};
use crate::values::Kind;
use crate::writer::Writer;

const WORD: Type = Type::U32;
const WORDS: Type = Type::U32.vector(4);
const PAGE: u32 = PageTable::PAGE_BYTES as u32;

/// What the functions for paged memory refer to.
#[derive(Clone, Copy)]
struct Pages {
    roots: Array,
    leaves: Array,
    misses: Option<Array>,
    is_volatile: bool,
    has_bytes: bool,
}

impl Module {
    fn word_op(&mut self, op: S, a: Id, b: Id) -> Id {
        self.op(op, WORD, &[a, b])
    }

    fn test(&mut self, op: S, a: Id, b: u32) -> Id {
        self.op_imm(op, Type::BOOL, a, b)
    }

    fn store_in(&mut self, array: Array, index: Id, value: Id) -> Id {
        let pointer = array.at(self, index);
        self.effect(S::Store, &[pointer, value]);
        0
    }

    /// What `work` gives with a pointer to the `pointee` at the guest's address, or 0 if its page is missing.
    fn mapped(
        &mut self,
        pages: Pages,
        address: [Id; 2],
        pointee: Type,
        result: Type,
        work: impl FnOnce(&mut Self, Id) -> Id,
    ) -> Id {
        let device = self.call(("translate", 0), Type::U64, address.map(|id| (WORD, id)), |module, [lo, hi]| {
            let (root, page) = (
                module.op_imm(S::BitwiseAnd, WORD, hi, 0xffff),
                module.op_imm(S::ShiftRightLogical, WORD, lo, PAGE.ilog2()),
            );
            let leaf = pages.roots.load(module, root);
            let entry = module.word_op(S::IAdd, leaf, page);
            let (start, null) = (pages.leaves.load(module, entry), module.constant(Type::U64, 0));
            let is_missing = module.op(S::IEqual, Type::BOOL, &[start, null]);
            if let Some(misses) = pages.misses {
                module.when(is_missing, Type::VOID, |module| {
                    let slots = MissReport::SLOTS;
                    let (slot, low) =
                        (module.op_imm(S::UMod, WORD, page, slots), module.op_imm(S::UDiv, WORD, page, slots));
                    let high = module.op_imm(S::IMul, WORD, root, (u32::MAX / PAGE + 1) / slots);
                    let number = module.word_op(S::IAdd, high, low);
                    let word = module.op_imm(S::IAdd, WORD, number, 1);
                    module.store_in(misses, slot, word)
                });
            }
            let within = module.op_imm(S::BitwiseAnd, WORD, lo, PAGE - 1);
            let within = module.op(S::UConvert, Type::U64, &[within]);
            let device = module.op(S::IAdd, Type::U64, &[start, within]);
            module.op(S::Select, Type::U64, &[is_missing, null, device])
        });
        let null = self.constant(Type::U64, 0);
        let exists = self.op(S::INotEqual, Type::BOOL, &[device, null]);
        self.when(exists, result, |module| {
            // SPIRV-Cross mistranslates a comparing swap through a pointer that is not to a block.
            let (cell, member) = (module.cell(pointee), module.const_u32(0));
            let ty = module.pointer(StorageClass::PhysicalStorageBuffer, cell);
            let cell = module.op(S::ConvertUToPtr, ty, &[device]);
            let ty = module.pointer(StorageClass::PhysicalStorageBuffer, pointee);
            let pointer = module.op(S::AccessChain, ty, &[cell, member]);
            work(module, pointer)
        })
    }

    /// Loads the `ty` at an address that is aligned for it, or stores `data` there.
    fn transfer(&mut self, pages: Pages, address: [Id; 2], ty: Type, data: Option<Id>) -> Id {
        let volatile = if pages.is_volatile { MemoryAccess::VOLATILE } else { MemoryAccess::NONE };
        let (flags, alignment) = ((MemoryAccess::ALIGNED | volatile).bits(), if ty == Type::U8 { 1 } else { 4 });
        self.mapped(pages, address, ty, if data.is_some() { Type::VOID } else { ty }, |module, pointer| match data {
            None => module.op(S::Load, ty, &[pointer, flags, alignment]),
            Some(data) => {
                module.effect(S::Store, &[pointer, data, flags, alignment]);
                0
            }
        })
    }

    /// The address of byte `done` of an access, its word among the registers, and its bit in that word.
    fn piece(&mut self, [lo, hi, step]: [Id; 3], done: Id) -> ([Id; 2], Id, Id) {
        let (word, byte) =
            (self.op_imm(S::ShiftRightLogical, WORD, done, 2), self.op_imm(S::BitwiseAnd, WORD, done, 3));
        let first = self.word_op(S::IMul, word, step);
        let distance = self.word_op(S::IAdd, first, byte);
        let moved = self.word_op(S::IAdd, lo, distance);
        let (wrapped, next) = (self.op(S::ULessThan, Type::BOOL, &[moved, lo]), self.op_imm(S::IAdd, WORD, hi, 1));
        ([moved, self.op(S::Select, WORD, &[wrapped, next, hi])], word, self.op_imm(S::IMul, WORD, byte, 8))
    }

    /// The address of the word that holds the byte at `address`, and the byte's first bit in it.
    fn holder(&mut self, [lo, hi]: [Id; 2]) -> ([Id; 2], Id) {
        let byte = self.op_imm(S::BitwiseAnd, WORD, lo, 3);
        ([self.word_op(S::ISub, lo, byte), hi], self.op_imm(S::IMul, WORD, byte, 8))
    }

    /// A load of any shape, in pieces that lie in one word of memory and in one register.
    fn load_pieces(&mut self, pages: Pages, operands: [Id; 4]) -> Id {
        self.call(("load pieces", 0), WORDS, operands.map(|id| (WORD, id)), |module, [lo, hi, step, count]| {
            let first = [(WORD, module.const_u32(0)), (WORDS, module.shared_constant(S::ConstantNull, WORDS, &[]))];
            let [_, words] = module.repeat(first, |module, [done, words]| {
                let (address, index, to) = module.piece([lo, hi, step], done);
                let (address, from) = module.holder(address);
                let (word, later, all) = (
                    module.transfer(pages, address, WORD, None),
                    module.glsl(Glsl::UMax, WORD, &[from, to]),
                    module.const_u32(32),
                );
                let (room, rest) = (module.word_op(S::ISub, all, later), module.word_op(S::ISub, count, done));
                let rest = module.op_imm(S::IMul, WORD, rest, 8);
                let (bits, field) =
                    (module.glsl(Glsl::UMin, WORD, &[room, rest]), module.word_op(S::ShiftRightLogical, word, from));
                let old = module.word_op(S::VectorExtractDynamic, words, index);
                let new = module.op(S::BitFieldInsert, WORD, &[old, field, to, bits]);
                let bytes = module.op_imm(S::ShiftRightLogical, WORD, bits, 3);
                let done = module.word_op(S::IAdd, done, bytes);
                let words = module.op(S::VectorInsertDynamic, WORDS, &[words, new, index]);
                ([done, words], module.op(S::ULessThan, Type::BOOL, &[done, count]))
            });
            words
        })
    }

    fn store_byte(&mut self, pages: Pages, address: [Id; 2], data: Id) -> Id {
        if pages.has_bytes {
            self.capability(Capability::StorageBuffer8BitAccess);
            let byte = self.op(S::UConvert, Type::U8, &[data]);
            return self.transfer(pages, address, Type::U8, Some(byte));
        }
        let (address, first) = self.holder(address);
        self.mapped(pages, address, WORD, Type::VOID, |module, pointer| {
            let (zero, eight) = (module.const_u32(0), module.const_u32(8));
            // In a helper invocation an atomic gives anything, so the tries are counted.
            module.repeat([(WORD, zero), (WORD, zero)], |module, [guess, tries]| {
                let new = module.op(S::BitFieldInsert, WORD, &[guess, data, first, eight]);
                let found = module.atomic(AtomicOp::CmpSwap, WORD, pointer, Scope::Device, &[new, guess]);
                let (failed, tries) =
                    (module.op(S::INotEqual, Type::BOOL, &[found, guess]), module.op_imm(S::IAdd, WORD, tries, 1));
                let may_retry = module.test(S::INotEqual, tries, 1 << 24);
                ([found, tries], module.op(S::LogicalAnd, Type::BOOL, &[failed, may_retry]))
            })[0]
        })
    }

    /// A store of any shape, in whole words where it can and else in bytes.
    fn store_pieces(&mut self, pages: Pages, [lo, hi, step, count]: [Id; 4], words: Id) -> Id {
        let arguments = [(WORD, lo), (WORD, hi), (WORD, step), (WORD, count), (WORDS, words)];
        self.call(("store pieces", 0), Type::VOID, arguments, |module, [lo, hi, step, count, words]| {
            let (zero, misfit) = (module.const_u32(0), module.word_op(S::BitwiseOr, lo, count));
            let misfit = module.op_imm(S::BitwiseAnd, WORD, misfit, 3);
            let (is_whole, [one, four]) =
                (module.test(S::IEqual, misfit, 0), [1, 4].map(|size| module.const_u32(size)));
            let size = module.op(S::Select, WORD, &[is_whole, four, one]);
            module.repeat([(WORD, zero)], |module, [done]| {
                let (address, index, first) = module.piece([lo, hi, step], done);
                let word = module.word_op(S::VectorExtractDynamic, words, index);
                let data = module.word_op(S::ShiftRightLogical, word, first);
                module.either(is_whole, Type::VOID, |module, is_whole| match is_whole {
                    true => module.transfer(pages, address, WORD, Some(data)),
                    false => module.store_byte(pages, address, data),
                });
                let done = module.word_op(S::IAdd, done, size);
                ([done], module.op(S::ULessThan, Type::BOOL, &[done, count]))
            })[0]
        })
    }

    /// Whether an access is all of `bytes`, in consecutive aligned words of one page.
    fn is_plain(&mut self, [lo, _, step, count]: [Id; 4], bytes: u32) -> Id {
        let (byte, within) = (self.op_imm(S::BitwiseAnd, WORD, lo, 3), self.op_imm(S::BitwiseAnd, WORD, lo, PAGE - 1));
        let mut tests = vec![self.test(S::IEqual, count, bytes), self.test(S::IEqual, byte, 0)];
        if bytes > 4 {
            tests.extend([self.test(S::IEqual, step, 4), self.test(S::ULessThanEqual, within, PAGE - bytes)]);
        }
        tests.into_iter().reduce(|a, b| self.op(S::LogicalAnd, Type::BOOL, &[a, b])).unwrap_or_default()
    }

    /// The first `to` components of `id`, which has `from`. Any more repeat the first.
    fn resized(&mut self, id: Id, from: usize, to: usize) -> Id {
        match (from, to) {
            _ if from == to => id,
            (1, _) => self.op(S::CompositeConstruct, WORD.vector(to), &[id; 4][..to]),
            (_, 1) => self.op(S::CompositeExtract, WORD, &[id, 0]),
            _ => {
                let [x, y, z, w] = [0, 1, 2, 3].map(|component| component % from as u32);
                self.op(S::VectorShuffle, WORD.vector(to), &[id, id, x, y, z, w][..2 + to])
            }
        }
    }

    /// Loads `bytes`, or stores `data`. The operands are those of `Space::Paged`.
    fn paged(&mut self, pages: Pages, operands: [Id; 4], bytes: u32, data: Option<Id>) -> Id {
        let (ty, words) = (WORD.vector(bytes.div_ceil(4) as usize), bytes.div_ceil(4) as usize);
        let result = if data.is_some() { Type::VOID } else { ty };
        let in_pieces = |module: &mut Self, operands: [Id; 4], data: Option<Id>| {
            let has_any = module.test(S::INotEqual, operands[3], 0);
            module.when(has_any, result, |module| match data {
                Some(data) => {
                    let data = module.resized(data, words, 4);
                    module.store_pieces(pages, operands, data)
                }
                None => {
                    let loaded = module.load_pieces(pages, operands);
                    module.resized(loaded, 4, words)
                }
            })
        };
        let body = |module: &mut Self, operands @ [lo, hi, ..]: [Id; 4], data: Option<Id>| {
            if bytes < 4 {
                return in_pieces(module, operands, data);
            }
            let is_plain = module.is_plain(operands, bytes);
            module.either(is_plain, result, |module, is_plain| match is_plain {
                true => module.transfer(pages, [lo, hi], ty, data),
                false => in_pieces(module, operands, data),
            })
        };
        let [a, b, c, d] = operands.map(|id| (WORD, id));
        match data {
            None => self.call(("load", bytes), result, [a, b, c, d], |module, operands| body(module, operands, None)),
            Some(data) => {
                self.call(("store", bytes), result, [a, b, c, d, (ty, data)], |module, [operands @ .., data]| {
                    body(module, operands, Some(data))
                })
            }
        }
    }
}

impl Writer<'_> {
    pub fn paged_access(&mut self, at: Value) {
        let (inst, args) = (&self.func[at], self.func.args(at));
        let [roots, leaves] =
            [WORD, Type::U64].map(|element| self.table(Resource::PageTable, element).expect("lowering binds it"));
        let (misses, is_volatile) = (self.table(Resource::MissReport, WORD), self.program.storage.is_coherent);
        let pages = Pages { roots, leaves, misses, is_volatile, has_bytes: self.host.has(Feature::Storage8) };
        self.capability(Capability::PhysicalStorageBufferAddresses);
        if inst.op != Op::HostLoad {
            self.require_stores();
        }
        let (operands, bytes) = ([1, 2, 3, 4].map(|index| self.uint(args[index])), u32::from(inst.aux));
        if let Some(op) = Place::of(inst).atomic {
            let ty = if bytes == 8 { Type::U64 } else { WORD };
            let data = self.atomic_data(ty, &args[5..]);
            let address = [operands[0], operands[1]];
            let old = self
                .mapped(pages, address, ty, ty, |module, pointer| module.atomic(op, ty, pointer, Scope::Device, &data));
            return self.define_number(at, ty, old);
        }
        let data = (inst.op == Op::HostStore).then(|| self.gather(&args[5..], Kind::Uint));
        let loaded = self.paged(pages, operands, bytes, data);
        if data.is_none() {
            self.define_words(at, WORD.vector(bytes.div_ceil(4) as usize), loaded);
        }
    }

    pub fn find_descriptor(&mut self, at: Value) {
        let args = self.func.args(at);
        let (table, misses) = (
            self.table(Resource::DescriptorTable, WORDS).expect("lowering binds it"),
            self.table(Resource::MissReport, WORD),
        );
        let arguments: [_; 10] = std::array::from_fn(|index| match index {
            0 => (Type::BOOL, self.bool(args[1])),
            _ => (WORD, self.uint(args[index + 1])),
        });
        let found = self.call(("find descriptor", 0), WORD, arguments, |module, [reports, key @ ..]| {
            let (zero, [tag, words @ ..]) = (module.const_u32(0), key);
            let hash = words.into_iter().chain([tag]).zip(1..).fold(zero, |sum, (word, power)| {
                let term = module.op_imm(S::IMul, WORD, word, DescriptorTable::MULTIPLIER.wrapping_pow(power));
                module.word_op(S::IAdd, sum, term)
            });
            let [low, high] =
                [S::ShiftRightLogical, S::ShiftLeftLogical].map(|shift| module.op_imm(shift, WORD, hash, 16));
            let (hash, header) = (module.word_op(S::BitwiseOr, low, high), table.load(module, zero));
            let (wrap, no) = (module.word_op(S::CompositeExtract, header, 0), module.constant(Type::BOOL, 0));
            let halves = [&words[..4], &words[4..]].map(|half| module.op(S::CompositeConstruct, WORDS, half));
            let [_, found, is_known] =
                module.repeat([(WORD, hash), (WORD, zero), (Type::BOOL, no)], |module, [probe, ..]| {
                    let slot = module.word_op(S::BitwiseAnd, probe, wrap);
                    let first = module.op_imm(S::IMul, WORD, slot, DescriptorTable::ENTRY_WORDS as u32 / 4);
                    let [lower, upper, rest] = [0, 1, 2].map(|part| {
                        let index =
                            module.op_imm(S::IAdd, WORD, first, DescriptorTable::HEADER_WORDS as u32 / 4 + part);
                        table.load(module, index)
                    });
                    let [held, found] = [0, 1].map(|word| module.word_op(S::CompositeExtract, rest, word));
                    let has_tag = module.op(S::IEqual, Type::BOOL, &[held, tag]);
                    let is_known = [lower, upper].into_iter().zip(halves).fold(has_tag, |so_far, (held, wanted)| {
                        let equal = module.op(S::IEqual, Type::BOOL.vector(4), &[held, wanted]);
                        let all = module.op(S::All, Type::BOOL, &[equal]);
                        module.op(S::LogicalAnd, Type::BOOL, &[so_far, all])
                    });
                    let is_taken = module.test(S::INotEqual, held, 0);
                    let goes_on = module.op(S::Select, Type::BOOL, &[is_known, no, is_taken]);
                    ([module.op_imm(S::IAdd, WORD, probe, 1), found, is_known], goes_on)
                });
            if let Some(misses) = misses {
                let is_missing = module.op(S::Select, Type::BOOL, &[is_known, no, reports]);
                module.when(is_missing, Type::VOID, |module| module.report_descriptor(misses, hash, key));
            }
            found
        });
        self.define(at, Kind::Uint, found);
    }
}

impl Module {
    /// The first to claim a place with its tag writes the descriptor there.
    fn report_descriptor(&mut self, misses: Array, hash: Id, [tag, words @ ..]: [Id; 9]) -> Id {
        let slot = self.op_imm(S::UMod, WORD, hash, MissReport::SLOTS);
        let first = self.op_imm(S::IMul, WORD, slot, 9);
        let (index, zero) = (self.op_imm(S::IAdd, WORD, first, MissReport::DESCRIPTORS), self.const_u32(0));
        let pointer = misses.at(self, index);
        let old = self.atomic(AtomicOp::CmpSwap, WORD, pointer, Scope::Device, &[tag, zero]);
        let is_first = self.test(S::IEqual, old, 0);
        self.when(is_first, Type::VOID, |module| {
            for (word, distance) in words.into_iter().zip(1..) {
                let index = module.op_imm(S::IAdd, WORD, index, distance);
                module.store_in(misses, index, word);
            }
            0
        })
    }
}
