//! Finds where an object might be: a network judges a window of the object's size at every place in the image.

mod layout;
mod lesson;

use rayon::prelude::*;

pub(super) use self::lesson::{Lessons, Scene, find_decoys};
use crate::geometry::{Matrix, Pose, Vector, rotation, rotation_axes};
use crate::image::{Grid, Image, Sampler, Stencil, standardise};
use crate::network::{Network, Rows, Tape};

/// The outputs after a window's offset in radii: its rotation, the logarithm of its scale, and the logit that
/// it holds the object.
const TURN: usize = 3;
const SCALE: usize = 6;
const SCORE: usize = 7;
pub(crate) const OUTPUTS: usize = 8;
/// The distance between the windows of a scan, in radii.
const STRIDE: f64 = 0.4;
/// The distance between the voxels that a window reads, in radii.
const STEP: f64 = 0.15;

/// A scan keeps this many of its best windows, hundreds of times more than are refined. In a blank image all
/// windows tie, and keeping them would take more memory than the image does.
const MOST_KEPT: usize = 1 << 17;

/// The number of places that are offered.
pub(super) const fn most_candidates<const D: usize>() -> usize {
    if D == 2 { 24 } else { 6 }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Finder<const D: usize> {
    /// In radii, along the model's axes from its centre.
    pub stencil: Stencil<D>,
    /// The rotations that are tried.
    pub turns: Vec<Matrix<D>>,
    /// The object's radii that are tried, in world units, smallest first.
    pub radii: Vec<f64>,
    /// The mean and the standard deviation of the logarithm of the radius in training.
    pub sizes: [f64; 2],
    pub network: Network,
}

/// A place where the object might be.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate<const D: usize> {
    /// From the stencil's frame to the world.
    pub window: Pose<D>,
    /// A logit.
    pub score: f32,
}

impl<const D: usize> Finder<D> {
    /// The image for each radius.
    fn volumes(&self, image: &Image<f32, D>) -> Vec<Image<f32, D>> {
        let mut volumes: Vec<Image<f32, D>> = Vec::new();
        for radius in &self.radii {
            let step = STEP * radius;
            volumes.push(match volumes.last() {
                Some(finer) => finer.reduced(step),
                None => image.filled_and_reduced(step),
            });
        }
        volumes
    }

    /// Which of the images suits a window of this determinant.
    fn rung(&self, volume: f64) -> usize {
        self.radii[1..].iter().filter(|&&radius| (0.85 * radius).powi(D as i32) < volume).count()
    }

