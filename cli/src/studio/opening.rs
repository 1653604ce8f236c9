//! From the command's arguments to a session.

use std::path::{Path, PathBuf};

use shapefit::io::{AnyModel, ByPart, Content, Entry, Listing, ReadOptions, load_model};
use shapefit::{Error, Progress, Result, Silent};
use shapefit_harness::synth::KidneyVolumes;

use super::routes::Answers;
use super::session::{Material, Session};

/// Where the synthetic kidneys are made. They stay, so that the work on them does too.
const KIDNEYS: &str = "shapefit-studio/kidneys";
/// A few cases are tried, so that one bad file does not decide what a set is.
const TRIED: usize = 3;

/// What the studio was opened on. Users' files have been found sound; the kidneys may not exist yet.
pub struct Opening {
    /// The cases with their dimension, unless the studio is on kidneys or on a model alone.
    cases: Option<(Material, usize)>,
    model: Option<(String, AnyModel)>,
    work: Option<PathBuf>,
    seed: u64,
}

impl Opening {
    pub fn new(
        data: Option<&Path>,
        model: Option<&Path>,
        work: Option<&Path>,
        options: ReadOptions,
        seed: u64,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let model = model.map(|path| Ok::<_, Error>((name_of(path), load_model(path)?))).transpose()?;
        let labels = match &model {
            Some((_, AnyModel::Plane(model, _))) => model.shape.mean().part_labels(),
            Some((_, AnyModel::Space(model, _))) => model.shape.mean().part_labels(),
            None => Vec::new(),
        };
        // Cases are read by the model's parts.
        let options =
            if labels.is_empty() { options } else { ReadOptions { parts: true, labels, ..options } };
        let cases = data.map(|data| material(data, work, &options, progress)).transpose()?;
        if let (Some((_, dimension)), Some((name, model))) = (&cases, &model)
            && matches!(model, AnyModel::Plane(..)) != (*dimension == 2)
        {
            return Err(Error::file(
                name,
                format!("it is not a {dimension}D model, and the data is {dimension}D"),
            ));
        }
        Ok(Self { cases, model, work: work.map(Path::to_owned), seed })
    }

    pub fn open(&self, progress: &dyn Progress) -> Result<Box<dyn Answers>> {
        let (material, dimension) = match (&self.cases, &self.model) {
            (Some(cases), _) => cases.clone(),
            (None, Some((name, _))) => (Material { title: name.clone(), ..Material::default() }, 0),
            (None, None) => self.kidneys(progress)?,
        };
        Ok(match (self.model.clone(), dimension) {
            (Some((name, AnyModel::Plane(model, segmenter))), _) => {
                Box::new(Session::new(material, Some((name, model, segmenter)), self.seed))
            }
            (Some((name, AnyModel::Space(model, segmenter))), _) => {
                Box::new(Session::new(material, Some((name, model, segmenter)), self.seed))
            }
            (None, 2) => Box::new(Session::<2>::new(material, None, self.seed)),
            (None, _) => Box::new(Session::<3>::new(material, None, self.seed)),
        })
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
        material(folder, self.work.as_deref(), &ReadOptions::default(), &Silent)
    }
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}

/// The cases of `data`, and their dimension. They are shapes if they can be read as such, and else images alone.
fn material(
    data: &Path,
    work: Option<&Path>,
    options: &ReadOptions,
    progress: &dyn Progress,
) -> Result<(Material, usize)> {
    let whole = data.canonicalize().map_err(|cause| Error::file(data, format!("cannot be read: {cause}")))?;
    let work =
        std::path::absolute(work.map_or_else(|| whole.with_added_extension("landmarking"), Path::to_owned));
    let (title, work) = (name_of(&whole), work.map_err(Error::invalid)?);
    let shapes = Listing::new(&[data], options, progress)
        .and_then(|listing| Ok((first_of(&listing, shape)?, listing)));
    match shapes {
        Ok(((dimension, is_mask), shapes)) => {
            let mut images = shapes.clone();
            // A mask with no image is a picture of itself.
            for entry in images.entries.iter_mut().filter(|_| is_mask) {
                entry.image.get_or_insert_with(|| entry.shape.clone());
            }
            images.entries.retain(|entry| entry.image.is_some());
            Ok((Material { title, shapes: Some(shapes), images: Some(images), work }, dimension))
        }
        Err(no_shapes) => {
            let images = Listing::of_images(&[data], options, &Silent);
            let Ok((dimension, images)) = images.and_then(|images| Ok((first_of(&images, image)?, images)))
            else {
                return Err(no_shapes);
            };
            progress.note(&format!("These are taken for images without shapes, since {no_shapes}"));
            Ok((Material { title, shapes: None, images: Some(images), work }, dimension))
        }
    }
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
    match dimension {
        2 => entry.shape::<2>(content, None, &ByPart::new()).map(drop),
        _ => entry.shape::<3>(content, None, &ByPart::new()).map(drop),
    }
    .map(|()| (dimension, is_mask))
}

/// The dimension of a case's image.
fn image(entry: &Entry) -> Result<usize> {
    match entry.content()? {
        Content::Image(raster) => Ok(raster.dimension()),
        _ => Err(Error::file(&entry.shape, "it is not an image")),
    }
}
