//! The geometry of a cube's faces. Face coordinates here run from -1 to 1.

/// For each face, the axis and the sign of its two coordinates. Its own axis is `face / 2`, negative when it is odd.
const FACES: [[(usize, f64); 2]; 6] = [
    [(2, -1.0), (1, -1.0)],
    [(2, 1.0), (1, -1.0)],
    [(0, 1.0), (2, 1.0)],
    [(0, 1.0), (2, -1.0)],
    [(0, 1.0), (1, -1.0)],
    [(0, -1.0), (1, -1.0)],
];

/// The cube and the face of a layer coordinate, `8 * cube + face`.
pub(super) fn split_layer(layer: f32) -> (u32, usize) {
    let layer = layer.round_ties_even() as u32;
    (layer / 8, (layer as usize % 8).min(5))
}

fn direction(face: usize, coordinates: [f64; 2]) -> [f64; 3] {
    let mut direction = [if face.is_multiple_of(2) { 1.0 } else { -1.0 }; 3];
    for ((axis, sign), coordinate) in FACES[face].into_iter().zip(coordinates) {
        direction[axis] = sign * coordinate;
    }
    direction
}

fn project(direction: [f64; 3], face: usize) -> [f64; 2] {
    FACES[face].map(|(axis, sign)| sign * direction[axis] / direction[face / 2].abs())
}

/// The hardware coordinates of the same direction on the plane of `face`.
pub(super) fn onto_face([s, t, layer]: [f32; 3], face: usize) -> [f32; 3] {
    let direction = direction(split_layer(layer).1, [s, t].map(|coordinate| 2.0 * f64::from(coordinate) - 3.0));
    let [s, t] = project(direction, face).map(|coordinate| (coordinate / 2.0 + 1.5) as f32);
    [s, t, 0.0]
}

/// The face and the texel that stand for a texel beyond one edge of `face`.
pub(super) fn across_edge(face: usize, texel: [i64; 2], size: u32) -> (usize, [u32; 2]) {
    let side = f64::from(size);
    let direction = direction(face, texel.map(|at| (2 * at + 1) as f64 / side - 1.0));
    let axis = (0..3).max_by(|&a, &b| direction[a].abs().total_cmp(&direction[b].abs())).unwrap_or(0);
    let face = 2 * axis + usize::from(direction[axis] < 0.0);
    (face, project(direction, face).map(|coordinate| (((coordinate + 1.0) / 2.0 * side) as u32).min(size - 1)))
}
