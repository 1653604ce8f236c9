//! The statistics of a data set under a model, as a report. [`shapefit::stats`] does the sums.

mod charts;
mod maps;
mod page;
mod request;
mod summary;
mod tables;
mod wording;

use shapefit::io::{AnyModel, Data, Dataset, Listing, OutputDir};
use shapefit::stats::{Cohort, Effect, Question, test};
use shapefit::training::Model;
use shapefit::{Error, Progress, Result};

pub use request::Request;
pub use summary::{Finding, Peak, Summary};

use crate::files::Files;
use crate::notes::Notes;

/// Every file that [`report`] may write, so that a caller can protect its inputs beforehand.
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

/// Reads the cases, answers the request, and writes `report.html` with its figures and tables: all of them,
/// or none. Those of the [`FILES`] that only an earlier run made are renamed to end in `.old`.
///
/// # Errors
/// If a case cannot be read or encoded, a column cannot be used, or the cases cannot answer the request.
pub fn report(
    model: &AnyModel,
    listing: &Listing,
    request: &Request,
    output: OutputDir,
    progress: &dyn Progress,
) -> Result<Summary> {
    let notes = Notes::with_stages(progress);
    // The columns are checked before the long work.
    let question = request.question(&listing.whole(&notes)?, &notes)?;
    let (summary, files) = match (model, listing.selecting(&notes)?.read(&notes)?) {
        (AnyModel::Plane(model, _), Data::Plane(cases)) => {
            Study::new(model, &cases, question, &notes)?.files(request, &notes)
        }
        (AnyModel::Space(model, _), Data::Space(cases)) => {
            Study::new(model, &cases, question, &notes)?.files(request, &notes)
        }
        (_, Data::Plane(_)) => Err(Error::invalid("the cases are 2D, but the model is 3D")),
        (_, Data::Space(_)) => Err(Error::invalid("the cases are 3D, but the model is 2D")),
    }?;
    files.finish_instead_of(FILES, output)?;
    Ok(summary)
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
    fn new(
        model: &'a Model<D>,
        cases: &Dataset<D>,
        question: Option<Question>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let cohort = Cohort::new(model, cases, progress)?;
        let tested = question.map(|asked| test(&cohort.shapes, &asked, progress).map(|found| (asked, found)));
        Ok(Self { model, unit: cases.unit(), tested: tested.transpose()?, cohort })
    }

    fn files(&self, request: &Request, notes: &Notes) -> Result<(Summary, Files)> {
        let mut exhibits = vec![charts::outliers(self)?, charts::scores(self)?, maps::map(self)?];
        if self.model.shape.modes() > 0 {
            exhibits.extend([charts::scree(self)?, maps::modes(self)?]);
        }
        let mut files = Files::default();
        if let Some((question, effect)) = &self.tested {
            exhibits.push(charts::permutations(effect)?);
            exhibits.extend(effect.size.as_ref().map(|_| charts::size(self, question, effect)).transpose()?);
            files.add("tests.csv", tables::tests_csv(effect)?);
        }
        let summary = Summary::of(self, request);
        files.add("report.html", page::page(self, &summary, &exhibits, &notes.heard()).into_string());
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
        match (self.is_bare(), D) {
            (true, _) => "centroid size",
            (_, 2) => "area",
            _ => "volume",
        }
    }

    /// A length's name, with its unit if that is known.
    fn in_units(&self, name: &str) -> String {
        self.unit.map_or(name.to_owned(), |unit| format!("{name} ({unit})"))
    }

    /// Each mode's share of the model's variance.
    fn shares(&self) -> Vec<f64> {
        let model = &self.model.shape;
        model.variances().iter().map(|variance| variance / model.total_variance()).collect()
    }
}
