//! A quick search over all rotations, on a coarse distance field. Both shapes are in their own frames
//! (centred, upright, of radius one), so the result does not depend on how either was posed.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI};

use nalgebra::Vector3;

use super::Motion;
use crate::geometry::{Alignment, Boundary, Matrix, Pose, Vector, rotation, rotation_angle, unit};
use crate::image::{Grid, Image, rasterise, signed_distance};

#[derive(Clone)]
pub(super) struct TurnSearch<const D: usize> {
    field: Image<f32, D>,
    to_index: Pose<D>,
}

impl<const D: usize> TurnSearch<D> {
    pub fn new(template: &Boundary<D>) -> Self {
        let [low, high] = template.bounds();
        let (margin, spacing) = (Vector::repeat(0.4), if D == 2 { 0.025 } else { 0.07 });
        let grid = Grid::around([low - margin, high + margin], spacing, 0);
        let mut mask = rasterise(template, &grid);
        let to_index = grid.to_world.inverse();
        // A part thinner than a voxel must not vanish.
        if mask.values.iter().filter(|&&value| value != 0).count() < 100 {
            for point in &template.points {
                let index = to_index.apply(point);
                mask.values[(0..D).map(|k| index[k].round() as usize * grid.strides()[k]).sum::<usize>()] = 1;
            }
        }
        Self { field: signed_distance(&mask), to_index }
    }

    /// The likeliest few distinct poses that take `points` onto the template, best first. `spreads` are
    /// the two shapes' extents along their principal axes.
    pub fn candidates(&self, points: &[Vector<D>], spreads: [Vector<D>; 2]) -> Vec<Pose<D>> {
        let starts = starts(spreads).into_iter();
        let mut poses: Vec<_> = starts.map(|linear| (0.0, Pose { linear, ..Pose::identity() })).collect();
        // Every start gets a few steps, and only the better ones get more.
        for (steps, kept) in [(3, poses.len() / 3), (6, 3)] {
            for (cost, pose) in &mut poses {
                (0..steps).for_each(|_| *cost = self.step(points, pose, true));
            }
            poses.sort_by(|a, b| a.0.total_cmp(&b.0));
            let mut distinct: Vec<(f64, Pose<D>)> = Vec::new();
            for (cost, pose) in poses {
                if distinct
                    .iter()
                    .all(|other| rotation_angle(&(other.1.linear.transpose() * pose.linear)) > 0.25)
                {
                    distinct.push((cost, pose));
                }
            }
            distinct.truncate(kept);
            poses = distinct;
        }
        // The field is only good to about 0.02 radii.
        let worth_a_look = 1.5 * poses[0].0 + 0.02;
        poses.into_iter().filter(|(cost, _)| *cost <= worth_a_look).map(|(_, pose)| pose).collect()
    }

    /// Improves a rigid pose, and returns the root mean square distance that it had.
    pub fn step(&self, points: &[Vector<D>], pose: &mut Pose<D>, turns: bool) -> f64 {
        let (mut squares, spacing) = (0.0, self.field.grid.to_world.linear[0]);
        let last = Vector::from(self.field.grid.size.map(|length| length as f64 - 1.0));
        let planes = points.iter().map(|point| {
            let point = pose.apply(point);
            let index = self.to_index.apply(&point);
            let beyond = index - index.sup(&Vector::zeros()).inf(&last);
            let (distance, slope) = self.field.interpolate(&index);
            let distance = distance + beyond.norm() * spacing;
            squares += distance * distance;
            (point, unit(slope), -distance, 1.0)
        });
        let motion = Motion { alignment: Alignment::Rigid, turns, centre: Vector::zeros(), radius: 1.0 };
        *pose = pose.then(&motion.step(planes).0);
        (squares / points.len() as f64).sqrt()
    }
}

/// Rotations from which one will find the right pose: every pairing of the principal axes, and the
/// ones halfway between where two axes are too alike to be trusted.
fn starts<const D: usize>(spreads: [Vector<D>; 2]) -> Vec<Matrix<D>> {
    let about = |axis: usize, angle: f64| rotation::<D>(Vector3::ith(axis, angle));
    if D == 2 {
        return (0..18).map(|k| about(2, f64::from(k) * PI / 9.0)).collect();
    }
    let faces = [(1, 0.0), (1, 1.0), (1, 2.0), (1, 3.0), (2, 1.0), (2, 3.0)];
    let cube = faces.into_iter().flat_map(|(axis, quarters)| {
        (0..4).map(move |k| about(axis, quarters * FRAC_PI_2) * about(0, f64::from(k) * FRAC_PI_2))
    });
    let alike = |axis: &usize| {
        let ratio = |spread: &Vector<D>| spread[(axis + 1) % D] / spread[(axis + 2) % D];
        spreads.iter().any(|spread| ratio(spread).ln().abs() < 0.2)
    };
    let halfway = (0..D).filter(alike).map(|axis| about(axis, FRAC_PI_4));
    halfway.chain([Matrix::identity()]).flat_map(|extra| cube.clone().map(move |turn| extra * turn)).collect()
}
