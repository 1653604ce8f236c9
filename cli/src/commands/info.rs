use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use shapefit::geometry::Boundary;
use shapefit::io::{AnyModel, ByPart, Content, Data, Dataset, Entry, Listing, Raster, load_model};
use shapefit::training::Cases;
use shapefit::{Error, Progress, Result};

use crate::options::DataArgs;
use crate::tasks::{describe_model, note_findings};
use crate::terminal::Outcome;

type Fields = Vec<(&'static str, Value)>;

#[derive(clap::Args)]
pub struct Args {
    /// An image, a mesh, points, a model, a manifest or a folder
    file: PathBuf,
    #[command(flatten)]
    read: DataArgs,
}

impl Args {
    pub fn run(&self, progress: &dyn Progress) -> Result<Outcome> {
        // A model may have any name. Only its usual one earns it the blame.
        let is_named =
            self.file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("shapefit"));
        let fields = match (is_named || is_zip(&self.file)).then(|| load_model(&self.file)) {
            Some(Ok(AnyModel::Plane(loaded, segmenter))) => describe_model(&loaded, segmenter.is_some()),
            Some(Ok(AnyModel::Space(loaded, segmenter))) => describe_model(&loaded, segmenter.is_some()),
            Some(Err(error)) if is_named => return Err(error),
            _ => self.data(progress)?,
        };
        Ok(Outcome::fields(fields))
    }

    fn data(&self, progress: &dyn Progress) -> Result<Fields> {
        let listing = Listing::new(&[&self.file], &self.read.options(), progress)?;
        match &listing.entries[..] {
            [entry] if entry.shape == self.file => match entry.content()? {
                content if content.dimension() == 2 => self.single::<2>(entry, content, progress),
                content => self.single::<3>(entry, content, progress),
            },
            _ => match listing.read(progress)? {
                Data::Plane(cases) => dataset(&cases),
                Data::Space(cases) => dataset(&cases),
            },
        }
    }

    fn single<const D: usize>(
        &self,
        entry: &Entry,
        content: Content,
        progress: &dyn Progress,
    ) -> Result<Fields> {
        Ok(match content {
            Content::Image(raster) => {
                raster
                    .warnings
                    .iter()
                    .for_each(|warning| progress.note(&format!("{}: {warning}.", entry.id)));
                if raster.axes() == 2 { image::<2>(&raster) } else { image::<3>(&raster) }
            }
            Content::Mesh(mesh) => vec![
                ("kind", json!("mesh")),
                ("vertices", json!(mesh.points.len())),
                ("triangles", json!(mesh.cells.len())),
                ("parts", json!(mesh.part_labels())),
                ("bounds", bounds(&mesh)),
            ],
            points => {
                let shape = entry.shape::<D>(points, self.read.options().points_as, &ByPart::new())?;
                note_findings(entry, &shape.findings, progress);
                let shape = shape.boundary;
                vec![
                    ("kind", json!(if shape.is_bare() { "landmarks" } else { "outline" })),
                    ("dimension", json!(D)),
                    ("points", json!(shape.points.len())),
                    ("parts", json!(shape.part_labels())),
                    ("size", json!(shape.size())),
                    ("bounds", bounds(&shape)),
                ]
            }
        })
    }
}

/// Looking for a model in any other file would search all of it.
fn is_zip(path: &Path) -> bool {
    let mut start = [0; 2];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *b"PK"
}

fn bounds<const D: usize>(shape: &Boundary<D>) -> Value {
    json!(shape.bounds().map(|corner| corner.as_slice().to_vec()))
}

fn image<const D: usize>(raster: &Raster) -> Fields {
    let grid = raster.grid::<D>();
    let spacing = grid.spacing();
    let direction: Vec<f64> =
        (0..D * D).map(|at| grid.to_world.linear[(at / D, at % D)] / spacing[at % D]).collect();
    let segments =
        raster.segments.iter().map(|segment| json!({ "label": segment.label, "name": segment.name }));
    let mut fields = vec![
        ("kind", json!("image")),
        ("dimension", json!(raster.dimension())),
        ("size", json!(grid.size[..])),
        ("spacing", json!(spacing.as_slice())),
        ("origin", json!(grid.to_world.shift.as_slice())),
        ("direction", json!(direction)),
        ("sum", json!(raster.sum())),
    ];
    fields.extend((!raster.segments.is_empty()).then(|| ("segments", segments.collect())));
    fields
}

fn dataset<const D: usize>(cases: &Dataset<D>) -> Result<Fields> {
    let all = 0..cases.count();
    let measures =
        all.clone().map(|index| cases.shape(index).map(|shape| (shape.points.len(), shape.size())));
    let (points, sizes): (Vec<_>, Vec<_>) = Error::gather(measures)?.into_iter().unzip();
    Ok(vec![
        ("kind", json!("data")),
        ("dimension", json!(D)),
        ("cases", json!(cases.count())),
        ("parts", json!(cases.shape(0)?.part_labels())),
        ("images", json!(cases.has_images())),
        ("unit", json!(cases.unit())),
        ("ids", all.map(|index| cases.id(index)).collect()),
        ("points", json!(points)),
        ("sizes", json!(sizes)),
    ])
}
