//! The trace buffer as the shader sees it, and the code that writes records to it.
//!
//! One invocation writes, so the counters are plain words of the buffer and cost the others no register.

use std::collections::BTreeMap;

use spirv::{Decoration, Op, StorageClass};

use super::Options;
use crate::buffer::{Field, HEADER_WORDS, RECORD_HEAD_WORDS, SLOT_WORDS};
use crate::edit::Editor;
use crate::error::Result;
use crate::flatten::flatten;
use crate::map::Site;
use crate::types::Types;

/// A record is closed once it has this many words, as their values stay in registers until then.
const FULL_WORDS: u32 = 32;
/// The count of slots needed stops here instead of wrapping.
const MAX_SLOTS: u32 = 1 << 30;

#[derive(Clone, Copy)]
pub(super) struct Buffer {
    pub variable: u32,
    class: StorageClass,
}

impl Buffer {
    fn declare(editor: &mut Editor, options: &Options) -> Self {
        let (class, block) = match editor.module.is_at_least(3) {
            true => (StorageClass::StorageBuffer, Decoration::Block),
            false => (StorageClass::Uniform, Decoration::BufferBlock),
        };
        let slot = slot_type(editor);
        let slots = editor.new_type(Op::TypeRuntimeArray, &[slot]);
        editor.decorate(slots, Decoration::ArrayStride, &[4 * SLOT_WORDS as u32]);
        let mut members = [editor.uint; HEADER_WORDS + 1];
        members[HEADER_WORDS] = slots;
        let ty = editor.new_type(Op::TypeStruct, &members);
        editor.decorate(ty, block, &[]);
        (0..=HEADER_WORDS as u32).for_each(|member| editor.place_member(ty, member, 4 * member));
        let variable = editor.variable(class, ty);
        editor.decorate(variable, Decoration::DescriptorSet, &[options.set]);
        editor.decorate(variable, Decoration::Binding, &[options.binding]);
        editor.decorate(variable, Decoration::Restrict, &[]);
        Self { variable, class }
    }

    pub fn field(self, editor: &mut Editor, field: Field) -> u32 {
        let (pointer, member) = (editor.pointer(self.class, editor.uint), editor.constant(field as u32));
        editor.value(Op::AccessChain, pointer, &[self.variable, member])
    }

    pub fn load(self, editor: &mut Editor, field: Field) -> u32 {
        let pointer = self.field(editor, field);
        editor.value(Op::Load, editor.uint, &[pointer])
    }

    pub fn store(self, editor: &mut Editor, field: Field, value: u32) {
        let pointer = self.field(editor, field);
        editor.emit(Op::Store, &[pointer, value]);
    }

    /// Counts the steps of `record`, an array of `slots` slots, and appends it if it is in the window and fits.
    ///
    /// Word 1 of the record arrives as its count of steps and is stored as the number of the first.
    fn append(self, editor: &mut Editor, record: u32, slots: u32) {
        let (uint, bool, slot) = (editor.uint, editor.bool, slot_type(editor));
        let count = editor.value(Op::CompositeExtract, uint, &[record, 0, 1]);
        let step = self.load(editor, Field::Steps);
        let next = editor.value(Op::IAdd, uint, &[step, count]);
        self.store(editor, Field::Steps, next);

        let (first, window) = (self.load(editor, Field::FirstStep), self.load(editor, Field::StepCount));
        let started = editor.value(Op::UGreaterThan, bool, &[next, first]);
        let straddles = editor.value(Op::ULessThan, bool, &[step, first]);
        let offset = editor.value(Op::ISub, uint, &[step, first]);
        let inside = editor.value(Op::ULessThan, bool, &[offset, window]);
        let not_ended = editor.value(Op::LogicalOr, bool, &[straddles, inside]);
        let wanted = editor.value(Op::LogicalAnd, bool, &[started, not_ended]);
        editor.when(wanted, |editor| {
            let (size, limit) = (editor.constant(slots), editor.constant(MAX_SLOTS));
            let start = self.load(editor, Field::SlotsNeeded);
            let end = editor.value(Op::IAdd, uint, &[start, size]);
            let countable = editor.value(Op::ULessThan, bool, &[start, limit]);
            let needed = editor.value(Op::Select, uint, &[countable, end, limit]);
            self.store(editor, Field::SlotsNeeded, needed);
            let capacity = editor.value(Op::ArrayLength, uint, &[self.variable, HEADER_WORDS as u32]);
            let within = editor.value(Op::ULessThanEqual, bool, &[end, capacity]);
            let fits = editor.value(Op::LogicalAnd, bool, &[countable, within]);
            editor.when(fits, |editor| {
                self.store(editor, Field::SlotsUsed, end);
                let (pointer, member) = (editor.pointer(self.class, slot), editor.constant(HEADER_WORDS as u32));
                for index in 0..slots {
                    let (mut value, mut at) = (editor.value(Op::CompositeExtract, slot, &[record, index]), start);
                    if index == 0 {
                        value = editor.value(Op::CompositeInsert, slot, &[step, value, 1]);
                    } else {
                        let index = editor.constant(index);
                        at = editor.value(Op::IAdd, uint, &[start, index]);
                    }
                    let target = editor.value(Op::AccessChain, pointer, &[self.variable, member, at]);
                    editor.emit(Op::Store, &[target, value]);
                }
            });
        });
    }
}

