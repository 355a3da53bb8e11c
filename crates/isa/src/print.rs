//! Instructions as text, in the syntax of LLVM's assembler.

use std::fmt::{self, Display, Formatter, Write};

use crate::fields::{Cache, Dpp, DppControl, Modifiers, Sdwa, bits};
use crate::{Class, Encoding, Family, Flags, Flow, Inst, Opcode, Operand, Row, Ty, WaveSize};

/// An instruction's text: see [`Inst::display`].
#[derive(Clone, Copy, Debug)]
pub struct Assembly {
    inst: Inst,
    wave: WaveSize,
}

impl Inst {
    /// The instruction in LLVM's syntax, which spells a lane mask differently in each wave size.
    pub const fn display(&self, wave: WaveSize) -> Assembly {
        Assembly { inst: *self, wave }
    }
}

impl Display for Assembly {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (inst, row) = (&self.inst, self.inst.op.row());
        let mut printer = Printer { text: row.name.to_owned(), separator: " ", inst, row, wave: self.wave };
        printer.instruction();
        f.pad(&printer.text)
    }
}

impl Operand {
    /// The name of `count` registers from this one, such as `s[4:7]` or `vcc`.
    pub fn display(self, count: u16) -> impl Display {
        registers(self, count)
    }
}

/// One register, a range of them or a named value.
fn registers(first: Operand, count: u16) -> impl Display {
    fmt::from_fn(move |f| {
        let (prefix, index) = match first.0 {
            code @ 0..=105 => ("s", code),
            code @ 108..=123 => ("ttmp", code - Operand::TTMP0.0),
            code @ 256..=511 => ("v", code - Operand::V0.0),
            _ => return f.write_str(special_name(first, count)),
        };
        if count > 1 { write!(f, "{prefix}[{index}:{}]", index + count - 1) } else { write!(f, "{prefix}{index}") }
    })
}

fn special_name(operand: Operand, count: u16) -> &'static str {
    match operand {
        Operand::VCC_LO if count > 1 => "vcc",
        Operand::VCC_LO => "vcc_lo",
        Operand::VCC_HI => "vcc_hi",
        Operand::M0 => "m0",
        Operand::NULL => "null",
        Operand::EXEC_LO if count > 1 => "exec",
        Operand::EXEC_LO => "exec_lo",
        Operand::EXEC_HI => "exec_hi",
        Operand::SHARED_BASE => "src_shared_base",
        Operand::SHARED_LIMIT => "src_shared_limit",
        Operand::PRIVATE_BASE => "src_private_base",
        Operand::PRIVATE_LIMIT => "src_private_limit",
        Operand::POPS_EXITING_WAVE_ID => "src_pops_exiting_wave_id",
        Operand::VCCZ => "src_vccz",
        Operand::EXECZ => "src_execz",
        Operand::SCC => "src_scc",
        Operand::LDS_DIRECT => "src_lds_direct",
        Operand(248) if count > 1 => "0.15915494309189532",
        Operand(code @ 240..=248) => {
            ["0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494"][usize::from(code - 240)]
        }
        _ => "off",
    }
}

/// `[a,b,..]` of the `width`-bit fields of `value` at each of `positions`.
fn list(value: u32, width: u32, positions: impl IntoIterator<Item = u32>) -> String {
    let items: Vec<_> = positions.into_iter().map(|index| bits(value, index * width, width).to_string()).collect();
    format!("[{}]", items.join(","))
}

struct Printer<'a> {
    text: String,
    separator: &'static str,
    inst: &'a Inst,
    row: &'static Row,
    wave: WaveSize,
}

