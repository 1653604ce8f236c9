//! The report's plots, each with its values.

use std::borrow::Cow;
use std::collections::BTreeSet;

use shapefit::Result;
use shapefit::stats::{Effect, Groups, Question, Values, Variable, compactness};

use super::plates::End;
use super::tables::{name_cell, of_cases};
use super::wording::{capitalised, percent, signed, trait_name};
use super::{Exhibit, Study};
use crate::files::csv_table;
use crate::plot::{Chart, Look, Series};
use crate::text::number;

/// The most modes in the scree plot.
const SCREE_MODES: usize = 20;
/// The most outliers that a plot names.
const MOST_NAMED: usize = 12;
/// The most groups that get a look of their own.
pub(super) const MOST_GROUPS: usize = 12;
const BINS: usize = 40;
/// The style that is black.
pub(super) const PLAIN: usize = 4;

pub(super) fn series(
    label: &str,
    style: usize,
    look: Look,
    points: impl IntoIterator<Item = [f64; 2]>,
) -> Series {
    Series { label: label.to_owned(), style, look, points: points.into_iter().collect() }
}

pub(super) fn scree<const D: usize>(study: &Study<D>) -> Result<Exhibit> {
    let (shares, sums) = (study.shares(), compactness(&study.model.shape));
    let shown = |shares: &[f64]| {
        Vec::from_iter((0..SCREE_MODES).zip(shares).map(|(at, share)| [at as f64, 100.0 * share]))
    };
    let chart = Chart {
        titles: ["Mode".into(), "Variance explained (%)".into()],
        series: vec![
            series("each mode", 0, Look::Bars(0.8), shown(&shares)),
            series("cumulative", 1, Look::Line, shown(&sums)),
        ],
        categories: (1..=shares.len().min(SCREE_MODES)).map(|mode| mode.to_string()).collect(),
        ..study.figures.chart()
    };
    let rows = (0..shares.len())
        .map(|mode| (mode + 1, study.model.shape.variances()[mode], shares[mode], sums[mode]));
    Ok(Exhibit { name: "scree", svg: chart.svg()?, csv: csv_table("mode,variance,share,cumulative", rows)? })
}

/// The style of the group at this place. Black is for the cases in none.
pub(super) fn style_of(group: usize) -> usize {
    group + usize::from(group >= PLAIN)
}

/// Some cases that a chart marks alike, by their name.
pub(super) type Class = (String, Vec<usize>);

/// The groups among some `cases`, unless they are too many to tell apart.
pub(super) fn classes_of(groups: &Groups, cases: &[usize]) -> Vec<Class> {
    let all =
        Vec::from_iter(groups.members(cases).into_iter().map(|(name, members)| (name.to_owned(), members)));
    if all.len() <= MOST_GROUPS { all } else { Vec::new() }
}

/// What the cases are grouped by: the trait or, with none, the formula.
pub(super) fn grouping<'a, const D: usize>(study: &Study<'a, D>) -> Option<(&'a Groups, &'a [usize])> {
    match (study.tested, &study.morphometrics.anova) {
        (Some((question, effect)), _) => Some((question.by.groups()?, &effect.cases)),
        (None, anova) => Some((anova.as_ref()?.groups.as_ref()?, &anova.as_ref()?.cases)),
    }
}

/// The dots of some `classes` at their `place`, over their hulls if they `have_hulls`, and of the other `cases`.
/// Those with estimated points have rings.
pub(super) fn dots<const D: usize>(
    study: &Study<D>,
    cases: &[usize],
    classes: &[Class],
    have_hulls: bool,
    place: &dyn Fn(usize) -> [f64; 2],
) -> Vec<Series> {
    let at = |cases: &[usize]| Vec::from_iter(cases.iter().map(|&case| place(case)));
    let classed = BTreeSet::from_iter(classes.iter().flat_map(|class| &class.1));
    let (label, style) = if classes.is_empty() { ("", 0) } else { ("not tested", PLAIN) };
    let rest = cases.iter().filter(|case| !classed.contains(case)).map(|&case| place(case));
    let styled =
        || classes.iter().enumerate().map(|(group, (name, members))| (name, style_of(group), at(members)));
    let hulls =
        styled().filter(|_| have_hulls).map(|(_, style, points)| series("", style, Look::Hull, points));
    let estimated =
        cases.iter().filter(|&&case| study.estimated.get(case).is_some_and(|own| !own.is_empty()));
    hulls
        .chain([series(label, style, Look::Dots, rest)])
        .chain(styled().map(|(name, style, points)| series(name, style, Look::Dots, points)))
        .chain([series("has estimated points", PLAIN, Look::Rings, estimated.map(|&case| place(case)))])
        .collect()
}

