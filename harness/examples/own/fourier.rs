//! A representation of our own: elliptic Fourier descriptors.

use std::f64::consts::TAU;

use shapefit::Result;
use shapefit::align::Aligner;
use shapefit::geometry::{Alignment, Boundary, Vector};
use shapefit::training::{Cases, Encoding, Plan, Representation};

const HARMONICS: usize = 16;
/// Points at equal steps along an outline, from which the series is computed.
const SAMPLES: usize = 256;

/// An outline as a Fourier series in its arc length, for x and for y.
pub struct Fourier {
    aligner: Aligner<2>,
    alignment: Alignment,
    layout: Boundary<2>,
}

impl Fourier {
    /// All that is learned here, the frame to align to, comes from the training fold.
    pub fn learn(cases: &dyn Cases<2>, plan: &Plan) -> Result<Self> {
        let mut template = cases.shape(0)?.into_owned();
        let centre = template.points.iter().sum::<Vector<2>>() / template.points.len() as f64;
        template.points.iter_mut().for_each(|point| *point -= centre);
        let layout = Boundary::outline(vec![Vector::zeros(); plan.points]);
        Ok(Self { aligner: Aligner::new(template, plan.alignment), alignment: plan.alignment, layout })
    }
}

impl Representation<2> for Fourier {
    fn layout(&self) -> &Boundary<2> {
        &self.layout
    }

    fn alignment(&self) -> Alignment {
        self.alignment
    }

    fn encode(&self, shape: &Boundary<2>) -> Result<Encoding<2>> {
        let pose = self.aligner.align(shape);
        let mut samples = walk(&shape.transformed(&pose.inverse()));
        // Every series starts where the aligned outline crosses the x axis.
        let heading = |k: usize| samples[k].y.atan2(samples[k].x).abs();
        let start = (0..SAMPLES).min_by(|&a, &b| heading(a).total_cmp(&heading(b))).unwrap_or(0);
        samples.rotate_left(start);

        let mut features = vec![0.0; 2 * (2 * HARMONICS + 1)];
        for (k, sample) in samples.iter().enumerate() {
            for (pair, wave) in features.chunks_exact_mut(2).zip(waves(k, SAMPLES)) {
                pair[0] += sample.x * wave / SAMPLES as f64;
                pair[1] += sample.y * wave / SAMPLES as f64;
            }
        }
        Ok(Encoding { pose, features, missed_rays: 0 })
    }

    fn decode(&self, features: &[f64]) -> Vec<Vector<2>> {
        let (count, pairs) = (self.layout.points.len(), features.as_chunks::<2>().0);
        let point =
            |k| pairs.iter().zip(waves(k, count)).map(|(pair, wave)| Vector::from(*pair) * wave).sum();
        (0..count).map(point).collect()
    }
}

/// The orthonormal Fourier basis, at the `step`th of `steps` places around the outline.
fn waves(step: usize, steps: usize) -> impl Iterator<Item = f64> {
    let angles = (1..=HARMONICS).map(move |harmonic| TAU * (harmonic * step) as f64 / steps as f64);
    std::iter::once(1.0).chain(angles.flat_map(|angle| [angle.cos(), angle.sin()].map(|w| w * 2f64.sqrt())))
}

/// Equal steps along an outline whose segments are listed in order.
fn walk(outline: &Boundary<2>) -> Vec<Vector<2>> {
    let step = outline.area() / SAMPLES as f64;
    let (mut samples, mut walked) = (Vec::new(), 0.0);
    for [from, to] in outline.cells.iter().map(|cell| outline.corners(cell)) {
        let length = (to - from).norm();
        while samples.len() < SAMPLES && samples.len() as f64 * step < walked + length {
            samples.push(from.lerp(&to, (samples.len() as f64 * step - walked) / length));
        }
        walked += length;
    }
    samples
}
