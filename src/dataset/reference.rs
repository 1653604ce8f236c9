//! Reading files as a model's own cases were read: by its landmarks' names, its unit and its handedness.

use std::sync::Arc;

use super::codes::{List, refuse_missing};
use super::landmark_sets::check_sides;
use super::names::Tags;
use super::notes::ODD_SCALE;
use super::point_tables::{Landmarks, check_pairs};
use super::{Entry, ReadOptions, Shape};
use crate::align::{Estimator, gaps, radius, swap_pairs};
use crate::geometry::{Alignment, Vector, resize};
use crate::training::{Conventions, Correspondence, Encoder, Model, Representation, Scheme};
use crate::words::rounded;
use crate::{Error, Finding, Result, Setting, message};

/// A file that states no unit is in the model's if its size is within this factor of the mean's. An inch is 2.54 cm.
const SAME_UNIT: f64 = 2.0;

/// What reading a file needs to know of a model.
#[derive(Debug)]
pub struct Reference {
    pub(super) conventions: Conventions,
    pub(super) dimension: usize,
    alignment: Alignment,
    /// Whether the landmarks are the model's own points, and not its anchors.
    is_bare: bool,
    /// That of the mean shape.
    radius: f64,
    /// The mean landmarks, and the standard deviation of each.
    landmarks: (Vec<Vector<3>>, Vec<f64>),
    /// Estimates missing points, if that is asked for and the model takes a shape's own. With it goes their number.
    estimator: Option<(Estimator, usize)>,
}

impl Reference {
    /// That of `model`.
    pub fn of<const D: usize>(model: &Model<D>) -> Self {
        let mean = model.shape.mean();
        let (points, variances) = match &model.pose_statistics {
            _ if mean.is_bare() => (
                mean.points.clone(),
                model.shape.basis.col_iter().map(|along| along.squared_norm_l2()).collect(),
            ),
            Some(statistics) => (statistics.landmarks(), statistics.landmarks.variances.clone()),
            None => Default::default(),
        };
        let deviations = variances.chunks(D).map(|axes| axes.iter().sum::<f64>().sqrt()).collect();
        Self {
            conventions: model.conventions.clone(),
            dimension: D,
            alignment: model.encoder.alignment(),
            is_bare: mean.is_bare(),
            radius: radius(&mean.points),
            landmarks: (points.iter().map(resize).collect(), deviations),
            estimator: None,
        }
    }

    /// That of `model`, with the pairs and links of `options`, and able to estimate missing points if they say so.
    ///
    /// # Errors
    /// If a table does not fit the model's landmarks, or would change how they slide.
    pub(crate) fn with_options<const D: usize>(model: &Model<D>, options: &ReadOptions) -> Result<Arc<Self>> {
        let (mut own, tables, usual) = (Self::of(model), &options.point_tables, &model.conventions.scheme);
        let landmarks = Landmarks { count: model.landmark_count(), names: &model.conventions.landmark_names };
        let scheme = tables.over::<D>(usual.clone(), landmarks)?;
        if (Scheme { pairs: usual.pairs.clone(), links: usual.links.clone(), ..scheme.clone() }) != *usual {
            return Err(Error::invalid(
                "a model's semilandmarks slide as they did when it was built; build it again",
            ));
        }
        if tables.pairs.is_some() {
            check_pairs::<D>(&own.mean(), &scheme.pairs)?;
        }
        own.conventions.scheme = scheme;
        let takes_points =
            matches!(&model.encoder, Encoder::Pdm(pdm) if pdm.correspondence != Correspondence::Find);
        if options.missing.is_some() && takes_points {
            let (shape, mean) = (&model.shape, &model.shape.mean().points);
            let modes = shape.basis.subrows(0, shape.learned_modes());
            own.estimator = Some((Estimator::new(mean, modes.transpose(), shape.cases())?, mean.len()));
        }
        Ok(Arc::new(own))
    }

    /// Which of its landmarks slide, mirror each other, or are joined in a figure.
    pub fn scheme(&self) -> &Scheme {
        &self.conventions.scheme
    }

    fn mean<const D: usize>(&self) -> Vec<Vector<D>> {
        self.landmarks.0.iter().map(resize).collect()
    }

    /// The missing ones among `points`, which are in the model's order if they are its landmarks.
    fn missing<const D: usize>(&self, points: &[Vector<D>], tags: &Tags) -> Vec<usize> {
        List { points, codes: &tags.codes }.missing_by_model(&self.mean(), &self.landmarks.1)
    }

