//! A line that is drawn round a mask's picture, as a plot or a screenshot leaves it.

use super::mask::Run;
use crate::image::Grid;

/// The most pixels that a frame is thick.
const THICKEST: usize = 4;
/// Within a frame, one other value has this share of the border. Within a frame of 0 it must have all, since that
/// may be the margin of a crop.
const GROUND: f64 = 0.8;

pub(super) struct Frame {
    /// The first column and row within it, and those beyond the last.
    inside: [[usize; 2]; 2],
    /// The background there.
    pub ground: i64,
}

impl Frame {
    /// The frame on some or all sides of a picture, whose `runs` are those of every pixel that is not 0, in order.
    pub fn of<const D: usize>(runs: &[Run], grid: &Grid<D>) -> Option<Self> {
        let size = [grid.size[0], grid.size[1]];
        if D != 2 || size.iter().any(|&length| length <= 4 * THICKEST) {
            return None;
        }
        let label = |[x, y]: [usize; 2]| Run::label_at(runs, x + y * size[0]);
        let line = |axis: usize, at: usize, [low, end]: [[usize; 2]; 2]| {
            (low[1 - axis]..end[1 - axis]).map(move |k| label(if axis == 0 { [at, k] } else { [k, at] }))
        };
        let in_colour = |colour: i64| {
            let thickness = |axis: usize, is_far: bool| {
                let lines = (0..=THICKEST).map(|at| if is_far { size[axis] - 1 - at } else { at });
                lines.take_while(|&at| line(axis, at, [[0; 2], size]).all(|own| own == colour)).count()
            };
            let [near, far] = [false, true].map(|is_far| [0, 1].map(|axis| thickness(axis, is_far)));
            let thickest = near.into_iter().chain(far).max()?;
            if !(1..=THICKEST).contains(&thickest) {
                return None;
            }
            let inside @ [low, end] = [near, [0, 1].map(|axis| size[axis] - far[axis])];
            let sides = (0..2).flat_map(|axis| [low[axis], end[axis] - 1].map(|at| line(axis, at, inside)));
            let border = Vec::from_iter(sides.flatten());
            let ground = super::census::commonest(border.iter().copied())?;
            let share = border.iter().filter(|&&own| own == ground).count() as f64 / border.len() as f64;
            // With nothing else inside, that is an object with a margin.
            let has_object = || (low[1]..end[1]).any(|y| line(1, y, inside).any(|own| own != ground));
            (ground != colour && share >= if colour == 0 { 1.0 } else { GROUND } && has_object())
                .then_some(Self { inside, ground })
        };
        [[0; 2], size.map(|length| length - 1)].into_iter().map(label).find_map(in_colour)
    }

    /// What lies within it of some `runs` in a picture of this `width`.
    pub fn clip(&self, runs: &[Run], width: usize) -> Vec<Run> {
        let [low, end] = self.inside;
        let clipped = |run: &Run| {
            let row = run.start / width;
            let (start, stop) = (run.start.max(row * width + low[0]), run.end().min(row * width + end[0]));
            ((low[1]..end[1]).contains(&row) && start < stop).then(|| Run {
                start,
                length: stop - start,
                label: run.label,
            })
        };
        runs.iter().filter_map(clipped).collect()
    }

    /// Its own pixels, in a picture of this size.
    pub fn runs(&self, [width, height]: [usize; 2]) -> impl Iterator<Item = Run> {
        let [low, end] = self.inside;
        (0..height).flat_map(move |row| {
            let [left, right] = if (low[1]..end[1]).contains(&row) { [low[0], end[0]] } else { [width; 2] };
            let spans = [[0, left], [right, width]].into_iter().filter(|[from, to]| from < to);
            spans.map(move |[from, to]| Run { start: row * width + from, length: to - from, label: 0 })
        })
    }
}
