//! Trains the four networks of a segmenter, and calibrates its quality on the way.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rayon::prelude::*;

use super::detector::{self, Detector, DetectorExample};
use super::evidence::{FailureWeights, Signs};
use super::networks::{LastStep, Networks, pose_of};
use super::row::{self, Row};
use super::symmetry::Symmetry;
use super::training_set::{TrainingSet, TrainingSetParameters, evenly, window};
use super::trials::{HeldOut, Trial};
use super::voxels::{Classifier, PatchSampler, VoxelExample};
use super::{AnyAppearance, Calibration};
use crate::appearance::{COARSE, FINE, Learned, LearnedOptions, LevelSampler, typical_voxel};
use crate::geometry::{Boundary, Moments};
use crate::image::{Grid, Image};
use crate::median::interquartile_mean;
use crate::network::{Multiscale, Network, Random, Trainer};
use crate::parameters::parameters;
use crate::search::SearchOptions;
use crate::training::{Built, Cases, Model, Representation, Subset, for_each_image};
use crate::{Error, Progress, Result, Silent};

parameters! {
    struct ScheduleParameters<const D: usize> {
        /// Of the coarse level, the fine level and the detector, for the usual number of cases.
        steps: [f64; 3] = if D == 2 { [900.0, 1000.0, 3000.0] } else { [1500.0, 1700.0, 500.0] },
        /// The examples in one step of each.
        batches: [usize; 3] = if D == 2 { [12, 12, 8] } else { [6, 2, 8] },
        /// The number of cases that the steps are given for.
        usual_cases: f64 = 100.0,
        /// The steps grow with this power of the number of cases.
        growth: f64 = 0.4,
        /// They grow no further beyond so many.
        most_cases: usize = 200,
        /// A case counts as this power of its number of parts.
        parts_power: f64 = 0.5,
        /// A coarse or a fine level with more sites takes fewer steps, in proportion.
        most_sites: [f64; 2] = if D == 2 { [200.0, 400.0] } else { [200.0, 1500.0] },
        /// The steps of the voxel classifier, where the cases have plenty of boundary.
        voxel_steps: f64 = if D == 2 { 1000.0 } else { 2400.0 },
        /// A classifier that is wider than this takes fewer steps, with the root of its width.
        usual_width: f64 = 16.0,
        /// The patches in one of them.
        voxel_batch: usize = if D == 2 { 4 } else { 2 },
        /// So many voxels of boundary in all are plenty. With fewer, the steps go with the root of their number.
        plenty_of_boundary: f64 = if D == 2 { 20_000.0 } else { 55_000.0 },
        /// The images whose spacing stands for that of all.
        spacing_cases: usize = 5,
        /// The most that the length of training may be multiplied by.
        largest_effort: f64 = 100.0,
        /// With fewer volumes, the cones and the ball are overfitted, and a site reads only along its normal.
        fewest_for_cones: usize = 40,
        /// The shares of the training at which hard negatives are mined. At the last, the quality is
        /// calibrated, and the held-out cases join in.
        mining_before: [f64; 3] = [0.2, 0.4, 0.6],
        /// The same for the rest of the training.
        mining_after: [f64; 2] = [0.8, 1.0],
    }
}

parameters! {
    struct HoldOutParameters<const D: usize> {
        /// One case in so many is held out to calibrate on.
        one_in: usize = 6,
        /// But no more than these.
        most: usize = 10,
        /// Searches are made to fail on so many cases.
        failing_cases: usize = if D == 2 { 10 } else { 4 },
        /// The training examples that show what is ordinary on a seen case.
        seen_examples: usize = if D == 2 { 12 } else { 8 },
        /// How far beyond its shape a case's image is cropped for that, in radii.
        margin: f64 = 3.0,
    }
}

/// An appearance, and each case that it learned from with its image's grid.
pub(super) type Trained<const D: usize> = (AnyAppearance<D>, Vec<(usize, Grid<D>)>);

