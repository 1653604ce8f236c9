use std::collections::BTreeMap;

use ndarray::Array2;
use rayon::prelude::*;
use serde::{Deserialize, Serialize, Serializer};

use super::cases::{for_each, require_two};
use super::domain::domain_of;
use super::{
    Cases, Conventions, Ddm, Encoder, Encoding, Hybrid, Kind, Pdm, Plan, PoseStatistics, Reflect,
    Representation,
};
use crate::align::{centroid_size, radius};
use crate::geometry::{Boundary, Component, Vector};
use crate::label::same_name;
use crate::model::{Fitter, Pca, ShapeModel, State};
use crate::parameters::parameters;
use crate::{Error, Label, Progress, Result, checkpoint};

parameters! {
    pub(super) struct ModelParameters {
        /// A mode whose standard deviation is under this share of the centroid size is dropped. Identical shapes differ
        /// by that much, through rounding and through where iterations stop.
        least_deviation: f64 = 2e-6,
        /// The noise of a fit to a whole boundary, in radii. It is small, as the prior need only hold the weights that
        /// the boundary leaves free.
        boundary_noise: f64 = 1e-3,
        /// The noise of a linear model's fit to corresponding points, in radii. It is so small that the fit is least
        /// squares.
        point_noise: f64 = 1e-6,
    }
}

/// A shape model, with the representation that takes new shapes into it.
#[derive(Clone)]
pub struct Model<const D: usize, R = Encoder<D>> {
    /// The distribution of shapes.
    pub shape: ShapeModel<D>,
    /// How a boundary becomes its features.
    pub encoder: R,
    /// The training pose and landmarks, which [`complete`](Self::complete) needs. Every trained model has them.
    pub pose_statistics: Option<PoseStatistics<D>>,
    /// The labels and pieces that its cases were read with. Other shapes are read with the same by default.
    pub selection: Selection,
    /// What its cases' files said about their points and their frame, by which other files are read.
    pub conventions: Conventions,
}

/// Which labels and pieces of a file are the object, and which cases may go together. By default, all labels and
/// pieces are.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Selection {
    /// The labels that are merged into it, in order. A model's parts are not listed here.
    pub labels: Vec<Label>,
    /// The connected pieces that are kept. Left and right are meant after any mirroring.
    #[serde(serialize_with = "lowercase")]
    pub component: Component,
    /// The label of each part that has a name. Other files' segments are matched by it, whatever their numbers.
    #[serde(rename = "part_names", skip_serializing_if = "BTreeMap::is_empty")]
    pub names: BTreeMap<String, i64>,
    /// The labels on the surface of every case, if several were merged. A mask that lacks one is not whole.
    #[serde(rename = "merged_labels", skip_serializing_if = "Vec::is_empty")]
    pub merged: Vec<Label>,
    /// What was to be done about cases of the other hand, if that was said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reflect: Option<Reflect>,
    /// Whether two kinds of object were allowed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub pool: bool,
    /// Whether only the outer surface is kept.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub outer: bool,
    /// Whether the cases were trimmed to the region that they share, as other shapes then are.
    #[serde(rename = "region", skip_serializing_if = "std::ops::Not::not")]
    pub is_region: bool,
    /// Whether a case may lack some of the parts.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub allows_absent: bool,
}

impl Selection {
    /// The label of the part with this name.
    pub fn part(&self, name: &str) -> Option<i64> {
        self.names.iter().find(|(own, _)| same_name(own, name)).map(|(_, &label)| label)
    }

    /// The number that `label` is, or that of the part that it names.
    pub fn number(&self, label: &Label) -> Option<i64> {
        match label {
            Label::Number(number) => Some(*number),
            Label::Name(name) => self.part(name),
        }
    }
}

fn lowercase<S: Serializer>(component: &Component, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&format!("{component:?}").to_lowercase())
}

/// A model, and the encodings of its training cases. The model alone holds no copy of a case.
#[derive(Clone)]
pub struct Built<const D: usize, R = Encoder<D>> {
    /// The model.
    pub model: Model<D, R>,
    /// One for each case, in order.
    pub encodings: Vec<Encoding<D>>,
}

/// A model's version of a shape.
#[derive(Clone, Debug, PartialEq)]
pub struct Projection<const D: usize> {
    /// The weights of the modes, in standard deviations.
    pub weights: Vec<f64>,
    /// The result, in the shape's own frame.
    pub boundary: Boundary<D>,
}

