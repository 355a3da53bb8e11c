//! Adds probes around each instruction, and withdraws those that a host cannot or need not serve.

mod source;

use wavelift_ir::probe::Probe;
use wavelift_ir::stage::SystemValue;
use wavelift_ir::{Func, Inst as IrInst, Op, Traits, Ty, Value};
use wavelift_isa::state::Stage;
use wavelift_isa::{Flags, Inst, Opcode, Operand};
use wavelift_wave::{Logic, Masks, Passes};

pub(crate) use source::source;

use crate::Options;
use crate::wave::{Wave, slot};

/// Which of the guest's registers a shader shows to a debugger.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub enum Probes {
    /// None, at no cost.
    #[default]
    None,
    /// Those that it computes anyway, as the variables of debug information whose source is the disassembly.
    DebugInfo,
    /// The same, recorded in a buffer, for the instructions that the function accepts. Only active lanes record.
    #[doc(hidden)]
    Live(fn(&Inst) -> bool),
    /// All, with each step, recorded in a buffer. Masks are numbers, so lanes cannot run alone.
    #[doc(hidden)]
    All,
}

impl Probes {
    /// Whether there are any.
    #[inline]
    pub fn are_on(self) -> bool {
        !matches!(self, Self::None)
    }
}

/// The state that an instruction starts from.
pub(crate) struct Before {
    exec: Value,
    regs: [Value; slot::COUNT],
}

impl Wave<'_> {
    fn probe(&mut self, probe: Probe, operands: &[Value]) {
        self.b.list(Op::Probe, Ty::Void, 0, probe.imm(), operands);
    }

    /// The lanes that report. On a host, they are those that can write memory.
    fn reporting(&self, probes: Probes) -> Value {
        let has_every_lane = self.b.literal || matches!(self.state.stage, Stage::Compute(_));
        if matches!(probes, Probes::All) && has_every_lane { Value::TRUE } else { self.covered }
    }

    fn key(&mut self) -> [Value; 4] {
        match self.state.stage {
            Stage::Compute(_) => {
                let lanes = self.state.wave_size.lanes();
                let [x, y, z] = [0, 1, 2].map(|axis| self.b.input(Op::WorkgroupId, Ty::B32, axis, u32::MAX));
                let (wave, lane) = (self.b.input(Op::WaveId, Ty::B32, 0, 1024 / lanes - 1), self.lane_id());
                let first = self.b.mul(wave, lanes);
                [x, y, z, self.b.add(first, lane)]
            }
            Stage::Vertex(_) => {
                let [vertex, instance] = [SystemValue::Vertex, SystemValue::Instance].map(|id| self.system_value(id));
                [vertex, instance, Value::ZERO, Value::ZERO]
            }
            Stage::Pixel(_) => {
                let [x, y, z] = [SystemValue::X, SystemValue::Y, SystemValue::Z].map(|axis| self.system_value(axis));
                [self.b.op1(Op::FToU, x), self.b.op1(Op::FToU, y), z, Value::ZERO]
            }
        }
    }

    /// Shows which lane is which, and what the registers start with.
    #[cold]
    pub fn probe_launch(&mut self, probes: Probes) {
        let (mask, is_all) = (self.reporting(probes), matches!(probes, Probes::All));
        if !matches!(probes, Probes::DebugInfo) {
            let (is_compute, [x, y, z, w]) = (matches!(self.state.stage, Stage::Compute(_)), self.key());
            let keyed = if is_compute { mask } else { self.covered };
            self.probe(
                Probe::Launch { whole_subgroup: is_all && matches!(self.state.stage, Stage::Pixel(_)) },
                &[keyed, x, y, z, w],
            );
        }
        let sgprs = if matches!(probes, Probes::Live(_)) { 0 } else { Operand::VCC_LO.0 };
        for code in (0..sgprs).chain(Operand::V0.0..512) {
            if self.regs[slot::of(code)] != Value::UNDEF {
                self.probe(Probe::Input(code), &[mask, self.regs[slot::of(code)]]);
            }
        }
        for half in (0..1 + u16::from(self.is_wave64())).filter(|_| is_all) {
            let exec = self.register(Operand::EXEC_LO.offset(half));
            self.probe(Probe::Input(Operand::EXEC_LO.0 + half), &[mask, exec]);
        }
    }

    /// Marks the start of `inst`. If its results are to be shown, it returns what [`Self::probe_writes`] needs.
    #[cold]
    pub fn probe_step(&mut self, probes: Probes, inst: &Inst) -> Option<Box<Before>> {
        match probes {
            Probes::All => self.probe(Probe::Step, &[self.reporting(probes), Value::ZERO]),
            // It only starts a line, and must not count as the act of any lane.
            Probes::DebugInfo => self.probe(Probe::Step, &[Value::FALSE, Value::ZERO]),
            Probes::Live(accepts) if accepts(inst) => {}
            Probes::Live(_) | Probes::None => return None,
        }
        Some(Box::new(Before { exec: self.exec(), regs: self.regs }))
    }

    /// Shows what `inst`, which has just been lifted, wrote.
    #[cold]
    pub fn probe_writes(&mut self, probes: Probes, inst: &Inst, before: &Before) {
        let (reporting, is_all) = (self.reporting(probes), matches!(probes, Probes::All));
        let is_relative = inst.op.row().has(Flags::RELATIVE_DST.union(Flags::RELATIVE_SRC));
        inst.writes(self.state.wave_size, |first, count| {
            for code in first..first + count {
                if is_relative && count > 1 && self.regs[slot::of(code)] == before.regs[slot::of(code)] {
                    continue;
                }
                let (register, ignores_exec) = (Operand(code), inst.op == Opcode::v_writelane_b32);
                let value = match register {
                    Operand::SCC => self.scc(),
                    _ if ignores_exec => self.all_lanes(register),
                    _ => self.register(register),
                };
                let mask = match is_all && (ignores_exec || !register.is_vgpr()) {
                    true => reporting,
                    false => self.logic(Logic::And, before.exec, reporting),
                };
                match self.b.matches(value, Op::Ballot).filter(|_| !is_all && register.is_scalar()) {
                    Some([bits, ..]) => self.probe(Probe::Mask(code, self.b[value].imm() == 1), &[mask, bits]),
                    None => self.probe(Probe::Write(code), &[mask, value]),
                }
            }
        });
    }
}

