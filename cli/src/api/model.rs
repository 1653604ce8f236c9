//! What a model of either dimension does.

use rayon::prelude::*;
use serde_json::{Value, json};
use shapefit::io::{AnyModel, Entry, Findings, ReadOptions};
use shapefit::training::Representation;
use shapefit::{Error, Progress, Result, training};

use super::flat::coordinates;
use super::{Completion, Encoding, Mask, Projection, Segmentation, Shape, Source};
use crate::completing::keep_marked;
use crate::tasks::{
    Batch, CANNOT_SEGMENT, Found, Keep, Projecting, SegmentOptions, Segmenting, capped_modes, describe_model,
    read_options, with_selection,
};

/// Evaluates `$body` with the model and its segmenter, whichever their dimension.
macro_rules! either {
    ($any:expr, |$model:pat_param, $segmenter:pat_param| $body:expr) => {
        match $any {
            AnyModel::Plane($model, $segmenter) => $body,
            AnyModel::Space($model, $segmenter) => $body,
        }
    };
}

/// Each case's id, and its result or why it has none.
pub type Outcomes<T> = Vec<(String, Result<T>)>;

/// A model, with its segmenter if it has one.
pub struct Model(pub AnyModel);

impl Model {
    /// The fields that `shapefit info` gives.
    pub fn info(&self) -> Value {
        Value::from_iter(either!(&self.0, |model, segmenter| describe_model(model, segmenter.is_some())))
    }

    /// Whether more threads would speed up the search of one image.
    pub fn searches_in_parallel(&self) -> bool {
        !matches!(&self.0, AnyModel::Plane(_, Some(segmenter)) if !segmenter.is_learned())
    }

    /// The mean shape.
    pub fn mean(&self) -> Shape {
        either!(&self.0, |model, _| Shape::new(model.shape.mean().clone()))
    }

    /// Bytes that two models share if, and only if, each can take the other's encodings.
    pub fn domain(&self) -> Vec<u8> {
        either!(&self.0, |training::Model { encoder, .. }, _| {
            let settings = json!([encoder.kind(), encoder.alignment()]).to_string().into_bytes();
            let points = encoder.layout().points.iter().flatten().flat_map(|x| x.to_le_bytes());
            settings.into_iter().chain(points).collect()
        })
    }

    /// The shape with these `weights`.
    pub fn instance(&self, weights: &[f64]) -> Result<Shape> {
        either!(&self.0, |model, _| model.shape.checked_instance(weights).map(Shape::new))
    }

    /// Random shapes, as `shapefit sample` draws them: all their weights, and all their coordinates.
    pub fn sample(
        &self,
        count: usize,
        modes: Option<usize>,
        seed: u64,
        progress: &dyn Progress,
    ) -> Result<[Vec<f64>; 2]> {
        either!(&self.0, |training::Model { shape, .. }, _| {
            let weights = shape.samples(count, capped_modes(modes, shape.modes(), progress), seed)?;
            let each = shape.mean().points.iter().flatten().count();
            let mut all = vec![0.0; count * each];
            progress.stage("Sampling", count);
            all.par_chunks_mut(each).zip(&weights).try_for_each(|(own, weights)| {
                own.copy_from_slice(&coordinates(shape.instance(weights).points));
                progress.step()
            })?;
            Ok([weights.concat(), all])
        })
    }

    /// Completes each shape, as `shapefit complete` does.
    pub fn complete(
        &self,
        partial: Source,
        read: ReadOptions,
        progress: &dyn Progress,
    ) -> Result<Outcomes<Completion>> {
        let read = either!(&self.0, |model, _| with_selection(model, read));
        let mut listing = partial.shapes(&ReadOptions { gaps: true, ..read }, progress)?;
        keep_marked(&mut listing, progress);
        let complete = |entry: &Entry| {
            either!(&self.0, |model, _| entry.complete(model, listing.options.points_as).map(
                |(whole, findings)| {
                    Completion {
                        size: whole.boundary.size(),
                        landmarks: coordinates(whole.boundary.anchors.clone()),
                        shape: Shape::new(whole.boundary),
                        uncertainty: whole.uncertainty,
                        scores: whole.weights,
                        residual: whole.residual,
                        cuts: whole.cuts,
                        findings,
                    }
                }
            ))
        };
        each("Completing", &Vec::from_iter(&listing.entries), &complete, |done| &done.findings, progress)
    }

