//! Lifts a whole shader by walking its structure: blocks go to the instruction lifters, and branches become constructs.

use wavelift_ir::{ConstructId, GuestPc, Inst as IrInst, Op, Ty, Value};
use wavelift_isa::{Flow, GuestMemory, Inst, Opcode, Operand, Ty as OperandTy};

use crate::error::Lifted;
use crate::facts::Writes;
use crate::flow::{BlockId, Code, Exit, Graph, IDLE, Step};
use crate::wave::{Assumptions, SlotSet, Wave, slot};
use crate::{Cause, LiftError, Probes};

/// How many of the conditions that lead to an indirect branch are kept to bound its index.
const GUARDS: usize = 16;

/// An indirect branch, as the scalar analysis needs it.
#[derive(Debug)]
pub(crate) struct Indirect {
    /// The index of its instruction.
    pub inst: usize,
    pub block: BlockId,
    /// The halves of the address that it goes to.
    pub target: [Value; 2],
    /// Conditions that hold there.
    pub guards: Vec<Value>,
}

/// An open step.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Frame {
    step: Step,
    /// `None` where constants decide it, or nothing breaks out of it.
    id: Option<ConstructId>,
    /// The condition or the selector.
    operand: Value,
    /// The length of `Walk::guards` at its start.
    guards: usize,
    /// Without a construct: whether the constant has picked an arm.
    picked: bool,
}

/// The walk's memory, and what it finds beside the program.
#[derive(Debug, Default)]
pub(crate) struct Trail {
    frames: Vec<Frame>,
    guards: Vec<Value>,
    /// The indirect branches that were reached.
    pub indirect: Vec<Indirect>,
    /// The loops of which too much was assumed, by header.
    pub refuted: Vec<(BlockId, Assumptions)>,
    /// What scalar registers were given, while their facts are wanted.
    pub writes: Option<Box<Writes>>,
}

pub(crate) struct Walk<'a> {
    pub wave: Wave<'a>,
    pub trail: &'a mut Trail,
    pub memory: &'a dyn GuestMemory,
    pub code: &'a Code,
    pub graph: &'a Graph,
    /// By header: the slots that its loop writes, and what to assume of it.
    pub loops: &'a [(SlotSet, Assumptions)],
    pub probes: Probes,
}

