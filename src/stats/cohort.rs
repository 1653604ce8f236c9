//! Cases as a model sees them.

use super::{Outliers, Shapes};
use crate::align::{Finish, centroid_size, procrustes_pose};
use crate::geometry::{Alignment, Boundary, Pose, Vector};
use crate::training::{Assessor, Cases, Model, Quality, Representation, for_each};
use crate::{Progress, Result};

/// Cases in a model's terms. They need not be those that it was built from.
#[derive(Clone, Debug, PartialEq)]
pub struct Cohort<const D: usize> {
    /// The cases on the model's points, with all their detail, and not only what its modes hold.
    pub shapes: Shapes<D>,
    /// Each case's weight on each learned mode, in standard deviations. A study can ask for the added ones to follow.
    pub scores: Vec<Vec<f64>>,
    /// Its weight on each added mode.
    pub added_scores: Vec<Vec<f64>>,
    /// How unusual each case is.
    pub outliers: Outliers,
    /// How well the model holds each case.
    pub quality: Vec<Quality>,
    /// The places of the cases whose mirror images are far more like the model's than they are.
    pub other_hand: Vec<usize>,
}

impl<const D: usize> Cohort<D> {
    /// Encodes every case. Scores and outliers follow the model's own alignment, while the shapes lose their
    /// size and pose even if the model keeps them.
    ///
    /// # Errors
    /// If there is no case, or any cannot be read or encoded. All of those are named.
    #[inline(never)]
    pub fn new(model: &Model<D>, cases: &dyn Cases<D>, progress: &dyn Progress) -> Result<Self> {
        let (encoder, mean) = (&model.encoder, model.shape.mean());
        let keeps_size = matches!(encoder.alignment(), Alignment::Rigid | Alignment::None);
        let scaler = encoder.registration().filter(|_| keeps_size).cloned().map(|mut registration| {
            registration.aligner.alignment = Alignment::Similarity;
            registration
        });
        // How the semilandmarks were spaced moves their centre, and must not pass for shape.
        let slides = model.conventions.scheme.semilandmarks() > 0;
        let assessor = Assessor::new(&model.shape);
        let all = for_each(cases, "Encoding the shapes", progress, |index, shape| {
            let encoding = model.encode(shape)?;
            let mut points = encoder.decode(&encoding.features);
            let quality = assessor.case(index, shape, &encoding, &points);
            let is_other_hand = model.is_other_hand_at(shape, &encoding, &quality.scores)?;
            let seen = (quality, is_other_hand);
            if let Some(scaler) = &scaler {
                // Points that are found on a larger shape lie elsewhere on it, which would pass for shape.
                points = points_under(model, shape, &scaler.fitted(shape, Finish::Fine).0.pose)?;
            } else if keeps_size || (slides && encoder.alignment() == Alignment::Similarity) {
                points = procrustes_pose(&points, &mean.points, Alignment::Similarity).apply_all(&points);
            } else {
                points = encoder.evenly_aligned(points);
            }
            let size = if mean.is_bare() || shape.is_bare() {
                centroid_size(&shape.points)
            } else {
                shape.size_as(mean)
            };
            let added = match model.shape.added_modes() {
                0 => Vec::new(),
                _ => {
                    model.shape.project(&encoding.features, usize::MAX).split_off(model.shape.learned_modes())
                }
            };
            Ok(((seen, added), (flattened(&points), (size, encoding.pose.rotation()))))
        })?;
        let ((seen, added_scores), (coordinates, (sizes, rotations))): ((Vec<_>, _), _) =
            all.into_iter().unzip();
        let other_hand = (0..seen.len()).filter(|&index| seen[index].1).collect();
        let quality = Vec::from_iter(seen.into_iter().map(|case| case.0));
        let ids = (0..cases.count()).map(|index| cases.id(index).to_owned()).collect();
        Ok(Self {
            shapes: Shapes { rotations, ..Shapes::new(mean, ids, coordinates, sizes)? },
            outliers: Outliers::new(&model.shape, &quality),
            scores: quality.iter().map(|case| case.scores.clone()).collect(),
            added_scores,
            quality,
            other_hand,
        })
    }
}

/// The model's points on a `shape`, once that is taken out of its `pose`.
pub(super) fn points_under<const D: usize>(
    model: &Model<D>,
    shape: &Boundary<D>,
    pose: &Pose<D>,
) -> Result<Vec<Vector<D>>> {
    let encoding = model.encode(&shape.transformed(&pose.inverse()))?;
    Ok(model.encoder.evenly_aligned(model.encoder.decode(&encoding.features)))
}

pub(super) fn flattened<const D: usize>(points: &[Vector<D>]) -> Vec<f64> {
    points.iter().flatten().copied().collect()
}
