//! Instrumenting: the module's own instructions stay as they are, with calls to recording functions between them.
//!
//! No block is split, so phis, structured control flow and debug information need no repair. The steps of a stretch
//! of straight code share one record, so an invocation that is not picked tests one flag for all of them. Where it is
//! sound, it runs a plain copy of the code instead and tests nothing.

mod entry;
mod functions;
mod plain;
mod recorder;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use spirv::Op;

use crate::edit::Editor;
use crate::error::{Error, Result};
use crate::inputs::Reach;
use crate::map::{Access, Map, Site};
use crate::module::{Module, host_order, text};
use crate::types::Types;
use recorder::Recorder;

/// Names are cut to this many words in the map, where one string can name many things.
const MAX_NAME_WORDS: usize = 1024;

/// Where the trace buffer is bound, and how much is recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// The trace buffer's descriptor set.
    pub set: u32,
    /// The trace buffer's binding.
    pub binding: u32,
    /// Record every SSA result too.
    pub results: bool,
}

/// An instrumented module.
#[derive(Clone, Debug)]
pub struct Instrumented {
    /// The new module.
    pub words: Vec<u32>,
    /// What decodes the buffer that it writes.
    pub map: Map,
}

/// Makes every entry point of a module record the invocation that a [`Request`](crate::Request) picks.
pub fn instrument(words: &[u32], options: &Options) -> Result<Instrumented> {
    let words = host_order(words)?;
    let module = Module::parse(&words)?;
    let &Options { set, binding, results } = options;
    if module.bindings.iter().any(|(target, &used)| used == binding && module.sets.get(target) == Some(&set)) {
        return Err(Error::BindingInUse { set, binding });
    }
    let types = Types::new(&module)?;
    let mut editor = Editor::new(&module)?;
    let mut recorder = Recorder::new(&mut editor, &types, options);
    let debug_names = functions::instrument(&mut editor, &mut recorder, results)?;
    let plain = plain::copy_functions(&mut editor);
    let fingerprint =
        words.iter().fold(u32::from(results), |hash, word| (hash.rotate_left(5) ^ word).wrapping_mul(0x9e37_79b9));
    let reach = Reach::new(&module);
    let wrap = |entry| entry::wrap(&mut editor, &mut recorder, entry, &reach, plain.as_ref(), fingerprint);
    let wrappers = module.entries.iter().map(wrap).collect::<Result<Vec<_>>>()?;
    let records = recorder.finish(&mut editor)?;
    let mut map = Map { fingerprint, set, binding, records, ..Map::default() };
    describe(&mut map, &module, &types, &debug_names);
    Ok(Instrumented { words: editor.finish(&wrappers)?, map })
}

/// Fills in the names, files and types that the map's sites mention.
fn describe(map: &mut Map, module: &Module, types: &Types, debug_names: &FxHashMap<u32, u32>) {
    let string = |id| {
        let words = module.defined_by(id, Op::String)?.rest(1);
        Some(text(&words[..words.len().min(MAX_NAME_WORDS)]))
    };
    let entry_names: FxHashMap<u32, &[u32]> = module.entries.iter().map(|entry| (entry.function, entry.name)).collect();
    let name = |id| {
        (module.name((id, None)))
            .or_else(|| string(*debug_names.get(&id)?))
            .or_else(|| module.builtin_name((id, None)))
            .or_else(|| entry_names.get(&id).map(|name| text(name)))
            // GLSL's anonymous blocks go by the name of their type.
            .or_else(|| module.name((module.defined_by(id, Op::Variable).and(module.pointee(id))?, None)))
    };
    let (mut ids, mut files, mut wanted) = (Vec::new(), Vec::new(), Vec::new());
    for Site { function, id, path, ty, line, .. } in map.records.iter().flatten() {
        ids.extend([*function, *id]);
        files.extend(line.map(|line| line.file));
        wanted.extend(*ty);
        wanted.extend(path.iter().filter_map(|access| match *access {
            Access::Member { of: ty, .. } | Access::Dynamic(ty) => Some(ty),
            Access::Index(_) => None,
        }));
    }
    while let Some(id) = wanted.pop() {
        map.types.entry(id).or_insert_with(|| {
            let ty = &types.get(id).ty;
            let distinct = if let crate::map::Type::Struct { members, .. } = ty { members.len() as u32 } else { 1 };
            wanted.extend((0..distinct).filter_map(|index| ty.part(index)));
            ids.push(id);
            ty.clone()
        });
    }
    map.names = table(ids, name);
    map.files = table(files, string);
}

fn table(mut ids: Vec<u32>, text: impl Fn(u32) -> Option<String>) -> BTreeMap<u32, String> {
    ids.sort_unstable();
    ids.dedup();
    ids.into_iter().filter_map(|id| Some((id, text(id)?))).collect()
}

/// The binding after the last that the module has in `set`.
pub fn free_binding(words: &[u32], set: u32) -> Result<u32> {
    let words = host_order(words)?;
    let module = Module::parse(&words)?;
    let used = module.bindings.iter().filter(|(target, _)| module.sets.get(target) == Some(&set));
    Ok(used.map(|(_, binding)| binding.saturating_add(1)).max().unwrap_or(0))
}
