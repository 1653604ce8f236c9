//! Options that several commands share.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use clap::{Args, ValueEnum};
use serde::de::DeserializeOwned;
use shapefit::appearance::{AppearanceOptions, LearnedOptions, ProfileOptions};
use shapefit::geometry::{Alignment, Component};
use shapefit::io::{Dataset, PointsAs, ReadOptions};
use shapefit::training::{Cases, Correspondence, Options};
use shapefit::{Error, Progress, Result};

/// Parses one of `names` into the library's enum that has it as its serialised name.
pub fn one_of<T: DeserializeOwned + Clone + Send + Sync + 'static>(
    names: &'static [&'static str],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(names).try_map(|name| serde_json::from_value(name.into()))
}

/// What the object in a file is.
#[derive(Args)]
pub struct ShapeArgs {
    /// The labels that make up a mask's object [default: as the model's cases, or all but 0]
    #[arg(
        long,
        value_name = "L[,L...]",
        value_delimiter = ',',
        allow_negative_numbers = true,
        help_heading = "Reading"
    )]
    label: Vec<i64>,
    /// Keep each label as a part of its own, instead of merging them
    #[arg(long, help_heading = "Reading")]
    parts: bool,
    /// Which pieces of a mask or mesh to use; left is the patient's [default: as the model's cases, or all]
    #[arg(long, help_heading = "Reading")]
    #[arg(value_parser = one_of::<Component>(&["all", "largest", "left", "right"]))]
    component: Option<Component>,
    /// What files of 2D points stand for [default: what they look like]
    #[arg(long = "as", value_name = "KIND", help_heading = "Reading")]
    #[arg(value_parser = one_of::<PointsAs>(&["landmarks", "outline"]))]
    points_as: Option<PointsAs>,
}

impl ShapeArgs {
    pub fn options(&self) -> ReadOptions {
        let Self { label, parts, component, points_as } = self;
        ReadOptions {
            labels: label.clone(),
            parts: *parts,
            component: *component,
            points_as: *points_as,
            ..Default::default()
        }
    }
}

/// How to read a data set.
#[derive(Args)]
pub struct DataArgs {
    #[command(flatten)]
    shape: ShapeArgs,
    /// More manifest columns, joined on `id`
    #[arg(long, value_name = "CSV", help_heading = "Reading")]
    table: Option<PathBuf>,
}

impl DataArgs {
    pub fn options(&self) -> ReadOptions {
        ReadOptions { table: self.table.clone(), ..self.shape.options() }
    }
}

/// What to learn from the images.
#[derive(Clone, Copy, ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Appearance {
    /// Small networks that find the object, outline it and judge the result
    Learned,
    /// Grey-level profiles across the boundary: quick to learn, less exact, and in need of a start
    Profile,
    /// Nothing: no image is read
    None,
}

/// How to build a model.
#[derive(Args, Clone, Copy, Default)]
pub struct BuildArgs {
    /// The number of points; a PDM of given points keeps their number [default: as the shapes' detail needs]
    #[arg(long, value_name = "N", help_heading = "Building")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(4..=200_000))]
    pub points: Option<usize>,
    /// What counts as position rather than shape
    #[arg(long, default_value = "similarity", help_heading = "Building")]
    #[arg(value_parser = one_of::<Alignment>(&["similarity", "rigid", "affine", "none"]))]
    pub align: Alignment,
    /// Whether a PDM uses the shapes' own points, or finds its own by registration
    #[arg(long, default_value = "auto", help_heading = "Building")]
    #[arg(value_parser = one_of::<Correspondence>(&["auto", "given", "find"]))]
    pub correspondence: Correspondence,
    /// What to learn from the images [default: learned, if every case has an image and a boundary]
    #[arg(long, help_heading = "Building")]
    pub appearance: Option<Appearance>,
}

impl BuildArgs {
    /// Those of them that are about the shapes.
    pub fn options(&self) -> Options {
        let Self { points, align: alignment, correspondence, .. } = *self;
        Options { points, alignment, correspondence }
    }

    /// What to learn from the images of these data sets, if anything. Any that are missing are named now.
    pub fn appearance<const D: usize>(
        &self,
        sets: &[&Dataset<D>],
        seed: u64,
        progress: &dyn Progress,
    ) -> Result<Option<AppearanceOptions>> {
        let options = match self.appearance {
            Some(Appearance::None) => return Ok(None),
            Some(Appearance::Profile) => ProfileOptions::default().into(),
            Some(Appearance::Learned) | None => LearnedOptions { seed, ..LearnedOptions::default() }.into(),
        };
        let lack = if !sets.iter().all(|set| set.has_images()) {
            Some("an image for every case")
        } else {
            sets[0]
                .shape(0)?
                .is_bare()
                .then_some("shapes with a closed boundary, and these are bare landmarks")
        };
        match (lack, self.appearance) {
            (Some(lack), Some(_)) => Err(Error::invalid(format!("--appearance needs {lack}"))),
            (Some(_), None) => Ok(None),
            (None, _) => Error::gather(sets.iter().map(|set| set.check_images()))
                .map(|_| Some(options))
                .inspect_err(|_| progress.note("With --appearance none, no image is needed.")),
        }
    }

    /// Whether given landmarks took the place of `--points`. If so, a note says it.
    pub fn points_overruled(&self, points: usize, progress: &dyn Progress) -> bool {
        let Some(asked) = self.points.filter(|&asked| asked != points) else { return false };
        progress.note(&format!(
            "--points {asked} is overruled by the {points} given landmarks; see --correspondence find."
        ));
        true
    }
}
