//! Clang offload bundles: a table of offsets, sizes and target names, then a file for each target.

use wavelift_isa::Arch;

use super::{elf, malformed, span};
use crate::Error;

pub(super) const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
pub(super) const COMPRESSED_MAGIC: &[u8] = b"CCOB";

/// The code object to use from a bundle, or `bytes` where they are no bundle.
pub(super) fn choose(bytes: &[u8], prefer: Option<Arch>) -> Result<&[u8], Error> {
    if bytes.starts_with(COMPRESSED_MAGIC) {
        return Err(malformed("the offload bundle is compressed: build it with --no-offload-compress"));
    }
    if !bytes.starts_with(MAGIC) {
        return Ok(bytes);
    }
    let entries = entries(bytes).ok_or_else(|| malformed("the offload bundle is cut short"))?;
    let usable = entries.iter().filter_map(|&(_, file)| Some((elf::arch(file).ok()?, file)));
    usable.min_by_key(|&(arch, _)| Some(arch) != prefer).map(|(_, file)| file).ok_or_else(|| {
        let targets = entries.iter().filter(|(name, _)| !name.starts_with(b"host")).take(64);
        Error::Arch(targets.map(|(name, _)| String::from_utf8_lossy(name)).collect::<Vec<_>>().join(", "))
    })
}

/// Each target's name and file.
fn entries(bytes: &[u8]) -> Option<Vec<(&[u8], &[u8])>> {
    let number = |rest: &mut &[u8]| Some(u64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?));
    let rest = &mut &bytes[MAGIC.len()..];
    (0..number(rest)?)
        .map(|_| {
            let (offset, size, name_size) = (number(rest)?, number(rest)?, number(rest)?);
            Some((rest.split_off(..usize::try_from(name_size).ok()?)?, bytes.get(span(offset, size))?))
        })
        .collect()
}
