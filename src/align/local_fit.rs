//! Carrying single points by a warp, and then by a fit of just the surface around each.

use super::sample_index::Sample;
use super::samples::{Facing, OrientedSamples};
use super::{Deformable, SpaceWarp};
use crate::geometry::{Matrix, Pose, Vector, unit};
use crate::median::median;
use crate::parameters::parameters;

parameters! {
    /// Lengths are in radii.
    struct LocalFitParameters<const D: usize> {
        /// The radius of the patch around a point at the first step, and at the last.
        first_radius: f64 = 0.16,
        last_radius: f64 = 0.08,
        /// The steps.
        local_steps: usize = 3,
        /// The most samples in a patch.
        patch_samples: usize = 100,
        /// How much the warp holds the point in place, beside the patch's matches.
        local_stiffness: f64 = 0.03,
        /// How much a match resists sliding, as a share of its stiffness along the normal.
        local_sliding: f64 = 0.05,
    }
}

/// A point on a target.
#[derive(Clone, Copy, Debug)]
pub struct Carried<const D: usize> {
    /// Where it is.
    pub point: Vector<D>,
    /// How far the two surfaces around it still differ in position and normal, in the target's units.
    pub misfit: f64,
    /// Whether it lies past the target's rim, where only the rest of the shape tells its place.
    pub is_beyond: bool,
}

impl<const D: usize> Deformable<D> {
    /// Where `point` goes under a `warp` of this shape onto `target`. It is more exact than [`SpaceWarp::apply`],
    /// since the surface around the point is fitted by itself, but neighbouring points may cross. A point that is
    /// far from the surface just follows the warp.
    #[inline(never)]
    pub fn carry(&self, warp: &SpaceWarp<D>, target: &OrientedSamples<D>, point: &Vector<D>) -> Carried<D> {
        let LocalFitParameters::<D> {
            first_radius,
            last_radius,
            local_steps,
            patch_samples,
            local_stiffness,
            local_sliding,
        } = Default::default();
        let is_oriented = self.shape.facing != Facing::Unknown && target.facing != Facing::Unknown;
        let centre = warp.frames[0].apply(point);
        let tangent = linearised(warp, &centre, last_radius);
        let to_normal = tangent.inverse().linear.transpose() * warp.placement.side;
        let (mut shift, mut misfit, mut is_beyond) = (Vector::<D>::zeros(), 0.0, false);
        for radius in super::deformable::geometric(first_radius, last_radius, local_steps) {
            let near =
                self.shape.samples.iter().filter(|s| (s.point - centre).norm_squared() < radius * radius);
            let pair = |sample: &Sample<D>| {
                let moved = Sample {
                    point: tangent.apply(&sample.point) + shift,
                    normal: unit(to_normal * sample.normal),
                    ..*sample
                };
                let weight = (1.0 - (sample.point - centre).norm_squared() / (radius * radius)).powi(2);
                (weight, target.fine.pair(&target.samples, &moved, is_oriented))
            };
            let mut pairs: Vec<_> = near.take(patch_samples).map(pair).collect();
            if pairs.is_empty() {
                break;
            }
            let total: f64 = pairs.iter().map(|(weight, _)| weight).sum();
            misfit =
                (pairs.iter().map(|(weight, pair)| weight * pair.gap.powi(2)).sum::<f64>() / total).sqrt();
            let reach = (2.0 * median(pairs.iter().map(|(_, pair)| pair.gap))).max(f64::EPSILON);
            pairs.retain(|(_, pair)| !pair.is_beyond);
            is_beyond = pairs.iter().map(|(weight, _)| weight).sum::<f64>() < 0.1 * total;
            let (mut stiffness, mut force) =
                (Matrix::<D>::identity() * local_stiffness, -shift * local_stiffness);
            for (weight, pair) in pairs {
                let own = pair.stiffness(local_sliding, reach) * (weight / total);
                (stiffness, force) = (stiffness + own, force + own * pair.offset);
            }
            shift += stiffness.cholesky().map_or_else(Vector::zeros, |factor| factor.solve(&force));
        }
        Carried {
            point: warp.frames[1].apply(&(tangent.apply(&centre) + shift)),
            misfit: misfit * target.radius(),
            is_beyond,
        }
    }
}

/// The affine map that is like `warp` within `reach` of `centre`, between the shapes' own frames.
fn linearised<const D: usize>(warp: &SpaceWarp<D>, centre: &Vector<D>, reach: f64) -> Pose<D> {
    let mut linear = Matrix::<D>::identity();
    for mut column in linear.column_iter_mut() {
        let step = column.clone_owned() * reach;
        column.copy_from(
            &((warp.between_frames(&(centre + step)) - warp.between_frames(&(centre - step)))
                / (2.0 * reach)),
        );
    }
    Pose::through(linear, centre, &warp.between_frames(centre))
}
