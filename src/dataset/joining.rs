//! Lists of points that stand for an open curve or, as a cloud, for a surface.

use rayon::prelude::*;

use super::member::Member;
use super::{PointsAs, Shape};
use crate::align::radius;
use crate::geometry::{Boundary, Component, PointIndex, Vector, clean, repair_mesh, resize};
use crate::image::surface_through;
use crate::parameters::parameters;
use crate::stats::Resolution;
use crate::{Error, Message, Result, Setting, message};

parameters! {
    struct JoiningParameters {
        /// Fewer points than this are no cloud unless the user says so.
        fewest_in_cloud: usize = 200,
        /// The same for a curve.
        fewest_on_curve: usize = 10,
        /// A curve's points are in order if this share of their steps turn by no more than a right angle.
        onward_share: f64 = 0.8,
        /// On a dense curve noise turns the steps, so about this many longer ones are also tried.
        long_steps: usize = 40,
        /// A curve of so many points loses every other one as long as that leaves under `zigzag` of its length.
        fewest_thinned: usize = 200,
        zigzag: f64 = 0.95,
        /// A list with under this share of another's points is a sparser one, and does not just lack some.
        sparse_share: f64 = 0.6,
        /// A sparse list is as open as the dense ones if the way back to its start is this share of theirs.
        as_open: f64 = 0.5,
        /// If this share of the lists have one length, they may be landmarks, of which the others lack some.
        equal_share: f64 = 0.75,
        /// Lists of one length are clouds if points that are neighbours in one lie this many times as far apart in another.
        scattering: f64 = 3.0,
    }
}

impl<const D: usize> Shape<D> {
    /// What its bare points stand for, if they are not landmarks and do not trace an outline.
    pub(crate) fn curve_or_cloud(&self) -> Option<PointsAs> {
        let JoiningParameters { fewest_in_cloud, fewest_on_curve, .. } = Default::default();
        let points = &self.boundary.points;
        if !self.may_be_joined() {
            return None;
        }
        if D == 3 {
            return (points.len() >= fewest_in_cloud).then_some(PointsAs::Cloud);
        }
        (points.len() >= fewest_on_curve && are_in_order(points) && !self.traces_outline())
            .then_some(PointsAs::Curve)
    }

    fn may_be_joined(&self) -> bool {
        self.boundary.is_bare()
            && !self.are_landmarks
            && self.boundary.points.iter().all(|point| point.sum().is_finite())
    }

    /// Makes bare points the boundary that they are `taken` for.
    pub(crate) fn join(&mut self, taken: PointsAs) -> Result<()> {
        let points = &self.boundary.points;
        let joined = match (taken, D) {
            _ if !self.boundary.is_bare() => return Ok(()),
            (PointsAs::Landmarks, _) => return Ok(()),
            (PointsAs::Outline, _) => return self.close_outline(),
            (PointsAs::Curve, 2) => Boundary::curve(thinned(points.iter().map(resize).collect())).resized(),
            (PointsAs::Cloud, 3) => {
                let mut mesh = surface_through(&Vec::from_iter(points.iter().map(resize)))?;
                // What is mended here is the reconstruction, and nothing that the user gave.
                repair_mesh(&mut mesh)?;
                clean(mesh, Component::All, None)?.0.resized()
            }
            (PointsAs::Curve, _) => return Err(Error::invalid("a curve must be 2D")),
            (PointsAs::Cloud, _) => return Err(Error::invalid("a point cloud must be 3D")),
        };
        self.boundary = Boundary { anchors: std::mem::take(&mut self.boundary.anchors), ..joined };
        match taken {
            PointsAs::Cloud => self.findings.resolution = Some(Resolution::Cloud),
            _ => self.record_resolution(),
        }
        Ok(())
    }
}