impl Walk<'_> {
    pub fn run(&mut self, steps: &[Step]) -> Result<(), LiftError> {
        let Trail { frames, guards, indirect, refuted, writes } = self.trail;
        writes.iter_mut().for_each(|writes| **writes = Writes::default());
        frames.clear();
        guards.clear();
        indirect.clear();
        refuted.clear();
        // The operand of the next `If` or `Switch`, and the depth of the steps that are being skipped.
        let (mut operand, mut skipping) = (Value::UNDEF, None);
        for &step in steps {
            skipping = match (skipping, step) {
                (Some(depth), Step::If(..) | Step::Loop(_) | Step::Scope { .. } | Step::Switch(_)) => Some(depth + 1),
                (Some(depth @ 1..), Step::End) => Some(depth - 1),
                (None | Some(0u32), Step::Else | Step::Case(_)) => (!self.next_arm(step)).then_some(0),
                (None | Some(0), Step::End) => (!self.close()).then_some(0),
                (Some(depth), _) => Some(depth),
                (None, Step::Code(block)) => {
                    operand = self.block(block)?;
                    (!self.wave.b.is_reachable()).then_some(0)
                }
                (None, Step::Break(depth) | Step::Continue(depth)) => {
                    let target = self.trail.frames[depth as usize].id.expect("the target of an edge is a construct");
                    self.wave.edge(if step == Step::Break(depth) { Op::Break } else { Op::Continue }, target);
                    Some(0)
                }
                (None, _) => (!self.open(step, operand)).then_some(0),
            };
            self.wave.check_size().map_err(|cause| self.code.error(self.wave.b.origin as usize, cause))?;
        }
        self.trail.writes.iter_mut().for_each(|writes| writes.func = self.wave.b.func.clone());
        Ok(())
    }

    /// Opens a step, and says whether what follows can run.
    fn open(&mut self, step: Step, mut operand: Value) -> bool {
        if let Step::If(_, false) = step {
            operand = self.wave.b.not(operand);
        }
        let known = self.wave.b.as_const(operand);
        let id = match step {
            Step::If(..) => known.is_none().then(|| self.wave.begin(Op::If, operand)),
            Step::Switch(_) => known.is_none().then(|| self.wave.begin(Op::Switch, operand)),
            Step::Loop(header) => {
                let (insts, (written, assumes)) =
                    (&self.graph.blocks[header as usize].insts, self.loops[header as usize]);
                let first = insts.clone().next().map(|index| &self.code.insts[index as usize]);
                Some(self.wave.begin_loop(first, written, assumes))
            }
            _ => (step == Step::Scope { used: true }).then(|| self.wave.begin(Op::Scope, Value::UNDEF)),
        };
        self.trail.frames.push(Frame { step, id, operand, guards: self.trail.guards.len(), picked: false });
        if matches!(step, Step::If(..)) {
            self.trail.guards.push(operand);
        }
        !matches!((step, known), (Step::If(..), Some(0)) | (Step::Switch(_), _))
    }

    /// The selector's value for a successor of `block`.
    fn case_value(&self, block: BlockId, index: u32) -> u32 {
        let target = &self.graph.blocks[self.graph.successors(block)[index as usize] as usize];
        if self.graph.blocks[block as usize].exit == Exit::Dispatch { index } else { (target.pc * 4) as u32 }
    }

    /// Begins an arm, and says whether it can run.
    fn next_arm(&mut self, step: Step) -> bool {
        let frame = *self.trail.frames.last().expect("an arm is in a construct");
        self.trail.guards.truncate(frame.guards);
        let case = match (frame.step, step) {
            (Step::Switch(block), Step::Case(index)) => Some(self.case_value(block, index)),
            _ => None,
        };
        let Some(id) = frame.id else {
            let picked = self.wave.b.as_u32(frame.operand) == Some(case.unwrap_or(0));
            self.trail.frames.last_mut().expect("an arm is in a construct").picked |= picked;
            return picked;
        };
        self.wave.arm(id, case);
        if case.is_none() && !self.code.sites.is_empty() {
            let negated = self.wave.b.not(frame.operand);
            self.trail.guards.push(negated);
        }
        true
    }

    /// Closes a step, and says whether what follows can run.
    fn close(&mut self) -> bool {
        let frame = self.trail.frames.pop().expect("an end closes a construct");
        let is_switch = matches!(frame.step, Step::Switch(_));
        let Some(id) = frame.id else {
            if is_switch && !frame.picked {
                self.wave.ret(true);
            }
            return self.wave.b.is_reachable();
        };
        if is_switch {
            self.wave.arm(id, None);
            self.wave.ret(true);
        }
        // What led to the only way out still holds.
        let only_else = matches!(frame.step, Step::If(..)) && self.wave.b.constructs[id as usize].breaks == 0;
        self.trail.guards.truncate(frame.guards + usize::from(only_else));
        if let (Some(weaker), Step::Loop(header)) = (self.wave.end(id), frame.step) {
            self.trail.refuted.push((header, weaker));
        }
        self.wave.b.is_reachable()
    }

    /// Lifts a block, and returns its condition or its selector.
    fn block(&mut self, id: BlockId) -> Result<Value, LiftError> {
        let (block, code) = (&self.graph.blocks[id as usize], self.code);
        let mut operand = Value::UNDEF;
        self.wave.follow_mode();
        for index in block.insts.start as usize..block.insts.end as usize {
            let inst = &code.insts[index];
            self.wave.b.origin = index as u32;
            let before = if self.probes.are_on() { self.wave.probe_step(self.probes, inst) } else { None };
            let flow = if index + 1 == block.insts.end as usize { inst.flow() } else { Flow::Next };
            let lifted = match flow {
                // Its block ends at the loop that gathers all barriers.
                Flow::Next if inst.op == Opcode::s_barrier && self.graph.gathers_barriers => Ok(()),
                Flow::Next => self.wave.instruction(inst, code.after(index)).map(|()| self.wave.confine_exec(inst)),
                flow => self.transfer(id, inst, index, flow).map(|value| operand = value),
            };
            lifted.and_then(|()| self.wave.check_size()).map_err(|cause| code.error(index, cause))?;
            if let Some(before) = before {
                self.wave.probe_writes(self.probes, inst, &before);
            }
            self.trail.writes.iter_mut().for_each(|writes| writes.record(&mut self.wave, index, inst));
        }
        let wave = &mut self.wave;
        match block.exit {
            Exit::End if !wave.b.is_reachable() => {}
            Exit::End => wave.ret(false),
            Exit::Select(case) => wave.regs[slot::SELECTOR] = wave.b.const32(case),
            Exit::Dispatch => operand = wave.regs[slot::SELECTOR],
            Exit::Test(case) => operand = wave.b.eq(wave.regs[slot::SELECTOR], case),
            Exit::Rendezvous => {
                let (waiting, round) = (wave.b.ne(wave.regs[slot::SELECTOR], IDLE), wave.regs[slot::ROUND]);
                operand = wave.b.add_inst(IrInst::new(Op::Rendezvous, Ty::Bool, &[Value::TRUE, waiting, round]));
                wave.regs[slot::ROUND] = wave.b.add(round, 1);
            }
            Exit::Invalid => return Err(code.missing(self.memory, wave.state, block.pc)),
            Exit::Jump | Exit::Branch | Exit::Indirect => {}
        }
        Ok(operand)
    }

    /// Lifts an instruction that ends a block, and returns its condition or its selector.
    fn transfer(&mut self, block: BlockId, inst: &Inst, index: usize, flow: Flow) -> Lifted<Value> {
        let wave = &mut self.wave;
        let mut selector = Value::UNDEF;
        match flow {
            Flow::Branch { .. } => return wave.branch_condition(inst).map(|cond| wave.settle(cond)),
            Flow::End if matches!(inst.op, Opcode::s_code_end | Opcode::v_illegal) => {
                return Err(Cause::Refused("control reaches padding, which is not meant to run"));
            }
            Flow::End if inst.op == Opcode::s_trap => wave.ret(true),
            Flow::End => wave.finish()?,
            Flow::JumpIndirect if inst.op == Opcode::s_rfe_b64 => {
                return Err(Cause::Refused("only a trap handler can return from an exception"));
            }
            Flow::CallIndirect | Flow::JumpIndirect => {
                let (target, base) = (wave.read_pair(inst, inst.src[0], OperandTy::B64), wave.code_base(0));
                selector = wave.b.sub(target[0], base);
                let site = &self.code.sites[&self.code.pcs[index]];
                if site.pinned {
                    let offset = (site.targets[0] * 4) as u32;
                    wave.b.add_inst(IrInst::new(Op::Pin, Ty::Void, &[selector]).with_imm(offset));
                    selector = wave.b.const32(offset);
                } else {
                    let guards = self.trail.guards.iter().rev().take(GUARDS).copied().collect();
                    self.trail.indirect.push(Indirect { inst: index, block, target, guards });
                }
            }
            Flow::Next | Flow::Jump { .. } | Flow::Call { .. } => {}
        }
        if matches!(flow, Flow::Call { .. } | Flow::CallIndirect) {
            let link = wave.code_address(self.code.after(index));
            wave.write_pair(inst.dst, link);
        }
        Ok(selector)
    }
}

