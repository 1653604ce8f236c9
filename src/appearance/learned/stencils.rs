//! The patterns in which the image is read about a site, in steps.

use std::f64::consts::TAU;

use crate::geometry::{Vector, resize};
use crate::image::Stencil;
use crate::parameters::parameters;

parameters! {
    /// Lengths are in steps. The stencils are stored in a model, but `reach` and `ball_step` also apply to old ones.
    pub(super) struct StencilParameters<const D: usize> {
        /// No sample lies further from its site.
        reach: f64 = 12.0,
        /// The samples along the normal.
        line_samples: usize = 16,
        /// How far they reach on each side.
        line_depth: f64 = 7.0,
        /// The argument of the sinh that makes them densest at the boundary.
        concentration: f64 = 1.6,
        /// The depth of the cones, as a share of the line's.
        cone_depth: f64 = 0.8,
        /// Their radii at the boundary.
        cone_radii: [f64; 2] = [1.0, 2.1],
        /// The share by which those grow with each step of depth.
        cone_widening: f64 = 0.12,
        /// In 2D, the multiples of the radius at which samples lie in turn.
        cone_sides: [f64; 4] = [1.2, 1.4, -1.2, -1.4],
        /// The radius of the ball.
        ball_radius: f64 = if D == 2 { 12.0 } else { 8.0 },
        /// The spacing of the smoother image that the ball reads.
        ball_step: f64 = 2.5,
    }
}

/// The golden ratio less one. Multiples of this share of a turn spread evenly round a circle.
const GOLDEN: f64 = 0.618_033_988_749_895;

/// From -1..1 to a depth along the normal. Samples are densest at the boundary.
fn depth<const D: usize>(share: f64) -> f64 {
    let StencilParameters::<D> { line_depth, concentration, .. } = Default::default();
    line_depth * (concentration * share).sinh() / concentration.sinh()
}

/// The index and the middle of each of `count` equal parts of -1..1.
fn spaced(count: usize) -> impl Iterator<Item = (f64, f64)> {
    (0..count).map(move |i| (i as f64, (2 * i + 1) as f64 / count as f64 - 1.0))
}

/// In a site's frame: a line along the normal, and `around` more samples in two cones that widen away from
/// the boundary.
pub(super) fn cones<const D: usize>(around: usize) -> Stencil<D> {
    let p = StencilParameters::<D>::default();
    let line = spaced(p.line_samples).map(|(_, share)| Vector::<3>::x() * depth::<D>(share));
    let cones = spaced(around).map(|(i, share)| {
        let (depth, angle) = (p.cone_depth * depth::<D>(share), TAU * GOLDEN * i);
        let width = p.cone_radii[i as usize % 2] * (1.0 + p.cone_widening * depth.abs());
        let across = if D == 2 { [p.cone_sides[i as usize % 4], 0.0] } else { [angle.cos(), angle.sin()] };
        Vector::<3>::new(depth, width * across[0], width * across[1])
    });
    Stencil::new(&line.chain(cones).map(|offset| resize(&offset)).collect::<Vec<_>>())
}

/// Along the model's axes: `count` samples that fill a ball.
pub(super) fn ball<const D: usize>(count: usize) -> Stencil<D> {
    let offset = |(i, share): (f64, f64)| {
        let radius = StencilParameters::<D>::default().ball_radius * (0.5 + 0.5 * share).powf(0.5);
        let height = if D == 2 { 0.0 } else { 2.0 * (i * std::f64::consts::SQRT_2).fract() - 1.0 };
        let ((sin, cos), flat) = ((TAU * GOLDEN * i).sin_cos(), (1.0 - height * height).sqrt());
        resize(&(Vector::<3>::new(flat * cos, flat * sin, height) * radius))
    };
    Stencil::new(&spaced(count).map(offset).collect::<Vec<_>>())
}