impl Printer<'_> {
    fn append(&mut self, separator: &str, item: impl Display) {
        // Writing to a string cannot fail.
        let _ = write!(self.text, "{separator}{item}");
    }

    fn operand(&mut self, item: impl Display) {
        self.append(self.separator, item);
        self.separator = ", ";
    }

    fn flag(&mut self, present: bool, item: impl Display) {
        if present {
            self.append(" ", item);
        }
    }

    fn offset(&mut self, name: &str, value: i32) {
        self.flag(value != 0, format_args!("{name}:{value}"));
    }

    fn cache(&mut self, cache: Cache) {
        self.flag(cache.glc, "glc");
        self.flag(cache.slc, "slc");
        self.flag(cache.dlc, "dlc");
    }

    fn result(&mut self) {
        if self.inst.dst.is_some() {
            self.operand(registers(self.inst.dst, self.inst.dst_dwords()));
        }
    }

    /// Source `index` without modifiers, or `off` if it is absent.
    fn source_text(&self, index: usize) -> String {
        let (operand, ty) = (self.inst.src[index], self.row.src[index]);
        if operand == Operand::LITERAL {
            let literal = self.inst.literal;
            // The assembler would shorten a literal that has an inline form.
            let inline = (128..=248).any(|code| {
                [ty, Ty::F32, Ty::F16]
                    .iter()
                    .filter_map(|&ty| Operand(code).inline_constant(ty))
                    .any(|value| [value as u32, (value >> 32) as u32, u32::from(value as u16)].contains(&literal))
            });
            let is_k = self.row.has(Flags::NO_VOP3) && index > 0;
            if inline && !is_k { format!("lit({literal:#x})") } else { format!("{literal:#x}") }
        } else if let Some(value) = operand.inline_integer() {
            value.to_string()
        } else {
            registers(operand, self.inst.src_dwords(index, self.wave)).to_string()
        }
    }

    fn source(&mut self, index: usize) {
        self.operand(self.source_text(index));
    }

    fn present_sources(&mut self) {
        (0..4).filter(|&index| self.inst.src[index].is_some()).for_each(|index| self.source(index));
    }

    fn instruction(&mut self) {
        match self.row.family {
            Family::Sop1 | Family::Sop2 | Family::Sopc => {
                self.result();
                self.present_sources();
            }
            Family::Sopk => self.sopk(),
            Family::Sopp => self.sopp(),
            Family::Smem => self.smem(),
            Family::Vop1 | Family::Vop2 | Family::Vopc | Family::Vop3 | Family::Vop3p | Family::Vintrp => self.vector(),
            Family::Ds => self.ds(),
            Family::Mubuf | Family::Mtbuf => self.buffer(),
            Family::Mimg => self.image(),
            Family::Flat | Family::Global | Family::Scratch => self.flat(),
            Family::Exp => self.export(),
        }
    }

    fn sopk(&mut self) {
        let immediate = u32::from(self.inst.simm16() as u16);
        let register = registers(Operand(bits(self.inst.words[0], 16, 7) as u16), self.inst.dst_dwords());
        let hardware_register =
            format_args!("hwreg({}, {}, {})", bits(immediate, 0, 6), bits(immediate, 6, 5), bits(immediate, 11, 5) + 1);
        let literal = self.inst.literal;
        match self.inst.op {
            Opcode::s_version => self.operand(format_args!("{immediate:#x}")),
            Opcode::s_getreg_b32 => self.operand(format_args!("{register}, {hardware_register}")),
            Opcode::s_setreg_b32 => self.operand(format_args!("{hardware_register}, {register}")),
            Opcode::s_setreg_imm32_b32 => self.operand(format_args!("{hardware_register}, {literal:#x}")),
            _ if self.inst.flow() != Flow::Next => self.operand(format_args!("{register}, {}", immediate as i16)),
            _ => self.operand(format_args!("{register}, {immediate:#x}")),
        }
    }

    fn sopp(&mut self) {
        use Opcode::*;
        let immediate = u32::from(self.inst.simm16() as u16);
        match self.inst.op {
            s_wakeup | s_barrier | s_icache_inv | s_ttracedata | s_wait_idle => {}
            s_endpgm_saved | s_endpgm_ordered_ps_done | s_code_end => {}
            s_endpgm if immediate == 0 => {}
            s_waitcnt if immediate & 0x80 == 0 && immediate != 0xff7f => {
                let vm = bits(immediate, 0, 4) | bits(immediate, 14, 2) << 4;
                let counts = [("vm", vm, 63), ("exp", bits(immediate, 4, 3), 7), ("lgkm", bits(immediate, 8, 6), 63)];
                for (name, count, no_wait) in counts {
                    self.flag(count != no_wait, format_args!("{name}cnt({count})"));
                }
            }
            s_sendmsg if immediate == 9 => self.operand("sendmsg(MSG_GS_ALLOC_REQ)"),
            _ if matches!(self.inst.flow(), Flow::Jump { .. } | Flow::Branch { .. }) => self.operand(immediate as i16),
            _ if immediate < 10 => self.operand(immediate),
            _ => self.operand(format_args!("{immediate:#x}")),
        }
    }

    /// The one register field that serves as data and as result.
    fn data(&mut self) {
        if self.inst.src[1].is_some() { self.source(1) } else { self.result() }
    }

    fn smem(&mut self) {
        let smem = self.inst.smem();
        if matches!(self.inst.op, Opcode::s_atc_probe | Opcode::s_atc_probe_buffer) {
            self.operand(bits(self.inst.words[0], 6, 7));
        }
        self.data();
        if self.inst.src[2].is_none() {
            return;
        }
        self.source(2);
        let offset = format_args!("{}{:#x}", if smem.offset < 0 { "-" } else { "" }, smem.offset.unsigned_abs());
        if self.inst.src[3] == Operand::NULL {
            self.operand(offset);
        } else {
            self.source(3);
            self.flag(smem.offset != 0, format_args!("offset:{offset}"));
        }
        self.cache(smem.cache);
    }

    fn vector(&mut self) {
        let (inst, row, modifiers) = (self.inst, self.row, self.inst.modifiers());
        self.text += match inst.encoding {
            Encoding::Sdwa => "_sdwa",
            Encoding::Dpp16 | Encoding::Dpp8 => "_dpp",
            _ if matches!(row.family, Family::Vop3 | Family::Vop3p) || row.has(Flags::NO_VOP3) => "",
            Encoding::Native => "_e32",
            Encoding::Vop3 => "_e64",
        };
        self.result();
        if inst.sdst.is_some() && !row.has(Flags::WRITES_EXEC) {
            self.operand(registers(inst.sdst, Ty::Mask.dwords(self.wave)));
        }
        let written = inst.src[..3].iter().filter(|source| source.is_some()).count();
        let written = written - usize::from(row.has(Flags::ACCUMULATES));
        if inst.op.is_interp() {
            self.interp(modifiers, written);
        } else {
            (0..written).for_each(|index| self.modified_source(modifiers, index));
            self.halves(modifiers, written as u32);
        }
        self.flag(modifiers.clamp, "clamp");
        self.flag(modifiers.omod != 0, ["", "mul:2", "mul:4", "div:2"][usize::from(modifiers.omod)]);
        if let Some(sdwa) = inst.sdwa() {
            self.sdwa(sdwa, written.min(2));
        }
        if let Some(dpp) = inst.dpp() {
            self.dpp(dpp);
        }
    }

    /// Whether negation is written as `neg_lo` and `neg_hi` lists.
    fn is_packed(&self) -> bool {
        self.row.family == Family::Vop3p && self.row.src[0] != Ty::Mix
    }

    fn modified_source(&mut self, modifiers: Modifiers, index: usize) {
        let mut text = self.source_text(index);
        let constant = self.inst.constant(self.inst.src[index], Ty::B32).is_some();
        if modifiers.abs >> index & 1 != 0 {
            text = format!("|{text}|");
        }
        if modifiers.neg >> index & 1 != 0 && !self.is_packed() {
            text = if constant { format!("neg({text})") } else { format!("-{text}") };
        }
        if self.inst.sdwa().is_some_and(|sdwa| sdwa.sext.get(index) == Some(&true)) {
            text = format!("sext({text})");
        }
        self.operand(text);
    }

    fn interp(&mut self, modifiers: Modifiers, written: usize) {
        let interp = self.inst.interp();
        if written == 0 {
            self.operand(["p10", "p20", "p0"][usize::from(interp.parameter)]);
        } else {
            self.modified_source(modifiers, 0);
        }
        self.operand(format_args!("attr{}.{}", interp.attribute, ["x", "y", "z", "w"][usize::from(interp.channel)]));
        if written == 2 {
            self.modified_source(modifiers, 1);
        }
        self.flag(interp.high && self.row.family == Family::Vop3, "high");
    }

    /// The lists that choose and negate halves, where they differ from their defaults.
    fn halves(&mut self, modifiers: Modifiers, sources: u32) {
        let all = (1 << sources) - 1;
        if self.row.family == Family::Vop3p {
            let (hi_default, neg_lo) = if self.is_packed() { (all, modifiers.neg) } else { (0, 0) };
            let lists = [
                ("op_sel", modifiers.op_sel, 0),
                ("op_sel_hi", modifiers.op_sel_hi, hi_default),
                ("neg_lo", neg_lo, 0),
                ("neg_hi", modifiers.neg_hi, 0),
            ];
            for (name, value, default) in lists {
                self.flag(value & all != default, format_args!("{name}:{}", list(value.into(), 1, 0..sources)));
            }
        } else if modifiers.op_sel != 0 {
            let permutes = matches!(self.inst.op, Opcode::v_permlane16_b32 | Opcode::v_permlanex16_b32);
            let positions = (0..sources).chain([3]).take(if permutes { 2 } else { 4 });
            self.append(" op_sel:", list(modifiers.op_sel.into(), 1, positions));
        }
    }

    fn sdwa(&mut self, sdwa: Sdwa, sources: usize) {
        const SELECT: [&str; 7] = ["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"];
        if self.inst.dst.is_some() {
            self.append(" dst_sel:", SELECT[sdwa.dst_sel as usize]);
            self.append(" dst_unused:UNUSED_", ["PAD", "SEXT", "PRESERVE"][sdwa.dst_unused as usize]);
        }
        for index in 0..sources {
            self.append(" ", format_args!("src{index}_sel:{}", SELECT[sdwa.src_sel[index] as usize]));
        }
    }

    fn dpp(&mut self, dpp: Dpp) {
        match dpp.control {
            DppControl::QuadPerm(lanes) => self.append(" quad_perm:", list(lanes.into(), 2, 0..4)),
            DppControl::RowShl(n) => self.append(" row_shl:", n),
            DppControl::RowShr(n) => self.append(" row_shr:", n),
            DppControl::RowRor(n) => self.append(" row_ror:", n),
            DppControl::RowMirror => self.append(" ", "row_mirror"),
            DppControl::RowHalfMirror => self.append(" ", "row_half_mirror"),
            DppControl::RowShare(n) => self.append(" row_share:", n),
            DppControl::RowXmask(n) => self.append(" row_xmask:", n),
            DppControl::Dpp8(lanes) => self.append(" dpp8:", list(lanes, 3, 0..8)),
        }
        if self.inst.encoding == Encoding::Dpp16 {
            self.append(" ", format_args!("row_mask:{:#x} bank_mask:{:#x}", dpp.row_mask, dpp.bank_mask));
            self.flag(dpp.bound_ctrl, "bound_ctrl:1");
        }
        self.flag(dpp.fetch_inactive, "fi:1");
    }

    fn ds(&mut self) {
        let ds = self.inst.ds();
        self.result();
        self.present_sources();
        if self.row.has(Flags::PAIR) {
            self.offset("offset0", ds.offset0.into());
            self.offset("offset1", ds.offset1.into());
        } else {
            self.offset("offset", ds.offset.into());
        }
        self.flag(ds.gds, "gds");
    }

    fn buffer(&mut self) {
        if self.row.class == Class::Other {
            return;
        }
        let buffer = self.inst.buffer();
        self.data();
        [0, 2, 3].into_iter().for_each(|index| self.source(index));
        if let Some(format) = buffer.format {
            self.append(" format:", format);
        }
        self.flag(buffer.idxen, "idxen");
        self.flag(buffer.offen, "offen");
        self.offset("offset", buffer.offset.into());
        self.cache(buffer.cache);
        self.flag(buffer.lds, "lds");
        self.flag(buffer.tfe, "tfe");
    }

    fn image(&mut self) {
        const DIM: [&str; 8] = ["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"];
        let (inst, image) = (self.inst, self.inst.image());
        // LLVM counts a register for the status of `tfe`, but not of `lwe`.
        let data = if inst.src[1].is_some() { inst.src[1] } else { inst.dst };
        self.operand(registers(data, u16::from(image.data_dwords) + u16::from(image.tfe)));
        if image.nsa {
            let addresses = (0..image.address_dwords).map(|index| registers(inst.image_address(index), 1).to_string());
            self.operand(format_args!("[{}]", addresses.collect::<Vec<_>>().join(", ")));
        } else {
            self.source(0);
        }
        // LLVM names eight registers even with `r128`.
        self.operand(registers(inst.src[2], self.row.src[2].dwords(self.wave)));
        if inst.src[3].is_some() {
            self.source(3);
        }
        // Ray tracing has all of these fixed.
        if self.row.dst != Ty::B128 {
            self.flag(image.dmask != 0, format_args!("dmask:{:#x}", image.dmask));
            self.append(" dim:SQ_RSRC_IMG_", DIM[image.dim as usize]);
            self.flag(image.unorm, "unorm");
            self.cache(image.cache);
            self.flag(image.r128, "r128");
        }
        for (present, name) in [(image.a16, "a16"), (image.tfe, "tfe"), (image.lwe, "lwe"), (image.d16, "d16")] {
            self.flag(present, name);
        }
    }

    fn flat(&mut self) {
        let flat = self.inst.flat();
        self.result();
        (0..3).filter(|&index| self.row.src[index] != Ty::No).for_each(|index| self.source(index));
        self.offset("offset", flat.offset);
        self.cache(flat.cache);
        self.flag(flat.lds, "lds");
    }

    fn export(&mut self) {
        let export = self.inst.export();
        match export.target {
            target @ 0..=7 => self.append(" mrt", target),
            8 => self.append(" ", "mrtz"),
            9 => self.append(" ", "null"),
            target @ 12..=16 => self.append(" pos", target - 12),
            target @ 32.. => self.append(" param", target - 32),
            _ => self.append(" ", "prim"),
        }
        for channel in 0..4 {
            let source = self.inst.src[if export.compressed { channel / 2 } else { channel }];
            self.operand(registers(if export.enable >> channel & 1 != 0 { source } else { Operand::NONE }, 1));
        }
        self.flag(export.done, "done");
        self.flag(export.compressed, "compr");
        self.flag(export.valid_mask, "vm");
    }
}
