//! Reading files as a model's own cases were read: by its landmarks' names, its unit and its handedness.

use super::codes::{List, refuse_missing};
use super::names::Tags;
use super::notes::ODD_SCALE;
use super::{Entry, Shape};
use crate::align::radius;
use crate::geometry::{Alignment, Vector, resize};
use crate::training::{Conventions, Model, Representation};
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
        }
    }

    /// The missing ones among `points`, which are in the model's order if they are its landmarks.
    fn missing<const D: usize>(&self, points: &[Vector<D>], tags: &Tags) -> Vec<usize> {
        let mean = Vec::from_iter(self.landmarks.0.iter().map(resize));
        List { points, codes: &tags.codes }.missing_by_model(&mean, &self.landmarks.1)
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
        Ok(finding)
    }

    /// Puts the landmarks of a whole case in the model's order, and checks it against the model.
    pub(super) fn conform<const D: usize>(&self, entry: &Entry, shape: &mut Shape<D>) -> Result<()> {
        let Shape { boundary, point_tags, anchor_tags, findings, .. } = shape;
        let names = &self.conventions.landmark_names;
        if self.is_bare && boundary.is_bare() {
            let arranged = point_tags.arrange(&mut boundary.points, names, false);
            findings.warnings.extend(arranged.map_err(|error| entry.context(error))?);
        }
        refuse_missing(point_tags, &self.missing(&boundary.points, point_tags))
            .map_err(|error| entry.context(error))?;
        if let Some(path) = &entry.landmarks {
            // Too few anchors are left unused, and a note says so.
            if !self.is_bare && boundary.anchors.len() >= names.len() {
                let arranged = anchor_tags.arrange(&mut boundary.anchors, names, false);
                findings.warnings.extend(arranged.map_err(|error| error.in_file(path))?);
            }
            refuse_missing(anchor_tags, &self.missing(&boundary.anchors, anchor_tags))
                .map_err(|error| error.in_file(path))?;
        }
        self.check_frame(entry, shape).map_err(|error| entry.context(error))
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
