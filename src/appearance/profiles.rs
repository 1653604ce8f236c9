//! The appearance of the classic active shape model.

use fearless_simd::{Level as Vectors, dispatch};
use rayon::prelude::*;

use super::probe::{Probe, WINDOWS, Windows};
use super::{Gaussians, ProfileKind, ProfileOptions, require_boundary, typical_voxel};
use crate::align::Observation;
use crate::geometry::{Boundary, Moments, Neighbours, Vector};
use crate::image::{Grid, Image};
use crate::parameters::parameters;
use crate::search::{Appearance, Refinement, View};
use crate::training::{Built, Cases, Representation, for_each_image};
use crate::{Error, Progress, Result};

parameters! {
    struct ProfileParameters {
        /// The finest distance between samples.
        step_in_voxels: f64 = 0.6,
        /// No more samples than these span a radius. In a very fine image, closer ones would see only
        /// texture.
        steps_per_radius: f64 = 60.0,
        /// How far the coarsest level searches, in radii. Any coarser, it would no longer see the shape.
        coarsest_reach: f64 = 0.8,
        /// The coarsest step is at most this many times the finest.
        largest_ratio: f64 = 32.0,
        /// The range of steps may exceed a whole number of octaves by this without a further level.
        spare_octaves: f64 = 0.3,
        /// Costs are divided by the first plus the second times the least cost, to give likelihoods. With 2
        /// and 0 these are Gaussian, but real profiles have heavier tails.
        temperature: [f32; 2] = [2.0, 0.2],
        /// Added to the variance of a match's position, in squared samples. The inverse of the sum is its
        /// weight.
        least_variance: f32 = 0.5,
    }
}

/// Grey-level profiles along the outward normals, matched by Mahalanobis distance (Cootes and Taylor).
#[derive(Clone)]
pub struct Profiles {
    pub(crate) options: ProfileOptions,
    /// From coarse to fine.
    pub(crate) levels: Vec<Level>,
    pub(crate) neighbours: Neighbours,
}

/// A point's profile in an image, beside the trained one. Each list runs outwards, and has the point in its middle.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct ProfileMatch {
    /// The distance between samples, in world units.
    pub step: f64,
    /// The image's normalised intensities, or for profiles of derivatives alone, those.
    pub seen: Vec<f32>,
    /// Their mean in training, about the true boundary.
    pub trained: Vec<f32>,
    /// Their standard deviation in training.
    pub spread: Vec<f32>,
    /// The squared Mahalanobis distance if the boundary were at each place within reach.
    pub costs: Vec<f32>,
    /// How far outwards the best match lies.
    pub best: f64,
}

#[derive(Clone)]
pub(crate) struct Level {
    /// The distance between samples, in world units.
    pub step: f64,
    pub gaussians: Gaussians,
}

impl Profiles {
    /// Learns the profiles at a model's points, from the cases that it was built from. Two are enough.
    ///
    /// # Errors
    /// If the model is of bare landmarks, or an image is missing, unreadable, blank or off its shape.
    pub fn train<const D: usize, R: Representation<D>>(
        built: &Built<D, R>,
        cases: &dyn Cases<D>,
        options: ProfileOptions,
        progress: &dyn Progress,
    ) -> Result<Self> {
        Ok(Self::train_with_grids(built, cases, options, progress)?.0)
    }

