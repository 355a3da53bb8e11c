//! The C ABI, called as C would.
#![allow(unsafe_code, reason = "this is the C ABI")]

use std::ffi::{CStr, CString, c_void};
use std::mem::{MaybeUninit, zeroed};
use std::path::Path;
use std::ptr::{null, null_mut};

use wavelift::GuestMemory;
use wavelift_c::*;
use wavelift_capture::{Capture, Memory, Region, Work};
use wavelift_tests::{Dispatch, Engine};

#[test]
fn the_header_is_current() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut config = cbindgen::Config::from_file(folder.join("cbindgen.toml")).unwrap();
    config.header = Some(include_str!("../../preamble.h").trim_end().to_owned());
    let bindings = cbindgen::Builder::new().with_config(config).with_src(folder.join("src/lib.rs")).generate().unwrap();
    assert!(
        !bindings.write_to_file(folder.join("include/wavelift.h")),
        "include/wavelift.h was out of date, and has been rewritten"
    );
}

unsafe extern "C" fn read(context: *mut c_void, address: u64, words: *mut u32, count: usize) -> usize {
    unsafe { (*context.cast::<Memory>()).read(address, std::slice::from_raw_parts_mut(words, count)) }
}

fn describe(capture: &Capture) -> (WaveliftDraw, WaveliftState) {
    let shader = capture.work.shaders()[0];
    let draw = WaveliftDraw {
        size: size_of::<WaveliftDraw>(),
        entry: shader.address,
        user_sgprs: shader.user_sgprs.as_ptr(),
        user_sgpr_count: shader.user_sgprs.len(),
        read: Some(read),
        context: (&raw const capture.memory).cast_mut().cast(),
    };
    (draw, (&shader.state).into())
}

fn failure(error: *mut WaveliftError) -> Option<(WaveliftErrorKind, u64, String)> {
    let error = (!error.is_null()).then(|| unsafe { Box::from_raw(error) })?;
    let message = unsafe { CStr::from_ptr(wavelift_error_message(&error)) }.to_str().unwrap().to_owned();
    Some((wavelift_error_kind(&error), wavelift_error_address(&error), message))
}

fn translate(draw: *const WaveliftDraw, state: *const WaveliftState) -> Option<(WaveliftErrorKind, u64, String)> {
    let mut shader = MaybeUninit::uninit();
    let failure = failure(unsafe {
        wavelift_translate(Some(&mut wavelift_compiler_new(None)), draw, state, null(), Some(&mut shader))
    });
    let shader = unsafe { shader.assume_init() };
    assert_eq!(shader.is_null(), failure.is_some());
    wavelift_shader_free(failure.is_none().then(|| unsafe { Box::from_raw(shader) }));
    failure
}

