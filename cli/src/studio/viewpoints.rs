//! Seeing two specimens from the same side, whatever their poses.

use serde::Serialize;
use shapefit::align::procrustes_pose;
use shapefit::geometry::{Alignment, Pose, Vector};
use shapefit::{Error, Result};

/// A mirror image must leave less than this share of the squared gaps, since flat sets of points fit either way.
const MIRROR_SHARE: f64 = 0.5;

/// How directions on one specimen lie on another.
#[derive(Serialize)]
pub struct Turn {
    /// The rows of the matrix, which is orthogonal.
    rows: [[f64; 3]; 3],
    is_mirrored: bool,
}

impl Turn {
    /// From pairs of corresponding points.
    pub fn between(pairs: &[[[f64; 3]; 2]]) -> Result<Self> {
        let too_few = || Error::invalid("a turn needs three points that lie apart");
        if pairs.len() < 3 {
            return Err(too_few());
        }
        let [from, to] = [0, 1].map(|k| Vec::from_iter(pairs.iter().map(|pair| Vector::from(pair[k]))));
        let fit = |hand: Pose<3>| {
            let from = Vec::from_iter(from.iter().map(|point| hand.apply(point)));
            let pose = procrustes_pose(&from, &to, Alignment::Similarity);
            let gaps: f64 = from.iter().zip(&to).map(|(p, q)| (pose.apply(p) - q).norm_squared()).sum();
            (pose.linear * hand.linear / pose.linear.column(0).norm(), gaps)
        };
        let (plain, mirrored) = (fit(Pose::identity()), fit(Pose::mirror()));
        if !plain.0.sum().is_finite() {
            return Err(too_few());
        }
        let is_mirrored = mirrored.1 < MIRROR_SHARE * plain.1;
        Ok(Self { rows: if is_mirrored { mirrored.0 } else { plain.0 }.transpose().into(), is_mirrored })
    }
}
