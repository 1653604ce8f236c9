//! Trains and measures every contender on every fold.

use std::time::Instant;

use rayon::prelude::*;
use shapefit::appearance::AppearanceOptions;
use shapefit::geometry::{Boundary, Distances, distances};
use shapefit::training::{AUGMENTED_MODES, Cases, Plan, Subset};
use shapefit::{Error, Progress, Result, Silent, in_steps};

use crate::carrying::{Carried, carry};
use crate::contender::{Contender, Request, Trained};
use crate::design::{Fold, Probe};
use crate::measurement::{Condition, Measurement, Method, Modes, Role};
use crate::portrait::Portrait;
use crate::searching::{Attempt, Starts, search_fold};

const USUAL_MODES: [usize; 6] = [1, 2, 4, 8, 16, 32];
pub(crate) const MOST_MODES: usize = 40;
/// Where an augmented model is also measured, as far as these lie between the others' last count and its own.
const FURTHER_MODES: [usize; 4] = [8, 16, 32, 64];
const WORST_CASES: usize = 3;

/// An unseen shape, and its projection onto the most modes tried.
pub(crate) struct Miss<const D: usize> {
    pub id: String,
    pub hausdorff: f64,
    pub original: Boundary<D>,
    pub projected: Boundary<D>,
}

/// What one contender has shown so far.
#[derive(Default)]
pub(crate) struct Record<const D: usize> {
    pub measurements: Vec<Measurement>,
    /// One for each unseen case that has landmarks.
    pub carried: Vec<Carried>,
    /// One time a fold.
    pub build_seconds: Vec<f64>,
    /// The worst first.
    pub worst: Vec<Miss<D>>,
    /// Its model of the first fold.
    pub portrait: Portrait<D>,
}

pub(crate) struct Trial<'a, const D: usize> {
    pub cases: &'a dyn Cases<D>,
    pub folds: &'a [Fold<'a, D>],
    pub contenders: &'a [&'a dyn Contender<D>],
    /// The place of the augmented model among them, if there is one.
    pub augmented: Option<usize>,
    pub plan: Plan,
    pub seed: u64,
    /// Where searches begin, if segmentation is compared.
    pub starts: Option<Starts>,
    pub appearance: AppearanceOptions,
    pub progress: &'a dyn Progress,
    /// Hears what the builds have to say.
    pub notes: &'a dyn Progress,
}

pub(crate) struct Findings<'a, const D: usize> {
    /// The mode counts that every model of every fold allows.
    pub modes: Vec<usize>,
    /// The larger counts at which only the augmented model was measured.
    pub augmented_modes: Vec<usize>,
    /// Each contender's record.
    pub records: Vec<Record<D>>,
    pub attempts: Vec<Attempt<'a, D>>,
}

