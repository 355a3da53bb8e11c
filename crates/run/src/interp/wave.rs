//! The state of one wave: its values, and where it is.

use wavelift_ir::{Class, Op, Value};

use super::program::{Program, Slot};

/// The lanes of a mask, from the lowest.
pub fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// The mask of the first `count` lanes, at most 64.
pub fn first_lanes(count: usize) -> u64 {
    u64::MAX.checked_shr(64 - count as u32).unwrap_or(0)
}

/// A wave. It reads a uniform value like one that is the same in every lane.
pub struct Wave<'p> {
    /// The index in its workgroup.
    pub index: usize,
    /// The wave size.
    pub lanes: usize,
    /// The next instruction.
    pub position: Value,
    /// Private memory: `scratch_bytes` for each lane, lane after lane.
    pub scratch: Vec<u8>,
    program: &'p Program<'p>,
    cells: Vec<u64>,
}

impl<'p> Wave<'p> {
    pub fn new(program: &'p Program<'p>) -> Self {
        let (lanes, cells) = (program.lanes, vec![0; program.cells]);
        let scratch = vec![0; lanes * program.shader.state.scratch_bytes as usize];
        let mut wave = Self { index: 0, lanes, position: Value(Value::FIXED), scratch, program, cells };
        for value in program.func.values().filter(|&value| program.func[value].op == Op::Const) {
            wave.fill(value, |_, _| program.func[value].bits());
        }
        wave
    }

    /// Goes back to the first instruction, as wave `index`.
    pub fn restart(&mut self, index: usize) {
        (self.index, self.position) = (index, Value(Value::FIXED));
        self.scratch.fill(0);
    }

    /// The mask of all lanes.
    #[inline]
    pub fn all(&self) -> u64 {
        first_lanes(self.lanes)
    }

    #[inline]
    fn slot(&self, value: Value) -> Slot {
        self.program.slots[value.index()]
    }

    /// The lanes in which a `Bool` holds.
    #[inline]
    pub fn mask(&self, value: Value) -> u64 {
        self.cells[self.slot(value).first]
    }

    #[inline]
    pub fn set_mask(&mut self, value: Value, mask: u64) {
        let first = self.slot(value).first;
        self.cells[first] = mask & self.all();
    }

    #[inline]
    fn read(&self, slot: Slot, lane: usize) -> u64 {
        let cell = self.cells[slot.first + (lane & (usize::from(slot.width) - 1))];
        if slot.is_mask { cell >> lane & 1 } else { cell }
    }

    /// The bits of `value` in `lane`, zero-extended.
    #[inline]
    pub fn get(&self, value: Value, lane: usize) -> u64 {
        self.read(self.slot(value), lane)
    }

    /// A `B32` in `lane`.
    #[inline]
    pub fn word(&self, value: Value, lane: usize) -> u32 {
        self.get(value, lane) as u32
    }

    /// Word `index` of a `Tuple` in `lane`.
    #[inline]
    pub fn extract(&self, tuple: Value, index: u32, lane: usize) -> u64 {
        let slot = self.slot(tuple);
        self.read(Slot { first: slot.first + index as usize * usize::from(slot.width), ..slot }, lane)
    }

    /// Sets the words of a `Tuple`, or a `B32`, in one lane. For a uniform value, any lane sets all.
    #[inline]
    pub fn set_words(&mut self, value: Value, lane: usize, words: &[u32]) {
        let (slot, width) = (self.slot(value), usize::from(self.slot(value).width));
        for (index, &word) in words.iter().take(slot.words.into()).enumerate() {
            self.cells[slot.first + index * width + (lane & (width - 1))] = word.into();
        }
    }

    /// The lanes in which `value` must be computed: all, or lane 0 if it is uniform.
    #[inline]
    pub fn distinct_lanes(&self, value: Value) -> usize {
        if self.program.func[value].class == Class::Lane { self.lanes } else { 1 }
    }

    /// Sets a value that is not a `Tuple` to what `bits` gives for each lane.
    #[inline]
    pub fn fill(&mut self, value: Value, bits: impl Fn(&Self, usize) -> u64) {
        let slot = self.slot(value);
        if !slot.is_mask {
            (0..usize::from(slot.width)).for_each(|lane| self.cells[slot.first + lane] = bits(self, lane));
        } else if self.distinct_lanes(value) == 1 {
            self.set_mask(value, (bits(self, 0) & 1).wrapping_neg());
        } else {
            self.set_mask(value, (0..self.lanes).fold(0, |mask, lane| mask | (bits(self, lane) & 1) << lane));
        }
    }

    /// Sets `value` to what `compute` gives for each lane's `operands`.
    #[inline]
    pub fn map(&mut self, value: Value, operands: [Value; 3], compute: impl Fn([u64; 3]) -> u64) {
        let [a, b, c] = operands.map(|operand| self.slot(operand));
        self.fill(value, |wave, lane| compute([wave.read(a, lane), wave.read(b, lane), wave.read(c, lane)]));
    }

    /// Takes edge number `edge` to a `Loop` or an `End`. All its phis read before any writes, through `aside`.
    pub fn arrive(&mut self, marker: Value, edge: u32, aside: &mut Vec<u64>) {
        let func = &self.program.func;
        let phis = func.phis(marker);
        aside.clear();
        self.position = Value(marker.0 + 1);
        for phi in phis.clone() {
            let (to, from) = (self.slot(phi), self.slot(func.args(phi)[edge as usize]));
            if from.width == to.width {
                aside.extend_from_slice(&self.cells[from.first..][..to.width.into()]);
            } else {
                aside.extend(std::iter::repeat_n(self.cells[from.first], to.width.into()));
            }
            self.position = Value(phi.0 + 1);
        }
        // Cells are laid out in the order of the values.
        if let Some(first) = phis.map(|phi| self.slot(phi).first).next() {
            self.cells[first..][..aside.len()].copy_from_slice(aside);
        }
    }
}
