//! Shapes from a model, for weights that a user gives or that are drawn.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::ShapeModel;
use crate::geometry::Boundary;
use crate::words::counted;
use crate::{Error, Result};

/// As many as a data set may have cases.
const MOST_SAMPLES: usize = 100_000;
/// The points of all samples together, which as meshes take about five gigabytes.
const MOST_POINTS: usize = 100_000_000;
/// A weight beyond this many standard deviations is a mistake, such as a score in other units.
const LARGEST_WEIGHT: f64 = 100.0;

impl<const D: usize> ShapeModel<D> {
    /// The weights of `count` random shapes, on the first `modes`. For one seed, a smaller count gives
    /// the first of a larger one's.
    ///
    /// # Errors
    /// If `count` is zero, over 100,000, or would give over 100 million points.
    pub fn samples(&self, count: usize, modes: usize, seed: u64) -> Result<Vec<Vec<f64>>> {
        let most = MOST_SAMPLES.min(MOST_POINTS / self.mean.points.len());
        if !(1..=most).contains(&count) {
            return Err(Error::invalid(format!("this model gives 1 to {most} samples at once, not {count}")));
        }
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        Ok((0..count).map(|_| self.sample(modes, &mut random)).collect())
    }

    /// The [`instance`](Self::instance) at weights that a user gave.
    ///
    /// # Errors
    /// If there are more weights than modes, or one is not a number from -100 to 100.
    pub fn checked_instance(&self, weights: &[f64]) -> Result<Boundary<D>> {
        if weights.len() > self.modes() {
            let (given, modes) =
                (counted(weights.len(), "weight", "weights"), counted(self.modes(), "mode", "modes"));
            return Err(Error::invalid(format!("the model has {modes}, and cannot take {given}")));
        }
        match weights.iter().position(|weight| !(-LARGEST_WEIGHT..=LARGEST_WEIGHT).contains(weight)) {
            Some(at) => Err(Error::invalid(format!(
                "weight {} is {:?}, but weights are standard deviations, from -{LARGEST_WEIGHT} to {LARGEST_WEIGHT}",
                at + 1,
                weights[at]
            ))),
            None => Ok(self.instance(weights)),
        }
    }
}
