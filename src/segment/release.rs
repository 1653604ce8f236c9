//! The last step, which lets a shape leave the model's span.

use super::MOST_MODES;
use crate::appearance::Reading;
use crate::geometry::{Boundary, Bvh, Filter, Hint, Neighbours, Vector};
use crate::model::ShapeModel;

/// The share of a reading that is likely to be true shape which the model lacks, and not noise. It is near
/// zero where the training shapes, such as ellipses, show that a few modes hold everything.
pub(super) fn freedom<const D: usize>(model: &ShapeModel<D>, step: f64) -> f64 {
    // The later half of the modes stands in for what the next case will bring.
    let held: f64 = model.variances().iter().take(MOST_MODES.min(model.cases().saturating_sub(1) / 2)).sum();
    let left = (model.total_variance() - held).max(0.0) / model.mean().points.len() as f64;
    left / (left + (0.05 * step).powi(2))
}

/// Moves each vertex along its normal by `share` of a blend of the readings near it. Returns the blend of
/// their expected errors.
pub(super) fn release<const D: usize>(
    shape: &mut Boundary<D>,
    neighbours: &Neighbours,
    readings: &[Reading<D>],
    freedom: f64,
    share: f64,
) -> Vec<f64> {
    let mut sums = vec![Vector::<3>::zeros(); shape.points.len()];
    for Reading { vertex, normal, offset, errors: [error, _], .. } in readings {
        // A reading far beyond its own error is believed in any case.
        let along = offset.dot(normal);
        let belief = freedom.max(1.0 / (1.0 + (4.0 * error / along).powi(2)));
        sums[*vertex] = Vector::<3>::new(belief * along, *error, 1.0);
    }
    // Readings spread as far as the gaps between their sites. They are smooth already, since sites hear each other.
    let sparseness = (sums.len() as f64 / readings.len().max(1) as f64).powf(2.0 / (D - 1) as f64);
    let mut sums = neighbours.smooth(sums, ((sparseness - 1.0).round() as usize).min(2000));
    // Vertices that none has reached take their neighbours'. This is bounded, since a piece with no site
    // is never reached.
    for _ in 0..100 {
        if sums.iter().any(|sum| sum.z == 0.0) {
            let spread = neighbours.smooth(sums.clone(), 1);
            sums.iter_mut()
                .zip(spread)
                .filter(|(sum, _)| sum.z == 0.0)
                .for_each(|(sum, spread)| *sum = spread);
        }
    }
    let blends: Vec<_> = sums.iter().map(|sum| sum / sum.z.max(f64::MIN_POSITIVE)).collect();
    for ((normal, point), blend) in neighbours.normals(shape).iter().zip(&mut shape.points).zip(&blends) {
        *point += normal * (share * blend.x);
    }
    blends.iter().map(|blend| blend.y).collect()
}

/// The vertices at which one part of the mean shape touches another, each with the other's label.
#[derive(Clone)]
pub(super) struct Contacts {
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
        let touching = pairs.into_iter().zip(gaps).filter(|(_, gap)| gap.norm() < 0.6 * step);
        Self { touching: touching.map(|(pair, _)| pair).collect(), step }
    }

    /// Makes the parts meet half way, so that no voxel falls between them.
    pub fn close<const D: usize>(&self, shape: &mut Boundary<D>) {
        if self.touching.is_empty() {
            return;
        }
        let (gaps, normals) = (gaps(shape, &self.touching), shape.normals());
        for (&(v, _), gap) in self.touching.iter().zip(gaps).filter(|(_, gap)| gap.norm() < 2.0 * self.step) {
            // The two sides have different triangles, so they meet only if they overlap a little.
            shape.points[v] += normals[v] * (0.5 * gap.dot(&normals[v]) + 0.12 * self.step);
        }
    }
}

/// The way from each vertex to the nearest place that faces it on the part with that label.
fn gaps<const D: usize>(shape: &Boundary<D>, pairs: &[(usize, i64)]) -> Vec<Vector<D>> {
    if pairs.is_empty() {
        return Vec::new();
    }
    let (surface, normals) = (Bvh::new(shape.clone()), shape.normals());
    let gap = |&(v, label): &(usize, i64)| {
        let filter = Filter { facing: -normals[v], least_cosine: 0.5, label: Some(label) };
        surface.nearest_where(&shape.points[v], &filter, Hint::default()).point - shape.points[v]
    };
    pairs.iter().map(gap).collect()
}
