//! Trains the three networks of a segmenter, and calibrates its quality on the way.

use ordered_float::OrderedFloat;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rayon::prelude::*;

use super::calibration::{Familiar, trials};
use super::finder::{self, Finder};
use super::networks::{Networks, pose_of};
use super::pool::{MOST_EXAMPLES, Pool, evenly, window};
use super::{Calibration, Sight};
use crate::appearance::{COARSE, FINE, Learned, LearnedOptions, Lessons, require_boundary, typical_voxel};
use crate::geometry::Moments;
use crate::image::{Grid, dice, rasterise};
use crate::network::{Random, Trainer};
use crate::search::SearchOptions;
use crate::training::{Built, Cases, Model, Representation, Subset, for_each_image};
use crate::{Error, Progress, Result, Silent};

/// With fewer volumes, cones and a ball are learned by heart. A site then knows its neighbourhood from the
/// lines of the sites around it.
const FEWEST_FOR_CONES: usize = 40;
/// The share of the training after which the quality is calibrated, and the cases held out for that join in.
const CALIBRATED_AT: f64 = 0.6;

/// An appearance, and each case that it learned from with its image's grid.
pub(super) type Taught<const D: usize> = (Sight<D>, Vec<(usize, Grid<D>)>);

#[inline(never)]
pub(super) fn train<const D: usize, R: Representation<D>>(
    built: &Built<D, R>,
    all: &dyn Cases<D>,
    options: &LearnedOptions,
    progress: &dyn Progress,
) -> Result<Taught<D>> {
    let (model, mean, rng) =
        (&built.model, built.model.shape.mean(), &mut Random::seed_from_u64(options.seed));
    require_boundary(mean)?;
    if !(options.effort > 0.0 && options.effort <= 100.0) {
        return Err(Error::invalid("the effort of training must be above 0 and at most 100"));
    }
    let moments = Moments::of(mean);
    let windows = evenly(all.count(), MOST_EXAMPLES)
        .into_iter()
        .map(|case| window(model, moments.radius, &built.encodings[case]));
    let cones = options.neighbourhood && (D == 2 || all.count() >= FEWEST_FOR_CONES);
    let layout = LearnedOptions { neighbourhood: cones, ..*options };
    let learned = Learned::new(mean, typical_voxel(all)?, !model.encoder.turns(), &layout, rng);
    let finder = Finder::new(mean, &windows.collect::<Vec<_>>(), rng);
    let pool = Pool::read(built, all, (&learned, &finder), options.augmentation, progress)?;

    let indices: Vec<_> = pool.cases.iter().map(|(case, _)| *case).collect();
    let cases = Subset { all, indices: &indices };
    let (held, seen) = hold_out(&cases);
    // Those that join late have some catching up to do.
    let late = (0..indices.len()).filter(|place| !seen.contains(place));
    let (everyone, seen) =
        (pool.examples_of(&(0..indices.len()).chain(late).collect::<Vec<_>>()), pool.examples_of(&seen));

    let trainers = trainers(&learned, &finder, indices.len(), options.effort, rng);
    progress.stage("Learning the appearance", trainers.iter().map(Trainer::steps).sum());
    let mut school = School {
        model,
        moments,
        networks: Networks::new(learned, finder, 0.0),
        trainers,
        pool,
        options,
        progress,
    };
    school.teach(&seen, &[0.2, 0.4, CALIBRATED_AT], rng)?;
    let before = school.review(&seen)?;
    let calibration = school.calibrate(&cases, &held, before)?;
    school.teach(&everyone, &[0.8, 1.0], rng)?;
    let calibration = calibration.carried(before, school.review(&seen)?);
    Ok((Sight::Learned(Box::new(school.networks), calibration), school.pool.cases))
}

/// The cases to calibrate on, and those of other subjects.
fn hold_out<const D: usize>(cases: &dyn Cases<D>) -> (Vec<usize>, Vec<usize>) {
    let count = cases.count();
    let held = evenly(count, (count / 6).clamp(1 + usize::from(count > 5), 10));
    let related = |case: usize| {
        cases.subject(case).is_some() && held.iter().any(|&k| cases.subject(k) == cases.subject(case))
    };
    let others: Vec<_> = (0..count).filter(|case| !held.contains(case)).collect();
    let strangers: Vec<_> = others.iter().copied().filter(|&case| !related(case)).collect();
    // With very few subjects, leaving theirs out would leave little to learn from.
    (held, if 2 * strangers.len() >= others.len() { strangers } else { others })
}

/// For the coarse level, the fine level and the finder. More cases repay longer training.
fn trainers<const D: usize>(
    learned: &Learned<D>,
    finder: &Finder<D>,
    cases: usize,
    effort: f64,
    rng: &mut Random,
) -> [Trainer; 3] {
    let length = effort * (cases.min(200) as f64 / 100.0).powf(0.4);
    let dense = (1500.0 / learned.levels[FINE].sites.vertices.len() as f64).min(1.0);
    // The steps for a hundred cases, and the examples in each.
    let usual =
        [[(900.0, 12), (1000.0, 12), (3000.0, 8)], [(1500.0, 6), (1700.0 * dense, 2), (500.0, 8)]][D - 2];
    let networks = [&learned.levels[COARSE].network, &learned.levels[FINE].network, &finder.network];
    std::array::from_fn(|k| {
        let (steps, batch) = usual[k];
        Trainer::new(networks[k].clone(), (steps * length).ceil() as usize, batch, rng.next_u64())
    })
}

