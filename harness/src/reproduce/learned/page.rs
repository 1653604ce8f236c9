//! The tables and the plot of the experiments on the learned appearance.

use shapefit::Result;
use shapefit::appearance::AppearanceOptions;
use shapefit::segment::Status;

use super::{FEW, Outcome, SETS, Task, profiles, unet, variants};
use crate::bootstrap::{Bootstrap, Interval, mean};
use crate::files::Files;
use crate::measurement::Role;
use crate::plot::{Axis, Curve, Figure, Panel};
use crate::study::{Hardship, Score};
use crate::text::{MISSING, Table, markdown_page};

const OPENING: &str = "# The learned appearance

`shapefit reproduce -o reports --data FOLDER --only learned` writes this page. Every model is the default one, \
with one set of settings, and no search is given a start. Dice is against the voxels of the label files. Brackets \
hold 95% intervals, from resampling subjects. A failed search counts as Dice 0.";

const ACCURACY: &str = "## Against a U-Net

From the training manifest to `test.csv`. The U-Net is `benchmarks/unet.py`, trained on one CPU thread for a fixed \
budget on the same kind of machine; a GPU and hours would take it further. Its results are in `harness/peers/unet.csv`.";

const TIMES: &str = "CPU seconds on one thread. Our training includes building the shape model and reading the \
images. Neither side's time for an image includes reading it.";

const ROBUSTNESS: &str = "## Other fields of view

The change in Dice. *Clutter* sets the image off centre in eight times its volume of its own tissue, in shuffled and \
flipped blocks half as long as the object. The detector trains on such blocks of the training images, so other \
clutter may be harder. *Crop* cuts three quarters of the margin from one end of each axis.";

const STATUS: &str = "## Knowing when it failed

*Poor* results have Dice under 0.7. Most are provoked, by cutting the image through the object or by a bad start. \
Noise has the image's values, white or blurred. The other organ is the other set of the same dimension.";

const CALIBRATION: &str = "On the ordinary test images: the predicted Dice against the true one, and the share \
of the vertices that lie within 1.96 times their uncertainty of the true boundary.";

const CURVE: &str = "## Dice against the number of training cases

From the first cases of `train.csv` to `test.csv`. Profiles start from the mean training pose.

![Dice against the number of training cases](cases.svg)";

impl Outcome {
    fn under(&self, hardship: Hardship) -> &[Score] {
        self.scores.iter().find(|scores| scores.0 == hardship).map_or(&[], |scores| &scores.1)
    }

    fn values(&self, hardship: Hardship, of: impl Fn(&Score) -> f64) -> Vec<f64> {
        self.under(hardship).iter().map(of).collect()
    }

    fn dice(&self, hardship: Hardship) -> Vec<f64> {
        self.values(hardship, |score| score.dice[0])
    }

    fn gain(&self, values: &[f64], over: &[f64]) -> String {
        let Interval { mean, low, high } = Bootstrap::new(&self.subjects, 0).difference(values, over);
        format!("{mean:+.3} [{low:+.3}, {high:+.3}]")
    }

    fn name(&self) -> String {
        format!(
            "{}, {} cases{}",
            self.set.folder,
            self.cases,
            if self.task == Task::Parts { ", parts" } else { "" }
        )
    }

    fn unet(&self, label: usize) -> Result<Vec<unet::Row>> {
        let manifest = if let Task::Test { manifest } = self.task { manifest } else { "train.csv" };
        unet::rows(
            self.set.folder,
            manifest,
            label,
            self.under(Hardship::None).iter().map(|score| &*score.id),
        )
    }
}

fn worst(values: &[f64]) -> f64 {
    values.iter().copied().fold(1.0, f64::min)
}

pub(super) fn files(outcomes: &[Outcome]) -> Result<Files> {
    let mut main: Vec<_> =
        outcomes.iter().filter(|o| matches!(o.task, Task::Test { .. } | Task::Parts)).collect();
    main.sort_by_key(|o| {
        (
            SETS.iter().position(|set| set.0.folder == o.set.folder),
            usize::MAX - o.cases,
            o.task == Task::Parts,
        )
    });
    let tested: Vec<_> = main.iter().copied().filter(|o| o.task != Task::Parts).collect();
    let ingredients_text = format!(
        "## What each ingredient adds\n\nWithin `train.csv`: trained on its first two thirds or {FEW} cases, whichever is fewer, and scored on its last third. \
         The first row is the Dice, and each other the change without that ingredient."
    );
    let credits = SETS.map(|(set, ..)| format!("- `{}`: {}.", set.folder, set.credit));
    let parts = [
        OPENING.into(),
        ACCURACY.into(),
        accuracy(&main)?.markdown(),
        TIMES.into(),
        times(&main)?.markdown(),
        ROBUSTNESS.into(),
        robustness(&tested).markdown(),
        STATUS.into(),
        statuses(&tested).markdown(),
        CALIBRATION.into(),
        calibration(&tested).markdown(),
        CURVE.into(),
        ingredients_text,
        ingredients(outcomes).markdown(),
        "## Data".into(),
        credits.join("\n"),
    ];
    let mut files = Files::default();
    files.add("README.md", markdown_page(&parts));
    files.add_figure(&curve(outcomes))?;
    Ok(files)
}

