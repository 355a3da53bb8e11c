//! Scalar facts as text.

use std::io::{self, Write};

use wavelift_isa::{Operand, WaveSize};
use wavelift_lift::facts::{Definition, Fact, Facts, Kind, MAX_DEFINITIONS};

/// Shows each instruction with the registers that it reads, or only the one `at` an address with all that have been
/// written. Says whether it showed any.
pub fn show(facts: &Facts<'_>, wave: WaveSize, at: Option<u64>, out: &mut impl Write) -> io::Result<bool> {
    let (code, mut written) = (facts.code(), Ok(false));
    facts.each(|index, point| {
        let (inst, address) = (&code.insts[index], code.address(code.pcs[index]));
        if written.is_err() || at.is_some_and(|at| at != address) {
            return;
        }
        let read = inst.reads(wave).into_iter().filter(|register| !register.is_vgpr()).collect::<Vec<_>>();
        let mut text = format!("{address:012x}  {}\n", inst.display(wave));
        for register in (0..128).map(Operand).chain([Operand::SCC]) {
            let is_wanted =
                |fact: &&Fact| read.contains(&register) || at.is_some() && fact.definitions != [Definition::Launch];
            if let Some(fact) = point.get(register).filter(is_wanted) {
                let name = register.display(1).to_string();
                text += &format!("{:16}{:8} {}\n", "", name.trim_start_matches("src_"), describe(fact));
            }
        }
        written = out.write_all(text.as_bytes()).map(|()| true);
    });
    written
}

fn describe(fact: &Fact) -> String {
    let numbers = fact.numbers.iter().flatten().map(|number| format!("{number:#x}")).collect::<Vec<_>>().join(" or ");
    let kind = match fact.kind() {
        Kind::Constant(_) => "constant",
        Kind::Merged => "merged",
        Kind::Unknown => "unknown",
    };
    let place = |definition: &Definition| match definition {
        Definition::Launch => "launch".to_owned(),
        Definition::At(address) => format!("{address:012x}"),
    };
    let places = fact.definitions.iter().map(place).collect::<Vec<_>>().join(", ");
    let more = if fact.definitions.len() == MAX_DEFINITIONS { ", ..." } else { "" };
    format!("{}, from {places}{more}", format!("{kind} {numbers}").trim_end())
}
