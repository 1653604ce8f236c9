//! The report on partial least squares: the scores on the first pair of axes, and the columns' loadings.

use maud::{Markup, html};
use shapefit::Result;
use shapefit::io::{OutputDir, text_cell};
use shapefit::stats::{Pls, SIGNIFICANCE};

use super::allometry::trend;
use super::charts::{PLAIN, series};
use super::plates::{End, moved};
use super::tables::{estimated, with_estimated};
use super::wording::{p, percent, signed};
use super::{Exhibit, Study};
use crate::files::csv_table;
use crate::plot::{Chart, Look};
use crate::text::{Table, counted, listed};

pub(super) const FILES: &[&str] = &["loadings.csv", "pls.csv", "pls.svg"];

/// The most columns that a sentence names.
const MOST_NAMED: usize = 4;

pub(super) fn sentence(pls: &Pls) -> String {
    format!(
        "Shape {} with {}: on the first pair of axes, the scores of {} correlate by {:.3} (p = {}).",
        if pls.p <= SIGNIFICANCE { "covaries" } else { "is not shown to covary" },
        if pls.columns.len() <= MOST_NAMED {
            listed(&pls.columns)
        } else {
            format!("the {} columns", pls.columns.len())
        },
        counted(pls.subjects, "subject"),
        pls.correlation,
        p(pls.p),
    )
}

fn scores<const D: usize>(study: &Study<D>, Pls { axes, members, .. }: &Pls) -> Result<Exhibit> {
    let (first, is_estimated) = (&axes[0], |cases: &[usize]| !estimated(study, cases).concat().is_empty());
    let ringed = members.iter().zip(&first.scores).filter(|own| is_estimated(own.0)).map(|own| *own.1);
    let chart = Chart {
        titles: ["PLS 1 of the columns".into(), "PLS 1 of shape".into()],
        series: vec![
            series("", 0, Look::Dots, first.scores.iter().copied()),
            series("has estimated points", PLAIN, Look::Rings, ringed),
            series("", PLAIN, Look::Trend, trend(&first.scores)),
        ],
        ..study.figures.chart()
    };
    let (name, shape) =
        (|score| format!("shape at {}", signed(score)), |score| moved(study.mean(), &first.vector, score));
    let ends = End::both(first.scores.iter().map(|own| own[1]), &name, &shape);
    let header = String::from_iter((1..=axes.len()).map(|axis| format!(",block{axis},shape{axis}")));
    let row = |(subject, cases): (usize, &Vec<usize>)| {
        let scores = Vec::from_iter(axes.iter().map(|own| own.scores[subject]));
        (text_cell(&study.ids()[cases[0]]), cases.len(), scores, estimated(study, cases))
    };
    Ok(Exhibit {
        name: "pls",
        svg: study.figures.with_ends(chart, study.mean(), [None, Some(ends)])?,
        csv: csv_table(
            &with_estimated(study, &format!("id,cases{header}")),
            members.iter().enumerate().map(row),
        )?,
    })
}

pub(super) fn section<const D: usize>(study: &Study<D>, pls: &Pls, output: &OutputDir) -> Result<Markup> {
    let (axes, columns) = (&pls.axes, || pls.columns.iter().enumerate());
    let loadings = |column: usize| axes.iter().map(move |own| own.loadings[column]);
    let header = String::from_iter((1..=axes.len()).map(|axis| format!(",pls{axis}")));
    let rows = columns().map(|(column, name)| (text_cell(name), Vec::from_iter(loadings(column))));
    output.write("loadings.csv", csv_table(&format!("column{header}"), rows)?)?;

    let row = |name: &str, cells: Vec<String>| [vec![name.to_owned()], cells].concat();
    let figure = |value: f64| format!("{value:.3}").replace('-', "−");
    let overall = [
        row("share of the squared covariance", axes.iter().map(|own| percent(own.share)).collect()),
        row("correlation of the scores", axes.iter().map(|own| figure(own.correlation)).collect()),
    ];
    let table = Table {
        header: row("", (1..=axes.len()).map(|axis| format!("PLS {axis}")).collect()),
        rows: overall
            .into_iter()
            .chain(columns().map(|(column, name)| row(name, loadings(column).map(figure).collect())))
            .collect(),
    };
    Ok(html! {
        h2 { "Partial least squares" }
        (scores(study, pls)?.write(output, "The scores on the first pair of axes")?)
        div.beside { (table) }
        p.aside {
            "The columns' rows are their loadings. The axes are chosen to covary, so their scores correlate even by chance: \
             p is the share of " (study.permutations) " permutations of the subjects in which they do so as closely."
        }
    })
}