impl Wave<'_> {
    fn code_base(&mut self, half: u32) -> Value {
        self.b.input(Op::CodeBase, Ty::B32, half, u32::MAX)
    }

    /// The halves of the address of `pc`, relative to the entry so that the translation can move.
    pub fn code_address(&mut self, pc: GuestPc) -> [Value; 2] {
        let (base, bytes) = ([self.code_base(0), self.code_base(1)], pc * 4);
        let lo = self.b.add(base[0], bytes as u32);
        let (carried, hi) = (self.b.lt_u(lo, base[0]), self.b.add(base[1], (bytes >> 32) as u32));
        let carry = self.b.select(carried, 1, 0);
        [lo, self.b.add(hi, carry)]
    }

    /// Whether a conditional branch is taken.
    fn branch_condition(&mut self, inst: &Inst) -> Lifted<Value> {
        let (cond, expected) = match inst.op {
            Opcode::s_cbranch_scc0 | Opcode::s_cbranch_scc1 => (self.scc(), inst.op == Opcode::s_cbranch_scc1),
            Opcode::s_cbranch_vccz | Opcode::s_cbranch_vccnz => {
                (self.is_empty(Operand::VCC_LO), inst.op == Opcode::s_cbranch_vccz)
            }
            Opcode::s_cbranch_execz | Opcode::s_cbranch_execnz => {
                (self.is_empty(Operand::EXEC_LO), inst.op == Opcode::s_cbranch_execz)
            }
            Opcode::s_subvector_loop_begin | Opcode::s_subvector_loop_end if !self.is_wave64() => {
                return Err(Cause::Refused("a subvector loop needs wave64"));
            }
            Opcode::s_subvector_loop_begin => (self.begin_subvector_loop(inst.dst), true),
            Opcode::s_subvector_loop_end => (self.end_subvector_loop(inst.dst), true),
            // No debugger is attached.
            _ => (Value::FALSE, true),
        };
        Ok(if expected { cond } else { self.b.not(cond) })
    }

    /// Runs the lower half first, with the upper saved, or only the upper if the lower is empty.
    fn begin_subvector_loop(&mut self, saved: Operand) -> Value {
        let (skips, [lo, hi]) = (self.is_empty(Operand::EXEC_LO), self.registers(Operand::EXEC_LO));
        let (upper_only, old) = (self.b.eq(lo, 0), self.register(saved));
        let (running, other) = (self.b.select(upper_only, hi, 0), self.b.select(upper_only, 0, hi));
        let other = self.b.select(skips, old, other);
        self.write(saved, other);
        self.write_pair(Operand::EXEC_LO, [lo, running]);
        skips
    }

    /// After the lower half, swaps in a saved upper half and repeats. After the upper, restores the lower.
    fn end_subvector_loop(&mut self, saved: Operand) -> Value {
        let ([lo, hi], other) = (self.registers(Operand::EXEC_LO), self.register(saved));
        let (ran_lower, has_upper) = (self.b.eq(hi, 0), self.b.ne(other, 0));
        let repeats = self.b.and(ran_lower, has_upper);
        let restored = self.b.select(ran_lower, lo, other);
        let [lo, hi, other] =
            [(Value::ZERO, restored), (other, hi), (lo, other)].map(|(a, b)| self.b.select(repeats, a, b));
        self.write_pair(Operand::EXEC_LO, [lo, hi]);
        self.write(saved, other);
        repeats
    }
}
