use super::{Image, contour_mask, rasterise};

/// The Dice coefficient of two masks' non-zero voxels, in world space. Masks on different grids are
/// compared on the finer one. Two empty masks give NaN.
pub fn dice<const D: usize>(a: &Image<u8, D>, b: &Image<u8, D>) -> f64 {
    let voxel = |mask: &Image<u8, D>| mask.grid.to_world.determinant().abs();
    let (fine, coarse) = if voxel(a) <= voxel(b) { (a, b) } else { (b, a) };
    if let Some(shared) = shared_voxels(a, b) {
        return 2.0 * shared as f64 / (count(a) + count(b)) as f64;
    }
    // The coarse mask is sampled over its whole extent, which the fine one may not cover.
    let boundary = contour_mask(coarse);
    let (mut sampled, mut shared) = (0, 0);
    if !boundary.is_bare() {
        let [low, high] = boundary.transformed(&fine.grid.to_world.inverse()).bounds();
        let mut grid = fine.grid;
        grid.to_world.shift = grid.to_world.apply(&low.map(f64::floor));
        grid.size = std::array::from_fn(|k| (high[k] - low[k].floor()) as usize + 1);
        let mask = rasterise(&boundary, &grid);
        (sampled, shared) = (count(&mask), shared_voxels(fine, &mask).unwrap_or(0));
    }
    2.0 * shared as f64 / (count(fine) + sampled) as f64
}

/// The number of non-zero voxels.
pub(crate) fn count<const D: usize>(mask: &Image<u8, D>) -> usize {
    shared_in(&mask.values, &mask.values)
}

fn shared_in(a: &[u8], b: &[u8]) -> usize {
    // Counting in bytes is many times as fast, so runs are short enough for that.
    const RUN: usize = 192;
    let run = |(a, b): (&[u8], &[u8])| a.iter().zip(b).map(|(&a, &b)| u8::from(a.min(b) != 0)).sum::<u8>();
    a.chunks(RUN).zip(b.chunks(RUN)).map(|runs| usize::from(run(runs))).sum()
}

/// The voxels that are non-zero in both, if the two grids are parts of one lattice.
fn shared_voxels<const D: usize>(a: &Image<u8, D>, b: &Image<u8, D>) -> Option<usize> {
    /// Grids whose voxels are this close, in voxels, coincide.
    const TOLERANCE: f64 = 1e-3;
    let offset = b.grid.to_world.inverse().apply(&a.grid.to_world.shift);
    if a.grid.to_world.linear != b.grid.to_world.linear
        || (offset - offset.map(f64::round)).norm() > TOLERANCE
    {
        return None;
    }
    let (offset, strides, width) = (offset.map(|x| x.round() as isize), b.grid.strides(), b.grid.size[0]);
    let row = |(row, values): (usize, &[u8])| {
        let (index, mut start) = (a.grid.index(row * values.len()), 0);
        for k in 1..D {
            start += strides[k] * index[k].checked_add_signed(offset[k]).filter(|&at| at < b.grid.size[k])?;
        }
        let other = b.values[start..start + width].get(offset[0].max(0).unsigned_abs()..)?;
        Some(shared_in(values.get(offset[0].min(0).unsigned_abs()..)?, other))
    };
    Some(a.values.chunks_exact(a.grid.size[0].max(1)).enumerate().filter_map(row).sum())
}
