//! What a finder is trained on: windows near the object, and the most tempting ones elsewhere.

use nalgebra::{Rotation3, UnitQuaternion};
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::{Finder, OUTPUTS, SCALE, SCORE, STRIDE, TURN};
use crate::appearance::{Disguise, jigsaw, jolt, noise_image, random_turn};
use crate::geometry::{Boundary, Bvh, Hint, Moments, Pose, Vector, resize_matrix};
use crate::image::{Image, Sampler};
use crate::network::{Network, Random, Tape, sigmoid};

const NEAR: usize = 32;
const ELSEWHERE: usize = 32;
/// The windows elsewhere are the best scored of this many.
const DRAWN: usize = 128;
/// The share of the lessons that show the object in pieces. A few images hold too few lookalikes of their own.
const JIGSAWS: f64 = 0.2;

/// A training image as the finder sees it.
pub(in crate::segment) struct Scene<const D: usize> {
    volumes: Vec<Image<f32, D>>,
    window: Pose<D>,
    /// The windows off the object that the finder last liked best.
    pub decoys: Vec<Pose<D>>,
}

impl<const D: usize> Scene<D> {
    pub fn new(finder: &Finder<D>, image: &Image<f32, D>, window: Pose<D>) -> Self {
        // A bound on the memory, which only a very small object in a very large scan meets.
        let reach = if D == 2 { 40.0 } else { 5.0 } * finder.radii[0] + window.scale();
        let volumes = finder.volumes(image).into_iter();
        Self {
            volumes: volumes.map(|volume| volume.near(&[window.shift], reach).unwrap_or(volume)).collect(),
            window,
            decoys: Vec::new(),
        }
    }

    /// The same scene under `flip`, where the object has another `window`.
    pub fn flipped(&self, flip: &Pose<D>, window: Pose<D>) -> Self {
        Self {
            volumes: self.volumes.iter().map(|volume| volume.clone().transformed(flip)).collect(),
            window,
            decoys: Vec::new(),
        }
    }

    pub fn bytes(&self) -> usize {
        self.volumes.iter().map(|volume| 4 * volume.values.len()).sum()
    }

    /// Whether a window is further than `radii` from the object's, in place and size together.
    fn misses(&self, window: &Pose<D>, radii: f64) -> bool {
        let (radius, other) = (self.window.scale(), window.scale());
        ((window.shift - self.window.shift).norm() / radius).hypot((other / radius).ln()) > radii
    }
}

/// Scans as many of `cases` as there is time for, for what `finder` would mistake for the object.
pub(in crate::segment) fn find_decoys<const D: usize>(
    finder: &Finder<D>,
    scenes: &mut [Scene<D>],
    cases: &[usize],
    rng: &mut Random,
) {
    let windows =
        scenes[cases[0]].volumes[0].grid.lattice(STRIDE * finder.radii[0]).count() * finder.turns.len();
    for &case in cases.sample(rng, (100_000 / windows).clamp(1, 50)) {
        let scene = &mut scenes[case];
        let found = finder.scan(&scene.volumes, 8).into_iter().map(|candidate| candidate.window);
        scene.decoys = found.filter(|window| scene.misses(window, 0.7)).collect();
    }
}

pub(in crate::segment) struct Lessons<'a, const D: usize> {
    finder: &'a Finder<D>,
    /// A few places on the mean shape, in the stencil's frame.
    outline: Vec<Vector<D>>,
    /// The share of the windows that are turned at random, which a round object must survive.
    spin: f64,
    augmentation: bool,
    noise: Image<f32, D>,
}

impl<'a, const D: usize> Lessons<'a, D> {
    pub fn new(
        finder: &'a Finder<D>,
        mean: &Boundary<D>,
        round: bool,
        augmentation: bool,
        rng: &mut Random,
    ) -> Self {
        let Moments { centre, radius, .. } = Moments::of(mean);
        let outline =
            Bvh::new(mean.clone()).samples(48).iter().map(|place| (place.point - centre) / radius).collect();
        Self {
            finder,
            outline,
            spin: if round && augmentation { 0.3 } else { 0.0 },
            augmentation,
            noise: noise_image(rng),
        }
    }

