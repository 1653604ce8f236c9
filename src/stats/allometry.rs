//! The regression score of shape on size (Drake and Klingenberg 2008).

use faer::ColRef;

use super::adjusted::space_of;
use super::fit::mean_of;
use super::{Shapes, Variable};
use crate::align::centroid_size;

/// How shape goes with the logarithm of size.
#[derive(Clone, Debug, PartialEq)]
pub struct Allometry {
    /// The cases that took part.
    pub cases: Vec<usize>,
    /// Each one's offset from their mean along the regression's vector, as a Procrustes distance.
    pub scores: Vec<f64>,
    /// The change of the coordinates for a doubling of size, with the other variables held.
    pub vector: Vec<f64>,
}

impl Allometry {
    /// That of some `cases`, which have all the `others`. There is none if those leave no variation in size.
    pub(crate) fn new<const D: usize>(
        shapes: &Shapes<D>,
        cases: &[usize],
        others: &[Variable],
    ) -> Option<Self> {
        let size = Variable { name: String::new(), values: super::Values::Size }.numbers(&shapes.sizes);
        let (size, mut space) =
            (Vec::from_iter(size.into_iter().flatten()), space_of(others, cases, &shapes.sizes));
        let own = space.span.residual(&space.centred(&size));
        if !space.add(&size) {
            return None;
        }
        let vector = shapes.slope(cases, &Vec::from_iter(cases.iter().map(|&case| own[case])));
        let (along, mean) = (ColRef::from_slice(&vector), mean_of(cases, &shapes.coordinates));
        let unit = (along.norm_l2() * centroid_size(&shapes.mean.points)).max(f64::MIN_POSITIVE);
        let score = |&case: &usize| {
            along.transpose() * (ColRef::from_slice(&shapes.coordinates[case]) - &mean) / unit
        };
        Some(Self { cases: cases.to_vec(), scores: cases.iter().map(score).collect(), vector })
    }
}