/// Builds a model of one of the built-in kinds.
///
/// # Errors
/// If the cases cannot give that kind of model. Every unusable case is named.
#[inline(never)]
pub fn build<const D: usize>(
    cases: &dyn Cases<D>,
    kind: Kind,
    plan: &Plan,
    progress: &dyn Progress,
) -> Result<Built<D>> {
    require_two(cases)?;
    if plan.bare && kind != Kind::Pdm {
        return Err(Error::invalid(
            "these shapes are bare landmarks with no boundary, so only a PDM can model them",
        ));
    }
    let domain = || domain_of(cases, plan, kind != Kind::Ddm, progress);
    match kind {
        Kind::Pdm => {
            let (pdm, encodings) = Pdm::train(cases, plan, progress)?;
            Model::from_encodings(Encoder::Pdm(pdm.into()), encodings, plan.modes)?.with_cases(cases)
        }
        Kind::Linear => Err(Error::invalid(
            "a linear model is made from another model or from a basis, and not from cases",
        )),
        Kind::Ddm => {
            build_on(Encoder::Ddm(Ddm::new(domain()?).into()), cases, &BTreeMap::new(), plan.modes, progress)
        }
        Kind::Hybrid => build_on(
            Encoder::Hybrid(Hybrid::new(domain()?).into()),
            cases,
            &BTreeMap::new(),
            plan.modes,
            progress,
        ),
    }
}

/// Builds a model on a new DDM or hybrid, whose points it weights for these cases. Some of their encodings may be
/// `known`, by their places.
pub(super) fn build_on<const D: usize>(
    mut encoder: Encoder<D>,
    cases: &dyn Cases<D>,
    known: &BTreeMap<usize, Encoding<D>>,
    modes: usize,
    progress: &dyn Progress,
) -> Result<Built<D>> {
    let encode = |index, shape: &_| known.get(&index).cloned().map_or_else(|| encoder.encode(shape), Ok);
    let mut encodings = for_each(cases, "Encoding the shapes", progress, encode)?;
    encoder.weight_points(&mut encodings)?;
    Model::from_encodings(encoder, encodings, modes)?.with_cases(cases)
}

impl<const D: usize, R: Representation<D>> Model<D, R> {
    /// Builds a model on any representation, with up to `modes`.
    ///
    /// # Errors
    /// If there are fewer than two cases, or any cannot be encoded.
    pub fn train(
        representation: R,
        cases: &dyn Cases<D>,
        modes: usize,
        progress: &dyn Progress,
    ) -> Result<Built<D, R>> {
        let encodings =
            for_each(cases, "Encoding the shapes", progress, |_, shape| representation.encode(shape))?;
        Self::from_encodings(representation, encodings, modes)?.with_cases(cases)
    }

    pub(super) fn from_encodings(
        encoder: R,
        encodings: Vec<Encoding<D>>,
        modes: usize,
    ) -> Result<Built<D, R>> {
        let features: Vec<&[f64]> = encodings.iter().map(|encoding| &encoding.features[..]).collect();
        let least = ModelParameters::default().least_deviation;
        let noise = features.first().map_or(0.0, |first| least * centroid_size(&encoder.decode(first)));
        let shape = ShapeModel::new(Pca::leading(&features, noise, modes)?, encoder.layout(), |features| {
            encoder.decode(features)
        });
        let pose_statistics = Some(PoseStatistics::learn(&shape, &encodings, &[]));
        checkpoint()?;
        Ok(Built {
            model: Self {
                shape,
                encoder,
                pose_statistics,
                selection: Selection::default(),
                conventions: Conventions::default(),
            },
            encodings,
        })
    }

    /// How many landmarks it has: those of the training cases, or its own points if it is of
    /// bare landmarks.
    pub fn landmark_count(&self) -> usize {
        match self.shape.mean() {
            mean if mean.is_bare() => mean.points.len(),
            _ => self.pose_statistics.as_ref().map_or(0, |statistics| statistics.landmarks.mean.len() / D),
        }
    }

