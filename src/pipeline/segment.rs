//! Finding the modelled object in images.

use std::path::Path;
use std::time::Instant;

use super::batch::each;
use super::model::{either, layouts};
use super::table::{Cells, ResultsFolder};
use super::{Mask, Model, Outcomes, Shape, Source};
use crate::dataset::{
    self, Channels, Entry, Findings, Frames, Listing, PointsAs, ReadOptions, read_channels_like, read_shape,
};
use crate::geometry::Boundary;
use crate::image::Image;
use crate::io::{
    AnyModel, DicomMask, Input, OutputDir, file_name, image_extension, label_image_bytes, mask_preview_png,
    shape_bytes_with, shape_extension,
};
use crate::search::SearchOptions;
use crate::segment::{Doubt, PartOutcome, Segmenter, Status};
use crate::training::{self, Kind};
use crate::{Error, Finding, Message, Progress, Result, Setting, message};

/// How to segment.
#[derive(Clone, Debug, Default)]
pub struct SegmentOptions<'a> {
    /// A mask, a mesh or an outline in whose pose to start. With none, the object is sought all over the image.
    pub start: Option<Input>,
    /// Whether to reflect the images in world x for the model, and the results back. A `mirror` column overrules it.
    pub mirror: bool,
    /// Whether to hold a DDM inside its hull.
    pub inside_hull: bool,
    /// The pixel size of pictures and bare arrays: one for every axis, or one for each, x first.
    pub spacing: Option<Vec<f64>>,
    /// The frames to take of films and 4D images. A `frame` column overrules it.
    pub frames: Option<Frames>,
    /// Whether [`Model::segment_into`] also writes each mask as DICOM that refers to its series, and as which kind.
    pub dicom: Option<DicomMask>,
    /// Hears how the work is going.
    pub progress: &'a dyn Progress,
}

/// What was found in an image.
#[derive(Clone, Debug, PartialEq)]
pub struct Segmentation {
    /// The voxels, on the image's own grid.
    pub mask: Mask,
    /// The boundary, in the image's world.
    pub shape: Shape,
    /// For each vertex, the standard deviation of its distance from the true boundary. Profiles give none.
    pub uncertainty: Vec<f64>,
    /// Its status and sizes.
    pub summary: SegmentationSummary,
}

/// The numbers of a [`Segmentation`].
#[derive(Clone, Debug, PartialEq)]
pub struct SegmentationSummary {
    /// `Ok` or `Doubtful`.
    pub status: Status,
    /// The predicted Dice, as a mean over the parts; with profiles, the share of the points that found their match.
    pub quality: f64,
    /// The volume or area. There is none if the object, or a part of it, lies mostly outside the image.
    pub size: Option<f64>,
    /// Each part's status, quality and size, in the order of their labels.
    pub parts: Vec<PartOutcome>,
    /// Why it is doubtful.
    pub doubts: Vec<Doubt>,
    /// The unit of the sizes, if it is known.
    pub unit: Option<String>,
    /// For the search alone.
    pub seconds: f64,
    /// What is odd about the image.
    pub findings: Findings,
}

impl SegmentationSummary {
    /// The doubts, and what is odd about the image, in words.
    pub fn note(&self) -> Message {
        let doubts = self.doubts.iter().map(|doubt| Message::from(doubt.to_string()));
        Message::join(doubts.chain(self.findings.warnings.iter().map(Finding::clause)), "; ")
    }
}

impl Model {
    /// Finds the modelled object in an image.
    ///
    /// # Errors
    /// If the model [cannot segment](Error::CannotSegment), or the image is unreadable or blank.
    ///
    /// # Example
    #[doc = example!(
        r#"model.segment("scan.png", &Default::default())?.mask.save("found.png")?;"#,
        r#"assert!(measure("found.png", "truth.png", &Default::default())?[0].dice > Some(0.9));"#,
    )]
    pub fn segment(&self, image: impl Into<Source>, options: &SegmentOptions) -> Result<Segmentation> {
        segment_all(self, image.into().one(), options)?.only()
    }

    /// Segments many images in parallel.
    ///
    /// # Example
    #[doc = example!(
        r#"let found = model.segment_all("cases/images", &Default::default())?.into_results()?;"#,
        "assert!(found.iter().all(|one| one.summary.size > Some(500.0)));",
    )]
    pub fn segment_all(
        &self,
        images: impl Into<Source>,
        options: &SegmentOptions,
    ) -> Result<Outcomes<Segmentation>> {
        segment_all(self, images.into(), options)
    }

    /// The same, and writes each mask, boundary and preview into `folder`, with a row in its `results.csv`.
    ///
    /// # Example
    #[doc = example!(
        r#"let outcomes = model.segment_into("scan.png", "out", &Default::default())?;"#,
        r#"assert!(outcomes.0[0].files[0].ends_with("scan.png"));"#,
    )]
    pub fn segment_into(
        &self,
        images: impl Into<Source>,
        folder: impl AsRef<Path>,
        options: &SegmentOptions,
    ) -> Result<Outcomes<SegmentationSummary>> {
        segment_into(self, images.into(), folder.as_ref(), options)
    }

    /// Whether more threads would speed up the search of one image.
    pub fn searches_in_parallel(&self) -> bool {
        !matches!(&self.any, AnyModel::Plane(_, Some(segmenter)) if !segmenter.is_learned())
    }
}

