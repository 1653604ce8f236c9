//! The symmetries of a mean shape. Under one of them, an image of such an organ could be another patient's.

use crate::align::Parts;
use crate::geometry::{Boundary, Bvh, Filter, Hint, Matrix, Moments, Pose, Vector};
use crate::parameters::parameters;

parameters! {
    struct SymmetryParameters {
        /// A flip is a symmetry if it moves the shape off itself by less than this on average, in radii.
        tolerance: f64 = 0.015,
        /// The same if it swaps parts. Their sides were labelled apart, and differ more.
        swap_tolerance: f64 = 0.03,
    }
}

/// A flip along some of a shape's principal axes that leaves it as it is, but for swapping left and right parts.
pub(super) struct Symmetry<const D: usize> {
    pub flip: Pose<D>,
    /// The part that each becomes, by their places among the labels.
    pub partners: Vec<usize>,
}

impl<const D: usize> Symmetry<D> {
    pub fn all_of(shape: &Boundary<D>) -> Vec<Self> {
        let (Moments { centre, radius, axes, .. }, surface) = (Moments::of(shape), Bvh::new(shape.clone()));
        let (parts, labels, p) = (Parts::of(shape), shape.part_labels(), SymmetryParameters::default());
        let centres = Vec::from_iter(shape.parts().iter().map(|part| Moments::of(part).frame()));
        let symmetry = |bits: usize| {
            let signs = Vector::from_fn(|k, _| [1.0, -1.0][bits >> k & 1]);
            let flip =
                Pose::through(axes * Matrix::from_diagonal(&signs) * axes.transpose(), &centre, &centre);
            let partner = |own: &Pose<D>| {
                let gap = |&other: &usize| {
                    (flip.apply(&own.shift) - centres[other].shift).norm()
                        + (own.scale() - centres[other].scale()).abs()
                };
                (0..centres.len()).min_by(|a, b| gap(a).total_cmp(&gap(b))).unwrap_or(0)
            };
            Self { flip, partners: centres.iter().map(partner).collect() }
        };
        let holds = |own: &Self| {
            let gap = |(point, &part): (Vector<D>, &usize)| {
                let partner = Filter::part(labels.get(own.partners[part]).copied());
                (surface.nearest_where(&point, &partner, Hint::default()).point - point).norm()
            };
            let gaps = own.flip.apply_all(&shape.points).into_iter().zip(&parts.of_vertex).map(gap);
            // Reversing a row of look-alike parts, or turning them over, would teach that they cannot be told apart.
            let is_allowed = !own.swaps() || (own.is_mirror() && own.flip.linear.diagonal().imin() == 0);
            let tolerance = if own.swaps() { p.swap_tolerance } else { p.tolerance };
            is_allowed
                && (0..parts.count()).all(|part| own.partners[own.partners[part]] == part)
                && gaps.sum::<f64>() < tolerance * radius * shape.points.len() as f64
        };
        (1..1 << D).map(symmetry).filter(holds).collect()
    }

    /// `shape` with each part's label swapped for its partner's. `labels` are all that there are.
    pub fn relabelled(&self, mut shape: Boundary<D>, labels: &[i64]) -> Boundary<D> {
        shape
            .labels
            .iter_mut()
            .for_each(|own| *own = labels[self.partners[labels.partition_point(|label| label < own)]]);
        shape
    }

    fn swaps(&self) -> bool {
        self.partners.iter().enumerate().any(|(part, &partner)| part != partner)
    }

    /// Whether it reverses only one axis.
    pub fn is_mirror(&self) -> bool {
        self.flip.linear.trace() > D as f64 - 3.0
    }
}
