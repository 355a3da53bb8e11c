use std::fs;

use tempfile::{TempDir, tempdir};
use wavelift_capture::code_object::{CodeObject, LOAD_ADDRESS};
use wavelift_capture::{Capture, Draw, Error, Memory, Region, Shader, Targets, Work, write_files};

const JSON: &str = r#"{"version": 1, "arch": "gfx1030",
"memory": [{"name": "code", "address": "0xab00", "file": "code.bin", "size": 8},
           {"name": "out", "address": "0xc000", "size": 16}],
"compute": {"address": "0xab00", "wave_size": 64, "user_sgprs": [7], "workgroup_size": [8, 2, 1]},
"dispatch": [4, 1, 1]}"#;

fn folder(json: impl AsRef<[u8]>) -> TempDir {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("capture.json"), json).unwrap();
    fs::write(folder.path().join("code.bin"), [0, 0, 0x81, 0xbf]).unwrap();
    folder
}

fn round_trip(capture: &Capture) -> Capture {
    let copy = tempdir().unwrap();
    capture.save(copy.path()).unwrap();
    Capture::load(copy.path()).unwrap()
}

#[test]
fn defaults_are_filled_in_and_survive_saving() {
    let capture = Capture::load(folder(JSON).path()).unwrap();
    let Work::Dispatch { shader, groups } = &capture.work else { panic!("not a dispatch") };
    assert_eq!((shader.address, *groups), (0xab00, [4, 1, 1]));
    assert_eq!((shader.state.float_mode, shader.state.dx10_clamp, shader.state.user_sgpr_count), (192, true, 1));
    assert_eq!(capture.memory.bytes_at(0xab00), [0, 0, 0x81, 0xbf, 0, 0, 0, 0]);
    assert_eq!(round_trip(&capture), capture);
}

#[test]
fn files_as_people_save_them_are_the_same_capture() {
    let clean = Capture::load(folder(JSON).path()).unwrap();
    let windows = format!("\u{feff}{}", JSON.replace('\n', "\r\n").replace("0xab", "0XAB"));
    assert_eq!(Capture::load(&folder(&windows).path().join("capture.json")).unwrap(), clean);
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(Capture::load(folder(utf16).path()).unwrap(), clean);
}

#[test]
fn each_fault_is_named() {
    for (from, to, message) in [
        ("user_sgprs", "user_sgrps", "unknown field `user_sgrps`"),
        ("\"version\": 1", "\"version\": 2, \"new\": 0", "version 2"),
        ("gfx1030", "gfx1100", "gfx1100"),
        ("\"code.bin\"", "\"../code.bin\"", "outside the capture's folder"),
        ("\"code.bin\"", "\".\"", "not a regular file"),
        ("\"out\"", "\"../out\"", "cannot be a file name"),
        ("\"out\"", "\"code\"", "two regions"),
        ("0xc000", "0xab04", "overlap"),
        ("0xc000", "0xffffffffffff", "48-bit"),
        ("0xc000", "0xg", "hexadecimal"),
        ("\"size\": 16", "\"size\": 18446744073709551615", "the limit is 1073741824"),
        ("\"size\": 8", "\"size\": 2", "longer than its size"),
        ("64", "16", "compute.wave_size"),
        ("[8, 2, 1]", "[64, 32, 1]", "the limit is 1024"),
        ("[8, 2, 1]", "[8, 0, 1]", "at least 1"),
    ] {
        let error = Capture::load(folder(JSON.replace(from, to)).path()).unwrap_err().to_string();
        assert!(error.contains(message), "{to}: {error}");
    }
}

#[cfg(unix)]
#[test]
fn links_lead_neither_reads_nor_writes_outside() {
    let (inside, outside) = (folder(JSON.replace("code.bin", "link.bin")), folder("kept"));
    let target = outside.path().join("capture.json");
    std::os::unix::fs::symlink(&target, inside.path().join("link.bin")).unwrap();
    assert!(matches!(Capture::load(inside.path()), Err(Error::OutsideFolder(_))));
    write_files(inside.path(), &[("link.bin".to_owned(), b"new")]).unwrap();
    assert_eq!(fs::read(target).unwrap(), b"kept");
}

#[test]
fn a_region_that_collides_with_a_target_leaves_earlier_results_whole() {
    let mut memory = Memory::new(vec![Region::new("code", 0, vec![0]), Region::new("Color0", 1, vec![0])]).unwrap();
    memory.write_bytes(0, &[1, 1]);
    let draw = Draw { width: 1, height: 1, vertices: 3, instances: 1, targets: 1, depth: false };
    let out = folder("");
    let result = write_files(out.path(), &memory.result_files(&Targets::cleared(&draw)));
    assert!(matches!(result, Err(Error::Collision(_))));
    assert_eq!(fs::read(out.path().join("code.bin")).unwrap(), [0, 0, 0x81, 0xbf]);
    assert_eq!(fs::read_dir(out.path()).unwrap().count(), 2);
}

#[test]
fn the_corpus_loads_and_survives_saving() {
    let Some(corpus) = std::env::var_os("WAVELIFT_CORPUS") else {
        return eprintln!("skipped the_corpus_loads_and_survives_saving: WAVELIFT_CORPUS is not set");
    };
    let cases = fs::read_dir(corpus).unwrap().flat_map(|group| fs::read_dir(group.unwrap().path())).flatten();
    for case in cases.map(|case| case.unwrap().path()).filter(|case| case.is_dir()) {
        let capture = Capture::load(&case).unwrap();
        assert!(round_trip(&capture) == capture, "{}", case.display());
        if let (Work::Dispatch { shader, .. }, true) = (&capture.work, case.join("kernel.hsaco").exists()) {
            let object = CodeObject::load(&case.join("kernel.hsaco"), None).unwrap();
            let start = |Shader { address, state, .. }: &Shader| {
                (*address, state.wave_size, state.user_sgpr_count, state.float_mode, state.ieee_mode, state.dx10_clamp)
            };
            assert_eq!(start(&object.kernels[0].shader()), start(shader), "{}", case.display());
            assert!(capture.memory.bytes_at(LOAD_ADDRESS).starts_with(&object.image), "{}", case.display());
        }
    }
}
