//! Shapes in correspondence, as files for other programs.

use rayon::prelude::*;

use super::table::score_columns;
use crate::Result;
use crate::dataset::{Dataset, Entry};
use crate::geometry::{Boundary, Pose};
use crate::io::formats::{named_shape_bytes, particles};
use crate::io::paths::file_stem;
use crate::io::{OutputDir, Specimen, csv_bytes, shape_extension, text_cell};
use crate::training::{Built, Cases};

const SCORES: &str = "scores.csv";

/// The names of a case's [`particle_files`].
pub(super) fn particle_names(id: &str) -> [String; 2] {
    let stem = file_stem(id);
    ["local", "world"].map(|frame| format!("particles/{stem}_{frame}.particles"))
}

/// ShapeWorks' two files for the `shape` of a case, which has this `pose` in the world that it is modelled in:
/// its points in its file's own frame, and in the model's.
pub(super) fn particle_files<const D: usize>(
    entry: &Entry,
    shape: &Boundary<D>,
    pose: &Pose<D>,
) -> Result<[Vec<u8>; 2]> {
    let (local, world) = (entry.reflect(shape.clone()), shape.transformed(&pose.inverse()));
    let write = |shape: Boundary<D>| particles::write(&[Specimen::of_points(&shape.points)]);
    Ok([write(local)?, write(world)?])
}

/// One case's files.
fn case_names<const D: usize>(id: &str) -> [String; 4] {
    let ([local, world], stem, extension) = (particle_names(id), file_stem(id), shape_extension::<D>());
    [format!("shapes/{stem}.{extension}"), format!("aligned/{stem}.{extension}"), local, world]
}

/// The names of the files that [`export`] writes.
pub(super) fn export_names<const D: usize>(cases: &Dataset<D>) -> impl Iterator<Item = String> {
    let whole = [format!("mean.{}", shape_extension::<D>()), SCORES.to_owned()];
    whole.into_iter().chain((0..cases.count()).flat_map(|index| case_names::<D>(cases.id(index))))
}

/// Stages every one of the `cases` of a model on the model's points: in its own frame, in the model's, and as
/// ShapeWorks particles. With them go the mean, and a table of the scores.
///
/// # Errors
/// If a file cannot be written.
pub(super) fn export<const D: usize>(built: &Built<D>, cases: &Dataset<D>, output: &OutputDir) -> Result<()> {
    let model = &*built.model.shape.learned();
    let shape_bytes = |shape: &Boundary<D>| named_shape_bytes(shape, &built.model.conventions.landmark_names);
    let scores = built.model.scores(&built.encodings);
    let are_estimated = (0..cases.count()).any(|index| !cases.findings(index).estimated.is_empty());
    let rows = built.encodings.par_iter().enumerate().map(|(index, encoding)| {
        let (entry, shape) =
            (cases.entry(index), built.model.floor(encoding).without_parts(cases.absent_parts(index)));
        let [local, world] = particle_files(entry, &shape, &encoding.pose)?;
        let aligned = shape_bytes(&shape.transformed(&encoding.pose.inverse()))?;
        let files = [shape_bytes(&entry.reflect(shape))?, aligned, local, world];
        case_names::<D>(&entry.id)
            .iter()
            .zip(files)
            .try_for_each(|(name, bytes)| output.write(name, bytes))?;
        Ok([text_cell(&entry.id).into_owned()]
            .into_iter()
            .chain(scores.row(index).iter().map(f64::to_string))
            .chain(are_estimated.then(|| text_cell(&cases.findings(index).estimated.join(" ")).into_owned()))
            .collect())
    });
    let header = ["id".to_owned()].into_iter().chain(score_columns(model.modes()));
    let header = header.chain(are_estimated.then(|| "estimated".to_owned()));
    let rows = rows.collect::<Result<Vec<Vec<String>>>>()?;
    output.write(format!("mean.{}", shape_extension::<D>()), shape_bytes(model.mean())?)?;
    output.write(SCORES, csv_bytes([header.collect()].into_iter().chain(rows))?)
}
