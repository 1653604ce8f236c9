//! The experiments on the learned appearance. Each runs on one thread, so that its CPU time can be told.

mod ingredients;
mod page;
mod unet;

use std::path::Path;
use std::sync::Mutex;

use rayon::prelude::*;
use shapefit::appearance::{AppearanceOptions, LearnedOptions, ProfileOptions};
use shapefit::dataset::{Data, Dataset, ReadOptions, read_data};
use shapefit::segment::Status;
use shapefit::training::{Cases, Subset};
use shapefit::{Error, Progress, Result, Silent};

use super::sets::{FETAL_HEAD, HEAD_NECK, HIPPOCAMPUS, MANDIBLE, MOUSE_BRAIN, RealSet, VENTRICLE};
use crate::files::Files;
use crate::study::{Hardship, Score, TrainedSegmenter};

pub(super) const FOLDER: &str = "learned";
pub(super) const INGREDIENTS_FOLDER: &str = "ingredients";

/// Each set, the set that stands for another organ, and the smaller numbers of cases to train on.
const SETS: [(&RealSet, &RealSet, &[usize]); 4] = [
    (&HIPPOCAMPUS, &MANDIBLE, &[3, 10, 30]),
    (&MANDIBLE, &HIPPOCAMPUS, &[3, 10]),
    (&FETAL_HEAD, &VENTRICLE, &[3, 10, 30]),
    (&VENTRICLE, &FETAL_HEAD, &[3, 10]),
];

/// The sets whose labels are segmented as parts.
const STRUCTURES: [&RealSet; 3] = [&MOUSE_BRAIN, &HEAD_NECK, &HIPPOCAMPUS];

/// All the sets, once each.
pub(super) fn sets() -> impl Iterator<Item = &'static RealSet> {
    SETS.map(|own| own.0).into_iter().chain(STRUCTURES).filter({
        let mut met = std::collections::BTreeSet::new();
        move |set| met.insert(set.folder)
    })
}

/// The ingredients are compared within `train.csv`: its last third is scored, after at most this many cases.
const FEW: usize = 40;

#[derive(Clone, Copy, PartialEq)]
enum Task {
    /// From a manifest to `test.csv`, with every hardship.
    Test {
        manifest: &'static str,
    },
    Parts,
    /// From the first cases of `train.csv` to `test.csv`.
    Fewer(usize, AppearanceOptions),
    Validate(AppearanceOptions),
}

/// What came of a task on a set.
struct Outcome {
    set: &'static RealSet,
    task: Task,
    cases: usize,
    seconds: f64,
    /// Each scored case's subject.
    subjects: Vec<usize>,
    scores: Vec<(Hardship, Vec<Score>)>,
    other_organ: Vec<Status>,
}

fn profiles() -> AppearanceOptions {
    ProfileOptions::default().into()
}

