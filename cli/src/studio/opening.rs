//! From the command's arguments to a session.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use shapefit::dataset::{ByPart, Entry, Listing, shape_of};
use shapefit::io::{AnyModel, Content};
use shapefit::landmarking::ImageKind;
use shapefit::{Error, Model, Progress, ReadOptions, Result, Silent, message};
use shapefit_harness::synth::KidneyVolumes;

use super::routes::Answers;
use super::session::{Material, Session};
use super::work::ground_of;

/// Where the synthetic kidneys are made. They stay, so that the work on them does too.
const KIDNEYS: &str = "shapefit-studio/kidneys";
/// A few cases are tried, so that one bad file does not decide what a set is.
const TRIED: usize = 3;
/// An image with more values is far more often a scan with few greys than a mask of one object.
const MOST_LABELS: usize = 16;

/// How the data is to be read, and where the work on it is kept.
#[derive(Default)]
pub struct Reading {
    pub options: ReadOptions,
    /// Whether the files are images to landmark, even if they could be masks.
    pub are_images: bool,
    pub work: Option<PathBuf>,
}

/// What the studio was opened on. Users' files have been found sound; the kidneys may not exist yet.
pub struct Opening {
    /// The cases with their dimension, unless the studio is on kidneys or on a model alone.
    cases: Option<(Material, usize)>,
    model: Option<(String, Model)>,
    work: Option<PathBuf>,
    seed: u64,
}

impl Opening {
    pub fn new(
        data: Option<&Path>,
        model: Option<&Path>,
        mut reading: Reading,
        seed: u64,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let model = model.map(|path| Ok::<_, Error>((name_of(path), Model::load(path)?))).transpose()?;
        if let Some((_, model)) = &model {
            reading.options = model.read_options(&reading.options)?;
        }
        let cases = data.map(|data| material(data, &reading, progress)).transpose()?;
        if let (Some((_, dimension)), Some((name, model))) = (&cases, &model)
            && model.dimension() != *dimension
        {
            return Err(Error::file(
                name,
                format!("it is not a {dimension}D model, and the data is {dimension}D"),
            ));
        }
        Ok(Self { cases, model, work: reading.work, seed })
    }

    pub fn open(&self, progress: &dyn Progress) -> Result<Box<dyn Answers>> {
        let (material, dimension) = match (&self.cases, &self.model) {
            (Some(cases), _) => cases.clone(),
            (None, Some((name, _))) => (Material { title: name.clone(), ..Material::default() }, 0),
            (None, None) => self.kidneys(progress)?,
        };
        Ok(
            match (self.model.as_ref().map(|(name, model)| (name.clone(), model.as_any().clone())), dimension)
            {
                (Some((name, AnyModel::Plane(model, segmenter))), _) => {
                    Box::new(Session::new(material, Some((name, model, segmenter)), self.seed))
                }
                (Some((name, AnyModel::Space(model, segmenter))), _) => {
                    Box::new(Session::new(material, Some((name, model, segmenter)), self.seed))
                }
                (None, 2) => Box::new(Session::<2>::new(material, None, self.seed)),
                (None, _) => Box::new(Session::<3>::new(material, None, self.seed)),
            },
        )
    }

    fn kidneys(&self, progress: &dyn Progress) -> Result<(Material, usize)> {
        let folder = Path::new(KIDNEYS);
        if !folder.join("all.csv").exists() {
            progress.stage("Making synthetic kidneys", 0);
            KidneyVolumes { noise: 100.0, rotation: 20.0, bending: 4.0, missing_edges: 0.0 }
                .generate(self.seed)?
                .write(folder)?;
        }
        // As a folder, and not by its manifest, the set is one of masks, and so has a DDM.
        material(folder, &Reading { work: self.work.clone(), ..Reading::default() }, &Silent)
    }
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}

/// The cases of `data`, and their dimension. They are shapes if they can be read as such, and else images alone.
fn material(
    data: &Path,
    Reading { options, are_images, work }: &Reading,
    progress: &dyn Progress,
) -> Result<(Material, usize)> {
    let whole = data.canonicalize().map_err(|cause| Error::file(data, format!("cannot be read: {cause}")))?;
    let work = std::path::absolute(work.clone().unwrap_or_else(|| whole.with_added_extension("landmarking")));
    let (title, work) = (name_of(&whole), work.map_err(Error::invalid)?);
    let all_images = || Listing::of_images(&[data], options, &Silent);
    let no_shapes =
        match Listing::new(&[data], options, progress).and_then(|all| Ok((first_of(&all, shape)?, all))) {
            Ok(((dimension, is_mask), shapes)) if !*are_images => {
                let images = images_of(&shapes, is_mask, all_images);
                return Ok((Material { title, shapes: Some(shapes), images: Some(images), work }, dimension));
            }
            other => other.err().filter(|_| !are_images),
        };
    match (all_images().and_then(|images| Ok((first_of(&images, image)?, images))), no_shapes) {
        (Ok((dimension, images)), no_shapes) => {
            if let Some(cause) = no_shapes {
                progress
                    .remark(message!("These are taken for images without shapes, since ", cause.message()));
            }
            Ok((Material { title, shapes: None, images: Some(images), work }, dimension))
        }
        (Err(no_images), no_shapes) => Err(no_shapes.unwrap_or(no_images)),
    }
}

/// The shapes' images, and those beside them that have no shape yet. A mask with no image is a picture of itself.
fn images_of(shapes: &Listing, are_masks: bool, all: impl Fn() -> Result<Listing>) -> Listing {
    let mut images = shapes.clone();
    let paired: HashSet<_> =
        shapes.entries.iter().flat_map(|entry| &entry.image).map(|image| &image.path).collect();
    let ids: HashSet<_> = shapes.entries.iter().map(|entry| entry.id.to_lowercase()).collect();
    if !paired.is_empty() {
        let is_new =
            |entry: &Entry| !paired.contains(&entry.shape.path) && !ids.contains(&entry.id.to_lowercase());
        images.entries.extend(all().into_iter().flat_map(|all| all.entries).filter(is_new));
    }
    for entry in images.entries.iter_mut().filter(|_| are_masks) {
        entry.image.get_or_insert_with(|| entry.shape.clone());
    }
    images.entries.retain(|entry| entry.image.is_some());
    images
}

/// What `read` makes of the first case that it can read.
fn first_of<T>(listing: &Listing, read: fn(&Entry) -> Result<T>) -> Result<T> {
    let first = listing.entries.first().ok_or_else(|| Error::invalid("there are no cases"))?;
    read(first).or_else(|error| {
        listing.entries.iter().take(TRIED).skip(1).find_map(|entry| read(entry).ok()).ok_or(error)
    })
}

/// The dimension of a case's shape, and whether it is a mask.
fn shape(entry: &Entry) -> Result<(usize, bool)> {
    let content = entry.content()?;

    let (dimension, is_mask) = (content.dimension(), matches!(content, Content::Image(_)));
    let findings = match dimension {
        2 => shape_of::<2>(entry, content, None, &ByPart::new())?.findings,
        _ => shape_of::<3>(entry, content, None, &ByPart::new())?.findings,
    };
    match findings.labels.len() {
        count if count > MOST_LABELS && entry.image.is_none() => Err(Error::file(
            &entry.shape,
            format!("it has {count} grey values; if they are labels, pick some with --label"),
        )),
        _ => Ok((dimension, is_mask)),
    }
}

/// The dimension of a case's image.
fn image(entry: &Entry) -> Result<usize> {
    Ok(if ground_of(&entry.shape)? == ImageKind::Picture { 2 } else { 3 })
}
