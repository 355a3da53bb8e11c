//! The instrumenter beside `spirv-opt` with no pass: `cargo bench -p wavelift-trace -- FILE.spv...`.
//!
//! Both read a file and write to /dev/null, and we write the map too. The time that `spirv-opt` takes on an empty module is
//! taken off its figure, so that starting a process does not count against it.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use wavelift_trace::{Options, instrument, words_from_bytes};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const RUNS: usize = 25;
const SINK: &str = "/dev/null";

fn best(mut job: impl FnMut() -> Result<()>) -> Result<Duration> {
    (0..RUNS).try_fold(Duration::MAX, |best, _| {
        let start = Instant::now();
        job()?;
        Ok(best.min(start.elapsed()))
    })
}

fn spirv_opt(input: &Path) -> Result<()> {
    let status = Command::new("spirv-opt").arg("--skip-validation").arg(input).args(["-o", SINK]).status()?;
    if status.success() { Ok(()) } else { Err(format!("spirv-opt failed on {}", input.display()).into()) }
}

fn ours(input: &Path) -> Result<()> {
    let traced = instrument(&words_from_bytes(&fs::read(input)?)?, &Options { set: 31, ..Options::default() })?;
    fs::write(SINK, traced.words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())?;
    Ok(fs::write(SINK, serde_json::to_vec(&traced.map)?)?)
}

fn main() -> Result<()> {
    let inputs: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    if inputs.is_empty() {
        println!("give the absolute paths of SPIR-V modules to time");
        return Ok(());
    }
    let empty = tempfile::NamedTempFile::new()?;
    fs::write(&empty, [spirv::MAGIC_NUMBER, 0x1_0000, 0, 1, 0].map(u32::to_le_bytes).concat())?;
    let start_up = best(|| spirv_opt(empty.path()))?;
    let (mut our_total, mut their_total) = (Duration::ZERO, Duration::ZERO);
    for input in &inputs {
        let ours = best(|| ours(input.as_ref()))?;
        let theirs = best(|| spirv_opt(input.as_ref()))?.saturating_sub(start_up);
        println!("{ours:>10.1?} {theirs:>10.1?}  {input}");
        (our_total, their_total) = (our_total + ours, their_total + theirs);
    }
    let ratio = their_total.div_duration_f64(our_total);
    println!(
        "instrument {our_total:.1?}, spirv-opt {their_total:.1?} (less {start_up:.1?} a start): {ratio:.1} times as fast"
    );
    Ok(())
}
