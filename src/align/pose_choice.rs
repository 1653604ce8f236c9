//! The choice between poses. A rigid residual cannot tell a bent tube's head from its tail, and a small knob hardly
//! changes it. So the likeliest few poses are judged after a non-rigid fit, and by their worst places.

use std::f64::consts::{PI, TAU};

use faer::Col;
use nalgebra::{Rotation3, SMatrix, Vector3};
use rayon::prelude::*;

use super::aligner::{Exploration, Fit, Outcome};
use super::deformations::{Deformations, displacement};
use super::descriptors::Descriptors;
use super::outline_match::EvenOutline;
use super::{Registration, RotationPrior, procrustes_pose};
use crate::geometry::{
    Alignment, Boundary, Matrix, Moments, Pose, Vector, resize, resize_matrix, rotation, rotation_axes, unit,
};
use crate::median::{median, root_mean_square};
use crate::parameters::parameters;

parameters! {
    /// Lengths are in radii.
    struct PoseChoiceParameters {
        /// A given orientation or the anchors settle the pose if no other leaves under this many times their rigid
        /// residual.
        settled_ratio: f64 = 1.1,
        /// Another pose must cost this many times less than that of the given orientation, so that a nearly
        /// symmetric shape is not turned by chance.
        given_preference: f64 = 1.4,
        /// A pose is ambiguous if another costs under this many times as much.
        ambiguous_ratio: f64 = 1.1,
        /// Added to each cost, so that nearly exact fits give no ratio of noise to noise.
        cost_allowance: f64 = 0.003,
        /// What the gaps that a warp leaves count as.
        gap_cost: f64 = 0.4,
        /// What a unit of distortion counts as, and a movement that the set's deformation model does not explain.
        movement_costs: [f64; 2] = [0.15, 0.7],
        /// The same while that model is yet to be learned, from the cases that are posed so far.
        early_movement_costs: [f64; 2] = [0.3, 0.3],
        /// The cost is also multiplied by this power of the gaps and of the distortion, each plus `usual_size` and over
        /// it. In the sum alone, the noise of the unlikeness would drown a small knob.
        ratio_power: f64 = 0.25,
        usual_size: f64 = 0.01,
        /// The distance that a unit cost of an outline's match counts as.
        outline_cost: f64 = 0.1,
        /// A place stands out if it is this many times as unlike the other shape as the median place.
        standing_out: f64 = 3.0,
        /// The rotations about such a place that are tried.
        spins: usize = 6,
        /// A shape is a rod if it is this many times as long as it is wide. It is then also tried at each of those
        /// rotations about its length, since its bend may hide its sides.
        rod_ratio: f64 = 2.5,
        /// The anchors rule out a pose that leaves them this many times as far apart as the best one does,
        anchor_ratio: f64 = 2.0,
        /// and further by this.
        anchor_allowance: f64 = 0.1,
    }
}

/// A rough rigid fit, and how badly the shapes match from there.
#[derive(Clone)]
pub(crate) struct Judged<const D: usize> {
    pub fit: Fit<D>,
    pub cost: f64,
    /// The part of the cost that is left after the non-rigid fit.
    misfit: f64,
    /// The gaps that it leaves, by their fourth powers.
    gap: f64,
    /// How unevenly that fit stretches the template.
    distortion: f64,
    /// How it moves the template's points.
    displacement: Col<f64>,
    /// The places on the template and on the shape that are least like the other, if they stand out.
    odd_places: Option<[Vector<D>; 2]>,
}

impl<const D: usize> Judged<D> {
    /// Its cost, with these `weights` for its distortion and for the movement that a `model` does not explain.
    fn cost_under(&self, model: Option<&Deformations>, [distortion, movement]: [f64; 2]) -> f64 {
        let unexplained = model.map_or(0.0, |model| model.unexplained(self.displacement.as_ref()));
        let PoseChoiceParameters { ratio_power, usual_size, .. } = Default::default();
        let squared =
            self.misfit.powi(2) + (distortion * self.distortion).powi(2) + movement * movement * unexplained;
        squared.sqrt()
            * ((1.0 + self.gap / usual_size) * (1.0 + self.distortion / usual_size)).powf(ratio_power)
    }
}

