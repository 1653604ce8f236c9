//! From an image to a segmentation.

mod calibration;
mod contacts;
mod detector;
mod evidence;
mod learning;
mod memory;
mod networks;
mod placement;
mod refinement;
mod training_set;
mod untangle;

use std::sync::Arc;

use rand::SeedableRng;
use serde::Serialize;

pub(crate) use self::calibration::Calibration;
pub use self::calibration::Trial;
use self::contacts::Contacts;
pub(crate) use self::detector::{Detector, OUTPUTS as DETECTOR_OUTPUTS};
pub use self::evidence::{FailureSigns, FailureWeights};
pub(crate) use self::networks::Networks;
pub(crate) use self::placement::Placement;
use self::untangle::untangle;
use crate::appearance::{AppearanceOptions, Profiles, require_boundary};
use crate::geometry::{Boundary, Neighbours, centroid};
use crate::image::{Grid, Image, count, rasterise_parts};
use crate::model::State;
use crate::network::Random;
use crate::parameters::parameters;
use crate::search::{Appearance, Search, SearchOptions, Step};
use crate::training::{Built, Cases, Model, Representation, for_each_image};
use crate::{Error, Progress, Result};

parameters! {
    struct SegmenterParameters {
        /// More modes than this follow only noise, and slow the search.
        most_modes: usize = 60,
        /// Without a calibration, a lower quality is doubtful. In pure noise about a third of the points
        /// agree by chance.
        least_quality: f64 = 0.45,
        /// So is a result whose scale against the start's is outside this range, as that of a shape which ran
        /// away is.
        scales: [f64; 2] = [0.5, 2.0],
    }
}

/// What a model needs beside its shapes to segment images: how they look, and where they lie.
#[derive(Clone)]
pub struct Segmenter<const D: usize> {
    pub(crate) appearance: AnyAppearance<D>,
    pub(crate) placement: Placement<D>,
}

#[derive(Clone)]
pub(crate) enum AnyAppearance<const D: usize> {
    Profiles(Profiles),
    Learned(Box<Networks<D>>, Calibration),
    /// The user's own.
    Custom(Arc<dyn Appearance<D> + Send>),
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
    /// For each vertex, the standard deviation of its distance from the true boundary. Only the learned appearance
    /// gives any.
    pub uncertainty: Vec<f64>,
    /// Its voxels on the image's own grid: 1, or for the parts 1, 2... in the order of their labels.
    pub mask: Image<u8, D>,
    /// The predicted Dice. With profiles, the share of the points whose best match lies within a sample. With
    /// an appearance of your own, its [`quality`](Appearance::quality).
    pub quality: f64,
    /// `Ok` or `Doubtful`.
    pub status: Status,
    /// Each iteration inside the model's span. Refinement goes on from the last.
    pub trace: Vec<Step<D>>,
}

