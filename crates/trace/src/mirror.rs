//! Copying inputs to outputs, so that a tool can read what the fixed-function stages gave a shader.

use serde::Serialize;
use spirv::{Decoration, ExecutionModel, Op, StorageClass};

use crate::edit::{Editor, Wrapper};
use crate::error::{Error, Result};
use crate::flatten::flatten;
use crate::inputs::Reach;
use crate::map::Type;
use crate::module::{Entry, Module, host_order, text};
use crate::types::Types;

/// Far more than any device has.
const MAX_OUTPUTS: usize = 4096;
/// Names are repeated for each part of an input, so they are cut here.
const MAX_NAME_CHARS: usize = 256;

/// A module whose inputs are mirrored.
#[derive(Clone, Debug)]
pub struct Mirrored {
    /// The new module.
    pub words: Vec<u32>,
    /// The outputs that it gained.
    pub outputs: Vec<Mirror>,
}

/// An output that copies an input, or a part of one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Mirror {
    /// The entry point's name.
    pub entry: String,
    /// What is copied, such as `model[2]`.
    pub input: String,
    /// The output's location.
    pub location: u32,
}

/// Copies every input of each vertex or fragment entry point to new outputs, at the locations after its own.
///
/// Each scalar or vector gets an output of its type. One that is not of 32-bit numbers becomes unsigned words, laid
/// out as in a trace record, four to a location.
pub fn mirror_inputs(words: &[u32]) -> Result<Mirrored> {
    let words = host_order(words)?;
    let module = Module::parse(&words)?;
    let (types, reach) = (Types::new(&module)?, Reach::new(&module));
    let mut editor = Editor::new(&module)?;
    editor.code.extend_from_slice(&words[module.globals.end..]);
    let (mut outputs, mut wrappers) = (Vec::new(), Vec::new());
    for entry in &module.entries {
        if !matches!(entry.model, Some(ExecutionModel::Vertex | ExecutionModel::Fragment)) {
            return Err(entry.wrong_stage("only a vertex or fragment shader can mirror its inputs"));
        }
        let location = first_free_location(&module, &types, entry);
        let mut copier = Copier { types: &types, entry, location, outputs: &mut outputs, interface: Vec::new() };
        let function = editor.id();
        editor.function(function, None, |editor, _| {
            for (input, ty) in reach.inputs(&module, entry) {
                let name = module.name((input, None)).or_else(|| module.builtin_name((input, None)));
                let name = name.unwrap_or_else(|| format!("%{input}"));
                if !types.get(ty).whole {
                    return Err(Error::Unmirrorable(name));
                }
                let value = editor.value(Op::Load, ty, &[input]);
                copier.copy(editor, value, ty, &name)?;
            }
            editor.call(&[entry.function]);
            Ok(())
        })?;
        wrappers.push(Wrapper { function, interface: copier.interface });
    }
    Ok(Mirrored { words: editor.finish(&wrappers)?, outputs })
}

fn first_free_location(module: &Module, types: &Types, entry: &Entry) -> u32 {
    let end = |(variable, ty)| {
        let mut next = module.locations.get(&(variable, None)).copied();
        let Type::Struct { members, .. } = &types.get(ty).ty else {
            return next.map(|first| first.saturating_add(types.get(ty).locations));
        };
        let ends = (0..).zip(members).take(MAX_OUTPUTS).map(|(index, member)| {
            let first = module.locations.get(&(ty, Some(index))).copied().or(next);
            next = first.map(|first| first.saturating_add(types.get(member.ty).locations));
            next
        });
        ends.flatten().max()
    };
    module.interface(entry, StorageClass::Output).into_iter().filter_map(end).max().unwrap_or(0)
}

struct Copier<'a> {
    types: &'a Types,
    entry: &'a Entry<'a>,
    location: u32,
    outputs: &'a mut Vec<Mirror>,
    interface: Vec<u32>,
}

impl Copier<'_> {
    fn copy(&mut self, editor: &mut Editor, value: u32, ty: u32, name: &str) -> Result<()> {
        editor.check_size()?;
        let name: String = name.chars().take(MAX_NAME_CHARS).collect();
        let shape = &self.types.get(ty).ty;
        if let Type::Matrix { .. } | Type::Array { .. } | Type::Struct { .. } = shape {
            for (index, ty) in (0..shape.parts()).filter_map(|index| Some((index, shape.part(index)?))) {
                let name = match shape {
                    Type::Struct { members, .. } => format!("{name}.{}", members[index as usize].name),
                    _ => format!("{name}[{index}]"),
                };
                let part = editor.value(Op::CompositeExtract, ty, &[value, index]);
                self.copy(editor, part, ty, &name)?;
            }
            return Ok(());
        }
        let scalar = &self.types.get(shape.part(0).unwrap_or(ty)).ty;
        if matches!(scalar, Type::Int { bits: 32, .. } | Type::Float { bits: 32 }) {
            return self.output(editor, value, ty, &name);
        }
        let mut words = Vec::new();
        flatten(editor, self.types, value, ty, &mut words);
        words.chunks(4).try_for_each(|words| {
            let ty = editor.vector(editor.uint, words.len() as u32);
            let value = if let &[word] = words { word } else { editor.value(Op::CompositeConstruct, ty, words) };
            self.output(editor, value, ty, &name)
        })
    }

    fn output(&mut self, editor: &mut Editor, value: u32, ty: u32, name: &str) -> Result<()> {
        if self.outputs.len() == MAX_OUTPUTS {
            return Err(Error::TooLarge("4,096 mirrored outputs"));
        }
        let output = editor.variable(StorageClass::Output, ty);
        editor.decorate(output, Decoration::Location, &[self.location]);
        editor.emit(Op::Store, &[output, value]);
        self.interface.push(output);
        self.outputs.push(Mirror { entry: text(self.entry.name), input: name.into(), location: self.location });
        self.location = self.location.saturating_add(1);
        Ok(())
    }
}
