use wavelift_tests::{with_device, words};

use crate::shell::{Shell, has};

const TEXT: &[u8] = b"Hello from 64 RDNA2 lanes\n";

/// The options that pick each engine that there is.
fn engines() -> impl Iterator<Item = &'static str> {
    let vulkan = with_device(|_| ["vulkan", "vulkan --device 0 --dispatcher"]);
    ["interp", "interp --dispatcher"].into_iter().chain(vulkan.into_iter().flatten())
}

#[test]
fn the_example_runs_on_each_engine() {
    for engine in engines() {
        let shell = Shell::new();
        has(&shell.exits(0, &format!("run --engine {engine} hello --out out")).err, &["engine: ", &engine[..6]]);
        assert_eq!(shell.read("out/text.bin"), TEXT);
        assert!(!shell.path("out/dotted.bin").exists());
    }
}

#[test]
fn the_interpreter_stands_in_only_when_no_engine_is_named() {
    let mut shell = Shell::new();
    shell.env = vec![("VK_DRIVER_FILES", "none.json"), ("VK_ICD_FILENAMES", "none.json")];
    shell.exits(1, "run --engine vulkan hello --out out");
    shell.exits(1, "run --device 0 hello --out out");
    assert!(!shell.path("out").exists());
    has(&shell.exits(0, "run hello --out out").err, &["engine: interp"]);
    assert_eq!(shell.read("out/text.bin"), TEXT);
}

#[test]
fn vulkan_is_the_default_where_there_is_a_device() {
    let (shell, Some(())) = (Shell::new(), with_device(|_| ())) else { return };
    has(&shell.exits(0, "run hello --out out").err, &["engine: vulkan"]);
    has(&shell.exits(1, "run hello --out out --device 99").err, &["99"]);
}

#[test]
fn an_endless_shader_is_stopped() {
    let shell = Shell::new();
    shell.code("spin", &[0xbf82_ffff]);
    has(&shell.exits(1, "run spin --engine interp --step-limit 1000 --out out").err, &["error: ", "1000"]);
    // A loop without end can hang a real GPU until it is reset.
    if with_device(|device| device.properties.is_llvmpipe()) == Some(true) {
        let Some(()) = shell.assemble("count", "again: global_atomic_add v0, v0, s[0:1]\ns_branch again") else {
            return;
        };
        has(&shell.exits(1, "run count --engine vulkan --timeout 2 --out out").err, &["error: ", "never end"]);
    }
}

#[test]
fn a_chosen_width_of_lavapipe_uses_no_cache_and_crashes_no_draw() {
    let (mut shell, Some(true)) = (Shell::new(), with_device(|device| device.properties.is_llvmpipe())) else { return };
    shell.example("dome");
    shell.env = vec![
        ("LP_NATIVE_VECTOR_WIDTH", "512"),
        ("MESA_SHADER_CACHE_DISABLE", "false"),
        ("MESA_SHADER_CACHE_DIR", "cache"),
    ];
    shell.exits(0, "run hello --out out");
    assert!(shell.read("out/text.bin") == TEXT && !shell.path("cache").exists());
    has(&shell.exits(1, "run dome --out out").err, &["LP_NATIVE_VECTOR_WIDTH"]);
}

#[test]
fn launches_a_kernel() {
    let shell = Shell::new();
    let Some(()) = shell.code_object() else { return };
    for engine in engines() {
        let line =
            format!("run kernels.hsaco --kernel scale --grid 3 --arg data=i32:1,-2,3 --arg i32:5 --engine {engine}");
        shell.exits(0, &(line + " --out out"));
        assert_eq!(words(&shell.read("out/data.bin")), [5, -10i32 as u32, 15]);
    }
    for wrong in ["--kernel scale", "--grid 3", "--kernel scale --grid 3", "--kernel idle --grid 3 --arg u8:256"] {
        shell.exits(2, &format!("run kernels.hsaco --out out {wrong}"));
    }
}

#[test]
fn a_result_never_replaces_an_input() {
    let shell = Shell::new();
    let json = String::from_utf8(shell.read("hello/capture.json")).unwrap();
    shell.write("hello/capture.json", json.replace("dotted.bin", "text.bin"));
    shell.write("hello/text.bin", "in.put");
    has(&shell.exits(2, "run hello --engine interp --out hello/.").err, &["would replace the input", "text.bin"]);
    assert_eq!(shell.read("hello/text.bin"), b"in.put");

    let Some(()) = shell.code_object() else { return };
    shell.write("data.bin", [3, 0, 0, 0]);
    let line = "run kernels.hsaco --kernel scale --engine interp --grid 1 --arg data=file:data.bin --arg i32:0XA";
    shell.exits(2, &format!("{line} --out ."));
    shell.exits(0, &format!("{line} --out out"));
    assert_eq!([shell.read("data.bin"), shell.read("out/data.bin")], [[3, 0, 0, 0], [30, 0, 0, 0]]);
}

#[test]
fn raw_code_is_not_taken_for_a_capture() {
    has(&Shell::new().exits(1, "run hello/code.bin --out out").err, &["code.bin is not a capture"]);
}
