//! Instrumented modules on the device. The expected steps are worked out from each source, whose line 1 is `#version`.

use wavelift_capture::{Draw, Targets};
use wavelift_run::vulkan::vk::ShaderStageFlags;
use wavelift_run::vulkan::{Buffer, Device, ShaderCode};
use wavelift_trace::{Kind, Options, Request, Trace, instrument, mirror_inputs};

use crate::vulkan::{glsl, open, storage, words};

const OPTIONS: Options = Options { set: 1, binding: 0, results: false };
const ROOMY: usize = 1 << 14;

pub fn trace_buffer(device: &Device, request: Request, length: usize) -> Buffer<'_> {
    device.buffer(&request.buffer(length).iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>()).unwrap()
}

/// Runs two workgroups over 16 zeroed words, once for each request and its buffer's length.
fn dispatch(device: &Device, module: &[u32], options: Options, runs: &[(Request, usize)]) -> Vec<(Trace, Vec<u32>)> {
    let traced = instrument(module, &options).unwrap();
    let run = |&(request, length): &(Request, usize)| {
        let (data, records) = (device.buffer(&[0; 64]).unwrap(), trace_buffer(device, request, length));
        let arguments = device.arguments(&[storage(0, &data), storage(1, &records)], &[]).unwrap();
        arguments.compute_pipeline(&ShaderCode::compute(&traced.words)).unwrap().dispatch([2, 1, 1]).unwrap();
        (traced.map.decode(&words(&records.read().unwrap())).unwrap(), words(&data.read().unwrap()))
    };
    runs.iter().map(run).collect()
}

fn trace_thread(device: &Device, source: &str, options: Options, x: u32) -> Trace {
    dispatch(device, &glsl("comp", source), options, &[(Request::thread([x, 0, 0]), ROOMY)]).remove(0).0
}

/// The steps other than blocks, whose labels are glslang's choice.
fn story(trace: &Trace) -> String {
    let steps = trace.steps.iter().filter(|step| step.kind != Kind::Block);
    steps.map(ToString::to_string).collect::<Vec<_>>().join("; ")
}

const SQUARES: &str = "layout(local_size_x = 4) in;
    layout(binding = 0) buffer Data { uint sums[]; } data;
    uint square(uint x) { return x * x; }
    void main() {
        uint sum = 0;
        for (uint i = 4; i < gl_GlobalInvocationID.x; i++)
            sum += square(i);
        barrier();
        data.sums[gl_GlobalInvocationID.x] = sum;
    }";

#[test]
fn a_loop_with_calls() {
    let Some(device) = open() else { return };
    let runs =
        dispatch(&device, &glsl("comp", SQUARES), OPTIONS, &[6, 99].map(|x| (Request::thread([x, 0, 0]), ROOMY)));
    let (trace, missed) = (&runs[0].0, &runs[1].0);
    assert_eq!(
        story(trace),
        "input gl_GlobalInvocationID = (6, 0, 0); sum = 0; i = 4; \
         param = 4; return from square with 16; sum = 16; i = 5; \
         param = 5; return from square with 25; sum = 41; i = 6; \
         data.sums[6] = 41; return from main"
    );
    let lines = trace.steps.iter().filter(|step| step.name == "sum").map(|step| step.location.as_ref().unwrap().line);
    assert_eq!(lines.collect::<Vec<_>>(), [6, 8, 8]);
    // The entry, three times the header and the test, twice the body, the callee and the increment, and the exit.
    assert_eq!(trace.steps.iter().filter(|step| step.kind == Kind::Block).count(), 1 + 3 * 2 + 2 * 3 + 1);
    assert_eq!((trace.matches, trace.total_steps, trace.resume_at), (1, 27, None));
    assert_eq!(missed.to_string(), "no invocation had the requested coordinates\n");
    for (_, data) in &runs {
        assert_eq!(data[..8], [0, 0, 0, 0, 0, 16, 41, 77]);
    }
}