    /// The mean distance from the shape in a window to the true one.
    fn misfit(&self, window: &Pose<D>, truth: &Bvh<D>) -> f64 {
        let gap = |place: Vector<D>| (truth.nearest(&place, Hint::default()).point - place).norm();
        window.apply_all(&self.outline).into_iter().map(gap).sum::<f64>() / self.outline.len() as f64
    }

    /// A window that is about as far off as the nearest of a scan, or closer.
    fn near(window: &Pose<D>, rng: &mut Random) -> Pose<D> {
        let size = rng.random_range(0.3..1.0);
        let shift = Vector::from_fn(|_, _| size * 0.75 * STRIDE * rng.random_range(-1.0..1.0));
        Pose { linear: jolt(size * if D == 2 { 0.4 } else { 0.22 }, size * 0.17, rng), shift }.then(window)
    }

    /// Windows that miss the object. Turned and mirrored ones show tissue that no training image has.
    fn elsewhere(&self, scene: &Scene<D>, truth: &Bvh<D>, rng: &mut Random) -> Vec<Pose<D>> {
        let (grid, radius) = (&scene.volumes[0].grid, scene.window.scale());
        let odd = random_turn::<D>(rng)
            * if rng.random() { Pose::mirror().linear } else { Pose::identity().linear };
        // Unless the shape is symmetric, it is a miss in the right place too.
        let in_place = Pose { linear: odd * radius, ..scene.window };
        let differs = self.misfit(&in_place, truth) > 1.5 * self.misfit(&scene.window, truth) + 0.05 * radius;
        let mut windows: Vec<_> = scene
            .decoys
            .iter()
            .cycle()
            .take(ELSEWHERE)
            .map(|decoy| {
                let turn =
                    if rng.random_bool(self.spin) { random_turn(rng) } else { Pose::identity().linear };
                Self::near(&Pose { linear: decoy.linear * turn, ..*decoy }, rng)
            })
            .collect();
        for _ in windows.len()..DRAWN {
            let is_odd = rng.random_bool(0.3);
            let turn = if is_odd { odd } else { *self.finder.turns.choose(rng).expect("there is a turn") };
            let linear =
                turn * jolt(0.1, 0.1, rng) * *self.finder.radii.choose(rng).expect("there is a radius");
            let anywhere =
                grid.to_world.apply(&Vector::from_fn(|k, _| rng.random::<f64>() * (grid.size[k] - 1) as f64));
            let close =
                scene.window.shift + random_turn::<D>(rng).column(0) * radius * rng.random_range(0.0..1.5);
            let window = Pose { linear, shift: if rng.random_bool(0.2) { close } else { anywhere } };

            if (is_odd && differs) || scene.misses(&window, 0.55) {
                windows.push(window);
            }
        }
        windows
    }

    /// Teaches that nothing of this `radius` in `image` is the object.
    fn teach_absence(
        &self,
        (image, radius): (&Image<f32, D>, f64),
        count: usize,
        network: &Network,
        tape: &mut Tape,
        rng: &mut Random,
    ) {
        let window = |_| {
            let turn = *self.finder.turns.choose(rng).expect("there is a turn");
            let index = Vector::from_fn(|k, _| rng.random_range(0.2..0.8) * image.grid.size[k] as f64);
            Pose { linear: turn * jolt(0.2, 0.15, rng) * radius, shift: image.grid.to_world.apply(&index) }
        };
        let windows: Vec<_> = (0..count).map(window).collect();
        self.finder.describe(&windows, &vec![Sampler::new(image); self.finder.radii.len()], tape);
        for row in network.forward(tape).rows_mut() {
            let slope = sigmoid(row[SCORE]);
            row.fill(0.0);
            row[SCORE] = slope;
        }
    }

