//! Finding an object anywhere in a picture from a few examples, by correlation.

use std::f64::consts::TAU;

use rayon::prelude::*;

use crate::align::{procrustes_pose, radius};
use crate::geometry::{Alignment, Boundary, Matrix, Pose, Vector, centroid, rotation, rotation_angle};
use crate::image::{Grid, Image, Sampler, Stencil};
use crate::parameters::parameters;

/// An object is sampled on copies of its outline, scaled by these about its centre.
const RINGS: [f64; 8] = [0.3, 0.6, 0.8, 0.93, 1.07, 1.2, 1.4, 1.7];
/// The samples on each of them.
const SPOKES: usize = 24;

parameters! {
    /// Lengths are in radii, and angles in radians. Penalties are taken from a correlation.
    struct DetectorParameters {
        /// The size of the pixels that are compared.
        blur: f64 = 0.2,
        /// The blur is that of an object whose radius is at least so many strides.
        least_blur_strides: f64 = 4.0,
        /// The distance between the positions that are tried.
        stride: f64 = 0.2,
        /// The most poses that are tried, which bounds the wait on a large picture.
        most_poses: f64 = 100_000.0,
        /// The logarithm of the ratio between the sizes that are tried.
        size_step: f64 = 0.157,
        /// The sizes that are tried each way from the usual one.
        sizes: i32 = 3,
        /// A picture's zoom counts up to this logarithm either way.
        largest_zoom: f64 = 1.0,
        /// The rotations in a full turn. An upright object is tried in three of them.
        rotations: i32 = 24,
        /// If an example is rotated by more than this, the object may lie at any angle.
        upright_angle: f64 = 0.25,
        /// Each position then keeps its best pose in each of so many sectors. A nearly symmetric object matches in
        /// several, which only a search tells apart.
        sectors: usize = 6,
        /// How many poses are worth a search. Twice as many are if the object may be rotated.
        candidates: usize = 6,
        /// Candidates differ by this shift or by the next angle.
        distinct_shift: f64 = 0.3,
        distinct_angle: f64 = 0.8,
        /// About so many points of the outline tell how much of it is off the image.
        outline_points: usize = 8,
        /// Added to the variance of the examples' positions, as a share of the image's area.
        position_variance: f64 = 0.01,
        /// The penalty far from the examples' positions. It is bounded, so a good match anywhere outweighs it.
        position_penalty: f64 = 0.3,
        /// Half of it applies at a squared distance of so many variances.
        position_half: f64 = 1.5,
        /// The penalty for a radian or more from every example's angle.
        angle_penalty: f64 = 0.1,
        /// The penalty for each unit of the squared logarithm of the size.
        size_penalty: f64 = 0.3,
        /// How much of the image around the samples is read for the blur.
        margin: f64 = 0.3,
        /// Added to the samples' length, as a share of their mean, so that the rounding errors of a flat region do
        /// not pass for texture.
        contrast_floor: f32 = 1e-3,
    }
}

pub(super) struct Detector {
    mean: Vec<Vector<2>>,
    /// The mean of the examples' samples, at length one.
    template: Vec<f32>,
    /// The mean outline's pose in each example, from the middle of its image.
    poses: Vec<Pose<2>>,
    /// The width of the examples' images: their geometric mean.
    width: f64,
}

impl Detector {
    /// The points of `mean` and of each of `outlines` correspond.
    pub fn learn(mean: &Boundary<2>, images: &[&Image<f32, 2>], outlines: &[Vec<Vector<2>>]) -> Self {
        let mut template = vec![0.0; RINGS.len() * SPOKES];
        let mut poses = Vec::new();
        for (image, points) in images.iter().zip(outlines) {
            template.iter_mut().zip(sample_rings(image, points)).for_each(|(sum, value)| *sum += value);
            let pose = procrustes_pose(&mean.points, points, Alignment::Similarity);
            poses.push(Pose { shift: pose.shift - image.grid.centre(), ..pose });
        }
        normalise(&mut template);
        let logs: f64 = images.iter().map(|image| width(&image.grid).ln()).sum();
        Self { mean: mean.points.clone(), template, poses, width: (logs / images.len() as f64).exp() }
    }

