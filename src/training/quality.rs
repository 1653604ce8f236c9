use serde::Serialize;

use super::cases::peek;
use super::{Built, Cases, Representation};
use crate::Result;
use crate::geometry::{Boundary, area_normal, distances};

/// How faithfully a model holds one of its training cases.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Quality {
    /// The case's place among the cases.
    pub index: usize,
    /// Its volume or area; zero for bare landmarks.
    pub size: f64,
    /// The mean distance between it and its encoding, in its own units.
    pub residual: f64,
    /// The Hausdorff distance between them.
    pub hausdorff: f64,
    /// How many rays found no boundary.
    pub missed_rays: usize,
    /// How many cells of its encoding are folded over.
    pub folded_cells: usize,
    /// How far its features are from the mean, over the root mean square for all cases.
    pub oddness: f64,
    /// Its weight on each mode, in standard deviations.
    pub scores: Vec<f64>,
}

impl<const D: usize, R: Representation<D>> Built<D, R> {
    /// The quality of each of the cases that the model was built from, worst first.
    ///
    /// # Errors
    /// If a case can no longer be read.
    pub fn quality(&self, cases: &dyn Cases<D>) -> Result<Vec<Quality>> {
        let model = &self.model.shape;
        let mut rows = peek(cases, |index, shape| {
            let encoding = &self.encodings[index];
            let decoded = model.mean().with_points(self.model.encoder.decode(&encoding.features));
            let floor = decoded.transformed(&encoding.pose);
            let error = if floor.points.len() == shape.points.len() && shape.is_bare() {
                Default::default()
            } else {
                distances(shape, &floor)
            };
            let offset: f64 =
                encoding.features.iter().zip(&model.pca.mean).map(|(x, mean)| (x - mean).powi(2)).sum();
            Ok(Quality {
                index,
                size: shape.size(),
                residual: error.mean_distance,
                hausdorff: error.hausdorff,
                missed_rays: encoding.missed_rays,
                folded_cells: folded_cells(model.mean(), &decoded),
                oddness: if model.modes() == 0 { 0.0 } else { (offset / model.total_variance()).sqrt() },
                scores: model.project(&encoding.features, model.modes()),
            })
        })?;
        rows.sort_by(|a, b| {
            (b.residual, b.oddness).partial_cmp(&(a.residual, a.oddness)).unwrap_or(std::cmp::Ordering::Equal)
        });
        Ok(rows)
    }
}

/// How many cells of `shape` face against the same cell of `reference`.
fn folded_cells<const D: usize>(reference: &Boundary<D>, shape: &Boundary<D>) -> usize {
    let folded = |cell: &&[u32; D]| {
        area_normal(&reference.corners(cell)).dot(&area_normal(&shape.corners(cell))) < 0.0
    };
    reference.cells.iter().filter(folded).count()
}
