//! Code that takes a value apart into 32-bit words, laid out as [`Type`] says.

use spirv::Op;

use crate::edit::Editor;
use crate::map::Type;
use crate::types::Types;

/// Appends the ids of the words of `value`. `Types` bounds the depth of the recursion.
pub(crate) fn flatten(editor: &mut Editor, types: &Types, value: u32, ty: u32, words: &mut Vec<u32>) {
    match types.get(ty).ty {
        Type::Vector { element, length } if is_narrow(&types.get(element).ty) => {
            // A module that only stores narrow numbers may convert a vector of them, but not index it.
            let (wide, scalar) = widen(editor, value, &types.get(element).ty, length);
            for index in 0..length {
                let part = editor.value(Op::CompositeExtract, scalar, &[wide, index]);
                words.push(as_uint(editor, part, scalar));
            }
        }
        ref narrow if is_narrow(narrow) => {
            let (wide, scalar) = widen(editor, value, narrow, 1);
            words.push(as_uint(editor, wide, scalar));
        }
        Type::Bool => {
            let operands = [value, editor.constant(1), editor.constant(0)];
            words.push(editor.value(Op::Select, editor.uint, &operands));
        }
        Type::Int { bits: 32, .. } | Type::Float { bits: 32 } => words.push(as_uint(editor, value, ty)),
        Type::Int { .. } | Type::Float { .. } | Type::Address => {
            let pair = editor.vector(editor.uint, 2);
            let pair = editor.value(Op::Bitcast, pair, &[value]);
            words.extend([0, 1].map(|half| editor.value(Op::CompositeExtract, editor.uint, &[pair, half])));
        }
        ref composite => {
            for index in 0..composite.parts() {
                if let Some(ty) = composite.part(index).filter(|&ty| types.get(ty).words != 0) {
                    let part = editor.value(Op::CompositeExtract, ty, &[value, index]);
                    flatten(editor, types, part, ty, words);
                }
            }
        }
    }
}

/// The bits of a 32-bit scalar.
pub(crate) fn as_uint(editor: &mut Editor, value: u32, ty: u32) -> u32 {
    if ty == editor.uint { value } else { editor.value(Op::Bitcast, editor.uint, &[value]) }
}

fn is_narrow(ty: &Type) -> bool {
    matches!(ty, Type::Int { bits: ..32, .. } | Type::Float { bits: ..32 })
}

/// Converts to 32 bits, and returns the result with its scalar type.
fn widen(editor: &mut Editor, value: u32, scalar: &Type, length: u32) -> (u32, u32) {
    let (op, scalar) = match scalar {
        Type::Float { .. } => (Op::FConvert, editor.ty(Op::TypeFloat, &[32])),
        _ => (Op::UConvert, editor.uint),
    };
    let ty = editor.vector(scalar, length);
    (editor.value(op, ty, &[value]), scalar)
}
