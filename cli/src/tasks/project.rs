use shapefit::geometry::{Boundary, Distances, Layout, Vector, distances};
use shapefit::io::{ByPart, Entry, Findings, PointsAs};
use shapefit::training::{Encoding, Model};
use shapefit::{Progress, Result};

use super::reading::{layouts, points_like};

/// How one shape came out.
pub struct Projected {
    /// The weight of each mode, in standard deviations.
    pub scores: Vec<f64>,
    /// Between the shape and its projection.
    pub error: Distances,
    /// The rays that found no boundary.
    pub missed_rays: usize,
    /// What reading it found.
    pub findings: Findings,
}

/// All that a model learns from a case.
pub struct Encoded<const D: usize> {
    pub encoding: Encoding<D>,
    pub landmarks: Vec<Vector<D>>,
}

/// What is the same for every shape.
pub struct Projecting<'a, const D: usize> {
    model: &'a Model<D>,
    pub modes: usize,
    points_as: PointsAs,
    layouts: ByPart<Layout>,
}

impl<'a, const D: usize> Projecting<'a, D> {
    pub fn new(
        model: &'a Model<D>,
        modes: Option<usize>,
        points_as: Option<PointsAs>,
        progress: &dyn Progress,
    ) -> Self {
        let mean = model.shape.mean();
        let modes = super::capped_modes(modes, model.shape.modes(), progress);
        Self { model, modes, points_as: points_as.unwrap_or(points_like(mean)), layouts: layouts(mean) }
    }

    /// A case's shape as it is modelled, its encoding, and what is odd about it.
    pub fn encode(&self, entry: &Entry) -> Result<(Boundary<D>, Encoded<D>, Findings)> {
        let shape = entry.read_shape::<D>(Some(self.points_as), &self.layouts)?;
        let encoding = self.model.encode(&shape.boundary).map_err(|error| entry.blame(error))?;
        let mut findings = shape.findings;
        for ((label, layout), usual) in layouts(&shape.boundary).into_iter().zip(self.layouts.values()) {
            let subject = label.map_or("it".to_owned(), |label| format!("label {label}"));
            findings.warnings.extend((layout != *usual).then(|| {
                format!("{subject} has {layout}, but the model has {usual}; see --label and --component")
            }));
        }
        let (given, usual) = (
            shape.boundary.anchors.len(),
            self.model.encoder.aligner().map_or(0, |aligner| aligner.template().anchors.len()),
        );
        findings.warnings.extend(
            (given > 0 && given != usual)
                .then(|| format!("its {given} landmarks are not used, as the model was built with {usual}")),
        );
        let landmarks = shape.boundary.anchors.clone();
        Ok((shape.boundary, Encoded { encoding, landmarks }, findings))
    }

    /// A case's projection in the world that it is modelled in, its encoding, and how it came out.
    pub fn project(&self, entry: &Entry) -> Result<(Boundary<D>, Encoded<D>, Projected)> {
        let (shape, encoded, findings) = self.encode(entry)?;
        let encoding = &encoded.encoding;
        let projection = self.model.project(encoding, self.modes);
        let error = distances(&shape, &projection.boundary);
        let case =
            Projected { scores: projection.weights, error, missed_rays: encoding.missed_rays, findings };
        Ok((projection.boundary, encoded, case))
    }
}
