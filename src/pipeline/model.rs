//! A model of either dimension: its file, what it holds, and how shapes are read for it.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ndarray::{ArrayView3, s};
use serde::Serialize;

use super::convert::require_own_name;
use super::{Review, Shape};
use crate::dataset::{ByPart, PointsAs, ReadOptions, Reference, by_part};
use crate::geometry::{Boundary, Layout};
use crate::io::{AnyModel, load_model, write_atomic};
use crate::training::{Conventions, Kind, Representation, Selection};
use crate::{Error, Progress, Result, Setting, message};

/// Evaluates `$body` with the model and its segmenter, whichever their dimension.
macro_rules! either {
    ($any:expr, |$model:pat_param, $segmenter:pat_param| $body:expr) => {
        match $any {
            $crate::io::AnyModel::Plane($model, $segmenter) => $body,
            $crate::io::AnyModel::Space($model, $segmenter) => $body,
        }
    };
}
pub(super) use either;

/// A statistical shape model in 2D or 3D, with its segmenter if it learned from images.
///
/// It comes from [`build`](Self::build) or [`load`](Self::load). It never changes, so threads can share one.
#[derive(Clone)]
pub struct Model {
    pub(super) any: AnyModel,
    /// The file that it was loaded from, which no output may replace.
    pub(super) path: Option<PathBuf>,
    pub(super) review: Option<Review>,
}

/// What a model is.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ModelInfo {
    /// Its kind.
    #[serde(rename = "model")]
    pub kind: Kind,
    /// 2 or 3.
    pub dimension: usize,
    /// The number of training cases.
    pub cases: usize,
    /// The number of points of each of its shapes.
    pub points: usize,
    /// The labels of its parts, if it has any.
    pub parts: Vec<i64>,
    /// The labels and the component that its cases were picked by. Other shapes are read by them too.
    #[serde(flatten)]
    pub selection: Selection,
    /// The landmarks' names, the unit and the handedness of its cases' files, as far as they are known.
    #[serde(flatten)]
    pub conventions: Conventions,
    /// Whether it has learned from images.
    pub segments: bool,
    /// The number of holes through its mean shape.
    pub handles: usize,
    /// The length of an encoding.
    pub features: usize,
    /// The number of learned modes.
    pub modes: usize,
    /// The number of smooth modes that were added after them.
    pub added_modes: usize,
    /// The variance along each learned mode, largest first.
    pub variances: Vec<f64>,
    /// The variance in all, dropped modes included.
    pub total_variance: f64,
}

impl From<AnyModel> for Model {
    fn from(any: AnyModel) -> Self {
        Self { any, path: None, review: None }
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.info().fmt(f)
    }
}

