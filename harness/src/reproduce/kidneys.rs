//! The search experiments on the kidney volumes, as files and as Markdown.

use shapefit::search::Scheme;
use shapefit::{Progress, Result};

use crate::bootstrap::{Bootstrap, Interval, mean};
use crate::files::Files;
use crate::kidney_search::{CAPTURED_DICE, Capture, Outcome, Run, capture_range, leave_one_out};
use crate::measurement::Role;
use crate::plot::{Axis, Curve, Figure, Panel};
use crate::text::Table;

pub(super) const FOLDER: &str = "kidney-search";

/// Each offset, and its number of starts: one or two a volume, but for the offset that we make a claim about.
const OFFSETS: [(usize, usize); 6] = [(0, 19), (20, 200), (40, 38), (50, 38), (60, 38), (80, 38)];

/// The experiments whose long runs the dissertation reports, each with a mean error of 2.2 voxels at the end.
const LONG_RUNS: [usize; 2] = [3, 4];

const COLUMNS: [&str; 7] =
    ["initial mean", "initial sd", "iterations", "final mean", "final sd", "% < 3 voxels", "% < 4 voxels"];

const SETTING: &str = "These are the four leave-one-out experiments in section 5.1 of the dissertation on 3D \
active shape models. **The volumes are our reconstruction of its data**, so its published errors are a guide, \
and not a measurement on the same images. There are 19 binary volumes of 128³ voxels: one kidney, and the same \
scaled by ±5, 10 and 15% along each axis. The kidney's brightness gives the dissertation's signal-to-noise \
ratio. Its 224 landmarks on 16 slices are computed from the exact surface, so they vary less than the \
dissertation's, which needed eight modes.

The PDM keeps 98% of the variance. Profiles are ±12 samples long and are searched ±10, a voxel apart at the \
finest level. A level ends once no point moves 1.25 samples. *Classic* is the dissertation's scheme: one \
level, point to point, and weights within ±3 standard deviations. *Ours* is coarse to fine, point to plane and \
robust, with the shape prior. Both match with our regularised profile model. Errors are the distances in voxels \
from each landmark to its true place, averaged over the volumes.";

/// Runs the experiments, and gives their files and their part of the README.
pub(super) fn run(progress: &dyn Progress) -> Result<(Files, Vec<String>)> {
    let (outcomes, captures) = (leave_one_out(progress)?, capture_range(&OFFSETS, progress)?);
    let mut files = Files::default();
    files.add_figure(&long_run_figure(&outcomes))?;
    files.add_figure(&capture_figure(&captures))?;
    files.add("volumes.md", outcomes.iter().map(by_volume).collect::<Vec<_>>().join("\n"));
    let parts = vec![
        "## Searching the kidney volumes".into(),
        SETTING.into(),
        means(&outcomes).markdown(),
        format!("[Each volume's row]({FOLDER}/volumes.md), as in the dissertation's tables 5.2 to 5.5."),
        "### Forty iterations".into(),
        "Volume 19, with no stopping rule. Ours shares the iterations between its levels. The dissertation \
         reports a mean error of 2.2 voxels after 40 iterations in both experiments. The plot shows experiment 3."
            .into(),
        format!("![Error along each axis against the iteration]({FOLDER}/long_run.svg)"),
        long_runs(&outcomes).markdown(),
        "### Capture range".into(),
        "The PDM searches unseen volumes with the default settings, in three folds, with noise of 0 to 100. Each \
         start is the mean shape, moved from the true centroid by exactly the offset in voxels, and turned by as \
         many degrees, both in random directions. Dice is against the true mask, and is 0 for a failed search."
            .into(),
        format!("![Share of the starts captured against their offset]({FOLDER}/capture.svg)"),
        capture_table(&captures).markdown(),
    ];
    Ok((files, parts))
}

fn label(scheme: Scheme) -> &'static str {
    if scheme == Scheme::Classic { "Classic" } else { "Ours" }
}

/// The [`COLUMNS`], averaged over some runs.
fn cells(runs: &[Run]) -> Vec<String> {
    let values = |run: &Run| {
        let (start, end) = (run.errors[0], run.end());
        let [three, four] = end.within.map(|share| 100.0 * share);
        [start.mean, start.deviation, run.iterations() as f64, end.mean, end.deviation, three, four]
    };
    let mean = |column: usize| mean(runs.iter().map(|run| values(run)[column]));
    [1, 1, 1, 2, 2, 1, 1]
        .iter()
        .enumerate()
        .map(|(column, digits)| format!("{:.digits$}", mean(column)))
        .collect()
}