#[inline(never)]
pub(super) fn train<const D: usize, R: Representation<D>>(
    built: &Built<D, R>,
    all: &dyn Cases<D>,
    channels: usize,
    options: &LearnedOptions,
    progress: &dyn Progress,
) -> Result<Trained<D>> {
    let (model, mean, rng) =
        (&built.model, built.model.shape.mean(), &mut Random::seed_from_u64(options.seed));
    let p @ ScheduleParameters::<D> { largest_effort, .. } = Default::default();
    if !(options.effort > 0.0 && options.effort <= largest_effort) {
        return Err(Error::invalid(format!(
            "the effort of training must be above 0 and at most {largest_effort}"
        )));
    }
    let moments = Moments::of(mean);
    let windows = evenly(all.count(), TrainingSetParameters::default().most_examples)
        .into_iter()
        .map(|case| window(model, moments.radius, &built.encodings[case]));
    let cones = options.neighbourhood && (D == 2 || all.count() >= p.fewest_for_cones);
    let layout = LearnedOptions { neighbourhood: cones, ..*options };
    let learned = Learned::new(mean, typical_voxel(all)?, !model.encoder.turns(), &layout, rng);
    let period = row::period(mean);
    let detector = Detector::new(mean, period.map(|own| own.shift), &windows.collect::<Vec<_>>(), rng);
    let grid = |case: usize| Ok((all.image(case)?.grid, built.encodings[case].pose.rotation()));
    let grids = evenly(all.count(), p.spacing_cases).into_iter().map(grid).collect::<Result<Vec<_>>>()?;
    let mut classifier = Classifier::new(mean, &grids, channels, !model.encoder.turns(), rng);
    let symmetries = if options.augmentation { Symmetry::all_of(mean) } else { Vec::new() };
    let mut training_set =
        TrainingSet::read(built, all, (&learned, &detector, &classifier), &symmetries, progress)?;
    VoxelExample::fix_scales(&mut training_set.voxel_examples, &mut classifier);

    let views = training_set.detector_examples.iter().step_by(training_set.each).map(DetectorExample::view);
    let row = period.map(|period| Row::learn(period, &Vec::from_iter(views)));

    let indices: Vec<_> = training_set.cases.iter().map(|(case, _)| *case).collect();
    let cases = Subset { all, indices: &indices };
    let (held, seen) = hold_out(&cases);
    // The cases that join after the calibration are then drawn twice as often.
    let late = (0..indices.len()).filter(|place| !seen.contains(place));
    let everyone = Vec::from_iter((0..indices.len()).chain(late));

    let trainers = trainers(&learned, &detector, indices.len(), options.effort, rng);
    let boundary = classifier.boundary_voxels(mean.area()) * indices.len() as f64;
    let narrowness = p.usual_width / classifier.network.layers[0].outputs() as f64;
    let steps = options.effort * p.voxel_steps * (boundary / p.plenty_of_boundary).min(narrowness).sqrt();
    let voxel_trainer =
        Trainer::new(classifier.network.clone(), steps.ceil() as usize, p.voxel_batch, rng.next_u64());
    progress.stage(
        "Learning the appearance",
        trainers.iter().map(Trainer::steps).sum::<usize>() + voxel_trainer.steps(),
    );
    let mut trainer = SegmenterTrainer {
        model,
        networks: Networks::new(learned, detector, LastStep::Voxels(classifier), FailureWeights::even(), row),
        trainers,
        voxel_trainer,
        training_set,
        symmetries,
        options,
        progress,
    };
    trainer.train(&seen, &p.mining_before, rng)?;
    let before = trainer.search_seen(&seen)?;
    let held_out = trainer.search_held(&cases, &held)?;
    trainer.train(&everyone, &p.mining_after, rng)?;
    let (after, failures) = (trainer.search_seen(&seen)?, trainer.failures(&cases)?);
    let unseen = Vec::from_iter(held_out.iter().map(|case| case.signs));
    let (weights, half_failure_score) =
        FailureWeights::fit([&before.signs, &after.signs], &unseen, &failures);
    let calibration = Calibration::fit(
        &held_out,
        half_failure_score,
        before.error / after.error,
        &trainer.training_set.measures(),
    );
    trainer.networks.weights = weights;
    Ok((AnyAppearance::Learned(Box::new(trainer.networks), calibration), trainer.training_set.cases))
}

