//! How cases are read for a model that exists.

use shapefit::geometry::{Boundary, Layout};
use shapefit::io::{ByPart, PointsAs, ReadOptions, by_part};
use shapefit::training::Model;
use shapefit::{Error, Result};

/// `options`, with the model's labels and component for the cases that name none.
pub fn with_selection<const D: usize>(model: &Model<D>, options: ReadOptions) -> ReadOptions {
    ReadOptions { usual: model.selection.clone(), ..options }
}

/// The same, with the model's parts if it has any.
pub fn with_parts<const D: usize>(model: &Model<D>, options: ReadOptions) -> ReadOptions {
    let (labels, options) = (model.shape.mean().part_labels(), with_selection(model, options));
    if labels.is_empty() { options } else { ReadOptions { parts: true, labels, ..options } }
}

/// The same, unless the `options` contradict the model.
pub fn read_options<const D: usize>(model: &Model<D>, options: ReadOptions) -> Result<ReadOptions> {
    let parts = model.shape.mean().part_labels();
    match parts.is_empty() {
        true if options.parts => {
            Err(Error::invalid("the model has no parts; leave out --parts, or build with it"))
        }
        false if options.labels.iter().any(|label| !parts.contains(label)) => {
            Err(Error::invalid(format!("the model's parts have the labels {parts:?}; leave out --label")))
        }
        _ => Ok(with_parts(model, options)),
    }
}

/// What points stand for unless the user says: the same as the model's own.
pub fn points_like<const D: usize>(mean: &Boundary<D>) -> PointsAs {
    if mean.is_bare() { PointsAs::Landmarks } else { PointsAs::Outline }
}

/// The pieces and holes of each part.
pub fn layouts<const D: usize>(shape: &Boundary<D>) -> ByPart<Layout> {
    by_part(shape).into_iter().map(|(label, part)| (label, Layout::of(&part))).collect()
}
