//! The new entry points: each decides whether its invocation is picked, records the inputs, and calls the old one.

use spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, MemoryModel, Op, Scope, StorageClass};

use super::plain::Plain;
use super::recorder::{Buffer, Recorder};
use crate::buffer::Field;
use crate::edit::{Editor, Wrapper};
use crate::error::Result;
use crate::flatten::{as_uint, flatten};
use crate::inputs::Reach;
use crate::map::{Kind, Site, Type};
use crate::module::Entry;
use crate::types::Types;

/// The built-ins that identify an invocation, each with how many of its components count.
fn identity(model: ExecutionModel) -> Option<&'static [(BuiltIn, usize)]> {
    use ExecutionModel::*;
    Some(match model {
        Vertex => &[(BuiltIn::VertexIndex, 1), (BuiltIn::InstanceIndex, 1)],
        Fragment => &[(BuiltIn::FragCoord, 2)],
        GLCompute | TaskNV | MeshNV | TaskEXT | MeshEXT => &[(BuiltIn::GlobalInvocationId, 3)],
        Geometry | TessellationControl => &[(BuiltIn::PrimitiveId, 1), (BuiltIn::InvocationId, 1)],
        TessellationEvaluation => &[(BuiltIn::PrimitiveId, 1)],
        Kernel => return None,
        _ => &[(BuiltIn::LaunchIdKHR, 3)],
    })
}

pub(super) fn wrap(
    editor: &mut Editor,
    recorder: &mut Recorder,
    entry: &Entry,
    reach: &Reach,
    plain: Option<&Plain>,
    fingerprint: u32,
) -> Result<Wrapper> {
    let identity = entry.model.and_then(identity).ok_or_else(|| entry.wrong_stage("Vulkan has no such stage"))?;
    let (buffer, picked) = (recorder.buffer, recorder.picked);
    let variables = editor.module.interface(entry, StorageClass::Input);
    let mut inputs = Inputs { types: recorder.types, entry, variables, added: Vec::new() };
    let function = editor.id();
    editor.function(function, None, |editor, _| {
        let mut coordinates = Vec::new();
        for &(builtin, count) in identity {
            coordinates.extend(inputs.builtin(editor, builtin, count)?);
        }
        let wanted = [Field::X, Field::Y, Field::Z].map(|field| buffer.load(editor, field));
        let matches = all_equal(editor, &coordinates, &wanted);
        editor.emit(Op::Store, &[picked, matches]);
        editor.when(matches, |editor| {
            let claimed = claim(editor, buffer);
            editor.emit(Op::Store, &[picked, claimed]);
            let fingerprint = editor.constant(fingerprint);
            editor.when(claimed, |editor| buffer.store(editor, Field::Fingerprint, fingerprint));
            inputs.record(editor, recorder, reach)
        })?;

        let traced = match (plain, entry.model) {
            // A whole workgroup takes one path, so barriers and subgroups are as they were.
            (Some(_), Some(ExecutionModel::GLCompute)) => inputs.workgroup_holds(editor, wanted)?,
            (Some(plain), Some(ExecutionModel::Vertex | ExecutionModel::Fragment)) if plain.solitary => Some(matches),
            _ => None,
        };
        match plain.zip(traced) {
            Some((plain, traced)) => editor.either(traced, |editor, traced| {
                editor.call(&[if traced { entry.function } else { plain.id(entry.function) }]);
            }),
            None => editor.call(&[entry.function]),
        }
        Ok(())
    })?;
    let mut interface = inputs.added;
    if editor.module.is_at_least(4) {
        interface.extend([buffer.variable, picked]);
    }
    Ok(Wrapper { function, interface })
}

fn all_equal(editor: &mut Editor, left: &[u32], right: &[u32]) -> u32 {
    let mut all = editor.value(Op::IEqual, editor.bool, &[left[0], right[0]]);
    for (&left, &right) in left.iter().zip(right).skip(1) {
        let equal = editor.value(Op::IEqual, editor.bool, &[left, right]);
        all = editor.value(Op::LogicalAnd, editor.bool, &[all, equal]);
    }
    all
}

/// Counts this invocation among those that match, and returns whether it is the occurrence asked for.
///
/// A helper invocation may get any answer, harmlessly: its atomics and stores have no effect.
fn claim(editor: &mut Editor, buffer: Buffer) -> u32 {
    // Under the Vulkan memory model, device scope would need a feature of its own.
    let scope =
        if editor.module.memory_model == MemoryModel::Vulkan as u32 { Scope::QueueFamily } else { Scope::Device };
    let [scope, relaxed, one] = [scope as u32, 0, 1].map(|value| editor.constant(value));
    let counter = buffer.field(editor, Field::Matches);
    let arrival = editor.value(Op::AtomicIAdd, editor.uint, &[counter, scope, relaxed, one]);
    let occurrence = buffer.load(editor, Field::Occurrence);
    editor.value(Op::IEqual, editor.bool, &[arrival, occurrence])
}

struct Inputs<'a> {
    types: &'a Types,
    entry: &'a Entry<'a>,
    /// The entry point's own inputs, with their types.
    variables: Vec<(u32, u32)>,
    added: Vec<u32>,
}

