//! The pose that a completion starts from, and whether it can be believed.

use rayon::prelude::*;

use super::Prior;
use super::evidence::{Effort, Evidence, Fit, Mark};
use super::prior::WIDEST_STRETCH;
use crate::align::{PartSearch, centroid_size, procrustes_pose, radius};
use crate::geometry::{
    Alignment, Bvh, Hint, Pose, Vector, centroid, rotation_angle, rotation_axes, symmetric_eigen,
};
use crate::model::State;
use crate::words::{counted, rounded};
use crate::{Error, Result, Setting, message};

/// Enough to rank poses, and enough to decide between the best.
const ROUGH: Effort = Effort { modes: Some(6), spots: 80, spacing: 0.3 };
const CLOSE: Effort = Effort { modes: Some(CLOSE_MODES), spots: 300, spacing: 0.3 };
const CLOSE_MODES: usize = 25;
/// The least lead in cost over any other pose: odds of about twelve to one.
const LEAD: f64 = 5.0;

/// A fit with a few modes, in the right pose.
pub(super) fn find<const D: usize>(evidence: &Evidence<D>) -> Result<Fit<D>> {
    let (prior, part) = (evidence.prior, evidence.points(40));
    let usual = prior.habits.pose();
    if let Some(pose) = by_landmarks(evidence)?.or((prior.alignment == Alignment::None).then_some(usual)) {
        let independent = evidence.independent(CLOSE, pose.scale());
        return checked(evidence, best_fits(evidence, vec![pose], independent).remove(0));
    }
    if part.is_empty() {
        return Err(Error::invalid(format!(
            "{} cannot fix the pose; give at least {}",
            counted(evidence.marks.len(), "landmark", "landmarks"),
            if D == 2 { "two that lie apart" } else { "three that are not in a line" }
        )));
    }
    let (scales, size) = (scales(prior), radius(&part) / prior.radius);
    if !(0.1 * scales[0]..2.0 * scales[scales.len() - 1]).contains(&size) {
        return Err(Error::invalid(format!(
            "it is {} times as large as the training shapes; check its units",
            rounded(size / usual.scale())
        )));
    }

    searched(evidence, &scales)
}

/// The best fit of all, unless another pose or the mirror image rivals it.
fn searched<const D: usize>(evidence: &Evidence<D>, scales: &[f64]) -> Result<Fit<D>> {
    let (prior, usual, mirrored) = (evidence.prior, evidence.prior.habits.pose(), evidence.mirrored());
    let (search, independent) =
        (PartSearch::new(&prior.shape.mean), evidence.independent(CLOSE, usual.scale()));
    let everywhere = |evidence: &Evidence<D>, starts: usize| {
        let (part, count) = (evidence.points(40), starts.div_ceil(scales.len()).max(4));
        let mut poses = vec![usual];
        for &scale in scales {
            poses.extend(search.poses(&part, scale, Some(usual.rotation()), count / 3));
            if prior.turns {
                poses.extend(search.poses(&part, scale, None, count));
            }
        }
        best_fits(evidence, poses, independent)
    };
    // The best fit, and how much more its nearest rival costs, and how much less the mirror image.
    let outcome = |starts: usize| {
        let (mut fits, mirrored) =
            rayon::join(|| everywhere(evidence, starts), || everywhere(&mirrored, starts));
        let best = fits.remove(0);
        let rival = fits.iter().find(|other| differ(prior, &best.state, &other.state));
        let (lead, gain) =
            (rival.map_or(f64::INFINITY, |rival| rival.cost - best.cost), best.cost - mirrored[0].cost);
        (best, lead, gain)
    };
    // A shape that is its own mirror image gains by chance, the more the larger the part.
    let chance = 8.0 + 0.3 * independent;
    // Without a clear winner, the right pose may have been missed.
    let (best, lead, gain) = match outcome(12) {
        (best, lead, gain) if lead > 3.0 * LEAD && gain < chance => (best, lead, gain),
        _ => outcome(60),
    };
    if gain >= chance {
        return Err(Error::Invalid(message!(
            "its mirror image fits the model far better, so it is probably of the other side; use ",
            Setting::Mirror,
            ", or give landmarks"
        )));
    }
    match checked(evidence, best)? {
        best if lead >= LEAD => Ok(best),
        _ => Err(Error::invalid(
            "it fits the model about as well in several poses; give more of it, or landmarks, or bring it \
             into the pose of the training shapes",
        )),
    }
}

