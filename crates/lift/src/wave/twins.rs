//! Twin phis, which carry a mask or a spilled scalar through a merge in its own type.
//!
//! Registers get `B32` phis. When one is read as a mask, or one lane of it is read, a second phi is made of the masks
//! or scalars behind its operands, and so on up the web. The first is then usually dead. A twin is added long after
//! its place, which is recorded for the pass that compacts the program.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavelift_ir::{Class, ConstructId, Inst, Op, Ty, Value};
use wavelift_wave::{Late, Set};

use super::Wave;

/// How many `WriteLane`s are searched for the one that wrote a lane.
const SPILL_SEARCH: usize = 512;

/// What is wanted of a `B32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Part {
    /// The mask that it makes with this upper half.
    Mask(Value),
    /// This lane.
    Lane(u32),
}

/// Where a part is to be had.
pub(super) enum Piece {
    Known(Value),
    Phi(Value, Part),
    /// Only by computing it from this value.
    Opaque(Value),
}

#[derive(Debug, Default)]
pub(crate) struct Twins {
    made: FxHashMap<(Value, Part), Value>,
    /// By value: the phis that bring a mask or spilled scalars on some edge.
    packed: Vec<bool>,
    /// By construct: the twins at the start of an open loop, with what they are twins of.
    waiting: FxHashMap<ConstructId, Vec<(Value, Part)>>,
    /// Twins at the start of a closed loop that still lack their operands.
    unfilled: VecDeque<(Value, Part)>,
    /// The instructions that belong elsewhere.
    pub late: Vec<Late>,
}

impl Twins {
    pub fn reset(&mut self) {
        let Self { made, packed, waiting, unfilled, late } = self;
        made.clear();
        packed.clear();
        waiting.clear();
        unfilled.clear();
        late.clear();
    }
}

