//! The detector's training examples and its loss: windows near the object, and hard negatives elsewhere.

use nalgebra::{Rotation3, UnitQuaternion};
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::{Detector, OUTPUTS, ROTATION, SCALE, SCORE};
use crate::appearance::{Augmentation, jigsaw, noise_image, random_rotation, random_similarity, uniform};
use crate::geometry::{Boundary, Bvh, Hint, Moments, Pose, Vector, resize_matrix};
use crate::image::{Image, Sampler};
use crate::network::{Network, Random, Tape, sigmoid};
use crate::parameters::parameters;

parameters! {
    /// The windows on the object.
    struct PositiveParameters<const D: usize> {
        /// In one example.
        count: usize = 32,
        /// The range of the factor on the three that follow.
        jitter: [f64; 2] = [0.3, 1.0],
        /// The largest shift along each axis, in strides of the scan.
        shift: f64 = 0.75,
        /// The standard deviation of the rotation, in radians.
        angle: f64 = if D == 2 { 0.4 } else { 0.22 },
        /// That of the logarithm of the scale.
        log_scale: f64 = 0.17,
        /// The share of a round object's windows that are rotated at random.
        spin: f64 = 0.3,
        /// The weight of the loss on the pose, against that on the score.
        pose_weight: f32 = 0.3,
        /// That loss is the absolute error, rounded to a parabola within this of zero.
        huber_width: f32 = 0.05,
    }
}

parameters! {
    /// The windows off the object. Distances combine position, in radii, with the logarithm of scale.
    struct NegativeParameters<const D: usize> {
        /// In one example: those that score highest among the drawn.
        count: usize = 32,
        /// The windows that are drawn, the hard negatives first.
        drawn: usize = 128,
        /// A drawn window is at least this far from the object.
        least_distance: f64 = 0.55,
        /// The standard deviation of its rotation and of the logarithm of its scale.
        jitter: f64 = 0.1,
        /// The share that are rotated or mirrored at random, and so show tissue as no training image does.
        rotated: f64 = 0.3,
        /// The share that are drawn near the object.
        nearby: f64 = 0.2,
        /// How near, in radii.
        nearby_reach: f64 = 1.5,
        /// A rotated window is a negative even on the object, if its shape is further from the truth than the
        /// first times the right window's, plus the second in radii.
        misfit: [f64; 2] = [1.5, 0.05],
        /// The places on the mean shape by which that is measured.
        misfit_samples: usize = 48,
        /// The radii of image that are kept around the object. Only a very small object in a very large scan
        /// meets this bound on the memory.
        context: f64 = if D == 2 { 40.0 } else { 5.0 },
    }
}

parameters! {
    /// Hard negative mining.
    struct MiningParameters {
        /// About so many windows are scanned in one round.
        windows: usize = 100_000,
        /// In at most so many images.
        most_images: usize = 50,
        /// The best detections in each that are looked at.
        detections: usize = 8,
        /// One that is this far from the object is a hard negative.
        least_distance: f64 = 0.7,
    }
}

parameters! {
    /// The examples that have no object at all.
    struct BackgroundParameters {
        /// The share of all examples that are white noise.
        noise: f64 = 0.05,
        /// The range of the logarithm of the windows' radius there, in voxels.
        noise_log_radii: [f64; 2] = [0.0, 2.0],
        /// The share of the others that are the image in shuffled blocks. A few images hold too few
        /// lookalikes of their own: that first showed on test images, and the share was then set on training
        /// ones.
        jigsaws: f64 = 0.2,
        /// The range of the radii around the object that the blocks come from.
        jigsaw_reach: [f64; 2] = [2.5, 6.0],
        /// The range of a block's side, in radii.
        jigsaw_sides: [f64; 2] = [0.5, 1.2],
        /// A jigsaw has this many times the usual number of drawn windows.
        jigsaw_windows: usize = 3,
        /// The part of each axis in which the windows are centred.
        centres: [f64; 2] = [0.2, 0.8],
        /// The standard deviations of their rotation and of the logarithm of their scale.
        jitter: [f64; 2] = [0.2, 0.15],
    }
}

