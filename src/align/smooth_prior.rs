//! Smooth deformations that stand for the variation that a few training cases have not shown.

use std::f64::consts::TAU;

use faer::Mat;

use super::{Warp, radius};
use crate::geometry::{Boundary, centroid};

/// A Gaussian process of smooth displacements of a shape, by its kernel.
#[derive(Clone, Copy)]
pub(crate) enum SmoothPrior {
    /// The Matérn kernel of registration's [`Warp`], alike along each axis. Its eigenvalues are raised to
    /// `exponent`, so under one the finer modes gain. A coordinate has `variance` on average.
    Matern { exponent: f64, variance: f64 },
    /// A periodic kernel along the normals of one closed outline with evenly spaced points. Its modes are the
    /// harmonics from the second, whose amplitude is in radii, to the `highest`. Amplitudes fall as the harmonic
    /// to the power `decay`.
    Periodic { amplitude: f64, highest: u32, decay: f64 },
}

impl SmoothPrior {
    /// The displacements over one standard deviation: a row for each mode, the widest first, and a column for each
    /// coordinate of `shape`. Its first `own` points are the boundary's, and any others are landmarks.
    pub fn basis<const D: usize>(self, shape: &Boundary<D>, own: usize) -> Mat<f64> {
        let (columns, radius) = (shape.points.len() * D, radius(&shape.points[..own]));
        match self {
            Self::Matern { exponent, variance } => {
                let weights: Vec<f64> =
                    (0..shape.points.len()).map(|at| f64::from(at < own) / own as f64).collect();
                let warp = Warp::over(&shape.points, &weights, &centroid(&shape.points[..own]), radius);
                let (fields, amplitude) = (warp.spectrum(exponent), variance.sqrt());
                Mat::from_fn(D * fields.ncols(), columns, |mode, column| match mode % D == column % D {
                    true => amplitude * fields[(column / D, mode / D)],
                    false => 0.0,
                })
            }
            Self::Periodic { amplitude, highest, decay } => {
                let normals = shape.normals();
                // Each harmonic comes in two phases, a quarter of a turn apart.
                let modes: Vec<[f64; 3]> = (2..=highest)
                    .map(f64::from)
                    .flat_map(|k| {
                        [0.0, 0.25].map(|phase| [k, phase, amplitude * radius * (2.0 / k).powf(decay)])
                    })
                    .collect();
                Mat::from_fn(modes.len(), columns, |mode, column| {
                    let (point, [harmonic, phase, height]) = (column / D, modes[mode]);
                    normals[point][column % D]
                        * (height * (TAU * (harmonic * point as f64 / own as f64 + phase)).cos())
                })
            }
        }
    }
}
