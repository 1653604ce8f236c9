//! Any surface as evenly spread points with normals.

use super::cloud::sample_cloud;
use super::procrustes::{covariance, radius};
use super::sample_index::{Sample, SampleIndex};
use crate::geometry::{
    Boundary, Bvh, Moments, PointIndex, Pose, SurfacePoint, Vector, centroid, determinant, symmetric_eigen,
};
use crate::parameters::parameters;
use crate::{Error, Result};

parameters! {
    /// Lengths are in radii.
    pub(super) struct SampleParameters<const D: usize> {
        /// The samples of a surface: a power of two.
        count: usize = if D == 2 { 1 << 11 } else { 1 << 16 },
        /// Those that a pose is searched on.
        coarse_count: usize = if D == 2 { 1 << 8 } else { 1 << 11 },
        /// The distance that a unit difference of normals counts as in a match.
        normal_weight: f64 = 0.05,
        /// The same while the pose is searched for.
        coarse_normal_weight: f64 = 0.2,
        /// Samples that are further out, as on a loose piece, have no say in the centre, the size or the axes.
        far: f64 = 4.0,
        /// An open surface faces the way that it bulges, if its normals point away from its centre by this much on
        /// average. A tooth crown's do by 0.6. A flatter one is tried both ways round.
        clear_bulge: f64 = 0.3,
        /// Open pieces may each face their own way, so normals have a sign only if one has this share of the area.
        main_piece: f64 = 0.9,
        /// A cloud of fewer points is no surface.
        fewest_points: usize = if D == 2 { 12 } else { 50 },
    }
}

/// What is known about the side that a surface's normals are on.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Facing {
    /// Each may be on either.
    Unknown,
    /// All are on one side.
    Consistent,
    Outward,
}

/// A surface or a curve, as points with normals. It may be open, branching or in many pieces.
pub struct OrientedSamples<const D: usize> {
    /// From the frame that the samples are in, where they are centred, on their principal axes and of radius one.
    pub(super) frame: Pose<D>,
    /// The standard deviation along each axis.
    pub(super) spread: Vector<D>,
    /// Any first few are spread evenly.
    pub(super) samples: Vec<Sample<D>>,
    pub(super) facing: Facing,
    pub(super) coarse: SampleIndex,
    pub(super) fine: SampleIndex,
}

impl<const D: usize> OrientedSamples<D> {
    /// Samples the cells of `shape`, or if it has none takes its points as a cloud and estimates their normals.
    ///
    /// Its points must be finite, its seams welded and each piece wound one way, as
    /// [`repair_mesh`](crate::geometry::repair_mesh) leaves them.
    ///
    /// # Errors
    /// If the cells have no area, or the cloud has too few points.
    #[inline(never)]
    pub fn new(shape: &Boundary<D>) -> Result<Self> {
        let parameters = SampleParameters::<D>::default();
        let too_few = || {
            let least = parameters.fewest_points;
            Error::invalid(format!("a cloud needs at least {least} distinct points to stand for a shape"))
        };
        // Sampling in the shape's own frame makes the samples the same in any pose.
        let first = match shape.is_bare() {
            true if shape.points.len() >= parameters.fewest_points && radius(&shape.points) > 0.0 => {
                principal_frame(&shape.points).0
            }
            true => return Err(too_few()),
            false if shape.area() > 0.0 => Moments::of(shape).frame(),
            false => return Err(Error::invalid("its cells have no extent")),
        };
        let shape = shape.transformed(&first.inverse());
        let (mut samples, rim, mut facing) = if shape.is_bare() {
            let (samples, rim) = sample_cloud(&shape.points, parameters.count);
            (samples, rim, Facing::Unknown)
        } else {
            let rim = rim_points(&shape);
            let least = parameters.main_piece * shape.area();
            let is_consistent = rim.is_empty() || shape.pieces().iter().any(|piece| piece.area() > least);
            let facing = if is_consistent { Facing::Consistent } else { Facing::Unknown };
            (sample_cells(shape, parameters.count), rim, facing)
        };
        if samples.len() < parameters.fewest_points {
            return Err(too_few());
        }
        if !rim.is_empty() {
            let index = PointIndex::new(&rim);
            samples
                .iter_mut()
                .for_each(|sample| sample.to_rim = rim[index.nearest(&sample.point)] - sample.point);
        }

        // A cloud's later samples crowd where it is dense.
        let even = if facing == Facing::Unknown { parameters.coarse_count } else { parameters.count };
        let (frame, spread) = principal_frame(&Vec::from_iter(samples.iter().take(even).map(|s| s.point)));
        let (inverse, scale) = (frame.inverse(), frame.scale());
        samples.iter_mut().for_each(|sample| *sample = sample.moved(&inverse, scale));
        let bulge = samples.iter().map(|s| s.normal.dot(&s.point)).sum::<f64>() / samples.len() as f64;
        if facing == Facing::Consistent && (rim.is_empty() || bulge.abs() > parameters.clear_bulge) {
            facing = Facing::Outward;
        }
        Ok(Self {
            frame: frame.then(&first),
            spread,
            coarse: SampleIndex::new(
                first_of(&samples, parameters.coarse_count),
                parameters.coarse_normal_weight,
            ),
            fine: SampleIndex::new(&samples, parameters.normal_weight),
            samples,
            facing,
        })
    }

