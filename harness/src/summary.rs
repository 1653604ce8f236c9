use std::collections::BTreeMap;
use std::fmt::{self, Display};

use serde::Serialize;
use shapefit::geometry::Distances;
use shapefit::training::{Options, Plan};

use crate::bootstrap::{Bootstrap, Interval};
use crate::carrying::LandmarkError;
use crate::measurement::{Condition, Measurement, Method, Modes, Role};
use crate::portrait::ModelSummary;
use crate::searching::SegmentationSummary;
use crate::text::counted;
use crate::verdict::{Errors, Verdict};

/// What was compared, and all that it takes to do so again.
#[derive(Clone, Debug, Serialize)]
pub struct Setup {
    /// The data's name.
    pub title: String,
    /// The unit of length, if it is known.
    pub unit: Option<String>,
    /// 2 or 3.
    pub dimension: usize,
    /// The number of cases, without a separate test set.
    pub cases: usize,
    /// The size of the separate test set, if there is one.
    pub test_cases: Option<usize>,
    /// The number of folds: one with a separate test set.
    pub folds: usize,
    /// The seed.
    pub seed: u64,
    /// What was asked for.
    pub options: Options,
    /// What every model was built with.
    pub plan: Plan,
    /// The mode counts that were measured.
    pub modes: Vec<usize>,
    /// If the last model is an augmented one, the larger counts at which it alone was measured.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub augmented_modes: Option<Vec<usize>>,
}

/// One model's mean errors under one condition, with 95% intervals.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct MeanError {
    /// The model's name.
    pub model: String,
    /// What was measured.
    #[serde(flatten)]
    pub condition: Condition,
    /// The number of cases.
    pub cases: usize,
    /// The largest distance between the two boundaries.
    pub hausdorff: Interval,
    /// The 95th percentile of the distance.
    pub hd95: Interval,
    /// The mean distance.
    pub mean_distance: Interval,
    /// The Hausdorff error less the first model's, case by case. The first model has none.
    pub difference: Option<Interval>,
}

impl MeanError {
    /// The Hausdorff error summed over the cases.
    pub fn hausdorff_sum(&self) -> Interval {
        self.hausdorff.times(self.cases as f64)
    }
}

/// A comparison in brief. It displays as a short text for the terminal.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// What was compared.
    #[serde(flatten)]
    pub setup: Setup,
    /// Which model is better.
    pub verdict: Verdict,
    /// A reason not to trust the verdict.
    pub warning: Option<String>,
    /// What was decided about the data, or noticed in it.
    pub notes: Vec<String>,
    /// The models.
    pub models: Vec<ModelSummary>,
    /// Their errors.
    pub errors: Vec<MeanError>,
    /// How truly they carry landmarks, if the cases have any.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub landmarks: Vec<LandmarkError>,
    /// How well they segment, if that was compared.
    pub segmentation: Option<SegmentationSummary>,
}

impl Summary {
    pub(crate) fn new<'a>(
        setup: Setup,
        models: Vec<ModelSummary>,
        measurements: impl Iterator<Item = &'a Measurement>,
    ) -> Self {
        // Every model meets the cases in the same order, so these lists pair up.
        let mut groups = BTreeMap::<_, Group>::new();
        for measured in measurements {
            let group = groups.entry((measured.model, measured.condition)).or_default();
            group.subjects.push(measured.subject);
            group.errors.push(measured.errors);
        }
        let average = |(&(model, condition), group): (&(usize, Condition), &Group)| {
            let bootstrap = Bootstrap::new(&group.subjects, setup.seed);
            let first =
                groups.get(&(0, condition)).filter(|first| model > 0 && first.subjects == group.subjects);
            MeanError {
                model: models[model].name.clone(),
                condition,
                cases: group.errors.len(),
                hausdorff: bootstrap.mean(&group.hausdorff()),
                hd95: bootstrap.mean(&group.values(|errors| errors.hd95)),
                mean_distance: bootstrap.mean(&group.values(|errors| errors.mean_distance)),
                difference: first.map(|first| bootstrap.difference(&group.hausdorff(), &first.hausdorff())),
            }
        };
        let errors = groups.iter().map(average).collect();

        let unseen = |model: usize, count: usize| {
            &groups[&(
                model,
                Condition { method: Method::Projected, split: Role::Test, modes: Modes::Count(count) },
            )]
        };
        let of_model = |(place, model): (usize, &ModelSummary)| Errors {
            label: model.label.clone(),
            by_modes: setup.modes.iter().map(|&count| unseen(place, count).hausdorff()).collect(),
        };
        // At the common counts an augmented model is the plain one, which could never lead it.
        let rivals = &models[..models.len() - usize::from(setup.augmented_modes.is_some())];
        let judged: Vec<_> = rivals.iter().enumerate().map(of_model).collect();
        let bootstrap = Bootstrap::new(&unseen(0, setup.modes[0]).subjects, setup.seed);
        let verdict = Verdict::decide(&judged, &setup.modes, bootstrap, setup.unit.as_deref());
        Self {
            setup,
            verdict,
            warning: None,
            notes: Vec::new(),
            models,
            errors,
            landmarks: Vec::new(),
            segmentation: None,
        }
    }

    /// The errors of the model called `name`, if they were measured under these conditions.
    pub fn error(&self, name: &str, method: Method, split: Role, modes: Modes) -> Option<&MeanError> {
        let condition = Condition { method, split, modes };
        self.errors.iter().find(|error| error.model == name && error.condition == condition)
    }
}

/// One model's errors under one condition, case by case.
#[derive(Default)]
struct Group {
    subjects: Vec<usize>,
    errors: Vec<Distances>,
}

impl Group {
    fn values(&self, pick: fn(&Distances) -> f64) -> Vec<f64> {
        self.errors.iter().map(pick).collect()
    }

    fn hausdorff(&self) -> Vec<f64> {
        self.values(|errors| errors.hausdorff)
    }
}

impl Setup {
    /// The mode counts at which any model was measured.
    pub(crate) fn all_modes(&self) -> impl Iterator<Item = usize> {
        self.modes.iter().chain(self.augmented_modes.iter().flatten()).copied()
    }

    /// A quantity with the unit of length after it.
    pub(crate) fn in_units(&self, quantity: &str) -> String {
        format!("{quantity} ({})", self.unit.as_deref().unwrap_or("data units"))
    }
}

impl Display for Setup {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (dimension, points) = (self.dimension, self.plan.points);
        match self.test_cases {
            Some(test) => write!(out, "{} to train on and {test} to test", counted(self.cases, "shape"))?,
            None => write!(out, "{} in {} folds", counted(self.cases, "shape"), self.folds)?,
        }
        write!(out, ", {dimension}D, {points} points")
    }
}

/// A comparison that was written into a folder of its own.
#[derive(Clone, Debug, Serialize)]
pub struct Filed {
    /// The folder, within the output folder.
    pub folder: String,
    /// What was found.
    #[serde(flatten)]
    pub summary: Summary,
}

/// The results of several comparisons.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Summaries {
    /// In the order that they ran.
    pub comparisons: Vec<Filed>,
}
