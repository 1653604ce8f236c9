use super::{Image, contour_mask, rasterise};

/// The Dice coefficient of two masks' non-zero voxels, in world space. Masks on different grids are
/// compared on the finer one. Two empty masks give NaN.
pub fn dice<const D: usize>(a: &Image<u8, D>, b: &Image<u8, D>) -> f64 {
    let voxel = |mask: &Image<u8, D>| mask.grid.to_world.determinant().abs();
    let (fine, coarse) = if voxel(a) <= voxel(b) { (a, b) } else { (b, a) };
    let count = |mask: &Image<u8, D>| mask.values.iter().filter(|&&value| value != 0).count() as f64;
    let shared = |other: &Image<u8, D>| {
        other.values.iter().zip(&fine.values).filter(|&(&p, &q)| p != 0 && q != 0).count() as f64
    };
    if a.grid == b.grid {
        return 2.0 * shared(coarse) / (count(a) + count(b));
    }
    // The coarse mask is sampled over its whole extent, which the fine one may not cover.
    let boundary = contour_mask(coarse);
    let mut sampled = 0.0;
    if !boundary.is_bare() {
        let [low, high] = boundary.transformed(&fine.grid.to_world.inverse()).bounds();
        let mut grid = fine.grid;
        grid.to_world.shift = grid.to_world.apply(&low.map(f64::floor));
        grid.size = std::array::from_fn(|k| (high[k] - low[k].floor()) as usize + 1);
        sampled = count(&rasterise(&boundary, &grid));
    }
    2.0 * shared(&rasterise(&boundary, &fine.grid)) / (count(fine) + sampled)
}