/// The rotation of the `registration`'s domain onto each of the `shapes`, which lie every which way. They are posed one
/// by one, the least surprising first, each by a model of those that are posed already. So a movement that the set
/// shows in small steps is no reason to turn a case round.
#[inline(never)]
pub(crate) fn joint_rotations<const D: usize>(
    registration: &Registration<D>,
    shapes: &[&Boundary<D>],
) -> Vec<Matrix<D>> {
    let poses = |shape: &&Boundary<D>| {
        Judge::new(registration, &registration.aligner.explore(shape)).poses_unless_settled()
    };
    let poses = Vec::from_par_iter(shapes.par_iter().map(poses));
    let (mut rotations, mut posed) = (vec![Matrix::identity(); shapes.len()], Vec::new());
    let (mut open, weights) =
        (Vec::from_iter(0..shapes.len()), PoseChoiceParameters::default().early_movement_costs);
    loop {
        let model = Deformations::leading(&posed, usize::MAX);
        let options = open.iter().flat_map(|&case| poses[case].all.iter().map(move |own| (case, own)));
        let costed = options.map(|(case, own)| (own.cost_under(Some(&model), weights), case, own));
        let Some((_, case, best)) = costed.min_by(|a, b| a.0.total_cmp(&b.0)) else { return rotations };
        rotations[case] = best.fit.pose.rotation();
        posed.push(&best.displacement);
        open.retain(|&other| other != case);
    }
}

/// The distinct poses of a shape.
pub(crate) struct Poses<const D: usize> {
    /// By rising cost. There is at least one.
    pub all: Vec<Judged<D>>,
    /// The one that agrees with the given orientation or with the anchors, if those count.
    pub preferred: Option<Judged<D>>,
}

impl<const D: usize> Poses<D> {
    /// The preferred pose, if it costs no more than `factor` times the best.
    pub fn preferred_within(&self, factor: f64) -> Option<&Judged<D>> {
        self.preferred.as_ref().filter(|own| own.cost <= factor * self.all[0].cost)
    }

    /// The pose that registration goes on from.
    pub fn chosen(&self) -> &Judged<D> {
        self.preferred_within(PoseChoiceParameters::default().given_preference).unwrap_or(&self.all[0])
    }

    /// The share of the `registration`'s outline's turning and thickness that the best match leaves unexplained. It is
    /// zero for any other shape.
    pub fn unmatched_share(&self, registration: &Registration<D>) -> f64 {
        let cost = self.all[0].misfit / PoseChoiceParameters::default().outline_cost;
        registration.outline().map_or(0.0, |outline| cost / outline.contrast())
    }

    /// Whether the shape alone leaves its pose open: the chosen one is not clearly the best.
    pub fn is_ambiguous(&self) -> bool {
        let chosen = self.chosen();
        let most = PoseChoiceParameters::default().ambiguous_ratio * chosen.cost;
        self.all.iter().any(|other| other.cost < most && other.fit.is_far_from(&chosen.fit))
    }
}

/// Judges poses of a registration's domain on one shape.
pub(crate) struct Judge<'a, const D: usize> {
    registration: &'a Registration<D>,
    shape: &'a Exploration<D>,
    evidence: Evidence<'a, D>,
}

enum Evidence<'a, const D: usize> {
    /// The template's, and the shape's.
    Outlines(&'a EvenOutline<D>, EvenOutline<D>),
    Descriptors(Descriptors<D>),
    /// An open or intricate shape is posed by other means, and only has its residual here.
    Rigid,
}

