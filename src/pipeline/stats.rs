//! The statistics of a data set under a model.

use ndarray::Array2;

use super::cohort::checked_cohort;
use super::morphometrics::{Asked, Sample};
use super::screening::ids;
use super::{Model, Morphometrics, Source, StatsOptions};
use crate::dataset::{Data, Dataset, ReadOptions};
use crate::geometry::Boundary;
use crate::io::AnyModel;
use crate::stats::{Coarseness, Cohort, Effect, Question, test_cohort};
use crate::training::{Cases, Representation, Scheme, backdrop, warped};
use crate::{Error, Finding, Note, Notes, Progress, Result, Setting, message, training};

/// The statistics of a data set, in either dimension.
#[derive(Clone, Debug, PartialEq)]
pub enum Study {
    /// Of 2D shapes.
    Plane(Analysis<2>),
    /// Of 3D shapes.
    Space(Analysis<3>),
}

/// A [`Study`] in its own dimension.
#[derive(Clone, Debug, PartialEq)]
pub struct Analysis<const D: usize> {
    /// The cases on the model's points, with their scores and outliers.
    pub cohort: Cohort<D>,
    /// What was asked and what the tests found, if there was a trait.
    pub tested: Option<(Question, Effect)>,
    /// The other analyses that were asked for.
    pub morphometrics: Morphometrics,
    /// Which landmarks slide, mirror each other, or are joined in a figure.
    pub scheme: Scheme,
    /// The mesh or outline that figures draw bare landmarks on, warped to the cohort's mean.
    pub template: Option<Boundary<D>>,
    /// For each case, the landmarks that were missing and were estimated.
    pub estimated: Vec<Vec<String>>,
    /// Whether the cases' files say how they lie in the patient, so that the axes are anatomical.
    pub is_placed: bool,
    /// The unit of lengths, if it is known.
    pub unit: Option<&'static str>,
    /// Every note of the work, in order.
    pub notes: Vec<Note>,
}

/// Evaluates `$body` with the analysis, whichever its dimension.
macro_rules! either {
    ($study:expr, |$analysis:ident| $body:expr) => {
        match $study {
            Study::Plane($analysis) => $body,
            Study::Space($analysis) => $body,
        }
    };
}

impl Study {
    /// The cases.
    pub fn ids(&self) -> &[String] {
        either!(self, |own| own.cohort.shapes.ids())
    }

    /// Indexed `[case, mode]`, in standard deviations.
    pub fn scores(&self) -> Array2<f64> {
        let scores = either!(self, |own| &own.cohort.scores);
        Array2::from_shape_fn((scores.len(), scores[0].len()), |(case, mode)| scores[case][mode])
    }

    /// The ids of the outliers, worst first.
    pub fn outliers(&self) -> Vec<&str> {
        either!(self, |own| own.cohort.outliers.found()).into_iter().map(|case| &*self.ids()[case]).collect()
    }

    /// What the tests found, if there was a trait.
    pub fn effect(&self) -> Option<&Effect> {
        either!(self, |own| &own.tested).as_ref().map(|(_, effect)| effect)
    }

    /// What the formula, symmetry, classification and partial least squares found, as far as they were asked for.
    pub fn morphometrics(&self) -> &Morphometrics {
        either!(self, |own| &own.morphometrics)
    }

    /// Every note of the work, in order.
    pub fn notes(&self) -> &[Note] {
        either!(self, |own| &own.notes)
    }
}

impl Model {
    /// The scores and the outliers of a data set and, with a trait, whether shape and size depend on it. The
    /// options also ask for a formula, symmetry, classification and partial least squares.
    ///
    /// # Errors
    /// If a case cannot be read or encoded, a column cannot be used, or the cases cannot answer the question.
    ///
    /// # Example
    #[doc = example!(
        r#"let read = ReadOptions { table: Some("groups.csv".into()), ..Default::default() };"#,
        r#"let options = StatsOptions { by: Some("diagnosis".into()), read, ..Default::default() };"#,
        r#"assert!(model.stats("cases", &options)?.effect().is_some_and(|effect| effect.shape.p < 0.05));"#,
    )]
    pub fn stats(&self, data: impl Into<Source>, options: &StatsOptions) -> Result<Study> {
        stats(self, data.into(), options)
    }
}

