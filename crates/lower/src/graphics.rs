//! The vertex and pixel stages on a host.
//!
//! A pixel is discarded only where its shader ends. By then its quad has taken its last derivative, because the
//! branches around derivatives are the same for the whole quad, so a kill is as good as a demotion.

mod inputs;
mod options;
mod outputs;

use wavelift_ir::stage::Weighting;
use wavelift_ir::{Inst, Op, Traits, Ty, Value};
use wavelift_isa::state::Stage;

pub use options::{ColorTarget, DrawOptions, Interface, Linkage, NumberType, Unclipped};

use crate::error::Lowered;
use crate::{Lowering, Plan};

/// What a host program's stage declares.
#[derive(Clone, Debug, Default)]
pub struct Graphics {
    /// The options that it was lowered with. A pixel shader's linkage is its own.
    pub options: DrawOptions,
    /// Its inputs and outputs.
    pub interface: Interface,
    /// By location and component: the qualifiers of the input, where `Vertex0` stands for all three vertices. Other
    /// places in the pixel are interpolated from an input at the centre.
    pub inputs: [[Option<Weighting>; 4]; 32],
    /// Whether no other lane, and no memory, can tell a helper invocation that runs as a covered pixel would.
    ignores_helpers: bool,
    /// The wave value and the host value of the mask of the `Survive` that has just been passed.
    survivors: Option<(Value, Value)>,
}

impl Lowering<'_> {
    /// Prepares `program.graphics`.
    pub(crate) fn begin_graphics(&mut self, options: &DrawOptions) {
        let graphics = &mut self.program.graphics;
        *graphics = Graphics { options: *options, ..Graphics::default() };
        match &self.state.stage {
            Stage::Compute(_) => {}
            Stage::Vertex(_) => graphics.interface.locations = options.linkage.map_or(0, Linkage::locations),
            Stage::Pixel(pixel) => {
                graphics.options.linkage = Some(Linkage::of(pixel));
                let is_observed =
                    |inst: &Inst| inst.op.is(Traits::QUAD) || inst.op.is(Traits::EFFECT) && inst.op.is(Traits::GLOBAL);
                graphics.ignores_helpers =
                    self.geometry.plan == Plan::PerLane && !self.wave.func.insts.iter().any(is_observed);
                self.declare_inputs();
            }
        }
    }

    /// Lowers an input or an output of the stage, which is the wave value `value`.
    pub(crate) fn stage_operation(&mut self, value: Value, inst: &Inst, args: &[Value]) -> Lowered<Value> {
        match inst.op {
            Op::Covered if self.program.graphics.ignores_helpers => return Ok(Value::TRUE),
            Op::Attribute | Op::Interpolate => return self.attribute(inst, args),
            Op::Export => {
                let mask = self.among_covered(self.wave.func.args(value)[0], args[0]);
                self.export(mask, inst.imm(), &args[1..])?;
            }
            Op::Survive => self.program.graphics.survivors = Some((inst.args[0], args[0])),
            _ => return Ok(self.b.input(inst.op, inst.ty, inst.imm(), self.wave.func.notes[value.index()].maybe_set)),
        }
        Ok(Value::UNDEF)
    }

    /// A host mask that equals `host`, which is the wave's `mask`, in all invocations but helpers.
    fn among_covered(&self, mask: Value, host: Value) -> Value {
        if self.wave.func[mask].op == Op::Covered { Value::TRUE } else { host }
    }

    /// Discards the pixel unless it has survived. A `Return` comes next.
    pub(crate) fn discard_others(&mut self) {
        if !matches!(self.state.stage, Stage::Pixel(_)) {
            return;
        }
        let survivors = self.program.graphics.survivors.take();
        let survives = survivors.map_or(Value::FALSE, |(mask, host)| self.among_covered(mask, host));
        let dies = self.b.not(survives);
        if dies != Value::FALSE {
            self.program.graphics.interface.discards = true;
            self.b.add_inst(Inst::new(Op::Discard, Ty::Void, &[dies]));
        }
    }
}
