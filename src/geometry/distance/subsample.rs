//! Which cells of a fine mesh are measured for the mean.

use super::patch::Patch;
use crate::geometry::{Boundary, Bvh, GOLDEN, Hint, area_normal};
use crate::median::median;
use crate::parameters::parameters;

parameters! {
    struct SubsampleParameters {
        /// The fewest cells that are drawn. A mesh of under twice as many is measured whole.
        fewest: f64 = 4000.0,
        /// The standard error that drawing may add to the mean, as a share of it.
        error: f64 = 0.003,
        /// The pairs of nearby cells from which that error is estimated.
        trials: usize = 100,
        /// A distance is rare beyond this many times the median.
        rare: f64 = 4.0,
        /// The number that is drawn is a multiple of this, so that rounding errors do not change it.
        round_to: f64 = 1000.0,
        /// Cells are drawn only if under this share of them will do.
        largest_share: f64 = 0.6,
    }
}

pub(super) struct Subsample {
    /// The area that each cell stands for.
    pub areas: Vec<f64>,
    /// The largest distance in the trials: a lower bound on the Hausdorff distance.
    pub most: f64,
    /// Cells farther off than this are too rare to be sampled fairly, so each counts with its own area.
    pub rare: f64,
}

impl Subsample {
    /// A stratified sample, if neighbouring cells are about equally far from `to`: one cell stands for each equal
    /// stratum of area, and the others for none. The strata follow the cells' order, so they are the same in any pose.
    pub fn new<const D: usize>(shape: &Boundary<D>, to: &Bvh<D>) -> Self {
        let parameters = SubsampleParameters::default();
        let mut areas: Vec<f64> =
            shape.cells.iter().map(|cell| area_normal(&shape.corners(cell)).norm()).collect();
        let stride = areas.len() / parameters.fewest as usize;
        if stride < 2 {
            return Self { areas, most: 0.0, rare: 0.0 };
        }
        let trial = |trial: usize| {
            let first = (2 * trial + 1) * (areas.len() - stride) / (2 * parameters.trials);
            let a = Patch::new(shape.corners(&shape.cells[first]), to, Hint::default());
            [a.distance, Patch::new(shape.corners(&shape.cells[first + stride]), to, a.nearest).distance]
        };
        let trials: Vec<_> = (0..parameters.trials).map(trial).collect();
        let most = trials.as_flattened().iter().copied().fold(0.0, f64::max);
        let rare = parameters.rare * median(trials.iter().map(|pair| pair[0]));
        let pairs = trials.iter().map(|pair| pair.map(|distance| distance.min(rare)));
        let (sum, squares) = pairs.fold((0.0, 0.0), |(sum, squares), [a, b]| {
            (sum + 0.5 * (a + b), squares + 0.5 * (a - b).powi(2))
        });
        let needed =
            (squares * parameters.trials as f64 / (parameters.error * sum).powi(2) / parameters.round_to)
                .ceil()
                * parameters.round_to;
        if needed < parameters.largest_share * areas.len() as f64 {
            let step = areas.iter().sum::<f64>() / needed.max(parameters.fewest);
            // Each stratum is sampled at another offset. A fixed one would alias with rings of cells.
            let mut marks =
                (1..).map(|k| (f64::from(k - 1) + (f64::from(k) * GOLDEN).fract()) * step).peekable();
            let mut passed = 0.0;
            for area in areas.iter_mut().filter(|area| **area < step) {
                passed += *area;
                *area = step * std::iter::from_fn(|| marks.next_if(|&mark| mark < passed)).count() as f64;
            }
        }
        Self { areas, most, rare }
    }
}
