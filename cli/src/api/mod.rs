//! The commands' work for either dimension, with its results in memory. The Python package binds this.
//!
//! Nothing here is generic, so the algorithms are compiled once for the command and the package.

mod flat;
mod model;
mod results;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use shapefit::io::{AnyModel, Data, Dataset, Given, Listing, ReadOptions, export};
use shapefit::{Error, Progress, Result};
use shapefit_harness::Measurement;

pub use self::flat::{Encoding, Mask, Shape, shape_content};
pub use self::model::{Model, Outcomes};
pub use self::results::{Completion, Projection, Segmentation};
pub use crate::options::{Appearance, BuildArgs};
use crate::review::Review;
pub use crate::tasks::{Build, Compare, Keep, Measures, Projected, SegmentOptions, Segmented, measure};
use crate::tasks::{Trained, finish_export, open_export};

/// Where cases come from.
#[derive(Clone)]
pub enum Source {
    /// Folders, manifests and files, as on the command line.
    Paths(Vec<PathBuf>),
    /// Cases that the caller listed.
    Cases(Vec<Given>),
    /// A path that must hold one case.
    One(PathBuf),
}

impl Source {
    /// Lists it as shapes.
    pub fn shapes(self, options: &ReadOptions, progress: &dyn Progress) -> Result<Listing> {
        self.list(|paths| Listing::new(paths, options, progress), options, progress)
    }

    /// Lists it as images.
    pub fn images(self, options: &ReadOptions, progress: &dyn Progress) -> Result<Listing> {
        self.list(|paths| Listing::of_images(paths, options, progress), options, progress)
    }

    fn list(
        self,
        find: impl Fn(&[PathBuf]) -> Result<Listing>,
        options: &ReadOptions,
        progress: &dyn Progress,
    ) -> Result<Listing> {
        match self {
            Self::Paths(paths) => find(&paths),
            Self::Cases(cases) => Listing::of_given(cases, options, progress),
            Self::One(path) => find(std::slice::from_ref(&path)).and_then(|listing| match listing.entries.len() {
                1 => Ok(listing),
                count => Err(Error::file(
                    path,
                    format!("it holds {count} cases, where one is needed; project_all, segment_all and complete_all take many"),
                )),
            }),
        }
    }
}

/// Builds a model, and gives it with the rows of its `NAME.cases.csv`. With a `folder`, the cases are exported.
pub fn build(
    listing: &Listing,
    task: &Build,
    folder: Option<&Path>,
    progress: &dyn Progress,
) -> Result<(Model, Vec<Value>)> {
    fn run<const D: usize>(
        (listing, cases): (&Listing, &Dataset<D>),
        task: &Build,
        folder: Option<&Path>,
        progress: &dyn Progress,
    ) -> Result<(Trained<D>, Vec<Value>)> {
        let output = folder.map(|folder| open_export(folder, cases, listing)).transpose()?;
        let trained = task.run(cases, progress)?;
        let review = Review::new(&trained.built, cases, progress)?;
        review.doubts(progress);
        let rows = review.records();
        if let Some(output) = output {
            export(&trained.built, cases, &output)?;
            finish_export(output, progress)?;
        }
        Ok((trained, rows))
    }
    match listing.read(progress)? {
        Data::Plane(cases) => run((listing, &cases), task, folder, progress)
            .map(|(new, rows)| (Model(AnyModel::Plane(new.built.model, new.segmenter)), rows)),
        Data::Space(cases) => run((listing, &cases), task, folder, progress)
            .map(|(new, rows)| (Model(AnyModel::Space(new.built.model, new.segmenter)), rows)),
    }
}

/// Compares the kinds of model. Gives the text that the command prints, and JSON of the `summary` and of
/// the `errors` of every case.
pub fn compare(
    data: Listing,
    test: Option<Listing>,
    task: &Compare,
    progress: &dyn Progress,
) -> Result<(String, String)> {
    let (summary, measurements) = task.run(data, test, progress)?;
    let row = |Measurement { model, condition, fold, id, errors, .. }| {
        json!({
            "model": summary.models[model].name, "method": condition.method, "split": condition.split,
            "fold": fold, "modes": condition.modes, "id": id,
            "hausdorff": errors.hausdorff, "hd95": errors.hd95, "mean_distance": errors.mean_distance,
        })
    };
    let errors: Value = measurements.into_iter().map(row).collect();
    Ok((summary.to_string(), json!({ "summary": summary, "errors": errors }).to_string()))
}
