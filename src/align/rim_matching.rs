//! Matching the rims of two open boundaries with each other.

use super::{Observation, radius};
use crate::geometry::{Boundary, Moments, PointIndex, Vector, perpendiculars, unit};
use crate::median::median;
use crate::parameters::parameters;

parameters! {
    /// Lengths are in radii.
    struct RimParameters {
        /// The distance between the places on a rim that are matched.
        spacing: f64 = 0.02,
        /// A rim has no counterpart if it lies this far from the other boundary's rims.
        reach: f64 = 0.35,
        /// Nor has a hole that lies further from them than this many times its own radius, such as a gap in a scan.
        hole_reach: f64 = 1.0,
        /// The weight of the rims' matches in each direction, where the boundary's have one.
        weight: f64 = 0.3,
    }
}

/// A place on a rim's edge.
#[derive(Clone, Copy)]
struct Place {
    edge: [u32; 2],
    along: f64,
    /// The length of rim that it stands for; one at the end of a curve.
    length: f64,
}

impl Place {
    fn on<const D: usize>(&self, points: &[Vector<D>]) -> Vector<D> {
        points[self.edge[0] as usize].lerp(&points[self.edge[1] as usize], self.along)
    }
}

/// Matches the rims that a moving boundary and a fixed one both have, by closest points in both directions.
pub(super) struct RimMatcher<'a, const D: usize> {
    target: &'a [Vector<D>],
    /// On the moving boundary, and on the target.
    places: [Vec<Place>; 2],
}

impl<'a, const D: usize> RimMatcher<'a, D> {
    /// `moving` must be near `target` already, as that tells which rims have a counterpart.
    pub fn new(moving: &Boundary<D>, target: &'a Boundary<D>) -> Self {
        let RimParameters { spacing, reach, hole_reach, .. } = Default::default();
        let (shapes, size) = ([moving, target], Moments::of(moving).radius);
        let rims = shapes.map(|shape| places(shape, spacing * size));
        let paired = |own: usize| {
            let others = positions(&rims[1 - own].concat(), &shapes[1 - own].points);
            if others.is_empty() {
                return Vec::new();
            }
            let index = PointIndex::new(&others);
            let has_counterpart = |rim: &&Vec<Place>| {
                let points = positions(rim, &shapes[own].points);
                let gap = median(points.iter().map(|point| (others[index.nearest(point)] - point).norm()));
                gap < reach * size && (D == 2 || gap < hole_reach * radius(&points))
            };
            rims[own].iter().filter(has_counterpart).flatten().copied().collect()
        };
        Self { target: &target.points, places: [0, 1].map(paired) }
    }

    /// The matches once the moving boundary has these points. They leave it free to slide along a rim.
    pub fn observe(&self, points: &[Vector<D>]) -> Vec<Observation<D>> {
        let mut matches = Vec::new();
        if self.places.iter().any(Vec::is_empty) {
            return matches;
        }
        let ends = [positions(&self.places[0], points), positions(&self.places[1], self.target)];
        for own in 0..2 {
            let index = PointIndex::new(&ends[1 - own]);
            let total: f64 = self.places[own].iter().map(|place| place.length).sum();
            for (at, place) in self.places[own].iter().enumerate() {
                let found = index.nearest(&ends[own][at]);
                let (from, to) = if own == 0 { (at, found) } else { (found, at) };
                let (Place { edge, along, .. }, [start, end]) =
                    (self.places[0][from], self.places[1][to].edge);
                let observation = Observation {
                    vertices: std::array::from_fn(|k| edge[k.min(1)]),
                    barycentric: std::array::from_fn(|k| [1.0 - along, along, 0.0][k]),
                    target: ends[1][to],
                    normal: None,
                    weight: RimParameters::default().weight * place.length / total,
                };
                if D == 2 {
                    matches.push(observation);
                } else {
                    let across =
                        perpendiculars(&unit(self.target[end as usize] - self.target[start as usize]));
                    matches.extend(across.map(|normal| Observation { normal: Some(normal), ..observation }));
                }
            }
        }
        matches
    }
}

/// Places along each rim of `shape`, at most `spacing` apart.
fn places<const D: usize>(shape: &Boundary<D>, spacing: f64) -> Vec<Vec<Place>> {
    let along = |edge: [u32; 2]| {
        let length = (shape.points[edge[0] as usize] - shape.points[edge[1] as usize]).norm();
        let count = (length / spacing) as u32 + 1;
        let length = if D == 2 { 1.0 } else { length / f64::from(count) };
        (0..count).map(move |k| Place { edge, along: (f64::from(k) + 0.5) / f64::from(count), length })
    };
    shape.rims().into_iter().map(|rim| rim.into_iter().flat_map(along).collect()).collect()
}

fn positions<const D: usize>(places: &[Place], points: &[Vector<D>]) -> Vec<Vector<D>> {
    places.iter().map(|place| place.on(points)).collect()
}
