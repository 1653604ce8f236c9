use rayon::prelude::*;

use super::{Grid, Image};
use crate::geometry::{Boundary, Vector};
use crate::parameters::parameters;

parameters! {
    struct PyramidParameters {
        /// An axis is halved while its voxels are closer than this share of the step at which it is read.
        finest: f64 = 0.62,
        /// An axis of so few voxels is not halved.
        shortest: usize = 3,
        /// A volume is reduced, as it is cropped, for this share of the step.
        early_reduction: f64 = 0.5,
        /// A flat value around an image is padding if over this share of the voxels inside have another.
        unpadded_share: f64 = 0.95,
        /// About so many voxels stand for the histogram in normalising.
        histogram_sample: usize = 20_000,
        /// One value in so many is clipped at each end.
        clip_one_in: usize = 100,
    }
}

impl<const D: usize> Grid<D> {
    /// An axis that would be halved for this `step`.
    pub(crate) fn too_fine(&self, step: f64) -> Option<usize> {
        let PyramidParameters { finest, shortest, .. } = Default::default();
        (0..D).rev().find(|&k| self.spacing()[k] < finest * step && self.size[k] > shortest)
    }

    /// A grid with the size and spacing that an image on this one has once it is [reduced](Image::reduced).
    pub(crate) fn reduced(mut self, step: f64) -> Self {
        while let Some(axis) = self.too_fine(step) {
            self.size[axis] = self.size[axis].div_ceil(2);
            self.to_world.linear.column_mut(axis).scale_mut(2.0);
        }
        self
    }

    /// The most bytes that reducing it holds at once, the result included.
    pub(crate) fn bytes_to_reduce(&self, step: f64) -> usize {
        let mut slices = self.reduced(step);
        slices.size[D - 1] = self.size[D - 1];
        size_of::<f32>()
            * match self.too_fine(step) {
                None => self.count(),
                // The reduced slices, and the volume that they are joined into.
                Some(_) if self.is_reduced_by_slice(step) => 2 * slices.count(),
                // A copy, and its first half.
                Some(_) => self.count() * 3 / 2,
            }
    }

    /// The same for cropping all of it by [`near_for`](Image::near_for).
    pub(crate) fn bytes_to_crop(&self, step: f64) -> usize {
        self.bytes_to_reduce(PyramidParameters::default().early_reduction * step)
    }

    fn is_reduced_by_slice(&self, step: f64) -> bool {
        D == 3 && self.spacing().rows(0, 2).min() < PyramidParameters::default().finest * step
    }
}

impl<const D: usize> Image<f32, D> {
    /// The box of voxels that holds everything within `margin` of `points`; none if that is under two
    /// voxels thick.
    pub fn near(&self, points: &[Vector<D>], margin: f64) -> Option<Self> {
        self.near_for(0.0, points, margin)
    }

    /// The same, for sampling at about `step`. A much finer volume is downsampled as it is cropped, to save memory.
    pub(crate) fn near_for(&self, step: f64, points: &[Vector<D>], margin: f64) -> Option<Self> {
        let to_index = self.grid.to_world.inverse();
        let bounds = Boundary::landmarks(to_index.apply_all(points)).bounds();
        let end = |k: usize, side: usize| {
            (bounds[side][k] + [-margin, margin][side] * to_index.linear.row(k).norm()).round()
        };
        let first: [usize; D] = std::array::from_fn(|k| end(k, 0) as usize);
        let size = std::array::from_fn(|k| {
            ((end(k, 1) + 1.0) as usize).min(self.grid.size[k]).saturating_sub(first[k])
        });
        size.iter().all(|&length| length >= 2).then(|| {
            self.reduced_part(
                first,
                size,
                if D == 3 { PyramidParameters::default().early_reduction * step } else { 0.0 },
            )
        })
    }

