//! Landmarks carried from a few templates to other shapes.

mod doubts;
mod files;
mod job;

use std::path::Path;

use ndarray::Array2;

use self::job::run;
use super::{Outcomes, Shape, Source};
use crate::dataset::{Findings, ReadOptions};
use crate::median::root_mean_square;
use crate::segment::Status;
use crate::{Finding, Message, Progress, Result};

/// Draws a target and its result under its id, as SVG. The harness has one: `shapefit_harness::transfer_picture`.
pub type TransferPicture = fn(&str, &Shape, &Transfer) -> Result<String>;

/// How to transfer landmarks.
#[derive(Clone, Debug, Default)]
pub struct TransferOptions<'a> {
    /// How to read the shapes. Its `table` and `mirror` are for the targets only. Unless its `reflect` is
    /// [`None`](crate::dataset::Reflect::None), the templates are reflected for a target of the other hand.
    pub read: ReadOptions,
    /// With this, [`transfer_into`] also writes a picture of each result.
    pub picture: Option<TransferPicture>,
    /// Hears how the work is going.
    pub progress: &'a dyn Progress,
}

/// The landmarks on one target.
#[derive(Clone, Debug, PartialEq)]
pub struct Transfer {
    /// Their names in the templates, or else their numbers from 1.
    pub names: Vec<String>,
    /// A row for each, in the target's own world.
    pub landmarks: Array2<f64>,
    /// How far each is expected to be from its true place, as a root mean square.
    pub uncertainty: Vec<f64>,
    /// Whether the target is of the other hand than most of the templates.
    pub is_reflected: bool,
    /// The reasons to doubt the result.
    pub doubts: Vec<Finding>,
    /// What reading and fitting it found, the doubts included.
    pub findings: Findings,
}

impl Transfer {
    /// Doubtful, if there is any reason to.
    pub fn status(&self) -> Status {
        if self.doubts.is_empty() { Status::Ok } else { Status::Doubtful }
    }

    /// The root mean square of the landmarks' uncertainties.
    pub fn typical_uncertainty(&self) -> f64 {
        root_mean_square(self.uncertainty.iter().copied())
    }

    /// Its hand, the doubts and what is odd about its file, in words. Empty if there is nothing to say.
    pub fn note(&self) -> Message {
        let clauses = self.findings.warnings.iter().map(Finding::clause);
        clauses.reduce(|all, next| all + "; ".into() + next).unwrap_or_default()
    }
}

/// A template's own landmarks, beside where the other templates put them.
#[derive(Clone, Debug, PartialEq)]
pub struct TemplateCheck {
    /// The template.
    pub id: String,
    /// The distance between the two, for each landmark.
    pub errors: Vec<f64>,
    /// What the others gave.
    pub placed: Transfer,
}

/// The results of a transfer.
#[derive(Debug)]
pub struct Transfers {
    /// Each target's.
    pub cases: Outcomes<Transfer>,
    /// The check of each template, if there are two or more.
    pub check: Vec<TemplateCheck>,
}

impl Transfers {
    /// The mean error over the check's templates and landmarks, if there is a check.
    pub fn check_error(&self) -> Option<f64> {
        let errors = self.check.iter().flat_map(|template| &template.errors);
        (!self.check.is_empty()).then(|| errors.clone().sum::<f64>() / errors.count() as f64)
    }
}

/// Carries the landmarks of `templates` to each of `targets`, whatever its pose, size and hand.
///
/// A shape may be a mask, any mesh, an outline, an open curve or a cloud of points. Each template is warped onto the
/// target as a [`Deformable`](crate::align::Deformable), and their landmarks are combined robustly. A target's own
/// `landmarks` are not read.
///
/// # Errors
/// If a template cannot be read, none has landmarks, or their numbers differ. A target that fails stops no other.
///
/// # Example
#[doc = example!(
    r#"std::fs::write("marks.csv", "name,x,y\ntip,51,30\nnotch,30,19\n").unwrap();"#,
    r#"std::fs::write("templates.csv", "shape,landmarks\ncases/labels/0.png,marks.csv\n").unwrap();"#,
    r#"let found = transfer("templates.csv", "truth.png", &Default::default())?.cases.into_results()?;"#,
    r#"assert_eq!(found[0].names, ["tip", "notch"]);"#,
    "assert!((found[0].landmarks[[0, 0]] - 52.0).abs() < 2.0);",
)]
pub fn transfer(
    templates: impl Into<Source>,
    targets: impl Into<Source>,
    options: &TransferOptions,
) -> Result<Transfers> {
    run(templates.into(), targets.into(), None, options)
}

/// The same as [`transfer`], and writes into `folder`: `ID.csv` and `ID.mrk.json` for each target with a row in
/// `results.csv`, and `check.csv` if there are several templates. If every target fails, nothing is written.
///
/// # Example
#[doc = example!(
    r#"std::fs::write("marks.csv", "name,x,y\ntip,51,30\n").unwrap();"#,
    r#"std::fs::write("templates.csv", "shape,landmarks\ncases/labels/0.png,marks.csv\n").unwrap();"#,
    r#"let done = transfer_into("templates.csv", "truth.png", "out", &Default::default())?;"#,
    r#"assert!(done.cases.0[0].files[0].ends_with("truth.csv"));"#,
)]
pub fn transfer_into(
    templates: impl Into<Source>,
    targets: impl Into<Source>,
    folder: impl AsRef<Path>,
    options: &TransferOptions,
) -> Result<Transfers> {
    run(templates.into(), targets.into(), Some(folder.as_ref()), options)
}