fn segment_all(model: &Model, images: Source, options: &SegmentOptions) -> Result<Outcomes<Segmentation>> {
    let parts = model.parts();
    either!(&model.any, |own, segmenter| {
        let (job, listing) = Job::new(model, own, segmenter, images, options)?;
        let segment = |entry: &Entry| {
            let Found { mask, boundary, uncertainty, summary, .. } =
                job.segment(entry).map_err(|error| entry.context(error))?;
            Ok(Segmentation { mask: Mask::new(mask, &parts)?, shape: boundary.into(), uncertainty, summary })
        };
        each(
            "Segmenting",
            &Vec::from_iter(&listing.entries),
            &segment,
            |done| &done.summary.findings,
            options.progress,
        )
    })
}

fn segment_into(
    model: &Model,
    images: Source,
    folder: &Path,
    options: &SegmentOptions,
) -> Result<Outcomes<SegmentationSummary>> {
    let (folder, mut outcomes) = either!(&model.any, |own, segmenter| {
        let (job, listing) = Job::new(model, own, segmenter, images, options)?;
        let inputs = listing.inputs().chain(options.start.iter().map(|start| &start.path));
        let (entries, names) = (Vec::from_iter(&listing.entries), |entry: &Entry| job.names(entry));
        let folder =
            ResultsFolder::open(folder, ["segment", "results.csv"], model, inputs, &entries, &names)?;
        let stage = |entry: &Entry| job.stage(entry, &folder.output).map_err(|error| entry.context(error));
        let outcomes = each("Segmenting", &entries, &stage, |case| &case.findings, options.progress)?;
        (folder, outcomes)
    });
    let labels = model.parts();
    let parts = ["size", "quality", "status"]
        .into_iter()
        .flat_map(|name| labels.iter().map(move |label| format!("{name}_{label}")));
    let columns =
        Vec::from_iter(["quality", "size", "unit", "seconds"].map(String::from).into_iter().chain(parts));
    let cells = |case: &SegmentationSummary| {
        let number = |number: f64| format!("{number:?}");
        let size = |size: Option<f64>| size.map(number).unwrap_or_default();
        let (sizes, qualities) = (
            case.parts.iter().map(|part| size(part.size)),
            case.parts.iter().map(|part| number(part.quality)),
        );
        let statuses = case.parts.iter().map(|part| part.status.to_string());
        let own = [
            number(case.quality),
            size(case.size),
            case.unit.clone().unwrap_or_default(),
            format!("{:.4}", case.seconds),
        ];
        Cells {
            status: case.status.to_string(),
            values: own.into_iter().chain(sizes).chain(qualities).chain(statuses).collect(),
            note: case.note().spelled(options.progress.spelling()),
            scores: Vec::new(),
        }
    };
    folder.finish(&mut outcomes, &columns, 0, &cells, options.progress)?;
    Ok(outcomes)
}

/// What is the same for every image.
struct Job<'a, const D: usize> {
    model: &'a training::Model<D>,
    segmenter: &'a Segmenter<D>,
    options: &'a SegmentOptions<'a>,
    /// Those that the model has learned from.
    channels: Channels,
}

/// An image and what was found in it, all in the image's own world.
struct Found<const D: usize> {
    image: Image<f32, D>,
    /// 1, or for the parts 1, 2... in the order of their labels.
    mask: Image<u8, D>,
    boundary: Boundary<D>,
    uncertainty: Vec<f64>,
    summary: SegmentationSummary,
}

