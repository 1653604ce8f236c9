//! Numbers that stand for a missing point, such as 9999, -1 or 0 in every coordinate.
//!
//! Any of them may also be a real place, as the end of a Bookstein baseline is. So a number only raises the
//! question, and the answer is whether the point lies where the specimen's other points put it.

use std::collections::HashMap;

use super::names::Tags;
use crate::align::{procrustes_pose, radius};
use crate::geometry::{Alignment, Pose, Vector, centroid};
use crate::io::Specimen;
use crate::median::median;
use crate::words::some_of;
use crate::{Error, Result, Setting, message};

/// A point with one of the usual codes is missing if it is this many times further from its expected place
/// than points typically are.
const USUAL_CODE_GAP: f64 = 3.5;
/// The same for a number that may have come by chance, as equal coordinates do among whole pixels.
const CHANCE_CODE_GAP: f64 = 12.0;
/// It must also be this many radii off: of other specimens' points, of a model's, or where every specimen has
/// the code. Less is known of how the point varies at each step.
const LEAST_GAPS: [f64; 3] = [0.05, 0.25, 0.5];
/// With nothing to compare, it is missing if it lies this many radii from the other points: with a usual code
/// among enough of them, or otherwise. The tip of a long shape lies at under three.
const FAR: [f64; 2] = [4.0, 20.0];
/// Fewer points than this do not show how far a shape reaches.
const FEWEST_FOR_EXTENT: usize = 5;
/// Fewer points than this fit any other specimen's too well to show the scatter.
const FEWEST_TO_FIT: usize = 3;
/// Positive nines below this are too common as coordinates.
const LEAST_NINES: f64 = 998.5;
/// A specimen may be of either hand if the worse one leaves at most this many times the other's scatter.
const LIKELY_HAND: f64 = 1.5;
/// The most specimens that one is compared with.
const MOST_COMPARED: usize = 7;

/// The number by which a point may be marked as missing.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Code {
    value: f64,
    /// Whether every coordinate has it, and it is 0, -1 or all nines.
    is_usual: bool,
}

impl Code {
    /// That of each point, or nothing if none has one.
    pub fn all_of(specimen: &Specimen) -> Vec<Option<Self>> {
        // A `.pts` file counts its pixels from 1, and a TPS file may have a scale.
        let (scale, offset) = specimen
            .on_picture
            .map_or((1.0, 0.0), |picture| (picture.scale.unwrap_or(1.0), f64::from(!picture.is_y_up)));
        let of = |point: &Vector<3>| {
            Self::of(&point.map(|x| x / scale + offset).as_slice()[..specimen.dimension.clamp(2, 3)])
        };
        match specimen.points.iter().any(|point| of(point).is_some()) {
            true => specimen.points.iter().map(of).collect(),
            false => Vec::new(),
        }
    }

    fn of(written: &[f64]) -> Option<Self> {
        // Turning RAS into LPS changes the signs of x and y. In other units a code is another number.
        let value = written[written.len() - 1];
        let are_equal = written[0] == written[1] && written[0].abs() == value.abs();
        match are_equal {
            true => Some(Self { value, is_usual: value == 0.0 || value == -1.0 || is_nines(value) }),
            false => written.iter().find(|&&x| is_nines(x)).map(|&value| Self { value, is_usual: false }),
        }
    }

    fn gap(self) -> f64 {
        if self.is_usual { USUAL_CODE_GAP } else { CHANCE_CODE_GAP }
    }
}

/// Whether it is -9, -99, or 999, 9999.99 and the like with either sign.
fn is_nines(value: f64) -> bool {
    let is_near = |a: f64, b: f64| (a - b).abs() < 1e-6;
    let size = value.abs();
    let power = 10f64.powf(size.log10().round());
    (value <= -9.0 || size >= LEAST_NINES)
        && [1.0, 0.1, 0.01, 0.001].iter().any(|less| is_near(size, power - less))
}

/// A specimen's points, of which those that are NaN are known to be missing.
#[derive(Clone, Copy)]
pub(super) struct List<'a, const D: usize> {
    pub points: &'a [Vector<D>],
    pub codes: &'a [Option<Code>],
}

/// How a point lies to where it is expected, in radii of the other points.
struct Misfit {
    gap: f64,
    scatter: f64,
}

