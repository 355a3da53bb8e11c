//! A wave program, prepared for execution: where each value lives, and where each branch goes.

use std::collections::HashMap;

use wavelift::Probes;
use wavelift_capture::{Memory, Shader};
use wavelift_ir::{Class, ConstructId, Func, Op, Ty, Value};

use super::{Error, Fault, Hooks, Options};

/// Where a value lies in a wave's cells.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    /// Its first cell.
    pub first: usize,
    /// The cells of one word: one a lane, or 1 for a uniform value and for a `Bool`, which is held as a mask.
    pub width: u8,
    /// Whether it is a `Bool`.
    pub is_mask: bool,
    /// 1, or for a `Tuple` as many words as are extracted.
    pub words: u16,
}

pub struct Program<'a> {
    pub shader: &'a Shader,
    pub func: Func,
    /// The guest instructions that `func.origins` indexes.
    pub code: Vec<wavelift_isa::Inst>,
    pub(super) hooks: Hooks<'a>,
    pub step_limit: u64,
    /// The wave size.
    pub lanes: usize,
    /// By value.
    pub slots: Vec<Slot>,
    /// The cells of all values together.
    pub cells: usize,
    /// By construct: its `Else`.
    pub last_arms: Vec<Value>,
    /// The `Case` for each value of a `Switch`.
    pub cases: HashMap<(ConstructId, u32), Value>,
}

impl<'a> Program<'a> {
    pub(super) fn translate(
        memory: &Memory,
        shader: &'a Shader,
        options: &Options,
        hooks: Hooks<'a>,
    ) -> Result<Self, Error> {
        let lift = wavelift::Options {
            dispatcher: options.dispatcher,
            keep_wave: true,
            literal: options.literal,
            probes: hooks.observer.map_or(Probes::None, |_| Probes::All),
            user_sgprs: &shader.user_sgprs,
            ..Default::default()
        };
        let mut compiler = wavelift::Compiler::new();
        let func = compiler.translate(memory, shader.address, &shader.state, &lift)?.translation().program.func.clone();
        let code = compiler.lifter().code.insts.clone();
        let lanes = shader.state.wave_size.lanes() as usize;
        let (mut last_arms, mut cases) = (vec![Value::UNDEF; func.constructs.len()], HashMap::new());
        for (value, inst) in func.values().zip(&func.insts) {
            match inst.op {
                Op::Else => last_arms[inst.imm() as usize] = value,
                Op::Case => _ = cases.insert((inst.imm(), inst.index()), value),
                _ => {}
            }
        }
        let (slots, cells) = lay_out(&func, lanes);
        Ok(Self { shader, func, code, hooks, step_limit: options.step_limit, lanes, slots, cells, last_arms, cases })
    }

    /// An error at the guest instruction that `value` comes from.
    pub fn fault(&self, value: Value, cause: Fault) -> Error {
        let instruction =
            self.code.get(self.func.notes[value.index()].origin as usize).map_or_else(String::new, |inst| {
                let words: String = inst.words[..inst.len.into()].iter().map(|word| format!("{word:08x} ")).collect();
                format!("{words}{}", inst.display(self.shader.state.wave_size))
            });
        Error::Fault { address: self.shader.address.wrapping_add_signed(4 * self.func.pc(value)), instruction, cause }
    }
}

fn lay_out(func: &Func, lanes: usize) -> (Vec<Slot>, usize) {
    let mut words: Vec<_> = func.insts.iter().map(|inst| u16::from(!matches!(inst.ty, Ty::Tuple))).collect();
    for inst in func.insts.iter().filter(|inst| inst.op == Op::Extract) {
        let count = &mut words[inst.args[0].index()];
        *count = (*count).max(inst.imm() as u16 + 1);
    }
    let mut cells = 0;
    let slots = func.insts.iter().zip(words).map(|(inst, words)| {
        let is_mask = inst.ty == Ty::Bool;
        let width = if inst.class == Class::Lane && !is_mask && inst.ty != Ty::Void { lanes } else { 1 };
        let first = cells;
        cells += width * usize::from(words);
        Slot { first, width: width as u8, is_mask, words }
    });
    (slots.collect(), cells)
}
