//! A Gaussian process over a shape's points, at low rank (Lüthi et al. 2018).

use faer::{Mat, MatRef};
use rayon::prelude::*;

use super::gram::gram;
use super::pca::{Eigen, above, symmetric_eigen};
use crate::geometry::{Matrix, Vector, farthest_point_sampling};
use crate::parameters::parameters;
use crate::workers::is_cancelled;
use crate::{Error, Result, checkpoint, memory};

parameters! {
    struct FieldParameters {
        /// The fields found for each mode that is wanted, and the control points for each field. The last of either are
        /// coarse approximations.
        oversampling: f64 = 1.5,
        /// The fewest control points. On hippocampi, 150 and 400 give nearly the same errors.
        fewest_controls: usize = 250,
        /// The control points have at most so many features, or two for each field, which bounds the time.
        most_control_features: usize = 1500,
        /// The points whose covariances with the control points are held at a time.
        block: usize = 256,
        /// A variance under this share of the whole is rounding error.
        rounding: f64 = 1e-10,
        /// By this share of its trace, a kernel may be asymmetric or negative.
        tolerance: f64 = 1e-6,
    }
}

/// The covariance between the features of two points, by their indices. Where a point has fewer than `D` features, the
/// other rows and columns are ignored.
pub(crate) type Covariance<'a, const D: usize> = &'a (dyn Fn(usize, usize) -> Matrix<D> + Sync);

/// Fields of features whose sum, with standard normal weights, has nearly the covariance of a kernel.
pub(crate) struct KernelFields {
    /// A column for each field.
    fields: Mat<f64>,
    /// The lower half of their products with each other.
    products: Mat<f64>,
    /// The variance under which a mode is rounding error.
    least: f64,
}

/// The principal modes of what some [`KernelFields`] hold outside a span.
pub(crate) struct Remainder<'a> {
    fields: MatRef<'a, f64>,
    span: MatRef<'a, f64>,
    /// From the fields, less their parts in the span, to the modes.
    mixing: Mat<f64>,
    /// Largest first.
    pub variances: Vec<f64>,
}

impl KernelFields {
    /// Enough fields for `modes`, on `points` that have `width` features each, by Nyström's method. Time and memory are
    /// linear in the points.
    pub fn new<const D: usize>(
        points: &[Vector<D>],
        width: usize,
        covariance: Covariance<D>,
        modes: usize,
    ) -> Result<Self> {
        let p = FieldParameters::default();
        let oversampled = |count: usize| (p.oversampling * count as f64).ceil() as usize;
        let rank = oversampled(modes);
        let count =
            oversampled(rank).max(p.fewest_controls).min(p.most_control_features.max(2 * rank) / width);
        let gap = |a: usize, b: usize| (points[a] - points[b]).norm_squared();
        let controls = farthest_point_sampling(points.len(), count, 0.0, gap);
        let with_controls = |rows: &[usize]| {
            let mut matrix = Mat::zeros(rows.len() * width, controls.len() * width);
            for (j, &control) in controls.iter().enumerate() {
                for (i, &point) in rows.iter().enumerate() {
                    let pair = covariance(point, control);
                    for (a, b) in (0..width).flat_map(|a| (0..width).map(move |b| (a, b))) {
                        matrix[(i * width + a, j * width + b)] = pair[(a, b)];
                    }
                }
            }
            matrix
        };
        let whitening = whitening(&with_controls(&controls), rank)?;

        // The fields, a copy of them, and the modes that come of them.
        let _claim = memory::claim(3 * points.len() * width * whitening.ncols() * size_of::<f64>())?;
        let mut fields = Mat::zeros(points.len() * width, whitening.ncols());
        let all = Vec::from_iter(0..points.len());
        let extend = |rows: &[usize]| (!is_cancelled()).then(|| with_controls(rows) * &whitening);
        let blocks: Vec<_> = all.par_chunks(p.block).map(extend).collect();
        checkpoint()?;
        for (at, block) in blocks.into_iter().flatten().enumerate() {
            fields.subrows_mut(at * p.block * width, block.nrows()).copy_from(block);
        }
        let least = p.rounding * fields.squared_norm_l2();
        if !least.is_finite() {
            return Err(not_finite());
        }
        Ok(Self { products: gram(fields.as_ref()), fields, least })
    }

