//! The model file. `docs/model-file.md` lists its arrays.

mod added;
mod archive;
mod learned;
mod pose_statistics;
mod segmenter;

use std::fs::File;
use std::path::Path;
use std::sync::OnceLock;

use faer::MatRef;
use serde::{Deserialize, Serialize};

use self::archive::{Fault, Reader, Writer};
use super::source::Source;
use super::statismo::Container;
use super::write_atomic;
use crate::align::{Deformations, DomainFrom, Registration, RotationPrior};
use crate::geometry::{Alignment, Boundary, Matrix};
use crate::model::{Pca, ShapeModel};
use crate::segment::Segmenter;
use crate::training::{
    Conventions, Correspondence, Ddm, Encoder, Hybrid, Kind, Linear, Model, Pdm, PointWeights,
    Representation, Selection,
};
use crate::{Error, Result};

const FORMAT_VERSION: u64 = 2;
/// So many bytes show whose model a file is.
const START: usize = 256;
const OTHER_SCHEME: &str = "the model is damaged: its scheme is not that of its landmarks";

/// A model of either dimension, and its segmenter if it learned from images.
#[derive(Clone)]
pub enum AnyModel {
    /// A 2D model.
    Plane(Model<2>, Option<Segmenter<2>>),
    /// A 3D model.
    Space(Model<3>, Option<Segmenter<3>>),
}

#[derive(Serialize, Deserialize)]
struct Header {
    format_version: u64,
    model: Kind,
    dimension: usize,
    cases: usize,
    points: usize,
    cells: usize,
    /// The labels of the parts, if there are parts.
    parts: Vec<i64>,
    #[serde(flatten)]
    selection: Selection,
    #[serde(flatten)]
    conventions: Conventions,
    anchors: usize,
    features: usize,
    /// The learned modes.
    modes: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    added_modes: Option<usize>,
    total_variance: f64,
    alignment: Alignment,
    #[serde(rename = "turning")]
    rotation_prior: Option<RotationPrior>,
    correspondence: Correspondence,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    domain: Option<DomainFrom>,
    /// The modes of the domain's deformation model, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    deformations: Option<usize>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    varied: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    weighted: bool,
    /// The points and the cells of the shape that figures draw its landmarks on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    template: Option<[usize; 2]>,
    #[serde(rename = "habits")]
    pose_statistics: Option<pose_statistics::Header>,
    segmenter: Option<segmenter::Header>,
}

/// Writes a model, whole or not at all. The file holds no copy, sample or extreme of any case;
/// `docs/model-file.md` says what it still tells about them.
///
/// # Errors
/// If the file cannot be written.
pub fn save_model<const D: usize>(
    model: &Model<D>,
    segmenter: Option<&Segmenter<D>>,
    path: impl AsRef<Path>,
) -> Result<()> {
    write_atomic(&path, to_bytes(model, segmenter).map_err(|cause| Error::file(&path, cause))?)
}

/// The bytes that [`save_model`] writes.
///
/// # Errors
/// If the model is too large for a file.
pub fn model_bytes<const D: usize>(model: &Model<D>, segmenter: Option<&Segmenter<D>>) -> Result<Vec<u8>> {
    to_bytes(model, segmenter).map_err(Error::invalid)
}

/// Reads a model of shapefit, Scalismo or Statismo. No code in the file is run.
///
/// # Errors
/// If the file is missing, damaged, or of a newer format.
pub fn load_model(path: impl AsRef<Path>) -> Result<AnyModel> {
    let source = Source::file(path.as_ref());
    if let Some(container) = source.part(0, START).ok().and_then(|start| Container::of_start(&start)) {
        return source
            .bytes()
            .and_then(|bytes| container.read(bytes.into_owned()))
            .map_err(|error| error.in_file(&path));
    }
    let file = File::open(&path).map_err(|cause| Error::Unreadable(cause).in_file(&path))?;
    Reader::of_file(file).and_then(read_any).map_err(|cause| Error::file(&path, cause))
}

impl AnyModel {
    /// The bytes of its file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        match self {
            Self::Plane(model, segmenter) => model_bytes(model, segmenter.as_ref()),
            Self::Space(model, segmenter) => model_bytes(model, segmenter.as_ref()),
        }
    }

    /// Reads the bytes of a file, as [`load_model`] does.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        match Container::of_start(&bytes) {
            Some(container) => container.read(bytes),
            None => Reader::of_bytes(bytes).and_then(read_any).map_err(Error::invalid),
        }
    }
}