/// A training image, reduced for each of the detector's radii, and the window that holds its object.
pub(in crate::segment) struct DetectorExample<const D: usize> {
    volumes: Vec<Image<f32, D>>,
    window: Pose<D>,
    /// The windows off the object that scored highest when the image was last scanned.
    pub hard_negatives: Vec<Pose<D>>,
}

impl<const D: usize> DetectorExample<D> {
    pub fn new(detector: &Detector<D>, image: &Image<f32, D>, window: Pose<D>) -> Self {
        let reach = NegativeParameters::<D>::default().context * detector.radii[0] + window.scale();
        let volumes = detector.volumes(image).into_iter();
        Self {
            volumes: volumes.map(|volume| volume.near(&[window.shift], reach).unwrap_or(volume)).collect(),
            window,
            hard_negatives: Vec::new(),
        }
    }

    /// The same image under `flip`, where the object has another `window`.
    pub fn flipped(&self, flip: &Pose<D>, window: Pose<D>) -> Self {
        Self {
            volumes: self.volumes.iter().map(|volume| volume.clone().transformed(flip)).collect(),
            window,
            hard_negatives: Vec::new(),
        }
    }

    /// The finest of its images, and the object's window.
    pub fn view(&self) -> (&Image<f32, D>, Pose<D>) {
        (&self.volumes[0], self.window)
    }

    pub fn bytes(&self) -> usize {
        self.volumes.iter().map(|volume| size_of_val(&volume.values[..])).sum()
    }

    /// Whether a window is further than `radii` from the object's, in place and size together. Distances in place count
    /// more by a detector's `precision`.
    fn misses(&self, window: &Pose<D>, radii: f64, precision: f64) -> bool {
        let (radius, other) = (self.window.scale(), window.scale());
        ((window.shift - self.window.shift).norm() / (precision * radius)).hypot((other / radius).ln())
            > radii
    }
}

/// Scans a random few of `cases` for what `detector` mistakes for the object.
pub(in crate::segment) fn mine_hard_negatives<const D: usize>(
    detector: &Detector<D>,
    detector_examples: &mut [DetectorExample<D>],
    cases: &[usize],
    rng: &mut Random,
) {
    let (p, stride) = (MiningParameters::default(), detector.stride());
    let windows = detector_examples[cases[0]].volumes[0].grid.lattice(stride * detector.radii[0]).count()
        * detector.rotations.len();
    for &case in cases.sample(rng, (p.windows / windows).clamp(1, p.most_images)) {
        let example = &mut detector_examples[case];
        let found = detector
            .scan(&example.volumes, p.detections, &|_| 0.0)
            .into_iter()
            .map(|candidate| candidate.window);
        example.hard_negatives =
            found.filter(|window| example.misses(window, p.least_distance, detector.precision)).collect();
    }
}

/// Draws the detector's training examples.
pub(in crate::segment) struct WindowSampler<'a, const D: usize> {
    detector: &'a Detector<D>,
    /// A few places on the mean shape, in the stencil's frame.
    outline: Vec<Vector<D>>,
    /// The share of the windows that are rotated at random, since a round object may lie at any angle.
    spin: f64,
    augmentation: bool,
    noise: Image<f32, D>,
}

impl<'a, const D: usize> WindowSampler<'a, D> {
    pub fn new(
        detector: &'a Detector<D>,
        mean: &Boundary<D>,
        round: bool,
        augmentation: bool,
        rng: &mut Random,
    ) -> Self {
        let Moments { centre, radius, .. } = Moments::of(mean);
        let outline = Bvh::new(mean.clone())
            .samples(NegativeParameters::<D>::default().misfit_samples)
            .iter()
            .map(|place| (place.point - centre) / radius)
            .collect();
        Self {
            detector,
            outline,
            spin: if round && augmentation { PositiveParameters::<D>::default().spin } else { 0.0 },
            augmentation,
            noise: noise_image(rng),
        }
    }

