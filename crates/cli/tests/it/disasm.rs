use wavelift::{Arch, WaveSize};
use wavelift_tests::{assemble, bytes};

use crate::shell::{END, Shell, has};

#[test]
fn the_examples_code_is_its_source_and_assembles_back_from_its_listing() {
    let shell = Shell::new();
    let code = include_bytes!("../../../../examples/hello/code.bin");
    shell.write("raw.bin", code);
    let listing = shell.exits(0, "disasm raw.bin --wave 64").out;
    for text in [&listing, include_str!("../../../../examples/hello/shader.s")] {
        let Some(again) = assemble(text, Arch::Gfx1030, WaveSize::Wave64) else { return };
        assert_eq!(again, code);
    }
}

#[test]
fn the_domes_code_is_its_source() {
    let source = include_str!("../../../../examples/dome/shader.s");
    let Some(code) = assemble(source, Arch::Gfx1030, WaveSize::Wave64) else { return };
    assert_eq!(code, include_bytes!("../../../../examples/dome/code.bin"));
}

#[test]
fn words_that_are_no_instruction_and_odd_bytes_assemble_back_too() {
    let shell = Shell::new();
    let code = [bytes(&[u32::MAX, END, 0xe030_0000]), vec![1, 2]].concat();
    shell.write("raw.bin", &code);
    let Some(again) = assemble(&shell.exits(0, "disasm raw.bin").out, Arch::Gfx1030, WaveSize::Wave32) else { return };
    assert_eq!(again, code);
}

#[test]
fn the_profile_decides_what_a_word_means() {
    let shell = Shell::new();
    shell.write("raw.bin", bytes(&[0x0c00_0501]));
    has(&shell.exits(0, "disasm raw.bin").out, &["v_fmac_legacy_f32"]);
    has(&shell.exits(0, "disasm raw.bin --arch gfx1013").out, &["v_mac_legacy_f32"]);
}

#[test]
fn lists_captures_and_code_objects() {
    let shell = Shell::new();
    has(&shell.exits(0, "disasm hello").out, &["wave64, entry 0x10000", "buffer_load_ubyte", "s_endpgm"]);
    let Some(()) = shell.code_object() else { return };
    has(&shell.exits(0, "disasm kernels.hsaco").out, &["; scale", "global_store_dword", "; idle", "s_endpgm"]);
}
