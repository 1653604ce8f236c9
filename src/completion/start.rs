//! The pose that a completion starts from, and whether it can be believed.

use rayon::prelude::*;

use super::Prior;
use super::evidence::{Effort, Evidence, Fit, GivenLandmark};
use super::prior::PriorParameters;
use crate::align::{PartSearch, centroid_size, procrustes_gap, procrustes_pose, radius};
use crate::geometry::{
    Alignment, Bvh, Hint, Pose, Vector, centroid, rotation_angle, rotation_axes, symmetric_eigen,
};
use crate::model::State;
use crate::parameters::parameters;
use crate::training::{asymmetry, other_hand_error};
use crate::words::{counted, rounded};
use crate::{Error, Result, Setting, message};

parameters! {
    /// Lengths are in radii, and angles in radians. A cost is minus twice the logarithm of a probability.
    struct PoseSearchParameters {
        /// The samples of the part that the search on the distance field fits.
        samples: usize = 40,
        /// The least and the greatest radius of a part, at the smallest and at the largest scale. Beyond them its
        /// units are taken to be wrong.
        size_range: [f64; 2] = [0.1, 2.0],
        /// Scales are tried to this many standard deviations of the training sizes each way.
        scale_deviations: f64 = 2.0,
        /// The most scales on each side of the mean.
        most_scales: i32 = 8,
        /// The starting poses over all scales: at first, and again if there is no clear winner.
        starts: [usize; 2] = [12, 60],
        /// Each scale has at least these.
        fewest_starts: usize = 4,
        /// For every so many of them there is one more, in the training rotation.
        starts_per_upright: usize = 3,
        /// The distinct poses that get a closer fit.
        finalists: usize = 4,
        /// Poses are distinct if they differ by this angle or this shift.
        distinct: f64 = 0.2,
        /// The least lead in cost over any other pose: odds of about twelve to one.
        lead: f64 = 5.0,
        /// The lead of a clear winner.
        clear_lead: f64 = 15.0,
        /// The lead at which the mirror image is taken to fit better.
        mirror_lead: f64 = 8.0,
        /// What each independent gap adds to that. The larger a symmetric part, the more its mirror image gains by
        /// chance.
        mirror_lead_per_gap: f64 = 0.3,
        /// A model has a hand if its mean lies this many of the cases' standard deviations from its mirror image.
        least_asymmetry: f64 = 0.5,
        /// The range of the even prior on the angle, against which the training poses are weighed.
        angle_range: f64 = 1.5,
        /// The training poses count as spread over at least this share of the even prior's range.
        least_pose_spread: f64 = 0.1,
        /// Added to the training variance of the logarithm of the scale.
        scale_variance: f64 = 0.01,
    }
}

parameters! {
    /// When a part is refused. Lengths are in radii.
    struct RefusalParameters {
        /// Landmarks fix a rotation if the root of their summed squares across their line (in 2D, along it) is this.
        least_landmark_spread: f64 = 0.1,
        /// A landmark may lie this many standard deviations from the mean shape's.
        landmark_deviations: f64 = 4.0,
        /// It may always lie this far from it.
        landmark_gap: f64 = 0.4,
        /// Landmarks are of the other hand if they are this many times as far from the mean's as their mirror image is,
        /// and as a new shape's would be.
        mirror_factor: f64 = 2.0,
        /// The most points at which two fits are compared.
        compared_points: usize = 200,
        /// Two fits differ if their mean square distance is this many times a shape's from the mean.
        rival_variance: f64 = 2.0,
        /// The same if the better one is in the training pose. That leaves less doubt, and the reported uncertainty
        /// covers lesser differences.
        upright_rival_variance: f64 = 9.0,
        /// Fits that are this close never differ.
        rival_gap: f64 = 0.03,
        /// A part may lie, on average, this many standard deviations of a new shape from its fit.
        residual_deviations: f64 = 2.5,
        /// It may lie this much further.
        residual_gap: f64 = 0.02,
    }
}

