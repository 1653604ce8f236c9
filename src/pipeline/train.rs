//! The options of a build, and the training of a model and its segmenter on cases that have been read.

use std::path::PathBuf;

use serde::Deserialize;

use super::Review;
use super::model::capped_modes;
use super::region::share_region;
use super::screening::{must_reflect, one_kind, screen};
use crate::align::DomainFrom;
use crate::appearance::{AppearanceOptions, LearnedOptions, ProfileOptions};
use crate::dataset::{Dataset, ReadOptions, Reflect};
use crate::geometry::Alignment;
use crate::model::ShapeModel;
use crate::segment::Segmenter;
use crate::training::{
    AUGMENTED_MODES, Built, Cases, Correspondence, Kind, Options, Plan, USUAL_MODES, build, build_auto,
};
use crate::{Error, Finding, Progress, Result, Setting, Silent, message};

/// How many modes a model keeps.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Modes {
    /// All, up to [`USUAL_MODES`].
    #[default]
    Usual,
    /// This many.
    Count(usize),
    /// The fewest that hold this share of the variance.
    Variance(f64),
}

impl Modes {
    /// How many modes must be found to choose from.
    pub(super) fn needed(self) -> Result<usize> {
        match self {
            Self::Usual => Ok(USUAL_MODES),
            Self::Count(0) => Err(Error::Invalid(message!(Setting::Modes, " must be at least 1"))),
            Self::Count(count) => Ok(count.max(USUAL_MODES)),
            Self::Variance(share) if 0.0 < share && share <= 1.0 => Ok(usize::MAX),
            Self::Variance(_) => {
                Err(Error::Invalid(message!(Setting::Variance, " must be above 0 and up to 1")))
            }
        }
    }

    /// Drops the other modes, and says so if the default left some out.
    pub(super) fn apply<const D: usize>(self, shape: &mut ShapeModel<D>, progress: &dyn Progress) {
        let asked = match self {
            Self::Usual => None,
            Self::Count(count) => Some(count),
            Self::Variance(share) => Some(shape.modes_for(share)),
        };
        let modes = capped_modes(asked, shape.modes(), progress);
        if modes < shape.modes() {
            *shape = shape.truncate(modes);
        } else if asked.is_none()
            && modes == USUAL_MODES
            && modes < shape.feature_count().min(shape.cases() - 1)
        {
            progress.remark(message!(
                "Kept the first {modes} modes; ",
                Setting::Modes,
                " or ",
                Setting::Variance,
                " finds more."
            ));
        }
    }
}

/// What to learn from the images.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AppearanceKind {
    /// Small networks that find the object, outline it and judge the result.
    Learned,
    /// Grey-level profiles across the boundary: quick to learn, less exact, and in need of a start.
    Profile,
    /// Nothing: no image is read.
    None,
}

/// How to build a model.
#[derive(Clone, Debug, Default)]
pub struct BuildOptions<'a> {
    /// The kind of model. With none, it is chosen from the shapes.
    pub kind: Option<Kind>,
    /// How many modes to keep.
    pub modes: Modes,
    /// Whether to [add smooth modes](Built::augment) after those. A count in `modes` is then also the fewest in all.
    pub augment: bool,
    /// The number of points; by default, as the shapes' detail calls for. Given landmarks keep their own.
    pub points: Option<usize>,
    /// What counts as position rather than shape.
    pub alignment: Alignment,
    /// Whether a PDM uses the shapes' own points, or finds its own by registration.
    pub correspondence: Correspondence,
    /// What to learn from the images. By default it is the learned appearance, if every case has an image.
    pub appearance: Option<AppearanceKind>,
    /// A folder for every case on the model's points: as shapes, as ShapeWorks particles, and as scores.
    pub export: Option<PathBuf>,
    /// Of the learning.
    pub seed: u64,
    /// How to read the shapes.
    pub read: ReadOptions,
    /// Hears how the work is going.
    pub progress: &'a dyn Progress,
}

