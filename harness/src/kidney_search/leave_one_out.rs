use rayon::prelude::*;
use shapefit::appearance::{ProfileKind, ProfileOptions};
use shapefit::geometry::{Boundary, Vector};
use shapefit::search::{Scheme, Search, SearchOptions};
use shapefit::{Progress, Result};

use super::{NOISE, train};
use crate::bootstrap::mean;
use crate::synth::{KidneyVolumes, Scans};

/// The schemes that are compared: the dissertation's, and ours.
const SCHEMES: [Scheme; 2] = [Scheme::Classic, Scheme::Robust];

const PROFILES: ProfileOptions = ProfileOptions {
    kind: ProfileKind::Intensity,
    half_length: 12,
    reach: 10,
    levels: None,
    step: Some(1.0),
};
const VARIANCE: f64 = 0.98;
const TOLERANCE: f64 = 1.25;
const LONG_RUN: usize = 40;

/// One of the dissertation's experiments, as in its table 5.1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Experiment {
    /// How far the start is from the mean.
    pub shift: [f64; 3],
    /// The kind of profile.
    pub kind: ProfileKind,
    /// The upper end of the uniform noise.
    pub noise: f64,
    /// The mean final error that the dissertation reports.
    pub published: f64,
}

const EXPERIMENTS: [Experiment; 4] = [
    Experiment { shift: [-8.0, -8.0, 0.0], kind: ProfileKind::Intensity, noise: 0.0, published: 1.4 },
    Experiment { shift: [-8.0, -8.0, 0.0], kind: ProfileKind::Derivative, noise: 0.0, published: 1.4 },
    Experiment { shift: [5.0; 3], kind: ProfileKind::Intensity, noise: 0.0, published: 3.4 },
    Experiment { shift: [5.0; 3], kind: ProfileKind::Intensity, noise: NOISE, published: 3.4 },
];

/// How far landmarks are from their true places.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LandmarkErrors {
    /// The mean distance.
    pub mean: f64,
    /// Its standard deviation over the landmarks.
    pub deviation: f64,
    /// The shares of the landmarks within 3 and within 4 voxels.
    pub within: [f64; 2],
    /// The mean size of the error along each axis.
    pub by_axis: Vector<3>,
}

impl LandmarkErrors {
    fn of(found: &Boundary<3>, truth: &Boundary<3>) -> Self {
        let gaps = || found.points.iter().zip(&truth.points).map(|(found, truth)| found - truth);
        let count = truth.points.len() as f64;
        let mean = gaps().map(|gap| gap.norm()).sum::<f64>() / count;
        Self {
            mean,
            deviation: (gaps().map(|gap| (gap.norm() - mean).powi(2)).sum::<f64>() / (count - 1.0)).sqrt(),
            within: [3.0, 4.0].map(|limit| gaps().filter(|gap| gap.norm() < limit).count() as f64 / count),
            by_axis: gaps().map(|gap| gap.abs()).sum::<Vector<3>>() / count,
        }
    }
}

/// One search of one volume.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    /// The number of modes that it used.
    pub modes: usize,
    /// The errors at the start, and after each iteration.
    pub errors: Vec<LandmarkErrors>,
}

impl Run {
    /// The number of iterations, over all levels.
    pub fn iterations(&self) -> usize {
        self.errors.len() - 1
    }

    /// The errors of the result.
    pub fn end(&self) -> LandmarkErrors {
        self.errors[self.iterations()]
    }
}

/// What one scheme did in one experiment.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// The experiment's number, from one.
    pub number: usize,
    /// Its settings.
    pub experiment: Experiment,
    /// The scheme.
    pub scheme: Scheme,
    /// Each volume's search, with a model of the others.
    pub runs: Vec<Run>,
    /// The last volume's search again, for 40 iterations with no stopping rule.
    pub long_run: Option<Run>,
}

impl Outcome {
    /// The mean of some value over the volumes.
    pub fn mean(&self, value: impl Fn(&Run) -> f64) -> f64 {
        mean(self.runs.iter().map(value))
    }
}

/// The dissertation's four experiments, each with its scheme and with ours.
///
/// Both have profiles of ±12 voxels, search ±10, keep 98% of the variance, and stop once no point moves 1.25
/// samples. They share their profiles, of which the classic scheme uses only the finest level.
pub fn leave_one_out(progress: &dyn Progress) -> Result<Vec<Outcome>> {
    let outcomes = (1..).zip(EXPERIMENTS).flat_map(|(number, experiment)| {
        SCHEMES.map(|scheme| Outcome { number, experiment, scheme, runs: Vec::new(), long_run: None })
    });
    let mut outcomes: Vec<_> = outcomes.collect();
    // Training takes most of the time, so experiments that differ only in their starts share it.
    let training = |outcome: &Outcome| (outcome.experiment.noise as u32, outcome.experiment.kind as u32);
    outcomes.sort_by_key(training);
    for group in outcomes.chunk_by_mut(|a, b| training(a) == training(b)) {
        let scans =
            KidneyVolumes { noise: group[0].experiment.noise, ..KidneyVolumes::default() }.generate(0)?;
        progress.stage("Leaving out each kidney", scans.0.len());
        for unseen in 0..scans.0.len() {
            search(&scans, unseen, group)?;
            progress.step()?;
        }
    }
    outcomes.sort_by_key(|outcome| outcome.number);
    Ok(outcomes)
}

/// Adds the search of one volume to each of `outcomes`, which have the same kind of profile.
fn search(scans: &Scans<3>, unseen: usize, outcomes: &mut [Outcome]) -> Result<()> {
    let profiles = ProfileOptions { kind: outcomes[0].experiment.kind, ..PROFILES };
    let (model, segmenter) = train(scans, |case| case == unseen, profiles)?;
    let (scan, modes) = (&scans.0[unseen], model.shape.modes_for(VARIANCE));
    outcomes.par_iter_mut().try_for_each(|outcome| {
        let mut start = segmenter.start(&model, &scan.image);
        start.pose.shift += Vector::from(outcome.experiment.shift);
        start.weights.truncate(modes);
        let first = model.shape.mean().transformed(&start.pose);
        let run = |tolerance, iterations, most| -> Result<_> {
            let options =
                SearchOptions { scheme: outcome.scheme, tolerance, iterations, ..SearchOptions::default() };
            // A search that loses the kidney still has landmarks to measure.
            let trace: Vec<_> =
                Search::new(&model, segmenter.appearance(), &scan.image, start.clone(), options)?.collect();
            let shapes = [&first].into_iter().chain(trace.iter().take(most).map(|step| &step.shape));
            let errors = shapes.map(|shape| LandmarkErrors::of(shape, &scan.shape)).collect();
            Ok((Run { modes, errors }, trace.chunk_by(|a, b| a.level == b.level).count()))
        };
        let (stopped, levels) = run(TOLERANCE, LONG_RUN, usize::MAX)?;
        if unseen + 1 == scans.0.len() {
            outcome.long_run = Some(run(0.0, LONG_RUN.div_ceil(levels), LONG_RUN)?.0);
        }
        outcome.runs.push(stopped);
        Ok(())
    })
}