    /// The root mean square distance of the surface from its centre.
    pub fn radius(&self) -> f64 {
        self.frame.scale()
    }
}

/// The first `count` samples, or all.
pub(super) fn first_of<const D: usize>(samples: &[Sample<D>], count: usize) -> &[Sample<D>] {
    &samples[..count.min(samples.len())]
}

/// Samples with the normals on the side that the surface bulges to, which for a closed one is the outside.
fn sample_cells<const D: usize>(shape: Boundary<D>, count: usize) -> Vec<Sample<D>> {
    let side = shape.cone_from(&Vector::zeros()).signum();
    let places = Bvh::single_precision(shape).samples(count);
    // Consecutive places are neighbours, so in bit-reversed order any first few are spread evenly.
    let order = (0..count).map(|at| at.reverse_bits() >> (usize::BITS - count.ilog2()));
    let sample = |at| {
        places.get(at).map(|place: &SurfacePoint<D>| Sample {
            point: place.point,
            normal: place.normal * side,
            to_rim: Vector::zeros(),
        })
    };
    order.filter_map(sample).collect()
}

/// Points along the rims of a shape whose radius is about one.
fn rim_points<const D: usize>(shape: &Boundary<D>) -> Vec<Vector<D>> {
    /// The distance between the points.
    const SPACING: f64 = 0.01;
    /// The most on one edge.
    const MOST: f64 = 100.0;
    let along = |edge: [u32; 2]| {
        let [from, to] = edge.map(|vertex| shape.points[vertex as usize]);
        let count = ((to - from).norm() / SPACING).ceil().clamp(1.0, MOST);
        (0..count as usize).map(move |k| from.lerp(&to, (k as f64 + 0.5) / count))
    };
    shape.rim_edges().into_iter().flat_map(along).collect()
}

/// The pose from the frame in which the bulk of `points` is centred, on its principal axes and of radius one, and
/// the standard deviation along each axis there.
fn principal_frame<const D: usize>(points: &[Vector<D>]) -> (Pose<D>, Vector<D>) {
    let (far, mut bulk) = (SampleParameters::<D>::default().far, points.to_vec());
    loop {
        let (centre, reach) = (centroid(&bulk), far * radius(&bulk));
        let near: Vec<_> = bulk.iter().copied().filter(|point| (point - centre).norm() <= reach).collect();
        if near.len() == bulk.len() || near.iter().all(|point| *point == near[0]) {
            break;
        }
        bulk = near;
    }
    let (centre, (variances, mut axes)) = (centroid(&bulk), symmetric_eigen(&covariance(&bulk, &bulk)));
    // Each axis points to the longer tail, so that the frame turns with the shape.
    for mut axis in axes.column_iter_mut() {
        axis *= bulk.iter().map(|point| (point - centre).dot(&axis).powi(3)).sum::<f64>().signum();
    }
    let hand = determinant(&axes).signum();
    axes.column_mut(D - 1).scale_mut(hand);
    let spread = variances.map(|variance| (variance.max(0.0) / variances.sum()).sqrt());
    (Pose { linear: axes * radius(&bulk), shift: centre }, spread)
}
