//! The page on what more cases, and each ingredient, add to the learned appearance.

use shapefit::Result;
use shapefit::appearance::AppearanceOptions;

use super::page::credits;
use super::{FEW, Outcome, SETS, Task, profiles, variants};
use crate::bootstrap::{Bootstrap, mean};
use crate::files::Files;
use crate::measurement::Role;
use crate::plot::{Axis, Curve, Figure, Panel};
use crate::study::Hardship;
use crate::text::{MISSING, Table, markdown_page};

const OPENING: &str = "# What the learned appearance needs

`shapefit reproduce -o reports --data FOLDER --only ingredients` writes this page. Brackets hold 95% intervals, from \
resampling subjects.";

const CURVE: &str = "## Dice against the number of training cases

From the first cases of `train.csv` to `test.csv`. Profiles start from the mean training pose.

![Dice against the number of training cases](cases.svg)";

pub(super) fn files(outcomes: &[Outcome]) -> Result<Files> {
    let ingredients_text = format!(
        "## What each ingredient adds\n\nWithin `train.csv`: trained on its first two thirds or {FEW} cases, whichever is fewer, and scored on its last third. \
         The first row is the Dice, and each other the change without that ingredient."
    );
    let parts = [
        OPENING.into(),
        CURVE.into(),
        ingredients_text,
        ingredients(outcomes).markdown(),
        credits(SETS.iter().map(|own| own.0)),
    ];
    let mut files = Files::default();
    files.add("README.md", markdown_page(&parts));
    files.add_figure(&curve(outcomes))?;
    Ok(files)
}

fn curve(outcomes: &[Outcome]) -> Figure {
    let panel = |folder: &'static str| {
        let curve = |(model, (label, appearance)): (usize, (&str, AppearanceOptions))| {
            let belongs = |o: &&Outcome| matches!(o.task, Task::Fewer(_, with) if with == appearance);
            let point = |o: &Outcome| (o.cases, Bootstrap::new(&o.subjects, 0).mean(&o.dice(Hardship::None)));
            let mut points: Vec<_> =
                outcomes.iter().filter(|o| o.set.folder == folder).filter(belongs).map(point).collect();
            points.sort_by_key(|point| point.0);
            Curve { model, name: format!("{folder}-{label}"), label: label.into(), points, floor: None }
        };
        let curves = [("learned", AppearanceOptions::default()), ("profiles", profiles())];
        Panel {
            title: folder,
            split: Role::Test,
            curves: curves.into_iter().enumerate().map(curve).collect(),
        }
    };
    Figure {
        name: "cases",
        quantity: "Mean Dice".into(),
        axis: Axis::Cases,
        panels: SETS.map(|set| panel(set.0.folder)).into(),
    }
}

fn ingredients(outcomes: &[Outcome]) -> Table {
    let of = |folder: &str, with| {
        outcomes.iter().find(|o| o.set.folder == folder && o.task == Task::Validate(with))
    };
    let row = |name: &str, cell: &dyn Fn(&Outcome) -> Option<String>| {
        let cells = SETS.map(|set| {
            of(set.0.folder, AppearanceOptions::default()).and_then(cell).unwrap_or(MISSING.into())
        });
        [name.to_owned()].into_iter().chain(cells).collect::<Vec<_>>()
    };
    let change = |all: &Outcome, dice: Vec<f64>| Some(all.gain(&dice, &all.dice(Hardship::None)));
    let mut rows = vec![
        row("all", &|all| Some(format!("{:.3}", mean(all.dice(Hardship::None))))),
        row("no detector: the mean training pose", &|all| change(all, all.dice(Hardship::UsualStart))),
        row("no step outside the model", &|all| {
            change(all, all.values(Hardship::None, |score| score.dice_in_span))
        }),
    ];
    rows.extend(
        variants()[1..].iter().map(|&(name, with)| {
            row(name, &|all| change(all, of(all.set.folder, with)?.dice(Hardship::None)))
        }),
    );
    Table::new(&[&["ingredients"][..], &SETS.map(|set| set.0.folder)].concat(), rows)
}
