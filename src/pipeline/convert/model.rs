//! A model between shapefit's file and those of Scalismo and Statismo.

use std::path::Path;

use super::ConvertOptions;
use crate::geometry::Alignment;
use crate::io::paths::has_extension;
use crate::io::statismo::Container;
use crate::pipeline::Model;
use crate::pipeline::model::either;
use crate::training::Representation;
use crate::{Error, Result};

/// Whether a file's name is that of a model.
pub(in crate::pipeline) fn is_model(path: &Path) -> bool {
    has_extension(path, ".shapefit") || Container::of_name(path).is_some()
}

/// The bytes of `output`, for the model in `input`.
pub(super) fn convert(input: &Path, output: &Path, options: &ConvertOptions) -> Result<Vec<u8>> {
    if !is_model(output) {
        return Err(Error::file(
            output,
            "a model is written as .shapefit, .h5 or .h5.json; for its shapes, sample it",
        ));
    }
    let ConvertOptions { read, like, spacing, progress } = options;
    if like.is_some()
        || spacing.is_some()
        || !read.labels.is_empty()
        || read.parts
        || read.component.is_some()
    {
        return Err(Error::file(input, "a model is converted whole, and takes no options"));
    }
    let model = Model::load(input)?;
    let Some(container) = Container::of_name(output) else { return model.to_bytes() };
    let alignment = either!(&model.any, |own, _| own.encoder.alignment());
    let is_sizeless = matches!(alignment, Alignment::Similarity | Alignment::Affine);
    let remarks = [
        model.beyond_statismo().map(|lost| format!("Scalismo's file cannot hold {lost}.")),
        is_sizeless.then(|| {
            "The cases' sizes were aligned away, so every shape of this model has about the mean size."
                .to_owned()
        }),
    ];
    remarks.into_iter().flatten().for_each(|remark| progress.remark(remark));
    container.write(&model.any)
}

impl Model {
    /// What it has that Scalismo's file cannot hold, if anything.
    fn beyond_statismo(&self) -> Option<String> {
        let (has_segmenter, has_names) = either!(&self.any, |own, segmenter| (
            segmenter.is_some(),
            !own.conventions.landmark_names.is_empty()
        ));
        let all = [
            (has_segmenter, "what the model learned from images"),
            (!self.parts().is_empty(), "the labels of its parts"),
            (has_names, "the names of its landmarks"),
        ];
        let lost = Vec::from_iter(all.into_iter().filter(|(has, _)| *has).map(|(_, what)| what));
        (!lost.is_empty()).then(|| lost.join(", or "))
    }
}

/// Refuses to write shapefit's own file under the name of another program's.
pub(in crate::pipeline) fn require_own_name(path: &Path) -> Result<()> {
    match Container::of_name(path) {
        Some(_) => Err(Error::file(
            path,
            "this is the name of a Scalismo model; save it as .shapefit, and convert that",
        )),
        None => Ok(()),
    }
}
