//! The files that commands take: a capture or a code object.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::ValueEnum;
use wavelift::{Arch, Host};
use wavelift_capture::code_object::CodeObject;
use wavelift_capture::{Capture, Memory, Shader, Work};

use crate::Usage;

#[derive(Clone, Copy, ValueEnum)]
pub enum Profile {
    Gfx1030,
    Gfx1013,
}

impl From<Profile> for Arch {
    fn from(profile: Profile) -> Self {
        match profile {
            Profile::Gfx1030 => Self::Gfx1030,
            Profile::Gfx1013 => Self::Gfx1013,
        }
    }
}

#[derive(clap::Args)]
pub struct Source {
    /// A capture (its folder or its capture.json) or an AMDGPU code object.
    #[arg(value_name = "INPUT")]
    pub path: PathBuf,
    #[command(flatten)]
    pub selection: Selection,
}

/// What to take from an input.
#[derive(Default, clap::Args)]
pub struct Selection {
    /// The instruction set: it replaces a capture's, and picks from an offload bundle.
    #[arg(long)]
    pub arch: Option<Profile>,
    /// Only this kernel of a code object.
    #[arg(long, value_name = "NAME")]
    pub kernel: Option<String>,
}

/// The host to emit for.
#[derive(clap::Args)]
pub struct Target {
    /// The host's subgroup size: a power of two from 4 to 128.
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = subgroup_size)]
    subgroup_size: u32,
}

impl Target {
    pub fn host(&self) -> Host {
        Host { subgroup_size: self.subgroup_size, ..Host::default() }
    }
}

fn subgroup_size(text: &str) -> Result<u32, &'static str> {
    let is_valid = |size: &u32| size.is_power_of_two() && (4..=128).contains(size);
    text.parse().ok().filter(is_valid).ok_or("it must be a power of two from 4 to 128")
}

#[allow(clippy::large_enum_variant, reason = "a command has one")]
pub enum Input {
    /// With the files of its regions.
    Capture(Capture, Vec<PathBuf>),
    CodeObject(CodeObject),
}

/// The shaders of an input, each named by its stage or its kernel, and the memory that they lie in.
pub struct Shaders {
    pub memory: Memory,
    pub named: Vec<(String, Shader)>,
}

/// Whether `path` is a regular file that starts like a code object.
pub fn is_code_object(path: &Path) -> bool {
    let mut start = Vec::new();
    path.is_file()
        && File::open(path).and_then(|file| file.take(64).read_to_end(&mut start)).is_ok()
        && CodeObject::is_code_object(&start)
}

impl Source {
    pub fn load(&self) -> Result<Input> {
        self.selection.load(&self.path)
    }

    pub fn shaders(&self) -> Result<Shaders> {
        self.selection.shaders(&self.path)
    }
}

impl Selection {
    fn load(&self, path: &Path) -> Result<Input> {
        let arch = self.arch.map(Arch::from);
        if is_code_object(path) {
            return Ok(Input::CodeObject(CodeObject::load(path, arch)?));
        }
        let (mut capture, files) = Capture::load_with_files(path)?;
        if self.kernel.is_some() {
            bail!(Usage(format!("--kernel needs a code object, and {} is a capture", path.display())));
        }
        match (&mut capture.work, arch) {
            (Work::Dispatch { shader, .. }, Some(arch)) => shader.state.arch = arch,
            (Work::Draw { vertex, pixel, .. }, Some(arch)) => (vertex.state.arch, pixel.state.arch) = (arch, arch),
            (_, None) => {}
        }
        Ok(Input::Capture(capture, files))
    }

    pub fn shaders(&self, path: &Path) -> Result<Shaders> {
        match self.load(path)? {
            Input::Capture(Capture { memory, work }, _) => {
                let named = |shader: &Shader| (shader.state.stage.name().to_owned(), shader.clone());
                Ok(Shaders { memory, named: work.shaders().into_iter().map(named).collect() })
            }
            Input::CodeObject(object) => {
                let kernels = match &self.kernel {
                    Some(name) => std::slice::from_ref(object.kernel(name)?),
                    None if object.kernels.is_empty() => bail!("{} has no kernel", path.display()),
                    None => &object.kernels,
                };
                let named = kernels.iter().map(|kernel| (kernel.name.clone(), kernel.shader())).collect();
                Ok(Shaders { memory: object.memory()?, named })
            }
        }
    }
}
