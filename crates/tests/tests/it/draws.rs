//! What the corpus's draws do not use.

use wavelift::descriptor::{ImageDescriptor, ImageType};
use wavelift::format::Format;
use wavelift::{ColorTarget, Compiler, DrawOptions, Feature, Host, Plan, Reflection, Unclipped, WaveSize};
use wavelift_capture::{Capture, Targets};
use wavelift_run::gpu;
use wavelift_tests::{CODE_ADDRESS, Drawing, Engine, Results, TRIANGLE, with_device};

const EXPORTS: &str = "exp pos0 v4, v5, v6, v7 done\nexp param0 v8, v9, v6, v7";
/// Interpolates the place in the target into `v4` and `v5`.
const PLACE: &str = "
    v_interp_p1_f32 v4, v0, attr0.x
    v_interp_p2_f32 v4, v1, attr0.x
    v_interp_p1_f32 v5, v0, attr0.y
    v_interp_p2_f32 v5, v1, attr0.y
";
const SHOW: &str = "exp mrt0 v4, v5, v4, v5 done vm";

fn drawing() -> Drawing {
    Drawing::new(WaveSize::Wave64)
}

fn vertex() -> String {
    format!("{TRIANGLE}{EXPORTS}")
}

/// Checks red and green in each pixel, whose centre `wanted` is given.
#[track_caller]
fn has_pixels(targets: &Targets, what: impl std::fmt::Debug, wanted: impl Fn(f32, f32) -> [f32; 2]) {
    for (index, got) in targets.colors[0].iter().enumerate() {
        let (x, y) = ((index % 8) as f32 + 0.5, (index / 8) as f32 + 0.5);
        let is_near = got.iter().zip(wanted(x, y)).all(|(got, wanted)| (got - wanted).abs() < 0.01);
        assert!(is_near, "{what:?}: at {x}, {y} it is {got:?}, not {:?}", wanted(x, y));
    }
}

#[track_caller]
fn renders(capture: Option<Capture>, wanted: impl Fn(f32, f32) -> [f32; 2]) -> Vec<Results> {
    let runs = Engine::ALL.into_iter().filter_map(|engine| Some((engine, engine.run(capture.as_ref()?)?)));
    runs.inspect(|(engine, results)| has_pixels(&results.targets, engine, &wanted)).map(|run| run.1).collect()
}

fn on_device(capture: Option<Capture>, options: &gpu::Options) -> Option<Result<Targets, gpu::Error>> {
    let mut capture = capture?;
    with_device(|device| gpu::run(device, &mut capture, options).map(|outcome| outcome.targets))
}

#[test]
fn an_attribute_may_be_a_default_value() {
    let mut drawing = drawing();
    // (0, 0, 0, 1), and (1, 1, 1, 0).
    drawing.pixel.input_cntl = vec![0x120, 0x220];
    let pixel = PLACE.replace("attr0.x", "attr0.w").replace("attr0.y", "attr1.w") + SHOW;
    renders(drawing.assemble(&vertex(), &pixel), |_, _| [1.0, 0.0]);
}

#[test]
fn halves_are_interpolated_apart() {
    let mut drawing = drawing();
    drawing.pixel.input_cntl = vec![1 << 19];
    let pixel = "
        v_interp_p1ll_f16 v6, v0, attr0.x
        v_interp_p2_f16 v4, v1, attr0.x, v6
        v_interp_p1ll_f16 v6, v0, attr0.x high
        v_interp_p2_f16 v5, v1, attr0.x, v6 high
        v_cvt_f32_f16 v4, v4
        v_cvt_f32_f16 v5, v5
    ";
    let vertex = format!("{TRIANGLE}v_cvt_pkrtz_f16_f32 v8, v8, v9\n{EXPORTS}");
    renders(drawing.assemble(&vertex, &format!("{pixel}{SHOW}")), |x, y| [x, y]);
}

#[test]
fn barycentrics_are_read_where_the_host_has_them_and_are_otherwise_named() {
    let pixel = format!("v_interp_mov_f32 v5, p10, attr0.x\nv_mov_b32 v4, v1\n{SHOW}");
    let Some(capture) = drawing().assemble(&vertex(), &pixel) else { return };
    let wanted = |_, y: f32| [y / 16.0, 16.0];
    has_pixels(&Engine::Interp.run(&capture).unwrap().targets, "interp", wanted);
    let has_them = with_device(|device| device.features.fragment_shader_barycentric);
    match on_device(Some(capture), &gpu::Options::default()) {
        Some(Ok(targets)) => has_pixels(&targets, "vulkan", wanted),
        Some(Err(error)) => assert!(has_them == Some(false) && error.to_string().contains("fragmentShaderBarycentric")),
        None => {}
    }
}

