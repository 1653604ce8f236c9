//! Many results measured against their true shapes, label by label.

mod case;

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::path::Path;

use rayon::prelude::*;
use serde::Serialize;

use super::{InspectOptions, Source};
use crate::dataset::{Listing, pair_by_id};
use crate::geometry::Distances;
use crate::io::output::name_of;
use crate::io::paths::parent;
use crate::io::{OutputDir, csv_bytes, text_cell};
use crate::words::{counted, rounded, some_of};
use crate::{Error, Finding, Result, in_steps};

/// How one case's result, or one label of it, differs from the truth.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Score {
    /// The case.
    pub id: String,
    /// The part's label, or none for the whole.
    pub label: Option<i64>,
    /// The overlap, if both are masks. It is 0 if either side lacks the label.
    pub dice: Option<f64>,
    /// Between the boundaries, if both sides have the label.
    #[serde(flatten)]
    pub distances: Option<Distances>,
    /// The volume or area of the result, and of the truth.
    pub sizes: [f64; 2],
    /// Which side lacks the label, if one does.
    pub note: Option<&'static str>,
}

/// The mean of some [`Score`]s.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct MeanScore {
    /// The part's label, or none for the whole, and for the mean over the labels.
    pub label: Option<i64>,
    /// How many scores it is of.
    pub count: usize,
    /// In how many of them one side lacks the label. They count in `dice`, and have no distances.
    pub missing: usize,
    /// The mean overlap, if all are masks.
    pub dice: Option<f64>,
    /// The mean of each distance.
    #[serde(flatten)]
    pub distances: Option<Distances>,
}

/// Results measured against the truth. It displays as a table of the means.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Scores {
    /// One for each case and label, in the order of the truth.
    pub rows: Vec<Score>,
    /// The mean over the cases, for each label.
    pub labels: Vec<MeanScore>,
    /// The mean of those.
    pub mean: MeanScore,
}

/// Measures each result against the true shape of the same id. With `parts` it measures each label by itself.
///
/// A case with no result, and a label that one side lacks, have a Dice of 0.
///
/// # Errors
/// If no result has the id of a true shape, or a file cannot be read.
///
/// # Example
#[doc = example!(
    r#"model.segment_into("cases/images", "found", &Default::default())?;"#,
    r#"assert!(measure_all("found", "cases/labels", &Default::default())?.mean.dice > Some(0.9));"#,
)]
pub fn measure_all(
    results: impl Into<Source>,
    truth: impl Into<Source>,
    options: &InspectOptions,
) -> Result<Scores> {
    run([results.into(), truth.into()], None, options)
}

/// The same, and writes the rows as the CSV file `output`.
pub fn measure_into(
    results: impl Into<Source>,
    truth: impl Into<Source>,
    output: impl AsRef<Path>,
    options: &InspectOptions,
) -> Result<Scores> {
    run([results.into(), truth.into()], Some(output.as_ref()), options)
}

fn run([results, truth]: [Source; 2], output: Option<&Path>, options: &InspectOptions) -> Result<Scores> {
    let InspectOptions { read, progress } = options;
    let are_files = [&results, &truth].iter().all(|source| match source {
        Source::Paths(paths) => {
            matches!(&paths[..], [path] if path.is_file() && !crate::dataset::holds_cases(path))
        }
        _ => false,
    });
    let list = |source: Source| match source {
        Source::Paths(paths) => Listing::of_results(&paths, read, *progress),
        other => other.shapes(read, *progress),
    };
    let (results, truth) = (list(results)?, list(truth)?);
    let folder = output.map(|output| {
        let folder =
            OutputDir::new(parent(output), "measure")?.protecting(results.inputs().chain(truth.inputs()));
        folder.check_named(name_of(output)?).map(|()| folder)
    });
    let folder = folder.transpose()?;

    let (results, truth) = (&results.entries, &truth.entries);
    let is_one_pair = are_files && results.len() == 1 && truth.len() == 1;
    let places = if is_one_pair { vec![Some(0)] } else { pair_by_id(results, truth) };
    if truth.is_empty() || (!results.is_empty() && places.iter().all(Option::is_none)) {
        let [results, truth] = [results, truth].map(|all| some_of(all.iter().map(|entry| &entry.id)));
        return Err(Error::invalid(format!(
            "no result has the id of a true shape; the results are {results}, and the true shapes {truth}"
        )));
    }
    progress.stage("Measuring", truth.len());
    let score = |at: usize| case::scores(places[at].map(|place| &results[place]), &truth[at], read);
    let cases = Error::gather(in_steps((0..truth.len()).into_par_iter().with_max_len(1), *progress, score)?)?;

    let lack_results = truth.iter().zip(&places).filter(|(_, place)| place.is_none());
    let lack_truth = results.iter().enumerate().filter(|&(at, _)| !places.contains(&Some(at)));
    let lack_labels = cases.iter().zip(truth).zip(&places);
    let lack_labels =
        lack_labels.filter(|((rows, _), place)| place.is_some() && rows.iter().any(|row| row.note.is_some()));
    let notes = [
        Finding::NoResult.about(lack_results.map(|(entry, _)| &entry.id)),
        Finding::NoTruth.about(lack_truth.map(|(_, entry)| &entry.id)),
        Finding::LabelOnOneSide.about(lack_labels.map(|((_, entry), _)| &entry.id)),
    ];
    notes.iter().filter(|note| !note.cases.is_empty()).for_each(|note| progress.note(note));

    let scores = Scores::of(cases.into_iter().flatten().collect());
    if let (Some(folder), Some(output)) = (folder, output) {
        folder.write_named(name_of(output)?, scores.csv()?)?;
        folder.finish()?;
    }
    Ok(scores)
}

