//! A residual convolutional network over sparse voxels at three scales, each of which feeds the next finer one. It scores
//! the parts that lie near each voxel, so its cost hardly grows with their number.

use fearless_simd::{Level, dispatch};
use rand::Rng;

use super::convolution::{LANES, Taps};
use super::layer::add;
use super::{InitialisationParameters, Layer, Rows, Trainable};

/// The voxels of each scale are twice as wide as those of the one before.
pub(crate) const SCALES: usize = 3;
/// The functions of a part's distance that have a row of weights each.
const BASIS: usize = 2;

/// A part that a voxel may belong to.
#[derive(Clone, Copy)]
pub(crate) struct NearPart {
    /// Counted from one.
    pub part: u8,
    /// The signed distance to its boundary: from -1 far outside to 1 deep inside.
    pub depth: f32,
}

impl NearPart {
    /// The weights of its rows in the embedding: a wide ramp and a steep one, both zero far outside.
    #[inline(always)]
    fn ramps(self) -> [f32; BASIS] {
        [0.5 + 0.5 * self.depth, 0.5 + 0.5 * (4.0 * self.depth).clamp(-1.0, 1.0)]
    }

    /// The same in the head.
    #[inline(always)]
    fn gates(self) -> [f32; BASIS] {
        [1.0, (2.0 * self.depth).clamp(-1.0, 1.0)]
    }

    /// Its rows in a table, with their `weights`: those that all parts share, and its own.
    #[inline(always)]
    fn rows(self, [a, b]: [f32; BASIS]) -> [(usize, f32); 2 * BASIS] {
        let own = BASIS * usize::from(self.part);
        [(0, a), (1, b), (own, a), (own + 1, b)]
    }
}

/// The voxels of one scale.
#[derive(Default)]
pub(crate) struct Voxels {
    pub features: Rows,
    /// The parts near each voxel in turn, and where each voxel's end.
    pub parts: Vec<NearPart>,
    pub ends: Vec<usize>,
    pub taps: Taps,
    /// Each one's row at the next scale.
    pub parents: Vec<u32>,
}

impl Voxels {
    /// The places in `parts` of each voxel's own.
    pub fn ranges(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        std::iter::once(&0).chain(&self.ends).zip(&self.ends).map(|(&start, &end)| start..end)
    }
}

/// The sizes of a [`Multiscale`] network. Arrays begin with the finest scale.
#[derive(Clone, Copy)]
pub(crate) struct MultiscaleSizes {
    pub features: [usize; SCALES],
    pub widths: [usize; SCALES],
    /// The convolutions.
    pub blocks: [usize; SCALES],
    pub taps: usize,
    pub parts: usize,
}

impl MultiscaleSizes {
    /// The inputs and outputs of each layer. For each scale: the layer that reads the features, the parts' embedding,
    /// the layer that passes the result on, and the convolutions. The head's table is last.
    fn layers(&self) -> Vec<[usize; 2]> {
        let table = BASIS * (self.parts + 1) - 1;
        let hidden = 2 * self.widths[0];
        let of_scale = |scale: usize| {
            let (width, next) =
                (self.widths[scale], scale.checked_sub(1).map_or(hidden, |finer| self.widths[finer]));
            let convolutions = std::iter::repeat_n([self.taps * width, width], self.blocks[scale]);
            [[self.features[scale], width], [table, width], [width, next]].into_iter().chain(convolutions)
        };
        (0..SCALES).flat_map(of_scale).chain([[table, hidden]]).collect()
    }
}

/// The layers of a scale that come before its convolutions.
const POINTWISE: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Multiscale {
    pub layers: Vec<Layer>,
    pub blocks: [usize; SCALES],
}

/// The input and the activations of a forward pass.
#[derive(Default)]
pub(crate) struct MultiscaleTape {
    pub voxels: [Voxels; SCALES],
    /// For each scale, what each convolution read, and then the last state.
    states: [Vec<Rows>; SCALES],
    /// What a scale passes on. The finest one's is the head's hidden layer.
    passed: Rows,
    /// One for each of the finest scale's `parts`, against the background's zero.
    pub logits: Vec<f32>,
}

