//! The backward sweep: which instructions are needed, and how their results are read.
//!
//! Effects, loops and edges that leave a construct are the roots. Only a loop phi reaches an instruction that the
//! sweep has passed, which then goes on a worklist, at most once for each way of being read.

use wavelift_ir::{ConstructId, Func, Inst, Op, Traits, Ty, Value};

use crate::alu::negated;
use crate::control::Flow;
use crate::values::{Kind, Uses, Values};

/// How `inst` reads its operand number `index`, given how its own result is read. Exactness rests on one thing here:
/// bits that are observed as they are must not count as read only as a float.
#[inline(always)]
fn reads(inst: &Inst, index: usize, result: Uses) -> Uses {
    match inst.op {
        Op::Select | Op::Merge | Op::Phi | Op::Extract | Op::FNeg | Op::FAbs => result,
        Op::Export if inst.aux == 1 && index > 0 => Uses::FLOAT,
        Op::SToF | Op::UToF => Uses::UINT,
        Op::Ldexp if index == 1 => Uses::UINT,
        Op::IsNan | Op::FToS | Op::FToU | Op::PackHalfRtz | Op::Derivative => Uses::FLOAT,
        op if op.is(Traits::ALU) && op.is(Traits::FLOAT) => Uses::FLOAT,
        Op::HostSample | Op::HostGather | Op::HostLod if matches!(index, 3..10 | 13..) => Uses::FLOAT,
        _ => Uses::UINT,
    }
}

/// The kind that an operation's result has whatever its operands and uses are.
pub fn fixed_kind(op: Op) -> Option<Kind> {
    match op {
        Op::Select | Op::Merge | Op::Pack | Op::Half | Op::FNeg | Op::FAbs => None,
        Op::Attribute | Op::Barycentric => Some(Kind::Float),
        _ if !op.is(Traits::ALU) => None,
        _ if op.is(Traits::FLOAT) => Some(Kind::Float),
        _ => Some(Kind::Uint),
    }
}

struct Sweep<'a> {
    func: &'a Func,
    values: &'a mut Values,
    cursor: Value,
}

/// Fills in the uses of all values, and links the arms of each construct.
pub fn find(func: &Func, values: &mut Values, flow: &mut Flow) {
    let mut sweep = Sweep { func, values, cursor: Value::UNDEF };
    let mut inside = None;
    for at in func.values().rev() {
        let inst = &func[at];
        sweep.cursor = at;
        if inst.op.is(Traits::CONTROL) {
            match inst.op {
                Op::End => inside = Some(inst.imm()),
                Op::Else | Op::Case => flow.link_arm(inst.imm(), at),
                Op::Break if inside == Some(inst.imm()) => {}
                Op::Break | Op::Continue => {
                    flow.note_exit(at, inside);
                    sweep.keep(inside);
                }
                Op::Return => sweep.keep(inside),
                _ => inside = func.construct_of(at).parent,
            }
        } else if inst.op.is(Traits::EFFECT) {
            sweep.values.slots[at.index()].uses.add(Uses::UINT);
            sweep.keep(inside);
        }
        let mut next = sweep.values.is_live(at).then_some(at);
        while let Some(value) = next.or_else(|| sweep.values.worklist.pop()) {
            sweep.visit(value);
            next = None;
        }
    }
}

impl Sweep<'_> {
    #[inline]
    fn mark(&mut self, value: Value, uses: Uses) {
        if self.values.slots[value.index()].uses.add(uses) && value >= self.cursor {
            self.values.worklist.push(value);
        }
    }

    /// Marks a construct, and those around it.
    fn keep(&mut self, mut id: Option<ConstructId>) {
        while let Some(construct) = id.map(|id| &self.func.constructs[id as usize])
            && !self.values.is_live(construct.start)
        {
            self.mark(construct.start, Uses::UINT);
            id = construct.parent;
        }
    }

    #[inline(always)]
    fn visit(&mut self, mut at: Value) {
        let func = self.func;
        let uses = self.values.slots[at.index()].uses;
        let inst = &func[at];
        match inst.op {
            Op::Const => return,
            op if op.is(Traits::ALU) && !matches!(op, Op::Not | Op::Ldexp) => {
                let uses = reads(inst, 0, uses);
                return inst.args.into_iter().for_each(|operand| self.mark(operand, uses));
            }
            Op::Phi => self.keep(Some(inst.imm())),
            Op::Extract => self.values.slots[inst.args[0].index()].words |= 1 << (inst.imm() & 15),
            Op::Not if inst.ty == Ty::Bool && negated(func[inst.args[0]].op) => at = inst.args[0],
            _ => {}
        }
        for (index, &operand) in func.args(at).iter().enumerate() {
            self.mark(operand, reads(&func[at], index, uses));
        }
    }
}
