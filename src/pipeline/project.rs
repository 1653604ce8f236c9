//! Shapes in a model's terms: their encodings, their scores, and the model's version of them.

use std::borrow::Cow;
use std::path::Path;

use super::batch::each;
use super::export::{particle_files, particle_names};
use super::model::{either, layouts};
use super::table::{Cells, ResultsFolder};
use super::{Encoding, Model, Outcomes, Shape, Source};
use crate::dataset::{ByPart, Entry, Findings, Listing, PointsAs, ReadOptions, check_labels, read_shape};
use crate::geometry::{Boundary, Distances, Layout, Pose, Vector, distances};
use crate::io::formats::named_shape_bytes;
use crate::io::{OutputDir, file_name, shape_extension};
use crate::training::{Reflect, Region, other_hand_error};
use crate::{Error, Finding, Progress, Result, training};

/// How to project shapes.
#[derive(Clone, Debug, Default)]
pub struct ProjectOptions<'a> {
    /// Use only so many modes, and not all that the model has, learned and added.
    pub modes: Option<usize>,
    /// Whether [`Model::project_into`] also writes each result as ShapeWorks particles.
    pub particles: bool,
    /// How to read the shapes. What it leaves open is read as the model's cases were.
    pub read: ReadOptions,
    /// Hears how the work is going.
    pub progress: &'a dyn Progress,
}

/// A model's version of a shape.
#[derive(Clone, Debug, PartialEq)]
pub struct Projection {
    /// The result, in the shape's own world.
    pub shape: Shape,
    /// The shape's own encoding.
    pub encoding: Encoding,
    /// Its scores and errors.
    pub summary: ProjectionSummary,
}

/// The numbers of a [`Projection`].
#[derive(Clone, Debug, PartialEq)]
pub struct ProjectionSummary {
    /// The weight of each mode, in standard deviations.
    pub scores: Vec<f64>,
    /// Between the shape and its projection.
    pub error: Distances,
    /// The rays that found no boundary.
    pub missed_rays: usize,
    /// What reading it found.
    pub findings: Findings,
}

impl Model {
    /// Encodes a shape, projects its features onto the modes, and decodes them.
    ///
    /// # Errors
    /// If it cannot be read, or is not the sort of shape that the model takes.
    ///
    /// # Example
    #[doc = example!(
        "let options = ProjectOptions { modes: Some(4), ..Default::default() };",
        r#"assert_eq!(model.project("truth.png", &options)?.summary.scores.len(), 4);"#,
    )]
    pub fn project(&self, shape: impl Into<Source>, options: &ProjectOptions) -> Result<Projection> {
        project_all(self, shape.into().one(), options)?.only()
    }

    /// Projects many shapes in parallel.
    ///
    /// # Example
    #[doc = example!(
        r#"assert_eq!(model.project_all("cases", &Default::default())?.done().count(), 12);"#,
    )]
    pub fn project_all(
        &self,
        shapes: impl Into<Source>,
        options: &ProjectOptions,
    ) -> Result<Outcomes<Projection>> {
        project_all(self, shapes.into(), options)
    }

    /// The same, and writes each result into `folder` with a row in its `scores.csv`. If every case fails,
    /// nothing is written.
    ///
    /// # Example
    #[doc = example!(
        r#"model.project_into("cases", "out", &Default::default())?.into_results()?;"#,
        r#"assert!(std::path::Path::new("out/scores.csv").exists());"#,
    )]
    pub fn project_into(
        &self,
        shapes: impl Into<Source>,
        folder: impl AsRef<Path>,
        options: &ProjectOptions,
    ) -> Result<Outcomes<ProjectionSummary>> {
        project_into(self, shapes.into(), folder.as_ref(), options)
    }

    /// The features and the pose of a shape, for [`rebuild`](Self::rebuild) and [`scores`](Self::scores).
    pub fn encode(&self, shape: impl Into<Source>, options: &ProjectOptions) -> Result<Encoding> {
        encode(self, shape.into().one(), options)
    }

    /// The weight of each mode, in standard deviations, for an encoding's `features`. Added modes have one only if
    /// the options ask for so many.
    pub fn scores(&self, features: &[f64], options: &ProjectOptions) -> Result<Vec<f64>> {
        let modes = self.learned_modes_or(options.modes, options.progress);
        either!(&self.any, |model, _| model
            .check_features(features)
            .map(|()| model.shape.project(features, modes)))
    }

    /// The extension of the files in which it writes shapes.
    pub(super) fn shape_extension(&self) -> &'static str {
        if self.dimension() == 2 { shape_extension::<2>() } else { shape_extension::<3>() }
    }

    fn list(&self, shapes: Source, options: &ProjectOptions) -> Result<Listing> {
        shapes.shapes(&self.read_options(&options.read)?, options.progress)
    }
}

