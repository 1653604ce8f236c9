//! Registration of any surface onto any other, by a smooth warp of space.

use faer::Mat;

use super::kernel_basis::{Kernel, KernelBasis, Spring};
use super::pose_search::{Placement, misfit, placement_near, placements};
use super::procrustes_pose;
use super::sample_index::{Pair, Sample, SampleIndex};
use super::samples::{Facing, OrientedSamples, SampleParameters, first_of};
use crate::geometry::{Alignment, Matrix, Pose, Vector};
use crate::median::{median, root_mean_square};
use crate::parameters::parameters;
use crate::workers::is_cancelled;

parameters! {
    /// A stiffness weighs the warp's prior against the mean squared distance in radii. It falls by the same factor
    /// at each step.
    struct DeformableParameters<const D: usize> {
        /// The samples of each shape that are matched in the rough fit, by which poses are judged.
        rough_samples: usize = if D == 2 { 128 } else { 768 },
        /// Its steps.
        rough_steps: usize = 8,
        /// The stiffness at its first step.
        first_stiffness: f64 = 3e-2,
        /// That at its last, where the close fit starts.
        rough_stiffness: f64 = 5e-4,
        /// The samples that are matched at the end of the close fit. Their number grows at each step.
        close_samples: usize = if D == 2 { 512 } else { 6144 },
        /// Its steps.
        close_steps: usize = 8,
        /// The stiffness at its last step.
        last_stiffness: f64 = 5e-6,
        /// How much a match resists sliding, as a share of its stiffness along the normal.
        sliding: f64 = 0.015,
        /// A match has half the weight if it is this many times as far apart as the median one.
        reach: f64 = 2.0,
        /// What the warp's prior energy adds to a squared cost.
        bending_cost: f64 = 2e-3,
    }
}

/// A shape that can be warped onto others. The warp is smooth through space and not just along the surface, so
/// the two sides of a thin part, and pieces that lie close, move together.
///
/// Samples are matched by position and normal, in both directions and with robust weights. Nothing is matched
/// past a rim.
///
/// ```
/// use shapefit::align::{Deformable, OrientedSamples};
/// use shapefit::geometry::{Boundary, Vector};
///
/// let egg = |length: f64| {
///     let angles = (0..100).map(|k| f64::from(k) * std::f64::consts::TAU / 100.0);
///     Boundary::outline(angles.map(|a| Vector::from([length * a.cos(), a.sin() * (1.0 - 0.3 * a.cos())])).collect())
/// };
/// let template = Deformable::new(OrientedSamples::new(&egg(1.5))?);
/// let target = OrientedSamples::new(&egg(1.8))?;
/// let fit = template.refine(&template.search(&target, false)[0], &target);
/// let tip = fit.apply(&Vector::from([1.5, 0.0]));
/// assert!((tip - Vector::from([1.8, 0.0])).norm() < 0.03);
/// # Ok::<(), shapefit::Error>(())
/// ```
pub struct Deformable<const D: usize> {
    pub(super) shape: OrientedSamples<D>,
    basis: KernelBasis<D>,
}

/// A smooth map from the world of a [`Deformable`] to that of a target, and how well it fits.
#[derive(Clone)]
pub struct SpaceWarp<const D: usize> {
    /// Into the template's own frame, and out of the target's.
    pub(super) frames: [Pose<D>; 2],
    pub(super) placement: Placement<D>,
    /// The displacement that is added after the placement, as a function of the point before it.
    coefficients: Mat<f32>,
    kernel: Kernel<D>,
    weights: Vec<Vector<D>>,
    /// What is left of the difference in position and normal, together with the bending that it took, in the
    /// target's radii. It ranks the rough fits of one shape onto another, and a close fit keeps its start's.
    pub cost: f64,
    /// The root mean square distance between the surfaces where both are known, in the target's units.
    pub distance: f64,
    /// How far the warp is from a similarity, as a root mean square over the template in the target's units.
    pub deformation: f64,
    /// The share of the template and of the target that does not lie past the other's rim.
    pub overlap: [f64; 2],
}

impl<const D: usize> SpaceWarp<D> {
    /// Where `point` goes. It need not be on the surface.
    pub fn apply(&self, point: &Vector<D>) -> Vector<D> {
        self.frames[1].apply(&self.between_frames(&self.frames[0].apply(point)))
    }

    /// Where each of `points` goes.
    pub fn apply_all(&self, points: &[Vector<D>]) -> Vec<Vector<D>> {
        points.iter().map(|point| self.apply(point)).collect()
    }

