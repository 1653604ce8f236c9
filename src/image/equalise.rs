use rayon::prelude::*;

use super::Image;

/// About this many values stand for the histogram, which is far more than a screen has greys.
const SAMPLE: usize = 8192;

impl<const D: usize> Image<f32, D> {
    /// Histogram equalisation: each value becomes its rank, from 0 for the darkest to 1. NaN stays NaN.
    ///
    /// All voxels of the darkest value become 0, so a large background uses up none of the range.
    pub fn equalised(&self) -> Self {
        let known = || self.values.iter().copied().filter(|value| !value.is_nan());
        // An odd stride does not alias with the rows.
        let mut sorted: Vec<f32> = known().step_by((known().count() / SAMPLE) | 1).collect();
        sorted.sort_unstable_by(f32::total_cmp);
        let brighter = &sorted[sorted.partition_point(|value| *value <= sorted[0])..];
        let rank = |&value: &f32| match value.is_nan() {
            true => value,
            false => brighter.partition_point(|other| *other <= value) as f32 / brighter.len().max(1) as f32,
        };
        Self { grid: self.grid, values: self.values.par_iter().with_min_len(4096).map(rank).collect() }
    }
}
