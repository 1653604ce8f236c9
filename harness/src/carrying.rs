//! How truly each model's correspondence carries landmarks from the training cases to unseen ones.

use rayon::prelude::*;
use serde::Serialize;
use shapefit::geometry::{Boundary, Bvh, Hint, SurfacePoint, Vector};
use shapefit::training::Cases;
use shapefit::{Error, Result};
use statrs::statistics::{Data, Median};

use crate::bootstrap::{Bootstrap, Interval, mean};
use crate::contender::{Request, Trained};
use crate::design::{Fold, Probe};
use crate::summary::Summary;
use crate::text::{Table, number};

/// How far one model's carried landmarks lie from an unseen case's own, on average.
pub(crate) struct Carried {
    pub subject: usize,
    pub error: f64,
}

/// How truly one model carries landmarks.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LandmarkError {
    /// The model's name.
    pub model: String,
    /// The number of unseen cases that have landmarks.
    pub cases: usize,
    /// The distance between a carried landmark and the case's own, with a 95% interval.
    pub mean_distance: Interval,
}

impl LandmarkError {
    pub(crate) fn new(model: &str, carried: &[Carried], seed: u64) -> Option<Self> {
        let (subjects, errors): (Vec<_>, Vec<_>) =
            carried.iter().map(|case| (case.subject, case.error)).unzip();
        (!carried.is_empty()).then(|| Self {
            model: model.into(),
            cases: carried.len(),
            mean_distance: Bootstrap::new(&subjects, seed).mean(&errors),
        })
    }
}

/// A training case's landmark, by its nearest place on the case's encoding and its height above that.
pub(crate) struct Mark<const D: usize> {
    place: SurfacePoint<D>,
    height: f64,
}

impl<const D: usize> Mark<D> {
    /// Those of these `landmarks` on a case's `encoded` shape.
    pub fn all(encoded: &Bvh<D>, landmarks: &[Vector<D>]) -> Vec<Self> {
        let mark = |landmark: &Vector<D>| {
            let place = encoded.nearest(landmark, Hint::default());
            Self { place, height: (landmark - place.point).dot(&place.normal) }
        };
        landmarks.iter().map(mark).collect()
    }

    /// The same place on another encoding, whose vertices have these `normals`.
    fn on(&self, encoded: &Boundary<D>, normals: &[Vector<D>]) -> Vector<D> {
        let corner = |vertex: usize| encoded.points[vertex] + normals[vertex] * self.height;
        (0..D).map(|k| corner(self.place.cell[k] as usize) * self.place.barycentric[k]).sum()
    }
}

/// For each landmark, the median of its places on an `encoded` shape, as one or more `sets` of marks have it.
pub(crate) fn carried<const D: usize>(sets: &[&Vec<Mark<D>>], encoded: &Boundary<D>) -> Vec<Vector<D>> {
    let normals = encoded.normals();
    let place = |at: usize| {
        let places = Vec::from_iter(sets.iter().map(|set| set[at].on(encoded, &normals)));
        Vector::from_fn(|k, _| Data::new(Vec::from_iter(places.iter().map(|place| place[k]))).median())
    };
    (0..sets[0].len()).map(place).collect()
}

/// Carries the landmarks of a fold's `training` cases to each of its unseen cases that has as many.
/// A model with no floor carries nothing.
pub(crate) fn carry<const D: usize>(
    model: &dyn Trained<D>,
    training: &dyn Cases<D>,
    fold: &Fold<D>,
) -> Result<Vec<Carried>> {
    let encode = |shape: &Boundary<D>, training_index| {
        let made = model.reconstruct(&Request { shape, training_index, modes: &[], fit: false })?;
        Ok::<_, Error>(made.floor.filter(|floor| !floor.is_bare()))
    };
    let marks = |index: usize| {
        let landmarks = training.landmarks(index)?;
        let encoded =
            if landmarks.is_empty() { None } else { encode(&*training.shape(index)?, Some(index))? };
        Ok(encoded.map(|encoded| Mark::all(&Bvh::new(encoded), &landmarks)))
    };
    let sets = Error::gather((0..training.count()).into_par_iter().map(marks).collect::<Vec<_>>())?;
    let sets = Vec::from_iter(sets.into_iter().flatten());

    let error = |probe: &Probe<D>| {
        let own = probe.source.landmarks(probe.index)?;
        let sets = Vec::from_iter(sets.iter().filter(|set| set.len() == own.len()));
        if sets.is_empty() {
            return Ok(None);
        }
        // The case's own landmarks would guide its registration to the answer.
        let blind = Boundary { anchors: Vec::new(), ..probe.source.shape(probe.index)?.into_owned() };
        Ok(encode(&blind, None)?.map(|encoded| {
            let misses =
                carried(&sets, &encoded).into_iter().zip(&own).map(|(found, truth)| (found - truth).norm());
            Carried { subject: probe.subject, error: mean(misses) }
        }))
    };
    let all = Vec::from_iter(fold.unseen()).into_par_iter().map(error).collect::<Vec<_>>();
    Ok(Error::gather(all)?.into_iter().flatten().collect())
}

impl Summary {
    /// The title and the table of the landmarks' errors, if there are any.
    pub(crate) fn landmark_table(&self) -> Option<(String, Table)> {
        let row = |error: &LandmarkError| {
            let label = &self.models.iter().find(|model| model.name == error.model)?.label;
            let Interval { mean, low, high } = error.mean_distance;
            Some(vec![label.clone(), number(mean), format!("[{}, {}]", number(low), number(high))])
        };
        (!self.landmarks.is_empty()).then(|| {
            let table =
                Table::new(&["model", "error", "95% interval"], self.landmarks.iter().filter_map(row));
            (self.setup.in_units("Mean error of landmarks carried to unseen shapes"), table)
        })
    }
}
