//! The Vulkan wrappers under the validation layer. The device is also the judge of the texture unit and the rasteriser.

use std::process::Command;
use std::time::Duration;

use wavelift_capture::{Draw, Memory, Region, Targets};
use wavelift_isa::descriptor::vulkan::{ImageInfo, SamplerInfo};
use wavelift_isa::descriptor::{ImageDescriptor, ImageType, SamplerDescriptor};
use wavelift_isa::format::{Format, NumericClass, Packing};
use wavelift_run::raster::{Triangle, Vertex};
use wavelift_run::texture::{Lod, Sample, Texel, Texture};
use wavelift_run::vulkan::vk::{DescriptorType as Kind, ShaderStageFlags};
use wavelift_run::vulkan::{Binding, Buffer, Descriptor, Device, Error, ImageUse, Options, SamplerUse, ShaderCode};

fn open_with(timeout: Duration) -> Option<Device> {
    let glslang = Command::new("glslang").arg("--version").output().map_err(|error| format!("glslang: {error}"));
    let options = Options { device: None, validate: true, timeout };
    glslang
        .and_then(|_| Device::open(options).map_err(|error| error.to_string()))
        .inspect_err(|cause| {
            assert!(std::env::var_os("CI").is_none(), "{cause}");
            eprintln!("skipped {}: {cause}", std::thread::current().name().unwrap());
        })
        .ok()
}

pub fn open() -> Option<Device> {
    open_with(Duration::from_secs(60))
}

pub fn glsl(stage: &str, source: &str) -> Vec<u32> {
    let folder = tempfile::tempdir().unwrap();
    let (input, output) = (folder.path().join(format!("shader.{stage}")), folder.path().join("shader.spv"));
    std::fs::write(&input, format!("#version 460\n{source}")).unwrap();
    let run = Command::new("glslang")
        .args(["-g", "--target-env", "vulkan1.3", "-o"])
        .args([&output, &input])
        .output()
        .unwrap();
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stdout));
    words(&std::fs::read(output).unwrap())
}

pub fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

fn noise(length: u64) -> Vec<u8> {
    (1..=length).map(|index| (index.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_pow(3) >> 56) as u8).collect()
}

fn noisy_memory(descriptor: ImageDescriptor) -> Memory {
    Memory::new(vec![Region::new("image", descriptor.base(), noise(descriptor.layout().unwrap().bytes()))]).unwrap()
}

pub fn storage<'r>(set: u32, buffer: &'r Buffer<'r>) -> Binding<'r> {
    Binding::new(set, 0, Kind::STORAGE_BUFFER, Descriptor::Buffer(buffer, 0, buffer.size()))
}

/// A shader that replaces each `vec4 v` of a buffer by `expression`, which can use `image`.
fn mapping(image_type: &str, expression: &str) -> Vec<u32> {
    let declarations =
        format!("layout(binding = 0) buffer B {{ vec4 all[]; }}; layout(binding = 1) uniform {image_type} image;");
    glsl(
        "comp",
        &format!("{declarations} void main() {{ uint i = gl_WorkGroupID.x; vec4 v = all[i]; all[i] = {expression}; }}"),
    )
}

fn map(
    device: &Device,
    shader: &[u32],
    (descriptor, memory): (ImageDescriptor, &Memory),
    sampler: SamplerDescriptor,
    inputs: &[[f32; 4]],
) -> Result<Vec<[u32; 4]>, Error> {
    let image = device.guest_image(descriptor, memory, ImageUse::SAMPLED)?;
    let view = image.view(&image.info(), ImageUse::SAMPLED)?;
    let uses = SamplerUse { compare: false, integer: descriptor.format().class() != NumericClass::Float };
    let sampler = device.sampler(&sampler.to_vulkan(), uses)?;
    let buffer =
        device.buffer(&inputs.as_flattened().iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>())?;
    let texture = Binding::new(0, 1, Kind::COMBINED_IMAGE_SAMPLER, Descriptor::Combined(&view, &sampler));
    let arguments = device.arguments(&[storage(0, &buffer), texture], &[])?;
    arguments.compute_pipeline(&ShaderCode::compute(shader))?.dispatch([inputs.len() as u32, 1, 1])?;
    Ok(words(&buffer.read()?).as_chunks().0.to_vec())
}

