//! Renaming, so that a tool can merge decompiled source with its own without a clash.

use rustc_hash::FxHashSet;
use spirv::Op;

use crate::edit::put_long;
use crate::error::Result;
use crate::module::{HEADER, Module, host_order, text};

/// Puts `prefix` before every `OpName` and `OpMemberName`, except `main`, the built-ins and empty names.
///
/// Entry points keep the names by which pipelines find them. A NUL ends the prefix.
pub fn prefix_names(words: &[u32], prefix: &str) -> Result<Vec<u32>> {
    let words = host_order(words)?;
    let module = Module::parse(&words)?;
    let prefix = prefix.split('\0').next().unwrap_or_default();
    let builtin_blocks: FxHashSet<u32> = module.builtins.keys().map(|target| target.0).collect();
    let mut out = words[..HEADER].to_vec();
    for inst in module.insts(HEADER..module.globals.start) {
        let start = match inst.op {
            Op::Name => 1,
            Op::MemberName => 2,
            _ => 0,
        };
        let renamed = start != 0 && {
            let (id, name) = (inst.arg(0)?, text(inst.rest(start)));
            let is_main = name == "main" && module.defined_by(id, Op::Function).is_some();
            let is_builtin = name.starts_with("gl_")
                || builtin_blocks.contains(&id)
                || module.pointee(id).is_some_and(|block| builtin_blocks.contains(&block));
            !(name.is_empty() || is_main || is_builtin)
        };
        if renamed {
            let name = inst.rest(start).iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
            let bytes: Vec<u8> = prefix.bytes().chain(name).chain([0; 4]).collect();
            let name: Vec<u32> = bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect();
            put_long(&mut out, inst.op, &inst.rest(0)[..start], &name)?;
        } else {
            out.extend_from_slice(inst.words);
        }
    }
    out.extend_from_slice(&words[module.globals.start..]);
    Ok(out)
}
