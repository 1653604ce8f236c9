//! A quick search over all rotations, on a coarse distance field. Both shapes are in their own frames
//! (centred, upright, of radius one), so the result does not depend on how either was posed.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, TAU};

use nalgebra::Vector3;

use super::Motion;
use crate::geometry::{Alignment, Boundary, Bvh, Matrix, Pose, Vector, rotation, rotation_angle, unit};
use crate::image::{Grid, Image, rasterise, signed_distance};
use crate::parameters::parameters;

parameters! {
    /// Lengths are in radii, and angles in radians.
    struct RotationSearchParameters<const D: usize> {
        /// The voxel size of the distance field.
        spacing: f64 = if D == 2 { 0.025 } else { 0.07 },
        /// How far the field reaches beyond the template.
        margin: f64 = 0.4,
        /// A template that fills fewer voxels has its vertices drawn too, so that thin parts do not vanish.
        fewest_voxels: usize = 100,
        /// An open template is drawn by this many samples for each voxel that it passes.
        samples_a_voxel: f64 = 4.0,
        /// The starting rotations in the plane.
        plane_starts: u32 = 18,
        /// Two principal axes may be confused if the logarithm of the ratio of their extents is under this.
        similar_extents: f64 = 0.2,
        /// The steps that every start gets, and those that the better ones then get.
        steps: [usize; 2] = [3, 6],
        /// One start in so many is among the better ones.
        thinning: usize = 3,
        /// The most candidates that count as fitting about as well as any.
        candidates: usize = 3,
        /// The most that are returned.
        all_candidates: usize = 6,
        /// Rotations that are closer count as one.
        distinct_angle: f64 = 0.25,
        /// A candidate may have this many times the best one's distance, plus the field's error.
        worst_ratio: f64 = 1.5,
        /// The field is only good to about this.
        field_error: f64 = 0.02,
    }
}

#[derive(Clone)]
pub(super) struct RotationSearch<const D: usize> {
    field: Image<f32, D>,
    to_index: Pose<D>,
}

impl<const D: usize> RotationSearch<D> {
    pub fn new(template: &Boundary<D>) -> Self {
        let [low, high] = template.bounds();
        let RotationSearchParameters::<D> { spacing, margin, fewest_voxels, samples_a_voxel, .. } =
            Default::default();
        let margin = Vector::repeat(margin);
        let grid = Grid::around([low - margin, high + margin], spacing, 0);
        let to_index = grid.to_world.inverse();
        let (mut mask, drawn) = if template.is_open() {
            // It has no inside, so the field is the distance from the boundary itself.
            let count = samples_a_voxel * template.area() / spacing.powi(D as i32 - 1);
            let places = Bvh::single_precision(template.clone()).samples(count as usize + 1);
            (Image { grid, values: vec![0; grid.count()] }, places.iter().map(|place| place.point).collect())
        } else {
            let mask = rasterise(template, &grid);
            let is_thin = mask.values.iter().filter(|&&value| value != 0).count() < fewest_voxels;
            (mask, if is_thin { template.points.clone() } else { Vec::new() })
        };
        for point in &drawn {
            let index = to_index.apply(point);
            mask.values[(0..D).map(|k| index[k].round() as usize * grid.strides()[k]).sum::<usize>()] = 1;
        }
        Self { field: signed_distance(&mask), to_index }
    }

    /// The likeliest distinct poses that take `points` onto the template, best first: a few that fit about as well as
    /// any, and then some more. `spreads` are the two shapes' extents along their principal axes.
    pub fn candidates(&self, points: &[Vector<D>], spreads: [Vector<D>; 2]) -> [Vec<Pose<D>>; 2] {
        let parameters = RotationSearchParameters::<D>::default();
        let starts: Vec<_> =
            starts(spreads).into_iter().map(|linear| Pose { linear, ..Pose::identity() }).collect();
        let rounds = [starts.len() / parameters.thinning, parameters.all_candidates];
        let differ = |a: &Pose<D>, b: &Pose<D>| {
            rotation_angle(&(a.linear.transpose() * b.linear)) > parameters.distinct_angle
        };
        let poses = self.refine(points, starts, true, parameters.steps.into_iter().zip(rounds), differ);
        let worst = parameters.worst_ratio * poses[0].0 + parameters.field_error;
        let close = poses.iter().take(parameters.candidates).take_while(|(cost, _)| *cost <= worst).count();
        [&poses[..close], &poses[close..]].map(|poses| poses.iter().map(|(_, pose)| *pose).collect())
    }

