//! The options that launch a kernel of a code object.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Result, bail};
use half::f16;
use wavelift_capture::code_object::{self, Argument, DEFAULT_STACK_BYTES};
use wavelift_capture::{Capture, Error, limits, read_file};

use crate::Usage;
use crate::input::Input;

#[derive(clap::Args)]
#[command(next_help_heading = "Launching a kernel")]
pub struct Launch {
    /// The lanes of the whole grid, as X[,Y[,Z]].
    #[arg(long, value_name = "SIZE", value_parser = extents)]
    grid: Option<Extents>,
    /// The lanes of a workgroup. Without this: the kernel's required size, or the largest that divides the grid.
    #[arg(long, value_name = "SIZE", value_parser = extents, requires = "grid", visible_alias = "block")]
    workgroup: Option<Extents>,
    /// The next argument: TYPE:VALUES, local:BYTES or null; or a buffer, NAME=TYPE:VALUES, NAME=zeros:BYTES or
    /// NAME=file:PATH. TYPE is u8..u64, i8..i64, f16, f32 or f64.
    #[arg(long = "arg", value_name = "ARG", value_parser = argument, requires = "grid")]
    arguments: Vec<Given>,
    /// Shared memory after the kernel's own, for HIP's `extern __shared__`.
    #[arg(long, value_name = "BYTES", default_value_t = 0, requires = "grid")]
    shared: u32,
    /// Private memory a lane, for a kernel that recurses or calls through a pointer.
    #[arg(long, value_name = "BYTES", default_value_t = DEFAULT_STACK_BYTES, requires = "grid")]
    stack: u32,
}

#[derive(Clone, Copy)]
struct Extents {
    sizes: [u32; 3],
    dimensions: u16,
}

fn extents(text: &str) -> Result<Extents, &'static str> {
    let given: Option<Vec<u32>> = text.split([',', 'x']).map(|size| size.trim().parse().ok()).collect();
    let given = given.filter(|given| given.len() <= 3 && !given.contains(&0));
    let given = given.ok_or("it must be one to three numbers above 0, such as 64,4")?;
    let sizes = std::array::from_fn(|axis| given.get(axis).copied().unwrap_or(1));
    Ok(Extents { sizes, dimensions: given.len() as u16 })
}

/// An argument as the command line gives it.
#[derive(Clone)]
enum Given {
    Ready(Argument),
    Zeros { name: String, size: u64 },
    File { name: String, path: PathBuf },
}

fn argument(text: &str) -> Result<Given, String> {
    if text == "null" {
        return Ok(Given::Ready(Argument::Value(vec![0; 8])));
    }
    let (head, rest) =
        text.split_once(':').ok_or("it must be like u32:7, local:256, out=zeros:1024 or in=file:a.bin")?;
    let size = || rest.parse::<u32>().map_err(|error| format!("{rest:?} is not a size: {error}"));
    Ok(match head.split_once('=').map(|(name, kind)| (name.to_owned(), kind)) {
        Some((name, "zeros")) => Given::Zeros { name, size: size()?.into() },
        Some((name, "file")) => Given::File { name, path: rest.into() },
        Some((name, ty)) => Given::Ready(Argument::Buffer { name, bytes: values(ty, rest)? }),
        None if matches!(head, "zeros" | "file") => return Err(format!("a buffer needs a name, as in data={text}")),
        None if head == "local" => Given::Ready(Argument::Local(size()?)),
        None => Given::Ready(Argument::Value(values(head, rest)?)),
    })
}

