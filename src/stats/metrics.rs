//! Measures of a model as a whole (Davies 2002).

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use crate::Result;
use crate::geometry::distances;
use crate::model::ShapeModel;
use crate::training::{Built, Cases, Representation};

/// The share of the total variance that the first 1, 2, 3... learned modes hold.
pub fn compactness<const D: usize>(model: &ShapeModel<D>) -> Vec<f64> {
    let accumulate = |sum: &mut f64, variance: &f64| {
        *sum += variance;
        Some((*sum / model.total_variance()).min(1.0))
    };
    model.learned_variances().iter().scan(0.0, accumulate).collect()
}

/// For each of `samples` random shapes of the first `modes`, its mean distance to the nearest of the
/// model's training `cases`, at the model's size. The nearest is sought among the three whose
/// features are closest.
///
/// # Errors
/// If a case can no longer be read.
#[inline(never)]
pub fn specificity<const D: usize, R: Representation<D>>(
    built: &Built<D, R>,
    cases: &dyn Cases<D>,
    modes: usize,
    samples: usize,
    seed: u64,
) -> Result<Vec<f64>> {
    let (model, mut rng) = (&built.model.shape, ChaCha8Rng::seed_from_u64(seed));
    let draws: Vec<_> = (0..samples).map(|_| model.sample(modes, &mut rng)).collect();
    let nearest = |weights: &Vec<f64>| {
        let (features, shape) = (model.pca.features(weights), model.instance(weights));
        let gap = |other: &[f64]| other.iter().zip(&features).map(|(a, b)| (a - b).powi(2)).sum::<f64>();
        let mut order: Vec<(f64, usize)> =
            built.encodings.iter().map(|e| gap(&e.features)).zip(0..).collect();
        order.sort_by(|a, b| a.0.total_cmp(&b.0));
        order.iter().take(3).try_fold(f64::INFINITY, |least, &(_, case)| {
            let aligned = cases.shape(case)?.transformed(&built.encodings[case].pose.inverse());
            Ok(least.min(distances(&shape, &aligned).mean_distance))
        })
    };
    draws.par_iter().map(nearest).collect()
}
