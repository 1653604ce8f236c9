use faer::{ColRef, Mat};
use ndarray::{ArrayView3, ShapeBuilder};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use rayon::prelude::*;

use super::Pca;
use crate::geometry::{Boundary, Vector};
use crate::{Error, Result};

/// A Gaussian distribution of shapes on one connectivity: `points = mean + basis · weights`.
///
/// Every kind of model is one of these. Weights are in standard deviations, and lengths are in world
/// units at the training cases' mean size.
#[derive(Clone, Debug, PartialEq)]
pub struct ShapeModel<const D: usize> {
    pub(crate) mean: Boundary<D>,
    /// How the points' coordinates move over one standard deviation. It has a row for each mode and a
    /// column for each coordinate, so that the fitter finds all of a coordinate's modes together in memory.
    pub(crate) basis: Mat<f64>,
    pub(crate) pca: Pca,
    /// How many of the modes, the last ones, were added and not learned.
    pub(crate) added: usize,
}

impl<const D: usize> ShapeModel<D> {
    /// The model of the features that `pca` describes. `decode` turns features into points, and `layout` gives their cells.
    pub fn new(pca: Pca, layout: &Boundary<D>, decode: impl Fn(&[f64]) -> Vec<Vector<D>> + Sync) -> Self {
        let mean = layout.with_points(decode(&pca.mean));

        let column = |(mode, variance): (usize, &f64)| {
            // A central difference is exact for a linear `decode`, and the tangent to any other.
            let [ahead, behind] = [1.0, -1.0].map(|sign| {
                let along = pca.mean.iter().zip(pca.components.col_as_slice(mode));
                decode(&along.map(|(mean, step)| mean + sign * variance.sqrt() * step).collect::<Vec<_>>())
            });
            ahead.iter().zip(&behind).flat_map(|(a, b)| <[f64; D]>::from(0.5 * (a - b))).collect()
        };
        let columns: Vec<Vec<f64>> = pca.variances.par_iter().enumerate().map(column).collect();
        let basis = Mat::from_fn(columns.len(), mean.points.len() * D, |mode, row| columns[mode][row]);
        Self { mean, basis, pca, added: 0 }
    }

    /// The model `points = mean + Σ weights[k] · basis[k]`, whose weights are standard normal.
    ///
    /// `basis` is modes × points × `D`, as [`basis`](Self::basis) gives it: each mode's movement over one standard
    /// deviation. So multiply a unit eigenvector by the root of its eigenvalue first. `variances`, largest first, give
    /// each mode's share of the whole, and do not scale it. [`cases`](Self::cases) is zero.
    ///
    /// ```
    /// use shapefit::geometry::{Boundary, Vector};
    /// use shapefit::model::ShapeModel;
    ///
    /// let mean = Boundary::outline([[0.0, 0.0], [2.0, 0.0], [1.0, 2.0]].map(Vector::from).into());
    /// // One mode, which raises the tip by 0.5 for each standard deviation.
    /// let basis = shapefit::ndarray::array![[[0.0, 0.0], [0.0, 0.0], [0.0, 0.5]]];
    /// let model = ShapeModel::from_basis(mean, basis.view(), &[0.25])?;
    /// assert_eq!(model.instance(&[2.0]).points[2].y, 3.0);
    /// # Ok::<(), shapefit::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the sizes do not fit together, a number is not finite, or the variances are not positive and in order.
    pub fn from_basis(mean: Boundary<D>, basis: ArrayView3<f64>, variances: &[f64]) -> Result<Self> {
        mean.require_points()?;
        let (found, wanted) = (basis.shape(), [variances.len(), mean.points.len(), D]);
        if found != wanted {
            return Err(Error::invalid(format!(
                "the basis has the shape {found:?}, where the variances and the mean call for {wanted:?}"
            )));
        }
        if basis.iter().chain(variances).any(|value| !value.is_finite()) {
            return Err(Error::invalid("the basis and the variances must be finite"));
        }
        if variances.iter().any(|&variance| variance <= 0.0) || !variances.iter().rev().is_sorted() {
            return Err(Error::invalid("the variances must be positive, with the largest first"));
        }
        let basis =
            Mat::from_fn(variances.len(), mean.points.len() * D, |mode, at| basis[[mode, at / D, at % D]]);
        Ok(Self {
            mean: Boundary { anchors: Vec::new(), ..mean },
            basis,
            pca: Pca::of_scores(variances.to_vec(), 0),
            added: 0,
        })
    }

    /// The model with this `basis`, whose features are its weights.
    pub(crate) fn with_unit_variances(mean: Boundary<D>, basis: Mat<f64>, cases: usize) -> Self {
        Self { mean, pca: Pca::of_scores(vec![1.0; basis.nrows()], cases), basis, added: 0 }
    }

