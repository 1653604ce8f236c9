//! The tables of the experiments on the learned appearance.

use shapefit::Result;
use shapefit::segment::Status;

use super::{Outcome, RealSet, SETS, Task, sets, unet};
use crate::bootstrap::{Bootstrap, Interval, mean};
use crate::files::Files;
use crate::study::{Hardship, Score};
use crate::text::{Table, markdown_page};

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
Noise has the image's values, white or blurred. The other organ is the other set of the same dimension. \
The last column has the images in which half of the object was replaced by fluid, and whose result has a Dice under 0.8 \
against the other half.";

const CALIBRATION: &str = "On the ordinary test images: the predicted Dice against the true one, and the share \
of the vertices that lie within 1.96 times their uncertainty of the true boundary.";

const STRUCTURES: &str = "## Several structures

With `--parts`. *Dice* is the mean over the labels and the images, and *least* the lowest of any label in any image. The \
*gap* is the mean distance of a part's quality from its Dice. Times are CPU seconds on one thread.";

impl Outcome {
    fn under(&self, hardship: Hardship) -> &[Score] {
        self.scores.iter().find(|scores| scores.0 == hardship).map_or(&[], |scores| &scores.1)
    }

    pub(super) fn values(&self, hardship: Hardship, of: impl Fn(&Score) -> f64) -> Vec<f64> {
        self.under(hardship).iter().map(of).collect()
    }

    pub(super) fn dice(&self, hardship: Hardship) -> Vec<f64> {
        self.values(hardship, |score| score.dice[0])
    }

    pub(super) fn gain(&self, values: &[f64], over: &[f64]) -> String {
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
    let with_parts = Vec::from_iter(outcomes.iter().filter(|o| o.task == Task::Parts));
    let mut main =
        Vec::from_iter(outcomes.iter().filter(|o| SETS.iter().any(|set| set.0.folder == o.set.folder)));
    main.sort_by_key(|o| {
        (
            SETS.iter().position(|set| set.0.folder == o.set.folder),
            usize::MAX - o.cases,
            o.task == Task::Parts,
        )
    });
    let tested: Vec<_> = main.iter().copied().filter(|o| o.task != Task::Parts).collect();
    let parts = [
        OPENING.into(),
        ACCURACY.into(),
        accuracy(&main)?.markdown(),
        TIMES.into(),
        times(&main)?.markdown(),
        STRUCTURES.into(),
        structures(&with_parts).markdown(),
        ROBUSTNESS.into(),
        robustness(&tested).markdown(),
        STATUS.into(),
        statuses(&tested).markdown(),
        CALIBRATION.into(),
        calibration(&tested).markdown(),
        credits(sets()),
    ];
    let mut files = Files::default();
    files.add("README.md", markdown_page(&parts));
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
    use Hardship::{BadStart, Blank, Clutter, Crop, Cut, Noise, None, PaintedOut, Resection};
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
            of(&[PaintedOut], 2.0),
            of(&[Resection], 0.8),
        ];
        [name].into_iter().chain(groups.map(flagged)).collect::<Vec<_>>()
    };
    // A set's smaller model meets the same images again, which must count once.
    let whole: Vec<_> = outcomes.iter().copied().filter(|o| o.task == Task::WHOLE).collect();
    let total = row("each set's largest model".into(), &whole);
    let rows = outcomes.iter().map(|o| row(o.name(), &[o])).chain([total]);
    Table::new(
        &["flagged", "ordinary", "poor", "noise", "blank", "other organ", "painted out", "half replaced"],
        rows,
    )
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

fn structures(outcomes: &[&Outcome]) -> Table {
    let row = |o: &&Outcome| {
        let scores = o.under(Hardship::None);
        let dice = Vec::from_iter(scores.iter().flat_map(|score| &score.dice[1..]).copied());
        let parts = || scores.iter().flat_map(|score| score.parts.iter().zip(&score.dice[1..]));
        let poor = Vec::from_iter(parts().filter(|(_, dice)| **dice < 0.5).map(|(part, _)| part.status));
        vec![
            format!("{}, {} cases", o.set.folder, o.cases),
            (dice.len() / scores.len()).to_string(),
            format!("{:.4}", mean(dice.iter().copied())),
            format!("{:.2}", worst(&dice)),
            format!("{:.3}", mean(parts().map(|(part, dice)| (part.quality - dice).abs()))),
            flagged(scores.iter().map(|score| score.status).collect()),
            flagged(poor),
            format!("{:.0}", o.seconds),
            format!("{:.3}", mean(o.values(Hardship::None, |score| score.seconds))),
        ]
    };
    let heads = [
        "data",
        "labels",
        "Dice",
        "least",
        "gap",
        "images doubted",
        "parts under 0.5 doubted",
        "training",
        "an image",
    ];
    Table::new(&heads, outcomes.iter().map(row))
}

fn flagged(group: Vec<Status>) -> String {
    format!("{} of {}", group.iter().filter(|&&status| status != Status::Ok).count(), group.len())
}

pub(super) fn credits(sets: impl Iterator<Item = &'static RealSet>) -> String {
    format!(
        "## Data\n\n{}",
        Vec::from_iter(sets.map(|set| format!("- `{}`: {}.", set.folder, set.credit))).join("\n")
    )
}
