//! The trace buffer: a header, then records in 16-byte slots.

/// The length of the buffer's header in words.
pub const HEADER_WORDS: usize = 12;
/// Records are padded to slots of this many words, so that the shader writes whole vectors.
pub(crate) const SLOT_WORDS: usize = 4;
/// A record opens with its index in the map and the number of its first step.
pub(crate) const RECORD_HEAD_WORDS: usize = 2;

/// The header's words. The host writes those up to `StepCount`, and zeroes the rest for the shader.
#[derive(Clone, Copy)]
pub(crate) enum Field {
    X,
    Y,
    Z,
    Occurrence,
    FirstStep,
    StepCount,
    Matches,
    Steps,
    SlotsUsed,
    SlotsNeeded,
    Fingerprint,
}

/// Which invocation to record, and which of its steps. It travels in the buffer, so one pipeline serves every request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request {
    /// The invocation's coordinates. A stage ignores those that it does not have.
    pub invocation: [u32; 3],
    /// Which to record, from 0 in order of arrival, when several have these coordinates (overdraw, samples, draws).
    pub occurrence: u32,
    /// The first step to record.
    pub first_step: u32,
    /// How many steps to record at most.
    pub step_count: u32,
}

impl Request {
    /// Every step of the invocation with this global id (or launch id, or primitive and invocation id).
    pub fn thread(invocation: [u32; 3]) -> Self {
        Self { invocation, occurrence: 0, first_step: 0, step_count: u32::MAX }
    }

    /// Every step of the first fragment at this pixel.
    pub fn pixel(x: u32, y: u32) -> Self {
        Self::thread([x, y, 0])
    }

    /// Every step of the vertex with this `VertexIndex` and `InstanceIndex`.
    pub fn vertex(index: u32, instance: u32) -> Self {
        Self::thread([index, instance, 0])
    }

    /// Keeps to `step_count` steps from `first_step` on.
    #[must_use]
    pub fn window(self, first_step: u32, step_count: u32) -> Self {
        Self { first_step, step_count, ..self }
    }

    /// What the buffer must start with before each run.
    pub fn header(&self) -> [u32; HEADER_WORDS] {
        let [x, y, z] = self.invocation;
        [x, y, z, self.occurrence, self.first_step, self.step_count, 0, 0, 0, 0, 0, 0]
    }

    /// A whole buffer of `words` words, or of the header and one slot if that is more.
    pub fn buffer(&self, words: usize) -> Vec<u32> {
        let mut buffer = self.header().to_vec();
        buffer.resize(words.max(HEADER_WORDS + SLOT_WORDS), 0);
        buffer
    }
}
