//! What a closed boundary is like around each of its places, in terms that bending and articulation hardly change.

use faer::Mat;

use crate::geometry::{Boundary, Bvh, SurfacePoint, Vector, gather, mix, side_of, unit};
use crate::parameters::parameters;

parameters! {
    /// Lengths are in spacings between places.
    struct DescriptorParameters<const D: usize> {
        /// The places on each boundary.
        described: usize = if D == 2 { 256 } else { 512 },
        /// The radius within which normals and curvature are averaged.
        neighbourhood: f64 = 2.5,
        /// Places whose normals have a lesser cosine are on the far side of a thin part, and no neighbours.
        neighbour_cosine: f64 = -0.5,
    }
}

parameters! {
    /// What a unit difference between two places adds to their unlikeness, in radii. These were set on the harness's
    /// shapes of known correspondence.
    struct UnlikenessParameters {
        /// In position, by the spacing. It is small, so that a bump is like a bump that has slid.
        offset_cost: f64 = 0.005,
        /// In the normal, which tells a ridge from one on the far side.
        normal_cost: f64 = 0.05,
        /// In curvature.
        curvature_cost: f64 = 0.5,
        /// In the logarithm of thickness.
        thickness_cost: f64 = 0.12,
    }
}

/// Evenly spread places on a boundary, and its curvature and thickness at each.
#[derive(Clone)]
pub(super) struct Descriptors<const D: usize> {
    /// Their normals are smoothed.
    pub places: Vec<SurfacePoint<D>>,
    /// The mean curvature: 0 where it is flat, and about 0.3 at a tip.
    pub curvature: Vec<f64>,
    /// As [`thickness`] gives it.
    pub thickness: Vec<f64>,
    /// The distance between neighbouring places.
    pub spacing: f64,
}

impl<const D: usize> Descriptors<D> {
    pub fn new(surface: &Bvh<D>) -> Self {
        let DescriptorParameters::<D> { described, neighbourhood, neighbour_cosine } = Default::default();
        let (mut places, spacing) =
            (surface.samples(described), side_of::<D>(surface.area() / described as f64));
        let (points, reach) =
            (Vec::from_iter(places.iter().map(|place| place.point)), neighbourhood * spacing);
        let average = |place: &SurfacePoint<D>| {
            let (mut normal, mut offset, mut total) = (Vector::zeros(), Vector::zeros(), f64::MIN_POSITIVE);
            for (at, point) in points.iter().enumerate() {
                let weight = reach * reach - (place.point - point).norm_squared();
                if weight > 0.0 && places[at].normal.dot(&place.normal) > neighbour_cosine {
                    normal += places[at].normal * weight;
                    offset += (place.point - point) * weight;
                    total += weight;
                }
            }
            (unit(normal), unit(normal).dot(&offset) / (total * reach))
        };
        let (normals, curvature): (Vec<_>, _) = places.iter().map(average).unzip();
        places.iter_mut().zip(normals).for_each(|(place, normal)| place.normal = normal);
        Self {
            thickness: places
                .iter()
                .map(|own| thickness(&own.point, &own.normal, &points, spacing))
                .collect(),
            places,
            curvature,
            spacing,
        }
    }

    /// Its places on the `warped` version of its boundary.
    pub fn moved(&self, warped: &Boundary<D>) -> Self {
        let normals = warped.normals();
        let moved = |place: &SurfacePoint<D>| {
            let [point, normal] =
                [&warped.points, &normals].map(|all| mix(&gather(all, &place.cell), &place.barycentric));
            SurfacePoint { point, normal: unit(normal), ..*place }
        };
        Self { places: self.places.iter().map(moved).collect(), ..self.clone() }
    }

    /// For each of its places, and then each of the `other`'s, the squared unlikeness of the likest on the other side.
    pub fn unlikeness(&self, other: &Self) -> [Vec<f64>; 2] {
        let tuned = UnlikenessParameters::default();
        let rows = |own: &Self| {
            Mat::from_fn(own.places.len(), 2 * D + 2, |i, k| {
                (match k.checked_sub(2 * D) {
                    None if k < D => {
                        (own.places[i].point[k] - other.places[0].point[k]) * tuned.offset_cost
                            / other.spacing
                    }
                    None => own.places[i].normal[k - D] * tuned.normal_cost,
                    Some(0) => own.curvature[i] * tuned.curvature_cost,
                    Some(_) => own.thickness[i] * tuned.thickness_cost,
                }) as f32
            })
        };
        least_of_each(&squared_distances(&rows(self), &rows(other)))
    }
}

/// The least value in each row, and in each column.
fn least_of_each(values: &Mat<f32>) -> [Vec<f64>; 2] {
    let mut of_rows = vec![f32::INFINITY; values.nrows()];
    let of_column = |at: usize| {
        let column = values.col_as_slice(at);
        of_rows.iter_mut().zip(column).for_each(|(least, value)| *least = least.min(*value));
        column.iter().copied().fold(f32::INFINITY, f32::min)
    };
    let of_columns = Vec::from_iter((0..values.ncols()).map(of_column));
    [of_rows, of_columns].map(|least| least.into_iter().map(f64::from).collect())
}

/// The logarithm of the diameter, in `spacing`s, of the largest ball that touches a boundary from inside at `point`
/// and holds none of its other `points`. Detail finer than the spacing does not count.
pub(super) fn thickness<const D: usize>(
    point: &Vector<D>,
    normal: &Vector<D>,
    points: &[Vector<D>],
    spacing: f64,
) -> f64 {
    /// No ball counts as wider than this many spacings.
    const WIDEST: f64 = 100.0;
    let (mut depth, mut square) = (1.0, WIDEST * spacing);
    for other in points {
        let (own_depth, own_square) =
            ((point - other).dot(normal), (point - other).norm_squared() + spacing * spacing);
        if own_square * depth < square * own_depth {
            (depth, square) = (own_depth, own_square);
        }
    }
    (square / depth / spacing).ln()
}

/// The squared distance from each row of `a`, as a row, to each row of `b`.
pub(super) fn squared_distances(a: &Mat<f32>, b: &Mat<f32>) -> Mat<f32> {
    let width = a.ncols();
    // With its squared length and a one beside each row, one product gives them all.
    let extended = |rows: &Mat<f32>, factor: f32, length_at: usize| {
        let lengths = Vec::from_iter(rows.row_iter().map(|row| row.iter().map(|x| x * x).sum::<f32>()));
        Mat::from_fn(rows.nrows(), width + 2, |i, k| match k.checked_sub(width) {
            None => factor * rows[(i, k)],
            Some(extra) if extra == length_at => lengths[i],
            Some(_) => 1.0,
        })
    };
    extended(a, -2.0, 0) * extended(b, 1.0, 1).transpose()
}
