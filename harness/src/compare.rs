use serde::Serialize;
use shapefit::appearance::AppearanceOptions;
use shapefit::training::{Cases, Kind, Options, Plan};
use shapefit::{Error, Notes, Progress, Result};

use crate::bootstrap::mean;
use crate::carrying::LandmarkError;
use crate::contender::Contender;
use crate::design::{Fold, Split};
use crate::linear::{Augmented, KINDS};
use crate::measurement::{Measurement, Role};
use crate::notes::{NotesOnly, sentences};
use crate::portrait::ModelSummary;
use crate::searching::{Overlay, Row, SegmentationSummary, Starts, overlays};
use crate::summary::{Setup, Summary};
use crate::trial::{Findings, Record, Trial};

/// What to compare, and how.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Settings {
    /// The data's name, for the report.
    pub title: String,
    /// The unit of length, if it is known.
    pub unit: Option<String>,
    /// The library's models to compare. If empty, all that suit the data.
    pub models: Vec<Kind>,
    /// Whether the first of them also takes part with smooth modes added. That has no say in the verdict.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub augment: bool,
    /// How to build them.
    pub options: Options,
    /// Fixes the folds, the bootstrap and the random shapes.
    pub seed: u64,
    /// With these starts, the models also segment the unseen images. Every case then needs an image.
    pub segment: Option<Starts>,
    /// What they learn from the images for that.
    pub appearance: AppearanceOptions,
}

/// A case, and the fold that did not see it.
pub(crate) struct Member {
    pub id: String,
    pub subject: Option<String>,
    pub fold: Option<usize>,
}

/// The results of [`compare`].
pub struct Comparison<const D: usize> {
    pub(crate) summary: Summary,
    pub(crate) records: Vec<Record<D>>,
    pub(crate) members: Vec<Member>,
    pub(crate) searches: Vec<Row>,
    pub(crate) overlays: Vec<Overlay>,
}

impl<const D: usize> Comparison<D> {
    /// The means, their intervals and the verdict.
    pub fn summary(&self) -> Summary {
        self.summary.clone()
    }

    /// Every error that was measured.
    pub fn measurements(&self) -> impl Iterator<Item = &Measurement> {
        self.records.iter().flat_map(|record| &record.measurements)
    }
}

/// Compares the library's models on the same shapes, point count and folds.
///
/// Each model learns from the training fold alone, and is measured against the original boundaries.
/// Apart from the times, the results are the same for any number of threads. It is an error if
/// there are too few cases, or if a model cannot be built or cannot reconstruct a case.
pub fn compare<const D: usize>(
    cases: &dyn Cases<D>,
    split: Split<D>,
    settings: &Settings,
    progress: &dyn Progress,
) -> Result<Comparison<D>> {
    compare_with(&[], cases, split, settings, progress)
}