fn close(a: [u32; 4], b: [u32; 4], tolerance: f32) -> bool {
    let pairs = a.map(f32::from_bits).into_iter().zip(b.map(f32::from_bits));
    pairs.into_iter().all(|(a, b)| a == b || (a - b).abs() <= tolerance || a.is_nan() && b.is_nan())
}

#[test]
fn a_dispatch_sees_constants_push_constants_and_addresses() {
    let Some(device) = open() else { return };
    let shader = glsl(
        "comp",
        "#extension GL_EXT_buffer_reference : require
        layout(local_size_x = 2) in;
        layout(constant_id = 3) const uint factor = 0;
        layout(buffer_reference) readonly buffer Source { uint values[]; };
        layout(push_constant) uniform Push { Source source; };
        layout(set = 1, binding = 0) buffer Out { uint sums[]; };
        void main() { sums[gl_GlobalInvocationID.x] += source.values[gl_LocalInvocationIndex] * factor; }",
    );
    let (source, out) = (device.buffer(&[2, 0, 0, 0, 3, 0, 0, 0]).unwrap(), device.buffer(&[0; 16]).unwrap());
    out.write(12, &[1]).unwrap();
    let arguments = device.arguments(&[storage(1, &out)], &words(&source.address().to_le_bytes())).unwrap();
    let subgroup_size = Some(device.properties.v11.subgroup_size);
    let code = ShaderCode { constants: &[(3, 10)], subgroup_size, ..ShaderCode::compute(&shader) };
    let pipeline = arguments.compute_pipeline(&code).unwrap();
    assert!(pipeline.dispatch([2, 1, 1]).unwrap().is_some());
    assert_eq!(words(&out.read().unwrap()), [20, 30, 20, 31]);
    assert!(matches!(pipeline.dispatch([1, u32::MAX, 1]), Err(Error::Limit { .. })));
}

#[test]
fn a_validation_message_is_an_error() {
    let Some(device) = open() else { return };
    let buffer = device.buffer(&[]).unwrap();
    let twice = device.arguments(&[storage(0, &buffer), storage(0, &buffer)], &[]);
    assert!(matches!(twice, Err(Error::Validation { .. })));
}

#[test]
fn work_past_the_time_out_is_left_behind() {
    let Some(device) = open_with(Duration::ZERO) else { return };
    let source =
        "layout(binding = 0) buffer B { uint n; }; void main() { for (int i = 0; i < 60000; i++) atomicAdd(n, n); }";
    let buffer = device.buffer(&[]).unwrap();
    let arguments = device.arguments(&[storage(0, &buffer)], &[]).unwrap();
    let pipeline = arguments.compute_pipeline(&ShaderCode::compute(&glsl("comp", source))).unwrap();
    assert!(matches!(pipeline.dispatch([32, 1, 1]), Err(Error::Timeout(_))));
    assert!(matches!(buffer.read(), Err(Error::Timeout(_))));
    device.wait_for_abandoned_work().unwrap();
}

#[test]
fn images_come_back_as_they_went() {
    let Some(device) = open() else { return };
    for (format, kind, extent, levels) in [
        (1, ImageType::D1Array, [7, 1, 3], 3),
        (173, ImageType::Cube, [10, 10, 12], 4),
        (71, ImageType::D3, [5, 3, 4], 3),
        (130, ImageType::D2MsaaArray, [3, 2, 2], 3),
    ] {
        let descriptor = ImageDescriptor::linear(0x100, Format(format), kind, extent, levels);
        let memory = noisy_memory(descriptor);
        let image = device.guest_image(descriptor, &memory, ImageUse::SAMPLED).unwrap();
        assert_eq!(image.read().unwrap(), memory.bytes_at(0x100), "{kind:?}");
    }
    let huge = ImageDescriptor::linear(0, Format(77), ImageType::D3, [16384, 16384, 8192], 1);
    assert!(matches!(device.image(huge, ImageUse::SAMPLED), Err(Error::Limit { .. })));
}

