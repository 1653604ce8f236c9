use super::Image;
use crate::geometry::Vector;

impl<const D: usize> Image<f32, D> {
    /// The linear interpolation at a continuous voxel index, and its gradient by that index. Beyond
    /// the grid, both are those of the nearest place on it. Each axis needs two voxels.
    #[inline]
    pub(crate) fn interpolate(&self, index: &Vector<D>) -> (f64, Vector<D>) {
        let strides = self.grid.strides();
        let (mut offset, mut fractions) = (0, [0.0; D]);
        for k in 0..D {
            let last = self.grid.size[k] as i32 - 1;
            let lower = (index[k] as i32).clamp(0, last - 1);
            fractions[k] = (index[k] - f64::from(lower)).clamp(0.0, 1.0) as f32;
            offset += lower as usize * strides[k];
        }
        // The gradient and then the value at each corner. Interpolating along each axis in turn halves the corners.
        let mut corners = [[0.0f32; 4]; 8];
        for (c, corner) in corners.iter_mut().enumerate().take(1 << D) {
            corner[D] = self.values[offset + (0..D).map(|k| (c >> k & 1) * strides[k]).sum::<usize>()];
        }
        for k in (0..D).rev() {
            for c in 0..1 << k {
                let (low, high) = (corners[c], corners[c + (1 << k)]);
                corners[c] = std::array::from_fn(|i| low[i] + (high[i] - low[i]) * fractions[k]);
                corners[c][k] = high[D] - low[D];
            }
        }
        (corners[0][D].into(), Vector::from_fn(|k, _| corners[0][k].into()))
    }
}
