//! Finds the barycentrics behind interpolations where the lifter could not see them.
//!
//! A compiler moves I and J between registers, also in branches and loops, which shows only once dead lanes are gone.
//! In one dispatcher nothing shows, so a structured lift goes first and notes what each interpolation is.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavelift_ir::stage::{Attribute, Weighting};
use wavelift_ir::{Func, Inst, Op, Ty, Value};

/// How often the program is swept for copies that cross back edges, before the search is given up.
const SWEEPS: u32 = 8;

/// A place in the pixel: where `weighting` says, moved by a factor times each of up to two kinds of `Derivative`.
#[derive(Clone, Debug)]
pub(super) struct Place<Factor> {
    pub weighting: Weighting,
    pub steps: SmallVec<(u32, Factor), 2>,
}

/// What is known of a pixel shader's interpolations.
#[derive(Debug, Default)]
pub(crate) struct Survey {
    pub is_recording: bool,
    /// Whether EXEC may have had a lane that was not launched, while recording.
    pub widens_exec: bool,
    /// Whether the lifter has left an interpolation with weights that it does not know.
    pub(super) has_doubts: bool,
    /// Whether the barycentrics serve only to name `places`.
    is_complete: bool,
    /// By the index of each second step: its place, if the factors are constants.
    pub(super) places: FxHashMap<u32, Option<Place<u32>>>,
}

/// The operands that `value` is a copy of, in one lane or at one time or another.
fn copied(func: &Func, value: Value) -> Option<&[Value]> {
    match func[value].op {
        Op::Phi => Some(func.args(value)),
        Op::Merge | Op::Select => Some(&func.args(value)[1..]),
        _ => None,
    }
}

/// For each value, the one value that it is a copy of wherever it is defined, or else itself.
fn originals(func: &Func) -> Option<Vec<Value>> {
    let mut originals: Vec<_> =
        func.values().map(|v| if copied(func, v).is_some() { Value::UNDEF } else { v }).collect();
    for _ in 0..SWEEPS {
        let mut is_final = true;
        for value in func.values() {
            let Some(operands) = copied(func, value).filter(|_| originals[value.index()] != value) else { continue };
            let mut known = operands.iter().map(|operand| originals[operand.index()]).filter(|&v| v != Value::UNDEF);
            let Some(first) = known.next() else { continue };
            let is_copy = func[first].op == Op::Barycentric && known.all(|other| other == first);
            let original = if is_copy { first } else { value };
            is_final &= std::mem::replace(&mut originals[value.index()], original) == original;
        }
        if is_final {
            return Some(originals);
        }
    }
    None
}

impl Survey {
    pub fn reset(&mut self, is_recording: bool) {
        (self.is_recording, self.widens_exec, self.has_doubts, self.is_complete) = (is_recording, false, false, false);
        self.places.clear();
    }

    /// Forgets what an unfinished recording holds, since the code may have grown.
    pub(super) fn restart(&mut self) {
        if self.is_recording {
            self.places.clear();
        }
    }

    /// Whether an earlier lift has found the place of every interpolation, so that barycentrics are not needed.
    pub(super) fn knows_all(&self) -> bool {
        self.is_complete && !self.is_recording
    }

    /// Ends the recording, so that the next lift uses it.
    pub fn finish(&mut self) {
        self.is_recording = false;
    }

    /// Makes an ordinary input of each interpolation of the simplified `func` whose weights are the launch's.
    #[inline]
    pub fn settle(&mut self, func: &mut Func) {
        if self.is_recording || (self.has_doubts && !self.is_complete) {
            self.trace(func);
        }
    }

    fn trace(&mut self, func: &mut Func) {
        let Some(originals) = originals(func) else { return };
        for value in func.values() {
            let Some([i, j, imm]) = func.matches(value, Op::Interpolate) else { continue };
            let Some(weighting) = Weighting::of_pair(func, [i, j].map(|weight| originals[weight.index()])) else {
                continue;
            };
            let input = Inst::new(Op::Attribute, Ty::B32, &[]).with_imm(Attribute::of(imm.0).imm(weighting));
            func[value] = Inst { class: func[value].class, ..input };
            self.places.insert(func.notes[value.index()].origin, Some(Place { weighting, steps: SmallVec::new() }));
        }
        let is_weight = |value: &Value| func[originals[value.index()]].op == Op::Barycentric;
        self.is_complete = self.is_recording
            && self.places.values().all(Option::is_some)
            && func.values().all(|value| is_weight(&value) || !func.args(value).iter().any(is_weight));
    }
}
