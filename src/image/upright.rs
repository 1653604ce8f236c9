//! An image's own slices, turned as a radiologist reads them.

use super::{Grid, Plane};
use crate::geometry::{Matrix, Pose, Vector, resize, resize_matrix, unit};
use crate::parameters::parameters;

parameters! {
    struct DisplayParameters {
        /// A slice has at most this many pixels a side.
        most_pixels: f64 = 4096.0,
        /// An axis with this cosine to a plane's normal runs across the plane, and has no say in its pixel size.
        across_cosine: f64 = 0.99,
        /// A side is named if a direction has over this cosine with it.
        side_cosine: f64 = 0.25,
    }
}

/// An image's voxels along the three of its axes that run most nearly left, back and up.
///
/// A sheared scan is squared off, and keeps its axial slices. A picture is one axial slice.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Upright {
    /// Its axes are at right angles.
    pub grid: Grid<3>,
}

impl Upright {
    /// The upright version of any grid.
    pub fn of<const D: usize>(grid: &Grid<D>) -> Self {
        let mut linear: Matrix<3> = resize_matrix(&grid.to_world.linear);
        if D == 2 {
            linear.set_column(2, &(Vector::z() * grid.spacing().max()));
        }
        let direction = |k: usize| linear.column(k).normalize();
        let fit = |order: &[usize; 3]| (0..3).map(|k| direction(order[k])[k].abs()).sum::<f64>();
        let orders = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
        let order = orders.into_iter().min_by(|a, b| fit(b).total_cmp(&fit(a))).expect("there are orders");
        let [x, y] = [0, 1].map(|k| direction(order[k]) * direction(order[k])[k].signum());
        let y = unit(y - x * x.dot(&y));
        let axes = Matrix::from_columns(&[x, y, x.cross(&y)]);

        let along = axes.tr_mul(&linear).abs();
        let spacing = Vector::<3>::from_fn(|k, _| along[(k, order[k])]);
        let extent = along * Vector::from_fn(|k, _| *grid.size.get(k).unwrap_or(&1) as f64);
        let size: [usize; 3] = std::array::from_fn(|k| (extent[k] / spacing[k]).round() as usize);
        let middle = size.map(|length| 0.5 * (length as f64 - 1.0)).into();
        let to_world =
            Pose::through(axes * Matrix::from_diagonal(&spacing), &middle, &resize(&grid.centre()));
        Self { grid: Grid { size, to_world } }
    }

    /// The sagittal (0), coronal (1) or axial (2) slice at `index`, if there is one.
    ///
    /// With its y down the screen, the head or the front is up, and the patient's left or back is on the right.
    pub fn plane(&self, axis: usize, index: usize) -> Option<Plane> {
        let Grid { size, to_world } = self.grid;
        let [left, back, up] = [0, 1, 2].map(|k| to_world.linear.column(k).normalize());
        let (x, y) = *[(back, -up), (left, -up), (left, back)].get(axis)?;
        (index < size[axis]).then(|| Plane::new(to_world.apply(&Vector::ith(axis, index as f64)), x, y))
    }

    /// Square pixels on any plane that cover the image, as fine as its voxels are along the plane.
    pub fn pixels(&self, plane: &Plane) -> Grid<2> {
        let DisplayParameters { most_pixels, across_cosine, .. } = Default::default();
        let ([low, high], normal) = (plane.bounds(&self.grid), plane.normal());
        let along = self
            .grid
            .to_world
            .linear
            .column_iter()
            .filter(|step| step.normalize().dot(&normal).abs() < across_cosine);
        let pixel =
            along.map(|step| step.norm()).fold(f64::MAX, f64::min).max((high - low).max() / most_pixels);
        let size = [0, 1].map(|k| (((high[k] - low[k]) / pixel).round() as usize).max(1));
        let middle = size.map(|length| 0.5 * (length as f64 - 1.0)).into();
        Grid { size, to_world: Pose::through(Pose::scaling(pixel).linear, &middle, &(0.5 * (low + high))) }
    }
}

/// The patient's sides that a direction in the world points to, the main one first: `L`, or `AS` if oblique.
pub fn side_label(direction: &Vector<3>) -> String {
    let (direction, mut axes) = (unit(*direction), [0, 1, 2]);
    axes.sort_by(|&a, &b| direction[b].abs().total_cmp(&direction[a].abs()));
    let letter = |k: usize| [['R', 'L'], ['A', 'P'], ['I', 'S']][k][usize::from(direction[k] > 0.0)];
    axes.into_iter()
        .filter(|&k| direction[k].abs() > DisplayParameters::default().side_cosine)
        .map(letter)
        .collect()
}