    /// The label and the name of each part, or of the whole if it has no parts. A name that is not known is empty.
    pub(crate) fn named_parts(&self) -> Vec<(i64, String)> {
        let Selection { labels, names, .. } = &self.selection;
        let name = |label: i64| names.iter().find(|&(_, &own)| own == label).map(|(name, _)| name.clone());
        match &self.shape.mean().part_labels()[..] {
            [] => vec![(1, Vec::from_iter(labels.iter().filter_map(Label::name)).join(" + "))],
            parts => parts.iter().map(|&label| (label, name(label).unwrap_or_default())).collect(),
        }
    }

    /// The pose and features of a shape.
    ///
    /// # Errors
    /// If it is not the sort of shape that the model takes.
    pub fn encode(&self, shape: &Boundary<D>) -> Result<Encoding<D>> {
        let encoding = self.encoder.encode(shape);
        checkpoint().and(encoding)
    }

    /// The pose and features of every case.
    ///
    /// # Errors
    /// If any is not the sort of shape that the model takes. Each of those is named.
    pub fn encode_all(&self, cases: &dyn Cases<D>, progress: &dyn Progress) -> Result<Vec<Encoding<D>>> {
        for_each(cases, "Encoding the shapes", progress, |_, shape| self.encode(shape))
    }

    /// A shape encoded and then decoded: the best that this representation can do for it.
    pub fn floor(&self, encoding: &Encoding<D>) -> Boundary<D> {
        self.place(encoding, &encoding.features)
    }

    /// A shape whose features are projected orthogonally onto the first `modes`, and decoded.
    pub fn project(&self, encoding: &Encoding<D>, modes: usize) -> Projection<D> {
        let weights = self.shape.project(&encoding.features, modes);
        Projection { boundary: self.place(encoding, &self.shape.pca.features(&weights)), weights }
    }

    /// The weights of these encodings, in standard deviations: a row for each, and a column for each learned mode.
    ///
    /// ```
    /// # use shapefit::{Silent, geometry::{Boundary, Vector}, training::*};
    /// let triangle = |height| Boundary::landmarks([[0.0, 0.0], [1.0, 0.0], [0.5, height]].map(Vector::from).into());
    /// let cases = Case::numbered("triangle", [0.8, 0.9, 1.0].map(triangle));
    /// let built = build_auto(&cases, &Plan::new(&cases, &Options::default(), &Silent)?, &Silent)?;
    /// let scores = built.model.scores(&built.encodings);
    /// assert!((scores.column(0).std(1.0) - 1.0).abs() < 1e-9);
    /// # Ok::<(), shapefit::Error>(())
    /// ```
    pub fn scores(&self, encodings: &[Encoding<D>]) -> Array2<f64> {
        let modes = self.shape.learned_modes();
        let rows: Vec<_> =
            encodings.par_iter().map(|encoding| self.shape.project(&encoding.features, modes)).collect();
        Array2::from_shape_fn((rows.len(), modes), |(case, mode)| rows[case][mode])
    }

    /// The pose and first `modes` fitted to the boundary itself, so that points may slide along it.
    pub fn fit(&self, shape: &Boundary<D>, encoding: &Encoding<D>, modes: usize) -> Projection<D> {
        let radius = encoding.pose.scale() * radius(&self.shape.mean().points);
        let fitter = self.fitter(ModelParameters::default().boundary_noise * radius);
        let start = State { pose: encoding.pose, weights: self.shape.project(&encoding.features, modes) };
        let state = fitter.fit_shape(start, shape);
        Projection { boundary: fitter.shape(&state), weights: state.weights }
    }

    /// The least-squares fitter for this model, for observations with this much `noise`.
    pub fn fitter(&self, noise: f64) -> Fitter<'_, D> {
        let (alignment, turns) = (self.encoder.alignment(), self.encoder.turns());
        Fitter { model: &self.shape, alignment, turns, noise, outlier_gap: f64::INFINITY }
    }

    /// For a DDM, the bounds on each feature that a search can be held to: its [expected
    /// range](Pca::expected_range). A model file of version 1 has the true range over its cases instead.
    pub fn limits(&self) -> Option<[Vec<f64>; 2]> {
        self.encoder.limits(&self.shape.learned().pca)
    }

    /// For a DDM, the inner and the outer shape at its [`limits`](Self::limits). [`Built::hull`] gives the true hull
    /// of the cases.
    pub fn hull(&self) -> Option<[Boundary<D>; 2]> {
        Some(self.limits()?.map(|features| self.decoded(&features)))
    }

    fn decoded(&self, features: &[f64]) -> Boundary<D> {
        self.shape.mean().with_points(self.encoder.decode(features))
    }

    fn place(&self, encoding: &Encoding<D>, features: &[f64]) -> Boundary<D> {
        self.decoded(features).transformed(&encoding.pose)
    }
}

