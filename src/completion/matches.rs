//! Matching samples of a partial boundary to a whole shape, in that direction only.

use crate::align::Observation;
use crate::geometry::{Bvh, Filter, Hint, SurfacePoint, Vector, unit};
use crate::median::median;
use crate::parameters::parameters;

parameters! {
    /// The scale of the robust weights is the hypotenuse of these two lengths.
    struct OutlierParameters {
        /// So many times the median distance.
        medians: f64 = 6.0,
        /// So many times the least standard deviation of a gap.
        deviations: f64 = 3.0,
    }
}

/// A sample of the given boundary.
#[derive(Clone, Copy)]
pub(super) struct Sample<const D: usize> {
    pub point: Vector<D>,
    /// Zero in a cloud. All those of a piece face outwards, or all inwards.
    pub normal: Vector<D>,
    pub piece: usize,
    pub label: Option<i64>,
    /// The flat face that it lies on, which may be a cut.
    pub face: Option<usize>,
}

/// How far a sample lies from its match: positive inside the shape, and negative outside.
pub(super) fn depth<const D: usize>(sample: &Sample<D>, place: &SurfacePoint<D>) -> f64 {
    let gap = place.point - sample.point;
    gap.norm().copysign(gap.dot(&place.normal))
}

/// Samples, each with the nearest place on the moving shape that faces the same way.
pub(super) struct Matches<const D: usize> {
    surface: Bvh<D>,
    pub samples: Vec<Sample<D>>,
    places: Vec<SurfacePoint<D>>,
}

impl<const D: usize> Matches<D> {
    pub fn new(surface: &Bvh<D>, samples: Vec<Sample<D>>) -> Self {
        Self { surface: surface.clone(), samples, places: Vec::new() }
    }

    fn pairs(&self) -> impl Iterator<Item = (&Sample<D>, &SurfacePoint<D>)> {
        self.samples.iter().zip(&self.places)
    }

    fn update(&mut self, points: &[Vector<D>]) {
        self.surface.move_to(points);
        let (surface, mut hint) = (&self.surface, Hint::default());
        let nearest = |(at, sample): (usize, &Sample<D>)| {
            let from = self.places.get(at).map_or(hint, |place| place.hint);
            let place = surface.nearest_where(&sample.point, &Filter::part(sample.label), from);
            hint = place.hint;
            place
        };
        let mut places: Vec<_> = self.samples.iter().enumerate().map(nearest).collect();
        // An open piece does not say which of its sides is the outer one, so its samples vote.
        let mut votes = vec![0.0; self.samples.iter().map(|sample| sample.piece + 1).max().unwrap_or(0)];
        self.samples
            .iter()
            .zip(&places)
            .for_each(|(sample, place)| votes[sample.piece] += sample.normal.dot(&place.normal));
        for (sample, place) in self.samples.iter().zip(&mut places) {
            let facing = sample.normal * votes[sample.piece].signum();
            if facing.dot(&place.normal) < 0.0 {
                let filter = Filter { facing, least_cosine: 0.0, label: sample.label };
                *place = surface.nearest_where(&sample.point, &filter, place.hint);
            }
        }
        self.places = places;
    }

    /// The observations of a shape with these points, with robust weights; their root mean square distance
    /// under those weights; and their plain mean distance. A gap of the variance `least` is never an outlier.
    pub fn observe(&mut self, points: &[Vector<D>], least: f64) -> (Vec<Observation<D>>, f64, f64) {
        if self.samples.is_empty() {
            return (Vec::new(), 0.0, 0.0);
        }
        self.update(points);
        let depths: Vec<f64> = self.pairs().map(|(sample, place)| depth(sample, place)).collect();
        let OutlierParameters { medians, deviations } = Default::default();
        let far = (medians * median(depths.iter().map(|depth| depth.abs()))).powi(2)
            + deviations * deviations * least;
        let observe = |((sample, place), depth): ((&Sample<D>, &SurfacePoint<D>), &f64)| {
            // A cut or a break that is not flat lies inside the whole shape, so weights fall faster there.
            let excess = depth * depth / far;
            let weight = (1.0 + excess + if *depth > 0.0 { excess * excess } else { 0.0 }).recip();
            let on_edge = place.barycentric.iter().any(|&share| share < 1e-12) && *depth != 0.0;
            let normal = Some(if on_edge { unit(sample.point - place.point) } else { place.normal });
            Observation {
                vertices: place.cell,
                barycentric: place.barycentric,
                target: sample.point,
                normal,
                weight,
            }
        };
        let observations: Vec<_> = self.pairs().zip(&depths).map(observe).collect();
        let squares: f64 = observations.iter().zip(&depths).map(|(o, depth)| o.weight * depth * depth).sum();
        let boundary_residual = (squares / observations.iter().map(|o| o.weight).sum::<f64>()).sqrt();
        (
            observations,
            boundary_residual,
            depths.iter().map(|depth| depth.abs()).sum::<f64>() / depths.len() as f64,
        )
    }
}