    /// The mean distance from the shape in a window to the true one.
    fn misfit(&self, window: &Pose<D>, truth: &Bvh<D>) -> f64 {
        let gap = |place: Vector<D>| (truth.nearest(&place, Hint::default()).point - place).norm();
        window.apply_all(&self.outline).into_iter().map(gap).sum::<f64>() / self.outline.len() as f64
    }

    /// `window`, moved by up to about the error of a scan's nearest window.
    fn jittered(&self, window: &Pose<D>, rng: &mut Random) -> Pose<D> {
        let (p, stride) = (PositiveParameters::<D>::default(), self.detector.stride());
        let size = uniform(p.jitter, rng);
        let shift = Vector::from_fn(|_, _| size * p.shift * stride * rng.random_range(-1.0..1.0));
        Pose { linear: random_similarity(size * p.angle, size * p.log_scale, rng), shift }.then(window)
    }

    /// Windows that miss the object.
    fn negative_windows(
        &self,
        example: &DetectorExample<D>,
        truth: &Bvh<D>,
        rng: &mut Random,
    ) -> Vec<Pose<D>> {
        let p = NegativeParameters::<D>::default();
        let (grid, radius) = (&example.volumes[0].grid, example.window.scale());
        let arbitrary = random_rotation::<D>(rng)
            * if rng.random() { Pose::mirror().linear } else { Pose::identity().linear };
        // Unless the shape is symmetric, a rotated window misses it even in the right place.
        let in_place = Pose { linear: arbitrary * radius, ..example.window };
        let differs = self.misfit(&in_place, truth)
            > p.misfit[0] * self.misfit(&example.window, truth) + p.misfit[1] * radius;
        let mut windows: Vec<_> = example
            .hard_negatives
            .iter()
            .cycle()
            .take(p.count)
            .map(|hard_negative| {
                let turn =
                    if rng.random_bool(self.spin) { random_rotation(rng) } else { Pose::identity().linear };
                self.jittered(&Pose { linear: hard_negative.linear * turn, ..*hard_negative }, rng)
            })
            .collect();
        for _ in windows.len()..p.drawn {
            let is_arbitrary = rng.random_bool(p.rotated);
            let turn = if is_arbitrary {
                arbitrary
            } else {
                *self.detector.rotations.choose(rng).expect("there is a turn")
            };
            let linear = turn
                * random_similarity(p.jitter, p.jitter, rng)
                * *self.detector.radii.choose(rng).expect("there is a radius");
            let anywhere =
                grid.to_world.apply(&Vector::from_fn(|k, _| rng.random::<f64>() * (grid.size[k] - 1) as f64));
            let close = example.window.shift
                + random_rotation::<D>(rng).column(0) * radius * rng.random_range(0.0..p.nearby_reach);
            let window = Pose { linear, shift: if rng.random_bool(p.nearby) { close } else { anywhere } };

            if (is_arbitrary && differs) || example.misses(&window, p.least_distance, self.detector.precision)
            {
                windows.push(window);
            }
        }
        windows
    }

    /// A training step on `count` windows of this `radius` in an `image` that holds no object.
    fn background_step(
        &self,
        (image, radius): (&Image<f32, D>, f64),
        count: usize,
        network: &Network,
        tape: &mut Tape,
        rng: &mut Random,
    ) {
        let BackgroundParameters { centres, jitter: [angle, log_scale], .. } = Default::default();
        let window = |_| {
            let turn = *self.detector.rotations.choose(rng).expect("there is a turn");
            let index = Vector::from_fn(|k, _| uniform(centres, rng) * image.grid.size[k] as f64);
            Pose {
                linear: turn * random_similarity(angle, log_scale, rng) * radius,
                shift: image.grid.to_world.apply(&index),
            }
        };
        let windows: Vec<_> = (0..count).map(window).collect();
        self.detector.describe(&windows, &vec![Sampler::new(image); self.detector.radii.len()], tape);
        for row in network.forward(tape).rows_mut() {
            let gradient = sigmoid(row[SCORE]);
            row.fill(0.0);
            row[SCORE] = gradient;
        }
    }

