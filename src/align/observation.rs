use crate::geometry::{Matrix, Vector, gather, mix};

/// A soft constraint: a point on a shape should lie at a target, or on a plane through it.
#[derive(Clone, Copy, Debug)]
pub struct Observation<const D: usize> {
    /// The vertices of the cell that the point lies in.
    pub vertices: [u32; D],
    /// The point's barycentric coordinates in that cell.
    pub barycentric: [f64; D],
    /// Where it should be.
    pub target: Vector<D>,
    /// With a unit normal, only the distance along it counts, and the point may slide.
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

    /// The vertex with the largest barycentric coordinate.
    pub(crate) fn nearest_vertex(&self) -> usize {
        self.vertices[Vector::from(self.barycentric).imax()] as usize
    }

    /// Where the point is, on a shape with these points.
    #[inline(always)]
    pub fn position(&self, points: &[Vector<D>]) -> Vector<D> {
        mix(&gather(points, &self.vertices), &self.barycentric)
    }

    /// The vector from the point to its target, or to the target's plane.
    #[inline(always)]
    pub fn gap(&self, points: &[Vector<D>]) -> Vector<D> {
        let gap = self.target - self.position(points);
        self.normal.map_or(gap, |normal| normal * normal.dot(&gap))
    }
}

/// The quadratic cost of all the observations at a vertex: a step `s` changes their cost by
/// `sᵀ · stiffness · s − 2 · force · s`.
#[derive(Clone, Copy)]
pub(super) struct DataTerm<const D: usize> {
    pub stiffness: Matrix<D>,
    pub force: Vector<D>,
}

impl<const D: usize> DataTerm<D> {
    /// Lumps each observation onto its vertices. That overstates the stiffness, so steps never overshoot, and
    /// it does not move the optimum. `damping` resists sliding, which the matches say nothing about.
    pub fn gather<'a>(
        points: &[Vector<D>],
        observations: impl IntoIterator<Item = &'a Observation<D>>,
        damping: f64,
    ) -> Vec<Self> {
        let mut terms = vec![Self { stiffness: Matrix::zeros(), force: Vector::zeros() }; points.len()];
        for o in observations {
            let stiffness =
                o.normal.map_or_else(Matrix::identity, |n| n * n.transpose() + Matrix::identity() * damping);
            let gap = o.gap(points);
            for (&vertex, share) in o.vertices.iter().zip(o.barycentric).filter(|(_, share)| *share > 0.0) {
                let term = &mut terms[vertex as usize];
                term.stiffness += stiffness * (o.weight * share);
                term.force += gap * (o.weight * share);
            }
        }
        terms
    }
}

/// The weighted root mean square of the observations' gaps.
pub(super) fn rms_gap<const D: usize>(points: &[Vector<D>], observations: &[Observation<D>]) -> f64 {
    let total: f64 = observations.iter().map(|o| o.weight).sum();
    (observations.iter().map(|o| o.weight * o.gap(points).norm_squared()).sum::<f64>() / total).sqrt()
}

/// Doubles the weight of a match whose gap is `far` times the root mean square, and adds more beyond, up to
/// `most` times its weight. Plain least squares would give up a small tip for a slightly better fit elsewhere.
pub(super) fn upweight_far<const D: usize>(
    points: &[Vector<D>],
    matches: &mut [Observation<D>],
    far: f64,
    most: f64,
) {
    let square = (far * rms_gap(points, matches)).powi(2) + f64::MIN_POSITIVE;
    matches.iter_mut().for_each(|m| m.weight *= 1.0 + (m.gap(points).norm_squared() / square).min(most));
}

/// Cauchy's robust weights, which are a half where the gap is `far` times the root mean square.
pub(super) fn downweight_far<const D: usize>(points: &[Vector<D>], matches: &mut [Observation<D>], far: f64) {
    let square = (far * rms_gap(points, matches)).powi(2).max(f64::MIN_POSITIVE);
    matches.iter_mut().for_each(|m| m.weight /= 1.0 + m.gap(points).norm_squared() / square);
}
