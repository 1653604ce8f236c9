//! From an image to a segmentation.

mod calibration;
mod contacts;
mod detection;
mod detector;
mod evidence;
mod learning;
mod memory;
mod mix;
mod networks;
mod outcome;
mod placement;
mod refinement;
mod row;
mod symmetry;
mod training_set;
mod trials;
mod untangle;
mod voxels;

use std::sync::Arc;

pub(crate) use self::calibration::Calibration;
pub(crate) use self::contacts::Contacts;
use self::detection::Detection;
pub(crate) use self::detector::{Detector, OUTPUTS as DETECTOR_OUTPUTS};
pub(crate) use self::evidence::FailureWeights;
pub(crate) use self::mix::ChannelMix;
use self::mix::Mixed;
pub(crate) use self::networks::{LastStep, Networks};
use self::outcome::Extent;
pub use self::outcome::{Doubt, PartOutcome, Reason, Segmentation, Status};
pub(crate) use self::placement::Placement;
pub(crate) use self::row::Row;
use self::untangle::untangle;
pub(crate) use self::voxels::{Classifier, FixedScale};
use crate::align::{Registration, RotationPrior};
use crate::appearance::{AppearanceOptions, Profiles, require_boundary};
use crate::geometry::{Boundary, Moments, Neighbours, centroid};
use crate::image::{Grid, Image, count, rasterise_parts};
use crate::model::State;
use crate::parameters::parameters;
use crate::search::{Appearance, Search, SearchOptions, agreement};
use crate::training::{Built, Cases, Model, Representation, for_each_image};
use crate::{Error, Progress, Result};

const OUTSIDE: &str = "the search ended outside the image";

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
    pub(crate) mix: ChannelMix,
}

#[derive(Clone)]
pub(crate) enum AnyAppearance<const D: usize> {
    Profiles(Profiles),
    Learned(Box<Networks<D>>, Calibration),
    /// The user's own.
    Custom(Arc<dyn Appearance<D> + Send>),
}

/// The number of modes that a search fits. Added modes come last, and were asked for, so with them it is all.
fn modes<const D: usize, R>(model: &Model<D, R>) -> usize {
    match model.shape.added_modes() {
        0 => model.shape.modes().min(SegmenterParameters::default().most_modes),
        _ => model.shape.modes(),
    }
}

