//! The start of a search that has no detector.

use crate::extremes::expected_range;
use crate::geometry::{Pose, Vector, centroid, mean_linear};
use crate::image::Grid;
use crate::parameters::parameters;

parameters! {
    struct PlacementParameters {
        /// In the regression of size on the image's width. It holds the slope at zero unless the widths
        /// really differ.
        ridge: f64 = 0.05,
    }
}

/// Where a shape tends to lie in an image.
#[derive(Clone, Copy)]
pub(crate) struct Placement<const D: usize> {
    /// The mean training pose, in a world whose origin is the image's centre.
    pub pose: Pose<D>,
    /// The logarithm of the training images' width: the least that is expected, the mean, and the greatest.
    pub widths: [f64; 3],
    /// The shape's size is in proportion to this power of the image's width. Ultrasound is zoomed to fit its
    /// object, so there it is near one.
    pub zoom: f64,
}

fn log_width<const D: usize>(grid: &Grid<D>) -> f64 {
    grid.to_world.scale().ln() + (grid.count() as f64).ln() / D as f64
}

impl<const D: usize> Placement<D> {
    /// From each case's pose and image. `middle` is the centre of the model.
    pub fn learn(poses: &[Pose<D>], grids: &[Grid<D>], middle: &Vector<D>) -> Self {
        let offsets: Vec<_> =
            poses.iter().zip(grids).map(|(pose, grid)| pose.apply(middle) - grid.centre()).collect();
        let pairs: Vec<Vector<2>> =
            poses.iter().zip(grids).map(|(pose, grid)| [log_width(grid), pose.scale().ln()].into()).collect();
        let mean = centroid(&pairs);
        let moments: Vector<2> = pairs.iter().map(|pair| (pair - mean) * (pair.x - mean.x)).sum();
        let [least, greatest] = expected_range(&pairs.iter().map(|pair| pair.x).collect::<Vec<_>>());
        Self {
            pose: Pose::through(mean_linear(poses.iter()), middle, &centroid(&offsets)),
            widths: [least, mean.x, greatest],
            zoom: (moments.y / (moments.x + PlacementParameters::default().ridge)).clamp(0.0, 1.0),
        }
    }

    /// The likeliest pose in an image. Its width is first clamped to the range of those in training.
    pub fn within(&self, grid: &Grid<D>) -> Pose<D> {
        let [least, mean, greatest] = self.widths;
        let factor = (self.zoom * (log_width(grid).max(least).min(greatest) - mean)).exp();
        self.pose.then(&Pose { shift: grid.centre(), ..Pose::scaling(factor) })
    }
}
