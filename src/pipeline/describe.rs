//! What a file or a data set holds.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::Serialize;

use super::convert::is_model;
use super::{InspectOptions, Model, ModelInfo};
use crate::dataset::{ByPart, Data, Dataset, Entry, Listing, is_stack, shape_of};
use crate::geometry::Boundary;
use crate::io::paths::has_extension;
use crate::io::{Content, Input, Raster, Segment, Specimen};
use crate::training::Cases;
use crate::{Error, Finding, Result};

/// What a file or a data set holds.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[expect(clippy::large_enum_variant, reason = "there is one for each file")]
pub enum Description {
    /// An image or a mask.
    Image(ImageInfo),
    /// A triangle mesh.
    Mesh(MeshInfo),
    /// Points that trace a boundary.
    Outline(PointsInfo),
    /// Points that do not.
    Landmarks(PointsInfo),
    /// A model.
    Model(ModelInfo),
    /// A folder, a manifest or a file of many specimens.
    Data(DataInfo),
}

/// An image's grid, in the LPS world frame.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ImageInfo {
    /// 2 for a picture or a single slice, and otherwise 3.
    pub dimension: usize,
    /// The number of voxels along each axis.
    pub size: Vec<usize>,
    /// Their size along each axis.
    pub spacing: Vec<f64>,
    /// The centre of the first.
    pub origin: Vec<f64>,
    /// The matrix whose columns are the axes' directions, in row-major order.
    pub direction: Vec<f64>,
    /// How many values a voxel has: 3 in colour, or the number of volumes in a 4D file.
    pub channels: usize,
    /// The sum of the voxels' values.
    pub sum: f64,
    /// The segments that the file names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub segments: Vec<Segment>,
}

/// A mesh before any repair.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct MeshInfo {
    /// The number of vertices.
    pub vertices: usize,
    /// The number of triangles.
    pub triangles: usize,
    /// The labels of its parts.
    pub parts: Vec<i64>,
    /// The least and the greatest coordinates.
    pub bounds: [Vec<f64>; 2],
}

/// An outline, or landmarks.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PointsInfo {
    /// 2 or 3.
    pub dimension: usize,
    /// The number of points.
    pub points: usize,
    /// The labels of its parts.
    pub parts: Vec<i64>,
    /// The area that it encloses.
    pub size: f64,
    /// The least and the greatest coordinates.
    pub bounds: [Vec<f64>; 2],
}

/// A data set, every case of which has been read and checked.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct DataInfo {
    /// 2 or 3.
    pub dimension: usize,
    /// The number of cases.
    pub cases: usize,
    /// The labels of their parts.
    pub parts: Vec<i64>,
    /// Whether every case has an image.
    pub images: bool,
    /// The unit of the coordinates, if it is known.
    pub unit: Option<&'static str>,
    /// Each case's name.
    pub ids: Vec<String>,
    /// Each case's number of points.
    pub points: Vec<usize>,
    /// Each case's volume or area.
    pub sizes: Vec<f64>,
}

/// Describes an image, a mesh, points, a model, a manifest or a folder. A data set is read as for a build.
///
/// # Example
#[doc = example!(
    r#"assert!(matches!(describe("cases", &Default::default())?, Description::Data(set) if set.images));"#,
)]
pub fn describe(path: impl AsRef<Path>, options: &InspectOptions) -> Result<Description> {
    of_path(path.as_ref(), options)
}

fn of_path(path: &Path, options: &InspectOptions) -> Result<Description> {
    // A model may have any name, but only a file with the usual one is reported as a damaged model.
    let is_named = is_model(path);
    match (is_named || is_zip(path)).then(|| Model::load(path)) {
        Some(Ok(model)) => return Ok(Description::Model(model.info())),
        Some(Err(error)) if is_named => return Err(error),
        _ => {}
    }
    let whole = Entry::of_file(path, &options.read);
    if whole.is_scan() || is_stack(path) {
        if !whole.is_scan() {
            options
                .progress
                .remark("The numbered pictures look like the slices of a volume, and are read as one.");
        }
        return of_any(&whole, whole.shape.read_volumes()?, options);
    }
    if let Some(description) = with_declared_gaps(&whole, options) {
        return Ok(description);
    }
    let listing = Listing::new(&[path], &options.read, options.progress)?;
    match &listing.entries[..] {
        [entry] if entry.shape.path == path => of_any(entry, entry.content_by(Input::read_volumes)?, options),
        _ => match Data::read(&listing, options.progress)? {
            Data::Plane(cases) => of_cases(&cases),
            Data::Space(cases) => of_cases(&cases),
        },
    }
}

