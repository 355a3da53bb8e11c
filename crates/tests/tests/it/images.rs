//! Image instructions, with results that follow from the texels.

use wavelift::descriptor::{ImageDescriptor, ImageType};
use wavelift::format::Format;
use wavelift_tests::check;

const UINT: Format = Format(20);
const FLOAT: Format = Format(22);

/// Runs `text` with the image in `s[0:7]` and a point sampler that clamps in `s[8:11]`, and again with both
/// descriptors passed through a VGPR, so that only the GPU knows them.
fn with_image(descriptor: ImageDescriptor, texels: &str, text: &str) {
    let words = descriptor.0.map(|word| word.to_string()).join(", ");
    let launch = format!(";! memory texels{texels}\n;! user {words}, 0x92, 0xfff000, 1 << 26, 0\n;! buffer zero[32]");
    let hide = |sgpr| format!("v_add_nc_u32 v31, s{sgpr}, v30\nv_readfirstlane_b32 s{sgpr}, v31\n");
    let hidden = "buffer_load_dword v30, off, s[12:15], 0\n".to_owned() + &(0..12).map(hide).collect::<String>();
    for start in ["", &hidden] {
        check(&format!("{launch}\n{start}{text}"));
    }
}

/// `kind` counts as `DIM` does.
fn image(format: Format, kind: usize, extent: [u32; 3], levels: u32) -> ImageDescriptor {
    ImageDescriptor::linear(2 << 32, format, ImageType::ALL[kind], extent, levels)
}

#[test]
fn a_load_picks_a_sample() {
    // The field of the last level holds the logarithm of the samples.
    with_image(
        image(UINT, 6, [4, 2, 1], 3),
        "[32] = i * 3",
        "
        ;! expect v8 = lane * 3
        v_bfe_u32 v1, v0, 2, 2
        v_bfe_u32 v2, v0, 4, 1
        v_and_b32 v3, 3, v0
        image_load v8, v[1:3], s[0:7] dmask:1 dim:SQ_RSRC_IMG_2D_MSAA
    ",
    );
}

#[test]
fn a_load_has_a_level_and_is_zero_outside() {
    with_image(
        image(UINT, 1, [4, 4, 1], 2),
        "[20] = i + 1",
        "
        ;! expect v8 = lane < 2 ? 19 + lane : 0
        ;! expect v10 = 2
        ;! expect v13 = 2
        v_mov_b32 v1, 1
        image_load_mip v8, [v0, v1, v1], s[0:7] dmask:1 dim:SQ_RSRC_IMG_2D
        image_get_resinfo v[10:13], v1, s[0:7] dmask:15 dim:SQ_RSRC_IMG_2D
    ",
    );
}

#[test]
fn the_layer_of_a_cube_array_is_eight_times_the_slice_plus_the_face() {
    with_image(
        image(FLOAT, 3, [1, 1, 12], 1),
        "[12] = i * 1.0",
        "
        ;! expect v8 = (lane % 4 + 6 * (lane / 4 % 2)) * 1.0
        v_bfe_u32 v1, v0, 2, 1
        v_and_b32 v2, 3, v0
        v_lshl_add_u32 v3, v1, 3, v2
        v_cvt_f32_u32 v3, v3
        v_mov_b32 v1, 1.5
        image_sample_lz v8, [v1, v1, v3], s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_CUBE
    ",
    );
}

#[test]
fn gathers_offsets_halves_and_unnormalised_coordinates() {
    with_image(
        image(FLOAT, 1, [4, 4, 1], 1),
        "[16] = i * 1.0",
        "
        ;! expect v8 = 9.0
        ;! expect v9 = 10.0
        ;! expect v10 = 6.0
        ;! expect v11 = 5.0
        ;! expect v12 = 3.0
        ;! expect v13 = 0x4900
        ;! expect v14 = 14.0
        v_mov_b32 v1, 0.5
        image_gather4_lz v[8:11], [v1, v1], s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_2D
        v_mov_b32 v1, 0x3e01
        v_mov_b32 v2, 0.625
        image_sample_lz_o v12, [v1, v2, v2], s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_2D
        v_mov_b32 v1, 0x39003900
        image_sample_lz v13, v1, s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_2D a16 d16
        v_and_b32 v13, 0xffff, v13
        v_mov_b32 v1, 2.5
        v_mov_b32 v2, 3.5
        image_sample_lz v14, v[1:2], s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_2D unorm
    ",
    );
}

#[test]
fn gradients_choose_the_level() {
    with_image(
        image(FLOAT, 1, [4, 4, 1], 3),
        "[21] = i < 16 ? 1.0 : i < 20 ? 2.0 : 3.0",
        "
        ;! expect v8 = 2.0
        v_mov_b32 v1, 0.5
        v_mov_b32 v2, 0
        image_sample_d v8, [v1, v2, v2, v1, v1, v1], s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_2D
    ",
    );
}

#[test]
fn atomics_and_stores_reach_a_volume() {
    with_image(
        image(UINT, 2, [2, 1, 2], 1),
        "[4] = 5",
        "
        ;! expect texels = 5, 5 + 496, 9, 5
        v_mov_b32 v1, 1
        v_mov_b32 v2, 0
        v_mov_b32 v3, 9
        image_atomic_add v0, [v1, v2, v2], s[0:7] dmask:1 dim:SQ_RSRC_IMG_3D
        image_store v3, [v2, v2, v1], s[0:7] dmask:1 dim:SQ_RSRC_IMG_3D
    ",
    );
}

#[test]
fn a_null_descriptor_reads_as_zeros() {
    with_image(
        ImageDescriptor::default(),
        "[1]",
        "
        ;! expect v8 = 0
        ;! expect v11 = 0
        image_sample_lz v[8:11], v[0:1], s[0:7], s[8:11] dmask:15 dim:SQ_RSRC_IMG_2D
    ",
    );
}