    /// The same, and each image's grid, so that no image is read twice.
    #[inline(never)]
    pub(crate) fn train_with_grids<const D: usize, R: Representation<D>>(
        built: &Built<D, R>,
        cases: &dyn Cases<D>,
        options: ProfileOptions,
        progress: &dyn Progress,
    ) -> Result<(Self, Vec<Grid<D>>)> {
        let mean = built.model.shape.mean();
        require_boundary(mean)?;
        if options.half_length == 0 || options.reach == 0 || options.levels == Some(0) {
            return Err(Error::invalid("profiles need a length, a reach and a level"));
        }
        let (steps, neighbours) = (steps(mean, cases, &options)?, Neighbours::new(mean));
        let profiles = for_each_image(cases, "Learning the appearance", progress, |index, image| {
            let shape = built.model.floor(&built.encodings[index]);
            let normals = neighbours.normals(&shape);
            let profiles = |probe: &Probe<D>| {
                let (mut samples, mut profiles) = (vec![0.0; 2 * options.half_length + 1], Vec::new());
                for (point, normal) in shape.points.iter().zip(&normals) {
                    probe.sample(point, normal, &mut samples);
                    profiles.extend(options.profile(&samples));
                }
                profiles
            };
            Ok((Probe::pyramid(image, &shape, &steps)?.iter().map(profiles).collect::<Vec<_>>(), image.grid))
        })?;
        let (profiles, grids): (Vec<_>, Vec<_>) = profiles.into_iter().unzip();
        let level = |(level, &step): (usize, &f64)| {
            let cases: Vec<&[f32]> = profiles.iter().map(|case| &case[level][..]).collect();
            Level { step, gaussians: Gaussians::learn(&cases, options.features(), &neighbours) }
        };
        Ok((Self { options, levels: steps.iter().enumerate().map(level).collect(), neighbours }, grids))
    }

    /// What a search from `start` sees at one `vertex` of `shape`, at a `level` or else at the finest.
    ///
    /// # Errors
    /// If there is no such vertex, or nothing to see around the start.
    pub fn compare<const D: usize>(
        &self,
        image: &Image<f32, D>,
        start: &Boundary<D>,
        level: usize,
        shape: &Boundary<D>,
        vertex: usize,
    ) -> Result<ProfileMatch> {
        let point = shape.points.get(vertex).ok_or_else(|| Error::invalid("the shape has no such point"))?;
        let (view, mut buffers) =
            (self.views(image, start)?.swap_remove(level.min(self.levels.len() - 1)), Buffers::default());
        let (best, _) = view.seek(vertex, point, &self.neighbours.normals(shape)[vertex], &mut buffers);
        let Buffers { mut samples, costs, .. } = buffers;
        samples.truncate(samples.len() - WINDOWS);
        // The intensities come first, if there are any.
        let (length, is_derivative) =
            (2 * self.options.half_length + 1, self.options.kind == ProfileKind::Derivative);
        let mut seen = self.options.profile(&samples);
        seen.truncate(samples.len());
        let [trained, spread] = view.gaussians.marginals(vertex, length - usize::from(is_derivative));
        Ok(ProfileMatch { step: view.probe.step, seen, trained, spread, costs, best })
    }

    fn views<const D: usize>(
        &self,
        image: &Image<f32, D>,
        start: &Boundary<D>,
    ) -> Result<Vec<ProfileView<'_, D>>> {
        let steps: Vec<f64> = self.levels.iter().map(|level| level.step).collect();
        let probes = Probe::pyramid(image, start, &steps)?.into_iter().zip(&self.levels);
        Ok(probes
            .map(|(probe, level)| ProfileView { profiles: self, gaussians: &level.gaussians, probe })
            .collect())
    }
}

/// The distances between samples, from coarse to fine.
fn steps<const D: usize>(
    mean: &Boundary<D>,
    cases: &dyn Cases<D>,
    options: &ProfileOptions,
) -> Result<Vec<f64>> {
    let radius = Moments::of(mean).radius;
    let p = ProfileParameters::default();
    let finest = options.step.map_or_else(
        || typical_voxel(cases).map(|voxel| (p.step_in_voxels * voxel).max(radius / p.steps_per_radius)),
        Ok,
    )?;
    let span = (p.coarsest_reach * radius / options.reach as f64 / finest).clamp(1.0, p.largest_ratio);
    let levels = options.levels.unwrap_or(1 + (span.log2() - p.spare_octaves).ceil() as usize);
    let ratio =
        if options.levels.is_some() || levels == 1 { 2.0 } else { span.powf(1.0 / (levels - 1) as f64) };
    Ok((0..levels as i32).rev().map(|level| finest * ratio.powi(level)).collect())
}

