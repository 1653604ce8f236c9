//! What can only be told about lists of points by looking at all the cases of a set together.

use std::cmp::Reverse;

use super::anchors::SurfaceGaps;
use super::census::commonest;
use super::codes::{List, missing_in_set, refuse_missing};
use super::joining::{curves_or_clouds, join_all};
use super::landmark_sets::{check_all_sides, estimate_all};
use super::member::Member;
use super::names::Tags;
use super::point_tables::Landmarks;
use super::{Entry, PointsAs, ReadOptions, Shape, domains, traced_curves};
use crate::align::{Slide, gaps};
use crate::geometry::{Vector, ends_at_start};
use crate::median::median;
use crate::training::{Conventions, Scheme, TracedCurve, YAxis};
use crate::{Error, Finding, Message, Result, Setting, message};

/// Points are outlines if this share of the cases trace one. Landmarks may do so by chance.
const OUTLINE_VOTE: f64 = 0.75;
/// Fewer points than this, as many in every case, were placed as landmarks whatever they trace.
const FEWEST_ON_OUTLINE: usize = 10;
/// From this many points on, a polygon follows a boundary closely however they are spaced.
const FEWEST_ON_UNEVEN_OUTLINE: usize = 40;
/// Landmarks are spaced as the anatomy has it: the logarithm of a step typically differs from the next by more than
/// this. Salamanders' heads gave 0.46, sampled vertebrae 0.03, and 16 points on an ellipse 0.19.
const IRREGULAR_STEPS: f64 = 0.25;

/// Which of a case's two lists of points is meant.
#[derive(Clone, Copy, PartialEq)]
enum Which {
    Points,
    Anchors,
}

impl Which {
    fn is_in<const D: usize>(self, member: &Member<D>) -> bool {
        if self == Self::Points { member.is_points } else { member.entry.landmarks.is_some() }
    }

    fn of<const D: usize>(self, shape: &Shape<D>) -> (&[Vector<D>], &Tags) {
        match self {
            Self::Points => (&shape.boundary.points, &shape.point_tags),
            Self::Anchors => (&shape.boundary.anchors, &shape.anchor_tags),
        }
    }

    fn context(self, entry: &Entry, error: Error) -> Error {
        match &entry.landmarks {
            Some(path) if self == Self::Anchors => error.in_file(path),
            _ => entry.context(error),
        }
    }

    /// The number of points that most cases have, and the commonest names of so many.
    fn usual<const D: usize>(self, members: &[Member<D>]) -> (usize, Vec<String>) {
        let lists =
            || members.iter().filter(|member| self.is_in(member)).map(|member| self.of(&member.shape));
        // In a tie, a landmark is more likely to be missing than to be extra.
        let count = commonest(lists().map(|list| Reverse(list.0.len()))).map_or(0, |count| count.0);
        let names = commonest(lists().map(|list| &list.1.names).filter(|names| names.len() == count));
        let usual = Tags { names: names.cloned().unwrap_or_default(), ..Tags::default() };
        (count, if usual.are_distinct() { usual.names } else { Vec::new() })
    }
}

/// Matches the cases' points and their landmarks, refuses those with a missing one, and says what the points were
/// taken for. With that goes the scheme of the landmarks.
pub(super) fn settle<const D: usize>(
    members: &mut Vec<Member<D>>,
    options: &ReadOptions,
    faults: &mut Vec<Error>,
) -> (Option<Message>, Scheme) {
    if !options.pool
        && let Err(fault) = domains::check(members)
    {
        faults.push(fault);
        members.clear();
    }
    // A model has resampled the curves already, and a table of sliders counts the points as they are.
    let (tables, may_be_bare) =
        (&options.point_tables, options.points_as.is_none_or(|own| own == PointsAs::Landmarks));
    let are_traced = may_be_bare
        && options.reference.is_none()
        && tables.sliders.is_none()
        && tables.slide != Some(Slide::None);
    let curves = if are_traced { traced_curves::resample_all(members, faults) } else { Vec::new() };
    let are_own = members.iter().all(|member| member.is_points && member.entry.landmarks.is_none());
    let are_landmarks = !curves.is_empty() || (are_own && tables.are_given());
    let points_as = options.points_as.or(are_landmarks.then_some(PointsAs::Landmarks));

    let joined = curves_or_clouds(members, points_as);
    let lists = &[Which::Points, Which::Anchors][usize::from(joined.is_some())..];
    lists.iter().for_each(|&which| match_names(members, which, faults));
    traced_curves::orient_all(members, curves.len());
    let which =
        if are_own && points_as == Some(PointsAs::Landmarks) { Which::Points } else { Which::Anchors };
    let scheme =
        scheme(members, which, curves, options).map_err(|fault| faults.push(fault)).unwrap_or_default();
    lists.iter().for_each(|&which| remove_incomplete(members, which, faults));
    let decision = match joined {
        Some(kind) => Some(join_all(members, kind, faults)).filter(|_| points_as.is_none()),
        None => decide_points(members, points_as, faults),
    };
    check_counts(members, Which::Anchors, &Message::default(), faults);
    check_frames(members, faults);
    check_handedness(members, faults);
    if faults.is_empty() && options.reference.is_none() {
        faults.extend(check_all_sides(members, &scheme.pairs).err());
    }
    (decision, scheme)
}

