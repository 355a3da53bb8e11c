//! A test file: guest assembly with its launch and its expectations in comments that start with `;!`.

use std::fmt::Write;

use wavelift::descriptor::BufferDescriptor;
use wavelift::{Arch, Compiler, Host, WaveSize};
use wavelift_capture::Capture;
use wavelift_run::gpu::Compiled;

use crate::engine::compare;
use crate::expression::evaluate;
use crate::{CODE_ADDRESS, Dispatch, Engine};

/// Runs the test file at `path`.
pub fn check_file(path: &str) {
    check(&std::fs::read_to_string(path).unwrap());
}

/// Runs the text of a test file.
pub fn check(text: &str) {
    let directives = text.lines().filter_map(|line| Some(line.split_once(";!")?.1.trim()));
    let directives: Vec<_> = directives.map(|line| line.split_once(' ').unwrap_or((line, ""))).collect();
    let waves = directives.iter().find(|(name, _)| *name == "wave").map_or("32", |(_, sizes)| sizes);
    for size in waves.split(',').map(str::trim) {
        let wave = [WaveSize::Wave32, WaveSize::Wave64].into_iter().find(|wave| wave.lanes().to_string() == size);
        let mut script = Script::new(wave.expect("a wave has 32 or 64 lanes"));
        directives.iter().for_each(|(name, rest)| script.directive(name, rest.trim()));
        script.run(text);
    }
}

/// What a region or a register must hold.
struct Expectation<'a> {
    name: &'a str,
    words: Vec<u32>,
    /// How far a float may be off, relative to 1 or to itself if that is more.
    tolerance: Option<f32>,
}

struct Script<'a> {
    dispatch: Dispatch,
    expectations: Vec<Expectation<'a>>,
    error: Option<&'a str>,
    plan: Option<&'a str>,
}

impl<'a> Script<'a> {
    fn new(wave: WaveSize) -> Self {
        Self { dispatch: Dispatch::new(wave), expectations: Vec::new(), error: None, plan: None }
    }

    fn address(&self, region: &str) -> Option<u64> {
        let found = self.dispatch.regions.iter().find(|candidate| candidate.name == region);
        found.map(|region| region.address).or((region == "code").then_some(CODE_ADDRESS))
    }

    /// The words of the expressions in `list`, where the first has the index `first`.
    fn words(&self, list: &str, first: usize) -> Vec<u32> {
        let word = |(index, text)| {
            evaluate(text, &|name| match name {
                "i" | "lane" => Some(index as i64),
                "wave" => Some(self.dispatch.state.wave_size.lanes().into()),
                region => self.address(region).map(u64::cast_signed),
            })
        };
        (first..).zip(list.split(',')).map(word).collect()
    }

    fn triple(&self, list: &str) -> [u32; 3] {
        let given = self.words(list, 0);
        std::array::from_fn(|axis| given.get(axis).copied().unwrap_or(1))
    }

    /// The lanes of a workgroup.
    fn lanes(&self) -> usize {
        self.dispatch.compute.workgroup_size.into_iter().flatten().map(usize::from).product()
    }

    /// Reads `name[count] = list`. The list repeats to fill the count, which for a register is the workgroup's size.
    fn contents(&self, text: &'a str) -> (&'a str, Vec<u32>) {
        let (target, list) = text.split_once('=').map_or((text, "0"), |(target, list)| (target.trim(), list));
        let period = list.split(',').count();
        let (name, count) = match target.split_once('[') {
            Some((name, count)) => (name, self.words(count.trim_end_matches(']'), 0)[0] as usize),
            None if self.address(target).is_none() && is_register(target) => (target, self.lanes()),
            None => (target, period),
        };
        (name, (0..count).step_by(period).flat_map(|first| self.words(list, first)).take(count).collect())
    }

