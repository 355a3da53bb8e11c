use std::process::Command;

use wavelift_capture::Work;
use wavelift_capture::code_object::{Argument, CodeObject, LOAD_ADDRESS, Launch};
use wavelift_isa::state::{ComputeState, ShaderState, Stage};
use wavelift_isa::{Arch, WaveSize};

/// `kernels.cl`, or `None` where there is no clang.
fn build(flags: &str) -> Option<Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("kernels.hsaco");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/kernels.cl");
    let mut clang = Command::new("clang-22");
    clang.args(["--target=amdgcn-amd-amdhsa", "-nogpulib", "-cl-std=CL2.0", "-O1", source]).args(flags.split(' '));
    let Ok(status) = clang.arg("-o").arg(&out).status() else {
        assert!(std::env::var_os("CI").is_none(), "clang-22 is missing");
        eprintln!("skipped {}: clang-22 is missing", std::thread::current().name().unwrap());
        return None;
    };
    assert!(status.success());
    Some(std::fs::read(out).unwrap())
}

fn compute(state: &ShaderState) -> ComputeState {
    let Stage::Compute(compute) = state.stage else { panic!("not a compute shader") };
    compute
}

fn arguments() -> Vec<Argument> {
    let out = Argument::Buffer { name: "out".into(), bytes: vec![0; 64] };
    vec![out, Argument::Value(vec![5]), Argument::Local(256), Argument::Value(vec![3, 0, 0, 0])]
}

#[test]
fn a_launch_fills_arguments_hidden_arguments_and_the_packet() {
    for version in 4..=6 {
        let Some(bytes) = build(&format!("-mcpu=gfx1030 -mcode-object-version={version}")) else { return };
        let object = CodeObject::parse(&bytes, None).unwrap();
        let kernel = object.kernel("scale").unwrap();
        assert_eq!((compute(&kernel.state).workgroup_size, kernel.has_dynamic_lds()), (None, true));
        assert_eq!(compute(&object.kernel("fixed").unwrap().state).workgroup_size, Some([8, 4, 1]));

        let launch = Launch { dynamic_lds_bytes: 4, ..Launch::new([3, 2, 1], [16, 1, 1], arguments()) };
        let capture = object.launch(kernel, launch).unwrap();
        let Work::Dispatch { shader, .. } = &capture.work else { panic!("not a dispatch") };
        let region = |name| capture.memory.region(name).unwrap();
        let kernarg = region("kernarg");
        assert!(shader.user_sgprs.windows(2).any(|pair| pair == [kernarg.address as u32, 1]));
        assert_eq!(kernarg.bytes[..8], region("out").address.to_le_bytes());
        assert_eq!(kernarg.bytes[8..20], [5, 0, 0, 0, 16, 0, 0, 0, 3, 0, 0, 0]);
        assert_eq!(compute(&shader.state).lds_bytes, 16 + 256);
        assert_eq!(region("packet").bytes[2..20], [2, 0, 16, 0, 1, 0, 1, 0, 0, 0, 48, 0, 0, 0, 2, 0, 0, 0]);
        if version > 4 {
            assert_eq!(kernarg.bytes[24..38], [3, 0, 0, 0, 2, 0, 0, 0, 1, 0, 0, 0, 16, 0]);
        }

        let numbers = object.image.windows(8).position(|bytes| bytes == [11, 0, 0, 0, 22, 0, 0, 0]).unwrap();
        let pointers = [0, 4].map(|offset| (LOAD_ADDRESS + numbers as u64 + offset).to_le_bytes()).concat();
        assert!(object.image.windows(16).any(|bytes| bytes == pointers), "the pointers are not relocated");
    }
}

#[test]
fn a_wrong_launch_is_refused_with_its_cause() {
    let Some(bytes) = build("-mcpu=gfx1030") else { return };
    let object = CodeObject::parse(&bytes, None).unwrap();
    let error = |name, size, arguments| {
        object.launch(object.kernel(name).unwrap(), Launch::new([1; 3], size, arguments)).unwrap_err().to_string()
    };
    assert!(error("fixed", [1; 3], vec![]).contains("requires a workgroup of [8, 4, 1]"));
    assert!(error("scale", [1; 3], vec![]).contains("takes 4 arguments"));
    assert!(error("scale", [1; 3], vec![Argument::Local(4); 4]).contains("argument 0 must be a buffer"));
    assert!(error("scale", [512, 1, 1], arguments()).contains("up to 256 lanes"));
    assert!(object.kernel("other").unwrap_err().to_string().contains("\"scale\""));
}

#[test]
fn a_bundle_gives_the_code_for_rdna2() {
    let files = ["-mcpu=gfx1100", "-mcpu=gfx1030", "-mcpu=gfx1013 -mwavefrontsize64"].map(build);
    let Some(files) = files.into_iter().collect::<Option<Vec<_>>>() else { return };
    assert!(CodeObject::parse(&files[0], None).unwrap_err().to_string().contains("RDNA3"));
    let mut bundle = [&b"__CLANG_OFFLOAD_BUNDLE__"[..], &3u64.to_le_bytes()].concat();
    let mut offset = bundle.len() + 3 * 27;
    for file in &files {
        bundle.extend([offset, file.len(), 3].map(|number| (number as u64).to_le_bytes()).concat());
        bundle.extend(b"hip");
        offset += file.len();
    }
    bundle.extend(files.concat());
    assert_eq!(CodeObject::parse(&bundle, None).unwrap().arch, Arch::Gfx1030);
    let state = &CodeObject::parse(&bundle, Some(Arch::Gfx1013)).unwrap().kernels[0].state;
    assert_eq!((state.arch, state.wave_size), (Arch::Gfx1013, WaveSize::Wave64));
}

#[test]
fn a_damaged_code_object_never_panics() {
    let Some(mut bytes) = build("-mcpu=gfx1030") else { return };
    let mut refused = 0;
    for index in (0..bytes.len()).step_by(3) {
        bytes[index] ^= 0xf1;
        let launched = CodeObject::parse(&bytes, None)
            .and_then(|object| object.launch(object.kernel("scale")?, Launch::new([1; 3], [1; 3], arguments())));
        refused += usize::from(launched.is_err());
        bytes[index] ^= 0xf1;
    }
    assert!(refused > 100);
}
