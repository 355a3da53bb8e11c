//! `capture.json` and the folder around it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use wavelift_isa::memory::ADDRESS_MASK;
use wavelift_isa::state::{ComputeState, PixelState, ShaderState, Stage, VertexState};
use wavelift_isa::{Arch, WaveSize};

use crate::files::{contained, file_size};
use crate::{Capture, Draw, Error, Memory, Region, Shader, Work, limits, read_file, read_text, write_files};

const ARCHES: [(&str, Arch); 2] = [("gfx1030", Arch::Gfx1030), ("gfx1013", Arch::Gfx1013)];

impl Capture {
    /// The file that describes a capture, in its folder.
    pub const FILE_NAME: &str = "capture.json";

    /// Reads a capture, given its folder or its `capture.json`.
    pub fn load(path: &Path) -> Result<Self, Error> {
        Self::load_with_files(path).map(|(capture, _)| capture)
    }

    /// Likewise, with the real paths of its regions' files.
    pub fn load_with_files(path: &Path) -> Result<(Self, Vec<PathBuf>), Error> {
        let path = if path.is_dir() { path.join(Capture::FILE_NAME) } else { path.to_owned() };
        let mut file = parse(&path)?;
        let regions = std::mem::take(&mut file.memory);
        let work = file.work()?;
        work.validate()?;
        let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let (memory, files) = load_regions(&folder.canonicalize().map_err(Error::io(folder))?, regions)?;
        Ok((Self { memory, work }, files))
    }

    /// Writes the capture into `folder`. Zeros at the end of a region take no room.
    pub fn save(&self, folder: &Path) -> Result<(), Error> {
        self.validate()?;
        let mut file = File::from_work(&self.work)?;
        let mut files = Vec::new();
        for region in self.memory.regions() {
            let stored = region.bytes.iter().rposition(|&byte| byte != 0).map(|last| &region.bytes[..=last]);
            let name = stored.map(|_| format!("{}.bin", region.name));
            files.extend(name.clone().zip(stored));
            file.memory.push(RegionEntry {
                name: region.name.clone(),
                address: Address(region.address),
                file: name,
                size: Some(region.bytes.len() as u64),
            });
        }
        let json = serde_json::to_string_pretty(&file);
        let json = json.map_err(|cause| Error::Json { path: folder.join(Capture::FILE_NAME), cause })? + "\n";
        files.push((Capture::FILE_NAME.to_owned(), json.as_bytes()));
        write_files(folder, &files)
    }
}

fn parse(path: &Path) -> Result<File, Error> {
    #[derive(Deserialize)]
    struct Header {
        version: u64,
    }
    let text = read_text(path, limits::JSON_BYTES)?;
    if !text.trim_start().starts_with('{') {
        return Err(Error::NotACapture(path.to_owned()));
    }
    // Another version has other fields, so its number is the better message.
    match serde_json::from_str(&text) {
        Ok(Header { version }) if version != 1 => Err(Error::Version(version)),
        _ => serde_json::from_str(&text).map_err(|cause| Error::Json { path: path.to_owned(), cause }),
    }
}

