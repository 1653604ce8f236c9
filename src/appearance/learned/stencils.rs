//! The patterns in which the image is read about a site, in steps.

use std::f64::consts::TAU;

use crate::geometry::{Vector, resize};
use crate::image::Stencil;

/// How many steps from its site a sample may lie.
pub(super) const REACH: f64 = 12.0;
/// How much coarser the image is that the wide pattern reads.
pub(super) const WIDE_STEP: f64 = 2.5;
const GOLDEN: f64 = 0.618_033_988_749_895;

/// From -1..1 to a depth along the normal. Samples are densest at the boundary.
fn depth(share: f64) -> f64 {
    7.0 * (1.6 * share).sinh() / 1.6f64.sinh()
}

fn shares(count: usize) -> impl Iterator<Item = (f64, f64)> {
    (0..count).map(move |i| (i as f64, (2 * i + 1) as f64 / count as f64 - 1.0))
}

/// In a site's frame: a line along the normal, and `around` more samples in two cones that widen away from the boundary.
pub(super) fn cones<const D: usize>(around: usize) -> Stencil<D> {
    let line = shares(16).map(|(_, share)| Vector::<3>::x() * depth(share));
    let cones = shares(around).map(|(i, share)| {
        let (depth, angle) = (0.8 * depth(share), TAU * GOLDEN * i);
        let width = [1.0, 2.1][i as usize % 2] * (1.0 + 0.12 * depth.abs());
        let across =
            if D == 2 { [[1.2, 1.4, -1.2, -1.4][i as usize % 4], 0.0] } else { [angle.cos(), angle.sin()] };
        Vector::<3>::new(depth, width * across[0], width * across[1])
    });
    Stencil::new(&line.chain(cones).map(|offset| resize(&offset)).collect::<Vec<_>>())
}

/// Along the model's axes: `count` samples that fill a ball.
pub(super) fn ball<const D: usize>(count: usize) -> Stencil<D> {
    let offset = |(i, share): (f64, f64)| {
        let radius = if D == 2 { REACH } else { 8.0 } * (0.5 + 0.5 * share).powf(0.5);
        let height = if D == 2 { 0.0 } else { 2.0 * (i * std::f64::consts::SQRT_2).fract() - 1.0 };
        let ((sin, cos), flat) = ((TAU * GOLDEN * i).sin_cos(), (1.0 - height * height).sqrt());
        resize(&(Vector::<3>::new(flat * cos, flat * sin, height) * radius))
    };
    Stencil::new(&shares(count).map(offset).collect::<Vec<_>>())
}
