use shapefit::geometry::{Boundary, Matrix, Pose, Vector};
use shapefit::image::{Grid, Image, Plane, Upright, preview, side_label};

use crate::shapes::*;

fn oblique() -> Plane {
    let turn = rigid::<3>(&mut random(1)).linear;
    Plane::new([0.2, -0.1, 0.3].into(), turn.column(0).into(), turn.column(1).into())
}

#[test]
fn a_plane_samples_a_ramp_exactly_and_nothing_beyond_the_volume() {
    let ramp = |p: &Vector<3>| (p.x + 2.0 * p.y - 3.0 * p.z) as f32;
    let mut grid = Grid::around([-1.0, 1.0].map(Vector::repeat), 0.1, 0);
    grid.to_world = grid.to_world.then(&Pose { shift: Vector::zeros(), ..rigid(&mut random(2)) });
    let (plane, volume) = (oblique(), Image::from_fn(grid, ramp));
    let slice = plane.sample(&volume, &Grid::around(plane.bounds(&grid), 0.03, 1));
    let mut inside = 0;
    for (offset, value) in slice.values.iter().enumerate() {
        let world = plane.to_world(slice.grid.position(offset).into());
        let beyond = grid.to_world.inverse().apply(&world).add_scalar(-10.0).amax() - 10.0;
        assert_eq!(value.is_nan(), beyond > 0.5);
        if beyond < 0.0 {
            assert!((value - ramp(&world)).abs() < 1e-4);
            inside += 1;
        }
    }
    assert!(inside > 3000);
    assert!(slice.values[..slice.grid.size[0]].iter().all(|value| value.is_nan()), "the bounds hold it all");
}

#[test]
fn a_plane_cuts_a_ball_in_a_circle() {
    let (plane, ball) = (oblique(), ball::<3>(0.1));
    let radius = (1.0 - plane.height(&Vector::zeros()).powi(2)).sqrt();
    let segments = plane.cut(&ball);
    assert!(segments.iter().flatten().all(|&end| (plane.to_world(end).norm() - 1.0).abs() < 0.01));
    let length: f64 = segments.iter().map(|&[a, b]| (Vector::from(a) - Vector::from(b)).norm()).sum();
    assert_close(length, std::f64::consts::TAU * radius, 0.01, "the cut's length");
}

#[test]
fn equalising_gives_ranks_whatever_the_outliers() {
    let grid = Grid { size: [4, 2], to_world: Pose::identity() };
    let values = Image { grid, values: vec![0.0, 0.0, 0.0, 1e9, 2.0, 1.0, 3.0, f32::NAN] }.equalised().values;
    assert_eq!(values[..7], [0.0, 0.0, 0.0, 1.0, 0.5, 0.25, 0.75]);
    assert!(values[7].is_nan());
    assert!(Image { grid, values: vec![f32::NAN; 8] }.equalised().values[0].is_nan());
}

#[test]
fn a_scan_in_any_axis_order_is_shown_as_a_radiologist_reads_it() {
    // Stored to the feet, to the back, and in thick slices to the right.
    let linear = Matrix::from_columns(&[-Vector::z(), Vector::y(), -3.0 * Vector::<3>::x()]);
    let grid = Grid { size: [5, 6, 4], to_world: Pose { linear, shift: [9.0, 0.0, 4.0].into() } };
    let (image, upright) =
        (Image::from_fn(grid, |p| (100.0 * p.x + 10.0 * p.y + p.z) as f32), Upright::of(&grid));
    assert_eq!(upright.grid.size, [4, 6, 5]);
    let sides = |plane: &Plane| [plane.x, plane.y].map(|axis| side_label(&axis.into())).concat();
    assert_eq!([0, 1, 2].map(|axis| sides(&upright.plane(axis, 0).unwrap())), ["PI", "LI", "LP"]);

    let sagittal = upright.plane(0, 1).unwrap();
    let slice = sagittal.sample(&image, &upright.pixels(&sagittal));
    assert_eq!(slice.grid.size, [6, 5]);
    // The front of the head's end comes first, and the back of the feet's end last.
    assert!((slice.values[0] - 304.0).abs() < 1e-2 && (slice.values[29] - 350.0).abs() < 1e-2);
    assert!(upright.plane(0, 4).is_none());
    assert_eq!(side_label(&[0.1, -0.9, 0.4].into()), "AS");
}

#[test]
fn a_preview_of_a_small_object_shows_the_whole_image_too() {
    let image = Image::from_fn(Grid { size: [100, 100], to_world: Pose::identity() }, |p| p.x as f32);
    let size = |half: f64| {
        let corners = [[-half, -half], [half, -half], [half, half], [-half, half]];
        let square = Boundary::outline(corners.map(|[x, y]| Vector::from([50.0 + x, 50.0 + y])).to_vec());
        preview(&image, &[(&square, [255, 0, 0])]).grid.size
    };
    assert_eq!([size(20.0), size(5.0)], [[560, 560], [560, 1126]]);
}
