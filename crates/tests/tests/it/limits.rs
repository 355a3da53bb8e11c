//! Large shaders, and what a draw allocates.

use wavelift::{Compiler, Draw, Host, Resolved, WaveSize};
use wavelift_capture::Capture;
use wavelift_run::gpu::Compiled;
use wavelift_tests::{Dispatch, Engine, Shape, bytes, validate};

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
fn resolving_again_allocates_nothing() {
    let capture = Shape::Resources.capture(500);
    let (shader, given, mut resolved) =
        (compile(&capture).unwrap().shader, capture.work.shaders()[0], Resolved::default());
    let draw = Draw { entry: given.address, user_sgprs: &given.user_sgprs, memory: &capture.memory };
    let mut resolve = || shader.resolve(&draw, &Host::default(), &mut resolved).unwrap();
    resolve();
    assert_eq!(allocation_counter::measure(resolve).count_total, 0);
}

#[test]
fn an_endless_loop_stops_with_a_message_on_lavapipe() {
    let text = "again: s_add_u32 s10, s10, 2\nv_mov_b32 v1, s10\nbuffer_store_dword v1, off, s[0:3], 0\ns_branch again";
    let Some(capture) = Dispatch::new(WaveSize::Wave32).buffer("data", &[0]).assemble(text) else { return };
    // A real device would run it until it is reset.
    if wavelift_tests::with_device(|device| device.name().contains("llvmpipe")) == Some(true) {
        assert!(Engine::Vulkan.try_run(&capture).unwrap().unwrap_err().contains("may never end"));
    }
}
