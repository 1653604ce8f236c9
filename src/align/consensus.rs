//! One set of landmarks on a target from several templates: first the pose that they agree on, and then a robust
//! mean of where each puts each landmark.

use rayon::prelude::*;

use super::{Carried, Curve, OrientedSamples, SpaceWarp, Template};
use crate::geometry::Vector;
use crate::median::{median, root_mean_square};
use crate::parameters::parameters;

parameters! {
    /// Lengths are in the target's radii. A score is the logarithm of a rough fit's cost.
    struct ConsensusParameters<const D: usize> {
        /// Two fits have the same pose if their landmarks are closer than this, as a root mean square.
        same_pose: f64 = 0.3,
        /// Lesser differences in cost come of the sampling.
        cost_noise: f64 = 0.03,
        /// What reflecting adds to one template's score. With more templates, it falls as their mean's standard
        /// error does. Between symmetric shapes the two hands' scores differed by up to 0.01 on skulls, 0.035 on
        /// vertebrae and 0.06 on outlines, and between molars of unlike species by at least 0.13.
        reflection: f64 = if D == 2 { 0.15 } else { 0.07 },
        /// The most that one template can hold against a pose.
        most_score: f64 = 0.3,
        /// Another pose is as likely if it is behind by less than this for each template.
        clear_lead: f64 = 0.03,
        /// A template's landmark has half the weight if it is this many times as far off as the median one.
        reach: f64 = 2.0,
        /// The rounds of reweighting.
        rounds: usize = 10,
        /// How far templates scatter about their mean, as a share of the deformation that fits them. Skulls gave
        /// 0.73, vertebrae 0.70 and outlines 0.55.
        scatter: f64 = 0.65,
    }
}

/// One landmark on a target.
pub(crate) struct PlacedLandmark<const D: usize> {
    pub point: Vector<D>,
    /// The root mean square error that is expected of it.
    pub uncertainty: f64,
    /// The median of the templates' [`misfit`](Carried::misfit) there.
    pub misfit: f64,
    /// Whether most templates put it past the target's rim.
    pub is_beyond: bool,
}

/// The landmarks on a target, and the signs of how far to trust them.
pub(crate) struct Consensus<const D: usize> {
    pub landmarks: Vec<PlacedLandmark<D>>,
    /// The target's radius.
    pub radius: f64,
    /// The share of the templates that found this pose. The others had no say.
    pub agreement: f64,
    /// Whether most of those were reflected.
    pub is_reflected: bool,
    /// Whether another pose fits about as well.
    pub is_ambiguous: bool,
    /// The median of their [`cost`](SpaceWarp::cost).
    pub cost: f64,
    /// The median of their lesser [`overlap`](SpaceWarp::overlap).
    pub overlap: f64,
}

/// A template's rough fit from one pose.
struct Candidate<const D: usize> {
    warp: SpaceWarp<D>,
    landmarks: Vec<Vector<D>>,
}

impl<const D: usize> Consensus<D> {
    /// Places the landmarks of `templates`, of which there must be one. Symmetric ones are never reflected. `curve`
    /// is the target again, if it is one.
    #[inline(never)]
    pub fn new(
        templates: &[&Template<D>],
        target: &OrientedSamples<D>,
        curve: Option<&Curve<D>>,
        may_reflect: bool,
    ) -> Self {
        let may_reflect = may_reflect && !most(templates.iter().map(|template| template.is_symmetric));
        let search = |template: &&Template<D>| {
            let candidate =
                |warp: SpaceWarp<D>| Candidate { landmarks: warp.apply_all(&template.landmarks), warp };
            Vec::from_iter(template.shape.search(target, may_reflect).into_iter().map(candidate))
        };
        let candidates: Vec<_> = templates.par_iter().map(search).collect();
        let (chosen, is_ambiguous) = choose_pose(&candidates, target.radius());
        let refine = |(template, rough): (&&Template<D>, Option<&SpaceWarp<D>>)| {
            let mut warp = template.shape.refine(rough?, target);
            let curves = template.curve.as_ref().zip(curve);
            if let Some(along) = curves.and_then(|(own, other)| own.carry(&template.landmarks, other, &warp))
            {
                warp.cost = warp.cost.min(along.deformation / target.radius());
                (warp.deformation, warp.overlap) = (along.deformation, [1.0; 2]);
                return Some((along.carried, warp));
            }
            let carried = template.landmarks.iter().map(|point| template.shape.carry(&warp, target, point));
            Some((Vec::from_iter(carried), warp))
        };
        let (carried, warps): (Vec<_>, Vec<_>) = templates.par_iter().zip(chosen).filter_map(refine).unzip();
        Self {
            landmarks: combine(&carried, median(warps.iter().map(|warp| warp.deformation))),
            radius: target.radius(),
            agreement: warps.len() as f64 / templates.len() as f64,
            is_reflected: most(warps.iter().map(SpaceWarp::is_reflected)),
            is_ambiguous,
            cost: median(warps.iter().map(|warp| warp.cost)),
            overlap: median(warps.iter().map(|warp| warp.overlap[0].min(warp.overlap[1]))),
        }
    }
}

fn most(votes: impl ExactSizeIterator<Item = bool>) -> bool {
    votes.len() < 2 * votes.filter(|&vote| vote).count()
}

