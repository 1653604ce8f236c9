//! An order of a boundary's cells in which every aligned run of 8, 64, 512... is a compact patch.

use super::lanes::WIDTH;
use super::{Boundary, Vector};

/// The fewest cells that are worth another thread.
const FEWEST_PARALLEL: usize = 1 << 14;

pub(super) fn in_patches<const D: usize>(boundary: &Boundary<D>) -> Vec<u32> {
    let origin = boundary.bounds()[0] * D as f64;
    let item = |(cell, index)| {
        let centre = boundary.corners(cell).iter().sum::<Vector<D>>() - origin;
        // The bits of floats that are not negative sort as the floats do, and faster.
        std::array::from_fn(|k| if k < D { (centre[k].abs() as f32).to_bits() } else { index })
    };
    let mut items: Vec<[u32; 4]> = boundary.cells.iter().zip(0..).map(item).collect();
    split::<D>(&mut items);
    items.iter().map(|item| item[3]).collect()
}

/// Splits the cells' centres near their median on the longest axis, at a multiple of the largest power of eight
/// that fits, and recurses.
fn split<const D: usize>(items: &mut [[u32; 4]]) {
    if items.len() <= WIDTH {
        return;
    }
    let (mut low, mut high) = ([f32::MAX; D], [f32::MIN; D]);
    for item in items.iter() {
        for k in 0..D {
            let centre = f32::from_bits(item[k]);
            low[k] = if centre < low[k] { centre } else { low[k] };
            high[k] = if centre > high[k] { centre } else { high[k] };
        }
    }
    let axis = (0..D).max_by(|&a, &b| (high[a] - low[a]).total_cmp(&(high[b] - low[b]))).unwrap_or(0);
    let run = WIDTH.pow((items.len() - 1).ilog(WIDTH));
    let middle = items.len().div_ceil(run) / 2 * run;
    items.select_nth_unstable_by_key(middle, |item| item[axis]);
    let (left, right) = items.split_at_mut(middle);
    if middle > FEWEST_PARALLEL {
        rayon::join(|| split::<D>(left), || split::<D>(right));
    } else {
        split::<D>(left);
        split::<D>(right);
    }
}
