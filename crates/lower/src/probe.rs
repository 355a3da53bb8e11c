//! The debugger's probes.

use smallvec::SmallVec;
use wavelift_ir::probe::Probe;
use wavelift_ir::{Inst, Op, Ty, Value};

use crate::Lowering;

impl Lowering<'_> {
    /// A host probe has its slice in `aux`, and tests its own mask, which comes after `TRUE`. The values are words.
    #[cold]
    pub(crate) fn probe(&mut self, at: Value, inst: &Inst, args: &[Value]) -> Value {
        let is_for_the_wave = match Probe::of(inst.imm()) {
            Probe::Step => true,
            Probe::Input(code) | Probe::Write(code) => code < 256 && self.wave.func.args(at)[0] == Value::TRUE,
            Probe::Launch { .. } | Probe::Mask(..) => false,
        };
        if is_for_the_wave && self.slice > 0 {
            return Value::UNDEF;
        }
        let mut operands = SmallVec::<Value, 6>::from(&[Value::TRUE, args[0]]);
        for &value in &args[1..] {
            operands.push(if self.b[value].ty == Ty::Bool { self.b.select(value, 1, 0) } else { value });
        }
        self.b.list(Op::Probe, Ty::Void, self.slice as u8, inst.imm(), &operands)
    }
}
