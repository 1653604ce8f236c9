//! Where a file's voxels lie, and how much of that the file itself says.

use super::units::STEPS;
use crate::geometry::{Matrix, Pose, Vector, resize, resize_matrix};
use crate::image::Grid;
use crate::{Error, Result};

/// How much is known about a grid. Of two with the same voxels, the lesser takes the other's place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Known {
    /// A picture.
    Nothing,
    /// A picture with a pixel size.
    Spacing,
    /// A scan with its place in the world.
    Place,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Canvas {
    /// A 2D image has one voxel along some axis.
    pub grid: Grid<3>,
    /// How many axes the file states: a slice may have three.
    pub axes: usize,
    pub known: Known,
    /// Whether the file declares its unit, which was then converted to millimetres.
    pub in_millimetres: bool,
    /// Whether the file says which way its axes run in the body.
    pub is_oriented: bool,
}

/// Between RAS and LPS, either way.
pub(crate) fn half_turn() -> Pose<3> {
    Pose { linear: Matrix::from_diagonal(&[-1.0, -1.0, 1.0].into()), ..Pose::identity() }
}

/// `pose`, if it can be undone. A slice need not say where its third axis points.
pub(crate) fn invertible(mut pose: Pose<3>, size: [usize; 3]) -> Option<Pose<3>> {
    let is_sound = |pose: &Pose<3>| {
        let lengths = pose.linear.column_iter().map(|column| column.norm());
        lengths.clone().all(|length| STEPS.contains(&length))
            && pose.determinant().abs() > 1e-6 * lengths.product::<f64>()
            && pose.shift.norm() < STEPS.end
    };
    if size[2] == 1 && !is_sound(&pose) {
        pose.linear.set_column(2, &pose.linear.column(0).cross(&pose.linear.column(1)).normalize());
    }
    is_sound(&pose).then_some(pose)
}

impl Canvas {
    pub fn picture(size: [usize; 3]) -> Self {
        let (grid, axes) = (Grid { size, to_world: Pose::identity() }, if size[2] == 1 { 2 } else { 3 });
        Self { grid, axes, known: Known::Nothing, in_millimetres: false, is_oriented: false }
    }

    /// A scan whose `to_world` is in a unit of so many millimetres, or in an undeclared one.
    pub fn scan(size: [usize; 3], axes: usize, to_world: Pose<3>, unit: Option<f64>) -> Result<Self> {
        let to_world =
            invertible(to_world.then(&Pose::scaling(unit.unwrap_or(1.0))), size).ok_or_else(|| {
                Error::invalid("its spacing and directions do not make a grid: they are not invertible")
            })?;
        Ok(Self {
            grid: Grid { size, to_world },
            axes,
            known: Known::Place,
            in_millimetres: unit.is_some(),
            is_oriented: true,
        })
    }

    /// The same picture with a pixel size.
    pub fn spaced(mut self, spacing: [f64; 3], in_millimetres: bool) -> Self {
        self.grid.to_world.linear = Matrix::from_diagonal(&spacing.into());
        Self { known: Known::Spacing, in_millimetres, ..self }
    }

    pub fn dimension(&self) -> usize {
        if self.grid.size.contains(&1) { 2 } else { 3 }
    }

    pub fn unit(&self) -> Option<&'static str> {
        if self.known == Known::Nothing { Some("pixels") } else { self.in_millimetres.then_some("mm") }
    }

    /// The number of voxels along each axis of its dimension.
    pub fn lengths(&self) -> Vec<usize> {
        if self.dimension() == 2 { self.view::<2>().size.to_vec() } else { self.grid.size.to_vec() }
    }

    /// Whether the two have as many voxels, whichever way a slice is stored.
    pub fn fits(&self, other: &Self) -> bool {
        self.lengths() == other.lengths()
    }

    /// The grid in 3D, or that of a slice in 2D. A slice keeps its true lengths and angles, along the two
    /// world axes that lie nearest to it.
    pub fn view<const D: usize>(&self) -> Grid<D> {
        let Grid { size, to_world: Pose { linear, shift } } = self.grid;
        let (mut axes, mut view) = ([0, 1, 2], Matrix::<3>::identity());
        if D == 2 {
            let thin = size.iter().rposition(|&length| length == 1).expect("only a slice has a grid in 2D");
            axes[thin..].rotate_left(1);
            let normal = linear.column(axes[0]).cross(&linear.column(axes[1])).normalize();
            let mut world = [Vector::<3>::x(), Vector::<3>::y(), Vector::<3>::z()];
            world[normal.iamax()..].rotate_left(1);
            let across = (world[0] - normal * normal.dot(&world[0])).normalize();
            let down = normal.cross(&across) * normal.cross(&across).dot(&world[1]).signum();
            view = Matrix::<3>::from_columns(&[across, down, normal]).transpose();
        }
        let linear = view * Matrix::<3>::from_fn(|i, j| linear[(i, axes[j])]);
        let to_world = Pose { linear: resize_matrix(&linear), shift: resize(&(view * shift)) };
        Grid { size: std::array::from_fn(|k| size[axes[k]]), to_world }
    }

    /// How many axes a file of it needs. A slice has two only if it lies in the plane z = 0.
    pub fn axes_to_write(&self) -> usize {
        let Grid { size, to_world: Pose { linear, shift } } = self.grid;
        let is_flat = size[2] == 1 && [linear[(2, 0)], linear[(2, 1)], shift.z] == [0.0; 3];
        if is_flat { self.axes } else { 3 }
    }
}