fn read_any(mut file: Reader) -> Result<AnyModel, Fault> {
    let json = file.json("model.json")?;
    if let Some(version) = json["format_version"].as_u64().filter(|&version| version > FORMAT_VERSION) {
        return Err(format!("this model has format {version}, and needs a newer shapefit").into());
    }
    let header: Header =
        serde_json::from_value(json).map_err(|cause| format!("the model is damaged: {cause}"))?;
    match header.dimension {
        2 => read_model(&mut file, &header).map(|(model, segmenter)| AnyModel::Plane(model, segmenter)),
        3 => read_model(&mut file, &header).map(|(model, segmenter)| AnyModel::Space(model, segmenter)),
        other => Err(format!("a model is 2D or 3D, and not {other}D").into()),
    }
}

#[inline(never)]
fn to_bytes<const D: usize>(
    Model { shape, encoder, pose_statistics, selection, conventions }: &Model<D>,
    segmenter: Option<&Segmenter<D>>,
) -> Result<Vec<u8>, Fault> {
    // A linear model's encoder is made from the stored basis, so the stored features must be scores along that basis.
    let scored = (encoder.kind() == Kind::Linear).then(|| shape.with_scores_as_features());
    let (shape, aligner) = (scored.as_ref().unwrap_or(shape), encoder.aligner());
    let correspondence = match encoder {
        Encoder::Pdm(pdm) => pdm.correspondence,
        Encoder::Ddm(_) | Encoder::Hybrid(_) => Correspondence::Find,
        Encoder::Linear(_) => Correspondence::Auto,
    };
    let deformations = encoder.registration().and_then(|registration| registration.deformations.as_ref());
    let backdrop = encoder.template();
    let header = Header {
        format_version: FORMAT_VERSION,
        model: encoder.kind(),
        dimension: D,
        cases: shape.cases(),
        points: shape.mean.points.len(),
        cells: shape.mean.cells.len(),
        parts: shape.mean.part_labels(),
        selection: selection.clone(),
        conventions: conventions.clone(),
        anchors: aligner.map_or(0, |aligner| aligner.template().anchors.len()),
        features: shape.feature_count(),
        modes: shape.learned_modes(),
        added_modes: Some(shape.added_modes()).filter(|&added| added > 0),
        total_variance: shape.total_variance(),
        alignment: encoder.alignment(),
        rotation_prior: encoder.rotation_prior(),
        correspondence,
        domain: encoder
            .registration()
            .map(Registration::domain_from)
            .filter(|&from| from != DomainFrom::Average),
        deformations: deformations.map(Deformations::count),
        varied: encoder.registration().is_some_and(|registration| registration.is_varied),
        weighted: encoder.point_weights().is_some(),
        template: backdrop.map(|shape| [shape.points.len(), shape.cells.len()]),
        pose_statistics: pose_statistics.as_ref().map(pose_statistics::header),
        segmenter: segmenter.map(segmenter::header).transpose()?,
    };
    let Header { points, cells, features, modes, .. } = header;

    let mut file = Writer::new();
    file.json("model.json", &header)?;
    file.vectors("shape/mean", &shape.mean.points)?;
    file.array("shape/cells", &[cells, D], shape.mean.cells.as_flattened())?;
    file.array("shape/labels", &[shape.mean.labels.len()], &shape.mean.labels)?;
    file.array("shape/basis", &[modes, points, D], &by_mode(shape.basis.subrows(0, modes).transpose()))?;
    file.array("shape/variances", &[modes], shape.learned_variances())?;
    file.array("shape/feature_mean", &[features], &shape.pca.mean)?;
    file.array("shape/feature_modes", &[modes, features], &by_mode(shape.pca.components.subcols(0, modes)))?;
    if header.added_modes.is_some() {
        added::write(&mut file, shape)?;
    }
    if let Some(aligner) = aligner {
        file.vectors("encoder/domain", &aligner.template().points)?;
        file.vectors("encoder/anchors", &aligner.template().anchors)?;
    }
    if let Some(shape) = backdrop {
        file.vectors("template/points", &shape.points)?;
        file.array("template/cells", &[shape.cells.len(), D], shape.cells.as_flattened())?;
    }
    if let Some(own) = deformations {
        file.array("encoder/deformations", &[own.count(), points, D], &by_mode(own.modes.as_ref()))?;
    }
    match encoder {
        Encoder::Pdm(pdm) => file.vectors("encoder/reference", &pdm.reference.points)?,
        Encoder::Ddm(ddm) => file.vectors("encoder/directions", &ddm.rays.directions)?,
        Encoder::Linear(_) => {}
        Encoder::Hybrid(hybrid) => {
            let metric: Vec<f64> = hybrid.metric.iter().flatten().flatten().copied().collect();
            file.array("encoder/metric", &[points, 2, D, D], &metric)?;
        }
    }
    if let Some(PointWeights(factors)) = encoder.point_weights() {
        file.array("encoder/factors", &[points], factors)?;
    }
    if let Some(pose_statistics) = pose_statistics {
        pose_statistics::write(&mut file, pose_statistics, modes)?;
    }
    if let Some(segmenter) = segmenter {
        segmenter::write(&mut file, segmenter)?;
    }
    file.finish()
}