impl<const D: usize> List<'_, D> {
    fn code(&self, point: usize) -> Option<Code> {
        *self.codes.get(point)?
    }

    fn suspects(&self) -> impl Iterator<Item = (usize, Code)> {
        self.codes.iter().enumerate().filter_map(|(point, code)| Some((point, (*code)?)))
    }

    fn is_sure(&self, point: usize) -> bool {
        self.code(point).is_none() && self.points[point].sum().is_finite()
    }

    /// Compares a point with where `others` have it, once each is fitted on the points that are not in doubt.
    /// `deviation` is how much it is known to vary in them.
    fn misfit(&self, point: usize, others: &[Self], deviation: f64) -> Option<Misfit> {
        let predict = |other: &Self| {
            let sure = (0..self.points.len()).filter(|&at| self.is_sure(at) && other.is_sure(at));
            let (from, to): (Vec<_>, Vec<_>) = sure.map(|at| (other.points[at], self.points[at])).unzip();
            if from.len() < FEWEST_TO_FIT {
                return None;
            }
            let (pose, count, size) =
                (procrustes_pose(&from, &to, Alignment::Similarity), from.len() as f64, radius(&to));
            let place = pose.apply(&other.points[point]);
            let squares: f64 = from.iter().zip(&to).map(|(p, q)| (pose.apply(p) - q).norm_squared()).sum();
            // The error of the fit grows towards a point far from those that it was made on.
            let leverage = (1.0 + ((place - centroid(&to)).norm() / size).powi(2)) / count;
            let error =
                (squares / (count - 2.0)).sqrt().max(deviation * pose.scale()) * (1.0 + leverage).sqrt();
            error.is_finite().then_some((place, error, size))
        };
        let all = Vec::from_iter(others.iter().filter_map(predict));
        let size = all.iter().map(|one| one.2).reduce(f64::max)?;
        let expected = Vector::<D>::from_fn(|k, _| median(all.iter().map(|one| one.0[k])));
        let spread = median(all.iter().map(|one| (one.0 - expected).norm()));
        let scatter = median(all.iter().map(|one| one.1)).max(spread);
        Some(Misfit { gap: (self.points[point] - expected).norm() / size, scatter: scatter / size })
    }

    /// Whether a point is missing, by the specimen alone.
    fn is_plainly_missing(&self, point: usize, code: Code) -> bool {
        let sure =
            Vec::from_iter((0..self.points.len()).filter(|&at| self.is_sure(at)).map(|at| self.points[at]));
        if sure.len() < FEWEST_TO_FIT {
            let same = self.suspects().filter(|(_, other)| other.is_usual && other.value == code.value);
            // An outline may end where it starts.
            return code.is_usual && (code.value.abs() >= LEAST_NINES || same.count() > 2);
        }
        let far =
            FAR[usize::from(!code.is_usual || (sure.len() < FEWEST_FOR_EXTENT && code.value.abs() <= 1.0))];
        (self.points[point] - centroid(&sure)).norm() > far * radius(&sure)
    }

    /// Its missing points, given a model's `mean` landmarks and the standard deviation of each.
    pub fn missing_by_model(&self, mean: &[Vector<D>], deviations: &[f64]) -> Vec<usize> {
        let mirrored = Pose::mirror().apply_all(mean);
        let is_missing = |&(point, code): &(usize, Code)| {
            let of_hand = |points| self.misfit(point, &[List { points, codes: &[] }], deviations[point]);
            let hands = [mean, &mirrored].into_iter().filter(|_| mean.len() == self.points.len());
            let misfits = Vec::from_iter(hands.filter_map(of_hand));
            let Some(least) = misfits.iter().map(|misfit| misfit.scatter).reduce(f64::min) else {
                return self.is_plainly_missing(point, code);
            };
            // Sure points that lie in a plane fit either hand, and a point is real if one of them explains it.
            let mut likely = misfits.iter().filter(|misfit| misfit.scatter <= LIKELY_HAND * least);
            likely.all(|misfit| misfit.exceeds(code, LEAST_GAPS[1]))
        };
        self.suspects().filter(is_missing).map(|(point, _)| point).collect()
    }
}

impl Misfit {
    fn exceeds(&self, code: Code, least: f64) -> bool {
        self.gap > least.max(code.gap() * self.scatter)
    }
}

/// The missing points of each of a set's `lists`.
pub(super) fn missing_in_set<const D: usize>(lists: &[List<D>]) -> Vec<Vec<usize>> {
    // For a number of points and one of them: some lists that have it, and if none has, whether it is missing.
    let mut known = HashMap::new();
    let mut is_missing = |own: &List<D>, point: usize, code: Code| {
        let (measured, in_all) = known.entry((own.points.len(), point)).or_insert_with(|| {
            let alike = lists.iter().copied().filter(|other| other.points.len() == own.points.len());
            let measured =
                Vec::from_iter(alike.clone().filter(|other| other.is_sure(point)).take(MOST_COMPARED));
            let in_all = measured.is_empty()
                && is_missing_in_all(&Vec::from_iter(alike.take(MOST_COMPARED)), point, code);
            (measured, in_all)
        });
        match own.misfit(point, measured, 0.0) {
            Some(misfit) => misfit.exceeds(code, LEAST_GAPS[0]),
            None => (code.is_usual && *in_all) || own.is_plainly_missing(point, code),
        }
    };
    let of_list = |own: &List<D>| {
        own.suspects().filter(|&(point, code)| is_missing(own, point, code)).map(|(point, _)| point).collect()
    };
    lists.iter().map(of_list).collect()
}

/// Whether a point that has a usual `code` in all `lists` is missing. If they were registered on it instead, it
/// keeps its place among the other points.
fn is_missing_in_all<const D: usize>(lists: &[List<D>], point: usize, code: Code) -> bool {
    let wanders = |pair: &&[List<D>]| {
        pair[0].misfit(point, &pair[1..], 0.0).is_some_and(|misfit| misfit.exceeds(code, LEAST_GAPS[2]))
    };
    // Nobody registers specimens on a place such as 9999.
    let are_nines = lists
        .iter()
        .all(|list| list.code(point).is_some_and(|own| own.is_usual && own.value.abs() >= LEAST_NINES));
    lists.len() > 1 && (are_nines || 2 * lists.windows(2).filter(wanders).count() >= lists.len())
}

/// Refuses a specimen that has `missing` points.
pub(super) fn refuse_missing(tags: &Tags, missing: &[usize]) -> Result<()> {
    let Some(code) = missing.first().and_then(|&point| tags.codes[point]) else { return Ok(()) };
    let points = some_of(missing.iter().map(|&point| tags.describe(point)));
    let code = code.value as f32 + 0.0;
    Err(Error::Invalid(message!(
        "point {points} is missing: {code} is a code, and no place on this shape; measure the point, leave it out of \
         every case, mark the case `partial`, or use ",
        Setting::Missing.to("estimate")
    )))
}
