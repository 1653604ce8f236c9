//! What the networks are trained on: a case's image, and a shape that is about as wrong as a search's would be.

use rand::RngExt;

use super::level::{ACROSS, ALONG, OUTPUTS, PRESENCE};
use super::sites::Placed;
use super::{COARSE, Example, FINE, Learned, Level};
use crate::align::area_fractions;
use crate::appearance::augment::{Disguise, gaussian, jolt, noise_image, random_turn};
use crate::geometry::{Boundary, Filter, Hint, Matrix, Moments, Pose, Vector};
use crate::image::{Image, Sampler};
use crate::model::ShapeModel;
use crate::network::{Network, Random, Rows, Tape, sigmoid};

/// The furthest that a site learns to look for its boundary, in steps.
const FURTHEST: f64 = 5.0;
/// The share of the coarse level's lessons in which the shape is not on its object.
const ABSENT: f64 = 0.2;

/// Makes up lessons for one level.
pub(crate) struct Lessons<'a, const D: usize> {
    learned: &'a Learned<D>,
    model: &'a ShapeModel<D>,
    level: usize,
    augmentation: bool,
    moments: Moments<D>,
    /// The root mean square movement of the points along each mode.
    amplitudes: Vec<f64>,
    /// How much each site counts: its share of the area, where the mean is one.
    weights: Vec<f32>,
    noise: Image<f32, D>,
}

impl<'a, const D: usize> Lessons<'a, D> {
    pub fn new(
        learned: &'a Learned<D>,
        model: &'a ShapeModel<D>,
        level: usize,
        augmentation: bool,
        rng: &mut Random,
    ) -> Self {
        let (mean, sites) = (model.mean(), &learned.levels[level].sites);
        let (points, count) = (mean.points.len() as f64, sites.vertices.len() as f64);
        let amplitudes = model.basis.row_iter().map(|mode| mode.norm_l2() / points.sqrt()).collect();
        // Sites that are a small share of the vertices are evenly spread.
        let least = if points > 2.0 * count { 1.0 } else { 0.2 };
        let weights =
            sites.pick(&area_fractions(mean)).iter().map(|share| (share * count).max(least) as f32).collect();
        Self {
            learned,
            model,
            level,
            augmentation,
            moments: Moments::of(mean),
            amplitudes,
            weights,
            noise: noise_image(rng),
        }
    }

    fn level(&self) -> &Level<D> {
        &self.learned.levels[self.level]
    }

    /// The example's shape as a search might have it on reaching this level.
    fn mistaken(&self, example: &Example<D>, rng: &mut Random) -> Boundary<D> {
        let blur = self.level().step
            * rng.random_range(if self.level == COARSE { -0.9..1.4f64 } else { -0.5..0.9 }).exp();
        let estimate = |(weight, amplitude): (&f64, &f64)| {
            // The posterior mean from a noisy look: small modes are hardly seen.
            let seen = 1.0 / (1.0 + (0.25 * blur / amplitude).powi(2));
            seen * weight + (seen * (1.0 - seen)).sqrt() * gaussian(rng)
        };
        let weights: Vec<f64> = example.state.weights.iter().zip(&self.amplitudes).map(estimate).collect();
        let (mut shape, Moments { centre, radius, .. }) = (self.model.instance(&weights), self.moments);
        // Smooth waves, since a model of few cases holds each of them exactly, as it will hold no new shape.
        for _ in 0..3 {
            let [wave, push] =
                [2.0 / radius, 0.3 * blur].map(|size| Vector::<D>::from_fn(|_, _| size * gaussian(rng)));
            let phase = 10.0 * gaussian(rng);
            shape
                .points
                .iter_mut()
                .for_each(|p| *p += push * f64::from(((wave.dot(p) + phase) as f32).sin()));
        }
        let (angle, shift) = (0.3 * blur / radius, Vector::from_fn(|_, _| 0.36 * blur * gaussian(rng)));
        shape.transformed(
            &Pose::through(jolt(angle, angle, rng), &centre, &(centre + shift)).then(&example.state.pose),
        )
    }