impl Inputs<'_> {
    fn record(&self, editor: &mut Editor, recorder: &mut Recorder, reach: &Reach) -> Result<()> {
        for (id, ty) in reach.inputs(editor.module, self.entry) {
            // It is false wherever anything is recorded, and reading it can need volatile semantics.
            let is_helper_flag = editor.module.builtins.get(&(id, None)) == Some(&(BuiltIn::HelperInvocation as u32));
            if self.types.get(ty).words != 0 && !is_helper_flag {
                let (kind, function) = (Kind::Input, self.entry.function);
                let value = editor.value(Op::Load, ty, &[id]);
                recorder.push(Site { kind, function, id, path: Vec::new(), ty: Some(ty), line: None }, [(value, ty)]);
            }
        }
        recorder.flush(editor)
    }

    /// The first `count` components of a built-in, as unsigned integers.
    fn builtin(&mut self, editor: &mut Editor, builtin: BuiltIn, count: usize) -> Result<Vec<u32>> {
        let float = (builtin == BuiltIn::FragCoord).then(|| editor.ty(Op::TypeFloat, &[32]));
        let (scalar, length) = float.map_or((editor.uint, count as u32), |float| (float, 4));
        let mut words = Vec::new();
        if let Some((variable, value, ty)) = self.load_declared(editor, builtin) {
            flatten(editor, self.types, value, ty, &mut words);
            if words.len() != length as usize {
                return Err(self.entry.inst.bad_operand(variable, "of the type that its built-in has"));
            }
            words.truncate(count);
            if let Some(float) = float {
                words.iter_mut().for_each(|word| *word = editor.value(Op::Bitcast, float, &[*word]));
            }
        } else {
            let ty = editor.vector(scalar, length);
            let variable = editor.variable(StorageClass::Input, ty);
            editor.decorate(variable, Decoration::BuiltIn, &[builtin as u32]);
            self.added.push(variable);
            let value = editor.value(Op::Load, ty, &[variable]);
            let part =
                |index| if length == 1 { value } else { editor.value(Op::CompositeExtract, scalar, &[value, index]) };
            words.extend((0..count as u32).map(part));
        }
        if float.is_some() {
            words.iter_mut().for_each(|word| *word = editor.value(Op::ConvertFToU, editor.uint, &[*word]));
        }
        Ok(words)
    }

    /// An entry point may have each built-in once, so its own is used: the variable, the value and its type.
    fn load_declared(&self, editor: &mut Editor, builtin: BuiltIn) -> Option<(u32, u32, u32)> {
        let builtins = &editor.module.builtins;
        let is_it = |target| builtins.get(&target) == Some(&(builtin as u32));
        self.variables.iter().find_map(|&(variable, ty)| {
            if is_it((variable, None)) {
                return Some((variable, editor.value(Op::Load, ty, &[variable]), ty));
            }
            let Type::Struct { members, .. } = &self.types.get(ty).ty else { return None };
            // A block of built-ins holds nothing else, and each of them once.
            let mut block =
                (0..MAX_BUILTINS).zip(members).take_while(|&(index, _)| builtins.contains_key(&(ty, Some(index))));
            let (index, member) = block.find(|&(index, _)| is_it((ty, Some(index))))?;
            let block = editor.value(Op::Load, ty, &[variable]);
            Some((variable, editor.value(Op::CompositeExtract, member.ty, &[block, index]), member.ty))
        })
    }

    /// Whether this workgroup holds the invocation `wanted`, if the module says how large a workgroup is.
    fn workgroup_holds(&mut self, editor: &mut Editor, wanted: [u32; 3]) -> Result<Option<u32>> {
        let Some(size) = self.workgroup_size(editor).filter(|size| size.len() == 3) else { return Ok(None) };
        let group = [0, 1, 2].map(|axis| editor.value(Op::UDiv, editor.uint, &[wanted[axis], size[axis]]));
        let own = self.builtin(editor, BuiltIn::WorkgroupId, 3)?;
        Ok(Some(all_equal(editor, &own, &group)))
    }

    fn workgroup_size(&self, editor: &mut Editor) -> Option<Vec<u32>> {
        let module = editor.module;
        // The built-in constant overrides the execution mode.
        let constants = module.builtins.iter().filter(|&(_, &builtin)| builtin == BuiltIn::WorkgroupSize as u32);
        if let Some(id) = constants.map(|(target, _)| target.0).min() {
            let mut size = Vec::new();
            flatten(editor, self.types, id, module.type_of(id)?, &mut size);
            return Some(size);
        }
        module.modes.get(&self.entry.function)?.iter().find_map(|mode| {
            let size = mode.rest(2).iter();
            match ExecutionMode::from_u32(mode.get(1)?)? {
                ExecutionMode::LocalSize => Some(size.map(|&size| editor.constant(size)).collect()),
                ExecutionMode::LocalSizeId => {
                    let word = |&id| {
                        let ty = module.type_of(id)?;
                        matches!(self.types.get(ty).ty, Type::Int { bits: 32, .. }).then(|| as_uint(editor, id, ty))
                    };
                    size.map(word).collect()
                }
                _ => None,
            }
        })
    }
}

/// More than SPIR-V defines.
const MAX_BUILTINS: u32 = 256;
