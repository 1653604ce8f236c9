//! Semilandmarks that slide along their curves and surfaces (Bookstein 1997; Gunz, Mitteroecker and Bookstein 2005).

use faer::linalg::solvers::{DenseSolveCore, Solve};
use faer::{Col, Mat, Side};
use serde::{Deserialize, Serialize};

use super::thin_plate::covariances;
use super::{procrustes_pose, radius};
use crate::geometry::{Alignment, Matrix, PointIndex, Pose, Vector, perpendiculars, symmetric_eigen, unit};
use crate::parameters::parameters;
use crate::{Error, Result, memory};

parameters! {
    struct SlidingParameters {
        /// A surface's tangent plane is fitted to so many points, the semilandmark included, as in geomorph.
        neighbours: usize = 5,
        /// More are taken, up to so many, while they lie along a line.
        most_neighbours: usize = 30,
        /// They do if their variance across it is under this share of that along it.
        collinear: f64 = 0.05,
        /// An affine change is this many times as likely as all bending together. So it is all but free, and points
        /// still have a place where too few landmarks hold them.
        affine: f64 = 100.0,
        /// Noise, as a share of all bending, which keeps the system solvable where points coincide.
        ridge: f64 = 1e-10,
        /// A fixed point within this many radii of another, as a curve's end on its landmark is, holds nothing. The
        /// error of placing the two would pass for a sharp bend.
        coincident: f64 = 0.01,
        /// Sliding by Procrustes distance alternates with the fit of the pose, so many times.
        rounds: usize = 10,
    }
}

/// What sliding makes least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Slide {
    /// The bending energy of the thin-plate spline from the mean.
    #[default]
    Bending,
    /// The Procrustes distance from the mean.
    Procrustes,
    /// Nothing: the points stay as they were placed.
    None,
}

impl Slide {
    /// Its name in a sentence.
    pub fn criterion(self) -> &'static str {
        match self {
            Self::Bending => "bending energy",
            Self::Procrustes => "Procrustes distance",
            Self::None => "nothing",
        }
    }
}

/// What gives a point its tangents.
#[derive(Clone)]
enum Support {
    Fixed,
    /// The points before and after it.
    Curve([usize; 2]),
    /// The points around it.
    Surface(Vec<usize>),
}

impl Support {
    fn freedom(&self) -> usize {
        match self {
            Self::Fixed => 0,
            Self::Curve(_) => 1,
            Self::Surface(_) => 2,
        }
    }

    /// Orthonormal columns, of which the first [`freedom`](Self::freedom) are tangent.
    fn frame<const D: usize>(&self, points: &[Vector<D>]) -> Matrix<D> {
        match self {
            Self::Fixed => Matrix::identity(),
            Self::Curve([before, after]) => {
                let along = (points[*after] - points[*before])
                    .try_normalize(0.0)
                    .unwrap_or(Vector::from_fn(|k, _| f64::from(k == 0)));
                let across = perpendiculars(&along).map(unit);
                Matrix::from_fn(|k, axis| if axis == 0 { along[k] } else { across[axis - 1][k] })
            }
            Self::Surface(around) => symmetric_eigen(&scatter(points, around)).1,
        }
    }
}

fn scatter<const D: usize>(points: &[Vector<D>], some: &[usize]) -> Matrix<D> {
    let centre = some.iter().map(|&at| points[at]).sum::<Vector<D>>() / some.len() as f64;
    some.iter().map(|&at| (points[at] - centre) * (points[at] - centre).transpose()).sum()
}

/// The least bending can be solved for in the directions that are free, or in those that are held. The fewer are
/// taken, which for a surface is an eighth of the work.
#[derive(Clone)]
enum Criterion {
    Distance,
    /// The bending energy matrix.
    Free(Mat<f64>),
    /// Its inverse.
    Held(Mat<f64>),
}

/// Slides the semilandmarks of any specimen against one reference.
#[derive(Clone)]
pub(crate) struct Slider<const D: usize> {
    reference: Vec<Vector<D>>,
    supports: Vec<Support>,
    criterion: Criterion,
    /// Whether a specimen's centre and size are those of its points after they slid, and not as they were placed.
    pub recentres: bool,
}

impl<const D: usize> Slider<D> {
    /// `sliders` are the points before, at and after each semilandmark of a curve.
    ///
    /// # Errors
    /// If memory is short, or the reference has no extent.
    pub fn new(
        reference: &[Vector<D>],
        sliders: &[[usize; 3]],
        surface: &[usize],
        by: Slide,
    ) -> Result<Self> {
        let (tuned, count) = (SlidingParameters::default(), reference.len());
        let (index, mut supports) = (PointIndex::new(reference), vec![Support::Fixed; count]);
        for &point in surface {
            let around = |size: usize| index.neighbours(&reference[point], size.min(count));
            let spans_plane = |some: &Vec<usize>| {
                let spreads = symmetric_eigen(&scatter(reference, some)).0;
                spreads[1] > tuned.collinear * spreads[0]
            };
            let plane = (tuned.neighbours..tuned.most_neighbours).map(around).find(spans_plane);
            supports[point] = Support::Surface(plane.unwrap_or_else(|| around(tuned.most_neighbours)));
        }
        for &[before, point, after] in sliders {
            supports[point] = Support::Curve([before, after]);
        }
        let criterion = match by {
            Slide::None => {
                supports.fill(Support::Fixed);
                Criterion::Distance
            }
            Slide::Procrustes => Criterion::Distance,
            Slide::Bending => Self::bending(reference, &supports)?,
        };
        Ok(Self { reference: reference.to_vec(), supports, criterion, recentres: false })
    }

