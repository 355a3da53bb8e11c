//! The corpus's compute sources give the same results with and without instrumenting. `native.json` gives their bindings.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::Value;
use wavelift_capture::Capture;
use wavelift_isa::descriptor::{ImageDescriptor, ImageType, SamplerDescriptor};
use wavelift_isa::format::Format;
use wavelift_run::vulkan::vk::{self, DescriptorType as Kind};
use wavelift_run::vulkan::{
    Binding, Buffer, BufferView, Descriptor, Device, Image, ImageUse, ImageView, SamplerUse, ShaderCode,
};
use wavelift_trace::{Options, Request, instrument};

use crate::instrumented::trace_buffer;
use crate::vulkan::{open, words};

const OPTIONS: Options = Options { set: 0, binding: 40, results: false };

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

fn json(case: &Path, name: &str) -> Value {
    serde_json::from_slice(&fs::read(case.join(name)).unwrap()).unwrap()
}

/// Equal, or within the case's own tolerance for floats: a driver may reorder arithmetic that is not `precise`, and
/// does so differently when intermediate values are recorded.
fn agree(rule: Option<&Value>, a: u32, b: u32) -> bool {
    let [x, y] = [a, b].map(|bits| f64::from(f32::from_bits(bits)));
    let close = |rule: &Value| (x - y).abs() <= rule["abs"].as_f64().unwrap() + rule["rel"].as_f64().unwrap() * x.abs();
    a == b || rule.filter(|rule| rule["compare"] == "f32").is_some_and(close)
}

fn check(device: &Device, case: &Path, native: &Value) {
    let memory = Capture::load(&case.join("capture.json")).unwrap().memory;
    let read = |region: &str| &memory.region(region).unwrap().bytes;
    let [listed, pointers] = ["bindings", "pointers"].map(|key| native[key].as_array().unwrap());
    let regions = listed.iter().chain(pointers).filter_map(|item| item["region"].as_str());
    let mut buffers = BTreeMap::new();
    regions.for_each(|name| _ = buffers.entry(name).or_insert_with(|| device.buffer(read(name)).unwrap()));
    let sampler = device.sampler(&SamplerDescriptor::default().to_vulkan(), SamplerUse::default()).unwrap();
    let records = trace_buffer(device, Request::thread([1, 0, 0]), 1 << 16);

    let run = |module: &[u32]| {
        buffers.iter().for_each(|(name, buffer)| buffer.write(0, read(name)).unwrap());
        let push = link(native, &buffers);
        let buffer = |binding: &Value| buffers.get(binding["region"].as_str()?);
        let images: Vec<_> =
            listed.iter().map(|b| b.get("view").map(|_| image(device, b, read(text(&b["region"]))))).collect();
        let views: Vec<_> = listed.iter().zip(&images).map(|(b, image)| view(b, image.as_ref(), buffer(b))).collect();
        let whole = Descriptor::Buffer(&records, 0, records.size());
        let mut bindings = vec![Binding::new(OPTIONS.set, OPTIONS.binding, Kind::STORAGE_BUFFER, whole)];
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
        let arguments = device.arguments(&bindings, &push).unwrap();
        arguments
            .compute_pipeline(&ShaderCode::compute(module))
            .unwrap()
            .dispatch(triple(&native["dispatch"]))
            .unwrap();
        let images = listed
            .iter()
            .zip(&images)
            .filter_map(|(item, image)| Some((item["region"].as_str()?, image.as_ref()?.read().unwrap())));
        buffers.iter().map(|(&name, buffer)| (name, buffer.read().unwrap())).chain(images).collect::<Vec<_>>()
    };
    let source = words(&fs::read(case.join(text(&native["spirv"]))).unwrap());
    let traced = instrument(&source, &OPTIONS).unwrap();
    let expect = json(case, "expect.json");
    for ((region, plain), (_, instrumented)) in run(&source).iter().zip(run(&traced.words)) {
        let rule = expect["outputs"].as_array().unwrap().iter().find(|output| output["name"] == *region);
        let mut pairs = words(plain).into_iter().zip(words(&instrumented));
        assert_eq!(pairs.find(|&(a, b)| !agree(rule, a, b)), None, "{region} of {}", case.display());
    }
    let trace = traced.map.decode(&words(&records.read().unwrap())).unwrap();
    assert!(trace.matches == 1 && trace.steps.len() > 2, "{}: {trace}", case.display());
}

#[test]
fn compute_sources_give_unchanged_results() {
    let Some(corpus) = std::env::var_os("WAVELIFT_CORPUS") else {
        return eprintln!("skipped compute_sources_give_unchanged_results: WAVELIFT_CORPUS is not set");
    };
    let Some(device) = open() else { return };
    let mut seen = std::collections::HashSet::new();
    for case in Path::new(&corpus).join("aco-compute").read_dir().unwrap() {
        let case = case.unwrap().path();
        // The two wave sizes of a case mostly share their source.
        if seen.insert(fs::read(case.join("source.spv")).unwrap()) {
            check(&device, &case, &json(&case, "native.json"));
        }
    }
    assert!(!seen.is_empty());
}