/// The voxels of a result.
fn mask_of<const D: usize>(boundary: &Boundary<D>, image: &Image<f32, D>) -> Result<Image<u8, D>> {
    Some(rasterise_parts(boundary, &image.grid))
        .filter(|mask| count(mask) > 0)
        .ok_or_else(|| Error::invalid(OUTSIDE))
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
        require_boundary(built.model.shape.mean())?;
        let mix = ChannelMix::learn(cases)?;
        let cases = &Mixed { all: cases, mix: &mix };
        let (appearance, placed) = match options.into() {
            AppearanceOptions::Profile(options) => {
                let (profiles, grids) = Profiles::train_with_grids(built, cases, options, progress)?;
                (AnyAppearance::Profiles(profiles), grids.into_iter().enumerate().collect())
            }
            AppearanceOptions::Learned(options) => {
                learning::train(built, cases, mix.count(), &options, progress)?
            }
        };
        Ok(Self { mix, ..Self::placed(built, appearance, placed) })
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
        let mean = built.model.shape.mean();
        let placement = Placement::learn(&poses, &grids, &centroid(&mean.points), &Moments::of(mean));
        Self { appearance, placement, mix: ChannelMix::default() }
    }

    /// How many channels it has learned from, and their names if the files gave any.
    pub fn channels(&self) -> (usize, &[String]) {
        (self.mix.count(), &self.mix.names)
    }

    /// The grey image that the search follows: a mix of the `channels` in which the boundary stands out.
    ///
    /// # Errors
    /// If they are not as many as in training, or lie on different grids.
    pub fn grey(&self, channels: &[Image<f32, D>]) -> Result<Image<f32, D>> {
        Ok(self.mix.grey(&self.mix.accept(channels)?)?.into_owned())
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
        self.detect(model, image).start
    }

    fn detect<R: Representation<D>>(&self, model: &Model<D, R>, image: &Image<f32, D>) -> Detection<D> {
        let mut start = self.usual_start(model, image);
        if let AnyAppearance::Learned(networks, _) = &self.appearance {
            let found = networks.find(model, image, &self.placement.prior(&image.grid, &networks.moments));
            return found.unwrap_or(Detection { start, rival: None });
        }
        if let Some(motion) = self.appearance().locate(image, &model.shape.mean().transformed(&start.pose)) {
            start.pose = start.pose.then(&motion);
        }
        Detection { start, rival: None }
    }

    /// The mean shape, in the mean pose that the training shapes had against their images.
    pub fn usual_start<R>(&self, model: &Model<D, R>, image: &Image<f32, D>) -> State<D> {
        State { pose: self.placement.within(&image.grid), weights: vec![0.0; modes(model)] }
    }

    /// The mean shape, in the pose of `shape`. That may lack some parts, if the model allows absent ones.
    ///
    /// # Errors
    /// If the model cannot encode that shape.
    pub fn start_at<R: Representation<D>>(
        &self,
        model: &Model<D, R>,
        shape: &Boundary<D>,
    ) -> Result<State<D>> {
        let (mean, labels) = (model.shape.mean(), shape.part_labels());
        let lacking = Vec::from_iter(mean.part_labels().into_iter().filter(|label| !labels.contains(label)));
        let pose = if model.selection.allows_absent && !lacking.is_empty() && !labels.is_empty() {
            let shared = mean.without_parts(&lacking);
            Registration::new(&shared, model.encoder.alignment(), RotationPrior::Slight).posed(shape)?.0
        } else {
            model.encoder.pose(shape)?
        };
        Ok(State { pose, weights: vec![0.0; modes(model)] })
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
        self.segment_channels(model, std::slice::from_ref(image), Some(start), options)
    }

    /// The same for an image of any number of `channels`, which lie on one grid. With no `start` it looks for the object,
    /// and doubts the result if a second one is as likely.
    ///
    /// # Errors
    /// As for [`segment`](Self::segment), and if the channels are not as many as in training.
    pub fn segment_channels<R: Representation<D>>(
        &self,
        model: &Model<D, R>,
        channels: &[Image<f32, D>],
        start: Option<State<D>>,
        options: SearchOptions,
    ) -> Result<Segmentation<D>> {
        let channels = &*self.mix.accept(channels)?;
        let image = &*self.mix.grey(channels)?;
        let is_detected = start.is_none();
        let Detection { start, rival } =
            start.map_or_else(|| self.detect(model, image), |start| Detection { start, rival: None });
        let AnyAppearance::Learned(networks, calibration) = &self.appearance else {
            return self.follow(model, image, start, options);
        };
        let from = |start: State<D>| -> Result<_> {
            let found = networks.segment(model, image, channels, start, options)?;
            let allows_absent = model.selection.allows_absent;
            let missing = found.parts.iter().filter(|own| own.is_missing && allows_absent).count();
            let score =
                networks.weights.score(&found.signs) - evidence::allowance(missing, found.parts.len());
            Ok((calibration.assess(found, score, allows_absent), score))
        };
        let is_lost =
            |result: &Segmentation<D>| result.doubts.iter().any(|own| own.reason == Reason::UnlikeObject);
        let (mut result, score) = from(start.clone())?;
        if is_detected
            && is_lost(&result)
            && matches!(networks.last_step, LastStep::Voxels(_))
            && let Some(Ok((again, _))) = networks.turned(model, image, &start, score).map(from)
        {
            result = again;
        }
        if let Some(place) = rival.filter(|_| !is_lost(&result)) {
            result.doubt(None, Reason::SecondObject(place.iter().copied().collect()));
        }
        Ok(result)
    }

    /// The search with profiles, or with an appearance of the user's own.
    fn follow<R: Representation<D>>(
        &self,
        model: &Model<D, R>,
        image: &Image<f32, D>,
        start: State<D>,
        options: SearchOptions,
    ) -> Result<Segmentation<D>> {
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
        let (mask, own_quality) = (mask_of(&boundary, image)?, appearance.quality(image, &boundary));
        let (quality, shapes) = (own_quality.unwrap_or(last.agreement), boundary.parts());
        let observations =
            if shapes.len() > 1 && own_quality.is_none() { view.observe(&last.shape) } else { Vec::new() };
        let part = |shape: &Boundary<D>| {
            let (label, extent) = (shape.label(0), Extent::of(shape, &image.grid));
            let own = observations.iter().filter(|own| boundary.label(own.vertices[0] as usize) == label);
            let quality = if observations.is_empty() {
                quality
            } else {
                agreement(own, &last.shape.points, view.resolution())
            };
            PartOutcome {
                label,
                status: Status::Ok,
                quality,
                size: extent.is_measured().then_some(extent.size),
            }
        };
        let (parts, scale) = (Vec::from_iter(shapes.iter().map(part)), last.state.pose.scale() / start_scale);
        let (uncertainty, doubts, status) = (Vec::new(), Vec::new(), Status::Ok);
        let mut result = Segmentation {
            boundary,
            uncertainty,
            mask,
            quality,
            status,
            parts: parts.clone(),
            doubts,
            trace,
        };
        let SegmenterParameters { least_quality, scales: [least, most], .. } = Default::default();
        for (at, own) in parts.iter().enumerate() {
            if own.size.is_none() || own.quality < least_quality {
                result
                    .doubt(Some(at), if own.size.is_none() { Reason::OutsideImage } else { Reason::Unclear });
            }
        }
        if !(least..most).contains(&scale) {
            result.doubt(None, Reason::UnusualSize { is_larger: scale > 1.0 });
        }
        if !is_sound {
            result.doubt(None, Reason::Tangled);
        }
        Ok(result)
    }
}