/// The scheme of the cases' landmarks, by whose pairs those of the mirrored cases change places.
fn scheme<const D: usize>(
    members: &mut [Member<D>],
    which: Which,
    curves: Vec<TracedCurve>,
    options: &ReadOptions,
) -> Result<Scheme> {
    if options.reference.is_some() || members.is_empty() {
        return Ok(options.reference.as_ref().map(|model| model.scheme().clone()).unwrap_or_default());
    }
    let (count, names) = which.usual(members);
    let is_traced = which == Which::Points && curves.iter().map(|curve| curve.points).sum::<usize>() <= count;
    let curves = if is_traced { curves } else { Vec::new() };
    let traced = Scheme { sliders: traced_curves::sliders(&curves, count), curves, ..Scheme::default() };
    let scheme = options.point_tables.over::<D>(traced, Landmarks { count, names: &names })?;
    if which == Which::Anchors && scheme.semilandmarks() > 0 {
        return Err(Error::invalid("only bare landmarks can slide, and these cases have a boundary"));
    }
    for Member { entry, shape, .. } in members.iter_mut().filter(|member| member.entry.mirror) {
        entry.swapped.clone_from(&scheme.pairs);
        shape.swap_sides(&scheme.pairs);
    }
    Ok(scheme)
}

/// The same for the cases' landmarks alone. Returns their number, and their names if they have any.
pub(super) fn settle_landmarks<const D: usize>(members: &mut Vec<Member<D>>) -> Result<(usize, Vec<String>)> {
    let mut faults = Vec::new();
    match_names(members, Which::Anchors, &mut faults);
    remove_incomplete(members, Which::Anchors, &mut faults);
    check_counts(members, Which::Anchors, &Message::default(), &mut faults);
    Error::gather(faults.into_iter().map(Err::<(), _>)).map(|_| Which::Anchors.usual(members))
}

/// Puts named points in the order that most cases have.
fn match_names<const D: usize>(members: &mut [Member<D>], which: Which, faults: &mut Vec<Error>) {
    let (count, names) = which.usual(members);
    let may_lack = |entry: &Entry| which == Which::Points && entry.missing.is_some();
    let is_due = |member: &Member<D>| {
        let own = which.of(&member.shape).0.len();
        which.is_in(member) && (own == count || (own < count && may_lack(&member.entry)))
    };
    for Member { entry, shape, .. } in members.iter_mut().filter(|member| is_due(member)) {
        let Shape { boundary, point_tags, anchor_tags, findings, .. } = shape;
        let arranged = match which {
            Which::Points => point_tags.arrange(&mut boundary.points, &names, may_lack(entry)),
            Which::Anchors => anchor_tags.arrange(&mut boundary.anchors, &names, false),
        };
        match arranged {
            Ok(Some(finding)) if !findings.warnings.contains(&finding) => findings.warnings.push(finding),
            Ok(_) => {}
            Err(error) => faults.push(which.context(entry, error)),
        }
    }
}