/// Withdraws the probes of values that the shader does not need, where computing them would take a host feature or,
/// unless all is to be shown, another plan. Plain arithmetic on what is there takes neither.
#[cold]
pub(crate) fn withdraw(func: &mut Func, passes: &mut Passes, masks: &mut Masks, options: &Options<'_>) {
    if options.literal {
        return;
    }
    let nothing = IrInst::new(Op::Undef, Ty::Void, &[]);
    let mut plain = func.clone();
    plain.insts.iter_mut().filter(|inst| inst.op == Op::Probe).for_each(|inst| *inst = nothing);
    let needed = passes.needed(plain, masks);
    let is_weight = |inst: &IrInst| matches!(inst.op, Op::Barycentric | Op::Interpolate);
    let mut hidden = vec![false; func.insts.len()];
    // A second sweep carries it across back edges.
    for value in func.values().chain(func.values()) {
        let (inst, inherits) = (&func[value], func.args(value).iter().any(|operand| hidden[operand.index()]));
        let is_plain = inst.op.is(Traits::ALU) || matches!(inst.op, Op::Const | Op::Undef | Op::Copy | Op::Extract);
        hidden[value.index()] = match options.probes {
            Probes::All => !needed[value.index()] && (inherits || is_weight(inst)),
            // Which lanes are there is always known.
            _ if matches!(inst.op, Op::Launched | Op::Covered) => false,
            // A lane alone can branch on whether any lane is set, but cannot know it.
            _ if inst.op == Op::Any || inst.ty == Ty::Bool && is_plain && inherits => true,
            _ => !needed[value.index()] && (inherits || !is_plain),
        };
    }
    for value in func.values() {
        let shows_register = func[value].op == Op::Probe && Probe::of(func[value].imm()).register().is_some();
        if shows_register && func.args(value).iter().any(|operand| hidden[operand.index()]) {
            func[value] = nothing;
        } else if is_weight(&func[value]) && !needed[value.index()] {
            // A probe may ask for more lanes of a register than the shader does, and those may still hold a weight.
            func.alias(value, Value::UNDEF);
        }
    }
}
