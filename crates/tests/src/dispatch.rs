//! Builds the capture of a compute test.

use wavelift::descriptor::BufferDescriptor;
use wavelift::{ComputeState, ShaderState, Stage, WaveSize};
use wavelift_capture::{Capture, Memory, Region, Shader, Work};

/// Where a test's code lies. Its other regions follow, 4 GiB apart.
pub const CODE_ADDRESS: u64 = 1 << 32;

/// A dispatch that is being put together.
#[derive(Clone, Debug)]
pub struct Dispatch {
    /// The state, but for its stage and its count of user SGPRs.
    pub state: ShaderState,
    /// The stage's state.
    pub compute: ComputeState,
    /// The workgroups.
    pub groups: [u32; 3],
    /// The user SGPRs.
    pub user_sgprs: Vec<u32>,
    /// The regions other than `code`.
    pub regions: Vec<Region>,
}

impl Dispatch {
    /// One workgroup of one wave.
    pub fn new(wave: WaveSize) -> Self {
        let compute = ComputeState::new([wave.lanes() as u16, 1, 1]);
        let state = ShaderState::new(wave, Stage::Compute(compute));
        Self { state, compute, groups: [1; 3], user_sgprs: Vec::new(), regions: Vec::new() }
    }

    /// Adds a region, and returns its address.
    pub fn memory(&mut self, name: &str, words: &[u32]) -> u64 {
        let address = CODE_ADDRESS * (2 + self.regions.len() as u64);
        self.regions.push(Region::new(name, address, crate::bytes(words)));
        address
    }

    /// Adds a region, with its address in the next two user SGPRs.
    pub fn pointer(&mut self, name: &str, words: &[u32]) -> &mut Self {
        let address = self.memory(name, words);
        self.user_sgprs.extend([address as u32, (address >> 32) as u32]);
        self
    }

    /// Adds a region, with a raw buffer descriptor in the next four user SGPRs.
    pub fn buffer(&mut self, name: &str, words: &[u32]) -> &mut Self {
        let address = self.memory(name, words);
        self.user_sgprs.extend(BufferDescriptor::raw(address, 4 * words.len() as u32).0);
        self
    }

    /// The capture that runs the assembly `text`. `None` if LLVM is missing.
    pub fn assemble(&self, text: &str) -> Option<Capture> {
        crate::assemble(text, self.state.arch, self.state.wave_size).map(|code| self.capture(code))
    }

    /// The capture that runs the machine code `code`.
    pub fn capture(&self, code: Vec<u8>) -> Capture {
        let (stage, user_sgpr_count) = (Stage::Compute(self.compute), self.user_sgprs.len() as u8);
        let state = ShaderState { stage, user_sgpr_count, ..self.state.clone() };
        let shader = Shader { address: CODE_ADDRESS, state, user_sgprs: self.user_sgprs.clone() };
        let regions = self.regions.iter().cloned().chain([Region::new("code", CODE_ADDRESS, code)]).collect();
        Capture { memory: Memory::new(regions).unwrap(), work: Work::Dispatch { shader, groups: self.groups } }
    }
}