#[test]
fn a_long_run_is_read_in_parts() {
    let Some(device) = open() else { return };
    let (module, request) = (glsl("comp", SQUARES), Request::thread([7, 0, 0]));
    let run = |request, length| dispatch(&device, &module, OPTIONS, &[(request, length)]).remove(0).0;
    let whole = run(request, ROOMY);
    assert_eq!(run(request.window(3, 9), ROOMY).steps, whole.steps[3..12]);
    let exact = whole.bytes_needed as usize / 4;
    assert_eq!(run(request, exact), whole);
    assert!(run(request, exact - 1).resume_at.is_some());

    let (mut steps, mut next, mut parts) = (Vec::new(), Some(0), 0);
    while let Some(first) = next {
        let part = run(request.window(first, u32::MAX), 48);
        assert!(!part.steps.is_empty() && part.total_steps == whole.total_steps);
        steps.extend(part.steps);
        (next, parts) = (part.resume_at, parts + 1);
    }
    assert!(parts > 2);
    assert_eq!(steps, whole.steps);
}

#[test]
fn structs_and_every_width_are_taken_apart() {
    let Some(device) = open() else { return };
    let source = "#extension GL_EXT_shader_explicit_arithmetic_types : require
        struct Inner { bool on; i8vec2 bytes; float16_t small; };
        struct Outer { Inner inner[2]; mat2 turn; int64_t wide; double fine; };
        layout(binding = 0) buffer Data { int zero; uint count; } data;
        void main() {
            int n = data.zero + 1;
            Inner one = Inner(n > 0, i8vec2(-n, 127), float16_t(n) / 4.0hf);
            Outer all = Outer(Inner[](one, Inner(false, i8vec2(0), 2.0hf)), mat2(n, 2, 3, 4), -int64_t(n) << 40, 0.1lf);
            all.turn[n][n - 1] = 9.5;
            all.inner[n].bytes.y = int8_t(-128);
            if (gl_WorkGroupID.x == 1) atomicAdd(data.count, 5);
        }";
    let one = "{on: true, bytes: (-1, 127), small: 0.25}";
    assert_eq!(
        story(&trace_thread(&device, source, OPTIONS, 1)),
        format!(
            "input gl_WorkGroupID = (1, 0, 0); n = 1; one = {one}; \
             all = {{inner: [{one}, {{on: false, bytes: (0, 0), small: 2.0}}], turn: [(1.0, 2.0), (3.0, 4.0)], \
             wide: -1099511627776, fine: 0.1}}; \
             all.turn[1][0] = 9.5; all.inner[1].bytes[1] = -128; atomic on data.count, which was 0; return from main"
        )
    );
}

#[test]
fn results_are_recorded_on_request() {
    let Some(device) = open() else { return };
    let source = "layout(binding = 0) buffer Data { float x[]; };
        void main() { x[1 + gl_WorkGroupID.x] = (x[0] + 3.0) * 0.5; }";
    let trace = trace_thread(&device, source, Options { results: true, ..OPTIONS }, 1);
    let results = trace.steps.iter().filter(|step| step.kind == Kind::Result);
    let values: Vec<_> = results.map(|step| step.value.as_ref().unwrap().to_string()).collect();
    assert_eq!(values, ["1", "2", "0.0", "3.0", "1.5"]);
}

/// Two instances of a triangle that covers 4 by 4 pixels.
fn draw(device: &Device, [vertex, pixel]: [&[u32]; 2], targets: u32, request: Request) -> (Targets, Vec<u32>) {
    let stages =
        [ShaderCode::new(ShaderStageFlags::VERTEX, vertex), ShaderCode::new(ShaderStageFlags::FRAGMENT, pixel)];
    let draw = Draw { width: 4, height: 4, vertices: 3, instances: 2, targets, depth: false };
    let records = trace_buffer(device, request, ROOMY);
    let arguments = device.arguments(&[storage(1, &records)], &[]).unwrap();
    let (drawn, _) = arguments.graphics_pipeline(&stages, &draw, Default::default()).unwrap().draw().unwrap();
    (drawn, words(&records.read().unwrap()))
}