impl BuildOptions<'_> {
    /// Those of them that are about the shapes.
    pub fn shape_options(&self) -> Options {
        Options { points: self.points, alignment: self.alignment, correspondence: self.correspondence }
    }

    /// What to learn from the images of these data sets, if anything.
    ///
    /// # Errors
    /// If an appearance was asked for and cannot be learned, or any image cannot be used. Each of those is named.
    pub fn appearance_for<const D: usize>(&self, sets: &[&Dataset<D>]) -> Result<Option<AppearanceOptions>> {
        let options = match self.appearance {
            Some(AppearanceKind::None) => return Ok(None),
            Some(AppearanceKind::Profile) if self.read.allow_absent => {
                return Err(Error::Invalid(message!(
                    "profiles cannot tell that a part is absent, so ",
                    Setting::AllowAbsent,
                    " needs ",
                    Setting::Appearance.to("learned")
                )));
            }
            Some(AppearanceKind::Profile) => ProfileOptions::default().into(),
            Some(AppearanceKind::Learned) | None => {
                LearnedOptions { seed: self.seed, ..LearnedOptions::default() }.into()
            }
        };
        let lack = match sets.iter().all(|set| set.has_images()) {
            true => match &*sets[0].shape(0)? {
                shape if shape.is_bare() => {
                    Some("shapes with a closed boundary, and these are bare landmarks")
                }
                shape => shape.is_open().then_some("shapes with a closed boundary, and these are open"),
            },
            false => Some("an image for every case"),
        };
        match (lack, self.appearance) {
            (Some(lack), Some(_)) => Err(Error::Invalid(message!(Setting::Appearance, " needs {lack}"))),
            (Some(_), None) => Ok(None),
            (None, _) => Error::gather(sets.iter().map(|set| set.check_images()))
                .map(|_| Some(options))
                .inspect_err(|_| {
                    self.progress.remark(message!(
                        "With ",
                        Setting::Appearance.to("none"),
                        ", no image is needed."
                    ));
                }),
        }
    }

    /// Whether given landmarks took the place of the number of points that was asked for. If so, it is noted.
    pub fn points_overruled(&self, points: usize) -> bool {
        let Some(asked) = self.points.filter(|&asked| asked != points) else { return false };
        self.progress.remark(message!(
            Setting::Points.to(asked),
            " is overruled by the {points} given landmarks; see ",
            Setting::Correspondence.to("find"),
            "."
        ));
        true
    }
}

/// A model in its own dimension, with what its cases became.
#[derive(Clone)]
pub struct Trained<const D: usize> {
    /// The model, and the encoding of each case.
    pub built: Built<D>,
    /// What was learned from the images.
    pub segmenter: Option<Segmenter<D>>,
    /// What the checks of the model found.
    pub review: Review,
}

/// The step of [`Model::build`](super::Model::build) that follows reading, for a caller that keeps the cases. Those of
/// the rarer hand are left reflected, if the options say so.
///
/// # Errors
/// If the options do not fit the cases, any case is unusable, they are of two kinds or two hands, or the model does not
/// follow them.
#[inline(never)]
pub fn train<const D: usize>(cases: &mut Dataset<D>, options: &BuildOptions) -> Result<Trained<D>> {
    let BuildOptions { correspondence, read: ReadOptions { reflect, pool, .. }, progress, .. } = *options;
    let modes = options.modes.needed()?;
    let appearance = options.appearance_for(&[cases])?;
    // Otherwise the cases are screened afterwards, when the model tells which few to look at.
    let is_screened = reflect == Some(Reflect::Auto);
    if is_screened {
        screen(&mut [cases], options)?;
    } else {
        share_region(&mut [cases], options)?;
    }
    let cases = &*cases;
    let plan = Plan { modes, ..Plan::new(cases, &options.shape_options(), progress)? };
    let in_all = match options.modes {
        Modes::Count(count) if options.augment => Some(count),
        _ => None,
    };
    let attempt = |plan: &Plan| {
        let mut built = match options.kind {
            Some(kind) => build(cases, kind, plan, progress),
            None => build_auto(cases, plan, progress),
        }?;
        (built.model.selection.reflect, built.model.selection.pool) = (reflect, pool);
        let points_overruled = options.points_overruled(built.model.shape.mean().points.len());
        // Added modes will make up a count that the cases fall short of.
        options.modes.apply(&mut built.model.shape, if in_all.is_some() { &Silent } else { progress });

        let quality = built.quality(cases, progress)?;
        let mut other_hand = Vec::new();
        if !is_screened {
            let oddness = Vec::from_iter(quality.iter().map(|case| case.oddness));
            other_hand = one_kind(cases, correspondence, Some(&oddness), pool, progress)?;
            must_reflect(cases, &other_hand, reflect, progress)?;
        }
        let review = Review::new(&built.model, cases, quality, &other_hand, progress)?;
        Ok((built, Review { points_overruled, ..review }))
    };
    let may_retry = plan.domain == DomainFrom::Average && plan.given.is_none() && options.points.is_none();
    let (mut built, review) = match attempt(&plan) {
        Err(Error::Refused { note, .. }) if may_retry && note.finding == Finding::NotFollowed => {
            progress.remark(
                "The average of the shapes does not follow them, so a typical case is tried instead.",
            );
            attempt(&plan.with_typical_case(cases)?)
        }
        outcome => outcome,
    }?;
    if options.augment {
        built.augment(cases, in_all.unwrap_or(AUGMENTED_MODES), progress)?;
    }
    let segmenter =
        appearance.map(|options| Segmenter::train(&built, cases, options, progress)).transpose()?;
    Ok(Trained { built, segmenter, review })
}
