//! Names the compiler's build: by its version, and in a checkout also by its sources, which change between versions.

use std::path::Path;

fn main() -> std::io::Result<()> {
    let mut hasher = xxhash_rust::xxh3::Xxh3::new();
    let folders =
        ["isa", "ir", "wave", "lift", "lower", "spirv", "wavelift", "cache"].map(|name| format!("../{name}/src"));
    println!("cargo::rerun-if-changed=build.rs");
    for folder in folders.iter().filter(|folder| Path::new(folder).is_dir()) {
        println!("cargo::rerun-if-changed={folder}");
        for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
            let entry = entry?;
            if entry.file_type().is_file() {
                hasher.update(&std::fs::read(entry.path())?);
            }
        }
    }
    println!("cargo::rustc-env=WAVELIFT_BUILD={}+{:016x}", env!("CARGO_PKG_VERSION"), hasher.digest());
    Ok(())
}
