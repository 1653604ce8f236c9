//! Aligned shapes in correspondence, which the tests are made on.

use super::MapFit;
use super::frame::Frame;
use super::inference::ROUNDING;
use super::scorer::Response;
use crate::align::{centroid_size, radius};
use crate::geometry::{Boundary, Matrix, Vector, rotation_angle};
use crate::{Error, Result};

/// A case lies as the mean does if it is turned from it by under this many radians.
const ALIKE_ANGLE: f64 = 0.6;

/// Named shapes on a model's points, in its frame.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Configurations {
    /// Their names.
    pub ids: Vec<String>,
    /// The coordinates of each, one point after another.
    pub coordinates: Vec<Vec<f64>>,
}

/// Shapes in correspondence, from which position, orientation and size have been taken, and their sizes.
#[derive(Clone, Debug, PartialEq)]
pub struct Shapes<const D: usize> {
    pub(super) ids: Vec<String>,
    pub(super) coordinates: Vec<Vec<f64>>,
    pub(super) sizes: Vec<f64>,
    pub(super) mean: Boundary<D>,
    /// For the shapes of a cohort, the rotation from the model's frame to each case's own.
    pub(super) rotations: Vec<Matrix<D>>,
}

impl<const D: usize> Shapes<D> {
    /// Shapes with the cells of `layout`. Each has an id, the aligned coordinates of one point after
    /// another, and a size.
    ///
    /// # Errors
    /// Unless there is a case, and each has finite coordinates for every point and a positive size.
    pub fn new(
        layout: &Boundary<D>,
        ids: Vec<String>,
        coordinates: Vec<Vec<f64>>,
        sizes: Vec<f64>,
    ) -> Result<Self> {
        let points = layout.points.len();
        if ids.is_empty() || points == 0 || [coordinates.len(), sizes.len()] != [ids.len(); 2] {
            return Err(Error::invalid("there must be a case, and an id, points and a size for each"));
        }
        let mut sum = vec![Vector::<D>::zeros(); points];
        for ((id, own), size) in ids.iter().zip(&coordinates).zip(&sizes) {
            if own.len() != points * D || own.iter().chain([&size.ln()]).any(|x| !x.is_finite()) {
                return Err(Error::invalid(format!(
                    "{id}: it needs {points} finite points and a positive size"
                )));
            }
            sum.iter_mut().zip(own.as_chunks::<D>().0).for_each(|(sum, &point)| *sum += Vector::from(point));
        }
        let mean = layout.with_points(sum.iter().map(|sum| sum / ids.len() as f64).collect());
        Ok(Self { ids, coordinates, sizes, mean, rotations: Vec::new() })
    }

    /// The cases' names.
    pub fn ids(&self) -> &[String] {
        &self.ids
    }

    /// Each case's aligned coordinates, one point after another.
    pub fn coordinates(&self) -> &[Vec<f64>] {
        &self.coordinates
    }

    /// Each case's volume or area, or for bare landmarks its centroid size.
    pub fn sizes(&self) -> &[f64] {
        &self.sizes
    }

    /// The mean of the aligned shapes.
    pub fn mean(&self) -> &Boundary<D> {
        &self.mean
    }

    /// The root mean square distance of the mean's points from their centre.
    pub fn radius(&self) -> f64 {
        radius(&self.mean.points)
    }

    /// Whether most of the cases lay in their files about as the mean does, so that its axes are theirs.
    pub fn share_orientation(&self) -> bool {
        2 * self.rotations.iter().filter(|own| rotation_angle(own) > ALIKE_ANGLE).count()
            <= self.rotations.len()
    }

    /// What each case's lengths were multiplied by, to bring it to the size of the mean.
    pub(super) fn scales(&self) -> Vec<f64> {
        let (mean, power) = match self.mean.is_bare() {
            true => (centroid_size(&self.mean.points), 1.0),
            false => (self.mean.size().abs(), 1.0 / self.mean.size_dimension() as f64),
        };
        self.sizes.iter().map(|size| (mean / size).powf(power)).collect()
    }

    /// The sum of the cases' coordinates, each times its weight.
    pub(super) fn combined(&self, weights: impl IntoIterator<Item = (usize, f64)>) -> Vec<f64> {
        let mut sum = vec![0.0; self.coordinates[0].len()];
        for (case, weight) in weights {
            sum.iter_mut().zip(&self.coordinates[case]).for_each(|(sum, x)| *sum += weight * x);
        }
        sum
    }

    /// How the coordinates of some `cases` change for one unit of their `scores`, which have a mean of zero.
    pub(super) fn slope(&self, cases: &[usize], scores: &[f64]) -> Vec<f64> {
        let squares = scores.iter().map(|score| score * score).sum::<f64>().max(f64::MIN_POSITIVE);
        self.combined(cases.iter().zip(scores).map(|(&case, score)| (case, score / squares)))
    }

    /// All the coordinates, as what one test is made on.
    pub(super) fn response<'a>(&'a self, stage: &'a str) -> Response<'a> {
        Response::whole(stage, &self.coordinates, ROUNDING * self.radius())
    }

    /// The standard deviation of each point: along the normal or, for bare landmarks, in all directions.
    pub fn deviations(&self) -> Vec<f64> {
        Frame::new(self, MapFit::Plain).variances().into_iter().map(f64::sqrt).collect()
    }
}
