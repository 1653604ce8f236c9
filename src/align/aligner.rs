use serde::{Deserialize, Serialize};

use super::observation::rms_gap;
use super::procrustes::covariance;
use super::rotation_search::RotationSearch;
use super::{Matcher, Motion, procrustes_pose};
use crate::geometry::{
    Alignment, Boundary, Bvh, Matrix, Moments, Pose, Vector, rotation_angle, symmetric_eigen,
};
use crate::parameters::parameters;
use crate::workers::is_cancelled;

/// How far the orientation in which a shape is given is trusted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RotationPrior {
    /// Not at all: the rotation that fits best is taken.
    #[default]
    Free,
    /// The cases share an orientation. A large rotation must fit clearly better than a slight one, so a
    /// nearly symmetric shape is not flipped by chance.
    Slight,
    /// The shape is too round to fix a rotation, so it is never rotated.
    Never,
}

/// Finds the pose of a template on other boundaries, without landmarks and from any pose.
#[derive(Clone)]
pub struct Aligner<const D: usize> {
    template: Bvh<D>,
    moments: Moments<D>,
    search: RotationSearch<D>,
    /// The group that poses are held to.
    pub alignment: Alignment,
    /// How much a shape's own orientation is trusted.
    pub rotation_prior: RotationPrior,
}

/// A pose of the template, and the root mean square distance that it leaves, in radii.
#[derive(Clone, Copy)]
pub(crate) struct Fit<const D: usize> {
    pub pose: Pose<D>,
    pub residual: f64,
}

impl<const D: usize> Fit<D> {
    /// Whether it leaves the shape nearly in its given orientation.
    pub(super) fn is_slight(&self) -> bool {
        rotation_angle(&self.pose.rotation()) < AlignerParameters::default().slight_angle
    }

    /// Whether it takes more than a slight rotation to get from the one to the `other`.
    pub(super) fn is_far_from(&self, other: &Self) -> bool {
        !Self { pose: other.pose.inverse().then(&self.pose), ..*self }.is_slight()
    }

    /// Whether the two are one pose, but for where their ICP stopped.
    pub fn is_near(&self, other: &Self) -> bool {
        let between = self.pose.rotation().transpose() * other.pose.rotation();
        rotation_angle(&between) < AlignerParameters::default().same_angle
    }
}

/// The rough fits of the template to a shape.
pub(crate) struct Outcome<const D: usize> {
    pub best: Fit<D>,
    /// The one that agrees with the anchors or with the given orientation, if any.
    pub preferred: Option<Fit<D>>,
    /// All that were made.
    pub(super) fits: Vec<Fit<D>>,
    /// The rotations of the search that were too poor to be fitted.
    untried: Vec<Matrix<D>>,
}

/// A shape, and the rough fits to it.
pub(crate) struct Exploration<const D: usize> {
    pub moments: Moments<D>,
    /// In the frame of the moments.
    pub(super) surface: Bvh<D>,
    pub outcome: Outcome<D>,
}

impl<const D: usize> Exploration<D> {
    /// A `pose` into the shape's world, as one into the frame of its moments.
    pub(super) fn in_own_frame(&self, pose: &Pose<D>) -> Pose<D> {
        pose.then(&self.moments.frame().inverse())
    }
}

impl<const D: usize> Outcome<D> {
    /// The preferred fit, if it leaves no more than `factor` times the best residual.
    fn preferred_within(&self, factor: f64) -> Option<Fit<D>> {
        let allowed = factor * self.best.residual + AlignerParameters::default().residual_tolerance;
        self.preferred.filter(|fit| fit.residual <= allowed)
    }

    /// The best fit by its rigid residual alone.
    pub fn chosen(&self) -> Fit<D> {
        self.preferred_within(AlignerParameters::default().preference).unwrap_or(self.best)
    }
}

/// How far the ICP of the chosen pose goes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Finish {
    /// Far enough for a warp or a search to follow.
    Coarse,
    /// The pose is final.
    Fine,
}

