//! Runs a corpus case's own `source.spv`, bound as its `native.json` says.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::Value;
use wavelift_capture::{Capture, Memory};
use wavelift_isa::descriptor::{ImageDescriptor, ImageType, SamplerDescriptor};
use wavelift_isa::format::Format;
use wavelift_run::vulkan::vk::{self, DescriptorType as Kind};
use wavelift_run::vulkan::{
    Binding, Buffer, BufferView, Descriptor, Device, Image, ImageUse, ImageView, SamplerUse, ShaderCode,
};

use crate::words;

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn triple(value: &Value) -> [u32; 3] {
    [0, 1, 2].map(|axis| number(&value[axis]) as u32)
}

/// A format that the runner cannot bind is read as a similar one, in both runs alike.
fn format(name: &Value) -> Format {
    let name = text(name).replace("B8G8R8", "R8G8B8").replace("R32G32B32_", "R32G32_");
    let named = |raw| format!("{:?}", vk::Format::from_raw(raw)) == name;
    (0..256).map(Format).find(|format| format.info().is_some_and(|info| named(info.vk_format as i32))).unwrap()
}

fn kind(binding: &Value) -> Kind {
    (0..8).map(Kind::from_raw).find(|kind| format!("{kind:?}").eq_ignore_ascii_case(text(&binding["kind"]))).unwrap()
}

fn image_use(binding: &Value) -> ImageUse {
    if kind(binding) == Kind::STORAGE_IMAGE { ImageUse::STORAGE } else { ImageUse::SAMPLED }
}

fn image<'d>(device: &'d Device, binding: &Value, region: &[u8]) -> Image<'d> {
    let shape = match text(&binding["view"]) {
        "3d" => ImageType::D3,
        "2d_array" => ImageType::D2Array,
        _ => ImageType::D2,
    };
    let format = format(&binding["format"]);
    let descriptor =
        ImageDescriptor::linear(0, format, shape, triple(&binding["extent"]), number(&binding["levels"]) as u32);
    let image = device.image(descriptor, image_use(binding)).unwrap();
    image.write(&region[number(&binding["offset"]) as usize..][..number(&binding["size"]) as usize]).unwrap();
    image
}

