use shapefit::dataset::Shape;
use shapefit::geometry::{Boundary, Layout, Pose, Vector};
use shapefit::image::contour_implicit;
use shapefit::io::shape_bytes;

use crate::fixtures::*;

pub fn sphere(radius: f64) -> Boundary<3> {
    contour_implicit(|p| p.norm() - radius, [Vector::repeat(-radius), Vector::repeat(radius)], radius / 6.3)
}

fn through_file(mesh: &Boundary<3>) -> Shape<3> {
    shape("a.ply", shape_bytes(mesh))
}

pub const CORNERS: [[u8; 3]; 8] =
    [[0, 0, 0], [1, 0, 0], [1, 2, 0], [0, 2, 0], [0, 0, 3], [1, 0, 3], [1, 2, 3], [0, 2, 3]];
pub const QUADS: [[u8; 4]; 6] =
    [[0, 3, 2, 1], [4, 5, 6, 7], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7]];

/// A box of quads, with properties and an element that are of no interest.
pub fn box_file(format: &str, comment: &str) -> Vec<u8> {
    let mut file = format!(
        "ply\r\nformat {format} 1.0\r\ncomment {comment}\r\nelement vertex 8\r\nproperty short quality\r\n\
         property short x\r\nproperty short y\r\nproperty short z\r\nelement face 6\r\n\
         property list short short vertex_index\r\nelement edge 1\r\nproperty short crease\r\nend_header\r\n"
    )
    .into_bytes();
    let vertices = CORNERS.iter().flat_map(|corner| [&[9], &corner[..]].concat());
    for value in vertices.chain(QUADS.iter().flat_map(|quad| [&[4], &quad[..]].concat())).chain([1]) {
        file.extend(match format {
            "ascii" => format!("{value}\r\n").into_bytes(),
            "binary_big_endian" => vec![0, value],
            _ => vec![value, 0],
        });
    }
    file
}

#[test]
fn every_encoding_gives_the_vertices_in_order() {
    for format in ["ascii", "binary_little_endian", "binary_big_endian"] {
        for (comment, flip) in [("by hand", 1.0), ("SPACE=RAS", -1.0)] {
            let read = shape::<3>("a.ply", box_file(format, comment));
            let place = |[x, y, z]: [f64; 3]| Vector::from([flip * x, flip * y, z]);
            assert_eq!(read.boundary.points, CORNERS.map(|corner| place(corner.map(f64::from))));
            assert_eq!((read.boundary.size(), read.findings.cleaned()), (6.0, String::new()));
        }
    }
}

#[test]
fn a_closed_mesh_is_untouched_even_with_flat_triangles() {
    let mut mesh = sphere(1.0);
    let [a, b, _] = mesh.cells[0];
    mesh.points[a as usize] = mesh.points[b as usize];
    assert_eq!(through_file(&mesh).boundary, mesh);
    assert_says(&String::from_utf8_lossy(&shape_bytes(&mesh)), &["comment SPACE=LPS\n"]);
}

#[test]
fn winding_is_mended_without_moving_vertices() {
    let mut mesh = sphere(1.0);
    mesh.flip();
    mesh.cells[..5].iter_mut().for_each(|cell| cell.swap(0, 1));
    let read = through_file(&mesh);
    assert_eq!(read.boundary, sphere(1.0));
    assert_says(&read.findings.cleaned(), &["5 triangles turned", "inverted winding"]);
}

#[test]
fn loose_triangles_are_welded_and_degenerate_ones_dropped() {
    let whole = sphere(1.0);
    let points = whole.cells.iter().flat_map(|cell| whole.corners(cell)).collect();
    let cells = (0..whole.cells.len() as u32).map(|c| [3 * c, 3 * c + 1, 3 * c + 2]).collect();
    let mut soup = Boundary::new(points, cells);
    soup.points.push(0.5 * (soup.points[0] + soup.points[1]));
    soup.cells.extend([[0, 0, 1], [3, 4, 5], [0, 1, soup.points.len() as u32 - 1]]);
    let read = through_file(&soup);
    assert!(read.boundary.is_closed_manifold());
    assert_same(&read.boundary, &whole);
    assert_eq!(read.findings.repairs.triangles_dropped, 3);
    assert_eq!(read.findings.repairs.vertices_dropped, soup.points.len() - whole.points.len());
}

#[test]
fn small_holes_are_closed_and_large_ones_left_open() {
    let mut mesh = sphere(1.0);
    mesh.cells.pop();
    mesh.cells.retain(|cell| !cell.contains(&40));
    let read = through_file(&mesh);
    assert!(read.boundary.is_closed_manifold());
    assert!((read.boundary.size() / sphere(1.0).size() - 1.0).abs() < 1e-3);
    assert_eq!(read.findings.repairs.holes_closed, 2);

    let mut cut = sphere(1.0);
    cut.cells.retain(|cell| cell.iter().all(|&v| mesh.points[v as usize].z < 0.9));
    let read = through_file(&cut);
    assert!(read.boundary.is_open() && read.boundary.cells.len() == cut.cells.len());
}

#[test]
fn loose_pieces_go_and_an_inner_wall_faces_inwards() {
    let aside = Pose { shift: Vector::repeat(3.0), ..Pose::identity() };
    let read = through_file(&Boundary::join([sphere(0.1).transformed(&aside), sphere(1.0)]));
    assert_eq!((&read.boundary, read.findings.pieces.specks.len()), (&sphere(1.0), 1));

    let shell = through_file(&Boundary::join([sphere(0.8), sphere(1.0)])).boundary;
    assert_eq!(Layout::of(&shell), Layout { pieces: 1, holes: 1 });
    assert!((shell.size() - sphere(1.0).size() + sphere(0.8).size()).abs() < 1e-9);
}

#[test]
fn vertices_without_faces_are_landmarks() {
    let landmarks = Boundary::landmarks(sphere(1.0).points);
    assert_eq!(through_file(&landmarks).boundary, landmarks);
}

#[test]
fn a_broken_mesh_is_refused_with_its_defect() {
    let changed = |change: fn(&mut Boundary<3>)| {
        let mut mesh = sphere(1.0);
        change(&mut mesh);
        refusal("a.ply", shape_bytes(&mesh))
    };
    assert_says(&changed(|mesh| mesh.points.fill(Vector::repeat(f64::NAN))), &["NaN"]);
    assert_says(&changed(|mesh| mesh.cells[2][1] = 99999), &["no vertex 99999", "triangle 3"]);

    let ascii = String::from_utf8(box_file("ascii", "")).unwrap();
    assert_says(&refusal("a.ply", ascii.replace("vertex 8", "vertex 40000000")), &["cut short"]);
    assert_says(
        &refusal("a.ply", ascii.replace("vertex 8", "vertex 4000000000")),
        &["the limit is 50000000"],
    );
    let binary = box_file("binary_big_endian", "");
    (1..binary.len()).step_by(5).for_each(|length| _ = refusal("a.ply", &binary[..length]));
    assert_says(&refusal("a.glb", "glTF"), &["not that of a known format", "PLY"]);
}