#[test]
fn what_a_portability_subset_lacks_is_named() {
    let Some(mut device) = open() else { return };
    let descriptor = ImageDescriptor::linear(0x100, Format(56), ImageType::D2, [2, 2, 1], 1);
    let problems = |device: &Device| {
        let image = device.image(descriptor, ImageUse::SAMPLED).unwrap();
        let swizzled = ImageInfo { components: [5, 4, 3, 6], ..image.info() };
        let biased = SamplerInfo { lod_bias: 1.0, ..SamplerDescriptor([0; 4]).to_vulkan() };
        let results =
            [image.view(&swizzled, ImageUse::SAMPLED).err(), device.sampler(&biased, SamplerUse::default()).err()];
        results.into_iter().flatten().map(|error| error.to_string()).collect::<Vec<_>>()
    };
    assert_eq!(problems(&device), [""; 0]);
    (device.features.image_view_format_swizzle, device.features.sampler_mip_lod_bias) = (false, false);
    assert_eq!(
        problems(&device),
        ["the Vulkan device lacks imageViewFormatSwizzle", "the Vulkan device lacks samplerMipLodBias"]
    );
}

#[test]
fn formats_decode_as_on_the_device() {
    let Some(device) = open() else { return };
    let shaders = [("", ""), ("u", "uintBitsToFloat"), ("i", "intBitsToFloat")].map(|(prefix, cast)| {
        mapping(&format!("{prefix}sampler2D"), &format!("{cast}(texelFetch(image, ivec2(v.xy), 0))"))
    });
    let positions: Vec<_> = (0..64).map(|index| [index % 8, index / 8, 0]).collect();
    let inputs: Vec<_> = positions.iter().map(|&[x, y, _]| [x as f32, y as f32, 0.0, 0.0]).collect();
    let mut compared = 0;
    // Every packing and numeric type. 141 is left out: Vulkan has only its depth.
    for format in
        [2, 7, 12, 13, 14, 18, 36, 50, 54, 57, 61, 64, 66, 75, 128, 130].into_iter().chain(132..138).chain(169..183)
    {
        let descriptor = ImageDescriptor::linear(0x100, Format(format), ImageType::D2, [8, 8, 1], 1);
        let (info, memory) = (Format(format).info().unwrap(), noisy_memory(descriptor));
        let shader = &shaders[info.class() as usize];
        let results = match map(&device, shader, (descriptor, &memory), SamplerDescriptor::default(), &inputs) {
            Err(Error::Lacks(_)) => continue,
            results => results.unwrap(),
        };
        // Block decoders and the sRGB curve may differ by a step or two of 8 bits.
        let tolerance = match info.packing {
            _ if info.class() != NumericClass::Float => 0.0,
            Packing::Bc(_) => 0.02,
            _ if (128..=130).contains(&format) => 0.004,
            _ => 1e-6,
        };
        let texture = Texture::new(descriptor).unwrap();
        for (&position, device) in positions.iter().zip(results) {
            let ours = texture.load(&memory, Texel { position, ..Texel::default() });
            assert!(close(ours, device, tolerance), "{} at {position:?}: {ours:x?}, {device:x?}", Format(format));
        }
        compared += 1;
    }
    assert!(compared >= 20);
}

/// What `v_cubesc`, `v_cubetc`, `v_cubema` and `v_cubeid` make of a direction.
fn cube_coordinates([x, y, z]: [f32; 3]) -> [f32; 3] {
    let (s, t, major, face) = match () {
        () if z.abs() >= x.abs().max(y.abs()) => (x * z.signum(), -y, z, 4.0),
        () if y.abs() >= x.abs() => (x, z * y.signum(), y, 2.0),
        () => (-z * x.signum(), -y, x, 0.0),
    };
    [s / (2.0 * major.abs()) + 1.5, t / (2.0 * major.abs()) + 1.5, face + f32::from(major < 0.0)]
}

#[test]
fn filtering_agrees_with_the_device() {
    let Some(device) = open() else { return };
    let values: Vec<_> = noise(1024).into_iter().map(|byte| (f32::from(byte) - 127.3) / 61.0).collect();
    let inputs = values.as_chunks().0;
    for (image_type, kind, extent) in [
        ("sampler2DArray", ImageType::D2Array, [8, 5, 3]),
        ("sampler3D", ImageType::D3, [8, 5, 4]),
        ("samplerCube", ImageType::Cube, [4, 4, 6]),
    ] {
        let shader = mapping(image_type, "textureLod(image, v.xyz, v.w)");
        let descriptor = ImageDescriptor::linear(0x100, Format(65), kind, extent, 3);
        let (memory, texture) = (noisy_memory(descriptor), Texture::new(descriptor).unwrap());
        for (modes, filters) in [(0o210, 1 << 20 | 1 << 22 | 2 << 26), (0o036, 1 << 20 | 1 << 26)] {
            let sampler = SamplerDescriptor([modes, 0xfff << 12, filters, 1 << 30]);
            let results = map(&device, &shader, (descriptor, &memory), sampler, inputs).unwrap();
            for (&[x, y, z, lod], device) in inputs.iter().zip(results) {
                let coordinates = if kind == ImageType::Cube { cube_coordinates([x, y, z]) } else { [x, y, z] };
                let ours = texture.sample(&memory, sampler, &Sample::new(coordinates, Lod::Level(lod)));
                // A device may have 8 bits of weight on each axis.
                assert!(
                    close(ours, device, 0.01),
                    "{kind:?} {modes:o} at {:?}: {ours:x?}, {device:x?}",
                    [x, y, z, lod]
                );
            }
        }
    }
}