/// Checks every name and size before it reads any file.
fn load_regions(folder: &Path, entries: Vec<RegionEntry>) -> Result<(Memory, Vec<PathBuf>), Error> {
    limits::check("the number of regions", entries.len() as u64, limits::REGIONS)?;
    let mut total = 0u64;
    let mut sources = Vec::new();
    for entry in &entries {
        let problem = |problem| Error::field(format!("region {:?}", entry.name), problem);
        let path = entry.file.as_ref().map(|name| contained(folder, name)).transpose()?;
        let stored = path.as_deref().map(file_size).transpose()?;
        let size = entry.size.or(stored).ok_or_else(|| problem("it needs a file or a size"))?;
        if stored > Some(size) {
            return Err(problem("its file is longer than its size"));
        }
        total = total.saturating_add(size);
        sources.push((path, size));
    }
    limits::check("the regions' size in bytes", total, limits::MEMORY_BYTES)?;
    let regions = entries.into_iter().zip(&sources).map(|(entry, &(ref path, size))| {
        let mut bytes = path.as_ref().map_or_else(|| Ok(vec![0; size as usize]), |path| read_file(path, size))?;
        bytes.reserve_exact((size as usize).saturating_sub(bytes.len()));
        bytes.resize(size as usize, 0);
        Ok(Region::new(entry.name, entry.address.0, bytes))
    });
    let memory = Memory::new(regions.collect::<Result<_, Error>>()?)?;
    Ok((memory, sources.into_iter().filter_map(|(path, _)| path).collect()))
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: u64,
    arch: String,
    memory: Vec<RegionEntry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    compute: Option<Compute>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dispatch: Option<[u32; 3]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    vertex: Option<Vertex>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pixel: Option<Pixel>,
    #[serde(skip_serializing_if = "Option::is_none")]
    draw: Option<Draw>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct RegionEntry {
    name: String,
    address: Address,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    size: Option<u64>,
}

struct Address(u64);

impl Serialize for Address {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{:#x}", self.0))
    }
}

impl<'de> Deserialize<'de> for Address {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let digits = text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(&text);
        let address = u64::from_str_radix(digits, 16).ok().filter(|&address| address <= ADDRESS_MASK);
        address.map(Self).ok_or_else(|| de::Error::custom(format!("{text:?} is not a hexadecimal address of 48 bits")))
    }
}

pub(crate) fn one() -> u32 {
    1
}

fn yes() -> bool {
    true
}

fn all_ids() -> [bool; 3] {
    [true; 3]
}

fn usual_float_mode() -> u8 {
    0xc0
}

