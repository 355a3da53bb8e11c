//! Makes a test of each file `asm/GROUP/NAME.s`.

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=asm");
    let mut tests = String::new();
    for group in fs::read_dir("asm")? {
        for file in fs::read_dir(group?.path())? {
            let path = file?.path();
            if path.extension().is_some_and(|extension| extension == "s") {
                let name = path.strip_prefix("asm")?.with_extension("");
                let name = name.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
                writeln!(tests, "#[test] fn {name}() {{ wavelift_tests::check_file({path:?}) }}")?;
            }
        }
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("asm.rs"), tests)?)
}
