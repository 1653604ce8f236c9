//! Whether the points of a `landmarks` file lie on their shape.

use crate::align::radius;
use crate::geometry::{Boundary, Bvh, Hint, Moments, PointIndex, Vector, resize};
use crate::io::canvas::half_turn;
use crate::words::{rounded, some_of};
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

/// Checks that a template's landmarks lie on its `shape`, as far as the `slack` of its sampling tells. A few may lie
/// off it, as the centre of an opening does, and any may lie within it. Those are named.
///
/// # Errors
/// If most lie off it, and not all of those within it.
pub(super) fn check_on_shape<const D: usize>(shape: &Boundary<D>, slack: f64) -> Result<Option<Finding>> {
    let landmarks = &shape.anchors;
    // For each, its distance beyond the slack, and whether it is inside.
    let (size, gaps): (f64, Vec<(f64, bool)>) = if shape.is_bare() {
        let index = PointIndex::new(&shape.points);
        let gap = |landmark: &Vector<D>| {
            let nearest = shape.points[index.nearest(landmark)];
            let around = index.neighbours(&nearest, 2 * D + 1).into_iter();
            let spacing = around.map(|other| (shape.points[other] - nearest).norm()).fold(0.0, f64::max);
            ((landmark - nearest).norm() - spacing, false)
        };
        (radius(&shape.points), landmarks.iter().map(gap).collect())
    } else {
        let (surface, is_closed) = (Bvh::single_precision(shape.clone()), !shape.is_open());
        let gap = |landmark: &Vector<D>| {
            let nearest = surface.nearest(landmark, Hint::default());
            let offset = landmark - nearest.point;
            (offset.norm() - slack, is_closed && offset.dot(&nearest.normal) < 0.0)
        };
        (Moments::of(shape).radius, landmarks.iter().map(gap).collect())
    };
    let off = Vec::from_iter((1..).zip(gaps).filter(|(_, gap)| gap.0 > ON_SURFACE * size));
    let numbers = Vec::from_iter(off.iter().map(|(number, _)| *number));
    if 2 * off.len() > landmarks.len() && off.iter().any(|(_, gap)| !gap.1) {
        let most = rounded(off.iter().map(|(_, gap)| gap.0 + slack).fold(0.0, f64::max));
        return Err(Error::invalid(format!(
            "most of its landmarks lie off its shape ({}), by up to {most}; check that they are of this specimen, \
             and in its frame and units",
            some_of(numbers)
        )));
    }
    Ok((!numbers.is_empty()).then_some(Finding::StrayLandmarks(numbers)))
}
