//! Iso-surfaces are closed, manifold, and where they should be.

use proptest::collection::vec;
use shapefit::geometry::{Pose, Vector};
use shapefit::image::{Grid, Image, contour_implicit, contour_mask, isosurface, rasterise};

use crate::strategies::*;

#[test]
fn every_cube_is_one_closed_outward_piece() {
    for inside in 1..=255u8 {
        let grid = Grid { size: [2; 3], to_world: Pose::identity() };
        let surface = contour_mask(&Image { grid, values: (0..8).map(|c| inside >> c & 1).collect() });
        assert!(surface.is_closed_manifold() && surface.size() > 0.0, "{inside:08b}");
        assert_eq!(surface.pieces().len(), 1, "{inside:08b}");
    }
}

#[test]
fn implicit_balls_have_their_size() {
    let disc = contour_implicit::<2>(|p| p.norm() - 1.0, [Vector::repeat(-1.0), Vector::repeat(1.0)], 0.02);
    let ball = contour_implicit::<3>(|p| p.norm() - 1.0, [Vector::repeat(-1.0), Vector::repeat(1.0)], 0.05);
    assert!(disc.is_closed_manifold() && ball.is_closed_manifold());
    assert!((disc.size() - std::f64::consts::PI).abs() < 1e-3);
    assert!((ball.size() - std::f64::consts::PI * 4.0 / 3.0).abs() < 1e-2);
}

/// Noise meets every ambiguous case, and the image's edge.
fn noise_is_closed<const D: usize>((mask, levels): (Image<u8, D>, Vec<u8>)) {
    let value = |(&inside, &level): (&u8, &u8)| f32::from(level) - 3.0 * f32::from(inside);
    let field = Image { grid: mask.grid, values: mask.values.iter().zip(&levels).map(value).collect() };
    for boundary in [contour_mask(&mask), isosurface(&field)] {
        assert!(boundary.is_closed_manifold() && boundary.size() > 0.0);
        assert_eq!(rasterise(&boundary, &mask.grid), mask);
    }
}

#[test]
fn any_mask_gives_a_closed_manifold_that_encloses_exactly_its_voxels() {
    check(100, (any_dense_mask(7), vec(0..3u8, 7 * 7)), noise_is_closed::<2>);
    check(100, (any_dense_mask(7), vec(0..3u8, 7 * 7 * 7)), noise_is_closed::<3>);
}
