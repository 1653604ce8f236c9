//! What a build says about its cases: a table of all of them, and the few to look at.

use std::cmp::Reverse;

use serde::Serialize;

use super::table::score_columns;
use super::{CompletionSummary, ModelInfo, Outcomes};
use crate::dataset::Dataset;
use crate::io::{csv_bytes, text_cell};
use crate::training::{Built, Cases, Quality};
use crate::{Finding, Note, Progress, Result};

/// The columns of `NAME.cases.csv` between the sizes and the scores.
const COLUMNS: [&str; 10] = [
    "residual",
    "missed_rays",
    "folded_cells",
    "oddness",
    "handles",
    "outlier",
    "mirrored",
    "cleaned",
    "partial",
    "uncertainty",
];

/// One training case, as its model holds it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CaseReview {
    /// The case.
    pub id: String,
    /// How closely the model follows it, and how it stands among the others.
    #[serde(flatten)]
    pub quality: Quality,
    /// The volume or area of each part, in the order of their labels.
    pub part_sizes: Vec<f64>,
    /// What was removed or repaired on reading, in words.
    pub cleaned: String,
}

/// What a build found.
#[derive(Clone, Debug, PartialEq)]
pub struct Review {
    /// The training cases, worst first.
    pub cases: Vec<CaseReview>,
    /// Every note of the build, in order.
    pub notes: Vec<Note>,
    /// Whether given landmarks took the place of the number of points that was asked for.
    pub points_overruled: bool,
}

impl Review {
    /// Checks each of the `cases` that a model was `built` from, and notes those that are doubtful.
    pub(super) fn new<const D: usize>(
        built: &Built<D>,
        cases: &Dataset<D>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let case = |quality: Quality| {
            let (id, findings) = (cases.id(quality.index).to_owned(), cases.findings(quality.index));
            CaseReview { id, quality, part_sizes: findings.part_sizes(), cleaned: findings.cleaned() }
        };
        let cases = Vec::from_iter(built.quality(cases, progress)?.into_iter().map(case));
        let notes = doubts(&cases, built.model.shape.mean().handles());
        notes.iter().for_each(|note| progress.note(note));
        Ok(Self { cases, notes, points_overruled: false })
    }

    /// The ids of the cases that the notes name for a finding that passes `test`.
    pub fn found(&self, test: impl Fn(&Finding) -> bool) -> Vec<&str> {
        self.notes
            .iter()
            .filter(|note| test(&note.finding))
            .flat_map(|note| &note.cases)
            .map(String::as_str)
            .collect()
    }

    /// `NAME.cases.csv`, with the `partial` cases last.
    pub(super) fn table(&self, model: &ModelInfo, partial: &Outcomes<CompletionSummary>) -> Result<Vec<u8>> {
        let sizes = model.parts.iter().map(|label| format!("size_{label}"));
        let header =
            ["id", "size"].map(String::from).into_iter().chain(sizes).chain(COLUMNS.map(String::from));
        let header: Vec<String> = header.chain(score_columns(model.modes)).collect();
        let row = |id: &str, sizes: &[f64], cells: [String; COLUMNS.len()], scores: &[f64]| {
            let numbers = |values: &[f64], count: usize| {
                Vec::from_iter((0..count).map(|at| values.get(at).map(f64::to_string).unwrap_or_default()))
            };
            [
                vec![text_cell(id).into_owned()],
                numbers(sizes, 1 + model.parts.len()),
                cells.into(),
                numbers(scores, model.modes),
            ]
            .concat()
        };
        let flag = |is_so: bool| if is_so { "yes" } else { "no" }.to_owned();
        let whole = self.cases.iter().map(|CaseReview { id, quality: case, part_sizes, cleaned }| {
            let cells = [
                case.residual.to_string(),
                case.missed_rays.to_string(),
                case.folded_cells.to_string(),
                case.oddness.to_string(),
                case.handles.to_string(),
                flag(case.outlier),
                flag(case.mirrored),
                cleaned.clone(),
                flag(false),
                String::new(),
            ];
            row(id, &[&[case.size], &part_sizes[..]].concat(), cells, &case.scores)
        });
        let partial = partial.0.iter().map(|outcome| {
            let mut cells =
                COLUMNS.map(|column| if column == "partial" { flag(true) } else { String::new() });
            let Ok(case) = &outcome.result else { return row(&outcome.id, &[], cells, &[]) };
            let [residual, .., cleaned, _, uncertainty] = &mut cells;
            (*residual, *cleaned) = (case.residual.to_string(), case.findings.cleaned());
            *uncertainty = case.uncertainty.to_string();
            row(&outcome.id, &[&[case.size], &case.part_sizes[..]].concat(), cells, &case.scores)
        });
        csv_bytes([header].into_iter().chain(whole).chain(partial))
    }
}

/// A note on the cases of each doubtful kind. The mean shape has the `usual` number of handles.
fn doubts(cases: &[CaseReview], usual: usize) -> Vec<Note> {
    let ids = |test: fn(&Quality) -> bool| {
        cases.iter().filter(move |case| test(&case.quality)).map(|case| &case.id)
    };
    let mut unlike = Vec::from_iter(cases.iter().filter(|case| case.quality.handles != usual));
    unlike.sort_by_key(|case| Reverse(case.quality.handles.abs_diff(usual)));
    let found = unlike.iter().map(|case| case.quality.handles).collect();
    let notes = [
        Finding::OtherHand.about(ids(|case| case.mirrored)),
        // Being mirrored is reason enough to be odd.
        Finding::Outlier.about(ids(|case| case.outlier && !case.mirrored)),
        Finding::OtherHandles { usual, found }.about(unlike.iter().map(|case| &case.id)),
    ];
    notes.into_iter().filter(|note| !note.cases.is_empty()).collect()
}