/// A chart of every case at its `place`, marked by its group or by thirds of a number, with outliers named.
fn scatter<const D: usize>(
    study: &Study<D>,
    titles: [String; 2],
    has_hulls: bool,
    place: &dyn Fn(usize) -> [f64; 2],
) -> Chart {
    let classes = match (grouping(study), study.tested) {
        (Some((groups, cases)), _) => classes_of(groups, cases),
        (None, Some((question, effect))) => classes(study, question, effect),
        (None, None) => Vec::new(),
    };
    let (all, has_hulls) = (Vec::from_iter(0..study.ids().len()), has_hulls && grouping(study).is_some());
    let named = study.cohort.outliers.found().into_iter().take(MOST_NAMED);
    let labels = named.map(|case| (place(case), study.ids()[case].clone())).collect();
    Chart { titles, series: dots(study, &all, &classes, has_hulls, place), labels, ..study.figures.chart() }
}

/// The tested cases by group, or by thirds of a number.
fn classes<const D: usize>(study: &Study<D>, question: &Question, effect: &Effect) -> Vec<Class> {
    let those =
        |test: &dyn Fn(usize) -> bool| effect.cases.iter().copied().filter(|&case| test(case)).collect();
    if let Some(groups) = question.by.groups() {
        let members = |name: &str| those(&|case| groups.name_of(case) == Some(name));
        return effect.groups.iter().map(|group| (group.name.clone(), members(&group.name))).collect();
    }
    let values = shown_numbers(study, &question.by);
    let mut sorted: Vec<f64> = effect.cases.iter().filter_map(|&case| values[case]).collect();
    sorted.sort_by(f64::total_cmp);
    let ends = [1, 2, 3].map(|third| sorted[(third * sorted.len()).div_ceil(3) - 1]);
    let third = |case: usize| ends.iter().position(|&end| values[case] <= Some(end));
    let class = |at: usize| {
        let cases: Vec<usize> = those(&|case| third(case) == Some(at));
        let least = cases.iter().filter_map(|&case| values[case]).fold(ends[at], f64::min);
        (format!("{} {} to {}", trait_name(study, question), number(least), number(ends[at])), cases)
    };
    (0..3).map(class).collect()
}

/// A trait's numbers. Size is shown as itself, and not as its logarithm.
fn shown_numbers<const D: usize>(study: &Study<D>, by: &Variable) -> Vec<Option<f64>> {
    let sizes = study.cohort.shapes.sizes();
    if by.values == Values::Size { sizes.iter().copied().map(Some).collect() } else { by.numbers(sizes) }
}

/// The name of the trait's column in a table, and each case's cell.
fn trait_column<'a, const D: usize>(study: &Study<D>, by: &'a Variable) -> (&'static str, Vec<Cow<'a, str>>) {
    match by.groups() {
        Some(groups) => group_column(study, groups),
        None => {
            let cell = |value: Option<f64>| value.map(|value| value.to_string()).unwrap_or_default().into();
            ("value", shown_numbers(study, by).into_iter().map(cell).collect())
        }
    }
}

pub(super) fn group_column<'a, const D: usize>(
    study: &Study<D>,
    groups: &'a Groups,
) -> (&'static str, Vec<Cow<'a, str>>) {
    (
        "group",
        (0..study.ids().len()).map(|case| name_cell(groups.name_of(case).unwrap_or_default())).collect(),
    )
}

pub(super) fn scores<const D: usize>(study: &Study<D>) -> Result<Exhibit> {
    let (scores, shares, sizes) = (&study.cohort.scores, study.shares(), study.cohort.shapes.sizes());
    // Size and the cases' order stand in for modes that the model lacks.
    let title = |mode: usize, otherwise: &str| match shares.get(mode) {
        Some(share) => format!("Mode {} ({}), in sd", mode + 1, percent(*share)),
        None => otherwise.to_owned(),
    };
    let place = |case: usize| {
        let learned = &scores[case][..shares.len()];
        [(0, case as f64 + 1.0), (1, sizes[case])].map(|(mode, or)| *learned.get(mode).unwrap_or(&or))
    };
    let chart = scatter(study, [title(0, "Case"), title(1, &size_title(study))], true, &place);
    // A standard deviation of the second mode is a smaller change of shape than one of the first.
    let units = shares.first_chunk::<2>().filter(|own| own[1] > 0.0).map(|own| own.map(f64::sqrt));
    let chart = Chart { units, ..chart };
    let ends = [0, 1].map(|mode| {
        let shape = |weight: f64| study.model.shape.instance(&[vec![0.0; mode], vec![weight]].concat());
        let name = |weight: f64| format!("mode {} at {} sd", mode + 1, signed(weight));
        (mode < shares.len()).then(|| End::both(scores.iter().map(|own| own[mode]), &name, &shape))
    });
    let svg = study.figures.with_ends(chart, study.model.shape.mean(), ends)?;

    let by = match study.tested {
        Some((question, _)) => Some(trait_column(study, &question.by)),
        None => grouping(study).map(|(groups, _)| group_column(study, groups)),
    };
    let named = by.iter().map(|by| by.0).chain(["size"]).map(String::from);
    let header = Vec::from_iter(named.chain((1..=scores[0].len()).map(|mode| format!("pc{mode}"))));
    let row =
        |case: usize| (case, (Vec::from_iter(by.as_ref().map(|by| &by.1[case])), sizes[case], &scores[case]));
    Ok(Exhibit { name: "scores", svg, csv: of_cases(study, &header.join(","), (0..sizes.len()).map(row))? })
}

