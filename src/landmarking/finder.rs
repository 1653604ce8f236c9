//! Finding an object anywhere in a picture from a few examples, by correlation.

use std::f64::consts::TAU;

use rayon::prelude::*;

use crate::align::{centroid_size, procrustes_pose};
use crate::geometry::{Alignment, Boundary, Matrix, Pose, Vector, centroid, rotation, rotation_angle};
use crate::image::{Image, Sampler, Stencil};

/// An object is sampled on copies of its outline, scaled by these about its centre.
const RINGS: [f64; 8] = [0.3, 0.6, 0.8, 0.93, 1.07, 1.2, 1.4, 1.7];
const SPOKES: usize = 24;
/// The size of the pixels that are compared, in radii.
const BLUR: f64 = 0.2;
/// How many places are worth a search.
const PLACES: usize = 6;
/// The most poses that are tried, which bounds the wait on a large picture.
const MOST_POSES: f64 = 100_000.0;

pub(super) struct Finder {
    mean: Vec<Vector<2>>,
    /// The examples' mean look, at length one.
    template: Vec<f32>,
    /// The mean outline's pose in each example, from the middle of its image.
    poses: Vec<Pose<2>>,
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
        Self { mean: mean.points.clone(), template, poses }
    }

    /// The correlation of what lies in and around an outline with the examples.
    pub fn likeness(&self, image: &Image<f32, 2>, points: &[Vector<2>]) -> f64 {
        self.correlation(&look(image, points))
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
        let turns = if self.is_turned() { -11..13 } else { -1..2 };
        let linears = turns.flat_map(|turn| {
            let turn = rotation::<2>(Vector::<3>::z() * (TAU * f64::from(turn) / 24.0));
            (-3..4).map(move |size| turn * 1.17f64.powi(size))
        });
        let linears: Vec<Matrix<2>> = linears.collect();
        let area = image.grid.count() as f64 * image.grid.to_world.determinant().abs();
        let stride = (0.2 * radius).max((area * linears.len() as f64 / MOST_POSES).sqrt());
        let (lattice, smooth) =
            (image.grid.lattice(stride), image.reduced(BLUR * radius.max(4.0 * stride)).filled());
        let (sampler, stencil) = (Sampler::new(&smooth), Stencil::new(&rings(&self.mean)));
        let usual = centroid(&Vec::from_iter(self.poses.iter().map(|pose| pose.shift)));
        let spread = self.poses.iter().map(|pose| (pose.shift - usual).norm_squared()).sum::<f64>()
            / self.poses.len() as f64
            + 0.01 * area;
        let best_at = |offset: usize| {
            let (shift, mut samples) = (lattice.position(offset), vec![0.0; stencil.len()]);
            // An object is likelier where the examples were, but a good likeness anywhere outweighs that.
            let away = (shift - image.grid.centre() - usual).norm_squared() / spread;
            let far = 0.3 * away / (away + 1.5);
            let scored = linears.iter().map(|&linear| {
                sampler.sample(&shift, &linear, &stencil, &mut samples);
                normalise(&mut samples);
                let pose = Pose { linear, shift };
                let doubt = far + 0.3 * pose.scale().ln().powi(2);
                (self.correlation(&samples) - doubt, pose, doubt)
            });
            scored.max_by(|a, b| a.0.total_cmp(&b.0))
        };
        let mut scored: Vec<_> = (0..lattice.count()).into_par_iter().filter_map(best_at).collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut places: Vec<(Pose<2>, f64)> = Vec::new();
        for (_, pose, doubt) in scored {
            if places.len() < PLACES
                && places.iter().all(|(other, _)| (other.shift - pose.shift).norm() > 0.3 * radius)
            {
                places.push((pose, doubt));
            }
        }
        places
    }

    fn correlation(&self, look: &[f32]) -> f64 {
        dot(look, &self.template).into()
    }
}

fn radius(points: &[Vector<2>]) -> f64 {
    centroid_size(points) / (points.len() as f64).sqrt()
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
