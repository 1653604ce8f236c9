//! The experiments behind `reports/`. To add one, add a row to [`EXPERIMENTS`].

use std::path::Path;

use shapefit::appearance::ProfileOptions;
use shapefit::dataset::{Data, ReadOptions, read_data};
use shapefit::training::{Cases, Correspondence, Options};
use shapefit::{Error, Progress, Result};

use super::sets::{HIPPOCAMPUS, MANDIBLE, MOUSE_VERTEBRA, RealSet, VENTRICLE, VERTEBRA};
use crate::compare::{Settings, compare};
use crate::design::Split;
use crate::folds::FoldCount;
use crate::searching::Starts;
use crate::summary::Summary;
use crate::synth::{Contours, Deformation, Subdivision};

pub(super) struct Experiment {
    pub folder: &'static str,
    pub title: &'static str,
    pub source: Source,
}

pub(super) enum Source {
    /// The paper's experiment on one kind of contour.
    Contours(Subdivision, Deformation),
    /// A manifest of a real set, at this many points or the default, and perhaps with searches.
    Real {
        set: &'static RealSet,
        manifest: &'static str,
        unseen: Unseen,
        points: Option<usize>,
        segment: Option<Starts>,
    },
}

pub(super) enum Unseen {
    Folds(FoldCount),
    Manifest(&'static str),
}

pub(super) const EXPERIMENTS: &[Experiment] = &[
    Experiment {
        folder: "contours-four-point",
        title: "Contours, four-point subdivision",
        source: Source::Contours(Subdivision::FourPoint, Deformation::Free),
    },
    Experiment {
        folder: "contours-midpoint",
        title: "Contours, midpoint subdivision",
        source: Source::Contours(Subdivision::Midpoint, Deformation::Free),
    },
    Experiment {
        folder: "contours-radial",
        title: "Contours, radial deformation",
        source: Source::Contours(Subdivision::FourPoint, Deformation::Radial),
    },
    Experiment {
        folder: "mouse-vertebra",
        title: "Mouse vertebrae, leave-one-out",
        source: Source::Real {
            set: &MOUSE_VERTEBRA,
            manifest: "all.csv",
            unseen: Unseen::Folds(FoldCount::LeaveOneOut),
            points: None,
            segment: None,
        },
    },
    Experiment {
        folder: "ventricle",
        title: "Left ventricles, leave-one-out",
        source: Source::Real {
            set: &VENTRICLE,
            manifest: "all.csv",
            unseen: Unseen::Folds(FoldCount::LeaveOneOut),
            points: None,
            segment: Some(Starts::Offset(5.0)),
        },
    },
    Experiment {
        folder: "hippocampus",
        title: "Hippocampi, cross-validated",
        source: Source::Real {
            set: &HIPPOCAMPUS,
            manifest: "all.csv",
            unseen: Unseen::Folds(FoldCount::Auto),
            points: None,
            segment: None,
        },
    },
    Experiment {
        folder: "hippocampus-test",
        title: "Hippocampi, training set to test set",
        source: Source::Real {
            set: &HIPPOCAMPUS,
            manifest: "train.csv",
            unseen: Unseen::Manifest("test.csv"),
            points: Some(1000),
            segment: Some(Starts::MeanPose),
        },
    },
    Experiment {
        folder: "mandible-test",
        title: "Mandibles, training set to test set",
        source: Source::Real {
            set: &MANDIBLE,
            manifest: "train.csv",
            unseen: Unseen::Manifest("test.csv"),
            points: None,
            segment: Some(Starts::MeanPose),
        },
    },
    Experiment {
        folder: "vertebra",
        title: "Lumbar vertebrae, leave-one-out",
        source: Source::Real {
            set: &VERTEBRA,
            manifest: "all.csv",
            unseen: Unseen::Folds(FoldCount::LeaveOneOut),
            points: None,
            segment: None,
        },
    },
];

impl Experiment {
    /// The result, or none if it needs the `data` folder and there is none.
    pub fn run(&self, data: Option<&Path>, progress: &dyn Progress) -> Result<Option<Summary>> {
        let mut run =
            Run { settings: Settings { title: self.title.into(), ..Settings::default() }, progress };
        match (&self.source, data) {
            (&Source::Contours(subdivision, deformation), _) => {
                let recipe = Contours { subdivision, deformation, ..Contours::default() };
                let (points, correspondence) = (Some(Contours::POINTS), Correspondence::Given);
                run.settings.options = Options { points, correspondence, ..Options::default() };
                // The paper trains on all its contours, so the unseen ones are drawn afresh.
                let [training, test] = [0, 1].map(|seed| recipe.generate(seed));
                run.on(&training, Split::Test(&test)).map(Some)
            }
            (Source::Real { .. }, None) => Ok(None),
            (Source::Real { set, manifest, unseen, points, segment }, Some(data)) => {
                (run.settings.segment, run.settings.appearance) =
                    (*segment, ProfileOptions::default().into());
                (run.settings.unit, run.settings.options.points) = (set.unit.map(String::from), *points);
                let read =
                    |name| read_data(data.join(set.folder).join(name), &ReadOptions::default(), progress);
                let summary = match (read(*manifest)?, unseen) {
                    (Data::Plane(cases), Unseen::Folds(folds)) => run.on(&cases, Split::Folds(*folds)),
                    (Data::Space(cases), Unseen::Folds(folds)) => run.on(&cases, Split::Folds(*folds)),
                    (cases, Unseen::Manifest(name)) => match (cases, read(name)?) {
                        (Data::Plane(cases), Data::Plane(test)) => run.on(&cases, Split::Test(&test)),
                        (Data::Space(cases), Data::Space(test)) => run.on(&cases, Split::Test(&test)),
                        _ => Err(Error::invalid(format!("{manifest} and {name} differ in dimension"))),
                    },
                };
                summary.map(Some)
            }
        }
    }
}

/// Lets one call serve either dimension, which a closure cannot.
struct Run<'a> {
    settings: Settings,
    progress: &'a dyn Progress,
}

impl Run<'_> {
    fn on<const D: usize>(&self, cases: &dyn Cases<D>, split: Split<D>) -> Result<Summary> {
        Ok(compare(cases, split, &self.settings, self.progress)?.summary)
    }
}
