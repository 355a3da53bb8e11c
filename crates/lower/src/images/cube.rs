//! From the hardware's cube coordinates, which are a face and a place on it, back to a direction.

use wavelift_ir::{Op, Value};

use crate::Lowering;

const CENTRE: u32 = 1.5f32.to_bits();

impl Lowering<'_> {
    /// The factors and the term of `a * b + c`, fused or not.
    fn product_and_term(&self, value: Value) -> Option<[Value; 3]> {
        self.b.matches(value, Op::Fma).or_else(|| {
            let [left, right, _] = self.b.matches(value, Op::FAdd)?;
            let split = |(product, term)| self.b.matches(product, Op::FMul).map(|[a, b, _]| [a, b, term]);
            [(left, right), (right, left)].into_iter().find_map(split)
        })
    }

    /// The direction from which `coordinate` was computed as `op / |CubeMa| + 1.5`.
    fn projected(&self, coordinate: Value, op: Op) -> Option<[Value; 3]> {
        let [a, b, _] = self.product_and_term(coordinate).filter(|&[.., term]| self.b.as_u32(term) == Some(CENTRE))?;
        [(a, b), (b, a)].into_iter().find_map(|(along, inverse)| {
            let major = self.b.matches(self.b.matches(inverse, Op::Rcp)?[0], Op::FAbs)?[0];
            self.b.matches(along, op).filter(|&direction| self.b.matches(major, Op::CubeMa) == Some(direction))
        })
    }

    /// The direction and the cube that the coordinates were computed from, if that was done in the usual way.
    pub(super) fn original_direction(&self, [s, t, layer]: [Value; 3]) -> Option<[Value; 4]> {
        let direction @ [x, y, z] = self.projected(s, Op::CubeSc)?;
        let is_face = |value| self.b.matches(value, Op::CubeId) == Some(direction);
        let is_eight = |value| self.b.as_u32(value) == Some(8f32.to_bits());
        let cube = match self.product_and_term(layer) {
            _ if is_face(layer) => Value::ZERO,
            Some([a, b, face]) if is_face(face) && (is_eight(a) || is_eight(b)) => {
                Some(if is_eight(a) { b } else { a }).filter(|&cube| self.is_whole_number(cube))?
            }
            _ => return None,
        };
        (self.projected(t, Op::CubeTc)? == direction).then_some([x, y, z, cube])
    }

    fn is_whole_number(&self, float: Value) -> bool {
        let is_whole = |value: Value| {
            matches!(self.b[value].op, Op::Round | Op::Floor | Op::Ceil | Op::Trunc | Op::UToF | Op::SToF)
                || self.b.as_u32(value).is_some_and(|bits| f32::from_bits(bits).fract() == 0.0)
        };
        is_whole(float)
            || matches!(self.b[float].op, Op::FMax | Op::FMin) && self.b.args(float).iter().copied().all(is_whole)
    }

    /// The face, and the cube as a float, that `layer` stands for.
    pub(super) fn face_and_cube(&mut self, layer: Value) -> [Value; 2] {
        let rounded = self.b.op1(Op::Round, layer);
        let number = self.b.op1(Op::FToU, rounded);
        let (face, cube) = (self.b.and(number, 7), self.b.shr(number, 3));
        [self.b.min_u(face, 5), self.float_of(Op::UToF, cube)]
    }

    /// The direction of the place `[s, t]` on `face`. Its major component is a half, so it moves as they do.
    pub(super) fn direction(&mut self, face: Value, [s, t]: [Value; 2]) -> [Value; 3] {
        let (across, half) = ([s, t].map(|along| self.b.fsub(along, CENTRE)), self.b.const32(0.5f32.to_bits()));
        self.onto_axes(face, across, half)
    }

    /// The vector with these components across `face` and toward it.
    pub(super) fn onto_axes(&mut self, face: Value, [s, t]: [Value; 2], major: Value) -> [Value; 3] {
        let [minus_s, minus_t, away] = [s, t, major].map(|value| self.b.op1(Op::FNeg, value));
        let axes = [
            [major, away, s, s, s, minus_s],
            [minus_t, minus_t, major, away, minus_t, minus_t],
            [minus_s, s, t, minus_t, major, away],
        ];
        axes.map(|[a, b, c, d, e, f]| self.pick(&[a, b, c, d, e, f, e, f], face))
    }
}
