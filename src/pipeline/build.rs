//! From a data set to a model, and to the files that lie beside it.

use std::path::{Path, PathBuf};

use super::complete::stage_completions;
use super::convert::require_own_name;
use super::export::{export, export_names};
use super::model::either;
use super::{
    BuildOptions, CompletionSummary, Encoding, Model, Modes, Outcomes, Review, Source, Trained, train,
};
use crate::dataset::{Data, Dataset, Entry, Listing};
use crate::io::output::{HeldSignals, name_of};
use crate::io::paths::parent;
use crate::io::{AnyModel, OutputDir, file_name, shape_extension};
use crate::segment::Segmenter;
use crate::{Notes, Progress, Result, training};

/// What [`Model::build_into`] wrote beside the model.
#[derive(Debug)]
pub struct BuildFiles {
    /// `NAME.cases.csv`.
    pub table: PathBuf,
    /// `NAME.completed`, which exists if a partial case was completed.
    pub completed_folder: PathBuf,
    /// The cases that are marked `partial`, and those that their images' edges cut off.
    pub completed: Outcomes<CompletionSummary>,
}

impl Model {
    /// Builds a model of a folder, a manifest or cases in memory. If every case has an image, it also learns
    /// to segment. Cases that are marked `partial`, or cut off by their image's edge, are left out.
    ///
    /// # Errors
    /// If the data or the options cannot be used. Every bad case is named.
    ///
    /// # Example
    #[doc = example!(
        "let options = BuildOptions { modes: Modes::Count(3), ..Default::default() };",
        r#"let model = Model::build("cases/labels", &options)?;"#,
        "assert_eq!((model.info().cases, model.info().modes), (12, 3));",
    )]
    pub fn build(data: impl Into<Source>, options: &BuildOptions) -> Result<Self> {
        build(data.into(), options)
    }

    /// The same, and writes the model to `path`. Beside it go a table of its cases, and the partial ones completed.
    ///
    /// # Errors
    /// Also if any of those would replace a file that it must not, which is found before the work.
    ///
    /// # Example
    #[doc = example!(
        r#"let (_, files) = Model::build_into("cases/labels", "organ.shapefit", &Default::default())?;"#,
        r#"assert!(files.table.ends_with("organ.cases.csv"));"#,
    )]
    pub fn build_into(
        data: impl Into<Source>,
        path: impl AsRef<Path>,
        options: &BuildOptions,
    ) -> Result<(Self, BuildFiles)> {
        build_into(data.into(), path.as_ref(), options)
    }

    /// The model, on the same domain, of the cases with these `encodings`. So a sample can fix the domain,
    /// and a cohort be [encoded](Self::encode) on many machines.
    ///
    /// It has no segmenter, since one serves only the mean and the modes that it learned with. Nor has it added
    /// modes.
    ///
    /// # Example
    #[doc = example!(
        r#"let encode = |case| model.encode(format!("cases/labels/{case}.png"), &Default::default());"#,
        "let half = model.rebuild((0..6).map(encode).collect::<Result<_>>()?, Modes::Usual, &Silent)?;",
        "assert_eq!(half.scores(&encode(9)?.features, &Default::default())?.len(), 5);",
    )]
    pub fn rebuild(&self, encodings: Vec<Encoding>, modes: Modes, progress: &dyn Progress) -> Result<Self> {
        fn of<const D: usize>(
            model: &training::Model<D>,
            all: Vec<Encoding>,
            modes: Modes,
        ) -> Result<training::Model<D>> {
            let (encodings, landmarks) = all.into_iter().map(Encoding::into_parts).collect::<Result<_>>()?;
            Ok(model.rebuild(encodings, landmarks, modes.needed()?)?.model)
        }
        let mut new = match &self.any {
            AnyModel::Plane(model, _) => AnyModel::Plane(of(model, encodings, modes)?, None),
            AnyModel::Space(model, _) => AnyModel::Space(of(model, encodings, modes)?, None),
        };
        either!(&mut new, |model, _| modes.apply(&mut model.shape, progress));
        Ok(new.into())
    }
}

fn build(data: Source, options: &BuildOptions) -> Result<Model> {
    let notes = Notes::new(options.progress);
    let (model, exported) =
        of_listing(&data.shapes(&options.read, &notes)?, options, &notes, &mut |_| Ok(()))?;
    exported.into_iter().try_for_each(|folder| folder.finish_afresh(options.progress))?;
    Ok(model)
}

