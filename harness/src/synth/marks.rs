//! Where a faultless user would click on a kidney.

use shapefit::geometry::Vector;
use shapefit::image::Plane;
use shapefit::landmarking::{Marks, Outline};

use super::Kidney;
use super::slices::last_where;

/// Where the lines cross the long axis, on which the poles are at -1 and 1.
const LINES: [f64; 3] = [-0.5, 0.0, 0.5];

impl Kidney {
    /// The axis from the lower pole to the upper, and three lines from the outer edge to the hilum's side.
    ///
    /// The lines lie on slices across one world axis: the one nearest to the kidney's own.
    pub fn marks(&self) -> Marks {
        let field = self.field();
        let poles =
            [-1.0, 1.0].map(|end| self.axis(end * last_where(2.0, |t| field(&self.axis(end * t)) < 0.0)));
        let (along, side) = (poles[1] - poles[0], self.pose.linear.column(0).into_owned());
        let normal = along.cross(&side).normalize();
        let across = normal.cross(&Vector::<3>::ith(along.iamax(), 1.0)).normalize();
        let across = across * across.dot(&normal.cross(&along)).signum();
        let line = |at: f64| {
            let middle = self.axis(at) - normal * normal.dot(&(self.axis(at) - poles[0]));
            [-across, across].map(|direction| self.exit(&middle, &direction).into())
        };
        Marks { lines: LINES.map(line).into(), axis: Some(poles.map(Into::into)) }
    }

    /// The outline on a slice across the kidney, as a fine polygon. [`Outline::redistributed`] makes clicks of it.
    pub fn outline_on(&self, plane: &Plane) -> Outline {
        let height = |t: f64| plane.height(&self.axis(t - 1.0));
        let centre = self.axis(last_where(2.0, |t| height(t) * height(0.0) > 0.0) - 1.0);
        let hits = self.section(&centre, [plane.x, plane.y].map(Vector::from));
        Outline::new(hits[1..].iter().map(|hit| plane.to_plane(hit)))
    }
}