    /// The correlation of an outline's samples with the examples', minus its share that is off the image.
    pub fn similarity(&self, image: &Image<f32, 2>, points: &[Vector<2>]) -> f64 {
        self.correlation(&sample_rings(image, points))
            - share_beyond(points, &image.grid.to_world.inverse(), &image.grid)
    }

    /// Whether the examples lie at such different angles that the next may lie at any.
    pub fn is_rotated(&self) -> bool {
        self.poses
            .iter()
            .any(|pose| rotation_angle(&pose.rotation()) > DetectorParameters::default().upright_angle)
    }

    /// The likeliest poses of the mean outline, each with the penalty for its unlikeness to the examples' poses.
    pub fn candidates(&self, image: &Image<f32, 2>) -> Vec<(Pose<2>, f64)> {
        if image.grid.size.contains(&1) {
            return Vec::new();
        }
        let (parameters, radius) = (DetectorParameters::default(), radius(&self.mean));
        let (linears, area) = (self.turns_and_sizes(width(&image.grid)), width(&image.grid).powi(2));
        let (to_index, few) = (
            image.grid.to_world.inverse(),
            Vec::from_iter(self.mean.iter().step_by(self.mean.len() / parameters.outline_points).copied()),
        );
        let stride =
            (parameters.stride * radius).max((area * linears.len() as f64 / parameters.most_poses).sqrt());
        let (lattice, smooth) = (
            image.grid.lattice(stride),
            image.reduced(parameters.blur * radius.max(parameters.least_blur_strides * stride)).filled(),
        );
        let (sampler, stencil) = (Sampler::new(&smooth), Stencil::new(&rings(&self.mean)));
        let usual = centroid(&Vec::from_iter(self.poses.iter().map(|pose| pose.shift)));
        let spread = self.poses.iter().map(|pose| (pose.shift - usual).norm_squared()).sum::<f64>()
            / self.poses.len() as f64
            + parameters.position_variance * area;
        let is_rotated = self.is_rotated();
        let best_at = |offset: usize| {
            let (shift, mut samples) = (lattice.position(offset), vec![0.0; stencil.len()]);
            let away = (shift - image.grid.centre() - usual).norm_squared() / spread;
            let far = parameters.position_penalty * away / (away + parameters.position_half);
            let mut score = |&(linear, penalty): &(Matrix<2>, f64)| {
                sampler.sample(&shift, &linear, &stencil, &mut samples);
                normalise(&mut samples);
                let pose = Pose { linear, shift };
                let beyond = share_beyond(&few, &pose.then(&to_index), &image.grid);
                (self.correlation(&samples) - beyond - far - penalty, pose, far + penalty)
            };
            let sectors = linears.chunks(linears.len() / if is_rotated { parameters.sectors } else { 1 });
            Vec::from_iter(
                sectors.filter_map(|all| all.iter().map(&mut score).max_by(|a, b| a.0.total_cmp(&b.0))),
            )
        };
        let mut scored: Vec<_> = (0..lattice.count()).into_par_iter().flat_map_iter(best_at).collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut places: Vec<(Pose<2>, f64)> = Vec::new();
        for (_, pose, penalty) in scored {
            let differs = |(other, _): &(Pose<2>, f64)| {
                (other.shift - pose.shift).norm() > parameters.distinct_shift * radius
                    || rotation_angle(&other.rotation().tr_mul(&pose.rotation())) > parameters.distinct_angle
            };
            if places.len() < parameters.candidates * (1 + usize::from(is_rotated))
                && places.iter().all(differs)
            {
                places.push((pose, penalty));
            }
        }
        places
    }