    /// The image with each value that is not finite replaced by the one before it.
    pub(crate) fn filled(mut self) -> Self {
        if !self.is_finite() {
            let mut last = self.values.iter().copied().find(|value| value.is_finite()).unwrap_or(0.0);
            for value in &mut self.values {
                last = if value.is_finite() { *value } else { last };
                *value = last;
            }
        }
        self
    }

    /// Whether all values are the same, but for rounding.
    pub(crate) fn is_blank(&self) -> bool {
        self.values.iter().all(|value| (value - self.values[0]).abs() <= 1e-6 * value.abs())
    }

    /// The image without the flat slabs that pad it. A flat value that is also common inside is the
    /// object's true background, and stays.
    pub(crate) fn unpadded(self) -> Self {
        let Some(&flat) = self.values.first() else { return self };
        let (mut low, mut high, mut others) = (self.grid.size, [0; D], 0);
        for (row, values) in self.values.chunks_exact(self.grid.size[0]).enumerate() {
            let Some(last) = values.iter().rposition(|&value| value != flat) else { continue };
            let mut index = self.grid.index(row * values.len());
            others += values.iter().filter(|&&value| value != flat).count();
            for x in [values.iter().position(|&value| value != flat).unwrap_or(last), last] {
                index[0] = x;
                (0..D).for_each(|k| (low[k], high[k]) = (low[k].min(index[k]), high[k].max(index[k] + 1)));
            }
        }
        let size: [usize; D] = std::array::from_fn(|k| high[k].saturating_sub(low[k]));
        let is_padded = size != self.grid.size
            && others as f64
                > PyramidParameters::default().unpadded_share * size.iter().product::<usize>() as f64;
        // A uniform box on a flat background is the object itself, so it keeps its surroundings.
        let varies = |inner: &Self| inner.values.iter().any(|&value| value != inner.values[0]);
        let is_thick = size.iter().all(|&length| length >= 2);
        (is_padded && is_thick).then(|| self.cropped(low, size)).filter(varies).unwrap_or(self)
    }

    fn cropped(&self, first: [usize; D], size: [usize; D]) -> Self {
        let mut grid = Grid { size, ..self.grid };
        grid.to_world.shift = grid.to_world.apply(&first.map(|i| i as f64).into());
        let strides = self.grid.strides();
        let row = |start: usize| {
            let index = grid.index(start);
            &self.values[(0..D).map(|k| (index[k] + first[k]) * strides[k]).sum()..][..size[0]]
        };
        Self { grid, values: (0..grid.count()).step_by(size[0]).map(row).collect::<Vec<_>>().concat() }
    }

    /// A box of the image, [`reduced`](Self::reduced). Each slice is reduced first, while it is in the cache.
    fn reduced_part(&self, first: [usize; D], size: [usize; D], step: f64) -> Self {
        if !self.grid.is_reduced_by_slice(step) {
            return self.cropped(first, size).into_reduced(step);
        }
        let slice = |z: usize| {
            let (mut first, mut size) = (first, size);
            (first[D - 1], size[D - 1]) = (first[D - 1] + z, 1);
            self.cropped(first, size).into_reduced(step)
        };
        let slices: Vec<Self> = (0..size[D - 1]).into_par_iter().with_min_len(16).map(slice).collect();
        let mut grid = slices[0].grid;
        grid.size[D - 1] = slices.len();
        let values = slices.into_iter().map(|slice| slice.values).collect::<Vec<_>>().concat();
        Self { grid, values }.into_reduced(step)
    }