fn build_into(data: Source, path: &Path, options: &BuildOptions) -> Result<(Model, BuildFiles)> {
    let (notes, progress) = (Notes::new(options.progress), options.progress);
    let listing = data.shapes(&options.read, &notes)?;
    let name = name_of(path)?;
    let is_usual = name.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("shapefit"));
    let stem = if is_usual { name.with_extension("") } else { name.to_owned() }.display().to_string();
    let table = format!("{stem}.cases.csv");
    let completed_name =
        |entry: &Entry, extension| format!("{stem}.completed/{}", file_name(&entry.id, extension));

    let output = OutputDir::new(parent(path), &format!("build {stem}"))?.protecting(listing.inputs());
    require_own_name(path).and_then(|()| output.check_named(name))?;
    // The dimension is not known before the cases are read.
    let extensions = [shape_extension::<2>(), shape_extension::<3>()];
    let check_completed = |partial: &[Entry]| {
        output.check(partial.iter().flat_map(|entry| extensions.map(|end| completed_name(entry, end))))
    };
    let mut partial = Vec::from_iter(listing.partial().into_iter().cloned());
    output.check([table.clone()]).and_then(|()| check_completed(&partial))?;

    let (model, exported) = of_listing(&listing, options, &notes, &mut |cut_off| {
        partial.extend_from_slice(cut_off);
        check_completed(cut_off)
    })?;
    let partial = Vec::from_iter(&partial);
    output.write_named(name, model.to_bytes()?)?;
    let name = |entry: &Entry| completed_name(entry, model.shape_extension());
    let write = |entry: &Entry, bytes| output.write(name(entry), bytes);
    let mut completed = stage_completions(&model, &partial, &name, &write, options.read.points_as, progress)?;
    for (entry, outcome) in partial.iter().zip(&mut completed.0).filter(|(_, outcome)| outcome.result.is_ok())
    {
        outcome.files.push(output.path().join(name(entry)));
    }
    let review = model.review().expect("it was just built");
    output.write(&table, review.table(&model.info(), &completed)?)?;

    // Ctrl-C must not leave the new model beside the old export.
    let held = exported.as_ref().map(|_| HeldSignals::new());
    [output].into_iter().chain(exported).try_for_each(|folder| folder.finish_afresh(progress))?;
    drop(held);
    let completed_folder = parent(path).join(format!("{stem}.completed"));
    Ok((model, BuildFiles { table: parent(path).join(table), completed_folder, completed }))
}

/// The model of a `listing`, and the folder in which its export is staged. Before the long work,
/// `on_cut_off` is given the cases that reading found to be partial.
fn of_listing(
    listing: &Listing,
    options: &BuildOptions,
    notes: &Notes,
    on_cut_off: &mut dyn FnMut(&[Entry]) -> Result<()>,
) -> Result<(Model, Option<OutputDir>)> {
    let options = &BuildOptions { progress: notes, ..options.clone() };
    let exported = options.export.as_ref().map(|folder| OutputDir::new(folder, "export")).transpose()?;
    let exported = exported.map(|folder| folder.protecting(listing.inputs()));
    let data = Data::read(listing, notes)?;
    on_cut_off(data.cut_off())?;
    let (any, review) = match data {
        Data::Plane(mut cases) => of_cases(&mut cases, options, exported.as_ref(), AnyModel::Plane),
        Data::Space(mut cases) => of_cases(&mut cases, options, exported.as_ref(), AnyModel::Space),
    }?;
    Ok((Model { any, path: None, review: Some(Review { notes: notes.heard(), ..review }) }, exported))
}

fn of_cases<const D: usize>(
    cases: &mut Dataset<D>,
    options: &BuildOptions,
    exported: Option<&OutputDir>,
    any: fn(training::Model<D>, Option<Segmenter<D>>) -> AnyModel,
) -> Result<(AnyModel, Review)> {
    exported.map(|folder| folder.check(export_names(cases))).transpose()?;
    let Trained { built, segmenter, review } = train(cases, options)?;
    exported.map(|folder| export(&built, cases, folder)).transpose()?;
    Ok((any(built.model, segmenter), review))
}
