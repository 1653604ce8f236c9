//! The allometry plot: the regression score of shape against size.

use std::collections::HashMap;

use maud::{Markup, html};
use shapefit::Result;
use shapefit::io::OutputDir;
use shapefit::stats::Allometry;

use super::charts::{PLAIN, classes_of, dots, group_column, grouping, series, size_title, style_of};
use super::plates::{End, moved};
use super::tables::of_cases;
use super::{Exhibit, Study};
use crate::plot::{Chart, Look};
use crate::text::number;

/// The two ends of the least-squares line through some `points`, unless they have one x.
pub(super) fn trend(points: &[[f64; 2]]) -> Vec<[f64; 2]> {
    let [x, y] = [0, 1].map(|axis| points.iter().map(|point| point[axis]).sum::<f64>() / points.len() as f64);
    let along = |axis: usize, mean: f64| {
        points.iter().map(|point| (point[0] - x) * (point[axis] - mean)).sum::<f64>()
    };
    let (slope, across) = (along(1, y) / along(0, x), || points.iter().map(|point| point[0]));
    let ends = [across().fold(f64::MAX, f64::min), across().fold(f64::MIN, f64::max)];
    ends.into_iter().filter(|_| ends[0] < ends[1]).map(|end| [end, y + slope * (end - x)]).collect()
}

pub(super) fn section<const D: usize>(
    study: &Study<D>,
    allometry: &Allometry,
    output: &OutputDir,
) -> Result<Markup> {
    let (Allometry { cases, scores, vector }, sizes) = (allometry, study.cohort.shapes.sizes());
    let score = HashMap::<_, _>::from_iter(cases.iter().zip(scores));
    let place = |case: usize| [sizes[case].ln(), *score[&case]];
    let groups = grouping(study).map(|own| own.0);
    let classes = groups.map(|groups| classes_of(groups, cases)).unwrap_or_default();
    let line = |style: usize, cases: &[usize]| {
        series("", style, Look::Trend, trend(&Vec::from_iter(cases.iter().map(|&case| place(case)))))
    };
    let mut all = dots(study, cases, &classes, false, &place);
    all.extend(classes.iter().enumerate().map(|(group, class)| line(style_of(group), &class.1)));
    all.extend(classes.is_empty().then(|| line(PLAIN, cases)));
    let titles =
        [format!("Natural log of {}", size_title(study).to_lowercase()), "Regression score of shape".into()];

    let middle = cases.iter().map(|&case| sizes[case].log2()).sum::<f64>() / cases.len() as f64;
    let shape = |size: f64| moved(study.mean(), vector, size.log2() - middle);
    let name = |size: f64| format!("{} {}", study.size_name(), number(size));
    let ends = End::both(cases.iter().map(|&case| sizes[case]), &name, &shape);
    let chart = Chart { titles, series: all, ..study.figures.chart() };
    let svg = study.figures.with_ends(chart, study.mean(), [Some(ends), None])?;

    let column = groups.map(|groups| group_column(study, groups).1);
    let row = |&case: &usize| {
        (case, (Vec::from_iter(column.as_ref().map(|cells| &cells[case])), sizes[case], score[&case]))
    };
    let csv = of_cases(
        study,
        if column.is_some() { "group,size,score" } else { "size,score" },
        cases.iter().map(row),
    )?;
    Ok(html! {
        h2 { "Allometry" }
        (Exhibit { name: "allometry", svg, csv }.write(output, "The regression score of shape against size")?)
        p.aside {
            "A case's score is its offset from the mean along the change that goes with size, with the other terms held. \
             The shapes are those that this change gives at the least and the greatest size. The direction is fitted to \
             these cases, so the scores rise with size even by chance: the test tells whether there is more."
        }
    })
}
