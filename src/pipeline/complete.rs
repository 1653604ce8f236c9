//! Whole shapes from parts of them, or from landmarks.

use std::path::{Path, PathBuf};

use ndarray::Array2;

use super::arrays::point_rows;
use super::batch::{each, part_sizes};
use super::model::either;
use super::table::{Cells, ResultsFolder};
use super::{Model, Outcomes, Shape, Source};
use crate::dataset::{Entry, Findings, Listing, PointsAs, ReadOptions, Reflect, read_partial};
use crate::geometry::Pose;
use crate::io::output::name_of;
use crate::io::paths::parent;
use crate::io::{Input, OutputDir, file_name, shape_bytes_as};
use crate::{Error, Finding, Progress, Result, Setting, completion, message, training};

/// How to complete shapes.
#[derive(Clone, Debug, Default)]
pub struct CompleteOptions<'a> {
    /// Landmarks that go with the one partial boundary, with the names or in the order of the model's.
    pub landmarks: Option<Input>,
    /// How to read the shapes. What it leaves open is read as the model's cases were.
    pub read: ReadOptions,
    /// Hears how the work is going.
    pub progress: &'a dyn Progress,
}

/// A whole shape, as inferred from a part.
#[derive(Clone, Debug, PartialEq)]
pub struct Completion {
    /// The result, in the part's own world.
    pub shape: Shape,
    /// A row for each of the model's landmarks on it.
    pub landmarks: Array2<f64>,
    /// The standard deviation of each point.
    pub uncertainty: Vec<f64>,
    /// Its sizes and scores.
    pub summary: CompletionSummary,
}

/// The numbers of a [`Completion`].
#[derive(Clone, Debug, PartialEq)]
pub struct CompletionSummary {
    /// Its volume or area.
    pub size: f64,
    /// That of each part, in the order of their labels.
    pub part_sizes: Vec<f64>,
    /// How far what was given lies from it.
    pub residual: f64,
    /// The root mean square of the points' uncertainties.
    pub uncertainty: f64,
    /// How many flat faces were taken for cuts.
    pub cuts: usize,
    /// The weight of each mode, in standard deviations.
    pub scores: Vec<f64>,
    /// What reading the part found.
    pub findings: Findings,
}

impl CompletionSummary {
    fn new<const D: usize>(whole: &completion::Completion<D>, findings: Findings) -> Self {
        Self {
            size: whole.boundary.size(),
            part_sizes: part_sizes(&whole.boundary),
            residual: whole.residual,
            uncertainty: whole.typical_uncertainty(),
            cuts: whole.cuts,
            scores: whole.weights.clone(),
            findings,
        }
    }
}

impl Entry {
    /// Reads the case and completes it, in its files' own world.
    ///
    /// # Errors
    /// As for [`read_partial`] and [`training::Model::complete`], with the file's name.
    #[inline(never)]
    pub fn complete<const D: usize>(
        &self,
        model: &training::Model<D>,
        points_as: Option<PointsAs>,
    ) -> Result<(completion::Completion<D>, Findings)> {
        let mut entry = self.for_model(model);
        let (partial, mut findings) = read_partial(&entry, model, points_as)?;
        let mut completion = model.complete(&partial);
        if let (Err(Error::Refused { note, .. }), Some(reflect)) = (&completion, self.other_hand)
            && note.finding == Finding::OtherHand
        {
            let (again, finding) = match reflect {
                Reflect::Auto => (model.complete(&partial.transformed(&Pose::mirror())), Finding::Reflected),
                Reflect::None => (model.complete_as_given(&partial), Finding::OtherHand),
            };
            (completion, entry.mirror) = (again, entry.mirror != (reflect == Reflect::Auto));
            findings.warnings.push(finding);
        }
        let mut completion = completion.map_err(|error| self.context(error))?;
        completion.boundary = entry.reflect(completion.boundary);
        completion.pose = completion.pose.then(&entry.reflection());
        Ok((completion, findings))
    }
}

impl Model {
    /// Infers the whole of a shape, with its uncertainty, from an open mesh or outline, a cut mask, points on
    /// the boundary, or landmarks.
    ///
    /// # Errors
    /// If there is too little to go by, or it is no part of such a shape.
    ///
    /// # Example
    #[doc = example!(
        r#"let whole = model.complete("fragment.csv", &Default::default())?;"#,
        "assert_eq!(whole.uncertainty.len(), whole.shape.points.nrows());",
    )]
    pub fn complete(&self, partial: impl Into<Source>, options: &CompleteOptions) -> Result<Completion> {
        complete_all(self, partial.into().one(), options)?.only()
    }

    /// Completes many shapes in parallel, or those of them that are marked `partial`, if any are.
    ///
    /// # Example
    #[doc = example!(
        r#"assert_eq!(model.complete_all("fragment.csv", &Default::default())?.done().count(), 1);"#,
    )]
    pub fn complete_all(
        &self,
        partials: impl Into<Source>,
        options: &CompleteOptions,
    ) -> Result<Outcomes<Completion>> {
        complete_all(self, partials.into(), options)
    }

    /// The same, and writes each result into the folder `output` with a row in its `results.csv`. An `output`
    /// with an extension is instead the file of the one result. If every case fails, nothing is written.
    ///
    /// # Example
    #[doc = example!(
        r#"model.complete_into("fragment.csv", "whole.csv", &Default::default())?.into_results()?;"#,
        r#"assert!(measure("whole.csv", "truth.png", &Default::default())?[0].distances.mean_distance < 1.0);"#,
    )]
    pub fn complete_into(
        &self,
        partials: impl Into<Source>,
        output: impl AsRef<Path>,
        options: &CompleteOptions,
    ) -> Result<Outcomes<CompletionSummary>> {
        complete_into(self, partials.into(), output.as_ref(), options)
    }
}

