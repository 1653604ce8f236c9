//! What the user marks on a volume, and the plane that it gives.

use serde::{Deserialize, Serialize};

use super::{Orientation, require_coordinates};
use crate::geometry::{Matrix, Vector, centroid, symmetric_eigen, unit};
use crate::image::Plane;
use crate::parameters::parameters;
use crate::{Error, Result};

const MOST_LINES: usize = 100;

parameters! {
    /// When marks are refused.
    struct MarkParameters {
        /// Lines that spread sideways by less than this share of their length leave the plane's tilt to chance.
        least_spread: f64 = 0.05,
        /// They must also spread by this many times their distance from the plane.
        spread_over_residual: f64 = 2.0,
        /// The shortest axis, as a share of the lines' reach from its start.
        shortest_axis: f64 = 0.01,
        /// A line within 15° of the axis does not tell the object's two sides apart.
        least_sine: f64 = 0.26,
    }
}

/// The marks that orient one volume, in its world.
///
/// Draw every line from the same side of the object to the other, and the axis from the same end to the
/// other, in every case. The order of the lines does not matter, nor which slices they are on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Marks {
    /// Where the reference plane crosses a few slices: each line's start and end.
    pub lines: Vec<[[f64; 3]; 2]>,
    /// The object's two ends. They are projected onto the reference plane, so they stay valid if the lines change.
    pub axis: Option<[[f64; 3]; 2]>,
}

/// The plane that fits the lines best.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Reference {
    /// Its origin is amid the lines, and x runs as they do. Its y runs as nearly as it can to the feet, the
    /// back or the left. It does not depend on the axis, so a view of it stays still while that is placed.
    pub plane: Plane,
    /// The root mean square distance of the lines' ends from it.
    pub residual: f64,
}

impl Marks {
    /// Accepts marks that may be unfinished.
    ///
    /// # Errors
    /// If there are over 100 lines, or a coordinate is not a sensible number.
    pub fn check(&self) -> Result<()> {
        if self.lines.len() > MOST_LINES {
            return Err(Error::invalid(format!("there can be at most {MOST_LINES} lines")));
        }
        require_coordinates(self.lines.iter().chain(&self.axis).flatten().flatten())
    }

    /// The least-squares plane through the lines' ends.
    ///
    /// # Errors
    /// If there are fewer than two lines, or they lie in one line.
    pub fn reference(&self) -> Result<Reference> {
        self.check()?;
        if self.lines.len() < 2 {
            return Err(Error::invalid("the reference plane needs lines on at least two slices"));
        }
        let ends: Vec<Vector<3>> = self.lines.iter().flatten().map(|&end| end.into()).collect();
        let middle = centroid(&ends);
        let scatter: Matrix<3> = ends.iter().map(|end| (end - middle) * (end - middle).transpose()).sum();
        let (variances, axes) = symmetric_eigen(&(scatter / ends.len() as f64));
        let [length, spread, residual] = [0, 1, 2].map(|k| variances[k].max(0.0).sqrt());
        let MarkParameters { least_spread, spread_over_residual, .. } = Default::default();
        if spread <= least_spread * length {
            return Err(Error::invalid(
                "the lines lie nearly in one line, which fixes no plane; draw them on slices further apart",
            ));
        }
        if spread < spread_over_residual * residual {
            return Err(Error::invalid("the lines lie in no one plane; draw each through the same features"));
        }
        let normal = axes.column(2).into_owned();
        let along: Vector<3> = self.directions().sum();
        let x = (along - normal * normal.dot(&along)).try_normalize(1e-3).unwrap_or(axes.column(0).into());
        let y = normal.cross(&x);
        let down = [y.x, y.y, -y.z][y.iamax()];
        Ok(Reference { plane: Plane::new(middle, x, y * down.signum()), residual })
    }

    /// The frame that the lines and the axis give the object.
    ///
    /// # Errors
    /// If there is no [reference plane](Self::reference) or no axis, or the lines do not all cross the axis
    /// the same way.
    pub fn orientation(&self) -> Result<Orientation> {
        let MarkParameters { shortest_axis, least_sine, .. } = Default::default();
        let plane = self.reference()?.plane;
        let axis = self.axis.ok_or_else(|| Error::invalid("the axis is not marked yet"))?;
        let ends = axis.map(|end| plane.to_world(plane.to_plane(&end.into())));
        let offsets = || self.lines.iter().flatten().map(|&end| Vector::from(end) - ends[0]);
        if (ends[1] - ends[0]).norm()
            <= shortest_axis * offsets().map(|offset| offset.norm()).fold(0.0, f64::max)
        {
            return Err(Error::invalid("the two ends of the axis are in one place"));
        }
        let across = plane.normal().cross(&unit(ends[1] - ends[0]));
        let sines: Vec<f64> = self.directions().map(|direction| direction.dot(&across)).collect();
        let side = sines.iter().sum::<f64>().signum();
        if let Some(odd) = sines.iter().position(|sine| sine * side < -least_sine) {
            return Err(Error::invalid(format!(
                "line {} runs against the others; draw every line from the same side of the object to the other",
                odd + 1
            )));
        }
        if sines.iter().all(|sine| sine * side < least_sine) {
            return Err(Error::invalid(
                "the lines run along the axis, so they do not tell the object's sides apart; draw them on \
                 slices that the axis passes through",
            ));
        }
        let width = offsets().map(|offset| offset.dot(&across).abs()).fold(0.0, f64::max);
        Ok(Orientation::new(ends, across * side, width))
    }

    fn directions(&self) -> impl Iterator<Item = Vector<3>> {
        self.lines.iter().map(|&[from, to]| unit(Vector::from(to) - Vector::from(from)))
    }
}