#[test]
fn a_cull_distance_drops_only_a_triangle_that_is_wholly_outside() {
    let mut drawing = drawing();
    drawing.vertex.vs_out_cntl = 1 << 8 | 1 << 22;
    for (bias, shown) in [("-1.0", 1.0), ("-20.0", 0.0)] {
        let vertex = format!("{TRIANGLE}v_add_f32 v10, {bias}, v8\nexp pos1 v10, off, off, off\n{EXPORTS}");
        renders(drawing.assemble(&vertex, &format!("{PLACE}{SHOW}")), |x, y| [x * shown, y * shown]);
    }
}

#[test]
fn a_pixel_shader_has_scratch() {
    let mut drawing = drawing();
    drawing.common.state.scratch_bytes = 32;
    let pixel = "
        v_cvt_u32_f32 v6, v2
        v_lshlrev_b32 v6, 2, v6
        v_mov_b32 v7, 12
        scratch_store_dword v7, v2, off
        scratch_store_dword v6, v3, off
        scratch_load_dword v4, v7, off
        scratch_load_dword v5, v6, off
    ";
    renders(drawing.assemble(&vertex(), &format!("{pixel}{SHOW}")), |x, y| [if x == 3.5 { y } else { x }, y]);
}

#[test]
fn helpers_do_not_write_a_storage_image() {
    let mut drawing = drawing();
    let base = drawing.common.memory("image", &[0; 64]);
    drawing.common.user_sgprs.extend(ImageDescriptor::linear(base, Format(20), ImageType::ALL[1], [8, 8, 1], 1).0);
    // The triangle's long edge now runs just above the diagonal.
    let vertex = format!("{}{EXPORTS}", TRIANGLE.replace("4.0, -1.0", "1.9, -1.0"));
    let pixel = "
        v_cvt_u32_f32 v6, v2
        v_cvt_u32_f32 v7, v3
        v_mov_b32 v8, 7
        image_store v8, v[6:7], s[0:7] dmask:1 dim:SQ_RSRC_IMG_2D
        exp mrt0 v2, v3, v2, v3 done vm
    ";
    for results in renders(drawing.assemble(&vertex, pixel), |x, y| if x + y < 7.5 { [x, y] } else { [0.0; 2] }) {
        let wanted: Vec<_> = (0..64).map(|at| if at % 8 + at / 8 < 7 { 7 } else { 0 }).collect();
        assert_eq!(results.words("image"), wanted);
    }
}

#[test]
fn a_fetch_shader_is_called_or_jumps_back() {
    let mut drawing = drawing();
    drawing.common.user_sgprs = vec![0x800, (CODE_ADDRESS >> 32) as u32];
    let called = format!("s_swappc_b64 s[0:1], s[0:1]\n{EXPORTS}\ns_endpgm\n.org 0x800\n{TRIANGLE}s_setpc_b64 s[0:1]");
    renders(drawing.assemble(&called, &format!("{PLACE}{SHOW}")), |x, y| [x, y]);
    let first = format!("{TRIANGLE}s_setpc_b64 s[0:1]\n.org 0x800\n{EXPORTS}");
    renders(drawing.assemble(&first, &format!("{PLACE}{SHOW}")), |x, y| [x, y]);
}

#[test]
fn wave_code_in_a_vertex_shader_needs_no_subgroup() {
    // However the vertices are grouped, the first active lane has a 1, and at least one lane is active.
    let waves = "s_bcnt1_i32_b64 s10, exec\ns_min_u32 s10, s10, 1\nv_readfirstlane_b32 s11, v7\ns_mul_i32 s11, s11, s10\nv_mul_f32 v8, s11, v8\n";
    renders(drawing().assemble(&format!("{TRIANGLE}{waves}{EXPORTS}"), &format!("{PLACE}{SHOW}")), |x, y| [x, y]);
}

/// Drops every other column, and only then takes a derivative across columns.
fn discarding() -> Option<Capture> {
    let pixel = format!(
        "s_mov_b64 s[10:11], exec\ns_wqm_b64 exec, exec\n{PLACE}
        v_cvt_u32_f32 v6, v2
        v_and_b32 v6, 1, v6
        v_cmp_eq_u32 vcc, 0, v6
        s_and_b64 s[10:11], s[10:11], vcc
        v_mul_f32 v6, v4, v4
        v_mov_b32_dpp v7, v6 quad_perm:[0,0,2,2]
        v_sub_f32_dpp v4, v6, v7 quad_perm:[1,1,3,3]
        s_mov_b64 exec, s[10:11]\n{SHOW}"
    );
    drawing().assemble(&vertex(), &pixel)
}

