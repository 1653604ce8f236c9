//! Whether a set holds shapes of two hands.
//!
//! Some cases also fit better as mirror images if the shape is nearly symmetric, or bends both ways. Two hands differ
//! from those in the gap between them: no case of the set is near to being its own mirror image.

use super::cases::for_each_silently;
use super::likeness::{Likeness, Matching, Reference, Residuals};
use super::{Cases, Subset};
use crate::Result;
use crate::geometry::{Alignment, Boundary};
use crate::median::{fence, median};
use crate::parameters::parameters;

parameters! {
    /// A *gain* is the logarithm of how many times better a case fits the mirror image of a reference than the
    /// reference itself.
    struct HandParameters {
        /// How many typical cases serve as references. One alone has asymmetries of its own.
        references: usize = 3,
        /// This many radii are added to both residuals, so that tiny ones give no ratio.
        allowance: f64 = 0.005,
        /// The median gain of each hand is at least this. Hippocampi have 0.4 to 0.5, and mandibles under 0.1.
        least_gain: f64 = 0.18,
        /// And this more, over the number of other cases: a few can fall into two sides by chance.
        chance_gain: f64 = 1.2,
        /// Against one reference alone, some case of the other hand gains at least this.
        least_single_gain: f64 = 0.13,
        /// A case lies between the hands if it is under this share of the way from symmetry to a typical case.
        between: f64 = 0.35,
        /// Or if its distance from its own mirror image is under this share of the median.
        least_asymmetry: f64 = 0.4,
        /// Or under this share of the median distance from a case to a reference of its hand.
        least_gap: f64 = 0.7,
        /// If this share of the cases lie between them, they are one shape that varies.
        most_between: f64 = 0.04,
        /// How far, in that same measure, the border moves towards the rarer hand for each e-fold that it is rarer.
        prior_shift: f64 = 0.06,
    }
}

/// The gain of a case.
fn gain(residuals: &Residuals) -> f64 {
    let allowance = HandParameters::default().allowance;
    ((residuals.plain + allowance) / (residuals.mirrored + allowance)).ln()
}

/// Whether the shape has a hand, and some case fits better as a mirror image.
pub(super) fn may_have_two_hands(likeness: &Likeness) -> bool {
    let HandParameters { least_gain, least_single_gain, .. } = Default::default();
    let gains = likeness.others().map(gain);
    median(gains.clone().map(f64::abs)) > least_gain && gains.fold(0.0, f64::max) > least_single_gain
}

/// The cases of the hand that fewer have, or none if there are not two hands. Of two hands that are as common, that of
/// the first id in the alphabet is kept. `first` is against a typical case, and `typical` are more such cases.
pub(super) fn rarer_hand<const D: usize>(
    cases: &dyn Cases<D>,
    first: Likeness,
    typical: &[usize],
    matching: Matching,
) -> Result<Vec<usize>> {
    if !may_have_two_hands(&first) {
        return Ok(Vec::new());
    }
    let parameters = HandParameters::default();
    let mut all = vec![first];
    for &reference in typical.iter().take(parameters.references - 1) {
        all.push(Likeness::new(cases, reference, matching)?);
    }
    let residuals = pooled(&all);
    // The difference of the squares is a projection on the line from a shape to its mirror image. So scaled, it is
    // -1 for a typical case of the first reference's hand, 0 for a symmetric one, and 1 for the other hand.
    let lead = |own: &Residuals| own.plain.powi(2) - own.mirrored.powi(2);
    let usual = median(residuals.iter().map(|own| lead(own).abs()));
    let sides = Vec::from_iter(residuals.iter().map(|own| lead(own) / usual));

    let needed = parameters.least_gain + parameters.chance_gain / (cases.count() - 1) as f64;
    let beyond =
        |sign: f64, border: f64| Vec::from_iter((0..sides.len()).filter(|&at| sign * sides[at] > border));
    let is_hand = |sign: f64| {
        let members = beyond(sign, parameters.between);
        !members.is_empty() && median(members.iter().map(|&at| sign * gain(&residuals[at]))) > needed
    };
    if !is_hand(1.0) || !is_hand(-1.0) || are_joined(cases, &residuals, &sides, matching)? {
        return Ok(Vec::new());
    }
    let rank = |sign: f64| {
        let members = beyond(sign, 0.0);
        (members.len(), std::cmp::Reverse(members.iter().map(|&at| cases.id(at)).min()))
    };
    let rarer = if rank(1.0) < rank(-1.0) { 1.0 } else { -1.0 };
    let odds = rank(-rarer).0 as f64 / rank(rarer).0 as f64;
    Ok(beyond(rarer, (parameters.prior_shift * odds.ln()).min(parameters.between)))
}

/// Each case's root mean square residuals against the other references, all taken in the hand of the first.
fn pooled(all: &[Likeness]) -> Vec<Residuals> {
    let of_case = |index: usize| {
        let squares = all.iter().filter(|likeness| likeness.reference != index).map(|likeness| {
            let Residuals { plain, mirrored } = likeness.residuals[index];
            let is_mirrored = gain(&all[0].residuals[likeness.reference]) > 0.0;
            if is_mirrored { [mirrored, plain] } else { [plain, mirrored] }
                .map(|residual| residual * residual)
        });
        let root_mean = |which: usize| {
            (squares.clone().map(|both| both[which]).sum::<f64>() / squares.clone().count() as f64).sqrt()
        };
        Residuals { plain: root_mean(0), mirrored: root_mean(1) }
    };
    (0..all[0].residuals.len()).map(of_case).collect()
}

/// Whether nearly symmetric cases lead from one side to the other. Outliers do not count as such.
fn are_joined<const D: usize>(
    cases: &dyn Cases<D>,
    residuals: &[Residuals],
    sides: &[f64],
    matching: Matching,
) -> Result<bool> {
    let HandParameters { between, least_asymmetry, least_gap, most_between, .. } = Default::default();
    let farthest = fence(residuals.iter().map(Residuals::least));
    let usual = Vec::from_iter((0..sides.len()).filter(|&at| residuals[at].least() <= farthest));
    let are_many = |count: usize| count as f64 > most_between * usual.len() as f64;
    if are_many(usual.iter().filter(|&&at| sides[at].abs() < between).count()) {
        return Ok(true);
    }
    // A shape that bends the other way may fit a reference best head to tail, which hides how near it is to straight.
    let asymmetries = for_each_silently(&Subset { all: cases, indices: &usual }, |_, shape| {
        Ok(asymmetry(shape, matching))
    })?;
    let least = (least_asymmetry * median(asymmetries.iter().copied()))
        .max(least_gap * median(residuals.iter().map(Residuals::least)));
    Ok(are_many(asymmetries.iter().filter(|&&own| own < least).count()))
}

/// The distance between a shape and its own mirror image, in radii.
fn asymmetry<const D: usize>(shape: &Boundary<D>, matching: Matching) -> f64 {
    Reference::new(shape, matching, Alignment::Similarity).residuals(shape).mirrored
}