impl<const D: usize> Appearance<D> for Profiles {
    #[inline(never)]
    fn look<'a>(
        &'a self,
        image: &'a Image<f32, D>,
        start: &Boundary<D>,
    ) -> Result<Vec<Box<dyn View<D> + 'a>>> {
        Ok(self.views(image, start)?.into_iter().map(|view| Box::new(view) as _).collect())
    }

    /// The classic model stays within its modes.
    fn refinement(&self) -> Option<Refinement> {
        None
    }
}

struct ProfileView<'a, const D: usize> {
    profiles: &'a Profiles,
    gaussians: &'a Gaussians,
    probe: Probe<D>,
}

#[derive(Default)]
struct Buffers {
    /// The samples along a normal, padded by [`WINDOWS`] more.
    samples: Vec<f32>,
    profiles: Vec<Windows>,
    /// The Mahalanobis distance at each place along the normal.
    costs: Vec<f32>,
}

impl<const D: usize> ProfileView<'_, D> {
    /// How far along `normal` the best match for a vertex lies, and its weight.
    fn seek(
        &self,
        vertex: usize,
        point: &Vector<D>,
        normal: &Vector<D>,
        buffers: &mut Buffers,
    ) -> (f64, f64) {
        let (options, Buffers { samples, profiles, costs }) = (&self.profiles.options, buffers);
        let (places, length) = (2 * options.reach + 1, 2 * (options.half_length + options.reach) + 1);
        samples.resize(length + WINDOWS, 0.0);
        self.probe.sample(point, normal, &mut samples[..length]);
        costs.clear();
        dispatch!(Vectors::new(), simd => for first in (0..places).step_by(WINDOWS) {
            options.describe(simd, &samples[first..], profiles);
            costs.extend(self.gaussians.distances(simd, vertex, profiles));
        });
        costs.truncate(places);
        let (place, weight) = best_match(costs);
        ((place - options.reach as f64) * self.probe.step, weight)
    }
}

impl<const D: usize> View<D> for ProfileView<'_, D> {
    fn resolution(&self) -> f64 {
        self.probe.step
    }

    fn observe(&self, shape: &Boundary<D>) -> Vec<Observation<D>> {
        let normals = self.profiles.neighbours.normals(shape);
        let observe = |buffers: &mut Buffers, vertex: usize| {
            let (point, normal) = (shape.points[vertex], normals[vertex]);
            let (offset, weight) = self.seek(vertex, &point, &normal, buffers);
            Observation::of_vertex(vertex, point + normal * offset, Some(normal), weight)
        };
        (0..normals.len()).into_par_iter().with_min_len(128).map_init(Buffers::default, observe).collect()
    }
}

/// Where `costs` are least, between samples, and a weight that is low if other places are nearly as good.
fn best_match(costs: &[f32]) -> (f64, f64) {
    // On a flat stretch every place ties, and the point should stay where it is.
    let mut best = costs.len() / 2;
    for step in 1..=costs.len() / 2 {
        for place in [costs.len() / 2 - step, costs.len() / 2 + step] {
            best = if costs[place] < costs[best] { place } else { best };
        }
    }
    let mut place = best as f32;
    if let Some(&[before, least, after]) = costs.get(best.wrapping_sub(1)..best + 2) {
        let (left, right) = (before - least, after - least);
        place += 0.5 * (left - right) / (left + right).max(f32::MIN_POSITIVE);
    }
    let ProfileParameters { temperature: [base, growth], least_variance, .. } = Default::default();
    let temperature = base + growth * costs[best];
    let (mut total, mut spread) = (0.0, 0.0);
    for (i, cost) in costs.iter().enumerate() {
        let likelihood = ((costs[best] - cost) / temperature).exp();
        total += likelihood;
        spread += likelihood * (i as f32 - place).powi(2);
    }
    (place.into(), f64::from(1.0 / (least_variance + spread / total)))
}
