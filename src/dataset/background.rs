//! The label of a mask's background, where that is not 0.

use super::mask::Run;
use crate::image::Grid;

/// A label that has every corner of the image is the background if it has this share of the border.
const WITH_ALL_CORNERS: f64 = 0.5;
/// The same for one that has most corners. An angular object in a tight crop can have less.
const WITH_MOST_CORNERS: f64 = 0.8;

/// The label at each corner of the grid, among `runs` that are in order.
pub(super) fn corner_labels<const D: usize>(runs: &[Run], grid: &Grid<D>) -> Vec<i64> {
    let label = |corner: usize| {
        let offset: usize = (0..D).map(|k| (corner >> k & 1) * (grid.size[k] - 1) * grid.strides()[k]).sum();
        Run::label_at(runs, offset)
    };
    (0..1 << D).map(label).collect()
}

/// The one of the `labels` that surrounds the rest. `runs` are those of every voxel that is not 0, in order.
pub(super) fn background<const D: usize>(
    runs: &[Run],
    labels: &[i64],
    has_zero: bool,
    grid: &Grid<D>,
) -> Option<i64> {
    match (labels.first(), has_zero) {
        (Some(&least), false) if least < 0 => return Some(least),
        (_, false) if labels.len() == 1 => return None,
        _ => {}
    }
    let corners = corner_labels(runs, grid);
    let count = |label: i64| corners.iter().filter(|&&own| own == label).count();
    let label = *corners.iter().find(|&&label| label != 0 && 2 * count(label) > corners.len())?;
    let on_border = |run: &Run| {
        let index = grid.index(run.start);
        match (1..D).any(|k| index[k] == 0 || index[k] + 1 == grid.size[k]) {
            true => run.length,
            false => usize::from(index[0] == 0) + usize::from(index[0] + run.length == grid.size[0]),
        }
    };
    let own: usize = runs.iter().filter(|run| run.label == label).map(on_border).sum();
    let border = grid.count() - grid.size.iter().map(|length| length.saturating_sub(2)).product::<usize>();
    let least = if count(label) == corners.len() { WITH_ALL_CORNERS } else { WITH_MOST_CORNERS };
    (own as f64 > least * border as f64).then_some(label)
}
