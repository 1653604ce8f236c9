//! The distance transform and overlap.

use proptest::prelude::*;
use shapefit::geometry::Vector;
use shapefit::image::{Grid, Image, dice, distance_transform};

use crate::shapes::*;

fn transform_matches_brute_force<const D: usize>(seed: u64, side: usize, spacing: usize) {
    let mut mask = random_mask::<D>(&mut random(seed), side);
    mask.values.iter_mut().enumerate().for_each(|(i, value)| *value *= u8::from(i % spacing == 0));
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

proptest! {
    #![proptest_config(cases(60))]

    #[test]
    fn the_distance_transform_matches_brute_force(seed: u64) {
        transform_matches_brute_force::<2>(seed, 9, 1);
        transform_matches_brute_force::<3>(seed, 9, 1);
        // Sparse, and wider than the lines that are done together.
        transform_matches_brute_force::<2>(seed, 70, 37);
        transform_matches_brute_force::<3>(seed, 24, 211);
    }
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
