//! Telling points that were only spaced evenly along an outline from those that mark places on it.
//!
//! Points that mark places move with them, so their spacing varies at least as much as the shape does. Even
//! points are tied to the outline by the first alone, which often is wherever the tracing happened to start.

use std::f64::consts::SQRT_2;

use crate::align::radius;
use crate::geometry::{Boundary, Vector};
use crate::median::median;

/// Points are even if they stray along the outline from even places by under this share of the shape's
/// variation. Even points rounded to pixels gave up to 0.17, and sets of real landmarks from 2.5.
const MOST_DRIFT: f64 = 0.2;
/// Or if their typical step differs from the others by under this share of it, since chords fall short at
/// corners. Twenty even points on mouse vertebrae gave 0.31, and sets of real landmarks from 1.1.
const MOST_STEP_DEVIATION: f64 = 0.35;
/// Along a chain of pixels, a step is its longer side plus one of these shares of its shorter side: as the count
/// of pixels, as the length with diagonal moves, and as the length without them.
const DIAGONAL_COSTS: [f64; 3] = [0.0, SQRT_2 - 1.0, 1.0];

/// The variation of shape, in radii, above which the spacing of an outline's points is too even to follow it.
/// Infinite for a surface.
pub(super) fn unevenness<const D: usize>(shape: &Boundary<D>) -> f64 {
    if D != 2 || shape.is_bare() {
        return f64::INFINITY;
    }
    let of_piece = |piece: &Boundary<D>| {
        let step = |cell: &[u32; D]| (piece.points[cell[1] as usize] - piece.points[cell[0] as usize]).abs();
        let by = |length: &dyn Fn(Vector<D>) -> f64| {
            of_steps(&Vec::from_iter(piece.cells.iter().map(step).map(length)), radius(&piece.points))
        };
        let on_pixels = DIAGONAL_COSTS.map(|cost| by(&|step| step.max() + cost * step.min()));
        on_pixels.into_iter().fold(by(&|step| step.norm()), f64::min)
    };
    shape.pieces().iter().map(of_piece).fold(0.0, f64::max)
}

fn of_steps(steps: &[f64], radius: f64) -> f64 {
    let count = steps.len() as f64;
    let (mean, usual) = (steps.iter().sum::<f64>() / count, median(steps.iter().copied()));
    let (mut offset, mut sum, mut squares) = (0.0, 0.0, 0.0);
    for step in steps {
        offset += step - mean;
        (sum, squares) = (sum + offset, squares + offset * offset);
    }
    let drift = (squares / count - (sum / count).powi(2)).max(0.0).sqrt() / radius;
    let deviation = median(steps.iter().map(|step| (step / usual - 1.0).abs()));
    (drift / MOST_DRIFT).min(deviation / MOST_STEP_DEVIATION)
}
