//! From an image to a segmentation.

mod calibration;
mod evidence;
mod finder;
mod learning;
mod memory;
mod networks;
mod placement;
mod pool;
mod release;

mod untangle;

use serde::Serialize;

pub(crate) use self::calibration::Calibration;
pub(crate) use self::finder::{Finder, OUTPUTS as FINDER_OUTPUTS};
pub(crate) use self::networks::Networks;
pub(crate) use self::placement::Placement;
use crate::appearance::{AppearanceOptions, Profiles};
use crate::geometry::{Boundary, centroid};
use crate::image::{Image, count, rasterise_parts};
use crate::model::State;
use crate::search::{Appearance, Search, SearchOptions, Step};
use crate::training::{Built, Cases, Model, Representation};
use crate::{Error, Progress, Result};

/// What a model needs beside its shapes to segment images: how they look, and where they lie.
#[derive(Clone)]
pub struct Segmenter<const D: usize> {
    pub(crate) sight: Sight<D>,
    pub(crate) placement: Placement<D>,
}

#[derive(Clone)]
pub(crate) enum Sight<const D: usize> {
    Profiles(Profiles),
    Learned(Box<Networks<D>>, Calibration),
}

/// How a segmentation went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// Its quality is about as high as usual.
    Ok,
    /// Its quality is low.
    Doubtful,
    /// There is no result.
    Failed,
}

/// The result of a search.
#[derive(Clone, Debug, PartialEq)]
pub struct Segmentation<const D: usize> {
    /// The shape, in the image's world.
    pub boundary: Boundary<D>,
    /// For each vertex, the standard deviation of its distance from the true boundary. Profiles give none.
    pub uncertainty: Vec<f64>,
    /// Its voxels on the image's own grid: 1, or for the parts 1, 2... in the order of their labels.
    pub mask: Image<u8, D>,
    /// The predicted Dice. With profiles, the share of the points whose best match lies within a sample.
    pub quality: f64,
    /// `Ok` or `Doubtful`.
    pub status: Status,
    /// Each iteration inside the model's span. The learned appearance goes on from the last.
    pub trace: Vec<Step<D>>,
}

/// More modes than this follow only noise, and slow the search.
const MOST_MODES: usize = 60;

fn modes<const D: usize, R>(model: &Model<D, R>) -> usize {
    model.shape.modes().min(MOST_MODES)
}

/// The voxels of a result.
fn mask_of<const D: usize>(boundary: &Boundary<D>, image: &Image<f32, D>) -> Result<(Image<u8, D>, usize)> {
    let mask = rasterise_parts(boundary, &image.grid);
    match count(&mask) {
        0 => Err(Error::invalid("the search ended outside the image")),
        count => Ok((mask, count)),
    }
}

impl<const D: usize> Segmenter<D> {
    /// Learns from the images of the cases that a model was built from. Two are enough.
    ///
    /// # Errors
    /// If the model is of bare landmarks, or an image is missing, unreadable, blank or off its shape.
    pub fn train<R: Representation<D>>(
        built: &Built<D, R>,
        cases: &dyn Cases<D>,
        options: impl Into<AppearanceOptions>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let mean = built.model.shape.mean();
        let (sight, placed) = match options.into() {
            AppearanceOptions::Profile(options) => {
                let (profiles, grids) = Profiles::train_with_grids(built, cases, options, progress)?;
                (Sight::Profiles(profiles), grids.into_iter().enumerate().collect())
            }
            AppearanceOptions::Learned(options) => learning::train(built, cases, &options, progress)?,
        };
        let (poses, grids): (Vec<_>, Vec<_>) =
            placed.into_iter().map(|(case, grid)| (built.encodings[case].pose, grid)).unzip();
        Ok(Self { sight, placement: Placement::learn(&poses, &grids, &centroid(&mean.points)) })
    }

    /// What a [`Search`] of your own can follow.
    pub fn appearance(&self) -> &dyn Appearance<D> {
        match &self.sight {
            Sight::Profiles(profiles) => profiles,
            Sight::Learned(networks, _) => &networks.learned,
        }
    }

    /// Its profiles, unless it has the learned appearance.
    pub fn profiles(&self) -> Option<&Profiles> {
        if let Sight::Profiles(profiles) = &self.sight { Some(profiles) } else { None }
    }

    /// Whether it has the learned appearance, and not profiles.
    pub fn is_learned(&self) -> bool {
        matches!(self.sight, Sight::Learned(..))
    }

    /// Where a search should begin. The learned appearance looks for the object all over the image, and
    /// profiles take the [usual start](Self::usual_start).
    pub fn start<R: Representation<D>>(&self, model: &Model<D, R>, image: &Image<f32, D>) -> State<D> {
        let found = match &self.sight {
            Sight::Learned(networks, _) => networks.find(model, image),
            Sight::Profiles(_) => None,
        };
        found.unwrap_or_else(|| self.usual_start(model, image))
    }

    /// The mean shape, in the mean pose that the training shapes had against their images.
    pub fn usual_start<R>(&self, model: &Model<D, R>, image: &Image<f32, D>) -> State<D> {
        State { pose: self.placement.within(&image.grid), weights: vec![0.0; modes(model)] }
    }

    /// The mean shape, in the pose of `shape`.
    ///
    /// # Errors
    /// If the model cannot encode that shape.
    pub fn start_at<R: Representation<D>>(
        &self,
        model: &Model<D, R>,
        shape: &Boundary<D>,
    ) -> Result<State<D>> {
        Ok(State { pose: model.encoder.pose(shape)?, weights: vec![0.0; modes(model)] })
    }

    /// Searches `image` from `start`, with the model that this was trained for.
    ///
    /// # Errors
    /// If the image is blank there, or the shape ends up outside it: the status `Failed`.
    pub fn segment<R: Representation<D>>(
        &self,
        model: &Model<D, R>,
        image: &Image<f32, D>,
        start: State<D>,
        options: SearchOptions,
    ) -> Result<Segmentation<D>> {
        if let Sight::Learned(networks, calibration) = &self.sight {
            return Ok(calibration.judge(networks.segment(model, image, start, options)?));
        }
        let start_scale = start.pose.scale();
        let trace: Vec<_> = Search::new(model, self.appearance(), image, start, options)?.collect();
        let Step { shape: boundary, agreement: quality, state, .. } =
            trace.last().cloned().expect("profiles have a level");
        let (mask, _) = mask_of(&boundary, image)?;
        // In pure noise about a third of the points agree by chance. A shape that ran away has swollen or shrunk.
        let kept_size = (0.5..2.0).contains(&(state.pose.scale() / start_scale));
        let status = if quality >= 0.45 && kept_size { Status::Ok } else { Status::Doubtful };
        Ok(Segmentation { boundary, uncertainty: Vec::new(), mask, quality, status, trace })
    }
}
