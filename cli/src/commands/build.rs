use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use serde_json::json;

use shapefit::io::{Data, Dataset, Listing, OutputDir, refuse_overwrite, save_model, write_atomic};
use shapefit::segment::Segmenter;
use shapefit::training::{Cases, Kind, Plan, build, build_auto};
use shapefit::{Progress, Result};

use crate::options::{BuildArgs, DataArgs};
use crate::review::Review;
use crate::terminal::Outcome;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Choice {
    /// A PDM for landmarks; otherwise a DDM if it is faithful to the shapes, or else the hybrid
    Auto,
    /// Point distribution model
    Pdm,
    /// Displacement distribution model
    Ddm,
    /// A warp by control points, and displacements for the rest
    Hybrid,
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
    /// Keep this many modes [default: all]
    #[arg(long, value_name = "K", conflicts_with = "variance")]
    modes: Option<NonZeroUsize>,
    /// Keep the fewest modes that hold this share of the variance, such as 0.95
    #[arg(long, value_name = "F", value_parser = share)]
    variance: Option<f64>,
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
        refuse_overwrite([&self.output, &self.table()], listing.inputs())?;
        // Finds a folder that cannot be written now, and not after the build.
        OutputDir::new(self.output.parent().unwrap_or(Path::new("")))?;
        match listing.read(progress)? {
            Data::Plane(cases) => self.build(&cases, seed, progress),
            Data::Space(cases) => self.build(&cases, seed, progress),
        }
    }

    fn table(&self) -> PathBuf {
        let mut table = self.output.clone();
        if table.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("shapefit")) {
            table.set_extension("");
        }
        table.with_added_extension("cases.csv")
    }

    fn build<const D: usize>(
        &self,
        cases: &Dataset<D>,
        seed: u64,
        progress: &dyn Progress,
    ) -> Result<Outcome> {
        let appearance = self.build.appearance(&[cases], seed, progress)?;
        let plan = Plan::new(cases, &self.build.options(), progress)?;

        let mut built = match self.model {
            Choice::Auto => build_auto(cases, &plan, progress),
            Choice::Pdm => build(cases, Kind::Pdm, &plan, progress),
            Choice::Ddm => build(cases, Kind::Ddm, &plan, progress),
            Choice::Hybrid => build(cases, Kind::Hybrid, &plan, progress),
        }?;
        let overruled = self.build.points_overruled(built.model.shape.mean().points.len(), progress);
        let all = built.model.shape.modes();
        let asked =
            self.modes.map(NonZeroUsize::get).or(self.variance.map(|f| built.model.shape.modes_for(f)));
        let modes = super::capped_modes(asked, all, progress);
        if modes < all {
            built.model.shape = built.model.shape.truncate(modes);
        }

        let segmenter =
            appearance.map(|options| Segmenter::train(&built, cases, options, progress)).transpose()?;
        let segments = segmenter.is_some();
        let review = Review::new(&built, cases, progress)?;
        let table = review.table()?;
        save_model(&built.model, segmenter.as_ref(), &self.output)?;
        write_atomic(self.table(), table)?;

        let shape = &built.model.shape;
        let held =
            if modes == all { 1.0 } else { shape.variances().iter().sum::<f64>() / shape.total_variance() };
        let text = format!(
            "Built a {} of {} points from {} cases. Its {modes} modes hold {:.1}% of the variance.{}\nWrote {} and {}.",
            match built.model.encoder.kind() {
                Kind::Hybrid => "hybrid model".to_owned(),
                kind => kind.to_string().to_uppercase(),
            },
            shape.mean().points.len(),
            cases.count(),
            100.0 * held,
            if segments { " It can segment images." } else { "" },
            self.output.display(),
            self.table().display()
        );
        let mut json = serde_json::Value::from_iter(
            [super::info::model(&built.model, segments), review.doubts(progress)].concat(),
        );
        json["points_overruled"] = overruled.into();
        json["files"] = json!([self.output.to_string_lossy(), self.table().to_string_lossy()]);
        Ok(Outcome::new(json, text))
    }
}
