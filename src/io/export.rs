//! Shapes in correspondence, as files for other programs.

use std::path::Path;

use rayon::prelude::*;

use super::formats::{Writer, particles, recognise};
use super::{
    Dataset, Entry, OutputDir, Specimen, file_name, shape_bytes, shape_bytes_with, shape_extension, text_cell,
};
use crate::geometry::{Boundary, Pose, resize};
use crate::training::{Built, Cases};
use crate::{Error, Result};

const SCORES: &str = "scores.csv";

fn specimen<const D: usize>(shape: &Boundary<D>) -> [Specimen; 1] {
    [Specimen { dimension: D, points: shape.points.iter().map(resize).collect(), ..Specimen::default() }]
}

/// A shape as a file in the format that `path` names, and whether that keeps the `values` at its vertices.
///
/// # Errors
/// If that format cannot be written, or cannot hold such a shape.
pub fn shape_bytes_as<const D: usize>(
    path: &Path,
    shape: &Boundary<D>,
    values: &[(&str, &[f64])],
) -> Result<(Vec<u8>, bool)> {
    let name = recognise(path);
    let extension = name.as_ref().map(|name| &name.extension[1..]);
    let bytes = match name.and_then(|name| name.format.writer) {
        _ if extension == Some(shape_extension::<D>()) => return Ok((shape_bytes_with(shape, values), true)),
        Some(Writer::Points(_)) if shape.is_bare() && extension == Some("csv") => {
            return Ok((super::formats::csv::bytes(shape, values), true));
        }
        Some(Writer::Mesh(write, _)) if D == 3 => {
            write(&Boundary { labels: shape.labels.clone(), ..shape.resized() })
        }
        Some(Writer::Points(write)) if shape.is_bare() || extension == Some("particles") => {
            write(&specimen(shape))
        }
        _ => Err(Error::invalid(format!(
            "this shape cannot be written in that format; write .{}, which `shapefit convert` takes further",
            shape_extension::<D>()
        ))),
    };
    Ok((bytes.map_err(|cause| Error::file(path, cause))?, values.is_empty()))
}

/// The names of a case's [`particle_files`].
pub fn particle_names(id: &str) -> [String; 2] {
    ["local", "world"].map(|frame| format!("particles/{}", file_name(&format!("{id}_{frame}"), "particles")))
}

/// ShapeWorks' two files for the `shape` of a case, which has this `pose` in the world that it is modelled in:
/// its points in its file's own frame, and in the model's.
pub fn particle_files<const D: usize>(
    entry: &Entry,
    shape: &Boundary<D>,
    pose: &Pose<D>,
) -> Result<[Vec<u8>; 2]> {
    let (local, world) = (entry.reflect(shape.clone()), shape.transformed(&pose.inverse()));
    Ok([particles::write(&specimen(&local))?, particles::write(&specimen(&world))?])
}

fn case_names<const D: usize>(id: &str) -> [String; 4] {
    let ([local, world], name) = (particle_names(id), file_name(id, shape_extension::<D>()));
    [format!("shapes/{name}"), format!("aligned/{name}"), local, world]
}

/// The names of the files that [`export`] writes.
pub fn export_names<const D: usize>(cases: &Dataset<D>) -> impl Iterator<Item = String> {
    let whole = [format!("mean.{}", shape_extension::<D>()), SCORES.to_owned()];
    whole.into_iter().chain((0..cases.count()).flat_map(|index| case_names::<D>(cases.id(index))))
}

/// The files of the cases that an earlier [`export`] left in `output`. They may be of another model.
pub fn earlier_export(output: &OutputDir) -> Vec<String> {
    let of_case = |name: String| {
        let stem = name.strip_suffix(".ply").or(name.strip_suffix(".csv"))?;
        let [local, world] = ["local", "world"].map(|frame| format!("particles/{stem}_{frame}.particles"));
        Some([format!("shapes/{name}"), format!("aligned/{name}"), local, world])
    };
    output.earlier("aligned").into_iter().filter_map(of_case).flatten().collect()
}

/// Stages every one of the `cases` of a model on the model's points: in its own frame, in the model's, and as
/// ShapeWorks particles. With them go the mean, and a table of the scores.
///
/// # Errors
/// If a file cannot be written.
#[inline(never)]
pub fn export<const D: usize>(built: &Built<D>, cases: &Dataset<D>, output: &OutputDir) -> Result<()> {
    let model = &built.model.shape;
    let rows = built.encodings.par_iter().enumerate().map(|(index, encoding)| {
        let (entry, shape) = (cases.entry(index), built.model.floor(encoding));
        let [local, world] = particle_files(entry, &shape, &encoding.pose)?;
        let aligned = shape_bytes(&shape.transformed(&encoding.pose.inverse()));
        let files = [shape_bytes(&entry.reflect(shape)), aligned, local, world];
        case_names::<D>(&entry.id)
            .iter()
            .zip(files)
            .try_for_each(|(name, bytes)| output.write(name, bytes))?;
        let scores = model.project(&encoding.features, model.modes());
        Ok([text_cell(&entry.id).into_owned()].into_iter().chain(scores.iter().map(f64::to_string)).collect())
    });
    let header = ["id".to_owned()].into_iter().chain((1..=model.modes()).map(|mode| format!("pc{mode}")));
    let mut table = csv::Writer::from_writer(Vec::new());
    for row in [header.collect()].into_iter().chain(rows.collect::<Result<Vec<Vec<String>>>>()?) {
        table.write_record(row).map_err(Error::invalid)?;
    }
    output.write(format!("mean.{}", shape_extension::<D>()), shape_bytes(model.mean()))?;
    output.write(SCORES, table.into_inner().map_err(Error::invalid)?)
}
