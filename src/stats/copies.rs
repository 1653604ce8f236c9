//! Finds the cases that are near-copies of one shape, whatever their names say.
//!
//! Among independent cases, the distances r₁ < r₂ < … to a case's neighbours grow steadily: each k·ln(rₖ₊₁ / rₖ)
//! is exponential, with a mean of one over the intrinsic dimension (Levina and Bickel 2004). Copies are each
//! other's nearest neighbours, and after them comes a gap that this leaves no chance for.

use std::collections::BTreeSet;
use std::f64::consts::LN_2;

use faer::Mat;
use rayon::prelude::*;

use crate::Result;
use crate::align::radius;
use crate::geometry::{Boundary, Moments, Vector, area_normal, centroid};
use crate::median::median;
use crate::parameters::parameters;
use crate::training::{Cases, for_each_silently};
use crate::words::folded;

parameters! {
    struct CopyParameters {
        /// The most neighbours that are looked at, and so the most copies of one case that are found at once.
        neighbours: usize = 64,
        /// A set of more than one in so many cases is a kind of shape, and not copies of one.
        fewest_sets: usize = 5,
        /// A set of this many may be copies, however few the cases are.
        small_set: usize = 4,
        /// The nearest other case is at least this many times as far from a copy as its farthest fellow is.
        least_gap: f64 = 1.2,
        /// The false discovery rate where a few cases have copies.
        false_discoveries: f64 = 0.01,
        /// What is added to it where all have, as by design. Chance seldom gives that, so it falls with the cube
        /// of their share. In simulation, this finds most replicates whose error is half the subjects' variation.
        when_all_have_copies: f64 = 0.3,
        /// The dimension is estimated from the gaps between this many neighbours.
        neighbours_for_dimension: usize = 8,
        /// This many sets show how near copies lie in this data. Cases as near are then copies without a gap.
        sets_for_scale: usize = 3,
        /// What "as near" allows, over the median extent of those sets.
        scale_tolerance: f64 = 1.2,
        /// If this share of the cases equal another, that is by design however coarse they are.
        repeated_share: f64 = 0.9,
        /// The cases in one matrix product.
        batch: usize = 128,
        /// A shape's descriptor is some histograms of distances, with this many bins over three radii.
        bins: usize = 48,
        /// Descriptors that are nearer than this differ by rounding.
        rounding: f64 = 1e-6,
    }
}

/// A number for each case's subject, in the order of their names. A case without one is a subject of its own.
/// Near-copies of one shape have one subject, in whatever pose and size, and however they are named.
///
/// # Errors
/// If a case cannot be read.
#[inline(never)]
pub fn number_subjects<const D: usize>(cases: &dyn Cases<D>) -> Result<Vec<usize>> {
    let names = (0..cases.count()).map(|case| cases.subject(case).map(folded).ok_or_else(|| cases.id(case)));
    let mut subjects = ranks(&Vec::from_iter(names));
    let descriptors = for_each_silently(cases, |_, shape| Ok(descriptor(shape)))?;
    if descriptors.iter().all(|own| own.len() == descriptors[0].len() && own.iter().all(|x| x.is_finite())) {
        for set in near_copies(&descriptors, CopyParameters::default().rounding, &vec![0.0; cases.count()]) {
            merge(&mut subjects, &set);
        }
    }
    Ok(ranks(&subjects))
}

/// Each value's place among the distinct ones.
pub(super) fn ranks<T: Ord>(values: &[T]) -> Vec<usize> {
    let distinct = Vec::from_iter(BTreeSet::from_iter(values));
    values.iter().map(|value| distinct.partition_point(|other| *other < value)).collect()
}

/// Gives one label, the least, to all that share a label with one of `cases`. Says whether that changed any.
pub(super) fn merge(labels: &mut [usize], cases: &[usize]) -> bool {
    let merged = BTreeSet::from_iter(cases.iter().map(|&case| labels[case]));
    let Some(&least) = merged.first().filter(|_| merged.len() > 1) else { return false };
    labels.iter_mut().filter(|label| merged.contains(label)).for_each(|label| *label = least);
    true
}

/// The cases that have each label, in the labels' order.
pub(super) fn members(labels: &[usize]) -> Vec<Vec<usize>> {
    let mut cases = Vec::from_iter(0..labels.len());
    cases.sort_by_key(|&case| labels[case]);
    cases.chunk_by(|&a, &b| labels[a] == labels[b]).map(<[usize]>::to_vec).collect()
}

