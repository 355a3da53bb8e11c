//! AMDGPU code objects, versions 4 to 6: what clang builds from HIP and OpenCL.
//!
//! The layouts are those of LLVM's "User Guide for AMDGPU Backend".

mod bundle;
mod elf;
mod kernel;
mod launch;

use std::path::Path;

use wavelift_isa::Arch;

use crate::{Error, limits, read_file};
pub use kernel::{DEFAULT_STACK_BYTES, Kernel, Parameter, ParameterKind};
pub use launch::{Argument, Launch};

/// Where the image is loaded.
pub const LOAD_ADDRESS: u64 = 0x1_0000_0000;

/// A code object, loaded and relocated.
#[derive(Clone, Debug)]
pub struct CodeObject {
    /// The instruction set.
    pub arch: Arch,
    /// The segments as they lie in memory from [`LOAD_ADDRESS`].
    pub image: Vec<u8>,
    /// The kernels, in the order of the metadata.
    pub kernels: Vec<Kernel>,
}

impl CodeObject {
    /// Whether a file that starts with `bytes` is an ELF file or an offload bundle.
    pub fn is_code_object(bytes: &[u8]) -> bool {
        [elf::MAGIC, bundle::MAGIC, bundle::COMPRESSED_MAGIC].iter().any(|magic| bytes.starts_with(magic))
    }

    /// Reads a file as [`Self::parse`] does.
    pub fn load(path: &Path, prefer: Option<Arch>) -> Result<Self, Error> {
        Self::parse(&read_file(path, limits::CODE_OBJECT_BYTES)?, prefer)
    }

    /// Loads an ELF code object, or one from a clang offload bundle: that for `prefer`, else the first for RDNA2.
    pub fn parse(bytes: &[u8], prefer: Option<Arch>) -> Result<Self, Error> {
        elf::load(bundle::choose(bytes, prefer)?)
    }

    /// The kernel called `name`.
    pub fn kernel(&self, name: &str) -> Result<&Kernel, Error> {
        self.kernels.iter().find(|kernel| kernel.name == name).ok_or_else(|| Error::NoKernel {
            name: name.to_owned(),
            known: self.kernels.iter().map(|kernel| kernel.name.clone()).collect(),
        })
    }
}

fn malformed(problem: impl Into<String>) -> Error {
    Error::CodeObject(problem.into())
}

/// The range of `size` bytes at `offset`. One that overflows lies outside every slice.
fn span(offset: u64, size: u64) -> std::ops::Range<usize> {
    let index = |value| usize::try_from(value).unwrap_or(usize::MAX);
    index(offset)..index(offset.saturating_add(size))
}
