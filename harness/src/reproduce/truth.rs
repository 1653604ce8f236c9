//! The benchmark of true correspondence, as a page.

use std::path::Path;

use shapefit::dataset::{Data, ReadOptions, read_data};
use shapefit::training::{Cases, Kind};
use shapefit::{Progress, Result, Silent};

use super::sets::{MOUSE_VERTEBRA, VERTEBRA};
use crate::files::Files;
use crate::text::{Table, markdown_page, number};
use crate::truth::{Family, Marked, Truth};

pub(super) const FOLDER: &str = "truth";

/// The shapes of each family: outlines, and surfaces.
const COUNTS: [usize; 2] = [24, 12];
/// The settings were tuned on other seeds.
const SEED: u64 = 0;
const KINDS: [Option<Kind>; 4] = [Some(Kind::Pdm), Some(Kind::Hybrid), Some(Kind::Ddm), None];
const HEADINGS: [&str; 7] = ["shapes", "PDM", "hybrid", "DDM", "default", "its worst", "turned"];

const OPENING: &str = "# True correspondence

`shapefit reproduce -o reports --only truth --data FOLDER` writes this page.

Each model finds its own correspondence, and never sees the marks. A mark goes from a case to the same place on each \
other case's encoding, and its estimate there is the median over the cases that it came from. The tables give the mean \
distance from the true mark, and the default model's greatest. A case is *turned* if its estimates are its true marks \
rotated by over 45°; the counts are for the PDM, the hybrid and the DDM.

The made shapes come from known deformations. Each is meshed on a grid of its own, and posed and scaled at random. \
Their errors are in radii. A DDM's points move only along fixed rays, so it cannot follow a part that swings or slides.";

pub(super) fn run(data: Option<&Path>, progress: &dyn Progress) -> Result<Files> {
    progress.stage("Carrying known marks", 2 * Family::ALL.len());
    let mut parts = vec![OPENING.to_owned()];
    parts.extend([format!("## Outlines, {} of each", COUNTS[0]), made::<2>(progress)?]);
    parts.extend([format!("## Surfaces, {} of each", COUNTS[1]), made::<3>(progress)?]);
    if let Some(data) = data {
        let (mut rows, mut credits) = (Vec::new(), Vec::new());
        for set in [VERTEBRA, MOUSE_VERTEBRA] {
            let name = format!("`{}`, in {}", set.folder, set.unit.unwrap_or("its own units"));
            rows.push(match read_data(
                data.join(set.folder).join("all.csv"),
                &ReadOptions::default(),
                &Silent,
            )? {
                Data::Plane(cases) => row(name, &marked(&cases)?, |_| 1.0),
                Data::Space(cases) => row(name, &marked(&cases)?, |_| 1.0),
            }?);
            credits.push(format!("- `{}`: {}.", set.folder, set.credit));
        }
        let caveat = "The marks are the sets' own landmarks, whose placing has errors too. Both sets were seen in tuning.";
        parts.extend([
            "## Real shapes".into(),
            caveat.into(),
            Table::new(&HEADINGS, rows).markdown(),
            credits.join("\n"),
        ]);
    }
    let mut files = Files::default();
    files.add("README.md", markdown_page(&parts));
    Ok(files)
}

fn made<const D: usize>(progress: &dyn Progress) -> Result<String> {
    let of_family = |family: Family| {
        progress.step()?;
        row(family.name().into(), &family.generate::<D>(COUNTS[D - 2], SEED), |truth| truth.radius)
    };
    Ok(Table::new(&HEADINGS, Family::ALL.into_iter().map(of_family).collect::<Result<Vec<_>>>()?).markdown())
}

fn marked<const D: usize>(cases: &dyn Cases<D>) -> Result<Vec<Marked<D>>> {
    let case = |index| Ok(Marked { shape: cases.shape(index)?.into_owned(), marks: cases.landmarks(index)? });
    (0..cases.count()).map(case).collect()
}

/// The cells under [`HEADINGS`], with errors in this `unit`.
fn row<const D: usize>(name: String, set: &[Marked<D>], unit: fn(&Truth) -> f64) -> Result<Vec<String>> {
    let all = KINDS.into_iter().map(|kind| Truth::measure(set, kind, &Silent)).collect::<Result<Vec<_>>>()?;
    let (kinds, default) = (&all[..3], &all[3]);
    let error = |truth: &Truth| number(truth.mean / unit(truth));
    let last = [
        format!("{} ({})", error(default), default.kind),
        number(default.worst / unit(default)),
        Vec::from_iter(kinds.iter().map(|truth| truth.turned.to_string())).join(", "),
    ];
    Ok([name].into_iter().chain(kinds.iter().map(error)).chain(last).collect())
}