/// [`compare`], with `others` beside the library's models.
pub fn compare_with<const D: usize>(
    others: &[&dyn Contender<D>],
    cases: &dyn Cases<D>,
    split: Split<D>,
    settings: &Settings,
    progress: &dyn Progress,
) -> Result<Comparison<D>> {
    let folds = split.folds(cases, settings.seed)?;
    require_searchable(cases, split, settings.segment)?;
    let warning = split.leak(cases)?;
    warning.iter().for_each(|warning| progress.remark(warning.as_str()));
    let listener = NotesOnly(progress);
    let notes = Notes::new(&listener);
    let mut plan = Plan::new(cases, &settings.options, &notes)?;
    let kinds = suitable(&settings.models, &plan, &notes)?;
    if let Some(count) = plan.given.filter(|_| kinds.contains(&Kind::Pdm)) {
        // A PDM cannot change the number of its landmarks, so the others follow it.
        plan.points = count;
    }
    let ours = kinds.iter().map(|kind| kind as &dyn Contender<D>);
    let mut contenders: Vec<_> = ours.chain(others.iter().copied()).collect();
    let (extra, augmented) = (Augmented(kinds[0]), settings.augment.then_some(contenders.len()));
    contenders.extend(augmented.map(|_| &extra as &dyn Contender<D>));
    let names: Vec<_> = contenders.iter().map(|contender| contender.name()).collect();
    if let Some(twice) = (1..names.len()).find(|&k| names[..k].contains(&names[k])) {
        return Err(Error::invalid(format!("the model `{}` is named twice", names[twice])));
    }

    let seed = settings.seed;
    let starts = settings.segment.filter(|_| !plan.bare);
    if starts != settings.segment {
        <dyn Progress>::remark(&notes, "Bare landmarks enclose nothing, so segmentation is not compared.");
    }
    let trial = Trial {
        cases,
        folds: &folds,
        contenders: &contenders,
        augmented,
        plan,
        seed,
        starts,
        appearance: settings.appearance,
        progress,
        notes: &notes,
    };
    let Findings { modes, augmented_modes, records, attempts } = trial.run()?;

    let setup = Setup {
        title: settings.title.clone(),
        unit: settings.unit.clone(),
        dimension: D,
        cases: cases.count(),
        test_cases: if let Split::Test(test) = split { Some(test.count()) } else { None },
        folds: folds.len(),
        seed,
        options: settings.options,
        plan,
        modes,
        augmented_modes: augmented.map(|_| augmented_modes),
    };
    let describe = |(contender, record): (&&dyn Contender<D>, &Record<D>)| ModelSummary {
        name: contender.name(),
        label: contender.label(),
        features: record.portrait.features,
        build_seconds: mean(record.build_seconds.iter().copied()),
        compactness: record.portrait.compactness.clone(),
        specificity: record.portrait.specificity.clone(),
    };
    let models: Vec<_> = contenders.iter().zip(&records).map(describe).collect();
    let segmentation =
        starts.map(|starts| SegmentationSummary::new(&attempts, &models, starts, settings.appearance, seed));
    let searches = attempts.iter().map(|attempt| Row::of(attempt, &models)).collect();
    let overlays = overlays(&attempts, models.len())?;
    let measurements = records.iter().flat_map(|record| &record.measurements);
    let carried =
        |(model, record): (&ModelSummary, &Record<D>)| LandmarkError::new(&model.name, &record.carried, seed);
    let summary = Summary {
        landmarks: models.iter().zip(&records).filter_map(carried).collect(),
        warning,
        segmentation,
        notes: sentences(&notes.heard(), progress),
        ..Summary::new(setup, models, measurements)
    };
    Ok(Comparison { summary, records, members: members(&folds), searches, overlays })
}

fn require_searchable<const D: usize>(
    cases: &dyn Cases<D>,
    split: Split<D>,
    starts: Option<Starts>,
) -> Result<()> {
    let has_images = cases.has_images() && !matches!(split, Split::Test(test) if !test.has_images());
    match starts {
        Some(_) if !has_images => Err(Error::invalid("to compare segmentation, every case needs an image")),
        Some(Starts::Offset(voxels)) if !voxels.is_finite() => {
            Err(Error::invalid(format!("a start cannot be {voxels} voxels off")))
        }
        _ => Ok(()),
    }
}

fn suitable(asked: &[Kind], plan: &Plan, notes: &dyn Progress) -> Result<Vec<Kind>> {
    let asked = if asked.is_empty() { KINDS } else { asked };
    if !plan.bare {
        return Ok(asked.to_vec());
    }
    if !asked.contains(&Kind::Pdm) {
        return Err(Error::invalid(
            "these are bare landmarks with no boundary, which only the PDM can model",
        ));
    }
    notes.remark("Bare landmarks have no boundary, so they get the PDM alone, with point-to-point errors.");
    Ok(vec![Kind::Pdm])
}

fn members<const D: usize>(folds: &[Fold<D>]) -> Vec<Member> {
    let probes = folds.iter().flat_map(|fold| fold.probes.iter().map(|probe| (fold.number, probe)));
    // In cross-validation every case is unseen once, and is listed there.
    let listed = probes.filter(|(_, probe)| folds.len() == 1 || probe.role() == Role::Test);
    listed
        .map(|(number, probe)| Member {
            id: probe.id().into(),
            subject: probe.source.subject(probe.index).map(String::from),
            fold: (probe.role() == Role::Test).then_some(number),
        })
        .collect()
}
