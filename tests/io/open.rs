//! Meshes that are dirty or open, point clouds, curves and hollow objects.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use shapefit::dataset::{ByPart, Entry, read_shape};
use shapefit::geometry::{Boundary, Vector, distances};
use shapefit::image::{Grid, Image, contour_implicit, contour_mask};
use shapefit::io::{Content, image_bytes, read_file, shape_bytes};
use shapefit::training::Cases;
use shapefit::{ReadOptions, measure};

use crate::fixtures::*;
use crate::meshes::sphere;

fn above(level: f64) -> Boundary<3> {
    let (mut cut, points) = (sphere(1.0), sphere(1.0).points);
    cut.cells.retain(|cell| cell.iter().all(|&v| points[v as usize].z > level));
    Boundary::join(cut.pieces())
}

#[test]
fn nan_vertices_fins_flaps_and_scraps_are_dropped_and_counted() {
    let mut mesh = sphere(1.0);
    let ([a, b, _], [c, d, _], tip) = (mesh.cells[100], mesh.cells[300], mesh.points.len() as u32);
    mesh.points.extend([a, c].map(|v| mesh.points[v as usize] * 1.1));
    mesh.points.extend([[3.0, 0.0, 0.0], [3.1, 0.0, 0.0], [3.0, 0.1, 0.0]].map(Vector::from));
    mesh.cells.extend([[a, b, tip], [c, d, tip + 1], [d, c, tip + 1], [tip + 2, tip + 3, tip + 4]]);
    mesh.points[7].y = f64::NAN;
    let read = shape::<3>("a.ply", shape_bytes(&mesh));
    assert!(read.boundary.is_closed_manifold());
    assert!((read.boundary.size() / sphere(1.0).size() - 1.0).abs() < 1e-3);
    assert_says(
        &read.findings.cleaned(),
        &["1 NaN", "2 inner walls, fins or scraps", "2 degenerate", "1 small hole"],
    );
}

#[test]
fn an_inner_wall_is_dropped() {
    let corners = "1 0 0\n0 1 0\n-1 -1 0\n0 0 2\n0 0 -3\n";
    let faces = "3 0 1 3\n3 1 2 3\n3 2 0 3\n3 1 0 4\n3 2 1 4\n3 0 2 4\n3 0 1 2\n";
    let read = shape::<3>("a.off", format!("OFF\n5 7 0\n{corners}{faces}"));
    assert_eq!((read.boundary.size(), read.findings.repairs.scraps_dropped), (2.5, 1));
}

#[test]
fn an_open_mesh_is_measured_and_made_a_mask() {
    let (folder, grid) =
        (Folder::new(), Grid::around([Vector::<3>::repeat(-1.2), Vector::repeat(1.2)], 0.1, 0));
    folder.put("grid.nii.gz", image_bytes(&Image::from_fn(grid, |_| 0u8)).unwrap());
    folder.put("jar.ply", shape_bytes(&above(-0.9))).put("cap.ply", shape_bytes(&above(0.3)));
    let found = &measure(folder.path("cap.ply"), folder.path("jar.ply"), &Default::default()).unwrap()[0];
    assert_eq!(found.sizes, [above(0.3).area(), above(-0.9).area()]);
    let volume = |name: &str| {
        folder.convert(name, &format!("{name}.nii.gz"), Some("grid.nii.gz"), defaults()).unwrap();
        let Ok(Content::Image(mask)) = read_file(folder.path(&format!("{name}.nii.gz"))) else { panic!() };
        mask.sum() * 1e-3
    };
    assert!((volume("jar.ply") / sphere(1.0).size() - 1.0).abs() < 0.05);
    assert!((0.1..0.17).contains(&(volume("cap.ply") / above(0.3).area())));
}

#[test]
fn clouds_become_surfaces_which_are_open_where_they_end() {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    for lowest in [-1.0, 0.0] {
        let folder = Folder::new();
        for name in ["a.ply", "b.ply", "c.ply"] {
            let point = |_| {
                let (z, angle): (f64, f64) =
                    (random.random_range(lowest..1.0), random.random_range(0.0..6.3));
                Vector::from([(1.0 - z * z).sqrt() * angle.cos(), (1.0 - z * z).sqrt() * angle.sin(), z])
            };
            folder.put(name, shape_bytes(&Boundary::landmarks((0..2000).map(point).collect())));
        }
        let cases = folder.space("", &defaults()).0;
        let read = cases.shape(0).unwrap();
        assert_eq!(read.is_open(), lowest == 0.0);
        assert!(read.points.iter().all(|point| (point.norm() - 1.0).abs() < 0.01));
        assert!(
            (read.area() / (std::f64::consts::TAU * (1.0 - lowest)) - 1.0).abs() < 0.05,
            "{}",
            read.area()
        );
    }
}