/// The rough fit that registration goes on from.
pub(super) fn choose_pose<const D: usize>(registration: &Registration<D>, shape: &Exploration<D>) -> Fit<D> {
    let (aligner, outcome) = (&registration.aligner, &shape.outcome);
    if is_settled(outcome)
        || aligner.alignment == Alignment::None
        || aligner.rotation_prior == RotationPrior::Never
    {
        return outcome.chosen();
    }
    Judge::new(registration, shape).poses().chosen().fit
}

/// Whether chance decides the pose of a `shape` that comes in no known orientation.
pub(crate) fn is_pose_ambiguous<const D: usize>(registration: &Registration<D>, shape: &Boundary<D>) -> bool {
    let aligner = &registration.aligner;
    aligner.rotation_prior == RotationPrior::Free
        && aligner.alignment != Alignment::None
        && registration.is_solid
        && Judge::new(registration, &aligner.explore(shape)).poses_unless_settled().is_ambiguous()
}

/// Whether the given orientation or the anchors agree with the rigid fit, which leaves nothing to judge.
fn is_settled<const D: usize>(outcome: &Outcome<D>) -> bool {
    outcome.preferred.is_some_and(|own| {
        let least = PoseChoiceParameters::default().settled_ratio * own.residual;
        outcome.fits.iter().all(|other| other.is_near(&own) || other.residual > least)
    })
}

impl<'a, const D: usize> Judge<'a, D> {
    pub fn new(registration: &'a Registration<D>, shape: &'a Exploration<D>) -> Self {
        let outlines = || Some((registration.outline()?, EvenOutline::target(shape.surface.boundary())?));
        let evidence = match registration.is_solid.then(outlines) {
            Some(Some((template, target))) => Evidence::Outlines(template, target),
            Some(None) => Evidence::Descriptors(Descriptors::new(&shape.surface)),
            None => Evidence::Rigid,
        };
        Self { registration, shape, evidence }
    }

    /// The same as [`Self::poses`], or the one pose if that is settled.
    pub fn poses_unless_settled(&self) -> Poses<D> {
        let outcome = &self.shape.outcome;
        if !is_settled(outcome) && self.registration.aligner.alignment != Alignment::None {
            return self.poses();
        }
        let only = self.judged(outcome.chosen());
        Poses { preferred: outcome.preferred.map(|_| only.clone()), all: vec![only] }
    }

    /// The likeliest poses, judged.
    pub fn poses(&self) -> Poses<D> {
        let (aligner, outcome) = (&self.registration.aligner, &self.shape.outcome);
        let mut fits = Vec::from_iter(outcome.preferred.into_iter().chain(outcome.fits.iter().copied()));
        if !matches!(self.evidence, Evidence::Rigid) {
            // A shape that bends the other way fits best end for end, and its true pose may fit far worse.
            let (Moments { axes, centre, .. }, tuned) = (self.shape.moments, PoseChoiceParameters::default());
            let turned = |turn: Matrix<D>| {
                let turn = Pose::through(axes * turn * axes.transpose(), &centre, &centre);
                Fit { pose: outcome.best.pose.then(&turn), ..outcome.best }
            };
            let mut turns =
                Vec::from_iter(rotation_axes::<D>().map(|axis| rotation::<D>(Vector3::ith(axis, PI))));
            if self.is_rod() {
                let rolls = (1..tuned.spins)
                    .map(|at| rotation::<D>(Vector3::x() * TAU * at as f64 / tuned.spins as f64));
                let end_for_end = turns[1];
                turns.extend(rolls.flat_map(|roll| [roll, end_for_end * roll]));
            }
            fits.extend(aligner.further_fits(self.shape).chain(turns.into_iter().map(turned)));
        }
        let mut all = Vec::new();
        self.add(&mut all, self.allowed_by_anchors(fits));
        let is_upright =
            |other: &&Judged<D>| matches!(self.evidence, Evidence::Outlines(..)) && other.fit.is_slight();
        let preferred = outcome.preferred.and_then(|own| {
            all.iter().find(|other| other.fit.is_near(&own)).or_else(|| all.iter().find(is_upright)).cloned()
        });
        if let Some(places) = all[0].odd_places.filter(|_| !self.has_anchors()) {
            let fits = self.bringing_together(places, &all[0].fit);
            self.add(&mut all, fits);
        }
        Poses { all, preferred }
    }

