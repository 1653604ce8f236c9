//! Finding an object anywhere in a picture from a few examples, by correlation.

use std::f64::consts::TAU;

use rayon::prelude::*;

use crate::align::{procrustes_pose, radius};
use crate::geometry::{Alignment, Boundary, Matrix, Pose, Vector, centroid, rotation, rotation_angle};
use crate::image::{Grid, Image, Sampler, Stencil};

/// An object is sampled on copies of its outline, scaled by these about its centre.
const RINGS: [f64; 8] = [0.3, 0.6, 0.8, 0.93, 1.07, 1.2, 1.4, 1.7];
const SPOKES: usize = 24;
/// The size of the pixels that are compared, in radii.
const BLUR: f64 = 0.2;
/// The logarithm of the ratio between the sizes that are tried.
const SIZE_STEP: f64 = 0.157;
/// How many places are worth a search. Twice as many are if the object may be turned.
const PLACES: usize = 6;
/// The most poses that are tried, which bounds the wait on a large picture.
const MOST_POSES: f64 = 100_000.0;

pub(super) struct Finder {
    mean: Vec<Vector<2>>,
    /// The examples' mean look, at length one.
    template: Vec<f32>,
    /// The mean outline's pose in each example, from the middle of its image.
    poses: Vec<Pose<2>>,
    /// The width of the examples' images, on the geometric mean.
    width: f64,
}

impl Finder {
    /// The points of `mean` and of each of `outlines` correspond.
    pub fn learn(mean: &Boundary<2>, images: &[&Image<f32, 2>], outlines: &[Vec<Vector<2>>]) -> Self {
        let mut template = vec![0.0; RINGS.len() * SPOKES];
        let mut poses = Vec::new();
        for (image, points) in images.iter().zip(outlines) {
            template.iter_mut().zip(look(image, points)).for_each(|(sum, value)| *sum += value);
            let pose = procrustes_pose(&mean.points, points, Alignment::Similarity);
            poses.push(Pose { shift: pose.shift - image.grid.centre(), ..pose });
        }
        normalise(&mut template);
        let logs: f64 = images.iter().map(|image| width(&image.grid).ln()).sum();
        Self { mean: mean.points.clone(), template, poses, width: (logs / images.len() as f64).exp() }
    }

    /// The correlation of what lies in and around an outline with the examples, less its share off the image.
    pub fn likeness(&self, image: &Image<f32, 2>, points: &[Vector<2>]) -> f64 {
        self.correlation(&look(image, points))
            - share_beyond(points, &image.grid.to_world.inverse(), &image.grid)
    }

    /// Whether the examples lie at such different angles that the next may lie at any.
    pub fn is_turned(&self) -> bool {
        self.poses.iter().any(|pose| rotation_angle(&pose.rotation()) > 0.25)
    }