impl Multiscale {
    pub fn new(sizes: &MultiscaleSizes, rng: &mut impl Rng) -> Self {
        let (shapes, residual_gain) = (sizes.layers(), InitialisationParameters::default().residual_gain);
        let mut network = Self { layers: Vec::new(), blocks: sizes.blocks };
        let gains = (0..SCALES).flat_map(|scale| {
            [1.0; POINTWISE].into_iter().chain(vec![2.0 * residual_gain; sizes.blocks[scale]])
        });
        for ([inputs, outputs], gain) in shapes.into_iter().zip(gains.chain([0.0])) {
            network.layers.push(Layer::new(inputs, outputs, gain, rng));
        }
        network
    }

    /// Whether the layers fit each other, and these features, taps and parts.
    pub fn fits(&self, features: [usize; SCALES], taps: usize, parts: usize) -> bool {
        if self.blocks.iter().any(|&blocks| blocks > self.layers.len())
            || self.layers.len() != self.first(SCALES) + 1
        {
            return false;
        }
        let widths = std::array::from_fn(|scale| self.layers[self.first(scale)].outputs());
        let shapes = MultiscaleSizes { features, widths, blocks: self.blocks, taps, parts }.layers();
        widths.iter().all(|width| width % LANES == 0)
            && self.layers.iter().map(|layer| [layer.inputs(), layer.outputs()]).eq(shapes)
    }

    /// The place of a scale's first layer.
    fn first(&self, scale: usize) -> usize {
        self.blocks[..scale].iter().map(|blocks| POINTWISE + blocks).sum()
    }

    /// Fills the tape's logits from its voxels. To train, keep the activations, and replace the logits with the
    /// gradient of the loss.
    pub fn forward(&self, tape: &mut MultiscaleTape, keeps_activations: bool) {
        let MultiscaleTape { voxels, states, passed, logits } = tape;
        for scale in (0..SCALES).rev() {
            let (voxels, blocks) = (&voxels[scale], self.blocks[scale]);
            let [reader, embedding, passer, convolutions @ ..] = &self.layers[self.first(scale)..] else {
                unreachable!()
            };
            states[scale].resize_with(1 + if keeps_activations { blocks } else { 1 }, Rows::default);
            let (state, inputs) = states[scale].split_last_mut().expect("there is a state");
            reader.apply(&voxels.features, None, state.resized(voxels.ends.len(), reader.outputs()));
            dispatch!(Level::new(), _ => for (row, range) in state.rows_mut().zip(voxels.ranges()) {
                for near in &voxels.parts[range] {
                    for (at, weight) in near.rows(near.ramps()) {
                        add_scaled(row, embedding.0.row(at), weight);
                    }
                }
            });
            state
                .rows_mut()
                .zip(&voxels.parents)
                .for_each(|(row, &parent)| add(row, passed.row(parent as usize)));
            for (block, convolution) in convolutions[..blocks].iter().enumerate() {
                let input = &mut inputs[if keeps_activations { block } else { 0 }];
                input.values.clear();
                input.values.extend(state.values.iter().map(|value| value.max(0.0)));
                convolution.convolve(input.resized(state.count() + 1, state.width), &voxels.taps, state);
            }
            passer.apply(state, None, passed.resized(state.count(), passer.outputs()));
        }
        passed.values.iter_mut().for_each(|value| *value = value.max(0.0));
        let head = &self.layers[self.layers.len() - 1].0;
        logits.clear();
        dispatch!(Level::new(), _ => for (hidden, range) in passed.rows().zip(voxels[0].ranges()) {
            let shared = [dot(hidden, head.row(0)), dot(hidden, head.row(1))];
            for near in &voxels[0].parts[range] {
                let [.., (first, a), (second, b)] = near.rows(near.gates());
                logits.push(a * (shared[0] + dot(hidden, head.row(first))) + b * (shared[1] + dot(hidden, head.row(second))));
            }
        });
    }
}