/// Numbers that describe a shape with no model, and do not change with its pose, size or hand.
fn descriptor<const D: usize>(shape: &Boundary<D>) -> Vec<f64> {
    let points = &shape.points;
    if shape.is_bare() {
        let (centre, radius) = (centroid(points), radius(points));
        let others = |at: usize| {
            [centre, points[(at + 1) % points.len()], points[(at + points.len() / 2) % points.len()]]
        };
        return (0..points.len())
            .flat_map(|at| others(at).map(|other| (points[at] - other).norm() / radius))
            .collect();
    }
    // How the boundary's area is distributed over the distance from the centre, and along each principal axis.
    let (to_own, area, bins) =
        (Moments::of(shape).frame().inverse(), shape.area(), CopyParameters::default().bins);
    let mut histograms = vec![0.0; (D + 1) * (bins + 1)];
    for cell in &shape.cells {
        let corners = shape.corners(cell);
        let middle = to_own.apply(&(corners.iter().sum::<Vector<D>>() / D as f64));
        let (weight, distances) = (area_normal(&corners).norm() / area, middle.iter().map(|x| x.abs()));
        for (histogram, distance) in histograms.chunks_mut(bins + 1).zip(distances.chain([middle.norm()])) {
            let place = (distance / 3.0 * bins as f64).min(bins as f64 - 1.0);
            histogram[place as usize] += weight * (1.0 - place.fract());
            histogram[place as usize + 1] += weight * place.fract();
        }
    }
    let cumulative =
        |histogram: &[f64]| Vec::from_iter((1..=bins).map(|end| histogram[..end].iter().sum::<f64>()));
    histograms.chunks(bins + 1).flat_map(cumulative).collect()
}

/// The sets of near-copies among cases with these `features`. Distances under `rounding` count as equal.
///
/// A mask's grid allows only shapes that lie some `steps` apart, so on thick slices different subjects may be equal.
/// A gap therefore counts only as far as it is beyond a case's step.
///
/// A set may hold earlier ones, as where each of two photographs was digitised twice.
pub(super) fn near_copies(features: &[Vec<f64>], rounding: f64, steps: &[f64]) -> Vec<Vec<usize>> {
    let parameters = CopyParameters::default();
    let most = (features.len() / parameters.fewest_sets).max(parameters.small_set.min(features.len() / 3));
    let (mut labels, mut found) = (Vec::from_iter(0..features.len()), Vec::new());
    loop {
        let (known, before) = (members(&labels), found.len());
        if known.len() <= parameters.small_set {
            return found;
        }
        let nearest = neighbours(features, &known, rounding);
        let twins = nearest.iter().filter(|own| own[0].0 <= rounding).count();
        let are_repeated = twins as f64 >= parameters.repeated_share * known.len() as f64;
        let steps = Vec::from_iter(known.iter().map(|set| if are_repeated { 0.0 } else { steps[set[0]] }));
        let sizes = Vec::from_iter(known.iter().map(Vec::len));
        for set in isolated_sets(&nearest, &steps, &sizes, most) {
            let cases = Vec::from_iter(set.iter().flat_map(|&at| &known[at]).copied());
            if cases.len() <= most && merge(&mut labels, &cases) {
                found.push(cases);
            }
        }
        if found.len() == before {
            return found;
        }
    }
}

/// For each of some `sets` of cases, the distances and the places of the nearest others, in order.
fn neighbours(features: &[Vec<f64>], sets: &[Vec<usize>], rounding: f64) -> Vec<Vec<(f64, usize)>> {
    let CopyParameters { neighbours, batch, .. } = CopyParameters::default();
    // Measured from one of them, since a far origin would cost precision.
    let means = Mat::from_fn(features[0].len(), sets.len(), |at, set| {
        sets[set].iter().map(|&case| features[case][at] - features[0][at]).sum::<f64>()
            / sets[set].len() as f64
    });
    // The distance between two sets is the root mean square of those between their cases. That between their means is
    // shorter, so a set that chance has joined would draw in further cases.
    let square =
        |&case: &usize| features[case].iter().zip(&features[0]).map(|(a, b)| (a - b).powi(2)).sum::<f64>();
    let squares =
        Vec::from_iter(sets.iter().map(|set| set.iter().map(square).sum::<f64>() / set.len() as f64));
    let kept = neighbours.min(sets.len() - 1);
    let strip = |start: usize| {
        let products = means.transpose() * means.subcols(start, batch.min(sets.len() - start));
        let nearest = |own: usize| {
            let to =
                |other: usize| (squares[own] + squares[other] - 2.0 * products[(other, own - start)], other);
            let mut others = Vec::from_iter((0..sets.len()).filter(|&other| other != own).map(to));
            others.select_nth_unstable_by(kept - 1, |a, b| a.0.total_cmp(&b.0));
            others[..kept].sort_by(|a, b| a.0.total_cmp(&b.0));
            Vec::from_iter(others[..kept].iter().map(|&(square, other)| (square.sqrt().max(rounding), other)))
        };
        Vec::from_iter((start..start + products.ncols()).map(nearest))
    };
    (0..sets.len()).into_par_iter().step_by(batch).map(strip).collect::<Vec<_>>().concat()
}