    /// The same, less their parts along the orthonormal columns of `span`.
    pub fn without(mut self, span: MatRef<f64>) -> Self {
        self.fields -= span * (span.transpose() * &self.fields);
        Self { products: gram(self.fields.as_ref()), ..self }
    }

    /// Up to `most` modes that are orthogonal to the orthonormal columns of `span`.
    pub fn outside<'a>(&'a self, span: MatRef<'a, f64>, most: usize) -> Result<Remainder<'a>> {
        let products = &self.products - gram((span.transpose() * &self.fields).as_ref());
        let (variances, mixing) = whitened(&eigen(&products)?, self.least, most);
        Ok(Remainder { fields: self.fields.as_ref(), span, mixing, variances })
    }
}

impl Remainder<'_> {
    /// An orthonormal column for each mode.
    pub fn components(&self) -> Mat<f64> {
        self.off_span((self.fields * &self.mixing).as_ref())
    }

    /// The lengths of the columns of `offsets` along the modes: a row for each mode.
    pub fn scores(&self, offsets: MatRef<f64>) -> Mat<f64> {
        self.mixing.transpose() * (self.fields.transpose() * self.off_span(offsets))
    }

    fn off_span(&self, columns: MatRef<f64>) -> Mat<f64> {
        columns - self.span * (self.span.transpose() * columns)
    }
}

/// Orthonormal columns with the span of `columns`, which need not be independent.
pub(crate) fn orthonormal(columns: MatRef<f64>) -> Result<Mat<f64>> {
    // At unit length, a slight column is not taken for rounding error.
    let lengths = Vec::from_iter(columns.col_iter().map(|column| column.norm_l2().max(f64::MIN_POSITIVE)));
    let units = Mat::from_fn(columns.nrows(), columns.ncols(), |i, j| columns[(i, j)] / lengths[j]);
    let (_, mixing) =
        whitened(&eigen(&gram(units.as_ref()))?, FieldParameters::default().rounding, usize::MAX);
    Ok(units * mixing)
}

/// From a point's covariances with the control points to the first `rank` fields there.
fn whitening(among_controls: &Mat<f64>, rank: usize) -> Result<Mat<f64>> {
    let FieldParameters { rounding, tolerance, .. } = Default::default();
    if !among_controls.is_all_finite() {
        return Err(not_finite());
    }
    let (eigen, trace) = (eigen(among_controls)?, among_controls.diagonal().column_vector().sum());
    let asymmetry = (among_controls - among_controls.transpose()).norm_max();
    if asymmetry > tolerance * trace || eigen.0.iter().any(|&value| value < -tolerance * trace) {
        return Err(Error::invalid(
            "the kernel is not a covariance: it must be symmetric and positive semi-definite",
        ));
    }
    Ok(whitened(&eigen, rounding * trace, rank).1)
}

fn not_finite() -> Error {
    Error::invalid("the kernel gives a value that is not finite")
}

/// The eigenvalues and eigenvectors of a symmetric matrix, which may be empty.
fn eigen(matrix: &Mat<f64>) -> Result<Eigen> {
    checkpoint()?;
    if matrix.nrows() == 0 { Ok((Vec::new(), Mat::new())) } else { symmetric_eigen(matrix) }
}

/// Up to `most` eigenvalues above `least`, largest first, and their vectors, each over the root of its value.
fn whitened(all: &Eigen, least: f64, most: usize) -> Eigen {
    let (values, vectors) = above(all, least, most);
    let scaled = Mat::from_fn(vectors.nrows(), values.len(), |i, k| vectors[(i, k)] / values[k].sqrt());
    (values, scaled)
}