impl<'a, const D: usize> Job<'a, D> {
    /// Lists the `images`, and checks the options on the first. A bad start would fail every one, so it is named once.
    fn new(
        whole: &Model,
        model: &'a training::Model<D>,
        segmenter: &'a Option<Segmenter<D>>,
        images: Source,
        options: &'a SegmentOptions<'a>,
    ) -> Result<(Self, Listing)> {
        let segmenter = segmenter.as_ref().ok_or_else(|| whole.context(Error::CannotSegment))?;
        let (count, names) = segmenter.channels();
        let channels = Channels { count, names: names.into() };
        let (job, progress) = (Self { model, segmenter, options, channels }, options.progress);
        // The start is read as the model's cases were.
        let read = ReadOptions {
            mirror: options.mirror,
            spacing: options.spacing.clone(),
            frames: options.frames,
            channels: Some(job.channels.clone()),
            allow_absent: model.selection.allows_absent,
            ..ReadOptions::default()
        };
        let listing = images.images(&whole.read_options(&read)?, progress)?;
        if options.inside_hull && model.encoder.kind() != Kind::Ddm {
            progress.remark(message!("Only a DDM has a hull, so ", Setting::InsideHull, " does nothing."));
        }
        let start = job.start_shape(&Entry { start: None, ..listing.entries[0].clone() })?;
        Findings::label_notes(start.iter().map(|start| &start.findings))
            .iter()
            .for_each(|note| progress.note(note));
        Ok((job, listing))
    }

    /// The shape to start from, scaled and reflected as the image of `entry` is.
    fn start_shape(&self, entry: &Entry) -> Result<Option<dataset::Shape<D>>> {
        let Some(shape) = entry.start.as_ref().or(self.options.start.as_ref()) else { return Ok(None) };
        read_shape(
            &entry.with_shape(shape.clone()),
            Some(PointsAs::Outline),
            &layouts(self.model.shape.mean()),
        )
        .map(Some)
    }

    fn segment(&self, entry: &Entry) -> Result<Found<D>> {
        let Self { model, segmenter, options, .. } = self;
        let (mut channels, findings) = read_channels_like::<D>(entry, &self.channels)?;
        let given = self.start_shape(entry)?;
        let _claim = segmenter.claim_memory(model, &channels[0])?;
        let begun = Instant::now();
        let start = given.map(|shape| segmenter.start_at(model, &shape.boundary)).transpose()?;
        let options = SearchOptions { inside_hull: options.inside_hull, ..SearchOptions::default() };
        let found = segmenter.segment_channels(model, &channels, start, options)?;
        let seconds = begun.elapsed().as_secs_f64();

        let image = if channels.len() > 1 { segmenter.grey(&channels)? } else { channels.remove(0) };
        let (image, mask) = (entry.reflect_image(image), entry.reflect_image(found.mask));
        let boundary = entry.reflect(found.boundary);
        let unit = findings.unit.map(|unit| if unit == "mm" { format!("mm{D}") } else { unit.into() });
        let summary = SegmentationSummary {
            status: found.status,
            quality: found.quality,
            size: found.parts.iter().map(|part| part.size).sum(),
            parts: found.parts.into_iter().filter(|part| part.label.is_some()).collect(),
            doubts: found
                .doubts
                .into_iter()
                .map(|doubt| if entry.mirror { doubt.mirrored() } else { doubt })
                .collect(),
            unit,
            seconds,
            findings,
        };
        Ok(Found { image, mask, boundary, uncertainty: found.uncertainty, summary })
    }

    /// The files of a case's mask, boundary and preview.
    fn names(&self, entry: &Entry) -> Vec<String> {
        let ends = [image_extension::<D>(), shape_extension::<D>(), "preview.png"].into_iter();
        ends.chain(self.options.dicom.map(DicomMask::extension))
            .map(|end| file_name(&entry.id, end))
            .collect()
    }

    /// Segments one image, and stages its files.
    fn stage(&self, entry: &Entry, output: &OutputDir) -> Result<SegmentationSummary> {
        let Found { image, mask, boundary, uncertainty, summary } = self.segment(entry)?;
        let labels = self.model.shape.mean().part_labels();
        let line = |(label, part): (&i64, &PartOutcome)| {
            let name = self.model.selection.names.iter().find(|(_, own)| *own == label);
            let status = if part.status == Status::Ok { String::new() } else { part.status.to_string() };
            (name.map_or_else(|| label.to_string(), |(name, _)| format!("{label} {name}")), status)
        };
        let legend = Vec::from_iter(labels.iter().zip(&summary.parts).map(line));
        let heading = format!("{}: {}, quality {:.2}", entry.id, summary.status, summary.quality);
        let preview = mask_preview_png(&image, &mask, &legend, &heading);
        let as_dicom = |kind: DicomMask| kind.bytes(&mask, &self.model.named_parts(), &entry.shape);
        let dicom = self.options.dicom.map(as_dicom).transpose()?;
        let mask = label_image_bytes(&mask, &labels);
        let uncertainty = [("uncertainty", &uncertainty[..])];
        let mesh = shape_bytes_with(&boundary, &uncertainty[..usize::from(self.segmenter.is_learned())]);
        let files = [mask?, mesh, preview].into_iter().chain(dicom);
        self.names(entry).iter().zip(files).try_for_each(|(name, bytes)| output.write(name, bytes))?;
        Ok(summary)
    }
}
