//! Small networks, and their training. The one in this file is residual, over rows of features. Linked rows pass
//! messages to each other, which makes it a graph convolution over a surface.

mod context;
mod convolution;
mod layer;
mod multiscale;
mod trainer;

use rand::Rng;

pub(crate) use self::context::{LINKS, Links};
pub(crate) use self::convolution::Taps;
pub(crate) use self::layer::{Layer, Rows};
pub(crate) use self::multiscale::{Multiscale, MultiscaleSizes, MultiscaleTape, NearPart, SCALES, Voxels};
pub(crate) use self::trainer::{Random, Trainable, Trainer};
use crate::parameters::parameters;

parameters! {
    struct InitialisationParameters {
        /// The scale of the initial weights that end a residual block, so that each block starts near the
        /// identity.
        residual_gain: f32 = 0.2,
    }
}

/// Stages of two layers, each of which adds to a row's state, and a linear head.
///
/// The first stage reads the features. Each later one reads the state, and then the context that its links bring.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Network {
    /// Two for each stage, and then the head.
    pub layers: Vec<Layer>,
    /// For each stage but the first; or none at all, and then rows are independent.
    pub links: Vec<Links>,
}

/// The sizes of a [`Network`].
#[derive(Clone, Copy)]
pub(crate) struct Sizes {
    pub features: usize,
    /// Of the state, and of each hidden layer.
    pub width: usize,
    /// The stages after the first.
    pub blocks: usize,
    pub outputs: usize,
}

/// The activations of a forward pass. They are kept for the backward pass, and their buffers are reused.
#[derive(Default)]
pub(crate) struct Tape {
    /// What each layer read, and then the outputs.
    values: Vec<Rows>,
    /// The gradients of the backward pass.
    scratch: [Rows; 3],
}

impl Tape {
    /// The features of the next pass, to be filled.
    pub fn features(&mut self, rows: usize, width: usize) -> &mut Rows {
        self.values.resize_with(self.values.len().max(1), Rows::default);
        self.values[0].resized(rows, width)
    }
}

impl Network {
    pub fn new(sizes: Sizes, links: Vec<Links>, rng: &mut impl Rng) -> Self {
        let Sizes { features, width: state, blocks, outputs } = sizes;
        let InitialisationParameters { residual_gain } = Default::default();
        let context = if links.is_empty() { 0 } else { context::WIDTH };
        let mut layers = vec![Layer::new(features, state, 1.0, rng), Layer::new(state, state, 1.0, rng)];
        for _ in 0..blocks {
            layers.extend([
                Layer::new(state + context, state, 1.0, rng),
                Layer::new(state, state, residual_gain, rng),
            ]);
        }
        layers.push(Layer::new(state, outputs, 0.0, rng));
        Self { layers, links }
    }

    /// Whether the layers fit each other, these features and outputs, and this many linked rows.
    pub fn fits(&self, features: usize, outputs: usize, rows: usize) -> bool {
        let Some((head, stages)) = self.layers.split_last() else { return false };
        let (state, context) = (head.inputs(), if self.links.is_empty() { 0 } else { context::WIDTH });
        let stage_fits = |(k, pair): (usize, &[Layer])| {
            matches!(pair, [hidden, out] if hidden.inputs() == if k == 0 { features } else { state + context }
                && (out.inputs(), out.outputs()) == (hidden.outputs(), state))
        };
        let links_fit = self.links.is_empty()
            || (self.links.len() + 1 == stages.len() / 2
                && state >= context
                && self.links.iter().all(|links| links.fits(rows)));
        !stages.is_empty()
            && stages.chunks(2).enumerate().all(stage_fits)
            && head.outputs() == outputs
            && links_fit
    }

    /// Runs one stage from `input` to `next`.
    fn stage(&self, stage: usize, input: &Rows, hidden: &mut Rows, next: &mut Rows) {
        let [first, second, following, ..] = &self.layers[2 * stage..] else { unreachable!() };
        first.apply(input, None, hidden.resized(input.count(), first.outputs()));
        hidden.values.iter_mut().for_each(|value| *value = if *value > 0.0 { *value } else { 0.0 });
        second.apply(hidden, (stage > 0).then_some(input), next.resized(input.count(), following.inputs()));
        self.links.get(stage).inspect(|links| links.gather(next));
    }

    fn head<'a>(&self, state: &Rows, outputs: &'a mut Rows) -> &'a mut Rows {
        let head = &self.layers[self.layers.len() - 1];
        head.apply(state, None, outputs.resized(state.count(), head.outputs()));
        outputs
    }

    /// The outputs for the features on the tape, which it overwrites.
    pub fn predict<'a>(&self, tape: &'a mut Tape) -> &'a Rows {
        tape.values.resize_with(tape.values.len().max(3), Rows::default);
        let [input, hidden, next, ..] = &mut tape.values[..] else { unreachable!() };
        for stage in 0..self.layers.len() / 2 {
            self.stage(stage, input, hidden, next);
            std::mem::swap(input, next);
        }
        self.head(input, hidden)
    }

    /// The same, keeping every activation. To train, replace the outputs with the gradient of the loss.
    pub fn forward<'a>(&self, tape: &'a mut Tape) -> &'a mut Rows {
        tape.values.resize_with(self.layers.len() + 1, Rows::default);
        for stage in 0..self.layers.len() / 2 {
            let [input, hidden, next, ..] = &mut tape.values[2 * stage..] else { unreachable!() };
            self.stage(stage, input, hidden, next);
        }
        let [.., state, outputs] = &mut tape.values[..] else { unreachable!() };
        self.head(state, outputs)
    }
}

impl Trainable for Network {
    type Tape = Tape;

    fn layers(&mut self) -> &mut [Layer] {
        &mut self.layers
    }

    fn backward(&self, tape: &mut Tape, gradients: &mut [Layer]) {
        let [state, hidden, input] = &mut tape.scratch;
        let head = self.layers.len() - 1;
        gradients[head].set_gradient(&tape.values[head], &tape.values[head + 1]);
        self.layers[head].backward(&tape.values[head + 1], state);
        for k in (0..head).step_by(2).rev() {
            gradients[k + 1].set_gradient(&tape.values[k + 1], state);
            self.layers[k + 1].backward(state, hidden);
            for (partial, value) in hidden.values.iter_mut().zip(&tape.values[k + 1].values) {
                *partial = if *value > 0.0 { *partial } else { 0.0 };
            }
            gradients[k].set_gradient(&tape.values[k], hidden);
            if k > 0 {
                self.layers[k].backward(hidden, input);
                state.rows_mut().zip(input.rows()).for_each(|(sum, row)| layer::add(sum, row));
                self.links.get(k / 2 - 1).inspect(|links| links.scatter(input, state));
            }
        }
    }
}

/// The probability that a logit stands for.
pub(crate) fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + (-logit).exp())
}

#[cfg(test)]
mod tests;
