use serde::{Deserialize, Serialize, Serializer};

use super::cases::{for_each, require_two};
use super::domain::find_domain;
use super::sample::Sample;
use super::{Cases, Ddm, Encoder, Encoding, Habits, Hybrid, Kind, Pdm, Plan, Representation};
use crate::align::{centroid_size, radius};
use crate::geometry::{Boundary, Component, Vector};
use crate::model::{Fitter, Pca, ShapeModel, State};
use crate::{Error, Progress, Result, checkpoint};

/// A shape model, with the representation that takes new shapes into it.
#[derive(Clone)]
pub struct Model<const D: usize, R = Encoder<D>> {
    /// The distribution of shapes.
    pub shape: ShapeModel<D>,
    /// How a boundary becomes its features.
    pub encoder: R,
    /// The training pose and landmarks, which [`complete`](Self::complete) needs. Every built model has them.
    pub habits: Option<Habits<D>>,
    /// What its cases were picked from their files by, and so what other shapes are by default.
    pub selection: Selection,
}

/// Which labels and pieces of a file are the object. By default, all are.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Selection {
    /// The labels that are merged into it, in order. A model's parts are not listed here.
    pub labels: Vec<i64>,
    /// The pieces. A side is that of the shape as it is modelled, after any mirroring.
    #[serde(serialize_with = "lowercase")]
    pub component: Component,
}

fn lowercase<S: Serializer>(component: &Component, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&format!("{component:?}").to_lowercase())
}

/// A model, and what its training cases became. Only the encodings are of single cases.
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
    let domain = || find_domain(&Sample::light_of(cases)?, plan, progress);
    match kind {
        Kind::Pdm => {
            let (pdm, encodings) = Pdm::train(cases, plan, progress)?;
            Model::from_encodings(Encoder::Pdm(pdm.into()), encodings, plan.modes)?.with_cases(cases)
        }
        Kind::Ddm => Model::train(Encoder::Ddm(Ddm::new(domain()?).into()), cases, plan.modes, progress),
        Kind::Hybrid => {
            Model::train(Encoder::Hybrid(Hybrid::new(domain()?).into()), cases, plan.modes, progress)
        }
    }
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

    fn from_encodings(encoder: R, encodings: Vec<Encoding<D>>, modes: usize) -> Result<Built<D, R>> {
        let features: Vec<&[f64]> = encodings.iter().map(|encoding| &encoding.features[..]).collect();
        // Identical shapes differ by rounding and by where iterations stop, which is no mode.
        let noise = features.first().map_or(0.0, |first| 2e-6 * centroid_size(&encoder.decode(first)));
        let shape = ShapeModel::new(Pca::leading(&features, noise, modes)?, encoder.layout(), |features| {
            encoder.decode(features)
        });
        let habits = Some(Habits::learn(&shape, &encodings, &[]));
        checkpoint()?;
        Ok(Built { model: Self { shape, encoder, habits, selection: Selection::default() }, encodings })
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

    /// The pose and first `modes` fitted to the boundary itself, so that points may slide along it.
    pub fn fit(&self, shape: &Boundary<D>, encoding: &Encoding<D>, modes: usize) -> Projection<D> {
        let radius = encoding.pose.scale() * radius(&self.shape.mean().points);
        // The whole shape is known, so the prior is only there to hold what it leaves free.
        let fitter = self.fitter(1e-3 * radius);
        let start = State { pose: encoding.pose, weights: self.shape.project(&encoding.features, modes) };
        let state = fitter.fit_shape(start, shape);
        Projection { boundary: fitter.shape(&state), weights: state.weights }
    }

    /// The least-squares fitter for this model, for observations with this much `noise`.
    pub fn fitter(&self, noise: f64) -> Fitter<'_, D> {
        let (alignment, turns) = (self.encoder.alignment(), self.encoder.turns());
        Fitter { model: &self.shape, alignment, turns, noise, outlier_gap: f64::INFINITY }
    }

    /// For a DDM, the bounds on each displacement that a search can be held to: its [expected
    /// range](Pca::expected_range). A model file of version 1 has the true range over its cases instead.
    pub fn limits(&self) -> Option<[Vec<f64>; 2]> {
        self.encoder.limits(&self.shape.pca)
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

    /// The same, knowing the landmarks of its `cases` and what they were picked by.
    fn with_cases(mut self, cases: &dyn Cases<D>) -> Result<Self> {
        let landmarks = Error::gather((0..cases.count()).map(|index| cases.landmarks(index)))?;
        self.model.selection = cases.selection();
        self.knowing(&landmarks)
    }

    fn knowing(mut self, landmarks: &[Vec<Vector<D>>]) -> Result<Self> {
        if landmarks.iter().filter(|own| !own.is_empty()).count() > 1 {
            self.model.habits = Some(Habits::learn(&self.model.shape, &self.encodings, landmarks));
        }
        checkpoint().map(|()| self)
    }
}

impl<const D: usize> Model<D> {
    /// The model, on the same domain and with up to `modes`, of the cases that this one gave `encodings`
    /// of. So a sample can fix the domain, and a cohort be encoded on many machines. `landmarks` are each
    /// case's anchors, which count where they are as many as this model's.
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
        let known = self.habits.as_ref().map_or(0, |habits| habits.landmarks().len());
        landmarks.resize(encodings.len(), Vec::new());
        landmarks.iter_mut().filter(|own| own.len() != known).for_each(Vec::clear);

        let mut built = Self::from_encodings(self.encoder.clone(), encodings, modes)?;
        built.model.selection = self.selection.clone();
        if let Encoder::Ddm(ddm) = &mut built.model.encoder {
            ddm.stored_hull = None;
        }
        built.knowing(&landmarks)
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