#[test]
fn discard_follows_the_valid_mask_and_keeps_derivatives_with_or_without_demote() {
    let wanted = |x: f32, y| if x % 2.0 < 1.0 { [2.0 * x + 1.0, y] } else { [0.0; 2] };
    renders(discarding(), wanted);
    let options = gpu::Options { without: [Feature::Demote].into_iter().collect(), ..Default::default() };
    on_device(discarding(), &options).into_iter().for_each(|targets| has_pixels(&targets.unwrap(), "kill", wanted));
}

#[test]
fn a_compressed_export_unpacks_by_the_format_of_its_target() {
    let mut drawing = drawing();
    let pixel = "v_mov_b32 v4, 0xbc003800\nexp mrt0 v4, v4, v4, v4 done compr vm";
    // Halves, then unsigned and signed fractions.
    for (format, wanted) in [(4, [0.5, -1.0]), (5, [0.21875, 0.734]), (6, [0.4375, -0.531])] {
        drawing.pixel.col_format = format;
        renders(drawing.assemble(&vertex(), pixel), |_, _| wanted);
    }
}

#[test]
fn a_rectangle_list_gets_its_fourth_corner() {
    let vertex = format!("{}{EXPORTS}", TRIANGLE.replace("4.0, -1.0", "2.0, -1.0"));
    let options = gpu::Options { rectangles: true, ..Default::default() };
    let Some(targets) = on_device(drawing().assemble(&vertex, &format!("{PLACE}{SHOW}")), &options) else { return };
    has_pixels(&targets.unwrap(), "rectangles", |x, y| [2.0 * x, 2.0 * y]);
}

#[test]
fn options_reorder_targets_move_depth_and_apply_the_viewport() {
    let mut draw = DrawOptions { depth_from_minus_one: true, ..Default::default() };
    draw.targets[0] = ColorTarget { order: [1, 0, 2, 3], ..Default::default() };
    // The guest's viewport is twice as wide as the target.
    let [scale, offset] = [[8f32, 4.0]; 2].map(|pair| pair.map(f32::to_bits));
    draw.unclipped = Some(Unclipped { scale, offset, host_size: [8, 8] });
    let capture = drawing().assemble(&vertex(), &format!("{PLACE}{SHOW}"));
    let Some(targets) = on_device(capture, &gpu::Options { draw, ..Default::default() }).map(Result::unwrap) else {
        return;
    };
    has_pixels(&targets, "options", |x, y| [y, x / 2.0]);
    assert_eq!(targets.depth.unwrap()[0], 0.75);
}

#[test]
fn a_quad_that_enters_an_arm_together_gets_out_of_its_loop() {
    // The loop ends only when an active lane breaks, and the derivative takes the idle ones of a quad into the arm.
    let pixel = format!(
        "s_mov_b64 s[10:11], exec\ns_wqm_b64 exec, exec\n{PLACE}
        v_mul_f32 v6, v4, v4
        v_mov_b32 v8, 0
        v_cmpx_gt_f32 1.0, v4
        s_cbranch_execz done
        s_mov_b64 s[12:13], exec
    top:
        v_add_f32 v8, 1.0, v8
        v_cmp_gt_f32 vcc, v8, v5
        s_and_saveexec_b64 s[14:15], vcc
        s_cbranch_execz stay
        s_andn2_b64 s[14:15], s[14:15], exec
        s_cbranch_scc0 out
    stay:
        s_mov_b64 exec, s[14:15]
        s_branch top
    out:
        s_wqm_b64 exec, s[12:13]
        v_mov_b32_dpp v7, v6 quad_perm:[0,0,2,2]
        v_sub_f32_dpp v7, v6, v7 quad_perm:[1,1,3,3]
        s_mov_b64 exec, s[12:13]
        v_mov_b32 v4, v7
        v_mov_b32 v5, v8
    done:
        s_mov_b64 exec, s[10:11]\n{SHOW}"
    );
    renders(drawing().assemble(&vertex(), &pixel), |x, y| if x < 1.0 { [2.0, y + 0.5] } else { [x, y] });
}

fn pixel_reflection(capture: &Capture) -> Reflection {
    let (shader, host) = (capture.work.shaders()[1], Host::default());
    let compiled = gpu::Compiled::new(&mut Compiler::new(), &capture.memory, shader, &host, &Default::default());
    compiled.unwrap().module.reflection
}