/// The cases to calibrate on, and those to train on until then, which are of other subjects.
fn hold_out<const D: usize>(cases: &dyn Cases<D>) -> (Vec<usize>, Vec<usize>) {
    let (count, p) = (cases.count(), HoldOutParameters::<D>::default());
    let held = evenly(count, (count / p.one_in).clamp(1 + usize::from(count >= p.one_in), p.most));
    let related = |case: usize| {
        cases.subject(case).is_some() && held.iter().any(|&k| cases.subject(k) == cases.subject(case))
    };
    let others: Vec<_> = (0..count).filter(|case| !held.contains(case)).collect();
    let unrelated: Vec<_> = others.iter().copied().filter(|&case| !related(case)).collect();
    // With very few subjects, leaving theirs out would leave little to learn from.
    (held, if 2 * unrelated.len() >= others.len() { unrelated } else { others })
}

/// The optimisers of the coarse level, the fine level and the detector.
fn trainers<const D: usize>(
    learned: &Learned<D>,
    detector: &Detector<D>,
    cases: usize,
    effort: f64,
    rng: &mut Random,
) -> [Trainer<Network>; 3] {
    let p = ScheduleParameters::<D>::default();
    let cases = cases as f64 * (learned.mean.part_labels().len().max(1) as f64).powf(p.parts_power);
    let length = effort * (cases.min(p.most_cases as f64) / p.usual_cases).powf(p.growth);
    let mut steps = p.steps;
    for level in [COARSE, FINE] {
        steps[level] *= (p.most_sites[level] / learned.levels[level].sites.vertices.len() as f64).min(1.0);
    }
    let networks = [&learned.levels[COARSE].network, &learned.levels[FINE].network, &detector.network];
    std::array::from_fn(|k| {
        Trainer::new(networks[k].clone(), (steps[k] * length).ceil() as usize, p.batches[k], rng.next_u64())
    })
}

/// The networks in training, and what they are trained on.
struct SegmenterTrainer<'a, const D: usize, R> {
    model: &'a Model<D, R>,
    networks: Networks<D>,
    trainers: [Trainer<Network>; 3],
    voxel_trainer: Trainer<Multiscale>,
    symmetries: Vec<Symmetry<D>>,
    training_set: TrainingSet<D>,
    options: &'a LearnedOptions,
    progress: &'a dyn Progress,
}

