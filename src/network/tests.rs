use rand::{RngExt, SeedableRng};

use super::*;

const ROWS: usize = 12;
const FEATURES: usize = 5;

/// Rows in a ring, each linked to those one and two places away.
fn ring_network(rng: &mut Random) -> Network {
    let ring =
        Links((0..ROWS).map(|row| [1, ROWS - 1, 2, ROWS - 2].map(|by| ((row + by) % ROWS) as u32)).collect());
    Network::new(Sizes { features: FEATURES, width: 64, blocks: 2, outputs: 1 }, vec![ring; 2], rng)
}

fn fill(tape: &mut Tape, rng: &mut Random) -> Vec<f32> {
    let features = tape.features(ROWS, FEATURES);
    features.values.fill_with(|| rng.random_range(-1.0..1.0));
    features.values.clone()
}

/// Checks the backward pass from `tape` against differences. The loss is half the sum of the squared `outputs`, which are
/// then their own gradient.
fn assert_gradient<N: Trainable + Clone>(network: &N, tape: &mut N::Tape, outputs: impl Fn(&N) -> Vec<f32>) {
    let mut gradients = network.clone().layers().to_vec();
    network.backward(tape, &mut gradients);
    for (k, Layer(gradient)) in gradients.iter().enumerate() {
        let length = gradient.values.iter().map(|partial| partial * partial).sum::<f32>().sqrt();
        let [ahead, behind] = [1e-3, -1e-3].map(|step| {
            let mut moved = network.clone();
            let weights = moved.layers()[k].0.values.iter_mut().zip(&gradient.values);
            weights.for_each(|(weight, partial)| *weight += step * partial / length);
            outputs(&moved).into_iter().map(|output| 0.5 * f64::from(output).powi(2)).sum::<f64>()
        });
        assert!(((ahead - behind) / 2e-3 / f64::from(length) - 1.0).abs() < 0.01, "layer {k}");
    }
}

#[test]
fn the_gradient_matches_differences_in_every_layer() {
    let (rng, mut tape) = (&mut Random::seed_from_u64(0), Tape::default());
    let mut network = ring_network(rng);
    *network.layers.last_mut().unwrap() = Layer::new(64, 1, 1.0, rng);
    fill(&mut tape, &mut Random::seed_from_u64(1));
    network.forward(&mut tape);
    assert_gradient(&network, &mut tape, |network| {
        let mut tape = Tape::default();
        fill(&mut tape, &mut Random::seed_from_u64(1));
        network.predict(&mut tape).values.clone()
    });
}

/// Voxels along a line at each scale, with random features and two parts near each.
fn line_of_voxels() -> MultiscaleTape {
    let (rng, mut tape) = (&mut Random::seed_from_u64(1), MultiscaleTape::default());
    for (scale, voxels) in tape.voxels.iter_mut().enumerate() {
        let count = 52 >> scale;
        let row_at = Vec::from_iter([u32::MAX].into_iter().chain(0..count as u32).chain([u32::MAX]));
        voxels.taps = Taps::new(&Vec::from_iter(1..=count), &[-1, 0, 1], &row_at);
        voxels.features.resized(count, FEATURES).values.fill_with(|| rng.random_range(-1.0..1.0));
        voxels.parts = (0..2 * count)
            .map(|k| NearPart { part: 1 + (k % 3) as u8, depth: rng.random_range(-1.0..1.0) })
            .collect();
        voxels.ends = (1..=count).map(|row| 2 * row).collect();
        voxels.parents = (0..count as u32).map(|row| row / 2).filter(|_| scale + 1 < SCALES).collect();
    }
    tape
}

#[test]
fn so_does_that_of_the_sparse_convolutions() {
    let rng = &mut Random::seed_from_u64(0);
    let sizes = MultiscaleSizes {
        features: [FEATURES; SCALES],
        widths: [16, 32, 32],
        blocks: [2, 1, 2],
        taps: 3,
        parts: 3,
    };
    let (mut network, mut tape) = (Multiscale::new(&sizes, rng), line_of_voxels());
    let head = network.layers.last_mut().unwrap();
    *head = Layer::new(head.inputs(), head.outputs(), 1.0, rng);
    network.forward(&mut tape, true);
    assert_gradient(&network, &mut tape, |network| {
        let mut tape = line_of_voxels();
        network.forward(&mut tape, false);
        tape.logits
    });
}

#[test]
fn a_row_learns_what_only_its_neighbour_sees() {
    let rng = &mut Random::seed_from_u64(0);
    let mut trainer = Trainer::new(ring_network(rng), 150, 4, 0);
    let wanted = |features: &[f32], row: usize| features[(row + 1) % ROWS * FEATURES];
    trainer
        .run(
            1.0,
            || Ok(()),
            |network, tape, rng| {
                let features = fill(tape, rng);
                network
                    .forward(tape)
                    .values
                    .iter_mut()
                    .enumerate()
                    .for_each(|(row, output)| *output -= wanted(&features, row));
            },
        )
        .unwrap();
    let mut tape = Tape::default();
    let features = fill(&mut tape, rng);
    for (row, output) in trainer.network.predict(&mut tape).values.iter().enumerate() {
        assert!((output - wanted(&features, row)).abs() < 0.1, "row {row}");
    }
}
