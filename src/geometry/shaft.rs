//! The open ends of shafts, however ragged their rims are.

use super::rim::RimEdge;
use super::{Boundary, HalfSpace, Matrix, Vector, area_normal, centroid, symmetric_eigen, unit};
use crate::median::root_mean_square;
use crate::parameters::parameters;

parameters! {
    /// Lengths are in the rim's radii.
    struct ShaftParameters {
        /// The wall within this distance of the rim's centre gives the axis.
        wall: f64 = 2.5,
        /// Seen along the axis, the rim encloses this share of its circle. A hole in the wall encloses nothing.
        opening: f64 = 0.5,
        /// The shape reaches this far behind the rim's lowest point. A tooth crown or a face has about 1.
        length: f64 = 2.5,
        /// What lies within this distance of the axis is the shaft, or fragments of it.
        width: f64 = 2.0,
        /// Other rims belong to the end if no more than this of the shaft lies between.
        gap: f64 = 0.5,
    }
}

impl<const D: usize> Boundary<D> {
    /// The shafts that end in one of the `rims` of a mesh: for each, the side on which the shaft is whole, and the
    /// points of that rim and of the holes and fragments beside it. Nothing else reaches over `overhang` past them.
    pub(super) fn shaft_ends(
        &self,
        mut rims: Vec<Vec<RimEdge>>,
        overhang: f64,
    ) -> Vec<(HalfSpace<D>, Vec<Vector<D>>)> {
        /// The largest rims are tried. A thin bone may have thousands of small ones.
        const MOST_TRIED: usize = 8;
        let ShaftParameters { length, width, gap, .. } = Default::default();
        let points_of =
            |rim: &[RimEdge]| Vec::from_iter(rim.iter().map(|edge| self.points[edge[0] as usize]));
        rims.sort_by(|a, b| self.opening(a).norm().total_cmp(&self.opening(b).norm()));
        let mut ends = Vec::new();
        for _ in 0..MOST_TRIED {
            let Some(rim) = rims.pop() else { break };
            let mut points = points_of(&rim);
            let middle = centroid(&points);
            let Some((normal, radius)) = self.shaft_at(&rim, &points) else { continue };
            let is_on_shaft = |point: &Vector<D>| across(&(point - middle), &normal) < width * radius;
            let below = |points: &[Vector<D>]| HalfSpace {
                normal,
                level: points.iter().map(|point| normal.dot(point)).fold(f64::MAX, f64::min),
            };
            loop {
                let near = below(&points).moved(-gap * radius);
                let is_beside = |rim: &mut Vec<RimEdge>| {
                    let own = points_of(rim);
                    near.reach(&own) > 0.0 && own.iter().all(is_on_shaft)
                };
                let more = Vec::from_iter(rims.extract_if(.., is_beside).flat_map(|rim| points_of(&rim)));
                if more.is_empty() {
                    break;
                }
                points.extend(more);
            }
            let space = below(&points);
            if self.points.iter().any(|point| space.height(point) < -length * radius)
                && self.points.iter().all(|point| space.height(point) < overhang || is_on_shaft(point))
            {
                ends.push((space, points));
            }
        }
        ends
    }

    /// The vector area of a rim, which its spikes and notches hardly change.
    fn opening(&self, rim: &[RimEdge]) -> Vector<D> {
        let fan = |edge: &RimEdge| {
            area_normal(&std::array::from_fn(|k| self.points[*edge.get(k).unwrap_or(&rim[0][0]) as usize]))
        };
        rim.iter().map(fan).sum()
    }

    /// The outward axis and the radius of the shaft that a `rim` with these `points` goes round, if it does.
    fn shaft_at(&self, rim: &[RimEdge], points: &[Vector<D>]) -> Option<(Vector<D>, f64)> {
        let ShaftParameters { wall, opening, .. } = Default::default();
        let (middle, area) = (centroid(points), self.opening(rim));
        let reach = wall * (area.norm() / std::f64::consts::PI).sqrt();
        let (mut facing, mut behind) = (Matrix::<D>::zeros(), Vector::<D>::zeros());
        for corners in self.cells.iter().map(|cell| self.corners(cell)) {
            let (offset, normal) = (centroid(&corners) - middle, area_normal(&corners));
            behind += offset * normal.norm();
            if offset.norm() < reach {
                facing += normal * unit(normal).transpose();
            }
        }
        // A shaft's wall faces every way but along it.
        let axis = symmetric_eigen(&facing).1.column(D - 1).into_owned();
        let radius = root_mean_square(points.iter().map(|point| across(&(point - middle), &axis)));
        (area.dot(&axis).abs() > opening * std::f64::consts::PI * radius * radius)
            .then(|| (axis * -behind.dot(&axis).signum(), radius))
    }
}

/// The length of `offset` at right angles to the unit vector `axis`.
fn across<const D: usize>(offset: &Vector<D>, axis: &Vector<D>) -> f64 {
    (offset - axis * axis.dot(offset)).norm()
}
