//! The loader: segments, dynamic relocations and the metadata note.

use std::collections::HashMap;

use object::read::elf::{ElfFile64, ProgramHeader};
use object::{LittleEndian, Object, ObjectKind, ObjectSegment, ObjectSymbol, ObjectSymbolTable};
use object::{RelocationFlags, RelocationTarget};
use wavelift_isa::Arch;

use super::kernel::{Kernel, Metadata};
use super::{CodeObject, LOAD_ADDRESS, malformed, span};
use crate::{Error, limits};

pub(super) const MAGIC: &[u8] = b"\x7fELF";

type Elf<'a> = ElfFile64<'a, LittleEndian>;

/// The profile, from the ELF header.
pub(super) fn arch(bytes: &[u8]) -> Result<Arch, Error> {
    const EM_AMDGPU: [u8; 2] = [224, 0];
    let header = bytes.first_chunk::<64>().filter(|header| header.starts_with(MAGIC) && header[18..20] == EM_AMDGPU);
    let header = header.ok_or_else(|| malformed("it is not an AMDGPU ELF file"))?;
    let other = match header[48] {
        // gfx1030 to gfx1036, and gfx10-3-generic.
        0x36..=0x39 | 0x3d | 0x3e | 0x45 | 0x53 => return Ok(Arch::Gfx1030),
        // gfx1013, and its subsets gfx1010 and gfx10-1-generic.
        0x42 | 0x33 | 0x52 => return Ok(Arch::Gfx1013),
        0x20..=0x2b | 0x3a..=0x3c => "GCN (gfx6 to gfx8)".to_owned(),
        0x2c..=0x32 | 0x3f | 0x4c | 0x4f | 0x51 | 0x5f => "Vega or CDNA (gfx9)".to_owned(),
        0x34 | 0x35 => "RDNA1 (gfx1011 or gfx1012)".to_owned(),
        0x41 | 0x43 | 0x44 | 0x46 | 0x47 | 0x4a | 0x54 | 0x55 | 0x58 => "RDNA3 (gfx11)".to_owned(),
        0x48 | 0x4e | 0x59 => "RDNA4 (gfx12)".to_owned(),
        machine => format!("EF_AMDGPU_MACH {machine:#x}"),
    };
    Err(Error::Arch(other))
}

pub(super) fn load(bytes: &[u8]) -> Result<CodeObject, Error> {
    const ELFOSABI_AMDGPU_HSA: u8 = 64;
    let arch = arch(bytes)?;
    if bytes[7] != ELFOSABI_AMDGPU_HSA {
        return Err(malformed("it is not built for the target amdgcn-amd-amdhsa"));
    }
    let version = u32::from(bytes[8]) + 2;
    if !(4..=6).contains(&version) {
        return Err(malformed(format!("it has version {version}, and versions 4 to 6 are supported")));
    }
    let elf = Elf::parse(bytes)?;
    if elf.kind() != ObjectKind::Dynamic {
        return Err(malformed("it is not linked: build it without -c, or link it with `ld.lld -shared`"));
    }
    let mut image = image(&elf)?;
    relocate(&elf, &mut image)?;
    let defined = elf.dynamic_symbols().filter(|symbol| !symbol.is_undefined());
    let symbols: HashMap<_, _> = defined.filter_map(|symbol| Some((symbol.name().ok()?, symbol.address()))).collect();
    let kernels = metadata(&elf)?.kernels.into_iter().map(|entry| {
        let missing = || malformed(format!("the kernel descriptor {:?} is missing", entry.symbol));
        let offset = *symbols.get(entry.symbol.as_str()).ok_or_else(missing)?;
        let descriptor = image.get(span(offset, 64)).and_then(<[u8]>::first_chunk).ok_or_else(missing)?;
        Kernel::new(arch, entry, LOAD_ADDRESS + offset, descriptor)
    });
    Ok(CodeObject { arch, kernels: kernels.collect::<Result<_, _>>()?, image })
}

fn image(elf: &Elf<'_>) -> Result<Vec<u8>, Error> {
    let mut image = Vec::new();
    for segment in elf.segments() {
        let (end, data) = (segment.address().saturating_add(segment.size()), segment.data()?);
        limits::check("the code object's loaded size", end, limits::CODE_OBJECT_BYTES)?;
        if segment.address() < image.len() as u64 || data.len() as u64 > segment.size() {
            return Err(malformed("its segments overlap"));
        }
        image.resize(segment.address() as usize, 0);
        image.extend_from_slice(data);
        image.resize(end as usize, 0);
    }
    Ok(image)
}

fn relocate(elf: &Elf<'_>, image: &mut [u8]) -> Result<(), Error> {
    for (offset, relocation) in elf.dynamic_relocations().into_iter().flatten() {
        let RelocationFlags::Elf { r_type } = relocation.flags() else { continue };
        let symbol = match (relocation.target(), elf.dynamic_symbol_table()) {
            (RelocationTarget::Symbol(index), Some(table)) => Some(table.symbol_by_index(index)?),
            _ => None,
        };
        let base = match symbol {
            Some(symbol) if symbol.is_undefined() && symbol.is_weak() => 0,
            Some(symbol) if symbol.is_undefined() => {
                return Err(malformed(format!("the symbol {:?} is not defined", symbol.name()?)));
            }
            _ => LOAD_ADDRESS.wrapping_add(symbol.map_or(0, |symbol| symbol.address())),
        };
        let value = base.wrapping_add_signed(relocation.addend());
        let relative = value.wrapping_sub(LOAD_ADDRESS).wrapping_sub(offset);
        // R_AMDGPU_NONE, ABS32_LO and ABS32, ABS32_HI, ABS64 and RELATIVE64, REL32, REL64.
        let (value, size) = match r_type.0 {
            0 => continue,
            1 | 6 => (value, 4),
            2 => (value >> 32, 4),
            3 | 13 => (value, 8),
            4 => (relative, 4),
            5 => (relative, 8),
            other => return Err(malformed(format!("relocations of type {other} are not supported"))),
        };
        let place = image.get_mut(span(offset, size)).ok_or_else(|| malformed("a relocation is outside the image"))?;
        place.copy_from_slice(&value.to_le_bytes()[..size as usize]);
    }
    Ok(())
}

/// The kernels of all notes: a code object that was linked from several has one for each.
fn metadata(elf: &Elf<'_>) -> Result<Metadata, Error> {
    const NT_AMDGPU_METADATA: u32 = 32;
    let mut all = Metadata::default();
    let notes = elf.elf_program_headers().iter().find_map(|header| header.notes(LittleEndian, elf.data()).transpose());
    for note in notes.ok_or_else(|| malformed("it has no metadata note"))?? {
        let note = note?;
        if note.name() == b"AMDGPU" && note.n_type(LittleEndian).0 == NT_AMDGPU_METADATA {
            let mut reader = rmp_serde::Deserializer::from_read_ref(note.desc());
            reader.set_max_depth(32);
            let part: Metadata = serde::Deserialize::deserialize(&mut reader)
                .map_err(|error| malformed(format!("metadata: {error}")))?;
            all.kernels.extend(part.kernels);
        }
    }
    Ok(all)
}