#[test]
fn open_curves_of_unlike_counts_are_curves() {
    let folder = Folder::new();
    for count in [20, 30, 40] {
        let row = |k: u32| f64::from(k) / f64::from(count) * 2.0;
        let rows =
            String::from_iter((0..=count).map(row).map(|angle| format!("{},{}\n", angle.cos(), angle.sin())));
        folder.put(&format!("c{count}.csv"), format!("x,y\n{rows}"));
    }
    let cases = folder.plane("", &defaults()).0;
    assert!(cases.shape(0).unwrap().is_open() && (cases.shape(0).unwrap().size() - 2.0).abs() < 0.01);
    let found = &measure(folder.path("c20.csv"), folder.path("c30.csv"), &Default::default()).unwrap()[0];
    assert!(found.distances.hausdorff < 0.002);
}

#[test]
fn the_outer_surface_closes_a_canal_and_keeps_a_notch() {
    let (folder, bounds) = (Folder::new(), [Vector::<3>::repeat(-16.0), Vector::repeat(16.0)]);
    let solid = |p: &Vector<3>| (p.norm() - 14.0).max(4.0 - (p + Vector::x() * 13.0).norm());
    let hollow = |p: &Vector<3>| solid(p).max(6.0 - p.norm()).max((1.3 - p.xy().norm()).min(p.z));
    let mask = |field: &dyn Fn(&Vector<3>) -> f64| {
        Image::from_fn(Grid::around(bounds, 1.0, 0), |p| u8::from(field(p) < 0.0))
    };
    folder.put("a.nii.gz", image_bytes(&mask(&hollow)).unwrap());
    folder.put("a.ply", shape_bytes(&contour_implicit(hollow, bounds, 1.0)));
    for (name, expected) in
        [("a.nii.gz", contour_mask(&mask(&solid))), ("a.ply", contour_implicit(solid, bounds, 1.0))]
    {
        let entry = Entry::of_file(folder.path(name), &ReadOptions { outer: true, ..defaults() });
        let read = read_shape::<3>(&entry, None, &ByPart::new()).unwrap();
        let error = distances(&read.boundary, &expected);
        assert!(error.hausdorff < 1.1 && error.mean_distance < 0.02, "{name}: {error:?}");
        assert_says(&read.findings.cleaned(), &["outer surface"]);
    }
}

#[test]
fn curves_may_have_very_unlike_counts_but_a_list_that_stops_early_is_refused() {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let mut curve = |count: u32, end: f64| {
        let point = |k: u32| {
            let angle = end * f64::from(k) / f64::from(count - 1);
            Vector::from([angle.cos(), angle.sin()]).map(|x| x + random.random_range(-0.005..0.005))
        };
        csv(&Vec::from_iter((0..count).map(point)))
    };
    for counts in [[6, 300, 7, 8], [30, 2000, 31, 1900], [200, 200, 200, 20], [12, 12, 12, 400]] {
        let folder = Folder::new();
        (0..)
            .zip(counts)
            .for_each(|(case, count)| _ = folder.put(&format!("c{case}.csv"), curve(count, 4.8)));
        let cases = folder.plane("", &defaults()).0;
        let is_whole = |shape: &Boundary<2>| shape.is_open() && (shape.size() / 4.8 - 1.0).abs() < 0.1;
        assert!((0..4).all(|case| is_whole(&cases.shape(case).unwrap())), "{counts:?}");
        assert!(cases.findings(0).resolution.is_some());
    }
    let folder = Folder::new();
    (0..3).for_each(|case| _ = folder.put(&format!("c{case}.csv"), curve(40, 2.0)));
    assert_says(
        &folder.put("short.csv", curve(20, 1.0)).refusal("", &defaults()),
        &["short", "20 landmarks"],
    );
}
