//! The text form of a program.

use std::fmt::{self, Display, Formatter};

use crate::{Class, Func, Op, Ty, Value};

impl Func {
    fn write_operand(&self, f: &mut Formatter<'_>, value: Value) -> fmt::Result {
        match self.insts.get(value.index()).map(|inst| (inst.op, inst.ty, inst.bits())) {
            Some((Op::Undef, ..)) => write!(f, "undef"),
            Some((Op::Const, Ty::Bool, bits)) => write!(f, "{}", bits != 0),
            Some((Op::Const, _, bits @ ..10)) => write!(f, "{bits}"),
            Some((Op::Const, _, bits)) => write!(f, "{bits:#x}"),
            _ => write!(f, "%{}", value.0),
        }
    }

    fn write_inst(&self, f: &mut Formatter<'_>, value: Value) -> fmt::Result {
        let inst = &self[value];
        if inst.ty != Ty::Void {
            let class = match inst.class {
                Class::Const | Class::Draw => "draw ",
                Class::Uniform => "uniform ",
                Class::Lane => "",
            };
            write!(f, "%{}: {class}{:?} = ", value.0, inst.ty)?;
        }
        write!(f, "{:?}", inst.op)?;
        if inst.aux != 0 {
            write!(f, ".{}", inst.aux)?;
        }
        for (index, &operand) in self.args(value).iter().enumerate() {
            f.write_str(if index == 0 { " " } else { ", " })?;
            self.write_operand(f, operand)?;
        }
        match inst.op {
            Op::If | Op::Loop | Op::Scope | Op::Switch | Op::End => write!(f, " @{}", inst.imm()),
            Op::Break | Op::Continue => write!(f, " @{} edge {}", inst.imm(), inst.index()),
            Op::Case => write!(f, " {}", inst.index() as i32),
            Op::Else | Op::Phi => Ok(()),
            op if op.arity() != 3 && inst.imm() != 0 => write!(f, " [{:#x}]", inst.imm()),
            _ => Ok(()),
        }
    }
}

impl Display for Func {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        /// Deeper nesting is not indented further, so that the text grows in step with the program.
        const MAX_INDENT: usize = 32;
        let mut depth = 0usize;
        for value in self.values().filter(|&value| self.as_const(value).is_none()) {
            let op = self[value].op;
            depth = depth.saturating_sub(matches!(op, Op::Else | Op::Case | Op::End).into());
            write!(f, "{:>+7}  {:2$}", self.pc(value) * 4, "", 2 * depth.min(MAX_INDENT))?;
            self.write_inst(f, value)?;
            writeln!(f)?;
            depth += usize::from(matches!(op, Op::If | Op::Loop | Op::Scope | Op::Switch | Op::Else | Op::Case));
        }
        Ok(())
    }
}