    /// Runs `network` on a new lesson from `example`, and leaves the gradient of the loss on the tape.
    /// `decoy` is a pose in which something else in the image looks like the object.
    pub fn teach(
        &self,
        example: &Example<D>,
        decoy: Option<Pose<D>>,
        network: &Network,
        tape: &mut Tape,
        rng: &mut Random,
    ) {
        let (level, Learned { mean, neighbours, .. }) = (self.level(), self.learned);
        let (mut shape, absent) =
            (self.mistaken(example, rng), self.level == COARSE && rng.random_bool(ABSENT));
        let disguise =
            if self.augmentation { Disguise::new(&example.corresponding, rng) } else { Disguise::none() };
        let plain = example.volumes[self.level].each_ref().map(Sampler::new);
        let mut samplers = plain.map(|sampler| disguise.surround(sampler));
        if absent && rng.random_bool(0.15) {
            let linear = random_turn(rng) * rng.random_range(0.2..2.0) / level.step;
            shape = mean.transformed(&Pose::through(linear, &self.moments.centre, &self.noise.grid.centre()));
            samplers = [Sampler::new(&self.noise); 2];
        } else if let Some(decoy) = decoy.filter(|_| absent && rng.random_bool(0.7)) {
            (shape, samplers) = (shape.transformed(&example.state.pose.inverse().then(&decoy)), plain);
        } else if absent {
            shape = astray(&shape, rng);
        }
        let (placed, mut axes) = (level.sites.place(mean, neighbours, &shape), disguise.axes);
        if level.round && self.level == FINE && self.augmentation && rng.random() {
            // The fine level answers only along the normal, so the mirror image is as good a lesson.
            axes[0].column_mut(1).neg_mut();
        }
        let features = level.describe(&placed, &samplers, axes, tape);
        disguise.relight(features, level.samples(), &placed.points, &self.noise.values, rng);
        self.grade(network.forward(tape), (!absent).then_some(example), &placed, &axes[0]);
    }

    /// Replaces the outputs with the gradient of the loss. `axes` are those that the cones were laid along.
    fn grade(&self, outputs: &mut Rows, object: Option<&Example<D>>, placed: &Placed<D>, axes: &Matrix<D>) {
        let from_steps = Pose { linear: axes * self.level().step * placed.scale, ..Pose::identity() };
        let (to_steps, mut hint) = (from_steps.inverse(), Hint::default());
        let object = object.map(|example| (example, example.image().grid.to_world.inverse()));
        for (site, row) in outputs.rows_mut().enumerate() {
            let (point, frame, mut slopes) = (&placed.points[site], &placed.frames[site], [0.0; OUTPUTS]);
            let said = Vector::<D>::from_fn(|k, _| row[k].into());
            match object {
                Some((example, _)) if self.level == COARSE => {
                    let errors = said - to_steps.apply(&frame.tr_mul(&(example.corresponding[site] - point)));
                    (0..D).for_each(|k| slopes[k] = offset_slope(errors[k]));
                    let along = errors.iter().skip(1).map(|error| error.abs()).sum::<f64>() / (D - 1) as f64;
                    (slopes[ACROSS], slopes[ALONG]) =
                        (error_slope(row[ACROSS], errors[0]), error_slope(row[ALONG], along));
                }
                Some((example, to_index)) => {
                    let (normal, step) = (frame.column(0).into(), from_steps.linear[(0, 0)]);
                    let label = self.learned.mean.label(self.level().sites.vertices[site] as usize);
                    let error =
                        said[0] - crossing(example, point, &normal, FURTHEST * step, label, &mut hint) / step;
                    // Overlap is decided at the voxels' centres, so an answer counts the more the nearer it is to one.
                    let answer = to_index.apply(&(point + normal * said[0] * step));
                    let nearness: f64 =
                        answer.iter().map(|index| 2.0 - 4.0 * (index - index.round()).abs()).product();
                    (slopes[0], slopes[ACROSS]) =
                        (nearness as f32 * offset_slope(error), error_slope(row[ACROSS], error));
                }
                None => {}
            }
            if self.level == COARSE {
                slopes[PRESENCE] = sigmoid(row[PRESENCE]) - f32::from(object.is_some());
            }
            row.iter_mut().zip(slopes).for_each(|(output, slope)| *output = slope * self.weights[site]);
        }
    }
}

/// Of the absolute error, rounded near zero. The median offset is the one that loses the least overlap.
fn offset_slope(error: f64) -> f32 {
    (error / 0.15).clamp(-1.0, 1.0) as f32
}

/// Of a Laplace likelihood, by the logarithm of the expected error.
fn error_slope(expected: f32, error: f64) -> f32 {
    0.2 * (1.0 - error.abs() as f32 * (-expected).exp()).max(-5.0)
}

/// The shape somewhere else in the image, and half of the time turned at random.
fn astray<const D: usize>(shape: &Boundary<D>, rng: &mut Random) -> Boundary<D> {
    let Moments { centre, radius, .. } = Moments::of(shape);
    let way = random_turn::<D>(rng).column(0) * radius * rng.random_range(0.8..1.8);
    let turn = if rng.random() { random_turn(rng) } else { Matrix::identity() };
    shape.transformed(&Pose::through(turn * rng.random_range(0.7..1.2), &centre, &(centre + way)))
}

/// How far along `normal` the true boundary lies; where the line misses it, how far its nearest place does.
fn crossing<const D: usize>(
    example: &Example<D>,
    point: &Vector<D>,
    normal: &Vector<D>,
    reach: f64,
    label: Option<i64>,
    hint: &mut Hint,
) -> f64 {
    example.truth.cast(point, normal, reach, label).unwrap_or_else(|| {
        let place =
            example.truth.nearest_where(point, &Filter { facing: *normal, least_cosine: 0.0, label }, *hint);
        *hint = place.hint;
        (place.point - point).dot(normal).clamp(-reach, reach)
    })
}