/// Checks that `text` brings the column from `v6` to `v0`, per lane and with no barycentrics. `s0` is 0.
#[track_caller]
fn is_per_lane(text: &str) {
    let pixel = format!("{PLACE}v_cvt_u32_f32 v6, v4\n{text}\nv_cvt_f32_u32 v4, v0\n{SHOW}");
    let mut drawing = Drawing::new(WaveSize::Wave32);
    drawing.common.user_sgprs.push(0);
    let Some(capture) = drawing.assemble(&vertex(), &pixel) else { return };
    let reflection = pixel_reflection(&capture);
    assert_eq!((reflection.plan, reflection.features.has(Feature::Barycentric)), (Plan::PerLane, false));
    renders(Some(capture), |x, y| [x.floor(), y]);
}

#[test]
fn a_waterfall_that_skips_its_exit_lets_helpers_out() {
    is_per_lane(
        "s_mov_b32 s4, exec_lo
        again: v_readfirstlane_b32 s5, v6
        s_mov_b32 s6, exec_lo
        v_cmpx_eq_u32 s5, v6
        s_cbranch_execz next
        v_mov_b32 v0, s5
        s_andn2_b32 s6, s6, exec_lo
        s_cbranch_scc0 done
        next: s_mov_b32 exec_lo, s6
        s_branch again
        done: s_mov_b32 exec_lo, s4",
    );
}

#[test]
fn a_loop_may_keep_its_lanes_in_an_sgpr() {
    is_per_lane(
        "v_mov_b32 v0, 0
        s_mov_b32 s4, exec_lo
        s_mov_b32 s5, exec_lo
        again: s_mov_b32 exec_lo, s5
        v_cmpx_eq_u32 v0, v6
        s_andn2_b32 s5, s5, exec_lo
        s_cbranch_scc0 done
        s_mov_b32 exec_lo, s5
        v_add_nc_u32 v0, 1, v0
        v_cmpx_eq_u32 3, v0
        s_branch again
        done: s_mov_b32 exec_lo, s4",
    );
}

#[test]
fn an_inverted_condition_is_a_mask_through_a_join() {
    is_per_lane(
        "s_mov_b32 s5, 0
        s_cmp_eq_u32 s0, 1
        s_cbranch_scc1 join
        s_cmp_lg_u32 s0, 2
        s_cselect_b32 s5, -1, 0
        join: v_cndmask_b32 v0, 0, v6, s5",
    );
}

#[test]
fn barycentrics_that_only_helpers_keep_are_not_needed_however_tangled_the_masks() {
    // Lanes drop out by the parity of many comparisons, in loop after loop.
    let step = |bit: u32| {
        format!(
            "v_cmp_eq_u32 s6, {}, v6\ns_xor_b32 s7, s7, s6\nv_cmp_eq_u32 s6, {}, v6\ns_or_b32 s8, s8, s6\ns_and_b32 s6, s7, s8\ns_andn2_b32 exec_lo, exec_lo, s6\nv_add_nc_u32 v0, 0, v0\n",
            9 + bit,
            99 + bit
        )
    };
    let body: String = (0..40).map(step).collect();
    let pixel = format!(
        "{PLACE}v_cvt_u32_f32 v6, v4\nv_cvt_u32_f32 v0, v4\ns_mov_b32 s7, 0\ns_mov_b32 s8, 0\ns_mov_b32 s9, 0
        again: {body}v_xor_b32 v0, s9, v0\ns_add_u32 s9, s9, 1\ns_cmp_lt_u32 s9, 4\ns_cbranch_scc1 again
        v_cvt_f32_u32 v4, v0\n{SHOW}"
    );
    let Some(capture) = Drawing::new(WaveSize::Wave32).assemble(&vertex(), &pixel) else { return };
    assert!(!pixel_reflection(&capture).features.has(Feature::Barycentric));
    renders(Some(capture), |x, y| [x.floor(), y]);
}

#[test]
fn a_vertex_chooses_between_one_and_a_small_integer() {
    let choice = "v_cmp_eq_u32 vcc_lo, 7, v0\nv_mov_b32 v10, 1.0\nv_cndmask_b32 v10, 5, v10, vcc_lo\n\
        v_lshlrev_b32 v10, v0, v10\nv_lshrrev_b32 v10, v0, v10\nv_cvt_f32_u32 v8, v10\n";
    let capture =
        Drawing::new(WaveSize::Wave32).assemble(&format!("{TRIANGLE}{choice}{EXPORTS}"), &format!("{PLACE}{SHOW}"));
    renders(capture, |_, y| [5.0, y]);
}