/// What the lists of points among `members` stand for, if it is curves or clouds, as was `asked` or as they look.
pub(super) fn curves_or_clouds<const D: usize>(
    members: &[Member<D>],
    asked: Option<PointsAs>,
) -> Option<PointsAs> {
    let lists = Vec::from_iter(members.iter().filter(|member| member.is_points).map(|member| &member.shape));
    let densest = lists.iter().max_by_key(|list| list.boundary.points.len())?;
    if asked.is_some() {
        return asked.filter(|asked| matches!(asked, PointsAs::Curve | PointsAs::Cloud));
    }
    let JoiningParameters { equal_share, as_open, .. } = Default::default();
    let (kind, dense) = (densest.curve_or_cloud()?, &densest.boundary.points);
    // A few points do not show by themselves whether they are a curve, an outline or landmarks.
    let is_sparse_curve = |list: &Shape<D>| {
        let own = &list.boundary.points;
        D == 2
            && list.may_be_joined()
            && is_sparser(own, dense)
            && are_in_order(own)
            && opening(own) > as_open * opening(dense)
    };
    if !lists.iter().all(|list| list.curve_or_cloud() == Some(kind) || is_sparse_curve(list)) {
        return None;
    }
    if lists.len() < members.len() {
        // Beside masks, 2D points are outlines.
        return (D == 3).then_some(kind);
    }
    let usual = super::census::commonest(lists.iter().map(|list| list.boundary.points.len()))?;
    let equal =
        Vec::from_iter(lists.iter().map(|list| &list.boundary.points).filter(|points| points.len() == usual));
    let are_equal = equal.len() as f64 >= equal_share * lists.len() as f64;
    let are_scattered =
        || equal.len() > 1 && equal[1..].iter().take(2).all(|other| is_scattered(equal[0], other));
    let is_resampled = |list: &&Shape<D>| {
        let own = &list.boundary.points;
        is_sparser(own, equal[0]) || is_sparser(equal[0], own)
    };
    (!are_equal || if D == 3 { are_scattered() } else { lists.iter().any(is_resampled) }).then_some(kind)
}

/// Whether `points` go on along a curve, and do not jump to and fro.
fn are_in_order<const D: usize>(points: &[Vector<D>]) -> bool {
    let JoiningParameters { onward_share, long_steps, .. } = Default::default();
    [1, points.len().div_ceil(long_steps)].into_iter().any(|stride| {
        let taken = Vec::from_iter(points.iter().copied().step_by(stride));
        let onward = taken.array_windows().filter(|[a, b, c]| (b - a).dot(&(c - b)) >= 0.0).count();
        onward as f64 >= onward_share * (taken.len() - 2) as f64
    })
}

/// The `points` of a curve, less those that lie closer together than their noise, and would pass for length.
fn thinned(mut points: Vec<Vector<2>>) -> Vec<Vector<2>> {
    let JoiningParameters { fewest_thinned, zigzag, .. } = Default::default();
    let length = |points: &[Vector<2>]| points.array_windows().map(|[a, b]| (b - a).norm()).sum::<f64>();
    while points.len() >= fewest_thinned {
        let (last, rest) = (points[points.len() - 1], &points[..points.len() - 1]);
        let half = Vec::from_iter(rest.iter().copied().step_by(2).chain([last]));
        if length(&half) >= zigzag * length(&points) {
            break;
        }
        points = half;
    }
    points
}

/// The way from the last point back to the first, in radii.
fn opening<const D: usize>(points: &[Vector<D>]) -> f64 {
    (points[0] - points[points.len() - 1]).norm() / radius(points)
}

/// Whether `few` are far fewer than `many`, and yet extend as far: a list that was cut short does not.
fn is_sparser<const D: usize>(few: &[Vector<D>], many: &[Vector<D>]) -> bool {
    let share = few.len() as f64 / many.len() as f64;
    share < JoiningParameters::default().sparse_share && radius(few) > 0.5 * (1.0 + share) * radius(many)
}

/// Whether points that are neighbours in `first` are not so in `second`, where corresponding points would be.
fn is_scattered<const D: usize>(first: &[Vector<D>], second: &[Vector<D>]) -> bool {
    let index = PointIndex::new(first);
    let pairs = Vec::from_iter(first.iter().filter_map(|point| index.neighbours(point, 2).pop()).enumerate());
    let apart = |points: &[Vector<D>]| {
        pairs.iter().map(|&(a, b)| (points[a] - points[b]).norm()).sum::<f64>() / radius(points)
    };
    apart(second) > JoiningParameters::default().scattering * apart(first)
}

/// Makes all lists of points the `kind` of boundary, and says so.
pub(super) fn join_all<const D: usize>(
    members: &mut [Member<D>],
    kind: PointsAs,
    faults: &mut Vec<Error>,
) -> Message {
    let lists = members.par_iter_mut().filter(|member| member.is_points);
    faults.extend(
        lists.filter_map(|m| m.shape.join(kind).err().map(|e| m.entry.context(e))).collect::<Vec<_>>(),
    );
    let what = if kind == PointsAs::Cloud { "clouds on a surface" } else { "open curves" };
    message!(
        "The points do not correspond, and are read as {what} (",
        Setting::PointsAs.to("landmarks"),
        " overrules this)."
    )
}