    fn add(&self, all: &mut Vec<Judged<D>>, fits: Vec<Fit<D>>) {
        for fit in fits {
            if !all.iter().any(|other| other.fit.is_near(&fit)) {
                let judged = self.judged(fit);
                // Its fit may have moved to one that is there already.
                match all.iter_mut().find(|other| other.fit.is_near(&judged.fit)) {
                    Some(same) => same.cost = same.cost.min(judged.cost),
                    None => all.push(judged),
                }
            }
        }
        all.sort_by(|a, b| a.cost.total_cmp(&b.cost));
    }

    fn has_anchors(&self) -> bool {
        let count = self.registration.domain().anchors.len();
        count > 0 && count == self.shape.surface.boundary().anchors.len()
    }

    /// Anchors that are too few or too nearly in line to fix a rotation still rule some out.
    fn allowed_by_anchors(&self, mut fits: Vec<Fit<D>>) -> Vec<Fit<D>> {
        let PoseChoiceParameters { anchor_ratio, anchor_allowance, .. } = Default::default();
        let gap = |fit: &Fit<D>| {
            let back = self.shape.in_own_frame(&fit.pose).inverse();
            self.registration.anchor_gap(&back.apply_all(&self.shape.surface.boundary().anchors))
        };
        if let Some(least) = fits.iter().filter_map(gap).reduce(f64::min) {
            fits.retain(|fit| gap(fit).is_some_and(|gap| gap <= anchor_ratio * least + anchor_allowance));
        }
        fits
    }

    /// The best fits that turn the template's odd place to the shape's. On a round or regular shape, nothing else
    /// would find them.
    fn bringing_together(&self, [own, other]: [Vector<D>; 2], fit: &Fit<D>) -> Vec<Fit<D>> {
        let aligner = &self.registration.aligner;
        let [from, to] = [own, other].map(|place| unit(resize::<D, 3>(&(self.shape.moments.axes * place))));
        let Some(towards) = Rotation3::rotation_between(&from, &to) else { return Vec::new() };
        let spins = if D == 2 { 1 } else { PoseChoiceParameters::default().spins };
        let spun = |at: usize| {
            let turn = Rotation3::new(to * (TAU * at as f64 / spins as f64)) * towards;
            let turn: Matrix<D> = resize_matrix::<3, D>(turn.matrix());
            aligner.fit_from(self.shape, turn * fit.pose.rotation())
        };
        let mut fits = Vec::from_iter((0..spins).map(spun));
        fits.sort_by(|a, b| a.residual.total_cmp(&b.residual));
        fits.truncate(spins.div_ceil(2));
        fits
    }

    /// How badly the shapes match from this fit, in radii.
    pub fn judged(&self, fit: Fit<D>) -> Judged<D> {
        let tuned = PoseChoiceParameters::default();
        let pose = self.shape.in_own_frame(&fit.pose);
        let domain = self.registration.domain();
        let start = self.start(&pose);
        let ([misfit, gap], warped, odd_places) = match &self.evidence {
            Evidence::Rigid => ([fit.residual, 0.0], start.clone(), None),
            Evidence::Outlines(template, target) => {
                let found = template.best_match(target, &pose, self.registration.aligner.radius(), false);
                (
                    [tuned.outline_cost * found.cost, 0.0],
                    domain.with_points(template.vertices_on(target, &found)),
                    None,
                )
            }
            Evidence::Descriptors(target) => self.after_warp(&start, target),
        };
        // The cost of an outline's match has its strain in it.
        let distortion =
            if matches!(self.evidence, Evidence::Descriptors(_)) { warped.distortion(&start) } else { 0.0 };
        let fit = self.following(fit, &warped);
        let back = pose.inverse();
        let displacement = displacement(&back.apply_all(&start.points), &warped.points);
        let judged = Judged { fit, cost: 0.0, misfit, gap, distortion, displacement, odd_places };
        let model = self.registration.deformations.as_ref().filter(|model| model.count() > 0);
        let weights = if model.is_some() { tuned.movement_costs } else { tuned.early_movement_costs };
        Judged { cost: judged.cost_under(model, weights) + tuned.cost_allowance, ..judged }
    }

