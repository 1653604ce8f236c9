//! Modes beyond those that a model learned.

use std::borrow::Cow;

use faer::{Mat, concat};

use super::{Covariance, KernelFields, Pca, ShapeModel, orthonormal};
use crate::align::Motion;
use crate::geometry::{Matrix, Vector};
use crate::{Error, Result};

/// The most modes that are added at once. The time goes with the cube of their number.
pub const MOST_ADDED_MODES: usize = 1000;

/// A model's later modes are too rough to take up much of a smooth kernel, so only so many are allowed for.
const MOST_OVERLAPPING_MODES: usize = 300;

impl<const D: usize> ShapeModel<D> {
    /// The model with up to `modes` more, from a Gaussian process of displacements (Lüthi et al. 2018). `kernel` gives
    /// the covariance between the displacements of two points of the mean.
    ///
    /// The model's own modes stay as they are. The added ones are the principal modes of what the process holds outside
    /// their span, so there are fewer if the kernel or the points allow no more.
    ///
    /// As with [`from_basis`](Self::from_basis), the result's features are its scores, so
    /// [`Model::linear`](crate::training::Model::linear) takes it.
    /// [`Model::augment`](crate::training::Model::augment) keeps a trained model's own features instead.
    ///
    /// ```
    /// use shapefit::geometry::{Boundary, Matrix, Vector};
    /// use shapefit::model::ShapeModel;
    ///
    /// let mean = Boundary::outline([[0.0, 0.0], [2.0, 0.0], [1.0, 2.0]].map(Vector::from).into());
    /// let basis = shapefit::ndarray::array![[[0.0, 0.0], [0.0, 0.0], [0.0, 0.5]]];
    /// let model = ShapeModel::from_basis(mean, basis.view(), &[0.25])?;
    ///
    /// let gaussian = |a: &Vector<2>, b: &Vector<2>| Matrix::identity() * 0.01 * (-(a - b).norm_squared()).exp();
    /// let augmented = model.augment(gaussian, 100)?;
    /// assert_eq!((augmented.learned_modes(), augmented.added_modes()), (1, 5));
    /// assert_eq!(augmented.instance(&[2.0]), model.instance(&[2.0]));
    /// # Ok::<(), shapefit::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the kernel is not finite, symmetric and positive semi-definite, or `modes` is over [`MOST_ADDED_MODES`].
    pub fn augment(
        &self,
        kernel: impl Fn(&Vector<D>, &Vector<D>) -> Matrix<D> + Sync,
        modes: usize,
    ) -> Result<Self> {
        let points = &self.mean.points;
        let fields = self.kernel_fields(D, &|a, b| kernel(&points[a], &points[b]), modes)?;
        let span = orthonormal(self.basis.transpose())?;
        let remainder = fields.outside(span.as_ref(), modes)?;
        let (components, variances) = (remainder.components(), remainder.variances);
        let basis = Mat::from_fn(variances.len(), components.nrows(), |mode, at| {
            variances[mode].sqrt() * components[(at, mode)]
        });
        let added = self.added + variances.len();
        let scores = Pca::of_scores([self.variances(), &variances].concat(), self.cases());
        let pca = Pca { total_variance: self.total_variance(), ..scores };
        Ok(Self { mean: self.mean.clone(), basis: concat![[&self.basis], [basis]], pca, added })
    }

    /// The number of modes that were learned from cases, or given. They come first.
    pub fn learned_modes(&self) -> usize {
        self.modes() - self.added
    }

    /// The number of modes that were [added](Self::augment) after those.
    pub fn added_modes(&self) -> usize {
        self.added
    }

    /// The variance of the features along each learned mode, largest first.
    pub fn learned_variances(&self) -> &[f64] {
        &self.variances()[..self.learned_modes()]
    }

    /// The model without its added modes.
    pub fn learned(&self) -> Cow<'_, Self> {
        if self.added == 0 { Cow::Borrowed(self) } else { Cow::Owned(self.truncate(self.learned_modes())) }
    }

    /// Enough fields of a `covariance` to add `modes` from, where each point has `width` features.
    pub(crate) fn kernel_fields(
        &self,
        width: usize,
        covariance: Covariance<D>,
        modes: usize,
    ) -> Result<KernelFields> {
        if modes > MOST_ADDED_MODES {
            return Err(Error::invalid(format!(
                "at most {MOST_ADDED_MODES} modes can be added, not {modes}"
            )));
        }
        let taken = self.modes().min(MOST_OVERLAPPING_MODES) + Motion::<D>::MOST;
        KernelFields::new(&self.mean.points, width, covariance, taken + modes)
    }

    /// Adds modes: their orthonormal `components` in the features, the `variances` along those, and their `basis`.
    pub(crate) fn append(&mut self, components: &Mat<f64>, variances: &[f64], basis: &Mat<f64>) {
        self.pca.components = concat![[&self.pca.components, components]];
        self.pca.variances.extend(variances);
        self.basis = concat![[&self.basis], [basis]];
        self.added += variances.len();
    }
}