/// The settings of one run of ICP. It stops once a step is under `tolerance` radii.
#[derive(Clone, Copy)]
struct Icp {
    samples: usize,
    steps: usize,
    tolerance: f64,
}

parameters! {
    struct AlignerParameters {
        /// The samples of a shape that the rotation search fits.
        search_samples: usize = 48,
        /// The ICP of each candidate pose: enough to tell one from another.
        ranking: Icp = Icp { samples: 100, steps: 10, tolerance: 0.015 },
        /// The ICP of the chosen pose, where a warp or a search follows.
        coarse: Icp = Icp { samples: 250, steps: 20, tolerance: 0.01 },
        /// The same, where the pose is final.
        fine: Icp = Icp { samples: 1000, steps: 20, tolerance: 0.002 },
        /// Another pose must fit this many times better than the preferred one, so that a nearly symmetric shape is
        /// not flipped by chance.
        preference: f64 = 1.4,
        /// Residuals within this many radii count as equal.
        residual_tolerance: f64 = 0.002,
        /// The largest rotation, in radians, that counts as slight.
        slight_angle: f64 = 0.8,
        /// Two fits whose rotations differ by under this many radians count as the same.
        same_angle: f64 = 0.35,
        /// Anchors fix a rotation if their standard deviation across their line (in 2D, along it) is over this many
        /// radii.
        least_anchor_spread: f64 = 0.15,
    }
}

impl<const D: usize> Aligner<D> {
    /// An aligner that takes whichever rotation fits best. `template` must have cells.
    #[inline(never)]
    pub fn new(template: Boundary<D>, alignment: Alignment) -> Self {
        Self::on(Bvh::single_precision, template, alignment)
    }

    /// The same, with the precision of the BVH that `index` builds.
    #[inline(never)]
    pub(super) fn on(index: fn(Boundary<D>) -> Bvh<D>, template: Boundary<D>, alignment: Alignment) -> Self {
        let (moments, mut surface) = own_frame(&template, index);
        let search = RotationSearch::new(surface.boundary());
        surface.replace(template);
        Self { template: surface, moments, search, alignment, rotation_prior: RotationPrior::Free }
    }

    /// The same, with another rotation prior.
    pub fn with_rotation_prior(self, rotation_prior: RotationPrior) -> Self {
        Self { rotation_prior, ..self }
    }

    /// The shape that is aligned to.
    pub fn template(&self) -> &Boundary<D> {
        self.template.boundary()
    }

    pub(super) fn radius(&self) -> f64 {
        self.moments.radius
    }

    pub(super) fn bvh(&self) -> &Bvh<D> {
        &self.template
    }

    /// The pose that takes the template onto `shape`, which must have cells. It never reflects.
    #[inline(never)]
    pub fn align(&self, shape: &Boundary<D>) -> Pose<D> {
        let explored = self.explore(shape);
        let rough = explored.outcome.chosen();
        self.finish(explored, shape, &rough, Finish::Fine).0.pose
    }

    /// The fit that ICP reaches from a `rough` one, and the `shape` moved into the template's frame.
    pub(super) fn finish(
        &self,
        Exploration { moments, mut surface, .. }: Exploration<D>,
        shape: &Boundary<D>,
        rough: &Fit<D>,
        finish: Finish,
    ) -> (Fit<D>, Bvh<D>) {
        let AlignerParameters { coarse, fine, .. } = Default::default();
        let fit =
            self.icp(&moments, &surface, &rough.pose, if finish == Finish::Fine { fine } else { coarse });
        // A shape that bends the other way would roll over.
        let fit = if fit.is_near(rough) { fit } else { *rough };
        surface.replace(shape.transformed(&fit.pose.inverse()));
        (fit, surface)
    }

    /// The likeliest rough fits to `shape`.
    pub(crate) fn explore(&self, shape: &Boundary<D>) -> Exploration<D> {
        let (moments, surface) = own_frame(shape, |shape| self.template.with_same_precision(shape));
        Exploration { outcome: self.explore_in(&moments, &surface), moments, surface }
    }

