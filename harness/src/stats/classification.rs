//! The report on a classification: the canonical variates, and the groups that left-out cases were put in.

use std::collections::HashMap;

use maud::{Markup, html};
use shapefit::Result;
use shapefit::io::{OutputDir, csv_bytes};
use shapefit::stats::{Classification, Classified};

use super::charts::{MOST_GROUPS, dots, jitter};
use super::plates::{End, moved};
use super::tables::{name_cell, of_cases};
use super::wording::{capitalised, percent, signed};
use super::{Exhibit, Study};
use crate::plot::Chart;
use crate::text::{Table, counted, listed};

pub(super) const FILES: &[&str] = &["canonical.csv", "canonical.svg", "confusion.csv"];

/// With more groups than this, a column for each would not fit on a page.
const MOST_COLUMNS: usize = 6;

pub(super) fn sentence(own: &Classification) -> String {
    format!(
        "With each of the {} left out in turn, {} put {} of the cases in their own {}. The mean over the {} groups is {}, \
         where chance gives {}.",
        counted(own.subjects, "subject"),
        if own.modes == 1 { "the first mode".to_owned() } else { format!("the first {} modes", own.modes) },
        percent(own.accuracy),
        own.by,
        own.groups.len(),
        percent(own.balanced_accuracy),
        percent(1.0 / own.groups.len() as f64),
    )
}

/// For each group, where its cases were put.
pub(super) fn confusion(Classification { by, groups, confusion, .. }: &Classification) -> Table {
    let right = |group: usize| {
        percent(confusion[group][group] as f64 / confusion[group].iter().sum::<usize>() as f64)
    };
    let row =
        |group: usize, cells: Vec<String>| [vec![groups[group].clone()], cells, vec![right(group)]].concat();
    if groups.len() <= MOST_COLUMNS {
        let header = [
            vec![by.clone()],
            groups.iter().map(|name| format!("as {name}")).collect(),
            vec!["right".into()],
        ];
        let counts = |group: usize| row(group, confusion[group].iter().map(usize::to_string).collect());
        return Table { header: header.concat(), rows: (0..groups.len()).map(counts).collect() };
    }
    let found = |group: usize| {
        let counts = confusion[group].iter().zip(groups).filter(|own| *own.0 > 0);
        row(group, vec![listed(counts.map(|(count, name)| format!("{count} as {name}")))])
    };
    Table::new(&[by, "its cases", "right"], (0..groups.len()).map(found))
}

fn variates<const D: usize>(study: &Study<D>, own: &Classification) -> Result<Exhibit> {
    let Classification { groups, shares, cases, vectors, .. } = own;
    let of_case =
        HashMap::<_, _>::from_iter(cases.iter().enumerate().map(|(rank, own)| (own.case, (rank, own))));
    let members = |group: usize| cases.iter().filter(|own| own.group == group).map(|own| own.case).collect();
    let classes = Vec::from_iter((0..groups.len()).map(|group| (groups[group].clone(), members(group))));
    let classes = if classes.len() <= MOST_GROUPS { &classes[..] } else { &[] };
    let title = |axis: usize| format!("Canonical variate {} ({})", axis + 1, percent(shares[axis]));
    let ends = |axis: usize| {
        let (name, shape) = (
            |score| format!("variate {} at {}", axis + 1, signed(score)),
            |score| moved(study.mean(), &vectors[axis], score),
        );
        Some(End::both(cases.iter().map(|own| own.scores[axis]), &name, &shape))
    };
    let all = Vec::from_iter(cases.iter().map(|own| own.case));
    let svg = if shares.len() > 1 {
        let series =
            dots(study, &all, classes, true, &|case| [0, 1].map(|axis| of_case[&case].1.scores[axis]));
        let chart =
            Chart { titles: [0, 1].map(title), series, units: Some([1.0; 2]), ..study.figures.chart() };
        study.figures.with_ends(chart, study.mean(), [0, 1].map(ends))?
    } else {
        let place = |(rank, own): (usize, &Classified)| [own.group as f64 + jitter(rank), own.scores[0]];
        // The axis names the groups.
        let unnamed = Vec::from_iter(classes.iter().map(|class| (String::new(), class.1.clone())));
        let series = dots(study, &all, &unnamed, false, &|case| place(of_case[&case]));
        let titles = [capitalised(&own.by), "Canonical variate 1".into()];
        let chart = Chart { titles, series, categories: groups.clone(), ..study.figures.chart() };
        study.figures.with_ends(chart, study.mean(), [None, ends(0)])?
    };
    let header = String::from_iter((1..=shares.len()).map(|axis| format!(",cv{axis}")));
    let rows = cases.iter().map(|own| {
        (
            own.case,
            ([own.group, own.predicted].map(|group| name_cell(&groups[group])), own.probability, &own.scores),
        )
    });
    Ok(Exhibit {
        name: "canonical",
        svg,
        csv: of_cases(study, &format!("group,predicted,probability{header}"), rows)?,
    })
}

pub(super) fn section<const D: usize>(
    study: &Study<D>,
    own: &Classification,
    output: &OutputDir,
) -> Result<Markup> {
    let names = || own.groups.iter().map(|name| name_cell(name).into_owned());
    let rows = names()
        .zip(&own.confusion)
        .map(|(name, counts)| [name].into_iter().chain(counts.iter().map(usize::to_string)).collect());
    let header: Vec<String> = ["group".to_owned()].into_iter().chain(names()).collect();
    output.write("confusion.csv", csv_bytes([header].into_iter().chain(rows))?)?;
    Ok(html! {
        h2 { "Classification" }
        div.beside { (confusion(own)) }
        p.aside {
            "Each subject is classified by linear discriminants of " (counted(own.modes, "principal component")) " that were \
             fitted without it, with all groups equally likely beforehand."
        }
        (variates(study, own)?.write(output, "The cases' canonical variates")?)
        p.aside {
            "Variates are in standard deviations within the groups. They are fitted to all the cases, so they part the \
             groups better than new cases would be parted. The table is the fair measure."
        }
    })
}
