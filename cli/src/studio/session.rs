//! The data that is open, and what has been made of it so far.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde_json::json;
use shapefit::dataset::{ByPart, Listing, ReadOptions, Shape, read_shape};
use shapefit::segment::Segmenter;
use shapefit::training::Model;
use shapefit::{Error, Result, Silent};

use super::bench::{Bench, ModelChoice, Source};
use super::memo::Memo;
use super::reply::{Reply, in_space};
use super::searches::{SearchChoice, Searched};
use super::stamps::Stamps;
use super::studies::{Studied, StudyChoice};
use super::tracker::{Watch, locked};
use super::work::surfaces::SurfaceFolder;
use super::{Exported, WorkFolder};

/// Columns that name a case or its files, or say how to read them.
const NO_TRAITS: [&str; 11] = [
    "id",
    "shape",
    "image",
    "mask",
    "landmarks",
    "start",
    "label",
    "component",
    "partial",
    "spacing",
    "subject",
];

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
    truths: Memo<String, Option<Shape<D>>>,
    pub searches: Memo<SearchChoice, Searched<D>>,
    pub studies: Memo<StudyChoice, Studied<D>>,
    /// Those that the files had when the memos were last checked.
    stamps: Mutex<Stamps>,
}

impl<const D: usize> Session<D> {
    pub fn new(material: Material, file: Option<ModelFile<D>>, seed: u64) -> Self {
        let (work, benches, truths, searches, studies) = Default::default();
        let stamps = Mutex::new(Stamps::of(&material));
        Self { material, file, seed, work, benches, truths, searches, studies, stamps }
    }

    pub fn describe(&self) -> Reply {
        let Material { title, shapes, images, work } = &self.material;
        let ids = |listing: &Option<Listing>| {
            Vec::from_iter(listing.iter().flat_map(|all| &all.entries).map(|entry| entry.id.clone()))
        };
        let (with_images, mut seen) = (HashSet::<_>::from_iter(ids(images)), HashSet::new());
        let cases = [ids(shapes), ids(images)].into_iter().flatten().filter(|id| seen.insert(id.clone()));
        let cases = cases.map(|id| json!({ "has_image": with_images.contains(&id), "id": id }));
        let entries = shapes.iter().flat_map(|all| &all.entries);
        let columns =
            entries.flat_map(|entry| entry.columns.keys()).filter(|name| !NO_TRAITS.contains(&name.as_str()));
        Reply::of(json!({
            "title": title,
            "dimension": D,
            "cases": Vec::from_iter(cases),
            "has_shapes": shapes.is_some(),
            "has_surfaces": self.surfaces().is_ok(),
            "columns": BTreeSet::from_iter(columns),
            "model_file": self.file.as_ref().map(|file| &file.0),
            "work_folder": work.to_string_lossy(),
        }))
    }

    /// How far each case is. If the files are still as the page has `seen` them, it is only their stamps.
    pub fn standing(&self, seen: Option<&str>) -> Reply {
        let stamps = self.forget_outdated();
        if seen == Some(&stamps.all) {
            return Reply::of(json!({ "stamps": stamps }));
        }
        // The views that need the work say why it cannot be read.
        let cases = self.work().and_then(|work| work.standing()).unwrap_or_default();
        let surfaces = self.surfaces().and_then(|work| work.standing()).ok();
        Reply::of(json!({ "stamps": stamps, "cases": cases, "surfaces": surfaces }))
    }

    /// Forgets what was made from files that have changed since, and gives their stamps.
    fn forget_outdated(&self) -> Stamps {
        let mut stamps = locked(&self.stamps);
        let old = std::mem::replace(&mut *stamps, Stamps::of(&self.material));
        let (has_new_data, has_new_export) = (old.data != stamps.data, old.export != stamps.export);
        let is_outdated =
            |model: &ModelChoice| has_new_data || (has_new_export && model.source == Source::Landmarks);
        self.work.forget(|()| has_new_data);
        self.truths.forget(|_| has_new_data || has_new_export);
        self.benches.forget(is_outdated);
        self.searches.forget(|search| is_outdated(&search.model));
        self.studies.forget(|study| is_outdated(&study.model));
        stamps.clone()
    }

    /// The landmarking of the shapes' surfaces.
    pub fn surfaces(&self) -> Result<SurfaceFolder<'_>> {
        let are_surfaces =
            |shapes: &&Listing| D == 3 && shapes.entries.iter().all(|entry| entry.specimen.is_none());
        let shapes = self.material.shapes.as_ref().filter(are_surfaces);
        Ok(SurfaceFolder::new(
            &self.material.work,
            shapes.ok_or_else(|| Error::invalid("there are no surfaces"))?,
        ))
    }

    pub fn describe_surface(&self, case: &str) -> Result<Reply> {
        Ok(describe_shape(&self.surfaces()?.surface(case)?))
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
        self.work()?.export().inspect(|_| drop(self.forget_outdated()))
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
    pub fn truth(&self, case: &str) -> Result<Arc<Option<Shape<D>>>> {
        self.truths.get(case.to_owned(), || {
            let find = |listing: &Listing| {
                let entry = listing.entries.iter().find(|entry| entry.id == case)?;
                Some(read_shape(entry, listing.options.points_as, &ByPart::new()).map(|mut shape| {
                    shape.masks.clear();
                    shape
                }))
            };
            match &self.material.shapes {
                Some(shapes) => find(shapes).transpose(),
                None => self.landmarked()?.as_ref().and_then(find).transpose(),
            }
        })
    }

    pub fn describe_truth(&self, case: &str) -> Result<Reply> {
        Ok(Option::as_ref(&*self.truth(case)?).map_or_else(|| Reply::of(json!({})), describe_shape))
    }
}

fn describe_shape<const D: usize>(Shape { boundary, findings, .. }: &Shape<D>) -> Reply {
    let [low, high] = boundary.bounds();
    let names = findings.segments.iter().map(|segment| (segment.label, segment.name.clone())).collect();
    Reply::of(json!({ "centre": in_space(&(0.5 * (low + high))), "unit": findings.unit.unwrap_or_default() }))
        .with_mesh(boundary, &names)
}
