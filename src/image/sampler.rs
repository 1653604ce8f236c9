//! Reads patterns of samples from an image, sixteen at a time.

use fearless_simd::{Level, Simd, dispatch, f32x16, i32x16, prelude::*};

use super::Image;
use crate::geometry::{Boundary, Matrix, Pose, Vector};
use crate::parameters::parameters;

const LANES: usize = 16;
type Lanes = [f32; LANES];

/// Offsets at which to sample, in packs of sixteen.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Stencil<const D: usize>(Vec<[Lanes; D]>);

impl<const D: usize> Stencil<D> {
    /// Offsets that do not fill a last pack are left out.
    pub fn new(offsets: &[Vector<D>]) -> Self {
        let pack = |pack: &[Vector<D>]| std::array::from_fn(|k| std::array::from_fn(|i| pack[i][k] as f32));
        Self(offsets.chunks_exact(LANES).map(pack).collect())
    }

    pub fn offsets(&self) -> Vec<Vector<D>> {
        self.0.iter().flat_map(|pack| (0..LANES).map(|i| Vector::from_fn(|k, _| pack[k][i].into()))).collect()
    }

    pub fn len(&self) -> usize {
        self.0.len() * LANES
    }
}

/// What is read beyond an image's edge.
#[derive(Clone, Copy)]
pub(crate) enum Padding {
    /// The value at the edge.
    Edge,
    Zero,
    /// The image again, mirrored, from this far inside it.
    Mirrored(f64),
}

/// Linear interpolation of an image that has at least two voxels along each axis, and under 2³¹ in all.
#[derive(Clone, Copy)]
pub(crate) struct Sampler<'a, const D: usize> {
    image: &'a Image<f32, D>,
    to_index: Pose<D>,
    /// The least and the greatest index that is read.
    seen: [[f32; D]; 2],
    /// Its depth, if it has one, is in voxels.
    padding: Padding,
    simd: Level,
}

impl<'a, const D: usize> Sampler<'a, D> {
    pub fn new(image: &'a Image<f32, D>) -> Self {
        let seen = [[0.0; D], image.grid.size.map(|length| (length as f32 - 1.0).next_down())];
        Self {
            image,
            to_index: image.grid.to_world.inverse(),
            seen,
            padding: Padding::Edge,
            simd: Level::new(),
        }
    }

    /// As if the image ended these `margins` before and after `points` along each of its axes.
    pub fn cropped(mut self, points: &[Vector<D>], margins: &[Vector<D>; 2], padding: Padding) -> Self {
        let [low, high] = Boundary::landmarks(self.to_index.apply_all(points)).bounds();
        for k in 0..D {
            let (rate, last) = (self.to_index.linear.row(k).norm(), self.seen[1][k]);
            let ends = [low[k] - rate * margins[0][k], high[k] + rate * margins[1][k]];
            [self.seen[0][k], self.seen[1][k]] = ends.map(|end| (end as f32).max(0.0).min(last));
        }
        let padding = if let Padding::Mirrored(depth) = padding {
            Padding::Mirrored(depth * self.to_index.scale())
        } else {
            padding
        };
        Self { padding, ..self }
    }

    /// The image's axes, in the order and directions that are nearest to those of the rotation `turn`.
    pub fn axes_near(&self, turn: &Matrix<D>) -> Matrix<D> {
        let axes: [Vector<D>; D] =
            std::array::from_fn(|k| self.image.grid.to_world.linear.column(k).normalize());
        Matrix::from_columns(&std::array::from_fn::<_, D, _>(|k| {
            let along = |axis: &Vector<D>| axis.dot(&turn.column(k));
            let nearest =
                axes.iter().fold(
                    axes[0],
                    |best, axis| if along(axis).abs() > along(&best).abs() { *axis } else { best },
                );
            nearest * along(&nearest).signum()
        }))
    }

    /// Fills `samples` with the values at `origin + axes · offset`.
    pub fn sample(&self, origin: &Vector<D>, axes: &Matrix<D>, stencil: &Stencil<D>, samples: &mut [f32]) {
        let origin = self.to_index.apply(origin).cast::<f32>().into();
        let axes = (self.to_index.linear * axes).cast::<f32>().into();
        dispatch!(self.simd, simd => for (pack, samples) in stencil.0.iter().zip(samples.as_chunks_mut().0) {
            self.sample_pack(simd, &origin, &axes, pack).store_array(samples);
        });
    }

