use std::path::PathBuf;

use rayon::prelude::*;
use serde_json::json;
use shapefit::io::{
    AnyModel, Entry, Listing, OutputDir, ReadOptions, file_name, load_model, particle_files, particle_names,
    refuse_overwrite, shape_bytes, shape_extension, text_cell,
};
use shapefit::training::Model;
use shapefit::{Error, Progress, Result};

use crate::options::DataArgs;
use crate::sheet::Sheet;
use crate::tasks::{Encoded, Projected, Projecting, read_options};
use crate::terminal::Outcome;

const SCORES: &str = "scores.csv";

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
    /// Use only the first K modes [default: all]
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
        let options =
            read_options(model.shape.mean(), options).map_err(|cause| Error::file(&self.model, cause))?;
        let listing = Listing::new(&self.shapes, &options, progress)?;
        let entries = listing.whole(progress)?;
        let names: Vec<String> =
            entries.iter().map(|entry| file_name(&entry.id, shape_extension::<D>())).collect();
        if names.iter().any(|name| name.eq_ignore_ascii_case(SCORES)) {
            return Err(Error::invalid(format!(
                "a case called \"scores\" would overwrite {SCORES}; rename it"
            )));
        }
        let particles = entries.iter().filter(|_| self.particles).flat_map(|entry| particle_names(&entry.id));
        let all: Vec<String> = names.iter().cloned().chain(particles).collect();
        let outputs = all.iter().map(String::as_str).chain([SCORES]).map(|name| self.output.join(name));
        refuse_overwrite(outputs, listing.inputs().chain([&self.model]))?;

        let task = Projecting::new(model, self.modes, options.points_as, progress);
        let (modes, output) = (task.modes, OutputDir::new(&self.output)?);
        let job = Job { task, particles: self.particles, output };
        progress.stage("Projecting", entries.len());
        let results = entries.par_iter().zip(&names).map(|(entry, name)| job.project(entry, name));
        let results: Vec<_> = results.inspect(|_| progress.step()).collect();
        let done: Vec<_> =
            entries.iter().zip(&results).filter_map(|(e, r)| Some((e, r.as_ref().ok()?))).collect();
        super::note_labels(done.iter().map(|(_, case)| &case.findings), progress);
        done.iter().for_each(|(entry, case)| super::note_findings(entry, &case.findings, progress));

        let mut text = format!("Projected {} of {} shapes onto {modes} modes.", done.len(), entries.len());
        // With nothing to show, an earlier run's table is worth more than a new one.
        if !done.is_empty() {
            job.output.write(SCORES, scores_table(&entries, &results, modes)?)?;
            job.output.finish_instead_of(&all, progress)?;
            let hausdorff =
                done.iter().map(|(_, case)| case.error.hausdorff).sum::<f64>() / done.len() as f64;
            text +=
                &format!(" The mean Hausdorff error is {hausdorff:.4}.\nWrote {}.", self.output.display());
        }
        let cases = entries.iter().zip(&results).zip(&names).map(|((entry, result), name)| match result {
            Ok(Projected { scores, error, missed_rays, .. }) => json!({
                "id": entry.id, "status": "ok", "file": self.output.join(name).to_string_lossy(),
                "hausdorff": error.hausdorff, "hd95": error.hd95, "mean_distance": error.mean_distance,
                "missed_rays": missed_rays, "scores": scores,
            }),
            Err(error) => json!({ "id": entry.id, "status": "failed", "error": error.to_string() }),
        });
        let json = json!({ "modes": modes, "cases": cases.collect::<Vec<_>>() });
        Ok(Outcome::new(json, text).with_failures(Error::gather(results).err()))
    }
}

impl<const D: usize> Job<'_, D> {
    /// Projects one case, and stages the result as `name`.
    fn project(&self, entry: &Entry, name: &str) -> Result<Projected> {
        let (boundary, Encoded { encoding, .. }, case) = self.task.project(entry)?;
        if self.particles {
            let files = particle_files(entry, &boundary, &encoding.pose)?;
            particle_names(&entry.id)
                .iter()
                .zip(files)
                .try_for_each(|(name, bytes)| self.output.write(name, bytes))?;
        }
        self.output.write(name, shape_bytes(&entry.reflect(boundary)))?;
        Ok(case)
    }
}

fn scores_table(entries: &[&Entry], results: &[Result<Projected>], modes: usize) -> Result<Vec<u8>> {
    let mut sheet =
        Sheet::new(&["status", "hausdorff", "hd95", "mean_distance", "missed_rays", "note"], modes)?;
    for (entry, result) in entries.iter().zip(results) {
        let (status, numbers, note, scores) = match result {
            Ok(Projected { scores, error, missed_rays, findings }) => {
                let numbers = [error.hausdorff, error.hd95, error.mean_distance, *missed_rays as f64];
                ("ok", numbers.map(|number| number.to_string()), findings.cleaned(), &scores[..])
            }
            Err(error) => ("failed", Default::default(), error.to_string(), &[][..]),
        };
        let cells = [status.to_owned()].into_iter().chain(numbers).chain([text_cell(&note).into_owned()]);
        sheet.row(&entry.id, cells.collect(), scores)?;
    }
    sheet.into_bytes()
}
