use std::path::PathBuf;

use serde_json::{Value, json};
use shapefit::io::{
    AnyModel, Entry, Input, Listing, OutputDir, file_name, image_bytes, image_extension, load_model,
    preview_png, shape_bytes_with, shape_extension, text_cell,
};
use shapefit::segment::{Segmenter, Status};
use shapefit::training::Model;
use shapefit::{Error, Progress, Result, some_of};

use crate::sheet::Sheet;
use crate::tasks::{Batch, CANNOT_SEGMENT, Found, SegmentOptions, Segmented, Segmenting, Signature};
use crate::terminal::Outcome;

const RESULTS: Signature = Signature { file: "results.csv", words: "id,status,quality" };
/// The parts' colours in a preview, which stand out on grey and from each other.
const COLOURS: [[u8; 3]; 5] = [[255, 200, 0], [0, 200, 255], [255, 80, 160], [80, 230, 90], [255, 110, 40]];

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
}

/// What is the same for every image.
struct Job<'a, const D: usize> {
    args: &'a Args,
    task: Segmenting<'a, D>,
    /// The labels of the model's parts.
    labels: Vec<i64>,
    output: OutputDir,
}

impl Args {
    pub fn run(&self, progress: &dyn Progress) -> Result<Outcome> {
        match load_model(&self.model)? {
            AnyModel::Plane(model, Some(segmenter)) => self.segment(&model, &segmenter, progress),
            AnyModel::Space(model, Some(segmenter)) => self.segment(&model, &segmenter, progress),
            _ => Err(Error::file(&self.model, CANNOT_SEGMENT)),
        }
    }

    fn segment<const D: usize>(
        &self,
        model: &Model<D>,
        segmenter: &Segmenter<D>,
        progress: &dyn Progress,
    ) -> Result<Outcome> {
        let start = self.start.as_ref().map(Input::file);
        let options = &SegmentOptions { start, mirror: self.mirror, inside_hull: self.inside_hull };
        let task = Segmenting { model, segmenter, options };
        let listing = Listing::of_images(&self.images, &task.read_options(), progress)?;
        let outputs = listing.entries.iter().flat_map(names::<D>).chain([RESULTS.file.into()]);
        let inputs = listing.inputs().chain([&self.model]).chain(&self.start);
        let output = RESULTS.open(&self.output, outputs, inputs)?;
        let labels = model.shape.mean().part_labels();
        let job = Job { args: self, task, labels, output };
        job.task.check(&listing.entries[0], progress)?;

        let segment = |entry: &Entry| job.segment(entry).map_err(|error| entry.blame(error));
        let batch = Batch::run("Segmenting", &Vec::from_iter(&listing.entries), &segment, progress)?;
        let rows: Vec<Value> = batch.0.iter().map(|(entry, result)| job.json(entry, result)).collect();
        job.output.write(RESULTS.file, job.table(&listing.entries, &rows)?)?;
        job.output.finish_instead_of(listing.entries.iter().flat_map(names::<D>), progress)?;

        batch.note(|case| &case.findings, progress);
        let done: Vec<_> = batch.done().collect();
        let mut text = format!("Segmented {} of {} images.", done.len(), rows.len());
        let doubtful = done.iter().filter(|(_, case)| case.status == Status::Doubtful);
        let doubtful: Vec<_> = doubtful.map(|(entry, _)| &entry.id).collect();
        if !doubtful.is_empty() {
            text += &format!(" Doubtful, so look at the preview: {}.", some_of(doubtful));
        }
        text += &format!("\nWrote {}.", self.output.display());
        Ok(Outcome::new(json!({ "cases": rows }), text).with_failures(batch.failures()))
    }
}

/// The files of a case's mask, boundary and preview.
fn names<const D: usize>(entry: &Entry) -> [String; 3] {
    [image_extension::<D>(), shape_extension::<D>(), "preview.png"].map(|end| file_name(&entry.id, end))
}

impl<const D: usize> Job<'_, D> {
    /// Segments one image, and stages its files.
    fn segment(&self, entry: &Entry) -> Result<Segmented> {
        let Self { task, labels, output, .. } = self;
        let Found { image, mask, boundary, uncertainty, case } = task.segment(entry)?;
        let values = [&[0][..], labels].concat();
        // Without parts the mask is written as it is, which spares a large scan two copies.
        let mask = if labels.is_empty() {
            image_bytes(&mask)
        } else {
            image_bytes(&mask.map(|&part| values[usize::from(part)] as f32))
        };
        let parts = boundary.parts();
        let drawn: Vec<_> = parts.iter().zip(COLOURS.into_iter().cycle()).collect();
        let uncertainty = [("uncertainty", &uncertainty[..])];
        let mesh = shape_bytes_with(&boundary, &uncertainty[..usize::from(task.segmenter.is_learned())]);
        let files = [mask?, mesh, preview_png(&image, &drawn)];
        names::<D>(entry).iter().zip(files).try_for_each(|(name, bytes)| output.write(name, bytes))?;
        Ok(case)
    }

    /// The columns of `results.csv` after the id.
    fn columns(&self) -> Vec<String> {
        let parts = self.labels.iter().map(|label| format!("size_{label}"));
        let named = ["status", "quality", "size", "unit", "seconds"].map(String::from);
        named.into_iter().chain(parts).chain(["note".to_owned()]).collect()
    }

    /// A case's columns by name. Those that it lacks are null.
    fn json(&self, entry: &Entry, result: &Result<Segmented>) -> Value {
        let mut row = Value::from_iter(self.columns().into_iter().map(|column| (column, Value::Null)));
        row["id"] = json!(entry.id);

        match result {
            Ok(Segmented { status, quality, sizes, unit, seconds, findings }) => {
                row["seconds"] = json!((seconds * 1e4).round() / 1e4);
                (row["status"], row["quality"], row["size"]) =
                    (json!(status), json!(quality), json!(sizes[0]));
                row["unit"] = json!(unit);
                for (label, size) in self.labels.iter().zip(&sizes[1..]) {
                    row[format!("size_{label}")] = json!(size);
                }
                row["note"] = json!(findings.warnings.join("; "));
                row["files"] =
                    json!(names::<D>(entry).map(|name| self.args.output.join(name).display().to_string()));
            }
            Err(error) => (row["status"], row["note"]) = (json!(Status::Failed), json!(error.to_string())),
        }
        row
    }

    fn table(&self, entries: &[Entry], rows: &[Value]) -> Result<Vec<u8>> {
        let columns = self.columns();
        let mut sheet = Sheet::new(&columns, 0)?;
        for (entry, fields) in entries.iter().zip(rows) {
            let cell = |column: &String| match &fields[column] {
                Value::Null => String::new(),
                Value::String(text) => text_cell(text).into_owned(),
                number => number.to_string(),
            };
            sheet.row(&entry.id, columns.iter().map(cell).collect(), &[])?;
        }
        sheet.into_bytes()
    }
}
