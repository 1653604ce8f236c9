//! Images as ndarray arrays, and from them. An array is indexed as its grid is: `[x, y]` or `[x, y, z]`.

use ndarray::{ArrayRef, ArrayView, ArrayViewMut, Dim, Dimension, IntoDimension, ShapeBuilder};

use super::{Grid, Image};
use crate::geometry::Pose;

const MISMATCH: &str = "an image has a value for each voxel of its grid";

impl<T, const D: usize> Image<T, D>
where
    Dim<[usize; D]>: Dimension,
    [usize; D]: IntoDimension<Dim = Dim<[usize; D]>>,
{
    /// A copy of an array in any memory order. `to_world` takes an index of the array to the world position of
    /// that voxel's centre. For an array that is indexed `[z, y, x]`, pass its transpose.
    ///
    /// ```
    /// use shapefit::geometry::Pose;
    /// use shapefit::image::Image;
    /// use shapefit::ndarray::array;
    ///
    /// let values = array![[1u8, 2, 3], [4, 5, 6]];
    /// let mut image = Image::from_array(&values, Pose::scaling(0.5));
    /// assert_eq!(image.grid.size, [2, 3]);
    /// assert_eq!(image.view(), values);
    /// image.view_mut()[[1, 0]] = 9;
    /// assert_eq!(image.values, [1, 9, 2, 5, 3, 6]);
    /// ```
    pub fn from_array(array: &ArrayRef<T, Dim<[usize; D]>>, to_world: Pose<D>) -> Self
    where
        T: Clone,
    {
        let grid = Grid { size: std::array::from_fn(|axis| array.shape()[axis]), to_world };
        Self { grid, values: array.t().iter().cloned().collect() }
    }

    /// The values as an array, with no copy.
    ///
    /// # Panics
    /// If there are fewer values than the grid has voxels.
    pub fn view(&self) -> ArrayView<'_, T, Dim<[usize; D]>> {
        ArrayView::from_shape(self.grid.size.f(), &self.values).expect(MISMATCH)
    }

    /// The same, to write to.
    ///
    /// # Panics
    /// As for [`view`](Self::view).
    pub fn view_mut(&mut self) -> ArrayViewMut<'_, T, Dim<[usize; D]>> {
        ArrayViewMut::from_shape(self.grid.size.f(), &mut self.values).expect(MISMATCH)
    }
}
