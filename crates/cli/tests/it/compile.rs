use serde_json::Value;
use wavelift_tests::{validate, words};

use crate::shell::{END, Shell, has};

#[test]
fn writes_a_valid_module_and_its_reflection() {
    let shell = Shell::new();
    for (options, plan) in
        [("", "folded"), ("--subgroup-size 64", "subgroup"), ("--subgroup-size 8 --dispatcher", "folded")]
    {
        has(&shell.exits(0, &format!("compile hello --out out {options}")).out, &["compute.spv: 7 instructions", plan]);
        validate(&words(&shell.read("out/compute.spv"))).unwrap();
        let reflection: Value = serde_json::from_slice(&shell.read("out/compute.json")).unwrap();
        assert_eq!(reflection["plan"], plan);
        assert!(reflection["forced_by"]["instruction"].is_string() && !reflection["bindings"].is_null());
        assert!(reflection["features"].as_array().unwrap().contains(&"VK_SUBGROUP_FEATURE_BALLOT_BIT".into()));
    }
}

#[test]
fn gives_the_same_bytes_on_every_run() {
    let shell = Shell::new();
    shell.exits(0, "compile hello --out first");
    shell.exits(0, "compile hello/capture.json --out second");
    assert_eq!(shell.read("first/compute.spv"), shell.read("second/compute.spv"));
}

#[test]
fn compiles_each_kernel_of_a_code_object() {
    let shell = Shell::new();
    let Some(()) = shell.code_object() else { return };
    shell.exits(0, "compile kernels.hsaco --out all");
    // `copy` loads through an argument, which has no value yet.
    ["all/scale.spv", "all/idle.spv", "all/copy.spv"]
        .into_iter()
        .for_each(|name| validate(&words(&shell.read(name))).unwrap());
    shell.exits(0, "compile kernels.hsaco --kernel idle --out one");
    assert!(shell.path("one/idle.spv").exists() && !shell.path("one/scale.spv").exists());
    has(&shell.exits(1, "compile kernels.hsaco --kernel none --out one").err, &["none", "scale"]);
}

#[test]
fn a_refusal_gives_the_address_the_words_the_disassembly_and_the_cause() {
    let shell = Shell::new();
    shell.code("rfe", &[0xbf80_0000, 0xbe80_2200, END]);
    for command in ["compile rfe --out out", "run rfe --engine interp --out out", "bench rfe", "inspect rfe"] {
        has(&shell.exits(1, command).err, &["0x100000004: be802200 s_rfe_b64 s[0:1]: ", "trap"]);
    }
    assert!(!shell.path("out").exists());
}

#[test]
fn bad_input_exits_with_1() {
    let shell = Shell::new();
    shell.code("garbage", &[u32::MAX]);
    shell.code("endless", &[0xbf80_0000]);
    shell.write("cut/capture.json", r#"{"version": 1,"#);
    shell.write("cut.hsaco", b"\x7fELF");
    shell.write("empty/notes.txt", "");
    let cases = [
        ("garbage", "0x100000000: ffffffff"),
        ("endless", "0x100000004: control reaches an address that is not in guest memory"),
        ("cut", "line 1"),
        ("cut.hsaco", "bad code object"),
        ("empty", "no capture.json"),
        ("missing", "missing"),
    ];
    for (input, message) in cases {
        has(&shell.exits(1, &format!("compile {input} --out out")).err, &["error: ", message]);
    }
    has(&shell.exits(1, "compile hello --out cut.hsaco").err, &["cut.hsaco"]);
    assert!(!shell.path("out").exists());
}

#[test]
fn a_wrong_call_exits_with_2() {
    let shell = Shell::new();
    let lines = [
        "",
        "translate hello",
        "compile hello",
        "compile --out out",
        "compile hello --out out --subgroup-size 24",
        "compile hello --out out --arch gfx900",
        "compile hello --out out --kernel main",
        "run hello --out out --engine metal",
        "run hello --out out --engine interp --device 0",
        "run hello --out out --grid 64",
        "inspect hello --stage pixel",
        "disasm hello --wave 16",
        "bench --json",
    ];
    lines.into_iter().for_each(|line| assert!(!shell.exits(2, line).err.is_empty()));
    assert!(!shell.path("out").exists());
}

#[test]
fn bench_prints_a_line_of_json_for_each_shader() {
    let shell = Shell::new();
    shell.code("end", &[END]);
    let out = shell.exits(0, "bench --json hello end").out;
    let rows: Vec<Value> = out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let [hello, end] = &rows[..] else { panic!("{out}") };
    assert_eq!([&hello["capture"], &hello["stage"], &hello["plan"]], ["hello", "compute", "folded"]);
    assert_eq!([&hello["instructions"], &end["instructions"]], [7, 1]);
    assert!(hello["compile_ns"].is_u64() && hello["resolve_ns"].is_u64());
    shell.exits(0, "compile hello --out out");
    assert_eq!(hello["spirv_bytes"], shell.read("out/compute.spv").len());
}
