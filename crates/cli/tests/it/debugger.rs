use std::process::Command;

use serde_json::Value;
use wavelift::WaveSize;
use wavelift_tests::{Drawing, TRIANGLE, bytes, corpus, skip, validate, with_device, words};

use crate::shell::{Shell, has};

#[test]
fn a_trace_is_text_or_json() {
    let shell = Shell::new();
    has(&shell.exits(0, "trace hello --thread 33").out, &["lane 33 of 64", "buffer_load_ubyte", "v1=0x52", "s_endpgm"]);
    let trace: Value = serde_json::from_str(&shell.exits(0, "trace hello --json --steps 2").out).unwrap();
    assert_eq!((&trace["steps"][0]["writes"][0]["values"][33], &trace["is_cut"]), (&0x52.into(), &true.into()));
    has(&shell.exits(1, "trace hello --thread 64").err, &["no lane ran as thread 64,0,0"]);
    shell.exits(2, "trace hello --pixel 1,1");
}

#[test]
fn diff_agrees_on_the_example() {
    let Some(()) = with_device(|_| ()) else { return };
    has(&Shell::new().exits(0, "diff hello").out, &["agree"]);
}

/// What a user's clicks and keys make the page show, written into its title.
const VISITOR: &str = r##"<script>
const text = (id) => document.getElementById(id).innerText || document.getElementById(id).value;
const seen = [text("title"), document.getElementById("marker").style.left];
for (const id of ["forward", "forward", "back", "nan"]) { document.getElementById(id).click(); seen.push(text("status")); }
seen.push(document.querySelector(".current").innerText, text("watched"), document.querySelector("#lanes .picked").innerText);
document.dispatchEvent(new KeyboardEvent("keydown", { key: "End" }));
document.title = [...seen, text("status"), document.images.length].join("|");
</script>"##;

#[test]
fn the_page_steps_and_finds_a_nan_and_keeps_names_as_text() {
    let pixel = "v_mov_b32 v4, v3\nv_sub_f32 v5, 2.0, v2\nv_sqrt_f32 v6, v5\nexp mrt0 v4, v5, v6, v6 done vm";
    let Some(capture) =
        Drawing::new(WaveSize::Wave32).assemble(&format!("{TRIANGLE}exp pos0 v4, v5, v6, v7 done"), pixel)
    else {
        return;
    };
    let (shell, name) = (Shell::new(), if cfg!(windows) { "plain" } else { "<!--</script><img>" });
    capture.save(&shell.path(name)).unwrap();
    shell.exits(0, &format!("trace {name} --pixel 5,2 --html page.html"));
    shell.write("visited.html", [shell.read("page.html"), VISITOR.into()].concat());

    let mut chromium = Command::new("chromium");
    chromium.args(["--headless", "--disable-gpu", "--disable-background-networking", "--dump-dom"]);
    // Chromium has no sandbox for root.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&shell.path("page.html").metadata().unwrap()) == 0 {
        chromium.arg("--no-sandbox");
    }
    chromium.arg(format!("--user-data-dir={}", shell.path("profile").display())).arg(shell.path("visited.html"));
    let Ok(output) = chromium.output().inspect_err(|error| skip(format_args!("chromium: {error}"))) else { return };
    let page = String::from_utf8(output.stdout).unwrap();
    let title = page.split_once("</title>").unwrap().0.replace("&lt;", "<").replace("&gt;", ">");
    let steps = ["68.75%", "Step 1 of 5", "Step 2 of 5", "Step 1 of 5", "Step 3 of 5", "The first NaN", "v_sqrt_f32"];
    has(&title, &[&[name, "pixel 5,2"], &steps[..], &["All lanes of v6", "NaN|Step 5 of 5", "|1"]].concat());
}

#[test]
fn any_module_is_instrumented_in_either_byte_order_and_its_buffer_decoded() {
    let shell = Shell::new();
    shell.exits(0, "compile hello --out out --debug-info");
    let module = words(&shell.read("out/compute.spv"));
    shell.write("swapped.spv", bytes(&module.iter().map(|word| word.swap_bytes()).collect::<Vec<_>>()));
    has(&shell.exits(0, "instrument out/compute.spv --out a.spv").out, &["set 0, binding 2", "a.map.json"]);
    shell.exits(0, "instrument swapped.spv --out b.spv");
    assert_eq!(shell.read("a.spv"), shell.read("b.spv"));
    validate(&words(&shell.read("a.spv"))).unwrap();
    has(&shell.exits(1, "instrument out/compute.spv --out a.spv --binding 0").err, &["binding 0"]);

    shell.write("buffer.bin", bytes(&wavelift_trace::Request::thread([0; 3]).buffer(64)));
    assert_eq!(
        serde_json::from_str::<Value>(&shell.exits(0, "decode a.map.json buffer.bin --json").out).unwrap()["matches"],
        0
    );
    shell.exits(0, "prefix out/compute.spv --prefix guest_ --out c.spv");
    validate(&words(&shell.read("c.spv"))).unwrap();
    has(&shell.exits(1, "mirror out/compute.spv --out d.spv").err, &["only a vertex or fragment shader"]);
    assert!(!shell.path("d.spv").exists());
}

#[test]
#[cfg(feature = "languages")]
fn glslang_compiles_our_glsl() {
    let shell = Shell::new();
    shell.exits(0, "compile hello --out out --lang msl");
    has(&String::from_utf8(shell.read("out/compute.metal")).unwrap(), &["kernel void main0"]);
    let found = "v_readfirstlane_b32 s4, v0\nimage_load v1, v0, s[4:11] dmask:1 dim:SQ_RSRC_IMG_1D\n\
                 global_store_dword v0, v1, s[0:1]\ns_endpgm";
    if shell.assemble("found", found).is_some() {
        shell.exits(0, "compile found --out out --lang msl");
    }
    let mut failures = Vec::new();
    for case in ["aco-compute", "aco-draw", "asm", "llvm"].into_iter().flat_map(corpus).chain([shell.path("hello")]) {
        let listed = shell.exits(0, &format!("compile {} --out out --lang glsl", case.display())).out;
        for (name, stage) in [("compute", "comp"), ("vertex", "vert"), ("pixel", "frag")]
            .into_iter()
            .filter(|(name, _)| listed.contains(&format!("{name}.spv")))
        {
            let mut glslang = Command::new("glslang");
            glslang
                .args(["--target-env", "vulkan1.2", "-S", stage, &format!("{name}.glsl")])
                .current_dir(shell.path("out"));
            let Ok(output) = glslang.output().inspect_err(|error| skip(format_args!("glslang: {error}"))) else {
                return;
            };
            failures.extend(
                (!output.status.success())
                    .then(|| format!("{}: {}", case.display(), String::from_utf8_lossy(&output.stdout))),
            );
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
