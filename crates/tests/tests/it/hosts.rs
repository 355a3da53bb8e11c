//! Vulkan's rules for modules that `spirv-val` cannot check, since they depend on the device.

use wavelift::descriptor::{BufferDescriptor, ImageDescriptor, ImageType};
use wavelift::format::Format;
use wavelift::{Compiler, Feature, FloatBehaviour, Host, Module, Resource, WaveSize};
use wavelift_capture::Capture;
use wavelift_run::gpu::Compiled;
use wavelift_tests::{Dispatch, Drawing, disassemble, validate};

const STORE: &str = "buffer_store_dword v1, v0, s[0:3], 0 offen\ns_endpgm\n";

fn compute(text: &str) -> Option<Capture> {
    Dispatch::new(WaveSize::Wave32).buffer("data", &[0; 64]).assemble(&format!("{text}\n{STORE}"))
}

fn pixel(text: &str) -> Option<Capture> {
    Drawing::new(WaveSize::Wave32).assemble("", text)
}

/// The module of the capture's last shader.
fn compile(capture: &Capture, host: &Host) -> Result<Module, String> {
    let shader = capture.work.shaders().pop().unwrap();
    let compiled = Compiled::new(&mut Compiler::new(), &capture.memory, shader, host, &Default::default());
    let module = compiled.map_err(|error| error.to_string())?.module;
    validate(&module.spirv).map(|()| module)
}

fn host_with(changes: &[(Feature, bool)]) -> Host {
    let mut host = Host::default();
    changes.iter().for_each(|&(feature, present)| host.features.set(feature, present));
    host
}

fn text_of(capture: Option<Capture>, host: &Host) -> Option<String> {
    disassemble(&compile(&capture?, host).unwrap().spirv)
}

#[test]
fn special_values_are_not_asked_of_a_host_that_lacks_them() {
    let Some(capture) = compute("v_add_f32 v1, 1.0, v0") else { return };
    let host = host_with(&[(Feature::FloatControls2, true), (Feature::SignedZeroInfNan32, false)]);
    let module = compile(&capture, &host).unwrap();
    assert!(module.reflection.float_limits.iter().any(|limit| limit.behaviour == FloatBehaviour::SpecialValues));
    assert!(disassemble(&module.spirv).is_none_or(|text| text.contains("FPFastMathDefault %float %uint_7")));
}

#[test]
fn a_pixel_shader_needs_subgroup_operations_in_its_stage() {
    let Some(capture) = pixel("v_readfirstlane_b32 s5, v2\nv_mov_b32 v4, s5\nexp mrt0 v4, v4, v4, v4 done vm") else {
        return;
    };
    let error = compile(&capture, &host_with(&[(Feature::SubgroupFragment, false)])).unwrap_err();
    assert!(error.contains("subgroupSupportedStages"), "{error}");
}

#[test]
fn full_subgroups_are_required_only_where_the_workgroup_fills_them() {
    let Some(capture) = compute("v_mov_b32_dpp v1, v0 row_shr:1") else { return };
    let needs = |subgroup_size| {
        compile(&capture, &Host { subgroup_size, ..Host::default() }).unwrap().reflection.needs_full_subgroups()
    };
    assert_eq!([8, 32, 64].map(needs), [true, true, false]);
}

#[test]
fn a_deep_workgroup_becomes_a_row() {
    let mut dispatch = Dispatch::new(WaveSize::Wave32);
    dispatch.compute.workgroup_size = Some([2, 1, 65]);
    let Some(capture) = dispatch.assemble("s_endpgm\n") else { return };
    assert_eq!(compile(&capture, &Host::default()).unwrap().reflection.local_size, Some([130, 1, 1]));
}

