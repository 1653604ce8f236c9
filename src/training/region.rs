//! The region that cases share, where their scans end at different levels.

use std::borrow::Cow;

use super::cases::{for_each, for_each_silently, require_two};
use super::correspondence::same_layout;
use super::{Cases, Model, Subset};
use crate::align::Aligner;
use crate::geometry::{Alignment, Boundary, HalfSpace, Moments, Pose};
use crate::median::median;
use crate::parameters::parameters;
use crate::{Error, Progress, Result};

parameters! {
    /// Lengths are in radii.
    struct RegionParameters {
        /// The shares of a shape's length that are tried as the region, to find its pose.
        lengths: [f64; 7] = [1.0, 0.85, 0.72, 0.6, 0.48, 0.36, 0.25],
        /// Rims are where scans ended if their levels range over this many times the distance between the cases.
        /// Rims that are anatomy move with the shape, and so by little more than the rest of it.
        range_ratio: f64 = 6.0,
        /// The same for meshes of one connectivity, whose rims were probably meant to correspond.
        same_layout_ratio: f64 = 12.0,
        /// The levels must also range over this much.
        least_range: f64 = 0.04,
        /// The region ends this far before the shortest case does.
        margin: f64 = 0.03,
        /// A shape may end this far before the region does.
        shortfall: f64 = 0.15,
        /// Two cuts are at the same end if the cosine between them is over this.
        same_end: f64 = 0.5,
        /// The cases that are first looked at for a cut.
        probes: usize = 5,
        /// The rounds of posing the cases and shortening the region.
        rounds: usize = 2,
    }
}

/// A stretch of an object, which ends at planes.
pub(crate) struct Region<const D: usize> {
    aligner: Aligner<D>,
    ends: Vec<HalfSpace<D>>,
    radius: f64,
}

impl<const D: usize> Region<D> {
    fn new(shape: Boundary<D>, ends: Vec<HalfSpace<D>>) -> Self {
        let radius = Moments::of(&shape).radius;
        Self {
            aligner: Aligner::new(Boundary { anchors: Vec::new(), ..shape }, Alignment::Similarity),
            ends,
            radius,
        }
    }

    /// The region that `shape` covers, up to where it was cut.
    pub fn of(shape: &Boundary<D>) -> Self {
        Self::new(shape.clone(), shape.cuts().into_iter().map(|cut| cut.0).collect())
    }

    pub fn has_ends(&self) -> bool {
        !self.ends.is_empty()
    }

    /// The region that all `cases` cover, if most were cut across at different levels, or are known to be
    /// `cut_off`. With it comes the index of the case that ends first.
    #[inline(never)]
    pub fn shared(
        cases: &dyn Cases<D>,
        are_cut_off: bool,
        progress: &dyn Progress,
    ) -> Result<Option<(Self, usize)>> {
        require_two(cases)?;
        let tuned = RegionParameters::default();
        // Most sets have no cuts, which a few cases show.
        let few = Vec::from_iter((0..cases.count()).step_by(cases.count().div_ceil(tuned.probes)));
        let has_cut =
            |_, shape: &Boundary<D>| Ok(!shape.is_bare() && !opened(shape, are_cut_off).cuts().is_empty());
        if !for_each_silently(&Subset { all: cases, indices: &few }, has_cut)?.contains(&true) {
            return Ok(None);
        }
        let first = cases.shape(0)?;
        let survey = for_each_silently(cases, |_, shape| {
            let open = opened(shape, are_cut_off);
            Ok((open.cuts().len(), open.area(), same_layout(shape, &first)))
        })?;
        let usual = median(survey.iter().map(|case| case.0 as f64)).ceil() as usize;
        let cut = (0..survey.len()).filter(|&case| survey[case].0 >= usual);
        let Some(mut shortest) =
            cut.min_by(|&a, &b| survey[a].1.total_cmp(&survey[b].1)).filter(|_| usual > 0)
        else {
            return Ok(None);
        };
        let mut region = Self::of(&opened(&*cases.shape(shortest)?, are_cut_off));
        for round in 0..tuned.rounds {
            let placed = for_each(cases, "Finding the shared region", progress, |_, shape| {
                let shape = opened(shape, are_cut_off);
                let (pose, residual) = region.pose_on(&shape);
                Ok((region.levels(&shape.transformed(&pose.inverse())), residual))
            })?;
            let extreme = |end: usize, sign: f64| {
                let level = |case: usize| placed[case].0[end];
                let case = (0..placed.len()).max_by(|&a, &b| (sign * level(a)).total_cmp(&(sign * level(b))));
                case.map_or((0, 0.0), |case| (case, level(case)))
            };
            let range = |end: usize| (extreme(end, 1.0).1 - extreme(end, -1.0).1) / region.radius;
            let ratio =
                if survey.iter().all(|case| case.2) { tuned.same_layout_ratio } else { tuned.range_ratio };
            let least = (ratio * median(placed.iter().map(|case| case.1))).max(tuned.least_range);
            if round == 0 && !are_cut_off && (0..region.ends.len()).all(|end| range(end) < least) {
                return Ok(None);
            }
            let lowered = |(at, end): (usize, &HalfSpace<D>)| {
                end.moved((extreme(at, -1.0).1 - tuned.margin * region.radius).min(0.0))
            };
            let ends = Vec::from_iter(region.ends.iter().enumerate().map(lowered));
            shortest = extreme(0, -1.0).0;
            let shape = within(region.aligner.template(), &ends, &Pose::identity());
            if shape.is_bare() {
                return Err(Error::invalid(format!("the cases share no region with {}", cases.id(shortest))));
            }
            region = Self::new(shape, ends);
        }
        Ok(Some((region, shortest)))
    }