    /// Projects each shape onto the first `modes`, as `shapefit project` does.
    pub fn project(
        &self,
        shapes: Source,
        read: ReadOptions,
        modes: Option<usize>,
        progress: &dyn Progress,
    ) -> Result<Outcomes<Projection>> {
        either!(&self.0, |model, _| {
            let listing = shapes.shapes(&read_options(model, read)?, progress)?;
            let task = Projecting::new(model, modes, listing.options.points_as, progress);
            let project = |entry: &Entry| {
                let (boundary, encoded, case) = task.project(entry)?;
                Ok(Projection {
                    shape: Shape::new(entry.reflect(boundary)),
                    encoding: Encoding::new(encoded),
                    case,
                })
            };
            each("Projecting", &listing.whole(progress)?, &project, |done| &done.case.findings, progress)
        })
    }

    /// The encoding of each shape, and what reading it found.
    pub fn encode(
        &self,
        shapes: Source,
        read: ReadOptions,
        progress: &dyn Progress,
    ) -> Result<Outcomes<(Encoding, Findings)>> {
        either!(&self.0, |model, _| {
            let listing = shapes.shapes(&read_options(model, read)?, progress)?;
            let task = Projecting::new(model, None, listing.options.points_as, progress);
            let encode = |entry: &Entry| {
                task.encode(entry).map(|(_, encoded, findings)| (Encoding::new(encoded), findings))
            };
            each("Encoding", &listing.whole(progress)?, &encode, |done| &done.1, progress)
        })
    }

    /// The weights of the first `modes` for a case with these `features`.
    pub fn scores(
        &self,
        features: &[f64],
        modes: Option<usize>,
        progress: &dyn Progress,
    ) -> Result<Vec<f64>> {
        either!(&self.0, |model, _| {
            model.check_features(features)?;
            Ok(model.shape.project(features, capped_modes(modes, model.shape.modes(), progress)))
        })
    }

    /// The model of the cases with these `encodings`, on the same domain. It has no segmenter, since one
    /// serves only the mean and the modes that it learned with.
    pub fn rebuild(&self, encodings: Vec<Encoding>, keep: Keep, progress: &dyn Progress) -> Result<Self> {
        fn of<const D: usize>(
            model: &training::Model<D>,
            all: Vec<Encoding>,
            keep: Keep,
        ) -> Result<training::Model<D>> {
            let (encodings, landmarks) = all.into_iter().map(Encoding::parts).collect::<Result<_>>()?;
            Ok(model.rebuild(encodings, landmarks, keep.most())?.model)
        }
        let mut new = match &self.0 {
            AnyModel::Plane(model, _) => AnyModel::Plane(of(model, encodings, keep)?, None),
            AnyModel::Space(model, _) => AnyModel::Space(of(model, encodings, keep)?, None),
        };
        either!(&mut new, |model, _| keep.apply(&mut model.shape, progress));
        Ok(Self(new))
    }

    /// Segments each image, as `shapefit segment` does.
    pub fn segment(
        &self,
        images: Source,
        spacing: Option<Vec<f64>>,
        options: &SegmentOptions,
        progress: &dyn Progress,
    ) -> Result<Outcomes<Segmentation>> {
        either!(&self.0, |model, segmenter| {
            let segmenter = segmenter.as_ref().ok_or_else(|| Error::invalid(CANNOT_SEGMENT))?;
            let task = Segmenting { model, segmenter, options };
            let listing = images.images(&ReadOptions { spacing, ..task.read_options() }, progress)?;
            task.check(&listing.entries[0], progress)?;
            let segment = |entry: &Entry| {
                let Found { mask, boundary, uncertainty, case, .. } =
                    task.segment(entry).map_err(|error| entry.blame(error))?;
                Ok(Segmentation { mask: Mask::new(mask), shape: Shape::new(boundary), uncertainty, case })
            };
            let entries = Vec::from_iter(&listing.entries);
            each("Segmenting", &entries, &segment, |done| &done.case.findings, progress)
        })
    }
}

/// Does `work` on every case in parallel, as one stage, and then notes what was found in reading them.
fn each<T: Send>(
    stage: &str,
    entries: &[&Entry],
    work: &(dyn Fn(&Entry) -> Result<T> + Sync),
    findings: fn(&T) -> &Findings,
    progress: &dyn Progress,
) -> Result<Outcomes<T>> {
    let batch = Batch::run(stage, entries, work, progress)?;
    batch.note(findings, progress);
    Ok(batch.0.into_iter().map(|(entry, result)| (entry.id.clone(), result)).collect())
}