impl MeanScore {
    /// The mean of `all`, in which each counts once.
    fn of(label: Option<i64>, all: &[Self]) -> Self {
        let mean = |values: Vec<f64>| values.iter().sum::<f64>() / values.len() as f64;
        let measured = Vec::from_iter(all.iter().filter_map(|one| one.distances));
        let distance = |pick: fn(&Distances) -> f64| mean(measured.iter().map(pick).collect());
        Self {
            label,
            count: all.iter().map(|one| one.count).sum(),
            missing: all.iter().map(|one| one.missing).sum(),
            dice: all.iter().map(|one| one.dice).collect::<Option<_>>().filter(|_| !all.is_empty()).map(mean),
            distances: (!measured.is_empty()).then(|| Distances {
                hausdorff: distance(|own| own.hausdorff),
                hd95: distance(|own| own.hd95),
                mean_distance: distance(|own| own.mean_distance),
            }),
        }
    }
}

impl Scores {
    fn of(rows: Vec<Score>) -> Self {
        let mut by_label = BTreeMap::<_, Vec<MeanScore>>::new();
        for &Score { label, dice, distances, note, .. } in &rows {
            let missing = usize::from(note.is_some());
            by_label.entry(label).or_default().push(MeanScore { label, count: 1, missing, dice, distances });
        }
        // A case that is empty on both sides has no label to go by.
        if by_label.len() > 1 {
            by_label.remove(&None);
        }
        let labels = Vec::from_iter(by_label.iter().map(|(&label, all)| MeanScore::of(label, all)));
        Self { mean: MeanScore::of(None, &labels), labels, rows }
    }

    fn csv(&self) -> Result<Vec<u8>> {
        const HEADER: &str = "id,label,dice,hausdorff,hd95,mean_distance,size_result,size_truth,note";
        let row = |Score { id, label, dice, distances, sizes, note }: &Score| {
            let numbers = [*dice].into_iter().chain(each_distance(*distances)).chain(sizes.map(Some));
            let numbers =
                numbers.map(|number| number.map(|number| format!("{number:?}")).unwrap_or_default());
            let first =
                [text_cell(id).into_owned(), label.map(|label| label.to_string()).unwrap_or_default()];
            first.into_iter().chain(numbers).chain([note.unwrap_or_default().to_owned()]).collect()
        };
        csv_bytes(
            [HEADER.split(',').map(String::from).collect()].into_iter().chain(self.rows.iter().map(row)),
        )
    }
}

fn each_distance(distances: Option<Distances>) -> [Option<f64>; 3] {
    distances.map_or([None; 3], |all| [all.hausdorff, all.hd95, all.mean_distance].map(Some))
}

impl Display for Scores {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let cases = self.rows.chunk_by(|a, b| a.id == b.id).count();
        writeln!(out, "Means over {}:", counted(cases, "case", "cases"))?;
        write!(out, "label    dice  hausdorff      hd95  mean_distance  missing")?;
        for mean in self.labels.iter().filter(|mean| mean.label.is_some()).chain([&self.mean]) {
            let label = mean.label.map_or("mean".to_owned(), |label| label.to_string());
            let dice = mean.dice.map_or("-".to_owned(), |dice| format!("{dice:.4}"));
            let [most, hd95, usual] =
                each_distance(mean.distances).map(|own| own.map_or("-".to_owned(), rounded));
            write!(out, "\n{label:5} {dice:>7} {most:>10} {hd95:>9} {usual:>14} {:>8}", mean.missing)?;
        }
        Ok(())
    }
}