    /// The likeliest poses of the mean outline, each with what its oddness takes from its likeness.
    pub fn places(&self, image: &Image<f32, 2>) -> Vec<(Pose<2>, f64)> {
        if image.grid.size.contains(&1) {
            return Vec::new();
        }
        let radius = radius(&self.mean);
        let (linears, area) = (self.turns_and_sizes(width(&image.grid)), width(&image.grid).powi(2));
        let (to_index, few) = (
            image.grid.to_world.inverse(),
            Vec::from_iter(self.mean.iter().step_by(self.mean.len() / 8).copied()),
        );
        let stride = (0.2 * radius).max((area * linears.len() as f64 / MOST_POSES).sqrt());
        let (lattice, smooth) =
            (image.grid.lattice(stride), image.reduced(BLUR * radius.max(4.0 * stride)).filled());
        let (sampler, stencil) = (Sampler::new(&smooth), Stencil::new(&rings(&self.mean)));
        let usual = centroid(&Vec::from_iter(self.poses.iter().map(|pose| pose.shift)));
        let spread = self.poses.iter().map(|pose| (pose.shift - usual).norm_squared()).sum::<f64>()
            / self.poses.len() as f64
            + 0.01 * area;
        let is_turned = self.is_turned();
        let best_at = |offset: usize| {
            let (shift, mut samples) = (lattice.position(offset), vec![0.0; stencil.len()]);
            // An object is likelier where the examples were, but a good likeness anywhere outweighs that.
            let away = (shift - image.grid.centre() - usual).norm_squared() / spread;
            let far = 0.3 * away / (away + 1.5);
            let mut score = |&(linear, oddness): &(Matrix<2>, f64)| {
                sampler.sample(&shift, &linear, &stencil, &mut samples);
                normalise(&mut samples);
                let pose = Pose { linear, shift };
                let beyond = share_beyond(&few, &pose.then(&to_index), &image.grid);
                (self.correlation(&samples) - beyond - far - oddness, pose, far + oddness)
            };
            // A nearly symmetric object matches in several turns, which only a search tells apart.
            let sectors = linears.chunks(linears.len() / if is_turned { 6 } else { 1 });
            Vec::from_iter(
                sectors.filter_map(|all| all.iter().map(&mut score).max_by(|a, b| a.0.total_cmp(&b.0))),
            )
        };
        let mut scored: Vec<_> = (0..lattice.count()).into_par_iter().flat_map_iter(best_at).collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut places: Vec<(Pose<2>, f64)> = Vec::new();
        for (_, pose, doubt) in scored {
            let differs = |(other, _): &(Pose<2>, f64)| {
                (other.shift - pose.shift).norm() > 0.3 * radius
                    || rotation_angle(&other.rotation().tr_mul(&pose.rotation())) > 0.8
            };
            if places.len() < PLACES * (1 + usize::from(is_turned)) && places.iter().all(differs) {
                places.push((pose, doubt));
            }
        }
        places
    }

    /// The linear parts of the poses to try in an image of this width, each with its oddness.
    fn turns_and_sizes(&self, width: f64) -> Vec<(Matrix<2>, f64)> {
        // An object keeps its size, unless each picture is zoomed to fit it, as in ultrasound.
        let zoom = (width / self.width).ln().clamp(-1.0, 1.0);
        let sizes =
            (zoom.min(0.0) / SIZE_STEP).round() as i32 - 3..=(zoom.max(0.0) / SIZE_STEP).round() as i32 + 3;
        let turns = if self.is_turned() { -11..13 } else { -1..2 };
        let linears = turns.flat_map(|turn| {
            let turn = rotation::<2>(Vector::<3>::z() * (TAU * f64::from(turn) / 24.0));
            let angles = self.poses.iter().map(|pose| rotation_angle(&turn.tr_mul(&pose.rotation())));
            let unseen = angles.fold(1.0, f64::min);
            sizes.clone().map(move |size| {
                let log = f64::from(size) * SIZE_STEP;
                (turn * log.exp(), 0.1 * unseen + 0.3 * log.abs().min((log - zoom).abs()).powi(2))
            })
        });
        linears.collect()
    }

    fn correlation(&self, look: &[f32]) -> f64 {
        dot(look, &self.template).into()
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
fn look(image: &Image<f32, 2>, points: &[Vector<2>]) -> Vec<f32> {
    let (places, radius) = (rings(points), radius(points));
    let mut samples = vec![0.0; places.len()];
    if let Some(near) = image.near(&places, 0.3 * radius) {
        let smooth = near.filled().into_reduced(BLUR * radius);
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

/// To mean zero and length one. The floor keeps the rounding of a flat stretch from passing for texture.
fn normalise(samples: &mut [f32]) {
    let mean = dot(samples, &[1.0; RINGS.len() * SPOKES]) / samples.len() as f32;
    samples.iter_mut().for_each(|value| *value -= mean);
    let scale = (dot(samples, samples).sqrt() + 1e-3 * mean.abs() + f32::MIN_POSITIVE).recip();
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