/// The smallest sets whose members are each other's `nearest`, and lie too far from the rest for chance. Each member
/// stands for one of `sizes` cases, and a set of more than `most` is a kind of shape, which is no evidence of copies.
fn isolated_sets(
    nearest: &[Vec<(f64, usize)>],
    steps: &[f64],
    sizes: &[usize],
    most: usize,
) -> Vec<Vec<usize>> {
    let parameters = CopyParameters::default();
    let (count, known) = (nearest.len(), nearest[0].len());
    let gap = |case: usize, rank: usize| (nearest[case][rank].0 / nearest[case][rank - 1].0).ln();
    let first_ranks = 1..known.min(parameters.neighbours_for_dimension);
    let gaps = (0..count).flat_map(|case| first_ranks.clone().map(move |rank| rank as f64 * gap(case, rank)));
    let usual_gap = median(gaps) / LN_2;

    let sure_gap = |case: usize, rank: usize| {
        let [within, beyond] = [rank - 1, rank].map(|rank| nearest[case][rank].0);
        (beyond / within.max(steps[case])).ln()
    };

    let with_nearest = |case: usize, rank: usize| {
        BTreeSet::from_iter(nearest[case][..rank].iter().map(|other| other.1).chain([case]))
    };
    // The rank of each closed set around a case, and the logarithm of one over the chance of its gap.
    // The larger a set is, the more seldom chance closes it.
    let candidates_of = |case: usize| -> Vec<(usize, f64)> {
        let candidate = |rank: usize| {
            let fellows = || nearest[case][..rank].iter().map(|other| other.1).chain([case]);
            let mean_gap = fellows().map(|member| sure_gap(member, rank)).sum::<f64>() / (rank + 1) as f64;
            let is_isolated = mean_gap >= parameters.least_gap.ln()
                && fellows().map(|member| sizes[member]).sum::<usize>() <= most
                && fellows().all(|member| with_nearest(member, rank) == with_nearest(case, rank));
            is_isolated.then(|| (rank, rank as f64 * mean_gap / usual_gap + (rank as f64).ln()))
        };
        (1..known.min(count - 2)).filter_map(candidate).collect()
    };
    let candidates: Vec<Vec<(usize, f64)>> = (0..count).into_par_iter().map(candidates_of).collect();
    // The step-up rule of Benjamini and Hochberg: the more cases have copies, the less evidence each needs.
    let mut assumed = count;
    let sets: BTreeSet<BTreeSet<usize>> = loop {
        let share = assumed as f64 / count as f64;
        let rate = parameters.false_discoveries + parameters.when_all_have_copies * share.powi(3);
        let set_of = |case: usize| {
            let found = candidates[case].iter().find(|candidate| candidate.1 >= -(rate * share).ln());
            found.map(|candidate| with_nearest(case, candidate.0))
        };
        let found = Vec::from_iter((0..count).filter_map(set_of));
        if found.len() >= assumed {
            break found.into_iter().collect();
        }
        assumed = found.len();
    };
    let mut sets = Vec::from_iter(sets.into_iter().map(Vec::from_iter));
    if sets.len() >= parameters.sets_for_scale {
        let extents = sets.iter().map(|set| nearest[set[0]][set.len() - 2].0);
        let near = parameters.scale_tolerance * median(extents);
        let as_near =
            |case: usize| with_nearest(case, nearest[case].partition_point(|other| other.0 <= near));
        sets.extend((0..count).map(as_near).filter(|set| set.len() > 1).map(Vec::from_iter));
    }
    sets.sort_by_key(Vec::len);
    sets
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    #[test]
    fn two_species_are_no_copies() {
        let has_copies = |&seed: &u64| {
            let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
            let mut feature = |mean: f64| mean + random.sample::<f64, _>(rand_distr::StandardNormal);
            let cases = (0..24).map(|case| Vec::from_iter((0..14).map(|_| feature(f64::from(case % 2 * 5)))));
            !super::near_copies(&Vec::from_iter(cases), 1e-9, &[0.0; 24]).is_empty()
        };
        let fired = (0..200).filter(has_copies).count();
        assert!(fired <= 10, "{fired} of 200 studies");
    }
}
