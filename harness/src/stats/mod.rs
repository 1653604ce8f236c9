//! The statistics of a data set under a model, as a report. [`shapefit::stats`] does the sums.

mod allometry;
mod charts;
mod classification;
mod formula;
mod maps;
mod page;
mod plates;
mod pls;
mod summary;
mod symmetry;
mod tables;
mod wording;

use std::collections::HashMap;
use std::path::Path;

use maud::Markup;
use shapefit::geometry::{Boundary, Vector};
use shapefit::io::{AnyModel, OutputDir, WideTable};
use shapefit::stats::{Cohort, Configurations, Effect, Question};
use shapefit::training::Model;
use shapefit::{Analysis, Error, Morphometrics, Notes, Result, Source, StatsOptions};

pub use crate::picture::{FigureOptions, View};
pub use summary::{Finding, Peak, Summary};
pub use wording::scree;

use crate::job::title;
use crate::notes::sentences;
use plates::Figures;

/// The files of the overview and of the tests of a trait, so that one in the way is found before the work.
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
    Ok(analyse(model, data, Some(folder), options, &FigureOptions::default())?.0)
}

/// The same, with the look of the `figures` given, and the study returned too. With no `folder`, nothing is written.
///
/// # Errors
/// As for [`report`], and if such figures cannot be drawn.
pub fn analyse(
    model: &shapefit::Model,
    data: Source,
    folder: Option<&Path>,
    options: &StatsOptions,
    figures: &FigureOptions,
) -> Result<(Summary, shapefit::Study)> {
    figures.check(model.dimension())?;
    let notes = Notes::new(options.progress);
    let listing = data.shapes(&model.read_options(&options.read)?, &notes)?;
    let inputs = listing.inputs().map(|path| path.as_path()).chain(model.path());
    let output =
        folder.map(|folder| OutputDir::new(folder, "stats")).transpose()?.map(|own| own.protecting(inputs));
    output.iter().try_for_each(|output| output.check(files(options)))?;

    let title = title(&listing);
    let study = model.stats(listing, &StatsOptions { progress: &notes, ..options.clone() })?;
    let notes = sentences(&notes.heard(), options.progress);
    let summary = match (model.as_any(), &study) {
        (AnyModel::Plane(model, _), shapefit::Study::Plane(own)) => {
            Study::new(model, own, options, figures).finish(title, &notes, output)
        }
        (AnyModel::Space(model, _), shapefit::Study::Space(own)) => {
            Study::new(model, own, options, figures).finish(title, &notes, output)
        }
        _ => unreachable!("a study has the dimension of its model"),
    }?;
    Ok((summary, study))
}

/// The files that these `options` are known to ask for before the work.
fn files(options: &StatsOptions) -> Vec<&'static str> {
    let asked = [
        (true, FILES),
        (options.formula.is_some(), formula::FILES),
        (options.symmetry, symmetry::FILES),
        (options.classify, classification::FILES),
        (!options.pls.is_empty(), pls::FILES),
    ];
    asked.into_iter().filter(|own| own.0).flat_map(|own| own.1).copied().collect()
}

/// What the report on an `analysis` under `model` would say first, without its title.
pub fn summary<const D: usize>(model: &Model<D>, analysis: &Analysis<D>, options: &StatsOptions) -> Summary {
    Summary::of(&Study::new(model, analysis, options, &FigureOptions::default()), String::new())
}

/// All that the report is made from.
struct Study<'a, const D: usize> {
    model: &'a Model<D>,
    unit: Option<&'static str>,
    cohort: &'a Cohort<D>,
    tested: &'a Option<(Question, Effect)>,
    morphometrics: &'a Morphometrics,
    /// For each case, the landmarks that were estimated, with spaces between them. Empty if no case has any.
    estimated: Vec<String>,
    permutations: usize,
    seed: u64,
    figures: Figures<'a, D>,
}

/// A figure, and its values.
struct Exhibit {
    /// The stem of its files' names.
    name: &'static str,
    svg: String,
    csv: Vec<u8>,
}

impl Exhibit {
    /// Stages its files, and gives it as part of the page.
    fn write(self, output: &OutputDir, description: &str) -> Result<Markup> {
        output.write(format!("{}.svg", self.name), &self.svg)?;
        output.write(format!("{}.csv", self.name), self.csv)?;
        Ok(page::image(&self.svg, description))
    }
}

impl<'a, const D: usize> Study<'a, D> {
    fn new(
        model: &'a Model<D>,
        analysis: &'a Analysis<D>,
        options: &StatsOptions,
        figures: &FigureOptions,
    ) -> Self {
        let Analysis { cohort, tested, morphometrics, unit, estimated, .. } = analysis;
        let any_estimated = estimated.iter().any(|own| !own.is_empty());
        Self {
            model,
            unit: *unit,
            cohort,
            tested,
            morphometrics,
            estimated: estimated.iter().filter(|_| any_estimated).map(|own| own.join(" ")).collect(),
            permutations: options.permutations,
            seed: options.seed,
            figures: Figures::new(analysis, &model.conventions, figures),
        }
    }

    /// Its summary, once the report is in the `output` folder, if there is one.
    fn finish(&self, title: String, notes: &[String], output: Option<OutputDir>) -> Result<Summary> {
        let summary = Summary::of(self, title);
        let Some(output) = output else { return Ok(summary) };
        let page = page::page(self, &summary, notes, &output)?;
        self.write_shapes(&output, "aligned.csv", self.ids(), self.cohort.shapes.coordinates())?;
        output
            .write("summary.json", serde_json::to_string_pretty(&summary).map_err(Error::invalid)? + "\n")?;
        output.write("report.html", page.into_string())?;
        output.finish_afresh(&shapefit::Silent)?;
        Ok(summary)
    }

    /// Stages shapes as a data set. Those of single cases say which of their points were estimated.
    fn write_shapes(
        &self,
        output: &OutputDir,
        name: &str,
        ids: &[String],
        coordinates: &[Vec<f64>],
    ) -> Result<()> {
        let marks = HashMap::<_, _>::from_iter(self.ids().iter().zip(&self.estimated));
        let marks = ids.iter().map(|id| marks.get(id).map(|&own| own.clone())).collect::<Option<Vec<_>>>();
        let last = marks.as_deref().map(|marks| (tables::ESTIMATED, marks));
        output.write_pieces(name, WideTable { dimension: D, ids, coordinates, last }.lines())
    }

    fn write_configurations(&self, output: &OutputDir, name: &str, all: &Configurations) -> Result<()> {
        self.write_shapes(output, name, &all.ids, &all.coordinates)
    }

    fn mean(&self) -> &'a Boundary<D> {
        self.cohort.shapes.mean()
    }

    /// The shape with these `coordinates`, one point after another.
    fn shape(&self, coordinates: &[f64]) -> Boundary<D> {
        self.mean()
            .with_points(coordinates.as_chunks::<D>().0.iter().map(|&point| Vector::from(point)).collect())
    }

    fn effect(&self) -> Option<&Effect> {
        self.tested.as_ref().map(|(_, effect)| effect)
    }

    fn ids(&self) -> &[String] {
        self.cohort.shapes.ids()
    }

    fn is_bare(&self) -> bool {
        self.mean().is_bare()
    }

    /// What a case's size is.
    fn size_name(&self) -> &'static str {
        match (self.is_bare(), self.mean().size_dimension()) {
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
