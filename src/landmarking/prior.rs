//! The shapes that a proposal may take.

use crate::Result;
use crate::align::{SmoothPrior, radius};
use crate::geometry::{Alignment, Boundary, Pose, Vector, centroid};
use crate::model::{Pca, ShapeModel};
use crate::parameters::parameters;
use crate::training::{Encoding, Representation};

parameters! {
    /// Lengths are in radii.
    struct AugmentationParameters {
        /// The standard deviation of the shifts, the scaling and the rotation that are added to the examples' own.
        pose: f64 = 0.06,
        /// The smooth changes of shape that are added.
        smooth: SmoothPrior = SmoothPrior::Periodic { amplitude: 0.03, highest: 5, decay: 1.5 },
        /// Modes whose standard deviation is under this are dropped.
        least_mode: f64 = 1e-3,
    }
}

/// The examples' variation about the mean, plus changes of pose and a smooth prior, since a few examples span little.
pub(super) fn augmented(encoder: &Points, encodings: &[Encoding<2>]) -> Result<ShapeModel<2>> {
    let Points(mean) = encoder;
    let AugmentationParameters { pose, smooth, least_mode } = Default::default();
    let (middle, count) = (flat(&mean.points), mean.points.len());
    let (centre, radius) = (centroid(&mean.points), radius(&mean.points));
    let share = (encodings.len() as f64).sqrt().recip();
    let seen = |encoding: &Encoding<2>| {
        encoding.features.iter().zip(&middle).map(|(x, mean)| (x - mean) * share).collect()
    };
    let mut changes: Vec<Vec<f64>> = encodings.iter().map(seen).collect();
    let mut add =
        |change: &dyn Fn(usize) -> Vector<2>| changes.push(flat(&Vec::from_iter((0..count).map(change))));
    (0..2).for_each(|k| add(&|_| Vector::<2>::ith(k, pose * radius)));
    add(&|i| (mean.points[i] - centre) * pose);
    add(&|i| Vector::from([centre.y - mean.points[i].y, mean.points[i].x - centre.x]) * pose);
    changes.extend(smooth.basis(mean, count).row_iter().map(|mode| mode.iter().copied().collect()));
    // Each change gives two samples, the mean plus and minus it, scaled so that it is one standard deviation.
    let far = (changes.len() as f64 - 0.5).sqrt();
    let shifted = |change: &Vec<f64>| {
        [far, -far].map(|by| Vec::from_iter(middle.iter().zip(change).map(|(x, d)| x + by * d)))
    };
    let features: Vec<Vec<f64>> = changes.iter().flat_map(shifted).collect();
    let pca = Pca::new(&features.iter().map(Vec::as_slice).collect::<Vec<_>>(), least_mode * radius)?;
    Ok(ShapeModel::new(pca, mean, |features| encoder.decode(features)))
}

pub(super) fn flat(points: &[Vector<2>]) -> Vec<f64> {
    points.iter().flatten().copied().collect()
}

/// Plain coordinates, with no alignment. Position and size are among the modes, so the prior constrains them too.
pub(super) struct Points(pub Boundary<2>);

impl Representation<2> for Points {
    fn layout(&self) -> &Boundary<2> {
        &self.0
    }

    fn encode(&self, shape: &Boundary<2>) -> Result<Encoding<2>> {
        Ok(Encoding { pose: Pose::identity(), features: flat(&shape.points), missed_rays: 0 })
    }

    fn decode(&self, features: &[f64]) -> Vec<Vector<2>> {
        features.as_chunks::<2>().0.iter().map(|&point| point.into()).collect()
    }

    fn alignment(&self) -> Alignment {
        Alignment::None
    }
}