    /// The `fit`, unless the template's points are `matched` in quite another pose. An outline's match can slide all the
    /// way round, and so finds poses that no rigid fit does.
    fn following(&self, fit: Fit<D>, matched: &Boundary<D>) -> Fit<D> {
        if !matches!(self.evidence, Evidence::Outlines(..)) || self.has_anchors() {
            return fit;
        }
        let (aligner, points) =
            (&self.registration.aligner, self.shape.moments.frame().apply_all(&matched.points));
        let followed =
            Fit { pose: procrustes_pose(&aligner.template().points, &points, aligner.alignment), ..fit };
        if followed.is_near(&fit) { fit } else { followed }
    }

    /// Whether the shape is a surface that is long and narrow.
    fn is_rod(&self) -> bool {
        let spread = self.shape.moments.spread;
        D == 3 && spread[0] > PoseChoiceParameters::default().rod_ratio * spread[1]
    }

    /// The template under `pose`. A rod is also bent as the shape is: closest points would not bring together two that
    /// bend opposite ways, and a bend says nothing about its ends or its sides.
    fn start(&self, pose: &Pose<D>) -> Boundary<D> {
        let mut start = self.registration.domain().transformed(pose);
        if let (true, Evidence::Descriptors(target)) = (self.is_rod(), &self.evidence) {
            let bend = midline(target.places.iter().map(|place| place.point))
                - midline(start.points.iter().copied());
            start.points.iter_mut().for_each(|point| *point += bend * powers(point));
        }
        start
    }

    /// The misfit and the gaps, the warped template and the odd places.
    fn after_warp(
        &self,
        start: &Boundary<D>,
        target: &Descriptors<D>,
    ) -> ([f64; 2], Boundary<D>, Option<[Vector<D>; 2]>) {
        let tuned = PoseChoiceParameters::default();
        let (points, gaps) = self.registration.warped_stiffly(start.points.clone(), &self.shape.surface);
        let warped = start.with_points(points);
        let own = self.registration.descriptors().moved(&warped);
        let squares = own.unlikeness(target);
        // The fourth power lets a few bad places tell.
        let unlikeness = root_mean_square(squares.concat().into_iter());
        let gap = root_mean_square(gaps.iter().map(|gap| gap * gap)).sqrt();

        let odd_place = |described: &Descriptors<D>, squares: &[f64]| {
            let worst = (0..squares.len()).max_by(|&a, &b| squares[a].total_cmp(&squares[b]))?;
            let stands_out = squares[worst] > tuned.standing_out.powi(2) * median(squares.iter().copied());
            stands_out.then_some(described.places[worst].point)
        };
        (
            [unlikeness.sqrt().hypot(tuned.gap_cost * gap), gap],
            warped,
            odd_place(&own, &squares[0]).zip(odd_place(target, &squares[1])).map(Into::into),
        )
    }
}

/// The parabola through the middle of `points` that lie along x, as the factors on the [`powers`] of a place.
fn midline<const D: usize>(points: impl Iterator<Item = Vector<D>>) -> SMatrix<f64, D, 3> {
    let (mut products, mut squares) = (SMatrix::<f64, D, 3>::zeros(), Matrix::<3>::zeros());
    for point in points {
        products += point * powers(&point).transpose();
        squares += powers(&point) * powers(&point).transpose();
    }
    products * squares.try_inverse().unwrap_or_default()
}

fn powers<const D: usize>(point: &Vector<D>) -> Vector<3> {
    [1.0, point[0], point[0] * point[0]].into()
}
