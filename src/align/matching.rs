use std::borrow::Cow;

use super::{Observation, rms_gap};
use crate::geometry::{
    Boundary, Bvh, Filter, Hint, Pose, SurfacePoint, Vector, area_normal, gather, mix, side_of, unit,
};
use crate::parameters::parameters;

parameters! {
    struct MatcherParameters {
        /// A match is sought anew once its ends have shifted against each other by this share of the samples' spacing.
        slack: f64 = 0.15,
        /// That spacing is reckoned for at least so many samples.
        fewest_samples: usize = 1000,
        /// A match lies on an edge or a vertex if a barycentric coordinate is under this.
        edge_tolerance: f64 = 1e-6,
    }
}

/// Matches a moving boundary with a fixed one, by closest points in both directions. One direction
/// alone would let the moving boundary ignore the parts of the fixed one that it does not reach.
pub(crate) struct Matcher<'a, const D: usize> {
    moving: Cow<'a, Bvh<D>>,
    target: &'a Bvh<D>,
    /// The samples to be matched: on the moving boundary, and on the target.
    samples: [Vec<Sample<D>>; 2],
    /// One for each sample.
    matches: Vec<Observation<D>>,
    /// A match is kept until its two ends have shifted this far against each other.
    slack: f64,
    /// The least cosine between the normals of a match.
    pub least_cosine: f64,
    /// For each vertex of the moving boundary and of the target, whether it is on a rim that nothing is matched to.
    rims: [Vec<bool>; 2],
}

struct Sample<const D: usize> {
    place: SurfacePoint<D>,
    /// Its share of the area.
    area: f64,
    /// Where it last found a match, and the vector from the moving end to the target's end at that time.
    last: Option<(Hint, Vector<D>)>,
    /// Whether that was on a rim, so that it lies where the other boundary is not known.
    is_beyond: bool,
}

impl<'a, const D: usize> Matcher<'a, D> {
    /// Matches `count` even samples of each.
    pub fn sampled(moving: &'a Bvh<D>, target: &'a Bvh<D>, count: usize) -> Self {
        Self::new([even_samples(moving, count), even_samples(target, count)], moving, target)
    }

    /// Matches every moving vertex, and `count` even samples of the target.
    pub fn of_vertices(moving: &'a Bvh<D>, target: &'a Bvh<D>, count: usize) -> Self {
        let mut areas: Vec<_> = area_fractions(moving.boundary()).into_iter().map(Some).collect();
        let (zero, barycentric) = (Vector::zeros(), std::array::from_fn(|k| f64::from(k == 0)));
        let sample = |&v: &u32| {
            let place =
                SurfacePoint { cell: [v; D], barycentric, point: zero, normal: zero, hint: Hint::default() };
            Some(Sample { place, area: areas[v as usize].take()?, last: None, is_beyond: false })
        };
        Self::new(
            [
                moving
                    .order()
                    .iter()
                    .flat_map(|&cell| &moving.boundary().cells[cell as usize])
                    .filter_map(sample)
                    .collect(),
                even_samples(target, count),
            ],
            moving,
            target,
        )
    }

    fn new(samples: [Vec<Sample<D>>; 2], moving: &'a Bvh<D>, target: &'a Bvh<D>) -> Self {
        let matches =
            vec![Observation::of_vertex(0, Vector::zeros(), None, 0.0); samples[0].len() + samples[1].len()];
        let MatcherParameters { slack, fewest_samples, .. } = Default::default();
        let slack = slack * side_of::<D>(target.area() / samples[1].len().max(fewest_samples) as f64);
        Self {
            moving: Cow::Borrowed(moving),
            target,
            samples,
            matches,
            slack,
            least_cosine: -2.0,
            rims: Default::default(),
        }
    }

    /// The same, but a sample that lies beyond the other boundary's rim has no weight.
    pub fn within_rims(self) -> Self {
        Self { rims: [&*self.moving, self.target].map(|own| own.boundary().rim_vertices()), ..self }
    }

    /// The matches once the moving boundary has these points. Each direction's weights sum to one.
    pub fn observe(&mut self, points: &[Vector<D>]) -> &mut [Observation<D>] {
        self.moving.to_mut().move_to(points);
        self.update(points, None)
    }

