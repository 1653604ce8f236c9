use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use serde_json::json;

use shapefit::io::{
    Data, Dataset, Entry, Listing, OutputDir, export, file_name, model_bytes, refuse_overwrite,
    shape_extension,
};
use shapefit::stats::compactness;
use shapefit::training::{Cases, Kind};
use shapefit::{Error, Progress, Result};
use shapefit_harness::model_noun;

use crate::completing::Completions;
use crate::options::{BuildArgs, DataArgs};
use crate::review::Review;
use crate::tasks::{Build, Keep, Trained, describe_model, finish_export, note_findings, open_export};
use crate::terminal::Outcome;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Choice {
    /// A PDM for landmarks; otherwise a DDM unless the hybrid follows the shapes clearly better
    Auto,
    /// Point distribution model
    Pdm,
    /// Displacement distribution model
    Ddm,
    /// A warp by control points, and displacements for the rest
    Hybrid,
}

impl Choice {
    fn kind(self) -> Option<Kind> {
        match self {
            Self::Auto => None,
            Self::Pdm => Some(Kind::Pdm),
            Self::Ddm => Some(Kind::Ddm),
            Self::Hybrid => Some(Kind::Hybrid),
        }
    }
}

#[derive(clap::Args)]
pub struct Args {
    /// A folder of shapes, a manifest, or one CSV of many specimens
    data: PathBuf,
    /// The model file, NAME.shapefit. NAME.cases.csv is written beside it
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// The kind of model
    #[arg(long, value_name = "KIND", default_value = "auto")]
    model: Choice,
    /// Keep this many modes [default: all, up to 300]
    #[arg(long, value_name = "K", conflicts_with = "variance")]
    modes: Option<NonZeroUsize>,
    /// Keep the fewest modes that hold this share of the variance, such as 0.95
    #[arg(long, value_name = "F", value_parser = share)]
    variance: Option<f64>,
    /// Also write every case on the model's points into this folder: as shapes, as ShapeWorks particles, and
    /// as scores
    #[arg(long, value_name = "DIR")]
    export: Option<PathBuf>,
    #[command(flatten)]
    build: BuildArgs,
    #[command(flatten)]
    read: DataArgs,
}

fn share(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|share| 0.0 < *share && *share <= 1.0).ok_or("give a share above 0 and up to 1")
}

impl Args {
    pub fn run(&self, seed: u64, progress: &dyn Progress) -> Result<Outcome> {
        let listing = Listing::new(&[&self.data], &self.read.options(), progress)?;
        refuse_overwrite([&self.output, &self.folder().join(self.beside("cases.csv")?)], listing.inputs())?;
        // Finds a folder that cannot be written now, and not after the build.
        [self.folder()]
            .into_iter()
            .chain(self.export.as_deref())
            .try_for_each(|f| OutputDir::new(f).map(drop))?;
        match listing.read(progress)? {
            Data::Plane(cases) => self.build(&listing, &cases, seed, progress),
            Data::Space(cases) => self.build(&listing, &cases, seed, progress),
        }
    }

    fn folder(&self) -> &Path {
        self.output.parent().unwrap_or(Path::new(""))
    }

    fn name(&self) -> Result<&Path> {
        let name = self.output.file_name().map(Path::new);
        name.ok_or_else(|| Error::file(&self.output, "cannot be written: it is a folder"))
    }

    /// The name of what lies beside the model.
    fn beside(&self, ending: &str) -> Result<PathBuf> {
        let mut name = self.name()?.to_owned();
        if name.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("shapefit")) {
            name.set_extension("");
        }
        Ok(name.with_added_extension(ending))
    }

    fn build<const D: usize>(
        &self,
        listing: &Listing,
        cases: &Dataset<D>,
        seed: u64,
        progress: &dyn Progress,
    ) -> Result<Outcome> {
        let (table, completed, partial) =
            (self.beside("cases.csv")?, self.beside("completed")?, listing.partial());
        let whole = |entry: &Entry| completed.join(file_name(&entry.id, shape_extension::<D>()));
        let names: Vec<_> = partial.iter().copied().map(whole).collect();
        refuse_overwrite(names.iter().map(|name| self.folder().join(name)), listing.inputs())?;
        // Checked now, but not held open: Ctrl-C during the build would leave its staging folder behind.
        let open = || self.export.as_ref().map(|folder| open_export(folder, cases, listing)).transpose();
        open()?;

        let (kind, keep) = (self.model.kind(), Keep { modes: self.modes, variance: self.variance });
        let Trained { built, segmenter, points_overruled } =
            Build { kind, keep, options: self.build, seed }.run(cases, progress)?;
        let segments = segmenter.is_some();
        let review = Review::new(&built, cases, progress)?;
        // All is staged before anything is replaced, so that a model never lies beside another's table.
        let output = OutputDir::new(self.folder())?.durable();
        let completions =
            Completions::stage(&built.model, &partial, whole, listing.options.points_as, &output, progress)?;
        completions.done().for_each(|(entry, case)| note_findings(entry, &case.findings, progress));
        output.write(self.name()?, model_bytes(&built.model, segmenter.as_ref())?)?;
        output.write(&table, review.table(&completions)?)?;
        let exported = open()?;
        exported.iter().try_for_each(|folder| export(&built, cases, folder))?;
        output.finish_instead_of(&names, progress)?;
        exported.into_iter().try_for_each(|folder| finish_export(folder, progress))?;
        let table = self.folder().join(table);

        let (shape, modes) = (&built.model.shape, built.model.shape.modes());
        let held = compactness(shape).last().copied().unwrap_or(1.0);
        let mut text = format!(
            "Built a {} of {} points from {} cases. Its {modes} modes hold {:.1}% of the variance.{}\nWrote {} and {}.",
            model_noun(built.model.encoder.kind()),
            shape.mean().points.len(),
            cases.count(),
            100.0 * held,
            if segments { " It can segment images." } else { "" },
            self.output.display(),
            table.display()
        );
        if !partial.is_empty() {
            let (done, folder) = (completions.done().count(), self.folder().join(&completed));
            text +=
                &format!("\nCompleted {done} of {} partial cases into {}.", partial.len(), folder.display());
        }
        text.extend(
            self.export.iter().map(|folder| format!("\nExported the cases to {}.", folder.display())),
        );
        let mut json = serde_json::Value::from_iter(
            [describe_model(&built.model, segments), review.doubts(progress)].concat(),
        );
        json["points_overruled"] = points_overruled.into();
        json["files"] = json!([self.output.to_string_lossy(), table.to_string_lossy()]);
        json["completed"] = completions.describe(self.folder(), whole);
        Ok(Outcome::new(json, text).with_failures(completions.failures()))
    }
}
