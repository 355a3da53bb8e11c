//! The device's time and the driver's on our modules, against each case's own source: `gpu-time CASE...`.
//!
//! Each case gets processes of its own, since drivers remember what they have compiled.

use std::process::{Command, Stdio};

use wavelift::WaveSize;
use wavelift_capture::Capture;
use wavelift_run::gpu;
use wavelift_run::vulkan::{Device, Options};
use wavelift_tests::{Dispatch, Native, bytes};

const PROCESSES: u32 = 3;
const REPEATS: u32 = 40;

/// Prints the plan, and the seconds of the pipeline and of a dispatch, ours before the source's.
fn measure(case: &str) {
    let (device, native) = (Device::open(Options::from_env()).unwrap(), Native::load(case.as_ref()));
    // The driver sets its compiler up on the first pipeline.
    let mut empty = Dispatch::new(WaveSize::Wave32).capture(bytes(&[0xbf81_0000]));
    gpu::run(&device, &mut empty, &gpu::Options::default()).unwrap();
    let mut capture = Capture::load(case.as_ref()).unwrap();
    let work = gpu::Prepared::new(&device, &capture, &gpu::Options { repeats: REPEATS, ..Default::default() }).unwrap();
    let (ours, source) =
        (work.run(&mut capture.memory, &[]).unwrap(), native.run(&device, &native.source, &[], REPEATS));
    let times = [ours.pipeline_time, source.pipeline_time, ours.time.unwrap(), source.time.unwrap()];
    let plan = work.shaders[0].module.reflection.plan.name();
    println!("{plan} {}", times.map(|time| time.as_secs_f64().to_string()).join(" "));
}

fn main() {
    let (cases, mut ratios) = (std::env::args().skip(1).collect::<Vec<_>>(), Vec::new());
    if let [flag, case] = &cases[..]
        && flag == "--one"
    {
        return measure(case);
    }
    for case in &cases {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--one", case]).envs([("__GL_SHADER_DISK_CACHE", "0"), ("MESA_SHADER_CACHE_DISABLE", "true")]);
        let outputs: Vec<_> =
            (0..PROCESSES).map(|_| command.stderr(Stdio::inherit()).output().unwrap().stdout).collect();
        let texts: Vec<_> = outputs.iter().map(|bytes| String::from_utf8_lossy(bytes)).collect();
        let least = |index| {
            texts.iter().filter_map(|text| text.split_whitespace().nth(index)?.parse().ok()).fold(f64::NAN, f64::min)
        };
        let ([pipeline, its_pipeline, time, its_time], text) = ([1, 2, 3, 4].map(least), &texts[0]);
        let (plan, ratio) = (text.split(' ').next().unwrap_or(""), [pipeline / its_pipeline, time / its_time]);
        let (pipeline, time) = (1e3 * pipeline, 1e6 * time);
        println!(
            "{case:44} {plan:9} pipeline {pipeline:6.1} ms {:5.2} x   device {time:8.1} us {:5.2} x",
            ratio[0], ratio[1]
        );
        ratios.push(ratio);
    }
    let mean = |index: usize| (ratios.iter().map(|ratio| ratio[index].ln()).sum::<f64>() / ratios.len() as f64).exp();
    println!("geometric means: pipeline {:.2} x, device {:.2} x", mean(0), mean(1));
}