/// Whether a part is refused if its mirror image fits far better.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Hand {
    Doubted,
    Given,
}

/// A fit with a few modes, in the right pose.
pub(super) fn find<const D: usize>(evidence: &Evidence<D>, hand: Hand) -> Result<Fit<D>> {
    let PoseSearchParameters { samples, size_range: [least, most], .. } = Default::default();
    let (prior, part) = (evidence.prior, evidence.points(samples));
    let usual = prior.pose_statistics.pose();
    let fit = without_search(evidence);
    if hand == Hand::Doubted
        && (fit.is_err() || has_mirrored_landmarks(evidence))
        && without_search(&evidence.mirrored()).is_ok_and(|mirrored| mirrored.is_some())
    {
        return Err(other_hand_error());
    }
    if let Some(fit) = fit? {
        return Ok(fit);
    }
    if part.is_empty() {
        return Err(Error::invalid(format!(
            "{} cannot fix the pose; give at least {}",
            counted(evidence.landmarks.len(), "landmark", "landmarks"),
            if D == 2 { "two that lie apart" } else { "three that are not in a line" }
        )));
    }
    let (scales, size) = (scales(prior), radius(&part) / prior.radius);
    if !(least * scales[0]..most * scales[scales.len() - 1]).contains(&size) {
        return Err(Error::invalid(format!(
            "it is {} times as large as the training shapes; check its units",
            rounded(size / usual.scale())
        )));
    }

    searched(evidence, &scales, hand)
}

/// The fit in the pose that the landmarks fix, or that a model without alignment has.
fn without_search<const D: usize>(evidence: &Evidence<D>) -> Result<Option<Fit<D>>> {
    let prior = evidence.prior;
    let fit = |pose: Pose<D>| {
        let independent = evidence.independent(Effort::CLOSE, pose.scale());
        checked(evidence, best_fits(evidence, vec![pose], independent).remove(0))
    };
    by_landmarks(evidence)?
        .or((prior.alignment == Alignment::None).then(|| prior.pose_statistics.pose()))
        .map(fit)
        .transpose()
}

/// Whether the landmarks are far from the mean's, and their mirror image is not.
fn has_mirrored_landmarks<const D: usize>(evidence: &Evidence<D>) -> bool {
    let (prior, landmarks) = (evidence.prior, &evidence.landmarks);
    if landmarks.len() <= D {
        return false;
    }
    let own = Vec::from_iter(landmarks.iter().map(|landmark| prior.shape.mean.points[landmark.vertex]));
    let [plain, mirrored] = [Pose::identity(), Pose::mirror()].map(|hand| {
        let given = Vec::from_iter(landmarks.iter().map(|landmark| hand.apply(&landmark.target)));
        procrustes_gap(&given, &own)
    });
    let variance =
        |landmark: &GivenLandmark<D>| prior.shape.basis.subcols(landmark.vertex * D, D).squared_norm_l2();
    let usual = landmarks.iter().map(variance).sum::<f64>().sqrt();
    plain > RefusalParameters::default().mirror_factor * mirrored.max(usual)
}

