//! A comparison as files, and as text.

mod brief;
mod csv_files;
mod figures;
mod gallery;
mod page;
mod segmentation;
pub(crate) mod tables;

use std::path::Path;

use serde_json::json;
use shapefit::io::OutputDir;
use shapefit::{Error, Result};

pub(crate) use page::document;

use crate::compare::Comparison;
use crate::files::Files;
use crate::measurement::Method;
use crate::plot::Figure;
use crate::summary::Summary;

/// The name under which a folder's record lists a comparison's files.
pub(crate) const JOB: &str = "compare";

/// Every file that [`Comparison::write`] may write, so that one in the way is found before the work.
pub const REPORT_FILES: &[&str] = &[
    "report.html",
    "approximation.csv",
    "fitted.csv",
    "folds.csv",
    "summary.csv",
    "settings.json",
    "hausdorff.png",
    "compactness.csv",
    "compactness.svg",
    "difference.csv",
    "difference.svg",
    "difference_fitted.csv",
    "difference_fitted.svg",
    "generalisation.csv",
    "generalisation.svg",
    "hausdorff.csv",
    "hausdorff.svg",
    "hausdorff_fitted.csv",
    "hausdorff_fitted.svg",
    "hausdorff_sum.csv",
    "hausdorff_sum.svg",
    "segmentation.csv",
    "segmentation_error.csv",
    "segmentation_error.svg",
    "segmentation_parts.csv",
    "segmentation_parts_summary.csv",
    "segmentation_summary.csv",
    "specificity.csv",
    "specificity.svg",
];

impl<const D: usize> Comparison<D> {
    /// Writes `report.html`, the plots and the tables into `dir`: all of them, or none. Files
    /// that only an earlier run made are renamed to end in `.old`.
    pub fn write(&self, dir: &Path) -> Result<()> {
        self.files()?.finish_afresh(OutputDir::new(dir, JOB)?)
    }

    pub(crate) fn files(&self) -> Result<Files> {
        let mut files = self.summary.files()?;
        files.add("report.html", page::page(self)?.into_string());
        files.add("approximation.csv", csv_files::measurements(self, Method::Projected)?);
        files.add("fitted.csv", csv_files::measurements(self, Method::Fitted)?);
        files.add("folds.csv", csv_files::folds(&self.members)?);
        if self.summary.segmentation.is_some() {
            files.add("segmentation.csv", csv_files::searches(&self.searches)?);
        }
        if self.searches.iter().any(|row| !row.parts.is_empty()) {
            files.add("segmentation_parts.csv", csv_files::parts(&self.searches)?);
        }
        Ok(files)
    }
}

impl Files {
    /// A plot, and its values beside it.
    pub fn add_figure(&mut self, figure: &Figure) -> Result<()> {
        self.add(format!("{}.svg", figure.name), figure.svg()?);
        self.add(format!("{}.csv", figure.name), csv_files::figure(figure)?);
        Ok(())
    }
}

impl Summary {
    /// The curves, means and settings, which say nothing about any single case.
    pub(crate) fn files(&self) -> Result<Files> {
        let mut files = Files::default();
        for figure in figures::all(self) {
            files.add_figure(&figure)?;
        }
        files.add("hausdorff.png", figures::hausdorff(self, Method::Projected).png()?);
        files.add("summary.csv", csv_files::summary(self)?);
        let mut settings = json!(self.setup);
        if let Some(segmentation) = &self.segmentation {
            files.add_figure(&segmentation.figure(self))?;
            files.add("segmentation_summary.csv", csv_files::scores(&segmentation.scores)?);
            if segmentation.part_table().is_some() {
                files.add("segmentation_parts_summary.csv", csv_files::part_scores(&segmentation.scores)?);
            }
            settings["starts"] = json!(segmentation.starts);
            settings["appearance"] = json!(segmentation.appearance);
        }
        settings["models"] = self.models.iter().map(|model| model.name.as_str()).collect();
        settings["version"] = env!("CARGO_PKG_VERSION").into();
        files.add("settings.json", serde_json::to_string_pretty(&settings).map_err(Error::invalid)? + "\n");
        Ok(files)
    }
}
