//! A sliding-window detector: a network scores a window of the object's size at every place in the image, and
//! regresses the pose that would centre it.

mod layout;
mod sampler;

use rayon::prelude::*;

pub(super) use self::sampler::{DetectorExample, WindowSampler, mine_hard_negatives};
use crate::geometry::{Matrix, Pose, Vector, rotation, rotation_axes};
use crate::image::{Grid, Image, Sampler, Stencil, standardise};
use crate::network::{Network, Rows, Tape};
use crate::parameters::parameters;

/// The outputs after a window's offset in radii: its rotation, the logarithm of its scale, and the logit that
/// it holds the object.
const ROTATION: usize = 3;
const SCALE: usize = 6;
const SCORE: usize = 7;
pub(crate) const OUTPUTS: usize = 8;

parameters! {
    pub(super) struct DetectionParameters<const D: usize> {
        /// The distance between the windows of a scan, in radii.
        stride: f64 = 0.4,
        /// The distance between the voxels that a window reads, in radii.
        step: f64 = 0.15,
        /// The places that are offered to the search.
        candidates: usize = if D == 2 { 24 } else { 6 },
        /// In each round of moving and scoring again, so many times that number are kept.
        shortlists: [usize; 3] = [8, 4, 2],
        /// A scan drops the windows whose logit is lower, but for the best of each batch.
        least_score: f32 = -6.0,
        /// The windows that are scored at once.
        batch: usize = 256,
        /// A scan keeps so many of its best windows, hundreds of times more than go on. In a blank image all
        /// windows tie, and keeping them would take more memory than the image does.
        most_kept: usize = 1 << 17,
        /// Windows whose root mean square distance is less than about this many radii are duplicates.
        same_place: f64 = 0.3,
        /// The weight of rotation and scale in that distance, against that of position.
        rotation_weight: f64 = 0.5,
        /// In voxels. A smaller object cannot be seen, and looking for it, as in an image of other units,
        /// would never end.
        least_radius: f64 = 1.5,
        /// A window reads the image that was reduced for a radius once it is this share of that radius.
        scale_switch: f64 = 0.85,
        /// How far around its centre the image is cropped to score one window, in radii.
        window_reach: f64 = 2.5,
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Detector<const D: usize> {
    /// In radii, along the model's axes from its centre.
    pub stencil: Stencil<D>,
    /// The rotations that are tried.
    pub rotations: Vec<Matrix<D>>,
    /// The object's radii that are tried, in world units, smallest first.
    pub radii: Vec<f64>,
    /// The mean and the standard deviation of the logarithm of the radius in training.
    pub sizes: [f64; 2],
    /// The factor on every distance by which it tells places apart. It is under one where parts repeat, as teeth do.
    pub precision: f64,
    pub network: Network,
}

/// The cost of a place as the object's centre: the negative logarithm of its odds against the usual place.
pub(super) type PlacePrior<'a, const D: usize> = &'a (dyn Fn(&Vector<D>) -> f64 + Sync);

/// A place where the object might be.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate<const D: usize> {
    /// From the stencil's frame to the world.
    pub window: Pose<D>,
    /// A logit.
    pub score: f32,
}

impl<const D: usize> Detector<D> {
    /// The image, reduced for each radius.
    fn volumes(&self, image: &Image<f32, D>) -> Vec<Image<f32, D>> {
        let mut volumes: Vec<Image<f32, D>> = Vec::new();
        for radius in &self.radii {
            let step = DetectionParameters::<D>::default().step * radius;
            volumes.push(match volumes.last() {
                Some(finer) => finer.reduced(step),
                None => image.filled_and_reduced(step),
            });
        }
        volumes
    }

    /// Which of the reduced images suits a window of this determinant.
    fn scale_index(&self, volume: f64) -> usize {
        let DetectionParameters::<D> { scale_switch, .. } = Default::default();
        self.radii[1..].iter().filter(|&&radius| (scale_switch * radius).powi(D as i32) < volume).count()
    }

    /// Puts each window's standardised samples on the tape.
    fn describe<'a>(&self, windows: &[Pose<D>], samplers: &[Sampler<D>], tape: &'a mut Tape) -> &'a mut Rows {
        let features = tape.features(windows.len(), self.stencil.len());
        for (row, window) in features.rows_mut().zip(windows) {
            let sampler = &samplers[self.scale_index(window.determinant().abs())];
            sampler.sample(&window.shift, &window.linear, &self.stencil, row);
            standardise(row, row.len(), 0..row.len(), row.len());
        }
        features
    }

    /// Scores windows, and moves each by the pose that the network predicts. Drops those that score under `least`,
    /// but for the best.
    fn score_and_move(
        &self,
        windows: &[Pose<D>],
        samplers: &[Sampler<D>],
        tape: &mut Tape,
        least: f32,
        prior: PlacePrior<D>,
    ) -> Vec<Candidate<D>> {
        if windows.is_empty() {
            return Vec::new();
        }
        self.describe(windows, samplers, tape);
        let moved = |(row, window): (&[f32], &Pose<D>)| {
            let within = |k: usize| f64::from(row[k].clamp(-1.0, 1.0));
            let turn = Vector::<3>::from_fn(|k, _| {
                if rotation_axes::<D>().contains(&k) { within(ROTATION + k) } else { 0.0 }
            });
            let change = Pose {
                linear: rotation(turn) * within(SCALE).exp(),
                shift: Vector::from_fn(|k, _| within(k)),
            };
            let window = change.then(window);
            // The network does not see a window's size, so the log-normal prior on that is added here.
            let squared_z = ((window.scale().ln() - self.sizes[0]) / self.sizes[1]).powi(2);
            Candidate { window, score: row[SCORE] - (0.5 * squared_z + prior(&window.shift)) as f32 }
        };
        let outputs = self.network.predict(tape);
        let best = outputs.rows().map(|row| row[SCORE]).fold(f32::MIN, f32::max);
        outputs.rows().zip(windows).filter(|(row, _)| row[SCORE] >= least.min(best)).map(moved).collect()
    }

    /// The likeliest places, best first.
    pub(super) fn find(&self, image: &Image<f32, D>, prior: PlacePrior<D>) -> Vec<Candidate<D>> {
        if image.grid.size.iter().any(|&length| length < 2) {
            return Vec::new();
        }
        self.scan(&self.volumes(image), DetectionParameters::<D>::default().candidates, prior)
    }

    /// The most bytes that [`find`](Self::find) takes in an image of finite values.
    pub(super) fn bytes_to_find(&self, grid: &Grid<D>) -> usize {
        let p = DetectionParameters::<D>::default();
        let (mut finer, mut held, mut most) = (*grid, 0, 0);
        for step in self.radii.iter().map(|radius| p.step * radius) {
            most = most.max(held + finer.bytes_to_reduce(step));
            finer = finer.reduced(step);
            held += size_of::<f32>() * finer.count();
        }
        // The list of windows grows by doubling, and sorting copies it.
        let windows = grid
            .lattice(self.stride() * self.radii[0])
            .count()
            .saturating_mul(self.rotations.len() * self.radii.len());
        most.max(held + 4 * size_of::<Candidate<D>>() * windows.min(2 * p.most_kept))
    }

    /// The logit that `window` holds the object.
    pub(super) fn score(&self, image: &Image<f32, D>, window: &Pose<D>) -> f32 {
        let DetectionParameters::<D> { step, window_reach, .. } = Default::default();
        let Some(near) = image.near_for(step * self.radii[0], &[window.shift], window_reach * window.scale())
        else {
            return f32::NAN;
        };
        let volumes = self.volumes(&near);
        self.score_and_move(
            &[*window],
            &volumes.iter().map(Sampler::new).collect::<Vec<_>>(),
            &mut Tape::default(),
            f32::MIN,
            &|_| 0.0,
        )
        .first()
        .map_or(f32::NAN, |judged| judged.score)
    }

    fn scan(&self, volumes: &[Image<f32, D>], most: usize, prior: PlacePrior<D>) -> Vec<Candidate<D>> {
        let p = DetectionParameters::<D>::default();
        let samplers: Vec<_> = volumes.iter().map(Sampler::new).collect();
        let mut found = Vec::new();
        for &radius in
            self.radii.iter().filter(|&&radius| radius > p.least_radius * volumes[0].grid.to_world.scale())
        {
            let lattice = volumes[0].grid.lattice(self.stride() * radius);
            let window = |k: usize| Pose {
                linear: self.rotations[k % self.rotations.len()] * radius,
                shift: lattice.position(k / self.rotations.len()),
            };
            let count = lattice.count() * self.rotations.len();
            let score_and_move = |tape: &mut Tape, start: usize| {
                let windows: Vec<_> = (start..count.min(start + p.batch)).map(window).collect();
                self.score_and_move(&windows, &samplers, tape, p.least_score, prior)
            };
            for first in (0..count).step_by(p.most_kept) {
                let starts = (first..count.min(first + p.most_kept)).into_par_iter().step_by(p.batch);
                found.par_extend(starts.map_init(Tape::default, score_and_move).flatten_iter());
                if found.len() > p.most_kept {
                    sort_by_score(&mut found);
                    found.truncate(p.most_kept);
                }
            }
        }
        // A window on the lattice is off centre, so the score that counts is the one after it has moved.
        let mut tape = Tape::default();
        for keep in p.shortlists.map(|times| times * most) {
            let windows: Vec<_> =
                self.distinct(found, keep).iter().map(|candidate| candidate.window).collect();
            found = self.score_and_move(&windows, &samplers, &mut tape, f32::MIN, prior);
        }
        self.distinct(found, most)
    }

    /// The distance between the windows of a scan, in radii.
    fn stride(&self) -> f64 {
        DetectionParameters::<D>::default().stride * self.precision
    }

    /// Non-maximum suppression: the best `count`, without the duplicates of better ones.
    fn distinct(&self, mut candidates: Vec<Candidate<D>>, count: usize) -> Vec<Candidate<D>> {
        sort_by_score(&mut candidates);
        let mut kept: Vec<Candidate<D>> = Vec::new();
        for candidate in candidates {
            if kept.len() < count && !kept.iter().any(|better| self.alike(&better.window, &candidate.window))
            {
                kept.push(candidate);
            }
        }
        kept
    }

    /// Whether a search from either window would come to the same end.
    pub(super) fn alike(&self, a: &Pose<D>, b: &Pose<D>) -> bool {
        let DetectionParameters::<D> { same_place, rotation_weight, .. } = Default::default();
        let gap = D as f64 * ((a.shift - b.shift) / self.precision).norm_squared()
            + rotation_weight * (a.linear - b.linear).norm_squared();
        gap < same_place.powi(2) * a.linear.norm_squared()
    }
}

/// Best first. Ties keep their order.
fn sort_by_score<const D: usize>(candidates: &mut [Candidate<D>]) {
    candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
}
