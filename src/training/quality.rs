//! How closely a model follows each case, and the cases as a whole.

use std::iter::zip;

use faer::ColRef;
use serde::Serialize;

use super::cases::for_each;
use super::{Built, Cases, Encoding, Model, Representation};
use crate::align::{Matcher, radius};
use crate::geometry::{Alignment, Boundary, Bvh, Vector};
use crate::median::median;
use crate::model::ShapeModel;
use crate::parameters::parameters;
use crate::{Progress, Result};

parameters! {
    struct QualityParameters {
        /// The places on each boundary at which the distance between a case and its encoding is measured.
        samples: usize = 500,
        /// There are at least this many times the number of parts.
        samples_a_part: usize = 50,
        /// An encoding or a mean does not follow a shape if it has this many times its volume or area, or that share.
        size_factor: f64 = 1.5,
        /// Or if it lies this many radii from it.
        distance: f64 = 0.1,
        /// Or if this share of its cells are folded over.
        folded_share: f64 = 0.2,
        /// A model fails if it does not follow more than this share of its cases. Fewer are outliers.
        failed_share: f64 = 1.0 / 3.0,
    }
}

/// How closely an encoding follows a shape, or one part of it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Fidelity {
    /// The part, or none for the whole shape.
    pub label: Option<i64>,
    /// The root mean square distance between the two, in the shape's units. A tiny part may have none measured.
    pub distance: Option<f64>,
    /// The encoding's volume or area, over the shape's.
    pub size_ratio: f64,
    /// The share of the encoding's cells that are folded over.
    pub folded_share: f64,
}

/// How well a model holds a case.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Quality {
    /// The case's place among the cases.
    pub index: usize,
    /// Its volume or area; zero for bare landmarks.
    pub size: f64,
    /// The root mean square distance between it and its encoding, in its own units.
    pub residual: f64,
    /// How many rays found no boundary.
    pub missed_rays: usize,
    /// How many cells of its encoding are folded over.
    pub folded_cells: usize,
    /// How unevenly its encoding is stretched from the mean: the standard deviation of the logarithm of its edges'
    /// ratios.
    #[serde(skip)]
    pub(crate) distortion: f64,
    /// How far its features are from the mean, over the root mean square for the model's cases.
    pub oddness: f64,
    /// The number of holes through it.
    pub handles: usize,
    /// How closely its encoding follows the whole of it, and then each part. Bare landmarks have none.
    pub fidelity: Vec<Fidelity>,
    /// Its weight on each learned mode, in standard deviations.
    pub scores: Vec<f64>,
    /// The squared distance of its features from the mean.
    #[serde(skip)]
    pub(crate) offset: f64,
    /// Its size over the model's, as a length.
    #[serde(skip)]
    pub(crate) scale: f64,
    /// The volume or area of the whole and of each part, at the model's size.
    #[serde(skip)]
    aligned_sizes: Vec<f64>,
}

impl Quality {
    /// The residual at the model's size.
    pub(crate) fn aligned_residual(&self) -> f64 {
        self.residual / self.scale
    }
}

/// The squared distance of `features` from a model's mean.
pub(super) fn offset<const D: usize>(model: &ShapeModel<D>, features: &[f64]) -> f64 {
    (ColRef::from_slice(features) - ColRef::from_slice(&model.pca.mean)).squared_norm_l2()
}

/// Measures cases against one model.
pub(crate) struct Assessor<'a, const D: usize> {
    model: &'a ShapeModel<D>,
    mean: Bvh<D>,
    labels: Vec<i64>,
    /// The power of length that sizes are in.
    power: i32,
}

impl<'a, const D: usize> Assessor<'a, D> {
    pub fn new(model: &'a ShapeModel<D>) -> Self {
        Self {
            model,
            mean: Bvh::single_precision(model.mean().clone()),
            labels: model.mean().part_labels(),
            power: model.mean().size_dimension() as i32,
        }
    }

    /// The quality of the case at `index`, whose `encoding` decodes to `points`.
    #[inline(never)]
    pub fn case(
        &self,
        index: usize,
        shape: &Boundary<D>,
        encoding: &Encoding<D>,
        points: &[Vector<D>],
    ) -> Quality {
        let (model, mean, scale) = (self.model, self.model.mean(), encoding.pose.scale());
        let (decoded, offset) = (mean.with_points(points.to_vec()), offset(model, &encoding.features));
        let (mut fidelity, mut aligned_sizes) = (Vec::new(), Vec::new());
        if !shape.is_bare() && !mean.is_bare() {
            let distances = self.distances(shape, &encoding.pose.apply_all(points));
            for (label, distance) in zip(self.whole_and_parts(), distances) {
                let (own, part) =
                    (size_of(shape, label, mean) / scale.powi(self.power), part_of(&decoded, label));
                let folded_share = part.folded_cells(mean) as f64 / part.cells.len() as f64;
                fidelity.push(Fidelity {
                    label,
                    distance,
                    size_ratio: size_of(&decoded, label, mean) / own,
                    folded_share,
                });
                aligned_sizes.push(own);
            }
        }
        Quality {
            index,
            size: shape.size_as(mean),
            residual: fidelity.first().and_then(|whole| whole.distance).unwrap_or(0.0),
            missed_rays: encoding.missed_rays,
            folded_cells: decoded.folded_cells(mean),
            distortion: decoded.distortion(mean),
            oddness: if model.learned_modes() == 0 { 0.0 } else { (offset / model.total_variance()).sqrt() },
            handles: shape.handles(),
            fidelity,
            scores: model.project(&encoding.features, model.learned_modes()),
            offset,
            scale,
            aligned_sizes,
        }
    }