fn hello() -> Capture {
    Capture::load(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/hello").as_ref()).unwrap()
}

#[test]
fn an_error_has_its_kind_and_its_guest_address() {
    let capture = Dispatch::new(wavelift::WaveSize::Wave32).capture(wavelift_tests::bytes(&[0xbf80_0000, u32::MAX]));
    let (draw, state) = describe(&capture);
    let (kind, address, message) = translate(&draw, &state).unwrap();
    assert_eq!((kind, address), (WaveliftErrorKind::Shader, draw.entry + 4));
    assert!(message.contains("ffffffff"), "{message}");
    assert_eq!(translate(&draw, null()).unwrap().2, "state is NULL");
    assert_eq!(translate(&draw, &WaveliftState { wave_size: 48, ..state }).unwrap().2, "wave_size cannot be 48");
    assert_eq!(translate(&draw, &WaveliftState { size: 0, ..state }).unwrap().0, WaveliftErrorKind::Argument);
}

#[test]
fn a_struct_may_be_shorter_or_longer() {
    #[repr(C)]
    struct Later(WaveliftState, u64);
    let capture = hello();
    let (draw, state) = describe(&capture);
    assert_eq!(translate(&draw, &WaveliftState { size: std::mem::offset_of!(WaveliftState, ngg), ..state }), None);
    let later = |field| Later(WaveliftState { size: size_of::<Later>(), ..state }, field);
    assert_eq!(translate(&draw, std::ptr::from_ref(&later(0)).cast()), None);
    assert!(
        translate(&draw, std::ptr::from_ref(&later(1)).cast()).unwrap().2.contains("this version of wavelift lacks")
    );

    let registers =
        WaveliftRegisters { size: size_of::<WaveliftRegisters>(), compute_num_thread: [8, 4, 2], ..Default::default() };
    let mut short = WaveliftState { size: std::mem::offset_of!(WaveliftState, ngg), ngg: 77, ..state };
    assert_eq!(failure(unsafe { wavelift_state_from_registers(&registers, &mut short) }), None);
    assert_eq!((short.workgroup_size, short.ngg), ([8, 4, 2], 77));
}

#[test]
fn misses_go_to_the_handler_and_into_the_tables() {
    unsafe extern "C" fn page(_: *mut c_void, address: u64) -> u64 {
        address + 0x7000_0000
    }
    let (mut tables, mut report) = (wavelift_tables_new(), vec![0; wavelift::MissReport::WORDS]);
    report[3] = 1;
    let handler = WaveliftMissHandler {
        size: size_of::<WaveliftMissHandler>(),
        page: Some(page),
        descriptor: None,
        context: null_mut(),
    };
    assert_eq!(
        failure(unsafe { wavelift_tables_handle_misses(Some(&mut tables), report.as_ptr(), report.len(), &handler) }),
        None
    );
    let (mut wanted, mut count) = (wavelift::PageTable::default(), MaybeUninit::uninit());
    wanted.map(0xc000, WAVELIFT_PAGE_BYTES, 0x7000_c000).unwrap();
    assert!(
        unsafe { std::slice::from_raw_parts(wavelift_tables_pages(&tables, &mut count), count.assume_init()) }
            == wanted.words()
    );
}

/// The capture that the C ABI writes of a dispatch.
fn written(capture: &Capture) -> Capture {
    let (Work::Dispatch { groups, .. }, (draw, state)) = (&capture.work, describe(capture)) else {
        panic!("it is a draw")
    };
    let work = WaveliftWork {
        size: size_of::<WaveliftWork>(),
        draw: &draw,
        state: &state,
        groups: *groups,
        ..unsafe { zeroed() }
    };
    let folder = tempfile::tempdir().unwrap();
    let name = CString::new(folder.path().to_str().unwrap()).unwrap();
    assert_eq!(failure(unsafe { wavelift_write_capture(&work, name.as_ptr()) }), None);
    Capture::load(folder.path()).unwrap()
}

#[test]
fn a_capture_has_the_pages_that_pointers_lead_to_and_no_others() {
    let mut dispatch = Dispatch::new(wavelift::WaveSize::Wave32);
    let heap = dispatch.memory("heap", &(0..1 << 18).collect::<Vec<_>>());
    dispatch.regions.push(Region::new("unrelated", 0x5000, vec![1; 1 << 16]));
    dispatch.pointer("root", &[heap as u32 + 0x8_0000, (heap >> 32) as u32]);
    let text = "v_mov_b32 v1, 0\nglobal_load_dwordx2 v[2:3], v1, s[0:1]\nglobal_load_dword v4, v[2:3], off
                global_store_dword v1, v4, s[0:1]\ns_endpgm";
    let Some(capture) = dispatch.assemble(text) else { return };
    let small = written(&capture);
    assert!(small.memory.regions().iter().map(|region| region.bytes.len()).sum::<usize>() < 20_000);
    let root = capture.memory.region("root").unwrap().address;
    assert_eq!(small.memory.bytes_at(root), capture.memory.bytes_at(root));
    assert_eq!(Engine::Interp.run(&small).unwrap().memory.bytes_at(root)[..4], 0x2_0000u32.to_le_bytes());
}

#[test]
fn a_shader_that_does_not_translate_is_still_captured() {
    let capture = Dispatch::new(wavelift::WaveSize::Wave32).capture(wavelift_tests::bytes(&[0xbf80_0000, u32::MAX]));
    assert_eq!(Engine::Interp.try_run(&written(&capture)), Engine::Interp.try_run(&capture));
}
