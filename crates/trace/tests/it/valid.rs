//! Valid modules stay valid.

use std::path::{Path, PathBuf};

use wavelift_trace::{Error, Map, Options, instrument, mirror_inputs, prefix_names, words_from_bytes};

use crate::tools::{OPTIONS, SHADERS, available, compile, disassemble, validate};

fn check_transforms(words: &[u32]) -> Result<(), String> {
    for results in [false, true] {
        let traced = instrument(words, &Options { results, ..OPTIONS }).map_err(|error| error.to_string())?;
        validate(&traced.words).map_err(|error| format!("instrumented (results: {results}): {error}"))?;
        let json = serde_json::to_string(&traced.map).unwrap();
        assert_eq!(serde_json::from_str::<Map>(&json).unwrap(), traced.map);
    }
    match mirror_inputs(words) {
        Err(Error::Stage { .. }) => {}
        Err(error) => return Err(error.to_string()),
        Ok(mirrored) => {
            validate(&prefix_names(&mirrored.words, "x_").unwrap()).map_err(|e| format!("mirrored: {e}"))?
        }
    }
    Ok(())
}

#[test]
fn own_shaders() {
    if !available() {
        return;
    }
    let plain = SHADERS.map(|name| (name, &["-g"][..]));
    let others: [(_, &[_]); 4] = [
        ("lit.frag", &["-gVS"]),
        ("skin.vert", &["-gVS"]),
        ("skin.vert", &["--target-env", "spirv1.0"]),
        ("lit.frag", &["--target-env", "spirv1.6"]),
    ];
    for (name, flags) in plain.into_iter().chain(others) {
        let words = compile(name, flags);
        assert_eq!(validate(&words), Ok(()), "{name} {flags:?} itself");
        assert_eq!(check_transforms(&words), Ok(()), "{name} {flags:?}");
    }
}

#[test]
fn a_built_in_is_read_only_in_a_stage_that_reads_it() {
    if !available() {
        return;
    }
    let words = compile("foreign.spvasm", &[]);
    assert_eq!(check_transforms(&words), Ok(()));
    let outputs = mirror_inputs(&words).unwrap().outputs;
    assert_eq!(outputs.iter().map(|one| (&*one.entry, &*one.input)).collect::<Vec<_>>(), [("fragment", "FragCoord")]);
}

#[test]
fn every_instruction_stays_in_order_with_its_ids() {
    if !available() {
        return;
    }
    for (name, flags) in [("lit.frag", "-g"), ("lit.frag", "-gVS"), ("skin.vert", "-gVS"), ("shared.spvasm", "")] {
        let words = compile(name, &[flags]);
        let (before, after) = (disassemble(&words), disassemble(&instrument(&words, &OPTIONS).unwrap().words));
        let mut after = after.lines();
        for line in
            before.lines().filter(|line| !line.starts_with("OpEntryPoint") && !line.starts_with("OpExecutionMode"))
        {
            assert!(after.any(|kept| kept == line), "{name} {flags} lost `{line}`");
        }
    }
}

#[test]
fn either_byte_order() {
    if !available() {
        return;
    }
    let words = compile("lit.frag", &["-g"]);
    let big_endian: Vec<u8> = words.iter().flat_map(|word| word.to_be_bytes()).collect();
    assert_eq!(words_from_bytes(&big_endian).unwrap(), words);
    let swapped: Vec<u32> = words.iter().map(|word| word.swap_bytes()).collect();
    assert_eq!(instrument(&swapped, &OPTIONS).unwrap().words, instrument(&words, &OPTIONS).unwrap().words);
}

fn modules_under(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() {
        path.read_dir().unwrap().flat_map(|entry| modules_under(&entry.unwrap().path())).collect()
    } else {
        path.extension().is_some_and(|extension| extension == "spv").then(|| path.into()).into_iter().collect()
    }
}

/// Every valid `.spv` file under `WAVELIFT_SPIRV_DIR`, or else under `WAVELIFT_CORPUS`.
#[test]
fn outside_modules() {
    let Some(root) = std::env::var_os("WAVELIFT_SPIRV_DIR").or_else(|| std::env::var_os("WAVELIFT_CORPUS")) else {
        return eprintln!("skipped outside_modules: WAVELIFT_CORPUS is not set");
    };
    if !available() {
        return;
    }
    let (mut passed, mut invalid, mut failures) = (0, 0, Vec::new());
    for path in modules_under(root.as_ref()) {
        let words = words_from_bytes(&std::fs::read(&path).unwrap()).unwrap_or_default();
        match check_transforms(&words) {
            Ok(()) => passed += 1,
            Err(_) if validate(&words).is_err() => invalid += 1,
            Err(error) => failures.push(format!("{}: {error}", path.display())),
        }
    }
    eprintln!("{passed} modules validate after each transform; {invalid} were invalid to begin with");
    assert!(passed > 0 && failures.is_empty(), "{}", failures.join("\n"));
}
