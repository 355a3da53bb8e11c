//! What instrumenting costs the device when one invocation of many is picked: `cargo bench --bench trace_cost`.

use std::error::Error;
use std::process::Command;
use std::time::Duration;

use wavelift_capture::Draw;
use wavelift_run::vulkan::vk::{DescriptorType, ShaderStageFlags};
use wavelift_run::vulkan::{Binding, Descriptor, Device, Options, ShaderCode};
use wavelift_trace::{Request, instrument, words_from_bytes};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const SIDE: u32 = 512;
const RUNS: usize = 15;
const COMPUTE: &str = "layout(local_size_x = 8, local_size_y = 8) in;
    layout(binding = 0) buffer Out { float values[]; };
    void main() { uvec2 at = gl_GlobalInvocationID.xy; values[at.y * 512 + at.x] = orbit(vec2(at) / 2048.0); }";
const PIXEL: &str = "layout(location = 0) out float value; void main() { value = orbit(gl_FragCoord.xy / 2048.0); }";
const VERTEX: &str =
    "void main() { gl_Position = vec4(gl_VertexIndex == 1 ? 3 : -1, gl_VertexIndex == 2 ? 3 : -1, 0, 1); }";

fn compile(stage: &str, main: &str) -> Result<Vec<u32>> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("in"), format!("#version 460\n{}{main}", include_str!("shaders/orbit.glsl")))?;
    Command::new("glslang").current_dir(&folder).args(["--quiet", "-V", "-S", stage, "in", "-o", "out"]).status()?;
    Ok(words_from_bytes(&std::fs::read(folder.path().join("out"))?)?)
}

fn time(device: &Device, stage: &str, module: &[u32]) -> Result<Duration> {
    let header: Vec<u8> = Request::pixel(9, 9).buffer(1 << 16).iter().flat_map(|word| word.to_le_bytes()).collect();
    let (out, records) = (device.buffer(&vec![0; (4 * SIDE * SIDE) as usize])?, device.buffer(&header)?);
    let bindings = [(0, &out), (1, &records)].map(|(binding, buffer)| {
        Binding::new(0, binding, DescriptorType::STORAGE_BUFFER, Descriptor::Buffer(buffer, 0, buffer.size()))
    });
    let arguments = device.arguments(&bindings, &[])?;
    let best = |run: &dyn Fn() -> Result<Option<Duration>>| {
        (0..RUNS).try_fold(Duration::MAX, |best, _| {
            records.write(0, &header)?;
            Ok(best.min(run()?.ok_or("the device has no timestamps")?))
        })
    };
    if stage == "comp" {
        let pipeline = arguments.compute_pipeline(&ShaderCode::compute(module))?;
        return best(&|| Ok(pipeline.dispatch([SIDE / 8, SIDE / 8, 1])?));
    }
    let vertex = compile("vert", VERTEX)?;
    let stages =
        [ShaderCode::new(ShaderStageFlags::VERTEX, &vertex), ShaderCode::new(ShaderStageFlags::FRAGMENT, module)];
    let draw = Draw { width: SIDE, height: SIDE, vertices: 3, instances: 1, targets: 1, depth: false };
    let pipeline = arguments.graphics_pipeline(&stages, &draw, Default::default())?;
    best(&|| Ok(pipeline.draw()?.1))
}

fn main() -> Result<()> {
    let device = Device::open(Options::from_env())?;
    println!("{}", device.name());
    let derivative = PIXEL.replace("orbit(gl_FragCoord.xy / 2048.0)", "fwidth(orbit(gl_FragCoord.xy / 2048.0))");
    for (name, stage, main) in
        [("compute", "comp", COMPUTE), ("pixel", "frag", PIXEL), ("pixel with a derivative", "frag", &derivative)]
    {
        let module = compile(stage, main)?;
        let traced = instrument(&module, &wavelift_trace::Options { set: 0, binding: 1, results: false })?;
        let (plain, traced) = (time(&device, stage, &module)?, time(&device, stage, &traced.words)?);
        println!("{name}: {plain:.2?} plain, {traced:.2?} instrumented, {:.2} times", traced.div_duration_f64(plain));
    }
    Ok(())
}
