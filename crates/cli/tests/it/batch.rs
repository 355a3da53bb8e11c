use crate::shell::{END, Shell, has};

#[test]
fn carries_on_past_failures_and_groups_them_by_cause() {
    let shell = Shell::new();
    shell.code("dump/a", &[u32::MAX]);
    shell.code("dump/b", &[END]);
    shell.write("dump/c/capture.json", "{");
    shell.code("dump/deep/b", &[END]);
    shell.code("dump/e", &[0xbf80_0000, u32::MAX - 1]);
    shell.write("dump/notes.txt", "not an input");
    let output = shell.exits(1, "compile dump --out out");
    has(&output.out, &["compiled 2 of 5"]);
    has(&output.err, &["[5/5]", "3 of 5 inputs failed", "2 x ", "ffffffff", "fffffffe", "1 x not a valid capture"]);
    assert_eq!(shell.read("out/b/compute.spv"), shell.read("out/deep/b/compute.spv"));
    assert!(!shell.path("out/a").exists());
}

#[test]
fn inputs_of_one_name_do_not_overwrite_each_other() {
    let shell = Shell::new();
    shell.code("old/hello", &[END]);
    shell.code("old/HELLO", &[END]);
    shell.exits(0, "compile hello/capture.json old/hello old/HELLO --out out --jobs 2");
    shell.exits(0, "compile hello --out alone");
    assert_eq!(shell.read("out/hello/compute.spv"), shell.read("alone/compute.spv"));
    assert_eq!(shell.read("out/old/hello/compute.spv"), shell.read("out/old/HELLO.2/compute.spv"));
}

#[test]
fn finds_code_objects_and_reports_a_missing_input() {
    let shell = Shell::new();
    let Some(()) = shell.code_object() else { return };
    has(&shell.exits(1, "compile . missing --out out").err, &["1 of 3 inputs failed", "missing"]);
    assert!(shell.path("out/kernels/scale.spv").exists() && shell.path("out/hello/compute.spv").exists());
}
