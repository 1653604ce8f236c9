//! The tables that are no figure's: for people, and for programs.

use std::borrow::Cow;

use serde::Serialize;
use shapefit::Result;
use shapefit::io::text_cell;
use shapefit::stats::{Effect, Test};

use super::Study;
use super::wording::{change, confounder, interval, over_span, p, percent, span, when};
use crate::files::csv_table;
use crate::text::{MISSING, Table, number};

/// The most outliers that the page lists.
const MOST_LISTED: usize = 30;
/// The column that says which of a case's landmarks were estimated.
pub(super) const ESTIMATED: &str = "estimated";

fn whole(effect: &Effect) -> impl Iterator<Item = (&'static str, &Test)> {
    let all =
        [("shape", Some(&effect.shape)), ("size", effect.size.as_ref()), ("spread", effect.spread.as_ref())];
    all.into_iter().filter_map(|(name, test)| Some((name, test?)))
}

/// A `test`'s p, as it is or `corrected`, with what it cannot be told from.
fn verdict(test: &Test, corrected: f64) -> String {
    match test.cannot_be_told_from {
        Some(cause) => format!("{} (cannot be told from {})", p(corrected), confounder(cause)),
        None => p(corrected),
    }
}

pub(super) fn tests<const D: usize>(study: &Study<D>, effect: &Effect) -> Table {
    let row = |(name, test): (&str, &Test)| {
        let [own, rest] = test.freedom;
        let permutations =
            if test.exact { format!("all {}", test.permutations + 1) } else { test.permutations.to_string() };
        vec![
            if name == "size" { study.size_name() } else { name }.into(),
            number(test.f),
            format!("{own}, {rest}"),
            percent(test.r_squared),
            number(test.robust_f),
            permutations,
            verdict(test, test.p),
        ]
    };
    Table::new(
        &["", "F", "degrees of freedom", "partial R²", "robust F", "permutations", "p"],
        whole(effect).map(row),
    )
}

pub(super) fn groups<const D: usize>(study: &Study<D>, effect: &Effect) -> Table {
    let rows = effect.groups.iter().map(|group| {
        vec![group.name.clone(), group.cases.to_string(), group.subjects.to_string(), number(group.spread)]
    });
    Table::new(&[&effect.by, "cases", "subjects", &study.in_units("spread")], rows)
}

pub(super) fn contrasts<const D: usize>(study: &Study<D>, effect: &Effect) -> Table {
    let rows = effect.contrasts.iter().map(|contrast| {
        let size = contrast
            .size_ratio
            .map(|ratio| over_span(effect, ratio))
            .map_or([MISSING; 2].map(String::from), |ratio| [change(ratio.value), interval(ratio)]);
        let name = when(study, contrast.group.as_deref());
        [name, number(contrast.distance * span(effect)), number(contrast.procrustes_distance * span(effect))]
            .into_iter()
            .chain(size)
            .collect()
    });
    Table::new(
        &["", &study.in_units("distance"), "Procrustes distance", study.size_name(), "95% interval"],
        rows,
    )
}

pub(super) fn pairs(effect: &Effect, size_name: &str) -> Table {
    let rows = effect.pairs.iter().map(|pair| {
        let shape = [
            number(pair.contrast.procrustes_distance),
            percent(pair.shape.r_squared),
            verdict(&pair.shape, pair.shape_p_corrected),
        ];
        let size = [
            pair.contrast.size_ratio.map_or(MISSING.into(), |ratio| change(ratio.value)),
            verdict(&pair.size, pair.size_p_corrected),
        ];
        pair.groups.iter().cloned().chain(shape).chain(size).collect()
    });
    let of_size = format!("p of {size_name}");
    Table::new(&["from", "to", "Procrustes distance", "partial R²", "p of shape", size_name, &of_size], rows)
}

pub(super) fn outliers<const D: usize>(study: &Study<D>) -> Table {
    let outliers = &study.cohort.outliers;
    let cases = outliers
        .found()
        .into_iter()
        .take(MOST_LISTED)
        .map(|case| (&*study.ids()[case], outliers.cases[case]));
    let rows = cases.chain([("(the limits)", outliers.limits)]).map(|(id, case)| {
        [id.to_owned()]
            .into_iter()
            .chain([case.distance, case.mahalanobis, case.residual].map(number))
            .collect()
    });
    Table::new(
        &["case", &study.in_units("distance from the mean"), "Mahalanobis", &study.in_units("residual")],
        rows,
    )
}

/// `tests.csv`.
pub(super) fn tests_csv(effect: &Effect) -> Result<Vec<u8>> {
    let overall = whole(effect).map(|(name, test)| (name, ["", ""], test, None));
    let pairs = effect.pairs.iter().flat_map(|pair| {
        let groups = pair.groups.each_ref().map(String::as_str);
        [
            ("shape", groups, &pair.shape, Some(pair.shape_p_corrected)),
            ("size", groups, &pair.size, Some(pair.size_p_corrected)),
        ]
    });
    let rows = overall.chain(pairs).map(|(name, groups, test, corrected)| {
        (
            name,
            groups.map(text_cell),
            test.f,
            test.freedom,
            test.r_squared,
            test.permutations,
            test.p,
            corrected,
            test.sums_of_squares,
            test.robust_f,
            test.cannot_be_told_from,
        )
    });
    let header = "test,from,to,f,freedom,residual_freedom,r_squared,permutations,p,p_corrected,\
                  ss,residual_ss,robust_f,cannot_be_told_from";
    csv_table(header, rows)
}

/// A CSV file with a row for each of some `cases`, which starts with its id. If any case of the study had points
/// estimated, a last column says which.
pub(super) fn of_cases<const D: usize, T: Serialize>(
    study: &Study<D>,
    header: &str,
    cases: impl IntoIterator<Item = (usize, T)>,
) -> Result<Vec<u8>> {
    let rows = cases
        .into_iter()
        .map(|(case, cells)| (text_cell(&study.ids()[case]), cells, estimated(study, &[case])));
    csv_table(&with_estimated(study, &format!("id,{header}")), rows)
}

/// A `header`, with the column of estimated points if the study has any.
pub(super) fn with_estimated<const D: usize>(study: &Study<D>, header: &str) -> String {
    if study.estimated.is_empty() { header.to_owned() } else { format!("{header},{ESTIMATED}") }
}

/// The cell of that column for some `cases`, or none.
pub(super) fn estimated<const D: usize>(study: &Study<D>, cases: &[usize]) -> Vec<String> {
    let marks = cases.iter().filter_map(|&case| study.estimated.get(case)).filter(|own| !own.is_empty());
    let cell = text_cell(&Vec::from_iter(marks.cloned()).join("; ")).into_owned();
    if study.estimated.is_empty() { Vec::new() } else { vec![cell] }
}

/// A group's name in a CSV file. One such as -1 is a number to a spreadsheet, and no formula.
pub(super) fn name_cell(name: &str) -> Cow<'_, str> {
    if name.parse().is_ok_and(f64::is_finite) { name.into() } else { text_cell(name) }
}
