//! Options that several commands share.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use clap::{Args, ValueEnum};
use serde::de::DeserializeOwned;
use shapefit::align::Slide;
use shapefit::dataset::{Frames, Missing, PointTable, PointTables, PointsAs, Reflect};
use shapefit::geometry::{Alignment, Component};
use shapefit::training::Correspondence;
use shapefit::{AppearanceKind, BuildOptions, Label, Progress, ReadOptions, Setting};

/// An option as it is typed.
pub fn flag_spelling(setting: Setting, value: Option<&str>) -> String {
    let name = match setting {
        Setting::Alignment => "align".to_owned(),
        Setting::Labels => "label".to_owned(),
        Setting::Level => "compare".to_owned(),
        Setting::PointsAs => "as".to_owned(),
        other => other.to_string().replace('_', "-"),
    };
    value.map_or_else(|| format!("--{name}"), |value| format!("--{name} {value}"))
}

/// Parses one of `names` into the library's enum that has it as its serialised name.
pub fn one_of<T: DeserializeOwned + Clone + Send + Sync + 'static>(
    names: &'static [&'static str],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(names).try_map(|name| serde_json::from_value(name.into()))
}

/// What the object in a file is.
#[derive(Args)]
pub struct ShapeArgs {
    /// The labels that make up a mask's object, by number or by name [default: as the model's cases, or all]
    #[arg(
        long,
        value_name = "L[,L...]",
        value_delimiter = ',',
        allow_negative_numbers = true,
        help_heading = "Reading"
    )]
    label: Vec<Label>,
    /// Keep each label as a part of its own, instead of merging them
    #[arg(long, help_heading = "Reading")]
    parts: bool,
    /// Which pieces of a mask or mesh to use; left is the patient's [default: as the model's cases, or all]
    #[arg(long, help_heading = "Reading")]
    #[arg(value_parser = one_of::<Component>(&["all", "largest", "left", "right"]))]
    component: Option<Component>,
    /// What files of points stand for [default: what they look like]
    #[arg(long = "as", value_name = "KIND", help_heading = "Reading")]
    #[arg(value_parser = one_of::<PointsAs>(&["landmarks", "outline", "curve", "cloud"]))]
    points_as: Option<PointsAs>,
    /// The frame to take of a film or a 4D image, counted from 1, or `all` for each as a case of one subject
    #[arg(long, value_name = "N|all", help_heading = "Reading")]
    frame: Option<Frames>,
}

