//! Image and buffer instructions on descriptors that no driver wrote. The runner must refuse them or keep to Vulkan's rules.

use std::sync::LazyLock;

use fastrand::Rng;
use wavelift::{Arch, WaveSize};
use wavelift_capture::{Capture, Region};
use wavelift_run::{gpu, interp, vulkan};
use wavelift_tests::{Dispatch, assemble, with_device};

use crate::garbage::{DATA, descriptors, sparse};

/// Each instruction on `s[0:7]`, with a sampler in `s[8:11]`. `DIM` stands for each dimension.
const ACCESSES: [&str; 12] = [
    "image_load v[8:11], v[0:1], s[0:7] dmask:15 DIM",
    "image_store v[0:3], v[0:1], s[0:7] dmask:15 DIM",
    "image_store_pck v0, v[0:1], s[0:7] dmask:1 DIM",
    "image_atomic_add v8, v[0:1], s[0:7] dmask:1 DIM glc",
    "image_atomic_umax v[8:9], v[0:1], s[0:7] dmask:3 DIM glc",
    "image_sample_lz v[8:11], v[0:1], s[0:7], s[8:11] dmask:15 DIM",
    "image_sample_c_lz v8, v[0:1], s[0:7], s[8:11] dmask:1 DIM",
    "image_gather4_lz v[8:11], v[0:1], s[0:7], s[8:11] dmask:2 DIM",
    "image_get_resinfo v[8:11], v[0:1], s[0:7] dmask:15 DIM",
    "buffer_load_format_xyzw v[8:11], v[0:1], s[0:3], s8 idxen offen",
    "buffer_store_dwordx3 v[0:2], v[0:1], s[0:3], s8 idxen offen",
    "buffer_atomic_inc v8, v0, s[0:3], 0 offen glc",
];

/// A shader, and where its access is.
type Code = (Vec<u8>, usize);

/// Each access with descriptors that the CPU knows, and with ones that pass through a VGPR. `None` without LLVM.
static CODE: LazyLock<Option<Vec<Code>>> = LazyLock::new(|| {
    let hide = |sgpr| format!("v_add_nc_u32 v31, s{sgpr}, v30\nv_readfirstlane_b32 s{sgpr}, v31\n");
    let hidden = "buffer_load_dword v30, off, s[12:15], 0\n".to_owned() + &(0..12).map(hide).collect::<String>();
    let mut all = Vec::new();
    for (access, start) in ACCESSES.iter().flat_map(|access| [(access, ""), (access, &hidden[..])]) {
        let start = format!("{start}v_lshrrev_b32 v1, 2, v0\nv_mov_b32 v2, v1\nv_mov_b32 v3, 0.5\n");
        let at = assemble(&start, Arch::Gfx1030, WaveSize::Wave32)?.len();
        // The assembler counts the address registers, and the hardware does not.
        let access = match access.split(' ').next() {
            Some("image_sample_c_lz") => access.replace("v[0:1]", "v[0:2]"),
            Some("image_get_resinfo") => access.replace("v[0:1]", "v0"),
            _ => access.to_string(),
        };
        let access = access.replace("DIM", "dim:SQ_RSRC_IMG_2D");
        let text = format!("{start}{access}\nbuffer_store_dwordx4 v[8:11], off, s[16:19], 0\ns_endpgm\n");
        all.push((assemble(&text, Arch::Gfx1030, WaveSize::Wave32)?, at));
    }
    Some(all)
});

fn random_access(seed: u64) -> Option<Capture> {
    let rng = &mut Rng::with_seed(seed);
    let (mut code, at) = rng.choice(CODE.as_ref()?)?.clone();
    let mut dispatch = Dispatch::new(WaveSize::Wave32);
    dispatch.user_sgprs = descriptors(rng, 8);
    if code[at + 3] >> 2 == 0x3c {
        // Mostly the dimension of the descriptor.
        let dimension = if rng.u8(..4) == 0 { rng.u8(..8) } else { (dispatch.user_sgprs[3] >> 28 & 7) as u8 };
        code[at] = code[at] & !0x38 | dimension << 3;
    }
    dispatch.user_sgprs.extend([(); 4].map(|()| sparse(rng) | sparse(rng)));
    dispatch.buffer("zero", &[0]).buffer("result", &[0; 4]);
    dispatch.regions.push(Region::new("data", DATA, std::iter::repeat_with(|| rng.u8(..)).take(4096).collect()));
    Some(dispatch.capture(code))
}

/// Runs an access in the interpreter, and on Vulkan under the validation layer.
pub fn accesses(seed: u64) -> &'static str {
    let Some(mut capture) = random_access(seed) else { return "skipped" };
    let _ = interp::run(&mut capture.clone(), &Default::default());
    match with_device(|device| gpu::run(device, &mut capture, &Default::default())) {
        Some(Err(gpu::Error::Vulkan(error @ (vulkan::Error::Validation { .. } | vulkan::Error::Call { .. })))) => {
            panic!("{error}")
        }
        Some(result) => result.map_or("refused", |_| "ran"),
        None => "skipped",
    }
}