#[test]
fn a_buffer_that_passes_data_at_a_barrier_is_coherent() {
    for (wait, is_coherent) in [("s_waitcnt_vscnt null, 0", true), ("", false)] {
        let text = format!(
            "buffer_store_dword v0, v0, s[0:3], 0 offen\n{wait}\ns_barrier\nbuffer_load_dword v1, off, s[0:3], 0"
        );
        let Some(text) = text_of(compute(&text), &Host::default()) else { return };
        assert_eq!(text.contains("Coherent"), is_coherent);
        // Acquire and release of workgroup memory, and of buffers and images too.
        assert!(
            text.contains(&format!(
                "OpControlBarrier %uint_2 %uint_2 %uint_{}",
                if is_coherent { 0x948 } else { 0x108 }
            ))
        );
    }
}

#[test]
fn an_image_with_no_format_is_closed_to_reads_that_the_host_lacks() {
    let mut dispatch = Dispatch::new(WaveSize::Wave32);
    dispatch.user_sgprs.extend(ImageDescriptor::linear(1 << 20, Format(22), ImageType::ALL[0], [4, 1, 1], 1).0);
    let store = "v_readfirstlane_b32 s1, v0\nimage_store v0, v0, s[0:7] dmask:1 dim:SQ_RSRC_IMG_1D\ns_endpgm\n";
    let text = text_of(dispatch.assemble(store), &host_with(&[(Feature::ReadWithoutFormat, false)]));
    assert!(text.is_none_or(|text| text.contains("NonReadable")));
}

#[test]
fn the_depth_has_a_value_on_every_path() {
    let mut drawing = Drawing::new(WaveSize::Wave32);
    drawing.pixel.z_format = 1;
    let capture = drawing.assemble("", "v_cmpx_lt_f32 4.0, v2\nexp mrtz v2, off, off, off done");
    let text = text_of(capture, &Host::default());
    assert!(text.is_none_or(|text| text.contains("%gl_FragDepth = OpVariable %_ptr_Output_float Output %float_1")));
}

#[test]
fn a_descriptor_that_a_loop_loads_is_bound_after_it() {
    let mut dispatch = Dispatch::new(WaveSize::Wave32);
    let data = dispatch.memory("data", &[0; 64]);
    dispatch.pointer("table", &BufferDescriptor::raw(data, 256).0);
    let text = "s_mov_b64 s[4:5], s[0:1]\ns_mov_b32 s6, 0
        again: s_load_dwordx4 s[0:3], s[4:5], 0\ns_add_u32 s6, s6, 1\ns_cmp_lt_u32 s6, 3\ns_cbranch_scc1 again\n";
    let Some(capture) = dispatch.assemble(&format!("{text}{STORE}")) else { return };
    let bindings = compile(&capture, &Host::default()).unwrap().reflection.bindings;
    assert_eq!(bindings.list.iter().map(|binding| binding.resource).collect::<Vec<_>>(), [Resource::Buffer(0)]);
}

#[test]
fn a_loop_that_runs_once_for_each_lane_leaves_no_loop() {
    let waterfall = "s_mov_b32 s4, exec_lo\nagain: v_readfirstlane_b32 s5, v0\nv_cmp_eq_u32 vcc_lo, s5, v0
        s_and_saveexec_b32 s6, vcc_lo\nv_mov_b32 v1, s5\ns_xor_b32 exec_lo, exec_lo, s6\ns_cbranch_execnz again
        s_mov_b32 exec_lo, s4\nv_lshlrev_b32 v0, 2, v0";
    assert!(
        text_of(compute(waterfall), &Host::default())
            .is_none_or(|text| !text.contains("OpLoopMerge") && !text.contains("OpSwitch"))
    );
}

#[test]
fn a_loop_carries_no_boolean() {
    let text = "again: v_add_nc_u32 v1, 1, v1\nv_readfirstlane_b32 s5, v0\nv_cmpx_ne_u32 s5, v0\ns_cbranch_execnz again
        s_mov_b32 exec_lo, -1\nv_lshlrev_b32 v0, 2, v0";
    let Some(text) = text_of(compute(&format!("v_mov_b32 v1, 0\n{text}")), &Host::default()) else { return };
    assert!(text.contains("OpLoopMerge") && !text.contains("OpPhi %bool"), "{text}");
}
