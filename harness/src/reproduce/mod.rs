mod cover;
mod experiments;
mod kidneys;
mod landmarking;
mod learned;
mod readme;
mod sets;
mod truth;

use std::path::Path;

use shapefit::io::OutputDir;
use shapefit::{Error, Progress, Result};

use self::experiments::{EXPERIMENTS, Source};
use crate::files::Files;
use crate::summary::{Filed, Summaries};

/// A part of the published results that can be made alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    /// The comparisons of the models, and the searches with profiles.
    Comparisons,
    /// The experiments on the learned appearance, which need the real data.
    Learned,
    /// What more cases and each of its ingredients add to the learned appearance. This needs the real data too.
    Ingredients,
    /// Progressive landmarking by a simulated user.
    Landmarking,
    /// How truly the models correspond.
    Truth,
}

/// Regenerates the project's published results in `dir`, or `only` a part of them: a folder an experiment,
/// `README.md`, and a picture of a model of synthetic kidneys.
///
/// The experiments on real data run only if their `data` folder is given. Only curves and means are
/// written, so that nothing of the data itself is published.
pub fn reproduce(
    dir: &Path,
    data: Option<&Path>,
    only: Option<Part>,
    progress: &dyn Progress,
) -> Result<Summaries> {
    if data.is_none() && matches!(only, Some(Part::Learned | Part::Ingredients)) {
        return Err(Error::invalid("the experiments on the learned appearance need the data folder"));
    }
    let output = OutputDir::new(dir, "reproduce")?;
    if let Some(data) = data {
        find_sets(data)?;
    }
    let (mut files, mut results) = (Files::default(), Vec::new());
    let runs = |part| only.is_none_or(|only| only == part);
    if runs(Part::Comparisons) {
        for experiment in EXPERIMENTS {
            if let Some(summary) = experiment.run(data, progress)? {
                files.add_folder(experiment.folder, summary.files()?);
                results.push((experiment, summary));
            }
        }
        let (kidney_files, kidney_text) = kidneys::run(progress)?;
        files.add_folder(kidneys::FOLDER, kidney_files);
        files.add(cover::FILE, cover::draw(progress)?);
        files.add("README.md", readme::readme(&results, kidney_text));
    }
    if let Some(data) = data.filter(|_| runs(Part::Learned)) {
        files.add_folder(learned::FOLDER, learned::run(data, progress)?);
    }
    if let Some(data) = data.filter(|_| runs(Part::Ingredients)) {
        files.add_folder(learned::INGREDIENTS_FOLDER, learned::ingredients(data, progress)?);
    }
    if runs(Part::Landmarking) {
        files.add_folder(landmarking::FOLDER, landmarking::run(progress)?);
    }
    if runs(Part::Truth) {
        files.add_folder(truth::FOLDER, truth::run(data, progress)?);
    }
    files.finish(output)?;
    let filed =
        results.into_iter().map(|(experiment, summary)| Filed { folder: experiment.folder.into(), summary });
    Ok(Summaries { comparisons: filed.collect() })
}

/// Names every missing manifest before the long work begins.
fn find_sets(data: &Path) -> Result<()> {
    let manifests = EXPERIMENTS.iter().filter_map(|experiment| match experiment.source {
        Source::Real { set, manifest, .. } => Some(data.join(set.folder).join(manifest)),
        Source::Contours(..) => None,
    });
    let splits = learned::sets().map(|set| data.join(set.folder).join("test.csv"));
    let missing = manifests.chain(splits).filter(|path| !path.is_file());
    Error::gather(missing.map(|path| Err::<(), _>(Error::file(path, "is missing from the data folder"))))
        .map(drop)
}
