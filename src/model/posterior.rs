//! A model, given what is known of a shape.

use faer::linalg::solvers::{DenseSolveCore, Solve};
use faer::{ColRef, Mat, MatRef, Side};

use super::pca::symmetric_eigen;
use super::{Fitter, Pca, ShapeModel, State};
use crate::align::Observation;
use crate::geometry::{Alignment, Pose, Vector};
use crate::{Error, Result};

/// No variance of a posterior is under this share of its largest, so that rounding leaves none negative.
const LEAST_VARIANCE: f64 = 1e-15;

impl<const D: usize> ShapeModel<D> {
    /// The distribution of the shapes that agree with `observations`, which are in the model's own frame
    /// (Albrecht et al. 2013). An observation of weight one has the standard deviation `noise`.
    ///
    /// The result is a model like any other, on the same features: its mean is the most probable shape,
    /// and its modes are what is left open. [`Model::complete`](crate::training::Model::complete) also
    /// finds the pose and the observations.
    ///
    /// # Errors
    /// If an observation names no vertex of the model or is not finite, or `noise` is not positive.
    #[inline(never)]
    pub fn posterior(&self, observations: &[Observation<D>], noise: f64) -> Result<Self> {
        let is_sound = |o: &Observation<D>| {
            o.vertices.iter().all(|&v| (v as usize) < self.mean.points.len())
                && (o.gap(&self.mean.points).norm() * o.weight.sqrt()).is_finite()
        };
        if !(noise > 0.0 && observations.iter().all(is_sound)) {
            return Err(Error::invalid(
                "a posterior needs a positive noise, and finite observations of the model's own points",
            ));
        }
        let modes = self.modes();
        if modes == 0 {
            return Ok(self.clone());
        }
        let fitter = Fitter {
            model: self,
            alignment: Alignment::None,
            turns: false,
            noise,
            outlier_gap: f64::INFINITY,
        };
        let at_mean = State { pose: Pose::identity(), weights: vec![0.0; modes] };
        let (precision, right, _) = fitter.equations(&at_mean, observations);
        let factor = precision.submatrix(0, 0, modes, modes).llt(Side::Lower);
        let factor = factor.map_err(|_| Error::invalid("the noise is too small for these observations"))?;
        let weights: Vec<f64> = factor.solve(right.subrows(0, modes)).iter().copied().collect();

        // The new modes are the eigenvectors of the posterior covariance, taken in the features' units so that they are
        // orthonormal there.
        let (covariance, deviation) = (factor.inverse(), |mode: usize| self.variances()[mode].sqrt());
        let (values, axes) = symmetric_eigen(&Mat::from_fn(modes, modes, |i, j| {
            deviation(i) * covariance[(i, j)] * deviation(j)
        }))?;
        let mut order: Vec<usize> = (0..modes).collect();
        order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
        let variances: Vec<f64> =
            order.iter().map(|&k| values[k].max(LEAST_VARIANCE * values[order[0]])).collect();
        let axes = Mat::from_fn(modes, modes, |i, k| axes[(i, order[k])]);
        let mixing = Mat::from_fn(modes, modes, |k, i| variances[k].sqrt() * axes[(i, k)] / deviation(i));
        let pca = Pca {
            mean: self.pca.features(&weights),
            components: &self.pca.components * axes,
            total_variance: self.dropped_variance() + variances.iter().sum::<f64>(),
            variances,
            cases: self.cases(),
        };
        Ok(Self { mean: self.instance(&weights), basis: mixing * &self.basis, pca, added: 0 })
    }

    /// The standard deviation of each point along the mean's normal. For bare landmarks, which have none,
    /// it is the root mean square over the axes.
    pub fn deviations(&self) -> Vec<f64> {
        variances_across(self.basis.as_ref(), &self.mean.normals()).into_iter().map(f64::sqrt).collect()
    }

    /// The variance of the features that no learned mode holds.
    pub(crate) fn dropped_variance(&self) -> f64 {
        (self.total_variance() - self.learned_variances().iter().sum::<f64>()).max(0.0)
    }
}

/// Each point's variance along its normal under `basis`. Where the normal is zero, it is the mean over the axes.
pub(crate) fn variances_across<const D: usize>(basis: MatRef<f64>, normals: &[Vector<D>]) -> Vec<f64> {
    let variance = |(vertex, normal): (usize, &Vector<D>)| {
        let moves = basis.subcols(vertex * D, D);
        match normal.norm_squared() > 0.0 {
            true => (moves * ColRef::from_slice(normal.as_slice())).squared_norm_l2(),
            false => moves.squared_norm_l2() / D as f64,
        }
    };
    normals.iter().enumerate().map(variance).collect()
}
