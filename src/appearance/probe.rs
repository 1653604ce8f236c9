//! Taking profiles from an image: the same way in training and in a search.

use fearless_simd::{Level, Simd, dispatch, f32x16, prelude::*};
use serde::{Deserialize, Serialize};

use crate::geometry::{Boundary, Moments, Pose, Vector};
use crate::image::Image;
use crate::parameters::parameters;
use crate::{Error, Result};

/// The places along a normal that are tried at once, one in each lane of a vector.
pub(super) const WINDOWS: usize = 16;
/// One number for each of those.
pub(super) type Windows = [f32; WINDOWS];

parameters! {
    struct ProbeParameters {
        /// The differences along a profile are scaled so that their absolute values sum to about this.
        derivative_sum: f32 = 3.0,
        /// Added to their sum before that, so that the noise of a flat stretch is not blown up into an edge.
        derivative_floor: f32 = 0.25,
        /// How far beyond the shape the image is cropped, in radii.
        margin: f64 = 1.5,
    }
}

/// What is made of the samples along a normal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ProfileKind {
    /// The intensities.
    Intensity,
    /// Their differences, scaled so that a faint edge looks much like a strong one.
    Derivative,
    /// Both.
    #[default]
    Both,
}

/// The settings of [`Profiles`](super::Profiles). Lengths are in samples.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProfileOptions {
    /// What is made of the samples.
    pub kind: ProfileKind,
    /// The samples on each side of the boundary.
    pub half_length: usize,
    /// How far each way a match is sought.
    pub reach: usize,
    /// The number of levels, each twice as coarse as the next; by default, as the shape's size calls for.
    pub levels: Option<usize>,
    /// The distance between samples at the finest level, in world units; by default 0.6 voxels.
    pub step: Option<f64>,
}

impl Default for ProfileOptions {
    fn default() -> Self {
        Self { kind: ProfileKind::Both, half_length: 4, reach: 4, levels: None, step: None }
    }
}

impl ProfileOptions {
    /// The number of values in a profile.
    pub(crate) fn features(&self) -> usize {
        let differences = 2 * self.half_length;
        match self.kind {
            ProfileKind::Intensity => differences + 1,
            ProfileKind::Derivative => differences,
            ProfileKind::Both => 2 * differences + 1,
        }
    }

    /// Fills `profiles` with those of the [`WINDOWS`] that start at each of the first `samples`.
    #[inline(always)]
    pub(super) fn describe<S: Simd>(&self, simd: S, samples: &[f32], profiles: &mut Vec<Windows>) {
        let (length, mut total) = (2 * self.half_length + 1, f32x16::splat(simd, 0.0));
        profiles.clear();
        if self.kind != ProfileKind::Derivative {
            profiles.extend(samples.array_windows::<WINDOWS>().take(length));
        }
        if self.kind != ProfileKind::Intensity {
            let first = profiles.len();
            for i in 1..length {
                let difference = f32x16::from_slice(simd, &samples[i..][..WINDOWS])
                    - f32x16::from_slice(simd, &samples[i - 1..][..WINDOWS]);
                total += difference.abs();
                profiles.push(difference.to_array());
            }
            let ProbeParameters { derivative_sum, derivative_floor, .. } = Default::default();
            let scale = f32x16::splat(simd, derivative_sum) / (total + derivative_floor);
            for difference in &mut profiles[first..] {
                *difference = (f32x16::load_array(simd, *difference) * scale).to_array();
            }
        }
    }

    /// The one profile of all `samples`.
    pub(super) fn profile(&self, samples: &[f32]) -> Vec<f32> {
        let (padded, mut profiles) =
            ([samples, &[0.0; WINDOWS]].concat(), Vec::with_capacity(2 * samples.len()));
        let whole = Self { half_length: samples.len() / 2, ..*self };
        dispatch!(Level::new(), simd => whole.describe(simd, &padded, &mut profiles));
        profiles.iter().map(|feature| feature[0]).collect()
    }
}

/// An image near a shape, normalised and smoothed for one distance between samples.
pub(super) struct Probe<const D: usize> {
    image: Image<f32, D>,
    to_index: Pose<D>,
    pub step: f64,
}

impl<const D: usize> Probe<D> {
    /// One for each of `steps`, which go from coarse to fine.
    pub fn pyramid(image: &Image<f32, D>, shape: &Boundary<D>, steps: &[f64]) -> Result<Vec<Self>> {
        // Only the shape's surroundings count, so that a wide field of view costs no time.
        let moments = Moments::of(shape);
        let extent = shape.points.iter().map(|p| (p - moments.centre).norm()).fold(0.0, f64::max);
        let reach = extent + ProbeParameters::default().margin * moments.radius;
        let near = image.near_for(steps[steps.len() - 1], &[moments.centre], reach);
        let near = near.ok_or_else(|| Error::invalid("the shape lies outside the image"))?;
        let near = near
            .unpadded()
            .normalised()
            .ok_or_else(|| Error::invalid("the image is blank around the shape"))?;
        let mut probes: Vec<Self> = Vec::new();
        for &step in steps.iter().rev() {
            let image = probes.last().map_or(&near, |finer| &finer.image).reduced(step);
            probes.push(Self { to_index: image.grid.to_world.inverse(), image, step });
        }
        probes.reverse();
        Ok(probes)
    }

    /// Fills `samples` along `normal`, with `point` in the middle.
    pub fn sample(&self, point: &Vector<D>, normal: &Vector<D>, samples: &mut [f32]) {
        let stride = self.to_index.linear * normal * self.step;
        let first = self.to_index.apply(point) - stride * (samples.len() / 2) as f64;
        for (i, sample) in samples.iter_mut().enumerate() {
            *sample = self.image.interpolate(&(first + stride * i as f64)).0 as f32;
        }
    }
}