    #[inline(always)]
    fn sample_pack<S: Simd>(
        &self,
        simd: S,
        origin: &[f32; D],
        axes: &[[f32; D]; D],
        pack: &[Lanes; D],
    ) -> f32x16<S> {
        let (strides, zero) = (self.image.grid.strides(), f32x16::splat(simd, 0.0));
        let (mut offsets, mut fractions, mut outside) = (i32x16::splat(simd, 0), [zero; D], zero);
        for k in 0..D {
            let (low, high) = (self.seen[0][k], self.seen[1][k]);
            let mut index = f32x16::splat(simd, origin[k]);
            for (axis, offsets) in axes.iter().zip(pack) {
                index += f32x16::load_array_ref(simd, offsets) * axis[k];
            }
            // The precise maximum also turns NaN into an index.
            let mut within = index.max_precise(low).min(high);
            let back = within - index;
            outside += back.abs();
            if let Padding::Mirrored(depth) = self.padding {
                within = (within + back + (back * 1e6).max(-1.0).min(1.0) * depth as f32)
                    .max_precise(low)
                    .min(high);
            }
            let lower = within.floor();
            fractions[k] = within - lower;
            offsets += lower.to_int::<i32x16<S>>() * strides[k] as i32;
        }
        // Neighbours along the first axis are read together.
        let starts = [0, strides[1], strides[D - 1], strides[1] + strides[D - 1]];
        let (corners, mut pairs) = (1 << (D - 1), [[[0.0; 2]; LANES]; 4]);
        for (i, &offset) in offsets.as_array().iter().enumerate() {
            let cell = &self.image.values[offset as usize..][..starts[corners - 1] + 2];
            for c in 0..corners {
                pairs[c][i].copy_from_slice(&cell[starts[c]..][..2]);
            }
        }
        let mut rows = [zero; 4];
        for c in 0..corners {
            let (first, second) = pairs[c].as_flattened().split_at(LANES);
            let (low, high) = f32x16::from_slice(simd, first).deinterleave(f32x16::from_slice(simd, second));
            rows[c] = low + (high - low) * fractions[0];
        }
        for (k, &fraction) in fractions.iter().enumerate().skip(1) {
            for c in 0..corners >> k {
                rows[c] = rows[2 * c] + (rows[2 * c + 1] - rows[2 * c]) * fraction;
            }
        }
        if let Padding::Zero = self.padding { rows[0] - rows[0] * outside.min(1.0) } else { rows[0] }
    }
}

parameters! {
    struct StandardisationParameters {
        /// The mean absolute deviation of the result: about that of a standard normal distribution.
        deviation: f32 = 0.8,
        /// Added to the samples' deviation, as a share of their mean, so that the rounding errors of a flat region
        /// are not magnified into texture.
        floor: f32 = 1e-5,
        /// Results are clipped to this either way, which limits extremes such as metal.
        clip: f32 = 5.0,
    }
}

/// Shifts and scales the first `samples` columns of `rows`, each `width` long, so that the values in the columns
/// `by` have the mean zero and a fixed deviation.
pub(crate) fn standardise(rows: &mut [f32], width: usize, by: std::ops::Range<usize>, samples: usize) {
    let parameters = StandardisationParameters::default();
    dispatch!(Level::new(), _ => {
        let count = (rows.len() / width * by.len()) as f32;
        let mean = sum(rows, width, &by, |value| value) / count;
        let deviation = sum(rows, width, &by, |value| (value - mean).abs()) / count;
        let scale = parameters.deviation / (deviation + parameters.floor * mean.abs() + f32::MIN_POSITIVE);
        for row in rows.chunks_exact_mut(width) {
            for value in &mut row[..samples] {
                *value = ((*value - mean) * scale).clamp(-parameters.clip, parameters.clip);
            }
        }
    });
}

#[inline(always)]
fn sum(rows: &[f32], width: usize, columns: &std::ops::Range<usize>, term: impl Fn(f32) -> f32) -> f32 {
    let mut sums = [0.0; LANES];
    for row in rows.chunks_exact(width) {
        let (packs, rest) = row[columns.clone()].as_chunks::<LANES>();
        packs.iter().for_each(|pack| (0..LANES).for_each(|i| sums[i] += term(pack[i])));
        sums.iter_mut().zip(rest).for_each(|(sum, value)| *sum += term(*value));
    }
    sums.iter().sum()
}
