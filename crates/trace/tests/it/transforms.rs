//! Mirroring inputs and prefixing names.

use wavelift_trace::{Error, mirror_inputs, prefix_names};

use crate::tools::{available, compile, disassemble};

fn mirrors(name: &str) -> Vec<String> {
    let outputs = mirror_inputs(&compile(name, &[])).unwrap().outputs;
    outputs.iter().map(|output| format!("{} {}", output.location, output.input)).collect()
}

#[test]
fn mirrors_follow_the_last_output() {
    if !available() {
        return;
    }
    // `basis` takes locations 2 to 4, and a dvec3 is six words.
    assert_eq!(
        mirrors("skin.vert").join(", "),
        "5 model[0], 6 model[1], 7 model[2], 8 model[3], 9 position, 10 origin, 11 origin, 12 gl_InstanceIndex"
    );
    assert_eq!(
        mirrors("lit.frag").join(", "),
        "2 block.turn[0], 3 block.turn[1], 4 block.layer, 5 uv, 6 gl_FragCoord, 7 gl_FrontFacing"
    );
    assert!(matches!(mirror_inputs(&compile("types.comp", &[])), Err(Error::Stage { .. })));
}

#[test]
fn prefix_spares_main_and_builtins() {
    if !available() {
        return;
    }
    let text = disassemble(&prefix_names(&compile("skin.vert", &[]), "app_").unwrap());
    let names = text.lines().filter(|line| line.contains("Name ")).filter_map(|line| line.split('"').nth(1));
    let (prefixed, spared): (Vec<_>, Vec<_>) = names.partition(|name| name.starts_with("app_"));
    assert_eq!(prefixed.join(" "), "app_moved app_model app_position app_origin app_i app_basis");
    assert_eq!(
        spared.join(" "),
        "main gl_InstanceIndex gl_PerVertex gl_Position gl_PointSize gl_ClipDistance gl_CullDistance "
    );
    assert!(matches!(prefix_names(&compile("skin.vert", &[]), &"x".repeat(1 << 18)), Err(Error::TooLarge(_))));
}
