//! Trains the three networks of a segmenter, and calibrates its quality on the way.

use ordered_float::OrderedFloat;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rayon::prelude::*;

use super::calibration::{TrainingMedians, trials};
use super::detector::{self, Detector};
use super::networks::{Networks, pose_of};
use super::training_set::{TrainingSet, TrainingSetParameters, evenly, window};
use super::{AnyAppearance, Calibration};
use crate::appearance::{
    COARSE, FINE, Learned, LearnedOptions, LevelSampler, require_boundary, typical_voxel,
};
use crate::geometry::Moments;
use crate::image::{Grid, dice, rasterise};
use crate::network::{Random, Trainer};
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
        /// A fine level with more sites takes fewer steps, in proportion.
        most_sites: f64 = 1500.0,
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
    struct HoldOutParameters {
        /// One case in so many is held out to calibrate on.
        one_in: usize = 6,
        /// But no more than these.
        most: usize = 10,
        /// About so many searches from displaced starts are shared among them.
        displaced_starts: usize = 30,
        /// No case gets more.
        most_displaced_starts: usize = 8,
        /// How far beyond its shape a case's image is cropped for that, in radii.
        margin: f64 = 3.0,
    }
}

parameters! {
    /// Lengths are in fine steps.
    struct DilationParameters {
        /// The training examples that it is chosen on.
        examples: usize = 12,
        /// The dilations that are tried are multiples of this.
        step: f64 = 0.025,
        /// The least and the greatest multiple.
        multiples: [i32; 2] = [-2, 10],
        /// The Dice that a dilation of one step must gain, so that it stays near zero where Dice hardly
        /// changes.
        penalty: f64 = 0.002,
        /// Added to the best. On unseen cases the errors are larger, and Dice then favours a little more.
        unseen: f64 = 0.03,
    }
}

/// An appearance, and each case that it learned from with its image's grid.
pub(super) type Trained<const D: usize> = (AnyAppearance<D>, Vec<(usize, Grid<D>)>);

#[inline(never)]
pub(super) fn train<const D: usize, R: Representation<D>>(
    built: &Built<D, R>,
    all: &dyn Cases<D>,
    options: &LearnedOptions,
    progress: &dyn Progress,
) -> Result<Trained<D>> {
    let (model, mean, rng) =
        (&built.model, built.model.shape.mean(), &mut Random::seed_from_u64(options.seed));
    require_boundary(mean)?;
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
    let detector = Detector::new(mean, &windows.collect::<Vec<_>>(), rng);
    let training_set = TrainingSet::read(built, all, (&learned, &detector), options.augmentation, progress)?;

    let indices: Vec<_> = training_set.cases.iter().map(|(case, _)| *case).collect();
    let cases = Subset { all, indices: &indices };
    let (held, seen) = hold_out(&cases);
    // The cases that join after the calibration are then drawn twice as often.
    let late = (0..indices.len()).filter(|place| !seen.contains(place));
    let (everyone, seen) = (
        training_set.examples_of(&(0..indices.len()).chain(late).collect::<Vec<_>>()),
        training_set.examples_of(&seen),
    );

    let trainers = trainers(&learned, &detector, indices.len(), options.effort, rng);
    progress.stage("Learning the appearance", trainers.iter().map(Trainer::steps).sum());
    let mut trainer = SegmenterTrainer {
        model,
        moments,
        networks: Networks::new(learned, detector, 0.0),
        trainers,
        training_set,
        options,
        progress,
    };
    trainer.train(&seen, &p.mining_before, rng)?;
    let before = trainer.tune_dilation(&seen)?;
    let calibration = trainer.calibrate(&cases, &held, before)?;
    trainer.train(&everyone, &p.mining_after, rng)?;
    let calibration = calibration.updated(before, trainer.tune_dilation(&seen)?);
    Ok((AnyAppearance::Learned(Box::new(trainer.networks), calibration), trainer.training_set.cases))
}

/// The cases to calibrate on, and those to train on until then, which are of other subjects.
fn hold_out<const D: usize>(cases: &dyn Cases<D>) -> (Vec<usize>, Vec<usize>) {
    let (count, p) = (cases.count(), HoldOutParameters::default());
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
) -> [Trainer; 3] {
    let p = ScheduleParameters::<D>::default();
    let length = effort * (cases.min(p.most_cases) as f64 / p.usual_cases).powf(p.growth);
    let mut steps = p.steps;
    steps[FINE] *= (p.most_sites / learned.levels[FINE].sites.vertices.len() as f64).min(1.0);
    let networks = [&learned.levels[COARSE].network, &learned.levels[FINE].network, &detector.network];
    std::array::from_fn(|k| {
        Trainer::new(networks[k].clone(), (steps[k] * length).ceil() as usize, p.batches[k], rng.next_u64())
    })
}