/// The little-endian bytes of a list of numbers.
fn values(ty: &str, list: &str) -> Result<Vec<u8>, String> {
    fn integer<T: TryFrom<i128>>(text: &str) -> Option<T> {
        let digits = text.strip_prefix("0x").or(text.strip_prefix("0X"));
        digits.map_or(text.parse(), |digits| i128::from_str_radix(digits, 16)).ok()?.try_into().ok()
    }
    let mut bytes = Vec::new();
    for text in list.split(',').map(str::trim) {
        let read = match ty {
            "u8" => integer(text).map(|number: u8| bytes.extend(number.to_le_bytes())),
            "i8" => integer(text).map(|number: i8| bytes.extend(number.to_le_bytes())),
            "u16" => integer(text).map(|number: u16| bytes.extend(number.to_le_bytes())),
            "i16" => integer(text).map(|number: i16| bytes.extend(number.to_le_bytes())),
            "u32" => integer(text).map(|number: u32| bytes.extend(number.to_le_bytes())),
            "i32" => integer(text).map(|number: i32| bytes.extend(number.to_le_bytes())),
            "u64" => integer(text).map(|number: u64| bytes.extend(number.to_le_bytes())),
            "i64" => integer(text).map(|number: i64| bytes.extend(number.to_le_bytes())),
            "f16" => text.parse().ok().map(|number: f16| bytes.extend(number.to_le_bytes())),
            "f32" => text.parse().ok().map(|number: f32| bytes.extend(number.to_le_bytes())),
            "f64" => text.parse().ok().map(|number: f64| bytes.extend(number.to_le_bytes())),
            _ => return Err(format!("{ty:?} is not a type: use u8..u64, i8..i64, f16, f32 or f64")),
        };
        read.ok_or_else(|| format!("{text:?} is not a value of {ty}"))?;
    }
    Ok(bytes)
}

impl Launch {
    /// The capture to run.
    pub fn capture(&self, input: Input, kernel: Option<&str>) -> Result<Capture> {
        let (object, grid) = match (input, self.grid) {
            (Input::Capture(capture, _), None) => return Ok(capture),
            (Input::Capture(..), Some(_)) => bail!(Usage("--grid needs a code object: a capture has its own".into())),
            (Input::CodeObject(_), None) => bail!(Usage("running a code object needs --grid".into())),
            (Input::CodeObject(object), Some(grid)) => (object, grid),
        };
        let kernel = match (kernel, &object.kernels[..]) {
            (Some(name), _) => object.kernel(name)?,
            (None, [only]) => only,
            (None, kernels) => {
                let names: Vec<_> = kernels.iter().map(|kernel| &kernel.name).collect();
                bail!(Usage(format!("choose one of {names:?} with --kernel")))
            }
        };
        let size = self.workgroup.map_or_else(|| kernel.usual_workgroup(grid.sizes), |given| given.sizes);
        if (0..3).any(|axis| size[axis] > u16::MAX.into() || !grid.sizes[axis].is_multiple_of(size[axis])) {
            bail!(Usage(format!("a grid of {:?} lanes cannot be cut into workgroups of {size:?}", grid.sizes)));
        }
        let groups = std::array::from_fn(|axis| grid.sizes[axis] / size[axis]);
        let launch = code_object::Launch {
            dimensions: grid.dimensions,
            dynamic_lds_bytes: self.shared,
            stack_bytes: self.stack,
            ..code_object::Launch::new(groups, size.map(|extent| extent as u16), self.read_arguments()?)
        };
        object.launch(kernel, launch).map_err(|error| match error {
            Error::Launch { .. } => Usage(error.to_string()).into(),
            error => error.into(),
        })
    }

    /// The real paths of the files that the memory of [`Self::capture`] comes from.
    pub fn files(&self, input: &Input) -> HashSet<PathBuf> {
        let file = |given: &Given| if let Given::File { path, .. } = given { path.canonicalize().ok() } else { None };
        match input {
            Input::Capture(_, files) => files.iter().cloned().collect(),
            Input::CodeObject(_) => self.arguments.iter().filter_map(file).collect(),
        }
    }

    fn read_arguments(&self) -> Result<Vec<Argument>> {
        let mut room = limits::MEMORY_BYTES;
        let read = |given| {
            let (name, bytes) = match given {
                Given::Ready(argument) => return Ok(argument),
                Given::Zeros { size, .. } if size > room => bail!("the buffers exceed {} bytes", limits::MEMORY_BYTES),
                Given::Zeros { name, size } => (name, vec![0; size as usize]),
                Given::File { name, path } => (name, read_file(&path, room)?),
            };
            room = room.saturating_sub(bytes.len() as u64);
            Ok(Argument::Buffer { name, bytes })
        };
        self.arguments.iter().cloned().map(read).collect()
    }
}