    fn whole_and_parts(&self) -> impl Iterator<Item = Option<i64>> {
        [None].into_iter().chain(self.labels.iter().copied().map(Some))
    }

    /// The distance between `shape` and the model's `points` on it: over the whole, and then each part.
    fn distances(&self, shape: &Boundary<D>, points: &[Vector<D>]) -> Vec<Option<f64>> {
        let QualityParameters { samples, samples_a_part, .. } = Default::default();
        let target = Bvh::single_precision(shape.clone());
        let mut matcher =
            Matcher::sampled(&self.mean, &target, samples.max(samples_a_part * self.labels.len()));
        let matches = matcher.observe(points);
        let distance = |label: Option<i64>| {
            let own = matches.iter().filter(|own| is_in(self.model.mean(), own.vertices[0], label));
            let count = own.clone().count();
            let squares: f64 = own.map(|own| own.gap(points).norm_squared()).sum();
            (count > 0).then(|| (squares / count as f64).sqrt())
        };
        self.whole_and_parts().map(distance).collect()
    }
}

/// Whether a vertex is in the part with this `label`. With none, all are.
fn is_in<const D: usize>(shape: &Boundary<D>, vertex: u32, label: Option<i64>) -> bool {
    label.is_none() || shape.label(vertex as usize) == label
}

/// The cells of that part, on all of the shape's points.
fn part_of<const D: usize>(shape: &Boundary<D>, label: Option<i64>) -> Boundary<D> {
    let cells = shape.cells.iter().filter(|cell| is_in(shape, cell[0], label));
    Boundary::new(shape.points.clone(), cells.copied().collect())
}

fn size_of<const D: usize>(shape: &Boundary<D>, label: Option<i64>, mean: &Boundary<D>) -> f64 {
    if label.is_none() { shape.size_as(mean) } else { part_of(shape, label).size_as(mean) }
}

impl<const D: usize, R: Representation<D>> Built<D, R> {
    /// The quality of each of the cases that the model was built from, in their order.
    ///
    /// # Errors
    /// If a case can no longer be read.
    #[inline(never)]
    pub fn quality(&self, cases: &dyn Cases<D>, progress: &dyn Progress) -> Result<Vec<Quality>> {
        let assessor = Assessor::new(&self.model.shape);
        for_each(cases, "Checking the cases", progress, |index, shape| {
            let encoding = &self.encodings[index];
            Ok(assessor.case(index, shape, encoding, &self.model.encoder.decode(&encoding.features)))
        })
    }
}

/// How closely a model follows a set of cases, or one part of them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct SetFidelity {
    /// The medians over the cases.
    #[serde(flatten)]
    pub median: Fidelity,
    /// The volume or area of the model's mean, over that of the cases at its size.
    pub mean_size_ratio: f64,
    /// The power of length that sizes are in.
    #[serde(skip)]
    pub(crate) power: usize,
}

impl SetFidelity {
    /// That of the whole shape, and then of each part. Bare landmarks have none.
    pub(crate) fn of<const D: usize>(model: &ShapeModel<D>, cases: &[Quality]) -> Vec<Self> {
        let cases = Vec::from_iter(cases.iter().filter(|case| !case.fidelity.is_empty()));
        let power = model.mean().size_dimension();
        let of_part = |(at, &Fidelity { label, .. }): (usize, &Fidelity)| {
            let each = || cases.iter().map(|case| &case.fidelity[at]);
            let distances = Vec::from_iter(each().filter_map(|own| own.distance));
            // A mean shape averages lengths, and not volumes.
            let lengths = cases.iter().map(|case| case.aligned_sizes[at].abs().powf(1.0 / power as f64));
            Self {
                median: Fidelity {
                    label,
                    distance: (!distances.is_empty()).then(|| median(distances.into_iter())),
                    size_ratio: median(each().map(|own| own.size_ratio)),
                    folded_share: median(each().map(|own| own.folded_share)),
                },
                mean_size_ratio: size_of(model.mean(), label, model.mean())
                    / (lengths.sum::<f64>() / cases.len() as f64).powi(power as i32),
                power,
            }
        };
        cases.first().map_or_else(Vec::new, |first| first.fidelity.iter().enumerate().map(of_part).collect())
    }

    /// Whether the mean is far too large or too small for the cases. If poses are kept as shape, it need be like none.
    pub(crate) fn has_wrong_mean(&self, alignment: Alignment) -> bool {
        alignment != Alignment::None && !is_like_in_size(self.mean_size_ratio)
    }
}

fn is_like_in_size(ratio: f64) -> bool {
    let factor = QualityParameters::default().size_factor;
    (1.0 / factor..=factor).contains(&ratio)
}

impl<const D: usize, R> Model<D, R> {
    /// The `cases` whose encodings do not follow them, in the whole or the part `at` this place in their `fidelity`.
    /// There are none unless they are so many that the fault is the model's.
    pub(crate) fn unfollowed(&self, cases: &[Quality], at: usize) -> Vec<Quality> {
        let QualityParameters { distance, folded_share, failed_share, .. } = Default::default();
        let radius = radius(&self.shape.mean().points);
        let fails = |case: &&Quality| {
            case.fidelity.get(at).is_some_and(|own| {
                let radii = own.distance.unwrap_or(0.0) / (case.scale * radius);
                // Given points are followed exactly, however far their cells turn from the mean's.
                let is_folded = radii > f64::from(f32::EPSILON).sqrt() && own.folded_share > folded_share;
                radii > distance || is_folded || !is_like_in_size(own.size_ratio)
            })
        };
        let failed = Vec::from_iter(cases.iter().filter(fails).cloned());
        if failed.len() as f64 > failed_share * cases.len() as f64 { failed } else { Vec::new() }
    }
}
