use faer::{ColRef, Mat};

use crate::{Error, Result};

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
    /// Each points to the longer tail of its scores.
    ///
    /// # Errors
    /// If there are fewer than two vectors, their lengths differ, or a value is not finite.
    pub fn new(vectors: &[&[f64]], noise: f64) -> Result<Self> {
        let (cases, length) = (vectors.len(), vectors.first().map_or(0, |v| v.len()));
        if cases < 2 || vectors.iter().any(|v| v.len() != length || v.iter().any(|x| !x.is_finite())) {
            return Err(Error::invalid("PCA needs at least two finite feature vectors, all of one length"));
        }
        let mut mean = vec![0.0; length];
        vectors.iter().for_each(|v| mean.iter_mut().zip(*v).for_each(|(sum, x)| *sum += x));
        mean.iter_mut().for_each(|sum| *sum /= cases as f64);
        let scale = ((cases - 1) as f64).sqrt().recip();
        let centred = Mat::from_fn(length, cases, |i, j| (vectors[j][i] - mean[i]) * scale);

        // The Gram matrix and the covariance have the same spectrum, so the smaller one serves.
        let by_cases = cases <= length;
        let product = if by_cases { centred.transpose() * &centred } else { &centred * centred.transpose() };
        let total_variance: f64 = product.diagonal().column_vector().sum();
        let (values, vectors) = symmetric_eigen(&product)?;
        let least = (1e-12 * total_variance).max(noise * noise);
        let mut order: Vec<usize> = (0..values.len()).filter(|&k| values[k] > least).collect();
        order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
        order.truncate(cases - 1);

        let kept = Mat::from_fn(vectors.nrows(), order.len(), |i, k| vectors[(i, order[k])]);
        let (mut components, scores) =
            if by_cases { (&centred * &kept, kept) } else { (kept.clone(), centred.transpose() * kept) };
        for (mut component, scores) in components.col_iter_mut().zip(scores.col_iter()) {
            let skew: f64 = scores.iter().map(|score| score.powi(3)).sum();
            component *= faer::Scale(component.norm_l2().recip().copysign(skew));
        }
        Ok(Self {
            mean,
            components,
            variances: order.iter().map(|&k| values[k]).collect(),
            total_variance,
            cases,
        })
    }

    /// The orthogonal projection of `features` onto the first `modes`, in standard deviations.
    pub fn project(&self, features: &[f64], modes: usize) -> Vec<f64> {
        let centred = ColRef::from_slice(features) - ColRef::from_slice(&self.mean);
        let scores = self.components.subcols(0, modes.min(self.variances.len())).transpose() * centred;
        scores.iter().zip(&self.variances).map(|(score, variance)| score / variance.sqrt()).collect()
    }

    /// The features at `weights`, in standard deviations. Modes without a weight stay at zero.
    pub fn features(&self, weights: &[f64]) -> Vec<f64> {
        let scores: Vec<f64> =
            weights.iter().zip(&self.variances).map(|(w, variance)| w * variance.sqrt()).collect();
        let offset = self.components.subcols(0, scores.len()) * ColRef::from_slice(&scores);
        self.mean.iter().zip(offset.iter()).map(|(mean, offset)| mean + offset).collect()
    }

    /// The variance along each mode.
    pub fn variances(&self) -> &[f64] {
        &self.variances
    }
}

type Eigen = (Vec<f64>, Mat<f64>);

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
        matrix[(i, j)]
    }))
    .ok_or_else(|| Error::invalid("PCA did not converge"))?;
    Ok((eigen.eigenvalues.as_slice().to_vec(), Mat::from_fn(size, size, |i, j| eigen.eigenvectors[(i, j)])))
}

#[cfg(test)]
mod tests;