/// Refuses the cases in which a code marks a point as missing, and takes them out so that they sway no decision. If
/// they say so, their missing points are estimated instead.
fn remove_incomplete<const D: usize>(members: &mut Vec<Member<D>>, which: Which, faults: &mut Vec<Error>) {
    let lists = members.iter().map(|member| {
        let (points, tags) = which.of(&member.shape);
        List { points: if which.is_in(member) { points } else { &[] }, codes: &tags.codes }
    });
    let mut missing = missing_in_set(&Vec::from_iter(lists)).into_iter();
    let (count, mut any_estimated) = (which.usual(members).0, false);
    members.retain_mut(|Member { entry, shape, .. }| {
        let (coded, points) = (missing.next().unwrap_or_default(), &mut shape.boundary.points);
        let checked = match which {
            Which::Points if entry.missing.is_some() && points.len() == count => {
                coded.iter().for_each(|&point| points[point].fill(f64::NAN));
                any_estimated = true;
                Ok(())
            }
            Which::Points if !gaps(points).is_empty() => Err(Error::invalid(format!(
                "point {} is missing, and cannot be estimated unless it has the usual {count} points",
                gaps(points)[0] + 1
            ))),
            _ => refuse_missing(which.of(shape).1, &coded),
        };
        checked.map_err(|error| faults.push(which.context(entry, error))).is_ok()
    });
    if any_estimated {
        estimate_all(members, count, faults);
    }
}

/// Makes all lists of points outlines, or leaves them all bare, and says which.
fn decide_points<const D: usize>(
    members: &mut [Member<D>],
    asked: Option<PointsAs>,
    faults: &mut Vec<Error>,
) -> Option<Message> {
    let lists = Vec::from_iter(members.iter().filter(|member| member.is_points).map(|member| &member.shape));
    let are_all = lists.len() == members.len();
    if asked == Some(PointsAs::Landmarks) && !are_all {
        // Meshes' vertices are landmarks when their correspondence is given, and keep their triangles.
        faults.push(Error::Invalid(message!(
            Setting::PointsAs.to("landmarks"),
            " is for files of points, but there are masks or meshes"
        )));
        return None;
    }
    if lists.is_empty() {
        return None;
    }
    let (outline, why) =
        (Setting::PointsAs.to("outline"), asked.is_none().then(|| why_landmarks(&lists)).flatten());
    if asked.map_or(!are_all || why.is_none(), |asked| asked == PointsAs::Outline) {
        let lists = members.iter_mut().filter(|member| member.is_points);
        faults.extend(lists.filter_map(|m| m.shape.close_outline().err().map(|e| m.entry.context(e))));
        let note = message!(
            "The points trace outlines, and are read as such (",
            Setting::PointsAs.to("landmarks"),
            " overrules this)."
        );
        return asked.is_none().then_some(note);
    }
    let hint =
        if D == 2 { message!(" (if they are outlines, use ", outline.clone(), ")") } else { message!() };
    check_counts(members, Which::Points, &hint, faults);
    let overrule = if D == 2 { message!(" (", outline, " overrules this)") } else { message!() };
    why.map(|why| message!("The points {why}, and are read as bare landmarks", overrule, "."))
}

/// Why these lists are landmarks, or none if they are outlines.
fn why_landmarks<const D: usize>(lists: &[&Shape<D>]) -> Option<&'static str> {
    let most = |test: &dyn Fn(&Shape<D>) -> bool| {
        lists.iter().filter(|shape| test(shape)).count() as f64 >= OUTLINE_VOTE * lists.len() as f64
    };
    let count = commonest(lists.iter().map(|shape| shape.boundary.points.len())).unwrap_or(0);
    let has_count = |shape: &Shape<D>| shape.boundary.points.len() == count;
    let are_alike = most(&|shape| has_count(shape) && !ends_at_start(&shape.boundary.points));
    // Outlines may differ in their number of points, but among landmarks that is a fault to be named.
    let lack_some = lists.iter().any(|shape| shape.are_landmarks && !has_count(shape));
    let are_sparse = are_alike && count < FEWEST_ON_UNEVEN_OUTLINE;
    if D != 2 {
        Some("have no triangles")
    } else if are_alike && count < FEWEST_ON_OUTLINE {
        Some("are too few for outlines")
    } else if lack_some || !most(&Shape::traces_outline) {
        Some("do not trace outlines")
    } else if are_sparse && most(&|shape| shape.point_tags.has_words() && shape.point_tags.are_distinct()) {
        Some("are few and have names")
    } else {
        let alike = Vec::from_iter(
            lists.iter().filter(|shape| has_count(shape)).map(|shape| &shape.boundary.points[..]),
        );
        // With its picture, a polygon is worth keeping: the model learns to segment by it.
        let are_called_so = most(&|shape| shape.are_landmarks && shape.canvas.is_none());
        let irregularity = are_sparse.then(|| shared_irregularity(&alike)).flatten()?;
        (are_called_so || irregularity > IRREGULAR_STEPS)
            .then_some("are few, and spaced unevenly in the same way in every case")
    }
}