/// The defaults, and then each without one ingredient of its training.
fn variants() -> [(&'static str, AppearanceOptions); 5] {
    let usual = LearnedOptions::default();
    [
        ("all", usual.into()),
        ("a line of samples, and no cones or ball", LearnedOptions { neighbourhood: false, ..usual }.into()),
        ("no context from other sites", LearnedOptions { context: false, ..usual }.into()),
        ("no augmentation", LearnedOptions { augmentation: false, ..usual }.into()),
        ("profiles in place of networks", profiles()),
    ]
}

/// The default segmenter on each set's test images.
pub(super) fn run(data: &Path, progress: &dyn Progress) -> Result<Files> {
    let mut tasks = Vec::from(STRUCTURES.map(|set| (set, Task::Parts)));
    tasks.extend(SETS.map(|(set, ..)| (set, Task::WHOLE)));
    tasks.push((&HIPPOCAMPUS, Task::Test { manifest: "train10.csv" }));
    page::files(&outcomes(data, tasks, progress)?)
}

/// The same with fewer cases, and without each ingredient.
pub(super) fn ingredients(data: &Path, progress: &dyn Progress) -> Result<Files> {
    let mut tasks = Vec::new();
    for (set, _, counts) in SETS {
        tasks.extend(counts.iter().chain(&[usize::MAX]).flat_map(|&count| {
            [AppearanceOptions::default(), profiles()].map(|with| (set, Task::Fewer(count, with)))
        }));
        tasks.extend(variants().map(|(_, with)| (set, Task::Validate(with))));
    }
    ingredients::files(&outcomes(data, tasks, progress)?)
}

fn outcomes(
    data: &Path,
    tasks: Vec<(&'static RealSet, Task)>,
    progress: &dyn Progress,
) -> Result<Vec<Outcome>> {
    progress.stage("Training and testing segmenters", tasks.len());
    let (queue, outcomes) = (Mutex::new(tasks.into_iter().enumerate()), Mutex::new(Vec::new()));
    // Plain threads: one of rayon's that waited for its own pool would take up another task meanwhile.
    std::thread::scope(|scope| {
        for _ in 0..rayon::current_num_threads() {
            scope.spawn(|| {
                let next = || queue.lock().expect("no thread panics").next();
                while let Some((place, (set, task))) = next() {
                    let alone =
                        rayon::ThreadPoolBuilder::new().num_threads(1).build().map_err(Error::invalid);
                    let outcome = alone.and_then(|pool| pool.install(|| task.run(data, set)));
                    let outcome = progress.step().and(outcome);
                    let is_cancelled = matches!(outcome, Err(Error::Cancelled));
                    outcomes.lock().expect("no thread panics").push((place, outcome));
                    if is_cancelled {
                        break;
                    }
                }
            });
        }
    });
    let mut outcomes = outcomes.into_inner().expect("no thread panics");
    outcomes.sort_by_key(|(place, _)| *place);
    Error::gather(outcomes.into_iter().map(|(_, outcome)| outcome))
}

impl Task {
    /// The test of a model of all the training cases.
    const WHOLE: Self = Self::Test { manifest: "train.csv" };

    fn run(self, data: &Path, set: &'static RealSet) -> Result<Outcome> {
        let other = SETS.iter().find(|own| own.0.folder == set.folder).map_or(set, |own| own.1);
        let (training, scored) = match self {
            Self::Test { manifest } => (manifest, "test.csv"),
            Self::Parts | Self::Fewer(..) => ("train.csv", "test.csv"),
            Self::Validate(_) => ("train.csv", "train.csv"),
        };
        let read = |set: &RealSet, manifest: &str, parts: bool| {
            read_data(
                data.join(set.folder).join(manifest),
                &ReadOptions { parts, ..ReadOptions::default() },
                &Silent,
            )
        };
        let parts = self == Self::Parts;
        match (read(set, training, parts)?, read(set, scored, parts)?, read(other, "test.csv", parts)?) {
            (Data::Plane(training), Data::Plane(scored), Data::Plane(other)) => {
                self.on(set, [&training, &scored, &other])
            }
            (Data::Space(training), Data::Space(scored), Data::Space(other)) => {
                self.on(set, [&training, &scored, &other])
            }
            _ => Err(Error::invalid(format!("{} and {} differ in dimension", set.folder, other.folder))),
        }
    }

    fn on<const D: usize>(
        self,
        set: &'static RealSet,
        [training, scored, other]: [&Dataset<D>; 3],
    ) -> Result<Outcome> {
        use Hardship::{BadStart, Blank, Clutter, Crop, Cut, Noise, None, PaintedOut, Resection, UsualStart};
        let (all, usual) = (training.count(), AppearanceOptions::default());
        let (count, first, appearance, hardships): (_, _, _, &[_]) = match self {
            Self::Test { .. } => {
                (all, 0, usual, &[None, Clutter, Crop, Cut, BadStart, Noise, Blank, Resection, PaintedOut])
            }
            Self::Parts => (all, 0, usual, &[None]),
            Self::Fewer(count, appearance) => (count.min(all), 0, appearance, &[None]),
            Self::Validate(appearance) => {
                (FEW.min(all * 2 / 3), all * 2 / 3, appearance, &[None, UsualStart])
            }
        };
        let trained = TrainedSegmenter::train(
            &Subset { all: training, indices: &(0..count).collect::<Vec<_>>() },
            appearance,
        )?;
        let cases = first..scored.count();
        let under = |&hardship: &Hardship| {
            Ok((
                hardship,
                cases.clone().map(|case| trained.score(scored, case, hardship)).collect::<Result<_>>()?,
            ))
        };
        let strangers = if matches!(self, Self::Test { .. }) { other.count() } else { 0 };
        let first_of_subject = |case: usize| {
            (first..case).find(|&k| scored.subject(k).is_some() && scored.subject(k) == scored.subject(case))
        };
        Ok(Outcome {
            set,
            task: self,
            cases: count,
            seconds: trained.seconds,
            subjects: cases.clone().map(|case| first_of_subject(case).unwrap_or(case)).collect(),
            scores: hardships.iter().map(under).collect::<Result<_>>()?,
            other_organ: (0..strangers)
                .into_par_iter()
                .map(|case| Ok(trained.status(&*other.image(case)?)))
                .collect::<Result<_>>()?,
        })
    }
}