impl<'a, const D: usize> Trial<'a, D> {
    pub fn run(&self) -> Result<Findings<'a, D>> {
        let smallest = self.folds.iter().map(|fold| fold.training.len()).min().unwrap_or(0);
        let mut most = MOST_MODES.min(smallest.saturating_sub(1));
        let (mut records, mut attempts, mut done) = (self.begin(), Vec::new(), 0);
        let mut augmented_modes = Vec::new();
        // A rank is known only after training, and all the folds' models may not fit in memory. In the
        // rare case that a later fold has a lower rank, the folds before it come round again.
        for fold in self.folds.iter().cycle() {
            let training = Subset { all: self.cases, indices: &fold.training };
            let models: Vec<_> =
                self.contenders.iter().map(|c| self.train(*c, &training, fold)).collect::<Result<_>>()?;
            let rank = models.iter().map(|(model, _)| model.modes()).fold(most, usize::min);
            if rank == 0 {
                return Err(
                    self.fault(fold, "the training shapes do not vary, so there are no modes to compare")
                );
            }
            if rank < most && done > 0 {
                (records, attempts, done) = (self.begin(), Vec::new(), 0);
            }
            most = rank;
            if let Some(place) = self.augmented.filter(|_| done == 0) {
                let all = models[place].0.modes().min(AUGMENTED_MODES);
                let counts = FURTHER_MODES.into_iter().filter(|&count| count < all).chain([all]);
                augmented_modes = counts.filter(|&count| count > most).collect();
            }
            for (place, (model, seconds)) in models.iter().enumerate() {
                records[place].build_seconds.push(*seconds);
                let mut counts = mode_counts(most);
                counts.extend(augmented_modes.iter().filter(|_| Some(place) == self.augmented));
                self.measure(place, &**model, fold, &counts, &mut records[place])?;
                records[place].carried.extend(carry(&**model, &training, fold)?);
            }
            attempts.extend(self.search(models.iter().map(|(model, _)| &**model), fold)?);
            done += 1;
            if done == self.folds.len() {
                break;
            }
        }
        Ok(Findings { modes: mode_counts(most), augmented_modes, records, attempts })
    }

    fn begin(&self) -> Vec<Record<D>> {
        let steps: usize = self.folds.iter().map(|fold| 1 + fold.probes.len()).sum();
        let images = self.starts.map_or(0, |_| self.folds.iter().flat_map(Fold::unseen).count());
        self.progress.stage("Comparing models", steps * self.contenders.len() + images);
        self.contenders.iter().map(|_| Record::default()).collect()
    }

    /// A model, and the seconds that it took.
    fn train<'b>(
        &self,
        contender: &dyn Contender<D>,
        training: &'b dyn Cases<D>,
        fold: &Fold<D>,
    ) -> Result<(Box<dyn Trained<D> + 'b>, f64)> {
        // Two folds train on every case between them; the rest would only repeat their notes.
        let listener = if fold.number <= 2 { self.notes } else { &Silent };
        let start = Instant::now();
        let model = (contender.train(training, &self.plan, listener)).map_err(|cause| match cause {
            Error::Cancelled => cause,
            _ => self.fault(fold, &format!("cannot build the {}: {cause}", contender.label())),
        })?;
        self.progress.step()?;
        Ok((model, start.elapsed().as_secs_f64()))
    }

    fn search<'b>(
        &self,
        models: impl Iterator<Item = &'b (dyn Trained<D> + 'b)>,
        fold: &'a Fold<'a, D>,
    ) -> Result<Vec<Attempt<'a, D>>> {
        let Some(starts) = self.starts else { return Ok(Vec::new()) };
        let mut searchers = Vec::new();
        for (place, model) in models.enumerate() {
            let label = self.contenders[place].label();
            let searcher = (model.searcher(self.appearance)).map_err(|cause| {
                self.fault(fold, &format!("the {label} cannot learn to segment: {cause}"))
            })?;
            searchers.extend(searcher.map(|searcher| (place, searcher)));
        }
        search_fold(&searchers, fold, starts, self.progress)
    }

    fn fault(&self, fold: &Fold<D>, cause: &str) -> Error {
        match self.folds.len() {
            1 => Error::invalid(cause),
            count => Error::invalid(format!("fold {} of {count}: {cause}", fold.number)),
        }
    }

    fn measure(
        &self,
        place: usize,
        model: &dyn Trained<D>,
        fold: &Fold<D>,
        modes: &[usize],
        record: &mut Record<D>,
    ) -> Result<()> {
        let (label, progress, bare) = (self.contenders[place].label(), self.progress, self.plan.bare);
        let results = in_steps(fold.probes.par_iter(), progress, |probe| {
            approximate(model, probe, modes, probe.fit && !bare).map_err(|cause| match cause {
                Error::Cancelled => cause,
                _ => Error::invalid(format!("the {label} cannot reconstruct {}: {cause}", probe.id())),
            })
        })?;
        let mut unseen = Vec::new();
        for (probe, approximation) in fold.probes.iter().zip(Error::gather(results)?) {
            record.measurements.extend(approximation.errors.into_iter().map(|(condition, errors)| {
                Measurement {
                    model: place,
                    condition,
                    fold: fold.number,
                    id: probe.id().into(),
                    subject: probe.subject,
                    errors,
                }
            }));
            unseen.extend(approximation.closest.map(|(hausdorff, projected)| (hausdorff, projected, probe)));
        }
        unseen.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (hausdorff, projected, probe) in unseen.into_iter().take(WORST_CASES) {
            let original = probe.source.shape(probe.index)?.into_owned();
            record.worst.push(Miss { id: probe.id().into(), hausdorff, original, projected });
        }
        record.worst.sort_by(|a, b| b.hausdorff.total_cmp(&a.hausdorff));
        record.worst.truncate(WORST_CASES);
        if fold.number == 1 {
            record.portrait = Portrait::of(model, modes, self.seed)?;
        }
        Ok(())
    }
}

fn mode_counts(most: usize) -> Vec<usize> {
    USUAL_MODES.into_iter().filter(|&count| count < most).chain([most]).collect()
}

struct Approximation<const D: usize> {
    errors: Vec<(Condition, Distances)>,
    /// For an unseen shape, its projection onto the most modes, after the Hausdorff error of that.
    closest: Option<(f64, Boundary<D>)>,
}

fn approximate<const D: usize>(
    model: &dyn Trained<D>,
    probe: &Probe<D>,
    modes: &[usize],
    fit: bool,
) -> Result<Approximation<D>> {
    let (shape, split) = (probe.source.shape(probe.index)?, probe.role());
    let mut made =
        model.reconstruct(&Request { shape: &shape, training_index: probe.training_index, modes, fit })?;
    if made.projected.len() != modes.len() || ![0, modes.len()].contains(&made.fitted.len()) {
        return Err(Error::invalid("it did not give one boundary for each mode count"));
    }
    let counts = || modes.iter().map(|&count| Modes::Count(count));
    let projected = counts().zip(&made.projected).chain(made.floor.iter().map(|floor| (Modes::Floor, floor)));
    let all = (projected.map(|made| (Method::Projected, made)))
        .chain(counts().zip(&made.fitted).map(|made| (Method::Fitted, made)));
    let mut errors = Vec::new();
    for (method, (modes, boundary)) in all {
        if boundary.points.is_empty() || !boundary.points.iter().flatten().all(|x| x.is_finite()) {
            return Err(Error::invalid("it gave a boundary that is empty or not finite"));
        }
        errors.push((Condition { method, split, modes }, distances(&shape, boundary)));
    }
    let closest = made.projected.pop().filter(|_| split == Role::Test);
    Ok(Approximation {
        closest: closest.map(|closest| (errors[modes.len() - 1].1.hausdorff, closest)),
        errors,
    })
}
