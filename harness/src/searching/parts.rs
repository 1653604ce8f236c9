//! The overlap of each part with the true one.

use std::collections::BTreeMap;

use shapefit::image::Image;

/// The Dice of each label that either mask has. A mask's values 1, 2... stand for the labels that come with it.
pub(super) fn dice_by_label<const D: usize>(masks: [(&Image<u8, D>, &[i64]); 2]) -> Vec<(i64, f64)> {
    let mut pairs = vec![0usize; 1 << 16];
    for (&a, &b) in masks[0].0.values.iter().zip(&masks[1].0.values) {
        pairs[usize::from(a) << 8 | usize::from(b)] += 1;
    }
    // Twice the voxels that the masks share, and those of both.
    let mut counts = BTreeMap::<i64, [usize; 2]>::new();
    for (pair, &count) in pairs.iter().enumerate().filter(|(_, count)| **count > 0) {
        let label = |side: usize, value: usize| masks[side].1.get(value.checked_sub(1)?).copied();
        let [a, b] = [label(0, pair >> 8), label(1, pair & 0xff)];
        for label in [a, b].into_iter().flatten() {
            let [shared, all] = counts.entry(label).or_default();
            *shared += if a == b { count } else { 0 };
            *all += count;
        }
    }
    counts.into_iter().map(|(label, [shared, all])| (label, shared as f64 / all as f64)).collect()
}

#[cfg(test)]
mod tests {
    use shapefit::geometry::Pose;
    use shapefit::image::Grid;

    use super::*;

    #[test]
    fn a_part_in_its_neighbours_place_has_no_overlap() {
        let mask = |values: [u8; 6]| Image {
            grid: Grid { size: [6, 1], to_world: Pose::identity() },
            values: values.into(),
        };
        let (truth, found) = (mask([1, 1, 2, 2, 0, 0]), mask([2, 2, 3, 0, 0, 1]));
        assert_eq!(
            dice_by_label([(&truth, &[4, 9]), (&found, &[4, 7, 9])]),
            [(4, 0.0), (7, 0.0), (9, 2.0 / 3.0)]
        );
    }
}
