//! The shapes that a proposal may take.

use std::f64::consts::TAU;

use crate::Result;
use crate::align::radius;
use crate::geometry::{Alignment, Boundary, Pose, Vector, centroid};
use crate::model::{Pca, ShapeModel};
use crate::training::{Encoding, Representation};

/// The standard deviation, in radii, of the shifts, the scaling and the turn that are added to the examples' own.
const SLACK: f64 = 0.06;
/// The same for the two waves round the outline. More waves are lower.
const WAVE: f64 = 0.03;

/// The examples' variation about the mean, and smooth changes beside it, since a few examples span little.
pub(super) fn widened(encoder: &Points, encodings: &[Encoding<2>]) -> Result<ShapeModel<2>> {
    let Points(mean) = encoder;
    let (middle, normals, count) = (flat(&mean.points), mean.normals(), mean.points.len());
    let (centre, radius) = (centroid(&mean.points), radius(&mean.points));
    let share = (encodings.len() as f64).sqrt().recip();
    let seen = |encoding: &Encoding<2>| {
        encoding.features.iter().zip(&middle).map(|(x, mean)| (x - mean) * share).collect()
    };
    let mut changes: Vec<Vec<f64>> = encodings.iter().map(seen).collect();
    let mut add =
        |change: &dyn Fn(usize) -> Vector<2>| changes.push(flat(&Vec::from_iter((0..count).map(change))));
    (0..2).for_each(|k| add(&|_| Vector::<2>::ith(k, SLACK * radius)));
    add(&|i| (mean.points[i] - centre) * SLACK);
    add(&|i| Vector::from([centre.y - mean.points[i].y, mean.points[i].x - centre.x]) * SLACK);
    for (waves, phase) in (2..=5).flat_map(|waves| [(f64::from(waves), 0.0), (f64::from(waves), 0.25)]) {
        let height = WAVE * radius * (2.0 / waves).powf(1.5);
        add(&|i| normals[i] * (height * (TAU * (waves * i as f64 / count as f64 + phase)).cos()));
    }
    // Each change goes both ways, and so far that it is one standard deviation.
    let far = (changes.len() as f64 - 0.5).sqrt();
    let shifted = |change: &Vec<f64>| {
        [far, -far].map(|by| Vec::from_iter(middle.iter().zip(change).map(|(x, d)| x + by * d)))
    };
    let features: Vec<Vec<f64>> = changes.iter().flat_map(shifted).collect();
    let pca = Pca::new(&features.iter().map(Vec::as_slice).collect::<Vec<_>>(), 1e-3 * radius)?;
    Ok(ShapeModel::new(pca, mean, |features| encoder.decode(features)))
}

pub(super) fn flat(points: &[Vector<2>]) -> Vec<f64> {
    points.iter().flatten().copied().collect()
}

/// Coordinates as they are. Place and size are among the modes, so that the prior holds them too.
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
