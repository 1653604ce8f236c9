//! Which cells of a fine mesh are measured for the mean.

use super::patch::Patch;
use crate::geometry::{Boundary, Bvh, GOLDEN, Hint, area_normal};
use crate::median::median;

/// The fewest cells that are drawn from a fine mesh.
const FEWEST_DRAWN: f64 = 4000.0;
/// The standard error that drawing may add to the mean, as a share of it.
const DRAWING_ERROR: f64 = 0.003;

pub(super) struct Draw {
    /// The area that each cell stands for.
    pub areas: Vec<f64>,
    /// A distance that is reached.
    pub most: f64,
    /// What lies further off than this is too rare to be drawn fairly, and counts for its own area.
    pub rare: f64,
}

impl Draw {
    /// Where neighbours on a fine mesh are about equally far from `to`, a cell is drawn in each equal step of area, and
    /// the others stand for none. The steps follow the cells' own order, so the draw is the same in every pose.
    pub fn new<const D: usize>(shape: &Boundary<D>, to: &Bvh<D>) -> Self {
        const TRIALS: usize = 100;
        let mut areas: Vec<f64> =
            shape.cells.iter().map(|cell| area_normal(&shape.corners(cell)).norm()).collect();
        let stride = areas.len() / FEWEST_DRAWN as usize;
        if stride < 2 {
            return Self { areas, most: 0.0, rare: 0.0 };
        }
        let trial = |trial: usize| {
            let first = (2 * trial + 1) * (areas.len() - stride) / (2 * TRIALS);
            let a = Patch::new(shape.corners(&shape.cells[first]), to, Hint::default());
            [a.distance, Patch::new(shape.corners(&shape.cells[first + stride]), to, a.nearest).distance]
        };
        let trials: Vec<_> = (0..TRIALS).map(trial).collect();
        let most = trials.as_flattened().iter().copied().fold(0.0, f64::max);
        let rare = 4.0 * median(trials.iter().map(|pair| pair[0]));
        let pairs = trials.iter().map(|pair| pair.map(|distance| distance.min(rare)));
        let (sum, squares) = pairs.fold((0.0, 0.0), |(sum, squares), [a, b]| {
            (sum + 0.5 * (a + b), squares + 0.5 * (a - b).powi(2))
        });
        // In round numbers, so that rounding errors do not move the draw.
        let needed = (squares * TRIALS as f64 / (DRAWING_ERROR * sum).powi(2) / 1000.0).ceil() * 1000.0;
        if needed < 0.6 * areas.len() as f64 {
            let step = areas.iter().sum::<f64>() / needed.max(FEWEST_DRAWN);
            // Each step has its mark at another place, or the marks would fall into step with rings of cells.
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