struct School<'a, const D: usize, R> {
    model: &'a Model<D, R>,
    moments: Moments<D>,
    networks: Networks<D>,
    trainers: [Trainer; 3],
    pool: Pool<D>,
    options: &'a LearnedOptions,
    progress: &'a dyn Progress,
}

impl<const D: usize, R: Representation<D>> School<'_, D, R> {
    /// Trains on the examples `cases` up to the last of `shares`. At each, the finder's mistakes are sought, to learn from.
    fn teach(&mut self, cases: &[usize], shares: &[f64], rng: &mut Random) -> Result<()> {
        let Self {
            model,
            moments,
            networks: Networks { learned, finder, .. },
            pool: Pool { examples, scenes, .. },
            options,
            progress,
            ..
        } = self;
        let ([coarse, fine, finding], end) = (&mut self.trainers, shares[shares.len() - 1]);
        let (pick, stepped) =
            (|rng: &mut Random| *cases.choose(rng).expect("there are cases"), || progress.step());
        let lessons =
            [COARSE, FINE].map(|level| Lessons::new(learned, &model.shape, level, options.augmentation, rng));
        let locate = || {
            for &share in shares {
                let windows = finder::Lessons::new(
                    finder,
                    model.shape.mean(),
                    !model.encoder.turns(),
                    options.augmentation,
                    rng,
                );
                finding.run(share, stepped, |network, tape, rng| {
                    let case = pick(rng);
                    windows.teach(&scenes[case], &examples[case].truth, network, tape, rng);
                })?;
                finder.network = finding.network.clone();
                finder::find_decoys(finder, scenes, cases, rng);
            }
            coarse.run(end, stepped, |network, tape, rng| {
                let case = pick(rng);
                let decoy = scenes[case].decoys.choose(rng).map(|window| pose_of(model, moments, window));
                lessons[COARSE].teach(&examples[case], decoy, network, tape, rng);
            })
        };
        let outline = || {
            fine.run(end, stepped, |network, tape, rng| {
                lessons[FINE].teach(&examples[pick(rng)], None, network, tape, rng)
            })
        };
        let (located, outlined) = rayon::join(locate, outline);
        located.and(outlined)?;
        learned.levels[COARSE].network = coarse.network.clone();
        learned.levels[FINE].network = fine.network.clone();
        Ok(())
    }

    /// From searches of the `held` ones among the pool's `cases`.
    fn calibrate(&self, cases: &dyn Cases<D>, held: &[usize], familiar: Familiar) -> Result<Calibration> {
        let trials = for_each_image(&Subset { all: cases, indices: held }, "", &Silent, |k, image| {
            let (example, mut rng) = (
                &self.pool.examples[held[k] * self.pool.each],
                Random::seed_from_u64(self.options.seed ^ k as u64),
            );
            let shape = example.truth.boundary();
            let near = image.near(&shape.points, 3.0 * Moments::of(shape).radius);
            let astray = 30usize.div_ceil(held.len()).min(8);
            Ok(trials(
                &self.networks,
                self.model,
                (near.as_ref().unwrap_or(image), shape),
                &example.start(),
                astray,
                &mut rng,
            ))
        })?;
        Calibration::fit::<D>(&trials.into_iter().flatten().collect::<Vec<_>>(), familiar)
            .ok_or_else(nothing_learned)
    }

    /// Searches a few of the `seen` examples, and sets the swell to what gives them the best Dice.
    fn review(&mut self, seen: &[usize]) -> Result<Familiar> {
        let swells: [f64; 13] = std::array::from_fn(|k| 0.025 * (k as f64 - 2.0));
        self.networks.swell = 0.0;
        let search = |k: usize| {
            let example = &self.pool.examples[seen[k]];
            let found = self
                .networks
                .segment(self.model, example.image(), example.start(), SearchOptions::default())
                .ok()?;
            let truth = rasterise(example.truth.boundary(), &found.mask.grid);
            let dice = |swell| {
                dice(&truth, &rasterise(&self.networks.swollen(&found.boundary, swell), &truth.grid)).max(0.0)
            };
            found.evidence.alarm.is_finite().then(|| (found.evidence, swells.map(dice)))
        };
        let (evidence, scores): (Vec<_>, Vec<_>) =
            evenly(seen.len(), 12).into_par_iter().filter_map(search).unzip();
        // Where Dice hardly cares, the swell stays near zero.
        let merit = |&k: &usize| {
            OrderedFloat(scores.iter().map(|dice| dice[k] - 0.002 * swells[k].abs()).sum::<f64>())
        };
        // On unseen cases the errors are larger, and Dice then favours a little more than the median.
        self.networks.swell = (0..swells.len()).max_by_key(merit).map_or(0.0, |k| swells[k]) + 0.03;
        if evidence.is_empty() { Err(nothing_learned()) } else { Ok(Familiar::of(&evidence)) }
    }
}

fn nothing_learned() -> Error {
    Error::invalid("nothing could be learned from the images: do they show the shapes?")
}
