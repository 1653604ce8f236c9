use crate::align::{Elastic, Matcher, Observation, rms_gap};
use crate::geometry::{Boundary, Hint, Neighbours, Surface, Vector, side_of, unit};
use crate::tune;

/// A domain, and the line along which each of its points is displaced.
#[derive(Clone, Debug, PartialEq)]
pub struct Rays<const D: usize> {
    /// The average shape.
    pub domain: Boundary<D>,
    /// A unit vector for each point: its outward normal, smoothed a little.
    pub directions: Vec<Vector<D>>,
}

impl<const D: usize> Rays<D> {
    pub(super) fn new(domain: Boundary<D>) -> Self {
        // Raw normals cross each other soon after they leave a hollow.
        let rounds = if D == 2 { tune("dsmooth2", 1.0) } else { tune("dsmooth", 3.0) } as usize;
        let directions =
            Neighbours::new(&domain).smooth(domain.normals(), rounds).into_iter().map(unit).collect();
        Self { domain, directions }
    }

    /// The points at these displacements.
    pub fn points(&self, displacements: &[f64]) -> Vec<Vector<D>> {
        let rays = self.domain.points.iter().zip(&self.directions);
        rays.zip(displacements)
            .map(|((origin, direction), displacement)| origin + direction * *displacement)
            .collect()
    }

    /// The displacements that bring the domain closest to `target`, and how many rays missed it.
    /// `indexed` is the domain, ready for queries.
    pub(super) fn measure(
        &self,
        target: &Surface<D>,
        indexed: &Surface<D>,
        elastic: &Elastic,
    ) -> (Vec<f64>, usize) {
        let origins = &self.domain.points;
        let edge = side_of::<D>(self.domain.area() / origins.len() as f64);
        let (mut hint, mut missed) = (Hint::default(), 0);
        let mut cast = |(origin, direction): (&Vector<D>, &Vector<D>)| {
            let nearest = target.nearest_facing(origin, direction, hint);
            let gap = nearest.point - origin;
            hint = nearest.hint;
            // A hit much farther off than the boundary has grazed it, or belongs to another part.
            target.cast(origin, direction, tune("reach", 2.0) * gap.norm() + edge).unwrap_or_else(|| {
                missed += 1;
                gap.dot(direction)
            })
        };
        let hits: Vec<f64> = origins.iter().zip(&self.directions).map(&mut cast).collect();

        // Hits alone lose the tips that no ray reaches, and cut every bulge by a chord.
        let mut points = self.points(&hits);
        let mut matcher = Matcher::of_vertices(indexed.clone(), target, sample_count::<D>(points.len()));
        let steps = tune("rsteps", 5.0) as usize;
        for step in 0..steps {
            matcher.oriented = step < tune("roriented", 9.0) as usize;
            let mut matches = matcher.observe(&points);
            stress_far(&points, &mut matches);
            elastic.step(&mut points, origins, Some(&self.directions), &matches, tune("rtension", 0.1));
        }
        let displacements =
            points.iter().zip(origins).zip(&self.directions).map(|((p, o), d)| (p - o).dot(d));
        (displacements.collect(), missed)
    }
}

/// How many samples of a target it takes to show `points` points all that they could follow.
pub(super) fn sample_count<const D: usize>(points: usize) -> usize {
    if D == 2 { (6 * points).max(400) } else { ((tune("tsamples", 2.0) * points as f64) as usize).max(1000) }
}

/// Counts far matches for more. Least squares alone would give up a small tip for a little gain all round.
pub(super) fn stress_far<const D: usize>(points: &[Vector<D>], matches: &mut [Observation<D>]) {
    let typical = (tune("stress", 3.0) * rms_gap(points, matches)).powi(2) + f64::MIN_POSITIVE;
    matches.iter_mut().for_each(|m| {
        m.weight *= 1.0 + (m.gap(points).norm_squared() / typical).min(tune("stresscap", 20.0))
    });
}
