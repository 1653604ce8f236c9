mod centred;

use faer::{ColRef, Mat};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use self::centred::Centred;
use super::gram::gram;
use crate::extremes::expected_extreme;
use crate::parameters::parameters;
use crate::{Error, Result, checkpoint};

parameters! {
    struct PcaParameters {
        /// PCA is exact unless both the cases and the features are over this many times the modes that are wanted.
        exact_ratio: usize = 3,
        /// Randomised PCA seeks this many more directions than modes, which makes the last modes accurate.
        oversampling: usize = 20,
        /// An eigenvalue under this share of the trace is rounding error.
        rounding: f64 = 1e-12,
        /// A mode with under this share of the first one's variance is normalised again, since rounding in the Gram
        /// matrix spoils its length.
        weak_variance: f64 = 1e-6,
    }
}

/// The principal components of feature vectors.
#[derive(Clone, Debug, PartialEq)]
pub struct Pca {
    pub(crate) mean: Vec<f64>,
    /// An orthonormal column for each mode.
    pub(crate) components: Mat<f64>,
    pub(crate) variances: Vec<f64>,
    pub(crate) total_variance: f64,
    pub(crate) cases: usize,
}

impl Pca {
    /// Every mode whose standard deviation is above `noise` and above rounding error, largest first.
    /// Each mode's sign is such that its scores are skewed to the positive side.
    ///
    /// # Errors
    /// If there are fewer than two vectors, their lengths differ, or a value is not finite.
    pub fn new(vectors: &[&[f64]], noise: f64) -> Result<Self> {
        Self::leading(vectors, noise, usize::MAX)
    }

    /// As [`new`](Self::new), with up to `most` modes.
    ///
    /// Exact PCA takes time with the square of the cases or of the features, whichever are fewer. Where both
    /// are over three times `most`, the modes are sought in a random subspace (Halko, Martinsson and Tropp
    /// 2011), in linear time. Each variance is still the true one along its mode.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn leading(vectors: &[&[f64]], noise: f64, most: usize) -> Result<Self> {
        let (cases, length) = (vectors.len(), vectors.first().map_or(0, |v| v.len()));
        let refusal = || Error::invalid("PCA needs at least two finite feature vectors, all of one length");
        if cases < 2 || vectors.iter().any(|v| v.len() != length) {
            return Err(refusal());
        }
        let centred = Centred::new(vectors);
        if centred.mean.iter().any(|x| !x.is_finite()) {
            return Err(refusal());
        }
        let PcaParameters { exact_ratio, oversampling, weak_variance, .. } = Default::default();
        let principal = |product: &Mat<f64>| largest(product, noise, most.min(cases - 1));
        let trace = |product: &Mat<f64>| product.diagonal().column_vector().sum();
        // The Gram matrix and the covariance have the same spectrum, so the smaller one serves.
        let (variances, components, total_variance) = if cases <= length && cases / exact_ratio <= most {
            let product = centred.gram();
            let (variances, scores) = principal(&product)?;
            let mut weights = skewed_right(scores.clone(), &scores);
            for (mut weights, variance) in weights.col_iter_mut().zip(&variances) {
                weights *= faer::Scale(variance.sqrt().recip());
            }
            let mut components = centred.times(weights.as_ref());
            let sound = variances.partition_point(|variance| *variance > weak_variance * variances[0]);
            for mut component in components.col_iter_mut().skip(sound) {
                component *=
                    faer::Scale((component.as_ref().transpose() * component.as_ref()).sqrt().recip());
            }
            (variances, components, trace(&product))
        } else if length / exact_ratio <= most {
            let mut buffer = Vec::new();
            let whole = centred.rows(0..length, &mut buffer).transpose();
            let product = gram(whole);
            let (variances, components) = principal(&product)?;
            let scores = whole * &components;
            (variances, skewed_right(components, &scores), trace(&product))
        } else {
            let span = randomised_range(&centred, cases, (most + oversampling).min(cases).min(length));
            let within = centred.along(span.as_ref());
            let (variances, turn) = principal(&gram(within.as_ref()))?;
            let scores = within * &turn;
            (variances, span * skewed_right(turn, &scores), centred.total_variance())
        };
        checkpoint()?;
        Ok(Self { mean: centred.mean, components, variances, total_variance, cases })
    }

    /// The PCA of features that are already scores: each has mean zero, and is a mode by itself.
    pub(super) fn of_scores(variances: Vec<f64>, cases: usize) -> Self {
        let (modes, total_variance) = (variances.len(), variances.iter().sum());
        Self {
            mean: vec![0.0; modes],
            components: Mat::identity(modes, modes),
            variances,
            total_variance,
            cases,
        }
    }

    /// The orthogonal projection of `features` onto the first `modes`, in standard deviations.
    pub fn project(&self, features: &[f64], modes: usize) -> Vec<f64> {
        let centred = ColRef::from_slice(features) - ColRef::from_slice(&self.mean);
        let scores = self.components.subcols(0, modes.min(self.variances.len())).transpose() * centred;
        scores.iter().zip(&self.variances).map(|(score, variance)| score / variance.sqrt()).collect()
    }

    /// The projections onto all modes of the `vectors` that this PCA was made from: a row for each.
    pub(crate) fn scores(&self, vectors: &[&[f64]]) -> Mat<f64> {
        let mut scores = Centred::new(vectors).along(self.components.as_ref());
        for (mut scores, variance) in scores.col_iter_mut().zip(&self.variances) {
            scores *= faer::Scale(((vectors.len() - 1) as f64 / variance).sqrt());
        }
        scores
    }

    /// The features at `weights`, in standard deviations. Modes without a weight stay at zero.
    pub fn features(&self, weights: &[f64]) -> Vec<f64> {
        let scores: Vec<f64> =
            weights.iter().zip(&self.variances).map(|(w, variance)| w * variance.sqrt()).collect();
        let offset = self.components.subcols(0, scores.len()) * ColRef::from_slice(&scores);
        self.mean.iter().zip(offset.iter()).map(|(mean, offset)| mean + offset).collect()
    }

    /// For each feature, where its least and its greatest value over the cases would be expected: its mean, less and
    /// plus a multiple of its standard deviation over the modes. The multiple is 1.6 for ten cases and 2.5 for a hundred.
    pub fn expected_range(&self) -> [Vec<f64>; 2] {
        let mut variances = vec![0.0; self.mean.len()];
        for (mode, variance) in self.variances.iter().enumerate() {
            let component = self.components.col_as_slice(mode);
            variances.iter_mut().zip(component).for_each(|(sum, x)| *sum += variance * x * x);
        }
        let reach = expected_extreme(self.cases);
        [-reach, reach]
            .map(|reach| self.mean.iter().zip(&variances).map(|(mean, v)| mean + reach * v.sqrt()).collect())
    }

    /// The variance along each mode.
    pub fn variances(&self) -> &[f64] {
        &self.variances
    }
}