fn encode(model: &Model, shape: Source, options: &ProjectOptions) -> Result<Encoding> {
    let listing = model.list(shape, options)?;
    let entries = listing.whole(options.progress)?;
    let encoded = either!(&model.any, |model, _| {
        let job = Job::new(model, &listing, 0);
        let encode = |entry: &Entry| {
            let Encoded { shape, encoding, findings, .. } = job.encode(entry)?;
            Ok((Encoding::new(encoding, shape.anchors), findings))
        };
        each("Encoding", &entries, &encode, |done| &done.1, options.progress)
    });
    Ok(encoded?.only()?.0)
}

fn project_all(model: &Model, shapes: Source, options: &ProjectOptions) -> Result<Outcomes<Projection>> {
    let (listing, progress) = (model.list(shapes, options)?, options.progress);
    let (entries, modes) = (listing.whole(progress)?, model.modes_up_to(options.modes, progress));
    either!(&model.any, |model, _| {
        let job = Job::new(model, &listing, modes);
        let project = |entry: &Entry| {
            let Projected { entry, boundary, encoding, landmarks, summary } = job.project(entry)?;
            Ok(Projection {
                shape: entry.reflect(boundary).into(),
                encoding: Encoding::new(encoding, landmarks),
                summary,
            })
        };
        project_each(&entries, &project, |done| &done.summary.findings, progress)
    })
}

fn project_into(
    model: &Model,
    shapes: Source,
    folder: &Path,
    options: &ProjectOptions,
) -> Result<Outcomes<ProjectionSummary>> {
    let (listing, progress) = (model.list(shapes, options)?, options.progress);
    let entries = listing.whole(progress)?;
    let names = |entry: &Entry| {
        let particles = particle_names(&entry.id).into_iter().filter(|_| options.particles);
        Vec::from_iter([file_name(&entry.id, model.shape_extension())].into_iter().chain(particles))
    };
    let folder =
        ResultsFolder::open(folder, ["project", "scores.csv"], model, listing.inputs(), &entries, &names)?;
    let modes = model.modes_up_to(options.modes, progress);
    let mut outcomes = either!(&model.any, |model, _| {
        let job = Job::new(model, &listing, modes);
        let stage = |entry: &Entry| job.stage(entry, &names(entry), &folder.output);
        project_each(&entries, &stage, |case| &case.findings, progress)
    })?;
    if outcomes.done().next().is_some() {
        let cells = |ProjectionSummary { scores, error, missed_rays, findings }: &ProjectionSummary| {
            Cells::ok(
                &[error.hausdorff, error.hd95, error.mean_distance, *missed_rays as f64],
                findings.cleaned(),
                scores,
            )
        };
        folder.finish(
            &mut outcomes,
            &["hausdorff", "hd95", "mean_distance", "missed_rays"],
            modes,
            &cells,
            progress,
        )?;
    }
    Ok(outcomes)
}

/// Does `work` on every case. Fails if some lack a label that others have, which one mask alone cannot show.
fn project_each<T: Send>(
    entries: &[&Entry],
    work: &(dyn Fn(&Entry) -> Result<T> + Sync),
    findings: fn(&T) -> &Findings,
    progress: &dyn Progress,
) -> Result<Outcomes<T>> {
    let outcomes = each("Projecting", entries, work, findings, progress)?;
    let cases = entries.iter().zip(&outcomes.0);
    check_labels(cases.filter_map(|(entry, case)| Some((*entry, findings(case.result.as_ref().ok()?)))))?;
    Ok(outcomes)
}

/// What is the same for every shape.
struct Job<'a, const D: usize> {
    model: &'a training::Model<D>,
    modes: usize,
    points_as: Option<PointsAs>,
    layouts: ByPart<Layout>,
    region: Option<Region<D>>,
}