fn slot_type(editor: &mut Editor) -> u32 {
    editor.vector(editor.uint, SLOT_WORDS as u32)
}

/// A value to record, and its type.
pub(super) type Operand = (u32, u32);

pub(super) struct Recorder<'a> {
    pub types: &'a Types,
    pub buffer: Buffer,
    /// A private boolean: whether this invocation is the one to record.
    pub picked: u32,
    /// Steps that have happened but are not yet written, each with its count of `operands`.
    pub pending: Vec<(Site, usize)>,
    operands: Vec<Operand>,
    pending_words: u32,
    /// By a record's count of slots: the function that writes it, and the type of its parameter.
    writers: BTreeMap<u32, (u32, u32)>,
    records: Vec<Vec<Site>>,
    words: Vec<u32>,
}

impl<'a> Recorder<'a> {
    pub fn new(editor: &mut Editor, types: &'a Types, options: &Options) -> Self {
        Self {
            types,
            buffer: Buffer::declare(editor, options),
            picked: editor.variable(StorageClass::Private, editor.bool),
            pending: Vec::new(),
            operands: Vec::new(),
            pending_words: 0,
            writers: BTreeMap::new(),
            records: Vec::new(),
            words: Vec::new(),
        }
    }

    /// Queues a step. Its operands are SSA values, so they can be written later in the block.
    pub fn push(&mut self, site: Site, operands: impl IntoIterator<Item = Operand>) {
        let start = self.operands.len();
        for operand in operands {
            self.pending_words = self.pending_words.saturating_add(self.types.get(operand.1).words);
            self.operands.push(operand);
        }
        self.pending.push((site, self.operands.len() - start));
    }

    pub fn is_full(&self) -> bool {
        self.pending_words >= FULL_WORDS
    }

    /// Emits the calls that write the queued steps.
    pub fn flush(&mut self, editor: &mut Editor) -> Result<()> {
        let (mut pending, mut operands) = (self.pending.drain(..).peekable(), self.operands.drain(..));
        self.pending_words = 0;
        while pending.peek().is_some() {
            let (mut sites, words) = (Vec::new(), &mut self.words);
            words.clear();
            words.resize(RECORD_HEAD_WORDS, 0);
            while let Some((site, count)) = pending.next_if(|_| words.len() < 2 * FULL_WORDS as usize) {
                for (value, ty) in operands.by_ref().take(count) {
                    flatten(editor, self.types, value, ty, words);
                }
                sites.push(site);
            }
            words[0] = editor.constant(self.records.len() as u32);
            words[1] = editor.constant(sites.len() as u32);
            words.resize(words.len().next_multiple_of(SLOT_WORDS), editor.constant(0));
            self.records.push(sites);

            let (slot, slots) = (slot_type(editor), words.len() / SLOT_WORDS);
            for index in 0..slots {
                words[index] = editor.value(Op::CompositeConstruct, slot, &words[index * SLOT_WORDS..][..SLOT_WORDS]);
            }
            let (writer, ty) = *self.writers.entry(slots as u32).or_insert_with(|| {
                let length = editor.constant(slots as u32);
                (editor.id(), editor.new_type(Op::TypeArray, &[slot, length]))
            });
            let record = editor.value(Op::CompositeConstruct, ty, &words[..slots]);
            editor.call(&[writer, record]);
            editor.check_size()?;
        }
        Ok(())
    }

    /// Emits the functions that `flush` called, and returns the kinds of record.
    pub fn finish(self, editor: &mut Editor) -> Result<Vec<Vec<Site>>> {
        for (slots, (writer, ty)) in self.writers {
            editor.function(writer, Some(ty), |editor, record| {
                let picked = editor.value(Op::Load, editor.bool, &[self.picked]);
                editor.when(picked, |editor| self.buffer.append(editor, record, slots));
            });
            editor.check_size()?;
        }
        Ok(self.records)
    }
}
