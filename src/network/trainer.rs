//! The optimiser.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};
use rand::SeedableRng;
use rayon::prelude::*;

use super::layer::add;
use super::{Layer, Rows};
use crate::Result;
use crate::parameters::parameters;

parameters! {
    struct OptimiserParameters {
        /// The size of the first step. It falls linearly to zero.
        learning_rate: f32 = 0.04,
        /// The Nesterov momentum.
        momentum: f32 = 0.9,
        /// The decoupled weight decay, for each unit of the learning rate.
        weight_decay: f32 = 0.1,
        /// The iterations that orthogonalise an update.
        newton_schulz_steps: usize = 4,
        /// The coefficients of the first, third and fifth power in each, from Jordan et al. (2024).
        newton_schulz: [f32; 3] = [3.4445, -4.775, 2.0315],
    }
}

/// The generator behind every draw in training.
pub(crate) type Random = rand_chacha::ChaCha8Rng;

/// A network that a [`Trainer`] can train.
pub(crate) trait Trainable: Sync {
    /// The activations of a forward pass.
    type Tape: Default + Send + Sync;

    fn layers(&mut self) -> &mut [Layer];

    /// The backward pass: from the gradient that has replaced the tape's outputs, that of each layer's weights.
    fn backward(&self, tape: &mut Self::Tape, gradients: &mut [Layer]);
}

/// Trains a network for a fixed number of steps with Muon: momentum whose singular values are all set to one.
/// It needs no tuning to the scale of the loss, so one setting serves every network and data set.
pub(crate) struct Trainer<N: Trainable> {
    pub network: N,
    momenta: Vec<Layer>,
    shards: Vec<Shard<N::Tape>>,
    done: usize,
    steps: usize,
    seed: u64,
}

/// One example of a batch. Their number is fixed, so that results do not depend on the threads.
struct Shard<T> {
    tape: T,
    gradients: Vec<Layer>,
}

impl<N: Trainable> Trainer<N> {
    pub fn new(mut network: N, steps: usize, batch: usize, seed: u64) -> Self {
        let mut momenta = network.layers().to_vec();
        momenta.iter_mut().for_each(|layer| layer.0.values.fill(0.0));
        let shard = |_| Shard { tape: Default::default(), gradients: momenta.clone() };
        Self { shards: (0..batch).map(shard).collect(), network, momenta, done: 0, steps, seed }
    }

    pub fn steps(&self) -> usize {
        self.steps
    }

    /// Trains until `share` of the steps are done. `example` runs the network forward on the tape, and leaves
    /// the gradient of its loss in place of the outputs.
    pub fn run(
        &mut self,
        share: f64,
        stepped: impl Fn() -> Result<()>,
        example: impl Fn(&N, &mut N::Tape, &mut Random) + Sync,
    ) -> Result<()> {
        let p = OptimiserParameters::default();
        while (self.done as f64) < share * self.steps as f64 {
            let first = self.done * self.shards.len();
            self.shards.par_iter_mut().enumerate().for_each(|(k, shard)| {
                let mut rng = Random::seed_from_u64(self.seed);
                rng.set_stream((first + k) as u64);
                example(&self.network, &mut shard.tape, &mut rng);
                self.network.backward(&mut shard.tape, &mut shard.gradients);
            });
            let rate = p.learning_rate * (1.0 - self.done as f32 / self.steps as f32);
            self.network.layers().par_iter_mut().zip(&mut self.momenta).enumerate().for_each(
                |(k, (layer, momentum))| {
                    let mut update = self.shards[0].gradients[k].0.clone();
                    self.shards[1..]
                        .iter()
                        .for_each(|shard| add(&mut update.values, &shard.gradients[k].0.values));
                    // One degenerate example must not spoil the weights for good.
                    if !update.values.iter().sum::<f32>().is_finite() {
                        return;
                    }
                    for (momentum, gradient) in momentum.0.values.iter_mut().zip(&mut update.values) {
                        *momentum = p.momentum * *momentum + *gradient;
                        *gradient += p.momentum * *momentum;
                    }
                    orthogonalise(&mut update);
                    let size = rate * (layer.outputs() as f32 / layer.inputs() as f32).sqrt();
                    for (weight, step) in layer.0.values.iter_mut().zip(&update.values) {
                        *weight -= size * step + rate * p.weight_decay * *weight;
                    }
                },
            );
            self.done += 1;
            stepped()?;
        }
        Ok(())
    }
}

/// Brings the singular values near one, by Newton-Schulz iterations.
fn orthogonalise(matrix: &mut Rows) {
    let mut x = matrix.view().transpose().to_owned();
    let OptimiserParameters { newton_schulz_steps, newton_schulz: [a, b, c], .. } = Default::default();
    let side = x.nrows();
    let (mut gram, mut factor, mut next) =
        (Mat::<f32>::zeros(side, side), Mat::<f32>::zeros(side, side), x.clone());
    x *= faer::Scale(1.0 / (x.norm_l2() + 1e-20));
    for _ in 0..newton_schulz_steps {
        matmul(&mut gram, Accum::Replace, &x, x.transpose(), 1.0, Par::Seq);
        factor.copy_from(&gram);
        matmul(&mut factor, Accum::Add, &gram, &gram, c / b, Par::Seq);
        (0..side).for_each(|k| factor[(k, k)] += a / b);
        matmul(&mut next, Accum::Replace, &factor, &x, b, Par::Seq);
        std::mem::swap(&mut x, &mut next);
    }
    matrix.view_mut().transpose_mut().copy_from(&x);
}