    fn describe<'a>(&self, windows: &[Pose<D>], samplers: &[Sampler<D>], tape: &'a mut Tape) -> &'a mut Rows {
        let features = tape.features(windows.len(), self.stencil.len());
        for (row, window) in features.rows_mut().zip(windows) {
            let sampler = &samplers[self.rung(window.determinant().abs())];
            sampler.sample(&window.shift, &window.linear, &self.stencil, row);
            standardise(row, row.len(), 0..row.len(), row.len());
        }
        features
    }

    /// Scores windows, and moves each to where the network would have it.
    fn judge(
        &self,
        windows: &[Pose<D>],
        samplers: &[Sampler<D>],
        tape: &mut Tape,
        least: f32,
    ) -> Vec<Candidate<D>> {
        if windows.is_empty() {
            return Vec::new();
        }
        self.describe(windows, samplers, tape);
        let moved = |(row, window): (&[f32], &Pose<D>)| {
            let within = |k: usize| f64::from(row[k].clamp(-1.0, 1.0));
            let turn =
                Vector::<3>::from_fn(
                    |k, _| if rotation_axes::<D>().contains(&k) { within(TURN + k) } else { 0.0 },
                );
            let change = Pose {
                linear: rotation(turn) * within(SCALE).exp(),
                shift: Vector::from_fn(|k, _| within(k)),
            };
            let window = change.then(window);
            // Windows are judged at their own size, so the network cannot know how unusual that is.
            let oddness = ((window.scale().ln() - self.sizes[0]) / self.sizes[1]).powi(2);
            Candidate { window, score: row[SCORE] - (0.5 * oddness) as f32 }
        };
        let outputs = self.network.predict(tape);
        let best = outputs.rows().map(|row| row[SCORE]).fold(f32::MIN, f32::max);
        outputs.rows().zip(windows).filter(|(row, _)| row[SCORE] >= least.min(best)).map(moved).collect()
    }

    /// The likeliest places, best first.
    pub(super) fn find(&self, image: &Image<f32, D>) -> Vec<Candidate<D>> {
        if image.grid.size.iter().any(|&length| length < 2) {
            return Vec::new();
        }
        self.scan(&self.volumes(image), most_candidates::<D>())
    }

    /// The most bytes that [`find`](Self::find) takes in an image of finite values.
    pub(super) fn bytes_to_find(&self, grid: &Grid<D>) -> usize {
        let (mut finer, mut held, mut most) = (*grid, 0, 0);
        for step in self.radii.iter().map(|radius| STEP * radius) {
            most = most.max(held + finer.bytes_to_reduce(step));
            finer = finer.reduced(step);
            held += size_of::<f32>() * finer.count();
        }
        // The list of windows grows by doubling, and sorting copies it.
        let windows =
            grid.lattice(STRIDE * self.radii[0]).count().saturating_mul(self.turns.len() * self.radii.len());
        most.max(held + 4 * size_of::<Candidate<D>>() * windows.min(2 * MOST_KEPT))
    }

    /// The logit that `window` holds the object.
    pub(super) fn score(&self, image: &Image<f32, D>, window: &Pose<D>) -> f32 {
        let Some(near) = image.near_for(STEP * self.radii[0], &[window.shift], 2.5 * window.scale()) else {
            return f32::NAN;
        };
        let volumes = self.volumes(&near);
        self.judge(
            &[*window],
            &volumes.iter().map(Sampler::new).collect::<Vec<_>>(),
            &mut Tape::default(),
            f32::MIN,
        )
        .first()
        .map_or(f32::NAN, |judged| judged.score)
    }

    fn scan(&self, volumes: &[Image<f32, D>], most: usize) -> Vec<Candidate<D>> {
        const CHUNK: usize = 256;
        let samplers: Vec<_> = volumes.iter().map(Sampler::new).collect();
        let mut found = Vec::new();
        // An object of a few voxels cannot be seen. Looking for it, as in an image of other units, would never end.
        for &radius in self.radii.iter().filter(|&&radius| radius > 1.5 * volumes[0].grid.to_world.scale()) {
            let lattice = volumes[0].grid.lattice(STRIDE * radius);
            let window = |k: usize| Pose {
                linear: self.turns[k % self.turns.len()] * radius,
                shift: lattice.position(k / self.turns.len()),
            };
            let count = lattice.count() * self.turns.len();
            let judge = |tape: &mut Tape, start: usize| {
                let windows: Vec<_> = (start..count.min(start + CHUNK)).map(window).collect();
                self.judge(&windows, &samplers, tape, -6.0)
            };
            for first in (0..count).step_by(MOST_KEPT) {
                let starts = (first..count.min(first + MOST_KEPT)).into_par_iter().step_by(CHUNK);
                found.par_extend(starts.map_init(Tape::default, judge).flatten_iter());
                if found.len() > MOST_KEPT {
                    sort_by_score(&mut found);
                    found.truncate(MOST_KEPT);
                }
            }
        }
        // A window on the lattice is off centre, so the score that counts is the one after it has moved.
        let mut tape = Tape::default();
        for keep in [8 * most, 4 * most, 2 * most] {
            let windows: Vec<_> = distinct(found, keep).iter().map(|candidate| candidate.window).collect();
            found = self.judge(&windows, &samplers, &mut tape, f32::MIN);
        }
        distinct(found, most)
    }
}

/// Best first. Ties keep their order.
fn sort_by_score<const D: usize>(candidates: &mut [Candidate<D>]) {
    candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
}

/// The best `count`, leaving out any that is much like a better one.
fn distinct<const D: usize>(mut candidates: Vec<Candidate<D>>, count: usize) -> Vec<Candidate<D>> {
    sort_by_score(&mut candidates);
    let mut kept: Vec<Candidate<D>> = Vec::new();
    for candidate in candidates {
        if kept.len() < count && !kept.iter().any(|better| alike(&better.window, &candidate.window)) {
            kept.push(candidate);
        }
    }
    kept
}

/// Whether a search from either window would come to the same end.
pub(super) fn alike<const D: usize>(a: &Pose<D>, b: &Pose<D>) -> bool {
    let gap = D as f64 * (a.shift - b.shift).norm_squared() + 0.5 * (a.linear - b.linear).norm_squared();
    gap < 0.3f64.powi(2) * a.linear.norm_squared()
}