    /// Runs `network` on new windows of `scene`, and leaves the gradient of the loss on the tape.
    pub fn teach(
        &self,
        scene: &Scene<D>,
        truth: &Bvh<D>,
        network: &Network,
        tape: &mut Tape,
        rng: &mut Random,
    ) {
        if rng.random_bool(0.05) {
            // Blotches of any size are never the object.
            let radius = rng.random_range(0.0..2.0f64).exp();
            return self.teach_absence((&self.noise, radius), DRAWN, network, tape, rng);
        }
        if self.augmentation && rng.random_bool(JIGSAWS) {
            let radius = *self.finder.radii.choose(rng).expect("there is a radius");
            let volume = &scene.volumes[self.finder.rung(radius.powi(D as i32))];
            let near = volume.near(&[scene.window.shift], rng.random_range(2.5..6.0) * radius);
            let side = scene.window.scale() * rng.random_range(0.5..1.2);
            let pieces = jigsaw(near.as_ref().unwrap_or(volume), side, rng);
            return self.teach_absence((&pieces, radius), 3 * DRAWN, network, tape, rng);
        }
        let object = scene.window.apply_all(&self.outline);
        let disguise = if self.augmentation { Disguise::new(&object, rng) } else { Disguise::none() };
        let samplers: Vec<_> =
            scene.volumes.iter().map(|volume| disguise.surround(Sampler::new(volume))).collect();

        let spun = |rng: &mut Random| {
            let mirror = if rng.random() { Pose::mirror() } else { Pose::identity() };
            if rng.random_bool(self.spin) {
                Pose { linear: random_turn::<D>(rng) * mirror.linear, ..mirror }
            } else {
                Pose::identity()
            }
        };
        let truths: Vec<_> = (0..NEAR).map(|_| spun(rng).then(&scene.window)).collect();
        let mut windows: Vec<_> = truths.iter().map(|truth| Self::near(truth, rng)).collect();
        let others = self.elsewhere(scene, truth, rng);
        if !others.is_empty() {
            self.finder.describe(&others, &samplers, tape);
            let mut scored: Vec<_> = network.predict(tape).rows().map(|row| row[SCORE]).zip(others).collect();
            scored.sort_by(|a, b| b.0.total_cmp(&a.0));
            windows.extend(scored.iter().take(ELSEWHERE).map(|scored| scored.1));
        }
        // Only the strain of the disguise is used: the windows vary in rotation and size already.
        let strain = Pose { linear: disguise.axes[1], ..Pose::identity() };
        let strain = Pose { linear: strain.rotation().tr_mul(&strain.linear) / strain.scale(), ..strain };
        let strained: Vec<_> = windows.iter().map(|window| strain.then(window)).collect();
        let features = self.finder.describe(&strained, &samplers, tape);
        let places: Vec<_> = windows.iter().map(|window| window.shift).collect();
        disguise.relight(features, self.finder.stencil.len(), &places, &self.noise.values, rng);

        for (k, row) in network.forward(tape).rows_mut().enumerate() {
            let mut slopes = [0.0; OUTPUTS];
            slopes[SCORE] = sigmoid(row[SCORE]) - f32::from(k < NEAR);
            if k < NEAR {
                let change = truths[k].then(&windows[k].inverse());
                let turn = Rotation3::from_matrix_unchecked(resize_matrix(&(change.linear / change.scale())));
                let mut aim = |k: usize, target: f64| {
                    slopes[k] = 0.3 * ((row[k] - target as f32) / 0.05).clamp(-1.0, 1.0)
                };
                (0..).zip(&strained[k].inverse().apply(&scene.window.shift)).for_each(|(k, &x)| aim(k, x));
                // By way of a quaternion, whose angle is sound near zero.
                (TURN..).zip(&UnitQuaternion::from(turn).scaled_axis()).for_each(|(k, &x)| aim(k, x));
                aim(SCALE, change.scale().ln());
            }
            row.copy_from_slice(&slopes);
        }
    }
}
