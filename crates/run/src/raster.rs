//! A rasteriser with Vulkan's rules, which turns a triangle into 2 by 2 quads.
//!
//! Coverage comes from the clipped polygon, snapped to 1/256 of a pixel. Interpolation comes from the unclipped
//! vertices in homogeneous coordinates (Olano and Greer, "Triangle Scan Conversion using 2D Homogeneous Coordinates"),
//! so it holds outside the triangle, for helper lanes, and with a vertex behind the eye.

use std::array::from_fn;

const SUBPIXELS: i64 = 256;
/// How many half viewports a vertex may lie from the centre unclipped. It keeps edge functions within 64 bits.
const GUARD_BAND: f64 = 128.0;
const LEAST_W: f64 = 1e-30;

/// What a vertex shader gives the rasteriser. A distance that it does not write is 0, which keeps everything.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Vertex {
    /// The clip-space position.
    pub position: [f32; 4],
    /// The triangle is cut where one of these is below 0.
    pub clip_distances: [f32; 8],
    /// The triangle is dropped if one of these is below 0 at all three vertices.
    pub cull_distances: [f32; 8],
}

/// Four pixels: top left, top right, bottom left, bottom right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quad {
    /// The top left pixel, whose x and y are even.
    pub origin: [u32; 2],
    /// A bit for each pixel that the triangle covers. The others are helpers.
    pub coverage: u8,
}

impl Quad {
    /// The x and y of a lane's pixel.
    pub fn pixel(self, lane: usize) -> [u32; 2] {
        [self.origin[0] + (lane & 1) as u32, self.origin[1] + (lane >> 1 & 1) as u32]
    }
}

/// What is interpolated at a pixel's centre.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fragment {
    /// The framebuffer x and y, the depth, and the clip-space w (not its reciprocal).
    pub position: [f32; 4],
    /// The perspective-correct weights of vertices 1 and 2: the hardware's I and J.
    pub perspective: [f32; 2],
    /// Their weights in screen space.
    pub linear: [f32; 2],
    /// I/w, J/w and 1/w.
    pub pull_model: [f32; 3],
}

/// A triangle that is set up for a viewport.
#[derive(Clone, Debug)]
pub struct Triangle {
    /// Whether it winds counter-clockwise.
    pub front_facing: bool,
    size: [u32; 2],
    positions: [[f64; 4]; 3],
    /// For each vertex, its weight divided by w, as a plane over normalised device coordinates.
    planes: [[f64; 3]; 3],
    /// The clipped corners in subpixels, clockwise on the screen.
    polygon: Vec<[i64; 2]>,
}

impl Triangle {
    /// Clips and sets up a triangle for a viewport of `size`, up to 16384 a side. `None` if nothing is left of it.
    pub fn new(vertices: &[Vertex; 3], size: [u32; 2]) -> Option<Self> {
        let positions = vertices.map(|vertex| vertex.position.map(f64::from));
        let culled = (0..8).any(|index| vertices.iter().all(|vertex| vertex.cull_distances[index] < 0.0));
        if culled || !positions.as_flattened().iter().all(|value| value.is_finite()) {
            return None;
        }
        let rows = positions.map(|[x, y, _, w]| [x, y, w]);
        let cofactors: [_; 3] = from_fn(|vertex| cross(rows[(vertex + 1) % 3], rows[(vertex + 2) % 3]));
        let determinant = dot(rows[0], cofactors[0]);
        let mut polygon: Vec<_> = clip(vertices).into_iter().map(|corner| snap(corner.position, size)).collect();
        let area: i64 = polygon.array_windows().map(|&[a, b]| edge(polygon[0], a, b)).sum();
        if area == 0 || determinant == 0.0 {
            return None;
        }
        if area < 0 {
            polygon.reverse();
        }
        let planes = cofactors.map(|plane| plane.map(|value| value / determinant));
        Some(Self { front_facing: area < 0, size, positions, planes, polygon })
    }

    /// The quads that have a covered pixel, row by row.
    pub fn quads(&self) -> impl Iterator<Item = Quad> {
        let span = |axis: usize| {
            let pixels = self.polygon.iter().map(|corner| corner[axis].div_euclid(SUBPIXELS));
            let (first, last) = pixels.fold((i64::MAX, -1), |(first, last), at| (first.min(at), last.max(at)));
            (first.max(0) as u32 & !1..(last + 1).min(self.size[axis].into()) as u32).step_by(2)
        };
        let columns = span(0);
        span(1).flat_map(move |y| columns.clone().map(move |x| [x, y])).filter_map(|origin| {
            let quad = Quad { origin, coverage: 0 };
            let coverage = (0..4).map(|lane| u8::from(self.covers(quad.pixel(lane))) << lane).sum();
            (coverage != 0).then_some(Quad { origin, coverage })
        })
    }

