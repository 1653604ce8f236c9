//! Shapes as points in the tangent space at their mean, where lengths are Procrustes distances.

use faer::{Mat, Side};
use rayon::prelude::*;

use super::Shapes;
use super::inference::ROUNDING;
use super::scorer::gram;
use crate::align::centroid_size;
use crate::geometry::{Vector, centroid};
use crate::{Error, Result, checkpoint, memory};

/// The coordinates in one matrix product. Taken in strips, the shapes are never copied whole.
const STRIP: usize = 2048;
/// A component with less than this share of the first one's variance is rounding.
const NO_VARIANCE: f64 = 1e-13;

pub(super) fn points_of<const D: usize>(coordinates: &[f64]) -> Vec<Vector<D>> {
    coordinates.as_chunks::<D>().0.iter().map(|&point| point.into()).collect()
}

/// Aligned shapes at a centroid size of one, projected orthogonally.
pub(super) struct Tangent<'a, const D: usize> {
    shapes: &'a Shapes<D>,
    /// The mean, centred and at size one.
    pole: Vec<f64>,
    /// Each shape's centre, its size, and its length along the pole.
    frames: Vec<(Vector<D>, f64, f64)>,
}

impl<'a, const D: usize> Tangent<'a, D> {
    pub fn new(shapes: &'a Shapes<D>) -> Self {
        let (centre, size) = (centroid(&shapes.mean.points), centroid_size(&shapes.mean.points));
        let pole = Vec::from_iter(shapes.mean.points.iter().map(|point| (point - centre) / size));
        let frame = |own: &Vec<f64>| {
            let points = points_of::<D>(own);
            let size = centroid_size(&points);
            (centroid(&points), size, points.iter().zip(&pole).map(|(p, q)| p.dot(q)).sum::<f64>() / size)
        };
        let frames = shapes.coordinates.par_iter().map(frame).collect();
        Self { shapes, pole: pole.iter().flatten().copied().collect(), frames }
    }

    /// One coordinate of a case's offset from the pole.
    fn offset(&self, case: usize, at: usize) -> f64 {
        let (centre, size, height) = &self.frames[case];
        (self.shapes.coordinates[case][at] - centre[at % D]) / size - height * self.pole[at]
    }

    /// A case's points in the tangent space.
    pub fn points(&self, case: usize) -> Vec<Vector<D>> {
        points_of(&Vec::from_iter((0..self.pole.len()).map(|at| self.pole[at] + self.offset(case, at))))
    }

    /// Each case's scores on all the principal components, which keep every distance in at most as many values as
    /// there are cases.
    ///
    /// # Errors
    /// If the shapes do not vary, or memory is short.
    pub fn scores(&self) -> Result<Vec<Vec<f64>>> {
        let (cases, width) = (self.frames.len(), self.pole.len());
        let _claim = memory::claim_for::<f64>(4 * cases * cases.min(width))?;
        let strip = |start: usize, length: usize| {
            let mut own = Mat::from_fn(length, cases, |at, case| self.offset(case, start + at));
            let mean = &own * faer::Col::full(cases, 1.0 / cases as f64);
            own.col_iter_mut().for_each(|mut case| case -= &mean);
            own
        };
        let whole = (width <= cases).then(|| strip(0, width));
        let products = match &whole {
            Some(whole) => gram(whole.transpose()),
            None => (0..width).step_by(STRIP).try_fold(Mat::zeros(cases, cases), |sum, start| {
                checkpoint().map(|()| sum + gram(strip(start, STRIP.min(width - start)).as_ref()))
            })?,
        };
        let eigen =
            products.self_adjoint_eigen(Side::Lower).map_err(|cause| Error::invalid(format!("{cause:?}")))?;
        let (values, axes) = (eigen.S().column_vector(), eigen.U());
        let least = (NO_VARIANCE * values[values.nrows() - 1]).max(ROUNDING.powi(2) * cases as f64);
        let kept = Vec::from_iter((0..values.nrows()).rev().take_while(|&at| values[at] > least));
        if kept.is_empty() {
            return Err(Error::invalid("the shapes are all the same, so there is nothing to explain"));
        }
        let scores = match whole {
            Some(whole) => whole.transpose() * axes,
            None => Mat::from_fn(cases, cases, |case, at| axes[(case, at)] * values[at].max(0.0).sqrt()),
        };
        Ok((0..cases).map(|case| kept.iter().map(|&at| scores[(case, at)]).collect()).collect())
    }
}
