//! Checks a finished program:
//!
//! - constructs nest, agree with their table, and every arm finishes with an edge;
//! - an edge targets an open construct and is numbered in order, and one to an `If` or a `Switch` is in its own arm;
//! - phis follow their `Loop` or `End`, with one operand for each edge;
//! - every operand is visible where it is used, which for a phi is at the edge;
//! - the operands of ALU operations, phis and branches have the right types;
//! - a masked operation has a mask, and no `Copy` is left.

use crate::{Func, Op, Traits, Ty, Value};

/// A broken invariant, which is a bug in the pass before.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("%{}: {problem}", .at.0)]
pub struct VerifyError {
    /// The instruction to blame.
    pub at: Value,
    /// What is wrong with it.
    pub problem: &'static str,
}

struct Verifier<'a> {
    func: &'a Func,
    visible: Vec<bool>,
    defined: Vec<Value>,
    /// The open constructs, each with the length of `defined` at the start of its arm.
    open: Vec<(u32, usize)>,
    /// The edges seen so far to the end and to the start of each construct.
    edges: Vec<[u32; 2]>,
    terminated: bool,
}

type Check = Result<(), &'static str>;

fn require(holds: bool, problem: &'static str) -> Check {
    if holds { Ok(()) } else { Err(problem) }
}

/// Checks the invariants of a finished program.
pub fn verify(func: &Func) -> Result<(), VerifyError> {
    let mut verifier = Verifier {
        func,
        visible: func.values().map(|value| func.as_const(value).is_some()).collect(),
        defined: Vec::new(),
        open: Vec::new(),
        edges: vec![[0, 1]; func.constructs.len()],
        terminated: false,
    };
    for at in func.values().filter(|&value| func.as_const(value).is_none()) {
        verifier.inst(at).map_err(|problem| VerifyError { at, problem })?;
    }
    require(verifier.terminated && verifier.open.is_empty(), "the program does not finish")
        .map_err(|problem| VerifyError { at: func.next_value(), problem })
}

impl Verifier<'_> {
    fn uses(&self, value: Value) -> Check {
        require(self.visible.get(value.index()) == Some(&true), "an operand is not visible")
    }

    fn phi_operands(&self, marker: Value, edge: u32) -> Check {
        self.func.phis(marker).try_for_each(|phi| {
            self.uses(*self.func.args(phi).get(edge as usize).ok_or("a phi lacks an operand for this edge")?)
        })
    }

    fn inst(&mut self, at: Value) -> Check {
        let (func, inst) = (self.func, self.func[at]);
        require(self.terminated == matches!(inst.op, Op::Else | Op::Case | Op::End), "an arm finishes wrongly")?;
        require(inst.op != Op::Copy, "a copy is left")?;
        if inst.op == Op::Phi {
            let construct = func.construct_of(at);
            let (marker, edges) =
                if inst.aux == 1 { (construct.start, construct.entries) } else { (construct.end, construct.breaks) };
            let before = Value(at.0 - 1);
            let follows = before == marker || func[before].op == Op::Phi && func[before].imm() == inst.imm();
            require(follows, "a phi is out of place")?;
            require(func.args(at).len() == edges as usize, "a phi does not match its edges")?;
        } else {
            func.args(at).iter().try_for_each(|&operand| self.uses(operand))?;
        }
        require(self.is_well_typed(at), "an operand has the wrong type")?;
        if inst.op.is(Traits::CONTROL) {
            return self.control(at);
        }
        self.visible[at.index()] = true;
        self.defined.push(at);
        Ok(())
    }

    fn control(&mut self, at: Value) -> Check {
        let (func, inst) = (self.func, self.func[at]);
        self.terminated = matches!(inst.op, Op::Return | Op::Break | Op::Continue | Op::Switch);
        if inst.op == Op::Return {
            return Ok(());
        }
        let (id, construct) = (inst.imm(), func.construct_of(at));
        match inst.op {
            Op::Break | Op::Continue => {
                let is_open = self.open.get(construct.depth as usize).is_some_and(|&(open, _)| open == id);
                let allowed = match func[construct.start].op {
                    Op::Loop => true,
                    Op::Scope => inst.op == Op::Break,
                    _ => inst.op == Op::Break && construct.depth as usize + 1 == self.open.len(),
                };
                require(is_open && allowed, "an edge has the wrong target")?;
                let count = &mut self.edges[id as usize][usize::from(inst.op == Op::Continue)];
                require(std::mem::replace(count, *count + 1) == inst.index(), "an edge is out of order")?;
                self.phi_operands(if inst.op == Op::Break { construct.end } else { construct.start }, inst.index())
            }
            Op::Else | Op::Case | Op::End => {
                let (_, mark) = self.open.pop().filter(|&(open, _)| open == id).ok_or("constructs do not nest")?;
                self.defined.drain(mark..).for_each(|value| self.visible[value.index()] = false);
                if inst.op != Op::End {
                    self.open.push((id, mark));
                    return Ok(());
                }
                self.terminated = construct.breaks == 0;
                let agrees = construct.end == at && self.edges[id as usize] == [construct.breaks, construct.entries];
                require(agrees, "a construct's table entry is wrong")
            }
            _ => {
                let agrees = construct.start == at && construct.depth as usize == self.open.len();
                require(agrees, "a construct's table entry is wrong")?;
                self.open.push((id, self.defined.len()));
                self.phi_operands(at, 0)
            }
        }
    }

    fn is_well_typed(&self, at: Value) -> bool {
        let (func, inst) = (self.func, self.func[at]);
        let args = func.args(at);
        let all = |operands: &[Value], ty| operands.iter().all(|&value| value == Value::UNDEF || func[value].ty == ty);
        match inst.op {
            Op::If | Op::Any | Op::Ballot | Op::WholeQuad => all(args, Ty::Bool),
            Op::Select | Op::Merge => all(&args[..1], Ty::Bool) && all(&args[1..], inst.ty),
            Op::Shl | Op::Shr | Op::Sar | Op::Ldexp => all(&args[..1], inst.ty) && all(&args[1..], Ty::B32),
            Op::Switch | Op::Pack | Op::Half | Op::SToF | Op::UToF | Op::LaneBit => all(args, Ty::B32),
            Op::Lo | Op::Hi => all(args, Ty::B64),
            Op::HalfBits => all(args, Ty::F16),
            Op::Extract => all(args, Ty::Tuple),
            Op::FConvert | Op::FToS | Op::FToU => true,
            Op::Phi => all(args, inst.ty),
            op if op.is(Traits::ALU) && op.is(Traits::TEST) => args[0] == Value::UNDEF || all(args, func[args[0]].ty),
            op if op.is(Traits::ALU) => all(args, inst.ty),
            op if op.is(Traits::MASKED) => !args.is_empty() && all(&args[..1], Ty::Bool),
            _ => true,
        }
    }
}
