//! How well a model completes unseen shapes from their halves, and whether its uncertainty is honest.

use rayon::prelude::*;
use serde::Serialize;
use shapefit::align::Observation;
use shapefit::completion::{Completion, Partial};
use shapefit::geometry::{Alignment, Boundary, Bvh, Hint, SurfacePoint, Vector, distances};
use shapefit::model::{Fitter, State};
use shapefit::training::{Cases, Model};
use shapefit::{Error, Result};

use crate::bootstrap::mean;

const SAMPLES: usize = 3000;

/// A plane through the middle of a shape's extent along a direction.
#[derive(Clone, Copy, Debug)]
struct Cut<const D: usize> {
    /// Towards the half that is kept.
    direction: Vector<D>,
    /// How far along it the plane lies.
    level: f64,
}

impl<const D: usize> Cut<D> {
    /// The cut that keeps the half of `shape` towards `direction`.
    fn halving(shape: &Boundary<D>, direction: Vector<D>) -> Self {
        let along = || shape.points.iter().map(|point| point.dot(&direction));
        Self { direction, level: 0.5 * (along().fold(f64::MAX, f64::min) + along().fold(f64::MIN, f64::max)) }
    }

    /// Whether a point is on the side that is kept.
    fn keeps(&self, point: &Vector<D>) -> bool {
        point.dot(&self.direction) >= self.level
    }

    /// The cells of `shape` whose centres are kept, as an open boundary.
    fn apply(&self, shape: &Boundary<D>) -> Boundary<D> {
        let mut half = shape.with_points(shape.points.clone());
        half.cells.retain(|cell| self.keeps(&(shape.corners(cell).iter().sum::<Vector<D>>() / D as f64)));
        Boundary::join(half.pieces())
    }

    /// The mean distance between the missing halves of two shapes, each to the whole of the other.
    fn missing_error(&self, a: &Bvh<D>, b: &Bvh<D>) -> f64 {
        let directed = |from: &Bvh<D>, to: &Bvh<D>| {
            let gap = |place: &SurfacePoint<D>| {
                (to.nearest(&place.point, Hint::default()).point - place.point).norm()
            };
            let gaps: Vec<f64> =
                from.samples(SAMPLES).iter().filter(|p| !self.keeps(&p.point)).map(gap).collect();
            gaps.iter().sum::<f64>() / gaps.len().max(1) as f64
        };
        0.5 * (directed(a, b) + directed(b, a))
    }
}

/// How a completion compares with the whole shape, or the mean of that over cases. Distances are symmetric
/// means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct CompletionScore {
    /// The distance between the completion and the whole.
    pub whole: f64,
    /// The same on the missing half.
    pub missing: f64,
    /// That of the mean shape, aligned to the given half rigidly and by a similarity.
    pub mean_shape: [f64; 2],
    /// The share of the completion's missing half from which the truth lies within 1.96 uncertainties along
    /// the normal. Where that line meets no boundary that faces the same way, the nearest place stands in.
    pub coverage: f64,
    /// The same if every such line counts against it.
    pub coverage_strict: f64,
    /// The same for the distance to the nearest place, everywhere.
    pub coverage_nearest: f64,
}

impl CompletionScore {
    /// Scores the `completion` that `model` made of what a `cut` kept of the `truth`.
    fn new<const D: usize>(
        model: &Model<D>,
        completion: &Completion<D>,
        truth: &Boundary<D>,
        cut: &Cut<D>,
    ) -> Self {
        let Completion { boundary, uncertainty, pose, .. } = completion;
        let (result, whole, normals) =
            (Bvh::new(boundary.clone()), Bvh::new(truth.clone()), boundary.normals());
        // Each sample stands for its nearest corner, which weighs the vertices by their area.
        let missing = result.samples(SAMPLES).into_iter().filter(|place| !cut.keeps(&place.point));
        let covered = missing.map(|SurfacePoint { cell, barycentric, .. }| {
            let vertex = cell[Vector::from(barycentric).imax()] as usize;
            let (point, reach) = (&boundary.points[vertex], 1.96 * uncertainty[vertex]);
            let along =
                whole.cast(point, &normals[vertex], 4.0 * reach, boundary.label(vertex)).map(f64::abs);
            let nearest = (whole.nearest(point, Hint::default()).point - point).norm();
            [along.unwrap_or(nearest), along.unwrap_or(f64::INFINITY), nearest]
                .map(|distance| distance <= reach)
        });
        let covered: Vec<[bool; 3]> = covered.collect();
        let share =
            |which: usize| covered.iter().filter(|each| each[which]).count() as f64 / covered.len() as f64;

        // The mean shape has the completion's pose for its start, so it never fails to find the half.
        let given = Bvh::new(cut.apply(truth)).samples(500);
        let mean_shape = [Alignment::Rigid, Alignment::Similarity].map(|alignment| {
            let fitter = Fitter { alignment, ..model.fitter(1.0) };
            let mut moving = Bvh::new(model.shape.mean().clone());
            let state = fitter.fit(State { pose: *pose, weights: Vec::new() }, |points| {
                moving.move_to(points);
                let observe = |target: &SurfacePoint<D>| {
                    let SurfacePoint { cell, barycentric, normal, .. } =
                        moving.nearest(&target.point, Hint::default());
                    Observation {
                        vertices: cell,
                        barycentric,
                        target: target.point,
                        normal: Some(normal),
                        weight: 1.0,
                    }
                };
                given.iter().map(observe).collect()
            });
            cut.missing_error(&Bvh::new(fitter.shape(&state)), &whole)
        });
        Self {
            whole: distances(boundary, truth).mean_distance,
            missing: cut.missing_error(&result, &whole),
            mean_shape,
            coverage: share(0),
            coverage_strict: share(1),
            coverage_nearest: share(2),
        }
    }

    /// The mean of some scores.
    pub fn mean(scores: &[Self]) -> Self {
        let mean = |value: fn(&Self) -> f64| mean(scores.iter().map(value));
        Self {
            whole: mean(|score| score.whole),
            missing: mean(|score| score.missing),
            mean_shape: [mean(|score| score.mean_shape[0]), mean(|score| score.mean_shape[1])],
            coverage: mean(|score| score.coverage),
            coverage_nearest: mean(|score| score.coverage_nearest),
            coverage_strict: mean(|score| score.coverage_strict),
        }
    }
}

/// Completes each of `cases`, where it lies, from its half towards `direction`, and gives the mean score.
///
/// # Errors
/// If any case cannot be read or completed.
pub fn complete_halves<const D: usize>(
    model: &Model<D>,
    cases: &dyn Cases<D>,
    direction: Vector<D>,
) -> Result<CompletionScore> {
    let score = |index: usize| {
        let truth = cases.shape(index)?;
        let cut = Cut::halving(&truth, direction);
        let completion = model.complete(&Partial::of_boundary(cut.apply(&truth)));
        let completion =
            completion.map_err(|cause| Error::invalid(format!("{}: {cause}", cases.id(index))))?;
        Ok(CompletionScore::new(model, &completion, &truth, &cut))
    };
    let scores: Vec<_> = (0..cases.count()).into_par_iter().map(score).collect();
    Ok(CompletionScore::mean(&Error::gather(scores)?))
}