/// The number of modes that a search fits. Added modes come last, and were asked for, so with them it is all.
fn modes<const D: usize, R>(model: &Model<D, R>) -> usize {
    match model.shape.added_modes() {
        0 => model.shape.modes().min(SegmenterParameters::default().most_modes),
        _ => model.shape.modes(),
    }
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
        let (appearance, placed) = match options.into() {
            AppearanceOptions::Profile(options) => {
                let (profiles, grids) = Profiles::train_with_grids(built, cases, options, progress)?;
                (AnyAppearance::Profiles(profiles), grids.into_iter().enumerate().collect())
            }
            AppearanceOptions::Learned(options) => learning::train(built, cases, &options, progress)?,
        };
        Ok(Self::placed(built, appearance, placed))
    }

    /// A segmenter that follows an `appearance` of your own through every stage: start, search, refinement, mask
    /// and quality. From the cases' images it learns only where the object usually lies. It cannot be saved.
    ///
    /// ```
    /// use shapefit::align::Observation;
    /// use shapefit::geometry::{Boundary, Vector};
    /// use shapefit::image::{Grid, Image, contour_implicit, dice, rasterise};
    /// use shapefit::search::{Appearance, SearchOptions, View};
    /// use shapefit::segment::{Segmenter, Status};
    /// use shapefit::training::{Cases, Options, Plan, build_auto};
    /// use shapefit::{Result, Silent};
    /// # use std::borrow::Cow;
    ///
    /// /// The object is bright, on a dark ground.
    /// struct Bright;
    /// struct BrightView<'a>(&'a Image<f32, 2>);
    ///
    /// impl Appearance<2> for Bright {
    ///     fn look<'a>(&'a self, image: &'a Image<f32, 2>, _: &Boundary<2>) -> Result<Vec<Box<dyn View<2> + 'a>>> {
    ///         Ok(vec![Box::new(BrightView(image))])
    ///     }
    /// }
    ///
    /// impl View<2> for BrightView<'_> {
    ///     fn resolution(&self) -> f64 {
    ///         1.0
    ///     }
    ///
    ///     fn observe(&self, shape: &Boundary<2>) -> Vec<Observation<2>> {
    ///         let to_index = self.0.grid.to_world.inverse();
    ///         let grey = |point: Vector<2>| {
    ///             let index = to_index.apply(&point).map(|at| at.round() as usize);
    ///             f64::from(self.0.values[index.x + index.y * self.0.grid.size[0]])
    ///         };
    ///         let observe = |(vertex, normal): (usize, Vector<2>)| {
    ///             // Along a stretch of the normal, the bright length tells where the edge is.
    ///             let point = shape.points[vertex];
    ///             let bright: f64 = (-4..4).map(|k| grey(point + normal * (f64::from(k) + 0.5))).sum();
    ///             Observation::of_vertex(vertex, point + normal * (bright - 4.0), Some(normal), 1.0)
    ///         };
    ///         shape.normals().into_iter().enumerate().map(observe).collect()
    ///     }
    /// }
    ///
    /// let bounds = [Vector::<2>::repeat(-40.0), Vector::repeat(40.0)];
    /// let ellipse = |width: f64| contour_implicit(|p: &Vector<2>| (p.x / width).hypot(p.y / 15.0) - 1.0, bounds, 1.0);
    /// let mask = |shape: &Boundary<2>| rasterise(shape, &Grid::around(bounds, 1.0, 0));
    /// let scan = |shape: &Boundary<2>| mask(shape).map(|&inside| f32::from(inside));
    /// # struct Scans(Vec<(Boundary<2>, Image<f32, 2>)>);
    /// # impl Cases<2> for Scans {
    /// #     fn count(&self) -> usize { self.0.len() }
    /// #     fn id(&self, index: usize) -> &str { ["a", "b", "c", "d"][index] }
    /// #     fn shape(&self, index: usize) -> Result<Cow<'_, Boundary<2>>> { Ok(Cow::Borrowed(&self.0[index].0)) }
    /// #     fn image(&self, index: usize) -> Result<Cow<'_, Image<f32, 2>>> { Ok(Cow::Borrowed(&self.0[index].1)) }
    /// # }
    /// let cases = Scans([20.0, 22.0, 26.0, 28.0].map(|width| (ellipse(width), scan(&ellipse(width)))).into());
    /// let built = build_auto(&cases, &Plan::new(&cases, &Options::default(), &Silent)?, &Silent)?;
    ///
    /// let segmenter = Segmenter::with_appearance(&built, &cases, Bright, &Silent)?;
    /// let image = scan(&ellipse(27.0));
    /// let start = segmenter.start(&built.model, &image);
    /// let found = segmenter.segment(&built.model, &image, start, SearchOptions::default())?;
    /// assert!(found.status == Status::Ok && dice(&found.mask, &mask(&ellipse(27.0))) > 0.97);
    /// # Ok::<(), shapefit::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the model is of bare landmarks, or an image is missing or unreadable.
    pub fn with_appearance<R: Representation<D>>(
        built: &Built<D, R>,
        cases: &dyn Cases<D>,
        appearance: impl Appearance<D> + Send + 'static,
        progress: &dyn Progress,
    ) -> Result<Self> {
        require_boundary(built.model.shape.mean())?;
        let grids =
            for_each_image(cases, "Reading the images", progress, |case, image| Ok((case, image.grid)))?;
        Ok(Self::placed(built, AnyAppearance::Custom(Arc::new(appearance)), grids))
    }

    /// Learns where the object lies, from some of the cases and their images' grids.
    fn placed<R>(built: &Built<D, R>, appearance: AnyAppearance<D>, grids: Vec<(usize, Grid<D>)>) -> Self {
        let (poses, grids): (Vec<_>, Vec<_>) =
            grids.into_iter().map(|(case, grid)| (built.encodings[case].pose, grid)).unzip();
        Self {
            appearance,
            placement: Placement::learn(&poses, &grids, &centroid(&built.model.shape.mean().points)),
        }
    }

    /// What a [`Search`] of your own can follow.
    pub fn appearance(&self) -> &dyn Appearance<D> {
        match &self.appearance {
            AnyAppearance::Profiles(profiles) => profiles,
            AnyAppearance::Learned(networks, _) => &networks.learned,
            AnyAppearance::Custom(appearance) => &**appearance,
        }
    }

    /// Its profiles, if they are its appearance.
    pub fn profiles(&self) -> Option<&Profiles> {
        if let AnyAppearance::Profiles(profiles) = &self.appearance { Some(profiles) } else { None }
    }

    /// Whether it has the learned appearance.
    pub fn is_learned(&self) -> bool {
        matches!(self.appearance, AnyAppearance::Learned(..))
    }

    /// Where a search should begin. The learned appearance looks for the object all over the image, and
    /// one of your own may [`locate`](Appearance::locate) it. Otherwise it is the [usual start](Self::usual_start).
    pub fn start<R: Representation<D>>(&self, model: &Model<D, R>, image: &Image<f32, D>) -> State<D> {
        let usual = self.usual_start(model, image);
        let found = match &self.appearance {
            AnyAppearance::Learned(networks, _) => networks.find(model, image),
            AnyAppearance::Profiles(_) => None,
            AnyAppearance::Custom(appearance) => {
                let motion = appearance.locate(image, &model.shape.mean().transformed(&usual.pose));
                motion.map(|motion| State { pose: usual.pose.then(&motion), ..usual.clone() })
            }
        };
        found.unwrap_or(usual)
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
        if let AnyAppearance::Learned(networks, calibration) = &self.appearance {
            return Ok(calibration.assess(networks.segment(model, image, start, options)?));
        }
        let (appearance, start_scale) = (self.appearance(), start.pose.scale());
        let mut search = Search::new(model, appearance, image, start, options)?;
        let trace: Vec<_> = search.by_ref().collect();
        let (Some(last), Some(view)) = (trace.last(), search.finest_view()) else {
            return Err(Error::invalid("the appearance gives no view of the image"));
        };
        let (mut boundary, mut is_sound) = (last.shape.clone(), true);
        if let Some(refinement) = appearance.refinement() {
            let mean = model.shape.mean();
            let neighbours = Neighbours::new(mean);
            refinement.follow(view, &mut boundary, &neighbours);
            Contacts::new(&mean.transformed(&last.state.pose), view.resolution()).close(&mut boundary);
            is_sound = untangle(&mut boundary, mean, &neighbours);
        }
        let (mask, _) = mask_of(&boundary, image)?;
        let quality = appearance.quality(image, &boundary).unwrap_or(last.agreement);
        let SegmenterParameters { least_quality, scales: [least, most], .. } = Default::default();
        let kept_size = (least..most).contains(&(last.state.pose.scale() / start_scale));
        let status =
            if is_sound && kept_size && quality >= least_quality { Status::Ok } else { Status::Doubtful };
        Ok(Segmentation { boundary, uncertainty: Vec::new(), mask, quality, status, trace })
    }

    /// Searches an image from the pose of its `true_shape`, and from so many starts that are `displaced` at
    /// random. The results are what [`FailureWeights::fit`] learns from.
    ///
    /// # Errors
    /// Unless it has the learned appearance, and the model can encode that shape.
    pub fn trials<R: Representation<D>>(
        &self,
        model: &Model<D, R>,
        image: &Image<f32, D>,
        true_shape: &Boundary<D>,
        displaced: usize,
        seed: u64,
    ) -> Result<Vec<Trial>> {
        let AnyAppearance::Learned(networks, _) = &self.appearance else {
            return Err(Error::invalid("only the learned appearance has a failure score"));
        };
        let (start, rng) = (self.start_at(model, true_shape)?, &mut Random::seed_from_u64(seed));
        Ok(calibration::trials(networks, model, (image, true_shape), &start, displaced, rng))
    }
}
