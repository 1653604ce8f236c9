//! The simulated user's work on the kidney volumes, as a page.

use rayon::prelude::*;
use shapefit::{Progress, Result};

use crate::bootstrap::mean;
use crate::files::Files;
use crate::landmarking::{BY_HAND, Dice, KidneyLandmarking, Shares, VOLUMES};
use crate::synth::KidneyVolumes;
use crate::text::{Table, markdown_page};

pub(super) const FOLDER: &str = "landmarking";

const COUNT: usize = 19;
/// The last volumes, which the default model is not built from.
const UNSEEN: usize = 3;

const SETTING: &str = "# Landmarking with a simulated user

`shapefit reproduce -o reports --only landmarking` writes this page.

The 19 synthetic kidney volumes are each turned by up to 180° about a random axis, bent by up to 8 voxels, and \
given noise of 0 to 100 on a kidney of 184. There are 12 slices of up to 20 points, as by default.

The user knows the true surface, and errs by these standard deviations: 5° for the reference plane about the \
axis, 1.5 voxels for each coordinate of a line's or the axis' end, and 0.5 for each coordinate of a click. On the \
first three volumes the user clicks round every slice: unevenly, from anywhere, either way round, and with 75 to \
125% of its points. On the others the user takes the proposal from the mean, drags each point that needs a \
correction to the nearest place on the true outline, and accepts.

A point **needs no correction** if it lies within 1.5 voxels of the true outline, measured within its slice. \
Where it lies along the outline is not judged. *Progressive* proposals learn from all the earlier volumes. \
*No search* is the first three volumes' mean outline.";

const SEGMENTING: &str = "## Segmenting with the result

The model is built from the user's surfaces as `shapefit build` does it, and Dice is against the true mask. \
With profiles, each volume is left out in turn, and the search starts from the others' mean outlines in the frame \
of the user's marks. The default model is built from the first 16 volumes, and has to find the last three by \
itself.";

pub(super) fn run(progress: &dyn Progress) -> Result<Files> {
    let work = KidneyLandmarking::run(&VOLUMES, COUNT, 0, progress)?;
    let hidden =
        KidneyLandmarking::run(&KidneyVolumes { missing_edges: 0.2, ..VOLUMES }, COUNT, 0, progress)?;
    let row = |name: String, Shares { progressive, from_three, no_search }: Shares| {
        let cells = [progressive, from_three, no_search].map(|share| format!("{:.1}", 100.0 * share));
        [name].into_iter().chain(cells).collect()
    };
    let header = |first| [first, "progressive, %", "from the first three, %", "no search, %"];
    let means = [("every edge visible", &work), ("a fifth of the edge hidden", &hidden)];
    let means = Table::new(
        &header("volumes 4 to 19"),
        means.map(|(name, work)| row(name.into(), work.session.mean())),
    );
    let each =
        (BY_HAND + 1..).zip(&work.session.shares).map(|(volume, shares)| row(volume.to_string(), *shares));

    progress.stage("Leaving out each kidney", COUNT);
    let from_marks = (0..COUNT)
        .into_par_iter()
        .map(|case| work.segment_from_marks(case).and_then(|dice| progress.step().map(|()| dice)));
    let searches = [
        dice_row("profiles, from the marks", &from_marks.collect::<Result<Vec<_>>>()?),
        dice_row("the default, with no hint", &work.segment_unaided(UNSEEN, progress)?),
    ];
    let parts = [
        SETTING.into(),
        means.markdown(),
        SEGMENTING.into(),
        Table::new(&["appearance", "volumes", "mean Dice at the start", "mean Dice", "worst Dice"], searches)
            .markdown(),
        "## Each volume".into(),
        Table::new(&header("volume"), each).markdown(),
    ];
    let mut files = Files::default();
    files.add("README.md", markdown_page(&parts));
    Ok(files)
}

fn dice_row(name: &str, all: &[Dice]) -> Vec<String> {
    let mean = |value: fn(&Dice) -> f64| mean(all.iter().map(value));
    let values =
        [mean(|dice| dice.start), mean(|dice| dice.end), all.iter().map(|dice| dice.end).fold(1.0, f64::min)];
    [name.into(), all.len().to_string()]
        .into_iter()
        .chain(values.map(|value| format!("{value:.3}")))
        .collect()
}
