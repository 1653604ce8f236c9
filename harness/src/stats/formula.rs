//! The report on a formula: its table, its groups in pairs, and its fitted shapes.

use maud::{Markup, html};
use shapefit::Result;
use shapefit::io::{OutputDir, file_name, shape_bytes, shape_extension, text_cell};
use shapefit::stats::{Anova, AnovaRow, Level, Pairwise, SIGNIFICANCE};

use super::maps::largest;
use super::plates::{Change, Layout, Panel, magnification, moved};
use super::tables::name_cell;
use super::wording::{confounder, p, percent};
use super::{Study, page};
use crate::files::csv_table;
use crate::plot::colour;
use crate::text::{MISSING, Table, counted, listed, number};

pub(super) const FILES: &[&str] =
    &["anova.csv", "disparity.csv", "fitted.csv", "fitted.svg", "pairwise.csv", "residuals.csv"];

/// The most fitted shapes that are drawn. The files have them all.
const MOST_DRAWN: usize = 12;
/// The most groups of a term that the page lists.
const MOST_LISTED: usize = 30;

fn maybe(value: Option<f64>, text: fn(f64) -> String) -> String {
    value.map_or(MISSING.into(), text)
}

pub(super) fn sentences(anova: &Anova) -> Vec<String> {
    let tested = anova.table.iter().filter_map(|row| Some((row, row.p?)));
    let (undecided, decided): (Vec<_>, Vec<_>) = tested.partition(|own| own.0.cannot_be_told_from.is_some());
    let (found, others): (Vec<_>, Vec<_>) = decided.into_iter().partition(|own| own.1 <= SIGNIFICANCE);
    let terms = |rows: &[(&AnovaRow, f64)]| {
        let term = |(row, own): &(&AnovaRow, f64)| {
            format!("{} (R² {}, p = {})", row.term, percent(row.r_squared), p(*own))
        };
        (!rows.is_empty()).then(|| listed(rows.iter().map(term)))
    };
    let undecided = undecided.iter().filter_map(|(row, own)| {
        let cause = confounder(row.cannot_be_told_from?);
        Some(format!(
            "An effect of {} cannot be told from {cause} (allowing for that, p = {}).",
            row.term,
            p(*own)
        ))
    });
    let subjects = (anova.subjects < anova.cases.len()).then(|| {
        format!(
            "In the formula, the {} cases count as {}.",
            anova.cases.len(),
            counted(anova.subjects, "subject")
        )
    });
    let found = terms(&found).map(|terms| format!("Shape depends on {terms}."));
    let others = terms(&others).map(|terms| format!("Shape is not shown to depend on {terms}."));
    found.into_iter().chain(others).chain(undecided).chain(subjects).collect()
}

/// An analysis of variance, for people.
pub(super) fn table(rows: &[AnovaRow]) -> Table {
    let row = |row: &AnovaRow| {
        let within = if row.level == Some(Level::Within) { " (within subjects)" } else { "" };
        let (squares, mean) = (number(row.ss), number(row.ss / row.df as f64));
        let test = [maybe(row.f, number), maybe(row.p, p)];
        [format!("{}{within}", row.term), row.df.to_string(), squares, mean, percent(row.r_squared)]
            .into_iter()
            .chain(test)
            .collect()
    };
    Table::new(&["", "df", "SS", "MS", "R²", "F", "p"], rows.iter().map(row))
}

/// The same for programs.
pub(super) fn table_csv(rows: &[AnovaRow]) -> Result<Vec<u8>> {
    csv_table("term,df,ss,f,p", rows.iter().map(|row| (text_cell(&row.term), row.df, row.ss, row.f, row.p)))
}

fn disparities(Pairwise { term, groups, .. }: &Pairwise) -> Table {
    let rows = groups.iter().map(|own| vec![own.name.clone(), own.cases.to_string(), number(own.disparity)]);
    Table::new(&[term, "cases", "disparity"], rows)
}

fn pairs(term: &Pairwise) -> Table {
    let rows = term.pairs.iter().map(|pair| {
        let tests = [number(pair.distance), maybe(pair.p_corrected, p), maybe(pair.disparity_p_corrected, p)];
        pair.groups.iter().cloned().chain(tests).collect()
    });
    Table::new(&["from", "to", "Procrustes distance", "p of shape", "p of disparity"], rows)
}

