use crate::geometry::{Boundary, Bvh, Filter, Hint, Neighbours, Vector, side_of, unit};
use crate::parameters::parameters;

parameters! {
    struct RayParameters<const D: usize> {
        /// The rounds of smoothing of the normals. Raw normals cross each other soon after they leave a hollow.
        smoothing_rounds: usize = if D == 2 { 3 } else { 25 },
        /// The least cosine between a ray and its normal. At the rim of a thin part, smoothing would lay it flat.
        least_cosine: f64 = 0.5,
        /// A hit counts up to this many times the distance to the target. One much farther off has grazed the target,
        /// or belongs to another side of it.
        reach: f64 = 2.0,
    }
}

/// A domain, and the line along which each of its points is displaced.
#[derive(Clone, Debug, PartialEq)]
pub struct Rays<const D: usize> {
    /// Where the rays start.
    pub domain: Boundary<D>,
    /// A unit vector for each point: its outward normal, smoothed a little.
    pub directions: Vec<Vector<D>>,
}

impl<const D: usize> Rays<D> {
    pub(super) fn new(domain: Boundary<D>, neighbours: &Neighbours) -> Self {
        let RayParameters::<D> { smoothing_rounds, least_cosine, .. } = Default::default();
        let normals = domain.normals();
        let directions = (0..smoothing_rounds).fold(normals.clone(), |directions, _| {
            let smoothed = neighbours.smooth(directions.clone(), 1).into_iter().map(unit);
            let steep = |((new, old), normal): ((Vector<D>, _), _)| {
                if new.dot(normal) > least_cosine { new } else { old }
            };
            smoothed.zip(directions).zip(&normals).map(steep).collect()
        });
        Self { domain, directions }
    }

    /// The points at these displacements.
    pub fn points(&self, displacements: &[f64]) -> Vec<Vector<D>> {
        let rays = self.domain.points.iter().zip(&self.directions);
        rays.zip(displacements)
            .map(|((origin, direction), displacement)| origin + direction * *displacement)
            .collect()
    }

    /// The displacements of points that lie on the rays.
    pub(crate) fn displacements(&self, points: &[Vector<D>]) -> Vec<f64> {
        let rays = self.domain.points.iter().zip(&self.directions);
        rays.zip(points).map(|((origin, direction), point)| (point - origin).dot(direction)).collect()
    }

    /// Where each ray meets `target`, and how many miss it. A ray that misses stops where it passes closest.
    pub(super) fn cast(&self, target: &Bvh<D>) -> (Vec<Vector<D>>, usize) {
        let RayParameters::<D> { reach, .. } = Default::default();
        let edge = side_of::<D>(self.domain.area() / self.directions.len() as f64);
        let (mut hint, mut missed) = (Hint::default(), 0);
        let cast = |(v, (origin, direction)): (usize, (&Vector<D>, &Vector<D>))| {
            let label = self.domain.label(v);
            if let Some(hit) = target.cast(origin, direction, edge, label) {
                return hit;
            }
            let nearest =
                target.nearest_where(origin, &Filter { facing: *direction, least_cosine: 0.0, label }, hint);
            let gap = nearest.point - origin;
            hint = nearest.hint;
            target.cast(origin, direction, reach * gap.norm() + edge, label).unwrap_or_else(|| {
                missed += 1;
                gap.dot(direction)
            })
        };
        let hits: Vec<f64> = self.domain.points.iter().zip(&self.directions).enumerate().map(cast).collect();
        (self.points(&hits), missed)
    }
}
