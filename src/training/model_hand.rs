//! Whether a shape is the mirror image of those that a model was built from.

use serde::{Deserialize, Serialize};

use super::quality::offset;
use super::{Encoding, Model, Representation};
use crate::align::radius;
use crate::geometry::{Boundary, Pose};
use crate::parameters::parameters;
use crate::{Error, Finding, Result, Setting, message};

/// What to do about cases that are mirror images of the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reflect {
    /// Reflect the cases of the rarer hand, or those that are not of a model's.
    Auto,
    /// They are meant as they are.
    None,
}

/// The refusal of one shape that is not of its model's hand.
pub(crate) fn other_hand_error() -> Error {
    let reason = message!(
        "its mirror image fits the model far better, so it is probably of the other side; reflect it with ",
        Setting::Reflect.to("auto"),
        " or ",
        Setting::Mirror,
        ", or take it as it is with ",
        Setting::Reflect.to("none")
    );
    Error::Refused { note: Finding::OtherHand.about_all().into(), reason }
}

parameters! {
    /// Distances are squared Mahalanobis distances from the mean. So a shape that bends further than most, in a way that
    /// the modes hold, is not far.
    struct ModelHandParameters {
        /// The variance that is allowed in any direction, as a share of the model's total, or one over the number of its
        /// cases if that is more. A new case always has something that the modes lack.
        noise_share: f64 = 0.01,
        /// It is at least that of moving every point by this many radii.
        least_noise: f64 = 0.005,
        /// A shape of the other hand is this many times as far as its mirror image, and as a training case.
        ratio: f64 = 1.6,
        /// It is also this much further than its mirror image. The mean of a model that has a hand is as far from its own.
        margin: f64 = 16.0,
        /// A shape whose mirror image is this many times as far from the mean as the cases are, in plain distance, is an
        /// outlier in either hand.
        reach: f64 = 3.0,
    }
}

impl<const D: usize, R: Representation<D>> Model<D, R> {
    /// Whether the mirror image of a `shape` with this `encoding` is far more like the model's cases than it is. That is
    /// never so for a model whose mean is nearly symmetric. It costs next to nothing for a usual shape.
    ///
    /// # Errors
    /// If the work is cancelled.
    pub(crate) fn is_other_hand(&self, shape: &Boundary<D>, encoding: &Encoding<D>) -> Result<bool> {
        self.is_other_hand_at(
            shape,
            encoding,
            &self.shape.project(&encoding.features, self.shape.learned_modes()),
        )
    }

    /// The same, where its `scores` on the learned modes are known.
    pub(crate) fn is_other_hand_at(
        &self,
        shape: &Boundary<D>,
        encoding: &Encoding<D>,
        scores: &[f64],
    ) -> Result<bool> {
        let ModelHandParameters { noise_share, least_noise, ratio, margin, reach } = Default::default();
        let (model, points) = (&self.shape, &self.shape.mean().points);
        let (variances, total) = (model.learned_variances(), model.total_variance());
        let noise = (total * noise_share.max(1.0 / model.cases() as f64))
            .max(points.len() as f64 * (least_noise * radius(points)).powi(2));
        // From the squared lengths along each mode, and in all.
        let weighted = |along: &[f64], all: f64| {
            let within: f64 =
                along.iter().zip(variances).map(|(own, variance)| own / (variance + noise)).sum();
            within + (all - along.iter().sum::<f64>()).max(0.0) / noise
        };
        let distance_at = |features: &[f64], scores: &[f64]| {
            let along = scores.iter().zip(variances).map(|(score, variance)| score * score * variance);
            weighted(&Vec::from_iter(along), offset(model, features))
        };
        let distance =
            |features: &[f64]| distance_at(features, &model.project(features, model.learned_modes()));
        let plain = distance_at(&encoding.features, scores);
        if plain < margin.max(ratio * weighted(variances, total)) {
            return Ok(false);
        }
        let mirrored = |shape: &Boundary<D>| {
            self.encode(&shape.with_points(shape.points.clone()).transformed(&Pose::mirror()))
                .map(|own| own.features)
        };
        let own = mirrored(shape)?;
        if plain < (ratio * distance(&own)).max(distance(&own) + margin) {
            return Ok(false);
        }
        let of_mean = mirrored(model.mean())?;
        // Half way to the mean's mirror image is a quarter of the square.
        let farthest = (reach * reach * total).max(0.25 * offset(model, &of_mean));
        Ok(distance(&of_mean) > margin && offset(model, &own) < farthest)
    }
}