fn stats(model: &Model, data: Source, options: &StatsOptions) -> Result<Study> {
    if options.read.template.is_some() && !model.mean().cells.is_empty() {
        let cause = " is for drawing bare landmarks on, and this model has a boundary of its own";
        return Err(Error::Invalid(message!(Setting::Template, cause)));
    }
    let notes = Notes::new(options.progress);
    let listing = data.shapes(&model.read_options(&options.read)?, &notes)?;
    // The columns are checked before the long work.
    let asked = Asked::read(options, &listing.whole(&notes)?, &notes)?;
    match (&model.any, Data::read(&listing, &notes)?) {
        (AnyModel::Plane(model, _), Data::Plane(mut cases)) => {
            analyse_whole(model, &mut cases, &listing.options, asked, options, &notes).map(Study::Plane)
        }
        (AnyModel::Space(model, _), Data::Space(mut cases)) => {
            analyse_whole(model, &mut cases, &listing.options, asked, options, &notes).map(Study::Space)
        }
        (_, cases) => {
            Err(Error::Dimension { found: cases.dimension(), model: model.dimension() }.within("the data"))
        }
    }
}

/// The analysis of the cases that are not cut off. What is `asked` was read before those were known.
fn analyse_whole<const D: usize>(
    model: &training::Model<D>,
    cases: &mut Dataset<D>,
    read: &ReadOptions,
    asked: Asked,
    options: &StatsOptions,
    notes: &Notes,
) -> Result<Analysis<D>> {
    let is_about_cuts = |note: &&Note| {
        matches!(note.finding, Finding::LeftOutAsCutOff | Finding::LeftOutAsOpen | Finding::MostlyCutOff)
    };
    model.region().map(|region| cases.trim(&region, notes)).transpose()?;
    let Some(note) = cases.notes().iter().find(is_about_cuts).cloned() else {
        return analyse(model, cases, read, asked, options, notes);
    };
    let refusal =
        |cause| Error::Refused { note: note.clone().into(), reason: message!(note.message(), " ", cause) };
    if note.finding == Finding::MostlyCutOff {
        return Err(refusal(message!(
            "Where an image ends would pass for a difference of shape. In 3D, build a model of these masks with ",
            Setting::Appearance.to("none"),
            ", which is of the region that they share. Or cut all at one anatomical level, and put no in a manifest's \
             `partial` column."
        )));
    }
    let left = Vec::from_iter((0..cases.count()).map(|index| cases.entry(index)));
    Asked::read(options, &left, notes)
        .and_then(|asked| analyse(model, cases, read, asked, options, notes))
        .map_err(|error| match error {
            Error::Invalid(cause) => refusal(message!("The cases that are left cannot be tested: ", cause)),
            other => other,
        })
}

fn analyse<const D: usize>(
    model: &training::Model<D>,
    cases: &mut Dataset<D>,
    read: &ReadOptions,
    asked: Asked,
    options: &StatsOptions,
    notes: &Notes,
) -> Result<Analysis<D>> {
    let mut cohort = checked_cohort(model, cases, read, notes)?;
    let ambiguous = Finding::PoseAmbiguous.about(ids(&*cases, model.ambiguous_poses(&*cases, notes)?));
    if !ambiguous.cases.is_empty() {
        notes.note(&ambiguous);
    }
    if options.augment {
        if model.shape.added_modes() == 0 {
            <dyn Progress>::remark(
                notes,
                message!("The model has no added modes, so ", Setting::Augment, " does nothing."),
            );
        }
        cohort.scores.iter_mut().zip(&cohort.added_scores).for_each(|(scores, added)| scores.extend(added));
    }
    let cases = &*cases;
    let all = || 0..cases.count();
    let entries = &Vec::from_iter(all().map(|case| cases.entry(case)));
    let resolutions: Option<Vec<_>> = all().map(|case| cases.findings(case).resolution).collect();
    let resolutions = resolutions.as_deref();
    let is_tested =
        (asked.question.is_some() || options.formula.is_some()) && !cohort.shapes.mean().is_bare();
    let coarseness =
        resolutions.filter(|_| is_tested).map(|own| Coarseness::of(cases, own)).transpose()?.flatten();
    let coarseness = coarseness.as_ref();
    let test = |question: Question| {
        let question = options.with_replicates(question, entries, &cohort.shapes, resolutions, notes)?;
        test_cohort(model, cases, coarseness, &mut cohort.shapes, &question, notes)
            .map(|effect| (question, Effect { ambiguous_poses: ambiguous.cases, ..effect }))
    };
    let tested = asked.question.clone().map(test).transpose()?;
    let sample = Sample { model, cases, entries, resolutions, coarseness, options, progress: notes };
    let morphometrics = sample.analyse(&mut cohort.shapes, &asked, tested.as_ref())?;
    let mean = cohort.shapes.mean();
    let of_model = || Some(warped(model.encoder.template()?, &model.encoder.layout().points, &mean.points));
    Ok(Analysis {
        template: backdrop(cases, mean)?.or_else(of_model),
        morphometrics,
        cohort,
        tested,
        scheme: cases.conventions().scheme,
        estimated: all().map(|case| cases.findings(case).estimated.clone()).collect(),
        is_placed: all().all(|case| cases.findings(case).is_placed),
        unit: cases.unit(),
        notes: notes.heard(),
    })
}