    /// The values at the centre of a pixel, covered or not.
    pub fn fragment(&self, pixel: [u32; 2]) -> Fragment {
        let centre = pixel.map(|at| f64::from(at) + 0.5);
        let [x, y] = from_fn(|axis| 2.0 * centre[axis] / f64::from(self.size[axis]) - 1.0);
        let over_w = self.planes.map(|plane| dot(plane, [x, y, 1.0]));
        let reciprocal_w: f64 = over_w.iter().sum();
        let depth = dot(over_w, self.positions.map(|position| position[2]));
        Fragment {
            position: [centre[0], centre[1], depth, 1.0 / reciprocal_w].map(|value| value as f32),
            perspective: [1, 2].map(|vertex| (over_w[vertex] / reciprocal_w) as f32),
            linear: [1, 2].map(|vertex| (over_w[vertex] * self.positions[vertex][3]) as f32),
            pull_model: [over_w[1], over_w[2], reciprocal_w].map(|value| value as f32),
        }
    }

    /// Snapping can dent the polygon, so it is tested as a fan of triangles.
    fn covers(&self, pixel: [u32; 2]) -> bool {
        let centre = pixel.map(|at| i64::from(at) * SUBPIXELS + SUBPIXELS / 2);
        let inside = |from: [i64; 2], to: [i64; 2]| {
            let top_or_left = to[1] < from[1] || to[1] == from[1] && to[0] > from[0];
            edge(from, to, centre) + i64::from(top_or_left) > 0
        };
        let first = self.polygon[0];
        pixel[0] < self.size[0]
            && pixel[1] < self.size[1]
            && self.polygon[1..].array_windows().any(|&[a, b]| inside(first, a) && inside(a, b) && inside(b, first))
    }
}

fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn cross(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    from_fn(|axis| a[(axis + 1) % 3] * b[(axis + 2) % 3] - a[(axis + 2) % 3] * b[(axis + 1) % 3])
}

/// Twice the area of a triangle, positive when it is clockwise with y pointing down.
fn edge(from: [i64; 2], to: [i64; 2], point: [i64; 2]) -> i64 {
    (to[0] - from[0]) * (point[1] - from[1]) - (to[1] - from[1]) * (point[0] - from[0])
}

fn snap(position: [f64; 4], size: [u32; 2]) -> [i64; 2] {
    from_fn(|axis| {
        let device = (position[axis] / position[3]).clamp(-GUARD_BAND, GUARD_BAND);
        ((device + 1.0) / 2.0 * f64::from(size[axis]) * SUBPIXELS as f64).round_ties_even() as i64
    })
}

/// The near and far planes, w above 0, the guard band, and the shader's eight.
const PLANES: usize = 15;

#[derive(Clone, Copy)]
struct Corner {
    position: [f64; 4],
    distances: [f64; PLANES],
}

impl Corner {
    fn new(vertex: &Vertex) -> Self {
        let position @ [x, y, z, w] = vertex.position.map(f64::from);
        let band = GUARD_BAND * w;
        let view = [z, w - z, w - LEAST_W, band + x, band - x, band + y, band - y];
        // An infinite distance would put NaN in the corners that are cut from it.
        let own = |index: usize| f64::from(vertex.clip_distances[index].clamp(f32::MIN, f32::MAX));
        Self {
            position,
            distances: from_fn(|plane| view.get(plane).copied().unwrap_or_else(|| own(plane - view.len()))),
        }
    }

    /// Always taken from the inner corner, so that two triangles cut a shared edge at the same point.
    fn toward(&self, outer: &Self, plane: usize) -> Self {
        let share = self.distances[plane] / (self.distances[plane] - outer.distances[plane]);
        let mix = |inner: f64, outer: f64| inner + share * (outer - inner);
        Self {
            position: from_fn(|index| mix(self.position[index], outer.position[index])),
            distances: from_fn(|index| mix(self.distances[index], outer.distances[index])),
        }
    }
}

/// Sutherland and Hodgman's algorithm.
fn clip(vertices: &[Vertex; 3]) -> Vec<Corner> {
    let mut polygon: Vec<_> = vertices.iter().map(Corner::new).collect();
    if polygon.iter().flat_map(|corner| corner.distances).any(f64::is_nan) {
        polygon.clear();
    }
    for plane in 0..PLANES {
        let inside = |corner: &Corner| corner.distances[plane] >= 0.0;
        if polygon.iter().all(inside) {
            continue;
        }
        let sides = polygon.iter().zip(polygon.iter().cycle().skip(1));
        let cut = sides.flat_map(|(from, to)| match (inside(from), inside(to)) {
            (true, true) => [Some(*from), None],
            (true, false) => [Some(*from), Some(from.toward(to, plane))],
            (false, true) => [Some(to.toward(from, plane)), None],
            (false, false) => [None, None],
        });
        polygon = cut.flatten().collect();
    }
    polygon
}
