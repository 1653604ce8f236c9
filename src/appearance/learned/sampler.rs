//! Training examples for the two levels, and their loss. An example is a case's image, and a shape that is
//! about as wrong as a search's would be.

use rand::RngExt;

use super::level::{ACROSS, ALONG, OUTPUTS, PRESENCE};
use super::sites::Placed;
use super::{COARSE, Example, FINE, Learned, Level};
use crate::align::{Parts, area_fractions};
use crate::appearance::augment::{
    Augmentation, gaussian, noise_image, random_rotation, random_similarity, uniform,
};
use crate::geometry::{Boundary, Filter, Hint, Matrix, Moments, Pose, Vector};
use crate::image::{Image, Sampler};
use crate::model::ShapeModel;
use crate::network::{Network, Random, Rows, Tape, sigmoid};
use crate::parameters::parameters;

parameters! {
    /// How a true shape is perturbed. A draw starts with the size of its error.
    struct PerturbationParameters {
        /// The range of that size's logarithm, in steps, at the coarse and the fine level.
        log_errors: [[f64; 2]; 2] = [[-0.9, 1.4], [-0.5, 0.9]],
        /// The noise with which the modes are observed, as a share of the error.
        mode_noise: f64 = 0.25,
        /// The smooth waves that are added. A model of few cases holds each of them exactly, as it will hold
        /// no new shape.
        waves: usize = 3,
        /// The standard deviation of their frequencies, in radians for each radius.
        wave_frequency: f64 = 2.0,
        /// That of their amplitudes, as a share of the error.
        wave_amplitude: f64 = 0.3,
        /// That of their phases, wide enough to make them uniform.
        wave_phase: f64 = 10.0,
        /// That of the movement by rotation and by scaling at one radius, as a share of the error.
        rotation: f64 = 0.3,
        /// That of the translation along each axis, as a share of the error.
        shift: f64 = 0.36,
        /// The same for each part by itself, where there are many.
        part_shift: f64 = 0.2,
    }
}

parameters! {
    /// The coarse level's negative examples, in which the shape is not on its object.
    struct NegativeParameters {
        /// Their share of all examples.
        share: f64 = 0.2,
        /// The share of them that lie in white noise.
        noise: f64 = 0.15,
        /// The range of the level's step there, in voxels.
        noise_steps: [f64; 2] = [0.2, 2.0],
        /// The share of the rest that lie on one of the detector's hard negatives, if it has any.
        hard: f64 = 0.7,
        /// The range of the others' distance from the object, in radii.
        distances: [f64; 2] = [0.8, 1.8],
        /// The range of their scale.
        scales: [f64; 2] = [0.7, 1.2],
    }
}

parameters! {
    struct LossParameters {
        /// The furthest that a fine site learns to look for its boundary, in steps.
        reach: f64 = 5.0,
        /// The absolute error is rounded to a parabola within this many steps of zero.
        huber_width: f64 = 0.15,
        /// The weight of the loss on the expected error, against that on the offset.
        error_weight: f32 = 0.2,
        /// The gradient of that loss is clipped to this, before it is weighted.
        largest_error_gradient: f32 = 5.0,
        /// With more vertices than this for each site, the sites are evenly spread, and none weighs less than
        /// one.
        sparse_sites: f64 = 2.0,
        /// Otherwise a site weighs its share of the area, where the mean is one, and at least this.
        least_weight: f64 = 0.2,
    }
}

/// Draws training examples for one level.
pub(crate) struct LevelSampler<'a, const D: usize> {
    learned: &'a Learned<D>,
    model: &'a ShapeModel<D>,
    level: usize,
    augmentation: bool,
    moments: Moments<D>,
    parts: Parts,
    /// The root mean square movement of the points along each mode.
    amplitudes: Vec<f64>,
    /// How much each site counts: its share of the area, where the mean is one.
    weights: Vec<f32>,
    noise: Image<f32, D>,
}