fn write_groups(all: &[Pairwise], output: &OutputDir) -> Result<()> {
    let groups = all.iter().flat_map(|own| {
        own.groups
            .iter()
            .map(|group| (text_cell(&own.term), name_cell(&group.name), group.cases, group.disparity))
    });
    output.write("disparity.csv", csv_table("term,group,cases,disparity", groups)?)?;
    let pairs = all.iter().flat_map(|own| {
        own.pairs.iter().map(|pair| {
            let tests = [pair.p, pair.p_corrected, pair.disparity_p, pair.disparity_p_corrected];
            (text_cell(&own.term), pair.groups.each_ref().map(|name| name_cell(name)), pair.distance, tests)
        })
    });
    let header = "term,from,to,distance,p,p_corrected,disparity_p,disparity_p_corrected";
    output.write("pairwise.csv", csv_table(header, pairs)?)
}

/// Stages the fitted shapes, and gives their figure.
fn fitted<const D: usize>(study: &Study<D>, anova: &Anova, output: &OutputDir) -> Result<Markup> {
    let (fitted, mean, sketcher) = (&anova.fitted, study.mean(), &study.figures.sketcher);
    study.write_configurations(output, "fitted.csv", fitted)?;
    for (place, (name, coordinates)) in (1..).zip(fitted.ids.iter().zip(&fitted.coordinates)) {
        let shape = study.shape(coordinates);
        if let Some(body) = if shape.is_bare() { sketcher.template_on(&shape) } else { Some(shape) } {
            let name = file_name(&format!("{place}-{name}"), shape_extension::<D>());
            output.write(format!("fitted/{name}"), shape_bytes(&body))?;
        }
    }
    let change = |own: &Vec<f64>| {
        Vec::from_iter(own.iter().zip(mean.points.iter().flatten()).map(|(own, mean)| own - mean))
    };
    let changes = Vec::from_iter(fitted.coordinates.iter().take(MOST_DRAWN).map(change));
    let factor = magnification(largest(changes.iter().flatten()), study.cohort.shapes.radius());
    let panel = |(name, change): (&String, &Vec<f64>)| Panel {
        title: name.replace('=', " = "),
        sketch: sketcher.changed(mean, moved(mean, change, factor), colour(0)),
        ramp: None,
    };
    let columns = match changes.len() {
        0 => return Ok(Markup::default()),
        1 | 2 | 4 => 2,
        _ => 3,
    };
    let panels = Vec::from_iter(fitted.ids.iter().zip(&changes).map(panel));
    let svg = study.figures.plate(&panels, Layout::Series(columns), Change { factor, ..Change::OF_MEAN })?;
    output.write("fitted.svg", &svg)?;
    Ok(html! {
        h3 { "Fitted shapes" }
        (page::image(&svg, "The fitted shapes"))
        p.aside { "Each is shown against the mean. The terms that it does not name are averaged over the cases." }
    })
}

pub(super) fn section<const D: usize>(study: &Study<D>, anova: &Anova, output: &OutputDir) -> Result<Markup> {
    output.write("anova.csv", table_csv(&anova.table)?)?;
    write_groups(&anova.pairwise, output)?;
    study.write_configurations(output, "residuals.csv", &anova.residuals)?;
    Ok(html! {
        h2 { "The linear model" }
        div.beside { (table(&anova.table)) }
        p.aside {
            "The table is of " (counted(anova.cases.len(), "case")) ". Sums of squares (SS) are of Procrustes distances, each \
             after the terms above it, and F is against the residual. Each p is that of a robust F for what the term adds \
             to those above it, with those below it held too, from " (study.permutations) " Freedman-Lane permutations in \
             which subjects stay whole."
        }
        @for term in anova.pairwise.iter().filter(|term| term.groups.len() <= MOST_LISTED) {
            h3 { "The groups of " (term.term) }
            div.beside { (disparities(term)) @if !term.pairs.is_empty() { (pairs(term)) } }
        }
        @if !anova.pairwise.is_empty() {
            p.aside {
                "Disparity is the Procrustes variance: the mean squared distance of a group's cases from their fitted \
                 shapes. Distances are between adjusted means. Each p is corrected for the term's pairs, by Holm's method."
            }
        }
        (fitted(study, anova, output)?)
    })
}