    /// Fits `points` to the template from each of `starts`. Each of `rounds` takes so many steps, and then keeps
    /// so many of the best poses that `differ`. Returns those, best first, each after its distance.
    pub fn refine(
        &self,
        points: &[Vector<D>],
        starts: Vec<Pose<D>>,
        may_rotate: bool,
        rounds: impl Iterator<Item = (usize, usize)>,
        differ: impl Fn(&Pose<D>, &Pose<D>) -> bool,
    ) -> Vec<(f64, Pose<D>)> {
        let mut poses: Vec<_> = starts.into_iter().map(|pose| (0.0, pose)).collect();
        for (steps, kept) in rounds {
            for (cost, pose) in &mut poses {
                (0..steps).for_each(|_| *cost = self.step(points, pose, may_rotate));
            }
            poses.sort_by(|a, b| a.0.total_cmp(&b.0));
            let mut distinct: Vec<(f64, Pose<D>)> = Vec::new();
            for (cost, pose) in poses {
                if distinct.len() < kept && distinct.iter().all(|other| differ(&other.1, &pose)) {
                    distinct.push((cost, pose));
                }
            }
            poses = distinct;
        }
        poses
    }

    /// One Gauss-Newton step on a rigid pose. Returns the root mean square distance before the step.
    fn step(&self, points: &[Vector<D>], pose: &mut Pose<D>, turns: bool) -> f64 {
        let (mut squares, spacing) = (0.0, self.field.grid.to_world.linear[0]);
        let last = Vector::from(self.field.grid.size.map(|length| length as f64 - 1.0));
        let planes = points.iter().map(|point| {
            let point = pose.apply(point);
            let index = self.to_index.apply(&point);
            let beyond = index - index.sup(&Vector::zeros()).inf(&last);
            let (distance, gradient) = self.field.interpolate(&index);
            let distance = distance + beyond.norm() * spacing;
            squares += distance * distance;
            (point, unit(gradient), -distance, 1.0)
        });
        let motion = Motion { alignment: Alignment::Rigid, turns, centre: Vector::zeros(), radius: 1.0 };
        *pose = pose.then(&motion.step(planes).0);
        (squares / points.len() as f64).sqrt()
    }
}

/// The starting rotations. In space: every pairing of the principal axes and, where two axes have similar
/// extents, the rotations halfway between those pairings.
pub(super) fn starts<const D: usize>(spreads: [Vector<D>; 2]) -> Vec<Matrix<D>> {
    let about = |axis: usize, angle: f64| rotation::<D>(Vector3::ith(axis, angle));
    let RotationSearchParameters::<D> { plane_starts, similar_extents, .. } = Default::default();
    if D == 2 {
        return plane_rotations(plane_starts);
    }
    let faces = [(1, 0.0), (1, 1.0), (1, 2.0), (1, 3.0), (2, 1.0), (2, 3.0)];
    let cube = faces.into_iter().flat_map(|(axis, quarters)| {
        (0..4).map(move |k| about(axis, quarters * FRAC_PI_2) * about(0, f64::from(k) * FRAC_PI_2))
    });
    let alike = |axis: &usize| {
        let ratio = |spread: &Vector<D>| spread[(axis + 1) % D] / spread[(axis + 2) % D];
        spreads.iter().any(|spread| ratio(spread).ln().abs() < similar_extents)
    };
    let halfway = (0..D).filter(alike).map(|axis| about(axis, FRAC_PI_4));
    halfway.chain([Matrix::identity()]).flat_map(|extra| cube.clone().map(move |turn| extra * turn)).collect()
}

/// `count` evenly spaced rotations in the plane.
pub(super) fn plane_rotations<const D: usize>(count: u32) -> Vec<Matrix<D>> {
    (0..count).map(|k| rotation(Vector3::z() * (f64::from(k) * TAU / f64::from(count)))).collect()
}