    /// The same, but it [`recentres`](Self::recentres) if `is_so`.
    pub fn recentring(self, is_so: bool) -> Self {
        Self { recentres: is_so, ..self }
    }

    fn bending(reference: &[Vector<D>], supports: &[Support]) -> Result<Criterion> {
        let (tuned, count) = (SlidingParameters::default(), reference.len());
        let _claim = memory::claim_for::<f64>(4 * count * count)?;
        let [mut covariance, affine] = covariances(reference);
        // Three points in the plane, or four in space, cannot bend.
        let all = covariance.diagonal().column_vector().sum().max(1.0);
        covariance += affine * (tuned.affine * all);
        let (near, is_fixed) =
            (tuned.coincident * radius(reference), |at: usize| supports[at].freedom() == 0);
        for at in 0..count {
            let repeats = |other: usize| is_fixed(other) && (reference[other] - reference[at]).norm() < near;
            covariance[(at, at)] +=
                all * if is_fixed(at) && (0..at).any(repeats) { 1.0 } else { tuned.ridge };
        }
        Ok(match 2 * supports.iter().map(Support::freedom).sum::<usize>() < D * count {
            true => Criterion::Free(covariance.llt(Side::Lower).map_err(|_| unsolvable())?.inverse()),
            false => Criterion::Held(covariance),
        })
    }

    /// The `points`, slid along the tangents that they have as they were placed, and still in their own frame.
    ///
    /// # Errors
    /// If memory is short, or they have no extent.
    #[inline(never)]
    pub fn slide(&self, points: &[Vector<D>]) -> Result<Vec<Vector<D>>> {
        let frames = Vec::from_iter(self.supports.iter().map(|support| support.frame(points)));
        let directions = |are_free: bool| {
            let all = (0..points.len()).flat_map(|at| (0..D).map(move |axis| (at, axis)));
            let those = all.filter(|&(at, axis)| (axis < self.supports[at].freedom()) == are_free);
            Vec::from_iter(those.map(|(at, axis)| (at, frames[at].column(axis).into_owned())))
        };
        let mut pose = procrustes_pose(&self.reference, points, Alignment::Similarity);
        let gaps = Mat::from_fn(points.len(), D, |at, k| pose.apply(&self.reference[at])[k] - points[at][k]);
        let row = |all: &Mat<f64>, at: usize| Vector::<D>::from_fn(|k, _| all[(at, k)]);
        let (free, mut slid) = (directions(true), points.to_vec());
        match &self.criterion {
            Criterion::Distance => {
                for _ in 0..SlidingParameters::default().rounds {
                    for (at, way) in &free {
                        let gap = pose.apply(&self.reference[*at]) - slid[*at];
                        slid[*at] += way * way.dot(&gap);
                    }
                    let fitted = procrustes_pose(&self.reference, &slid, Alignment::Similarity);
                    let turned = Pose { linear: fitted.rotation() * pose.scale(), ..pose };
                    pose = if self.recentres { fitted } else { turned };
                }
            }
            Criterion::Free(energy) => {
                let steps = solve(energy, &free, &(energy * &gaps))?;
                slid.iter_mut().enumerate().for_each(|(at, point)| *point += row(&steps, at));
            }
            Criterion::Held(covariance) => {
                let left = covariance * solve(covariance, &directions(false), &gaps)?;
                free.iter()
                    .for_each(|(at, way)| slid[*at] += way * way.dot(&(row(&gaps, *at) - row(&left, *at))));
            }
        }
        Ok(slid)
    }
}

/// The field along some `directions`, each at a point, that `matrix` takes to `target` in those directions.
fn solve<const D: usize>(
    matrix: &Mat<f64>,
    directions: &[(usize, Vector<D>)],
    target: &Mat<f64>,
) -> Result<Mat<f64>> {
    let count = directions.len();
    let _claim = memory::claim_for::<f64>(2 * count * count)?;
    let mut system = Mat::zeros(count, count);
    for (column, (own, way)) in directions.iter().enumerate() {
        let entries = matrix.col_as_slice(*own);
        for (entry, (at, other)) in system.col_as_slice_mut(column).iter_mut().zip(directions).skip(column) {
            *entry = entries[*at] * way.dot(other);
        }
    }
    let along = |(at, way): &(usize, Vector<D>)| (0..D).map(|k| way[k] * target[(*at, k)]).sum::<f64>();
    let lengths = system
        .llt(Side::Lower)
        .map_err(|_| unsolvable())?
        .solve(Col::from_iter(directions.iter().map(along)));
    let mut field = Mat::zeros(matrix.nrows(), D);
    for ((at, way), length) in directions.iter().zip(lengths.iter()) {
        (0..D).for_each(|k| field[(*at, k)] += length * way[k]);
    }
    Ok(field)
}

fn unsolvable() -> Error {
    Error::invalid("the semilandmarks cannot slide, as the points lie too nearly in one place")
}
