use crate::geometry::{Matrix, Vector, gather, mix};

/// A wish that a place on a shape should lie at a target.
#[derive(Clone, Copy, Debug)]
pub struct Observation<const D: usize> {
    /// The vertices that the place is mixed from.
    pub vertices: [u32; D],
    /// The share of each.
    pub barycentric: [f64; D],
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
        let barycentric = std::array::from_fn(|k| f64::from(k == 0));
        Self { vertices: [vertex as u32; D], barycentric, target, normal, weight }
    }

    /// Where the place is, on a shape with these points.
    #[inline(always)]
    pub fn position(&self, points: &[Vector<D>]) -> Vector<D> {
        mix(&gather(points, &self.vertices), &self.barycentric)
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
    pub fn gather<'a>(
        points: &[Vector<D>],
        observations: impl IntoIterator<Item = &'a Observation<D>>,
        damping: f64,
    ) -> Vec<Self> {
        let mut pulls = vec![Self { stiffness: Matrix::zeros(), force: Vector::zeros() }; points.len()];
        for o in observations {
            let stiffness =
                o.normal.map_or_else(Matrix::identity, |n| n * n.transpose() + Matrix::identity() * damping);
            let gap = o.gap(points);
            for (&vertex, share) in o.vertices.iter().zip(o.barycentric).filter(|(_, share)| *share > 0.0) {
                let pull = &mut pulls[vertex as usize];
                pull.stiffness += stiffness * (o.weight * share);
                pull.force += gap * (o.weight * share);
            }
        }
        pulls
    }
}

/// The weighted root mean square of the observations' gaps.
pub(super) fn rms_gap<const D: usize>(points: &[Vector<D>], observations: &[Observation<D>]) -> f64 {
    let total: f64 = observations.iter().map(|o| o.weight).sum();
    (observations.iter().map(|o| o.weight * o.gap(points).norm_squared()).sum::<f64>() / total).sqrt()
}

/// Counts a match double at `far` times the typical gap, and more beyond. Least squares alone would give
/// up a small tip for a little gain all round.
pub(super) fn stress_far<const D: usize>(points: &[Vector<D>], matches: &mut [Observation<D>], far: f64) {
    let square = (far * rms_gap(points, matches)).powi(2) + f64::MIN_POSITIVE;

    matches.iter_mut().for_each(|m| m.weight *= 1.0 + (m.gap(points).norm_squared() / square).min(20.0));
}
