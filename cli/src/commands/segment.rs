use std::path::PathBuf;

use serde_json::{Value, json};
use shapefit::dataset::Frames;
use shapefit::io::DicomMask;
use shapefit::segment::Status;
use shapefit::{Model, Progress, Result, SegmentOptions, SegmentationSummary, some_of};

use crate::options::one_of;
use crate::terminal::{Outcome, spelled};

#[derive(clap::Args)]
pub struct Args {
    /// A model file that `shapefit build` made from shapes with images
    model: PathBuf,
    /// Images, folders of them, or a manifest with an `image` column
    #[arg(required = true, value_name = "IMAGE")]
    images: Vec<PathBuf>,
    /// The folder for each image's mask, boundary and preview, and results.csv
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Start in the pose of this mask, mesh or outline [default: wherever the object is found]
    #[arg(long, value_name = "SHAPE")]
    start: Option<PathBuf>,
    /// Reflect the images in world x for the model, and the results back
    #[arg(long)]
    mirror: bool,
    /// Hold a DDM within the range of displacements that is expected of its training cases
    #[arg(long)]
    inside_hull: bool,
    /// The frame to take of a film or a 4D image, counted from 1, or `all` for each
    #[arg(long, value_name = "N|all")]
    frame: Option<Frames>,
    /// Also write each mask as a DICOM segmentation or structure set that refers to its series
    #[arg(long, value_name = "KIND", value_parser = one_of::<DicomMask>(&["seg", "rtstruct"]))]
    dicom: Option<DicomMask>,
}

impl Args {
    pub fn run(&self, progress: &dyn Progress) -> Result<Outcome> {
        let (model, start) = (Model::load(&self.model)?, self.start.as_ref().map(Into::into));
        let options = SegmentOptions {
            start,
            mirror: self.mirror,
            inside_hull: self.inside_hull,
            spacing: None,
            frames: self.frame,
            dicom: self.dicom,
            progress,
        };
        let cases = model.segment_into(self.images.clone(), &self.output, &options)?;

        let mut text = format!("Segmented {} of {} images.", cases.done().count(), cases.0.len());
        let doubtful = Vec::from_iter(
            cases.done().filter(|(_, case)| case.status == Status::Doubtful).map(|(id, _)| id),
        );
        if !doubtful.is_empty() {
            text += &format!(" Doubtful, so look at the preview: {}.", some_of(doubtful));
        }
        text += &format!("\nWrote {}.", self.output.display());
        let parts = model.parts();
        let rows = Value::from_iter(cases.0.iter().map(|case| row(case, &parts)));
        Ok(Outcome::new(json!({ "cases": rows }), text).with_failures(cases.into_results().err()))
    }
}

/// A case's columns by name. Those that it lacks are null.
fn row(outcome: &shapefit::Outcome<SegmentationSummary>, parts: &[i64]) -> Value {
    let case = outcome.result.as_ref().ok();
    let mut row = json!({
        "id": outcome.id,
        "status": case.map_or(Status::Failed, |case| case.status),
        "quality": case.map(|case| case.quality),
        "size": case.and_then(|case| case.size),
        "unit": case.map(|case| &case.unit),
        "seconds": case.map(|case| (case.seconds * 1e4).round() / 1e4),
        "note": spelled(&outcome.result.as_ref().map_or_else(shapefit::Error::message, SegmentationSummary::note)),
    });
    for (at, label) in parts.iter().enumerate() {
        let part = case.map(|case| case.parts[at]);
        row[format!("size_{label}")] = json!(part.and_then(|part| part.size));
        row[format!("quality_{label}")] = json!(part.map(|part| part.quality));
        row[format!("status_{label}")] = json!(part.map_or(Status::Failed, |part| part.status));
    }
    if case.is_some() {
        row["files"] = outcome.files.iter().map(|file| file.to_string_lossy()).collect();
    }
    row
}
