//! A dense layer, and the matrices that it works on.

use std::slice::{ChunksExact, ChunksExactMut};

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

/// A matrix, row after row.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Rows {
    pub width: usize,
    pub values: Vec<f32>,
}

impl Rows {
    /// Takes on a size. The values are then arbitrary.
    pub fn resized(&mut self, count: usize, width: usize) -> &mut Self {
        self.width = width;
        self.values.resize(count * width, 0.0);
        self
    }

    pub fn count(&self) -> usize {
        self.values.len() / self.width
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[f32] {
        &self.values[row * self.width..][..self.width]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [f32] {
        &mut self.values[row * self.width..][..self.width]
    }

    pub fn rows(&self) -> ChunksExact<'_, f32> {
        self.values.chunks_exact(self.width)
    }

    pub fn rows_mut(&mut self) -> ChunksExactMut<'_, f32> {
        self.values.chunks_exact_mut(self.width)
    }

    pub(super) fn view(&self) -> MatRef<'_, f32> {
        MatRef::from_row_major_slice(&self.values, self.count(), self.width)
    }

    pub(super) fn view_mut(&mut self) -> MatMut<'_, f32> {
        let count = self.count();
        MatMut::from_row_major_slice_mut(&mut self.values, count, self.width)
    }
}

/// An affine map: a row of weights for each input, and then the biases.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Layer(pub Rows);

impl Layer {
    pub(super) fn new(inputs: usize, outputs: usize, gain: f32, rng: &mut impl Rng) -> Self {
        let weight = |_| gain * rng.sample::<f32, _>(StandardNormal) / (inputs as f32).sqrt();
        Self(Rows { width: outputs, values: (0..(inputs + 1) * outputs).map(weight).collect() })
    }

    pub fn inputs(&self) -> usize {
        self.0.count() - 1
    }

    pub fn outputs(&self) -> usize {
        self.0.width
    }

    fn weights(&self) -> MatRef<'_, f32> {
        self.0.view().subrows(0, self.inputs())
    }

    /// Fills the first columns of `output` with the map of `input`, plus `base` if there is a skip connection.
    pub(super) fn apply(&self, input: &Rows, base: Option<&Rows>, output: &mut Rows) {
        let biases = &self.0.values[self.inputs() * self.outputs()..];
        match base {
            None => output.rows_mut().for_each(|row| row[..biases.len()].copy_from_slice(biases)),
            Some(base) => output.rows_mut().zip(base.rows()).for_each(|(row, base)| {
                row.iter_mut().zip(base).zip(biases).for_each(|((value, base), bias)| *value = base + bias);
            }),
        }
        product(output.view_mut().subcols_mut(0, biases.len()), Accum::Add, input.view(), self.weights());
    }

    /// The backward pass: the gradient of the inputs, from that of the outputs.
    pub(super) fn backward(&self, gradient: &Rows, input: &mut Rows) {
        let input = input.resized(gradient.count(), self.inputs()).view_mut();
        // The kernels are fastest when the weights run the same way as the result.
        let weights = self.weights().to_owned();
        product(input, Accum::Replace, gradient.view(), weights.transpose());
    }

    /// Stores here the gradient of a layer's weights, from its `input` and the gradient of its outputs.
    pub(super) fn set_gradient(&mut self, input: &Rows, gradient: &Rows) {
        let weights = self.0.view_mut().subrows_mut(0, input.width);
        product(weights, Accum::Replace, input.view().transpose(), gradient.view());
        let biases = &mut self.0.values[input.width * gradient.width..];
        biases.fill(0.0);
        gradient.rows().for_each(|row| add(biases, row));
    }
}

/// On one thread: the work is shared out by whole examples.
pub(super) fn product(result: MatMut<f32>, mode: Accum, left: MatRef<f32>, right: MatRef<f32>) {
    matmul(result.transpose_mut(), mode, right.transpose(), left.transpose(), 1.0, Par::Seq);
}

#[inline(always)]
pub(super) fn add(sums: &mut [f32], values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}