    /// Runs `network` on new windows of `example`, and leaves the gradient of the loss on the tape.
    pub fn training_step(
        &self,
        example: &DetectorExample<D>,
        truth: &Bvh<D>,
        network: &Network,
        tape: &mut Tape,
        rng: &mut Random,
    ) {
        let (positives, negatives) = (PositiveParameters::<D>::default(), NegativeParameters::<D>::default());
        let background = BackgroundParameters::default();
        if rng.random_bool(background.noise) {
            let radius = uniform(background.noise_log_radii, rng).exp();
            return self.background_step((&self.noise, radius), negatives.drawn, network, tape, rng);
        }
        if self.augmentation && rng.random_bool(background.jigsaws) {
            let radius = *self.detector.radii.choose(rng).expect("there is a radius");
            let volume = &example.volumes[self.detector.scale_index(radius.powi(D as i32))];
            let near = volume.near(&[example.window.shift], uniform(background.jigsaw_reach, rng) * radius);
            let side = example.window.scale() * uniform(background.jigsaw_sides, rng);
            let pieces = jigsaw(near.as_ref().unwrap_or(volume), side, rng);
            return self.background_step(
                (&pieces, radius),
                background.jigsaw_windows * negatives.drawn,
                network,
                tape,
                rng,
            );
        }
        let object = example.window.apply_all(&self.outline);
        let augmentation =
            if self.augmentation { Augmentation::new(&object, rng) } else { Augmentation::none() };
        let samplers: Vec<_> =
            example.volumes.iter().map(|volume| augmentation.crop_and_pad(Sampler::new(volume))).collect();

        let spun = |rng: &mut Random| {
            let mirror = if rng.random() { Pose::mirror() } else { Pose::identity() };
            if rng.random_bool(self.spin) {
                Pose { linear: random_rotation::<D>(rng) * mirror.linear, ..mirror }
            } else {
                Pose::identity()
            }
        };
        let truths: Vec<_> = (0..positives.count).map(|_| spun(rng).then(&example.window)).collect();
        let mut windows: Vec<_> = truths.iter().map(|truth| self.jittered(truth, rng)).collect();
        let others = self.negative_windows(example, truth, rng);
        if !others.is_empty() {
            self.detector.describe(&others, &samplers, tape);
            let mut scored: Vec<_> = network.predict(tape).rows().map(|row| row[SCORE]).zip(others).collect();
            scored.sort_by(|a, b| b.0.total_cmp(&a.0));
            windows.extend(scored.iter().take(negatives.count).map(|scored| scored.1));
        }
        // Only the augmentation's stretch and shear are used: the windows vary in rotation and size already.
        let strain = Pose { linear: augmentation.axes[1], ..Pose::identity() };
        let strain = Pose { linear: strain.rotation().tr_mul(&strain.linear) / strain.scale(), ..strain };
        let strained: Vec<_> = windows.iter().map(|window| strain.then(window)).collect();
        let features = self.detector.describe(&strained, &samplers, tape);
        let places: Vec<_> = windows.iter().map(|window| window.shift).collect();
        augmentation.perturb_intensities(
            features,
            self.detector.stencil.len(),
            &places,
            &self.noise.values,
            rng,
        );

        for (k, row) in network.forward(tape).rows_mut().enumerate() {
            let mut gradients = [0.0; OUTPUTS];
            gradients[SCORE] = sigmoid(row[SCORE]) - f32::from(k < positives.count);
            if k < positives.count {
                let change = truths[k].then(&windows[k].inverse());
                let turn = Rotation3::from_matrix_unchecked(resize_matrix(&(change.linear / change.scale())));
                let mut aim = |k: usize, target: f64| {
                    gradients[k] = positives.pose_weight
                        * ((row[k] - target as f32) / positives.huber_width).clamp(-1.0, 1.0)
                };
                (0..).zip(&strained[k].inverse().apply(&example.window.shift)).for_each(|(k, &x)| aim(k, x));
                // A quaternion's angle is accurate near zero, where a matrix's is not.
                (ROTATION..).zip(&UnitQuaternion::from(turn).scaled_axis()).for_each(|(k, &x)| aim(k, x));
                aim(SCALE, change.scale().ln());
            }
            row.copy_from_slice(&gradients);
        }
    }
}