/// The specimens of an NTS file that lack points. Its header declares that values are missing, so they are no fault
/// of the file, though no model can be built on them as they are.
fn with_declared_gaps(file: &Entry, options: &InspectOptions) -> Option<Description> {
    let content = has_extension(&file.shape.path, ".nts").then(|| file.shape.read_with_gaps());
    let Some(Ok(Content::Points(all))) = content else { return None };
    let id = |specimen: &Specimen| specimen.columns["id"].clone();
    let lacking =
        |point: usize| Vec::from_iter(all.iter().filter(|own| own.points[point].x.is_nan()).map(id));
    let gaps =
        Vec::from_iter((1..).zip((0..all[0].points.len()).map(lacking)).filter(|(_, ids)| !ids.is_empty()));
    if gaps.is_empty() || all.len() == 1 {
        return None;
    }
    for (point, ids) in gaps {
        options.progress.note(&Finding::OddFile(format!("point {point} is missing")).about(&ids));
    }
    Some(Description::Data(DataInfo {
        dimension: all[0].dimension,
        cases: all.len(),
        parts: Vec::new(),
        images: false,
        unit: None,
        ids: all.iter().map(id).collect(),
        points: all.iter().map(|own| own.points.len()).collect(),
        sizes: vec![0.0; all.len()],
    }))
}

/// Looking for a model in any other file would search all of it.
fn is_zip(path: &Path) -> bool {
    let mut start = [0; 2];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *b"PK"
}

fn of_any(entry: &Entry, content: Content, options: &InspectOptions) -> Result<Description> {
    let describe = if content.dimension() == 2 { of_content::<2> } else { of_content::<3> };
    describe(entry, content, options)
}

fn of_content<const D: usize>(
    entry: &Entry,
    content: Content,
    options: &InspectOptions,
) -> Result<Description> {
    Ok(match content {
        Content::Image(raster) => {
            let oddities = raster.warnings.iter().cloned().map(Finding::OddFile);
            oddities.for_each(|finding| options.progress.note(&finding.about([&entry.id])));
            Description::Image(if raster.axes() == 2 { of_image::<2>(raster) } else { of_image::<3>(raster) })
        }
        Content::Mesh(mesh) => Description::Mesh(MeshInfo {
            vertices: mesh.points.len(),
            triangles: mesh.cells.len(),
            parts: mesh.part_labels(),
            bounds: bounds(&mesh),
        }),
        points => {
            let shape = shape_of::<D>(entry, points, options.read.points_as, &ByPart::new())?;
            shape.findings.notes(&entry.id).iter().for_each(|note| options.progress.note(note));
            let shape = shape.boundary;
            let kind = if shape.is_bare() { Description::Landmarks } else { Description::Outline };
            let (points, parts) = (shape.points.len(), shape.part_labels());
            kind(PointsInfo { dimension: D, points, parts, size: shape.size(), bounds: bounds(&shape) })
        }
    })
}

fn bounds<const D: usize>(shape: &Boundary<D>) -> [Vec<f64>; 2] {
    shape.bounds().map(|corner| corner.as_slice().to_vec())
}

fn of_image<const D: usize>(raster: Raster) -> ImageInfo {
    let grid = raster.grid::<D>();
    let spacing = grid.spacing();
    ImageInfo {
        dimension: raster.dimension(),
        size: grid.size.to_vec(),
        spacing: spacing.as_slice().to_vec(),
        origin: grid.to_world.shift.as_slice().to_vec(),
        direction: (0..D * D).map(|at| grid.to_world.linear[(at / D, at % D)] / spacing[at % D]).collect(),
        channels: raster.channels(),
        sum: raster.sum(),
        segments: raster.segments,
    }
}

fn of_cases<const D: usize>(cases: &Dataset<D>) -> Result<Description> {
    let all = 0..cases.count();
    let measures =
        all.clone().map(|index| cases.shape(index).map(|shape| (shape.points.len(), shape.size())));
    let (points, sizes) = Error::gather(measures)?.into_iter().unzip();
    Ok(Description::Data(DataInfo {
        dimension: D,
        cases: cases.count(),
        parts: cases.shape(0)?.part_labels(),
        images: cases.has_images(),
        unit: cases.unit(),
        ids: all.map(|index| cases.id(index).to_owned()).collect(),
        points,
        sizes,
    }))
}