/// A case as it is modelled.
struct Encoded<'a, const D: usize> {
    /// It says `mirror` also if the case was reflected to the model's hand.
    entry: Cow<'a, Entry>,
    shape: Boundary<D>,
    encoding: training::Encoding<D>,
    findings: Findings,
}

/// A case's projection, in the world that it is modelled in.
struct Projected<'a, const D: usize> {
    entry: Cow<'a, Entry>,
    boundary: Boundary<D>,
    encoding: training::Encoding<D>,
    landmarks: Vec<Vector<D>>,
    summary: ProjectionSummary,
}

impl<'a, const D: usize> Job<'a, D> {
    fn new(model: &'a training::Model<D>, listing: &Listing, modes: usize) -> Self {
        Self {
            model,
            modes,
            points_as: listing.options.points_as,
            layouts: layouts(model.shape.mean()),
            region: model.region(),
        }
    }

    fn encode<'e>(&self, entry: &'e Entry) -> Result<Encoded<'e, D>> {
        let mut shape = read_shape::<D>(entry, self.points_as, &self.layouts)?;
        if shape.is_cut_off() {
            return Err(entry.context(Error::invalid(
                "it is cut off by its image's edge, so complete it instead; if it is whole, put no in a \
                 manifest's `partial` column",
            )));
        }
        if let Some(region) = &self.region {
            shape.boundary = region.trim(&shape.boundary).map_err(|error| entry.context(error))?;
        }
        let mut encoding = self.model.encode(&shape.boundary).map_err(|error| entry.context(error))?;
        let (mut entry, mut findings) = (Cow::Borrowed(entry), shape.findings);
        if self.model.is_other_hand(&shape.boundary, &encoding)? {
            match entry.other_hand {
                Some(Reflect::Auto) => {
                    entry = Cow::Owned(entry.in_other_hand());
                    shape.boundary = shape.boundary.transformed(&Pose::mirror());
                    encoding = self.model.encode(&shape.boundary)?;
                    findings.warnings.push(Finding::Reflected);
                }
                // To ask for a case to be mirrored is also to say which hand is meant.
                None if !entry.mirror => return Err(entry.context(other_hand_error())),
                None | Some(Reflect::None) => findings.warnings.push(Finding::OtherHand),
            }
        }
        for ((label, found), usual) in layouts(&shape.boundary).into_iter().zip(self.layouts.values()) {
            if found != *usual {
                findings.warnings.push(Finding::OtherLayout {
                    label,
                    found: found.to_string(),
                    usual: usual.to_string(),
                });
            }
        }
        let found = shape.boundary.anchors.len();
        let usual = self.model.encoder.aligner().map_or(0, |aligner| aligner.template().anchors.len());
        findings
            .warnings
            .extend((found > 0 && found != usual).then_some(Finding::LandmarksUnused { found, usual }));
        Ok(Encoded { entry, shape: shape.boundary, encoding, findings })
    }

    fn project<'e>(&self, entry: &'e Entry) -> Result<Projected<'e, D>> {
        let Encoded { entry, shape, encoding, findings } = self.encode(entry)?;
        let training::Projection { weights: scores, boundary } = self.model.project(&encoding, self.modes);
        let summary = ProjectionSummary {
            scores,
            error: distances(&shape, &boundary),
            missed_rays: encoding.missed_rays,
            findings,
        };
        Ok(Projected { entry, boundary, encoding, landmarks: shape.anchors, summary })
    }

    /// Projects a case, and stages the result under the first of `names`. Any others are for its particles.
    fn stage(&self, entry: &Entry, names: &[String], output: &OutputDir) -> Result<ProjectionSummary> {
        let Projected { entry, boundary, encoding, summary, .. } = self.project(entry)?;
        let particles =
            (names.len() > 1).then(|| particle_files(&entry, &boundary, &encoding.pose)).transpose()?;
        let files = [named_shape_bytes(&entry.reflect(boundary), &self.model.conventions.landmark_names)?]
            .into_iter()
            .chain(particles.into_iter().flatten());
        names.iter().zip(files).try_for_each(|(name, bytes)| output.write(name, bytes))?;
        Ok(summary)
    }
}