/// The cases to complete, and every file that was listed.
fn list(model: &Model, partials: Source, options: &CompleteOptions) -> Result<(Listing, Vec<PathBuf>)> {
    let read = ReadOptions { gaps: true, ..model.with_selection(&options.read) };
    let mut listing = partials.shapes(&read, options.progress)?;
    let inputs = listing.inputs().chain(options.landmarks.iter().map(|input| &input.path)).cloned().collect();
    let (marked, all) = (listing.partial().len(), listing.entries.len());
    if (1..all).contains(&marked) {
        options.progress.remark(format!("Took the {marked} of {all} cases that are marked `partial`."));
        listing.entries.retain(|entry| entry.partial);
    }
    match (&options.landmarks, &mut listing.entries[..]) {
        (None, _) => {}
        (Some(landmarks), [only]) => only.landmarks = Some(landmarks.clone()),
        _ => {
            return Err(Error::Invalid(message!(
                Setting::Landmarks,
                " is for one case; for several, use a manifest's column"
            )));
        }
    }
    Ok((listing, inputs))
}

fn complete_all(model: &Model, partials: Source, options: &CompleteOptions) -> Result<Outcomes<Completion>> {
    let (listing, _) = list(model, partials, options)?;
    let complete = |entry: &Entry| {
        either!(&model.any, |model, _| {
            let (whole, findings) = entry.complete(model, listing.options.points_as)?;
            let (summary, landmarks) =
                (CompletionSummary::new(&whole, findings), point_rows(whole.boundary.anchors.clone()));
            Ok(Completion {
                shape: whole.boundary.into(),
                landmarks,
                uncertainty: whole.uncertainty,
                summary,
            })
        })
    };
    each(
        "Completing",
        &Vec::from_iter(&listing.entries),
        &complete,
        |done| &done.summary.findings,
        options.progress,
    )
}

fn complete_into(
    model: &Model,
    partials: Source,
    output: &Path,
    options: &CompleteOptions,
) -> Result<Outcomes<CompletionSummary>> {
    let ((listing, inputs), progress) = (list(model, partials, options)?, options.progress);
    let (entries, points_as) = (Vec::from_iter(&listing.entries), listing.options.points_as);
    if output.extension().is_some() && !output.is_dir() {
        if entries.len() != 1 {
            return Err(Error::file(
                output,
                format!("there are {} cases, so the output must be a folder", entries.len()),
            ));
        }
        let folder = OutputDir::new(parent(output), "complete")?.protecting(inputs.iter().chain(&model.path));
        let name = name_of(output)?;
        folder.check_named(name)?;
        let write = |_: &Entry, bytes| folder.write_named(name, bytes);
        let mut outcomes =
            stage_completions(model, &entries, &|_| name.display().to_string(), &write, points_as, progress)?;
        if outcomes.0[0].result.is_ok() {
            folder.finish()?;
            outcomes.0[0].files.push(output.to_owned());
        }
        return Ok(outcomes);
    }

    let name = |entry: &Entry| file_name(&entry.id, model.shape_extension());
    let folder =
        ResultsFolder::open(output, ["complete", "results.csv"], model, inputs.iter(), &entries, &|entry| {
            vec![name(entry)]
        })?;
    let write = |entry: &Entry, bytes| folder.output.write(name(entry), bytes);
    let mut outcomes = stage_completions(model, &entries, &name, &write, points_as, progress)?;
    if outcomes.done().next().is_some() {
        let cells = |case: &CompletionSummary| {
            Cells::ok(
                &[case.size, case.residual, case.uncertainty, case.cuts as f64],
                case.findings.cleaned(),
                &case.scores,
            )
        };
        let modes = model.modes_up_to(None, progress);
        folder.finish(
            &mut outcomes,
            &["size", "residual", "uncertainty", "cuts"],
            modes,
            &cells,
            progress,
        )?;
    }
    Ok(outcomes)
}

/// Completes each of `entries`, and gives `write` its file in the format of its `name`.
pub(super) fn stage_completions(
    model: &Model,
    entries: &[&Entry],
    name: &(dyn Fn(&Entry) -> String + Sync),
    write: &(dyn Fn(&Entry, Vec<u8>) -> Result<()> + Sync),
    points_as: Option<PointsAs>,
    progress: &dyn Progress,
) -> Result<Outcomes<CompletionSummary>> {
    let stage = |entry: &Entry| {
        either!(&model.any, |model, _| {
            let (whole, mut findings) = entry.complete(model, points_as)?;
            let values = [("uncertainty", &whole.uncertainty[..])];
            let (bytes, is_kept) = shape_bytes_as(
                name(entry).as_ref(),
                &whole.boundary,
                &values,
                &model.conventions.landmark_names,
            )?;
            write(entry, bytes)?;
            findings
                .warnings
                .extend((!is_kept).then(|| Finding::Remark("only PLY and CSV keep the uncertainty".into())));
            Ok(CompletionSummary::new(&whole, findings))
        })
    };
    each("Completing", entries, &stage, |case| &case.findings, progress)
}