impl ShapeArgs {
    pub fn options(&self) -> ReadOptions {
        let Self { label, parts, component, points_as, frame } = self;
        ReadOptions {
            labels: label.clone(),
            parts: *parts,
            component: *component,
            points_as: *points_as,
            frames: *frame,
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
    /// The column that says whose each case is [default: subject]
    #[arg(long, value_name = "COLUMN", help_heading = "Reading")]
    subject: Option<String>,
    /// For a set of left and right shapes: reflect those of the rarer hand, or take them as they are
    #[arg(long, value_parser = one_of::<Reflect>(&["auto", "none"]), help_heading = "Reading")]
    reflect: Option<Reflect>,
    /// Allow cases that look like two kinds of object in one model
    #[arg(long, help_heading = "Reading")]
    pool: bool,
    /// Estimate the landmarks that a specimen lacks [default: they are an error]
    #[arg(long, value_parser = one_of::<Missing>(&["estimate"]), help_heading = "Reading")]
    missing: Option<Missing>,
    /// The landmarks that mirror each other, in two columns [default: the model's]
    #[arg(long, value_name = "CSV", help_heading = "Reading")]
    pairs: Option<PathBuf>,
}

/// The table of landmarks in a file, if one is named.
pub fn point_table(path: &Option<PathBuf>) -> Option<PointTable> {
    path.clone().map(PointTable::File)
}

impl DataArgs {
    pub fn options(&self) -> ReadOptions {
        ReadOptions {
            table: self.table.clone(),
            subject: self.subject.clone(),
            reflect: self.reflect,
            pool: self.pool,
            missing: self.missing,
            point_tables: PointTables { pairs: point_table(&self.pairs), ..Default::default() },
            ..self.shape.options()
        }
    }
}

/// What to learn from the images.
#[derive(Clone, Copy, ValueEnum)]
enum Appearance {
    /// Small networks that find the object, outline it and judge the result
    Learned,
    /// Grey-level profiles across the boundary: quick to learn, less exact, and in need of a start
    Profile,
    /// Nothing: no image is read
    None,
}

/// How to build a model.
#[derive(Args)]
pub struct BuildArgs {
    /// The number of points; a PDM of given points keeps their number [default: as the shapes' detail needs]
    #[arg(long, value_name = "N", help_heading = "Building")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(4..=200_000))]
    points: Option<usize>,
    /// What counts as position rather than shape
    #[arg(long, default_value = "similarity", help_heading = "Building")]
    #[arg(value_parser = one_of::<Alignment>(&["similarity", "rigid", "affine", "none"]))]
    align: Alignment,
    /// Whether a PDM uses the shapes' own points, or finds its own by registration
    #[arg(long, default_value = "auto", help_heading = "Building")]
    #[arg(value_parser = one_of::<Correspondence>(&["auto", "given", "find"]))]
    correspondence: Correspondence,
    /// What to learn from the images [default: learned, if every case has an image and a boundary]
    #[arg(long, help_heading = "Building")]
    appearance: Option<Appearance>,
    /// The shape whose points and triangles the model takes, or that figures draw bare landmarks on [default: the
    /// cases' average, or a typical case]
    #[arg(long, value_name = "SHAPE", conflicts_with = "points", help_heading = "Building")]
    template: Option<PathBuf>,
    /// Model only the outer surface: close cavities, and the narrow ways into them
    #[arg(long, help_heading = "Building")]
    outer: bool,
    #[command(flatten)]
    landmarks: LandmarkArgs,
}

/// Which landmarks slide, and which a figure joins.
#[derive(Args)]
#[command(next_help_heading = "Landmarks")]
struct LandmarkArgs {
    /// The semilandmarks of curves, in the columns before,slide,after [default: the curves of TPS and Slicer files]
    #[arg(long, value_name = "CSV")]
    sliders: Option<PathBuf>,
    /// The semilandmarks of surfaces, in the column point
    #[arg(long, value_name = "CSV")]
    surface_points: Option<PathBuf>,
    /// What sliding makes least: the bending energy, or the Procrustes distance; with none, no point moves [default: bending]
    #[arg(long, value_parser = one_of::<Slide>(&["bending", "procrustes", "none"]))]
    slide: Option<Slide>,
    /// Centre each specimen on its points after they slid, and not as they were placed
    #[arg(long)]
    recentre: bool,
    /// The landmarks that figures join by a line, in two columns
    #[arg(long, value_name = "CSV")]
    links: Option<PathBuf>,
}

impl LandmarkArgs {
    fn tables(&self, pairs: Option<PointTable>) -> PointTables {
        let [sliders, surface_points, links] =
            [&self.sliders, &self.surface_points, &self.links].map(point_table);
        PointTables { sliders, surface_points, slide: self.slide, recentre: self.recentre, pairs, links }
    }
}

impl BuildArgs {
    pub fn options<'a>(&self, read: ReadOptions, seed: u64, progress: &'a dyn Progress) -> BuildOptions<'a> {
        let Self { points, align: alignment, correspondence, appearance, ref template, outer, .. } = *self;
        let point_tables = self.landmarks.tables(read.point_tables.pairs.clone());
        let appearance = appearance.map(|appearance| match appearance {
            Appearance::Learned => AppearanceKind::Learned,
            Appearance::Profile => AppearanceKind::Profile,
            Appearance::None => AppearanceKind::None,
        });
        BuildOptions {
            points,
            alignment,
            correspondence,
            appearance,
            seed,
            read: ReadOptions { template: template.clone(), outer, point_tables, ..read },
            progress,
            ..BuildOptions::default()
        }
    }
}