/// How much the logarithm of a step typically differs from the next, if the lists' steps differ more along a list
/// than between lists.
fn shared_irregularity<const D: usize>(lists: &[&[Vector<D>]]) -> Option<f64> {
    let count = lists[0].len();
    let log_steps = |points: &&[Vector<D>]| {
        let steps = Vec::from_iter((0..count).map(|at| (points[(at + 1) % count] - points[at]).norm()));
        let mean = steps.iter().sum::<f64>() / count as f64;
        Vec::from_iter(steps.into_iter().map(|step| (step / mean).max(f64::EPSILON).ln()))
    };
    let all = Vec::from_iter(lists.iter().map(log_steps));
    let typical = Vec::from_iter((0..count).map(|at| median(all.iter().map(|steps| steps[at]))));
    let between = all.windows(2).flat_map(|pair| pair[0].iter().zip(&pair[1]).map(|(a, b)| (a - b).abs()));
    let along =
        (0..count).flat_map(|a| (0..a).map(move |b| (a, b))).map(|(a, b)| (typical[a] - typical[b]).abs());
    let is_shared = all.len() > 1 && median(along) > median(between);
    is_shared.then(|| median((0..count).map(|at| (typical[(at + 1) % count] - typical[at]).abs())))
}

/// Refuses the cases that have another number of landmarks than most.
fn check_counts<const D: usize>(
    members: &[Member<D>],
    which: Which,
    hint: &Message,
    faults: &mut Vec<Error>,
) {
    let (count, names) = which.usual(members);
    for Member { entry, shape, .. } in members.iter().filter(|member| which.is_in(member)) {
        let (points, tags) = which.of(shape);
        if points.len() != count {
            let missing = tags
                .lacking(&names)
                .map_or_else(String::new, |missing| format!(": point {missing} is missing"));
            let cause = format!("it has {} landmarks, but most cases have {count}{missing}", points.len());
            faults.push(which.context(entry, Error::Invalid(message!(cause, hint.clone()))));
        }
    }
}

/// Refuses landmarks in RAS beside a shape in LPS.
fn check_frames<const D: usize>(members: &[Member<D>], faults: &mut Vec<Error>) {
    let known =
        Vec::from_iter(members.iter().filter_map(|member| Some((&member.entry, member.shape.anchor_gaps?))));
    if !known.is_empty() {
        let usual = median(known.iter().map(|(_, gaps)| SurfaceGaps::least(*gaps)));
        let check = |(entry, gaps): (&Entry, SurfaceGaps)| {
            gaps.check(&entry.id, usual).err().map(|e| Which::Anchors.context(entry, e))
        };
        faults.extend(known.into_iter().filter_map(check));
    }
}

/// Refuses TPS points with no image among shapes in the frame of theirs. A model says which way is meant.
fn check_handedness<const D: usize>(members: &[Member<D>], faults: &mut Vec<Error>) {
    let runs = |member: &Member<D>, way| member.entry.modelled_y_axis::<D>() == Some(way);
    if members.iter().any(|member| runs(member, YAxis::Down)) {
        faults.extend(members.iter().filter(|member| runs(member, YAxis::Up)).map(
            |Member { entry, .. }| {
                let cause =
                    "has no image, so its y would run up, where that of the others runs down their images";
                entry.context(Error::invalid(format!("case {} {cause}", entry.id)))
            },
        ));
    }
}

/// What the files of a sound set have in common, whose `unit` is known.
pub(super) fn conventions<const D: usize>(members: &[Member<D>], unit: Option<&str>) -> Conventions {
    let are_bare = members.iter().all(|member| member.is_points && member.shape.boundary.is_bare());
    let which = if are_bare { Which::Points } else { Which::Anchors };
    let lists =
        Vec::from_iter(members.iter().filter(|member| which.is_in(member)).map(|member| &member.shape));
    let names = which.usual(members).1;
    // Names that one case alone has may hold its id, which a model must not.
    let sharing = lists.iter().filter(|shape| which.of(shape).1.names == names).count();
    let are_unrelated = |shape: &&&Shape<D>| shape.findings.warnings.contains(&Finding::OtherNames);
    Conventions {
        landmark_names: if sharing > lists.iter().filter(are_unrelated).count().max(1) {
            names
        } else {
            Vec::new()
        },
        scheme: Scheme::default(),
        unit: unit.map(str::to_owned),
        y_axis: members.iter().find_map(|member| member.entry.modelled_y_axis::<D>()),
    }
}