    /// The linear parts of the poses to try in an image of this width, each with its penalty.
    fn turns_and_sizes(&self, width: f64) -> Vec<(Matrix<2>, f64)> {
        let DetectorParameters {
            size_step, sizes, largest_zoom, rotations, angle_penalty, size_penalty, ..
        } = Default::default();
        // An object keeps its size, unless each picture is zoomed to fit it, as in ultrasound.
        let zoom = (width / self.width).ln().clamp(-largest_zoom, largest_zoom);
        let sizes = (zoom.min(0.0) / size_step).round() as i32 - sizes
            ..=(zoom.max(0.0) / size_step).round() as i32 + sizes;
        let turns = if self.is_rotated() { 1 - rotations / 2..=rotations / 2 } else { -1..=1 };
        let linears = turns.flat_map(|turn| {
            let turn = rotation::<2>(Vector::<3>::z() * (TAU * f64::from(turn) / f64::from(rotations)));
            let angles = self.poses.iter().map(|pose| rotation_angle(&turn.tr_mul(&pose.rotation())));
            let unseen = angles.fold(1.0, f64::min);
            sizes.clone().map(move |size| {
                let log = f64::from(size) * size_step;
                (
                    turn * log.exp(),
                    angle_penalty * unseen + size_penalty * log.abs().min((log - zoom).abs()).powi(2),
                )
            })
        });
        linears.collect()
    }

    fn correlation(&self, samples: &[f32]) -> f64 {
        dot(samples, &self.template).into()
    }
}

fn width(grid: &Grid<2>) -> f64 {
    grid.to_world.scale() * (grid.count() as f64).sqrt()
}

fn share_beyond(points: &[Vector<2>], to_index: &Pose<2>, grid: &Grid<2>) -> f64 {
    let is_beyond =
        |index: &Vector<2>| (0..2).any(|k| !(-0.5..grid.size[k] as f64 - 0.5).contains(&index[k]));
    points.iter().map(|point| to_index.apply(point)).filter(is_beyond).count() as f64 / points.len() as f64
}

fn rings(points: &[Vector<2>]) -> Vec<Vector<2>> {
    let centre = centroid(points);
    let spoke = |spoke: usize| RINGS.map(|ring| centre.lerp(&points[spoke * points.len() / SPOKES], ring));
    (0..SPOKES).flat_map(spoke).collect()
}

/// The samples in and around an outline; zeros if it lies off the image.
fn sample_rings(image: &Image<f32, 2>, points: &[Vector<2>]) -> Vec<f32> {
    let parameters = DetectorParameters::default();
    let (places, radius) = (rings(points), radius(points));
    let mut samples = vec![0.0; places.len()];
    if let Some(near) = image.near(&places, parameters.margin * radius) {
        let smooth = near.filled().into_reduced(parameters.blur * radius);
        Sampler::new(&smooth).sample(
            &Vector::zeros(),
            &Matrix::identity(),
            &Stencil::new(&places),
            &mut samples,
        );
        normalise(&mut samples);
    }
    samples
}

/// To mean zero and length one.
fn normalise(samples: &mut [f32]) {
    let mean = dot(samples, &[1.0; RINGS.len() * SPOKES]) / samples.len() as f32;
    samples.iter_mut().for_each(|value| *value -= mean);
    let scale = (dot(samples, samples).sqrt()
        + DetectorParameters::default().contrast_floor * mean.abs()
        + f32::MIN_POSITIVE)
        .recip();
    samples.iter_mut().for_each(|value| *value *= scale);
}

/// Summed ring by ring, which the compiler can do for all rings at once.
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let mut sums = [0.0; RINGS.len()];
    for (a, b) in a.as_chunks::<{ RINGS.len() }>().0.iter().zip(b.as_chunks::<{ RINGS.len() }>().0) {
        (0..RINGS.len()).for_each(|ring| sums[ring] += a[ring] * b[ring]);
    }
    sums.iter().sum()
}
