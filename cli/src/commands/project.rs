use std::path::PathBuf;

use serde_json::json;
use shapefit::io::{
    AnyModel, Entry, Listing, OutputDir, ReadOptions, file_name, load_model, particle_files, particle_names,
    shape_bytes, shape_extension,
};
use shapefit::training::Model;
use shapefit::{Error, Progress, Result};

use crate::options::DataArgs;
use crate::sheet::results_table;
use crate::tasks::{Batch, Encoded, Projected, Projecting, Signature, read_options};
use crate::terminal::Outcome;

const SCORES: Signature = Signature { file: "scores.csv", words: "id,status,hausdorff" };

#[derive(clap::Args)]
pub struct Args {
    /// A model file from `shapefit build`
    model: PathBuf,
    /// Shapes, folders of them, or a manifest
    #[arg(required = true, value_name = "SHAPE")]
    shapes: Vec<PathBuf>,
    /// The folder for ID.ply or ID.csv, and scores.csv
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Use only the first K modes [default: all that the model has]
    #[arg(long, value_name = "K")]
    modes: Option<usize>,
    /// Reflect the shapes in world x for the model, and the results back
    #[arg(long)]
    mirror: bool,
    /// Also write each result as ShapeWorks particles, in DIR/particles
    #[arg(long)]
    particles: bool,
    #[command(flatten)]
    read: DataArgs,
}

/// What is the same for every shape.
struct Job<'a, const D: usize> {
    task: Projecting<'a, D>,
    particles: bool,
    output: OutputDir,
}

impl Args {
    pub fn run(&self, progress: &dyn Progress) -> Result<Outcome> {
        match load_model(&self.model)? {
            AnyModel::Plane(model, _) => self.project(&model, progress),
            AnyModel::Space(model, _) => self.project(&model, progress),
        }
    }

    fn project<const D: usize>(&self, model: &Model<D>, progress: &dyn Progress) -> Result<Outcome> {
        let options = ReadOptions { mirror: self.mirror, ..self.read.options() };
        let options = read_options(model, options).map_err(|cause| Error::file(&self.model, cause))?;
        let listing = Listing::new(&self.shapes, &options, progress)?;
        let entries = listing.whole(progress)?;
        let particles = entries.iter().filter(|_| self.particles).flat_map(|entry| particle_names(&entry.id));
        let names: Vec<String> = entries.iter().copied().map(name::<D>).chain(particles).collect();
        let outputs = names.iter().map(String::as_str).chain([SCORES.file]);
        let output = SCORES.open(&self.output, outputs, listing.inputs().chain([&self.model]))?;

        let task = Projecting::new(model, self.modes, options.points_as, progress);
        let (modes, job) = (task.modes, Job { task, particles: self.particles, output });
        let batch = Batch::run("Projecting", &entries, &|entry| job.project(entry), progress)?;
        batch.note(|case| &case.findings, progress);
        let done: Vec<_> = batch.done().collect();

        let mut text = format!("Projected {} of {} shapes onto {modes} modes.", done.len(), entries.len());
        // With nothing to show, an earlier run's table is worth more than a new one.
        if !done.is_empty() {
            job.output.write(SCORES.file, scores_table(&batch, modes)?)?;
            job.output.finish_instead_of(&names, progress)?;
            let hausdorff =
                done.iter().map(|(_, case)| case.error.hausdorff).sum::<f64>() / done.len() as f64;
            text +=
                &format!(" The mean Hausdorff error is {hausdorff:.4}.\nWrote {}.", self.output.display());
        }
        let cases = batch.json(|entry, Projected { scores, error, missed_rays, .. }| {
            json!({
                "file": self.output.join(name::<D>(entry)).to_string_lossy(),
                "hausdorff": error.hausdorff, "hd95": error.hd95, "mean_distance": error.mean_distance,
                "missed_rays": missed_rays, "scores": scores,
            })
        });
        Ok(Outcome::new(json!({ "modes": modes, "cases": cases }), text).with_failures(batch.failures()))
    }
}

fn name<const D: usize>(entry: &Entry) -> String {
    file_name(&entry.id, shape_extension::<D>())
}

impl<const D: usize> Job<'_, D> {
    /// Projects one case, and stages the result.
    fn project(&self, entry: &Entry) -> Result<Projected> {
        let (boundary, Encoded { encoding, .. }, case) = self.task.project(entry)?;
        if self.particles {
            let files = particle_files(entry, &boundary, &encoding.pose)?;
            particle_names(&entry.id)
                .iter()
                .zip(files)
                .try_for_each(|(name, bytes)| self.output.write(name, bytes))?;
        }
        self.output.write(name::<D>(entry), shape_bytes(&entry.reflect(boundary)))?;
        Ok(case)
    }
}

fn scores_table(batch: &Batch<Projected>, modes: usize) -> Result<Vec<u8>> {
    results_table(batch, ["hausdorff", "hd95", "mean_distance", "missed_rays"], modes, |case| {
        let Projected { scores, error, missed_rays, findings } = case;
        ([error.hausdorff, error.hd95, error.mean_distance, *missed_rays as f64], findings, scores)
    })
}
