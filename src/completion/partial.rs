//! What is known of a shape.

use crate::geometry::{Boundary, Pose, Vector, ends_at_start, resize, traces_outline};
use crate::median::median;
use crate::parameters::parameters;
use crate::training::{Model, Representation};
use crate::words::counted;
use crate::{Error, Result};

parameters! {
    /// How a list of points is read.
    struct TraceParameters {
        /// Fewer points than this cannot stand for a boundary, and were meant as landmarks.
        fewest_in_cloud: usize = 12,
        /// Points are in order if this share of their steps turn by no more than a right angle.
        onward_share: f64 = 0.8,
        /// A step of over this many times the median is a jump to another stretch, or the chord of a cut.
        jump: f64 = 4.0,
    }
}

/// What is known of a shape, in its own world frame: some of its boundary, some landmarks, or both.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Partial<const D: usize> {
    /// An open mesh or outline, one that is closed by flat cuts, or bare points that lie on the boundary.
    /// The cells of a piece all face one way, which may be either. Labels, if any, are the model's.
    pub boundary: Boundary<D>,
    /// None, or one for each of the model's landmarks in their order, with `None` for a missing one.
    /// They may also be the model's own points.
    pub landmarks: Vec<Option<Vector<D>>>,
}

fn is_finite<const D: usize>(point: &Vector<D>) -> bool {
    point.iter().all(|x| x.is_finite())
}

impl<const D: usize> Partial<D> {
    /// Some of a boundary, with no landmarks.
    pub fn of_boundary(boundary: Boundary<D>) -> Self {
        Self { boundary, landmarks: Vec::new() }
    }

    /// Landmarks alone, of which those with a NaN are missing.
    pub fn of_landmarks(points: &[Vector<D>]) -> Self {
        Self { landmarks: points.iter().map(|p| Some(*p).filter(is_finite)).collect(), ..Self::default() }
    }

    /// Points along a boundary. In the plane, they are joined if they are in order.
    pub fn of_trace(points: &[Vector<D>]) -> Self {
        let mut points: Vec<_> = points.iter().copied().filter(is_finite).collect();
        points.dedup();
        let TraceParameters { onward_share, jump, .. } = Default::default();
        let steps: Vec<_> = points.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let onward = steps.windows(2).filter(|pair| pair[0].dot(&pair[1]) >= 0.0).count();
        let is_closed = D == 2 && ends_at_start(&points);
        if D != 2
            || steps.is_empty()
            || (!is_closed && onward as f64 / ((steps.len() - 1) as f64) < onward_share)
        {
            return Self::of_boundary(Boundary::landmarks(points));
        }
        let usual = median(steps.iter().map(Vector::norm));
        let count = points.len();
        let goes_round = !is_closed && traces_outline(&points.iter().map(resize).collect::<Vec<_>>());
        let joined = (0..count - usize::from(!goes_round))
            .filter(|&at| (points[(at + 1) % count] - points[at]).norm() <= jump * usual);
        let cells = joined.map(|at| std::array::from_fn(|k| ((at + k) % count) as u32)).collect();
        Self::of_boundary(Boundary::new(points, cells))
    }

    /// A list of points as `model` takes it: as landmarks if they are as many as its own, and otherwise
    /// as a [trace](Self::of_trace). A point with a NaN is missing.
    pub fn of_points<R: Representation<D>>(points: &[Vector<D>], model: &Model<D, R>) -> Self {
        let (mean, given) = (model.shape.mean(), points.iter().filter(|point| is_finite(point)).count());
        let are_own = mean.is_bare() || (given < points.len() && points.len() == mean.points.len());
        match are_own || given < TraceParameters::default().fewest_in_cloud || given <= model.landmark_count()
        {
            true => Self::of_landmarks(points),
            false => Self::of_trace(points),
        }
    }

    /// The same under `pose`.
    pub fn transformed(&self, pose: &Pose<D>) -> Self {
        let landmarks = self.landmarks.iter().map(|point| point.map(|point| pose.apply(&point))).collect();
        let mut boundary = self.boundary.transformed(pose);
        // A trace runs in the order of its points, on whichever side its inside lies. Reversing its segments on
        // reflection would move the samples along them, so that mirror images were completed differently.
        if D == 2 {
            boundary.cells.clone_from(&self.boundary.cells);
        }
        Self { boundary, landmarks }
    }

    /// Refuses what `model` cannot be fitted to.
    pub(super) fn check<R: Representation<D>>(&self, model: &Model<D, R>) -> Result<()> {
        let (Boundary { points, cells, labels, .. }, mean) = (&self.boundary, model.shape.mean());
        let (given, known) = (self.landmarks.len(), model.landmark_count());
        let parts = mean.part_labels();
        let cause = if !points.iter().chain(self.landmarks.iter().flatten()).all(is_finite) {
            "a coordinate is not a finite number".to_owned()
        } else if cells.iter().flatten().any(|&v| v as usize >= points.len()) {
            "a cell names a point that does not exist".to_owned()
        } else if ![0, points.len()].contains(&labels.len()) {
            "there must be a label for every point, or for none".to_owned()
        } else if let Some(label) = labels.iter().find(|label| !parts.is_empty() && !parts.contains(label)) {
            format!("it has the label {label}, and the model's parts are {parts:?}")
        } else if mean.is_bare() && !points.is_empty() {
            format!("the model has no boundary, so it is completed from its {known} landmarks only")
        } else if given > 0 && known == 0 && given != mean.points.len() {
            format!(
                "it has {}, but the model was built without any; name them in a manifest's `landmarks` column",
                counted(given, "landmark", "landmarks")
            )
        } else if ![0, known, mean.points.len()].contains(&given) {
            format!(
                "it has {}, and the model has {known}; they match by order, so write NA for each missing one",
                counted(given, "landmark", "landmarks")
            )
        } else if points.is_empty() && self.landmarks.iter().all(Option::is_none) {
            "it has no boundary and no landmark".to_owned()
        } else {
            return Ok(());
        };
        Err(Error::invalid(cause))
    }
}
