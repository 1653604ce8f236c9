//! A model with the cases that go with it, and what is learned from their images.

use std::any::Any;
use std::sync::Arc;

use rayon::prelude::*;
use serde::Deserialize;
use shapefit::dataset::{ByPart, Data, Dataset, Entry, Listing, read_shape};
use shapefit::geometry::Boundary;
use shapefit::segment::Segmenter;
use shapefit::training::{Built, Cases, Kind, Model, YAxis};
use shapefit::{AppearanceKind, BuildOptions, Error, Progress, Result, train};

use super::memo::Memo;
use super::reply::PartNames;
use super::tracker::Watch;
use crate::terminal::spelled;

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

/// What finds a model's shape in an image.
pub struct Appearance<const D: usize> {
    pub segmenter: Segmenter<D>,
    /// The open cases that it was learned from, if it was learned here.
    pub cases: Vec<String>,
}

/// Some cases' ids, each with what is wrong with it.
type Faults = Vec<(String, String)>;

pub struct Bench<const D: usize> {
    /// It has an encoding for each of `cases`.
    pub built: Built<D>,
    pub cases: Option<Dataset<D>>,
    /// The shapes, less those with faults.
    pub listing: Option<Listing>,
    pub notes: Vec<String>,
    pub faults: Faults,
    /// Why no case has scores.
    failure: Option<String>,
    is_from_file: bool,
    /// The one in the model's file.
    stored: Option<Arc<Appearance<D>>>,
    /// By whether they are learned.
    trained: Memo<bool, Appearance<D>>,
    /// By the case that they leave out.
    profiles: Memo<String, Appearance<D>>,
}

fn read<const D: usize>(listing: &Listing, progress: &dyn Progress) -> Result<Dataset<D>> {
    let cases: Box<dyn Any> = match Data::read(listing, progress)? {
        Data::Plane(cases) => Box::new(cases),
        Data::Space(cases) => Box::new(cases),
    };
    cases.downcast().map(|cases| *cases).map_err(|_| Error::invalid(format!("the shapes are not {D}D")))
}

/// What `make` gives for the cases. If it fails, those that fail a `check` of their own are left out and noted.
fn without_faults<T>(
    listing: &Listing,
    make: impl Fn(&Listing) -> Result<T>,
    check: impl Fn(&Entry) -> Result<()> + Sync,
    progress: &dyn Progress,
) -> Result<(T, Listing, Faults)> {
    let mut sound = listing.clone();
    let failure = match make(listing) {
        Ok(made) => return Ok((made, sound, Faults::new())),
        Err(failure) => failure,
    };
    let fault = |entry: &Entry| Some((entry.id.clone(), spelled(&check(entry).err()?.message())));
    let faults: Faults =
        listing.entries.par_iter().filter(|entry| !entry.partial).filter_map(fault).collect();
    sound.entries.retain(|entry| faults.iter().all(|(id, _)| *id != entry.id));
    if faults.is_empty() || sound.entries.is_empty() {
        return Err(failure);
    }
    note_faults(&faults, progress);
    Ok((make(&sound)?, sound, faults))
}

pub fn note_faults(faults: &Faults, progress: &dyn Progress) {
    faults.iter().for_each(|(id, cause)| progress.remark(format!("Left out {id}: {cause}.")));
}

fn shape_alone<const D: usize>(entry: &Entry, listing: &Listing) -> Result<Boundary<D>> {
    read_shape(entry, listing.options.points_as, &ByPart::new()).map(|shape| shape.boundary)
}

impl<const D: usize> Bench<D> {
    fn new(built: Built<D>, shapes: Option<(Dataset<D>, Listing, Faults)>, progress: &Watch) -> Self {
        let (cases, listing, faults) =
            shapes.map(|(cases, listing, faults)| (Some(cases), Some(listing), faults)).unwrap_or_default();
        let (failure, is_from_file, stored, trained, profiles) = Default::default();
        let notes = progress.take_notes();
        Self { built, cases, listing, notes, faults, failure, is_from_file, stored, trained, profiles }
    }

    pub fn build(listing: &Listing, kind: Option<Kind>, progress: &Watch) -> Result<Self> {
        let check = |entry: &Entry| shape_alone::<D>(entry, listing).map(drop);
        let mut shapes = without_faults(listing, |cases| read::<D>(cases, progress), check, progress)?;
        // The appearance is learned only once a search needs it.
        let options = BuildOptions {
            kind,
            appearance: Some(AppearanceKind::None),
            read: listing.options.clone(),
            progress,
            ..BuildOptions::default()
        };
        let built = train(&mut shapes.0, &options)?.built;
        Ok(Self::new(built, Some(shapes), progress))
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
        let scored = shapes.map(|listing| {
            let check = |entry: &Entry| model.encode(&shape_alone(entry, listing)?).map(drop);
            without_faults(listing, encode, check, progress)
        });
        let (encodings, shapes, failure) = match scored.transpose() {
            Ok(Some(((encodings, cases), listing, faults))) => {
                (encodings, Some((cases, listing, faults)), None)
            }
            other => (Vec::new(), None, other.err().map(|error| spelled(&error.message()))),
        };
        if let Some(cause) = &failure {
            <dyn Progress>::remark(progress, format!("The cases have no scores: {cause}"));
        }
        let stored = segmenter.map(|segmenter| Arc::new(Appearance { segmenter, cases: Vec::new() }));
        Self {
            failure,
            is_from_file: true,
            stored,
            ..Self::new(Built { model, encodings }, shapes, progress)
        }
    }

