//! The disassembly as a source file: a line for each instruction, and a label for each function.

use std::collections::BTreeMap;
use std::fmt::Write;

use wavelift_ir::GuestPc;
use wavelift_ir::probe::{Source, SourceFunction};
use wavelift_isa::{Flow, WaveSize};

use crate::flow::Code;

/// An offset from the entry. Addresses would tie the module to where the code lies.
fn offset(pc: GuestPc) -> String {
    format!("{}{:#06x}", if pc < 0 { "-" } else { "" }, 4 * pc.unsigned_abs())
}

/// The index of the first instruction that calls each position.
fn callers(code: &Code) -> BTreeMap<GuestPc, usize> {
    let mut callers = BTreeMap::new();
    for (index, inst) in code.insts.iter().enumerate().rev() {
        match (inst.flow(), code.sites.get(&code.pcs[index])) {
            (Flow::Call { offset }, _) => _ = callers.insert(code.after(index) + GuestPc::from(offset), index),
            (Flow::CallIndirect, Some(site)) => callers.extend(site.targets.iter().map(|&target| (target, index))),
            _ => {}
        }
    }
    callers
}

/// A function is taken to reach from its entry to the next function's.
#[cold]
pub(crate) fn source(code: &Code, wave: WaveSize) -> Source {
    let callers = callers(code);
    let mut order: Vec<_> = (0..code.insts.len()).collect();
    order.sort_unstable_by_key(|&index| code.pcs[index]);
    let mut functions = vec![SourceFunction { name: "main".to_owned(), line: 0, called_at: 0 }];
    let (mut text, mut places, mut calls) = (String::new(), vec![(0, 0); order.len()], Vec::new());
    let (mut line, mut function) = (0, 0);
    for index in order {
        let (pc, inst) = (code.pcs[index], &code.insts[index]);
        let caller = callers.get(&pc).filter(|_| pc != 0);
        if pc == 0 || caller.is_some() {
            function = caller.map_or(0, |_| functions.len());
            if let Some(&caller) = caller {
                let name = format!("function_{}", offset(pc).replace('-', "minus_"));
                functions.push(SourceFunction { name, line: 0, called_at: 0 });
                calls.push(caller);
            }
            line += 1;
            functions[function].line = line;
            _ = writeln!(text, "{}:", functions[function].name);
        }
        line += 1;
        places[index] = (line, function as u32);
        _ = write!(text, "    {:<64} ; {}", inst.display(wave), offset(pc));
        if let Flow::Jump { offset: by } | Flow::Branch { offset: by } | Flow::Call { offset: by } = inst.flow() {
            _ = write!(text, " -> {}", offset(code.after(index) + GuestPc::from(by)));
        }
        text.push('\n');
    }
    functions[1..].iter_mut().zip(calls).for_each(|(function, caller)| function.called_at = places[caller].0);
    Source { text, places, functions }
}