/// A stage's entry: the fields of every shader, then its own. `serde(flatten)` would not name a misspelt field.
macro_rules! shader_entry {
    ($name:ident { $($(#[$attribute:meta])* $field:ident: $type:ty,)* }) => {
        #[derive(Serialize, Deserialize)]
        #[serde(deny_unknown_fields)]
        struct $name {
            address: Address,
            wave_size: u32,
            #[serde(default)]
            user_sgprs: Vec<u32>,
            #[serde(default = "usual_float_mode")]
            float_mode: u8,
            #[serde(default)]
            ieee_mode: bool,
            #[serde(default = "yes")]
            dx10_clamp: bool,
            #[serde(default)]
            scratch_bytes: u32,
            #[serde(skip_serializing_if = "Option::is_none")]
            shared_vgprs: Option<(u16, u16)>,
            $($(#[$attribute])* $field: $type,)*
        }

        impl $name {
            fn new(Shader { address, state, user_sgprs }: &Shader, $($field: $type),*) -> Self {
                Self {
                    address: Address(*address),
                    wave_size: state.wave_size.lanes(),
                    user_sgprs: user_sgprs.clone(),
                    float_mode: state.float_mode,
                    ieee_mode: state.ieee_mode,
                    dx10_clamp: state.dx10_clamp,
                    scratch_bytes: state.scratch_bytes,
                    shared_vgprs: state.shared_vgprs,
                    $($field,)*
                }
            }

            fn shader(&self, arch: Arch, stage: Stage) -> Result<Shader, Error> {
                let wave_size = match self.wave_size {
                    32 => WaveSize::Wave32,
                    64 => WaveSize::Wave64,
                    _ => return Err(Error::field(format!("{}.wave_size", stage.name()), "a wave has 32 or 64 lanes")),
                };
                let state = ShaderState {
                    arch,
                    user_sgpr_count: self.user_sgprs.len() as u8,
                    float_mode: self.float_mode,
                    ieee_mode: self.ieee_mode,
                    dx10_clamp: self.dx10_clamp,
                    scratch_bytes: self.scratch_bytes,
                    shared_vgprs: self.shared_vgprs,
                    ..ShaderState::new(wave_size, stage)
                };
                Ok(Shader { address: self.address.0, state, user_sgprs: self.user_sgprs.clone() })
            }
        }
    };
}

shader_entry!(Compute {
    workgroup_size: [u16; 3],
    #[serde(default = "all_ids")]
    workgroup_id: [bool; 3],
    #[serde(default)]
    workgroup_info: bool,
    #[serde(default)]
    lds_bytes: u32,
});

shader_entry!(Vertex {
    #[serde(default)]
    ngg: bool,
    #[serde(default)]
    vs_out_cntl: u32,
});

shader_entry!(Pixel {
    input_ena: u32,
    input_addr: Option<u32>,
    #[serde(default)]
    input_cntl: Vec<u32>,
    col_format: u32,
    #[serde(default)]
    z_format: u32,
    #[serde(default = "yes")]
    front_face_all_bits: bool,
});

impl File {
    fn work(self) -> Result<Work, Error> {
        let known = ARCHES.iter().find(|(name, _)| name.eq_ignore_ascii_case(&self.arch));
        let arch = known.ok_or(Error::Arch(self.arch))?.1;
        match (self.compute, self.dispatch, self.vertex, self.pixel, self.draw) {
            (Some(compute), Some(groups), None, None, None) => {
                let Compute { workgroup_size: size, workgroup_id, workgroup_info, lds_bytes, .. } = compute;
                let state = ComputeState { workgroup_id, workgroup_info, lds_bytes, ..ComputeState::new(size) };
                Ok(Work::Dispatch { shader: compute.shader(arch, Stage::Compute(state))?, groups })
            }
            (None, None, Some(vertex), Some(pixel), Some(draw)) => {
                let vertex_state = VertexState { ngg: vertex.ngg, vs_out_cntl: vertex.vs_out_cntl };
                let pixel_state = PixelState {
                    input_ena: pixel.input_ena,
                    input_addr: pixel.input_addr.unwrap_or(pixel.input_ena),
                    input_cntl: pixel.input_cntl.clone(),
                    col_format: pixel.col_format,
                    z_format: pixel.z_format,
                    front_face_all_bits: pixel.front_face_all_bits,
                };
                Ok(Work::Draw {
                    vertex: vertex.shader(arch, Stage::Vertex(vertex_state))?,
                    pixel: pixel.shader(arch, Stage::Pixel(pixel_state))?,
                    draw,
                })
            }
            _ => Err(Error::field(
                Capture::FILE_NAME,
                "it needs `compute` and `dispatch`, or `vertex`, `pixel` and `draw`",
            )),
        }
    }

    fn from_work(work: &Work) -> Result<Self, Error> {
        let mut file = Self { version: 1, ..Self::default() };
        for shader in work.shaders() {
            file.arch = ARCHES.iter().filter(|(_, arch)| *arch == shader.state.arch).map(|(name, _)| *name).collect();
            match &shader.state.stage {
                Stage::Compute(state) => {
                    let size = state.workgroup_size.ok_or(Error::field("compute", "it needs a workgroup size"))?;
                    let ComputeState { workgroup_id, workgroup_info, lds_bytes, .. } = *state;
                    file.compute = Some(Compute::new(shader, size, workgroup_id, workgroup_info, lds_bytes));
                }
                Stage::Vertex(state) => file.vertex = Some(Vertex::new(shader, state.ngg, state.vs_out_cntl)),
                Stage::Pixel(state) => {
                    file.pixel = Some(Pixel::new(
                        shader,
                        state.input_ena,
                        Some(state.input_addr),
                        state.input_cntl.clone(),
                        state.col_format,
                        state.z_format,
                        state.front_face_all_bits,
                    ));
                }
            }
        }
        match *work {
            Work::Dispatch { groups, .. } => file.dispatch = Some(groups),
            Work::Draw { draw, .. } => file.draw = Some(draw),
        }
        Ok(file)
    }
}