/// The three networks in training, and what they are trained on.
struct SegmenterTrainer<'a, const D: usize, R> {
    model: &'a Model<D, R>,
    moments: Moments<D>,
    networks: Networks<D>,
    trainers: [Trainer; 3],
    training_set: TrainingSet<D>,
    options: &'a LearnedOptions,
    progress: &'a dyn Progress,
}

impl<const D: usize, R: Representation<D>> SegmenterTrainer<'_, D, R> {
    /// Trains on the examples `cases` until the last of `shares` of the steps. At each, it mines hard negatives.
    fn train(&mut self, cases: &[usize], shares: &[f64], rng: &mut Random) -> Result<()> {
        let Self {
            model,
            moments,
            networks: Networks { learned, detector, .. },
            training_set: TrainingSet { examples, detector_examples, .. },
            options,
            progress,
            ..
        } = self;
        let ([coarse, fine, detecting], end) = (&mut self.trainers, shares[shares.len() - 1]);
        let (pick, stepped) =
            (|rng: &mut Random| *cases.choose(rng).expect("there are cases"), || progress.step());
        let samplers = [COARSE, FINE]
            .map(|level| LevelSampler::new(learned, &model.shape, level, options.augmentation, rng));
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
        let (located, outlined) = rayon::join(locate, outline);
        located.and(outlined)?;
        learned.levels[COARSE].network = coarse.network.clone();
        learned.levels[FINE].network = fine.network.clone();
        Ok(())
    }

    /// Calibrates the quality on searches of the `held` ones among the training set's `cases`.
    fn calibrate(
        &self,
        cases: &dyn Cases<D>,
        held: &[usize],
        training: TrainingMedians,
    ) -> Result<Calibration> {
        let trials = for_each_image(&Subset { all: cases, indices: held }, "", &Silent, |k, image| {
            let (example, mut rng) = (
                &self.training_set.examples[held[k] * self.training_set.each],
                Random::seed_from_u64(self.options.seed ^ k as u64),
            );
            let shape = example.truth.boundary();
            let p = HoldOutParameters::default();
            let near = image.near(&shape.points, p.margin * Moments::of(shape).radius);
            let displaced = p.displaced_starts.div_ceil(held.len()).min(p.most_displaced_starts);
            Ok(trials(
                &self.networks,
                self.model,
                (near.as_ref().unwrap_or(image), shape),
                &example.start(),
                displaced,
                &mut rng,
            ))
        })?;
        Calibration::fit::<D>(&trials.into_iter().flatten().collect::<Vec<_>>(), training)
            .ok_or_else(nothing_learned)
    }

    /// Searches a few of the `seen` examples, sets the dilation to what gives them the best Dice, and
    /// returns their median evidence.
    fn tune_dilation(&mut self, seen: &[usize]) -> Result<TrainingMedians> {
        let p = DilationParameters::default();
        let dilations = Vec::from_iter((p.multiples[0]..=p.multiples[1]).map(|k| p.step * f64::from(k)));
        self.networks.dilation = 0.0;
        let search = |k: usize| {
            let example = &self.training_set.examples[seen[k]];
            let found = self
                .networks
                .segment(self.model, example.image(), example.start(), SearchOptions::default())
                .ok()?;
            let truth = rasterise(example.truth.boundary(), &found.mask.grid);
            let dice = |dilation| {
                dice(&truth, &rasterise(&self.networks.dilated(&found.boundary, dilation), &truth.grid))
                    .max(0.0)
            };
            found
                .evidence
                .failure_score
                .is_finite()
                .then(|| (found.evidence, Vec::from_iter(dilations.iter().copied().map(dice))))
        };
        let (evidence, scores): (Vec<_>, Vec<_>) =
            evenly(seen.len(), p.examples).into_par_iter().filter_map(search).unzip();
        let merit = |&k: &usize| {
            OrderedFloat(scores.iter().map(|dice| dice[k] - p.penalty * dilations[k].abs()).sum::<f64>())
        };
        self.networks.dilation =
            (0..dilations.len()).max_by_key(merit).map_or(0.0, |k| dilations[k]) + p.unseen;
        if evidence.is_empty() { Err(nothing_learned()) } else { Ok(TrainingMedians::of(&evidence)) }
    }
}

fn nothing_learned() -> Error {
    Error::invalid("nothing could be learned from the images: do they show the shapes?")
}
