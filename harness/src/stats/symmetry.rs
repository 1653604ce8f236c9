//! The report on symmetry: the Procrustes ANOVA, the two components, and the map of directional asymmetry.

use maud::{Markup, html};
use shapefit::Result;
use shapefit::io::OutputDir;
use shapefit::stats::{AnovaRow, SIGNIFICANCE, Symmetry, SymmetryKind};

use super::maps::{self, Changes};
use super::tables::{estimated, name_cell, with_estimated};
use super::wording::{change, interval, length, p, percent};
use super::{Study, formula};
use crate::files::csv_table;
use crate::text::{counted, number};

pub(super) const FILES: &[&str] = &[
    "asymmetric.csv",
    "asymmetry.csv",
    "directional.csv",
    "directional.svg",
    "directional.vtk",
    "symmetric.csv",
    "symmetry.csv",
];

pub(super) fn sentences<const D: usize>(study: &Study<D>, symmetry: &Symmetry) -> Vec<String> {
    let Symmetry { kind, sides: [first, second], table, directional, map, individuals, .. } = symmetry;
    let [individual, side, interaction] = [0, 1, 2].map(|row| &table[row]);
    let is_found = |row: &AnovaRow| row.p.is_some_and(|p| p <= SIGNIFICANCE);
    let test = |row: &AnovaRow| format!("p = {}", p(row.p.unwrap_or(1.0)));
    let error = table
        .get(3)
        .map_or(String::new(), |row| format!(" The replicates' error is {}.", percent(row.r_squared)));
    let mut sentences = vec![format!(
        "Of the variation among {}, {} is symmetric, {} is directional asymmetry, and {} is fluctuating asymmetry.{error}",
        counted(individuals.len(), "individual"),
        percent(individual.r_squared),
        percent(side.r_squared),
        percent(interaction.r_squared),
    )];
    let between = match kind {
        SymmetryKind::Object => "the mean shape and its mirror image".to_owned(),
        SymmetryKind::Matching => format!("the means of the sides “{first}” and “{second}”"),
    };
    sentences.push(format!(
        "Directional asymmetry is {} ({}): {between} lie {} apart, and differ significantly at {} of the {} points.",
        if is_found(side) { "significant" } else { "not shown" },
        test(side),
        length(study, directional.distance),
        map.significant,
        map.f.len(),
    ));
    sentences.extend(directional.size_ratio.map(|ratio| {
        let (size, by, interval) = (study.size_name(), change(ratio.value), interval(ratio));
        format!("From “{first}” to “{second}”, {size} changes by {by} (95% interval {interval}).")
    }));
    sentences.push(match (interaction.p, is_found(interaction)) {
        (None, _) => {
            "With no replicates, fluctuating asymmetry cannot be told from the error of measurement.".into()
        }
        (_, true) => {
            format!("Fluctuating asymmetry exceeds the error of measurement ({}).", test(interaction))
        }
        (_, false) => format!(
            "Fluctuating asymmetry is not shown to exceed the error of measurement ({}).",
            test(interaction)
        ),
    });
    sentences
}

pub(super) fn section<const D: usize>(
    study: &Study<D>,
    symmetry: &Symmetry,
    output: &OutputDir,
) -> Result<Markup> {
    let Symmetry { kind, sides: [first, second], table, directional, map, individuals, .. } = symmetry;
    output.write("symmetry.csv", formula::table_csv(table)?)?;
    study.write_configurations(output, "symmetric.csv", &symmetry.symmetric)?;
    study.write_configurations(output, "asymmetric.csv", &symmetry.asymmetric)?;
    let rows = individuals
        .iter()
        .map(|own| (name_cell(&own.name), own.total, own.fluctuating, estimated(study, &own.cases)));
    output.write("asymmetry.csv", csv_table(&with_estimated(study, "subject,total,fluctuating"), rows)?)?;

    let (what, start) = match kind {
        SymmetryKind::Object => {
            ("difference of the mean shape from its mirror image".into(), "the mirror image".into())
        }
        SymmetryKind::Matching => {
            (format!("difference of side “{second}” from side “{first}”"), format!("side “{first}”"))
        }
    };
    let (mean, least_p) = (&study.shape(&symmetry.mean), 1.0 / (study.permutations + 1) as f64);
    let changes =
        Changes { mean, contrasts: vec![(what, directional)], start: &start, span: 1.0, map, least_p };
    Ok(html! {
        h2 { "Symmetry" }
        div.beside { (formula::table(table)) }
        p.aside {
            "The side is directional asymmetry, and individual:side is fluctuating asymmetry. The first two rows are tested \
             against that, and it against the error. Degrees of freedom are for one coordinate. The sides' means lie a \
             Procrustes distance of " (number(directional.procrustes_distance)) " apart."
        }
        h3 { "Directional asymmetry" }
        (maps::write("directional", changes.figure(study)?, mean, &changes.values(), output)?)
        p.aside { "The corrected p allows for all the points." }
    })
}
