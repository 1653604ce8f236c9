//! The products of a matrix's columns with each other. Only the lower half is filled, at half the cost.

use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Mat, MatMut, MatRef, Par};

pub(super) fn gram(columns: MatRef<f64>) -> Mat<f64> {
    let mut product = Mat::zeros(columns.ncols(), columns.ncols());
    add_gram(product.as_mut(), columns);
    product
}

pub(super) fn add_gram(sum: MatMut<f64>, columns: MatRef<f64>) {
    let (half, whole) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
    triangular::matmul(sum, half, Accum::Add, columns.transpose(), whole, columns, whole, 1.0, Par::Seq);
}