impl Wave<'_> {
    /// Whether `value` seems to be a mask as a number, or a VGPR with scalars in its lanes.
    #[inline]
    pub(super) fn is_packed(&self, value: Value) -> bool {
        let inst = &self.b[value];
        match inst.op {
            _ if self.b.literal => false,
            Op::Ballot | Op::WriteLane => true,
            Op::Select => matches!(inst.args[1..], [Value::ONES, Value::ZERO] | [Value::ZERO, Value::ONES]),
            Op::Phi => self.twins.packed.get(value.index()) == Some(&true),
            _ => false,
        }
    }

    /// Notes whether a new phi of `operands` is packed.
    #[inline]
    pub(super) fn inherit_packing(&mut self, phi: Value, operands: &[Value]) {
        if operands.iter().any(|&operand| self.is_packed(operand)) && phi.index() >= self.twins.packed.len() {
            self.twins.packed.resize(phi.index(), false);
            self.twins.packed.push(true);
        }
    }

    #[inline]
    pub(super) fn piece(&self, value: Value, part: Part) -> Piece {
        let mut value = self.b.resolve(value);
        match part {
            _ if self.b.literal => {}
            Part::Mask(upper) => {
                let upper = self.b.resolve(upper);
                let (low, high) = (&self.b[value], &self.b[upper]);
                let in_order = (low.imm(), high.imm()) == (0, self.is_wave64().into());
                match low.op {
                    op if op != high.op => {}
                    Op::Ballot if low.args[0] == high.args[0] && in_order => return Piece::Known(low.args[0]),
                    Op::Undef => return Piece::Known(Value::FALSE),
                    Op::Const if value == upper && value == Value::ZERO => return Piece::Known(Value::FALSE),
                    Op::Const if value == upper && value == Value::ONES => return Piece::Known(Value::TRUE),
                    Op::Select if low.args == high.args && low.args[1..] == [Value::ONES, Value::ZERO] => {
                        return Piece::Known(low.args[0]);
                    }
                    Op::Phi if (low.imm(), low.aux) == (high.imm(), high.aux) => {
                        return Piece::Phi(value, Part::Mask(upper));
                    }
                    _ => {}
                }
            }
            Part::Lane(lane) => {
                for _ in 0..SPILL_SEARCH {
                    let Some([older, scalar, index]) = self.b.matches(value, Op::WriteLane) else { break };
                    match self.b.as_u32(index) {
                        Some(index) if index == lane => return Piece::Known(scalar),
                        Some(_) => value = self.b.resolve(older),
                        None => break,
                    }
                }
                if self.b[value].class <= Class::Uniform {
                    return Piece::Known(value);
                } else if self.b[value].op == Op::Phi && self.is_packed(value) {
                    return Piece::Phi(value, part);
                }
            }
        }
        Piece::Opaque(value)
    }

    /// The operand that `edge` brings to `phi`, and the same part of it.
    fn on_edge(&self, phi: Value, part: Part, edge: usize) -> (Value, Part) {
        let operand = |phi: Value| if self.b[phi].op == Op::Copy { phi } else { self.b.args(phi)[edge] };
        (operand(phi), if let Part::Mask(upper) = part { Part::Mask(operand(upper)) } else { part })
    }

    /// The twin for `part` of `phi`.
    pub(super) fn twin(&mut self, phi: Value, part: Part) -> Value {
        let twin = self.make_twin(phi, part);
        self.fill_twins();
        twin
    }

    /// Makes a twin and those that it needs, but leaves the ones that start a loop without their operands.
    fn make_twin(&mut self, phi: Value, part: Part) -> Value {
        let mut stack: SmallVec<_, 8> = SmallVec::from(&[(phi, part)]);
        while let Some(&(phi, part)) = stack.last() {
            let depth = stack.len();
            if !self.twins.made.contains_key(&(phi, part)) {
                for edge in 0..if self.b[phi].aux == 0 { self.b.args(phi).len() } else { 0 } {
                    let (operand, part) = self.on_edge(phi, part, edge);
                    if let Piece::Phi(inner, part) = self.piece(operand, part) {
                        stack.extend((!self.twins.made.contains_key(&(inner, part))).then_some((inner, part)));
                    }
                }
                if stack.len() > depth {
                    continue;
                }
                let twin = if self.b[phi].aux == 0 { self.end_twin(phi, part) } else { self.loop_twin(phi, part) };
                self.twins.made.insert((phi, part), twin);
            }
            stack.pop();
        }
        self.twins.made[&(phi, part)]
    }

    /// The operands of the twin for `part` of `phi`. Those that must be computed are placed at their edges.
    fn twin_operands(&mut self, phi: Value, part: Part, id: ConstructId, is_loop: bool) -> SmallVec<Value, 4> {
        let mut operands = SmallVec::new();
        for (edge, place) in self.edge_places(id, is_loop).into_iter().enumerate() {
            let (operand, part) = self.on_edge(phi, part, edge);
            operands.push(match (self.piece(operand, part), part) {
                (Piece::Known(value), _) => value,
                (Piece::Phi(inner, part), _) => self.make_twin(inner, part),
                (Piece::Opaque(value), Part::Mask(upper))
                    if let Some(args @ [cond, Value::ZERO, Value::ONES]) = self.b.matches(value, Op::Select)
                        && self.b.matches(self.b.resolve(upper), Op::Select) == Some(args) =>
                {
                    self.add_late(Inst { class: self.b[cond].class, ..Inst::new(Op::Not, Ty::Bool, &[cond]) }, place)
                }
                (Piece::Opaque(value), Part::Mask(upper)) => self
                    .add_late(Inst { class: Class::Lane, ..Inst::new(Op::LaneBit, Ty::Bool, &[value, upper]) }, place),
                (Piece::Opaque(value), Part::Lane(lane)) => {
                    // The shared constant may stand after the edge.
                    let lane = self.add_late(Inst::constant(Ty::B32, lane.into()), place);
                    let read = Inst::new(Op::ReadLane, Ty::B32, &[value, lane]);
                    self.add_late(Inst { class: Class::Uniform, ..read }, place)
                }
            });
        }
        operands
    }

    fn add_late(&mut self, inst: Inst, before: Value) -> Value {
        let value = self.b.append(inst, u32::MAX);
        self.twins.late.push(Late { after: Value(before.0 - 1), value });
        value
    }

    fn end_twin(&mut self, phi: Value, part: Part) -> Value {
        let id = self.b[phi].imm();
        let operands = self.twin_operands(phi, part, id, false);
        let next = self.b.next_value();
        let twin =
            if let Part::Mask(_) = part { self.join_masks(id, &operands) } else { self.join_values(id, &operands) };
        if twin == next {
            self.twins.late.push(Late { after: self.b.constructs[id as usize].end, value: twin });
        }
        twin
    }

    fn loop_twin(&mut self, phi: Value, part: Part) -> Value {
        let (id, construct) = (self.b[phi].imm(), *self.b.construct_of(phi));
        let twin = if let Part::Mask(_) = part {
            let twin = self.b.loop_phi(id, Ty::Bool, Class::Lane);
            let set = self.masks.atom(twin, Set::ALL);
            self.masks.describe(twin, set);
            twin
        } else {
            let twin = self.b.loop_phi(id, Ty::B32, Class::Uniform);
            if let Piece::Known(entry) | Piece::Phi(entry, _) = self.piece(self.b.args(phi)[0], part) {
                self.inherit_packing(twin, &[entry]);
            }
            twin
        };
        self.twins.late.push(Late { after: construct.start, value: twin });
        if construct.end < twin {
            self.twins.unfilled.push_back((phi, part));
        } else {
            self.twins.waiting.entry(id).or_default().push((phi, part));
        }
        twin
    }

    fn fill_twins(&mut self) {
        while let Some((phi, part)) = self.twins.unfilled.pop_front() {
            let twin = self.twins.made[&(phi, part)];
            let operands = self.twin_operands(phi, part, self.b[twin].imm(), true);
            self.b.set_list(twin, &operands);
        }
    }

    /// Completes the twins at the start of a loop that has just closed, and returns them.
    pub(super) fn close_twins(&mut self, id: ConstructId) -> SmallVec<Value, 4> {
        let Some(waiting) = self.twins.waiting.remove(&id) else { return SmallVec::new() };
        self.twins.unfilled.extend(&waiting);
        self.fill_twins();
        waiting.iter().map(|key| self.twins.made[key]).collect()
    }
}
