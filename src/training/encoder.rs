use std::fmt;

use serde::{Deserialize, Serialize};

use super::cases::require_like;
use super::{Correspondence, Ddm, Hybrid, Linear, Pdm};
use crate::Result;
use crate::align::{Aligner, Finish, Rays, Registration, RotationPrior, procrustes_pose};
use crate::geometry::{Alignment, Boundary, Pose, Vector};
use crate::model::Pca;

/// A shape in a representation's terms.
#[derive(Clone, Debug, PartialEq)]
pub struct Encoding<const D: usize> {
    /// From the model's frame to the shape's own.
    pub pose: Pose<D>,
    /// What PCA runs on.
    pub features: Vec<f64>,
    /// How many rays found no boundary. Their displacements come from their neighbours.
    pub missed_rays: usize,
}

/// How a boundary becomes a feature vector, and how features become points. This is all that kinds of
/// model differ in: implement it, and [`Model::train`](super::Model::train) gives a model of your own.
/// [`Model::to_linear`](super::Model::to_linear) makes one that can be saved.
pub trait Representation<const D: usize>: Sync {
    /// A shape with the cells and part labels that decoded points are given.
    fn layout(&self) -> &Boundary<D>;

    /// The pose and features of a shape. Features have the same length for every shape.
    fn encode(&self, shape: &Boundary<D>) -> Result<Encoding<D>>;

    /// The pose that [`encode`](Self::encode) gives, or an approximation that takes less work.
    fn pose(&self, shape: &Boundary<D>) -> Result<Pose<D>> {
        Ok(self.encode(shape)?.pose)
    }

    /// The points, in the model's frame. It should be linear in the features, or nearly so.
    fn decode(&self, features: &[f64]) -> Vec<Vector<D>>;

    /// The kind of transformation that a pose may be.
    fn alignment(&self) -> Alignment {
        Alignment::Similarity
    }

    /// Whether poses may rotate. They do not for shapes too round to fix a rotation.
    fn turns(&self) -> bool {
        true
    }

    /// The lower and the upper bound on each feature of a model with this `pca`, such as [`Pca::expected_range`].
    /// Give them only if they decode to an inner and an outer shape: the model's hull.
    fn limits(&self, _pca: &Pca) -> Option<[Vec<f64>; 2]> {
        None
    }
}

/// The kinds of model that are built in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// The Point Distribution Model.
    Pdm,
    /// The Displacement Distribution Model.
    Ddm,
    /// A warp of the domain by control points, and displacements for the rest.
    Hybrid,
    /// A mean and a basis alone: from a representation of your own, or from another program. It is not built from cases.
    Linear,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

/// Any built-in representation.
#[derive(Clone)]
pub enum Encoder<const D: usize> {
    /// Corresponding points.
    Pdm(Box<Pdm<D>>),
    /// Displacements along rays.
    Ddm(Box<Ddm<D>>),
    /// A warp, and displacements.
    Hybrid(Box<Hybrid<D>>),
    /// Scores along a given basis.
    Linear(Box<Linear<D>>),
}

impl<const D: usize> Encoder<D> {
    /// Which kind it is.
    pub fn kind(&self) -> Kind {
        match self {
            Self::Pdm(_) => Kind::Pdm,
            Self::Ddm(_) => Kind::Ddm,
            Self::Hybrid(_) => Kind::Hybrid,
            Self::Linear(_) => Kind::Linear,
        }
    }

    /// The domain and its rays, if it has them.
    pub fn rays(&self) -> Option<&Rays<D>> {
        match self {
            Self::Pdm(_) | Self::Hybrid(_) | Self::Linear(_) => None,
            Self::Ddm(ddm) => Some(&ddm.rays),
        }
    }

    /// The aligner onto its domain. A PDM of given points has none, and nor has a linear model.
    pub fn aligner(&self) -> Option<&Aligner<D>> {
        self.registration().map(|registration| &registration.aligner)
    }

    pub(crate) fn registration(&self) -> Option<&Registration<D>> {
        Some(match self {
            Self::Pdm(pdm) => {
                pdm.registration.get().filter(|_| pdm.correspondence == Correspondence::Find)?
            }
            Self::Ddm(ddm) => &ddm.registration,
            Self::Hybrid(hybrid) => &hybrid.registration,
            Self::Linear(_) => return None,
        })
    }

    /// How far a shape's own orientation is trusted. A PDM of given points needs no prior.
    pub(crate) fn rotation_prior(&self) -> Option<RotationPrior> {
        match self {
            Self::Linear(linear) => Some(linear.rotation_prior()),
            _ => self.aligner().map(|aligner| aligner.rotation_prior),
        }
    }

    /// The model's points on a `shape`, in any pose. They are found by registration even if its own would do.
    pub(crate) fn registered(&self, shape: &Boundary<D>) -> Result<Vec<Vector<D>>> {
        match self {
            Self::Pdm(pdm) => pdm.registration()?.points_on(shape),
            _ => Ok(self.decode(&self.encode(shape)?.features)),
        }
    }

    /// The mesh or outline that figures draw bare landmarks on, warped to the [layout](Representation::layout).
    pub fn template(&self) -> Option<&Boundary<D>> {
        if let Self::Pdm(pdm) = self { pdm.backdrop.as_ref() } else { None }
    }

    #[inline(never)]
    fn inner(&self) -> &dyn Representation<D> {
        match self {
            Self::Pdm(pdm) => &**pdm,
            Self::Ddm(ddm) => &**ddm,
            Self::Hybrid(hybrid) => &**hybrid,
            Self::Linear(linear) => &**linear,
        }
    }
}

impl<const D: usize> Representation<D> for Encoder<D> {
    fn layout(&self) -> &Boundary<D> {
        self.inner().layout()
    }

    fn encode(&self, shape: &Boundary<D>) -> Result<Encoding<D>> {
        self.inner().encode(shape)
    }

    fn pose(&self, shape: &Boundary<D>) -> Result<Pose<D>> {
        let Some(registration) = self.registration() else { return Ok(self.encode(shape)?.pose) };
        require_like(shape, self.layout())?;
        // A PDM's frame is that of its Procrustes mean, and not its domain's.
        let placed =
            registration.fitted(shape, Finish::Coarse).0.pose.apply_all(&registration.domain().points);
        Ok(procrustes_pose(&self.layout().points, &placed, self.alignment()))
    }

    fn decode(&self, features: &[f64]) -> Vec<Vector<D>> {
        self.inner().decode(features)
    }

    fn alignment(&self) -> Alignment {
        self.inner().alignment()
    }

    fn turns(&self) -> bool {
        self.rotation_prior() != Some(RotationPrior::Never)
    }

    fn limits(&self, pca: &Pca) -> Option<[Vec<f64>; 2]> {
        self.inner().limits(pca)
    }
}
