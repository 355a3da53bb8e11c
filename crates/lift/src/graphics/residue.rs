//! Drops the barycentrics that stay behind in helper lanes when their register is reused.
//!
//! The sets of lanes show that nothing reads them, unless a shader with many loops and discards uses up their fuel.
//! It would then need a feature that some hosts lack. This argument is coarser, and needs no fuel.

use wavelift_ir::{Func, Op, Traits, Ty, Value};

/// How often the program is swept for masks that cross back edges, before the argument is given up.
const SWEEPS: u32 = 16;

/// By value: whether it is a mask that only covered pixels can be in.
fn covered_masks(func: &Func) -> Option<Vec<bool>> {
    let mut inside: Vec<_> = func.insts.iter().map(|inst| inst.ty == Ty::Bool).collect();
    for _ in 0..SWEEPS {
        let mut is_final = true;
        for value in func.values() {
            let (args, is_inside) = (func.args(value), |arg: &Value| inside[arg.index()]);
            let holds = match func[value].op {
                Op::Covered => true,
                Op::And => args.iter().any(is_inside),
                Op::Or | Op::Xor | Op::Phi => args.iter().all(|arg| *arg == Value::UNDEF || is_inside(arg)),
                Op::Select => args[1..].iter().all(is_inside),
                _ => value == Value::FALSE,
            };
            is_final &= holds || !inside[value.index()];
            inside[value.index()] &= holds;
        }
        if is_final {
            return Some(inside);
        }
    }
    None
}

/// The place after which nothing looks at a helper lane.
fn end_of_helpers(func: &Func) -> Option<Value> {
    let inside = covered_masks(func)?;
    let sees_helpers = |&value: &Value| match func[value].op {
        Op::Probe => false,
        Op::Any | Op::Ballot | Op::ReadFirst => !inside[func.args(value)[0].index()],
        op if op.is(Traits::CROSS) || op.is(Traits::QUAD) => true,
        op => op.is(Traits::MASKED) && !inside[func.args(value)[0].index()],
    };
    let last = func.values().rfind(sees_helpers).unwrap_or(Value::UNDEF);
    Some(func.constructs.iter().find(|construct| construct.contains(last)).map_or(last, |outermost| outermost.end))
}

/// Forgets each barycentric that a write to all covered pixels leaves in lanes that nothing reads.
pub(crate) fn forget_residue(func: &mut Func) {
    let mut launch = func.insts.iter().take_while(|inst| inst.op != Op::Covered && !inst.op.is(Traits::MASKED));
    if !launch.any(|inst| inst.op == Op::Barycentric) {
        return;
    }
    let Some(end) = end_of_helpers(func) else { return };
    for value in func.values().skip(end.index()) {
        if let Some([mask, _, old]) = func.matches(value, Op::Merge)
            && (func[mask].op, func[old].op) == (Op::Covered, Op::Barycentric)
        {
            func[value].args[2] = Value::UNDEF;
        }
    }
}