/// The best fit of all, unless another pose or the mirror image rivals it.
fn searched<const D: usize>(evidence: &Evidence<D>, scales: &[f64], hand: Hand) -> Result<Fit<D>> {
    let parameters = PoseSearchParameters::default();
    let (prior, usual, mirrored) =
        (evidence.prior, evidence.prior.pose_statistics.pose(), evidence.mirrored());
    let (search, independent) =
        (PartSearch::new(&prior.shape.mean), evidence.independent(Effort::CLOSE, usual.scale()));
    let everywhere = |evidence: &Evidence<D>, starts: usize| {
        let (part, count) = (
            evidence.points(parameters.samples),
            starts.div_ceil(scales.len()).max(parameters.fewest_starts),
        );
        let mut poses = vec![usual];
        for &scale in scales {
            poses.extend(search.poses(
                &part,
                scale,
                Some(usual.rotation()),
                count / parameters.starts_per_upright,
            ));
            if prior.turns {
                poses.extend(search.poses(&part, scale, None, count));
            }
        }
        best_fits(evidence, poses, independent)
    };
    // The best fit, its lead in cost over its nearest rival, and the mirror image's lead over it.
    let outcome = |starts: usize| {
        let (mut fits, mirrored) =
            rayon::join(|| everywhere(evidence, starts), || everywhere(&mirrored, starts));
        let best = fits.remove(0);
        let rival = fits.iter().find(|other| differ(prior, &best.state, &other.state));
        let (lead, gain) =
            (rival.map_or(f64::INFINITY, |rival| rival.cost - best.cost), best.cost - mirrored[0].cost);
        (best, lead, gain)
    };
    let chance = parameters.mirror_lead + parameters.mirror_lead_per_gap * independent;
    // Without a clear winner, the right pose may have been missed.
    let (best, lead, gain) = match outcome(parameters.starts[0]) {
        (best, lead, gain) if lead > parameters.clear_lead && gain < chance => (best, lead, gain),
        _ => outcome(parameters.starts[1]),
    };
    // A model whose mean is nearly its own mirror image has no hand, and any gain is by chance.
    let has_hand = || {
        asymmetry(&prior.shape.mean) * prior.radius
            > parameters.least_asymmetry * prior.variance_after(0).sqrt()
    };
    if gain >= chance && hand == Hand::Doubted && has_hand() {
        return Err(other_hand_error());
    }
    match checked(evidence, best)? {
        best if lead >= parameters.lead => Ok(best),
        _ => Err(Error::invalid(
            "it fits the model about as well in several poses; give more of it, or landmarks, or bring it \
             into the pose of the training shapes",
        )),
    }
}

/// The pose that the landmarks fix, if they do. Fails if they cannot be the model's.
fn by_landmarks<const D: usize>(evidence: &Evidence<D>) -> Result<Option<Pose<D>>> {
    let RefusalParameters { least_landmark_spread, landmark_deviations, landmark_gap, .. } =
        Default::default();
    let (prior, landmarks) = (evidence.prior, &evidence.landmarks);
    let (own, given): (Vec<_>, Vec<_>) =
        landmarks.iter().map(|landmark| (prior.shape.mean.points[landmark.vertex], landmark.target)).unzip();
    let centre = centroid(&own);
    let moments = own.iter().map(|point| (point - centre) * (point - centre).transpose()).sum();
    let narrowest = symmetric_eigen::<D>(&moments).0[D - 2].sqrt();
    if landmarks.is_empty() || (prior.turns && narrowest < least_landmark_spread * prior.radius) {
        return Ok(None);
    }
    let usual = prior.pose_statistics.pose();
    let turn = if prior.turns { procrustes_pose(&own, &given, Alignment::Rigid) } else { usual }.rotation();
    let mut scale = centroid_size(&given) / centroid_size(&own);
    if scale == 0.0 {
        return Err(Error::invalid("its landmarks are all in one place"));
    }
    // Near the training size, the prior's size mode takes up the difference. One landmark gives no scale at all.
    if prior.alignment == Alignment::Rigid
        || !scale.is_finite()
        || (scale / usual.scale()).ln().abs() < PriorParameters::default().widest_stretch
    {
        scale = usual.scale();
    }
    let moved = Pose::through(turn * scale, &centre, &centroid(&given));
    let pose = if prior.alignment == Alignment::None { usual } else { moved };

    let excess = |landmark: &GivenLandmark<D>| {
        let usual = prior.shape.basis.subcols(landmark.vertex * D, D).norm_l2();
        let gap =
            (landmark.target - pose.apply(&prior.shape.mean.points[landmark.vertex])).norm() / pose.scale();
        gap / (landmark_deviations * usual).max(landmark_gap * prior.radius)
    };
    match landmarks.iter().max_by(|a, b| excess(a).total_cmp(&excess(b))).filter(|worst| excess(worst) > 1.0)
    {
        Some(worst) => Err(Error::Invalid(message!(
            format!("its landmarks do not match the model's, number {} least of all", worst.number + 1),
            "; check their order, their units and their side (",
            Setting::Mirror,
            ")"
        ))),
        None => Ok(Some(pose)),
    }
}