fn accuracy(outcomes: &[&Outcome]) -> Result<Table> {
    let mut rows = Vec::new();
    for outcome in outcomes {
        for label in 0..outcome.under(Hardship::None)[0].dice.len() {
            let ours = outcome.values(Hardship::None, |score| score.dice[label]);
            let theirs: Vec<_> = outcome.unet(label)?.iter().map(|row| row.dice).collect();
            let name = outcome.name() + &if label > 0 { format!(": label {label}") } else { String::new() };
            let figures =
                [mean(ours.iter().copied()), worst(&ours), mean(theirs.iter().copied()), worst(&theirs)]
                    .map(|dice| format!("{dice:.4}"));
            rows.push(
                [&[name, ours.len().to_string()], &figures[..], &[outcome.gain(&ours, &theirs)]].concat(),
            );
        }
    }
    Ok(Table::new(&["data", "test images", "Dice", "worst", "U-Net", "worst", "paired difference"], rows))
}

fn times(outcomes: &[&Outcome]) -> Result<Table> {
    let row = |outcome: &&Outcome| {
        let (peer, ours) = (outcome.unet(0)?, mean(outcome.values(Hardship::None, |score| score.seconds)));
        let theirs = mean(peer.iter().map(|row| row.seconds));
        let training = [
            format!("{:.0}", outcome.seconds),
            peer[0].budget.to_string(),
            format!("{:.2}", outcome.seconds / peer[0].budget),
        ];
        Ok([
            &[outcome.name()],
            &training[..],
            &[format!("{ours:.3}"), format!("{theirs:.3}"), format!("{:.2}", ours / theirs)],
        ]
        .concat())
    };
    let rows = outcomes.iter().map(row).collect::<Result<Vec<_>>>()?;
    Ok(Table::new(&["data", "training", "U-Net", "ratio", "an image", "U-Net", "ratio"], rows))
}

fn robustness(outcomes: &[&Outcome]) -> Table {
    let row = |o: &&Outcome| {
        let change = |hardship| o.gain(&o.dice(hardship), &o.dice(Hardship::None));
        vec![o.name(), change(Hardship::Clutter), change(Hardship::Crop)]
    };
    Table::new(&["data", "clutter", "crop"], outcomes.iter().map(row))
}

fn statuses(outcomes: &[&Outcome]) -> Table {
    use Hardship::{BadStart, Blank, Clutter, Crop, Cut, Noise, None};
    let row = |name: String, outcomes: &[&Outcome]| {
        let of = |hardships: &[Hardship], below: f64| {
            let scores =
                outcomes.iter().flat_map(|o| hardships.iter().flat_map(|&hardship| o.under(hardship)));
            scores.filter(|score| score.dice[0] < below).map(|score| score.status).collect::<Vec<_>>()
        };
        let other = outcomes.iter().flat_map(|o| o.other_organ.clone()).collect();
        let groups = [
            of(&[None], 2.0),
            of(&[None, Clutter, Crop, Cut, BadStart], 0.7),
            of(&[Noise], 2.0),
            of(&[Blank], 2.0),
            other,
        ];
        let flagged = |group: Vec<Status>| {
            format!("{} of {}", group.iter().filter(|&&status| status != Status::Ok).count(), group.len())
        };
        [name].into_iter().chain(groups.map(flagged)).collect::<Vec<_>>()
    };
    // A set's smaller model meets the same images again, which must count once.
    let whole: Vec<_> = outcomes.iter().copied().filter(|o| o.task == Task::WHOLE).collect();
    let total = row("each set's largest model".into(), &whole);
    let rows = outcomes.iter().map(|o| row(o.name(), &[o])).chain([total]);
    Table::new(&["flagged", "ordinary", "poor", "noise", "blank", "other organ"], rows)
}

fn calibration(outcomes: &[&Outcome]) -> Table {
    let row = |o: &&Outcome| {
        let of = |value: fn(&Score) -> f64| mean(o.values(Hardship::None, value));
        let figures = [of(|s| s.quality), of(|s| s.dice[0]), of(|s| (s.quality - s.dice[0]).abs())]
            .map(|x| format!("{x:.3}"));
        [&[o.name()], &figures[..], &[format!("{:.0}%", 100.0 * of(|s| s.coverage))]].concat()
    };
    Table::new(
        &["data", "mean quality", "mean Dice", "mean gap", "vertices covered"],
        outcomes.iter().map(row),
    )
}

fn curve(outcomes: &[Outcome]) -> Figure {
    let panel = |folder: &'static str| {
        let curve = |(model, (label, appearance)): (usize, (&str, AppearanceOptions))| {
            let belongs = |o: &&Outcome| match o.task {
                Task::Fewer(_, with) => with == appearance,
                Task::Test { .. } => o.task == Task::WHOLE && appearance != profiles(),
                Task::Parts | Task::Validate(_) => false,
            };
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