    /// The image at mean zero and deviation one, so that scanners' scales do not matter; none if it is
    /// blank. Extreme values, such as metal, are clipped, and values that are not numbers become the mean.
    pub(crate) fn normalised(mut self) -> Option<Self> {
        let PyramidParameters { histogram_sample, clip_one_in, .. } = Default::default();
        let mut sample: Vec<f32> =
            self.subsample(histogram_sample).copied().filter(|v| v.is_finite()).collect();
        let last = sample.len().checked_sub(1)?;
        let mut range =
            |cut: usize| [cut, last - cut].map(|rank| *sample.select_nth_unstable_by(rank, f32::total_cmp).1);
        // If clipping would remove a small object from a flat background, nothing is clipped.
        let [low, high] =
            [last / clip_one_in, 0].into_iter().map(&mut range).find(|[low, high]| low < high)?;
        let clipped = sample.iter().map(|value| f64::from(value.clamp(low, high)));
        let mean = clipped.clone().sum::<f64>() / sample.len() as f64;
        let deviation =
            (clipped.map(|value| (value - mean).powi(2)).sum::<f64>() / sample.len() as f64).sqrt();
        let (mean, scale) = (mean as f32, deviation.recip() as f32);
        self.values
            .iter_mut()
            .for_each(|v| *v = if v.is_nan() { 0.0 } else { (v.clamp(low, high) - mean) * scale });
        Some(self)
    }

    /// The image smoothed and halved along each axis until its voxels are about `step` apart.
    pub(crate) fn reduced(&self, step: f64) -> Self {
        self.grid
            .too_fine(step)
            .map_or_else(|| self.clone(), |_| self.reduced_part([0; D], self.grid.size, step))
    }

    /// The same, with no copy if it is coarse enough.
    pub(crate) fn into_reduced(mut self, step: f64) -> Self {
        while let Some(axis) = self.grid.too_fine(step) {
            self = self.halved(axis);
        }
        self
    }

    /// The same for an image that may have values that are not finite, which are [`filled`](Self::filled).
    pub(crate) fn filled_and_reduced(&self, step: f64) -> Self {
        // Smoothing spreads such a value, so the smaller image shows whether there was one.
        let reduced = self.reduced(step);
        if reduced.is_finite() { reduced } else { self.clone().filled().into_reduced(step) }
    }

    pub(crate) fn is_finite(&self) -> bool {
        self.values.iter().fold(true, |all, value| all & value.is_finite())
    }

    /// A binomial filter, centred so that the result is the same whichever way the axis runs.
    fn halved(&self, axis: usize) -> Self {
        match self.grid.size[axis] % 2 {
            1 => self.filtered(axis, [0.0625, 0.25, 0.375, 0.25, 0.0625]),
            _ => self.filtered(axis, [0.125, 0.375, 0.375, 0.125]),
        }
    }

    fn filtered<const N: usize>(&self, axis: usize, taps: [f32; N]) -> Self {
        let (length, stride, before) = (self.grid.size[axis], self.grid.strides()[axis], N - 3);
        let mut grid = self.grid;
        grid.size[axis] = length.div_ceil(2);
        grid.to_world.shift +=
            grid.to_world.linear.column(axis) * (0.5 * (taps.len() - 1) as f64 - before as f64);
        grid.to_world.linear.column_mut(axis).scale_mut(2.0);
        let (mut values, half) = (Vec::with_capacity(grid.count()), grid.size[axis]);
        let from = |i: usize, tap: usize| (2 * i + tap).saturating_sub(before).min(length - 1) * stride;
        for block in self.values.chunks_exact(stride * length) {
            let lines = |values: &mut Vec<f32>, places: std::ops::Range<usize>| {
                for i in places {
                    let lines: [_; N] = std::array::from_fn(|tap| &block[from(i, tap)..][..stride]);
                    values
                        .extend((0..stride).map(|x| (0..N).fold(0.0, |sum, t| sum + taps[t] * lines[t][x])));
                }
            };
            if stride > 1 {
                lines(&mut values, 0..half);
                continue;
            }
            // Along the first axis, all but the two ends go in one loop.
            lines(&mut values, 0..1);
            let inner = &block[2 - before..][..2 * (half - 2) + N - 2];
            values.extend((0..half - 2).map(|i| (0..N).fold(0.0, |sum, t| sum + taps[t] * inner[2 * i + t])));
            lines(&mut values, half - 1..half);
        }
        Self { grid, values }
    }
}
