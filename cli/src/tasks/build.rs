use std::num::NonZeroUsize;

use shapefit::io::Dataset;
use shapefit::model::ShapeModel;
use shapefit::segment::Segmenter;
use shapefit::training::{Built, Kind, Plan, USUAL_MODES, build, build_auto};
use shapefit::{Progress, Result};

use crate::options::BuildArgs;

/// How many modes a model keeps. By default it keeps all, up to [`USUAL_MODES`].
#[derive(Clone, Copy, Default)]
pub struct Keep {
    /// This many.
    pub modes: Option<NonZeroUsize>,
    /// Or else the fewest that hold this share of the variance.
    pub variance: Option<f64>,
}

impl Keep {
    /// How many modes must be found to choose from.
    pub(crate) fn most(self) -> usize {
        match (self.modes, self.variance) {
            (None, Some(_)) => usize::MAX,
            (modes, _) => modes.map_or(0, NonZeroUsize::get).max(USUAL_MODES),
        }
    }

    /// Drops the other modes, and says so if the default left some out.
    pub(crate) fn apply<const D: usize>(self, shape: &mut ShapeModel<D>, progress: &dyn Progress) {
        let asked = self.modes.map(NonZeroUsize::get).or(self.variance.map(|share| shape.modes_for(share)));
        let modes = super::capped_modes(asked, shape.modes(), progress);
        if modes < shape.modes() {
            *shape = shape.truncate(modes);
        } else if asked.is_none()
            && modes == USUAL_MODES
            && modes < shape.feature_count().min(shape.cases() - 1)
        {
            progress.note(&format!("Kept the first {modes} modes; --modes or --variance finds more."));
        }
    }
}

/// A model to build.
#[derive(Clone, Copy, Default)]
pub struct Build {
    /// Its kind, or none for the simplest that is sound.
    pub kind: Option<Kind>,
    /// Its modes.
    pub keep: Keep,
    /// Its points, alignment and appearance.
    pub options: BuildArgs,
    /// Of the learning.
    pub seed: u64,
}

pub struct Trained<const D: usize> {
    pub built: Built<D>,
    pub segmenter: Option<Segmenter<D>>,
    /// Whether given landmarks took the place of the points that were asked for.
    pub points_overruled: bool,
}

impl Build {
    pub(crate) fn run<const D: usize>(
        &self,
        cases: &Dataset<D>,
        progress: &dyn Progress,
    ) -> Result<Trained<D>> {
        let appearance = self.options.appearance(&[cases], self.seed, progress)?;
        let plan = Plan { modes: self.keep.most(), ..Plan::new(cases, &self.options.options(), progress)? };
        let mut built = match self.kind {
            Some(kind) => build(cases, kind, &plan, progress),
            None => build_auto(cases, &plan, progress),
        }?;
        let points_overruled = self.options.points_overruled(built.model.shape.mean().points.len(), progress);
        built.model.selection = cases.selection();
        self.keep.apply(&mut built.model.shape, progress);
        let segmenter =
            appearance.map(|options| Segmenter::train(&built, cases, options, progress)).transpose()?;
        Ok(Trained { built, segmenter, points_overruled })
    }
}