impl<const D: usize, R: Representation<D>> SegmenterTrainer<'_, D, R> {
    /// Trains on the cases at these `places` until the last of `shares` of the steps. At each, it mines hard negatives.
    fn train(&mut self, places: &[usize], shares: &[f64], rng: &mut Random) -> Result<()> {
        let cases = &self.training_set.examples_of(places)[..];
        let Self {
            model,
            networks: Networks { learned, detector, last_step: LastStep::Voxels(classifier), moments, .. },
            training_set: TrainingSet { examples, detector_examples, voxel_examples, .. },
            options,
            progress,
            ..
        } = self
        else {
            unreachable!("a new segmenter has a classifier")
        };
        let ([coarse, fine, detecting], end) = (&mut self.trainers, shares[shares.len() - 1]);
        let (pick, stepped) =
            (|rng: &mut Random| *cases.choose(rng).expect("there are cases"), || progress.step());
        let samplers = [COARSE, FINE]
            .map(|level| LevelSampler::new(learned, &model.shape, level, options.augmentation, rng));
        let patches =
            PatchSampler::new(classifier, &learned.mean, &self.symmetries, options.augmentation, rng);
        let locate = || {
            for &share in shares {
                let windows = detector::WindowSampler::new(
                    detector,
                    model.shape.mean(),
                    !model.encoder.turns(),
                    options.augmentation,
                    rng,
                );
                detecting.run(share, stepped, |network, tape, rng| {
                    let case = pick(rng);
                    windows.training_step(
                        &detector_examples[case],
                        &examples[case].truth,
                        network,
                        tape,
                        rng,
                    );
                })?;
                detector.network = detecting.network.clone();
                detector::mine_hard_negatives(detector, detector_examples, cases, rng);
            }
            coarse.run(end, stepped, |network, tape, rng| {
                let case = pick(rng);
                let hard_negative = detector_examples[case]
                    .hard_negatives
                    .choose(rng)
                    .map(|window| pose_of(model, moments, window));
                samplers[COARSE].training_step(&examples[case], hard_negative, network, tape, rng);
            })
        };
        let outline = || {
            fine.run(end, stepped, |network, tape, rng| {
                samplers[FINE].training_step(&examples[pick(rng)], None, network, tape, rng)
            })
        };
        let decide = || {
            self.voxel_trainer.run(end, stepped, |network, tape, rng| {
                patches.training_step(
                    &voxel_examples[*places.choose(rng).expect("there are cases")],
                    network,
                    tape,
                    rng,
                )
            })
        };
        let (decided, (located, outlined)) = rayon::join(decide, || rayon::join(locate, outline));
        decided.and(located).and(outlined)?;
        classifier.network = self.voxel_trainer.network.clone();
        learned.levels[COARSE].network = coarse.network.clone();
        learned.levels[FINE].network = fine.network.clone();
        Ok(())
    }

    /// Runs `test` on the training set's `cases` at these `places`, each cropped around its shape.
    fn trials<T: Send>(
        &self,
        cases: &dyn Cases<D>,
        places: &[usize],
        test: impl Fn(usize, Trial<D, R>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        for_each_image(&Subset { all: cases, indices: places }, "", &Silent, |k, image| {
            let (example, shape) = (
                &self.training_set.examples[places[k] * self.training_set.each],
                &*cases.drawn_shape(places[k])?,
            );
            test(
                places[k],
                Trial {
                    networks: &self.networks,
                    model: self.model,
                    image: &cropped(image, shape),
                    shape,
                    start: example.start(),
                },
            )
        })
    }

    /// Searches the `held` cases, which the networks have not seen yet.
    fn search_held(&self, cases: &dyn Cases<D>, held: &[usize]) -> Result<Vec<HeldOut>> {
        let is_grey = matches!(&self.networks.last_step, LastStep::Voxels(own) if own.scales.len() == 1);
        let found = self.trials(cases, held, |place, trial| match is_grey {
            true => Ok(trial.held_out(std::slice::from_ref(trial.image))),
            false => Ok(trial.held_out(&Vec::from_iter(
                cases.channels(place)?.iter().map(|own| cropped(own, trial.shape)),
            ))),
        })?;
        Some(Vec::from_iter(found.into_iter().flatten()))
            .filter(|found| !found.is_empty())
            .ok_or_else(nothing_learned)
    }

    /// The signs of searches that are made to fail on a few cases.
    fn failures(&self, cases: &dyn Cases<D>) -> Result<Vec<Signs>> {
        let places = evenly(cases.count(), HoldOutParameters::<D>::default().failing_cases);
        let fail = |place: usize, trial: Trial<D, R>| {
            Ok(trial.failures(&mut Random::seed_from_u64(self.options.seed ^ place as u64)))
        };
        Ok(self.trials(cases, &places, fail)?.concat())
    }

    /// Searches a few examples of the cases at these `places`.
    fn search_seen(&self, places: &[usize]) -> Result<Seen> {
        let seen = self.training_set.examples_of(places);
        let search = |k: usize| {
            let example = &self.training_set.examples[seen[k]];
            let found = self
                .networks
                .outline(self.model, example.image(), example.start(), SearchOptions::default())
                .ok()?;
            let error = found.errors.iter().sum::<f64>() / found.errors.len() as f64;
            found.signs.iter().all(|sign| sign.is_finite()).then_some((found.signs, error))
        };
        let some = evenly(seen.len(), HoldOutParameters::<D>::default().seen_examples);
        let (signs, errors): (Vec<_>, Vec<_>) = some.into_par_iter().filter_map(search).unzip();
        if signs.is_empty() {
            return Err(nothing_learned());
        }
        Ok(Seen { signs, error: interquartile_mean(errors.into_iter()) })
    }
}

/// How some cases came out that the networks have seen.
struct Seen {
    signs: Vec<Signs>,
    /// The mean error that the fine network expects.
    error: f64,
}

fn cropped<const D: usize>(image: &Image<f32, D>, shape: &Boundary<D>) -> Image<f32, D> {
    let margin = HoldOutParameters::<D>::default().margin * Moments::of(shape).radius;
    image.near(&shape.points, margin).unwrap_or_else(|| image.clone())
}

fn nothing_learned() -> Error {
    Error::invalid("nothing could be learned from the images: do they show the shapes?")
}
