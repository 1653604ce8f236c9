//! Where the object lay in the training images: the start of a search that has no detector, and a prior for one that has.

use crate::extremes::expected_range;
use crate::geometry::{Moments, Pose, Vector, centroid, mean_linear};
use crate::image::Grid;
use crate::parameters::parameters;

parameters! {
    struct PlacementParameters {
        /// In the regression of size on the image's width. It holds the slope at zero unless the widths
        /// really differ.
        ridge: f64 = 0.05,
        /// Added to the standard deviation of the centre along each axis, in radii. A few cases may agree by chance.
        least_deviation: f64 = 0.04,
        /// The degrees of freedom of the Student distribution that the centre has.
        freedom: f64 = 8.0,
        /// No place costs more than this, so that an object which has been moved is still found.
        largest_cost: f64 = 5.5,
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
    /// The standard deviation of the object's centre along each axis, in radii. A model file of version 1 has none.
    pub deviations: Option<Vector<D>>,
}

fn log_width<const D: usize>(grid: &Grid<D>) -> f64 {
    grid.to_world.scale().ln() + (grid.count() as f64).ln() / D as f64
}

impl<const D: usize> Placement<D> {
    /// From each case's pose and image. `middle` is the centroid of the mean shape's points, which has these `moments`.
    pub fn learn(poses: &[Pose<D>], grids: &[Grid<D>], middle: &Vector<D>, moments: &Moments<D>) -> Self {
        let offsets: Vec<_> =
            poses.iter().zip(grids).map(|(pose, grid)| pose.apply(middle) - grid.centre()).collect();
        let pairs: Vec<Vector<2>> =
            poses.iter().zip(grids).map(|(pose, grid)| [log_width(grid), pose.scale().ln()].into()).collect();
        let mean = centroid(&pairs);
        let products: Vector<2> = pairs.iter().map(|pair| (pair - mean) * (pair.x - mean.x)).sum();
        let [least, greatest] = expected_range(&pairs.iter().map(|pair| pair.x).collect::<Vec<_>>());
        let placement = Self {
            pose: Pose::through(mean_linear(poses.iter()), middle, &centroid(&offsets)),
            widths: [least, mean.x, greatest],
            zoom: (products.y / (products.x + PlacementParameters::default().ridge)).clamp(0.0, 1.0),
            deviations: None,
        };
        let square = |(pose, grid): (&Pose<D>, &Grid<D>)| {
            let usual = placement.within(grid);
            ((pose.apply(&moments.centre) - usual.apply(&moments.centre)) / (moments.radius * usual.scale()))
                .map(|gap| gap * gap)
        };
        let count = poses.len() as f64;
        let variances = poses.iter().zip(grids).map(square).sum::<Vector<D>>()
            * ((count + 1.0) / (count * (count - 1.0)));
        Self { deviations: Some(variances.map(f64::sqrt)), ..placement }
    }

    /// The cost of each place in an image as the centre of a shape with these `moments`. It is flat as far as the cases
    /// disagree, or the image has another width than theirs.
    pub fn prior(&self, grid: &Grid<D>, moments: &Moments<D>) -> impl Fn(&Vector<D>) -> f64 + use<D> {
        let (p, usual, [least, _, greatest]) =
            (PlacementParameters::default(), self.within(grid), self.widths);
        let (centre, radius) = (usual.apply(&moments.centre), moments.radius * usual.scale());
        let padding = log_width(grid).exp() - log_width(grid).max(least).min(greatest).exp();
        let deviations = self
            .deviations
            .map(|own| own.map(|own| (own.hypot(p.least_deviation) * radius).hypot(0.5 * padding)));
        move |place| {
            let square = deviations.map_or(0.0, |own| (place - centre).component_div(&own).norm_squared());
            (0.5 * (p.freedom + D as f64) * (square / p.freedom).ln_1p()).min(p.largest_cost)
        }
    }

    /// The likeliest pose in an image. Its width is first clamped to the range of those in training.
    pub fn within(&self, grid: &Grid<D>) -> Pose<D> {
        let [least, mean, greatest] = self.widths;
        let factor = (self.zoom * (log_width(grid).max(least).min(greatest) - mean)).exp();
        self.pose.then(&Pose { shift: grid.centre(), ..Pose::scaling(factor) })
    }
}