/// The pose that the landmarks fix, if they do. Fails if they cannot be the model's.
fn by_landmarks<const D: usize>(evidence: &Evidence<D>) -> Result<Option<Pose<D>>> {
    let (prior, marks) = (evidence.prior, &evidence.marks);
    let (own, given): (Vec<_>, Vec<_>) =
        marks.iter().map(|mark| (prior.shape.mean.points[mark.vertex], mark.target)).unzip();
    let centre = centroid(&own);
    let moments = own.iter().map(|point| (point - centre) * (point - centre).transpose()).sum();
    let narrowest = symmetric_eigen::<D>(&moments).0[D - 2].sqrt();
    if marks.is_empty() || (prior.turns && narrowest < 0.1 * prior.radius) {
        return Ok(None);
    }
    let usual = prior.habits.pose();
    let turn = if prior.turns { procrustes_pose(&own, &given, Alignment::Rigid) } else { usual }.rotation();
    let mut scale = centroid_size(&given) / centroid_size(&own);
    if scale == 0.0 {
        return Err(Error::invalid("its landmarks are all in one place"));
    }
    // Near the training size, the prior has its say; and one landmark has none.
    if prior.alignment == Alignment::Rigid
        || !scale.is_finite()
        || (scale / usual.scale()).ln().abs() < WIDEST_STRETCH
    {
        scale = usual.scale();
    }
    let moved = Pose::through(turn * scale, &centre, &centroid(&given));
    let pose = if prior.alignment == Alignment::None { usual } else { moved };

    let excess = |mark: &Mark<D>| {
        let usual = prior.shape.rates.subcols(mark.vertex * D, D).norm_l2();
        let gap = (mark.target - pose.apply(&prior.shape.mean.points[mark.vertex])).norm() / pose.scale();
        gap / (4.0 * usual).max(0.4 * prior.radius)
    };
    match marks.iter().max_by(|a, b| excess(a).total_cmp(&excess(b))).filter(|worst| excess(worst) > 1.0) {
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
    let stretch = &prior.habits.stretch;
    let reach = 2.0 * stretch.variances[0].sqrt();
    let steps = ((reach / WIDEST_STRETCH - 0.5).max(0.0) as i32).min(8);
    let step = WIDEST_STRETCH.max(reach / 9.0);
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
    let mut kept: Vec<Fit<D>> = Vec::new();
    for fit in ranked(poses.into_iter().map(|pose| State { pose, weights: Vec::new() }).collect(), ROUGH) {
        let is_new = |other: &Fit<D>| {
            let between = fit.state.pose.then(&other.state.pose.inverse());
            rotation_angle(&between.rotation()) > 0.2 || between.shift.norm() > 0.2 * evidence.prior.radius
        };
        if kept.len() < 4 && kept.iter().all(is_new) {
            kept.push(fit);
        }
    }
    ranked(kept.into_iter().map(|fit| fit.state).collect(), CLOSE)
}

/// What a pose adds to a fit's cost. The training pose counts for it, but no pose is ruled out.
fn pose_cost<const D: usize>(prior: &Prior<D>, pose: &Pose<D>) -> f64 {
    let (usual, [turn, shift]) = (prior.habits.pose(), prior.habits.spread);
    // The gain of a normal distribution over an even one of this `range`.
    let gain = |offset: f64, deviation: f64, range: f64, axes: usize| {
        let deviation = deviation.max(0.1 * range);
        (2.0 * axes as f64 * (range / deviation).ln() - (offset / deviation).powi(2)).max(0.0)
    };
    let angle = rotation_angle(&(usual.rotation().transpose() * pose.rotation()));
    let turned = gain(angle, turn, 1.5, rotation_axes::<D>().len());
    let shifted = gain((pose.shift - usual.shift).norm(), shift, prior.radius * usual.scale(), D);
    let size = (pose.scale() / usual.scale()).ln().powi(2) / (prior.habits.stretch.variances[0] + 0.01);
    size - if turned > 0.0 { turned + shifted } else { 0.0 }
}

/// Whether the `best` shape is clearly further from an `other` than a shape is from the mean.
fn differ<const D: usize>(prior: &Prior<D>, best: &State<D>, other: &State<D>) -> bool {
    let [first, second] = [best, other].map(|state| prior.fitter().shape(state));
    let second = Bvh::new(second);
    let points: Vec<&Vector<D>> =
        first.points[..prior.points].iter().step_by(prior.points.div_ceil(200)).collect();
    let squares: f64 = points
        .iter()
        .map(|&point| (second.nearest(point, Hint::default()).point - point).norm_squared())
        .sum();
    // A winner in the training pose leaves less to doubt, and its uncertainty covers lesser differences.
    let factor = if pose_cost(prior, &best.pose) < 0.0 { 9.0 } else { 2.0 };
    let allowed = factor * prior.variance_after(0) + (0.03 * prior.radius).powi(2);
    squares / points.len() as f64 > best.pose.scale().powi(2) * allowed
}

/// Refuses a fit that leaves the boundary far further off than a new shape of the model's kind would lie.
fn checked<const D: usize>(evidence: &Evidence<D>, fit: Fit<D>) -> Result<Fit<D>> {
    let prior = evidence.prior;
    let usual = prior.variance_after(CLOSE_MODES).sqrt();
    let allowed = fit.state.pose.scale() * (2.5 * usual + 0.02 * prior.radius);
    if fit.distance <= allowed {
        return Ok(fit);
    }
    let hint = match prior.alignment {
        Alignment::None => message!(
            "and that it lies where the training shapes do, as the model has ",
            Setting::Alignment.to("none")
        ),
        _ if evidence.marks.is_empty() => message!("its label and its side (", Setting::Mirror, ")"),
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
    use crate::training::{Habits, Trend};

    #[test]
    fn only_a_winner_in_the_training_pose_is_allowed_a_wider_difference() {
        let angles = (0..100).map(|k| TAU * f64::from(k) / 100.0);
        let circle = Boundary::outline(angles.map(|angle| [angle.cos(), angle.sin()].into()).collect());
        let trend = Trend { mean: vec![0.0; 4], variances: vec![0.0; 4], slopes: Mat::zeros(1, 4) };
        let habits =
            Habits { pose: Pose::identity(), spread: [0.0; 2], stretch: trend.clone(), landmarks: trend };
        let prior = Prior {
            surface: Bvh::new(circle.clone()),
            shape: ShapeModel::of_rates(circle, Mat::zeros(1, 200), 10),
            points: 100,
            learned: 0..1,
            radius: 1.0,
            unseen: 0.01,
            least: 0.0,
            scatter: Vec::new(),
            habits: &habits,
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