    /// The same, where `points` are the moving boundary's original points under `pose`. Applying the inverse
    /// pose to the target's samples is quicker than refitting the BVH.
    pub fn observe_posed(&mut self, points: &[Vector<D>], pose: &Pose<D>) -> &mut [Observation<D>] {
        self.update(points, Some(pose))
    }

    fn update(&mut self, points: &[Vector<D>], pose: Option<&Pose<D>>) -> &mut [Observation<D>] {
        let MatcherParameters { edge_tolerance, .. } = Default::default();
        let oriented = self.least_cosine > -1.0;
        let normals = if oriented { self.moving.boundary().normals() } else { Vec::new() };
        let mut matches = self.matches.iter_mut();
        for (samples, forward) in self.samples.iter_mut().zip([true, false]) {
            let (own, other) =
                if forward { (&*self.moving, self.target) } else { (self.target, &*self.moving) };
            let (back, mut previous) = (pose.filter(|_| !forward).map(Pose::inverse), Hint::default());
            let rim = &self.rims[usize::from(forward)];
            for (Sample { place, area, last, is_beyond }, matched) in samples.iter_mut().zip(&mut matches) {
                matched.weight = if *is_beyond { 0.0 } else { *area };
                let held = |then: &Vector<D>| {
                    (matched.target - matched.position(points) - then).norm_squared() < self.slack.powi(2)
                };
                if last.is_some_and(|(_, then)| held(&then)) {
                    continue;
                }
                if forward {
                    place.point = mix(&gather(points, &place.cell), &place.barycentric);
                    if oriented {
                        place.normal = unit(mix(&gather(&normals, &place.cell), &place.barycentric));
                    }
                }
                let label = own.boundary().label(place.cell[0] as usize);
                let filter = Filter { facing: place.normal, least_cosine: self.least_cosine, label };
                let point = back.as_ref().map_or(place.point, |back| back.apply(&place.point));
                let found = other.nearest_where(&point, &filter, last.map_or(previous, |last| last.0));
                let (from, to) = if forward { (&*place, &found) } else { (&found, &*place) };
                // From an edge or a vertex, the distance grows along the gap and not along a cell's normal.
                let away = if forward { found.point - point } else { point - found.point };
                let on_edge =
                    found.barycentric.iter().any(|&w| w < edge_tolerance) && away.norm_squared() > 0.0;
                let normal = if on_edge { away } else { found.normal };
                let normal = Some(unit(back.as_ref().map_or(normal, |back| back.linear.tr_mul(&normal))));
                let is_on_rim =
                    |k: usize| found.barycentric[k] < edge_tolerance || rim[found.cell[k] as usize];
                *is_beyond = on_edge && !rim.is_empty() && (0..D).all(is_on_rim);
                *matched = Observation {
                    vertices: from.cell,
                    barycentric: from.barycentric,
                    target: to.point,
                    normal,
                    weight: if *is_beyond { 0.0 } else { *area },
                };
                (*last, previous) = (Some((found.hint, to.point - matched.position(points))), found.hint);
            }
        }
        &mut self.matches
    }

    /// The root mean square distance between the two, once the moving boundary has these points.
    pub fn rms_gap(&mut self, points: &[Vector<D>]) -> f64 {
        rms_gap(points, self.observe(points))
    }
}

fn even_samples<const D: usize>(surface: &Bvh<D>, count: usize) -> Vec<Sample<D>> {
    surface
        .samples(count)
        .into_iter()
        .map(|place| Sample { place, area: 1.0 / count as f64, last: None, is_beyond: false })
        .collect()
}

/// The share of a boundary's area that each vertex stands for.
pub(crate) fn area_fractions<const D: usize>(boundary: &Boundary<D>) -> Vec<f64> {
    let mut areas = vec![0.0; boundary.points.len()];
    for cell in &boundary.cells {
        let area = area_normal(&boundary.corners(cell)).norm();
        cell.iter().for_each(|&v| areas[v as usize] += area);
    }
    let total: f64 = areas.iter().sum();
    areas.into_iter().map(|area| area / total).collect()
}
