use wavelift_run::picture;
use wavelift_run::raster::{Triangle, Vertex};

fn vertices(positions: [[f32; 4]; 3]) -> [Vertex; 3] {
    positions.map(|position| Vertex { position, ..Vertex::default() })
}

fn flat(corners: [[f32; 2]; 3]) -> [Vertex; 3] {
    vertices(corners.map(|[x, y]| [x, y, 0.5, 1.0]))
}

/// The covered pixels of a 4 by 4 target, a row to a hexadecimal digit from the lowest.
fn coverage(vertices: &[Vertex; 3]) -> u16 {
    let Some(triangle) = Triangle::new(vertices, [4, 4]) else { return 0 };
    let lanes = triangle.quads().flat_map(|quad| (0..4).map(move |lane| (quad.coverage >> lane & 1, quad.pixel(lane))));
    lanes.map(|(covered, [x, y])| u16::from(covered) << (4 * y + x)).sum()
}

#[test]
fn centres_on_top_and_left_edges_are_inside() {
    let (low, high) = (-0.75, 0.75);
    assert_eq!(coverage(&flat([[low, low], [high, low], [high, high]])), 0x0467);
    assert_eq!(coverage(&flat([[low, low], [low, high], [high, high]])), 0x0310);
    let facing = |corners| Triangle::new(&flat(corners), [4, 4]).unwrap().front_facing;
    assert!(facing([[low, low], [low, high], [high, high]]) && !facing([[low, low], [high, low], [high, high]]));
}

#[test]
fn planes_and_distances_cut_and_cull() {
    let whole = flat([[-1.0, -1.0], [3.0, -1.0], [-1.0, 3.0]]);
    assert_eq!(coverage(&whole), 0xffff);
    assert_eq!(coverage(&flat([[-1e9, -1e9], [3e9, -1e9], [-1e9, 3e9]])), 0xffff);
    let with = |change: fn(&mut Vertex)| {
        let mut changed = whole;
        changed.iter_mut().for_each(change);
        coverage(&changed)
    };
    assert_eq!(with(|vertex| vertex.position[2] = vertex.position[1] / 2.0), 0xff00);
    assert_eq!(with(|vertex| vertex.clip_distances[5] = vertex.position[0]), 0xcccc);
    assert_eq!(with(|vertex| vertex.cull_distances[1] = vertex.position[0]), 0xffff);
    assert_eq!(with(|vertex| vertex.cull_distances[1] = -1.0), 0);
    assert_eq!(with(|vertex| vertex.position[3] = f32::NAN), 0);
}

#[test]
fn weights_are_perspective_correct() {
    let corners = vertices([[-1.0, -1.0, 0.0, 1.0], [2.0, -2.0, 2.0, 2.0], [-4.0, 4.0, 0.0, 4.0]]);
    let fragment = Triangle::new(&corners, [2, 2]).unwrap().fragment([0, 0]);
    // The screen weights 1/2, 1/4, 1/4 over w are 8/16, 2/16, 1/16.
    assert_eq!((fragment.linear, fragment.perspective), ([0.25; 2], [2.0 / 11.0, 1.0 / 11.0]));
    assert_eq!(fragment.position, [0.5, 0.5, 0.25, 16.0 / 11.0]);
}

#[test]
fn a_picture_clamps_its_colours() {
    let file = picture::png(2, 1, &[[2.0, 0.5, -1.0, 0.0], [f32::NAN, 0.0, 1.0, 1.0]]).unwrap();
    let mut pixels = [0; 6];
    png::Decoder::new(std::io::Cursor::new(file)).read_info().unwrap().next_frame(&mut pixels).unwrap();
    assert_eq!(pixels, [255, 128, 0, 0, 0, 255]);
}