impl<const D: usize, R: Representation<D>> Built<D, R> {
    /// For a DDM, the shapes of the least and of the greatest displacements over the encodings; with no encodings,
    /// the [model's hull](Model::hull). Each point is one case's own, so share these only as you would the cases.
    pub fn hull(&self) -> Option<[Boundary<D>; 2]> {
        let [least, greatest] = self.model.limits()?;
        let extremes = |pick: fn(f64, f64) -> f64, expected: Vec<f64>| {
            let extreme =
                |(i, expected)| self.encodings.iter().map(|e| e.features[i]).reduce(pick).unwrap_or(expected);
            self.model.decoded(&expected.into_iter().enumerate().map(extreme).collect::<Vec<_>>())
        };
        Some([extremes(f64::min, least), extremes(f64::max, greatest)])
    }

    /// Adds the landmarks of its `cases` to the pose statistics, and records the selection that they were read with.
    pub(super) fn with_cases(mut self, cases: &dyn Cases<D>) -> Result<Self> {
        let landmarks = Error::gather((0..cases.count()).map(|index| cases.landmarks(index)))?;
        self.model.selection = cases.selection();
        self.model.conventions = cases.conventions();
        self.with_known_landmarks(&landmarks)
    }

    fn with_known_landmarks(mut self, landmarks: &[Vec<Vector<D>>]) -> Result<Self> {
        if landmarks.iter().filter(|own| !own.is_empty()).count() > 1 {
            self.model.pose_statistics =
                Some(PoseStatistics::learn(&self.model.shape, &self.encodings, landmarks));
        }
        if !self.model.conventions.scheme.fits(self.model.landmark_count(), D) {
            self.model.conventions.scheme = Default::default();
        }
        // Too few of the cases may have landmarks for the model to keep them.
        if self.model.conventions.landmark_names.len() != self.model.landmark_count() {
            self.model.conventions.landmark_names.clear();
        }
        checkpoint().map(|()| self)
    }
}

impl<const D: usize> Model<D> {
    /// Builds a new model, with up to `modes`, from `encodings` that this model made. It keeps this model's domain, so
    /// a sample can fix the domain and a large cohort can then be encoded on many machines. `landmarks` are each
    /// case's anchors; a case's are ignored unless they are as many as this model's.
    ///
    /// # Errors
    /// If there are fewer than two cases, or an encoding cannot be one of this model's.
    pub fn rebuild(
        &self,
        encodings: Vec<Encoding<D>>,
        mut landmarks: Vec<Vec<Vector<D>>>,
        modes: usize,
    ) -> Result<Built<D>> {
        encodings.iter().try_for_each(|encoding| self.check_features(&encoding.features))?;
        if encodings.iter().any(|e| {
            !(e.pose.determinant() > 0.0 && e.pose.shift.norm().is_finite() && e.pose.scale().is_finite())
        }) || landmarks.iter().flatten().any(|point| !point.norm().is_finite())
        {
            return Err(Error::invalid("poses and landmarks must be finite, and no pose may reflect"));
        }
        let known =
            self.pose_statistics.as_ref().map_or(0, |pose_statistics| pose_statistics.landmarks().len());
        landmarks.resize(encodings.len(), Vec::new());
        landmarks.iter_mut().filter(|own| own.len() != known).for_each(Vec::clear);

        let mut built = Self::from_encodings(self.encoder.clone(), encodings, modes)?;
        built.model.selection = self.selection.clone();
        built.model.conventions = self.conventions.clone();
        if let Encoder::Ddm(ddm) = &mut built.model.encoder {
            ddm.stored_hull = None;
        }
        built.with_known_landmarks(&landmarks)
    }

    /// Refuses features that cannot have come from this model's encoder.
    pub fn check_features(&self, features: &[f64]) -> Result<()> {
        let (found, wanted) = (features.len(), self.shape.feature_count());
        if found != wanted {
            Err(Error::invalid(format!("a case has {found} features, and the model has {wanted}")))
        } else if features.iter().any(|feature| !feature.is_finite()) {
            Err(Error::invalid("a feature is NaN or infinite"))
        } else {
            Ok(())
        }
    }
}
