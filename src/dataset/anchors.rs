//! Whether the points of a `landmarks` file lie on their shape.

use crate::align::radius;
use crate::geometry::{Boundary, Bvh, Hint, Vector, resize};
use crate::io::canvas::half_turn;
use crate::{Error, Finding, Result};

/// A landmark is named if it is further than this share of its shape's extent from every vertex.
const STRAY_LANDMARK: f64 = 0.25;
/// Landmarks within this many radii of a surface, on average, were placed on it.
const ON_SURFACE: f64 = 0.05;
/// How exactly landmarks are placed on a surface, in radii, where no other case shows it.
pub(super) const USUAL_GAP: f64 = 0.01;
/// Landmarks are in the other frame if they lie this many times further from the surface than in that one, and
/// than the other cases' do.
const CLEARLY_FURTHER: f64 = 3.0;

/// The landmarks that lie far from the shape, counted from 1.
fn strays<const D: usize>(shape: &Boundary<D>, landmarks: &[Vector<D>]) -> Vec<usize> {
    let [low, high] = shape.bounds();
    let reach = (STRAY_LANDMARK * (high - low)).norm_squared();
    let is_stray = |landmark: &Vector<D>| shape.points.iter().all(|p| (p - landmark).norm_squared() > reach);
    (1..).zip(landmarks).filter(|(_, landmark)| is_stray(landmark)).map(|(number, _)| number).collect()
}

pub(super) fn stray_landmarks<const D: usize>(
    shape: &Boundary<D>,
    landmarks: &[Vector<D>],
) -> Option<Finding> {
    Some(strays(shape, landmarks)).filter(|strays| !strays.is_empty()).map(Finding::StrayLandmarks)
}

/// The mean distance of landmarks from their surface, in its radii. Around the origin, landmarks in RAS lie close
/// to a surface in LPS, so only the two together tell the frames apart.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SurfaceGaps {
    as_given: f64,
    in_other_frame: f64,
}

impl SurfaceGaps {
    /// None unless the landmarks would be near a surface in the other frame.
    pub fn of<const D: usize>(shape: &Boundary<D>, landmarks: &[Vector<D>]) -> Option<Self> {
        let turned = Vec::from_iter(landmarks.iter().map(|point| resize(&half_turn().apply(&resize(point)))));
        if D != 3 || shape.is_bare() || landmarks.len() < D || !strays(shape, &turned).is_empty() {
            return None;
        }
        let (surface, scale) = (Bvh::new(shape.clone()), radius(&shape.points) * landmarks.len() as f64);
        let gap = |points: &[Vector<D>]| {
            points.iter().map(|p| (surface.nearest(p, Hint::default()).point - p).norm()).sum::<f64>() / scale
        };
        Some(Self { as_given: gap(landmarks), in_other_frame: gap(&turned) })
    }

    /// The gap in whichever frame fits better.
    pub fn least(self) -> f64 {
        self.as_given.min(self.in_other_frame)
    }

    /// Refuses landmarks that are in the other frame, where the `usual` gap is that of the other cases.
    pub fn check(self, id: &str, usual: f64) -> Result<()> {
        let limit = CLEARLY_FURTHER * self.in_other_frame.max(usual) + 0.5 * USUAL_GAP;
        if self.in_other_frame > ON_SURFACE || self.as_given <= limit {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "the landmarks of case {id} lie on its shape only with x and y negated, so they are in RAS and the shape \
             in LPS, or the other way round; negate them, or use files that state their frame, such as .mrk.json"
        )))
    }
}