/// The scales to search at, from the least: one, unless the training sizes differ widely.
fn scales<const D: usize>(prior: &Prior<D>) -> Vec<f64> {
    let stretch = &prior.pose_statistics.stretch;
    let PoseSearchParameters { scale_deviations, most_scales, .. } = Default::default();
    let PriorParameters { widest_stretch, .. } = Default::default();
    let reach = scale_deviations * stretch.variances[0].sqrt();
    let steps = ((reach / widest_stretch - 0.5).max(0.0) as i32).min(most_scales);
    let step = widest_stretch.max(reach / f64::from(most_scales + 1));
    (-steps..=steps).map(|k| (stretch.mean[0] + step * f64::from(k)).exp()).collect()
}

/// The likeliest few of the fits from `poses`, best first.
fn best_fits<const D: usize>(evidence: &Evidence<D>, poses: Vec<Pose<D>>, independent: f64) -> Vec<Fit<D>> {
    let ranked = |states: Vec<State<D>>, effort: Effort| {
        let fit = |state: State<D>| {
            let fit = evidence.fit(state, effort, independent);
            Fit { cost: fit.cost + pose_cost(evidence.prior, &fit.state.pose), ..fit }
        };
        let mut fits: Vec<_> = states.into_par_iter().map(fit).collect();
        fits.sort_by(|a, b| a.cost.total_cmp(&b.cost));
        fits
    };
    let PoseSearchParameters { finalists, distinct, .. } = Default::default();
    let mut kept: Vec<Fit<D>> = Vec::new();
    for fit in
        ranked(poses.into_iter().map(|pose| State { pose, weights: Vec::new() }).collect(), Effort::ROUGH)
    {
        let is_new = |other: &Fit<D>| {
            let between = fit.state.pose.then(&other.state.pose.inverse());
            rotation_angle(&between.rotation()) > distinct
                || between.shift.norm() > distinct * evidence.prior.radius
        };
        if kept.len() < finalists && kept.iter().all(is_new) {
            kept.push(fit);
        }
    }
    ranked(kept.into_iter().map(|fit| fit.state).collect(), Effort::CLOSE)
}

/// What a pose adds to a fit's cost. Nearness to the training pose lowers it, but no pose is ruled out.
fn pose_cost<const D: usize>(prior: &Prior<D>, pose: &Pose<D>) -> f64 {
    let (usual, [turn, shift]) = (prior.pose_statistics.pose(), prior.pose_statistics.spread);
    let PoseSearchParameters { angle_range, least_pose_spread, scale_variance, .. } = Default::default();
    // How much less an `offset` costs under a normal distribution than under an even one of this `range`.
    let gain = |offset: f64, deviation: f64, range: f64, axes: usize| {
        let deviation = deviation.max(least_pose_spread * range);
        (2.0 * axes as f64 * (range / deviation).ln() - (offset / deviation).powi(2)).max(0.0)
    };
    let angle = rotation_angle(&(usual.rotation().transpose() * pose.rotation()));
    let turned = gain(angle, turn, angle_range, rotation_axes::<D>().len());
    let shifted = gain((pose.shift - usual.shift).norm(), shift, prior.radius * usual.scale(), D);
    let size = (pose.scale() / usual.scale()).ln().powi(2)
        / (prior.pose_statistics.stretch.variances[0] + scale_variance);
    size - if turned > 0.0 { turned + shifted } else { 0.0 }
}

