//! Runs a fuzzer over a range of seeds, and prints a tally and the seeds that fail.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use wavelift_fuzz::{TARGETS, Target};

#[derive(Parser)]
struct Arguments {
    #[arg(value_parser = PossibleValuesParser::new(TARGETS.iter().map(|target| target.name)).map(named))]
    target: Target,
    /// The first seed
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// How many seeds to try
    #[arg(long, default_value_t = u64::MAX)]
    count: u64,
    /// When to stop
    #[arg(long, default_value_t = 600)]
    seconds: u64,
    /// Write the first seed's capture to this folder, and run nothing
    #[arg(long)]
    save: Option<PathBuf>,
}

fn named(name: String) -> Target {
    *TARGETS.iter().find(|target| target.name == name).expect("the parser allows only these names")
}

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let Arguments { target, from, count, seconds, save } = Arguments::parse();
    if let Some(folder) = save {
        target.capture.ok_or("this fuzzer's input is not a capture")?(from).save(&folder)?;
        return Ok(ExitCode::SUCCESS);
    }
    let (start, mut tally) = (Instant::now(), BTreeMap::new());
    for seed in (from..from.saturating_add(count)).take_while(|_| start.elapsed().as_secs() < seconds) {
        let outcome = std::panic::catch_unwind(|| (target.run)(seed)).inspect_err(|_| println!("seed {seed} failed"));
        *tally.entry(outcome.unwrap_or("FAILED")).or_insert(0u64) += 1;
    }
    tally.iter().for_each(|(outcome, count)| println!("{count:9} {outcome}"));
    println!("{:9} in all", tally.values().sum::<u64>());
    Ok(if tally.contains_key("FAILED") { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