impl<'a, const D: usize> LevelSampler<'a, D> {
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
        let LossParameters { sparse_sites, least_weight, .. } = Default::default();
        let least = if points > sparse_sites * count { 1.0 } else { least_weight };
        let weights =
            sites.pick(&area_fractions(mean)).iter().map(|share| (share * count).max(least) as f32).collect();
        Self {
            learned,
            model,
            level,
            augmentation,
            moments: Moments::of(mean),
            parts: Parts::of(mean),
            amplitudes,
            weights,
            noise: noise_image(rng),
        }
    }

    fn level(&self) -> &Level<D> {
        &self.learned.levels[self.level]
    }

    /// The example's shape as a search might have it on reaching this level.
    fn perturbed(&self, example: &Example<D>, rng: &mut Random) -> Boundary<D> {
        let p = PerturbationParameters::default();
        let error = self.level().step * uniform(p.log_errors[self.level], rng).exp();
        let estimate = |(weight, amplitude): (&f64, &f64)| {
            // The posterior mean given a noisy observation, which shrinks small modes towards zero.
            let gain = 1.0 / (1.0 + (p.mode_noise * error / amplitude).powi(2));
            gain * weight + (gain * (1.0 - gain)).sqrt() * gaussian(rng)
        };
        let weights: Vec<f64> = example.state.weights.iter().zip(&self.amplitudes).map(estimate).collect();
        let (mut shape, Moments { centre, radius, .. }) = (self.model.instance(&weights), self.moments);
        for _ in 0..p.waves {
            let [wave, push] = [p.wave_frequency / radius, p.wave_amplitude * error]
                .map(|size| Vector::<D>::from_fn(|_, _| size * gaussian(rng)));
            let phase = p.wave_phase * gaussian(rng);
            shape
                .points
                .iter_mut()
                .for_each(|point| *point += push * f64::from(((wave.dot(point) + phase) as f32).sin()));
        }
        if self.parts.are_many() {
            let shifted = |_| Pose {
                shift: Vector::from_fn(|_, _| p.part_shift * error * gaussian(rng)),
                ..Pose::identity()
            };
            self.parts.apply(&Vec::from_iter((0..self.parts.count()).map(shifted)), &mut shape.points);
        }
        let (angle, shift) =
            (p.rotation * error / radius, Vector::from_fn(|_, _| p.shift * error * gaussian(rng)));
        shape.transformed(
            &Pose::through(random_similarity(angle, angle, rng), &centre, &(centre + shift))
                .then(&example.state.pose),
        )
    }

    /// Runs `network` on a new draw from `example`, and leaves the gradient of the loss on the tape.
    /// `hard_negative` is a pose in which something else in the image looks like the object.
    pub fn training_step(
        &self,
        example: &Example<D>,
        hard_negative: Option<Pose<D>>,
        network: &Network,
        tape: &mut Tape,
        rng: &mut Random,
    ) {
        let (level, Learned { mean, neighbours, .. }) = (self.level(), self.learned);
        let negatives = NegativeParameters::default();
        let (mut shape, absent) =
            (self.perturbed(example, rng), self.level == COARSE && rng.random_bool(negatives.share));
        let augmentation = if self.augmentation {
            Augmentation::new(&example.corresponding, rng)
        } else {
            Augmentation::none()
        };
        let plain = example.volumes[self.level].each_ref().map(Sampler::new);
        let mut samplers = plain.map(|sampler| augmentation.crop_and_pad(sampler));
        if absent && rng.random_bool(negatives.noise) {
            let linear = random_rotation(rng) * uniform(negatives.noise_steps, rng) / level.step;
            shape = mean.transformed(&Pose::through(linear, &self.moments.centre, &self.noise.grid.centre()));
            samplers = [Sampler::new(&self.noise); 2];
        } else if let Some(hard_negative) =
            hard_negative.filter(|_| absent && rng.random_bool(negatives.hard))
        {
            (shape, samplers) =
                (shape.transformed(&example.state.pose.inverse().then(&hard_negative)), plain);
        } else if absent {
            shape = displaced(&shape, rng);
        }
        let (placed, mut axes) = (level.sites.place(mean, neighbours, &shape), augmentation.axes);
        if level.round && self.level == FINE && self.augmentation && rng.random() {
            // The fine level answers only along the normal, so the mirror image is as good an example.
            axes[0].column_mut(1).neg_mut();
        }
        let features = level.describe(&placed, &samplers, axes, tape);
        augmentation.perturb_intensities(features, level.samples(), &placed.points, &self.noise.values, rng);
        self.loss_gradient(network.forward(tape), (!absent).then_some(example), &placed, &axes[0]);
    }

    /// Replaces the outputs with the gradient of the loss. `axes` are those that the cones were laid along.
    fn loss_gradient(
        &self,
        outputs: &mut Rows,
        object: Option<&Example<D>>,
        placed: &Placed<D>,
        axes: &Matrix<D>,
    ) {
        let from_steps = Pose { linear: axes * self.level().step * placed.scale, ..Pose::identity() };
        let (to_steps, mut hint) = (from_steps.inverse(), Hint::default());
        let object = object.map(|example| (example, example.image().grid.to_world.inverse()));
        for (site, row) in outputs.rows_mut().enumerate() {
            let (point, frame, mut gradients) = (&placed.points[site], &placed.frames[site], [0.0; OUTPUTS]);
            let predicted = Vector::<D>::from_fn(|k, _| row[k].into());
            match object {
                Some((example, _)) if self.level == COARSE => {
                    let errors =
                        predicted - to_steps.apply(&frame.tr_mul(&(example.corresponding[site] - point)));
                    (0..D).for_each(|k| gradients[k] = offset_gradient(errors[k]));
                    let along = errors.iter().skip(1).map(|error| error.abs()).sum::<f64>() / (D - 1) as f64;
                    (gradients[ACROSS], gradients[ALONG]) =
                        (error_gradient(row[ACROSS], errors[0]), error_gradient(row[ALONG], along));
                }
                Some((example, to_index)) => {
                    let (normal, step) = (frame.column(0).into(), from_steps.linear[(0, 0)]);
                    let label = self.learned.mean.label(self.level().sites.vertices[site] as usize);
                    if label.is_some_and(|label| example.labels.binary_search(&label).is_err()) {
                        row.fill(0.0);
                        continue;
                    }
                    let error = predicted[0]
                        - crossing(
                            example,
                            point,
                            &normal,
                            LossParameters::default().reach * step,
                            label,
                            &mut hint,
                        ) / step;
                    // Overlap is decided at the voxels' centres, so a prediction near one weighs more.
                    let answer = to_index.apply(&(point + normal * predicted[0] * step));
                    let nearness: f64 =
                        answer.iter().map(|index| 2.0 - 4.0 * (index - index.round()).abs()).product();
                    (gradients[0], gradients[ACROSS]) =
                        (nearness as f32 * offset_gradient(error), error_gradient(row[ACROSS], error));
                }
                None => {}
            }
            if self.level == COARSE {
                gradients[PRESENCE] = sigmoid(row[PRESENCE]) - f32::from(object.is_some());
            }
            row.iter_mut()
                .zip(gradients)
                .for_each(|(output, gradient)| *output = gradient * self.weights[site]);
        }
    }
}

/// The gradient of the Huber loss. It estimates the median offset, which loses the least overlap.
fn offset_gradient(error: f64) -> f32 {
    (error / LossParameters::default().huber_width).clamp(-1.0, 1.0) as f32
}

/// The gradient of a Laplace negative log-likelihood, with respect to the logarithm of the `expected` error.
fn error_gradient(expected: f32, error: f64) -> f32 {
    let LossParameters { error_weight, largest_error_gradient, .. } = Default::default();
    error_weight * (1.0 - error.abs() as f32 * (-expected).exp()).max(-largest_error_gradient)
}

/// The shape somewhere else in the image, and half of the time turned at random.
fn displaced<const D: usize>(shape: &Boundary<D>, rng: &mut Random) -> Boundary<D> {
    let Moments { centre, radius, .. } = Moments::of(shape);
    let NegativeParameters { distances, scales, .. } = Default::default();
    let way = random_rotation::<D>(rng).column(0) * radius * uniform(distances, rng);
    let turn = if rng.random() { random_rotation(rng) } else { Matrix::identity() };
    shape.transformed(&Pose::through(turn * uniform(scales, rng), &centre, &(centre + way)))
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