    fn directive(&mut self, name: &str, rest: &'a str) {
        match name {
            "wave" => {}
            "arch" if rest == "gfx1013" => self.dispatch.state.arch = Arch::Gfx1013,
            "workgroup" => self.dispatch.compute.workgroup_size = Some(self.triple(rest).map(|extent| extent as u16)),
            "workgroup_info" => self.dispatch.compute.workgroup_info = true,
            "groups" => self.dispatch.groups = self.triple(rest),
            "lds" => self.dispatch.compute.lds_bytes = self.words(rest, 0)[0],
            "scratch" => self.dispatch.state.scratch_bytes = self.words(rest, 0)[0],
            "float_mode" => self.dispatch.state.float_mode = self.words(rest, 0)[0] as u8,
            "ieee_mode" => self.dispatch.state.ieee_mode = self.words(rest, 0)[0] != 0,
            "dx10_clamp" => self.dispatch.state.dx10_clamp = self.words(rest, 0)[0] != 0,
            "shared_vgprs" => {
                let [first, count, _] = self.triple(rest).map(|number| number as u16);
                self.dispatch.state.shared_vgprs = Some((first, count));
            }
            "user" => self.dispatch.user_sgprs.extend(self.words(rest, 0)),
            "memory" | "pointer" | "buffer" => {
                let (region, words) = self.contents(rest);
                match name {
                    "memory" => _ = self.dispatch.memory(region, &words),
                    "pointer" => _ = self.dispatch.pointer(region, &words),
                    _ => _ = self.dispatch.buffer(region, &words),
                }
            }
            "expect" => {
                let (rest, tolerance) = rest.split_once(" within ").map_or((rest, None), |(a, b)| (a, Some(b)));
                let (name, words) = self.contents(rest);
                let tolerance = tolerance.map(|text| text.trim().parse().unwrap());
                self.expectations.push(Expectation { name, words, tolerance });
            }
            "error" => self.error = Some(rest),
            "plan" => self.plan = Some(rest),
            _ => panic!("what is the directive {name:?}?"),
        }
    }

    /// `text`, with an end that stores each expected register to a region of its name.
    fn complete(&mut self, text: &str) -> String {
        let mut registers: Vec<_> = self.expectations.iter().map(|expectation| expectation.name).collect();
        registers.retain(|name| self.address(name).is_none());
        if registers.is_empty() {
            return format!("{text}\ns_endpgm\n");
        }
        let (save, restore) = match self.dispatch.state.wave_size {
            WaveSize::Wave32 => ("s_mov_b32 s98, exec_lo", "s_mov_b32 exec_lo, s98"),
            WaveSize::Wave64 => ("s_mov_b64 s[98:99], exec", "s_mov_b64 exec, s[98:99]"),
        };
        let mut code = format!("{save}\nv_lshlrev_b32 v255, 2, v0\n{text}\n{restore}\n");
        for register in registers {
            let lanes = self.lanes();
            let address = self.dispatch.memory(register, &vec![0xdead_beef; lanes]);
            for (sgpr, word) in (100..).zip(BufferDescriptor::raw(address, 4 * lanes as u32).0) {
                writeln!(code, "s_mov_b32 s{sgpr}, {word:#x}").unwrap();
            }
            writeln!(code, "v_mov_b32 v254, {register}\nbuffer_store_dword v254, v255, s[100:103], 0 offen").unwrap();
        }
        code + "s_endpgm\n"
    }

    fn run(&mut self, text: &str) {
        assert!(!self.expectations.is_empty() || self.error.is_some(), "the test expects nothing");
        let code = self.complete(text);
        let Some(capture) = self.dispatch.assemble(&code) else { return };
        for engine in Engine::ALL {
            let context = format!("{engine:?}, {:?}", self.dispatch.state.wave_size);
            match (engine.try_run(&capture), self.error) {
                (None, _) => {}
                (Some(Err(message)), Some(wanted)) if message.contains(wanted) => {}
                (Some(Err(message)), _) => panic!("{context}: {message}"),
                (Some(Ok(_)), Some(wanted)) => panic!("{context}: it ran, and did not fail with {wanted:?}"),
                (Some(Ok(results)), None) => {
                    for Expectation { name, words, tolerance } in &self.expectations {
                        let same = |got, wanted| got == wanted || tolerance.is_some_and(|by| is_near(got, wanted, by));
                        compare(&format!("{context}: {name}"), &results.words(name), words, same);
                    }
                }
            }
        }
        if let Some(wanted) = self.plan {
            assert_eq!(plan(&capture), wanted, "the plan on the default host");
        }
    }
}

fn plan(capture: &Capture) -> &'static str {
    let (shader, host) = (capture.work.shaders()[0], Host::default());
    let compiled = Compiled::new(&mut Compiler::new(), &capture.memory, shader, &host, &Default::default());
    if compiled.unwrap().module.reflection.plan == wavelift::Plan::PerLane { "per-lane" } else { "wave" }
}

fn is_register(name: &str) -> bool {
    let is_numbered = name.strip_prefix(['s', 'v']).is_some_and(|index| index.parse::<u8>().is_ok());
    is_numbered || ["vcc_lo", "vcc_hi", "m0", "src_scc"].contains(&name)
}

fn is_near(got: u32, wanted: u32, tolerance: f32) -> bool {
    let (got, wanted) = (f32::from_bits(got), f32::from_bits(wanted));
    (got - wanted).abs() <= tolerance * wanted.abs().max(1.0) || got.is_nan() && wanted.is_nan()
}