enum View<'r> {
    Image(ImageView<'r>),
    Texels(BufferView<'r>),
    None,
}

fn view<'r>(binding: &Value, image: Option<&'r Image>, buffer: Option<&'r Buffer>) -> View<'r> {
    if let Some(image) = image {
        let mut info = image.info();
        [info.base_level, info.level_count] = ["base_level", "level_count"].map(|key| number(&binding[key]) as u32);
        View::Image(image.view(&info, image_use(binding)).unwrap())
    } else if let (Some(buffer), Some(name)) = (buffer, binding.get("format")) {
        let count = number(&binding["size"]) / u64::from(format(name).info().unwrap().bytes);
        View::Texels(
            buffer
                .view(
                    format(name),
                    number(&binding["offset"]),
                    count as u32,
                    kind(binding) == Kind::STORAGE_TEXEL_BUFFER,
                )
                .unwrap(),
        )
    } else {
        View::None
    }
}

/// Writes the device addresses that the case needs, and returns its push constants.
fn link(native: &Value, buffers: &BTreeMap<&str, Buffer>) -> Vec<u32> {
    let digits = text(&native["push_constants"]);
    let mut push: Vec<u8> =
        (0..digits.len() / 2).map(|at| u8::from_str_radix(&digits[2 * at..][..2], 16).unwrap()).collect();
    for pointer in native["pointers"].as_array().unwrap() {
        let address = (buffers[text(&pointer["region"])].address() + number(&pointer["offset"])).to_le_bytes();
        match buffers.get(text(&pointer["in"])) {
            Some(buffer) => buffer.write(number(&pointer["at"]), &address).unwrap(),
            None => push[number(&pointer["at"]) as usize..][..8].copy_from_slice(&address),
        }
    }
    words(&push)
}

/// A compute case with a source.
pub struct Native {
    /// The source's SPIR-V.
    pub source: Vec<u32>,
    description: Value,
    memory: Memory,
}

/// What a run of a source gives.
pub struct NativeRun {
    /// Each region that was bound, by name.
    pub regions: Vec<(String, Vec<u8>)>,
    /// The least time on the device.
    pub time: Option<Duration>,
    /// The driver's time to make the pipeline.
    pub pipeline_time: Duration,
}

impl Native {
    /// Reads the case in a folder.
    pub fn load(case: &Path) -> Self {
        let description: Value = serde_json::from_slice(&fs::read(case.join("native.json")).unwrap()).unwrap();
        let source = words(&fs::read(case.join(text(&description["spirv"]))).unwrap());
        Self { source, description, memory: Capture::load(case).unwrap().memory }
    }

    /// Runs `module`, which is the source or a form of it that also binds `extra`, `repeats` times.
    pub fn run(&self, device: &Device, module: &[u32], extra: &[Binding<'_>], repeats: u32) -> NativeRun {
        let (native, read) = (&self.description, |region: &str| &self.memory.region(region).unwrap().bytes);
        let [listed, pointers] = ["bindings", "pointers"].map(|key| native[key].as_array().unwrap());
        let regions = listed.iter().chain(pointers).filter_map(|item| item["region"].as_str());
        let mut buffers = BTreeMap::new();
        regions.for_each(|name| _ = buffers.entry(name).or_insert_with(|| device.buffer(read(name)).unwrap()));
        let sampler = device.sampler(&SamplerDescriptor::default().to_vulkan(), SamplerUse::default()).unwrap();
        let push = link(native, &buffers);
        let buffer = |binding: &Value| buffers.get(binding["region"].as_str()?);
        let images: Vec<_> =
            listed.iter().map(|b| b.get("view").map(|_| image(device, b, read(text(&b["region"]))))).collect();
        let views: Vec<_> = listed.iter().zip(&images).map(|(b, image)| view(b, image.as_ref(), buffer(b))).collect();
        let mut bindings = extra.to_vec();
        for (item, view) in listed.iter().zip(&views) {
            let descriptor = match (view, buffer(item)) {
                (View::Image(view), _) if kind(item) == Kind::COMBINED_IMAGE_SAMPLER => {
                    Descriptor::Combined(view, &sampler)
                }
                (View::Image(view), _) => Descriptor::Image(view),
                (View::Texels(view), _) => Descriptor::Texels(view),
                (View::None, Some(buffer)) => {
                    Descriptor::Buffer(buffer, number(&item["offset"]), number(&item["size"]))
                }
                (View::None, None) => Descriptor::Sampler(&sampler),
            };
            let [set, binding, element] = ["set", "binding", "element"].map(|key| number(&item[key]) as u32);
            match bindings.last_mut().filter(|_| element != 0) {
                Some(array) => array.descriptors.push(descriptor),
                None => bindings.push(Binding::new(set, binding, kind(item), descriptor)),
            }
        }

        let (arguments, start) = (device.arguments(&bindings, &push).unwrap(), Instant::now());
        let (pipeline, pipeline_time) =
            (arguments.compute_pipeline(&ShaderCode::compute(module)).unwrap(), start.elapsed());
        let time = (0..repeats).filter_map(|_| pipeline.dispatch(triple(&native["dispatch"])).unwrap()).min();
        let images = listed
            .iter()
            .zip(&images)
            .filter_map(|(item, image)| Some((item["region"].as_str()?, image.as_ref()?.read().unwrap())));
        let regions = buffers.iter().map(|(&name, buffer)| (name, buffer.read().unwrap())).chain(images);
        NativeRun { regions: regions.map(|(name, bytes)| (name.to_owned(), bytes)).collect(), time, pipeline_time }
    }
}
