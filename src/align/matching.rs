use crate::geometry::{Boundary, Filter, Hint, Matrix, Place, Surface, Vector, area_normal, mix, unit};

/// A wish that a place on a shape should lie at a target.
#[derive(Clone, Copy, Debug)]
pub struct Observation<const D: usize> {
    /// The vertices that the place is mixed from.
    pub vertices: [u32; D],
    /// The share of each.
    pub shares: [f64; D],
    /// Where it should be.
    pub target: Vector<D>,
    /// With a unit normal, only the distance along it counts, and the place may slide.
    pub normal: Option<Vector<D>>,
    /// How much it counts.
    pub weight: f64,
}

impl<const D: usize> Observation<D> {
    /// A vertex should lie at `target`.
    pub fn of_vertex(vertex: usize, target: Vector<D>, normal: Option<Vector<D>>, weight: f64) -> Self {
        let shares = std::array::from_fn(|k| f64::from(k == 0));
        Self { vertices: [vertex as u32; D], shares, target, normal, weight }
    }

    /// Where the place is, on a shape with these points.
    #[inline(always)]
    pub fn position(&self, points: &[Vector<D>]) -> Vector<D> {
        mix(&self.vertices.map(|v| points[v as usize]), &self.shares)
    }

    /// The way from the place to its target, or to the target's plane.
    #[inline(always)]
    pub fn gap(&self, points: &[Vector<D>]) -> Vector<D> {
        let gap = self.target - self.position(points);
        self.normal.map_or(gap, |normal| normal * normal.dot(&gap))
    }
}

/// What all the observations at a vertex want: a step `s` changes their cost by
/// `sᵀ · stiffness · s − 2 · force · s`.
#[derive(Clone, Copy)]
pub(super) struct Pull<const D: usize> {
    pub stiffness: Matrix<D>,
    pub force: Vector<D>,
}

impl<const D: usize> Pull<D> {
    /// Shares each observation out to its vertices. That overstates the stiffness, so steps are safe, and
    /// leaves the optimum where it was. `damping` resists sliding, which the matches say nothing about.
    pub fn gather(points: &[Vector<D>], observations: &[Observation<D>], damping: f64) -> Vec<Self> {
        let mut pulls = vec![Self { stiffness: Matrix::zeros(), force: Vector::zeros() }; points.len()];
        for o in observations {
            let stiffness =
                o.normal.map_or_else(Matrix::identity, |n| n * n.transpose() + Matrix::identity() * damping);
            let gap = o.gap(points);
            for (&vertex, share) in o.vertices.iter().zip(o.shares).filter(|(_, share)| *share > 0.0) {
                let pull = &mut pulls[vertex as usize];
                pull.stiffness += stiffness * (o.weight * share);
                pull.force += gap * (o.weight * share);
            }
        }
        pulls
    }
}

/// Matches a moving boundary with a fixed one, by closest points in both directions. One direction
/// alone would let the moving one leave out whatever it does not reach.
pub(crate) struct Matcher<'a, const D: usize> {
    moving: Surface<D>,
    target: &'a Surface<D>,
    /// The places that look for a match, on the moving boundary and on the target, each with its
    /// share of the area and where it last found one.
    probes: [Vec<(Place<D>, f64, Option<Hint>)>; 2],
    /// The least cosine between the normals of a match.
    pub least_cosine: f64,
}

impl<'a, const D: usize> Matcher<'a, D> {
    /// Matches `count` even samples of each.
    pub fn sampled(moving: Surface<D>, target: &'a Surface<D>, count: usize) -> Self {
        Self {
            probes: [Self::even(&moving, count), Self::even(target, count)],
            moving,
            target,
            least_cosine: -2.0,
        }
    }

