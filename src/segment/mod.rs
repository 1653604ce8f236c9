//! From an image to a segmentation.

mod placement;

use serde::Serialize;

pub(crate) use self::placement::Placement;

use crate::appearance::{ProfileOptions, Profiles};
use crate::geometry::{Boundary, centroid};
use crate::image::{Image, rasterise_part};
use crate::model::State;
use crate::search::{Search, SearchOptions, Step};
use crate::training::{Built, Cases, Model, Representation};
use crate::{Error, Progress, Result};

/// What a model needs beside its shapes to segment images: how they look, and where they lie.
#[derive(Clone)]
pub struct Segmenter<const D: usize> {
    /// The appearance.
    pub profiles: Profiles,
    pub(crate) placement: Placement<D>,
}

/// How a segmentation went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// Most of the boundary lies where the appearance expects it.
    Ok,
    /// Much of it does not, or it has halved or doubled in width.
    Doubtful,
    /// There is no result.
    Failed,
}

/// The result of a search.
#[derive(Clone, Debug, PartialEq)]
pub struct Segmentation<const D: usize> {
    /// The shape, in the image's world.
    pub boundary: Boundary<D>,
    /// Its voxels on the image's own grid: 1, or for the parts 1, 2... in the order of their labels.
    pub mask: Image<u8, D>,
    /// The share of its points whose best match lies within a sample of it.
    pub quality: f64,
    /// `Ok` or `Doubtful`.
    pub status: Status,
    /// Each iteration.
    pub trace: Vec<Step<D>>,
}

/// More modes than this follow only noise, and slow the search.
fn modes<const D: usize, R>(model: &Model<D, R>) -> usize {
    model.shape.modes().min(60)
}

impl<const D: usize> Segmenter<D> {
    /// Learns from the images of the cases that a model was built from.
    ///
    /// # Errors
    /// As for [`Profiles::train`].
    pub fn train<R: Representation<D>>(
        built: &Built<D, R>,
        cases: &dyn Cases<D>,
        options: ProfileOptions,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let (profiles, grids) = Profiles::train_with_grids(built, cases, options, progress)?;
        let poses: Vec<_> = built.encodings.iter().map(|encoding| encoding.pose).collect();
        Ok(Self {
            profiles,
            placement: Placement::learn(&poses, &grids, &centroid(&built.model.shape.mean().points)),
        })
    }

    /// The mean shape, in the mean pose that the training shapes had against their images.
    pub fn start<R>(&self, model: &Model<D, R>, image: &Image<f32, D>) -> State<D> {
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
        Ok(State { pose: model.encode(shape)?.pose, weights: vec![0.0; modes(model)] })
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
        let start_scale = start.pose.scale();
        let trace: Vec<_> = Search::new(model, &self.profiles, image, start, options)?.collect();
        let Step { shape: boundary, agreement: quality, state, .. } =
            trace.last().cloned().expect("profiles have a level");
        let labels = boundary.part_labels();
        let mut mask = rasterise_part(&boundary, labels.first().copied(), &image.grid);
        for (&label, number) in labels.iter().skip(1).zip(2..=u8::MAX) {
            let part = rasterise_part(&boundary, Some(label), &image.grid).values;
            mask.values
                .iter_mut()
                .zip(part)
                .filter(|(_, inside)| *inside != 0)
                .for_each(|(value, _)| *value = number);
        }
        if mask.values.iter().all(|&value| value == 0) {
            return Err(Error::invalid("the search ended outside the image"));
        }
        // In pure noise about a third of the points agree by chance. A shape that ran away has swollen or shrunk.
        let kept_size = (0.5..2.0).contains(&(state.pose.scale() / start_scale));
        let status = if quality >= 0.45 && kept_size { Status::Ok } else { Status::Doubtful };
        Ok(Segmentation { boundary, mask, quality, status, trace })
    }
}
