//! Traces from both engines, and diffs of modules that have been spoilt.

use wavelift::WaveSize;
use wavelift_capture::Capture;
use wavelift_run::debug::{Culprit, Pick, Request, Trace, diff, trace_device, trace_interpreter};
use wavelift_run::interp::STEP_LIMIT;
use wavelift_tests::{CODE_ADDRESS, Dispatch, Drawing, TRIANGLE, with_device};

/// Each lane adds 1234.5 as often as its number modulo 4 says.
fn counting() -> Option<Capture> {
    let text = "
        v_and_b32 v1, 3, v0
        v_mov_b32 v2, 0
        again:
        v_cmpx_lt_u32 0, v1
        v_add_f32 v2, 1234.5, v2
        v_add_nc_u32 v1, -1, v1
        s_cbranch_execnz again
        s_mov_b64 exec, -1
        v_sqrt_f32 v2, v2
        v_lshlrev_b32 v1, 2, v0
        buffer_store_dword v2, v1, s[0:3], 0 offen
        s_endpgm
    ";
    Dispatch::new(WaveSize::Wave64).buffer("data", &[0; 64]).assemble(text)
}

fn shading() -> Option<Capture> {
    let pixel = "
        v_interp_p1_f32 v4, v0, attr0.x
        v_interp_p2_f32 v4, v1, attr0.x
        v_add_f32 v5, 1234.5, v4
        v_mul_f32 v5, 0.5, v5
        exp mrt0 v5, v5, v5, v5 done vm
    ";
    Drawing::new(WaveSize::Wave32)
        .assemble(&format!("{TRIANGLE}exp pos0 v4, v5, v6, v7 done\nexp param0 v8, v9, v6, v7"), pixel)
}

fn traces(capture: Option<Capture>, pick: Pick) -> Vec<Trace> {
    let (request, Some(capture)) = (Request { pick, occurrence: None, steps: 100 }, capture) else { return Vec::new() };
    let on_device = with_device(|device| trace_device(device, &capture, &request).unwrap());
    [trace_interpreter(&capture, &request, STEP_LIMIT).unwrap()].into_iter().chain(on_device).collect()
}

/// What the picked lane wrote to `register`, as floats.
fn floats(trace: &Trace, register: &str) -> Vec<f32> {
    let writes = trace.steps.iter().flat_map(|step| &step.writes).filter(|write| write.register == register);
    writes.filter_map(|write| write.values[trace.lane]).map(f32::from_bits).collect()
}

#[test]
fn a_trace_follows_a_loop_in_all_lanes() {
    let traces = traces(counting(), Pick::Thread([42, 0, 0]));
    for trace in &traces {
        assert_eq!((trace.lane, trace.steps.len()), (42, 23));
        assert_eq!(floats(trace, "v2")[..3], [0.0, 1234.5, 2469.0]);
        assert_eq!(trace.steps[7].exec, 0xcccc_cccc_cccc_cccc);
        assert_eq!(trace.steps[..19], traces[0].steps[..19]);
    }
}

#[test]
fn a_trace_finds_a_pixel_and_a_vertex() {
    for trace in traces(shading(), Pick::Pixel([5, 2])) {
        assert_eq!(floats(&trace, "v5"), [1240.0, 620.0]);
    }
    for trace in traces(shading(), Pick::Vertex([1, 0])) {
        assert_eq!(floats(&trace, "v4"), [3.0]);
    }
}

/// The verdict when the emitted constant 1234.5 is changed.
fn spoilt(capture: Option<Capture>) -> Option<Culprit> {
    let spoil = |words: &mut Vec<u32>| {
        words.iter_mut().filter(|word| **word == 1234.5f32.to_bits()).for_each(|word| *word += 1 << 16)
    };
    let (capture, options) = (capture?, Default::default());
    with_device(|device| {
        assert_eq!(diff(device, &capture, &options, STEP_LIMIT, |_| {}).unwrap().difference, None);
        diff(device, &capture, &options, STEP_LIMIT, spoil).unwrap().culprit.unwrap()
    })
}

#[test]
fn diff_names_a_spoilt_instruction_in_compute() {
    let Some(culprit) = spoilt(counting()) else { return };
    assert_eq!((culprit.address, culprit.pick, culprit.lane), (CODE_ADDRESS + 12, Pick::Thread([1, 0, 0]), 1));
    assert_eq!([culprit.interpreter, culprit.device].map(f32::from_bits), [1234.5, 1242.5]);
    assert_eq!(culprit.operands, [("v2".to_owned(), 0)]);
}

#[test]
fn diff_names_a_spoilt_instruction_in_a_pixel_shader() {
    let Some(culprit) = spoilt(shading()) else { return };
    assert_eq!((culprit.address, &culprit.register[..]), (CODE_ADDRESS + 0x1008, "v5"));
    assert!(culprit.instruction.starts_with("v_add_f32") && matches!(culprit.pick, Pick::Pixel(_)), "{culprit}");
}