/// Of all the templates' candidates, the pose that they score best together. Returns each template's fit from it,
/// if it has one, and whether another pose is nearly as good.
fn choose_pose<const D: usize>(
    candidates: &[Vec<Candidate<D>>],
    radius: f64,
) -> (Vec<Option<&SpaceWarp<D>>>, bool) {
    let ConsensusParameters::<D> { same_pose, cost_noise, reflection, most_score, clear_lead, .. } =
        Default::default();
    let count = candidates.len() as f64;
    let agree = |a: &Candidate<D>, b: &Candidate<D>| {
        let gaps = a.landmarks.iter().zip(&b.landmarks).map(|(a, b)| (a - b).norm());
        root_mean_square(gaps) < same_pose * radius
    };
    let score = |one: &Candidate<D>, reflection: f64| {
        one.warp.cost.hypot(cost_noise).ln() + reflection * f64::from(one.warp.is_reflected())
    };
    let joint = |one: &Candidate<D>| score(one, reflection / count.sqrt());
    let total = |pose: &Candidate<D>| {
        let of_template = |own: &Vec<Candidate<D>>| {
            let worst = own.iter().map(joint).fold(f64::MAX, f64::min) + most_score;
            own.iter().filter(|one| agree(one, pose)).map(joint).fold(worst, f64::min)
        };
        candidates.iter().map(of_template).sum::<f64>()
    };
    let mut poses = Vec::from_iter(candidates.iter().flatten().map(|pose| (total(pose), pose)));
    poses.sort_by(|a, b| a.0.total_cmp(&b.0).then(joint(a.1).total_cmp(&joint(b.1))));
    let (least, best) = poses[0];
    // A symmetric shape fits as well in the other hand, which casts no doubt on its own.
    let is_rival =
        |pose: &Candidate<D>| !agree(pose, best) && pose.warp.is_reflected() <= best.warp.is_reflected();
    let is_ambiguous = poses.iter().any(|&(total, pose)| {
        total < least + clear_lead * count
            && is_rival(pose)
            && !poses.iter().any(|&(_, between)| agree(between, pose) && agree(between, best))
    });
    let chosen = candidates.iter().map(|own| {
        let agreeing = own.iter().filter(|one| std::ptr::eq(*one, best) || agree(one, best));
        agreeing.min_by(|a, b| score(a, reflection).total_cmp(&score(b, reflection))).map(|one| &one.warp)
    });
    (chosen.collect(), is_ambiguous)
}

/// The Cauchy M-estimate of each landmark, from where each template `carried` it by a typical `deformation`.
fn combine<const D: usize>(carried: &[Vec<Carried<D>>], deformation: f64) -> Vec<PlacedLandmark<D>> {
    let ConsensusParameters::<D> { reach, rounds, scatter, .. } = Default::default();
    let (templates, landmarks) = (carried.len() as f64, 0..carried[0].len());
    let of = |at: usize| carried.iter().map(move |template| template[at]);
    let middle = |at| Vector::<D>::from_fn(|k, _| median(of(at).map(|one| one.point[k])));
    let mut points = Vec::from_iter(landmarks.clone().map(middle));
    let gaps = |at: usize, point: Vector<D>| of(at).map(move |one| (one.point - point).norm());
    for _ in 0..rounds {
        // A few templates may agree closely by chance, so the scale is no less than that over all landmarks.
        let usual = median(points.iter().enumerate().flat_map(|(at, &point)| gaps(at, point)));
        for (at, point) in points.iter_mut().enumerate() {
            let reach = (reach * median(gaps(at, *point)).max(usual)).max(f64::MIN_POSITIVE);
            let weights = gaps(at, *point).map(|gap| (1.0 + (gap / reach).powi(2)).recip());
            let sum: Vector<D> = of(at).zip(weights.clone()).map(|(one, weight)| one.point * weight).sum();
            *point = sum / weights.sum::<f64>();
        }
    }

    let misfits = Vec::from_iter(landmarks.clone().map(|at| median(of(at).map(|one| one.misfit))));
    let usual_misfit = root_mean_square(misfits.iter().copied()).max(f64::MIN_POSITIVE);
    let placed = |at: usize| {
        // The deformation stands in for one more template, half of it in proportion to the local misfit.
        let prior = (scatter * deformation).powi(2) * 0.5 * (1.0 + (misfits[at] / usual_misfit).powi(2));
        let variance = (prior + gaps(at, points[at]).map(|gap| gap * gap).sum::<f64>()) / templates;
        PlacedLandmark {
            point: points[at],
            // The target differs from the templates' mean as they do, and that mean is itself uncertain.
            uncertainty: (variance * (1.0 + templates.recip())).sqrt(),
            misfit: misfits[at],
            is_beyond: most(of(at).map(|one| one.is_beyond)),
        }
    };
    landmarks.map(placed).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wild_template_hardly_moves_a_landmark_and_makes_it_uncertain() {
        let at = |x: f64| Carried { point: Vector::from([x, 0.0]), misfit: 0.1, is_beyond: false };
        let carried = [[-0.1, 9.9], [0.1, 10.1], [0.0, 10.0], [0.0, 30.0]].map(|xs| xs.map(at).to_vec());
        let placed = combine(&carried, 0.1);
        assert!(placed[0].point.x.abs() < 1e-9 && (placed[1].point.x - 10.0).abs() < 0.01);
        assert!(placed[0].uncertainty < 0.1 && placed[1].uncertainty > 1.0);
    }
}
