//! A shape with landmarks that are to be carried to others.

use super::pose_search::own_mirrors;
use super::{Curve, Deformable, OrientedSamples};
use crate::geometry::{Pose, Vector};
use crate::median::median;
use crate::parameters::parameters;

parameters! {
    /// When landmarks show that their shape is bilaterally symmetric. All of these must hold.
    struct SymmetryParameters {
        /// The fewest landmarks that change sides. Fewer may do so by chance on any long bone.
        fewest_swapped: usize = 4,
        /// How far a landmark's mirror image may be from its partner, in radii.
        farthest: f64 = 0.3,
        /// How far it may typically be, beside the next nearest landmark. For points at random that is 0.7.
        most_ratio: f64 = 0.3,
    }
}

/// A shape and its landmarks.
pub(crate) struct Template<const D: usize> {
    pub shape: Deformable<D>,
    /// The same, if it is one open curve.
    pub curve: Option<Curve<D>>,
    pub landmarks: Vec<Vector<D>>,
    /// Whether it has a left and a right side of its own, as a skull has, and so no hand.
    pub is_symmetric: bool,
}

impl<const D: usize> Template<D> {
    pub fn new(shape: OrientedSamples<D>, curve: Option<Curve<D>>, landmarks: Vec<Vector<D>>) -> Self {
        let are_paired = |mirror: &Pose<D>| are_paired(&landmarks, mirror, shape.radius());
        let is_symmetric = own_mirrors(&shape).iter().any(are_paired);
        Self { shape: Deformable::new(shape), curve, landmarks, is_symmetric }
    }
}

/// Whether `mirror` swaps the landmarks in pairs, and leaves the rest where they are.
pub(super) fn are_paired<const D: usize>(landmarks: &[Vector<D>], mirror: &Pose<D>, radius: f64) -> bool {
    let SymmetryParameters { fewest_swapped, farthest, most_ratio } = Default::default();
    if landmarks.len() <= fewest_swapped {
        return false;
    }
    let partner = |image: Vector<D>| {
        let mut gaps = Vec::from_iter(landmarks.iter().map(|other| (other - image).norm()).zip(0..));
        gaps.select_nth_unstable_by(1, |a, b| a.0.total_cmp(&b.0));
        (gaps[0].1, gaps[0].0, gaps[0].0 / gaps[1].0)
    };
    let partners: Vec<(usize, f64, f64)> = mirror.apply_all(landmarks).into_iter().map(partner).collect();
    let is_swapped = |&at: &usize| partners[at].0 != at && partners[partners[at].0].0 == at;
    (0..landmarks.len()).filter(is_swapped).count() >= fewest_swapped
        && partners.iter().all(|partner| partner.1 < farthest * radius)
        && median(partners.iter().map(|partner| partner.2)) < most_ratio
}
