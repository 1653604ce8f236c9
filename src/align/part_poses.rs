//! A pose for each part of a shape, beside the one that they share.

use nalgebra::{SMatrix, SVector};

use super::{Matcher, Motion, Observation, radius};
use crate::geometry::{Alignment, Boundary, Bvh, Matrix, Moments, Pose, Vector, centroid};
use crate::parameters::parameters;

parameters! {
    struct PartPoseParameters {
        /// A smooth warp carries fewer parts than these well enough.
        fewest_parts: usize = 3,
        /// The steps of ICP for each part.
        steps: usize = 3,
        /// The samples that they match, for each part.
        samples_a_part: usize = 150,
        /// The standard deviation of a part's shift in a step, in its radii.
        freedom: f64 = 0.5,
        /// That of the mean gap between matches.
        noise: f64 = 0.02,
        /// That of its rotation and of the logarithm of its scale is at most this.
        largest_strain: f64 = 0.15,
    }
}

/// The parameters of a similarity in space.
const MOST: usize = 7;

/// Which part each vertex of a shape belongs to.
#[derive(Clone)]
pub(crate) struct Parts {
    /// For each vertex, the place of its label among the sorted labels.
    pub of_vertex: Vec<usize>,
    /// The vertices of each part. A shape without labels is one part.
    pub vertices: Vec<Vec<usize>>,
}

impl Parts {
    pub fn of<const D: usize>(shape: &Boundary<D>) -> Self {
        let labels = shape.part_labels();
        let place =
            |v: usize| shape.label(v).map_or(0, |label| labels.partition_point(|&other| other < label));
        let of_vertex = Vec::from_iter((0..shape.points.len()).map(place));
        let mut vertices = vec![Vec::new(); labels.len().max(1)];
        of_vertex.iter().enumerate().for_each(|(v, &part)| vertices[part].push(v));
        Self { of_vertex, vertices }
    }

    pub fn count(&self) -> usize {
        self.vertices.len()
    }

    /// Whether they are too many for one smooth warp to carry.
    pub fn are_many(&self) -> bool {
        self.count() >= PartPoseParameters::default().fewest_parts
    }

    /// The `values` of one part's vertices.
    pub fn pick<T: Copy>(&self, part: usize, values: &[T]) -> Vec<T> {
        self.vertices[part].iter().map(|&v| values[v]).collect()
    }

    /// Moves each part's `points` by its own of the `poses`.
    pub fn apply<const D: usize>(&self, poses: &[Pose<D>], points: &mut [Vector<D>]) {
        points.iter_mut().zip(&self.of_vertex).for_each(|(point, &part)| *point = poses[part].apply(point));
    }

    /// The likeliest similarity for each part of `points`, given the `observations`. `prior` takes a part, its radius and
    /// its observations, and gives the standard deviations of its shift and of an observation of weight one.
    pub fn fit<const D: usize>(
        &self,
        points: &[Vector<D>],
        observations: &[Observation<D>],
        prior: &impl Fn(usize, f64, &[&Observation<D>]) -> [f64; 2],
    ) -> Vec<Pose<D>> {
        let mut by_part = vec![Vec::new(); self.count()];
        observations.iter().for_each(|own| by_part[self.of_vertex[own.vertices[0] as usize]].push(own));
        let fit = |(part, own): (usize, &Vec<&Observation<D>>)| {
            let members = self.pick(part, points);
            let (centre, radius) = (centroid(&members), radius(&members));
            let motion = Motion { alignment: Alignment::Similarity, turns: true, centre, radius };
            let [shift, noise] = prior(part, radius, own);
            let strain = shift.min(PartPoseParameters::default().largest_strain * radius);
            let precisions =
                SVector::<f64, MOST>::from_fn(|k, _| (noise / if k < D { shift } else { strain }).powi(2));
            let (mut matrix, mut right) =
                (SMatrix::from_diagonal(&precisions), SVector::<f64, MOST>::zeros());
            for o in own {
                for axis in 0..if o.normal.is_some() { 1 } else { D } {
                    let (direction, mut row) = (
                        o.normal.unwrap_or(Matrix::<D>::identity().column(axis).into()),
                        SVector::<f64, MOST>::zeros(),
                    );
                    motion.jacobian(&o.position(points), &direction, row.as_mut_slice());
                    matrix.ger(o.weight, &row, &row, 1.0);
                    right += row * (o.weight * direction.dot(&o.gap(points)));
                }
            }
            let step =
                matrix.cholesky().map(|factor| factor.solve(&right)).filter(|step| step.sum().is_finite());
            step.map_or_else(Pose::identity, |step| motion.change(step.as_slice()))
        };
        by_part.iter().enumerate().map(fit).collect()
    }

    /// The pose that takes each part of `moving`, once it has these `points`, onto that part of `target`.
    pub fn onto<const D: usize>(
        &self,
        moving: &Bvh<D>,
        points: &[Vector<D>],
        target: &Bvh<D>,
    ) -> Vec<Pose<D>> {
        let PartPoseParameters { steps, samples_a_part, freedom, noise, .. } = Default::default();
        // Labels tell which part is which, so even one that is far from its place finds it.
        let centres =
            |shape: &Boundary<D>| Vec::from_iter(shape.parts().iter().map(|part| Moments::of(part).centre));
        let (from, to) =
            (centres(&moving.boundary().with_points(points.to_vec())), centres(target.boundary()));
        let mut poses = Vec::from_iter(
            from.iter().zip(to).map(|(from, to)| Pose { shift: to - from, ..Pose::identity() }),
        );
        let mut matcher = Matcher::sampled(moving, target, samples_a_part * self.count());
        for _ in 0..steps {
            let mut moved = points.to_vec();
            self.apply(&poses, &mut moved);
            let prior = |_, radius: f64, own: &[&Observation<D>]| {
                [freedom * radius, noise * radius * own.iter().map(|o| o.weight).sum::<f64>().sqrt()]
            };
            let changes = self.fit(&moved, matcher.observe(&moved), &prior);
            poses.iter_mut().zip(changes).for_each(|(pose, change)| *pose = pose.then(&change));
        }
        poses
    }
}