    /// What lies in the region of `shape`.
    ///
    /// # Errors
    /// If it ends well before the region does.
    pub fn trim(&self, shape: &Boundary<D>) -> Result<Boundary<D>> {
        let shape = opened(shape, false);
        let pose = self.pose_on(&shape).0;
        let least = -RegionParameters::default().shortfall * self.radius;
        let trimmed = within(&shape, &self.ends, &pose);
        if trimmed.is_bare()
            || self.levels(&shape.transformed(&pose.inverse())).iter().any(|&level| level < least)
        {
            return Err(Error::invalid(
                "it ends before the region that is modelled does; complete it, or leave it out",
            ));
        }
        Ok(trimmed)
    }

    /// How far past each of the region's ends a `shape` in its frame is whole.
    fn levels(&self, shape: &Boundary<D>) -> Vec<f64> {
        let (cuts, RegionParameters { same_end, .. }) = (shape.cuts(), Default::default());
        let level = |end: &HalfSpace<D>| {
            let rims =
                cuts.iter().filter(|cut| cut.0.normal.dot(&end.normal) > same_end).flat_map(|cut| &cut.1);
            rims.map(|point| end.height(point)).fold(end.reach(&shape.points), f64::min)
        };
        self.ends.iter().map(level).collect()
    }

    /// The pose of the region on `shape`, which may be longer or of the other hand, and the distance that it
    /// leaves, in radii.
    fn pose_on(&self, shape: &Boundary<D>) -> (Pose<D>, f64) {
        let RegionParameters { lengths, shortfall, .. } = Default::default();
        let mut ways = Vec::from_iter(shape.cuts().into_iter().map(|cut| cut.0.normal));
        if ways.is_empty() {
            let longest = Moments::of(shape).axes.column(0).into_owned();
            ways = vec![longest, -longest];
        }
        let shortened = ways.into_iter().flat_map(|normal| {
            let [ahead, behind] =
                [normal, -normal].map(|normal| HalfSpace { normal, level: 0.0 }.reach(&shape.points));
            lengths.map(|share| HalfSpace { normal, level: share * (ahead + behind) - behind })
        });
        let starts =
            shortened.map(|space| shape.clipped(&space)).filter(|part| !part.is_bare()).flat_map(|part| {
                [Pose::identity(), Pose::mirror()]
                    .map(|hand| (self.aligner.explore(&part.transformed(&hand)).outcome.best, hand))
            });
        let best = starts.min_by(|a, b| a.0.residual.total_cmp(&b.0.residual));
        let Some((mut fit, hand)) = best else { return (Pose::identity(), f64::INFINITY) };
        // Only what lies in or just past the region has a say, so that it does not matter where the scan ended.
        let (shape, ends) =
            (shape.transformed(&hand), self.ends.iter().map(|end| end.moved(shortfall * self.radius)));
        let ends = Vec::from_iter(ends);
        for _ in 0..2 {
            let near = within(&shape, &ends, &fit.pose);
            if !near.is_bare() {
                fit = self.aligner.overlap(&near, &fit.pose);
            }
        }
        (fit.pose.then(&hand), fit.residual)
    }
}

/// `shape` without the flat face that may close it. One that is known to be cut off loses all its blunt ends' faces.
fn opened<const D: usize>(shape: &Boundary<D>, is_cut_off: bool) -> Cow<'_, Boundary<D>> {
    let open = match is_cut_off && D == 3 && !shape.is_open() {
        true => Some(within(
            shape,
            &Vec::from_iter(shape.flat_ends().into_iter().map(|end| end.1)),
            &Pose::identity(),
        )),
        false => shape.uncapped(),
    };
    open.filter(|open| !open.is_bare()).map_or(Cow::Borrowed(shape), Cow::Owned)
}

/// What lies of `shape` within all of `ends` under `pose`.
fn within<const D: usize>(shape: &Boundary<D>, ends: &[HalfSpace<D>], pose: &Pose<D>) -> Boundary<D> {
    ends.iter().fold(shape.clone(), |shape, end| shape.clipped(&end.transformed(pose)))
}

impl<const D: usize, R> Model<D, R> {
    /// The region that it models, if its cases were trimmed to one.
    pub(crate) fn region(&self) -> Option<Region<D>> {
        self.selection.is_region.then(|| Region::of(self.shape.mean()))
    }
}