pub(super) fn outliers<const D: usize>(study: &Study<D>) -> Result<Exhibit> {
    let outliers = &study.cohort.outliers;
    let titles =
        ["Mahalanobis distance in the leading modes".into(), study.in_units("Residual outside these modes")];
    let mut chart = scatter(study, titles, false, &|case| {
        [outliers.cases[case].mahalanobis, outliers.cases[case].residual]
    });
    chart.rules = [Some(outliers.limits.mahalanobis), Some(outliers.limits.residual)];
    chart.rules_label = "limits".into();
    let mut cases =
        Vec::from_iter(outliers.cases.iter().map(|own| (own.over(&outliers.limits), own)).enumerate());
    cases.sort_by(|a, b| b.1.0.total_cmp(&a.1.0));
    let rows = cases
        .into_iter()
        .map(|(case, (over, own))| (case, (if over > 1.0 { "yes" } else { "no" }, over, own)));
    let csv = of_cases(study, "outlier,over_limit,distance,mahalanobis,residual", rows)?;
    Ok(Exhibit { name: "outliers", svg: chart.svg()?, csv })
}

/// The histogram of the whole shape's F under permutation, and where the data's lies.
pub(super) fn permutations<const D: usize>(study: &Study<D>, effect: &Effect) -> Result<Exhibit> {
    let (null, observed) = (&effect.shape.null, effect.shape.robust_f);
    // A far-off F would squeeze the histogram into one bar, so it is only pointed to.
    let bulk = null[null.len().saturating_sub(2).min(null.len() * 999 / 1000)].max(1e-3);
    let end = null.iter().copied().filter(|&f| f <= 3.0 * bulk).fold(bulk, f64::max);
    let width = end / BINS as f64;
    let mut counts = [0usize; BINS];
    null.iter().filter(|&&f| f <= end).for_each(|f| counts[((f / width) as usize).min(BINS - 1)] += 1);
    let bars = counts.iter().enumerate().map(|(bin, &count)| [(bin as f64 + 0.5) * width, count as f64]);
    let rules_label =
        format!("observed: {}{}", number(observed), if observed > end { ", off the scale" } else { "" });
    let chart = Chart {
        titles: ["Robust F of the whole shape".into(), "Permutations".into()],
        series: vec![series("", 0, Look::Bars(width), bars)],
        rules: [Some(observed).filter(|&f| f <= end), None],
        rules_label,
        ..study.figures.chart()
    };
    let rows =
        counts.iter().enumerate().map(|(bin, count)| (bin as f64 * width, (bin + 1) as f64 * width, *count));
    let beyond = (end, null[null.len() - 1].max(end), null.len() - counts.iter().sum::<usize>());
    let csv =
        csv_table("f_from,f_to,permutations", rows.chain([beyond].into_iter().filter(|bin| bin.2 > 0)))?;
    Ok(Exhibit { name: "permutations", svg: chart.svg()?, csv })
}

pub(super) fn size_title<const D: usize>(study: &Study<D>) -> String {
    let name = capitalised(study.size_name());
    match (study.unit, study.is_bare()) {
        (Some("mm"), false) => format!("{name} (mm{})", if D == 2 { '²' } else { '³' }),
        _ => study.in_units(&name),
    }
}

/// How far aside the dot of this `rank` in a column lies. Steps of the golden ratio spread the dots evenly, and the
/// same way on every run.
pub(super) fn jitter(rank: usize) -> f64 {
    0.5 * ((0.5 + 0.618_034 * rank as f64).fract() - 0.5)
}

/// The tested cases' sizes as measured, against the trait.
pub(super) fn size<const D: usize>(
    study: &Study<D>,
    question: &Question,
    effect: &Effect,
) -> Result<Exhibit> {
    let sizes = study.cohort.shapes.sizes();
    let mut chart = Chart { titles: [capitalised(&effect.by), size_title(study)], ..study.figures.chart() };
    if effect.groups.is_empty() {
        let values = shown_numbers(study, &question.by);
        let points = effect.cases.iter().filter_map(|&case| Some([values[case]?, sizes[case]]));
        chart.series.push(series("", 0, Look::Dots, points));
    } else {
        for (at, (name, members)) in classes(study, question, effect).into_iter().enumerate() {
            let points =
                members.iter().enumerate().map(|(rank, &case)| [at as f64 + jitter(rank), sizes[case]]);
            let mean =
                (members.iter().map(|&case| sizes[case].ln()).sum::<f64>() / members.len() as f64).exp();
            chart.series.push(series("", style_of(at), Look::Dots, points));
            chart.series.push(series("", PLAIN, Look::Line, [-0.3, 0.3].map(|end| [at as f64 + end, mean])));
            chart.categories.push(name);
        }
    }
    let (name, cells) = trait_column(study, &question.by);
    let rows = effect.cases.iter().map(|&case| (case, (&cells[case], sizes[case])));
    Ok(Exhibit { name: "size", svg: chart.svg()?, csv: of_cases(study, &format!("{name},size"), rows)? })
}
