//! Which inputs of an entry point may be read.
//!
//! An interface may list built-ins that the code never reads. Reading one can be invalid, where it belongs to another
//! stage, or change the draw, as `SampleId` does.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{ExecutionModel, Op, StorageClass};

use crate::module::{Entry, Module};

/// The functions and the input variables that each stage comes to.
pub(crate) struct Reach(FxHashSet<(Option<ExecutionModel>, u32)>);

impl Reach {
    pub fn new(module: &Module) -> Self {
        let is_input = |&id: &u32| {
            module.defined_by(id, Op::Variable).is_some_and(|one| one.get(2) == Some(StorageClass::Input as u32))
        };
        let (mut uses, mut function) = (FxHashMap::<u32, Vec<u32>>::default(), 0);
        for inst in module.code() {
            let used = match inst.op {
                Op::Function => {
                    function = inst.get(1).unwrap_or(0);
                    None
                }
                Op::FunctionCall => inst.get(2),
                Op::Load | Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject => inst.get(2).filter(is_input),
                Op::CopyMemory => inst.get(1).filter(is_input),
                Op::ExtInst => inst.get(4).filter(is_input),
                _ => None,
            };
            if let Some(id) = used {
                uses.entry(function).or_default().push(id);
            }
        }
        let mut pending: Vec<_> = module.entries.iter().map(|entry| (entry.model, entry.function)).collect();
        let mut reached = FxHashSet::default();
        while let Some((model, id)) = pending.pop() {
            if reached.insert((model, id)) {
                pending.extend(uses.get(&id).into_iter().flatten().map(|&used| (model, used)));
            }
        }
        Self(reached)
    }

    /// The inputs of `entry` with their types, but for the built-ins that its stage does not read.
    pub fn inputs(&self, module: &Module, entry: &Entry) -> Vec<(u32, u32)> {
        let mut inputs = module.interface(entry, StorageClass::Input);
        inputs.retain(|&(id, _)| !module.builtins.contains_key(&(id, None)) || self.0.contains(&(entry.model, id)));
        inputs
    }
}