/// The entries of a matrix that has a column for each mode, mode by mode.
fn by_mode(matrix: MatRef<f64>) -> Vec<f64> {
    matrix.col_iter().flat_map(|mode| mode.iter()).copied().collect()
}

fn read_template<const D: usize>(
    file: &mut Reader,
    [points, cells]: [usize; 2],
) -> Result<Boundary<D>, Fault> {
    let cells = file.array::<u32>("template/cells", &[cells, D])?.as_chunks::<D>().0.to_vec();
    match !cells.is_empty() && cells.iter().flatten().all(|&vertex| (vertex as usize) < points) {
        true => Ok(Boundary::new(file.vectors("template/points", points)?, cells)),
        false => Err("the model is damaged: its template's arrays do not fit together".into()),
    }
}

fn read_model<const D: usize>(
    file: &mut Reader,
    header: &Header,
) -> Result<(Model<D>, Option<Segmenter<D>>), Fault> {
    let Header { points, features, modes, cases, total_variance, alignment, correspondence, .. } = *header;
    let vectors = |file: &mut Reader, name: &str| file.vectors(name, points);
    let by_mode =
        |values: Vec<f64>, rows: usize| MatRef::from_column_major_slice(&values, rows, modes).to_owned();

    let mut mean = Boundary::landmarks(vectors(file, "shape/mean")?);
    mean.cells = file.array::<u32>("shape/cells", &[header.cells, D])?.as_chunks::<D>().0.to_vec();
    mean.labels = file.array("shape/labels", &[if header.parts.is_empty() { 0 } else { points }])?;
    let in_range = mean.cells.iter().flatten().all(|&vertex| (vertex as usize) < points);
    let pca = Pca {
        mean: file.floats("shape/feature_mean", &[features])?,
        components: by_mode(file.floats("shape/feature_modes", &[modes, features])?, features),
        variances: file.floats("shape/variances", &[modes])?,
        total_variance,
        cases,
    };
    let basis = file.floats("shape/basis", &[modes, points, D])?;
    let basis = MatRef::from_row_major_slice(&basis, modes, points * D).to_owned();
    let mut shape = ShapeModel { mean, basis, pca, added: 0 };
    header.added_modes.map(|count| added::read(file, count, &mut shape)).transpose()?;
    let due_features = match header.model {
        Kind::Pdm | Kind::Hybrid => points * D,
        Kind::Ddm => points,
        Kind::Linear => shape.modes(),
    };
    if !in_range || points < 2 || features != due_features || shape.variances().iter().any(|&v| v <= 0.0) {
        return Err("the model is damaged: its arrays do not fit together".into());
    }

    let mean = shape.mean();
    let registration = |file: &mut Reader| -> Result<Registration<D>, Fault> {
        let mut domain = mean.with_points(vectors(file, "encoder/domain")?);
        domain.anchors = file.vectors("encoder/anchors", header.anchors)?;
        if header.domain == Some(DomainFrom::Surface) {
            let is_sound =
                domain.require_points().is_ok() && domain.area() > 0.0 && domain.clone().drop_unused() == 0;
            let rotation_prior = header.rotation_prior.filter(|_| is_sound && domain.convexity().is_finite());
            let rotation_prior =
                rotation_prior.ok_or("the model is damaged: its domain is not a boundary")?;
            let registration = Registration::of_surface(&domain, alignment, rotation_prior);
            return registration.map_err(|cause| format!("the model is damaged: {cause}").into());
        }
        let rotation_prior =
            header.rotation_prior.filter(|_| domain.is_closed_manifold() && domain.size() > 0.0);
        let rotation_prior =
            rotation_prior.ok_or("the model is damaged: its domain is not a closed boundary")?;
        let mut registration = Registration::new(&domain, alignment, rotation_prior);
        registration.is_varied = header.varied;
        if let Some(count) = header.deformations {
            let values = file.floats("encoder/deformations", &[count, points, D])?;
            let modes = MatRef::from_column_major_slice(&values, points * D, count).to_owned();
            registration.deformations = Some(Deformations { modes });
        }
        Ok(registration)
    };
    let factors = header.weighted.then(|| file.floats("encoder/factors", &[points])).transpose()?;
    if factors.as_ref().is_some_and(|all| header.domain.is_some() || all.iter().any(|&factor| factor <= 0.0))
    {
        return Err("the model is damaged: its points cannot have these weights".into());
    }
    let weights = factors.map(PointWeights);
    let encoder = match header.model {
        Kind::Pdm => {
            let reference = mean.with_points(vectors(file, "encoder/reference")?);
            let registration = match correspondence {
                Correspondence::Find => OnceLock::from(registration(file)?),
                Correspondence::Auto | Correspondence::Given => OnceLock::new(),
            };
            let backdrop = header.template.map(|sizes| read_template(file, sizes)).transpose()?;
            let (rotation_prior, scheme) = (RotationPrior::Free, &header.conventions.scheme);
            let pdm = Pdm {
                reference,
                alignment,
                correspondence,
                registration,
                rotation_prior,
                slider: None,
                backdrop,
            };
            if !scheme.fits(points, D) && scheme.semilandmarks() > 0 {
                return Err(OTHER_SCHEME.into());
            }
            Encoder::Pdm(pdm.sliding(scheme).map_err(|cause| cause.to_string())?.into())
        }
        Kind::Linear => {
            mean.require_points().map_err(|cause| format!("the model is damaged: {cause}"))?;
            let rotation_prior = header.rotation_prior.unwrap_or(RotationPrior::Free);
            Encoder::Linear(Linear::new(&shape, alignment, rotation_prior).into())
        }
        Kind::Ddm => {
            let mut ddm = Ddm::stored(registration(file)?, vectors(file, "encoder/directions")?, weights);
            if header.format_version == 1 {
                let hull = file.floats("encoder/hull", &[2, points])?;
                ddm.stored_hull = Some([hull[..points].to_vec(), hull[points..].to_vec()]);
            }
            Encoder::Ddm(ddm.into())
        }
        Kind::Hybrid => {
            let values = file.floats("encoder/metric", &[points, 2, D, D])?;
            let pair = |pair: &[f64]| [0, D * D].map(|at| Matrix::from_column_slice(&pair[at..at + D * D]));
            let metric = values.chunks_exact(2 * D * D).map(pair).collect();
            Encoder::Hybrid(Hybrid::stored(registration(file)?, metric, weights).into())
        }
    };
    let segmenter =
        header.segmenter.as_ref().map(|header| segmenter::read(file, header, mean)).transpose()?;
    let pose_statistics = header
        .pose_statistics
        .as_ref()
        .map(|header| pose_statistics::read(file, header, modes))
        .transpose()?;
    let (selection, conventions) = (header.selection.clone(), header.conventions.clone());
    let model = Model { shape, encoder, pose_statistics, selection, conventions };
    if !model.conventions.scheme.fits(model.landmark_count(), D) {
        return Err(OTHER_SCHEME.into());
    }
    match [0, model.landmark_count()].contains(&model.conventions.landmark_names.len()) {
        true => Ok((model, segmenter)),
        false => Err("the model is damaged: it has more or fewer names than landmarks".into()),
    }
}
