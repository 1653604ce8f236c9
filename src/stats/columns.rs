//! The columns of a design: their centring, and the space that they span.

use faer::{Col, Mat};

/// What is left of a column, as a share of its length, when it adds nothing to the others. Tables are
/// rounded, so a copy in other units is not exact.
const DEPENDENT: f64 = 1e-6;
/// Values within this share of their mean differ by rounding alone.
const EQUAL: f64 = 1e-12;

/// An orthonormal basis of some columns, grown one at a time.
#[derive(Clone, Default)]
pub(super) struct Span(pub Vec<Col<f64>>);

impl Span {
    pub fn of<'a>(columns: impl IntoIterator<Item = &'a Col<f64>>) -> Self {
        let mut span = Self::default();
        span.add(columns);
        span
    }

    pub fn rank(&self) -> usize {
        self.0.len()
    }

    /// Takes in `columns`, and gives the number of them that were new.
    pub fn add<'a>(&mut self, columns: impl IntoIterator<Item = &'a Col<f64>>) -> usize {
        let before = self.rank();
        for column in columns {
            let rest = self.residual(column);
            if rest.norm_l2() > DEPENDENT * column.norm_l2() {
                self.0.push(&rest / rest.norm_l2());
            }
        }
        self.rank() - before
    }

    /// The part of `column` that lies outside the span.
    pub fn residual(&self, column: &Col<f64>) -> Col<f64> {
        // Gram-Schmidt is accurate when it is done twice.
        self.0
            .iter()
            .chain(&self.0)
            .fold(column.clone(), |rest, axis| &rest - axis * (axis.transpose() * &rest))
    }
}

/// Columns of this many `rows`, side by side.
pub(super) fn matrix(rows: usize, columns: &[Col<f64>]) -> Mat<f64> {
    Mat::from_fn(rows, columns.len(), |i, j| columns[j][i])
}

pub(super) fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

/// Takes their mean from `values`. Equal ones become exactly zero, so that no rounding passes for a column.
pub(super) fn centre(values: &mut [f64]) {
    let middle = mean(values.iter().copied());
    let is_flat = values.iter().all(|value| (value - middle).abs() <= EQUAL * middle.abs());
    values.iter_mut().for_each(|value| *value = if is_flat { 0.0 } else { *value - middle });
}