    /// The same distribution of shapes, whose features are its scores along the modes.
    pub(crate) fn with_scores_as_features(&self) -> Self {
        let pca = Pca {
            total_variance: self.total_variance(),
            ..Pca::of_scores(self.variances().to_vec(), self.cases())
        };
        Self { mean: self.mean.clone(), basis: self.basis.clone(), pca, added: self.added }
    }

    /// Each point's movement over one standard deviation of each mode: modes × points × `D`.
    ///
    /// ```
    /// # use shapefit::{Silent, geometry::{Boundary, Vector}, training::*};
    /// let triangle = |height| Boundary::landmarks([[0.0, 0.0], [1.0, 0.0], [0.5, height]].map(Vector::from).into());
    /// let cases = Case::numbered("triangle", [0.8, 0.9, 1.0].map(triangle));
    /// let model = build_auto(&cases, &Plan::new(&cases, &Options::default(), &Silent)?, &Silent)?.model.shape;
    /// let tip = model.mean().points[2].y + 2.0 * model.basis()[[0, 2, 1]];
    /// assert!((model.instance(&[2.0]).points[2].y - tip).abs() < 1e-12);
    /// # Ok::<(), shapefit::Error>(())
    /// ```
    pub fn basis(&self) -> ArrayView3<'_, f64> {
        let shape = (self.basis.nrows(), self.basis.ncols() / D, D);
        if shape.0 * shape.1 == 0 {
            return ArrayView3::from_shape(shape, &[]).expect("it has no entries");
        }
        // faer pads its columns, so no slice holds the entries and nothing else.
        let column = self.basis.col_stride().unsigned_abs();
        // SAFETY: a `Mat` is column-major, so these strides reach exactly its entries, which `self` lends for as long.
        unsafe { ArrayView3::from_shape_ptr(shape.strides((1, D * column, column)), self.basis.as_ptr()) }
    }

    /// The mean shape.
    pub fn mean(&self) -> &Boundary<D> {
        &self.mean
    }

    /// The shape at `weights`. Modes without a weight stay at zero, and weights without a mode are ignored.
    pub fn instance(&self, weights: &[f64]) -> Boundary<D> {
        self.mean.with_points(self.points(weights))
    }

    /// The points of [`instance`](Self::instance).
    pub(crate) fn points(&self, weights: &[f64]) -> Vec<Vector<D>> {
        let weights = &weights[..weights.len().min(self.modes())];
        let moves = self.basis.subrows(0, weights.len()).transpose() * ColRef::from_slice(weights);
        self.mean
            .points
            .iter()
            .enumerate()
            .map(|(i, p)| p + Vector::from_fn(|k, _| moves[i * D + k]))
            .collect()
    }

    /// The weights of the orthogonal projection of `features` onto the first `modes`.
    pub fn project(&self, features: &[f64], modes: usize) -> Vec<f64> {
        self.pca.project(features, modes)
    }

    /// Random weights for the first `modes`.
    pub fn sample(&self, modes: usize, rng: &mut impl Rng) -> Vec<f64> {
        (0..modes.min(self.modes())).map(|_| rng.sample(StandardNormal)).collect()
    }

    /// The model with only its first `modes`.
    pub fn truncate(&self, modes: usize) -> Self {
        let modes = modes.min(self.modes());
        let pca = Pca {
            mean: self.pca.mean.clone(),
            components: self.pca.components.subcols(0, modes).to_owned(),
            variances: self.pca.variances[..modes].to_vec(),
            ..self.pca
        };
        let added = modes.saturating_sub(self.learned_modes());
        Self { mean: self.mean.clone(), basis: self.basis.subrows(0, modes).to_owned(), pca, added }
    }

    /// The number of modes, learned and added.
    pub fn modes(&self) -> usize {
        self.pca.variances.len()
    }

    /// The fewest modes that hold `share` of the total variance, or all the learned ones.
    pub fn modes_for(&self, share: f64) -> usize {
        let mut missing = share * self.total_variance();
        let needed = |variance: &&f64| {
            missing -= **variance;
            missing + **variance > 0.0
        };
        self.learned_variances().iter().take_while(needed).count()
    }

    /// The variance of the features along each mode: the learned ones and then any added, each largest first.
    pub fn variances(&self) -> &[f64] {
        self.pca.variances()
    }

    /// The variance of the features in all, with the dropped modes and without the added ones.
    pub fn total_variance(&self) -> f64 {
        self.pca.total_variance
    }

    /// The length of a feature vector.
    pub fn feature_count(&self) -> usize {
        self.pca.mean.len()
    }

    /// The number of training cases; zero if that is not known.
    pub fn cases(&self) -> usize {
        self.pca.cases
    }
}