    /// Puts the points of a partial case in the model's order, with NaN for each that is missing. `entry` says how
    /// they are reflected.
    pub(super) fn arrange_partial<const D: usize>(
        &self,
        entry: &Entry,
        points: &mut Vec<Vector<3>>,
        tags: &mut Tags,
    ) -> Result<Option<Finding>> {
        let finding = tags.arrange(points, &self.conventions.landmark_names, true)?;
        let modelled =
            Vec::from_iter(points.iter().map(|point| entry.reflection::<D>().apply(&resize(point))));
        self.missing(&modelled, tags).into_iter().for_each(|point| points[point].fill(f64::NAN));
        if points.len() == self.landmarks.0.len() {
            swap_pairs(points, &entry.swapped);
        }
        Ok(finding)
    }

    /// Puts the landmarks of a whole case in the model's order, and checks it against the model.
    pub(super) fn conform<const D: usize>(&self, entry: &Entry, shape: &mut Shape<D>) -> Result<()> {
        self.conform_points(entry, shape).map_err(|error| entry.context(error))?;
        let Shape { boundary, anchor_tags, findings, .. } = shape;
        let names = &self.conventions.landmark_names;
        if let Some(path) = &entry.landmarks {
            // Too few anchors are left unused, and a note says so.
            if !self.is_bare && boundary.anchors.len() >= names.len() {
                let arranged = anchor_tags.arrange(&mut boundary.anchors, names, false);
                findings.warnings.extend(arranged.map_err(|error| error.in_file(path))?);
            }
            refuse_missing(anchor_tags, &self.missing(&boundary.anchors, anchor_tags))
                .map_err(|error| error.in_file(path))?;
            swap_pairs(&mut boundary.anchors, &entry.swapped);
            check_sides(entry, &boundary.anchors, &self.mean()).map_err(|error| error.in_file(path))?;
        }
        self.check_frame(entry, shape).map_err(|error| entry.context(error))
    }

    /// The same for its own points, of which the missing ones are estimated or refused.
    fn conform_points<const D: usize>(&self, entry: &Entry, shape: &mut Shape<D>) -> Result<()> {
        let are_landmarks = self.is_bare && shape.boundary.is_bare();
        if are_landmarks {
            shape.drop_curves_beyond(self.landmarks.0.len());
            shape.resample_curves(&self.conventions.scheme.curves)?;
            let (names, may_lack) = (&self.conventions.landmark_names, entry.missing.is_some());
            shape.findings.warnings.extend(shape.point_tags.arrange(
                &mut shape.boundary.points,
                names,
                may_lack,
            )?);
            shape.orient_curves(&self.mean());
        }
        if !shape.boundary.is_bare() {
            return Ok(());
        }
        let mut points = shape.boundary.points.clone();
        let coded = self.missing(&points, &shape.point_tags);
        let estimator = self.estimator.as_ref().filter(|own| own.1 == points.len());
        match estimator {
            Some(_) => coded.iter().for_each(|&point| points[point].fill(f64::NAN)),
            None => refuse_missing(&shape.point_tags, &coded)?,
        }
        if are_landmarks {
            swap_pairs(&mut points, &entry.swapped);
        }
        shape.boundary.points.clone_from(&points);
        match (gaps(&points).first(), estimator) {
            (None, _) => {}
            (Some(_), Some((estimator, _))) => {
                estimator.fill(&mut points, None)?;
                shape.take_estimates(points);
            }
            (Some(point), None) => {
                let cause = "is missing, and only a model of these very points could estimate it";
                return Err(Error::invalid(format!("point {} {cause}", point + 1)));
            }
        }
        if are_landmarks { check_sides(entry, &shape.boundary.points, &self.mean()) } else { Ok(()) }
    }

    /// Gives a shape that states no unit the model's, and refuses one whose frame the model would take for shape.
    fn check_frame<const D: usize>(&self, entry: &Entry, shape: &mut Shape<D>) -> Result<()> {
        if self.alignment == Alignment::None && entry.flips_y::<D>() {
            return Err(Error::Invalid(message!(
                "its y runs the other way than in the model's cases, and the model keeps positions; give it with its \
                 picture only if they had theirs, or build without ",
                Setting::Alignment.to("none")
            )));
        }
        let Some(unit) = &self.conventions.unit else { return Ok(()) };
        let ratio = radius(&shape.boundary.points) / self.radius;
        let is_within = |factor: f64| (1.0 / factor..=factor).contains(&ratio);
        if shape.findings.unit.is_none() && is_within(SAME_UNIT) {
            shape.findings.unit = ["mm", "pixels"].into_iter().find(|known| known == unit);
        }
        let own = match shape.findings.unit {
            _ if !matches!(self.alignment, Alignment::Rigid | Alignment::None) => return Ok(()),
            Some(own) if own != unit => format!("it is in {own}"),
            None if !is_within(ODD_SCALE) => {
                format!("it states no unit, and is {} times the mean's size", rounded(ratio))
            }
            _ => return Ok(()),
        };
        Err(Error::invalid(format!(
            "{own}, but the model is in {unit} and takes size for shape; give it in {unit}"
        )))
    }
}
