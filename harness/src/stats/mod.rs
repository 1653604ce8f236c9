//! The statistics of a data set under a model, as a report. [`shapefit::stats`] does the sums.

mod charts;
mod maps;
mod page;
mod summary;
mod tables;
mod wording;

use std::path::Path;

use shapefit::io::{AnyModel, OutputDir};
use shapefit::stats::{Cohort, Effect, Question};
use shapefit::training::Model;
use shapefit::{Analysis, Error, Notes, Result, Source, StatsOptions};

pub use summary::{Finding, Peak, Summary};
pub use wording::scree;

use crate::files::Files;
use crate::job::title;
use crate::notes::sentences;

/// Every file that [`report`] may write, so that one in the way is found before the work.
pub const FILES: &[&str] = &[
    "report.html",
    "summary.json",
    "aligned.csv",
    "map.csv",
    "map.svg",
    "map.vtk",
    "modes.csv",
    "modes.svg",
    "outliers.csv",
    "outliers.svg",
    "permutations.csv",
    "permutations.svg",
    "scores.csv",
    "scores.svg",
    "scree.csv",
    "scree.svg",
    "size.csv",
    "size.svg",
    "tests.csv",
];

/// Does [`shapefit::Model::stats`], and writes `report.html` with its figures and tables into `folder`: all of
/// them, or none. Files that only an earlier run made are renamed to end in `.old`.
///
/// # Errors
/// As for that, and if the report would replace a file that it must not.
pub fn report(
    model: &shapefit::Model,
    data: Source,
    folder: &Path,
    options: &StatsOptions,
) -> Result<Summary> {
    let notes = Notes::new(options.progress);
    let listing = data.shapes(&model.read_options(&options.read)?, &notes)?;
    let inputs = listing.inputs().map(|path| path.as_path()).chain(model.path());
    let output = OutputDir::new(folder, "stats")?.protecting(inputs);
    output.check(FILES)?;

    let title = title(&listing);
    let study = model.stats(listing, &StatsOptions { progress: &notes, ..options.clone() })?;
    let notes = sentences(&notes.heard(), options.progress);
    let (summary, files) = match (model.as_any(), study) {
        (AnyModel::Plane(model, _), shapefit::Study::Plane(own)) => {
            Study::new(model, own).files(title, options.seed, &notes)
        }
        (AnyModel::Space(model, _), shapefit::Study::Space(own)) => {
            Study::new(model, own).files(title, options.seed, &notes)
        }
        _ => unreachable!("a study has the dimension of its model"),
    }?;
    files.finish_afresh(output)?;
    Ok(summary)
}

/// What the report on an `analysis` under `model` would say first.
pub fn summary<const D: usize>(model: &Model<D>, analysis: Analysis<D>, title: String, seed: u64) -> Summary {
    Summary::of(&Study::new(model, analysis), title, seed)
}

/// All that the report is made from.
struct Study<'a, const D: usize> {
    model: &'a Model<D>,
    unit: Option<&'static str>,
    cohort: Cohort<D>,
    tested: Option<(Question, Effect)>,
}

/// A figure, and its values.
struct Exhibit {
    /// The stem of its files' names.
    name: &'static str,
    svg: String,
    csv: Vec<u8>,
}

impl<'a, const D: usize> Study<'a, D> {
    fn new(model: &'a Model<D>, Analysis { cohort, tested, unit, .. }: Analysis<D>) -> Self {
        Self { model, unit, cohort, tested }
    }

    fn files(&self, title: String, seed: u64, notes: &[String]) -> Result<(Summary, Files)> {
        let mut exhibits = vec![charts::outliers(self)?, charts::scores(self)?, maps::map(self)?];
        if self.model.shape.learned_modes() > 0 {
            exhibits.extend([charts::scree(self)?, maps::modes(self)?]);
        }
        let mut files = Files::default();
        if let Some((question, effect)) = &self.tested {
            exhibits.push(charts::permutations(effect)?);
            exhibits.extend(effect.size.as_ref().map(|_| charts::size(self, question, effect)).transpose()?);
            files.add("tests.csv", tables::tests_csv(effect)?);
        }
        let summary = Summary::of(self, title, seed);
        files.add("report.html", page::page(self, &summary, &exhibits, notes).into_string());
        files.add("summary.json", serde_json::to_string_pretty(&summary).map_err(Error::invalid)? + "\n");
        files.add("aligned.csv", tables::aligned(&self.cohort.shapes)?);
        if D == 3 {
            files.add("map.vtk", maps::mesh(self));
        }
        for Exhibit { name, svg, csv } in exhibits {
            files.add(format!("{name}.svg"), svg);
            files.add(format!("{name}.csv"), csv);
        }
        Ok((summary, files))
    }

    fn effect(&self) -> Option<&Effect> {
        self.tested.as_ref().map(|(_, effect)| effect)
    }

    fn ids(&self) -> &[String] {
        self.cohort.shapes.ids()
    }

    fn is_bare(&self) -> bool {
        self.cohort.shapes.mean().is_bare()
    }

    /// What a case's size is.
    fn size_name(&self) -> &'static str {
        match (self.is_bare(), self.cohort.shapes.mean().size_dimension()) {
            (true, _) => "centroid size",
            (_, 1) => "length",
            (_, 2) => "area",
            _ => "volume",
        }
    }

    /// A length's name, with its unit if that is known.
    fn in_units(&self, name: &str) -> String {
        self.unit.map_or(name.to_owned(), |unit| format!("{name} ({unit})"))
    }

    /// Each learned mode's share of the model's variance.
    fn shares(&self) -> Vec<f64> {
        let model = &self.model.shape;
        model.learned_variances().iter().map(|variance| variance / model.total_variance()).collect()
    }
}
