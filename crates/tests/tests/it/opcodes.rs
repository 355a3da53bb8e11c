//! Each opcode of both profiles gives valid SPIR-V, or is refused by name. `docs/instructions.md` shows the counts.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use rayon::prelude::*;
use wavelift::descriptor::{BufferDescriptor, ImageDescriptor, ImageType};
use wavelift::format::Format;
use wavelift::{Arch, Compiler, Host, PixelState, Stage, WaveSize};
use wavelift_capture::Work;
use wavelift_isa::{Family, Flow, Inst, Opcode, decode};
use wavelift_run::gpu::Compiled;
use wavelift_tests::{Dispatch, assemble, bytes, every_opcode_number, validate};

const ARCHES: [Arch; 2] = [Arch::Gfx1030, Arch::Gfx1013];
const WAVE: WaveSize = WaveSize::Wave64;

/// The code before and after the instruction, which makes its operands unknown and its results needed.
struct Frame {
    /// With the descriptors that the user SGPRs give, and with ones that the GPU computes.
    starts: [Vec<u8>; 2],
    end: Vec<u8>,
}

impl Frame {
    fn new() -> Option<Self> {
        let vgprs: String = (0..16)
            .map(|index| format!("buffer_load_dword v{index}, v20, s[12:15], 0 offen offset:{index}*4\n"))
            .collect();
        let sgprs: String = (0..8).map(|index| format!("v_readfirstlane_b32 s{index}, v{index}\n")).collect();
        let start = format!(
            "s_mov_b64 s[40:41], s[12:13]\ns_mov_b64 s[42:43], s[14:15]\nv_lshlrev_b32 v20, 2, v0\n{vgprs}v_readfirstlane_b32 s44, v9\ns_mov_b32 m0, s44\n"
        );
        let results = ["v0", "v1", "v2", "v3", "v4", "v16", "v17", "s0", "s1", "s3", "s7", "s16", "vcc_lo", "src_scc"];
        let store = |register| format!("v_mov_b32 v21, {register}\nbuffer_store_dword v21, v20, s[40:43], 0 offen\n");
        let end = results.map(store).concat() + "s_endpgm\n";
        let code = |text: &str| assemble(text, Arch::Gfx1030, WAVE);
        Some(Self { starts: [code(&start)?, code(&(start + &sgprs))?], end: code(&end)? })
    }

    fn modules(&self, arch: Arch, inst: &Inst) -> Result<Vec<Vec<u32>>, String> {
        let family = inst.op.row().family;
        let compile = |start: &Vec<u8>| {
            let mut dispatch = Dispatch::new(WAVE);
            (dispatch.state.arch, dispatch.state.scratch_bytes, dispatch.compute.lds_bytes) = (arch, 64, 1024);
            let data = dispatch.memory("data", &[0; 256]);
            dispatch.user_sgprs = ImageDescriptor::linear(data, Format(20), ImageType::ALL[1], [4, 4, 1], 1).0.to_vec();
            if family != Family::Mimg {
                dispatch.user_sgprs[..4].copy_from_slice(&BufferDescriptor::raw(data, 1024).0);
            }
            dispatch.user_sgprs.extend([[0; 4], BufferDescriptor::raw(data, 1024).0].concat());
            // An indirect branch needs somewhere to go: `s_getpc_b64 s[0:1]` and `s_add_u32 s0, s0, 8`.
            let is_indirect = matches!(inst.flow(), Flow::CallIndirect | Flow::JumpIndirect);
            let target: &[u32] = if is_indirect { &[0xbe80_1f00, 0x8000_8800] } else { &[] };
            let capture = dispatch.capture(
                [start.clone(), bytes(target), bytes(&inst.words[..inst.len.into()]), self.end.clone()].concat(),
            );
            let Work::Dispatch { mut shader, .. } = capture.work else { unreachable!() };
            if inst.op.is_interp() || family == Family::Exp {
                let pixel = PixelState {
                    input_ena: 2,
                    input_addr: 2,
                    input_cntl: vec![u32::from(inst.op.name().ends_with("f16")) << 19],
                    col_format: 9,
                    ..Default::default()
                };
                shader.state.stage = Stage::Pixel(pixel);
            }
            let compiled =
                Compiled::new(&mut Compiler::new(), &capture.memory, &shader, &Host::default(), &Default::default());
            compiled.map(|compiled| compiled.module.spirv).map_err(|error| error.to_string())
        };
        let takes_descriptor = matches!(family, Family::Smem | Family::Mubuf | Family::Mtbuf | Family::Mimg);
        self.starts[usize::from(!takes_descriptor)..].iter().map(compile).collect()
    }
}

fn instructions(arch: Arch) -> BTreeMap<Opcode, Inst> {
    let decoded = every_opcode_number().into_iter().rev().filter_map(|words| decode(arch, WAVE, &words).ok());
    decoded.map(|inst| (inst.op, inst)).collect()
}

fn coverage(refused: &BTreeSet<Opcode>) -> String {
    let mut families: Vec<_> = Opcode::ALL.iter().map(|op| op.row().family).collect();
    families.sort_by_key(|&family| family as u8);
    families.dedup();
    let mut table = "| format | gfx1030 | gfx1013 | refused |\n| --- | --- | --- | --- |\n".to_owned();
    for family in families.into_iter().map(Some).chain([None]) {
        let ops = Opcode::ALL.iter().filter(|op| family.is_none_or(|family| op.row().family == family));
        let [ours, theirs] = ARCHES.map(|arch| ops.clone().filter(|op| op.row().exists_in(arch)).count());
        let names: Vec<_> = ops.filter(|op| refused.contains(op)).map(|op| format!("`{op}`")).collect();
        let (name, names) = match family {
            Some(family) => (format!("{family:?}").to_uppercase(), names.join(", ")),
            None => ("all".to_owned(), names.len().to_string()),
        };
        writeln!(table, "| {name} | {ours} | {theirs} | {names} |").unwrap();
    }
    table
}

#[test]
fn each_gives_valid_spirv_or_is_listed_as_refused() {
    let Some(frame) = Frame::new() else { return };
    let (mut modules, mut refused) = (BTreeMap::new(), BTreeSet::new());
    for arch in ARCHES {
        let instructions = instructions(arch);
        assert_eq!(instructions.len(), Opcode::ALL.iter().filter(|op| op.row().exists_in(arch)).count());
        for (op, inst) in instructions {
            match frame.modules(arch, &inst) {
                Ok(made) => modules.extend(made.into_iter().map(|spirv| (spirv, op))),
                Err(message) => {
                    eprintln!("{message}");
                    assert!(message.contains(op.name()), "{op} is not refused by name: {message}");
                    refused.insert(op);
                }
            }
        }
    }
    let invalid: Vec<_> =
        modules.par_iter().filter_map(|(spirv, op)| Some(format!("{op}: {}", validate(spirv).err()?))).collect();
    assert!(invalid.is_empty(), "{}", invalid.join("\n"));
    let table = coverage(&refused);
    assert!(include_str!("../../../../docs/instructions.md").contains(&table), "the docs should have:\n{table}");
}
