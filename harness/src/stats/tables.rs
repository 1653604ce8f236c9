//! The tables that are no figure's: for people, and for programs.

use std::fmt::Write;

use rayon::prelude::*;
use shapefit::Result;
use shapefit::io::text_cell;
use shapefit::stats::{Effect, Question, Shapes, Test};

use super::Study;
use super::wording::{change, interval, p, percent, when};
use crate::files::{csv_rows, csv_table};
use crate::text::{MISSING, Table, number};

/// The most outliers that the page lists.
const MOST_LISTED: usize = 30;

fn whole(effect: &Effect) -> impl Iterator<Item = (&'static str, &Test)> {
    [("shape", &effect.shape)].into_iter().chain(effect.size.as_ref().map(|size| ("size", size)))
}

pub(super) fn tests(effect: &Effect) -> Table {
    let row = |(name, test): (&str, &Test)| {
        let [own, rest] = test.freedom;
        let permutations =
            if test.exact { format!("all {}", test.permutations + 1) } else { test.permutations.to_string() };
        vec![
            name.into(),
            number(test.f),
            format!("{own}, {rest}"),
            percent(test.r_squared),
            permutations,
            p(test.p),
        ]
    };
    Table::new(&["", "F", "degrees of freedom", "partial R²", "permutations", "p"], whole(effect).map(row))
}

pub(super) fn groups(effect: &Effect) -> Table {
    let rows = effect
        .groups
        .iter()
        .map(|group| vec![group.name.clone(), group.cases.to_string(), group.subjects.to_string()]);
    Table::new(&[&effect.by, "cases", "subjects"], rows)
}

pub(super) fn contrasts<const D: usize>(study: &Study<D>, question: &Question, effect: &Effect) -> Table {
    let rows = effect.contrasts.iter().map(|contrast| {
        let size = contrast
            .size_ratio
            .map_or([MISSING; 2].map(String::from), |ratio| [change(ratio.value), interval(ratio)]);
        let name = when(question, effect, contrast.group.as_deref());
        [name, number(contrast.distance), number(contrast.procrustes_distance)]
            .into_iter()
            .chain(size)
            .collect()
    });
    Table::new(
        &["", &study.in_units("distance"), "Procrustes distance", study.size_name(), "95% interval"],
        rows,
    )
}

pub(super) fn pairs(effect: &Effect) -> Table {
    let rows = effect.pairs.iter().map(|pair| {
        let shape = [
            number(pair.contrast.procrustes_distance),
            percent(pair.shape.r_squared),
            p(pair.shape_p_corrected),
        ];
        let size = [
            pair.contrast.size_ratio.map_or(MISSING.into(), |ratio| change(ratio.value)),
            p(pair.size_p_corrected),
        ];
        pair.groups.iter().cloned().chain(shape).chain(size).collect()
    });
    Table::new(&["from", "to", "Procrustes distance", "partial R²", "p of shape", "size", "p of size"], rows)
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
        )
    });
    csv_table("test,from,to,f,freedom,residual_freedom,r_squared,permutations,p,p_corrected", rows)
}

/// `aligned.csv`: a row for each case. It can be huge, so it is in single precision and made in parallel.
pub(super) fn aligned<const D: usize>(shapes: &Shapes<D>) -> Result<Vec<u8>> {
    let mut header = "id".to_owned();
    for point in 1..=shapes.mean().points.len() {
        ['x', 'y', 'z'][..D].iter().for_each(|axis| _ = write!(header, ",{axis}{point}"));
    }
    let mut bytes = (header + "\n").into_bytes();
    // A few at a time, so that the text is never held twice.
    for (ids, cases) in shapes.ids().chunks(64).zip(shapes.coordinates().chunks(64)) {
        let rows = ids.par_iter().zip(cases).map(|(id, coordinates)| {
            csv_rows([(text_cell(id), Vec::from_iter(coordinates.iter().map(|&x| x as f32)))])
        });
        rows.collect::<Result<Vec<_>>>()?.iter().for_each(|row| bytes.extend_from_slice(row));
    }
    Ok(bytes)
}