fn table(header: &[&[&str]], rows: impl Iterator<Item = Vec<String>>) -> Table {
    Table::new(&header.concat(), rows)
}

fn means(outcomes: &[Outcome]) -> Table {
    let row = |outcome: &Outcome| {
        let (experiment, [x, y, z]) = (outcome.experiment, outcome.experiment.shift);
        let profile = format!("{:?}", experiment.kind).to_lowercase();
        let noise = if experiment.noise > 0.0 { ", noise" } else { "" };
        let name = format!("{}: shift ({x}, {y}, {z}), {profile}{noise}", outcome.number);
        let modes = format!("{:.1}", outcome.mean(|run| run.modes as f64));
        let setting = vec![name, label(outcome.scheme).into(), modes];
        [setting, cells(&outcome.runs), vec![experiment.published.to_string()]].concat()
    };
    table(
        &[&["experiment", "scheme", "modes"], &COLUMNS, &["published final mean"]],
        outcomes.iter().map(row),
    )
}

fn by_volume(outcome: &Outcome) -> String {
    let volumes = outcome.runs.chunks(1).zip(1..).map(|(run, number)| (number.to_string(), run));
    let rows = volumes.chain([("mean".into(), &outcome.runs[..])]);
    let table = table(&[&["volume"], &COLUMNS], rows.map(|(name, runs)| [vec![name], cells(runs)].concat()));
    format!("## Experiment {}: {}\n\n{}", outcome.number, label(outcome.scheme), table.markdown())
}

fn long_runs_of(outcomes: &[Outcome], number: usize) -> impl Iterator<Item = (&Outcome, &Run)> {
    outcomes.iter().filter(move |o| o.number == number).filter_map(|o| Some((o, o.long_run.as_ref()?)))
}

fn long_runs(outcomes: &[Outcome]) -> Table {
    let row = |(outcome, run): (&Outcome, &Run)| {
        [vec![outcome.number.to_string(), label(outcome.scheme).into()], cells(std::slice::from_ref(run))]
            .concat()
    };
    let runs = LONG_RUNS.into_iter().flat_map(|number| long_runs_of(outcomes, number));
    table(&[&["experiment", "scheme"], &COLUMNS], runs.map(row))
}

fn long_run_figure(outcomes: &[Outcome]) -> Figure {
    let panel = |(outcome, run): (&Outcome, &Run)| {
        let title = label(outcome.scheme);
        let curve = |(axis, letter): (usize, char)| Curve {
            model: axis,
            name: format!("{}-{letter}", title.to_lowercase()),
            label: format!("along {letter}"),
            points: run
                .errors
                .iter()
                .map(|errors| Interval::exact(errors.by_axis[axis]))
                .enumerate()
                .collect(),
            floor: None,
        };
        Panel { title, split: Role::Test, curves: "xyz".chars().enumerate().map(curve).collect() }
    };
    let panels = long_runs_of(outcomes, LONG_RUNS[0]).map(panel).collect();
    Figure {
        name: "long_run",
        quantity: "Mean landmark error (voxels)".into(),
        axis: Axis::Iterations,
        panels,
    }
}

fn capture_table(captures: &[Capture]) -> Table {
    let row = |capture: &Capture| {
        let (starts, percent) = (capture.dice.len(), 100.0 * capture.share());
        let dice = mean(capture.dice.iter().copied());
        vec![capture.offset.to_string(), starts.to_string(), format!("{percent:.1}"), format!("{dice:.3}")]
    };
    let reached = format!("% reaching Dice {CAPTURED_DICE}");
    table(&[&["offset", "starts", &reached, "mean Dice"]], captures.iter().map(row))
}

fn capture_figure(captures: &[Capture]) -> Figure {
    let point = |capture: &Capture| {
        let captured: Vec<_> = capture.dice.iter().map(|&dice| f64::from(dice >= CAPTURED_DICE)).collect();
        (capture.offset, Bootstrap::new(&capture.volumes, 0).mean(&captured).times(100.0))
    };
    let points = captures.iter().map(point).collect();
    let curve = Curve { model: 0, name: "pdm".into(), label: "PDM".into(), points, floor: None };
    Figure {
        name: "capture",
        quantity: format!("Starts reaching Dice {CAPTURED_DICE} (%)"),
        axis: Axis::Offset,
        panels: vec![Panel { title: "Capture range", split: Role::Test, curves: vec![curve] }],
    }
}
