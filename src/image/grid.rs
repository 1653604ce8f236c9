use crate::geometry::{Pose, Vector};

/// A lattice of voxel centres in the world. The first axis varies fastest in memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid<const D: usize> {
    /// The number of voxels along each axis.
    pub size: [usize; D],
    /// Takes a voxel's index to the world position of its centre.
    pub to_world: Pose<D>,
}

impl<const D: usize> Grid<D> {
    /// An upright grid of cubic voxels, centred on a box, with at least `margin` voxels beyond it.
    pub fn around([low, high]: [Vector<D>; 2], spacing: f64, margin: usize) -> Self {
        let size = std::array::from_fn(|k| ((high[k] - low[k]) / spacing).ceil() as usize + 1 + 2 * margin);
        let middle = Vector::from_fn(|k, _| 0.5 * (size[k] - 1) as f64);
        Self { size, to_world: Pose::through(Pose::scaling(spacing).linear, &middle, &(0.5 * (low + high))) }
    }

    /// The voxels around a `place`, given as an index, with their weights in a linear interpolation. There are none outside the grid.
    #[inline]
    pub(crate) fn corners(&self, place: &Vector<D>) -> impl Iterator<Item = (usize, f32)> + Clone + use<D> {
        let is_within = (0..D).all(|k| place[k] >= 0.0 && place[k] < self.size[k] as f64 - 1.0);
        let (lower, strides) = (<[f64; D]>::from(*place).map(|at| at as u32 as usize), self.strides());
        let fractions: [f32; D] = std::array::from_fn(|k| (place[k] - lower[k] as f64) as f32);
        (0..usize::from(is_within) << D).map(move |corner| {
            (0..D).fold((0, 1.0), |(voxel, weight), k| {
                let side = corner >> k & 1;
                (
                    voxel + (lower[k] + side) * strides[k],
                    weight * if side == 1 { fractions[k] } else { 1.0 - fractions[k] },
                )
            })
        })
    }

    /// A grid with the same axes, centre and extent, whose voxels are `spacing` apart.
    pub(crate) fn lattice(&self, spacing: f64) -> Self {
        let strides = self.spacing().map(|own| spacing / own);
        let size: [usize; D] = std::array::from_fn(|k| (self.size[k] as f64 / strides[k]).ceil() as usize);
        let middle = size.map(|length| 0.5 * (length as f64 - 1.0)).into();
        let linear = self.to_world.linear * crate::geometry::Matrix::from_diagonal(&strides);
        Self { size, to_world: Pose::through(linear, &middle, &self.centre()) }
    }

    /// The number of voxels.
    pub fn count(&self) -> usize {
        self.size.iter().product()
    }

    /// The world position of the middle.
    pub fn centre(&self) -> Vector<D> {
        self.to_world.apply(&self.size.map(|length| 0.5 * (length as f64 - 1.0)).into())
    }

    /// The distance between voxel centres along each axis.
    pub fn spacing(&self) -> Vector<D> {
        Vector::from_fn(|k, _| self.to_world.linear.column(k).norm())
    }

    /// The step in memory along each axis.
    #[inline(always)]
    pub fn strides(&self) -> [usize; D] {
        std::array::from_fn(|k| self.size[..k].iter().product())
    }

    /// The index of the voxel at `offset` in memory.
    #[inline(always)]
    pub fn index(&self, mut offset: usize) -> [usize; D] {
        self.size.map(|length| {
            let along = offset % length;
            offset /= length;
            along
        })
    }

    /// The world position of the voxel at `offset` in memory.
    pub fn position(&self, offset: usize) -> Vector<D> {
        self.to_world.apply(&self.index(offset).map(|i| i as f64).into())
    }
}

/// A value for each voxel of a grid.
#[derive(Clone, Debug, PartialEq)]
pub struct Image<T, const D: usize> {
    /// Where the voxels are.
    pub grid: Grid<D>,
    /// The values, first axis fastest.
    pub values: Vec<T>,
}

impl<T, const D: usize> Image<T, D> {
    /// Samples a function of world position.
    pub fn from_fn(grid: Grid<D>, value: impl Fn(&Vector<D>) -> T) -> Self {
        Self { grid, values: (0..grid.count()).map(|offset| value(&grid.position(offset))).collect() }
    }

    /// The image moved by `pose`. No value changes.
    pub fn transformed(mut self, pose: &Pose<D>) -> Self {
        self.grid.to_world = self.grid.to_world.then(pose);
        self
    }

    /// Another image on the same grid.
    pub fn map<U>(&self, convert: impl Fn(&T) -> U) -> Image<U, D> {
        Image { grid: self.grid, values: self.values.iter().map(convert).collect() }
    }
}