#[test]
fn a_multisampled_image_has_its_samples_in_order() {
    let Some(device) = open() else { return };
    let descriptor = ImageDescriptor::linear(0x100, Format(56), ImageType::D2Msaa, [3, 2, 1], 3);
    let memory = noisy_memory(descriptor);
    let shader = mapping("sampler2DMS", "texelFetch(image, ivec2(v.xy), int(v.z))");
    let results = map(&device, &shader, (descriptor, &memory), SamplerDescriptor::default(), &[[2.0, 1.0, 1.0, 0.0]]);
    let ours = Texture::new(descriptor).unwrap().load(&memory, Texel { position: [2, 1, 0], level: 0, sample: 1 });
    assert!(close(ours, results.unwrap()[0], 1e-6));
}

#[test]
fn the_rasteriser_agrees_with_the_device() {
    let Some(device) = open() else { return };
    let positions = [
        [[-0.9, -0.8, 0.2, 1.0], [1.7, -1.0, 1.0, 2.0], [-0.5, 2.6, 2.0, 3.0]],
        [[0.9, 0.9, 0.5, 1.0], [0.6, -0.4, 0.1, 0.5], [-0.7, 0.3, -1.0, -0.5]],
    ];
    let list: Vec<_> =
        positions.as_flattened().iter().map(|[x, y, z, w]| format!("vec4({x}, {y}, {z}, {w})")).collect();
    let vertex = format!(
        "layout(location = 0) out vec2 weights;
        void main() {{
            gl_Position = vec4[]({})[gl_VertexIndex];
            weights = vec2(gl_VertexIndex % 3 == 1, gl_VertexIndex % 3 == 2);
        }}",
        list.join(", ")
    );
    let pixel = "layout(location = 0) in vec2 weights; layout(location = 0) out vec4 color;
        void main() { color = vec4(weights, gl_FragCoord.w, gl_FrontFacing ? 1 : -1); }";
    let (vertex, pixel) = (glsl("vert", &vertex), glsl("frag", pixel));
    let stages =
        [ShaderCode::new(ShaderStageFlags::VERTEX, &vertex), ShaderCode::new(ShaderStageFlags::FRAGMENT, &pixel)];
    let draw = Draw { width: 31, height: 22, vertices: 6, instances: 1, targets: 1, depth: true };
    let arguments = device.arguments(&[], &[]).unwrap();
    let (drawn, _) = arguments.graphics_pipeline(&stages, &draw, Default::default()).unwrap().draw().unwrap();

    let Targets { mut colors, depth: Some(mut depth), .. } = Targets::cleared(&draw) else { panic!("no depth") };
    for corners in positions {
        let triangle =
            Triangle::new(&corners.map(|position| Vertex { position, ..Vertex::default() }), [31, 22]).unwrap();
        for quad in triangle.quads() {
            for [x, y] in (0..4).filter(|lane| quad.coverage >> lane & 1 != 0).map(|lane| quad.pixel(lane)) {
                let (fragment, index) = (triangle.fragment([x, y]), (y * 31 + x) as usize);
                let [i, j] = fragment.perspective;
                colors[0][index] = [i, j, fragment.pull_model[2], if triangle.front_facing { 1.0 } else { -1.0 }];
                depth[index] = fragment.position[2];
            }
        }
    }
    assert!(depth.iter().filter(|&&depth| depth < 1.0).count() > 200);
    for (index, (ours, device)) in colors[0].iter().zip(&drawn.colors[0]).enumerate() {
        assert!(close(ours.map(f32::to_bits), device.map(f32::to_bits), 2e-3), "pixel {index}: {ours:?}, {device:?}");
        assert!((depth[index] - drawn.depth.as_ref().unwrap()[index]).abs() < 1e-3, "depth {index}");
    }
}
