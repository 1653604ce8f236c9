//! Finding an object anywhere in a picture from a few examples, by correlation.

use std::f64::consts::TAU;

use rayon::prelude::*;

use super::proposer::knob;
use crate::align::{centroid_size, procrustes_pose};
use crate::geometry::{Alignment, Boundary, Matrix, Pose, Vector, centroid, rotation, rotation_angle};
use crate::image::{Image, Sampler, Stencil};

/// An object is sampled on copies of its outline, scaled by these about its centre.
const RINGS: [f64; 8] = [0.3, 0.6, 0.8, 0.93, 1.07, 1.2, 1.4, 1.7];
const SPOKES: usize = 24;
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

    /// The likeliest poses of the mean outline, each with what its oddness takes from its likeness.
    pub fn places(&self, image: &Image<f32, 2>) -> Vec<(Pose<2>, f64)> {
        if image.grid.size.contains(&1) {
            return Vec::new();
        }
        let radius = radius(&self.mean);
        let is_turned = self.poses.iter().any(|pose| rotation_angle(&pose.rotation()) > 0.4);
        let turns = if is_turned { -11..13 } else { -1..2 };
        let linears = turns.flat_map(|turn| {
            let turn = rotation::<2>(Vector::<3>::z() * (TAU * f64::from(turn) / 24.0));
            (-3..4).map(move |size| turn * 1.17f64.powi(size))
        });
        let linears: Vec<Matrix<2>> = linears.collect();
        let area = image.grid.count() as f64 * image.grid.to_world.determinant().abs();
        let stride = (0.2 * radius).max((area * linears.len() as f64 / MOST_POSES).sqrt());
        let (lattice, smooth) = (
            image.grid.lattice(stride),
            image.reduced(knob("BLUR", 0.12) * radius.max(4.0 * stride)).filled(),
        );
        let (sampler, stencil) = (Sampler::new(&smooth), Stencil::new(&rings(&self.mean)));
        let usual = centroid(&Vec::from_iter(self.poses.iter().map(|pose| pose.shift)));
        let spread = self.poses.iter().map(|pose| (pose.shift - usual).norm_squared()).sum::<f64>()
            / self.poses.len() as f64
            + 0.01 * area;
        let best_at = |offset: usize| {
            let (shift, mut samples) = (lattice.position(offset), vec![0.0; stencil.len()]);
            let far = knob_far() * ((shift - image.grid.centre() - usual).norm_squared() / spread).ln_1p();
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
        let most = knob("PLACES", 6.0) as usize;
        for (_, pose, doubt) in scored {
            if places.len() < most
                && places.iter().all(|(other, _)| (other.shift - pose.shift).norm() > 0.3 * radius)
            {
                places.push((pose, doubt));
            }
        }
        places
    }

    fn correlation(&self, look: &[f32]) -> f64 {
        look.iter().zip(&self.template).map(|(a, b)| a * b).sum::<f32>().into()
    }
}

fn knob_far() -> f64 {
    static FAR: std::sync::OnceLock<f64> = std::sync::OnceLock::new();
    *FAR.get_or_init(|| knob("FAR", 0.08))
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
        let smooth = near.filled().into_reduced(knob("BLUR", 0.12) * radius);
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
    let mean = samples.iter().sum::<f32>() / samples.len() as f32;
    let length = samples.iter().map(|value| (value - mean).powi(2)).sum::<f32>().sqrt();
    let scale = (length + 1e-3 * mean.abs() + f32::MIN_POSITIVE).recip();
    samples.iter_mut().for_each(|value| *value = (*value - mean) * scale);
}
