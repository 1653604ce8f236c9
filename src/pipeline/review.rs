//! What a build says about its cases: a table of all of them, and the few to look at.

use std::cmp::{Ordering, Reverse};

use serde::Serialize;

use super::fidelity::check_fidelity;
use super::screening::ids;
use super::table::score_columns;
use super::{CompletionSummary, ModelInfo, Outcomes};
use crate::align::radius;
use crate::dataset::Dataset;
use crate::io::{csv_bytes, text_cell};
use crate::stats::Outliers;
use crate::training::{Cases, Model, Quality, SetFidelity};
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
    /// How closely the model follows it.
    #[serde(flatten)]
    pub quality: Quality,
    /// Whether it lies far from the other cases, by the rule of [`Outliers`].
    pub outlier: bool,
    /// Whether it is of the rarer hand, and was modelled as it is.
    pub mirrored: bool,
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
    /// How closely the model follows them: as a whole, and then each part. Bare landmarks have none.
    pub fidelity: Vec<SetFidelity>,
    /// Every note of the build, in order.
    pub notes: Vec<Note>,
    /// Whether given landmarks took the place of the number of points that was asked for.
    pub points_overruled: bool,
}

impl Review {
    /// Reviews the `cases` of a `model`, which have this `quality`, and notes those that are doubtful. Those of the
    /// `other_hand` were modelled as they are.
    ///
    /// # Errors
    /// If the model does not follow them.
    pub(super) fn new<const D: usize>(
        model: &Model<D>,
        cases: &Dataset<D>,
        quality: Vec<Quality>,
        other_hand: &[usize],
        progress: &dyn Progress,
    ) -> Result<Self> {
        let fidelity = check_fidelity(model, cases, &quality, true)?;
        let outliers = Outliers::new(&model.shape, &quality).found();
        let notes = [
            Finding::Outlier.about(ids(cases, outliers.iter().copied())),
            other_handles(model, cases, &quality),
            Finding::PoseAmbiguous.about(ids(cases, model.ambiguous_poses(cases, progress)?)),
            Finding::DoubtfulCorrespondence.about(ids(cases, model.doubtful_correspondence(&quality))),
        ];
        let notes = Vec::from_iter(notes.into_iter().filter(|note| !note.cases.is_empty()));
        notes.iter().for_each(|note| progress.note(note));

        let labels = model.shape.mean().part_labels();
        let case = |mut quality: Quality| {
            let (index, findings) = (quality.index, cases.findings(quality.index));
            let part_sizes = Vec::from_iter(labels.iter().map(|&label| findings.part_size(label)));
            if !cases.absent_parts(index).is_empty() {
                quality.size = part_sizes.iter().sum();
            }
            CaseReview {
                id: cases.id(index).to_owned(),
                quality,
                outlier: outliers.contains(&index),
                mirrored: other_hand.binary_search(&index).is_ok(),
                part_sizes,
                cleaned: findings.cleaned(),
            }
        };
        let mut cases = Vec::from_iter(quality.into_iter().map(case));
        // Given points have no residual but rounding, which must not decide the order.
        let rounding = 1e-9 * radius(&model.shape.mean().points);
        let badness = |CaseReview { mirrored, outlier, quality, .. }: &CaseReview| {
            (*mirrored, *outlier, quality.aligned_residual().max(rounding), quality.oddness)
        };
        cases.sort_by(|a, b| badness(b).partial_cmp(&badness(a)).unwrap_or(Ordering::Equal));
        Ok(Self { cases, fidelity, notes, points_overruled: false })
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
        let whole = self.cases.iter().map(
            |CaseReview { id, quality: case, outlier, mirrored, part_sizes, cleaned }| {
                let cells = [
                    case.residual.to_string(),
                    case.missed_rays.to_string(),
                    case.folded_cells.to_string(),
                    case.oddness.to_string(),
                    case.handles.to_string(),
                    flag(*outlier),
                    flag(*mirrored),
                    cleaned.clone(),
                    flag(false),
                    String::new(),
                ];
                row(id, &[&[case.size], &part_sizes[..]].concat(), cells, &case.scores)
            },
        );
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

/// The note on the cases, if any, that have more or fewer handles than the `model`.
pub(super) fn other_handles<const D: usize>(
    model: &Model<D>,
    cases: &dyn Cases<D>,
    quality: &[Quality],
) -> Note {
    let usual = model.shape.mean().handles();
    let mut unlike = Vec::from_iter(quality.iter().filter(|case| case.handles != usual));
    unlike.sort_by_key(|case| Reverse(case.handles.abs_diff(usual)));
    let found = unlike.iter().map(|case| case.handles).collect();
    Finding::OtherHandles { usual, found }.about(ids(cases, unlike.iter().map(|case| case.index)))
}
