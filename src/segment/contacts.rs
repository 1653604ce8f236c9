//! Closes the gaps between parts that touch.

use crate::geometry::{Boundary, Bvh, Filter, Hint, Vector};
use crate::parameters::parameters;

parameters! {
    /// Lengths are in the smallest distance that the images tell apart.
    struct ContactParameters {
        /// Parts touch where they are nearer than this in the mean shape.
        touching: f64 = 0.6,
        /// A wider gap in a result is left open.
        widest_gap: f64 = 2.0,
        /// Each side goes this far past the middle. The two have different cells, so they meet only if they
        /// overlap a little.
        overlap: f64 = 0.12,
        /// Between one side's normal and the reverse of the other's.
        least_cosine: f64 = 0.5,
    }
}

/// The vertices at which one part of the mean shape touches another, each with the other's label.
#[derive(Clone)]
pub(crate) struct Contacts {
    touching: Vec<(usize, i64)>,
    step: f64,
}

impl Contacts {
    /// `step` is the smallest distance that the images tell apart.
    pub fn new<const D: usize>(mean: &Boundary<D>, step: f64) -> Self {
        let labels = mean.part_labels();
        let mut pairs: Vec<_> =
            (0..mean.labels.len()).flat_map(|v| labels.iter().map(move |&label| (v, label))).collect();
        pairs.retain(|&(v, label)| mean.labels[v] != label);
        let gaps = gaps(mean, &pairs);
        let touching = pairs
            .into_iter()
            .zip(gaps)
            .filter(|(_, gap)| gap.norm() < ContactParameters::default().touching * step);
        Self { touching: touching.map(|(pair, _)| pair).collect(), step }
    }

    /// Makes the parts meet half way, so that no voxel falls between them.
    pub fn close<const D: usize>(&self, shape: &mut Boundary<D>) {
        if self.touching.is_empty() {
            return;
        }
        let ContactParameters { widest_gap, overlap, .. } = Default::default();
        let (gaps, normals) = (gaps(shape, &self.touching), shape.normals());
        for (&(v, _), gap) in
            self.touching.iter().zip(gaps).filter(|(_, gap)| gap.norm() < widest_gap * self.step)
        {
            shape.points[v] += normals[v] * (0.5 * gap.dot(&normals[v]) + overlap * self.step);
        }
    }
}

/// The displacement from each vertex to the nearest place that faces it on the part with that label.
fn gaps<const D: usize>(shape: &Boundary<D>, pairs: &[(usize, i64)]) -> Vec<Vector<D>> {
    if pairs.is_empty() {
        return Vec::new();
    }
    let (surface, normals) = (Bvh::new(shape.clone()), shape.normals());
    let gap = |&(v, label): &(usize, i64)| {
        let filter = Filter {
            facing: -normals[v],
            least_cosine: ContactParameters::default().least_cosine,
            label: Some(label),
        };
        surface.nearest_where(&shape.points[v], &filter, Hint::default()).point - shape.points[v]
    };
    pairs.iter().map(gap).collect()
}
