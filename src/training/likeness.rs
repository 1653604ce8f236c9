//! How far cases lie from a typical one, and from its mirror image.

use super::Cases;
use super::cases::for_each_silently;
use super::sample::Sample;
use crate::Result;
use crate::align::{Aligner, centroid_size, procrustes_gap};
use crate::geometry::{Alignment, Boundary, Pose};
use crate::median::median;

/// The most landmark sets among which a typical one is sought.
const CANDIDATES: usize = 6;

/// What shapes are matched by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Matching {
    /// Their own points, in order.
    Points,
    /// The closest places on their boundaries.
    Boundary,
}

impl Matching {
    /// What `cases` can be matched by, if by anything. Their own points serve if they are bare, or are `given` as
    /// corresponding.
    pub fn of<const D: usize>(cases: &dyn Cases<D>, given: bool) -> Result<Option<Self>> {
        let layouts = for_each_silently(cases, |_, shape| Ok((shape.is_bare(), shape.points.len())))?;
        let is_bare = layouts.iter().any(|layout| layout.0);
        let has_own = (is_bare || given) && layouts.iter().all(|layout| layout.1 == layouts[0].1);
        Ok(if has_own { Some(Self::Points) } else { (!is_bare).then_some(Self::Boundary) })
    }
}

/// The root mean square distances, in radii, that are left between a shape and a reference once they are aligned.
#[derive(Clone, Copy, Debug)]
pub(super) struct Residuals {
    /// To the reference as it is.
    pub plain: f64,
    /// To its mirror image.
    pub mirrored: f64,
}

impl Residuals {
    /// To whichever of the two is nearer.
    pub fn least(&self) -> f64 {
        self.plain.min(self.mirrored)
    }
}

/// A shape and its mirror image, ready to be aligned to others.
pub(super) enum Reference<const D: usize> {
    Points([Boundary<D>; 2]),
    Boundary(Box<[Aligner<D>; 2]>),
}

impl<const D: usize> Reference<D> {
    pub fn new(shape: &Boundary<D>, matching: Matching, alignment: Alignment) -> Self {
        // Its anchors are left behind, since their order does not hold in a mirror.
        let plain = shape.with_points(shape.points.clone());
        let mirrored = plain.transformed(&Pose::mirror());
        match matching {
            Matching::Points => Self::Points([plain, mirrored]),
            Matching::Boundary => {
                let aligners =
                    rayon::join(|| Aligner::new(plain, alignment), || Aligner::new(mirrored, alignment));
                Self::Boundary(Box::new(aligners.into()))
            }
        }
    }

    pub fn residuals(&self, shape: &Boundary<D>) -> Residuals {
        let [plain, mirrored] = match self {
            Self::Boundary(aligners) => Aligner::residuals(aligners, shape),
            Self::Points(both) => both
                .each_ref()
                .map(|own| procrustes_gap(&shape.points, &own.points) / centroid_size(&own.points)),
        };
        Residuals { plain, mirrored }
    }
}

/// One of some cases, and the residuals of all of them against it.
pub(super) struct Likeness {
    pub reference: usize,
    pub residuals: Vec<Residuals>,
}

impl Likeness {
    pub fn new<const D: usize>(cases: &dyn Cases<D>, reference: usize, matching: Matching) -> Result<Self> {
        let own = Reference::new(&*cases.shape(reference)?, matching, Alignment::Similarity);
        Ok(Self { reference, residuals: for_each_silently(cases, |_, shape| Ok(own.residuals(shape)))? })
    }

    /// The residuals of all cases but the reference.
    pub fn others(&self) -> impl Iterator<Item = &Residuals> + Clone {
        self.residuals.iter().enumerate().filter(|(index, _)| *index != self.reference).map(|(_, own)| own)
    }
}

/// Some of two or more cases, from the typical to the odd, whatever their hands. The mean would not serve as a
/// reference: it has no hand if half of the cases are mirrored.
pub(super) fn typical<const D: usize>(cases: &dyn Cases<D>, matching: Matching) -> Result<Vec<usize>> {
    if matching == Matching::Boundary {
        return Ok(Sample::typical_of(cases)?.indices);
    }
    let indices = Vec::from_iter((0..cases.count()).step_by(cases.count().div_ceil(CANDIDATES)));
    let shapes = indices.iter().map(|&index| cases.shape(index)).collect::<Result<Vec<_>>>()?;
    let remoteness = |shape: &Boundary<D>| {
        let reference = Reference::new(shape, matching, Alignment::Similarity);
        median(shapes.iter().map(|other| reference.residuals(other).least()))
    };
    let mut ranked = Vec::from_iter(shapes.iter().map(|shape| remoteness(shape)).zip(indices));
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    Ok(ranked.into_iter().map(|(_, index)| index).collect())
}

/// How far a boundary is from its own mirror image, in radii.
pub(crate) fn asymmetry<const D: usize>(shape: &Boundary<D>) -> f64 {
    Reference::new(shape, Matching::Boundary, Alignment::Similarity).residuals(shape).mirrored
}