    /// The similarity that the warp starts from.
    pub fn pose(&self) -> Pose<D> {
        self.frames[0].then(&self.placement.pose).then(&self.frames[1])
    }

    /// Whether it takes the template onto the other hand.
    pub fn is_reflected(&self) -> bool {
        self.placement.pose.determinant() < 0.0
    }

    pub(super) fn between_frames(&self, point: &Vector<D>) -> Vector<D> {
        self.placement.pose.apply(point) + self.kernel.displacement(&self.weights, point)
    }
}

/// One step of a fit.
#[derive(Clone, Copy)]
struct Step {
    samples: usize,
    stiffness: f64,
    is_rough: bool,
}

/// `count` values from `first` to `last`, with a constant ratio.
pub(super) fn geometric(first: f64, last: f64, count: usize) -> impl Iterator<Item = f64> {
    (0..count).map(move |k| first * (last / first).powf(k as f64 / (count - 1) as f64))
}

impl<const D: usize> Deformable<D> {
    /// Prepares the warps of `shape`, which takes about as long as one fit.
    #[inline(never)]
    pub fn new(shape: OrientedSamples<D>) -> Self {
        let samples = first_of(&shape.samples, DeformableParameters::<D>::default().close_samples);
        Self { basis: KernelBasis::new(&Vec::from_iter(samples.iter().map(|sample| sample.point))), shape }
    }

    /// The shape that is warped.
    pub fn samples(&self) -> &OrientedSamples<D> {
        &self.shape
    }

    /// Rough fits onto `target` from the likeliest few poses, whatever its position and size, by rising
    /// [`cost`](SpaceWarp::cost). There is at least one, and if it `may_reflect` at least one of each hand.
    ///
    /// A nearly symmetric shape fits in either hand, and chance decides which comes first.
    #[inline(never)]
    pub fn search(&self, target: &OrientedSamples<D>, may_reflect: bool) -> Vec<SpaceWarp<D>> {
        let hands = [Pose::identity()].into_iter().chain(may_reflect.then(Pose::mirror));
        let placements = hands.flat_map(|hand| placements(&self.shape, target, &hand));
        let mut fits: Vec<_> = placements.map(|placement| self.rough(placement, target)).collect();
        fits.sort_by(|a, b| a.cost.total_cmp(&b.cost));
        fits
    }

    /// The rough fit from near `pose`: a similarity from the template's world to the target's, which may reflect.
    #[inline(never)]
    pub fn fit_from(&self, pose: &Pose<D>, target: &OrientedSamples<D>) -> SpaceWarp<D> {
        let pose = self.shape.frame.then(pose).then(&target.frame.inverse());
        self.rough(placement_near(&self.shape, target, pose), target)
    }

    /// The close fit that follows from a `rough` one of this shape onto the same `target`.
    #[inline(never)]
    pub fn refine(&self, rough: &SpaceWarp<D>, target: &OrientedSamples<D>) -> SpaceWarp<D> {
        let DeformableParameters::<D> {
            rough_samples,
            rough_stiffness,
            close_samples,
            close_steps,
            last_stiffness,
            ..
        } = Default::default();
        let counts = geometric(2.0 * rough_samples as f64, close_samples as f64, close_steps);
        let steps = counts.zip(geometric(rough_stiffness, last_stiffness, close_steps));
        let steps =
            steps.map(|(count, stiffness)| Step { samples: count as usize, stiffness, is_rough: false });
        let fit = self.fit(rough.placement, rough.coefficients.clone(), steps.collect(), target);
        SpaceWarp { cost: rough.cost, ..fit }
    }

    fn rough(&self, placement: Placement<D>, target: &OrientedSamples<D>) -> SpaceWarp<D> {
        let DeformableParameters::<D> {
            rough_samples, rough_steps, first_stiffness, rough_stiffness, ..
        } = Default::default();
        let steps = geometric(first_stiffness, rough_stiffness, rough_steps);
        let steps = steps.map(|stiffness| Step { samples: rough_samples, stiffness, is_rough: true });
        self.fit(placement, self.basis.identity(), steps.collect(), target)
    }