const VERTEX: &str = "layout(location = 0) flat out int layer;
    void main() {
        layer = gl_InstanceIndex;
        gl_Position = vec4(gl_VertexIndex == 1 ? 3 : -1, gl_VertexIndex == 2 ? 3 : -1, 0, 1);
    }";

const PIXEL: &str = "layout(location = 0) flat in int layer;
    layout(location = 0) out vec4 colour;
    void clip(float x) { if (x > 3.0) discard; }
    void main() {
        float slope = dFdxFine(gl_FragCoord.x * gl_FragCoord.x);
        clip(gl_FragCoord.x);
        colour = vec4(slope, layer, 0, 1);
    }";

#[test]
fn a_pixel_with_derivatives_overdraw_and_discard() {
    let Some(device) = open() else { return };
    let (vertex, pixel) = (glsl("vert", VERTEX), glsl("frag", PIXEL));
    let traced = instrument(&pixel, &OPTIONS).unwrap();
    let (plain, _) = draw(&device, [&vertex, &pixel], 1, Request::pixel(0, 0));
    let trace = |request| {
        let (drawn, records) = draw(&device, [&vertex, &traced.words], 1, request);
        assert_eq!(drawn.colors, plain.colors);
        traced.map.decode(&records).unwrap()
    };
    let layers = [0, 1].map(|occurrence| {
        let kept = trace(Request { occurrence, ..Request::pixel(1, 2) });
        assert_eq!(kept.matches, 2);
        let layer = kept.steps[1].value.as_ref().unwrap().to_string();
        assert_eq!(
            story(&kept),
            format!(
                "input gl_FragCoord = (1.5, 2.5, 0.0, 1.0); input layer = {layer}; slope = 2.0; param = 1.5; \
                 return from clip; colour = (2.0, {layer}.0, 0.0, 1.0); return from main"
            )
        );
        layer
    });
    assert_ne!(layers[0], layers[1]);
    let discarded = trace(Request::pixel(3, 0));
    assert!(story(&discarded).ends_with("slope = 6.0; param = 3.5; discard"), "{discarded}");
    assert_eq!(discarded.steps.last().unwrap().kind, Kind::Discard);
}

#[test]
fn a_vertex_of_one_instance() {
    let Some(device) = open() else { return };
    let (vertex, pixel) = (glsl("vert", VERTEX), glsl("frag", PIXEL));
    let traced = instrument(&vertex, &OPTIONS).unwrap();
    let (drawn, records) = draw(&device, [&traced.words, &pixel], 1, Request::vertex(2, 1));
    assert_eq!(drawn.colors[0][0], [2.0, 1.0, 0.0, 1.0]);
    assert_eq!(
        story(&traced.map.decode(&records).unwrap()),
        "input gl_InstanceIndex = 1; input gl_VertexIndex = 2; layer = 1; \
         gl_PerVertex.gl_Position = (-1.0, 3.0, 0.0, 1.0); return from main"
    );
}

#[test]
fn a_mirrored_input_reaches_its_target() {
    let Some(device) = open() else { return };
    let pixel = glsl("frag", "layout(location = 0) out vec4 colour; void main() { colour = gl_FragCoord.yxzw; }");
    let vertex = glsl("vert", &VERTEX.replace("layout(location = 0) flat out ", ""));
    let (drawn, _) = draw(&device, [&vertex, &mirror_inputs(&pixel).unwrap().words], 2, Request::pixel(0, 0));
    assert_eq!([drawn.colors[0][6], drawn.colors[1][6]], [[1.5, 2.5, 0.0, 1.0], [2.5, 1.5, 0.0, 1.0]]);
}
