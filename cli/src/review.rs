//! What a build says about its cases: a table of all of them, and the few to look at.

use std::cmp::Reverse;

use serde_json::{Value, json};
use shapefit::geometry::Boundary;
use shapefit::io::Dataset;
use shapefit::some_of;
use shapefit::training::{Built, Cases, Quality};
use shapefit::{Progress, Result};

use crate::completing::Completions;
use crate::sheet::Sheet;

const COLUMNS: [&str; 11] = [
    "size",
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

/// The cases of a model, worst first.
pub struct Review<'a, const D: usize> {
    cases: &'a Dataset<D>,
    rows: Vec<Quality>,
    mean: &'a Boundary<D>,
    modes: usize,
}

impl<'a, const D: usize> Review<'a, D> {
    pub fn new(built: &'a Built<D>, cases: &'a Dataset<D>, progress: &dyn Progress) -> Result<Self> {
        let model = &built.model.shape;
        Ok(Self { cases, rows: built.quality(cases, progress)?, mean: model.mean(), modes: model.modes() })
    }

    /// `NAME.cases.csv`, with the `partial` cases last.
    pub fn table(&self, partial: &Completions) -> Result<Vec<u8>> {
        let mut columns = COLUMNS.map(String::from).to_vec();
        columns.splice(1..1, self.mean.part_labels().iter().map(|label| format!("size_{label}")));
        let mut sheet = Sheet::new(&columns, self.modes)?;
        for case in &self.rows {
            let findings = self.cases.findings(case.index);
            let measures = [
                case.residual,
                case.missed_rays as f64,
                case.folded_cells as f64,
                case.oddness,
                case.handles as f64,
            ];
            let numbers = [case.size].into_iter().chain(findings.part_sizes()).chain(measures);
            let flags = [case.outlier, case.mirrored].map(|flag| if flag { "yes" } else { "no" }.to_owned());
            let cells = numbers.map(|number| number.to_string()).chain(flags).chain([
                findings.cleaned(),
                "no".to_owned(),
                String::new(),
            ]);
            sheet.row(self.cases.id(case.index), cells.collect(), &case.scores)?;
        }
        for (entry, result) in &partial.0 {
            let (mut cells, case) = (vec![String::new(); columns.len()], result.as_ref().ok());
            cells[columns.len() - 2] = "yes".to_owned();
            if let Some(case) = case {
                // The residual follows the sizes.
                let numbers = case.sizes.iter().chain([&case.residual]);
                cells.iter_mut().zip(numbers).for_each(|(cell, number)| *cell = number.to_string());
                cells[columns.len() - 3] = case.findings.cleaned();
                cells[columns.len() - 1] = case.uncertainty.to_string();
            }
            sheet.row(&entry.id, cells, case.map_or(&[], |case| &case.scores))?;
        }
        sheet.into_bytes()
    }

    /// The same rows as objects.
    pub fn records(&self) -> Vec<Value> {
        let record = |case: &Quality| {
            let (findings, mut record) = (self.cases.findings(case.index), json!(case));
            record["id"] = json!(self.cases.id(case.index));
            record["part_sizes"] = json!(findings.part_sizes());
            record["cleaned"] = json!(findings.cleaned());
            record
        };
        self.rows.iter().map(record).collect()
    }

    /// Names a few cases of each doubtful kind in a note, and gives all of them as JSON fields.
    pub fn doubts(&self, progress: &dyn Progress) -> Vec<(&'static str, Value)> {
        let id = |case: &Quality| self.cases.id(case.index);
        let ids = |test: &dyn Fn(&Quality) -> bool| -> Vec<&str> {
            self.rows.iter().filter(|case| test(case)).map(id).collect()
        };
        let mirrored = ids(&|case| case.mirrored);
        if !mirrored.is_empty() {
            progress.note(&format!(
                "Probably mirrored, but modelled as given: {}. To reflect a case, put yes in a manifest's \
                 `mirror` column.",
                some_of(&mirrored)
            ));
        }
        // Being mirrored is reason enough to be odd.
        let unexplained = ids(&|case| case.outlier && !case.mirrored);
        if !unexplained.is_empty() {
            progress.note(&format!("Outliers, worth a look: {}.", some_of(unexplained)));
        }

        let usual = self.mean.handles();
        let mut unlike: Vec<&Quality> = self.rows.iter().filter(|case| case.handles != usual).collect();
        unlike.sort_by_key(|case| Reverse(case.handles.abs_diff(usual)));
        if !unlike.is_empty() {
            let counts = unlike.iter().map(|case| format!("{} has {}", id(case), case.handles));
            progress.note(&format!(
                "Holes through the shape (handles): the model has {usual}, but {}.",
                some_of(counts)
            ));
        }
        vec![
            ("outliers", json!(ids(&|case| case.outlier))),
            ("mirrored", json!(mirrored)),
            ("other_handles", unlike.into_iter().map(id).collect()),
            ("cleaned", json!(ids(&|case| !self.cases.findings(case.index).cleaned().is_empty()))),
        ]
    }
}