    /// Matches every moving vertex, and `count` even samples of the target.
    pub fn of_vertices(moving: Surface<D>, target: &'a Surface<D>, count: usize) -> Self {
        let points = &moving.boundary().points;
        let mut probes = Vec::with_capacity(points.len());
        let (mut seen, shares) = (vec![false; points.len()], area_shares(moving.boundary()));

        for &v in moving.cells_in_order().flatten() {
            if !std::mem::replace(&mut seen[v as usize], true) {
                let (zero, weights) = (Vector::zeros(), std::array::from_fn(|k| f64::from(k == 0)));
                let place = Place { cell: [v; D], weights, point: zero, normal: zero, hint: Hint::default() };
                probes.push((place, shares[v as usize], None));
            }
        }
        Self { probes: [probes, Self::even(target, count)], moving, target, least_cosine: -2.0 }
    }

    fn even(surface: &Surface<D>, count: usize) -> Vec<(Place<D>, f64, Option<Hint>)> {
        surface.samples(count).into_iter().map(|place| (place, 1.0 / count as f64, None)).collect()
    }

    /// The matches once the moving boundary has these points. Each direction's weights sum to one.
    pub fn observe(&mut self, points: &[Vector<D>]) -> Vec<Observation<D>> {
        self.moving.move_to(points.to_vec());
        let oriented = self.least_cosine > -1.0;
        let normals = if oriented { self.moving.boundary().normals() } else { Vec::new() };
        let mut observations = Vec::with_capacity(self.probes[0].len() + self.probes[1].len());
        for (probes, forward) in self.probes.iter_mut().zip([true, false]) {
            let mut last = Hint::default();
            for (probe, weight, hint) in probes {
                if forward {
                    probe.point = mix(&probe.cell.map(|v| points[v as usize]), &probe.weights);
                    if oriented {
                        probe.normal = unit(mix(&probe.cell.map(|v| normals[v as usize]), &probe.weights));
                    }
                }
                let (own, other) =
                    if forward { (&self.moving, self.target) } else { (self.target, &self.moving) };
                let label = own.boundary().label(probe.cell[0] as usize);
                let filter = Filter { facing: probe.normal, least_cosine: self.least_cosine, label };
                let found = other.nearest_where(&probe.point, &filter, hint.unwrap_or(last));
                (*hint, last) = (Some(found.hint), found.hint);
                // From an edge or a vertex, the distance grows along the gap and not along a cell's normal.
                let gap = found.point - probe.point;
                let on_edge = found.weights.iter().any(|&w| w < 1e-12) && gap.norm_squared() > 0.0;
                let normal = Some(if on_edge { gap.normalize() } else { found.normal });
                let (own, target) = if forward { (&*probe, found.point) } else { (&found, probe.point) };
                observations.push(Observation {
                    vertices: own.cell,
                    shares: own.weights,
                    target,
                    normal,
                    weight: *weight,
                });
            }
        }
        observations
    }
}

/// The share of a boundary's area that each vertex stands for.
pub(super) fn area_shares<const D: usize>(boundary: &Boundary<D>) -> Vec<f64> {
    let mut shares = vec![0.0; boundary.points.len()];
    for cell in &boundary.cells {
        let area = area_normal(&boundary.corners(cell)).norm();
        cell.iter().for_each(|&v| shares[v as usize] += area);
    }
    let total: f64 = shares.iter().sum();
    shares.into_iter().map(|share| share / total).collect()
}

/// The weighted root mean square of the observations' gaps.
pub(crate) fn rms_gap<const D: usize>(points: &[Vector<D>], observations: &[Observation<D>]) -> f64 {
    let total: f64 = observations.iter().map(|o| o.weight).sum();
    (observations.iter().map(|o| o.weight * o.gap(points).norm_squared()).sum::<f64>() / total).sqrt()
}

/// Counts a match double at `far` times the typical gap, and more beyond. Least squares alone would give
/// up a small tip for a little gain all round.
pub(super) fn stress_far<const D: usize>(points: &[Vector<D>], matches: &mut [Observation<D>], far: f64) {
    let square = (far * rms_gap(points, matches)).powi(2) + f64::MIN_POSITIVE;
    let most = crate::tune("stresscap", 20.0);
    matches.iter_mut().for_each(|m| m.weight *= 1.0 + (m.gap(points).norm_squared() / square).min(most));
}