impl Model {
    /// Reads a model's file, or one of Scalismo or Statismo. No code in it is run.
    ///
    /// # Errors
    /// If the file is missing, damaged, or of a newer format.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self { path: Some(path.as_ref().to_owned()), ..load_model(path)?.into() })
    }

    /// Writes the model's file, whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        require_own_name(path.as_ref())?;
        write_atomic(path, self.to_bytes()?)
    }

    /// The bytes of its file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.any.to_bytes()
    }

    /// Reads the bytes of a model's file.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        AnyModel::from_bytes(bytes).map(Self::from)
    }

    /// The model and its segmenter in their own dimension, for the modules below the pipeline.
    pub fn as_any(&self) -> &AnyModel {
        &self.any
    }

    /// The file that it was loaded from.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// What the build found about its cases. A model's file does not hold that, so a loaded model has none.
    pub fn review(&self) -> Option<&Review> {
        self.review.as_ref()
    }

    /// 2 or 3.
    pub fn dimension(&self) -> usize {
        if matches!(self.any, AnyModel::Plane(..)) { 2 } else { 3 }
    }

    /// Its kind, its sizes and its variances.
    pub fn info(&self) -> ModelInfo {
        either!(&self.any, |model, segmenter| ModelInfo {
            kind: model.encoder.kind(),
            dimension: self.dimension(),
            cases: model.shape.cases(),
            points: model.shape.mean().points.len(),
            parts: self.parts(),
            selection: model.selection.clone(),
            conventions: model.conventions.clone(),
            segments: segmenter.is_some(),
            handles: model.shape.mean().handles(),
            features: model.shape.feature_count(),
            modes: model.shape.learned_modes(),
            added_modes: model.shape.added_modes(),
            variances: model.shape.learned_variances().to_vec(),
            total_variance: model.shape.total_variance(),
        })
    }

    /// The labels of its parts, if it has any.
    pub fn parts(&self) -> Vec<i64> {
        either!(&self.any, |model, _| model.shape.mean().part_labels())
    }

    /// The mean shape, at the cases' mean size.
    pub fn mean(&self) -> Shape {
        either!(&self.any, |model, _| model.shape.mean().clone().into())
    }

    /// Each point's movement over one standard deviation of each learned mode, indexed `[mode, point, axis]`.
    pub fn basis(&self) -> ArrayView3<'_, f64> {
        either!(&self.any, |model, _| model.shape.basis().slice_move(s![
            ..model.shape.learned_modes(),
            ..,
            ..
        ]))
    }

    /// Bytes that two models share if, and only if, each can take the other's encodings.
    pub fn domain(&self) -> Vec<u8> {
        either!(&self.any, |model, _| {
            let settings = serde_json::json!([model.encoder.kind(), model.encoder.alignment()]);
            let factors = model.encoder.point_weights().into_iter().flat_map(|weights| &weights.0);
            let numbers = model.encoder.layout().points.iter().flatten().chain(factors);
            let numbers = numbers.flat_map(|x| x.to_le_bytes());
            settings.to_string().into_bytes().into_iter().chain(numbers).collect()
        })
    }

    /// The name of its file, and a checksum that tells it from other models.
    pub(super) fn identity(&self) -> (String, u32) {
        let mut bytes = self.domain();
        either!(&self.any, |model, _| bytes
            .extend(model.shape.variances().iter().flat_map(|x| x.to_le_bytes())));
        let name = self.path().and_then(Path::file_name).unwrap_or_default();
        (name.to_string_lossy().into_owned(), crc32fast::hash(&bytes))
    }

    /// `options`, with the model's conventions, its labels and component for the cases that name none, and what it was
    /// told to pool.
    pub(super) fn with_selection(&self, options: &ReadOptions) -> ReadOptions {
        let usual = either!(&self.any, |model, _| model.selection.clone());
        let (reflect, pool) = (options.reflect.or(usual.reflect), options.pool || usual.pool);
        let reference = Some(Arc::new(either!(&self.any, |model, _| Reference::of(model))));
        ReadOptions { usual, reference, reflect, pool, ..options.clone() }
    }

    /// How to read whole shapes for the model: by `options`, and otherwise as its own cases were read.
    ///
    /// # Errors
    /// If the options contradict the model's parts.
    pub fn read_options(&self, options: &ReadOptions) -> Result<ReadOptions> {
        let (parts, like_own) =
            (self.parts(), either!(&self.any, |model, _| PointsAs::of(model.shape.mean())));
        let reference = Some(either!(&self.any, |model, _| Reference::with_options(model, options))?);
        let points_as = options.points_as.or(Some(like_own));
        let options = ReadOptions { points_as, reference, ..self.with_selection(options) };
        let contradiction = match parts.is_empty() {
            true if options.parts => {
                message!("the model has no parts; leave out ", Setting::Parts, ", or build with it")
            }
            true => return Ok(options),
            false
                if options
                    .labels
                    .iter()
                    .any(|label| options.usual.number(label).is_none_or(|own| !parts.contains(&own))) =>
            {
                message!("the model's parts have the labels {parts:?}; leave out ", Setting::Labels)
            }
            false => {
                return Ok(ReadOptions {
                    parts: true,
                    labels: parts.into_iter().map(Into::into).collect(),
                    ..options
                });
            }
        };
        Err(self.context(Error::Invalid(contradiction)))
    }

    /// Names the model's file in `error`, if it has one.
    pub(super) fn context(&self, error: Error) -> Error {
        self.path.iter().fold(error, Error::in_file)
    }

    /// The modes that were `asked` for, as far as the model has them.
    pub(super) fn modes_up_to(&self, asked: Option<usize>, progress: &dyn Progress) -> usize {
        capped_modes(asked, either!(&self.any, |model, _| model.shape.modes()), progress)
    }

    /// The same, but only the learned modes unless a number was asked for.
    pub(super) fn learned_modes_or(&self, asked: Option<usize>, progress: &dyn Progress) -> usize {
        let learned = either!(&self.any, |model, _| model.shape.learned_modes());
        self.modes_up_to(asked.or(Some(learned)), progress)
    }
}

/// The modes that were `asked` for, up to `all`.
pub(super) fn capped_modes(asked: Option<usize>, all: usize, progress: &dyn Progress) -> usize {
    if let Some(asked) = asked.filter(|&asked| asked > all) {
        progress.remark(format!("The model has only {all} modes, not {asked}."));
    }
    asked.map_or(all, |asked| asked.min(all))
}

/// The pieces and holes of each part.
pub(super) fn layouts<const D: usize>(shape: &Boundary<D>) -> ByPart<Layout> {
    by_part(shape).into_iter().map(|(label, part)| (label, Layout::of(&part))).collect()
}
