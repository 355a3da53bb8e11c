//! Large shaders and captures, and what a draw allocates.

use wavelift::descriptor::{ImageDescriptor, ImageType};
use wavelift::format::Format;
use wavelift::{Compiler, Draw, Host, Resolved, WaveSize};
use wavelift_capture::{Capture, Region};
use wavelift_run::gpu::Compiled;
use wavelift_tests::{Dispatch, Shape, bytes, expect, validate};

fn compile(capture: &Capture) -> Result<Compiled, wavelift::Error> {
    Compiled::new(
        &mut Compiler::new(),
        &capture.memory,
        capture.work.shaders()[0],
        &Host::default(),
        &Default::default(),
    )
}

#[test]
fn each_shape_gives_valid_spirv() {
    for shape in Shape::ALL {
        validate(&compile(&shape.capture(1000)).unwrap().module.spirv).unwrap();
    }
}

#[test]
fn nesting_past_the_limit_of_spirv_is_flattened() {
    for shape in [Shape::NestedIfs, Shape::NestedLoops] {
        assert!(compile(&shape.capture(25_000)).is_ok(), "{shape:?}");
    }
}

#[test]
fn a_hundred_thousand_instructions_take_under_50_megabytes() {
    let capture = Shape::Straight.capture(100_000);
    assert!(allocation_counter::measure(|| _ = compile(&capture).unwrap()).bytes_max < 50_000_000);
}

#[test]
fn too_much_code_is_refused() {
    let capture = Dispatch::new(WaveSize::Wave32).capture(bytes(&vec![0xbf80_0000; 1 << 20]));
    assert!(compile(&capture).unwrap_err().to_string().contains("524288 instructions"));
}

#[test]
fn code_that_stands_for_too_many_operations_is_refused() {
    let text = "s_mov_b32 m0, s0\n.rept 100000\nv_movreld_b32 v1, v0\nv_movrels_b32 v0, v2\n.endr\ns_endpgm\n";
    let mut dispatch = Dispatch::new(WaveSize::Wave32);
    dispatch.user_sgprs.push(1);
    let Some(capture) = dispatch.assemble(text) else { return };
    let refuse = || assert!(compile(&capture).unwrap_err().to_string().contains("8388608 operations"));
    assert!(allocation_counter::measure(refuse).bytes_max < 1 << 30);
}

#[test]
fn too_many_images_are_refused() {
    let store = "s_add_u32 s0, s0, 1\nimage_store v0, v0, s[0:7] dmask:1 dim:SQ_RSRC_IMG_1D";
    let mut dispatch = Dispatch::new(WaveSize::Wave32);
    dispatch.user_sgprs.extend(ImageDescriptor::linear(1 << 20, Format(22), ImageType::ALL[0], [4, 1, 1], 1).0);
    let Some(capture) = dispatch.assemble(&format!(".rept 5000\n{store}\n.endr\ns_endpgm\n")) else { return };
    assert!(compile(&capture).unwrap_err().to_string().contains("4096 bindings"));
}

/// More regions than a device need allow allocations, and a run of pages that is copied in several batches.
#[test]
fn pointers_reach_thousands_of_scattered_regions() {
    const COUNT: u32 = 4352;
    let mut dispatch = Dispatch::new(WaveSize::Wave32);
    let region = |index: u32| {
        let size = if index == 0 { 5 << 18 } else { 1 };
        let address = (2 << 32) + u64::from(index) * 0x8000 + (6 << 20) - 4 * size as u64;
        Region::new(format!("r{index}"), address, bytes(&vec![index; size]))
    };
    dispatch.regions.extend((0..COUNT).map(region));
    dispatch.groups[0] = COUNT / 32;
    dispatch.compute.workgroup_id[0] = true;
    let text = "v_lshl_add_u32 v0, s0, 5, v0\nv_lshl_add_u32 v2, v0, 15, 0x5ffffc\nv_mov_b32 v3, 2\n\
                global_load_dword v1, v[2:3], off\ns_waitcnt vmcnt(0)\nv_add3_u32 v1, v1, v0, 1\n\
                global_store_dword v[2:3], v1, off\ns_endpgm\n";
    let Some(capture) = dispatch.assemble(text) else { return };
    let long = [vec![0; (5 << 18) - 1], vec![1]].concat();
    expect(&capture, &[("r0", &long), ("r1", &[3]), ("r300", &[601]), ("r4351", &[8703])]);
}

#[test]
fn resolving_again_allocates_nothing() {
    let capture = Shape::Resources.capture(500);
    let (shader, given, mut resolved) =
        (compile(&capture).unwrap().shader, capture.work.shaders()[0], Resolved::default());
    let draw = Draw { entry: given.address, user_sgprs: &given.user_sgprs, memory: &capture.memory };
    let mut resolve = || shader.resolve(&draw, &Host::default(), &mut resolved).unwrap();
    resolve();
    assert_eq!(allocation_counter::measure(resolve).count_total, 0);
}