    /// The same for a `shape` that is known to lie as the template does. It has one fit, which is hardly rotated.
    pub(super) fn as_it_lies(&self, shape: &Boundary<D>) -> Exploration<D> {
        let Exploration { moments, surface, outcome } = self.explore(shape);
        let unmoved = Icp { steps: 0, ..AlignerParameters::default().ranking };
        let given = self.icp(&moments, &surface, &self.start(&moments, Matrix::identity()), unmoved);
        // A fit from the search is the one that the shape would get in a set of one orientation.
        let best = outcome.fits.into_iter().find(|fit| fit.is_near(&given)).unwrap_or(given);
        let outcome = Outcome { best, preferred: Some(best), fits: vec![best], untried: Vec::new() };
        Exploration { moments, surface, outcome }
    }

    /// The rough fit from this rotation.
    pub(super) fn fit_from(&self, shape: &Exploration<D>, turn: Matrix<D>) -> Fit<D> {
        self.rough(&shape.moments, &shape.surface, turn)
    }

    /// The rough fits that the exploration passed over.
    pub(super) fn further_fits(&self, shape: &Exploration<D>) -> impl Iterator<Item = Fit<D>> {
        shape.outcome.untried.iter().map(|&turn| self.fit_from(shape, turn))
    }

    fn rough(&self, moments: &Moments<D>, shape: &Bvh<D>, turn: Matrix<D>) -> Fit<D> {
        self.icp(moments, shape, &self.start(moments, turn), AlignerParameters::default().ranking)
    }

    /// The pose with this rotation that gives the template the centre and the size of a shape's `moments`.
    fn start(&self, moments: &Moments<D>, turn: Matrix<D>) -> Pose<D> {
        let scale =
            if self.alignment == Alignment::Rigid { 1.0 } else { moments.radius / self.moments.radius };
        Pose::through(turn * scale, &self.moments.centre, &moments.centre)
    }

    /// The least residual that each of two aligners finds on `shape`, which is indexed once for both.
    pub(crate) fn residuals(both: &[Self; 2], shape: &Boundary<D>) -> [f64; 2] {
        let (moments, surface) = own_frame(shape, Bvh::single_precision);
        both.each_ref().map(|aligner| aligner.explore_in(&moments, &surface).best.residual)
    }

    /// The root mean square distance between `shape` and the template under `pose`, in radii.
    pub(crate) fn residual(&self, shape: &Boundary<D>, pose: &Pose<D>) -> f64 {
        let (moments, surface) = own_frame(shape, |shape| self.template.with_same_precision(shape));
        self.icp(&moments, &surface, pose, Icp { steps: 0, ..AlignerParameters::default().ranking }).residual
    }

    /// The fit from near `pose` to a `shape` that covers more or less than the template. What lies beyond the
    /// other's rim has no say.
    pub(crate) fn overlap(&self, shape: &Boundary<D>, pose: &Pose<D>) -> Fit<D> {
        let (moments, surface) = own_frame(shape, |shape| self.template.with_same_precision(shape));
        let settings = AlignerParameters::default().fine;
        let matcher = Matcher::sampled(&self.template, &surface, settings.samples).within_rims();
        self.icp_by(matcher, &moments, pose, settings)
    }

