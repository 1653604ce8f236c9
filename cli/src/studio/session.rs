//! The data that is open, and what has been made of it so far.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::json;
use shapefit::dataset::{ByPart, Listing, ReadOptions, read_shape};
use shapefit::geometry::Boundary;
use shapefit::segment::Segmenter;
use shapefit::training::Model;
use shapefit::{Error, Result, Silent};

use super::bench::{Bench, ModelChoice, Source};
use super::memo::Memo;
use super::reply::{Reply, in_space};
use super::searches::{SearchChoice, Searched};
use super::tracker::Watch;
use super::{Exported, WorkFolder};

/// The cases, before any is read.
#[derive(Clone, Default)]
pub struct Material {
    pub title: String,
    pub shapes: Option<Listing>,
    /// The cases that have an image.
    pub images: Option<Listing>,
    /// The folder of the landmarking work.
    pub work: PathBuf,
}

/// A model file's name and contents.
type ModelFile<const D: usize> = (String, Model<D>, Option<Segmenter<D>>);

/// It holds nothing about any one page, so tabs do not disturb each other.
pub struct Session<const D: usize> {
    material: Material,
    file: Option<ModelFile<D>>,
    pub seed: u64,
    work: Memo<(), WorkFolder>,
    benches: Memo<ModelChoice, Bench<D>>,
    truths: Memo<String, Option<Boundary<D>>>,
    pub searches: Memo<SearchChoice, Searched<D>>,
}

impl<const D: usize> Session<D> {
    pub fn new(material: Material, file: Option<ModelFile<D>>, seed: u64) -> Self {
        let (work, benches, truths, searches) = Default::default();
        Self { material, file, seed, work, benches, truths, searches }
    }

    pub fn describe(&self) -> Reply {
        let Material { title, shapes, images, work } = &self.material;
        let ids = |listing: &Option<Listing>| {
            Vec::from_iter(listing.iter().flat_map(|all| &all.entries).map(|entry| entry.id.clone()))
        };
        let (with_images, mut seen) = (HashSet::<_>::from_iter(ids(images)), HashSet::new());
        let cases = [ids(shapes), ids(images)].into_iter().flatten().filter(|id| seen.insert(id.clone()));
        let cases = cases.map(|id| json!({ "has_image": with_images.contains(&id), "id": id }));
        Reply::of(json!({
            "title": title,
            "dimension": D,
            "cases": Vec::from_iter(cases),
            "has_shapes": shapes.is_some(),
            "is_exported": self.exported().is_some(),
            "model_file": self.file.as_ref().map(|file| &file.0),
            "work_folder": work.to_string_lossy(),
        }))
    }

    /// The landmarking work, through which the images are read too.
    pub fn work(&self) -> Result<Arc<WorkFolder>> {
        let images = self.material.images.as_ref().ok_or_else(|| Error::invalid("there are no images"))?;
        self.work.get((), || WorkFolder::open(&self.material.work, images.clone()))
    }

    /// The manifest of the exported landmarks, if there is one.
    fn exported(&self) -> Option<PathBuf> {
        self.material
            .images
            .as_ref()
            .map(|_| WorkFolder::manifest(&self.material.work))
            .filter(|path| path.exists())
    }

    pub fn export(&self) -> Result<Exported> {
        let exported = self.work()?.export()?;
        self.benches.forget(|model| model.source == Source::Landmarks);
        self.searches.forget(|search| search.model.source == Source::Landmarks);
        self.truths.forget(|_| true);
        Ok(exported)
    }

    fn landmarked(&self) -> Result<Option<Listing>> {
        self.exported()
            .map(|manifest| Listing::new(&[manifest], &ReadOptions::default(), &Silent))
            .transpose()
    }

    pub fn bench(&self, choice: ModelChoice, progress: &Watch) -> Result<Arc<Bench<D>>> {
        let missing = || Error::invalid("there is no such model");
        self.benches.get(choice, || match (choice.source, &self.material.shapes) {
            (Source::File, shapes) => {
                let (_, model, segmenter) = self.file.clone().ok_or_else(missing)?;
                Ok(Bench::of_model(model, segmenter, shapes.as_ref(), progress))
            }
            (Source::Shapes, shapes) => {
                Bench::build(shapes.as_ref().ok_or_else(missing)?, choice.kind, progress)
            }
            (Source::Landmarks, _) => {
                Bench::build(&self.landmarked()?.ok_or_else(missing)?, choice.kind, progress)
            }
        })
    }

    /// A case's shape in the data set or, in one without shapes, as it was landmarked and exported.
    pub fn truth(&self, case: &str) -> Result<Arc<Option<Boundary<D>>>> {
        self.truths.get(case.to_owned(), || {
            let find = |listing: &Listing| {
                let entry = listing.entries.iter().find(|entry| entry.id == case)?;
                Some(read_shape(entry, listing.options.points_as, &ByPart::new()).map(|shape| shape.boundary))
            };
            match &self.material.shapes {
                Some(shapes) => find(shapes).transpose(),
                None => self.landmarked()?.as_ref().and_then(find).transpose(),
            }
        })
    }

    pub fn describe_truth(&self, case: &str) -> Result<Reply> {
        Ok(match &*self.truth(case)? {
            Some(shape) => {
                let [low, high] = shape.bounds();
                Reply::of(json!({ "centre": in_space(&(0.5 * (low + high))) })).with_mesh(shape)
            }
            None => Reply::of(json!({})),
        })
    }
}
