//! Guest code, stage state and descriptors that no compiler wrote. Each must give an error or valid SPIR-V.

use std::sync::LazyLock;

use fastrand::Rng;
use wavelift::descriptor::{BufferDescriptor, ImageDescriptor, ImageType};
use wavelift::format::Format;
use wavelift::*;
use wavelift_capture::{Capture, Memory, Region, Shader, Work};
use wavelift_isa::{Flow, decode};
use wavelift_run::gpu::{self, Compiled};
use wavelift_run::interp;
use wavelift_tests::{CODE_ADDRESS, bytes, every_opcode_number, validate};

pub const DATA: u64 = 0x2000;

/// One encoding of each opcode.
static OPCODES: LazyLock<Vec<[u32; 2]>> = LazyLock::new(|| {
    let known = |words: Vec<u32>| {
        decode(Arch::Gfx1013, WaveSize::Wave64, &words).ok().map(|inst| (inst.op, [words[0], words[1]]))
    };
    every_opcode_number()
        .into_iter()
        .filter_map(known)
        .collect::<std::collections::BTreeMap<_, _>>()
        .into_values()
        .collect()
});

pub fn sparse(rng: &mut Rng) -> u32 {
    rng.u32(..) & rng.u32(..) & rng.u32(..)
}

/// Mostly instructions that decode, with few registers, so that they use each other's results.
fn code(rng: &mut Rng, state: &ShaderState) -> Vec<u32> {
    let mut words = Vec::new();
    for _ in 0..rng.usize(1..60) {
        let [first, second] = OPCODES[rng.usize(..OPCODES.len())];
        let candidate = match rng.u8(..12) {
            0 => [0xbf82_0000 + (rng.u32(..8) << 16) + u32::from(rng.i16(-12..12) as u16), 0, 0, 0, 0],
            // A store of four registers, an export, and a write of EXEC.
            1 => [0xe078_1000, 0x8000_0000 | rng.u32(..8) << 8 | rng.u32(..4), 0, 0, 0],
            2 => [
                0xf800_000f | sparse(rng) & 0x1ff0 | [0, 0xc0, 0x200][rng.usize(..3)],
                rng.u32(..) & 0x0707_0707,
                0,
                0,
                0,
            ],
            3 => [0xbefe_0300 + (rng.u32(..2) << 8) + [0, 2, 106, 193][rng.usize(..4)], 0, 0, 0, 0],
            _ => [
                first ^ sparse(rng) & 0x3ffff,
                second ^ sparse(rng) & rng.u32(..),
                sparse(rng),
                sparse(rng),
                sparse(rng),
            ],
        };
        match decode(state.arch, state.wave_size, &candidate) {
            Ok(inst) if inst.flow() != Flow::End => words.extend(&candidate[..inst.len.into()]),
            _ if rng.u8(..) == 0 => words.push(rng.u32(..)),
            _ => {}
        }
    }
    words.extend([0xbf81_0000; 16]);
    words
}

fn stage(rng: &mut Rng) -> Stage {
    match rng.u8(..4) {
        0 => Stage::Vertex(VertexState { ngg: rng.bool(), vs_out_cntl: sparse(rng) }),
        1 => {
            let (input_ena, input_cntl) =
                (sparse(rng) & 0xffff | 2, (0..rng.u32(..33)).map(|param| param ^ sparse(rng)).collect());
            let (input_addr, col_format, z_format) =
                (input_ena | sparse(rng) & 0xffff, rng.u32(..) & 0x7777_7779, rng.u32(..10));
            Stage::Pixel(PixelState {
                input_ena,
                input_addr,
                input_cntl,
                col_format,
                z_format,
                front_face_all_bits: rng.bool(),
            })
        }
        _ => Stage::Compute(ComputeState {
            workgroup_size: Some([rng.u16(1..100), rng.u16(1..4), rng.u16(1..3)]),
            workgroup_id: [(); 3].map(|()| rng.bool()),
            workgroup_info: rng.bool(),
            lds_bytes: sparse(rng) & 0xffff,
        }),
    }
}

pub fn descriptors(rng: &mut Rng, count: usize) -> Vec<u32> {
    let mut words = Vec::new();
    while words.len() < count {
        let (format, extent) = (Format(rng.u16(..190)), [(); 3].map(|()| rng.u32(1..13)));
        match rng.bool() {
            true => words.extend(BufferDescriptor::raw(DATA + rng.u64(..64), rng.u32(..512)).0),
            false => words
                .extend(ImageDescriptor::linear(DATA, format, ImageType::ALL[rng.usize(..8)], extent, rng.u32(1..4)).0),
        }
    }
    words.into_iter().take(count).map(|word| if rng.u8(..4) == 0 { word ^ sparse(rng) } else { word }).collect()
}

/// A capture of one shader, which may be of any stage.
pub fn random_shader(seed: u64) -> Capture {
    let rng = &mut Rng::with_seed(seed);
    let state = ShaderState {
        arch: [Arch::Gfx1030, Arch::Gfx1013][rng.usize(..2)],
        user_sgpr_count: rng.u8(..33),
        float_mode: if rng.bool() { 0xc0 } else { rng.u8(..) },
        ieee_mode: rng.bool(),
        dx10_clamp: rng.bool(),
        scratch_bytes: sparse(rng) & 0x3ff,
        shared_vgprs: (rng.u8(..8) == 0).then(|| (rng.u16(..8), rng.u16(..8))),
        ..ShaderState::new([WaveSize::Wave32, WaveSize::Wave64][rng.usize(..2)], stage(rng))
    };
    let regions = vec![
        Region::new("code", CODE_ADDRESS, bytes(&code(rng, &state))),
        Region::new("data", DATA, bytes(&descriptors(rng, 256))),
    ];
    let shader = Shader { address: CODE_ADDRESS, user_sgprs: descriptors(rng, state.user_sgpr_count.into()), state };
    Capture { memory: Memory::new(regions).unwrap(), work: Work::Dispatch { shader, groups: [1; 3] } }
}

/// Compiles the shader of `seed` for a random host, and interprets it.
pub fn garbage(seed: u64) -> &'static str {
    let (mut capture, rng) = (random_shader(seed), &mut Rng::with_seed(!seed));
    let features =
        Feature::ALL.iter().copied().filter(|&feature| Features::DESKTOP.has(feature) != (rng.u8(..16) == 0)).collect();
    let host = Host {
        subgroup_size: 4 << rng.u8(..6),
        vulkan_1_3: rng.bool(),
        features,
        fused_fma: rng.bool(),
        ..Host::default()
    };
    let probes = if rng.u8(..8) == 0 { Probes::DebugInfo } else { Probes::None };
    let options = gpu::Options { dispatcher: rng.u8(..8) == 0, probes, ..Default::default() };
    let _ = interp::run(&mut capture.clone(), &interp::Options { step_limit: 300_000, ..Default::default() });
    let Capture { memory, work } = &mut capture;
    match Compiled::new(&mut Compiler::new(), memory, work.shaders()[0], &host, &options) {
        Ok(compiled) => validate(&compiled.module.spirv).map_or_else(|why| panic!("{why}"), |()| "valid"),
        Err(_) => "refused",
    }
}
