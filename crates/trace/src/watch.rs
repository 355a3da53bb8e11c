//! Notices a driver that cuts loops short.
//!
//! An older llvmpipe gives all loops of an invocation 65,535 iterations together, and after that runs each only once. So the
//! entry point is followed by a loop of two laps, which shows whether any were left.

use spirv::{Decoration, ExecutionModel, Op, Scope, StorageClass};

use crate::edit::{Editor, Wrapper};
use crate::error::Result;
use crate::module::Module;

/// What the buffer of [`watch_loops`] holds before a run, and after one in which no loop was cut: the laps to run,
/// and the invocations that have not come through them.
pub const LOOPS_INTACT: [u32; 2] = [2, 0];

/// A module that reports cut loops in a storage buffer at `set` and `binding`, or `None` if it has no loop.
///
/// The module must be SPIR-V 1.4 or later.
pub fn watch_loops(words: &[u32], set: u32, binding: u32) -> Result<Option<Vec<u32>>> {
    let module = Module::parse(words)?;
    if !module.code().any(|inst| inst.op == Op::LoopMerge) {
        return Ok(None);
    }
    let mut editor = Editor::new(&module)?;
    let uint = editor.uint;
    let block = editor.new_type(Op::TypeStruct, &[uint, uint]);
    editor.decorate(block, Decoration::Block, &[]);
    (0..2).for_each(|member| editor.place_member(block, member, 4 * member));
    let buffer = editor.variable(StorageClass::StorageBuffer, block);
    editor.decorate(buffer, Decoration::DescriptorSet, &[set]);
    editor.decorate(buffer, Decoration::Binding, &[binding]);
    let counter = editor.variable(StorageClass::Private, uint);
    for inst in module.code() {
        // Counting keeps the driver from removing an endless loop that has no other effect.
        if inst.op == Op::LoopMerge {
            increment(&mut editor, counter);
        }
        editor.code.extend_from_slice(inst.words);
    }
    let mut wrappers = Vec::new();
    for entry in &module.entries {
        let function = editor.id();
        wrap(&mut editor, [function, entry.function], [buffer, counter], entry.model != Some(ExecutionModel::Fragment));
        wrappers.push(Wrapper { function, interface: vec![buffer, counter] });
    }
    editor.finish(&wrappers).map(Some)
}

/// Only an invocation that `always_returns` is counted from its start, which also catches a loop with no way out.
fn wrap(editor: &mut Editor<'_>, [function, inner]: [u32; 2], [buffer, counter]: [u32; 2], always_returns: bool) {
    editor.function(function, None, |editor, _| {
        let (uint, pointer) = (editor.uint, editor.pointer(StorageClass::StorageBuffer, editor.uint));
        let [zero, one, top, device] = [0, 1, 31, Scope::Device as u32].map(|value| editor.constant(value));
        let [laps, missing] = [zero, one].map(|member| editor.value(Op::AccessChain, pointer, &[buffer, member]));
        let tally = |editor: &mut Editor<'_>, op| editor.value(op, uint, &[missing, device, zero, one]);
        if always_returns {
            tally(editor, Op::AtomicIAdd);
        }
        editor.emit(Op::Store, &[counter, zero]);
        editor.call(&[inner]);
        let [laps, count] = [laps, counter].map(|pointer| editor.value(Op::Load, uint, &[pointer]));
        let use_of_count = editor.value(Op::ShiftRightLogical, uint, &[count, top]);
        let laps = editor.value(Op::IAdd, uint, &[laps, use_of_count]);
        editor.emit(Op::Store, &[counter, zero]);
        let done = run_laps(editor, counter, laps);
        let intact = editor.value(Op::IEqual, editor.bool, &[done, laps]);
        editor.either(intact, |editor, intact| match (intact, always_returns) {
            (true, true) => _ = tally(editor, Op::AtomicISub),
            (false, false) => _ = tally(editor, Op::AtomicIAdd),
            _ => {}
        });
    });
}

fn increment(editor: &mut Editor<'_>, counter: u32) -> u32 {
    let (old, one) = (editor.value(Op::Load, editor.uint, &[counter]), editor.constant(1));
    let new = editor.value(Op::IAdd, editor.uint, &[old, one]);
    editor.emit(Op::Store, &[counter, new]);
    new
}

/// Emits `do counter++; while (counter < laps)`, and returns the count.
fn run_laps(editor: &mut Editor<'_>, counter: u32, laps: u32) -> u32 {
    let (header, merge) = (editor.id(), editor.id());
    editor.emit(Op::Branch, &[header]);
    editor.emit(Op::Label, &[header]);
    let done = increment(editor, counter);
    let again = editor.value(Op::ULessThan, editor.bool, &[done, laps]);
    editor.emit(Op::LoopMerge, &[merge, header, 0]);
    editor.emit(Op::BranchConditional, &[again, header, merge]);
    editor.emit(Op::Label, &[merge]);
    done
}