/// `count` orthonormal directions, in whose span the leading modes very nearly lie.
fn randomised_range(centred: &Centred, cases: usize, count: usize) -> Mat<f64> {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let signs: Vec<f64> = (0..cases).map(|_| if rng.random() { 1.0 } else { -1.0 }).collect();
    let orthonormal = |columns: Mat<f64>| columns.qr().compute_thin_Q();
    orthonormal(centred.times(orthonormal(centred.sketch(count, &signs)).as_ref()))
}

/// `columns`, each with the sign that makes the skewness of its `scores` positive.
fn skewed_right(mut columns: Mat<f64>, scores: &Mat<f64>) -> Mat<f64> {
    for (mut column, scores) in columns.col_iter_mut().zip(scores.col_iter()) {
        column *= faer::Scale(scores.iter().map(|score| score.powi(3)).sum::<f64>().signum());
    }
    columns
}

/// Up to `most` eigenvalues above rounding and the square of `noise`, largest first, and their vectors.
fn largest(product: &Mat<f64>, noise: f64, most: usize) -> Result<Eigen> {
    checkpoint()?;
    let all = symmetric_eigen(product)?;
    let least = (PcaParameters::default().rounding * all.0.iter().sum::<f64>()).max(noise * noise);
    Ok(above(&all, least, most))
}

/// Up to `most` of the eigenvalues above `least`, largest first, and their vectors.
pub(super) fn above((values, vectors): &Eigen, least: f64, most: usize) -> Eigen {
    let mut order: Vec<usize> = (0..values.len()).filter(|&k| values[k] > least).collect();
    order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    order.truncate(most);
    let kept = Mat::from_fn(vectors.nrows(), order.len(), |i, k| vectors[(i, order[k])]);
    (order.iter().map(|&k| values[k]).collect(), kept)
}

pub(super) type Eigen = (Vec<f64>, Mat<f64>);

#[cfg(not(feature = "lapack"))]
pub(super) use faer_eigen as symmetric_eigen;
#[cfg(feature = "lapack")]
pub(super) use lapack_eigen as symmetric_eigen;

#[cfg(any(test, not(feature = "lapack")))]
pub(super) fn faer_eigen(matrix: &Mat<f64>) -> Result<Eigen> {
    let eigen =
        matrix.self_adjoint_eigen(faer::Side::Lower).map_err(|_| Error::invalid("PCA did not converge"))?;
    Ok((eigen.S().column_vector().iter().copied().collect(), eigen.U().to_owned()))
}

#[cfg(feature = "lapack")]
pub(super) fn lapack_eigen(matrix: &Mat<f64>) -> Result<Eigen> {
    #[link(name = "openblas")]
    unsafe extern "C" {}

    let size = matrix.nrows();
    let eigen = nalgebra_lapack::SymmetricEigen::try_new(nalgebra::DMatrix::from_fn(size, size, |i, j| {
        matrix[(i.max(j), i.min(j))]
    }))
    .ok_or_else(|| Error::invalid("PCA did not converge"))?;
    Ok((eigen.eigenvalues.as_slice().to_vec(), Mat::from_fn(size, size, |i, j| eigen.eigenvectors[(i, j)])))
}

#[cfg(test)]
mod tests;
