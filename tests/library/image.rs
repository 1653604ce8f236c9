//! The distance transform, overlap, and images as arrays.

use shapefit::geometry::Vector;
use shapefit::image::{Grid, Image, dice, distance_transform};

use crate::shapes::*;
use crate::strategies::*;

fn transform_matches_brute_force<const D: usize>(mask: Image<u8, D>) {
    let set: Vec<_> =
        (0..mask.grid.count()).filter(|&i| mask.values[i] != 0).map(|i| mask.grid.position(i)).collect();
    for (voxel, &found) in distance_transform(&mask).values.iter().enumerate() {
        let position = mask.grid.position(voxel);
        let expected = set.iter().map(|p| (p - position).norm()).fold(f64::INFINITY, f64::min);
        assert!(
            f64::from(found) == expected || (f64::from(found) - expected).abs() < 1e-5 * (1.0 + expected)
        );
    }
}

#[test]
fn the_distance_transform_matches_brute_force() {
    check(60, any_dense_mask::<2>(9), transform_matches_brute_force);
    check(60, any_dense_mask::<3>(9), transform_matches_brute_force);
    // Sparse or empty, and wider than the lines that are done together.
    check(60, any_mask::<2>(70, 0, 0.027), transform_matches_brute_force);
    check(60, any_mask::<3>(24, 0, 0.005), transform_matches_brute_force);
}

#[test]
fn an_array_is_indexed_as_the_grid_is_in_any_memory_order() {
    check(20, any_dense_mask::<3>(5), |mask| {
        let view = mask.view();
        assert!((0..mask.grid.count()).all(|offset| view[mask.grid.index(offset)] == mask.values[offset]));
        assert_eq!(Image::from_array(&view, mask.grid.to_world), mask);
        assert_eq!(Image::from_array(&view.as_standard_layout(), mask.grid.to_world), mask);
    });
}

#[test]
fn dice_is_taken_in_world_space() {
    let slab = |from: f64, spacing: f64| {
        let half = Vector::repeat(0.5 * spacing);
        let grid = Grid::around(
            [Vector::<3>::new(from, 0.0, 0.0) + half, Vector::<3>::new(from + 16.0, 16.0, 16.0) - half],
            spacing,
            0,
        );
        Image::from_fn(grid, |_| 1u8)
    };
    assert_eq!(dice(&slab(0.0, 1.0), &slab(4.0, 1.0)), 0.75);
    assert_eq!(dice(&slab(4.0, 1.0), &slab(0.0, 1.0)), 0.75);
    assert_close(dice(&slab(0.0, 1.0), &slab(4.0, 0.5)), 0.75, 0.01, "two grids");
    assert_eq!(dice(&slab(0.0, 1.0), &slab(40.0, 1.0)), 0.0);
}
