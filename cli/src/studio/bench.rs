//! A model with the cases that go with it, and what is learned from their images.

use std::any::Any;
use std::sync::Arc;

use serde::Deserialize;
use shapefit::dataset::{Data, Dataset, Listing};
use shapefit::segment::Segmenter;
use shapefit::training::{Built, Cases, Kind, Model};
use shapefit::{AppearanceKind, BuildOptions, Error, Progress, Result, message, train};

use super::memo::Memo;
use super::tracker::Watch;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// `--model`.
    File,
    /// The data set's shapes.
    Shapes,
    /// The exported landmarks.
    Landmarks,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
pub struct ModelChoice {
    pub source: Source,
    /// With none, the kind that `build` chooses.
    pub kind: Option<Kind>,
}

pub struct Bench<const D: usize> {
    /// It has an encoding for each of `cases`.
    pub built: Built<D>,
    pub cases: Option<Dataset<D>>,
    pub notes: Vec<String>,
    /// The one in the model's file.
    stored: Option<Arc<Segmenter<D>>>,
    /// By whether they are learned.
    trained: Memo<bool, Segmenter<D>>,
}

fn read<const D: usize>(listing: &Listing, progress: &dyn Progress) -> Result<Dataset<D>> {
    let cases: Box<dyn Any> = match Data::read(listing, progress)? {
        Data::Plane(cases) => Box::new(cases),
        Data::Space(cases) => Box::new(cases),
    };
    cases.downcast().map(|cases| *cases).map_err(|_| Error::invalid(format!("the shapes are not {D}D")))
}

impl<const D: usize> Bench<D> {
    pub fn build(listing: &Listing, kind: Option<Kind>, progress: &Watch) -> Result<Self> {
        let mut cases = read::<D>(listing, progress)?;
        // The appearance is learned only once a search needs it.
        let options = BuildOptions {
            kind,
            appearance: Some(AppearanceKind::None),
            read: listing.options.clone(),
            progress,
            ..BuildOptions::default()
        };
        let built = train(&mut cases, &options)?.built;
        let notes = progress.take_notes();
        Ok(Self { built, cases: Some(cases), notes, stored: None, trained: Memo::default() })
    }

    /// A model is worth seeing even if the shapes do not suit it. A note then says why they have no scores.
    pub fn of_model(
        model: Model<D>,
        segmenter: Option<Segmenter<D>>,
        shapes: Option<&Listing>,
        progress: &Watch,
    ) -> Self {
        let encode = |listing: &Listing| {
            let cases = read::<D>(listing, progress)?;
            Ok((model.encode_all(&cases, progress)?, cases))
        };
        let report = |error: Error| {
            <dyn Progress>::remark(progress, message!("The cases have no scores: ", error.message()))
        };
        let (encodings, cases) = shapes.and_then(|listing| encode(listing).map_err(report).ok()).unzip();
        let (built, notes) =
            (Built { model, encodings: encodings.unwrap_or_default() }, progress.take_notes());
        Self { built, cases, notes, stored: segmenter.map(Arc::new), trained: Memo::default() }
    }

    /// The place of a case among those with scores.
    pub fn place_of(&self, id: &str) -> Option<usize> {
        self.cases.as_ref().and_then(|cases| (0..cases.count()).find(|&case| cases.id(case) == id))
    }

    /// The segmenter in the model's file, or else one trained on the cases.
    pub fn segmenter(&self, learned: bool, seed: u64, progress: &dyn Progress) -> Result<Arc<Segmenter<D>>> {
        self.stored.clone().map_or_else(|| self.train(learned, seed, progress), Ok)
    }

    /// A segmenter with profiles, even if the model's own has networks.
    pub fn with_profiles(&self, progress: &dyn Progress) -> Result<Arc<Segmenter<D>>> {
        self.stored
            .clone()
            .filter(|stored| !stored.is_learned())
            .map_or_else(|| self.train(false, 0, progress), Ok)
    }

    /// Whether the appearance is learned here, from this case among others.
    pub fn has_seen(&self, id: &str) -> bool {
        self.stored.is_none() && self.place_of(id).is_some()
    }

    fn train(&self, learned: bool, seed: u64, progress: &dyn Progress) -> Result<Arc<Segmenter<D>>> {
        let cases = self.cases.as_ref().filter(|cases| cases.has_images());
        let cases = cases.ok_or_else(|| {
            Error::invalid("this must be learned from shapes that each have an image, and none are open")
        })?;
        let appearance = Some(if learned { AppearanceKind::Learned } else { AppearanceKind::Profile });
        let options = BuildOptions { appearance, seed, progress, ..BuildOptions::default() };
        self.trained.get(learned, || {
            let options = options.appearance_for(&[cases])?.expect("an appearance is asked for");
            Segmenter::train(&self.built, cases, options, progress)
        })
    }
}
