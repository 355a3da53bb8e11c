//! Copies the values that matter to a new program, in their proper places and with no `Copy` left.

use wavelift_ir::{Class, Func, Inst, Op, Traits, Ty, Value};

use crate::{Masks, Set};

/// An instruction that was added out of place.
#[derive(Clone, Copy, Debug)]
pub struct Late {
    /// The position that it belongs after.
    pub after: Value,
    /// The instruction.
    pub value: Value,
}

#[derive(Debug, Default)]
pub(crate) struct Compactor {
    /// By old value.
    new: Vec<Value>,
    by_place: Vec<Late>,
    loop_phis: Vec<Value>,
    spare: Vec<Set>,
    /// By new value: the lanes in which it matters.
    pub lanes: Vec<Set>,
}

impl Compactor {
    /// Copies the values of `old` that are in `demand`. `late` is in the order of its values.
    pub fn run(&mut self, old: &mut Func, late: &[Late], demand: &[Set], masks: &mut Masks) -> Func {
        let count = demand.iter().filter(|&&lanes| lanes != Set::NONE).count();
        let mut func = Func {
            insts: Vec::with_capacity(count),
            notes: Vec::with_capacity(count),
            pool: Vec::with_capacity(old.pool.len().min(2 * count)),
            pcs: Vec::new(),
            constructs: old.constructs.clone(),
        };
        self.new.clear();
        self.new.resize(old.insts.len(), Value::UNDEF);
        self.lanes.clear();
        self.by_place.clear();
        self.by_place.extend(late.iter().filter(|late| demand[late.value.index()] != Set::NONE));
        self.by_place
            .sort_unstable_by_key(|late| std::cmp::Reverse((late.after, old[late.value].op != Op::Phi, late.value)));

        let (mut late, mut first) = (late, 0);
        while first < demand.len() {
            // Up to the next value that moves, or that another moves behind.
            let stops = [late.first().map(|late| late.value), self.by_place.last().map(|late| late.after)];
            let stop = stops.into_iter().flatten().min().map_or(demand.len() - 1, Value::index);
            let moves = stops[0] == Some(Value(stop as u32));
            late = &late[usize::from(moves)..];
            for (index, &lanes) in demand[..stop + usize::from(!moves)].iter().enumerate().skip(first) {
                if lanes != Set::NONE {
                    self.copy(old, &mut func, Value(index as u32), demand);
                }
            }
            while let Some(Late { value, .. }) = self.by_place.pop_if(|late| late.after.index() == stop) {
                self.copy(old, &mut func, value, demand);
            }
            first = stop + 1;
        }
        while let Some(phi) = self.loop_phis.pop() {
            func.args_mut(phi).iter_mut().for_each(|operand| *operand = self.new[operand.index()]);
        }
        for construct in &mut func.constructs {
            (construct.start, construct.end) = (self.new[construct.start.index()], self.new[construct.end.index()]);
        }
        let kept = |value: Value| demand[value.index()] != Set::NONE && old[value].op != Op::Copy;
        masks.renumber(&self.new, kept, &mut self.spare);
        func
    }

    /// The value from before its construct that all edges bring to `phi`, as they may once a loop has retired its own.
    fn common_operand(&self, old: &Func, func: &Func, phi: Value) -> Option<Value> {
        let (first, rest) = old.args(phi).split_first()?;
        let only = self.new[first.index()];
        let outlives = only < self.new[old.construct_of(phi).start.index()] || func.as_const(only).is_some();
        let is_typed = only != Value::UNDEF || old[phi].ty == Ty::B32;
        (outlives && is_typed && rest.iter().all(|operand| self.new[operand.index()] == only)).then_some(only)
    }

    #[inline(always)]
    fn copy(&mut self, old: &mut Func, func: &mut Func, value: Value, demand: &[Set]) {
        let inst = old[value];
        let is_placed = |&operand: &Value| {
            self.new[operand.index()] != Value::UNDEF
                || demand[operand.index()] == Set::NONE
                || matches!(old[operand].op, Op::Copy | Op::Undef)
        };
        debug_assert!(
            inst.op == Op::Phi && inst.aux == 1 || old.args(value).iter().all(is_placed),
            "{value:?} is early"
        );
        let note = old.notes[value.index()];
        // Each case pushes its own, so that none is put together in memory and then read whole.
        self.new[value.index()] = match inst.op {
            op if op.is(Traits::ALU) => {
                // A retired phi or merge can leave an operation more uniform than it was built.
                let args @ [a, b, c] = inst.args.map(|operand| self.new[operand.index()]);
                let class = match func[a].class {
                    class if class >= inst.class => inst.class,
                    class => class.max(func[b].class).max(func[c].class).max(Class::Draw),
                };
                func.push(Inst { args, class, ..inst }, note)
            }
            Op::Const | Op::UserData => func.push(inst, note),
            Op::Copy => return self.new[value.index()] = self.new[inst.args[0].index()],
            Op::Extract => {
                let tuple = self.new[inst.args[0].index()];
                let class = if inst.class > Class::Draw { func.class_of(Op::Extract, &[tuple]) } else { inst.class };
                func.push(Inst { args: [tuple, inst.args[1], inst.args[2]], class, ..inst }, note)
            }
            _ => {
                let mut inst = inst;
                if !self.renumber(old, func, value, &mut inst) {
                    return;
                }
                func.push(inst, note)
            }
        };
        self.lanes.push(demand[value.index()]);
    }

    /// Gives `inst`, which is `value`, its new operands and class. Says whether it is still needed.
    #[inline(never)]
    fn renumber(&mut self, old: &mut Func, func: &mut Func, value: Value, inst: &mut Inst) -> bool {
        if inst.op == Op::Phi
            && inst.aux == 0
            && let Some(only) = self.common_operand(old, func, value)
        {
            self.new[value.index()] = only;
            // The phi passed its demand on, so the operand's covers it.
            old.alias(value, old.args(value)[0]);
            return false;
        }
        let (op, class) = (inst.op, inst.class);
        let operands = if op.takes_list() {
            let (first, operands) = (func.pool.len(), &old.pool[inst.list()]);
            inst.args[0] = Value(first as u32);
            if op == Op::Phi && inst.aux == 1 {
                func.pool.extend_from_slice(operands);
                self.loop_phis.push(func.next_value());
            } else {
                func.pool.extend(operands.iter().map(|operand| self.new[operand.index()]));
            }
            &func.pool[first..]
        } else {
            inst.operands_mut().iter_mut().for_each(|operand| *operand = self.new[operand.index()]);
            &inst.args[..old.args(value).len()]
        };
        if class > Class::Draw && op.is(Traits::PURE) {
            inst.class = func.class_of(op, operands);
        } else if op == Op::Phi && inst.aux == 0 {
            inst.class = operands.iter().fold(Class::Uniform, |class, &operand| class.max(func[operand].class));
        }
        true
    }
}