    fn explore_in(&self, moments: &Moments<D>, shape: &Bvh<D>) -> Outcome<D> {
        let AlignerParameters { search_samples, ranking, slight_angle, same_angle, .. } = Default::default();
        let only = |best, preferred| Outcome { best, preferred, fits: vec![best], untried: Vec::new() };
        if self.alignment == Alignment::None {
            return only(self.icp(moments, shape, &Pose::identity(), ranking), None);
        }
        let from = |turn| self.rough(moments, shape, turn);
        let anchored = self.anchor_rotation(shape.boundary()).map(|turn| from(moments.axes * turn));
        if self.rotation_prior == RotationPrior::Never {
            return only(from(Matrix::identity()), anchored);
        }
        let points: Vec<_> = shape.samples(search_samples).iter().map(|place| place.point).collect();
        let turn = |pose: &Pose<D>| moments.axes * pose.linear.transpose() * self.moments.axes.transpose();
        let [likely, untried] = self.search.candidates(&points, [moments.spread, self.moments.spread]);
        let mut fits: Vec<_> = likely.iter().map(turn).map(from).collect();
        let by_residual = |a: &Fit<D>, b: &Fit<D>| a.residual.total_cmp(&b.residual);

        // A fit from the search does not depend on the given pose, so it is used in place of a nearby one that does.
        let found_near = |turn: Matrix<D>, angle: f64| {
            let near = |fit: &Fit<D>| rotation_angle(&(fit.pose.rotation().transpose() * turn)) < angle;
            fits.iter().copied().filter(near).min_by(by_residual)
        };
        let from_given = || {
            let fit = from(Matrix::identity());
            found_near(fit.pose.rotation(), same_angle).unwrap_or(fit)
        };
        let given = (self.rotation_prior == RotationPrior::Slight && anchored.is_none())
            .then(|| found_near(Matrix::identity(), slight_angle).unwrap_or_else(from_given));
        // Only a shape that is not finite leaves no candidate.
        let all = fits.iter().copied().chain(given).chain(anchored);
        let best = all.min_by(by_residual).unwrap_or_else(from_given);
        fits.insert(0, best);
        Outcome {
            best,
            preferred: anchored.or(given.filter(Fit::is_slight)),
            fits,
            untried: untried.iter().map(turn).collect(),
        }
    }

    /// The rotation of the template's anchors onto the shape's, if they are spread widely enough to fix one.
    pub(super) fn anchor_rotation(&self, shape: &Boundary<D>) -> Option<Matrix<D>> {
        let own = &self.template().anchors;
        if own.len() < D || own.len() != shape.anchors.len() {
            return None;
        }
        let narrowest = symmetric_eigen(&covariance(own, own)).0[D - 2] / own.len() as f64;
        (narrowest.sqrt() > AlignerParameters::default().least_anchor_spread * self.moments.radius)
            .then(|| procrustes_pose(own, &shape.anchors, Alignment::Rigid).linear)
    }

    /// Point-to-plane ICP from `start`. `shape` is in the frame of its `moments`.
    fn icp(&self, moments: &Moments<D>, shape: &Bvh<D>, start: &Pose<D>, settings: Icp) -> Fit<D> {
        self.icp_by(Matcher::sampled(&self.template, shape, settings.samples), moments, start, settings)
    }

    fn icp_by(
        &self,
        mut matcher: Matcher<D>,
        moments: &Moments<D>,
        start: &Pose<D>,
        settings: Icp,
    ) -> Fit<D> {
        let mut pose = start.then(&moments.frame().inverse());
        let turns = self.rotation_prior != RotationPrior::Never;
        let motion = Motion { alignment: self.alignment, turns, centre: Vector::zeros(), radius: 1.0 };
        for _ in (0..settings.steps).take_while(|_| !is_cancelled()) {
            let points = pose.apply_all(&self.template().points);
            let (change, distance) = motion.step_to(&points, matcher.observe_posed(&points, &pose));
            pose = pose.then(&change);
            if distance < settings.tolerance {
                break;
            }
        }
        let points = pose.apply_all(&self.template().points);
        let residual = rms_gap(&points, matcher.observe_posed(&points, &pose));
        Fit { pose: pose.then(&moments.frame()), residual }
    }
}

/// A shape's moments, and its BVH in the frame of those. There its samples are the same however it was posed.
fn own_frame<const D: usize>(
    shape: &Boundary<D>,
    index: impl Fn(Boundary<D>) -> Bvh<D>,
) -> (Moments<D>, Bvh<D>) {
    let moments = Moments::of(shape);
    (moments, index(shape.transformed(&moments.frame().inverse())))
}