impl Trainable for Multiscale {
    type Tape = MultiscaleTape;

    fn layers(&mut self) -> &mut [Layer] {
        &mut self.layers
    }

    fn backward(&self, tape: &mut MultiscaleTape, gradients: &mut [Layer]) {
        let MultiscaleTape { voxels, states, passed: hidden, logits } = tape;
        let (head, head_gradient) =
            (&self.layers[self.layers.len() - 1].0, &mut gradients[self.layers.len() - 1].0);
        let [mut passed, mut state, mut input] = <[Rows; 3]>::default();
        head_gradient.values.fill(0.0);
        passed.resized(hidden.count(), hidden.width);
        dispatch!(Level::new(), _ => for ((row, hidden), range) in passed.rows_mut().zip(hidden.rows()).zip(voxels[0].ranges()) {
            for (near, partial) in voxels[0].parts[range.clone()].iter().zip(&logits[range]) {
                for (at, weight) in near.rows(near.gates()) {
                    add_scaled(row, head.row(at), weight * partial);
                    add_scaled(head_gradient.row_mut(at), hidden, weight * partial);
                }
            }
            for (partial, &value) in row.iter_mut().zip(hidden) {
                *partial = if value > 0.0 { *partial } else { 0.0 };
            }
        });
        for scale in 0..SCALES {
            let (own, first, blocks) = (&voxels[scale], self.first(scale), self.blocks[scale]);
            let [reader, embedding, passer, convolutions @ ..] = &mut gradients[first..] else {
                unreachable!()
            };
            passer.set_gradient(&states[scale][blocks], &passed);
            self.layers[first + 2].backward(&passed, &mut state);
            let (count, width) = (state.count(), state.width);
            state.resized(count + 1, width).row_mut(count).fill(0.0);
            for block in (0..blocks).rev() {
                convolutions[block].set_convolution_gradient(&states[scale][block], &own.taps, &state);
                input.resized(count, width).values.fill(0.0);
                self.layers[first + POINTWISE + block].convolve_backward(&state, &own.taps, &mut input);
                for ((sum, partial), &value) in
                    state.values.iter_mut().zip(&input.values).zip(&states[scale][block].values)
                {
                    *sum += if value > 0.0 { *partial } else { 0.0 };
                }
            }
            reader.set_gradient(&own.features, state.resized(count, width));
            embedding.0.values.fill(0.0);
            dispatch!(Level::new(), _ => for (row, range) in state.rows().zip(own.ranges()) {
                for near in &own.parts[range] {
                    for (at, weight) in near.rows(near.ramps()) {
                        add_scaled(embedding.0.row_mut(at), row, weight);
                    }
                }
            });
            passed
                .resized(voxels.get(scale + 1).map_or(0, |coarser| coarser.ends.len()), width)
                .values
                .fill(0.0);
            state
                .rows()
                .zip(&own.parents)
                .for_each(|(row, &parent)| add(passed.row_mut(parent as usize), row));
        }
    }
}

#[inline(always)]
fn add_scaled(sums: &mut [f32], values: &[f32], factor: f32) {
    for (sums, values) in sums.as_chunks_mut::<LANES>().0.iter_mut().zip(values.as_chunks::<LANES>().0) {
        for lane in 0..LANES {
            sums[lane] += factor * values[lane];
        }
    }
}

#[inline(always)]
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let mut sums = [0.0; LANES];
    for (a, b) in a.as_chunks::<LANES>().0.iter().zip(b.as_chunks::<LANES>().0) {
        for lane in 0..LANES {
            sums[lane] += a[lane] * b[lane];
        }
    }
    for half in [8, 4, 2, 1] {
        for lane in 0..half {
            sums[lane] += sums[lane + half];
        }
    }
    sums[0]
}