/// Whether the `best` shape is clearly further from an `other` than a shape is from the mean.
fn differ<const D: usize>(prior: &Prior<D>, best: &State<D>, other: &State<D>) -> bool {
    let parameters = RefusalParameters::default();
    let [first, second] = [best, other].map(|state| prior.fitter().shape(state));
    let second = Bvh::new(second);
    let points: Vec<&Vector<D>> = first.points[..prior.points]
        .iter()
        .step_by(prior.points.div_ceil(parameters.compared_points))
        .collect();
    let squares: f64 = points
        .iter()
        .map(|&point| (second.nearest(point, Hint::default()).point - point).norm_squared())
        .sum();
    let factor = if pose_cost(prior, &best.pose) < 0.0 {
        parameters.upright_rival_variance
    } else {
        parameters.rival_variance
    };
    let allowed = factor * prior.variance_after(0) + (parameters.rival_gap * prior.radius).powi(2);
    squares / points.len() as f64 > best.pose.scale().powi(2) * allowed
}

/// Refuses a fit that leaves the boundary far further off than a new shape of the model's kind would lie.
fn checked<const D: usize>(evidence: &Evidence<D>, fit: Fit<D>) -> Result<Fit<D>> {
    let prior = evidence.prior;
    let RefusalParameters { residual_deviations, residual_gap, .. } = Default::default();
    let usual = prior.variance_after(Effort::CLOSE.modes.unwrap_or_default()).sqrt();
    let allowed = fit.state.pose.scale() * (residual_deviations * usual + residual_gap * prior.radius);
    if fit.distance <= allowed {
        return Ok(fit);
    }
    let hint = match prior.alignment {
        Alignment::None => message!(
            "and that it lies where the training shapes do, as the model has ",
            Setting::Alignment.to("none")
        ),
        _ if evidence.landmarks.is_empty() => message!("its label and its side (", Setting::Mirror, ")"),
        _ => message!("its side (", Setting::Mirror, "), and that its landmarks are in the same frame"),
    };
    let (distance, allowed) = (rounded(fit.distance), rounded(allowed));
    Err(Error::Invalid(message!(
        "it does not look like a part of the model's shape: at best it lies {distance} off, where {allowed} would \
         pass; check its units, ",
        hint
    )))
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use faer::Mat;

    use super::*;
    use crate::geometry::{Boundary, Matrix};
    use crate::model::ShapeModel;
    use crate::training::{PoseStatistics, Regression};

    #[test]
    fn only_a_winner_in_the_training_pose_is_allowed_a_wider_difference() {
        let angles = (0..100).map(|k| TAU * f64::from(k) / 100.0);
        let circle = Boundary::outline(angles.map(|angle| [angle.cos(), angle.sin()].into()).collect());
        let regression = Regression { mean: vec![0.0; 4], variances: vec![0.0; 4], slopes: Mat::zeros(1, 4) };
        let pose_statistics = PoseStatistics {
            pose: Pose::identity(),
            spread: [0.0; 2],
            stretch: regression.clone(),
            landmarks: regression,
        };
        let prior = Prior {
            surface: Bvh::new(circle.clone()),
            shape: ShapeModel::with_unit_variances(circle, Mat::zeros(1, 200), 10),
            points: 100,
            learned: 0..1,
            added: 1..1,
            radius: 1.0,
            unseen: 0.01,
            least: 0.0,
            scatter: Vec::new(),
            pose_statistics: &pose_statistics,
            alignment: Alignment::Rigid,
            turns: true,
        };
        // The circles lie a mean square of 0.045 apart, which is between twice and nine times the variance.
        let half_turn = Pose { linear: -Matrix::<2>::identity(), shift: [0.3, 0.0].into() };
        let [usual, turned] = [Pose::identity(), half_turn].map(|pose| State { pose, weights: vec![0.0] });
        assert!(!differ(&prior, &usual, &turned));
        assert!(differ(&prior, &turned, &usual));
    }
}