    pub fn part_names(&self) -> PartNames {
        self.built.model.selection.names.iter().map(|(name, &label)| (label, name.clone())).collect()
    }

    /// Whether y runs up, as in the figures of `stats`.
    pub fn is_y_up(&self) -> bool {
        let Model { conventions, shape, .. } = &self.built.model;
        conventions.y_axis.map_or(shape.mean().is_bare(), |own| own == YAxis::Up)
    }

    /// The place of a case among those with scores.
    pub fn place_of(&self, id: &str) -> Option<usize> {
        self.cases.as_ref().and_then(|cases| (0..cases.count()).find(|&case| cases.id(case) == id))
    }

    /// Why a case has no place.
    pub fn why_unscored(&self, id: &str) -> &str {
        let is_listed = self.listing.iter().flat_map(|all| &all.entries).any(|entry| entry.id == id);
        let fault = self.faults.iter().find(|fault| fault.0 == id).map(|fault| &fault.1);
        let other = if is_listed { "it is partial" } else { "this model's data has no shape of it" };
        fault.or(self.failure.as_ref()).map_or(other, String::as_str)
    }

    /// Why nothing can be learned from the shapes, or asked about them.
    pub fn no_shapes(&self) -> Error {
        Error::invalid(match &self.failure {
            Some(cause) => format!("this needs the open shapes, which cannot be used: {cause}"),
            None => "this needs a data set of shapes, and none is open".into(),
        })
    }

    /// The appearance in the model's file, or else one trained on the cases.
    pub fn segmenter(&self, learned: bool, seed: u64, progress: &dyn Progress) -> Result<Arc<Appearance<D>>> {
        let kind = if learned { AppearanceKind::Learned } else { AppearanceKind::Profile };
        let train = || self.trained.get(learned, || self.train(kind, None, seed, progress));
        self.stored.clone().map_or_else(train, Ok)
    }

    /// Profiles that are trained on every case but one.
    pub fn profiles_without(&self, id: &str, progress: &dyn Progress) -> Result<Arc<Appearance<D>>> {
        self.profiles.get(id.to_owned(), || self.train(AppearanceKind::Profile, Some(id), 0, progress))
    }

    /// Whether the model, or an appearance that was `learned_from` some cases, has seen this one. A model file does
    /// not name its cases, so that may not be known.
    pub fn has_seen(&self, id: &str, learned_from: &[String]) -> Option<bool> {
        match self.is_from_file {
            true => learned_from.iter().any(|case| case == id).then_some(true),
            false => Some(self.place_of(id).is_some()),
        }
    }

    /// The cases with scores that an appearance was not `learned_from`, though it was learned here.
    pub fn unlearned(&self, learned_from: &[String]) -> Vec<&str> {
        let ids = self.cases.iter().flat_map(|cases| (0..cases.count()).map(|case| cases.id(case)));
        ids.filter(|id| self.stored.is_none() && learned_from.iter().all(|case| case != id)).collect()
    }

    /// Trains on the cases whose images can be read, but for one that is `spared`.
    fn train(
        &self,
        kind: AppearanceKind,
        spared: Option<&str>,
        seed: u64,
        progress: &dyn Progress,
    ) -> Result<Appearance<D>> {
        let (all, listing) =
            self.cases.as_ref().zip(self.listing.as_ref()).ok_or_else(|| self.no_shapes())?;
        let has_image = |&case: &usize| spared != Some(all.id(case)) && all.entry(case).image.is_some();
        let with_images = Vec::from_iter((0..all.count()).filter(has_image));
        let fault = |&case: &usize| all.image(case).err();
        let faults: Vec<_> = with_images.par_iter().map(fault).collect();
        let sound = with_images.iter().zip(&faults).filter(|(_, fault)| fault.is_none());
        let mut listing = listing.clone();
        listing.entries = sound.map(|(&case, _)| all.entry(case).clone()).collect();
        if listing.entries.is_empty() {
            let lack = || Error::invalid("this must be learned from shapes with images, and there are none");
            return Err(faults.into_iter().flatten().next().unwrap_or_else(lack));
        }
        let fewer =
            (listing.entries.len() < all.count()).then(|| read::<D>(&listing, progress)).transpose()?;
        let cases = fewer.as_ref().unwrap_or(all);
        let ids = Vec::from_iter((0..cases.count()).map(|case| cases.id(case).to_owned()));
        let encodings = ids.iter().filter_map(|id| Some(self.built.encodings[self.place_of(id)?].clone()));
        let built = Built { model: self.built.model.clone(), encodings: encodings.collect() };
        let options = BuildOptions { appearance: Some(kind), seed, progress, ..BuildOptions::default() };
        let options = options.appearance_for(&[cases])?.expect("an appearance is asked for");
        Ok(Appearance { segmenter: Segmenter::train(&built, cases, options, progress)?, cases: ids })
    }
}