    fn fit(
        &self,
        placement: Placement<D>,
        mut coefficients: Mat<f32>,
        steps: Vec<Step>,
        target: &OrientedSamples<D>,
    ) -> SpaceWarp<D> {
        for &step in steps.iter().take_while(|_| !is_cancelled()) {
            let pairs = self.pairs(placement, &coefficients, step, target);
            self.basis.relax(&mut coefficients, &springs(&pairs), step.stiffness);
        }
        let last = steps[steps.len() - 1];
        let last = Step {
            samples: last.samples.min(2 * DeformableParameters::<D>::default().rough_samples),
            ..last
        };
        let pairs = self.pairs(placement, &coefficients, last, target);
        let known = |pairs: &[Pair<D>]| {
            Vec::from_iter(
                pairs.iter().filter(|pair| !pair.is_beyond).map(|pair| pair.offset.dot(&pair.normal)),
            )
        };
        let bending =
            DeformableParameters::<D>::default().bending_cost * f64::from(coefficients.squared_norm_l2());
        SpaceWarp {
            frames: [self.shape.frame.inverse(), target.frame],
            placement,
            kernel: self.basis.kernel.clone(),
            weights: self.basis.weights(&coefficients),
            cost: (misfit(pairs.concat().iter()).powi(2) + bending).sqrt(),
            distance: root_mean_square(known(&pairs[0]).into_iter()) * target.radius(),
            deformation: self.deformation(&placement.pose, &coefficients) * target.radius(),
            overlap: pairs.map(|pairs| known(&pairs).len() as f64 / pairs.len() as f64),
            coefficients,
        }
    }

    fn deformation(&self, pose: &Pose<D>, coefficients: &Mat<f32>) -> f64 {
        let samples = first_of(&self.shape.samples, DeformableParameters::<D>::default().rough_samples);
        let rest = Vec::from_iter(samples.iter().map(|sample| pose.apply(&sample.point)));
        let moves = self.basis.displacements(coefficients.as_ref(), rest.len());
        let moved = Vec::from_iter(rest.iter().zip(moves).map(|(point, by)| point + by));
        let similar = procrustes_pose(&rest, &moved, Alignment::Similarity);
        root_mean_square(rest.iter().zip(&moved).map(|(from, to)| (similar.apply(from) - to).norm()))
    }

    /// The matches of the warped template's samples on the target, and of the target's on those.
    fn pairs(
        &self,
        Placement { pose, side }: Placement<D>,
        coefficients: &Mat<f32>,
        step: Step,
        target: &OrientedSamples<D>,
    ) -> [Vec<Pair<D>>; 2] {
        let is_oriented = self.shape.facing != Facing::Unknown && target.facing != Facing::Unknown;
        let (own, factor) = (first_of(&self.shape.samples, step.samples), side / pose.scale());
        let warp = |(sample, by): (&Sample<D>, Vector<D>)| {
            sample.moved(&Pose { shift: pose.shift + by, ..pose }, factor)
        };
        let moved: Vec<_> =
            own.iter().zip(self.basis.displacements(coefficients.as_ref(), own.len())).map(warp).collect();
        let SampleParameters::<D> { normal_weight, coarse_normal_weight, .. } = Default::default();
        let (there, weight) = if step.is_rough {
            (&target.coarse, coarse_normal_weight)
        } else {
            (&target.fine, normal_weight)
        };
        let here = SampleIndex::new(&moved, weight);
        [
            moved.iter().map(|sample| there.pair(&target.samples, sample, is_oriented)).collect(),
            first_of(&target.samples, step.samples)
                .iter()
                .map(|sample| here.pair(&moved, sample, is_oriented))
                .collect(),
        ]
    }
}

/// The pull of the matches in both directions on each of the template's samples.
fn springs<const D: usize>([forward, backward]: &[Vec<Pair<D>>; 2]) -> Vec<Spring<D>> {
    let DeformableParameters::<D> { sliding, reach, .. } = Default::default();
    let mut springs = vec![Spring { stiffness: Matrix::zeros(), force: Vector::zeros() }; forward.len()];
    for (pairs, is_forward) in [(forward, true), (backward, false)] {
        let known = || pairs.iter().enumerate().filter(|(_, pair)| !pair.is_beyond);
        if known().next().is_none() {
            continue;
        }
        let reach = (reach * median(known().map(|(_, pair)| pair.gap))).max(f64::EPSILON);
        for (at, pair) in known() {
            let stiffness = pair.stiffness(sliding, reach) / pairs.len() as f64;
            let (source, offset) = if is_forward { (at, pair.offset) } else { (pair.found, -pair.offset) };
            springs[source].stiffness += stiffness;
            springs[source].force += stiffness * offset;
        }
    }
    springs
}
